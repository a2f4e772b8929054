"""Generalised and improved iterative scaling (Darroch and Ratcliff 1972; Della Pietra et al. 1997).

With f# the total of an example's features, each weight moves by the δ that solves

    Σ p(y|x) f(x, y) exp(δ f#(x, y)) + 2 c2 (w + δ) = observed − c1

which minimises a bound on the objective. Any larger f# gives a bound too: GIS takes the largest of all, and IIS
rounds up to a few levels. The exponential prior (Goodman 2004) is c1, with weights held at 0 or above.
"""

import math

import numpy as np

from loglinear.kernels.jit import jit
from loglinear.objectives.protocols import SupportsCounts
from loglinear.solvers.problem import Iterate, Iterates, Problem

_LONGEST = 20.0  # the largest δ · f#, which bounds the step of a feature that is never observed


def gis(problem: Problem[SupportsCounts], weights: np.ndarray) -> Iterates:
    return _scale(problem, weights, 1)


def iis(problem: Problem[SupportsCounts], weights: np.ndarray) -> Iterates:
    return _scale(problem, weights, problem.objective.total_levels)


def _scale(problem: Problem[SupportsCounts], weights: np.ndarray, most: int) -> Iterates:
    objective = problem.objective
    objective.refine()
    levels, observed = objective.feature_totals(most), objective.observed()
    held = problem.penalised if problem.nonnegative else 0
    weights = np.concatenate([np.maximum(weights[:held], 0), weights[held:]])
    while True:
        loss, gradient, _ = objective.evaluate(weights)
        slope = gradient + problem.per_weight(2 * problem.c2) * weights
        # A weight that is held at zero has nothing to gain by falling.
        slope[:held][(weights[:held] == 0) & (slope[:held] > 0)] = 0
        yield Iterate(weights, loss + problem.penalty(weights), slope)
        if len(levels) == 1:
            expected = np.maximum(gradient + observed, 0)[None]
        else:
            expected = objective.expected_by_total(weights, levels)
        weights = weights.copy()
        penalty = problem.c1, problem.c2, problem.penalised, held
        objective.threads.over_range(problem.size, _update, levels, expected, observed, *penalty, weights)


@jit
def _update(
    first: int,
    stop: int,
    levels: np.ndarray,
    expected: np.ndarray,
    observed: np.ndarray,
    c1: float,
    c2: float,
    penalised: int,
    held: int,
    weights: np.ndarray,
) -> None:
    for i in range(first, stop):
        ridge = 2 * c2 if i < penalised else 0.0
        target = observed[i] - (c1 if i < penalised else 0.0) - ridge * weights[i]
        step = 0.0
        for attempt in range(50):
            mass = slope = top = 0.0
            for level in range(len(levels)):
                if expected[level, i] > 0:
                    term = expected[level, i] * (math.exp(step * levels[level]) if attempt else 1.0)
                    mass, slope, top = mass + term, slope + term * levels[level], levels[level]
            if not slope + ridge > 0:
                step = math.copysign(_LONGEST / levels[-1], target) if target else 0.0
                break
            if ridge:
                change = (target - mass - ridge * step) / (slope + ridge)
            else:  # Newton's step on the logarithm, which is exact for one level.
                change = math.log(target / mass) * mass / slope if target > 0 else -math.inf
            bound = _LONGEST / (top or levels[-1])
            change = min(max(step + change, -bound), bound) - step
            step += change
            # What is left is under change² · f#, far too little to undo the gain.
            if change * change * top <= 1e-4 * abs(step):
                break
        weights[i] = max(weights[i] + step, 0.0) if i < held else weights[i] + step
