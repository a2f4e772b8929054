"""Choosing the scale of a block of dense features from the training data.

Under an L2 penalty, a feature's scale says how much the model may rely on it. So a block is centred, and its rows get a
length that grows with the evidence that they predict the labels. Vectors that are noise are all but switched off.
"""

from typing import Any, NamedTuple, Self

import numpy as np

# These root-mean-square lengths were chosen on the development sets of five tagging corpora.
_LONGEST, _SHORTEST = 4.0, 0.5


class Scale(NamedTuple):
    """A vector v becomes (v − centre) · factor."""

    centre: np.ndarray
    factor: float

    @classmethod
    def none(cls, dimensions: int) -> Self:
        return cls(np.zeros(dimensions, np.float32), 1.0)

    @classmethod
    def from_data(cls, vectors: np.ndarray, rows: np.ndarray, labels: Any) -> Self:
        """The scale of `vectors`, of which token t has the row `rows[t]`, or none if that is negative."""
        seen = vectors[np.unique(rows[rows >= 0])].astype(np.float64)
        # A mean of few vectors is shrunk towards zero, so that a lone vector does not vanish.
        centre = seen.sum(axis=0) / (len(seen) + 1)
        length = np.sqrt(np.square(seen - centre).sum() / max(len(seen), 1))
        if not length:
            return cls.none(vectors.shape[1])
        wanted = max(_LONGEST * (1 - 1.5 / max(_evidence(vectors, rows, labels), 1)), _SHORTEST)
        return cls(centre.astype(np.float32), float(wanted / length))

    def applied(self, vectors: np.ndarray) -> np.ndarray:
        """The scaled vectors. A row of zeros stands for a word that has no vector, and stays zero."""
        scaled = np.subtract(vectors, self.centre, dtype=np.float32)
        scaled *= np.float32(self.factor) * vectors.any(axis=1, keepdims=True)
        return scaled

    def state(self) -> dict[str, Any]:
        return self._asdict()

    @classmethod
    def from_state(cls, state: dict[str, Any], dimensions: int) -> Self:
        scale = cls(np.asarray(state["centre"], np.float32), float(state["factor"]))
        if scale.centre.shape != (dimensions,) or not np.isfinite([*scale.centre, scale.factor]).all():
            raise ValueError("the scale of the vectors is malformed")
        return scale


def _evidence(vectors: np.ndarray, rows: np.ndarray, labels: Any) -> float:
    """The squared covariance of the vectors and their labels, as a multiple of what chance would give.

    Each vector counts once, with its labels' shares, since a frequent word is no more evidence than a rare one.
    """
    numbers: dict[Any, int] = {}
    given = labels.tolist() if isinstance(labels, np.ndarray) else labels
    ids = np.array(
        [
            numbers.setdefault(each, len(numbers)) if isinstance(each, str | int | float | np.generic) else -1
            for each in given
        ]
    )
    known = (rows >= 0) & (ids >= 0)
    used, row_of = np.unique(rows[known], return_inverse=True)
    if len(used) < 2:
        return 0.0
    from scipy import sparse

    shares = sparse.csr_array((1 / np.bincount(row_of)[row_of], (row_of, ids[known])), (len(used), len(numbers)))
    centred = vectors[used] - vectors[used].mean(axis=0, dtype=np.float64)
    label_spread = np.square(shares.data).sum() - np.square(shares.sum(axis=0)).sum() / len(used)
    chance = np.square(centred).sum() * label_spread / (len(used) - 1)
    return float(np.square(shares.T @ centred).sum() / chance) if chance > 1e-12 * np.square(centred).sum() else 0.0
