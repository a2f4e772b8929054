"""Averaged stochastic gradient descent and the averaged perceptron. An iteration is a pass over the data.

A step takes one group of examples: a single one in small data, and otherwise one of a few hundred fixed groups.
It touches only their weights. The average costs no more: with u = Σ t · Δₜ, it is w − u / T after T steps.
"""

import itertools
import math
from typing import Any

import numpy as np

from loglinear.kernels.jit import jit
from loglinear.objectives.protocols import SupportsSteps
from loglinear.objectives.stepwise import Stepwise
from loglinear.solvers.problem import Iterate, Iterates, Problem

_GROUPS = 128


def generator_of(seed: Any) -> np.random.Generator:
    return np.random.default_rng(seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed)


def sgd(problem: Problem[SupportsSteps], weights: np.ndarray) -> Iterates:
    """Averaged SGD, in which later passes count for more. The default rates are AdaGrad's (Duchi et al. 2011)."""
    yield Iterate(weights, problem.evaluate(weights).loss)
    objective, random, weights = problem.objective, generator_of(problem.random_state), weights.copy()
    examples = sum(len(shard.weights) for shard in objective.shards)
    count = _GROUPS if problem.learning_rate else min(_GROUPS, max(4, examples // 16))
    groups = Stepwise(objective, count, random, weights)
    # A weight's penalty is shared out among the steps that touch it.
    visits = np.bincount(np.concatenate(groups.touched), minlength=problem.size)
    state = np.zeros((problem.size, 4))  # side by side, since steps are bound by memory
    state[:, 0] = problem.per_weight(2 * problem.c2) / np.maximum(visits, 1)
    state[:, 1] = problem.learning_rate or 0.3 / objective.scales
    state[:, 2] = 0.1 * objective.scales**2
    average = weights
    for epoch in itertools.count(1):
        state[:, 3] = 0
        for step, group in enumerate(random.permutation(len(groups.touched)).tolist()):
            _descend(groups.touched[group], groups.gradient(group), not problem.learning_rate, step, state, weights)
            groups.assign(group, weights)
        share = 5 / (epoch + 4)
        average = (1 - share) * average + share * (weights - state[:, 3] / len(groups.touched))
        yield Iterate(average, problem.evaluate(average).loss)
    raise AssertionError


def perceptron(problem: Problem[SupportsSteps], weights: np.ndarray) -> Iterates:
    """The averaged perceptron (Collins 2002). It has no penalty, and its value is the weight of a pass's mistakes."""
    objective, random, weights = problem.objective, generator_of(problem.random_state), weights.copy()
    yield Iterate(weights.copy(), objective.error_rate(weights) * objective.total_weight)
    groups, moments, steps = Stepwise(objective, 2 * _GROUPS, random, weights), np.zeros(problem.size), 0
    while True:
        wrong = 0.0
        for group in random.permutation(len(groups.touched)).tolist():
            mistakes, counts = groups.mistakes(group)
            if counts is not None:
                _correct(groups.touched[group], counts, problem.learning_rate or 1.0, steps, moments, weights)
                groups.assign(group, weights)
            wrong, steps = wrong + mistakes, steps + 1
        average = weights - moments / steps
        yield Iterate(average, wrong)
        if not wrong and not objective.error_rate(average):
            return True


@jit
def _descend(
    touched: np.ndarray, gradient: np.ndarray, adaptive: bool, step: int, state: np.ndarray, weights: np.ndarray
) -> None:
    """A row of `state` is a weight's share of the penalty, its rate, its sum of squared gradients and its u."""
    for k in range(len(touched)):
        i = touched[k]
        slope, divisor = gradient[k] + state[i, 0] * weights[i], 1.0
        if adaptive:
            state[i, 2] += slope * slope
            divisor = math.sqrt(state[i, 2])
        # Implicit in the penalty, so that no rate makes it overshoot.
        change = -state[i, 1] * slope / (divisor + state[i, 1] * state[i, 0])
        weights[i] += change
        state[i, 3] += step * change


@jit
def _correct(
    touched: np.ndarray, counts: np.ndarray, rate: float, step: int, moments: np.ndarray, weights: np.ndarray
) -> None:
    for k in range(len(touched)):
        if counts[k]:
            weights[touched[k]] -= rate * counts[k]
            moments[touched[k]] -= step * rate * counts[k]
