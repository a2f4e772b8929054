"""The softmax under an L2 penalty, seen from its dual (Shalev-Shwartz and Zhang 2013).

Each row has a distribution α over labels, and the weights are W = Σ weight · x (truth − α)ᵀ / (2 c2). A row's best α,
given the others, is softmax(z) for the z that solves z = scores − q (α − the old α), where q = weight · ‖x‖² / (2 c2).
Newton's method finds that. For two labels it is the same with a sigmoid.

An intercept, which has no penalty, is held near its last value as though it were one more feature.
"""

import math
from typing import NamedTuple

import numpy as np

from loglinear.features.encoded import Rows, stacked
from loglinear.kernels.jit import jit
from loglinear.kernels.simd import aligned_zeros, prefetch
from loglinear.kernels.simd_rows import (
    TILE,
    add_row,
    add_tile,
    exponentiate,
    plus_scaled,
    row_maximum,
    scale_row,
    store_tile,
    tile_of,
)
from loglinear.objectives.protocols import SupportsDual
from loglinear.weights.specs import BLOCKS

_AHEAD = 8


class Pass(NamedTuple):
    """Sums over the rows of one pass, each row taken as it was when the pass came to it."""

    loss: float
    gap: float  # the duality gap, which bounds what is left to gain


def sparse_input(objective: SupportsDual) -> str | None:
    """The name of the only penalised table, if its input is sparse and each attribute has every label or none."""
    layout = objective.layout
    names = [name for name in layout.tables if BLOCKS[name].penalised]
    if len(names) != 1 or layout.owners is not None or not isinstance(objective.shards[0].inputs[names[0]], Rows):
        return None
    is_full = layout.width == 1 or not np.any(np.diff(layout.tables[names[0]].starts) % objective.labels)
    return names[0] if is_full else None


class Dual:
    """The state of dual coordinate ascent: each row's α, and the weights that follow from them."""

    def __init__(self, objective: SupportsDual, c2: float) -> None:
        layout, name, shards = objective.layout, sparse_input(objective), objective.shards
        assert name is not None
        self._present = np.diff(layout.tables[name].starts) > 0
        self._rows = stacked([shard.inputs[name] for shard in shards])
        self._labels = np.concatenate([shard.labels for shard in shards])
        self._rates = np.concatenate([shard.weights for shard in shards]) / (2 * c2)
        self._ridge, self._count = 2 * c2, 1 if layout.width == 1 else objective.labels
        norms, known = np.empty(objective.rows), np.zeros((len(self._present), 2))
        known[~self._present, 0] = -1
        if _norms(*self._rows, known, norms):  # min_count has left some attributes with no weights.
            self._rows = self._rows.where(self._present[self._rows.ids])
        self._bias = 0.1 * norms.mean() * (layout.free > 0)  # the square of the intercept's feature value
        self.curvatures = self._rates * (norms + self._bias)  # q
        self._table = aligned_zeros((len(self._present), layout.width), objective.dtype)
        self._scratch = aligned_zeros((6, layout.width), objective.dtype)
        self._scratch[0] = objective.blank  # the intercepts
        self._alpha = aligned_zeros((objective.rows, layout.width), objective.dtype)
        self._logits = np.full_like(self._alpha, np.nan)
        if layout.width == 1:
            self._alpha[:, 0] = self._labels
        else:
            self._alpha[np.arange(objective.rows), self._labels] = 1
        self._momentum = np.zeros(self._count)

    def sweep(self, order: np.ndarray) -> Pass:
        before = self._intercepts().astype(np.float64)
        self._intercepts()[:] += self._momentum
        kernel = _sweep_two if self._count == 1 else _sweep_many
        rows = self._labels, self._rates, self.curvatures, self._alpha, self._logits
        loss, gap = kernel(order, *self._rows, *rows, self._bias, self._count, self._scratch, self._table)
        self._momentum = self._intercepts() - before
        # An intercept that still moves has more to gain, perhaps over many passes.
        drift = 30 * self._momentum @ self._momentum / self._bias if self._bias else 0.0
        return Pass(self._ridge * loss, self._ridge * (gap + drift))

    def _intercepts(self) -> np.ndarray:
        return self._scratch[0, : self._count]

    def weights(self, size: int) -> np.ndarray:
        out = np.empty(size)
        own = out[: np.count_nonzero(self._present) * self._count].reshape(-1, self._count)
        own[:] = (self._table if self._present.all() else self._table[self._present])[:, : self._count]
        out[own.size :] = self._intercepts()[: size - own.size]
        return out


@jit
def _norms(offsets: np.ndarray, ids: np.ndarray, values: np.ndarray, known: np.ndarray, out: np.ndarray) -> bool:
    """Write each row's ‖x‖², where an id may repeat, and return whether any id was skipped.

    `known[id]` holds the last row that had the id, or -1 to skip the id, and the sum of its values in that row.
    """
    skipped = False
    for row in range(len(out)):
        square = 0.0
        for k in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            a, value = np.uint32(ids[k]), values[k] if len(values) else 1.0
            if known[a, 0] < 0:
                skipped = True
                continue
            earlier = known[a, 1] if known[a, 0] == row else 0.0
            square += value * (value + 2 * earlier)
            known[a, 0], known[a, 1] = row, earlier + value
        out[row] = square
    return skipped


@jit(inline=True)
def _fetch_row(offsets: np.ndarray, ids: np.ndarray, values: np.ndarray, order: np.ndarray, i: int) -> None:
    prefetch(offsets, order[min(i + 2, len(order) - 1)])
    row = order[min(i + 1, len(order) - 1)]
    for k in range(offsets[row], min(offsets[row + 1], offsets[row] + 256), 8):
        prefetch(ids, k)
        prefetch(values, k if len(values) else 0)


@jit(inline=True)
def _sigmoid(z: float) -> float:
    return 1 / (1 + math.exp(-z))


@jit(inline=True)
def _softplus(z: float) -> float:
    return max(z, 0.0) + math.log(1 + math.exp(-abs(z)))


@jit(reorder=True)
def _sweep_two(
    order: np.ndarray,
    offsets: np.ndarray,
    ids: np.ndarray,
    values: np.ndarray,
    labels: np.ndarray,
    rates: np.ndarray,
    curvatures: np.ndarray,
    alpha: np.ndarray,
    logits: np.ndarray,
    bias: float,
    count: int,
    scratch: np.ndarray,
    table: np.ndarray,
) -> tuple[float, float]:
    loss, gap, w = 0.0, 0.0, table.reshape(-1)
    for i in range(len(order)):
        row, score = order[i], scratch[0, 0]
        _fetch_row(offsets, ids, values, order, i)
        first, stop = np.uint64(offsets[row]), np.uint64(offsets[row + 1])
        for k in range(first, stop):
            score += w[np.uint32(ids[k])] * (values[k] if len(values) else 1.0)
        old, z, q, log_z = alpha[row, 0], logits[row, 0], curvatures[row], _softplus(score)
        loss += rates[row] * (log_z - labels[row] * score)
        gap += rates[row] * (log_z - old * score - (0.0 if math.isnan(z) else _softplus(z) - old * z))
        # From between 0 and the root, or from 0, Newton's steps cannot overshoot.
        target = score + q * old
        side = 1.0 if target > q / 2 else -1.0
        z = z if z * side > 0 else 0.0
        for _ in range(30):
            p = _sigmoid(z)
            step = (target - z - q * p) / (1 + q * p * (1 - p))
            z = side * max(side * (z + step), 0.0)
            if abs(step) < 0.05:
                break
        logits[row, 0], alpha[row, 0] = z, _sigmoid(z)
        change = rates[row] * (old - alpha[row, 0])
        scratch[0, 0] += bias * change
        for k in range(first, stop):
            w[np.uint32(ids[k])] += change * (values[k] if len(values) else 1.0)
    return loss, gap


# Rows of `scratch`, after the intercepts.
_SCORES, _Z, _P, _STEP, _TRIAL = range(1, 6)


@jit(reorder=True)
def _merit(scratch: np.ndarray, logits: int, old: np.ndarray, q: float) -> float:
    """The row's dual objective at softmax(logits), which it leaves in `_P`."""
    peak = row_maximum(scratch, logits)
    mass = exponentiate(scratch, logits, peak, scratch, _P)
    scale_row(scratch, _P, 1 / mass, scratch, _P)
    value = math.log(mass) + peak
    for j in range(len(old)):
        p = np.float64(scratch[_P, j])
        value += p * (scratch[_SCORES, j] - scratch[logits, j]) - q / 2 * (p - old[j]) ** 2
    return value


@jit(reorder=True)
def _best_distribution(scratch: np.ndarray, old: np.ndarray, q: float, value: float) -> None:
    """Newton's method from `_Z`, whose merit is `value`. Sherman-Morrison inverts I + q (diag p − p pᵀ)."""
    for _ in range(20):
        above = below = 0.0
        for j in range(len(old)):
            p = scratch[_P, j]
            scratch[_TRIAL, j] = 1 / (1 + q * p)
            scratch[_STEP, j] = scratch[_SCORES, j] - scratch[_Z, j] - q * (p - old[j])
            above, below = above + p * scratch[_TRIAL, j] * scratch[_STEP, j], below + p * scratch[_TRIAL, j]
        longest = 0.0
        for j in range(len(old)):
            scratch[_STEP, j] = (scratch[_STEP, j] - above / below) * scratch[_TRIAL, j]
            longest += scratch[_STEP, j] ** 2
        length = 1.0
        while True:
            scale_row(scratch, _Z, 1.0, scratch, _TRIAL)
            add_row(scratch, _STEP, length, scratch, _TRIAL)
            trial = _merit(scratch, _TRIAL, old, q)
            if trial >= value or not longest * length**2 > 0.1:  # A short step is safe, and rounding hides its gain.
                break
            length /= 2
        scale_row(scratch, _TRIAL, 1.0, scratch, _Z)
        value = trial
        if not longest > 0.5:
            break


@jit
def _sweep_many(
    order: np.ndarray,
    offsets: np.ndarray,
    ids: np.ndarray,
    values: np.ndarray,
    labels: np.ndarray,
    rates: np.ndarray,
    curvatures: np.ndarray,
    alpha: np.ndarray,
    logits: np.ndarray,
    bias: float,
    count: int,
    scratch: np.ndarray,
    table: np.ndarray,
) -> tuple[float, float]:
    loss, gap, width = 0.0, 0.0, table.shape[1]
    for i in range(len(order)):
        row = order[i]
        _fetch_row(offsets, ids, values, order, i)
        prefetch(alpha, row * width)
        prefetch(logits, row * width)
        first, stop = offsets[row], offsets[row + 1]
        for at in range(0, width, TILE):
            tile = plus_scaled(tile_of(table, 0), scratch, 0, at, 1.0)
            for k in range(first, stop):
                soon = ids[min(k + _AHEAD, stop - 1)] * width + at
                prefetch(table, soon)
                prefetch(table, soon + 16)
                tile = plus_scaled(tile, table, np.int64(ids[k]), at, values[k] if len(values) else 1.0)
            store_tile(scratch, _SCORES, at, tile)
        old, fresh = alpha[row, :count], math.isnan(logits[row, 0])
        log_z = _merit(scratch, _SCORES, old, 0.0)
        loss += rates[row] * (log_z - scratch[_SCORES, labels[row]])
        if fresh:
            scale_row(scratch, _SCORES, 1.0, logits, row)
        scale_row(logits, row, 1.0, scratch, _Z)
        value = _merit(scratch, _Z, old, curvatures[row])
        gap += rates[row] * (log_z - (scratch[_SCORES, labels[row]] if fresh else value))
        _best_distribution(scratch, old, curvatures[row], value)
        scale_row(scratch, _Z, 1.0, logits, row)
        add_row(scratch, _P, -1.0, alpha, row)  # Now the change.
        add_row(alpha, row, bias * rates[row], scratch, 0)
        for at in range(0, width, TILE):
            tile = plus_scaled(tile_of(table, 0), alpha, row, at, rates[row])
            for k in range(first, stop):
                add_tile(table, np.int64(ids[k]), at, tile, values[k] if len(values) else 1.0)
        scale_row(scratch, _P, 1.0, alpha, row)
    return loss, gap
