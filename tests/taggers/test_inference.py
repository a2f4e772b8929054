"""Each tagger's every answer, against enumeration from its weights by name."""

import functools
import itertools
import math
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import Enumeration, is_iob2, spans_in, toy_words
from scipy.special import logsumexp

import loglinear as ll

LABELS = ["B-X", "I-X", "O", "B-Y"]
NODES, EDGES = "U:%x[0,0]\nUnext:%x[1,0]\nB", "\nBword:%x[0,0]"
MAKERS = {
    "crf": lambda: ll.CRF(ll.Template(NODES)),
    "crf with edges": lambda: ll.CRF(ll.Template(NODES + EDGES)),
    "memm": lambda: ll.MEMM(ll.Template(NODES)),
    "memm with edges": lambda: ll.MEMM(ll.Template(NODES + EDGES)),
    "memm 2": lambda: ll.MEMM(ll.Template(NODES), order=2),
    "memm 2 with edges": lambda: ll.MEMM(ll.Template(NODES + EDGES), order=2, c2=0.1),
    "hmm": lambda: ll.HMM(1, tag_dictionary=False),
    "hmm 2": lambda: ll.HMM(2, tag_dictionary=False),
}


@functools.cache
def trained(name):
    return MAKERS[name]().fit(*toy_words(60, labels=LABELS))


def scorer(model, words):
    weight = defaultdict(float, {row[:3]: row[3] for row in model.weights().rows()})

    def local(path, t, label):
        before, previous = ("(start)", "(start)", *path)[t : t + 2]
        pair, triple = ("(transition)", previous, label), ("(transition)", (before, previous), label)
        if isinstance(model, ll.HMM):
            p = math.exp(weight[pair])
            if any(key[1] == (before, previous) for key in weight):
                share = model.interpolation_[2]
                p = (1 - share) * p + (share * math.exp(weight[triple]) if triple in weight else 0)
            emission = model.emissions_[list(model.classes_).index(label), model.symbols_.index(words[t])]
            return math.log(p * (emission or 1e-6 / sum(row.count(label) for row in toy_words(60, labels=LABELS)[1])))
        own = weight[f"U:{words[t]}", None, label] + weight[f"Unext:{[*words, '_B+1'][t + 1]}", None, label]
        return own + weight[pair] + weight[triple] + weight[f"Bword:{words[t]}", previous, label]

    @functools.cache
    def step(prefix, label):
        t = len(prefix)
        normaliser = logsumexp([local(prefix, t, each) for each in LABELS]) if isinstance(model, ll.MEMM) else 0
        return local(prefix, t, label) - normaliser

    return lambda path: sum(step(path[:t], label) for t, label in enumerate(path))


choices = st.none() | st.sampled_from(LABELS) | st.sets(st.sampled_from(LABELS), min_size=1)
tokens = st.lists(st.tuples(st.sampled_from([f"w{i}" for i in range(10)]), st.none() | choices), max_size=3)


@pytest.mark.parametrize("name", MAKERS)
@given(tokens=tokens, scheme=st.sampled_from([None, "iob2"]), forbidden=st.sampled_from([[], [("O", "B-Y")]]))
def test_every_answer_is_of_the_one_constrained_distribution(name, tokens, scheme, forbidden):
    model = trained(name).set_params(scheme=scheme, forbidden=forbidden)
    words, pins = [token[0] for token in tokens], [token[1] for token in tokens]
    score = scorer(model, words)

    def constrained(path):
        pinned = all(
            pin is None or label in (pin if isinstance(pin, set) else [pin])
            for label, pin in zip(path, pins, strict=True)
        )
        legal = (not scheme or is_iob2(path)) and not set(forbidden) & set(itertools.pairwise(path))
        return score(path) if pinned and legal else -math.inf

    truth = Enumeration(model.classes_, len(words), constrained)
    X, allowed = [["w1", "w2"], words, []], [None, pins, None]
    if not truth.scores:
        with pytest.raises(ValueError, match=r"sequence 1, token \d"):
            model.predict(X, allowed)
        return
    best = model.predict(X, allowed)
    assert truth.scores[tuple(best[1])] == pytest.approx(max(truth.scores.values()))
    assert model.log_partition(X, allowed)[1] == pytest.approx(truth.log_z, abs=1e-9)
    assert model.log_probability(X, best, allowed)[1] == pytest.approx(math.log(truth.p[tuple(best[1])]), abs=1e-9)
    marginals = truth.marginals()
    np.testing.assert_allclose(model.predict_proba(X, allowed)[1], marginals, atol=1e-9)
    np.testing.assert_allclose(model.edge_marginals(X, allowed)[1], truth.edge_marginals(), atol=1e-9)
    assert model.entropy(X, allowed)[1] == pytest.approx(truth.entropy(), abs=1e-9)
    truth.check_ranking(model.predict_nbest(X, 6, allowed)[1], 6)
    assert all(tuple(path) in truth.p for path in model.sample(X, 4, allowed=allowed)[1])
    spans = model.predict_spans(X, allowed)[1]
    assert [span[:3] for span in spans] == spans_in(best[1])
    for *span, probability in spans:
        assert probability == pytest.approx(truth.chance(lambda path, s=tuple(span): s in spans_in(path)), abs=1e-9)

    def right(path):
        return sum(marginals[t, truth.labels.index(label)] for t, label in enumerate(path))

    assert right(model.predict(X, allowed, "posterior")[1]) == pytest.approx(max(map(right, truth.p)))
    assert model.explain(words, best[1]).score == pytest.approx(score(tuple(best[1])), abs=1e-9)
    if words and "2" not in name and not any(pins):
        np.testing.assert_allclose(model.chain(words).marginals(), marginals, atol=1e-9)


@pytest.mark.parametrize("name", MAKERS)
def test_a_saved_model_answers_the_same(name, tmp_path):
    model, X = trained(name).set_params(scheme="iob2", forbidden=[("O", "O")]), [["w1", "Unseen", "w3"], []]
    model.save(tmp_path / "model")
    loaded = ll.load(tmp_path / "model")
    assert type(loaded) is type(model)
    assert loaded.predict_nbest(X, 5) == model.predict_nbest(X, 5)


@pytest.mark.parametrize("name", ["crf", "memm", "memm 2", "hmm", "hmm 2"])
def test_long_and_unknown_sentences_work(name):
    model = trained(name).set_params(scheme=None, forbidden=None)
    X = [["w1", "w4", "zzz", "w6"] * 25_000, ["?"], ["x", "y", "z"]]
    assert list(map(len, model.predict(X))) == [100_000, 1, 3]
    np.testing.assert_allclose(np.vstack(model.predict_proba(X)).sum(axis=1), 1, atol=1e-6)


@pytest.mark.parametrize(
    "make", [lambda: ll.MEMM(order=2), lambda: ll.MEMM(tag_dictionary=1), ll.HMM, lambda: ll.HMM(1)]
)
def test_pruning_never_loses_every_path(make):
    X, y = [["a", "b"], ["c"]] * 200, [["A", "B"], ["C"]] * 200
    model = make().fit(X, y).set_params(beam=1, forbidden=[("A", "C")])
    assert model.predict([["a", "b"]] * 3, [None, [None, "C"], ["C", "A"]])[::2] == [["A", "B"], ["C", "A"]]
    exact = model.set_params(beam=None).predict(X[:2])
    assert model.set_params(beam=9).predict(X[:2]) == exact == y[:2]


def test_a_tag_dictionary_holds_frequent_words_to_their_labels(tmp_path):
    ll.MEMM(tag_dictionary=2).fit([["a", "b", "a"]], [["A", "B", "A"]]).save(tmp_path / "model")
    frequent, rare = ll.load(tmp_path / "model").predict_proba([["a", "b"]])[0]
    assert frequent.tolist() == [pytest.approx(1), 0]
    assert rare.min() > 0


def test_an_memm_shows_label_bias_and_a_crf_does_not():
    X, y = [list("rib")] * 30 + [list("rob")] * 10, [[1, 2, 5]] * 30 + [[3, 4, 5]] * 10
    template = ll.Template("B:%x[0,0]\nB")
    assert ll.CRF(template, c2=0.01).fit(X, y).predict([list("rob")]) == [[3, 4, 5]]
    assert ll.MEMM(template, c2=0.01).fit(X, y).predict([list("rob")]) == [[1, 2, 5]]


@pytest.mark.parametrize("make", [ll.HMM, lambda: ll.MEMM(order=2, tol=1e-3)])
def test_second_order_with_300_labels(make):
    random = np.random.default_rng(0)
    y = random.integers(0, 300, (300, 10)).tolist()
    X = [[f"w{label}" for label in labels] for labels in y]
    assert make().fit(X, y).score(X[:50], y[:50]) > 0.95
