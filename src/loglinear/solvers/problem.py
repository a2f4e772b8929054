"""What a solver is given, and what it hands back after each iteration."""

from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeGuard, TypeVar

import numpy as np

from loglinear.kernels.jit import jit
from loglinear.objectives.curvature.hessian import Hessian
from loglinear.objectives.protocols import (
    CorpusObjective,
    Evaluation,
    Objective,
    SupportsCurvature,
    SupportsDesign,
    supports,
)

# The gradient's bound on what is left to gain is ten to a hundred times the true amount, on taggers of real corpora.
_LOOSENESS = 30

Loss_co = TypeVar("Loss_co", bound=Objective, covariant=True)


class Iterate(NamedTuple):
    weights: np.ndarray  # the solver may write over these once it goes on
    value: float
    gradient: np.ndarray | None = None  # that of the loss and the L2 penalty, if it should confirm convergence


# A solver yields its starting point and then each iterate. It returns when it can get no further,
# with True if that is because it has converged.
Iterates = Generator[Iterate, None, bool]


class Anchor(NamedTuple):
    """A quadratic around `centre`, with a diagonal `curvature`, that stands in for data seen earlier."""

    centre: np.ndarray
    slope: np.ndarray
    curvature: np.ndarray

    @classmethod
    def at(
        cls, optimum: np.ndarray, problem: "Problem[CorpusObjective]", curvature: np.ndarray | None, earlier_rows: int
    ) -> "Anchor":
        """The anchor at the earlier data's optimum. A `curvature` of None is estimated from the problem's own data."""
        # At the earlier optimum, the earlier data's slope just balanced that of the penalties.
        slope = -problem.per_weight(2 * problem.c2) * optimum - problem.per_weight(problem.c1) * np.sign(optimum)
        if curvature is None:
            objective = problem.objective
            curvature = objective.evaluate(np.zeros(problem.size), diagonal=True).diagonal * (optimum != 0)
            # A feature of most rows was as frequent in the earlier data, but a rare one may have occurred just once.
            in_every_row = objective.total_weight * objective.scales**2 * (objective.labels - 1) / objective.labels**2
            share = np.minimum(curvature / np.maximum(in_every_row, 1e-300), 1)
            curvature *= 1 + share * earlier_rows / objective.rows
        return cls(optimum, slope, curvature)


@dataclass
class Problem(Generic[Loss_co]):
    """Minimise loss + c1 ‖w‖₁ + c2 ‖w‖², where the last `free` weights are not penalised."""

    objective: Loss_co
    c1: float
    c2: float
    tol: Any = None  # `solve` chooses one if it is None
    free: int = 0
    random_state: Any = 0
    learning_rate: float | None = None
    line_search: str = "wolfe"
    nonnegative: bool = False  # with c1, this gives the exponential prior
    anchor: Anchor | None = None

    @property
    def size(self) -> int:
        return self.objective.size

    @property
    def penalised(self) -> int:
        return self.size - self.free

    def per_weight(self, strength: float) -> np.ndarray:
        strengths = np.zeros(self.size)
        strengths[: self.penalised] = strength
        return strengths

    def penalty(self, weights: np.ndarray) -> float:
        held = weights[: self.penalised]
        return float((self.c1 and self.c1 * np.abs(held).sum()) + self.c2 * (held @ held))

    def hessian(self: "Problem[SupportsCurvature]", weights: np.ndarray, chosen: np.ndarray | None = None) -> Hessian:
        """The Hessian of the loss and the L2 penalty, among the `chosen` weights."""
        hessian, ridge = self.objective.hessian(weights, chosen), self.per_weight(2 * self.c2)
        np.fill_diagonal(hessian.matrix, hessian.matrix.diagonal() + (ridge if chosen is None else ridge[chosen]))
        return hessian

    def scaling(self, diagonal: np.ndarray) -> np.ndarray:
        """A preconditioner: the inverse *square root* of the Hessian's diagonal, in float32.

        The full diagonal overshoots, since features that fire together share their curvature. The geometric
        mean with one occurrence's curvature makes it independent of a feature's unit.
        """
        scaling = diagonal.astype(np.float32)
        scaling /= self.unit_curvature
        scaling += 1e-3
        np.sqrt(scaling, out=scaling)
        scaling *= self.unit_curvature
        return np.reciprocal(scaling, out=scaling)

    @cached_property
    def unit_curvature(self) -> np.ndarray:
        return np.maximum(self.objective.scales**2 + self.per_weight(2 * self.c2), 1e-30).astype(np.float32)

    def is_near_optimum(self, weights: np.ndarray, gradient: np.ndarray, allowed: float) -> bool:
        """Whether the gradient confirms that about `allowed` is left to gain, and that this is not a plateau.

        With an L2 penalty the objective is at most ‖g‖² / (4 c2) above its minimum, for the smallest subgradient g.
        Weights with a weaker penalty, or none, are taken to have the curvature of a hundredth of one occurrence.
        """
        if self.c1:
            c1 = self.per_weight(self.c1)
            gradient = np.where(weights == 0, gradient - gradient.clip(-c1, c1), gradient + c1 * np.sign(weights))
        curvature = np.maximum(self.per_weight(self.c2), 0.01 * np.clip(self.objective.scales, 1e-100, 1) ** 2)
        return float(gradient @ (gradient / curvature)) / 4 <= _LOOSENESS * allowed

    def is_stationary(self, weights: np.ndarray, allowed: float) -> bool:
        """Whether a Newton step in any one weight would gain no more than a few times `allowed`.

        This weak test does not depend on the features' units, and noisy iterates near the optimum pass it.
        """
        _, gradient, diagonal = self.evaluate(weights, diagonal=True)
        return bool(np.isfinite(diagonal).all() and np.all(gradient**2 <= 2 * diagonal * _LOOSENESS * allowed))

    def evaluate(self, weights: np.ndarray, diagonal: bool = False) -> Evaluation:
        """The value with both penalties, and the derivatives with the smooth one."""
        loss, gradient, curvature = self.objective.evaluate(weights, diagonal)
        sums = self.objective.threads.over_range(self.penalised, _penalise, weights, self.c2, gradient)
        if curvature is not None:
            curvature[: self.penalised] += 2 * self.c2
        if self.anchor:
            centre, slope, anchor_curvature = self.anchor
            moved = weights - centre
            loss += moved @ (slope + anchor_curvature * moved / 2)
            gradient += slope + anchor_curvature * moved
            curvature = None if curvature is None else curvature + anchor_curvature
        return Evaluation(loss + sum(self.c1 * size + self.c2 * square for size, square in sums), gradient, curvature)


def has_design(problem: Problem[Objective]) -> TypeGuard[Problem[SupportsDesign]]:
    return supports(problem.objective, SupportsDesign)


@jit(reorder=True)
def _penalise(first: int, stop: int, weights: np.ndarray, c2: float, gradient: np.ndarray) -> tuple[float, float]:
    size = square = 0.0
    for i in range(np.uint64(first), np.uint64(stop)):
        size += abs(weights[i])
        square += weights[i] * weights[i]
        gradient[i] += 2 * c2 * weights[i]
    return size, square


@jit(inline=True)
def steepest(weight: float, gradient: float, c1: float) -> float:
    """The subgradient of least size."""
    if weight == 0:
        return max(gradient - c1, 0.0) + min(gradient + c1, 0.0)
    return gradient + (c1 if weight > 0 else -c1)
