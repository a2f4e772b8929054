"""A Newton step under an L1 penalty: coordinate descent on the quadratic model (Yuan, Ho and Lin 2012).

The working set is the weights that are not zero, and those at zero that most violate the conditions of optimality.
"""

from typing import TypeGuard

import numpy as np

from loglinear.kernels.jit import jit
from loglinear.objectives.curvature.hessian import Hessian, cholesky_solver
from loglinear.objectives.protocols import Objective, SupportsCurvature, SupportsDesign
from loglinear.solvers.problem import Problem, has_design

_OVERSHOOT = 1.5  # Going past each minimum speeds sweeps up; under 2, every move still gains.


def has_columns(problem: Problem[Objective]) -> TypeGuard[Problem[SupportsDesign]]:
    """Whether the Hessian is Xᵀ D X for a sparse X, which spares forming it."""
    return has_design(problem) and problem.objective.layout.width == 1 and not problem.objective.design.all_dense


def proximal_step(
    problem: Problem[SupportsCurvature],
    weights: np.ndarray,
    gradient: np.ndarray,
    slack: float,
    hessian: Hessian | None,
) -> np.ndarray:
    violation = np.where(weights == 0, np.abs(gradient) - problem.c1, np.inf)
    violation[problem.penalised :] = np.inf
    chosen = np.flatnonzero(violation > 0)
    if (room := 2 * np.count_nonzero(weights) + 500) < len(chosen):
        chosen = np.sort(chosen[np.argpartition(-violation[chosen], room)[:room]])
    direction = np.zeros(problem.size)
    if len(chosen):
        penalties = np.outer([problem.c1, 2 * problem.c2], chosen < problem.penalised)
        # Where a weight's rows are saturated the model has no curvature. This bounds its step, and fades out.
        pull = np.abs(gradient[chosen] + penalties[0] * np.sign(weights[chosen])) - penalties[0] * (
            weights[chosen] == 0
        )
        damping = 0.1 * pull * problem.objective.scales[chosen] * (chosen < problem.penalised)
        penalties[1] += damping
        if hessian or not has_columns(problem):
            own = hessian.among(chosen) if hessian else problem.hessian(weights, chosen)
            np.fill_diagonal(own.matrix, own.matrix.diagonal() + damping)
            direction[chosen] = _step_by_matrix(own, weights[chosen], gradient[chosen], penalties[0], slack)
        else:
            direction[chosen] = _step_by_columns(problem, weights, gradient, chosen, penalties, slack)
    return direction


def _step_by_matrix(
    hessian: Hessian, start: np.ndarray, gradient: np.ndarray, c1: np.ndarray, slack: float
) -> np.ndarray:
    matrix, slope, point = (
        np.ascontiguousarray(hessian.matrix),
        hessian.centred_gradient(gradient).copy(),
        start.copy(),
    )
    gained = 0.0
    for _ in range(len(point)):
        gain = _sweep_matrix(matrix, c1, slope, point)
        # Correlated columns make sweeps crawl, so go straight towards the minimum for the present signs.
        if not len(support := np.flatnonzero((point != 0) | (c1 == 0))):
            break
        at, pull = point[support], c1[support] * np.sign(point[support])
        move = -cholesky_solver(matrix[support][:, support])(slope[support] + pull)
        reach = np.where(pull * move < 0, -at / move, np.inf)
        length = min(1.0, reach.min())
        gain -= length * move @ (slope[support] + pull)
        point[support] = np.where(reach == length, 0.0, at + length * move)
        slope += (point[support] - at) @ matrix[support]
        gained += gain
        if not gain > slack * gained * (1 if length == 1 else 0.1):
            break
    return hessian.plain_step(point - start)


def _step_by_columns(
    problem: Problem[SupportsDesign],
    weights: np.ndarray,
    gradient: np.ndarray,
    chosen: np.ndarray,
    penalties: np.ndarray,
    slack: float,
) -> np.ndarray:
    columns, point = problem.objective.design.columns, weights[chosen]
    rows = np.zeros((columns.shape[0], 2))
    rows[:, 0] = problem.objective.row_curvatures(weights)
    bounds = np.column_stack([columns.indptr[chosen], columns.indptr[chosen + 1]]).astype(np.uint64)
    order = np.random.default_rng(len(chosen)).permuted(np.tile(np.arange(len(chosen) - problem.free), (8, 1)), axis=1)
    scratch = np.empty((len(chosen), 2))
    model = gradient[chosen], weights[chosen], penalties, problem.free
    _sweep_columns(bounds, columns.indices, columns.data, *model, order, max(slack, 0.15), rows, scratch, point)
    return point - weights[chosen]


@jit(inline=True)
def _soft_threshold(point: float, slope: float, curvature: float, c1: float) -> float:
    """The x that minimises slope · (x − point) + curvature · (x − point)² / 2 + c1 |x|."""
    if not curvature > 1e-290:
        return 0.0 if abs(slope) < c1 else point
    pull = curvature * point - slope
    return (max(pull - c1, 0.0) + min(pull + c1, 0.0)) / curvature


@jit
def _sweep_matrix(matrix: np.ndarray, c1: np.ndarray, slope: np.ndarray, point: np.ndarray) -> float:
    """Run sweeps of coordinate descent on `point`, and return about twice what they gained."""
    gain = 0.0
    for _ in range(15):
        for j in range(len(point)):
            new = _soft_threshold(point[j], slope[j], matrix[j, j], c1[j])
            change = new - point[j]
            if change:
                point[j] = new
                gain += matrix[j, j] * change * change
                for i in range(len(point)):
                    slope[i] += change * matrix[j, i]
    return gain


@jit(reorder=True)
def _sweep_columns(
    bounds: np.ndarray,
    ids: np.ndarray,
    values: np.ndarray,
    gradient: np.ndarray,
    start: np.ndarray,
    penalties: np.ndarray,
    intercept: int,
    orders: np.ndarray,
    tolerance: float,
    rows: np.ndarray,
    moments: np.ndarray,
    point: np.ndarray,
) -> None:
    """Coordinate descent by columns. For each example, `rows` holds its D, and D times the change of its score.

    An intercept, the last weight, follows every move to its own best place, as if the columns were centred.
    """
    mass = 1e-300
    for row in range(len(rows)):
        mass += rows[row, 0]
    shift = -gradient[-1] / mass if intercept else 0.0
    for j in orders[0]:
        linear = square = 0.0
        for k in range(bounds[j, 0], bounds[j, 1]):
            weighted = rows[np.uint32(ids[k]), 0] * values[k]
            linear, square = linear + weighted, square + weighted * values[k]
        linear *= intercept
        moments[j, 0], moments[j, 1] = linear, max(square - linear * linear / mass, 1e-10 * square)
    gained = 0.0
    for sweep in range(60):
        gain = 0.0
        for j in orders[sweep % len(orders)]:
            if moments[j, 1] < 0:
                continue
            slope = gradient[j] + penalties[1, j] * (point[j] - start[j]) + shift * moments[j, 0]
            for k in range(bounds[j, 0], bounds[j, 1]):
                slope += rows[np.uint32(ids[k]), 1] * values[k]
            curvature = moments[j, 1] + penalties[1, j]
            new = _soft_threshold(point[j], slope, curvature / _OVERSHOOT, penalties[0, j])
            if new == 0 and point[j] == 0 and abs(slope) < 0.7 * penalties[0, j]:
                moments[j, 1] = -1  # It is unlikely to move, so later sweeps pass it over.
            change = new - point[j]
            if change:
                point[j] = new
                gain += curvature * change * change
                shift -= change * moments[j, 0] / mass
                for k in range(bounds[j, 0], bounds[j, 1]):
                    at = np.uint32(ids[k])
                    rows[at, 1] += change * values[k] * rows[at, 0]
        gained += gain
        if (sweep + 1) * gain <= tolerance * gained:
            break
    if intercept:
        point[-1] += shift
