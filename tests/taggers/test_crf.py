import itertools
import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pycrfsuite
import pytest
from reference import Enumeration, toy_items, toy_words
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import loglinear as ll
from benchmarks import corpora as load
from loglinear.metrics import score_tags


@pytest.mark.parametrize(("c1", "c2"), [(0, 1), (0.3, 0.1)])
def test_the_optimum_and_marginals_are_crfsuites(c1, c2, tmp_path):
    X, y = toy_items(60)
    parameters = {"c1": c1, "c2": c2, "epsilon": 1e-9, "delta": 1e-12}
    trainer = pycrfsuite.Trainer(params=parameters, verbose=False)
    for sequence in zip(X, y, strict=True):
        trainer.append(*sequence)
    trainer.train(str(tmp_path / "theirs"))
    crf = ll.CRF(c1=c1, c2=c2, all_transitions=False, tol=1e-12).fit(X, y)
    assert crf.n_weights_ == trainer.logparser.featgen_num_features
    assert crf.objective_ == pytest.approx(trainer.logparser.last_iteration["loss"], rel=1e-6)
    tagger = pycrfsuite.Tagger()
    tagger.open(str(tmp_path / "theirs"))
    for items, labels, marginals in zip(X, crf.predict(X), crf.predict_proba(X), strict=True):
        assert tagger.tag(items) == labels
        theirs = [[tagger.marginal(label, t) for label in crf.classes_] for t in range(len(items))]
        np.testing.assert_allclose(marginals, theirs, atol=2e-3 if c1 else 1e-5)


def test_huge_values_and_weights_agree_with_enumeration():
    weights, pairs = ({("a", "X"): 1000, ("a", "Y"): -1000, ("b", "Y"): 1e-6}, {("X", "Y"): 1000, ("Y", "Y"): -1000})
    items = [{"a": 1e6}, {"a": -1, "b": 1e6}, {"a": -1, "b": 1e6}, {"b": 1e6}]

    def score(path):
        own = sum(
            v * weights.get((k, label), 0) for item, label in zip(items, path, strict=True) for k, v in item.items()
        )
        return own + sum(pairs.get(pair, 0) for pair in itertools.pairwise(path))

    crf = ll.CRF.from_weights(weights, ["X", "Y"], transitions=pairs)
    np.testing.assert_allclose(crf.predict_proba([items])[0], Enumeration("XY", 4, score).marginals(), atol=1e-6)


def test_the_objective_is_the_penalised_likelihood():
    X, y = toy_words()
    crf = ll.CRF(ll.Template("U:%x[0,0]\nB:%x[-1,0]\nB"), c1=0.1, c2=0.2).fit(X, y)
    w = crf.weights()["weight"]
    assert crf.objective_ == pytest.approx(-crf.log_probability(X, y).sum() + 0.1 * abs(w).sum() + 0.2 * w @ w)
    assert crf.converged_ and crf.history_[-1].objective == crf.objective_ and len(w) < crf.n_weights_


@pytest.mark.parametrize("kind", [ll.CRF, ll.MEMM, ll.HMM])
def test_a_weight_is_that_many_copies(kind):
    X, y = toy_words()
    weights = np.arange(len(X) + 1) % 3
    weights[-1] = 0
    weighted = kind().fit([*X, ["only"]], [*y, ["NEVER"]], weights)
    copied = kind().fit(*([each for each, n in zip(side, weights, strict=False) for _ in range(n)] for side in (X, y)))
    np.testing.assert_allclose(np.vstack(weighted.predict_proba(X)), np.vstack(copied.predict_proba(X)), atol=1e-3)


def test_min_count_and_all_states_choose_the_weights():
    X, y = [[["a", "b"], ["a"]], [["a"]]], [["X", "Y"], ["X"]]

    def pairs(**options):
        return {(row[0], row[2]) for row in ll.CRF(**options).fit(X, y).weights().rows() if row[1] is None}

    assert pairs() == {("a", "X"), ("a", "Y"), ("b", "X")}
    assert pairs(min_count=2) == {("a", "X")}
    assert pairs(min_count=2, all_states=True) == {("a", "X"), ("a", "Y")}
    assert len(pairs(buckets=1)) == 2


def test_partial_labels_maximise_the_mass_of_consistent_paths():
    X, y = toy_words()
    partial = [
        [None if t % 3 == 1 else {label, "A"} if t % 3 == 2 else label for t, label in enumerate(row)] for row in y
    ]
    crf = ll.CRF(c2=1).fit(X, partial)
    w = crf.weights()["weight"]
    assert crf.objective_ == pytest.approx((crf.log_partition(X) - crf.log_partition(X, partial)).sum() + w @ w)
    for kind in (ll.MEMM, ll.HMM):
        with pytest.raises(ValueError, match=r"token \d: .*only a CRF"):
            kind().fit(X, partial)


def test_dense_arrays_train_as_the_same_numbers_in_dicts_do():
    X, y = toy_words()
    random = np.random.default_rng(0)
    arrays = [random.normal(size=(len(words), 3)) for words in X]
    keyed = [[{str(i): value for i, value in enumerate(row)} for row in array] for array in arrays]
    nested = [[{"vector": row} for row in array] for array in arrays]
    fits = [ll.CRF(all_states=True).fit(each, y) for each in (arrays, keyed, nested)]
    assert [fit.objective_ for fit in fits] == pytest.approx([fits[0].objective_] * 3)
    assert fits[0].predict(arrays) == fits[1].predict(keyed) == fits[2].predict(nested)


@pytest.mark.parametrize(
    ("y", "scheme"),
    [
        ([["B-X", "I-X", "O"]] * 40 + [["O", "I-X", "O"]], "iob2"),
        ([["I-X", "I-X", "O"], ["I-X", "B-X", "O"]], "iob1"),
        ([list("BME"), list("SBE")], "bmes"),
    ],
)
def test_the_scheme_is_inferred_from_the_sequences(y, scheme):
    assert ll.CRF().fit([list("abc")] * len(y), y).scheme_ == scheme


def test_it_works_with_scikit_learn():
    X, y = toy_words()
    crf = ll.CRF(ll.Template("U:%x[0,0]\nB"), c2=0.5)
    assert repr(clone(crf)) == repr(crf) and "c2=0.5" in repr(crf)
    with pytest.raises(NotFittedError):
        crf.predict(X)
    search = GridSearchCV(make_pipeline(FunctionTransformer(list), crf), {"crf__c2": [1e4, 0.1]}, cv=2).fit(X, y)
    assert search.best_params_ == {"crf__c2": 0.1}
    assert pickle.loads(pickle.dumps(search)).predict(X) == search.predict(X)


@pytest.mark.filterwarnings("ignore:This process")
def test_one_model_serves_threads_and_forks():
    X, y = toy_words(200)
    crf = ll.CRF().fit(X, y)
    fresh = [[[f"{word}{i}" for word in words] for words in X] for i in range(16)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(crf.predict, fresh)) == list(map(crf.predict, fresh))
    context = multiprocessing.get_context("fork")
    child = context.Process(target=lambda: sys.exit(ll.CRF().fit(X, y).predict(X) != crf.predict(X)))
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_any_process_writes_the_same_file(tmp_path):
    script = (
        "import sys, loglinear as ll, reference; X, y = reference.toy_words(12_000);"
        "ll.CRF(n_jobs=2, tol=1e-3).fit([[{'w': {w, w + 'x', 'y'}} for w in s] for s in X], y).save(sys.argv[1])"
    )
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        subprocess.run([sys.executable, "-c", script, tmp_path / seed], check=True, env=environment)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


def test_stopping_early_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert not ll.CRF(max_iter=2).fit(*toy_words()).converged_


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[{"a": 1}], [{"a": 1}, {"a": np.nan}]], [["X"], ["X", "Y"]], "sequence 1, token 1: feature 'a' is nan"),
        ([[{"a": -np.inf}]], [["X"]], "sequence 0, token 0: feature 'a' is -inf"),
        ([[{"a": None}]], [["X"]], "sequence 0, token 0: feature 'a' is None"),
        ([np.array([[1, np.nan]])], [["X"]], "sequence 0, token 0, column 1 is NaN"),
        ([["a"], ["b"]], [["X"]], "X has 2 sequences but y has 1"),
        ([["a", "b"]], [["X"]], "sequence 0 has 2 tokens in X but 1 labels"),
        ([["a"], ["b"]], ["X", "Y"], r"pass \[y\]"),
        (["a", "b"], [["X"], ["Y"]], r"pass \[X\]"),
        ([], [], "nothing to train on"),
        ([[]], [[]], "nothing to train on"),
        ([[("a", "b"), ("c",)]], [["X", "Y"]], "sequence 0, token 1 has 1 columns"),
        ([["a", "b"]], [["X", 1]], "mix strings and numbers"),
    ],
)
def test_bad_input_says_where_and_why(X, y, message):
    with pytest.raises(ValueError, match=message):
        ll.CRF("words" if "columns" in message else None).fit(X, y)


def test_bad_settings_are_refused_before_training():
    X, y = [["a"], ["b"]], [["X"], ["Y"]]
    with pytest.raises(ValueError, match=r"-1\.0 at sequence 1"):
        ll.CRF().fit(X, y, [1, -1])
    for options, message in [
        ({"features": ll.Template("U:%x[0,1]")}, "template line 1 .* reads column 1"),
        ({"c2": -1}, "c2 must be"),
        ({"solver": "adam"}, "solver must be .* not 'adam'"),
        ({"forbidden": [("X", "Z")]}, "forbidden must list"),
        ({"scheme": "iob2"}, "do not fit the scheme"),
    ]:
        with pytest.raises(ValueError, match=message):
            ll.CRF(callback=lambda _: pytest.fail("it trained"), **options).fit(X, y)


@pytest.mark.parametrize("kind", [ll.CRF, ll.MEMM, ll.HMM])
@pytest.mark.parametrize("labels", [["only", "only"], [3, np.int64(7)], ["名\0詞", "🙂 \ud800"]])
def test_odd_input_just_works(kind, labels, tmp_path):
    X = [[], ["#", "\u3000"], []]
    kind().fit(X, [[], labels, []]).save(tmp_path / "模型 é")
    assert ll.load(tmp_path / "模型 é").predict(X) == [[], labels, []]


def test_numpy_scalars_are_numbers():
    plain, numpy = ([[{"a": kind(2)}, {"b": flag(True)}]] for kind, flag in ((float, bool), (np.float32, np.bool_)))
    assert ll.CRF().fit(plain, [["X", "Y"]]).objective_ == ll.CRF().fit(numpy, [["X", "Y"]]).objective_


def test_a_damaged_file_is_refused(tmp_path):
    ll.CRF().fit(*toy_words()).save(path := tmp_path / "model")
    data = path.read_bytes()
    for damaged, message in [
        (data[:-9], "truncated"),
        (data[:99] + b"?" + data[100:], "checksum"),
        (b"hello", "not a"),
    ]:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=message):
            ll.load(path)


def test_conll_2000_reaches_crfsuites_optimum(corpora):
    crf = ll.CRF(ll.Template(load.chunking_template(corpora)), all_transitions=False).fit(
        *load.chunking(corpora, "train")
    )
    X, y = load.chunking(corpora, "test")
    assert crf.n_weights_ == 456_468
    assert 12_887 < crf.objective_ <= 12_887.22
    assert score_tags(y, crf.predict(X)).f1 == pytest.approx(0.9356, abs=0.001)


def test_many_batches_on_threads_keep_their_order_and_their_places_in_errors():
    X, y = toy_words(9000)
    crf = ll.CRF(n_jobs=3).fit(X[:50], y[:50])
    assert crf.predict(X, y) == y and crf.predict(iter(X)) == crf.model_.predict(X)
    with pytest.raises(ValueError, match="sequence 9000, token 0"):
        crf.predict([*X, [None]])
