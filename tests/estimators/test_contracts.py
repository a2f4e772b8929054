"""What scikit-learn's tools, and users of them, take for granted."""

import enum
import pickle
from pathlib import Path

import numpy as np
import pytest
from reference import toy_rows, toy_words
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict

import loglinear as ll
from loglinear.registry import MODELS, imported
from loglinear.training import Options

WORDS = toy_words()
DOCUMENTS = [" ".join(words) for words in WORDS[0]], [labels[0] for labels in WORDS[1]]
RECORDS = [{"first": words[0], "length": len(words)} for words in WORDS[0]], DOCUMENTS[1]
SPANS = DOCUMENTS[0], [[(0, 2, label)] for label in DOCUMENTS[1]]
ESTIMATORS = [
    (ll.CRF(), WORDS),
    (ll.CRF(ll.ready_made("words")), WORDS),
    (ll.CRF([ll.Lexicon(["w1"]), ll.ready_made("characters")], class_weight={"A": 2}), WORDS),
    (ll.MEMM(ll.ready_made("words"), order=2, tag_dictionary=2), WORDS),
    (ll.HMM(interpolation=(1, 2, 3)), WORDS),
    (ll.LogisticRegression(), DOCUMENTS),
    (ll.LogisticRegression(C=3, l1_ratio=0.5), toy_rows()),
    (ll.MaxEntClassifier(ll.Table(bins=2, crosses=True)), RECORDS),
    (ll.MaxEntClassifier(ll.Text(values="frequency"), solver="perceptron", random_state=3), DOCUMENTS),
    (ll.NaiveBayes(alpha=0.5), DOCUMENTS),
    (ll.Extractor(ll.CRF(ll.ready_made("words")), r"\S+"), SPANS),
]


def weights_of(estimator):
    return getattr(estimator, "tagger_", estimator).weights()["weight"]


@pytest.mark.parametrize(("estimator", "data"), ESTIMATORS, ids=lambda each: type(each).__name__)
def test_a_clone_a_pickle_and_a_saved_copy_fit_alike(estimator, data):
    copies = [clone(estimator), pickle.loads(pickle.dumps(estimator))]
    estimator.fit(*data).save("model")
    copies += [pickle.loads(pickle.dumps(estimator)), ll.load("model"), clone(ll.load("model"))]
    for copy in copies:
        np.testing.assert_array_equal(weights_of(copy.fit(*data)), weights_of(estimator))


def test_a_version_1_model_keeps_the_penalty_of_its_ready_made_features():
    saved = Path(__file__).parents[1] / "saved" / "version-1"
    assert ll.load(saved / "extractor.model").model_.tagger.features.penalties == {"crf": 0.1}
    assert ll.load(saved / "memm.model").model_.features.penalties == {}


@pytest.mark.parametrize("make", [ll.LogisticRegression, ll.NaiveBayes, lambda: ll.NaiveBayes(kind="bernoulli")])
def test_a_class_of_no_weight_stays_a_class(make):
    X, y = toy_rows()
    model, without = make().fit(X, y, sample_weight=y != 1), make().fit(X[y != 1], y[y != 1])
    assert model.classes_.tolist() == [0, 1, 2] and model.predict_proba(X)[:, 1].max() < 1e-6
    assert np.mean(model.predict(X) == without.predict(X)) > 0.9


def test_ensembles_cope_with_a_class_of_no_weight():
    X, y = toy_rows()
    calibrated = CalibratedClassifierCV(ll.LogisticRegression(), cv=2).fit(X, y, sample_weight=1.0 * (y != 0))
    assert calibrated.predict_proba(X)[:, 0].max() < 0.05
    y[0] = 3
    assert BaggingClassifier(ll.LogisticRegression(), random_state=0).fit(X, y).predict_proba(X).shape == (80, 4)


@pytest.mark.parametrize("labels", [[2**63 + 1, -1], [2**64 + 1, 0], [2**63 + 1, 2**63 + 2], [True, False]])
def test_labels_come_back_as_they_were_given(labels):
    predicted = ll.MaxEntClassifier().fit([["a"], ["b"]], labels).predict([["a"], ["b"]]).tolist()
    assert repr(predicted) == repr(labels)
    assert repr(ll.CRF().fit([["a", "b"]], [labels]).classes_.tolist()) == repr(sorted(labels))


@pytest.mark.parametrize("base", [str, int])
@pytest.mark.parametrize("tagger", [ll.CRF(), ll.HMM(), ll.CRF(ll.Lexicon(["1"]))], ids=repr)
def test_a_member_of_an_enumeration_is_read_as_its_value(tagger, base):
    token = enum.Enum("Token", {"FIRST": base(1), "SECOND": base(2)}, type=base)
    plain = clone(tagger).fit([["1"], ["2"]], [["A"], ["B"]]).weights()
    found = clone(tagger).fit([[token.FIRST], [token.SECOND]], [["A"], ["B"]]).weights()
    assert list(found.rows()) == list(plain.rows())


def test_writing_to_a_copy_of_the_weights_fails():
    logistic, hmm = ll.LogisticRegression().fit(*toy_rows()), ll.HMM().fit(*WORDS)
    for array in (logistic.coef_, logistic.intercept_, hmm.start_, hmm.transitions_, hmm.emissions_):
        with pytest.raises(ValueError, match="read-only"):
            array[:] = 0


@pytest.mark.parametrize("cv", [KFold(3), LeaveOneOut()], ids=repr)
@pytest.mark.parametrize(("estimator", "data"), [(ll.CRF(), WORDS), (ll.HMM(), WORDS), (ll.Extractor(), SPANS)])
def test_cross_validated_predictions_of_sequences(estimator, data, cv):
    X, y = (part[:6] for part in data)
    predicted = cross_val_predict(estimator, X, y, cv=cv)
    for train, test in cv.split(X):
        model = clone(estimator).fit([X[i] for i in train], [y[i] for i in train])
        assert list(predicted[test]) == model.predict([X[i] for i in test])


def test_predicted_sequences_are_an_ordinary_list_to_numpy():
    predicted = ll.CRF().fit(*WORDS).predict([["w1", "w2"], ["w3", "w4"]])
    assert np.shape(predicted) == np.array(predicted).shape == (2, 2) and len(np.concatenate(predicted)) == 4


@pytest.mark.parametrize("name", MODELS)
def test_an_estimators_defaults_are_those_of_its_recipe_and_options(name):
    estimator, recipe = imported(MODELS[name].estimator)(), imported(MODELS[name].recipe)()
    assert estimator.to_recipe() == recipe
    assert name == "hmm" or Options.from_settings(vars(estimator)) == Options()
