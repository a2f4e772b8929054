"""The block for sparse attributes, arranged for the hundred passes of a fit.

An attribute with weights for many labels becomes a padded row, added a vector at a time. The weights of the
others are listed once, with the score that each adds to, so that no loop depends on how many an attribute has.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from loglinear.features.encoded import Rows
from loglinear.kernels.jit import jit
from loglinear.kernels.offsets import offsets_of
from loglinear.kernels.simd import HELD, LANES, load, padded, prefetch, registers, store
from loglinear.weights.table import WeightTable

_AHEAD = 24  # how many rows ahead to prefetch


class Split(NamedTuple):
    """A batch's input, split into the attributes that have padded rows and the single weights of the others."""

    offsets: np.ndarray
    rows: np.ndarray  # padded rows, by the example that has them
    row_values: np.ndarray
    weights: np.ndarray  # single weights
    cells: np.ndarray  # where in the flattened scores each belongs
    weight_values: np.ndarray


class SparseBlock:
    def __init__(self, table: WeightTable) -> None:
        self._table, self._width = table, padded(table.width)
        lengths = np.diff(table.starts)
        as_row = lengths >= min(table.width, max(2, min(self._width // 8, 12)))
        self._all_rows = bool(as_row.all())
        self._row_part = int(as_row.sum()) * self._width
        single_starts = offsets_of(lengths * ~as_row)
        self.packed_size = self._row_part + int(single_starts[-1])
        # Each attribute's row or, if it has none, -1 - p, where p is the place of its first single weight.
        self._place = np.where(as_row, np.cumsum(as_row) - 1, -1 - single_starts[:-1]).astype(np.int32)

    def positions(self) -> np.ndarray:
        positions = np.empty(self._table.size, np.uint32)
        _positions(self._table.starts, self._table.cells, self._place, self._width, self._row_part, positions)
        return positions

    def bind(self, rows: Rows) -> Split:
        singles, valued = 0, len(rows.values) > 0
        if not self._all_rows:
            whole, singles = _measure(rows.ids, self._table.starts, self._place)
        weights = np.empty(singles, np.uint32), np.empty(singles, np.uint32), np.empty(singles * valued)
        if self._all_rows:
            return Split(*rows, *weights)
        split = Split(np.empty_like(rows.offsets), np.empty(whole, np.int32), np.empty(whole * valued), *weights)
        _split(*rows, self._table.starts, self._table.cells, self._place, self._width, *split)
        return split

    def add_scores(self, split: Split, packed: np.ndarray, scores: np.ndarray) -> None:
        _add_scores(split, *self._parts(packed), scores)

    def add_counts(self, split: Split, residual: np.ndarray, counts: np.ndarray) -> None:
        _add_counts(split, *self._parts(counts), residual)

    def mapped(self, split: Split, function: Callable[[np.ndarray], np.ndarray]) -> Split:
        return split._replace(row_values=function(split.row_values), weight_values=function(split.weight_values))

    def _parts(self, packed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return packed[: self._row_part].reshape(-1, self._width), packed[self._row_part :]


@jit
def _positions(
    starts: np.ndarray, cells: np.ndarray, place: np.ndarray, width: int, row_part: int, out: np.ndarray
) -> None:
    for a in range(len(place)):
        for j in range(starts[a], starts[a + 1]):
            out[j] = place[a] * width + cells[j] if place[a] >= 0 else row_part - 1 - place[a] + j - starts[a]


@jit
def _measure(ids: np.ndarray, starts: np.ndarray, place: np.ndarray) -> tuple[int, int]:
    rows = singles = 0
    for k in range(len(ids)):
        a = np.uint64(ids[k])
        rows += place[a] >= 0
        singles += (place[a] < 0) * (starts[a + np.uint64(1)] - starts[a])
    return rows, singles


@jit
def _split(
    offsets: np.ndarray,
    ids: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    labels: np.ndarray,
    place: np.ndarray,
    width: int,
    row_offsets: np.ndarray,
    rows: np.ndarray,
    row_values: np.ndarray,
    weights: np.ndarray,
    cells: np.ndarray,
    weight_values: np.ndarray,
) -> None:
    n_rows = n_singles = row_offsets[0] = 0
    for example in range(len(offsets) - 1):
        for k in range(offsets[example], offsets[example + 1]):
            a = ids[k]
            if place[a] >= 0:
                rows[n_rows] = place[a]
                if len(values):
                    row_values[n_rows] = values[k]
                n_rows += 1
                continue
            for j in range(starts[a], starts[a + 1]):
                weights[n_singles], cells[n_singles] = (j - starts[a] - 1 - place[a], example * width + labels[j])
                if len(values):
                    weight_values[n_singles] = values[k]
                n_singles += 1
        row_offsets[example + 1] = n_rows


@jit(inline=True)
def _apply(adjoint: bool, split: Split, table: np.ndarray, singles: np.ndarray, scores: np.ndarray) -> None:
    """Add weights to scores or, as the `adjoint`, residuals to counts."""
    offsets, rows, values = split.offsets, split.rows, split.row_values
    held, last, width = registers(scores), np.uint64(len(rows) - 1), scores.shape[1]
    for at in range(0, width, HELD):
        for example in range(len(scores)):
            if offsets[example] == offsets[example + 1]:
                continue
            for j in range(0, HELD, LANES):
                if j < width - at:
                    store(held, j, load(scores, (example, at + j)))
            for k in range(np.uint64(offsets[example]), np.uint64(offsets[example + 1])):
                soon = rows[min(k + np.uint64(_AHEAD), last)] * width + at
                prefetch(table, soon)
                prefetch(table, soon + min(width - 1, 2 * LANES))
                row, value = rows[k], values[k] if len(values) else 1.0
                for j in range(0, HELD, LANES):
                    if j >= width - at:
                        break
                    if adjoint:
                        store(table, (row, at + j), load(table, (row, at + j)) + load(held, j) * value)
                    else:
                        store(held, j, load(held, j) + load(table, (row, at + j)) * value)
            for j in range(0, HELD, LANES):
                if j < width - at and not adjoint:
                    store(scores, (example, at + j), load(held, j))
    if adjoint:
        _add_each(scores.reshape(-1), split.cells, split.weight_values, singles, split.weights)
    else:
        _add_each(singles, split.weights, split.weight_values, scores.reshape(-1), split.cells)


@jit(inline=True)
def _add_each(source: np.ndarray, origins: np.ndarray, factors: np.ndarray, out: np.ndarray, to: np.ndarray) -> None:
    if len(factors):
        for j in range(len(to)):
            out[to[j]] += factors[j] * source[origins[j]]
    else:
        for j in range(len(to)):
            out[to[j]] += source[origins[j]]


@jit
def _add_scores(split: Split, table: np.ndarray, singles: np.ndarray, scores: np.ndarray) -> None:
    _apply(False, split, table, singles, scores)


@jit
def _add_counts(split: Split, table: np.ndarray, singles: np.ndarray, residual: np.ndarray) -> None:
    _apply(True, split, table, singles, residual)
