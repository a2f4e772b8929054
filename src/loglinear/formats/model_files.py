"""Opening a model file, whichever tool wrote it."""

from pathlib import Path
from typing import Any

from loglinear.files import FilePath
from loglinear.models.file import MAGIC
from loglinear.models.loading import model_from_bytes


def open_model(path: FilePath, features: Any = None) -> Any:
    """The fitted model in a file, without scikit-learn. `features` gives back any that are Python code."""
    with Path(path).open("rb") as stream:
        head = stream.read(len(MAGIC))
        try:
            return model_from_bytes(head + stream.read() if head == MAGIC else head, features)
        except ValueError as error:
            raise ValueError(f"cannot open {path}: {error}") from None
