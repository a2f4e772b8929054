"""Embeddings and lexicons on a classifier's documents."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import loglinear as ll
from loglinear.features.batch import Batch
from loglinear.models import file
from loglinear.models.lexicons import with_lexicon

VECTORS = ll.Embeddings(["cat", "dog", "car", "bus", "e-mail"], [[1, 0], [0.9, 0], [0, 1], [0, 0.9], [4, 4]])
PETS = ll.Lexicon(["cat", "dog", "guinea pig"], "pet")
TEXTS, LABELS = ["I like my cat.", "I like my car."] * 3, ["pet", "other"] * 3


def test_a_document_has_the_mean_of_its_words_vectors():
    documents = ["Cat, cat and car!", "", "no such word", "an E-mail bus", "dog"]
    expected = [[2 / 3, 1 / 3], [0, 0], [0, 0], [2, 2.45], [0.9, 0]]
    for X in (documents, pd.DataFrame({"text": documents})):
        np.testing.assert_allclose(VECTORS.encode(Batch.of_rows(X), None).matrix, expected, rtol=1e-6)


def test_a_document_has_the_number_of_its_matches():
    model = ll.MaxEntClassifier(PETS).fit(TEXTS, LABELS)
    for text, term in [
        ("A dog, a guinea pig.", ("pet:match", 2)),
        ("A catalogue", ("pet:none", 1)),
        ("", ("pet:none", 1)),
    ]:
        assert [row[:2] for row in model.explain(text).rows()] == [term]


@pytest.mark.parametrize("kind", [ll.LogisticRegression, ll.MaxEntClassifier, ll.NaiveBayes])
@pytest.mark.parametrize("features", [VECTORS, PETS, [ll.Text(), VECTORS], [ll.Text(), PETS]])
def test_they_carry_over_to_words_that_training_lacked(kind, features, tmp_path):
    kind(features=features).fit(TEXTS, LABELS).save(tmp_path / "model")
    assert ll.load(tmp_path / "model").predict(["I like my dog.", "I like my bus."]).tolist() == ["pet", "other"]


@pytest.mark.parametrize("features", [VECTORS, PETS])
def test_a_state_of_version_1_takes_a_document_for_one_word(features, tmp_path):
    old = type(features).from_state({k: v for k, v in features.state().items() if k != "splits_documents"})
    weights = {("pet:S", "pet"): 1.0}
    model = ll.MaxEntClassifier.from_weights(weights, ["other", "pet"], old) if features is PETS else None
    state = (model or ll.MaxEntClassifier(features).fit(TEXTS, LABELS)).model_.state()
    del state["features"][0]["state"]["splits_documents"]
    file.write(tmp_path / "model", state)
    loaded = ll.load(tmp_path / "model")
    assert loaded.predict_proba(["my cat"]).tolist() == [[0.5, 0.5]]
    assert loaded.predict(["cat"]) == ["pet"]
    if features is PETS:
        assert with_lexicon(loaded.model_, "pet", ["hen"]).predict(["hen"]) == ["pet"]
    assert clone(loaded).fit(TEXTS, LABELS).predict(["my dog"]) == ["pet"]
