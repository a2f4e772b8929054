"""What a solver is given, and what it hands back after each iteration."""

from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from loglinear.kernels.jit import jit
from loglinear.objectives.hessian import Hessian
from loglinear.objectives.objective import Evaluation


class Iterate(NamedTuple):
    weights: np.ndarray  # the solver may write over these once it goes on
    value: float


# A solver yields its starting point and then each iterate. It returns when it can get no further,
# with True if that is because it has converged.
Iterates = Generator[Iterate, None, bool]


class Anchor(NamedTuple):
    """A quadratic around `centre`, with a diagonal `curvature`, that stands in for data seen earlier."""

    centre: np.ndarray
    slope: np.ndarray
    curvature: np.ndarray

    @classmethod
    def at(cls, optimum: np.ndarray, problem: "Problem", curvature: np.ndarray | None) -> "Anchor":
        """With no `curvature`, each weight in use is as certain as the problem's own data makes it."""
        # At the earlier optimum, the earlier data's slope just balanced that of the penalties.
        slope = -problem.per_weight(2 * problem.c2) * optimum - problem.per_weight(problem.c1) * np.sign(optimum)
        if curvature is None:
            curvature = problem.objective.evaluate(np.zeros(problem.size), diagonal=True).diagonal * (optimum != 0)
        return cls(optimum, slope, curvature)


@dataclass
class Problem:
    """Minimise loss + c1 ‖w‖₁ + c2 ‖w‖², where the last `free` weights are not penalised."""

    objective: Any  # an `Objective`
    c1: float
    c2: float
    tol: Any = None  # `solve` chooses one if it is None
    free: int = 0
    random_state: Any = 0
    learning_rate: float | None = None
    line_search: str = "wolfe"
    nonnegative: bool = False  # with c1, the exponential prior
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

    def hessian(self, weights: np.ndarray, chosen: np.ndarray | None = None) -> Hessian:
        """Among the `chosen` weights, with the L2 penalty's part."""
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

    def evaluate(self, weights: np.ndarray, diagonal: bool = False) -> Evaluation:
        """The value with both penalties, and the derivatives with the smooth one."""
        loss, gradient, curvature = self.objective.evaluate(weights, diagonal)
        sums = self.objective.threads.over_range(self.penalised, _penalise, weights, self.c2, gradient)
        if curvature is not None:
            curvature[: self.penalised] += 2 * self.c2
        if self.anchor:
            centre, slope, bend = self.anchor
            moved = weights - centre
            loss += moved @ (slope + bend * moved / 2)
            gradient += slope + bend * moved
            curvature = None if curvature is None else curvature + bend
        return Evaluation(loss + sum(self.c1 * size + self.c2 * square for size, square in sums), gradient, curvature)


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
