"""A word's other occurrences in its document."""

import numpy as np
import pytest

import loglinear as ll
from loglinear.features.batch import batches


def stories(count, seed=0, case=str.title):
    """Each document shows what its name is in one sentence, and repeats the name in another that gives no sign."""
    random, X, y = np.random.default_rng(seed), [], []
    for kind in random.choice(["PER", "LOC"], count):
        name = case("".join(random.choice(list("abcdefghijklmnop"), 7)))
        X += [[{"PER": "mister", "LOC": "near"}[kind], name], ["we", "saw", name]]
        y += [["O", f"B-{kind}"], ["O", "O", f"B-{kind}"]]
    return X, y, np.arange(count).repeat(2)


@pytest.fixture(scope="module")
def crf():
    X, y, documents = stories(150)
    return ll.CRF().fit(X, y, documents=documents)


@pytest.mark.parametrize(("kind", "case"), [(ll.CRF, str.title), (ll.MEMM, str.title), (ll.CRF, str.lower)])
def test_a_name_is_known_by_its_other_occurrence(kind, case, tmp_path):
    (X, y, documents), (test, gold, ids) = stories(150, 0, case), stories(50, 1, case)
    kind().fit(iter(X), iter(y), documents=iter(documents)).save(tmp_path / "m")
    model = ll.load(tmp_path / "m")
    assert model.score(test, gold, documents=ids) > 0.98
    assert model.score(test[1::2], gold[1::2]) < 0.9
    assert model.score(test[::2], gold[::2]) == 1


def test_nothing_outside_a_document_matters(crf):
    X, _, documents = stories(3000, 2)
    X += [["near", X[0][1]]] * 3
    documents = [*map(str, documents), None, float("nan"), "other"]
    together, order = crf.predict_proba(X, documents=documents), np.random.default_rng(0).permutation(len(X))
    shuffled = crf.predict_proba([X[at] for at in order], documents=[documents[at] for at in order])
    streamed = crf.predict_proba(iter(X), documents=iter(documents))
    np.testing.assert_allclose(np.vstack(shuffled), np.vstack([together[at] for at in order]), atol=1e-12)
    np.testing.assert_allclose(np.vstack(streamed), np.vstack(together), atol=1e-12)
    np.testing.assert_allclose(np.vstack(crf.predict_proba(X[:2], documents=[0, 0])), np.vstack(together[:2]))
    np.testing.assert_allclose(np.vstack(crf.predict_proba(X[-3:])), np.vstack(together[-3:]))


def test_tuning_keeps_a_document_in_one_fold():
    X, y, _ = stories(40)
    X, y = ([each for each in side[1::2] for _ in range(6)] for side in (X, y))
    parted, whole = (ll.CRF().tune(X, y, c2=1, documents=ids) for ids in (None, np.arange(40).repeat(6)))
    assert parted.tuning_["error"][0] < 0.05 and whole.tuning_["error"][0] > 0.25


def test_batches_end_between_documents():
    def sizes(documents):
        return [len(batch.documents) for batch in batches([["a"]] * 6, 1, documents)]

    assert sizes(list("aabbbc")) == sizes(iter("aabbbc")) == [2, 3, 1]
    assert sizes(list("abacdd")) == [3, 1, 2] and sizes([None] * 6) == [1] * 6


def test_an_explanation_shows_the_document(crf):
    X, y, _ = stories(1, 3)
    explained = crf.explain(X[1], document=X)
    assert explained.prediction == y[1] and f"Uelsewhere-1lower:{X[0][0]}" in explained["feature"]
    assert explained.score == pytest.approx(crf.model_.path_scores(X, y, [0, 0])[1])


def test_an_extractors_long_text_is_a_document():
    def texts(count, seed):
        X, y, _ = stories(count, seed)
        made = [" ".join([*X[at], *["and"] * 64, *X[at + 1]]) for at in range(0, len(X), 2)]
        return made, [[(len(text) - 7, len(text), labels[1][2:])] for text, labels in zip(made, y[::2], strict=True)]

    assert ll.Extractor().fit(*texts(150, 0)).score(*texts(30, 1)) > 0.95


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ([0], "X has 2 sequences but documents has 1"),
        ("ab", "an id for each sequence"),
        ([[0], [1]], "of sequence 0 must be a string or a number"),
        (range(3), "documents has 3"),
    ],
)
def test_bad_documents_are_refused(crf, documents, message):
    X, y, _ = stories(1)
    with pytest.raises(ll.InputError, match=message):
        ll.CRF().fit(X, y, documents=documents)
    with pytest.raises(ll.InputError, match=message):
        crf.predict(X, documents=documents)


@pytest.mark.parametrize(("count", "message"), [(1, "ends after 1"), (3, "more ids than")])
def test_an_iterator_of_the_wrong_length_is_refused(crf, count, message):
    with pytest.raises(ll.InputError, match=message):
        crf.predict([["a"], ["b"]], documents=iter(range(count)))
