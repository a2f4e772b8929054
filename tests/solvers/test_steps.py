"""Each solver's steps against plain NumPy. A solver with wrong steps may still reach the optimum, only slowly."""

import itertools

import numpy as np
import pytest
from reference import finite_differences, problem_of, toy_items
from scipy import sparse

import loglinear as ll
from loglinear.solvers.coordinates import _sweep_columns, _sweep_matrix
from loglinear.solvers.lbfgs import lbfgs
from loglinear.solvers.newton import newton
from loglinear.solvers.preconditioner import preconditioner
from loglinear.solvers.stochastic import perceptron, sgd


def sparse_problem(width, n_jobs=1, **options):
    X = sparse.random_array((300, width), density=min(0.3, 400 / width), rng=0, format="csr")
    return problem_of(ll.LogisticRegression(tol=1e-9, **options), X, np.arange(300) % 2, n_jobs=n_jobs)


def first_trials(solver, problem, start, count):
    """The first iterates, each with the first point that the line search tried from it."""
    evaluate, tried, found = problem.evaluate, [], []
    problem.evaluate = lambda weights, *rest, **named: tried.append(weights.copy()) or evaluate(weights, *rest, **named)
    iterates = solver(problem, start)
    weights = next(iterates).weights.copy()
    for _ in range(count):
        tried.clear()
        following = next(iterates).weights.copy()
        found.append((weights, tried[0]))
        weights = following
    return found


def two_loop_direction(pairs, gradient, scaling):
    """Algorithm 7.4 of Nocedal and Wright (2006), starting from a multiple of a diagonal matrix."""
    q, alphas = gradient.copy(), []
    for s, y in reversed(pairs):
        alphas.append(s @ q / (s @ y))
        q -= alphas[-1] * y
    s, y = pairs[-1]
    r = (s @ y) / (y @ (scaling * y)) * scaling * q
    for (s, y), alpha in zip(pairs, reversed(alphas), strict=True):
        r += (alpha - y @ r / (s @ y)) * s
    return -r


@pytest.mark.parametrize("l1_ratio", [0, 0.2])
@pytest.mark.parametrize(("width", "n_jobs"), [(30, 1), (61_000, 2)])
def test_lbfgs_follows_the_two_loop_recursion(width, n_jobs, l1_ratio):
    problem, random = sparse_problem(width, n_jobs, l1_ratio=l1_ratio), np.random.default_rng(0)
    scaling = random.uniform(0.2, 2, problem.size).astype(np.float32)
    problem.scaling = lambda _: scaling.copy()
    c1, pairs = problem.per_weight(problem.c1), []
    with problem.objective.threads:
        trials = first_trials(lbfgs, problem, np.zeros(problem.size), 6)
    for (before, _), (weights, trial) in itertools.pairwise(trials):
        gradient, moved = problem.evaluate(weights).gradient, weights - before
        pairs.append((moved, (gradient - problem.evaluate(before).gradient) * ((c1 == 0) | (moved != 0))))
        subgradient = gradient + np.where(weights == 0, -gradient.clip(-c1, c1), c1 * np.sign(weights))
        direction = two_loop_direction(pairs, subgradient, scaling)
        # Under L1 a weight keeps its sign, and one at zero leaves only downhill.
        orthant = np.where(weights == 0, -subgradient, weights)
        expected = np.where((c1 > 0) & ((weights + direction) * orthant <= 0), 0, weights + direction)
        np.testing.assert_allclose(trial, expected, atol=1e-4 * np.abs(direction).max())


def test_the_preconditioner_inverts_the_fisher_matrix_with_a_larger_diagonal():
    problem, weights = sparse_problem(30), np.zeros(31)
    value, _, diagonal = problem.evaluate(weights, diagonal=True)
    hessian = finite_differences(lambda w: problem.objective.evaluate(w).gradient, weights)
    problem.objective.fisher = lambda _, chosen, __: np.tril(hessian[chosen][:, chosen]).astype(np.float32)
    found = preconditioner(problem, weights, value, diagonal, 20)
    assert len(found.chosen) == 20
    added = np.linalg.inv([found.solve(row) for row in np.eye(20)]) - hessian[found.chosen][:, found.chosen]
    np.testing.assert_allclose(added, np.diag(added.diagonal()), atol=1e-3)
    assert np.all(added.diagonal() > 0) and np.all(added.diagonal() < 0.5 * diagonal[found.chosen])


def test_a_truncated_newton_step_is_the_best_in_a_krylov_subspace():
    """That is what defines the iterates of conjugate gradients."""
    problem = sparse_problem(30)
    problem.objective.affords_hessian = lambda: False
    for weights, trial in first_trials(newton, problem, np.random.default_rng(0).normal(0, 0.3, problem.size), 2):
        _, gradient, diagonal = problem.evaluate(weights, diagonal=True)
        hessian, scaling = (
            finite_differences(lambda w: problem.evaluate(w).gradient, weights),
            problem.scaling(diagonal),
        )
        basis, errors = (scaling * gradient)[:, None], []
        for _ in range(15):
            basis = np.linalg.qr(np.column_stack([basis, scaling * (hessian @ basis[:, -1])]))[0]
            step = -basis @ np.linalg.solve(basis.T @ hessian @ basis, basis.T @ gradient)
            errors.append(np.abs(weights + step - trial).max() / np.abs(step).max())
        assert min(errors) < 1e-5


def assert_least_under_l1(point, slope, c1, tolerance=1e-6):
    """The conditions of optimality, for a point with weights both at zero and away from it."""
    assert 1 < np.count_nonzero(point) < len(point)
    np.testing.assert_allclose(slope, np.where(point == 0, slope.clip(-c1, c1), -c1 * np.sign(point)), atol=tolerance)


def test_sweeps_over_a_matrix_minimise_the_quadratic_model():
    random = np.random.default_rng(0)
    X, (gradient, start), c1 = random.normal(size=(200, 8)) / 14, random.normal(size=(2, 8)), np.full(8, 0.7)
    slope, point = gradient.copy(), start.copy()
    _sweep_matrix(X.T @ X, c1, slope, point)
    np.testing.assert_allclose(slope, gradient + X.T @ X @ (point - start), atol=1e-12)
    assert_least_under_l1(point, slope, c1)


@pytest.mark.parametrize("intercept", [0, 1])
def test_sweeps_over_columns_minimise_the_quadratic_model(intercept):
    random, size = np.random.default_rng(0), 8 + intercept
    X = np.column_stack([random.random((60, 8)) * (random.random((60, 8)) < 0.3), np.ones((60, intercept))])
    curvatures, (gradient, start) = random.random(60) / 4, random.normal(size=(2, size))
    c1, ridge = penalties = np.outer([0.7, 0.2], np.arange(size) < 8)
    columns, point = sparse.csc_array(X), start.copy()
    bounds = np.column_stack([columns.indptr[:-1], columns.indptr[1:]]).astype(np.uint64)
    buffers = np.column_stack([curvatures, np.zeros(60)]), np.empty((size, 2)), point
    model = gradient, start, penalties, intercept
    _sweep_columns(bounds, columns.indices, columns.data, *model, np.arange(8)[None], 0.0, *buffers)
    assert_least_under_l1(point, gradient + (X.T * curvatures @ X + np.diag(ridge)) @ (point - start), c1)


@pytest.mark.parametrize("intercept", [False, True])
def test_newton_reaches_the_optimum_under_l1_with_too_many_columns_for_a_matrix(intercept):
    problem = sparse_problem(6000, l1_ratio=1, C=3, fit_intercept=intercept)
    assert not problem.objective.affords_hessian()
    weights = list(itertools.islice(newton(problem, np.zeros(problem.size)), 200))[-1].weights
    assert_least_under_l1(weights, problem.evaluate(weights).gradient, problem.per_weight(problem.c1), 1e-3)


def four_copies(**options):
    """A problem in which each step takes one copy of the same sequence, so that their order does not matter."""
    X, y = max(zip(*toy_items(), strict=True), key=lambda example: len(example[1]))
    problem = problem_of(ll.CRF(**options), [X] * 4, [y] * 4)
    return problem, np.random.default_rng(0).normal(size=problem.size)


@pytest.mark.parametrize("rate", [0.05, "auto"])
def test_a_pass_of_sgd_averages_its_steps(rate):
    problem, start = four_copies(learning_rate=rate)
    scales, ridge = problem.objective.scales, 2 * problem.c2 / 4
    path, squares = [start], 0.1 * scales**2
    for _ in range(4):
        gradient = problem.evaluate(path[-1]).gradient / 4
        squares = squares + gradient**2
        rates = 0.3 / scales / np.sqrt(squares) if rate == "auto" else rate
        path.append(path[-1] - rates * gradient / (1 + rates * ridge))
    _, found = itertools.islice(sgd(problem, start), 2)
    np.testing.assert_allclose(found.weights, np.mean(path[1:], axis=0), atol=1e-9)


def test_the_perceptron_averages_its_steps():
    problem, start = four_copies(learning_rate=0.1)
    path = [start]
    for _ in range(8):
        # With large weights the best path has all the probability, so the gradient is the perceptron's update.
        path.append(path[-1] - 0.1 * problem.objective.evaluate(1e5 * path[-1]).gradient / 4)
    assert not np.allclose(path[3], path[4])
    *_, found = itertools.islice(perceptron(problem, start), 3)
    np.testing.assert_allclose(found.weights, np.mean(path[1:], axis=0), atol=1e-8)
