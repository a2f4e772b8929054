"""Dual coordinate ascent, for classifiers of sparse rows. Where it suits, it needs about ten passes."""

import math

import numpy as np

from loglinear.objectives.dual import Dual
from loglinear.objectives.protocols import SupportsDual
from loglinear.solvers.lbfgs import lbfgs
from loglinear.solvers.problem import Iterate, Iterates, Problem
from loglinear.solvers.stochastic import generator_of

_MOST_CURVATURE = 200  # the rows' mean q above which passes gain too little
_WORK_PER_ITERATION = 2e9  # in attributes times labels: about half a second


def dual(problem: Problem[SupportsDual], weights: np.ndarray) -> Iterates:
    """L-BFGS takes over if passes gain slowly, and at once from weights that are not zero, which have no dual."""
    objective = problem.objective
    state = None if weights.any() else Dual(objective, problem.c2)
    if state is None or not state.curvatures.mean() < _MOST_CURVATURE:
        del state
        return (yield from lbfgs(problem, weights))
    yield Iterate(weights, value := objective.total_weight * math.log(objective.labels))
    random, gaps = generator_of(problem.random_state), [math.inf] * 5
    work = (objective.entries + 30 * objective.rows) * max(objective.layout.width, 8)
    while True:
        # Reporting weights costs a pass, so an iteration has several.
        for _ in range(min(math.ceil(_WORK_PER_ITERATION / work), 15)):
            loss, gap = state.sweep(random.permutation(objective.rows))
            gaps.append(gap)
            # The gap is from before the pass, which has since closed most of it.
            settled = gap * min(gap / gaps[-2], 1) < problem.tol * loss and len(gaps) > 7
            if settled or not gap < 0.4 * gaps[-6]:
                break
        found = state.weights(problem.size)
        reached = objective.loss(found) + problem.penalty(found)
        if reached < value:
            yield Iterate(weights := found, value := reached)
        if settled and value == reached:
            return True
        if settled or not gap < 0.4 * gaps[-6]:
            del state
            return (yield from lbfgs(problem, weights))
