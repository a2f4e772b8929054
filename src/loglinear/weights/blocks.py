"""Blocks: how a table of weights is laid out and applied during training.

Each block has its own stretch of one *packed* vector, from which it adds to the scores of examples. The transposed
operation turns the examples' residuals into counts, which have the same layout.
"""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from loglinear.features.encoded import Rows
from loglinear.features.folded import FoldedMatrix
from loglinear.kernels.jit import jit
from loglinear.weights.table import WeightTable

ValueMap = Callable[[np.ndarray], np.ndarray]


class LabelBlock(Protocol):
    """A block that scores single labels."""

    packed_size: int

    def positions(self) -> np.ndarray:
        """Where each of the table's weights is in the block's stretch."""

    def bind(self, given: Any) -> Any:
        """A batch's input in the form that the other methods take."""

    def add_scores(self, bound: Any, packed: np.ndarray, scores: np.ndarray, /) -> None: ...

    def add_counts(self, bound: Any, residual: np.ndarray, counts: np.ndarray, /) -> None: ...

    def mapped(self, bound: Any, function: ValueMap, /) -> Any:
        """The input with `function`, which leaves 0 and 1 alone, applied to its values."""


class MatrixBlock:
    """The block for dense columns, which uses BLAS. With scores of width 1, only the last label has weights."""

    def __init__(self, table: WeightTable, width: int) -> None:
        self._table, self._width = table, width
        self.packed_size = table.shape[0] * width

    def positions(self) -> np.ndarray:
        return self._table.attributes() * self._width + (self._table.cells if self._width > 1 else 0)

    def bind(self, given: Any) -> Any:
        return given

    def add_scores(self, matrix: Any, packed: np.ndarray, scores: np.ndarray) -> None:
        if isinstance(matrix, FoldedMatrix):
            matrix.add_product(packed.reshape(-1, self._width), scores)
        else:
            scores += matrix @ packed.reshape(-1, self._width)

    def add_counts(self, matrix: Any, residual: np.ndarray, counts: np.ndarray) -> None:
        if isinstance(matrix, FoldedMatrix):
            matrix.add_transposed_product(residual, counts.reshape(-1, self._width))
        else:
            counts += (matrix.T @ residual).reshape(-1)

    def mapped(self, matrix: Any, function: ValueMap) -> Any:
        return matrix.mapped(function) if isinstance(matrix, FoldedMatrix) else function(matrix)


class VectorBlock(MatrixBlock):
    """The block for two classes, where each sparse attribute has one weight."""

    def add_scores(self, rows: Any, packed: np.ndarray, scores: np.ndarray) -> None:
        _times_vector(*rows, packed, scores)

    def add_counts(self, rows: Any, residual: np.ndarray, counts: np.ndarray) -> None:
        add_transposed(*rows, residual, counts)

    def mapped(self, rows: Rows, function: ValueMap) -> Rows:
        return rows._replace(values=function(rows.values))


@jit(reorder=True)
def _times_vector(offsets: np.ndarray, ids: np.ndarray, values: np.ndarray, w: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        score = 0.0
        for k in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            score += w[np.uint32(ids[k])] * (values[k] if len(values) else 1.0)
        out[row, 0] += score


@jit
def add_transposed(
    offsets: np.ndarray, ids: np.ndarray, values: np.ndarray, residual: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(residual)):
        factor = residual[row, 0]
        for k in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            out[np.uint32(ids[k])] += factor * (values[k] if len(values) else 1.0)
