"""Columns far from zero, such as dates, reach the optimum that the same columns reach once centred."""

import math

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

import loglinear as ll

CATEGORIES = 3000
OFFSETS = {"dates": (20240101, 1), "seconds": (1.7e9, 86400), "nanoseconds": (1.7e18, 8.64e13)}


def days_and_labels(count=4000, classes=2):
    random = np.random.default_rng(0)
    category, day = random.integers(0, CATEGORIES, count), random.integers(0, 28, count)
    y = (random.random(count) < expit(random.normal(0, 0.5, CATEGORIES)[category] + 0.8 * (day - 13.5))).astype(int)
    return category, day - 13.0, y + (day + random.normal(0, 2, count) > 22) * (classes - 2)


def rows(form, category, column):
    if form == "dicts":
        return [{"category": str(c), "day": value} for c, value in zip(category, column.tolist(), strict=True)]
    if form == "dense":
        return np.column_stack([np.eye(5)[category % 5], column])
    return sparse.hstack([sparse.eye_array(CATEGORIES, format="csr")[category], column[:, None]], format="csr")


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 1}, {"solver": "lbfgs"}], ids=str)
@pytest.mark.parametrize(
    ("form", "kind", "classes"),
    [("sparse", "dates", 2), ("dicts", "seconds", 3), ("dense", "nanoseconds", 2), ("sparse", "seconds", 2)],
)
def test_an_offset_changes_only_the_intercept(form, kind, classes, options):
    (category, day, y), (offset, unit) = days_and_labels(classes=classes), OFFSETS[kind]
    far, near = (rows(form, category, day * unit + each) for each in (offset, 0))
    model, centred = (ll.LogisticRegression(**options).fit(X, y) for X in (far, near))
    assert model.converged_ and model.objective_ == pytest.approx(centred.objective_, rel=3e-5)
    np.testing.assert_allclose(model.predict_proba(far), centred.predict_proba(near), atol=0.02)


def test_held_out_data_and_warm_starts_share_the_centring():
    category, day, y = days_and_labels(600)
    far, near = (rows("dense", category, day + each) for each in (20240101, 0))
    model, centred = (ll.LogisticRegression().tune(X, y, c2=[1, 0.1]) for X in (far, near))
    np.testing.assert_allclose(model.tuning_["loss"], centred.tuning_["loss"], rtol=1e-3)
    optimum = model.objective_
    model.set_params(warm_start=True).fit(far, y, dev=(far, y))
    assert model.history_[0].objective == pytest.approx(optimum)
    assert model.history_[0].dev_error == pytest.approx(1 - centred.score(near, y), abs=0.005)


def test_the_summary_is_of_the_column_as_it_was_given():
    statsmodels = pytest.importorskip("statsmodels.api")
    _, day, y = days_and_labels(600)
    X = (day + 2000)[:, None]
    expected = statsmodels.Logit(y, statsmodels.add_constant(X)).fit(disp=0)
    for given in (X, sparse.csr_array(X)):
        table = ll.LogisticRegression(C=math.inf).fit(given, y).summary()
        np.testing.assert_allclose([table["coefficient"], table["std_error"]], [expected.params, expected.bse], 1e-5)


@pytest.mark.filterwarnings("ignore:.*before converging")
@pytest.mark.parametrize("solver", ["auto", "lbfgs", "cg", "gd"])
def test_with_no_intercept_a_fit_reaches_the_optimum_or_says_that_it_has_not(solver):
    category, day, y = days_and_labels(500)
    start = np.full(len(y), 20240101.0)
    X = sparse.hstack([rows("sparse", category, start + day), start[:, None]], format="csr")
    # Turning two columns by 45 degrees changes neither the scores nor the L2 penalty.
    turned = sparse.hstack([rows("sparse", category, day / 2**0.5), (2 * start + day)[:, None] / 2**0.5], format="csr")
    optimum = ll.LogisticRegression(fit_intercept=False, solver="lbfgs").fit(turned, y).objective_
    model = ll.LogisticRegression(fit_intercept=False, solver=solver, max_iter=300).fit(X, y)
    assert model.converged_ == (model.objective_ < optimum * (1 + 1e-4))
    assert model.converged_ or solver != "auto"
