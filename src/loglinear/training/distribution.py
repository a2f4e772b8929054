"""Entropy, and the maximum entropy distribution under constraints on expected values."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np

from loglinear.errors import InputError, Setting
from loglinear.features.functions import name_of
from loglinear.objectives.distribution import DistributionObjective
from loglinear.solvers.driver import Run, solve
from loglinear.solvers.problem import Problem

Constraint = tuple[Callable[[Any], float], float]


class Distribution(NamedTuple):
    """A maximum entropy distribution, with the `multipliers` of its constraints and its `entropy` in nats.

    Among the outcomes that the constraints leave possible, probabilities ∝ prior · exp(Σ multiplier · function).
    """

    support: list[Any]
    probabilities: np.ndarray
    multipliers: np.ndarray
    entropy: float


def entropy(probabilities: Any, base: float = math.e) -> Any:
    """The entropy of a distribution, −Σ p log p.

    Parameters
    ----------
    probabilities : array-like
        Probabilities or counts, which are normalised along the last axis.
    base : float, default e
        The base of the logarithm. 2 gives bits.

    Returns
    -------
    float or ndarray
        One entropy for each distribution.

    Examples
    --------
    >>> import loglinear as ll
    >>> ll.entropy([0.5, 0.5], base=2)
    1.0
    """
    p = np.asarray(probabilities, np.float64)
    if not p.ndim or not (np.all((p >= 0) & (p < np.inf)) and np.all(p.sum(axis=-1) > 0)):
        raise ValueError("probabilities must be finite and not negative, and not all zero")
    if not 0 < base != 1:
        raise InputError(Setting("base"), f" must be above 0 and not 1, not {base}")
    p = p / p.sum(axis=-1, keepdims=True)
    nats = 0.0 - (p * np.log(p, out=np.zeros_like(p), where=p > 0)).sum(axis=-1)
    return (nats if nats.ndim else float(nats)) / math.log(base)


class HasEntropy(Protocol):
    def entropy(self, X: Any, /) -> Any: ...


def conditional_entropy(model: HasEntropy, X: Any, base: float = math.e) -> float:
    """H(Y | X): the mean entropy of the labels that a fitted `model` gives the rows or sequences of `X`.

    `base` is that of the logarithm, as in `entropy`.

    Examples
    --------
    >>> import loglinear as ll
    >>> ll.conditional_entropy(ll.LogisticRegression.from_coefficients([1.0]), [[0.0]], base=2)
    1.0
    """
    return float(np.mean(model.entropy(X))) / math.log(base)


def maxent_distribution(
    support: Iterable[Any], constraints: Iterable[Constraint] = (), prior: Any = None
) -> Distribution:
    """The distribution of greatest entropy that meets some constraints.

    Parameters
    ----------
    support : iterable
        The outcomes.
    constraints : iterable of (function, float)
        Functions of an outcome, each with the expected value that it must have.
    prior : array-like, optional
        A weight for each outcome. The result is then the distribution nearest to the prior in relative entropy.

    Returns
    -------
    Distribution

    Examples
    --------
    >>> import loglinear as ll
    >>> die = ll.maxent_distribution(range(1, 7), [(lambda face: face, 4.5)])
    >>> die.probabilities.round(3).tolist()
    [0.054, 0.079, 0.114, 0.165, 0.24, 0.347]
    """
    support, constraints = list(support), list(constraints)
    if not all(isinstance(each, tuple | list) and len(each) == 2 and callable(each[0]) for each in constraints):
        raise InputError(Setting("constraints"), " must be a list of (function, expected value) pairs")
    prior = np.ones(len(support)) if prior is None else np.asarray(prior, np.float64)
    if prior.shape != (len(support),) or not (np.all((prior >= 0) & (prior < np.inf)) and prior.any()):
        raise ValueError("the support must have outcomes, and the prior a weight for each, not negative and not all 0")
    excess = np.array([_excess(support, *constraint) for constraint in constraints]).reshape(-1, len(support)).T
    possible = prior > 0
    scale = np.abs(excess[possible]).max(axis=0, initial=1e-300)
    excess = excess / scale
    log_p, weights = _fit_multipliers(excess[possible], prior[possible])
    if log_p is None or log_p.min() < -18:  # The constraints may rule out some outcomes, or all.
        possible[possible] = _can_occur(excess[possible])
        log_p, weights = _fit_multipliers(excess[possible], prior[possible]) if possible.any() else (None, weights)
    if log_p is None:
        ranges = (
            (name_of(f), value, own + value)
            for (f, value), own in zip(constraints, (excess * scale)[prior > 0].T, strict=True)
        )
        beyond = [
            f"{name} ranges from {v.min():g} to {v.max():g}, not to {value:g}"
            for name, value, v in ranges
            if not v.min() <= value <= v.max()
        ]
        raise ValueError(f"the constraints cannot be met: {'; '.join(beyond) or 'they contradict each other'}")
    probabilities = np.zeros(len(support))
    probabilities[possible] = np.exp(log_p)
    return Distribution(support, probabilities, weights / scale, entropy(probabilities))


def _excess(support: list[Any], function: Callable[[Any], float], target: float) -> list[float]:
    """The function's value less its target, for each outcome."""
    values = []
    for outcome in support:
        try:
            values.append(float(function(outcome)) - target)
        except Exception as error:
            raise ValueError(f"the function {name_of(function)} failed on {outcome!r:.60}: {error!r}") from error
        if not math.isfinite(values[-1]):
            raise ValueError(f"the function {name_of(function)} or its target is {values[-1]} on {outcome!r:.60}")
    # A target that differs from a value by rounding alone is that value.
    return [0.0 if abs(value) < 1e-14 * abs(target) else value for value in values]


def _fit_multipliers(excess: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
    """The log probabilities, or None if they do not meet the constraints, and the multipliers."""
    objective, run = DistributionObjective(excess, np.log(prior)), Run(np.zeros(excess.shape[1]))
    if objective.size:
        solve("newton", Problem(objective, 0.0, 0.0, 1e-14), run, 100)
    met = np.abs(objective.evaluate(run.weights).gradient).max(initial=0) < 1e-7
    return objective.log_probabilities(run.weights)[0] if met else None, run.weights


def _can_occur(excess: np.ndarray) -> np.ndarray:
    """Whether some distribution that meets the constraints gives each outcome a chance.

    If a combination of the excesses is nowhere positive, outcomes at which it is negative cannot occur.
    """
    from scipy.optimize import linprog

    possible = np.ones(len(excess), bool)
    while possible.any():
        own = excess[possible]
        combination = linprog(own.sum(axis=0), A_ub=own, b_ub=np.zeros(len(own)), bounds=(-1, 1)).x
        values = own @ combination
        if values.min() > -1e-9 or values.max() > 1e-12:
            break
        possible[possible] = values > -1e-11
    return possible
