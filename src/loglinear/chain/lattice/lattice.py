"""Any chain as a lattice of states, and its forward and backward passes in log space.

A state is a label at a token, with as much of its history as matters. Every algorithm on lattices needs
just one thing of them: the arcs into a state. So each is written once, for any order and any pruning.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from loglinear.chain.edges import Edges, build_edges, count_edges
from loglinear.kernels.jit import jit

LABEL, ROW, BACK, COUNT = range(4)


class Lattice(NamedTuple):
    """The states of a batch of chains, numbered in one series, and the scores of states and arcs.

    Without `offsets`, state t · width + j is label j at token t.
    With them, token t has the states offsets[t] : offsets[t + 1], and `states[s]` holds a state's LABEL, its
    ROW of `pairs`, how far BACK its first predecessor is, and the COUNT of those, which are adjacent.
    """

    starts: np.ndarray
    score: np.ndarray  # each state's own score
    pairs: np.ndarray  # [row of the state before, label]
    edges: Edges
    labels: int
    offsets: np.ndarray
    states: np.ndarray
    # The last two fields are scratch space, so only one thread may use a lattice.
    own: np.ndarray  # a position's edge scores, flattened; its rows are labels or, if it has more, rows of `pairs`
    arcs: np.ndarray  # as long as any token's states


@jit(inline=True)
def states_at(lattice: Lattice, t: int) -> tuple[int, int]:
    if len(lattice.offsets):
        return lattice.offsets[t], lattice.offsets[t + 1]
    return t * lattice.pairs.shape[1], t * lattice.pairs.shape[1] + lattice.labels


@jit(inline=True)
def label_of(lattice: Lattice, t: int, state: int) -> Any:
    return np.int64(lattice.states[state, LABEL]) if len(lattice.offsets) else state - t * lattice.pairs.shape[1]


@jit(inline=True)
def own_row(lattice: Lattice, row: int, previous: int) -> int:
    """Where a state's scores start in `own`, or -1 if positions have no scores of their own."""
    width = lattice.pairs.shape[1]
    if not len(lattice.edges.offsets):
        return -1
    return (previous if len(lattice.own) == lattice.labels * width else row) * width


@jit(inline=True)
def arc_score(lattice: Lattice, row: int, previous: int, label: int) -> float:
    score = lattice.pairs[np.uint64(row), np.uint64(label)]
    return score + lattice.own[own_row(lattice, row, previous) + label] if len(lattice.edges.offsets) else score


@jit(inline=True)
def load_edges(lattice: Lattice, t: int) -> None:
    """Build token t's edge scores. This must precede any use of the arcs into that token."""
    if len(lattice.edges.offsets):
        build_edges(lattice.edges, t, lattice.own)


@jit(inline=True)
def incoming(lattice: Lattice, table: np.ndarray, t: int, state: int, stop: int) -> tuple[int, int]:
    """arcs[k] = table[first + k] + the score of the arc from there to `state`. Returns first and the count.

    At t == stop, the end of the sequence, every last state leads on at no cost.
    """
    first, last = states_at(lattice, t - 1)
    count, arcs, states = last - first, lattice.arcs, lattice.states
    if t == stop:
        for k in range(count):
            arcs[k] = table[first + k]
    elif len(lattice.offsets):
        first, count, label = (state - states[state, BACK], np.int64(states[state, COUNT]), label_of(lattice, t, state))
        for k in range(count):
            row, previous = np.int64(states[first + k, ROW]), np.int64(states[first + k, LABEL])
            arcs[k] = table[first + k] + arc_score(lattice, row, previous, label)
    else:
        label = label_of(lattice, t, state)
        for k in range(count):
            arcs[k] = table[np.uint64(first + k)] + arc_score(lattice, k, k, label)
    return first, count


@jit(inline=True)
def best_of(values: np.ndarray, count: int) -> tuple[int, float]:
    choice, top = 0, -math.inf
    for k in range(count):
        if values[k] > top:
            choice, top = k, values[k]
    return choice, top


@jit
def normalise(values: np.ndarray, count: int) -> float:
    """Turn scores into probabilities, and return the logarithm of the sum of their exponentials."""
    top = best_of(values, count)[1]
    mass = 0.0
    for k in range(count):
        values[k] = math.exp(values[k] - top) if values[k] - top > -745.0 else 0.0
        mass += values[k]
    for k in range(count if mass else 0):
        values[k] /= mass
    return top + math.log(mass)


@jit
def forward(lattice: Lattice, maximum: bool, table: np.ndarray, gain: np.ndarray, totals: np.ndarray) -> None:
    """table[s] = score[s] + log Σ exp(table[p] + arc) over s's predecessors p, or the `maximum` of them.

    Sums are kept near 0 by moving `gain[t]` out of each token's. `totals` gets log Z or the best score.
    """
    starts, arcs = lattice.starts, lattice.arcs
    for sequence in range(len(starts) - 1):
        first, stop = starts[sequence], starts[sequence + 1]
        totals[sequence] = 0.0
        for t in range(first, stop):
            load_edges(lattice, t)
            low, high = states_at(lattice, t)
            peak = -math.inf
            for state in range(low, high):
                value = lattice.score[state]
                if t > first and value > -math.inf:
                    count = incoming(lattice, table, t, state, stop)[1]
                    value += best_of(arcs, count)[1] if maximum else normalise(arcs, count)
                table[state] = value
                peak = max(peak, value)
            gain[t] = 0.0 if maximum or peak == -math.inf else peak
            totals[sequence] += gain[t]
            for state in range(low, high):
                table[state] -= gain[t]
            if t + 1 == stop:
                for state in range(low, high):
                    arcs[state - low] = table[state]
                totals[sequence] += peak if maximum else normalise(arcs, high - low)


@jit
def smooth(
    lattice: Lattice,
    table: np.ndarray,
    weights: np.ndarray,
    posterior: np.ndarray,
    marginals: np.ndarray,
    entropy: np.ndarray,
    pair_marginals: np.ndarray,
    summed: bool,
    edge_counts: np.ndarray,
) -> None:
    """The backward pass: P(p) = Σₛ P(s) P(p | s), where P(p | s) ∝ exp(table[p] + arc).

    Adds, times each sequence's weight, to the zeroed `posterior` of states and `marginals` of labels, and to
    whichever of the rest is not empty. `pair_marginals` has a flattened matrix for each token or, if `summed`,
    two: their sum and scratch. The entropy of a path is Σₛ P(s) H(p | s).
    """
    starts, arcs, width = lattice.starts, lattice.arcs, lattice.pairs.shape[1]
    for sequence in range(len(starts) - 1):
        first, stop = starts[sequence], starts[sequence + 1]
        for t in range(stop, first - 1 if stop > first else stop, -1):
            low, high = (0, 1) if t == stop else states_at(lattice, t)
            if t < stop:
                load_edges(lattice, t)
            matrix = 1 if summed else t
            for state in range(low, high):
                mass = weights[sequence] if t == stop else posterior[state]
                label = 0 if t == stop else label_of(lattice, t, state)
                if t < stop:
                    marginals[t, label] += mass
                if t == first or mass == 0:
                    continue
                back, count = incoming(lattice, table, t, state, stop)
                normalise(arcs, count)
                for k in range(count):
                    posterior[back + k] += mass * arcs[k]
                    if len(entropy) and arcs[k] > 0:
                        entropy[sequence] -= mass * arcs[k] * math.log(arcs[k])
                    if len(pair_marginals) and t < stop:
                        pair_marginals[matrix, label_of(lattice, t - 1, back + k) * width + label] += mass * arcs[k]
            if summed and first < t < stop:
                if len(edge_counts):
                    count_edges(lattice.edges, t, pair_marginals[1], edge_counts)
                for cell in range(pair_marginals.shape[1]):
                    pair_marginals[0, cell] += pair_marginals[1, cell]
                    pair_marginals[1, cell] = 0
