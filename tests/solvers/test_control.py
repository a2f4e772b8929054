"""Warm starts, early stopping, tuning, callbacks, checkpoints and streams."""

import numpy as np
import pytest
from reference import toy_items, toy_rows, toy_words

import loglinear as ll
from loglinear.kernels import memory

EDGES = ll.Template("U:%x[0,0]\nB:%x[0,0]\nB")


@pytest.mark.parametrize("make", [lambda: ll.CRF(EDGES), lambda: ll.MEMM(EDGES, order=2)])
def test_a_warm_start_keeps_its_weights_and_adds_features_and_labels(make, tmp_path):
    X, y = toy_words(labels="BCD")
    first = make().fit(X, y)
    first.save(tmp_path / "model")
    again = ll.load(tmp_path / "model").set_params(warm_start=True)
    assert again.fit(X, y).history_[0].objective == pytest.approx(first.objective_)
    X, y = [*X, ["new", "w1"]], [*y, ["A", "B"]]
    with pytest.warns(match="before converging"):
        kept = set(again.set_params(max_iter=0).fit(X, y).weights().rows())
    assert {row[:3] for row in first.weights().rows()} < {row[:3] for row in kept if row[3] or "new" in row[0]}
    assert again.set_params(max_iter=None).fit(X, y).objective_ == pytest.approx(make().fit(X, y).objective_)


@pytest.mark.parametrize(("kind", "data"), [(ll.CRF, toy_items(400)), (ll.LogisticRegression, toy_rows(800))])
def test_partial_fit_comes_near_one_fit(kind, data):
    X, y = data
    model, step = kind(), len(y) // 8
    for first in range(0, len(y), step):
        model.partial_fit(X[first : first + step], y[first : first + step])
    whole, last = (np.vstack(each.predict_proba(X)) for each in (kind().fit(X, y), kind().fit(X[-step:], y[-step:])))
    assert np.abs(np.vstack(model.predict_proba(X)) - whole).mean() < 0.6 * np.abs(last - whole).mean()


def test_development_data_keeps_the_best_weights():
    dev = toy_words(40, seed=1)
    crf = ll.CRF(c2=1e-4, patience=5, scheme=None).fit(*toy_words(15), dev=dev)
    errors = [step.dev_error for step in crf.history_]
    assert 1 - crf.score(*dev) == pytest.approx(min(errors)) and errors[-1] > min(errors)
    assert len(errors) == crf.n_iter_ + 6


def test_class_weights_favour_a_label():
    X, y = toy_words()
    plain, favoured = (
        np.vstack(ll.CRF(class_weight=each).fit(X, y).predict_proba(X))[:, 0] for each in (None, {"A": 5})
    )
    assert favoured.mean() > plain.mean() + 0.01


def test_a_callback_can_stop_and_an_interrupt_keeps_the_weights():
    def interrupt(step):
        if step.iteration == 3:
            raise KeyboardInterrupt

    X, y = toy_words()
    stopped, interrupted = (ll.CRF(callback=lambda step: step.iteration == 3).fit(X, y), ll.CRF(callback=interrupt))
    with pytest.raises(KeyboardInterrupt):
        interrupted.fit(X, y)
    assert stopped.n_iter_ == 3 and not stopped.converged_
    assert np.array_equal(stopped.weights()["weight"], interrupted.weights()["weight"])


@pytest.mark.parametrize(
    ("kind", "data"), [(ll.CRF, toy_items(60)), (ll.MEMM, toy_items(60)), (ll.LogisticRegression, toy_rows(300))]
)
def test_tuning_picks_the_better_penalties_and_fits_with_them(kind, data):
    model = kind().tune(*data, c1=[0, 1e3], c2=[1e5, 0.5])
    assert model.tuning_.best == (0, 0.5) and model.tuning_.size == 4
    assert (
        model.objective_ == kind(**{"C": 1.0} if kind is ll.LogisticRegression else {"c2": 0.5}).fit(*data).objective_
    )


def test_a_checkpoint_resumes_and_refuses_another_run(tmp_path):
    X, y, path = *toy_words(), tmp_path / "checkpoint"
    whole = ll.CRF().fit(X, y)
    ll.CRF(checkpoint=path, callback=lambda step: step.iteration == 4).fit(X, y)
    saved = path.read_bytes()
    for crf, labels, message in [(ll.CRF(c2=3), y, "another c2"), (ll.CRF(), [row[::-1] for row in y], "other data")]:
        with pytest.raises(ValueError, match=message):
            crf.set_params(checkpoint=path).fit(X, labels)
    assert path.read_bytes() == saved
    resumed = ll.CRF(checkpoint=path).fit(X, y)
    assert resumed.history_[0][:2] in [step[:2] for step in whole.history_[1:5]]
    assert resumed.objective_ == pytest.approx(whole.objective_)


@pytest.mark.parametrize("kind", [ll.CRF, ll.MEMM, ll.MaxEntClassifier])
def test_iterators_in_many_shards_on_disk_train_the_same(kind, tmp_path, monkeypatch):
    X, y = toy_items(60)
    if kind is ll.MaxEntClassifier:
        X, y = [row[-1] for row in X], [row[-1] for row in y]
    whole = kind().fit(X, y)
    monkeypatch.setattr("loglinear.training.corpus._TOKENS_PER_SHARD", 9)
    monkeypatch.setattr("loglinear.training.corpus._ROWS_PER_SHARD", 2)
    monkeypatch.setattr(memory, "_CHUNK", 512)
    assert kind(spill=tmp_path).fit(iter(X), iter(y)).objective_ == pytest.approx(whole.objective_)
    assert not list(tmp_path.iterdir())
    with pytest.raises(FileNotFoundError, match=r"missing'$"):
        kind(spill=tmp_path / "missing").fit(X, y)


def test_a_job_that_cannot_fit_says_so(monkeypatch):
    monkeypatch.setattr(memory, "machine_memory", lambda: 1e9)
    with pytest.raises(MemoryError, match=r"25,000,000 weights needs about 4.* GB.*min_count"):
        ll.MaxEntClassifier().fit([[str(i)] for i in range(5000)], range(5000))
    with pytest.raises(ValueError, match="more than 10,000 different labels"):
        ll.CRF().fit([["a"] * 10_001], [range(10_001)])


def test_partial_fit_after_fit_does_not_forget():
    X, y = toy_items(400)
    whole = ll.CRF().fit(X, y)
    before = np.vstack(whole.predict_proba(X))
    after, alone = (np.vstack(each.partial_fit(*toy_items(8, 1)).predict_proba(X)) for each in (whole, ll.CRF()))
    assert np.abs(after - before).mean() < 0.3 * np.abs(alone - before).mean()
