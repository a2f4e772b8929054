"""Saving a fit's weights as it goes, so that a killed run can be resumed."""

import hashlib
import math
import time
from pathlib import Path
from typing import Any

import numpy as np

from loglinear.features.encoded import Rows
from loglinear.files import FilePath
from loglinear.models import file
from loglinear.objectives.shard import Shard
from loglinear.solvers.driver import Run
from loglinear.training.encoding import EncodedCorpus

# These settings may differ when a fit is resumed, since they change neither the objective nor its set of weights.
_FREE_ON_RESUMING = {"max_iter", "tol", "patience", "scheme", "forbidden", "threshold", "beam", "features"}


class Checkpoint:
    """The file that holds a fit's `size` latest weights. One made with other `settings` or other data is refused."""

    def __init__(self, path: FilePath, corpus: EncodedCorpus, settings: dict[str, Any], size: int) -> None:
        self._path, self._due, self._size = Path(path), -math.inf, size
        names = np.concatenate([corpus.names.nodes.strings.data, corpus.names.edges.strings.data])
        self._data = f"{corpus.total(_digest):x} {_digest_of(names):x} {corpus.names.labels}"
        self._settings = {name: repr(value) for name, value in settings.items() if name not in _FREE_ON_RESUMING}

    def resumed(self, run: Run) -> Run:
        """The run that was saved, or `run` if there is none."""
        if not self._path.exists():
            return run
        try:
            saved = file.parse(self._path.read_bytes())
            if saved["kind"] != "checkpoint":
                raise ValueError("it is a model, not a checkpoint")
            if changed := [name for name, value in self._settings.items() if saved["settings"].get(name) != value]:
                raise ValueError(f"it was made with another {', '.join(changed)}")
            if saved["data"] != self._data or saved["weights"].shape != (self._size,):
                raise ValueError("it was made from other data or features")
            return Run(saved["weights"].astype(np.float64), iterations=int(saved["iterations"]))
        except (ValueError, *file.MALFORMED) as error:
            raise ValueError(f"cannot resume from {self._path}: {error}; remove it to start afresh") from None

    def save_if_due(self, run: Run) -> None:
        """Save the run, but only so often that saving takes a twentieth of the time at most."""
        if (started := time.monotonic()) >= self._due:
            state = {"kind": "checkpoint", "data": self._data, "settings": self._settings}
            file.write(self._path, state | {"weights": run.weights, "iterations": run.iterations})
            self._due = started + 20 * (time.monotonic() - started)


def _digest(shard: Shard) -> int:
    parts = [*shard.inputs.values(), shard.labels, shard.weights, shard.bounds(), *(shard.choices or ())]
    return _digest_of(*(array for part in parts for array in (part if isinstance(part, Rows) else [part])))


def _digest_of(*arrays: np.ndarray) -> int:
    digest = hashlib.sha256()
    for array in arrays:
        for first in range(0, len(array), 1 << 16):
            digest.update(np.asarray(array[first : first + (1 << 16)]).tobytes())
    return int.from_bytes(digest.digest())
