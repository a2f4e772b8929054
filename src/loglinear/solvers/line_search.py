"""How far to go in a direction."""

import math

import numpy as np

from loglinear.kernels.jit import jit
from loglinear.objectives.objective import Evaluation
from loglinear.solvers.problem import Problem

Found = tuple[np.ndarray, Evaluation] | None


def backtrack(
    problem: Problem,
    weights: np.ndarray,
    value: float,
    direction: np.ndarray,
    slope: float,
    step: float = 1.0,
    diagonal: bool = False,
    project: bool = False,
) -> Found:
    """The first of ever shorter steps that gains enough (Armijo), or None once any gain would be rounding.

    With `project`, a weight under an L1 penalty stops at zero rather than cross it.
    """
    resolution = 2 * float(np.finfo(problem.objective.dtype).eps) * abs(value)
    held = problem.penalised if project and problem.c1 else 0
    trial = np.empty_like(weights)
    for _ in range(60):
        if not resolution < -slope * step < math.inf:
            break
        problem.objective.threads.over_range(len(weights), _advance, weights, direction, step, held, trial)
        result = problem.evaluate(trial, diagonal)
        if result.loss < value + 1e-4 * step * slope:
            return trial, result
        # The least of the parabola through what is known, within safe bounds.
        excess = result.loss - value - slope * step
        step *= min(max(-slope * step / (2 * excess), 0.1), 0.5) if excess > 0 else 0.1
    return None


@jit
def _advance(
    first: int, stop: int, weights: np.ndarray, direction: np.ndarray, step: float, held: int, out: np.ndarray
) -> None:
    for i in range(np.uint64(first), np.uint64(stop)):
        moved = weights[i] + step * direction[i]
        out[i] = 0.0 if (i < np.uint64(held)) & (moved * weights[i] < 0) else moved
