"""Running a solver: choosing it, refusing what cannot work, and deciding when to stop."""

import importlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import numpy as np

from loglinear.errors import InputError, Setting, check_choice
from loglinear.objectives.curvature.hessian import MAX_DENSE
from loglinear.objectives.dual import sparse_input
from loglinear.objectives.protocols import (
    CorpusObjective,
    Objective,
    SupportsCounts,
    SupportsCurvature,
    SupportsDual,
    SupportsSteps,
    supports,
)
from loglinear.solvers.coordinates import has_columns
from loglinear.solvers.problem import Problem, has_design

_WINDOW = 10


class Solver(NamedTuple):
    """What is known of a solver before it is imported. Its function has its name, and is in `module`."""

    module: str
    needs: type  # the protocol that its objective must support
    max_iter: int
    l1: bool = False  # whether it takes an L1 penalty
    dense: bool = False  # whether it keeps a square matrix of the weights
    convex: bool = False  # whether it needs every label to be known
    monotone: bool = True  # whether every iteration gains, so that a lull means that the optimum is near


SOLVERS = {
    "lbfgs": Solver("lbfgs", CorpusObjective, 10_000, l1=True),
    "dual": Solver("dual", SupportsDual, 10_000),
    "newton": Solver("newton", SupportsCurvature, 500, l1=True, convex=True),
    "bfgs": Solver("descent", Objective, 10_000, dense=True),
    "dfp": Solver("descent", Objective, 10_000, dense=True),
    "cg": Solver("descent", Objective, 10_000),
    "gd": Solver("descent", Objective, 100_000),
    "sgd": Solver("stochastic", SupportsSteps, 1_000, monotone=False),
    "gis": Solver("scaling", SupportsCounts, 100_000, convex=True),
    "iis": Solver("scaling", SupportsCounts, 100_000, convex=True),
    "perceptron": Solver("stochastic", SupportsSteps, 20, convex=True, monotone=False),
}


class Step(NamedTuple):
    """One iteration of a fit. `dev_error` is the error on any development data: 1 − span F1, or 1 − accuracy."""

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


def choose_solver(name: str, problem: Problem[CorpusObjective]) -> str:
    """The name of the solver to use. One that cannot solve the problem is refused, and the error suggests another."""
    if name == "auto":
        name = "iis" if problem.nonnegative else "newton" if _suits_newton(problem) else "lbfgs"
        name = "dual" if name == "lbfgs" and _has_dual(problem) else name
    check_choice("solver", name, "auto", *SOLVERS)
    solver, objective = SOLVERS[name], problem.objective
    counts = solver.needs is SupportsCounts

    def refusal(reason: str, *further: object, instead: str = "lbfgs") -> InputError:
        return InputError(Setting("solver", name), f" {reason}; use ", Setting("solver", instead), *further)

    if problem.nonnegative and not counts:
        raise refusal("has no exponential prior", " or ", Setting("solver", "gis"), instead="iis")
    if problem.c1 and not (solver.l1 or problem.nonnegative):
        raise refusal("cannot take an L1 penalty", *(", or ", Setting("prior", "exponential")) if counts else ())
    dense = solver.dense or (name == "newton" and problem.c1 and not has_columns(problem))
    if dense and problem.size > MAX_DENSE:
        raise refusal(f"keeps a square matrix of the weights, and {problem.size:,} are more than {MAX_DENSE:,}")
    if name == "dual" and not _has_dual(problem):
        raise refusal("takes a classifier of sparse rows with an L2 penalty alone")
    if not supports(objective, solver.needs):
        raise refusal("does not run on a cluster")
    if solver.convex and not objective.convex:
        raise refusal("cannot train on partial labels")
    if counts and objective.value_range[0] < 0:
        raise refusal("cannot take negative feature values")
    return name


def _has_dual(problem: Problem[Objective]) -> bool:
    is_possible = supports(problem.objective, SupportsDual) and problem.c2 and not problem.c1
    return bool(is_possible and sparse_input(cast(SupportsDual, problem.objective)))


def _suits_newton(problem: Problem[CorpusObjective]) -> bool:
    if problem.objective.affords_hessian():
        return True
    if not has_design(problem):
        return False
    return has_columns(problem) or problem.size <= MAX_DENSE if problem.c1 else problem.objective.design.all_dense


def solve(
    name: str,
    problem: Problem[Objective],
    run: Run,
    max_iter: int | None = None,
    callback: Callable[[Step], bool | None] | None = None,
    dev_error: Callable[[np.ndarray], float] | None = None,
    patience: int = 20,
) -> None:
    """Advance `run` from its weights. With `dev_error`, it keeps the iterate that has the least error."""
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
                # Stochastic descent also stands still where its steps are too short to move the weights.
                run.reason = "converged" if solver.monotone or problem.is_stationary(weights, allowed) else "stalled"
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
