"""A Hessian as a matrix, and solving with one that may be singular or badly scaled."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

MAX_DENSE = 5_000  # the most weights for which a square matrix is kept

Operator = Callable[[np.ndarray], np.ndarray]  # multiplication by a matrix that need not be formed


class Hessian(NamedTuple):
    """A matrix of second derivatives.

    With `shifts`, it is the Hessian for centred columns. A step u in those coordinates also moves the intercepts,
    which come last, by −shifts · u.
    """

    matrix: np.ndarray
    shifts: np.ndarray | None = None

    def centred_gradient(self, gradient: np.ndarray) -> np.ndarray:
        return gradient if self.shifts is None else gradient - self.shifts.T @ gradient[-len(self.shifts) :]

    def plain_step(self, step: np.ndarray) -> np.ndarray:
        if self.shifts is None:
            return step
        step = step.copy()
        step[-len(self.shifts) :] -= self.shifts @ step
        return step

    def updated(self, step: np.ndarray, change: np.ndarray) -> "Hessian":
        """The Hessian after a scaled BFGS update, which makes `step` give this `change` of the gradient."""
        step, change = 2 * step - self.plain_step(step), self.centred_gradient(change)
        mapped = self.matrix @ step
        before, after = mapped @ step, change @ step
        if not 0 < after < before * 1e3:
            return self
        rest = self.matrix - np.outer(mapped, mapped / before)
        return self._replace(matrix=min(after / before, 1) * rest + np.outer(change, change / after))

    def among(self, chosen: np.ndarray) -> "Hessian":
        return Hessian(self.matrix[chosen][:, chosen], None if self.shifts is None else self.shifts[:, chosen])

    def solver(self) -> Operator:
        """The function that multiplies a vector, or a matrix's columns, by the inverse."""
        solve = cholesky_solver(self.matrix)
        return lambda gradient: self.plain_step(solve(self.centred_gradient(gradient)))


def cholesky_solver(matrix: np.ndarray) -> Operator:
    """Multiplication by the inverse, after the diagonal is scaled to 1 and given the least ridge that factors."""
    diagonal = matrix.diagonal()
    if not np.isfinite(diagonal).all():
        raise ValueError("the feature values are so large that their squares overflow; scale them down")
    scale = np.divide(1, np.sqrt(np.abs(diagonal)), out=np.zeros(len(matrix)), where=diagonal > 1e-290)
    scaled = matrix * scale[:, None] * scale
    for ridge in (1e-13, 1e-10, 1e-7, 1e-4, 1e-1, len(matrix)):
        np.fill_diagonal(scaled, 1 + ridge)
        factor, failed = lapack.dpotrf(scaled.T)
        if not failed:
            break
    return lambda right: (lapack.dpotrs(factor, (right.T * scale).T)[0].T * scale).T
