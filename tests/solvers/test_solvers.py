import functools
import itertools

import numpy as np
import pytest
from reference import problem_of, toy_items, toy_rows, toy_words
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import loglinear as ll


def flat(X, y):
    return list(itertools.chain(*X)), list(itertools.chain(*y))


FUNCTIONS = ll.Functions([lambda x, a, b, t: a == b, lambda x, a, b, t: (int(x[t][1:]) // 3 == "ABC".index(b)) / 2])
MODELS = {
    "binary": (ll.LogisticRegression(), toy_rows(classes=2)),
    "multinomial": (ll.LogisticRegression(), toy_rows()),
    "maxent": (ll.MaxEntClassifier(all_states=False), flat(*toy_items())),
    "memm": (ll.MEMM(order=2), toy_items()),
    "crf": (ll.CRF(), toy_items()),
    "crf of functions": (ll.CRF(FUNCTIONS), toy_words()),
}
SOLVERS = ["auto", "lbfgs", "newton", "bfgs", "dfp", "cg", "gd", "sgd", "gis", "iis"]


@functools.cache
def optimum(name, c1=0.0):
    """By SciPy. With c1, over weights that are not negative."""
    problem = problem_of(MODELS[name][0], *MODELS[name][1])
    slope, bounds = (
        problem.per_weight(c1),
        [(0 if c1 and i < problem.penalised else None, None) for i in range(problem.size)],
    )

    def function(weights):
        loss, gradient, _ = problem.evaluate(weights)
        return loss + slope @ weights, gradient + slope

    return minimize(function, np.zeros(problem.size), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-14).fun


def fitted(name, **options):
    estimator, data = MODELS[name]
    return clone(estimator).set_params(**options).fit(*data)


def never_worsens(model):
    return all(b.objective <= a.objective * (1 + 1e-12) for a, b in itertools.pairwise(model.history_))


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("name", MODELS)
def test_every_solver_reaches_the_optimum_of_every_model(name, solver):
    model = fitted(name, solver=solver)
    assert model.converged_
    assert model.objective_ == pytest.approx(optimum(name), rel=1e-4 if solver == "sgd" else 1e-5)
    assert solver == "sgd" or never_worsens(model)


@pytest.mark.parametrize("solver", ["bfgs", "dfp", "cg", "gd"])
def test_golden_sections(solver):
    assert fitted("maxent", solver=solver, line_search="golden").objective_ == pytest.approx(
        optimum("maxent"), rel=1e-5
    )


@pytest.mark.parametrize(("solver", "rate"), [("gd", 0.02), ("sgd", 0.05)])
def test_a_given_learning_rate(solver, rate):
    assert fitted("binary", solver=solver, learning_rate=rate).objective_ == pytest.approx(optimum("binary"), rel=1e-3)


@pytest.mark.parametrize("name", MODELS)
def test_the_two_l1_solvers_agree(name):
    penalty = (
        {"C": 1, "l1_ratio": 0.9} if isinstance(MODELS[name][0], ll.LogisticRegression) else {"c1": 0.5, "c2": 0.05}
    )
    newton, lbfgs = (fitted(name, solver=solver, **penalty) for solver in ("newton", "lbfgs"))
    assert newton.objective_ == pytest.approx(lbfgs.objective_, rel=1e-6)
    assert newton.weights().size == lbfgs.weights().size


@pytest.mark.parametrize("solver", ["gis", "iis"])
@pytest.mark.parametrize("name", ["maxent", "crf"])
def test_the_exponential_prior(name, solver):
    model = fitted(name, solver=solver, prior="exponential", c1=0.5, c2=1)
    assert model.objective_ == pytest.approx(optimum(name, 0.5), rel=1e-5)
    assert model.weights()["weight"].min() > 0 and never_worsens(model)


@pytest.mark.filterwarnings("ignore:.*before converging")
@pytest.mark.parametrize("solver", ["gis", "iis"])
def test_scaling_survives_zero_counts_and_wild_totals(solver):
    X = [{"a": 1e4, "b": 1e-4}, {"b": 1}, {}, {"c": 300, "a": 1}, {"b": 2}]
    model = ll.MaxEntClassifier(c2=0, solver=solver, max_iter=300).fit(X, [0, 1, 2, 1, 2])
    assert never_worsens(model) and np.isfinite(model.weights()["weight"]).all()
    assert model.objective_ < model.history_[0].objective - 1


def test_the_first_step_of_iis_solves_its_equation():
    X, y = [["a", "b"], ["a"], ["a"], ["a", "b"]], [0, 0, 0, 1]
    with pytest.warns(match="before converging"):
        weights = ll.MaxEntClassifier(c2=0, solver="iis", max_iter=1).fit(X, y).weights()["weight"]
    assert np.exp(weights[0]) + np.exp(2 * weights[0]) == pytest.approx(3, rel=1e-4)


@pytest.mark.parametrize("solver", ["lbfgs", "iis", "newton"])
@pytest.mark.parametrize("kind", [ll.CRF, ll.MEMM])
def test_without_a_penalty_expected_counts_are_the_observed(kind, solver):
    X, y = toy_words()
    counts = kind(FUNCTIONS, c2=0, solver=solver, tol=1e-12).fit(X, y).feature_counts(X, y)
    assert counts["observed"][counts["feature"].index("<lambda>[0]")] == sum(
        a == b for row in y for a, b in itertools.pairwise(row)
    )
    np.testing.assert_allclose(counts["expected"], counts["observed"], rtol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_the_perceptron_learns_and_follows_its_seed(name):
    data, model = MODELS[name][1], fitted(name, solver="perceptron")
    assert model.score(*data) > fitted(name).score(*data) - 0.15
    weights = [fitted(name, solver="perceptron", random_state=seed).weights()["weight"] for seed in (0, 1)]
    assert np.array_equal(model.weights()["weight"], weights[0]) and not np.array_equal(*weights)


@pytest.mark.parametrize(
    ("options", "X", "y", "message"),
    [
        ({"solver": "iis"}, [[{"a": -1}]], [["X"]], "negative"),
        ({"solver": "gis"}, [[["a"], ["b"]]], [["X", None]], "partial"),
        ({"solver": "bfgs"}, [[[str(i) for i in range(6000)]]], [["X"]], "square matrix"),
        ({"solver": "sgd", "c1": 1}, [[["a"]]], [["X"]], "L1"),
    ],
)
def test_an_impossible_pairing_names_a_solver_that_would_do(options, X, y, message):
    with pytest.raises(ValueError, match=f"{message}.*solver='lbfgs'"):
        ll.CRF(**options).fit(X, y)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ll.CRF(margin=0),
        lambda: ll.MEMM(order=2),
        lambda: ll.CRF(ll.Template("U:%x[0,0]\nU1:%x[1,0]\nB:%x[0,0]\nB")),
    ],
)
def test_the_matrix_of_frequent_features_saves_passes_and_changes_no_optimum(make, monkeypatch):
    X, y = toy_words(12_000, labels="ABCDEF")
    with_matrix, optimum = make().fit(X, y), make().set_params(tol=1e-7).fit(X, y).objective_
    monkeypatch.setattr("loglinear.solvers.lbfgs.block_size", lambda _: 0)
    without = make().fit(X, y)
    assert with_matrix.objective_ == pytest.approx(optimum, rel=3e-5)
    assert without.objective_ == pytest.approx(optimum, rel=3e-5)
    assert with_matrix.n_iter_ < 0.8 * without.n_iter_


@pytest.mark.parametrize("name", MODELS)
def test_sgd_whose_steps_are_too_short_to_move_has_not_converged(name):
    with pytest.warns(ConvergenceWarning, match="learning_rate"):
        assert not fitted(name, solver="sgd", learning_rate=1e-12).converged_
