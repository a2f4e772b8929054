"""Walking a lattice backwards along its forward table: the best paths, random ones, and spans."""

import math
from typing import Any

import numpy as np

from loglinear.chain.lattice.lattice import Lattice, best_of, incoming, label_of, load_edges, normalise, states_at
from loglinear.kernels.jit import jit

# A turn is a place where a path deviates from a better one. These are the columns of a heap of turns.
# `_SERIAL` counts the turns as they are offered, and breaks ties.
_SCORE, _SERIAL, _PARENT, _TOKEN, _STATE = range(5)


def scratch_for_paths(n: int) -> tuple[np.ndarray, np.ndarray]:
    """The `heap` and the `leaders` with which `best_paths` finds n paths."""
    return np.empty((3 * n, _STATE + 1)), np.empty(n - 1)


@jit(inline=True)
def _is_better(heap: np.ndarray, a: int, b: int) -> bool:
    one, other = heap[np.uint64(a)], heap[np.uint64(b)]
    return (one[_SCORE] > other[_SCORE]) | ((one[_SCORE] == other[_SCORE]) & (one[_SERIAL] < other[_SERIAL]))


@jit(inline=True)
def _swap(heap: np.ndarray, a: int, b: int) -> None:
    one, other = heap[np.uint64(a)], heap[np.uint64(b)]
    for column in range(_STATE + 1):
        one[column], other[column] = other[column], one[column]


@jit(inline=True)
def _sift_up(heap: np.ndarray, at: int) -> None:
    while at and _is_better(heap, at, (at - 1) // 2):
        _swap(heap, at, (at - 1) // 2)
        at = (at - 1) // 2


@jit
def _pop(heap: np.ndarray, size: int) -> int:
    """Move the best turn to the row just past the heap's new end. Returns that row, which is the new size."""
    last = size - 1
    at: Any = np.int64(0)
    _swap(heap, at, last)
    while 2 * at + 1 < last:
        left = 2 * at + 1
        child = left + _is_better(heap, min(left + 1, last - 1), left)
        if not _is_better(heap, child, at):
            break
        _swap(heap, at, child)
        at = child
    return last


@jit(inline=True)
def _drop_below(heap: np.ndarray, floor: float) -> int:
    """Rebuild a full heap without the turns that score under `floor`. Returns its size."""
    size = 0
    for row in range(len(heap)):
        if heap[row, _SCORE] >= floor:
            _swap(heap, size, row)
            _sift_up(heap, size)
            size += 1
    return size


@jit(inline=True)
def _replace_lowest(leaders: np.ndarray, score: float) -> None:
    """Put `score` in place of the lowest of `leaders`, which is a min-heap."""
    at, last = 0, len(leaders) - 1
    while 2 * at < last:
        left = 2 * at + 1
        child = left + (leaders[np.uint64(min(left + 1, last))] < leaders[np.uint64(left)])
        if leaders[np.uint64(child)] >= score:
            break
        leaders[np.uint64(at)] = leaders[np.uint64(child)]
        at = child
    leaders[np.uint64(at)] = score


@jit
def best_paths(
    lattice: Lattice, best: np.ndarray, paths: np.ndarray, scores: np.ndarray, heap: np.ndarray, leaders: np.ndarray
) -> None:
    """Fill `paths[rank]` with labels and `scores[sequence, rank]`, which must start as -inf.

    Any path is a better one followed from the end, then one turn to another predecessor, then the best way
    back from there. Walking a path offers each of its possible turns once, so none is found twice.
    `leaders` has the n − 1 best scores offered so far, and a turn joins the heap only if it beats the lowest of them.
    Fewer than 2n turns can then reach that score, so a full heap always has some to drop.
    """
    starts, arcs, n = lattice.starts, lattice.arcs, len(paths)
    for sequence in range(len(starts) - 1):
        first, stop = starts[sequence], starts[sequence + 1]
        found = scores[sequence]
        if first == stop:
            found[0] = 0.0
            continue
        size: Any = np.int64(0)  # A literal would have the helpers compiled twice.
        serial = 0
        for k in range(n - 1):
            leaders[k] = -math.inf
        for rank in range(n):
            t, state = stop, 0
            if rank:
                if not size:
                    break
                size = _pop(heap, size)
                parent, t, state = int(heap[size, _PARENT]), int(heap[size, _TOKEN]), int(heap[size, _STATE])
                found[rank], paths[rank, t] = heap[size, _SCORE], label_of(lattice, t, state)
                for later in range(t + 1, stop):
                    paths[rank, later] = paths[parent, later]
            while t > first:
                if t < stop:
                    load_edges(lattice, t)
                back, count = incoming(lattice, best, t, state, stop)
                choice, top = best_of(arcs, count)
                if t == stop:
                    found[0] = top
                if top == -math.inf:
                    break
                t, state = t - 1, back + choice
                paths[rank, t] = label_of(lattice, t, state)
                for k in range(count if rank + 1 < n else 0):
                    score = found[rank] + (arcs[k] - top)
                    if score > leaders[0] and k != choice:
                        _replace_lowest(leaders, score)
                        heap[size, _SCORE], heap[size, _SERIAL], heap[size, _PARENT] = score, serial, rank
                        heap[size, _TOKEN], heap[size, _STATE] = t, back + k
                        _sift_up(heap, size)
                        size, serial = size + 1, serial + 1
                        if size == len(heap):
                            size = _drop_below(heap, leaders[0])


@jit
def sample_paths(lattice: Lattice, table: np.ndarray, uniforms: np.ndarray, paths: np.ndarray) -> None:
    """Draw each state from P(p | s), given a uniform number for each entry of `paths`."""
    starts, arcs = lattice.starts, lattice.arcs
    for sequence in range(len(starts) - 1):
        first, stop = starts[sequence], starts[sequence + 1]
        for draw in range(len(paths)):
            state = 0
            for t in range(stop, first, -1):
                if t < stop:
                    load_edges(lattice, t)
                back, count = incoming(lattice, table, t, state, stop)
                normalise(arcs, count)
                left = uniforms[draw, t - 1]
                for k in range(count):
                    if arcs[k] > 0:
                        state = back + k
                        left -= arcs[k]
                        if left < 0:
                            break
                paths[draw, t - 1] = label_of(lattice, t - 1, state)


@jit
def span_probabilities(
    lattice: Lattice,
    table: np.ndarray,
    gain: np.ndarray,
    posterior: np.ndarray,
    type_of: np.ndarray,
    continues: np.ndarray,
    spans: np.ndarray,
    masses: np.ndarray,
    out: np.ndarray,
) -> None:
    """For each (first, stop, type), find the probability that exactly those tokens are a span of that type.

    The mass of the type's states is carried backwards along the arcs that continue a span. What comes in from
    beyond the span's end is taken away, as is what goes on past its beginning. `masses` is two rows of scratch.
    """
    sequence = 0
    for i in range(len(spans)):
        begin, end, kind = spans[i, 0], spans[i, 1], spans[i, 2]
        while lattice.starts[sequence + 1] <= begin:
            sequence += 1
        first, stop = lattice.starts[sequence], lattice.starts[sequence + 1]
        top = min(end, stop - 1)
        here, before = masses[0], masses[1]
        for t in range(top, begin - 1, -1):
            low, high = states_at(lattice, t)
            if t >= end - 1:
                for state in range(low, high):
                    own = posterior[state] if type_of[label_of(lattice, t, state)] == kind else 0.0
                    here[state - low] = own - (here[state - low] if t < top else 0.0)
            if t > first:
                load_edges(lattice, t)
                earlier, last = states_at(lattice, t - 1)
                for k in range(last - earlier):
                    before[k] = 0.0
            out[i] = 0.0
            for state in range(low, high):
                mass = here[state - low]
                out[i] += mass
                if mass <= 0 or t == first:
                    continue
                label = label_of(lattice, t, state)
                back, count = incoming(lattice, table, t, state, stop)
                log_total = table[state] + gain[t] - lattice.score[state]
                for k in range(count):
                    if continues[label_of(lattice, t - 1, back + k), label]:
                        flow = mass * math.exp(lattice.arcs[k] - log_total)
                        before[back + k - states_at(lattice, t - 1)[0]] += flow
                        out[i] -= flow
            here, before = before, here
        out[i] = min(max(out[i], 0.0), 1.0)
