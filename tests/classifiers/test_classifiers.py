import numpy as np
import pytest
from reference import toy_rows
from scipy import sparse
from sklearn import naive_bayes
from sklearn.utils.estimator_checks import parametrize_with_checks

import loglinear as ll


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [ll.LogisticRegression(), ll.MaxEntClassifier(), ll.NaiveBayes(), ll.NaiveBayes(kind="bernoulli")]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def as_dicts(X):
    return [{str(i): value for i, value in enumerate(row) if value} for row in X]


def as_lists(X):
    return [[str(i) for i, count in enumerate(row) for _ in range(count)] for row in X]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, as_dicts, as_lists])
@pytest.mark.parametrize(
    ("kind", "peer"), [("multinomial", naive_bayes.MultinomialNB), ("bernoulli", naive_bayes.BernoulliNB)]
)
def test_naive_bayes_is_scikit_learns_and_converts(kind, peer, form, tmp_path):
    X, y = toy_rows()
    X, weights = (3 * X).astype(int), np.linspace(0.5, 2, len(y))
    ours = ll.NaiveBayes(alpha=0.5, kind=kind).fit(form(X), y, weights)
    ours.to_maxent().save(tmp_path / "model")
    for model in (ours, ll.load(tmp_path / "model")):
        np.testing.assert_allclose(model.predict_proba(form(X)), peer(alpha=0.5).fit(X, y, weights).predict_proba(X))
    assert type(model) is ll.MaxEntClassifier


def test_maxent_has_one_vector_a_class():
    X, y = toy_rows(classes=2)
    maxent, logistic = (
        ll.MaxEntClassifier(c2=0.5).fit(as_dicts(X), y),
        ll.LogisticRegression(C=2, fit_intercept=False).fit(X, y),
    )
    assert maxent.n_weights_ == 2 * logistic.n_weights_ == 8
    np.testing.assert_allclose(maxent.predict_proba(as_dicts(X)), logistic.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("kind", [ll.LogisticRegression, ll.MaxEntClassifier, ll.NaiveBayes])
@pytest.mark.parametrize("classes", [2, 3])
def test_contributions_add_up_to_the_score(kind, classes):
    X, y = toy_rows(classes=classes)
    model = kind().fit(X, y)
    scores = (model.to_maxent() if kind is ll.NaiveBayes else model).decision_function(X)
    for row, score, label in zip(X[:9], scores, model.predict(X), strict=False):
        explained = model.explain(row)
        assert explained.prediction == label
        assert explained["contribution"].sum() == pytest.approx(np.abs(score) if classes == 2 else score.max())


@pytest.mark.parametrize("kind", [ll.LogisticRegression, ll.MaxEntClassifier, ll.NaiveBayes])
def test_top_features_and_their_html(kind):
    model = kind().fit([["<b>wet</b>", "day"], ["dry\x1b", "day"]] * 3, ["rain", "sun"] * 3)
    top = model.top_features(1)
    assert [row[:2] for row in top.rows()] == [("rain", "<b>wet</b>"), ("sun", "dry\x1b")]
    assert model.top_features(1, "sun")["feature"] == ["dry\x1b"]
    assert "&lt;b&gt;wet" in top._repr_html_() and "dry\\x1b" in str(top)
