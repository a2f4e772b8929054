import itertools

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from reference import toy_words

import loglinear as ll

START, STEPS = [0.2, 0.4, 0.4], [[0.5, 0.2, 0.3], [0.3, 0.5, 0.2], [0.2, 0.3, 0.5]]
EMISSIONS = [[0.5, 0.5], [0.4, 0.6], [0.7, 0.3]]


def test_the_three_boxes():
    hmm, X = (ll.HMM.from_tables(START, STEPS, EMISSIONS, [1, 2, 3], ["red", "white"]), [["red", "white", "red"]])
    assert np.exp(hmm.marginal_log_probability(X)) == pytest.approx([0.130218])
    assert hmm.predict(X) == hmm.to_crf().predict(X) == [[3, 3, 3]]
    assert np.exp(hmm.joint_log_probability(X, [[3, 3, 3]])) == pytest.approx([0.0147])
    np.testing.assert_allclose(np.exp(hmm.chain(X[0]).forward()[0]), [0.1, 0.16, 0.28])
    with pytest.raises(ValueError, match="token 1: the model has no symbol 'blue'"):
        hmm.predict([["red", "blue"]])


@pytest.mark.filterwarnings("ignore:Baum-Welch")
def test_inference_and_baum_welch_are_hmmlearns():
    ours = ll.HMM.from_tables(START, STEPS, EMISSIONS)
    X = [ours.generate(length, length)[0] for length in (40, 25, 1)]
    theirs = CategoricalHMM(3, init_params="", n_iter=6, tol=-1)
    theirs.startprob_, theirs.transmat_, theirs.emissionprob_ = map(np.array, (START, STEPS, EMISSIONS))
    flat = np.concatenate(X)[:, None], list(map(len, X))
    assert ours.marginal_log_probability(X).sum() == pytest.approx(theirs.score(*flat))
    np.testing.assert_allclose(np.vstack(ours.predict_proba(X)), theirs.predict_proba(*flat))
    assert ours.joint_log_probability(X, ours.predict(X)).sum() == pytest.approx(theirs.decode(*flat)[0])
    ours.set_params(max_iter=6, tol=0).fit(X)
    theirs.fit(*flat)
    np.testing.assert_allclose(ours.start_, theirs.startprob_)
    np.testing.assert_allclose(ours.transitions_, theirs.transmat_)
    np.testing.assert_allclose(ours.emissions_, theirs.emissionprob_)


def test_baum_welch_from_a_seed_breaks_symmetry_and_never_falls():
    X = [list("abababab"), list("bababa"), []]
    hmm = ll.HMM(n_states=2).fit(X)
    assert all(b.objective <= a.objective + 1e-9 for a, b in itertools.pairwise(hmm.history_))
    assert hmm.objective_ == pytest.approx(2 * np.log(2), abs=1e-3) == -hmm.marginal_log_probability(X).sum()
    assert hmm.objective_ == ll.HMM(n_states=2).fit(X).objective_


def test_generated_sequences_give_back_their_tables():
    tokens, labels = ll.HMM.from_tables(START, STEPS, EMISSIONS).generate(30_000)
    counted = ll.HMM(1, interpolation=[0, 1]).fit([tokens], [labels])
    np.testing.assert_allclose(counted.transitions_, STEPS, atol=0.02)
    np.testing.assert_allclose(counted.emissions_[:, np.argsort(counted.symbols_)], EMISSIONS, atol=0.02)


def test_deleted_interpolation_votes_for_the_order_that_predicts():
    cycle = ll.HMM().fit([["x"] * 600], [list("AABB" * 150)])
    assert cycle.interpolation_[2] > 0.98
    assert cycle.predict([["x"] * 6]) == [list("AABBAA")]
    assert ll.HMM().fit([["x"] * 600], [list("ABC" * 200)]).interpolation_[1] > 0.98


def test_unknown_words_are_judged_by_suffix_shape_and_case():
    words = {
        "VERB": "running eating taking going",
        "NAME": "Oslo Lima Bern Rome",
        "NUMBER": "12 7 300 41",
        "DET": "the the",
    }
    pairs = [(word, label) for label, text in words.items() for word in text.split()]
    hmm = ll.HMM().fit([[word] for word, _ in pairs], [[label] for _, label in pairs])
    assert hmm.predict([["singing"], ["Paris"], ["99"], ["THE"]]) == [["VERB"], ["NAME"], ["NUMBER"], ["DET"]]


@pytest.mark.parametrize("pruned", [True, False])
def test_its_crf_predicts_the_same_even_of_unknown_words(pruned, tmp_path):
    hmm, X = ll.HMM(1, tag_dictionary=pruned).fit(*toy_words()), [["w1", "new", "w7", "W3"]]
    hmm.to_crf().save(tmp_path / "crf")
    np.testing.assert_allclose(ll.load(tmp_path / "crf").predict_proba(X)[0], hmm.predict_proba(X)[0], atol=1e-12)
    with pytest.raises(ValueError, match="order=1"):
        ll.HMM().fit(*toy_words()).to_crf()


def test_impossible_sequences_and_bad_tables():
    hmm = ll.HMM.from_tables([1, 0], np.eye(2), np.eye(2))
    assert hmm.marginal_log_probability([[0, 0], [0, 1], [0]]).tolist() == [0, -np.inf, 0]
    with pytest.raises(ValueError, match="transitions must hold probabilities"):
        ll.HMM.from_tables([1, 0], np.ones((2, 2)), np.eye(2))
