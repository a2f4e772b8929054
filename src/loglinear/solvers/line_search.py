"""Line searches, which decide how far a solver steps in a direction."""

import math
import warnings
from typing import Any

import numpy as np

from loglinear.kernels.jit import jit
from loglinear.objectives.protocols import Evaluation, Objective
from loglinear.solvers.problem import Problem

Found = tuple[np.ndarray, Evaluation] | None


def backtrack(
    problem: Problem[Objective],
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
    n_projected = problem.penalised if project and problem.c1 else 0
    trial = np.empty_like(weights)
    for _ in range(60):
        if not resolution < -slope * step < math.inf:
            break
        problem.objective.threads.over_range(len(weights), _advance, weights, direction, step, n_projected, trial)
        result = problem.evaluate(trial, diagonal)
        if result.loss < value + 1e-4 * step * slope:
            return trial, result
        # Try the minimum of the parabola through the two values and the slope, within safe bounds.
        excess = result.loss - value - slope * step
        step *= min(max(-slope * step / (2 * excess), 0.1), 0.5) if excess > 0 else 0.1
    return None


def wolfe(
    problem: Problem[Objective],
    weights: np.ndarray,
    value: float,
    gradient: np.ndarray,
    direction: np.ndarray,
    flatness: float,
) -> Found:
    """A step that gains enough and leaves no more than `flatness` of the slope."""
    from scipy.optimize import line_search

    last: list[Any] = [None, None]

    def at(point: np.ndarray) -> Evaluation:
        if not np.array_equal(point, last[0]):
            last[:] = point, problem.evaluate(point)
        return last[1]

    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        step = line_search(
            lambda w: at(w).loss, lambda w: at(w).gradient, weights, direction, gradient, value, c2=flatness
        )[0]
    return (last[0], last[1]) if step and at(weights + step * direction).loss < value else None


def golden(problem: Problem[Objective], weights: np.ndarray, value: float, direction: np.ndarray) -> Found:
    """The minimum along the line, by golden-section search."""
    from scipy.optimize import minimize_scalar

    def along(step: float) -> float:
        return problem.evaluate(weights + step * direction).loss

    step = minimize_scalar(along, (0, 1), method="golden", options={"xtol": 1e-3, "maxiter": 60}).x
    result = problem.evaluate(trial := weights + step * direction) if math.isfinite(step) else None
    return (trial, result) if result and result.loss < value else None


@jit
def _advance(
    first: int, stop: int, weights: np.ndarray, direction: np.ndarray, step: float, n_projected: int, out: np.ndarray
) -> None:
    for i in range(np.uint64(first), np.uint64(stop)):
        moved = weights[i] + step * direction[i]
        out[i] = 0.0 if (i < np.uint64(n_projected)) & (moved * weights[i] < 0) else moved
