"""Forward-backward on probabilities, rescaled at each token (Rabiner 1989): one `exp` a token and label.

With ψₜ = exp(node[t] − its maximum), M = exp(pair scores − their maximum) and mₜ = Σ αₜ:

    αₜ = (αₜ₋₁ / mₜ₋₁) M ⊙ ψₜ        uₜ = ψₜ ⊙ βₜ / mₜ        βₜ₋₁ = M uₜ
    P(yₜ) = αₜ / mₜ ⊙ βₜ              P(yₜ₋₁ = i, yₜ = j) = αₜ₋₁[i] / mₜ₋₁ · M[i, j] · uₜ[j]

If the pair scores span R, a path that underflows at one token can regain at most e²ᴿ on the others, however
wide the node scores are. So a limit on R is enough, unless pairs are forbidden: then nothing may underflow.
A sequence that is not safe is left untouched, for log space.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from loglinear.chain.edges import SAFE_SPAN, Edges, Factors, build_edges, count_edges, no_edges
from loglinear.kernels.jit import jit
from loglinear.kernels.simd import LANES, exp, filled, larger, largest, load, store, total
from loglinear.kernels.simd_rows import (
    TILE,
    exponentiate,
    fill_row,
    plus_scaled,
    row_maximum,
    store_tile,
    tile_of,
    tile_sum,
)

_TINY = 1e-100
_TOKENS_A_BLOCK = 128
_FLOAT64_SPAN = SAFE_SPAN[8]

ALPHA, AHEAD, MARGINALS = range(3)  # the `tables` of `plain_marginals`
SHIFT, INVERSE, WEIGHTS, LOG_Z = range(4)  # the rows of its `numbers`


class Work(NamedTuple):
    """The recursion's tables. They need rows for the longest sequence or, if they are read afterwards, all tokens."""

    alpha: np.ndarray  # ends as α / m
    ahead: np.ndarray  # ψ, then u
    shift: np.ndarray  # the maxima taken out at a token
    inverse: np.ndarray  # 1 / m
    beta: np.ndarray  # one row
    matrix: np.ndarray  # one position's M
    flat: np.ndarray  # the same memory

    @classmethod
    def of(cls, tokens: int, labels: int, width: int, dtype: np.dtype) -> Self:
        rows = np.empty((2 * tokens + 1 + labels, width), dtype)
        matrix = rows[2 * tokens + 1 :]
        tables = rows[:tokens], rows[tokens : 2 * tokens], np.empty(tokens), np.empty(tokens, dtype)
        return cls(*tables, rows[2 * tokens : 2 * tokens + 1], matrix, matrix.reshape(-1))


@jit(inline=True)
def _row_times(left: np.ndarray, row: int, matrix: np.ndarray, out: np.ndarray, out_row: int) -> None:
    """out[out_row] = left[row] @ matrix, as two sums so that neither waits for the other."""
    labels = len(matrix)
    for at in range(0, matrix.shape[1], TILE):
        even = odd = tile_of(out, 0)
        for i in range(labels // 2):
            even = plus_scaled(even, matrix, 2 * i, at, left[np.uint64(row), np.uint64(2 * i)])
            odd = plus_scaled(odd, matrix, 2 * i + 1, at, left[np.uint64(row), np.uint64(2 * i + 1)])
        if labels % 2:
            even = plus_scaled(even, matrix, labels - 1, at, left[row, labels - 1])
        store_tile(out, out_row, at, tile_sum(even, odd))


@jit
def _position_factors(
    shared: np.ndarray, edges: Edges, t: int, flat: np.ndarray, matrix: np.ndarray
) -> tuple[float, float]:
    """Write position t's M into `matrix`. Returns the maximum and the range of that position's edge scores."""
    build_edges(edges, t, flat)
    high = low = filled(flat, 0)
    for at in range(0, len(flat), LANES):
        high, low = larger(high, load(flat, at)), larger(low, load(flat, at) * -1)
    peak = largest(high)
    for i in range(len(matrix)):
        for at in range(0, matrix.shape[1], LANES):
            store(matrix, (i, at), exp(load(matrix, (i, at)) - peak) * load(shared, (i, at)))
    return peak, peak + largest(low)


@jit(inline=True)
def _forward(
    node: np.ndarray, first: int, stop: int, base: int, pairs: Factors, edges: Edges, limit: float, work: Work
) -> float:
    """Run one sequence's forward pass. Returns log Z, or NaN if it is not safe. Token t uses row t − base."""
    alpha, ahead = work.alpha, work.ahead
    for t in range(first, stop):
        peak = row_maximum(node, t)
        exponentiate(node, t, peak, ahead, t - base)
        work.shift[t - base] = peak
    log_z, inverse = 0.0, node.dtype.type(1)
    for t in range(first, stop):
        row = t - base
        shift = 0.0
        if t == first:
            fill_row(alpha, row, 1)
        else:
            matrix, shift = pairs.forward, pairs.shift
            if len(edges.offsets):
                own, span = _position_factors(pairs.forward, edges, t, work.flat, work.matrix)
                matrix, shift = work.matrix, shift + own
                if not pairs.span + span <= limit:
                    return math.nan
            _row_times(alpha, row - 1, matrix, alpha, row)
        sums = filled(node, 0)
        for at in range(0, node.shape[1], LANES):
            value = load(alpha, (row, at)) * (load(ahead, (row, at)) * inverse)
            store(alpha, (row, at), value)
            sums += value
        mass = total(sums)
        if not mass > 0:
            return math.nan
        inverse = work.inverse[row] = node.dtype.type(1) / mass
        work.shift[row] += shift
        if pairs.forbids:
            for j in range(len(pairs.forward)):
                if (ahead[row, j] < _TINY and node[t, j] > -math.inf) or 0 < alpha[row, j] < _TINY:
                    return math.nan
                if alpha[row, j] == 0:  # Or β could overflow where no path arrives.
                    ahead[row, j] = 0
    product = 1.0  # A logarithm costs as much as a token's other work, so it is taken of several at once.
    for row in range(np.uint64(first - base), np.uint64(stop - base)):
        if not 1e-50 < product < 1e50 or work.inverse[row] > 1e200:
            log_z, product = log_z - math.log(product), 1.0
        product *= work.inverse[row]
        log_z += work.shift[row]
    return log_z - math.log(product)


@jit
def _backward_on_edges(
    edges: Edges, t: int, row: int, work: Work, pair_counts: np.ndarray, edge_counts: np.ndarray
) -> None:
    """One step of β with position t's own M, which then becomes that position's pair marginals."""
    matrix = work.matrix
    fill_row(work.beta, 0, 0)
    for i in range(len(matrix)):
        before = work.alpha[row - 1, i] * work.inverse[row - 1]
        sums = filled(matrix, 0)
        for at in range(0, matrix.shape[1], LANES):
            onward = load(matrix, (i, at)) * load(work.ahead, (row, at))
            sums += onward
            store(matrix, (i, at), onward * before)
            if len(pair_counts):
                store(pair_counts, (i, at), load(pair_counts, (i, at)) + onward * before)
        work.beta[0, i] = total(sums)
    if len(edge_counts):
        count_edges(edges, t, work.flat, edge_counts)


@jit(inline=True)
def _count_pairs(first: int, stop: int, shared: np.ndarray, work: Work, counts: np.ndarray) -> None:
    """counts[i, j] += Σₜ αₜ₋₁[i] M[i, j] uₜ[j], for two values of i at a time."""
    alpha, labels = work.alpha, len(shared)
    for i in range(0, labels, 2):
        for at in range(0, shared.shape[1], TILE):
            upper = lower = tile_of(counts, 0)
            for row in range(first, stop):
                upper = plus_scaled(upper, work.ahead, row, at, alpha[np.uint64(row - 1), np.uint64(i)])
                lower = plus_scaled(lower, work.ahead, row, at, alpha[np.uint64(row - 1), np.uint64(i + 1)])
            store_tile(work.matrix, i, at, upper)
            if i + 1 < labels:
                store_tile(work.matrix, i + 1, at, lower)
    for i in range(labels):
        for at in range(0, shared.shape[1], LANES):
            store(counts, (i, at), load(counts, (i, at)) + load(work.matrix, (i, at)) * load(shared, (i, at)))


@jit
def forward_backward(
    node: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    pairs: Factors,
    edges: Edges,
    limit: float,
    work: Work,
    log_z: np.ndarray,
    marginals: np.ndarray,
    pair_counts: np.ndarray,
    edge_counts: np.ndarray,
) -> int:
    """Fill `log_z` and `marginals`, which may be `node` itself, and add to the counts.

    Marginals and counts are multiplied by their sequence's weight. An empty output is not computed.
    Returns the number of sequences that were not safe; their `log_z` is NaN.
    """
    alpha, ahead, beta = work.alpha, work.ahead, work.beta
    unsafe = 0
    for s in range(len(starts) - 1):
        first, stop = starts[s], starts[s + 1]
        base = 0 if len(alpha) >= len(node) else first
        log_z[s] = _forward(node, first, stop, base, pairs, edges, limit, work) if pairs.span <= limit else math.nan
        if math.isnan(log_z[s]):
            unsafe += 1
            continue
        fill_row(beta, 0, weights[s])
        for t in range(stop - 1, first - 1, -1):
            row = t - base
            inverse = work.inverse[row]
            for at in range(0, node.shape[1], LANES):
                scaled = load(alpha, (row, at)) * inverse
                store(alpha, (row, at), scaled)
                if len(marginals):
                    store(marginals, (t, at), scaled * load(beta, (0, at)))
                    store(ahead, (row, at), load(beta, (0, at)) * (load(ahead, (row, at)) * inverse))
            if t == first or not len(marginals):
                continue
            if len(edges.offsets):
                _position_factors(pairs.forward, edges, t, work.flat, work.matrix)
                _backward_on_edges(edges, t, row, work, pair_counts, edge_counts)
            else:
                _row_times(ahead, row, pairs.backward, beta, 0)
        if len(pair_counts) and not len(edges.offsets):
            for row in range(first - base + 1, stop - base, _TOKENS_A_BLOCK):
                _count_pairs(row, min(row + _TOKENS_A_BLOCK, stop - base), pairs.forward, work, pair_counts)
    return unsafe


@jit(inline=True)
def plain_marginals(
    node: np.ndarray, starts: np.ndarray, pairs: Factors, tables: np.ndarray, numbers: np.ndarray
) -> bool:
    """`forward_backward` for compiled callers, on float64 scores with no edges. Returns whether it was safe.

    Each of the `tables` needs a row more than there are tokens, and `numbers` a column for each token or sequence.
    """
    for s in range(len(starts) - 1):
        numbers[WEIGHTS, s] = 1.0
    no_matrix, nothing, beta = tables[AHEAD, :0], numbers[0, :0], tables[AHEAD, len(node) :]
    work = Work(tables[ALPHA], tables[AHEAD], numbers[SHIFT], numbers[INVERSE], beta, no_matrix, nothing)
    edges, log_z = no_edges(starts, nothing), numbers[LOG_Z]
    return not forward_backward(
        node, starts, numbers[WEIGHTS], pairs, edges, _FLOAT64_SPAN, work, log_z, tables[MARGINALS], no_matrix, nothing
    )


@jit
def sample_backward(
    alpha: np.ndarray, starts: np.ndarray, backward: np.ndarray, labels: int, uniforms: np.ndarray, paths: np.ndarray
) -> None:
    """Draw each label i in proportion to αₜ[i] · M[i, the next label], given a uniform number for each."""
    for draw in range(len(paths)):
        for s in range(len(starts) - 1):
            following = -1
            for t in range(starts[s + 1] - 1, starts[s] - 1, -1):
                sums = filled(alpha, 0)
                for at in range(0, alpha.shape[1], LANES):
                    own = load(alpha, (t, at))
                    sums += own * load(backward, (following, at)) if following >= 0 else own
                left, label = uniforms[draw, t] * total(sums), 0
                for i in range(labels):
                    mass = alpha[np.uint64(t), i] * (backward[np.uint64(following), i] if following >= 0 else 1)
                    label = i if mass > 0 else label
                    left -= mass
                    if left < 0:
                        break
                paths[draw, t] = following = label
