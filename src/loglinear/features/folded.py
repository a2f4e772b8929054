"""A matrix of dense features that is stored once for each distinct word, not once for each token.

A model is linear, so the product of a word's vector and the weights is the same wherever the word occurs. It is
computed once, and added to the scores of each token that sees the word. The gradient is summed the same way in reverse.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from loglinear.kernels.jit import jit
from loglinear.kernels.simd_rows import add_row


class VectorLookup(NamedTuple):
    """Some columns of a matrix. In the k-th group of them, token t has `vectors[rows[k, t]]`.

    With no `rows`, there is one group, and token t has `vectors[t]`.
    """

    vectors: np.ndarray
    rows: np.ndarray | None = None

    def take(self, tokens: Any) -> "VectorLookup":
        """The lookup of some tokens, without the vectors that none of them sees."""
        if self.rows is None:
            return VectorLookup(self.vectors[tokens])
        rows, used = self.rows[:, tokens], np.zeros(len(self.vectors), bool)
        used[rows] = True
        renumbered = np.ascontiguousarray((np.cumsum(used, dtype=np.int32) - 1)[rows])
        return VectorLookup(self.vectors[used], renumbered)


class FoldedMatrix:
    """A (tokens, columns) matrix made of lookups side by side. It has those methods of an array that training uses."""

    def __init__(self, lookups: Sequence[VectorLookup]) -> None:
        self.lookups, first = lookups, lookups[0]
        tokens = len(first.vectors) if first.rows is None else first.rows.shape[1]
        self.shape = tokens, sum(vectors.shape[1] for vectors, _, _ in self._groups())
        self.size = sum(lookup.vectors.size for lookup in lookups)  # the numbers that are stored

    def _groups(self) -> Iterator[tuple[np.ndarray, np.ndarray | None, slice]]:
        """Each group's vectors, the row of them that each token sees, and the group's columns."""
        column = 0
        for vectors, rows in self.lookups:
            for own in [None] if rows is None else rows:
                yield vectors, own, slice(column, column + vectors.shape[1])
                column += vectors.shape[1]

    def add_product(self, weights: np.ndarray, scores: np.ndarray) -> None:
        """scores += self @ weights, where the rows of both are padded."""
        for vectors, rows, columns in self._groups():
            if rows is None:
                scores += vectors @ weights[columns]
            else:
                _add_gathered((vectors @ weights[columns]).astype(scores.dtype, copy=False), rows, scores)

    def add_transposed_product(self, residual: np.ndarray, counts: np.ndarray) -> None:
        """counts += self.T @ residual"""
        for vectors, rows, columns in self._groups():
            by_vector = residual
            if rows is not None:
                _add_scattered(residual, rows, by_vector := np.zeros((len(vectors), residual.shape[1]), residual.dtype))
            counts[columns] += vectors.T @ by_vector

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> "FoldedMatrix":
        """The matrix with an elementwise function applied to it."""
        return FoldedMatrix([lookup._replace(vectors=function(lookup.vectors)) for lookup in self.lookups])

    def with_arrays(self, moved: Callable[[np.ndarray], np.ndarray]) -> "FoldedMatrix":
        """The same matrix, with each of its arrays stored where `moved` puts it."""
        return FoldedMatrix(
            [VectorLookup(moved(vectors), rows if rows is None else moved(rows)) for vectors, rows in self.lookups]
        )

    def min(self) -> float:
        return min(float(lookup.vectors.min()) for lookup in self.lookups)

    def max(self) -> float:
        return max(float(lookup.vectors.max()) for lookup in self.lookups)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, tokens: Any) -> "FoldedMatrix":
        return FoldedMatrix([lookup.take(tokens) for lookup in self.lookups])

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        groups = [vectors if rows is None else vectors[rows] for vectors, rows, _ in self._groups()]
        return np.hstack(groups, dtype=dtype)


def side_by_side(matrices: Sequence[Any]) -> Any:
    """Dense matrices as one, which stays folded if any of them is."""
    if not any(isinstance(each, FoldedMatrix) for each in matrices):
        return np.hstack(matrices)
    lookups = (each.lookups if isinstance(each, FoldedMatrix) else [VectorLookup(each)] for each in matrices)
    return FoldedMatrix([lookup for own in lookups for lookup in own])


@jit
def _add_gathered(source: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    for token in range(len(rows)):
        add_row(source, np.int64(rows[token]), 1.0, out, token)


@jit
def _add_scattered(source: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    for token in range(len(rows)):
        add_row(source, token, 1.0, out, np.int64(rows[token]))
