"""Spans by their probability, and choosing by span F1."""

import itertools
from collections import Counter

import numpy as np
import pytest

import loglinear as ll
from loglinear.chain.schemes import SpanRules


def noisy_corpus(count=80, seed=0):
    random, pieces = np.random.default_rng(seed), [["O"], ["O"], ["B-X"], ["B-X", "I-X"], ["B-Y", "I-Y"]]
    y = [[label for at in random.integers(5, size=3) for label in pieces[at]] for _ in range(count)]
    return [[random.choice([label[-1].lower(), "a", "b"]) for label in own] for own in y], y


MODELS = [ll.CRF(), ll.CRF(iobes=False), ll.CRF(iobes=False, scheme=None), ll.MEMM(order=2), ll.HMM()]


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_the_spans_are_the_likeliest_that_do_not_overlap(model):
    model, X = model.fit(*noisy_corpus()), [["a", "x", "b", "y"], [], ["b"], ["b", "a", "a"]]
    labels = model.classes_.tolist()
    rules, chances = SpanRules(labels), [Counter() for _ in X]
    for tokens, own in zip(X, chances, strict=True):
        paths = list(itertools.product(labels, repeat=len(tokens)))
        for path, chance in zip(paths, np.exp(model.log_probability([tokens] * len(paths), paths)), strict=True):
            for first, stop, kind in zip(*rules.find([labels.index(x) for x in path], [0, len(path)]), strict=True):
                own[rules.types[kind], first, stop] += chance
    for threshold in (0.001, 0.05, 0.3, 0.6, 1):
        for found, own in zip(model.predict_spans(X, threshold=threshold), chances, strict=True):
            kept = {}
            for span, chance in own.most_common():
                if chance >= threshold and all(span[2] <= other[1] or other[2] <= span[1] for other in kept):
                    kept[span] = chance
            assert {span[:3]: span.probability for span in found} == pytest.approx(kept)
            assert [span.start for span in found] == sorted(span.start for span in found)


def test_a_models_own_threshold_rules_every_prediction_and_is_saved(tmp_path):
    X, y = noisy_corpus()
    plain = ll.CRF().fit(X, y)
    ll.CRF(threshold=0.1).fit(X, y).save(tmp_path / "m")
    model, eager = ll.load(tmp_path / "m"), plain.predict_spans(X, threshold=0.1)
    assert model.threshold == 0.1 and model.predict_spans(X) == eager
    assert sum(map(len, eager)) > sum(map(len, plain.predict_spans(X)))
    starts = [[t for t, label in enumerate(own) if label[0] == "B"] for own in model.predict(X)]
    assert starts == [[span.start for span in own] for own in eager]
    assert model.set_params(threshold=None).predict(X) == plain.predict(X)


def test_dev_data_goes_by_span_f1():
    (X, y), dev = noisy_corpus(), noisy_corpus(seed=1)
    for model in (ll.CRF().fit(X, y, dev=dev), ll.MEMM().fit(X, y, dev=dev), ll.CRF(threshold=0.2).fit(X, y, dev=dev)):
        least = min(step.dev_error for step in model.history_)
        assert least == pytest.approx(1 - ll.score_tags(dev[1], model.predict(dev[0])).f1)


def test_tuning_chooses_the_threshold_and_keeps_the_margin(tmp_path):
    X, y = noisy_corpus()
    model = ll.CRF().tune(X, y, c2=[0.3, 1], threshold=[0.35, 0.999])
    assert (model.threshold, model.margin) == (0.35, 6) and set(model.tuning_["threshold"]) == {0.35}
    assert ll.CRF(**model.get_params()).fit(X, y).objective_ == pytest.approx(model.objective_)
    model.save(tmp_path / "m")
    assert ll.load(tmp_path / "m").threshold == 0.35
    assert ll.CRF().tune(X, y, c2=1, threshold=[0.999]).tuning_["error"][0] > 0.9


def test_an_extractor_takes_a_threshold():
    X, y = noisy_corpus()
    texts = list(map(" ".join, X))
    spans = [[(2 * t, 2 * t + 1, label[2:]) for t, label in enumerate(own) if label != "O"] for own in y]
    extractor = ll.Extractor().tune(texts, spans, c2=1, threshold=[0.3])
    low, saved, high = (list(itertools.chain(*extractor.predict(texts, threshold))) for threshold in (0.05, None, 0.7))
    assert len(low) > len(saved) > len(high) > 0 and extractor.tagger.threshold == 0.3
    assert min(span.probability for span in saved) >= 0.3 > min(span.probability for span in low)


@pytest.mark.parametrize("threshold", [0, 1.5, -1, float("nan"), "high", True])
def test_a_threshold_must_be_a_probability(threshold):
    with pytest.raises(ll.InputError, match="threshold must be a probability"):
        ll.CRF().fit([["a"]], [["B-X"]]).predict_spans([["a"]], threshold=threshold)


def test_a_threshold_needs_spans():
    with pytest.raises(ValueError, match="do not mark spans"):
        ll.CRF(threshold=0.5).fit([["a", "b"]], [["DT", "NN"]])
    with pytest.raises(ll.InputError, match="only for labels that mark spans"):
        ll.CRF().tune([["a", "b"]] * 3, [["DT", "NN"]] * 3, threshold="auto")
