"""A sparse table of weights, in which each attribute has weights for some cells: labels or pairs of labels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from loglinear.features.encoded import Rows
from loglinear.kernels.jit import jit
from loglinear.kernels.memory import require_memory
from loglinear.kernels.offsets import offsets_of, owners, runs
from loglinear.kernels.simd import LANES, load, padded, prefetch, store

MAX_WEIGHTS = 2**31 - 1
# A hundred million weights of this size can be added up without overflow.
LARGEST_WEIGHT = 1e300


@dataclass(frozen=True, eq=False)
class WeightTable:
    """Attribute a has `values[k]` for the cell `cells[k]`, for k in starts[a] : starts[a + 1]. Cells ascend."""

    starts: np.ndarray  # int64
    cells: np.ndarray  # int32
    values: np.ndarray  # float64
    width: int  # the number of cells

    @classmethod
    def full(cls, present: np.ndarray, width: int, first_cell: int = 0) -> Self:
        """A table with a zero in every cell from `first_cell` on, for each attribute that is `present`."""
        cells, count = np.arange(first_cell, width, dtype=np.int32), int(np.count_nonzero(present))
        if count * len(cells) > MAX_WEIGHTS:
            raise ValueError(f"{count * len(cells):,} weights are more than a model can have ({MAX_WEIGHTS:,})")
        return cls(offsets_of(present * len(cells)), np.tile(cells, count), np.zeros(count * len(cells)), width)

    @classmethod
    def of_dense(cls, matrix: np.ndarray) -> Self:
        table = cls.full(np.ones(len(matrix), bool), matrix.shape[1])
        return table.with_values(np.array(matrix, np.float64).reshape(-1))

    @classmethod
    def of_sparse(cls, matrix: Any) -> Self:
        """The table of a SciPy matrix, including its explicit zeros."""
        matrix = matrix.tocsr()
        matrix.sum_duplicates()
        arrays = (matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype(np.float64))
        return cls(*arrays, matrix.shape[1])

    @classmethod
    def of_entries(cls, attributes: Any, cells: Any, values: Any, shape: tuple[int, int]) -> Self:
        """The table of entries given in any order. Repeated entries are added up."""
        keys, position = np.unique(
            np.asarray(attributes, np.int64) * shape[1] + np.asarray(cells, np.int64), return_inverse=True
        )
        starts = offsets_of(np.bincount(keys // shape[1], minlength=shape[0]))
        summed = np.bincount(position, values, len(keys)).astype(np.float64)
        return cls(starts, (keys % shape[1]).astype(np.int32), summed, shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts) - 1, self.width

    @property
    def size(self) -> int:
        return len(self.values)

    def attributes(self) -> np.ndarray:
        """The attribute of each weight."""
        return owners(self.starts)

    def keys(self) -> np.ndarray:
        """The place of each weight in the flattened dense table."""
        return self.attributes() * self.width + self.cells

    def with_values(self, values: np.ndarray) -> Self:
        return replace(self, values=values)

    def where(self, keep: np.ndarray) -> Self:
        if keep.all():
            return self
        return type(self)(offsets_of(keep)[self.starts], self.cells[keep], self.values[keep], self.width)

    def take(self, attributes: np.ndarray) -> Self:
        starts, entries = runs(self.starts, attributes)
        return type(self)(starts, self.cells[entries], self.values[entries], self.width)

    def reshaped(self, width: int) -> Self:
        """The same weights in the same order, as NumPy would reshape the dense table."""
        keys, height = self.keys(), self.shape[0] * self.width // width
        require_memory(64 * height, "an attribute for each history", "use fewer B lines, functions or labels")
        starts = offsets_of(np.bincount(keys // width, minlength=height))
        return type(self)(starts, (keys % width).astype(np.int32), self.values, width)

    def dense(self, width: int | None = None, absent: float = 0.0) -> np.ndarray:
        matrix = np.full((self.shape[0], width or self.width), absent)
        if self.size == self.shape[0] * self.width:
            matrix[:, : self.width] = self.values.reshape(self.shape)
        else:
            matrix[self.attributes(), self.cells] = self.values
        return matrix

    def add_scores(self, rows: Rows, scores: np.ndarray) -> None:
        """scores[row, cell] += Σ value · weight. `scores` is padded."""
        add_row_scores(*rows, *self.for_scoring, scores)

    @cached_property
    def for_scoring(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The starts, cells and values, with the fuller rows padded so that they are added a vector at a time."""
        width, lengths = padded(self.width), np.diff(self.starts)
        filled = lengths > max(2, width // 6)
        starts = offsets_of(np.where(filled, width, lengths))
        attributes = self.attributes()
        slots = starts[attributes] + np.where(
            filled[attributes], self.cells, np.arange(self.size) - self.starts[attributes]
        )
        cells, values = np.zeros(starts[-1], np.uint16), np.zeros(starts[-1])
        cells[slots], values[slots] = self.cells, self.values
        return starts, cells, values

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "for_scoring"}

    def state(self) -> dict[str, Any]:
        return {"lengths": np.diff(self.starts), "cells": self.cells, "values": self.values, "width": self.width}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        cells, values, width = state["cells"], state["values"], state["width"]
        starts = offsets_of(state["lengths"], len(values))
        if type(width) is not int or values.dtype != np.float64 or not cells.shape == values.shape == (len(values),):
            raise ValueError("a table of weights is malformed")
        if len(cells) and not 0 <= cells.min() <= cells.max() < width:
            raise ValueError("a table of weights is out of range")
        if not are_summable(values):
            raise ValueError(f"a weight is not a number, or is beyond ±{LARGEST_WEIGHT:g}")
        return cls(starts, cells.astype(np.int32), values, width)


def are_summable(weights: np.ndarray) -> bool:
    """Whether every weight is a number so small that the score of a path cannot overflow."""
    return bool(-LARGEST_WEIGHT <= weights.min(initial=0) <= weights.max(initial=0) <= LARGEST_WEIGHT)


@jit
def add_row_scores(
    offsets: np.ndarray,
    ids: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    cells: np.ndarray,
    weights: np.ndarray,
    scores: np.ndarray,
) -> None:
    for row in range(len(scores)):
        for k in range(offsets[row], offsets[row + 1]):
            if k + 16 < len(ids):
                prefetch(starts, ids[k + 16])
                soon = starts[max(ids[k + 8], 0)]
                prefetch(weights, soon)
                prefetch(cells, soon)
            if ids[k] < 0:
                continue
            first, stop, value = starts[ids[k]], starts[ids[k] + 1], values[k] if len(values) else 1.0
            if stop - first == scores.shape[1]:
                for at in range(0, scores.shape[1], LANES):
                    store(scores, (row, at), load(scores, (row, at)) + load(weights, first + at) * value)
            else:
                for j in range(np.uint64(first), np.uint64(stop)):
                    scores[row, cells[j]] += value * weights[j]
