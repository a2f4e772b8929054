"""Gradients and Hessians against finite differences."""

import threading

import numpy as np
import pytest
from reference import finite_differences, problem_of, toy_items, toy_rows, toy_words
from scipy import sparse
from scipy.special import softmax

import loglinear as ll

EDGES = ll.Template("U:%x[0,0]\nB:%x[0,0]\nB")
TIED = ll.Functions([lambda x, a, b, t: (a == b) * len(x), lambda x, a, b, t: (b == "A") * t / 2])


def partly(X, y):
    return X, [[None if t == 1 else {label, "B"} if t == 2 else label for t, label in enumerate(row)] for row in y]


def sparse_rows(classes):
    X, y = toy_rows(classes=classes)
    return sparse.csr_array(X * (X > 0.5)), y


CASES = {
    "crf": (ll.CRF(), toy_items(8)),
    "crf with edges": (ll.CRF(EDGES), toy_words(8)),
    "crf with class weights": (ll.CRF(class_weight={"A": 3}), toy_items(8)),
    "crf with partial labels": (ll.CRF(EDGES), partly(*toy_words(8))),
    "crf with ties": (ll.CRF([TIED, ll.Template("U:%x[0,0]")]), toy_words(8)),
    "memm": (ll.MEMM(EDGES, order=2), toy_words(8)),
    "memm with ties": (ll.MEMM(TIED, order=2), toy_words(8)),
    "binary": (ll.LogisticRegression(), toy_rows(classes=2)),
    "binary and sparse": (ll.LogisticRegression(), sparse_rows(2)),
    "multinomial": (ll.LogisticRegression(class_weight="balanced"), toy_rows()),
    "multinomial and sparse": (ll.LogisticRegression(), sparse_rows(3)),
    "repeated attributes": (ll.MaxEntClassifier(all_states=False), ([["a", "a", "b"], ["b"], ["a"]], [0, 1, 2])),
}


@pytest.mark.parametrize("name", CASES)
def test_derivatives(name):
    estimator, (X, y) = CASES[name]
    objective = problem_of(estimator, X, y, np.linspace(0.5, 2, len(y))).objective
    weights, vector = np.random.default_rng(0).normal(size=(2, objective.size))
    gradient = finite_differences(lambda w: objective.evaluate(w).loss, weights)
    np.testing.assert_allclose(objective.evaluate(weights).gradient, gradient, atol=1e-6)
    hessian = finite_differences(lambda w: objective.evaluate(w).gradient, weights)
    np.testing.assert_allclose(objective.hessian_operator(weights)(vector), hessian @ vector, atol=1e-3, rtol=1e-4)
    found = objective.hessian(weights)
    change = found.plain_step(np.eye(objective.size))
    np.testing.assert_allclose(found.matrix, change.T @ hessian @ change, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("scale", [30, 1000])
def test_the_gradient_is_right_where_scaling_is_not_safe(scale):
    objective = problem_of(ll.CRF(EDGES), *toy_words(8)).objective
    weights = scale * np.random.default_rng(0).normal(size=objective.size)
    gradient = finite_differences(lambda w: objective.evaluate(w).loss, weights, 1e-3)
    np.testing.assert_allclose(objective.evaluate(weights).gradient, gradient, atol=1e-5)


@pytest.mark.parametrize("kind", [ll.CRF, ll.MEMM])
def test_single_precision_and_threads_agree_with_double(kind):
    X, y = toy_words(3000, labels=[f"L{i}" for i in range(11)])
    single, double = (problem_of(kind(), X, y, n_jobs=jobs).objective for jobs in (3, 1))
    assert double.refine() and single.dtype == np.float32
    weights = np.random.default_rng(0).normal(size=single.size)
    in_turn, expected = single.evaluate(weights), double.evaluate(weights)
    with single.threads:
        assert set(single.each(lambda *_: threading.get_ident())) - {threading.get_ident()}
        found = single.evaluate(weights)
    assert found.loss == in_turn.loss and np.array_equal(found.gradient, in_turn.gradient)
    assert found.loss == pytest.approx(expected.loss, rel=1e-6)
    np.testing.assert_allclose(found.gradient, expected.gradient, atol=0.02, rtol=1e-4)


@pytest.mark.parametrize("name", ["crf", "crf with edges", "memm", "binary and sparse", "multinomial and sparse"])
def test_random_draws_estimate_the_hessian(name):
    """Near the optimum. A run's own mean is not taken off, so the estimate errs upwards."""
    estimator, data = CASES[name]
    objective = problem_of(estimator, *data).objective
    weights = estimator.fit(*data).weights()["weight"]
    chosen = np.flatnonzero(np.arange(objective.size) % 5 != 1)
    lower = objective.fisher(weights, chosen, 500)
    estimate = lower + np.tril(lower, -1).T
    exact = finite_differences(lambda w: objective.evaluate(w).gradient, weights)[chosen][:, chosen]
    assert np.corrcoef(estimate.reshape(-1), exact.reshape(-1))[0, 1] > 0.9
    assert 0.9 < estimate.trace() / exact.trace() < 2.5


@pytest.mark.parametrize("name", ["crf", "crf with edges", "memm", "multinomial and sparse"])
def test_moving_an_invariant_group_changes_no_probability(name):
    estimator, (X, y) = CASES[name]
    objective = problem_of(estimator, X, y, None).objective
    weights, chosen = np.random.default_rng(0).normal(size=objective.size), np.arange(1, objective.size)
    groups = [chosen[group] for table in objective.layout.invariant_groups(chosen) for group in table]
    assert groups
    for group in groups:
        moved = weights + np.isin(np.arange(objective.size), group)
        assert objective.evaluate(moved).loss == pytest.approx(objective.evaluate(weights).loss)


@pytest.mark.parametrize("labels", [3, 17, 57, 64, 65, 140])
def test_sparse_weights_of_any_width_match_a_dense_product(labels):
    random = np.random.default_rng(labels)
    X = random.normal(size=(3 * labels, 30)) * (random.random((3 * labels, 30)) < np.geomspace(0.005, 0.9, 30))
    y = np.arange(len(X)) % labels
    objective = problem_of(ll.MaxEntClassifier(all_states=False), sparse.csr_array(X), y, None).objective
    weights = random.normal(size=objective.size)
    table = objective.layout.filled(weights)["matrix"]
    residual = softmax(X @ table.dense(), axis=1) - np.eye(labels)[y]
    np.testing.assert_allclose(objective.evaluate(weights).gradient, (X.T @ residual).flat[table.keys()], atol=1e-9)
