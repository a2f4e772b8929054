import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import Enumeration
from scipy.special import logsumexp

import loglinear as ll


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(1, 3), (2, 5), (3, 4), (4, 1), (5, 3), (9, 3), (35, 2)]),
    scales=st.tuples(st.sampled_from([0, 1, 1e3, 1e6]), st.sampled_from([0, 1, 90, 1e3])),
    holes=st.sampled_from([0, 0.3]),
    varying=st.booleans(),
)
def test_every_answer_agrees_with_enumeration(seed, shape, scales, holes, varying):
    random, (labels, length) = np.random.default_rng(seed), shape

    def draw(scale, *size):
        return np.where(random.random(size) < holes, -np.inf, scale * random.normal(size=size))

    scores, steps = draw(scales[0], length, labels), draw(scales[1], length, labels, labels)
    start, end = random.normal(size=(2, labels))
    steps = steps[1:] if varying else np.broadcast_to(steps[0], steps.shape)
    chain = ll.Chain(scores, steps if varying else steps[0], start, end)

    def score(path):
        pairs = sum(steps[t][pair] for t, pair in enumerate(itertools.pairwise(path)))
        return scores[range(length), path].sum() + pairs + start[path[0]] + end[path[-1]]

    truth = Enumeration(range(labels), length, score)
    if not truth.scores:
        for question in (chain.viterbi, chain.marginals):
            with pytest.raises(ValueError, match=r"sequence 0, token \d"):
                question()
        return
    assert chain.log_partition() == pytest.approx(truth.log_z, rel=1e-12, abs=1e-9)
    np.testing.assert_allclose(chain.marginals(), truth.marginals(), atol=1e-7)
    np.testing.assert_allclose(chain.edge_marginals(), truth.edge_marginals(), atol=1e-7)
    assert chain.entropy() == pytest.approx(truth.entropy(), abs=1e-6)
    truth.check_ranking(chain.nbest(7), 7)
    best = chain.viterbi()
    assert score(best) == pytest.approx(max(truth.scores.values()))
    assert chain.log_probability(best) == pytest.approx(score(best) - truth.log_z, abs=1e-7)
    assert chain.viterbi_table()[-1].max() == pytest.approx(score(best))
    np.testing.assert_allclose(logsumexp(chain.forward() + chain.backward(), axis=1), truth.log_z, atol=1e-7)
    assert all(tuple(path) in truth.scores for path in chain.sample(5))


def test_samples_follow_the_distribution_and_the_seed():
    random = np.random.default_rng(0)
    chain = ll.Chain(random.normal(size=(3, 2)), random.normal(size=(2, 2)))
    counts = Counter(map(tuple, chain.sample(20_000, random_state=1)))
    for path, probability in chain.nbest(8):
        assert counts[tuple(path)] / 20_000 == pytest.approx(probability, abs=0.012)
    assert chain.sample(9, random_state=1) == chain.sample(9, random_state=1) != chain.sample(9, random_state=2)


@pytest.mark.parametrize("shape", [(4, 4), (3, 4, 4, 4)])
def test_a_batch_answers_as_its_sequences_do_whatever_pads_them(shape):
    random, lengths = np.random.default_rng(0), [5, 0, 2]
    scores, transitions = random.normal(size=(3, 5, 4)), random.normal(size=shape)
    scores[1], scores[2, 2:] = np.nan, np.inf
    batch = ll.Chain(scores, transitions, lengths=lengths)
    for i in (0, 2):
        alone = ll.Chain(scores[i, : lengths[i]], transitions[i, : lengths[i] - 1] if len(shape) > 2 else transitions)
        assert batch.viterbi()[i] == alone.viterbi()
        assert batch.log_partition()[i] == pytest.approx(alone.log_partition())
        np.testing.assert_allclose(batch.marginals()[i, : lengths[i]], alone.marginals())
        np.testing.assert_allclose(batch.backward()[i, : lengths[i]], alone.backward(), atol=1e-12)
    assert batch.viterbi()[1] == []
    assert batch.nbest(3)[1] == [([], 1.0)]
    assert not batch.marginals()[2, 2:].any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[np.nan, 0]], np.zeros((2, 2))), "NaN"),
        (([[0, 0]], np.zeros((3, 3))), "shape"),
        (([0, 0], np.zeros((2, 2))), "tokens, labels"),
        ((np.zeros((1, 2, 2)), np.zeros((2, 2)), None, None, [3]), "lengths"),
    ],
)
def test_bad_arrays_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        ll.Chain(*arguments)
