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
from loglinear.kernels.rows import TILE, add_tile, plus_scaled, store_tile, tile_of
from loglinear.kernels.vector import padded, prefetch
from loglinear.weights.table import Table

_AHEAD = 24


class Split(NamedTuple):
    offsets: np.ndarray
    rows: np.ndarray  # padded rows, by the example that has them
    row_values: np.ndarray
    weights: np.ndarray  # single weights
    cells: np.ndarray  # where in the flattened scores each belongs
    weight_values: np.ndarray


class SparseBlock:
    def __init__(self, table: Table) -> None:
        self._table, self._width = table, padded(table.width)
        lengths = np.diff(table.starts)
        as_row = lengths >= min(table.width, max(2, min(self._width // 8, 12)))
        self._all_rows = bool(as_row.all())
        self._row_part = int(as_row.sum()) * self._width
        single_starts = offsets_of(lengths * ~as_row)
        self.packed_size = self._row_part + int(single_starts[-1])
        # An attribute's row, or minus one less the place of its first single weight.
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
        _add_scores(*split, *self._parts(packed), scores, scores.reshape(-1))

    def add_counts(self, split: Split, residual: np.ndarray, counts: np.ndarray) -> None:
        _add_counts(*split, residual, residual.reshape(-1), *self._parts(counts))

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
                weights[n_singles], cells[n_singles] = (
                    j - starts[a] - 1 - place[a],
                    example * width + labels[j],
                )
                if len(values):
                    weight_values[n_singles] = values[k]
                n_singles += 1
        row_offsets[example + 1] = n_rows


@jit(inline=True)
def _fetch_soon(table: np.ndarray, rows: np.ndarray, k: np.uint64) -> None:
    row = rows[min(k + np.uint64(_AHEAD), np.uint64(len(rows) - 1))]
    prefetch(table, row * table.shape[1])
    prefetch(table, (row + 1) * table.shape[1] - 1)


@jit
def _add_scores(
    offsets: np.ndarray,
    rows: np.ndarray,
    row_values: np.ndarray,
    weights: np.ndarray,
    cells: np.ndarray,
    weight_values: np.ndarray,
    table: np.ndarray,
    singles: np.ndarray,
    scores: np.ndarray,
    flat: np.ndarray,
) -> None:
    for at in range(0, scores.shape[1], TILE):
        for example in range(len(scores)):
            tile = plus_scaled(tile_of(scores, 0), scores, example, at, 1.0)
            for k in range(np.uint64(offsets[example]), np.uint64(offsets[example + 1])):
                _fetch_soon(table, rows, k)
                tile = plus_scaled(tile, table, np.int64(rows[k]), at, row_values[k] if len(row_values) else 1.0)
            store_tile(scores, example, at, tile)
    if len(weight_values):
        for j in range(len(weights)):
            flat[cells[j]] += weight_values[j] * singles[weights[j]]
    else:
        for j in range(len(weights)):
            flat[cells[j]] += singles[weights[j]]


@jit
def _add_counts(
    offsets: np.ndarray,
    rows: np.ndarray,
    row_values: np.ndarray,
    weights: np.ndarray,
    cells: np.ndarray,
    weight_values: np.ndarray,
    residual: np.ndarray,
    flat: np.ndarray,
    table: np.ndarray,
    singles: np.ndarray,
) -> None:
    for at in range(0, residual.shape[1], TILE):
        for example in range(len(residual)):
            tile = plus_scaled(tile_of(residual, 0), residual, example, at, 1.0)
            for k in range(np.uint64(offsets[example]), np.uint64(offsets[example + 1])):
                _fetch_soon(table, rows, k)
                add_tile(table, np.int64(rows[k]), at, tile, row_values[k] if len(row_values) else 1.0)
    if len(weight_values):
        for j in range(len(weights)):
            singles[weights[j]] += weight_values[j] * flat[cells[j]]
    else:
        for j in range(len(weights)):
            singles[weights[j]] += flat[cells[j]]
