"""`warm_start="auto"` keeps what a model knew on new data, and resumes on its own."""

from dataclasses import replace

import numpy as np
import pytest
from reference import toy_rows
from sklearn.base import clone

import loglinear as ll
from loglinear.cli import main


def arbitrary_words(count, seed):
    """Each of 300 words has a label of its own, so a few sentences show only some of what there is to learn."""
    words = np.random.default_rng(seed).integers(0, 300, (count, 5))
    return [[f"w{word}" for word in row] for row in words], (words * 7919 % 101 % 4).tolist()


CASES = {
    "crf": (ll.CRF(), arbitrary_words(405, 0)),
    "l1": (ll.CRF(c1=0.05), arbitrary_words(405, 0)),
    "memm": (ll.MEMM(ll.Template("U:%x[0,0]\nB:%x[0,0|suffix:1]\nB")), arbitrary_words(405, 0)),
    "dense": (ll.LogisticRegression(), toy_rows(405, 10)),
}


def reloaded(model, recorded_size):
    record = model.model_.record if recorded_size else replace(model.model_.record, n_rows=None)
    replace(model.model_, record=record).save("model")
    return ll.load("model").set_params(warm_start="auto")


@pytest.mark.parametrize("recorded_size", [True, False], ids=["version 2", "version 1"])
@pytest.mark.parametrize("name", CASES)
def test_new_data_adds_to_the_model_and_its_own_data_resumes(name, recorded_size):
    estimator, (X, y) = CASES[name]
    old, new = (X[:400], y[:400]), (X[400:], y[400:])
    model = clone(estimator).fit(*old)
    assert reloaded(model, recorded_size).fit(*new).score(*old) > model.score(*old) - (0.01 if recorded_size else 0.05)
    assert reloaded(model, recorded_size).set_params(warm_start=True).fit(*new).score(*old) < model.score(*old) - 0.1

    unfinished = clone(estimator).set_params(callback=lambda step: step.iteration == 2).fit(*old)
    assert reloaded(unfinished, recorded_size).fit(*old).objective_ == pytest.approx(model.objective_, rel=3e-5)
    if recorded_size:
        assert reloaded(model, True).fit(X, y).objective_ == pytest.approx(clone(estimator).fit(X, y).objective_, 3e-5)


def test_the_command_keeps_what_a_chunker_knew(corpora):
    sentences = list(ll.read_sentences(corpora / "conll2000" / "train.txt.gz"))
    for name, part in (("old.txt", sentences[:1980]), ("new.txt", sentences[1980:2000])):
        with open(name, "w") as file:  # noqa: PTH123
            file.writelines(each.text + "\n\n" for each in part)
    for line in ("train old.txt -o old.model --tol 1e-3", "train new.txt -o new.model --warm-start old.model"):
        with pytest.raises(SystemExit, match=r"^0$"):
            main(line.split())
    X, y = [each.tokens for each in sentences[-1000:]], [each.labels for each in sentences[-1000:]]
    before, after = (ll.score_tags(y, ll.load(name).predict(X)).f1 for name in ("old.model", "new.model"))
    assert after > before - 0.01
