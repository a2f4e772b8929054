"""Taggers at the ends of what they accept: many paths, huge weights and long tokens."""

import itertools
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import loglinear as ll
from loglinear.features.template import template
from loglinear.models import file
from loglinear.weights.table import LARGEST_WEIGHT


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("n", [1, 2, 3, 7, 100, 1500, 4095, 5000])
def test_the_n_best_paths_are_those_of_enumeration(n, tied):
    random = np.random.default_rng(n)
    scores, transitions = (random.normal(size=(rows, 4)).round(0 if tied else 12) for rows in (6, 4))
    paths = np.array(list(itertools.product(range(4), repeat=6)))
    totals = scores[np.arange(6), paths].sum(axis=1) + transitions[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    chances = dict(zip(map(tuple, paths.tolist()), np.exp(totals) / np.exp(totals).sum(), strict=True))
    found = {tuple(path): chance for path, chance in ll.Chain(scores, transitions).nbest(n)}
    np.testing.assert_allclose(list(found.values()), sorted(chances.values(), reverse=True)[:n])
    np.testing.assert_allclose(list(found.values()), [chances[path] for path in found])


def save_with_weights_of(size, estimator):
    estimator.fit([["2", "eggs"], ["3", "figs"]], [["QTY", "NAME"]] * 2).save("model")
    state = file.parse(Path("model").read_bytes())
    for table in state["tables"].values():
        table["values"] = np.sign(table["values"]) * size
    file.write("model", state)


@pytest.mark.parametrize("kind", [ll.CRF, ll.MEMM])
def test_weights_that_would_overflow_are_refused(kind):
    save_with_weights_of(LARGEST_WEIGHT, kind())
    assert ll.load("model").predict([["2", "eggs"]]) == [["QTY", "NAME"]]
    save_with_weights_of(1e308, kind())
    with pytest.raises(ValueError, match=r"cannot open model: a weight .* is beyond ±1e\+300"):
        ll.load("model")
    with pytest.raises(ValueError, match=r"within ±1e\+300"):
        kind.from_weights({("wet", "rain"): -1e308}, ["sun", "rain"])


def test_long_tokens_do_not_pile_up_in_memory(monkeypatch):
    monkeypatch.setattr(template, "_MAX_EXPANDER_BYTES", 1 << 20)
    crf = ll.CRF(ll.Template("U0:%x[0,0]\nU1:%x[0,0|shape]")).fit([["é", "2"]], [["NAME", "QTY"]])
    crf.predict([["è", "3"]])
    tracemalloc.start()
    for number in range(100):
        crf.predict([["é" + "a" * (50_000 + number)]])
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 2 << 20
