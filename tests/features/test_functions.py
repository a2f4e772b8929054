import math
from collections import Counter

import numpy as np
import pytest
from reference import Enumeration, toy_words
from scipy.special import logsumexp

import loglinear as ll


def repeats(x, before, label, t):
    return 1.5 * (label in (before if isinstance(before, tuple) else [before]))


def opens(x, before, label, t):
    return (before is None) * (label == "A") - (isinstance(before, tuple) and before[0] is None and label == "B")


def fits(x, before, label, t):
    return int(x[t][1:]) * "ABC".index(label) / 5 - t


FUNCTIONS = [repeats, opens, fits]


@pytest.mark.parametrize(("kind", "options"), [(ll.CRF, {}), (ll.MEMM, {}), (ll.MEMM, {"order": 2})])
def test_given_and_fitted_weights_agree_with_enumeration(kind, options, tmp_path):
    X, y = toy_words(12)
    trained = kind(ll.Functions(FUNCTIONS), **options).fit(X, y)
    weights = dict(zip(trained.weights()["feature"], trained.weights()["weight"], strict=True))
    assert trained.n_weights_ == len(weights) == 3

    def score(x, path):
        total = 0
        for t, label in enumerate(path):
            before = None if not t else (None, *path)[t - 1 : t + 1] if options else path[t - 1]
            local = {each: sum(weights[f.__name__] * f(x, before, each, t) for f in FUNCTIONS) for each in "ABC"}
            total += local[label] - (logsumexp(list(local.values())) if kind is ll.MEMM else 0)
        return total

    trained.save(tmp_path / "model")
    given = kind.from_weights(weights, list("ABC"), ll.Functions(FUNCTIONS), **options)
    x = ["w1", "w5", "w2", "w7"]
    truth = Enumeration("ABC", 4, lambda path: score(x, path))
    for model in (trained, given, ll.load(tmp_path / "model", features=ll.Functions(FUNCTIONS))):
        np.testing.assert_allclose(model.predict_proba([x])[0], truth.marginals())
        truth.check_ranking(model.predict_nbest([x], 3)[0], 3)
        assert model.explain(x).score == pytest.approx(max(truth.scores.values()))
    penalty = sum(weight**2 for weight in weights.values())
    assert trained.objective_ == pytest.approx(penalty - trained.log_probability(X, y).sum())
    with pytest.raises(ValueError, match=r"repeats, opens, fits.*features=\.\.\."):
        ll.load(tmp_path / "model")
    with pytest.raises(ValueError, match="saved with the functions"):
        ll.load(tmp_path / "model", features=ll.Functions(FUNCTIONS[:2]))


def test_a_classifiers_function_ties_labels_and_is_called_once():
    calls = Counter()

    def early(x, y):
        calls[x, y] += 1
        return y in "ab"

    model = ll.MaxEntClassifier(ll.Functions([early]), c2=0).fit(range(10), list("aaabcddddd"))
    assert set(calls.values()) == {1}
    np.testing.assert_allclose(model.predict_proba([0]), [[0.2, 0.2, 0.3, 0.3]], atol=1e-7)


@pytest.mark.parametrize(
    ("result", "message"),
    [(lambda: math.nan, r"broken\(.*'b'.*returned nan"), (lambda: 1 / 0, "broken failed: ZeroDiv")],
)
def test_a_bad_function_is_named_with_its_sample(result, message):
    def broken(x, before, label, t):
        return result() if x[t] == "b" else 1

    with pytest.raises(ValueError, match=f"sequence 1, token 1: .*{message}"):
        ll.CRF(ll.Functions([broken])).fit([["a"], ["a", "b"]], [["X"], ["X", "Y"]])


class Frequent:
    def fit(self, X, y):
        self.words = [word for word, _ in Counter(word for words in X for word in words).most_common(3)]

    def __call__(self, tokens, i):
        return {"word": tokens[i] if tokens[i] in self.words else "rare"}

    def get_state(self):
        return self.words

    def set_state(self, state):
        self.words = state


def test_an_extractor_learns_and_its_state_is_saved(tmp_path):
    X, y = toy_words()
    crf = ll.CRF([extractor := Frequent(), ll.Template("U:%x[1,0]")]).fit(X, y)
    crf.save(tmp_path / "model")
    assert not hasattr(extractor, "words") and "word:rare" in crf.weights()["feature"]
    assert ll.load(tmp_path / "model", features=Frequent()).predict_nbest(X, 2) == crf.predict_nbest(X, 2)


def test_a_plain_function_is_its_dicts():
    X, y = toy_words()
    dicts = [[{"word": word} for word in words] for words in X]
    assert ll.CRF(lambda tokens, i: {"word": tokens[i]}).fit(X, y).objective_ == ll.CRF().fit(dicts, y).objective_
    with pytest.raises(ValueError, match=r"sequence 0, token 1: .*IndexError"):
        ll.CRF(lambda tokens, i: [tokens[i + 1]]).fit([["a", "b"]], [["X", "Y"]])


def test_only_a_function_that_takes_labels_is_sent_to_functions():
    with pytest.raises(ValueError, match=r"sequence 0, token 0: .*go in Functions"):
        ll.CRF(lambda x, y_prev, y, t: 1).fit([["a"]], [["X"]])
    with pytest.raises(ValueError, match=r"positional argument[^;]*$"):
        ll.CRF(lambda tokens, i, extra=0: toy_words(*range(50))).fit([["a"]], [["X"]])
