"""The Hessian among a few weights, from labels that the model draws at random.

The Hessian is the covariance of the features. A drawn path differs from the true one in a few short runs of tokens,
and the features that change over a run are a sparse vector g, so Σ g gᵀ is cheap. It is noisy, but it is exactly zero
wherever redundant features cancel, and that is what a diagonal cannot show.
"""

from typing import NamedTuple

import numpy as np

from loglinear.features.encoded import ALL_ONES, Rows
from loglinear.kernels.jit import jit
from loglinear.objectives.shard import Shard
from loglinear.weights.layout import Layout

_MAX_PLACES = 20_000_000


class Changes(NamedTuple):
    """Run runs[k] changes the feature of the weight places[k] by values[k]."""

    runs: np.ndarray
    places: np.ndarray
    values: np.ndarray


class Fisher:
    """Accumulates the sampled Hessian among the `chosen` weights, which must be in ascending order."""

    def __init__(self, layout: Layout, labels: int, chosen: np.ndarray) -> None:
        self._labels, self.size, self._tables = labels, len(chosen), {}
        for name, table in layout.tables.items():
            places, slots, owners = layout.within(name, chosen)
            attributes, row = np.unique(owners, return_inverse=True)
            if len(places) and len(attributes) * table.width < _MAX_PLACES:
                row_of, place_of = (
                    np.full(table.shape[0], -1, np.int16),
                    np.full((len(attributes), table.width), -1, np.int16),
                )
                row_of[attributes], place_of[row, table.cells[slots]] = np.arange(len(attributes)), places
                self._tables[name] = row_of, place_of, name not in layout.blocks

    def add(
        self, shard: Shard, drawn: np.ndarray, true: np.ndarray, kept: np.ndarray, factor: float, out: np.ndarray
    ) -> None:
        """Add one draw to the lower triangle of `out`. A run counts only if its first token is `kept`."""
        tokens, runs, scales = (np.empty(shard.size, np.int64), np.empty(shard.size, np.int64), np.empty(shard.size))
        count = _find_runs(shard.bounds(), shard.weights, drawn, true, kept, tokens, runs, scales)
        if not count or not self._tables:
            return
        tokens, runs, parts = tokens[:count], runs[:count], []
        for name, (row_of, place_of, of_pairs) in self._tables.items():
            rows = shard.inputs.get(name)
            if not isinstance(
                rows, Rows
            ):  # A chain's transitions and an intercept act as one attribute of every token.
                rows = Rows(np.arange(shard.size + 1), np.zeros(shard.size, np.int32), ALL_ONES)
                row_of, place_of = row_of[:1] * 0, self._flat(row_of, place_of)
            room = 2 * int((rows.offsets[tokens + 1] - rows.offsets[tokens]).sum())
            part = Changes(np.empty(room, np.int64), np.empty(room, np.int16), np.empty(room, np.float32))
            used = _changes(
                shard.bounds(), *rows, row_of, place_of, self._labels * of_pairs, tokens, runs, drawn, true, *part
            )
            parts.append([each[:used] for each in part])
        changes = Changes(*map(np.concatenate, zip(*parts, strict=True)))
        order = changes.runs.argsort(kind="stable")
        scratch = (np.zeros(self.size, np.float32), np.zeros(self.size, np.bool_), np.empty(self.size, np.int64))
        _add_products(order, *changes, scales, factor, *scratch, out)

    @staticmethod
    def _flat(row_of: np.ndarray, place_of: np.ndarray) -> np.ndarray:
        return np.where(row_of[:, None] >= 0, place_of[row_of], np.int16(-1)).reshape(1, -1)


@jit
def _find_runs(
    starts: np.ndarray,
    weights: np.ndarray,
    drawn: np.ndarray,
    true: np.ndarray,
    kept: np.ndarray,
    tokens: np.ndarray,
    runs: np.ndarray,
    scales: np.ndarray,
) -> int:
    """List the tokens whose label, or pair of labels, differs. A run is known by its first token."""
    count = 0
    for s in range(len(weights)):
        run = -1
        for t in range(starts[s], starts[s + 1]):
            if run < 0 and drawn[t] != true[t]:
                run, scales[t] = t, weights[s]
            if run >= 0 and kept[run]:
                tokens[count], runs[count] = t, run
                count += 1
            if drawn[t] == true[t]:
                run = -1
    return count


@jit
def _changes(
    starts: np.ndarray,
    offsets: np.ndarray,
    ids: np.ndarray,
    values: np.ndarray,
    row_of: np.ndarray,
    place_of: np.ndarray,
    stride: int,
    tokens: np.ndarray,
    runs: np.ndarray,
    drawn: np.ndarray,
    true: np.ndarray,
    out_runs: np.ndarray,
    out_places: np.ndarray,
    out_values: np.ndarray,
) -> int:
    """List the `Changes` of one table, whose cells are previous label · stride + label, and return their number."""
    used = sequence = 0
    for i in range(len(tokens)):
        t = tokens[i]
        while starts[sequence + 1] <= t:
            sequence += 1
        plus, minus = drawn[t] + drawn[t - 1] * stride, true[t] + true[t - 1] * stride
        if plus == minus or (stride and t == starts[sequence]):
            continue
        for k in range(offsets[t], offsets[t + 1]):
            row = row_of[ids[k]]
            for side in range(2 if row >= 0 else 0):
                out_runs[used], out_places[used] = runs[i], place_of[row, minus if side else plus]
                out_values[used] = (1 - 2 * side) * (values[k] if len(values) else 1.0)
                used += out_places[used] >= 0
    return used


@jit
def _add_products(
    order: np.ndarray,
    runs: np.ndarray,
    places: np.ndarray,
    values: np.ndarray,
    scales: np.ndarray,
    factor: float,
    change: np.ndarray,
    listed: np.ndarray,
    nonzero: np.ndarray,
    out: np.ndarray,
) -> None:
    count = 0
    for i in range(len(order)):
        k = order[i]
        place = places[k]
        change[place] += values[k]
        if not listed[place]:
            listed[place], at = True, count
            while at and nonzero[at - 1] > place:  # Kept in order, so that only the lower triangle is touched.
                nonzero[at] = nonzero[at - 1]
                at -= 1
            nonzero[at] = place
            count += 1
        if i + 1 == len(order) or runs[order[i + 1]] != runs[k]:
            for a in range(count):
                target, left = out[nonzero[a]], np.float32(factor * scales[runs[k]]) * change[nonzero[a]]
                for b in range(a + 1 if left else 0):
                    target[np.uint64(nonzero[b])] += left * change[np.uint64(nonzero[b])]
            for a in range(count):
                change[nonzero[a]], listed[nonzero[a]] = 0, False
            count = 0
