"""Running a solver: choosing it, refusing what cannot work, and deciding when to stop."""

import importlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from loglinear.objectives.curvature.hessian import MAX_DENSE
from loglinear.objectives.dual import sparse_input
from loglinear.solvers.coordinates import has_columns
from loglinear.solvers.problem import Problem

_WINDOW = 10


class Solver(NamedTuple):
    module: str
    max_iter: int
    l1: bool = False
    dense: bool = False
    convex: bool = False  # needs every label known
    monotone: bool = True  # every iteration gains, so a lull means that the optimum is near
    counts: bool = False  # needs feature values that are not negative


SOLVERS = {
    "lbfgs": Solver("lbfgs", 10_000, l1=True),
    "dual": Solver("dual", 10_000),
    "newton": Solver("newton", 500, l1=True, convex=True),
    "bfgs": Solver("descent", 10_000, dense=True),
    "dfp": Solver("descent", 10_000, dense=True),
    "cg": Solver("descent", 10_000),
    "gd": Solver("descent", 100_000),
    "sgd": Solver("stochastic", 1_000, monotone=False),
    "gis": Solver("scaling", 100_000, convex=True, counts=True),
    "iis": Solver("scaling", 100_000, convex=True, counts=True),
    "perceptron": Solver("stochastic", 20, convex=True, monotone=False),
}


class Step(NamedTuple):
    """One iteration of a fit. `dev_error` is the share of wrong labels in the development data, if any."""

    iteration: int
    objective: float
    seconds: float
    dev_error: float | None = None


@dataclass
class Run:
    """A fit so far. It is kept up to date, so that one that is interrupted still has its weights."""

    weights: np.ndarray
    value: float = math.nan
    iterations: int = 0
    history: list[Step] = field(default_factory=list)
    reason: str = "interrupted"  # or converged, max_iter, stalled, callback, dev


def choose_solver(name: str, problem: Problem) -> str:
    """The solver to use, if it can solve the problem."""
    if name == "auto":
        name = "iis" if problem.nonnegative else "newton" if _suits_newton(problem) else "lbfgs"
        name = "dual" if name == "lbfgs" and _has_dual(problem) else name
    if name not in SOLVERS:
        raise ValueError(f"there is no solver {name!r}; there are auto, {', '.join(SOLVERS)}")
    solver, objective = SOLVERS[name], problem.objective
    if problem.nonnegative and not solver.counts:
        raise ValueError(f"{name} has no exponential prior; use solver='iis' or 'gis'")
    if problem.c1 and not (solver.l1 or problem.nonnegative):
        instead = ", or prior='exponential'" if solver.counts else ""
        raise ValueError(f"{name} cannot take an L1 penalty; use solver='lbfgs'{instead}")
    dense = solver.dense or (name == "newton" and problem.c1 and not has_columns(problem))
    if dense and problem.size > MAX_DENSE:
        raise ValueError(
            f"{name} keeps a square matrix of the weights, and {problem.size:,} are more than "
            f"{MAX_DENSE:,}; use solver='lbfgs'"
        )
    if not objective.is_local and (solver.counts or not solver.monotone):
        raise ValueError(f"{name} does not run on a cluster; use solver='lbfgs'")
    if name == "dual" and not _has_dual(problem):
        raise ValueError("dual takes a classifier of sparse rows with an L2 penalty alone; use solver='lbfgs'")
    if solver.convex and not objective.convex:
        raise ValueError(f"{name} cannot train on partial labels; use solver='lbfgs'")
    if solver.counts and objective.value_range[0] < 0:
        raise ValueError(f"{name} cannot take negative feature values; use solver='lbfgs'")
    return name


def _has_dual(problem: Problem) -> bool:
    return bool(problem.objective.has_hessian and problem.c2 and not problem.c1 and sparse_input(problem.objective))


def _suits_newton(problem: Problem) -> bool:
    objective = problem.objective
    if objective.affords_hessian():
        return True
    if not objective.has_hessian:
        return False
    return has_columns(problem) or problem.size <= MAX_DENSE if problem.c1 else objective.design.all_dense


def solve(
    name: str,
    problem: Problem,
    run: Run,
    max_iter: int | None = None,
    callback: Callable[[Step], bool | None] | None = None,
    dev_error: Callable[[np.ndarray], float] | None = None,
    patience: int = 20,
) -> None:
    """Advance `run` from its weights. With `dev_error`, it keeps the iterate that has the least."""
    solver = SOLVERS[name]
    if problem.tol is None:  # Small problems can afford to be solved closely.
        small = problem.objective.is_small and solver.monotone and (name != "lbfgs" or problem.size < MAX_DENSE)
        problem.tol = 1e-8 if small else 1e-5 if solver.monotone else 1e-4
    iterates = getattr(importlib.import_module(f"loglinear.solvers.{solver.module}"), name)(problem, run.weights)
    started, least = time.perf_counter(), math.inf
    with np.errstate(all="ignore"):
        first = run.iterations
        for iteration in range(first, max(first, solver.max_iter if max_iter is None else max_iter) + 1):
            try:
                weights, value, gradient = next(iterates)
            except StopIteration as end:
                run.reason = "converged" if end.value else "stalled"
                return
            if not math.isfinite(value):
                raise ValueError(f"the objective became {value}: feature values or the learning rate are too large")
            error = dev_error(weights) if dev_error else None
            if error is None or error <= least:
                run.weights, run.value, run.iterations, least = weights, value, iteration, error or 0.0
            run.history.append(Step(iteration, value, time.perf_counter() - started, error))
            if iteration > first and callback and callback(run.history[-1]) is True:
                run.reason = "callback"
                return
            if iteration - run.iterations >= patience:
                run.reason = "dev"
                return
            # An objective that tends to zero, as with separable data and no penalty, is held to an absolute gain.
            allowed = problem.tol * max(abs(value), 1e-6 * abs(run.history[0].objective))
            settled = name != "perceptron" and _has_settled(run.history, allowed, solver.monotone)
            if settled and (gradient is None or problem.is_near_optimum(weights, gradient, allowed)):
                run.reason = "converged"
                return
    run.reason = "converged" if name == "perceptron" else "max_iter"


def _has_settled(history: list[Step], allowed: float, monotone: bool) -> bool:
    """Whether the last ten iterations gained less than `allowed`, and all later ones should too."""
    if len(history) <= _WINDOW:
        return False
    if not monotone:
        # The excess of stochastic descent falls as 1 / t, so it is what the second half of the run gained.
        recent = [step.objective for step in history[-max(_WINDOW, len(history) // 2) - 1 :]]
        return max(recent) - min(recent) < allowed
    # Gains that keep halving every four iterations add up to less than the last of them.
    gains = -np.diff([step.objective for step in history[-13::4]])
    if len(history) > 3 * _WINDOW and 0 <= gains[-1] < allowed / 2 and np.all(gains[1:] < gains[:-1] / 2):
        return True
    gain = history[-_WINDOW - 1].objective - history[-1].objective
    if not 0 <= gain < allowed:
        return False
    # If the gains shrink geometrically, this is what is left of them.
    span = max(_WINDOW // 2, len(history) // 8)
    before, middle, last = (history[-1 - k * span].objective for k in (2, 1, 0))
    earlier, later = before - middle, middle - last
    return later * later <= allowed * (earlier - later) or later < 1e-3 * allowed
