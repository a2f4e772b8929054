"""Preconditioned L-BFGS (Nocedal 1980) and, with an L1 penalty, OWL-QN (Andrew and Gao 2007).

The two-loop recursion is rearranged to sweep the history three times, each sweep shared among the threads.
With sᵢ and yᵢ the recent changes of the weights and of the gradient, and q the (sub)gradient:

    αᵢ = (sᵢ·q − Σⱼ₍ₙₑwₑᵣ₎ αⱼ sᵢ·yⱼ) / sᵢ·yᵢ            r = γ D (q − Σ αᵢ yᵢ)
    cᵢ = αᵢ − (yᵢ·r + Σⱼ₍ₒₗdₑᵣ₎ cⱼ sⱼ·yᵢ) / sᵢ·yᵢ       direction = −(r + Σ cᵢ sᵢ)

D is a `Preconditioner`.
"""

import itertools
import math

import numpy as np

from loglinear.kernels.jit import jit
from loglinear.objectives.protocols import CorpusObjective
from loglinear.solvers.line_search import backtrack
from loglinear.solvers.preconditioner import Preconditioner, block_size, preconditioner
from loglinear.solvers.problem import Iterate, Iterates, Problem, steepest

_CHUNK = 2048  # the number of weights whose history stays in the cache between two uses


class _History:
    """The last few pairs (s, y). They are in float32, which is enough to choose a direction."""

    start: Preconditioner

    def __init__(self, problem: Problem[CorpusObjective], memory: int) -> None:
        self.problem, self.over = problem, problem.objective.threads.over_range
        self.s, self.y = np.zeros((2, memory, problem.size), np.float32)
        self.products = np.zeros((memory, memory))  # sᵢ·yⱼ, where i is no newer than j
        self.order: list[int] = []  # rows in use, oldest first
        self.q, self.direction = np.zeros((2, problem.size), np.float32)
        self.along = np.zeros(memory)  # sᵢ·q
        self.gamma = 1.0

    def record(self, before: np.ndarray, weights: np.ndarray, old: np.ndarray, gradient: np.ndarray) -> None:
        """Remember the step from `before` to `weights`, over which the gradient was first `old`."""
        row = self.order.pop(0) if len(self.order) == len(self.s) else min(set(range(len(self.s))) - set(self.order))
        rows = np.array([*self.order, row])

        def sweep(first: int, stop: int) -> np.ndarray:
            sums = np.zeros((2, len(self.s) + 1))
            penalty = self.problem.c1, self.problem.penalised
            changes = before, weights, old, gradient
            _record(first, stop, *changes, *penalty, self.start.scaling, rows, self.s, self.y, self.q, sums)
            return sums

        (*along, _), (*products, curvature) = np.sum(self.over(len(weights), sweep), axis=0)
        self.along[:], self.products[:, row] = along, products
        curvature += np.square(self.start.solve_half(self.y[row, self.start.chosen])).sum()
        if 0 < products[row] < math.inf and 0 < curvature < math.inf:
            self.order.append(row)
            self.gamma = products[row] / curvature

    def descend(self, weights: np.ndarray) -> float:
        """Set `direction`, and return the slope along it."""
        rows = np.array(self.order, np.int64)
        products, alpha = self.products[np.ix_(rows, rows)], np.zeros(len(rows))
        for i in reversed(range(len(rows))):
            alpha[i] = (self.along[rows[i]] - products[i, i + 1 :] @ alpha[i + 1 :]) / products[i, i]

        def sweep(first: int, stop: int) -> np.ndarray:
            sums = np.zeros(len(rows))
            _precondition(
                first, stop, self.q, rows, alpha, self.y, self.gamma, self.start.scaling, self.direction, sums
            )
            return sums

        dots, shares = np.sum(self.over(len(weights), sweep), axis=0), np.zeros(len(rows))
        if len(chosen := self.start.chosen):
            own = self.y[:, chosen][rows]
            self.direction[chosen] = part = self.gamma * self.start.solve(self.q[chosen] - alpha @ own)
            dots += own @ part
        for i in range(len(rows)):
            shares[i] = alpha[i] - (dots[i] + shares[:i] @ products[:i, i]) / products[i, i]
        held = self.problem.penalised if self.problem.c1 else 0
        return sum(self.over(len(weights), _finish, weights, held, self.q, rows, shares, self.s, self.direction))


def _memory(size: int, block: int) -> int:
    """How many pairs to keep. More save iterations, but each takes 8 bytes for each weight."""
    return 40 if size < 5_000 else max(min(16 if block else 12, 32_000_000 // size), 5)


def lbfgs(problem: Problem[CorpusObjective], weights: np.ndarray) -> Iterates:
    block = block_size(problem)
    history = _History(problem, _memory(problem.size, block))
    # From zero, the first few iterates say too little of the curvature to be worth a matrix.
    first, refreshed = 1 if weights.any() else 5, (0, math.inf)
    value, gradient, diagonal = problem.evaluate(weights, diagonal=True)
    before, old = weights, gradient
    for iteration in itertools.count(1):
        yield Iterate(weights, value, gradient)
        if diagonal is not None:
            history.start = Preconditioner(history.q)  # This frees the old one's memory for the new one.
            history.start = preconditioner(problem, weights, value, diagonal, block * (iteration >= first))
            refreshed, diagonal = (iteration, value), None
        history.record(before, weights, old, gradient)
        before, old = weights, gradient
        # Curvature falls with the loss.
        since = iteration - refreshed[0]
        refresh = since >= (max(refreshed[0], 15) if block else 12) or (since >= 4 and value < 0.3 * refreshed[1])
        refresh = refresh if iteration > first else iteration in (2, 5)
        while True:
            slope = history.descend(weights)
            # The loss is never negative, which bounds a first step whatever the scale.
            step = 1.0 if history.order else min(1.0, value / -slope) if slope < 0 else 0.0
            found = backtrack(problem, weights, value, history.direction, slope, step, refresh, project=True)
            if found:
                break
            if problem.objective.refine():
                value, gradient, _ = problem.evaluate(weights)
                history.record(weights, weights, gradient, gradient)
            elif history.order:
                history.order.clear()
            else:
                return math.isfinite(slope)
        (weights, (value, gradient, diagonal)), found = found, None
    raise AssertionError


@jit(inline=True, reorder=True)
def _dot(left: np.ndarray, right: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@jit(inline=True, reorder=True)
def _add_scaled(source: np.ndarray, factor: float, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] += np.float32(factor) * source[i]


@jit(reorder=True)
def _record(
    first: int,
    stop: int,
    before: np.ndarray,
    weights: np.ndarray,
    old: np.ndarray,
    gradient: np.ndarray,
    c1: float,
    penalised: int,
    scaling: np.ndarray,
    rows: np.ndarray,
    s: np.ndarray,
    y: np.ndarray,
    q: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Write q and the last of `rows`. `sums` gains each sᵢ·q, each sᵢ·y and, last, y·Dy."""
    new_s, new_y = s[rows[-1]], y[rows[-1]]
    for a in range(first, stop, _CHUNK):
        b = min(a + _CHUNK, stop)
        curvature = 0.0
        for i in range(np.uint64(a), np.uint64(b)):
            strength = c1 if i < np.uint64(penalised) else 0.0
            q[i] = steepest(weights[i], gradient[i], strength)
            new_s[i] = weights[i] - before[i]
            # A weight that is held at zero says nothing of the curvature among the others.
            change = gradient[i] - old[i] if (strength == 0) | (weights[i] != before[i]) else 0.0
            new_y[i] = change
            curvature += change * change * scaling[i]
        sums[1, -1] += curvature
        for row in rows:
            sums[0, row] += _dot(s[row, a:b], q[a:b])
            sums[1, row] += _dot(s[row, a:b], new_y[a:b])


@jit(reorder=True)
def _precondition(
    first: int,
    stop: int,
    q: np.ndarray,
    rows: np.ndarray,
    alpha: np.ndarray,
    y: np.ndarray,
    gamma: float,
    scaling: np.ndarray,
    r: np.ndarray,
    sums: np.ndarray,
) -> None:
    for a in range(first, stop, _CHUNK):
        b = min(a + _CHUNK, stop)
        for i in range(np.uint64(a), np.uint64(b)):
            r[i] = q[i]
        for k in range(len(rows)):
            _add_scaled(y[rows[k], a:b], -alpha[k], r[a:b])
        for i in range(np.uint64(a), np.uint64(b)):
            r[i] *= np.float32(gamma) * scaling[i]
        for k in range(len(rows)):
            sums[k] += _dot(y[rows[k], a:b], r[a:b])


@jit(reorder=True)
def _finish(
    first: int,
    stop: int,
    weights: np.ndarray,
    held: int,
    q: np.ndarray,
    rows: np.ndarray,
    shares: np.ndarray,
    s: np.ndarray,
    r: np.ndarray,
) -> float:
    """Turn r into the direction. Among the first `held` weights, one that is zero may only leave downhill."""
    slope = 0.0
    for a in range(first, stop, _CHUNK):
        b = min(a + _CHUNK, stop)
        for k in range(len(rows)):
            _add_scaled(s[rows[k], a:b], shares[k], r[a:b])
        for i in range(np.uint64(a), np.uint64(b)):
            uphill = (i < np.uint64(held)) & (weights[i] == 0) & (r[i] * q[i] <= 0)
            r[i] = 0 if uphill else -r[i]
            slope += np.float64(r[i]) * q[i]
    return slope
