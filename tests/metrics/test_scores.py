import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as peer

from loglinear.metrics import Matches, score_classes, score_spans, score_tags

TAG = st.sampled_from(["O", "B-X", "I-X", "B-Y", "I-Y"])


def spans_of(labels):
    spans = []
    for i, label in enumerate(labels):
        if i and label[0] == "I" and label[2:] == labels[i - 1][2:]:
            spans[-1][1] += 1
        elif label != "O":
            spans.append([i, i + 1, label[2:]])
    return spans


@given(st.lists(st.lists(st.tuples(TAG, TAG), max_size=5), max_size=5))
def test_tags_score_as_their_spans_do(pairs):
    gold, predicted = ([["B-X"], *([pair[side] for pair in row] for row in pairs)] for side in (0, 1))
    scores = score_tags(gold, predicted)
    assert scores.spans == score_spans(list(map(spans_of, gold)), list(map(spans_of, predicted)))
    assert scores.exact_match == np.mean([a == b for a, b in zip(gold, predicted, strict=True)])
    assert json.loads(json.dumps(scores.as_dict()))["f1"] == scores.f1


def test_span_counts():
    scores = score_spans([[(0, 2, "A"), (2, 4, "A")], []], [[(0, 2, "A"), (2, 4, "B")], []])
    assert scores.by_type == {"A": Matches(1, 1, 2), "B": Matches(0, 1, 0)}
    assert (scores.overall.f1, scores.exact_match) == (0.5, 0.5)


def test_plain_tags_and_unknown_words():
    scores = score_tags([[1, 2], [], [2, 3]], [[1, 2], [], [2, 2]], known=[[True, True], [], [False, False]])
    assert scores.spans is None
    assert scores.confusion.counts.tolist() == [[1, 0, 0], [0, 2, 0], [0, 1, 0]]
    assert scores.as_dict()["unknown_words"] == {"rate": 0.5, "known_right": 1.0, "unknown_right": 0.5}


def test_recall_of_unknown_words_in_segmentation():
    scores = score_tags([list("BESBE")], [list("BESSS")], characters=["北京的天气"], vocabulary={"的"})
    assert (scores.unknown_words.known_right, scores.unknown_words.unknown_right) == (1.0, 0.5)


def test_misaligned_tags_are_refused():
    with pytest.raises(ValueError, match="sequence 1 has 2"):
        score_tags([["a"], ["a", "b"]], [["a"], ["a"]])
    with pytest.raises(ValueError, match="list of sequences"):
        score_tags(["a"], ["a"])


@pytest.mark.parametrize("n_classes", [2, 4])
def test_class_scores_match_scikit_learn(n_classes):
    random = np.random.default_rng(0)
    gold, weights = random.integers(n_classes, size=99), random.random(99)
    table = random.dirichlet(np.ones(n_classes), 99)
    predicted = table.argmax(axis=1)
    scores = score_classes(gold, predicted, table, np.arange(n_classes), weights)
    scores = json.loads(json.dumps(scores.as_dict()))
    assert scores["accuracy"] == pytest.approx(peer.accuracy_score(gold, predicted, sample_weight=weights))
    assert scores["f1"] == pytest.approx(peer.f1_score(gold, predicted, average="macro", sample_weight=weights))
    assert scores["log_loss"] == pytest.approx(peer.log_loss(gold, table, sample_weight=weights))
    assert ("roc_auc" in scores) == (n_classes == 2)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("digits", [0, 1, 9])
def test_areas_match_scikit_learn_with_ties_and_zero_weights(digits, weighted):
    random = np.random.default_rng(0)
    gold, chances = random.integers(2, size=99), random.random(99).round(digits)
    weights = random.integers(3, size=99) * (chances < 0.95 if digits else 1) if weighted else None
    scores = score_classes(gold, gold.tolist(), np.column_stack([1 - chances, chances]), [0, 1], weights, 1)
    assert scores.roc_auc == pytest.approx(peer.roc_auc_score(gold, chances, sample_weight=weights))
    assert scores.pr_auc == pytest.approx(peer.average_precision_score(gold, chances, sample_weight=weights))
    assert scores.accuracy == 1


def test_the_areas_are_those_of_the_rarer_class_unless_another_is_named():
    random = np.random.default_rng(0)
    gold, chances = np.where(random.random(200) < 0.1, "fraud", "ok"), random.random(200)
    table = np.column_stack([chances, 1 - chances])
    for given_class, column, name in ((None, 0, "fraud"), ("ok", 1, "ok")):
        scores = score_classes(gold, gold, table, ["fraud", "ok"], positive=given_class)
        assert scores.positive == scores.as_dict()["positive"] == name
        assert scores.pr_auc == pytest.approx(peer.average_precision_score(gold == name, table[:, column]))
    with pytest.raises(ValueError, match="not among the classes"):
        score_classes(gold, gold, table, ["fraud", "ok"], positive="Fraud")


@pytest.mark.parametrize(("missed", "name"), [(["W-ORG"], "ORG"), (["MISC"], "MISC"), (["MISC", "MISC"], "MISC")])
def test_a_missed_entity_counts_however_it_is_spelt(missed, name):
    scores = score_tags([["B-PER", "O", *missed]], [["B-PER", "O", *["O"] * len(missed)]])
    assert scores.spans.by_type == {"PER": Matches(1, 1, 1), name: Matches(0, 0, 1)}


def test_neighbouring_whole_word_entities_are_two():
    tags = [["W-PER", "W-PER", "O"]]
    assert score_tags(tags, tags).spans.overall == Matches(2, 2, 2)


def test_a_corpus_with_no_entity_scores_as_in_conlleval():
    scores = score_tags([["O", "O"]], [["O", "O"]])
    assert (scores.accuracy, scores.f1) == (1, 0)


def test_a_class_the_model_never_saw():
    scores = score_classes(["a", "new"], ["a", "a"], [[1, 0], [1, 0]], ["a", "b"])
    assert scores.accuracy == 0.5 and 10 < scores.log_loss < 20 and scores.roc_auc is None
