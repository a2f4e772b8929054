"""Making a model from the contents of its file."""

from typing import TYPE_CHECKING, Any

from loglinear.models import file
from loglinear.models.migration import migrate
from loglinear.registry import entry_of, imported

if TYPE_CHECKING:
    from loglinear.models.base import FittedModel


def model_from_state(state: dict[str, Any], features: Any = None) -> "FittedModel":
    migrate(state)
    return imported(entry_of(state["kind"]).fitted).from_state(state, features)


def model_from_bytes(data: bytes, features: Any = None) -> "FittedModel":
    """The model in a file's bytes. Pickles name this function, so it must stay at this path."""
    try:
        return model_from_state(file.parse(data), features)
    except file.MALFORMED as error:
        raise ValueError(f"it is damaged: {type(error).__name__}: {error}") from None
