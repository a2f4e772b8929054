"""Building the lattice of a chain that is of second order, normalised at each token, or pruned."""

import math
from typing import NamedTuple, Self

import numpy as np

from loglinear.chain.lattice.lattice import BACK, COUNT, LABEL, ROW, Lattice, arc_score, load_edges, own_row
from loglinear.kernels.jit import jit
from loglinear.kernels.simd import LANES, load, store
from loglinear.kernels.simd_rows import exponentiate, row_maximum


class Histories(NamedTuple):
    """Scores of a label given those before it. The index `labels` stands for the start of a sequence."""

    scores: np.ndarray  # [row, label], padded; row j ≤ labels is for the previous label j alone
    constrained: np.ndarray  # the same, with -inf for forbidden pairs
    rows: np.ndarray  # int32 [label before the previous, previous label]
    spread: np.ndarray  # how far each row's scores differ from those of its previous label alone
    order: int

    @classmethod
    def of(cls, scores: np.ndarray, allowed: np.ndarray, rows: np.ndarray, order: int) -> Self:
        """Build the histories of these scores. `allowed[previous, label]` is false for a forbidden pair."""
        labels = len(allowed)
        previous = np.full(len(scores), labels)
        previous[rows] = np.arange(labels + 1)
        own = scores[:, :labels]
        with np.errstate(invalid="ignore"):
            difference = np.where(own == own[previous], 0.0, own - own[previous])
        spread = difference.max(axis=1, initial=0) - difference.min(axis=1, initial=0)
        constrained = scores
        if not allowed.all():
            constrained = scores.copy()
            constrained[:, :labels][~np.vstack([allowed, np.ones(labels, bool)])[previous]] = -np.inf
        return cls(scores, constrained, rows, np.minimum(spread, 1e300), order)


@jit
def _log_normaliser(
    raw: np.ndarray, t: int, pairs: np.ndarray, row: int, own: np.ndarray, own_at: int, scratch: np.ndarray
) -> float:
    for at in range(0, raw.shape[1], LANES):
        scores = load(raw, (t, at)) + load(pairs, (row, at))
        store(scratch, (0, at), scores + load(own, own_at + at) if own_at >= 0 else scores)
    peak = row_maximum(scratch, 0)
    return peak + math.log(exponentiate(scratch, 0, peak, scratch, 0))


@jit(inline=True)
def _kth_largest(values: np.ndarray, low: int, high: int, top: np.ndarray) -> float:
    for k in range(len(top)):
        top[k] = -math.inf
    for i in range(low, high):
        at = len(top) - 1
        if values[i] > top[at]:
            while at and top[at - 1] < values[i]:
                top[at] = top[at - 1]
                at -= 1
            top[at] = values[i]
    return top[-1]


@jit(inline=True)
def _keep(lattice: Lattice, best: np.ndarray, state: int, to: int) -> None:
    states = lattice.states
    for field in range(4):
        states[to, field] = states[state, field]
    states[to, BACK] -= state - to
    lattice.score[to], best[to] = lattice.score[state], best[state]


@jit
def build(
    lattice: Lattice,
    node: np.ndarray,
    raw: np.ndarray,
    histories: Histories,
    floors: np.ndarray,
    only_best: bool,
    beam: np.ndarray,
    best: np.ndarray,
    scratch: np.ndarray,
) -> bool:
    """Fill the lattice's states and Viterbi's table `best`. Returns False if they have too little room.

    A label whose `node` score is -inf gets no state. If `raw` holds the scores before masking, each history is
    normalised, by taking its log normaliser from its state's score. A state is dropped if its best prefix is under
    its sequence's floor, or outside the `len(beam)` best, or, for `only_best`, unable to overtake one of its label.
    """
    starts, offsets, states, labels = lattice.starts, lattice.offsets, lattice.states, lattice.labels
    used = offsets[0] = 0
    for sequence in range(len(starts) - 1):
        first, stop = starts[sequence], starts[sequence + 1]
        for t in range(first, stop):
            here = used
            earlier = offsets[t - 1] if t > first else here
            opening = 0.0
            if len(raw) and t == first:
                opening = _log_normaliser(raw, t, histories.scores, labels, lattice.own, np.int64(-1), scratch)
            for label in range(labels):
                own = node[np.uint64(t), label]
                if own == -math.inf:
                    continue
                if used + max(here - earlier, 1) > len(best):
                    return False
                same = used
                if t == first:
                    own += lattice.pairs[labels, label] - opening
                    if own > floors[sequence]:
                        states[used, LABEL], states[used, ROW] = label, histories.rows[labels, label]
                        states[used, BACK], states[used, COUNT] = 0, 0
                        lattice.score[used] = best[used] = own
                        used += 1
                group = earlier
                while group < here:  # In second order, the states that share a label lead to one state.
                    previous, end, top = np.int64(states[group, LABEL]), group, -math.inf
                    while end < here and (states[end, LABEL] == previous or histories.order == 1):
                        previous = np.int64(states[end, LABEL])
                        top = max(top, best[end] + arc_score(lattice, np.int64(states[end, ROW]), previous, label))
                        end += 1
                    if top + own > floors[sequence]:
                        states[used, LABEL], states[used, ROW] = label, histories.rows[previous, label]
                        states[used, BACK], states[used, COUNT] = used - group, end - group
                        lattice.score[used], best[used] = own, top + own
                        used += 1
                    group = end
                if only_best and used - same > 1:
                    sure, count = -math.inf, used
                    for state in range(same, count):
                        sure = max(sure, best[state] - histories.spread[states[state, ROW]])
                    used = same
                    for state in range(same, count):
                        if best[state] + histories.spread[states[state, ROW]] >= sure:
                            _keep(lattice, best, state, used)
                            used += 1
            if 0 < len(beam) < used - here:
                worst, count = _kth_largest(best, here, used, beam), used
                used, ties = here, 0
                for score in beam:
                    ties += score == worst
                for state in range(here, count):
                    ties -= best[state] == worst
                    if best[state] > worst or (best[state] == worst and ties >= 0):
                        _keep(lattice, best, state, used)
                        used += 1
            offsets[t + 1] = used
            if t + 1 < stop:
                load_edges(lattice, t + 1)
            for state in range(here, used if t + 1 < stop and len(raw) else here):
                row = np.int64(states[state, ROW])
                own_at = own_row(lattice, row, np.int64(states[state, LABEL]))
                normaliser = _log_normaliser(raw, t + 1, histories.scores, row, lattice.own, own_at, scratch)
                lattice.score[state] -= normaliser
                best[state] -= normaliser
    return True
