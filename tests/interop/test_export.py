import numpy as np
import pycrfsuite
import pytest

import loglinear as ll
from loglinear.interop.opening import open_model, parse_model

SENTENCES = [["Ana", "Lee", "runs"], ["in", "São", "Paulo"], ["Tom"]]
LABELS = [["B-PER", "I-PER", "O"], ["O", "B-LOC", "I-LOC"], ["B-PER"]]


def assert_crfsuite_agrees(path, crf, X, items):
    tagger = pycrfsuite.Tagger()
    tagger.open(str(path))
    for sequence, labels, marginals in zip(items, crf.predict(X), crf.predict_proba(X), strict=True):
        assert tagger.tag(sequence) == list(map(str, labels))
        theirs = [[tagger.marginal(str(label), t) for label in crf.classes_] for t in range(len(sequence))]
        np.testing.assert_allclose(marginals, theirs, atol=1e-9)


@pytest.mark.parametrize("c1", [0.05, 1e6])  # The second leaves no weight at all.
def test_crfsuites_own_file_comes_back_byte_for_byte(train, c1, tmp_path):
    original = train(pycrfsuite, {"c1": c1})[1]
    assert ll.convert(original, tmp_path / "copy") == []
    assert (tmp_path / "copy").read_bytes() == original.read_bytes()


def test_crfsuite_opens_our_model(data, tmp_path):
    crf = ll.CRF(c1=0.1).fit(*data)
    assert ll.convert(crf, tmp_path / "m") == []
    assert_crfsuite_agrees(tmp_path / "m", crf, data[0], data[0])


def test_templates_and_constraints_are_reported(tmp_path):
    crf = ll.CRF("words", iobes=False, forbidden=[("O", "O")]).fit(SENTENCES, LABELS)
    template, scheme, forbidden = ll.convert(crf, tmp_path / "m")
    assert "template" in template and "iob2" in scheme and "forbidden" in forbidden
    items = [ll.ready_made("words").attributes(tokens) for tokens in SENTENCES]
    assert_crfsuite_agrees(tmp_path / "m", crf.set_params(scheme=None, forbidden=None), SENTENCES, items)


def test_iobes_states_are_exported_with_their_constraints(tmp_path):
    crf = ll.CRF().fit(SENTENCES, LABELS)
    assert "IOBES states" in ll.convert(crf, tmp_path / "m")[-1]
    tagger = pycrfsuite.Tagger()
    tagger.open(str(tmp_path / "m"))
    for tokens in [*SENTENCES, ["Lee"], ["São"], ["Paulo", "Ana"]]:
        chain = crf.chain(tokens)
        assert tagger.tag(ll.ready_made("words").attributes(tokens)) == [crf.states_[s] for s in chain.viterbi()]
        theirs = [[tagger.marginal(state, t) for state in crf.states_] for t in range(len(tokens))]
        np.testing.assert_allclose(chain.marginals(), theirs, atol=1e-9)


def test_dense_features_become_attributes(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(6, 2))
    X = [[{"v": vector, "bias": 1} for vector in vectors]]
    crf = ll.CRF().fit(X, [[0, 1, 1, 0, 2, 1]])
    dense, labels = ll.convert(crf, tmp_path / "m")
    assert "'v[0]'" in dense and "strings" in labels
    assert_crfsuite_agrees(tmp_path / "m", crf, X, [[{"v[0]": a, "v[1]": b, "bias": 1} for a, b in vectors]])


def test_to_our_own_format(wapiti_bytes, tmp_path):
    model = parse_model(wapiti_bytes)
    assert ll.convert(model, tmp_path / "m", to="loglinear") == []
    np.testing.assert_array_equal(
        open_model(tmp_path / "m").predict_proba([["é", "Y"]]), model.predict_proba([["é", "Y"]])
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ll.CRF(ll.Template("U:%x[0,0]\nB:%x[0,0]")).fit(SENTENCES, LABELS), "depend on the input"),
        (lambda: ll.CRF(buckets=64).fit(SENTENCES, LABELS), "hashed"),
        (lambda: ll.CRF().fit([["a\0", "b"]], [["A", "B"]]), "NUL"),
        (lambda: parse_model(b"solver_type L2R_LR nr_class 1 label 1 nr_feature 1 bias -1 w 1\n"), "CRFs only"),
        (ll.CRF, "not fitted"),
        (dict, "expected a fitted model"),
    ],
)
def test_a_refusal_leaves_the_earlier_file(make, message, tmp_path):
    (tmp_path / "m").write_text("earlier")
    with pytest.raises(ValueError, match=message):
        ll.convert(make(), tmp_path / "m")
    assert (tmp_path / "m").read_text() == "earlier"
