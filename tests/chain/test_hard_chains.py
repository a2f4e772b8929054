"""Chains that small random examples do not reach: many labels, lopsided scores and pruning."""

import itertools

import numpy as np
import pytest
from reference import Enumeration, toy_words
from scipy.special import logsumexp

import loglinear as ll


@pytest.mark.parametrize("scale", [1, 1000])
@pytest.mark.parametrize("labels", [8, 9, 17, 25, 32, 33, 70])
def test_any_number_of_labels_agrees_with_the_plain_recursions(labels, scale):
    """The kernels take labels 8 at a time, in tiles of 32."""
    random = np.random.default_rng(labels)
    scores, transitions = scale * random.normal(size=(30, labels)), random.normal(size=(labels, labels))
    forward, best, backward = scores.copy(), scores.copy(), np.zeros_like(scores)
    for t in range(1, 30):
        forward[t] += logsumexp(forward[t - 1, :, None] + transitions, axis=0)
        best[t] += np.max(best[t - 1, :, None] + transitions, axis=0)
        backward[-t - 1] = logsumexp(transitions + scores[-t] + backward[-t], axis=1)
    chain, log_z = ll.Chain(scores, transitions), logsumexp(forward[-1])
    assert chain.log_partition() == pytest.approx(log_z, rel=1e-12)
    np.testing.assert_allclose(chain.marginals(), np.exp(forward + backward - log_z), atol=1e-9)
    path = chain.viterbi()
    assert scores[range(30), path].sum() + transitions[path[:-1], path[1:]].sum() == pytest.approx(best[-1].max())


def test_a_softmax_survives_one_huge_score_at_any_label():
    X, y = np.eye(20), np.arange(20)
    np.testing.assert_allclose(ll.LogisticRegression().fit(X, y).predict_proba(1e5 * X), X, atol=1e-12)


def test_a_path_whose_first_step_underflows_can_still_be_the_likeliest():
    scores = np.array([[0, 0], [0, 0], *[[-150, 0]] * 6], float)
    steps = np.tile([[0.0, -2000], [-2000, 0]], (7, 1, 1))
    steps[0, 1, 1] = -800
    chain = ll.Chain(scores, steps)
    assert chain.log_partition() == pytest.approx(-800)
    np.testing.assert_allclose(chain.marginals(), [[0, 1]] * 8, atol=1e-12)


@pytest.mark.parametrize("beam", [1, 2, 4])
def test_a_beam_keeps_the_labels_with_the_best_prefixes(beam):
    labels, words = "ABCDEF", ["w3", "w8", "w2", "w5"]
    model = ll.MEMM(ll.Template("U:%x[0,0]\nB")).fit(*toy_words(100, labels=labels))
    kept = []
    for length in range(1, len(words) + 1):
        paths = list(itertools.product(*kept, labels))
        scores = dict(zip(paths, model.log_probability([words[:length]] * len(paths), paths), strict=True))
        ranked = dict.fromkeys(path[-1] for path in sorted(paths, key=scores.get, reverse=True))
        kept.append(list(ranked)[:beam])
    within = {path: scores[path] for path in itertools.product(*kept)}
    truth = Enumeration(model.classes_, len(words), lambda path: within.get(path, -np.inf))
    np.testing.assert_allclose(model.set_params(beam=beam).predict_proba([words])[0], truth.marginals(), atol=1e-9)
