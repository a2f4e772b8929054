"""What L-BFGS starts from in place of the identity: a diagonal and, for frequent features, a full matrix.

Frequent features are redundant: a suffix fires with a word, a transition with a label. Along such combinations the
objective is nearly flat, while each weight alone has high curvature, so no diagonal suits both. Solving exactly among
a few thousand of them cuts the passes of a typical tagger to a third.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from loglinear.kernels.jit import jit
from loglinear.objectives.protocols import CorpusObjective
from loglinear.solvers.problem import Problem

_LARGEST_BLOCK = 3_300
_RUNS_PER_WEIGHT, _MOST_DRAWS = 10, 12
# This share of the diagonal is added to cover what the sample missed, and it misses more among many labels.
_NOISE_PER_LABEL, _MOST_NOISE = 0.005, 0.1
_FREED = 0.999  # the share taken off an invariant group, which is under 1 to cover rounding


class Preconditioner(NamedTuple):
    scaling: np.ndarray  # 0 for the chosen weights
    chosen: np.ndarray = np.empty(0, np.int64)
    units: np.ndarray = np.empty(0, np.float32)
    factor: np.ndarray = np.empty((0, 0), np.float32)  # U, where Uᵀ U is their Hessian in those units

    def solve_half(self, vector: np.ndarray) -> np.ndarray:
        """U⁻ᵀ v for a vector v over the chosen weights. Its squared norm is v · `solve(v)`."""
        return blas.strsv(self.factor, vector * self.units, trans=1) if len(vector) else vector

    def solve(self, vector: np.ndarray) -> np.ndarray:
        return blas.strsv(self.factor, self.solve_half(vector)) * self.units if len(vector) else vector


def block_size(problem: Problem[CorpusObjective]) -> int:
    """How many weights get a full matrix: so many that factoring it costs about one pass."""
    objective = problem.objective
    # Under L1, weights that stop at zero would undo the gain.
    if problem.c1 or objective.is_small or not objective.has_fisher:
        return 0
    return min(int((300 * objective.pass_cost) ** (1 / 3)), _LARGEST_BLOCK, problem.size)


def preconditioner(
    problem: Problem[CorpusObjective], weights: np.ndarray, value: float, diagonal: np.ndarray, size: int
) -> Preconditioner:
    objective, scaling = problem.objective, problem.scaling(diagonal)
    if not size:
        return Preconditioner(scaling)
    frequency = np.divide(diagonal, problem.unit_curvature, dtype=np.float32)
    for name in objective.layout.dense:  # Every row has these, so they would fill the block, and at great cost.
        frequency[objective.layout.slots[name]] = 0
    chosen = np.sort(np.argpartition(frequency, len(frequency) - size)[-size:])
    if not len(chosen := chosen[frequency[chosen] > 0]):
        return Preconditioner(scaling)
    # The loss is about the number of runs in which one draw differs from the truth.
    draws = min(_RUNS_PER_WEIGHT * len(chosen) * objective.total_weight / objective.rows / value, _MOST_DRAWS)
    matrix, units = objective.fisher(weights, chosen, draws), (diagonal[chosen] ** -0.5).astype(np.float32)
    ridge = 2 * problem.c2 * (chosen < problem.penalised) + (problem.anchor.curvature[chosen] if problem.anchor else 0)
    noise = min(_NOISE_PER_LABEL * max(objective.labels, 4), _MOST_NOISE)
    # A weight whose runs the sample missed keeps a part of its diagonal.
    own = np.maximum(matrix.diagonal() + ridge, 0.3 * diagonal[chosen]) + noise * diagonal[chosen]
    added = own - ridge - matrix.diagonal()
    np.fill_diagonal(matrix, own)
    for groups in objective.layout.invariant_groups(chosen):
        # Moving a group as one meets the penalty alone, so what was added to the diagonal is taken off that way.
        part = added[groups]
        excess = part[:, :, None] * part[:, None] / part.sum(axis=1)[:, None, None]
        matrix[groups[:, :, None], groups[:, None]] -= _FREED * excess
    _rescale(matrix, units)
    factor, failed = lapack.spotrf(matrix.T, overwrite_a=True, clean=False)
    if failed:
        return Preconditioner(scaling)
    # The others are redundant too, the more so the more features a row has.
    redundancy = min(max(objective.entries / objective.rows / 4.5, 1), 10)
    scaling /= redundancy * math.sqrt(frequency[chosen].min())
    scaling[chosen] = 0
    return Preconditioner(scaling, chosen, units, factor)


@jit
def _rescale(matrix: np.ndarray, units: np.ndarray) -> None:
    for i in range(len(matrix)):
        for j in range(i + 1):
            # The constant keeps the factors clear of subnormal numbers, which are slow.
            matrix[i, j] = matrix[i, j] * units[i] * units[j] + np.float32(1e-9)
