"""IOBES states inside a tagger, held to the enumeration of the user's own labels."""

import itertools
import pickle

import numpy as np
import pytest
from reference import finite_differences, problem_of

import loglinear as ll
from loglinear.chain.recoding import Recoding
from loglinear.chain.schemes import SpanRules, scheme_masks

SCHEMES = {
    "iob2": ["B-X", "B-Y", "I-X", "O"],
    "iob1": ["B-X", "I-X", "I-Y", "O"],
    "iobes": ["B-X", "E-X", "I-X", "O", "S-X"],
}


def is_legal(masks, path):
    first, pairs, last = masks
    return first[path[0]] and last[path[-1]] and all(pairs[step] for step in itertools.pairwise(path))


def legal(masks, length):
    return [path for path in itertools.product(range(len(masks[0])), repeat=length) if is_legal(masks, path)]


def corpus(scheme, count=60):
    random, labels = np.random.default_rng(0), SCHEMES[scheme]
    paths = [path for length in (1, 2, 3, 4) for path in legal(scheme_masks(scheme, labels), length)]
    y = [[labels[label] for label in paths[at]] for at in random.integers(len(paths), size=count)]
    return [[random.choice([label[-1].lower(), "a", "b"]) for label in own] for own in y], y


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("length", [1, 2, 4])
def test_paths_of_labels_and_of_states_match_one_to_one(scheme, length):
    recoding, starts = Recoding(scheme, SCHEMES[scheme]), np.array([0, length])
    of_labels = legal(scheme_masks(scheme, recoding.labels), length)
    of_states = legal(recoding.masks(), length)
    assert sorted(tuple(recoding.label_of_state[list(path)]) for path in of_states) == of_labels
    for path in of_states:
        labels = recoding.label_of_state[list(path)]
        assert tuple(recoding.states_of(labels, starts)[0]) == path
        spans = np.column_stack(SpanRules(recoding.labels).find(labels, starts))
        assert np.array_equal(np.column_stack(recoding.span_rules.find(path, starts)), spans)
        assert np.array_equal(SpanRules(recoding.labels).path_of(spans, starts, scheme), labels)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_unknown_labels_leave_exactly_the_paths_that_agree(scheme):
    recoding = Recoding(scheme, SCHEMES[scheme])
    paths = np.array(legal(recoding.masks(), 3))
    for path, is_hidden in itertools.product(paths, itertools.product([False, True], repeat=3)):
        labels = np.where(is_hidden, -1, recoding.label_of_state[path])
        states, choices = recoding.states_of(labels, np.array([0, 3]))
        allowed = np.arange(len(recoding.states)) == states[:, None]
        allowed[states < 0] = choices
        agree = ((recoding.label_of_state[paths] == labels) | is_hidden).all(axis=1)
        assert np.array_equal(allowed[np.arange(3), paths].all(axis=1), agree)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("model", [ll.CRF(), ll.MEMM(iobes=True), ll.MEMM(iobes=True, order=2)], ids=repr)
def test_every_answer_is_in_the_users_labels_and_exact(scheme, model):
    model = pickle.loads(pickle.dumps(model.fit(*corpus(scheme))))
    tokens, labels = ["x", "a", "y"], SCHEMES[scheme]
    assert model.classes_.tolist() == labels and model.scheme_ == scheme and model.model_.recoding
    paths = list(itertools.product(labels, repeat=3))
    chances = np.exp(model.log_probability([tokens] * len(paths), paths))
    ids = np.searchsorted(labels, paths)
    assert [bool(p) for p in chances] == [is_legal(scheme_masks(scheme, labels), path) for path in ids]
    assert chances.sum() == pytest.approx(1)
    marks = ids[:, :, None] == np.arange(len(labels))
    marginals = np.einsum("p,ptl->tl", chances, marks)
    np.testing.assert_allclose(model.predict_proba([tokens])[0], marginals, atol=1e-12)
    pairs = np.einsum("p,pti,ptj->tij", chances, marks[:, :-1], marks[:, 1:])
    np.testing.assert_allclose(model.edge_marginals([tokens])[0], pairs, atol=1e-12)
    assert model.predict([tokens]) == [list(paths[chances.argmax()])]
    expected_right = np.where(chances > 0, (marks * marginals).sum(axis=(1, 2)), -1)
    assert model.predict([tokens], decode="posterior") == [list(paths[expected_right.argmax()])]
    assert [p for _, p in model.predict_nbest([tokens], 4)[0]] == pytest.approx(sorted(chances)[:-5:-1])
    pinned = chances * np.isin(ids[:, 1], [0, 2])
    assert model.predict([tokens], [[None, {labels[0], labels[2]}, None]]) == [list(paths[pinned.argmax()])]
    explained = model.explain(tokens)
    assert set(explained["label"]) == set(explained.prediction)
    assert explained.score == pytest.approx(model.model_.path_scores([tokens], [explained.prediction])[0])
    assert set(model.top_features()["label"]) == set(model.weights()["label"]) == set(labels)


def test_the_scheme_of_the_file_makes_no_difference():
    X, iob2 = corpus("iob2")
    rules, starts = SpanRules(SCHEMES["iob2"]), np.cumsum([0, *map(len, X)])
    spans = np.column_stack(rules.find(np.searchsorted(SCHEMES["iob2"], np.concatenate(iob2)), starts))
    labels = ["B-X", "E-X", "I-X", "O", "S-X", "S-Y"]
    flat = np.take(labels, SpanRules(labels).path_of(spans, starts, "iobes"))
    found = [ll.CRF().fit(X, y).predict_spans(X) for y in (iob2, np.split(flat, starts[1:-1]))]
    first, second = ([span for own in each for span in own] for each in found)
    assert [span[:3] for span in first] == [span[:3] for span in second]
    assert [span.probability for span in first] == pytest.approx([span.probability for span in second], abs=1e-3)


@pytest.mark.parametrize("hidden", [False, True])
def test_the_gradient_under_constraints_and_a_margin(hidden):
    X, y = corpus("iob1", 12)
    y = [[None if hidden and t == 1 else label for t, label in enumerate(own)] for own in y]
    problem = problem_of(ll.CRF(ll.Template("U:%x[0,0]\nB"), iobes=True, margin=2, scheme="iob1"), X, y)
    point = np.random.default_rng(0).normal(size=problem.size)
    expected = finite_differences(lambda weights: problem.evaluate(weights).loss, point)
    np.testing.assert_allclose(problem.evaluate(point).gradient, expected, atol=1e-5)


def test_a_given_penalty_keeps_its_plain_meaning():
    X, y = corpus("iob2")
    crf = ll.CRF(c2=0.5).fit(X, y)
    penalty = 0.5 * np.square(crf.weights()["weight"]).sum()
    assert crf.objective_ == pytest.approx(penalty - crf.log_probability(X, y).sum())
    assert (crf.model_.record.margin, ll.CRF().fit(X, y).model_.record.margin) == (None, 6)
    assert ll.CRF(ll.Template("U:%x[0,0]\nB")).fit(X, y).states_ == SCHEMES["iob2"]


def test_a_warm_start_keeps_the_states_and_the_margin(tmp_path):
    X, y = corpus("iob2")
    ll.CRF().fit(X, y).save(tmp_path / "m")
    first, again = ll.load(tmp_path / "m"), ll.load(tmp_path / "m").set_params(warm_start=True).fit(X, y)
    assert again.history_[0].objective == pytest.approx(first.objective_, rel=1e-6)
    grown = first.partial_fit([["z", "z"]] * 5, [["B-Z", "I-Z"]] * 5)
    assert grown.predict([["z", "z"]]) == [["B-Z", "I-Z"]] and grown.score(X, y) > 0.9 * again.score(X, y)
    with pytest.raises(ll.InputError, match="iobes cannot change"):
        again.set_params(iobes=False).fit(X, y)


def test_slips_are_read_as_conlleval_reads_them():
    X, y = [["a", "x"]] * 40 + [["b", "q"]], [["O", "B-X"]] * 40 + [["O", "I-X"]]
    assert ll.CRF().fit(X, y).predict([["b", "q"]]) == [["O", "B-X"]]


def test_weights_and_dictionaries_of_labels_reach_their_states():
    X, y = corpus("iob2")
    plain, eager = (ll.CRF(class_weight=each).fit(X, y).predict(X) for each in (None, {"B-Y": 1000}))
    assert np.concatenate(eager).tolist().count("B-Y") > np.concatenate(plain).tolist().count("B-Y")
    memm = ll.MEMM(iobes=True, tag_dictionary=1).fit(X, y)
    assert memm.predict_proba([["y", "o"]])[0].round(9).tolist() == [[0, 1, 0, 0], [0, 0, 0, 1]]


def test_a_segmenter_of_two_labels_cuts_by_its_states():
    words = ["北京", "我", "天安门", "爱"]
    sentences = [list(each) for each in itertools.permutations(words)]
    y = [["I" if at else "B" for word in own for at in range(len(word))] for own in sentences]
    crf = ll.CRF("characters").fit([list("".join(own)) for own in sentences], y)
    assert crf.states_ == ["B", "S", "I", "E"] and crf.segment("我爱北京 天安门") == ["我", "爱", "北京", " ", "天安门"]
    assert crf.segment("我爱北京", ["我爱北"]) == ["我爱北", "京"]


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (ll.CRF(iobes=True), [["DT", "NN"]], "do not follow a span scheme"),
        (ll.CRF(iobes=True, scheme="iob2"), [["B-X", {"I-X", "O"}]], "set of labels"),
        (ll.CRF(iobes="yes"), [["B-X", "O"]], "iobes must be"),
        (ll.CRF(margin=-1), [["B-X", "O"]], "margin must be"),
    ],
)
def test_refusals(model, y, message):
    with pytest.raises(ll.InputError, match=message):
        model.fit([["a", "b"]], y)
