"""Walking a lattice backwards along its forward table: the best paths, random ones, and spans."""

import math

import numpy as np

from loglinear.chain.lattice import Lattice, best_of, enter, incoming, label_of, normalise, states_at
from loglinear.kernels.jit import jit

_PARENT, _TOKEN, _STATE = range(3)


@jit
def _offer(scores: np.ndarray, turns: np.ndarray, size: int, score: float, parent: int, t: int, state: int) -> int:
    """Insert into the queue, which is sorted best first and drops its worst when full. Returns its size."""
    at = min(size, len(scores) - 1)
    while at > parent + 1 and scores[at - 1] < score:
        scores[at] = scores[at - 1]
        for field in range(3):
            turns[at, field] = turns[at - 1, field]
        at -= 1
    scores[at], turns[at, _PARENT], turns[at, _TOKEN], turns[at, _STATE] = score, parent, t, state
    return min(size + 1, len(scores))


@jit
def best_paths(lattice: Lattice, best: np.ndarray, paths: np.ndarray, scores: np.ndarray, turns: np.ndarray) -> None:
    """Fill `paths[rank]` with labels and `scores[sequence, rank]`, which must start as -inf.

    Any path is a better one followed from the end, then one turn to another predecessor, then the best way
    back from there. Walking a path offers each of its possible turns once, so none is found twice.
    """
    starts, arcs, n = lattice.starts, lattice.arcs, len(paths)
    for sequence in range(len(starts) - 1):
        first, stop = starts[sequence], starts[sequence + 1]
        queue = scores[sequence]
        if first == stop:
            queue[0] = 0.0
            continue
        size = 1
        for rank in range(n):
            if rank == size:
                break
            t, state = (turns[rank, _TOKEN], turns[rank, _STATE]) if rank else (stop, 0)
            if rank:
                paths[rank, t] = label_of(lattice, t, state)
                for later in range(t + 1, stop):
                    paths[rank, later] = paths[turns[rank, _PARENT], later]
            while t > first:
                if t < stop:
                    enter(lattice, t)
                back, count = incoming(lattice, best, t, state, stop)
                choice, top = best_of(arcs, count)
                if t == stop:
                    queue[0] = top
                if top == -math.inf:
                    break
                t, state = t - 1, back + choice
                paths[rank, t] = label_of(lattice, t, state)
                for k in range(count if rank + 1 < n else 0):
                    score = queue[rank] + (arcs[k] - top)
                    if score > queue[n - 1] and k != choice:
                        size = _offer(queue, turns, size, score, rank, t, back + k)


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
                    enter(lattice, t)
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
    """The probability of each (first, stop, type): that those tokens, and no more, are one span of the type.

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
                enter(lattice, t)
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
