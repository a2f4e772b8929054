"""Gradient descent, conjugate gradients, BFGS and DFP: one loop, and four rules for its direction."""

from collections.abc import Callable

import numpy as np

from loglinear.objectives.protocols import Objective
from loglinear.solvers.line_search import backtrack, golden, wolfe
from loglinear.solvers.problem import Iterate, Iterates, Problem

# A rule takes the gradient, the last change s of the weights and that y of the gradient, and gives a step to try.
Rule = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def _descend(problem: Problem[Objective], weights: np.ndarray, rule: Rule, flatness: float | None) -> Iterates:
    """Follow the rule. `flatness` is the share of the slope that a Wolfe search may leave, or None for any gain."""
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


def gd(problem: Problem[Objective], weights: np.ndarray) -> Iterates:
    """Gradient descent, by steps of `learning_rate` or else of Barzilai-Borwein length, with backtracking."""
    while problem.learning_rate:
        value, gradient, _ = problem.evaluate(weights)
        yield Iterate(weights, value, gradient)
        weights = weights - problem.learning_rate * gradient
    return (yield from _descend(problem, weights, lambda g, s, y: -(s @ y) / (y @ y) * g, None))


def cg(problem: Problem[Objective], weights: np.ndarray) -> Iterates:
    """Conjugate gradients by Hestenes and Stiefel's rule, restarted where it would turn back."""
    return _descend(problem, weights, lambda g, s, y: (s @ y) / (y @ y) * (max(g @ y, 0) / (s @ y) * s - g), 0.1)


def _quasi_newton(update: Callable[[np.ndarray, np.ndarray, float, float], np.ndarray]) -> Rule:
    """A rule that keeps an estimate H of the inverse Hessian, and adds `update(s, Hy, s·y, y·Hy)` at each step."""
    inverse: np.ndarray | None = None

    def rule(gradient: np.ndarray, s: np.ndarray, y: np.ndarray) -> np.ndarray:
        nonlocal inverse
        if inverse is None:
            inverse = np.eye(len(s)) * (s @ s) / (s @ y)
        mapped = inverse @ y
        inverse += update(s, mapped, s @ y, y @ mapped)
        return -inverse @ gradient

    return rule


def bfgs(problem: Problem[Objective], weights: np.ndarray) -> Iterates:
    def update(s: np.ndarray, hy: np.ndarray, sy: float, yhy: float) -> np.ndarray:
        return np.column_stack([s, hy]) @ np.vstack([(1 + yhy / sy) * s - hy, -s]) / sy

    return _descend(problem, weights, _quasi_newton(update), 0.9)


def dfp(problem: Problem[Objective], weights: np.ndarray) -> Iterates:
    def update(s: np.ndarray, hy: np.ndarray, sy: float, yhy: float) -> np.ndarray:
        return np.column_stack([s, hy]) @ np.vstack([s / sy, -hy / yhy])

    return _descend(problem, weights, _quasi_newton(update), 0.1)  # It does not recover from loose searches.
