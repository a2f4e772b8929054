"""Runs of different lengths in one flat array: run i is `flat[offsets[i] : offsets[i + 1]]`."""

import itertools
from typing import Any

import numpy as np


def offsets_of(lengths: Any, total: int | None = None) -> np.ndarray:
    """The offsets of runs that have these lengths. If `total` is given, the lengths must add up to it."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    if total is not None and (offsets[-1] != total or np.any(lengths < 0) or np.any(lengths > total)):
        raise ValueError("lengths do not add up")
    return offsets


def split(flat: Any, offsets: np.ndarray) -> list[Any]:
    """The runs, as slices of `flat`."""
    return [flat[a:b] for a, b in itertools.pairwise(offsets.tolist())]


def runs(offsets: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offsets of the chosen runs once they are put end to end, and the index of each of their entries."""
    lengths = offsets[chosen + 1] - offsets[chosen]
    taken = offsets_of(lengths)
    return taken, np.repeat(offsets[chosen] - taken[:-1], lengths) + np.arange(taken[-1])


def owners(offsets: np.ndarray) -> np.ndarray:
    """The run that each entry belongs to."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def ends(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the first and of the last entry of each run that is not empty."""
    filled = offsets[:-1] < offsets[1:]
    return offsets[:-1][filled], offsets[1:][filled] - 1
