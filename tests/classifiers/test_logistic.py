import math
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from reference import toy_rows
from scipy import sparse
from sklearn import datasets, linear_model
from sklearn.metrics import log_loss

import loglinear as ll


def objective(model, X, y, C, l1_ratio=0):
    w = model.coef_.reshape(-1)
    return (
        log_loss(y, model.predict_proba(X), normalize=False)
        + (l1_ratio * abs(w).sum() + (1 - l1_ratio) * w @ w / 2) / C
    )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.csc_array, np.asfortranarray, pd.DataFrame])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [{"C": 2}, {"C": 0.5, "l1_ratio": 1}, {"l1_ratio": 0.5, "fit_intercept": False}, {"class_weight": "balanced"}],
)
def test_it_has_scikit_learns_coefficients(form, classes, options):
    if "class_weight" in options:
        pytest.importorskip("sklearn", "1.7", "it balances the classes without regard to sample weights")
    X, y = toy_rows(classes=classes)
    weights = np.linspace(0.5, 2, len(y))
    theirs = linear_model.LogisticRegression(solver="saga", tol=1e-9, max_iter=9999, **options)
    if "l1_ratio" in options and theirs.get_params().get("penalty") == "l2":  # Before 1.8 it ignores the ratio alone.
        theirs.set_params(penalty="elasticnet")
    theirs.fit(X, y, weights)
    ours = ll.LogisticRegression(**options).fit(form(X), y, weights)
    for name in ("coef_", "intercept_", "classes_", "n_features_in_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-4)
    np.testing.assert_allclose(ours.decision_function(form(X)), theirs.decision_function(X), atol=1e-4)


@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
@pytest.mark.parametrize("load", [datasets.load_breast_cancer, datasets.load_wine, datasets.load_digits])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_unscaled_data_reaches_the_optimum(load, form):
    X, y = load(return_X_y=True)
    theirs = linear_model.LogisticRegression(C=100, solver="newton-cholesky", tol=1e-11).fit(X, y)
    ours = ll.LogisticRegression(C=100).fit(form(X), y)
    assert ours.objective_ == pytest.approx(objective(ours, X, y, 100))
    assert ours.objective_ <= objective(theirs, X, y, 100) * (1 + 1e-5)


@pytest.mark.parametrize("shape", [(569, 30), (3000, 900)])
def test_l1_meets_its_conditions_of_optimality(shape):
    X, y = datasets.load_breast_cancer(return_X_y=True)
    if shape != X.shape:
        X = sparse.random_array(shape, density=0.05, random_state=0, format="csr")
        y = X @ np.random.default_rng(0).normal(size=shape[1]) > 0
    model = ll.LogisticRegression(C=3, l1_ratio=1, tol=1e-11).fit(X, y)
    residual, w = model.predict_proba(X)[:, 1] - y, model.coef_[0]
    slope = 3 * X.T @ residual
    assert abs(residual.sum()) < 1e-5 and np.abs(slope[w == 0]).max() <= 1 + 1e-4
    np.testing.assert_allclose(slope[w != 0], -np.sign(w[w != 0]), atol=1e-3)


@pytest.mark.parametrize(("width", "classes"), [(3, 2), (3, 4), (300, 8)])
def test_a_shift_of_the_columns_changes_nothing(width, classes):
    X, y = toy_rows(1500, width, classes)
    shifted = X + np.resize([1.7e9, 0, 2000], width)
    assert ll.LogisticRegression().fit(shifted, y).objective_ == pytest.approx(
        ll.LogisticRegression().fit(X, y).objective_, rel=1e-5
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_the_summary_is_statsmodels(classes, tmp_path):
    X, y = toy_rows(300, 3, classes)
    frame = pd.DataFrame(
        {"age": 100 * X[:, 0], "year": 2000 + X[:, 1], "town": np.array(list("cab"))[(3 * X[:, 2]).astype(int)]}
    )
    design = sm.add_constant(pd.get_dummies(frame, drop_first=True, prefix_sep="=").astype(float))
    theirs = (sm.Logit if classes == 2 else sm.MNLogit)(y, design).fit(disp=0)
    frame["months"] = 12 * frame["age"] + 3
    ll.LogisticRegression(C=math.inf).fit(frame, y).save(tmp_path / "model")
    summary = ll.load(tmp_path / "model").summary()
    assert (summary.collinear, summary.references) == (["months"], ["town=a"])
    ours = pd.DataFrame(summary).replace("intercept", "const").set_index(["class", "term"])
    ours = ours.loc[[(label, term) for label in range(1, classes) for term in design]]
    for name, values in {
        "coefficient": theirs.params,
        "std_error": theirs.bse,
        "z": theirs.tvalues,
        "p": theirs.pvalues,
    }.items():
        np.testing.assert_allclose(ours[name], np.asarray(values).T.reshape(-1), rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose(ours[["low", "high"]], np.asarray(theirs.conf_int()), rtol=1e-6)
    with pytest.raises(ValueError, match="unpenalised"):
        ll.LogisticRegression().fit(X, y).summary()


@pytest.mark.filterwarnings("ignore:.*before converging")
@pytest.mark.parametrize(
    "solver", ["auto", "lbfgs", "newton", "bfgs", "dfp", "cg", "gd", "sgd", "gis", "iis", "perceptron"]
)
@pytest.mark.parametrize(
    ("y", "separated"),
    [([0, 0, 0, 1, 1, 1], True), ([0, 0, 1, 0, 1, 1], True), ([0, 1, 0, 1, 2, 2], True), ([0, 1, 0, 1, 0, 1], False)],
)
def test_every_solver_reports_separation_alike(solver, y, separated):
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = ll.LogisticRegression(C=math.inf, solver=solver, max_iter=30).fit([[0], [1], [2], [2], [3], [4]], y)
    assert any(each.category is ll.SeparationWarning for each in caught) == separated
    if separated:
        with pytest.raises(ValueError, match="separation"):
            model.summary()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("solver", ["auto", "lbfgs", "cg", "sgd"])
@pytest.mark.parametrize("scale", [1e100, 1e-208, 1e300])
def test_extreme_values_end_in_a_result_or_an_error(scale, solver):
    """Beside huge values the penalty is nothing, and beside tiny ones it leaves only the intercepts."""
    X, y = toy_rows()
    unpenalised = linear_model.LogisticRegression(C=math.inf, tol=1e-10).fit(X, y)
    expected = unpenalised.predict_proba(X) if scale > 1 else np.tile(np.bincount(y) / len(y), (len(y), 1))
    try:
        model = ll.LogisticRegression(solver=solver, max_iter=200).fit(X * scale, y)
    except ValueError as error:
        assert "large" in str(error) and scale > 1
        return
    probabilities = model.predict_proba(X * scale)
    if model.converged_ or solver == "auto":
        np.testing.assert_allclose(probabilities, expected, atol=0.01 if solver == "sgd" else 1e-4)
    else:
        assert log_loss(y, probabilities) <= math.log(3) + 1e-12  # No worse than where it started.


def test_bad_input_is_named():
    frame = pd.DataFrame({"age": [1, 2, np.nan], "size": [1, 2, 3]})
    for X, y, weights, message in [
        (frame, [0, 1, 0], [0, 1, 1], "row 2, column 'age' is NaN"),
        (sparse.csr_array(frame.to_numpy()), [0, 1, 0], None, "row 2, column 0 is NaN"),
        (np.eye(2), ["a", "a"], None, "only one class, 'a'"),
        (np.eye(2), ["a", None], None, "row 1: the label is missing"),
        (np.eye(2), [0.5, 1], None, "continuous"),
    ]:
        with pytest.raises(ValueError, match=message):
            ll.LogisticRegression().fit(X, y, weights)


def test_columns_are_found_by_name():
    X, y = toy_rows()
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = ll.LogisticRegression().fit(frame, y)
    np.testing.assert_allclose(model.predict_proba(frame[list("dbca")]), model.predict_proba(X))
    with pytest.raises(ValueError, match=r"lacks the columns \['d'\]"):
        model.predict(frame[list("abc")])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_dense_matrix_is_not_copied(dtype):
    X, y = toy_rows(100_000, 100, 2)
    X = X.astype(dtype)
    ll.LogisticRegression().fit(X[:5000], y[:5000])
    tracemalloc.start()
    ll.LogisticRegression(n_jobs=2).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
