"""Dual coordinate ascent. The solver hands over to L-BFGS when passes gain little, which would hide a broken pass."""

import numpy as np
import pytest
from reference import problem_of
from scipy import sparse
from scipy.optimize import root
from scipy.special import entr, rel_entr, softmax
from sklearn.base import clone

import loglinear as ll
from loglinear.kernels.simd import aligned_zeros
from loglinear.objectives.dual import _SCORES, _Z, Dual, _merit


def documents(classes):
    """Some are empty, and some repeat a word."""
    random = np.random.default_rng(0)
    y = random.integers(0, classes, 300)
    X = [[f"w{word}" for word in random.integers(0, 200 + 9 * label, label % 7 + i % 5)] for i, label in enumerate(y)]
    return X, y, random.random(300) * 2


def classifiers(c2, intercept):
    return (
        ll.MaxEntClassifier(c2=c2, min_count=2, fit_intercept=intercept),
        ll.LogisticRegression(C=0.5 / c2, class_weight=None if intercept else {0: 0}, fit_intercept=intercept),
    )


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("classes", [2, 3, 40])
def test_the_dual_reaches_the_optimum(classes, intercept):
    data = documents(classes)
    for model in classifiers(0.3, intercept):
        problem = problem_of(model, *data)
        dual, random = Dual(problem.objective, problem.c2), np.random.default_rng(0)
        for _ in range(200):
            loss, gap = dual.sweep(random.permutation(problem.objective.rows))
        weights = dual.weights(problem.size)
        assert np.abs(problem.evaluate(weights).gradient).max() < 1e-5
        assert loss == pytest.approx(problem.objective.evaluate(weights).loss) and gap == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize("classes", [2, 3, 40])
def test_the_solver_needs_no_help_where_the_dual_suits(classes, monkeypatch):
    model, data = ll.MaxEntClassifier(c2=1, fit_intercept=False, tol=1e-8), documents(classes)
    optimum = clone(model).set_params(solver="lbfgs").fit(*data).objective_
    monkeypatch.setattr("loglinear.solvers.dual.lbfgs", lambda *_: pytest.fail("L-BFGS took over"))
    model.set_params(solver="dual").fit(*data)
    assert model.converged_ and model.objective_ == pytest.approx(optimum, rel=1e-6)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("classes", [2, 3, 40])
@pytest.mark.parametrize("c2", [0.001, 30])
def test_a_fit_reaches_the_optimum_where_the_dual_is_slow(c2, classes, intercept):
    data = documents(classes)
    for model in classifiers(c2, intercept):
        dual, lbfgs = (clone(model).set_params(solver=name, tol=1e-8).fit(*data) for name in ("dual", "lbfgs"))
        assert dual.converged_ and dual.objective_ == pytest.approx(lbfgs.objective_, rel=1e-6)


def best_distribution(scores, old, q):
    return softmax(root(lambda z: scores - q * (softmax(z) - old) - z, scores, tol=1e-12).x)


@pytest.mark.parametrize("classes", [2, 3, 40])
def test_a_step_gives_its_row_the_best_distribution_and_reports_its_gap(classes):
    random, c2 = np.random.default_rng(0), 1.5
    X = random.normal(size=(80, 6)) * (random.random((80, 6)) < 0.7)
    y, row_weights = np.arange(80) % classes, random.uniform(0.5, 2, 80)
    model = ll.LogisticRegression(C=0.5 / c2, fit_intercept=False)
    problem = problem_of(model, sparse.csr_array(X), y, row_weights)
    dual, alpha = Dual(problem.objective, c2), np.eye(classes)[y]
    free = slice(int(classes == 2), None)  # Of two labels, only the second has weights.

    def scores(row):
        out = np.zeros(classes)
        out[free] = X[row] @ dual.weights(problem.size).reshape(6, -1)
        return out

    for row in np.tile(np.flatnonzero(X.any(axis=1))[:12], 3):
        before, old, q = scores(row), alpha[row].copy(), row_weights[row] * X[row] @ X[row] / (2 * c2)
        loss, gap = dual.sweep(np.array([row]))
        assert loss == pytest.approx(-row_weights[row] * np.log(softmax(before)[y[row]]))
        assert gap == pytest.approx(row_weights[row] * rel_entr(old, softmax(before)).sum(), abs=1e-9)
        alpha[row] -= (scores(row) - before) / q
        alpha[row, 0] = 1 - alpha[row, 1:].sum()
        best = best_distribution(before, old, q * (np.arange(classes) >= free.start))
        # Newton's method stops early, so the error is held to a share of the step.
        assert np.abs(alpha[row] - best).max() < 0.05 * np.abs(old - best).max() + 1e-9


def test_a_rows_curvature_counts_a_repeated_word_as_one_larger_value():
    X, model = [["a", "b", "a"], ["b", "rare"], [], ["a"] * 3], ll.MaxEntClassifier(min_count=2, fit_intercept=False)
    objective = problem_of(model, X, [0, 1, 2, 0], [2, 1, 3, 4]).objective
    np.testing.assert_allclose(Dual(objective, 0.5).curvatures, [2 * (4 + 1), 1, 0, 4 * 9])


def test_the_line_search_within_a_step_compares_the_rows_dual_objective():
    scores, logits, earlier = np.random.default_rng(0).normal(size=(3, 8))
    scratch, p, old = aligned_zeros((6, 8), np.float64), softmax(logits), softmax(earlier)
    scratch[_SCORES], scratch[_Z] = scores, logits
    assert _merit(scratch, _Z, old, 3.0) == pytest.approx(entr(p).sum() + p @ scores - 3 / 2 * np.square(p - old).sum())
