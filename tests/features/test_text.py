import pickle
import re
import unicodedata
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import loglinear as ll
from benchmarks.corpora import reuters
from loglinear.features.base import Names
from loglinear.features.batch import Batch
from loglinear.features.vocabulary import Vocabulary

REVIEWS = ["Good, very good food", "not good", "bad food, not cheap", "", "very cheap"]

documents = st.lists(st.text("abB1_ \n,é中文の😀Ａ𠀀", max_size=14), min_size=1, max_size=5)
sizes = st.tuples(st.integers(1, 4), st.integers(1, 4)).map(sorted).map(tuple)


def fit(X, weights=None, **parameters):
    return ll.Text(**parameters).fitted(Batch.of_rows(X), None, weights)


def read(text, X):
    """Each row as a dict from terms to values."""
    names = Names(Vocabulary(growing=True), Vocabulary())
    nodes = text.encode(X if isinstance(X, Batch) else Batch.of_rows(X), names).nodes
    rows = [nodes.between(i, i + 1) for i in range(nodes.size)]
    assert all(len(set(row.ids)) == len(row.ids) for row in rows)
    return [dict(zip(names.nodes.names(row.ids), row.explicit_values(), strict=True)) for row in rows]


def slow_terms(document, words, characters):
    document = unicodedata.normalize("NFKC", document).lower()
    tokens = list(re.finditer(r"[^\W中文の𠀀]+|\S", document))
    spelt = []
    for token in tokens:
        attached = token.start() and set(document[token.start() - 1 : token.end()]) <= set("中文の𠀀")
        spelt.append(token[0] if attached else " " + token[0])

    def ngrams(units, shortest, longest):
        spans = [(i, i + n) for n in range(shortest, longest + 1) for i in range(len(units) - n + 1)]
        return ["".join(units[a:b]) for a, b in spans]

    terms = [term.lstrip() for term in ngrams(spelt, *words)]
    if words == (1, 1):
        terms += [term.lstrip() for term in ngrams(spelt, 2, 2) if " " not in term.lstrip()]
    if characters:
        terms += ["chars:" + term for term in ngrams(" ".join(document.split()), *characters)]
    return Counter(terms)


@given(documents, st.just((1, 1)) | sizes, st.none() | sizes)
def test_counts_are_those_of_a_slow_tokeniser(X, words, characters):
    text = fit(X, words=words, characters=characters, values="count")
    assert read(text, X) == [slow_terms(document, words, characters) for document in X]


@pytest.mark.parametrize(
    ("document", "terms"),
    [
        ("iPhone手机，好", "iphone 手 手机 机 , 好"),
        ("ไทย", "ไ ไท ท ทย ย"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("Cafe\u0301 CAFÉ\u00a0x\x00y", "café x y"),
        ("a\ud800b\udcff", "a ? b"),
    ],
)
def test_scripts(document, terms):
    assert read(fit([document], values="binary"), [document]) == [dict.fromkeys(terms.split(), 1)]


def test_case_can_be_kept_and_frequencies_add_up_to_one():
    text = fit(REVIEWS, values="frequency", lowercase=False)
    assert read(text, ["a A a b", ""]) == [{"a": 0.5, "A": 0.25, "b": 0.25}, {}]


@pytest.mark.parametrize("min_count", [1, 3])
def test_tfidf_is_scikit_learns(min_count):
    random = np.random.default_rng(0)
    X = [" ".join(f"w{n}" for n in random.zipf(1.3, random.integers(200))) for _ in range(800)]
    peer = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=min_count)
    expected, terms = peer.fit_transform(X), peer.get_feature_names_out()
    batch = Batch.of_rows(X)
    text = ll.Text(words=(1, 2), min_count=min_count).fitted(batch)
    first = read(text, batch)
    assert read(text, batch) == first
    for ours, theirs in zip(first, expected, strict=True):
        assert ours == pytest.approx(dict(zip(terms[theirs.indices], theirs.data, strict=True)))


def test_a_new_term_weighs_as_much_as_one_seen_once():
    (row,) = read(fit(REVIEWS), ["bad awful good"])
    assert row["awful"] == row["bad"] > row["good"]


@given(documents, st.data(), st.integers(1, 2))
def test_a_weight_is_that_many_copies(X, data, min_count):
    weights = [2, *(data.draw(st.integers(0, 3)) for _ in X)]
    X = ["a", *X]
    copies = [document for document, weight in zip(X, weights, strict=True) for _ in range(weight)]
    weighted = fit(X, np.array(weights), min_count=min_count)
    assert read(weighted, X) == read(fit(copies, min_count=min_count), X)


def test_documents_come_in_any_container():
    text = fit(REVIEWS)
    for X in (np.array(REVIEWS), pd.Series(REVIEWS), pd.DataFrame({"review": REVIEWS}), iter(REVIEWS)):
        assert read(text, X) == read(text, REVIEWS)
    assert read(text, []) == []


@pytest.mark.parametrize(
    ("X", "parameters", "message"),
    [
        (["a", None], {}, "row 1 is None"),
        ([["a", "b"]], {}, "a document must be a string"),
        ({"a": ["x"], "b": ["y"]}, {}, "one column of documents"),
        (REVIEWS, {"words": 2}, "words is 2"),
        (REVIEWS, {"characters": (3, 2)}, r"characters is \(3, 2\)"),
        (REVIEWS, {"words": (1, 11)}, "from 1 to 10"),
        (REVIEWS, {"words": None}, "both None"),
        (REVIEWS, {"values": "tf"}, "values is 'tf'"),
        (REVIEWS, {"min_count": 0.5}, "min_count is 0.5"),
        (REVIEWS, {"min_count": 9}, "no term is in min_count=9"),
    ],
)
def test_bad_input_is_named(X, parameters, message):
    with pytest.raises(ValueError, match=message):
        fit(X, **parameters)


def test_a_damaged_state_is_refused():
    state = fit(REVIEWS).state()
    for damage in ({"counts": state["counts"][1:]}, {"documents": -1}, {"parameters": {"words": [0, 1]}}):
        with pytest.raises(ValueError, match=r"do not fit|impossible|words is"):
            ll.Text.from_state(state | damage)


def test_parameters_follow_scikit_learn_and_a_pickle_holds_no_documents():
    text = fit(REVIEWS, words=(1, 2))
    assert repr(text) == "Text(words=(1, 2))"
    assert clone(text) == ll.Text((1, 2)) != text == pickle.loads(pickle.dumps(text))
    assert b"Good, very" not in pickle.dumps(text)
    before = read(text, REVIEWS)
    assert read(text.set_params(values="binary"), REVIEWS) == before


def test_a_model_that_drops_terms_predicts_the_same(tmp_path):
    model = ll.MaxEntClassifier(ll.Text(), c1=0.25).fit(REVIEWS, list("+--++"))
    model.save(tmp_path / "model")
    loaded = ll.load(tmp_path / "model")
    assert 0 < len(loaded.model_.names.nodes) < 7
    np.testing.assert_allclose(loaded.predict_proba(REVIEWS), model.predict_proba(REVIEWS))


def test_r8_is_classified_better_than_by_scikit_learns_defaults(corpora):
    train, test = reuters(corpora, "train"), reuters(corpora, "test")
    peer = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(*train)
    assert ll.MaxEntClassifier(ll.Text()).fit(*train).score(*test) > peer.score(*test)
