"""Scores of label pairs: those that every position shares, and those that are built for each on demand."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from loglinear.kernels.jit import jit
from loglinear.kernels.simd import aligned_zeros, padded

# The widest range of pair scores for which the scaled recursion is safe, by the bytes in a float.
SAFE_SPAN = {4: 32.0, 8: 200.0}


class Edges(NamedTuple):
    """Position t adds Σ values[k] · matrix[ids[k]], over k in offsets[t] : offsets[t + 1], to the shared scores.

    The matrices are sparse: matrix m has `scores[j]` at `cells[j]` for j in starts[m] : starts[m + 1],
    where a cell is previous · padded width + label. Its cells ascend. A first token has no matrix.
    """

    offsets: np.ndarray  # int64; empty if no position has any
    ids: np.ndarray  # int32
    values: np.ndarray  # float64
    starts: np.ndarray  # int64
    cells: np.ndarray  # uint32
    scores: np.ndarray  # float64


NO_EDGES = Edges(*(np.empty(0, kind) for kind in ("i8", "i4", "f8", "i8", "u4", "f8")))


@jit(inline=True)
def no_edges(integers: np.ndarray, floats: np.ndarray) -> Edges:
    """`NO_EDGES` for compiled code, where a global's arrays are read-only, so that kernels would compile again."""
    none = integers[:0]
    return Edges(none, none.view(np.int32), floats[:0], none, none.view(np.uint32), floats[:0])


def padded_cells(cells: np.ndarray, labels: int) -> np.ndarray:
    """Convert cells numbered previous · labels + label into the padded cells of `Edges`."""
    previous, label = np.divmod(cells.astype(np.int64), labels)
    return (previous * padded(labels) + label).astype(np.uint32)


@jit
def add_ends(node: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> None:
    """Add `ends[0]` to the scores of each sequence's first token, and `ends[1]` to those of its last."""
    for s in range(len(starts) - 1):
        for label in range(ends.shape[1] if starts[s] < starts[s + 1] else 0):
            node[starts[s], label] += ends[0, label]
            node[starts[s + 1] - 1, label] += ends[1, label]


@jit
def build_edges(edges: Edges, t: int, flat: np.ndarray) -> None:
    """Write position t's edge scores into a flattened (previous, label) matrix."""
    for cell in range(len(flat)):
        flat[cell] = 0
    for k in range(edges.offsets[t], edges.offsets[t + 1]):
        matrix = edges.ids[k]
        for j in range(np.uint64(edges.starts[matrix]), np.uint64(edges.starts[matrix + 1])):
            flat[edges.cells[j]] += edges.values[k] * edges.scores[j]


@jit
def count_edges(edges: Edges, t: int, flat: np.ndarray, counts: np.ndarray) -> None:
    """Add a flattened matrix to `counts`, which is parallel to `edges.scores`: the adjoint of `build_edges`."""
    for k in range(edges.offsets[t], edges.offsets[t + 1]):
        matrix = edges.ids[k]
        for j in range(np.uint64(edges.starts[matrix]), np.uint64(edges.starts[matrix + 1])):
            counts[j] += edges.values[k] * flat[edges.cells[j]]


class Factors(NamedTuple):
    """The transition matrix exp(scores − shift), which the scaled recursion multiplies by."""

    forward: np.ndarray  # [previous, label]
    backward: np.ndarray  # [label, previous]
    shift: float
    span: float  # the largest finite score less the smallest
    forbids: bool  # whether any score is -inf


class Transitions:
    """The scores `[previous, label]` that all positions share, with padded columns. -inf forbids a pair."""

    def __init__(self, scores: np.ndarray) -> None:
        self.labels = len(scores)
        self.scores = aligned_zeros((self.labels, padded(self.labels)), np.float64)
        self.scores[:, : self.labels] = scores[:, : self.labels]

    def factors(self, dtype: np.dtype) -> Factors:
        return self._double if dtype == np.float64 else self._single

    def rounded(self, dtype: np.dtype) -> np.ndarray:
        """The scores as the scaled recursion sees them, so that rounding cancels in a loss."""
        return self.scores if dtype == np.float64 else self._rounded

    @cached_property
    def _rounded(self) -> np.ndarray:
        forward, _, shift, span, _ = self._single
        if span > SAFE_SPAN[4]:
            return self.scores
        with np.errstate(divide="ignore"):
            return np.log(forward[:, : self.labels], dtype=np.float64) + shift

    @cached_property
    def _double(self) -> Factors:
        return self._factors(np.float64)

    @cached_property
    def _single(self) -> Factors:
        return self._factors(np.float32)

    def _factors(self, dtype: type) -> Factors:
        scores = self.scores[:, : self.labels]
        finite = scores[scores > -np.inf]
        lowest, highest = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
        forward, backward = aligned_zeros((2, *self.scores.shape), dtype)
        forward[:, : self.labels] = np.exp(scores - highest)
        backward[:, : self.labels] = forward[:, : self.labels].T
        return Factors(forward, backward, highest, highest - lowest, finite.size < scores.size)
