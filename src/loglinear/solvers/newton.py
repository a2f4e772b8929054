"""Newton's method. Each step minimises the objective's quadratic model in the way that suits its size:
by Cholesky factors, by conjugate gradients or, under an L1 penalty, by coordinate descent.
"""

import itertools
import math

import numpy as np

from loglinear.kernels.jit import jit
from loglinear.objectives.curvature.hessian import Operator
from loglinear.objectives.protocols import SupportsCurvature
from loglinear.solvers.coordinates import proximal_step
from loglinear.solvers.line_search import backtrack
from loglinear.solvers.problem import Iterate, Iterates, Problem, has_design


def exact_step(problem: Problem[SupportsCurvature], weights: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    return -problem.hessian(weights).solver()(gradient)


def newton(problem: Problem[SupportsCurvature], weights: np.ndarray) -> Iterates:
    objective, exact = problem.objective, problem.objective.affords_hessian()
    if exact or problem.c1 or not has_design(problem):
        objective.refine()
    truncated = not exact and not problem.c1
    value, gradient, diagonal = problem.evaluate(weights, truncated)
    floor, gained, whitener = 1e-6 * abs(value), abs(value) or 1.0, None
    # A costly Hessian serves several steps, unless the weights themselves are wanted to many places.
    hessian, lifetime = None, int(min(objective.passes_per_hessian(), 4)) if problem.tol > 1e-9 else 0
    yield Iterate(weights, value)
    for iteration in itertools.count():
        scale = max(abs(value), floor, 1e-300)
        # Far from the optimum the model is poor, so a rough minimum of it will do.
        slack = min(0.5, max(math.sqrt(gained / scale), 0.01))
        fresh = hessian is None or iteration % (1 + lifetime) == 0
        if exact and fresh:
            hessian = problem.hessian(weights)
        if problem.c1:
            direction = proximal_step(problem, weights, gradient, slack, hessian)
        elif hessian:
            direction = -hessian.solver()(gradient)
        else:
            times = objective.hessian_operator(weights)
            whitener = whitener if iteration % 2 else objective.whitener(2 * problem.c2)
            direction = _truncated_step(problem, times, gradient, whitener or problem.scaling(diagonal), slack)
        slope = float(gradient @ direction)
        if problem.c1:
            slope += problem.c1 * (np.abs(weights + direction) - np.abs(weights))[: problem.penalised].sum()
        # The step gains about half the slope. What it leaves is smaller again, by as much as gains have been falling.
        left = -slope * (1 if objective.is_small or problem.tol < 1e-9 else min(1, -2 * slope / gained))
        close = left < problem.tol * scale
        if found := backtrack(problem, weights, value, direction, slope, diagonal=truncated and not close):
            gained = value - found[1].loss
            if hessian and lifetime:
                hessian = hessian.updated(found[0] - weights, found[1].gradient - gradient)
            weights, (value, gradient, diagonal) = found
            yield Iterate(weights, value, gradient if truncated else None)
        # Conjugate gradients with a diagonal preconditioner may stop early, and so understate what is left.
        if close and (not truncated or whitener or problem.is_near_optimum(weights, gradient, problem.tol * scale)):
            return True
        if not found and not fresh:
            hessian = None
        elif not found:
            if not objective.refine():
                return -slope < 1e-9 * scale
            value, gradient, diagonal = problem.evaluate(weights, truncated)
    raise AssertionError


def _truncated_step(
    problem: Problem[SupportsCurvature],
    times: Operator,
    gradient: np.ndarray,
    preconditioner: Operator | np.ndarray,
    slack: float,
) -> np.ndarray:
    """Conjugate gradients, until an iteration gains under `slack` of the mean gain so far (Nash and Sofer 1990)."""
    over, size = problem.objective.threads.over_range, problem.size
    scaling = preconditioner if isinstance(preconditioner, np.ndarray) else np.ones(size, np.float32)
    step, residual, direction, product = np.zeros(size), -gradient, np.zeros(size), np.zeros(size)
    length, before, gained = 0.0, math.inf, 0.0
    for iteration in range(1, 1001):
        square = sum(over(size, _advance, length, direction, product, scaling, step, residual))
        source = residual
        if callable(preconditioner):
            source = preconditioner(residual)
            square = source @ residual
        gain = length * before / 2 if length else 0.0
        gained += gain
        if not square > 0 or (iteration > 2 and (iteration - 1) * gain < slack * gained):
            break
        over(size, _next_direction, square / before, source, scaling, direction)
        product = times(direction)
        curvature = sum(over(size, _add_ridge, direction, 2 * problem.c2, problem.penalised, product))
        if not 0 < curvature < math.inf:
            return step if length else direction
        length, before = square / curvature, square
    return step


@jit(reorder=True)
def _advance(
    first: int,
    stop: int,
    length: float,
    direction: np.ndarray,
    product: np.ndarray,
    scaling: np.ndarray,
    step: np.ndarray,
    residual: np.ndarray,
) -> float:
    square = 0.0
    for i in range(np.uint64(first), np.uint64(stop)):
        step[i] += length * direction[i]
        residual[i] -= length * product[i]
        square += residual[i] * residual[i] * scaling[i]
    return square


@jit
def _next_direction(
    first: int, stop: int, keep: float, source: np.ndarray, scaling: np.ndarray, out: np.ndarray
) -> None:
    for i in range(np.uint64(first), np.uint64(stop)):
        out[i] = keep * out[i] + source[i] * scaling[i]


@jit(reorder=True)
def _add_ridge(
    first: int, stop: int, direction: np.ndarray, ridge: float, penalised: int, product: np.ndarray
) -> float:
    """Add the penalty's part to the product, and return the curvature along the direction."""
    curvature = 0.0
    for i in range(np.uint64(first), np.uint64(stop)):
        product[i] += ridge * direction[i] if i < np.uint64(penalised) else 0.0
        curvature += product[i] * direction[i]
    return curvature
