"""Gradient descent, conjugate gradients, BFGS and DFP: one loop, and four rules for its direction."""

from collections.abc import Callable

import numpy as np

from loglinear.solvers.line_search import backtrack, golden, wolfe
from loglinear.solvers.problem import Iterate, Iterates, Problem

# From the gradient, and the last changes s of the weights and y of the gradient, to the next step to try.
Rule = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def _descend(problem: Problem, weights: np.ndarray, rule: Rule, flatness: float | None) -> Iterates:
    """`flatness` is the share of the slope that Wolfe's search may leave; None asks only for a gain."""
    problem.objective.refine()
    value, gradient, _ = problem.evaluate(weights)
    direction = None
    while True:
        yield Iterate(weights, value, gradient)
        steepest = -gradient * min(1.0, value / max(gradient @ gradient, 1e-300))
        found = None
        for trial in (steepest,) if direction is None else (direction, steepest):
            slope = float(gradient @ trial)
            if slope < 0 and problem.line_search == "golden":
                found = golden(problem, weights, value, trial)
            elif slope < 0 and flatness:
                found = wolfe(problem, weights, value, gradient, trial, flatness)
            if found := found or backtrack(problem, weights, value, trial, slope):
                break
        if not found:
            # No step gains any more, which also happens far from the optimum if the features differ widely in scale.
            return problem.is_near_optimum(weights, gradient, max(problem.tol, 1e-5) * max(value, 1e-6))
        s, y = found[0] - weights, found[1].gradient - gradient
        weights, (value, gradient, _) = found
        direction = rule(gradient, s, y) if s @ y > 0 else None


def gd(problem: Problem, weights: np.ndarray) -> Iterates:
    """Steps of `learning_rate` or, with none, of Barzilai and Borwein's length, shortened until they gain."""
    while problem.learning_rate:
        value, gradient, _ = problem.evaluate(weights)
        yield Iterate(weights, value, gradient)
        weights = weights - problem.learning_rate * gradient
    return (yield from _descend(problem, weights, lambda g, s, y: -(s @ y) / (y @ y) * g, None))


def cg(problem: Problem, weights: np.ndarray) -> Iterates:
    """Hestenes and Stiefel's rule, restarted where it would turn back."""
    return _descend(problem, weights, lambda g, s, y: (s @ y) / (y @ y) * (max(g @ y, 0) / (s @ y) * s - g), 0.1)


def _quasi_newton(update: Callable[[np.ndarray, np.ndarray, float, float], np.ndarray]) -> Rule:
    """Keeps an estimate H of the inverse Hessian, which gains `update(s, Hy, s·y, y·Hy)` at each step."""
    inverse: np.ndarray | None = None

    def rule(gradient: np.ndarray, s: np.ndarray, y: np.ndarray) -> np.ndarray:
        nonlocal inverse
        if inverse is None:
            inverse = np.eye(len(s)) * (s @ s) / (s @ y)
        mapped = inverse @ y
        inverse += update(s, mapped, s @ y, y @ mapped)
        return -inverse @ gradient

    return rule


def bfgs(problem: Problem, weights: np.ndarray) -> Iterates:
    def update(s: np.ndarray, hy: np.ndarray, sy: float, yhy: float) -> np.ndarray:
        return np.column_stack([s, hy]) @ np.vstack([(1 + yhy / sy) * s - hy, -s]) / sy

    return _descend(problem, weights, _quasi_newton(update), 0.9)


def dfp(problem: Problem, weights: np.ndarray) -> Iterates:
    def update(s: np.ndarray, hy: np.ndarray, sy: float, yhy: float) -> np.ndarray:
        return np.column_stack([s, hy]) @ np.vstack([s / sy, -hy / yhy])

    return _descend(problem, weights, _quasi_newton(update), 0.1)  # It does not recover from loose searches.
