"""Principal components of vectors."""

import numpy as np

_MOST_SAMPLED = 30_000


def sample_rows(count: int, most: int = _MOST_SAMPLED) -> np.ndarray:
    """At most `most` of `count` row numbers, evenly spread."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def principal_axes(centred: np.ndarray) -> np.ndarray:
    """An orthogonal matrix whose columns are the principal axes of the rows, from the greatest variance down."""
    return np.ascontiguousarray(np.linalg.eigh(centred.T @ centred)[1][:, ::-1])
