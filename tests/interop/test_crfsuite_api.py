import collections
import inspect
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pycrfsuite
import pytest
import sklearn_crfsuite
from sklearn.model_selection import GridSearchCV
from sklearn_crfsuite import metrics as their_metrics

from loglinear import crfsuite
from loglinear.interop import crfsuite_model
from loglinear.kernels.strings import Strings
from loglinear.weights.table import WeightTable

TIGHT = {"delta": 1e-12, "epsilon": 1e-9}


def opened(module, path):
    tagger = module.Tagger()
    tagger.open(str(path))
    return tagger


@pytest.fixture
def taggers(crfsuite_file):
    return opened(crfsuite, crfsuite_file), opened(pycrfsuite, crfsuite_file)


UNUSUAL = [
    [],
    [{}, []],
    [{"word": "Ana\0 and more"}, ["word:São\0"]],
    [{"noise": np.float32(2.5), "word": b"Ana", "letters": {"t", "h"}}, ("word:the", "word:the", "unknown")],
    ["ab", {"short"}, collections.OrderedDict(word="runs"), collections.UserDict(short=-5)],
    [{"word": "fast", **{f"name{k}": k for k in range(9000)}, "noise": -3}],
    [{"letters": ["x" * 300_000, "t"]}],
    [{"word": "the"}, {"word": "São"}, {"noise": 1}] * 100,
]


def test_tagger_answers_as_python_crfsuites(taggers, data):
    ours, theirs = taggers
    assert ours.labels() == theirs.labels()
    for items in [*data[0], *UNUSUAL, *UNUSUAL]:  # The second time, the buffers have grown.
        labels = theirs.tag(items)
        sequence = crfsuite.ItemSequence(pyseq=items)
        assert sequence.items() == pycrfsuite.ItemSequence(items).items()
        assert ours.tag(iter(items)) == ours.tag(sequence) == ours.tag(items) == ours.tag() == labels
        assert ours.probability(labels) == pytest.approx(theirs.probability(labels), rel=1e-9)
        for t in range(len(items)):
            assert ours.marginal("Né", t) == pytest.approx(theirs.marginal("Né", t), abs=1e-12)


def test_labels_may_be_asked_about_as_bytes(taggers):
    label = "Né".encode()
    for tagger in taggers:
        tagger.set([{"word": "Ana"}])
    ours, theirs = ((tagger.marginal(label, 0), tagger.probability([label])) for tagger in taggers)
    assert ours == pytest.approx(theirs)


def test_set_takes_a_copy(taggers):
    ours, theirs = taggers
    items = [{"word": "the"}, {"word": "Ana"}]
    ours.set(items), theirs.set(items)
    items[1]["word"] = "the"
    assert ours.tag() == theirs.tag() != theirs.tag(items)


def test_tagging_keeps_no_reference_to_labels(taggers):
    label = taggers[0].tag([{"word": "Ana"}])[0]
    before = sys.getrefcount(label)
    for _ in range(100):
        taggers[0].tag([{"word": "Ana"}])
    assert sys.getrefcount(label) == before


def test_threads_share_a_tagger(taggers, data):
    X = [*data[0], *UNUSUAL[:4], UNUSUAL[-1]] * 20
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(taggers[0].tag, X)) == list(map(taggers[1].tag, X))


def test_info_and_dump(taggers, tmp_path):
    for name, tagger in zip("ab", taggers, strict=True):
        tagger.dump(str(tmp_path / name))
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert vars(taggers[0].info()) == vars(taggers[1].info())


@pytest.mark.parametrize("module", [crfsuite, pycrfsuite])
def test_errors_are_of_the_same_types(module, crfsuite_file):
    tagger, trainer = module.Tagger(), module.Trainer("l2sgd")
    with tagger.open_inmemory(contents := crfsuite_file.read_bytes()):
        tagger.set([["a"]])
        for error, call, *arguments in [
            (RuntimeError, tagger.marginal, "unknown", 0),
            (RuntimeError, tagger.probability, ["unknown"]),
            (ValueError, tagger.marginal, "O", 1),
            (ValueError, tagger.probability, ["O", "O"]),
            (ValueError, module.Tagger().open, __file__),
            (ValueError, module.Tagger().open_inmemory, contents[:20]),
            (FileNotFoundError, module.Tagger().open, f"{crfsuite_file}.missing"),
            (ValueError, trainer.set, "c1", 1),
            (ValueError, trainer.help, "c1"),
            (ValueError, trainer.select, "unknown"),
            (ValueError, trainer.append, [["a"]], ["A", "B"]),
            (TypeError, trainer.append, [["a"]], [1]),
            (TypeError, trainer.append, [["a"]], ["A"], "1"),
        ]:
            with pytest.raises(error):
                call(*arguments)
    with pytest.raises(ValueError, match="not opened"):
        tagger.tag([["a"]])


@pytest.mark.parametrize(
    "item", [{"noise": float("nan")}, {"noise": np.float32("inf")}, {"noise": 1e308}, {"word": None}, [1], 3]
)
def test_bad_items_name_their_token(taggers, item):
    with pytest.raises(ValueError, match="token 1"):
        taggers[0].tag([{}, item])


@pytest.mark.parametrize("algorithm", ["lbfgs", "l2sgd", "ap", "Averaged-Perceptron"])
def test_parameters_have_the_same_defaults(algorithm):
    ours, theirs = (module.Trainer(algorithm, {"max_iterations": "7"}) for module in (crfsuite, pycrfsuite))
    assert repr(ours.get_params()) == repr(theirs.get_params())


@pytest.mark.parametrize("algorithm", ["pa", "arow", "passive-aggressive"])
def test_a_missing_algorithm_names_the_nearest(algorithm):
    with pytest.raises(ValueError, match="nearest is 'ap'"):
        crfsuite.Trainer(algorithm)


@pytest.mark.parametrize(
    ("parameters", "holdout"),
    [
        ({}, -1),
        ({"c1": 0.3, "c2": 0.2}, 1),
        ({"feature.minfreq": 3, "feature.possible_transitions": True}, -1),
        ({"feature.possible_states": True, "feature.possible_transitions": True}, 2),
        ({"feature.minfreq": -1e9}, -1),
    ],
)
def test_training_finds_the_same_model(train, parameters, holdout):
    (ours, our_path), (theirs, their_path) = (
        train(module, parameters | TIGHT, holdout=holdout) for module in (crfsuite, pycrfsuite)
    )
    assert ours.logparser.featgen_num_features == theirs.logparser.featgen_num_features
    last, expected = ours.logparser.last_iteration, theirs.logparser.last_iteration
    for key in expected.keys() - {"num", "time", "error_norm", "linesearch_trials", "linesearch_step", "scores"}:
        assert last[key] == pytest.approx(expected[key], abs=2e-3 if key == "feature_norm" else 1e-4), key
    assert {label: score[:3] for label, score in last["scores"].items()} == {
        label: score[:3] for label, score in expected["scores"].items()
    }
    found, wanted = opened(pycrfsuite, our_path).info(), opened(pycrfsuite, their_path).info()
    assert (found.labels, found.attributes) == (wanted.labels, wanted.attributes)
    assert found.state_features == pytest.approx(wanted.state_features, abs=2e-3)
    assert found.transitions == pytest.approx(wanted.transitions, abs=2e-3)


def test_sgd_comes_near_the_optimum(train):
    optimum = train(pycrfsuite, {"c2": 0.5})[0].logparser.last_iteration["loss"]
    trainer = train(crfsuite, {"c2": 0.5, "max_iterations": 100}, "l2sgd")[0]
    assert trainer.logparser.last_iteration["loss"] == pytest.approx(optimum, rel=0.01)


def test_the_perceptron_fits_as_well(train, data):
    def accuracy(module):
        tagger = opened(pycrfsuite, train(module, {"max_iterations": 30}, "ap")[1])
        return their_metrics.flat_accuracy_score(data[1], list(map(tagger.tag, data[0])))

    assert accuracy(crfsuite) > accuracy(pycrfsuite) - 0.03


def test_hooks_are_called_in_order_when_verbose(capsys):
    class Quiet(crfsuite.Trainer):
        def on_iteration(self, log, info):
            print("<", info["num"], ">")

    for verbose in (False, True):
        trainer = Quiet(params={"max_iterations": 2}, verbose=verbose)
        trainer.append(crfsuite.ItemSequence([["a"], ["b"]]), ["A", "B"])
        trainer.train("")
        assert ("Solver: lbfgs\n< 1 >\n< 2 >\nStopped" in capsys.readouterr().out) == verbose
    trainer.clear()
    with pytest.raises(ValueError, match="nothing to train on"):
        trainer.train("")


def test_a_bad_path_fails_before_training(tmp_path):
    trainer = crfsuite.Trainer(verbose=False)
    trainer.append([["a\0b"], ["b"]], ["A", "B"])
    with pytest.raises(FileNotFoundError):
        trainer.train(tmp_path / "missing" / "model")
    assert trainer.logparser is None
    trainer.train(tmp_path / "model")
    assert list(opened(pycrfsuite, tmp_path / "model").info().attributes) == ["a", "b"]


def test_estimator_is_sklearn_crfsuites(data):
    def signature(estimator):
        return [(name, each.default) for name, each in inspect.signature(estimator).parameters.items()]

    assert signature(crfsuite.CRF) == signature(sklearn_crfsuite.CRF)
    X, y = data
    ours, theirs = (module.CRF(c1=0.1, min_freq=2, **TIGHT) for module in (crfsuite, sklearn_crfsuite))
    names = ["classes_", "size_", "num_attributes_", "attributes_"]
    assert [getattr(ours, name) for name in [*names, "tagger_", "state_features_", "training_log_"]] == [None] * 7
    ours = pickle.loads(pickle.dumps(ours.fit(X, y, [[["a"]]], [["only in dev"]])))
    theirs.fit(X, y, [[["a"]]], [["only in dev"]])
    assert [getattr(ours, name) for name in names] == [getattr(theirs, name) for name in names]
    assert ours.transition_features_ == pytest.approx(theirs.transition_features_, abs=2e-3)
    assert ours.score(X, y) == theirs.score(X, y)
    for some in (X, [items[:1] for items in X]):
        np.testing.assert_array_equal(ours.predict(some), theirs.predict(some), strict=True)
        assert ours.predict_marginals(some)[3][0] == pytest.approx(theirs.predict_marginals(some)[3][0], abs=1e-3)


def test_model_filename_is_written_opened_and_pickled(data, tmp_path):
    path = tmp_path / "model"
    predicted = crfsuite.CRF(model_filename=path).fit(*data).predict(data[0]).tolist()
    assert sklearn_crfsuite.CRF(model_filename=str(path)).predict(data[0]).tolist() == predicted
    pickled = pickle.dumps(crfsuite.CRF(model_filename=path))
    path.unlink()
    assert pickle.loads(pickled).predict(data[0]).tolist() == predicted


def test_a_search_over_penalties(data):
    search = GridSearchCV(crfsuite.CRF(), {"c2": [1e6, 0.5]}, scoring=crfsuite.scorers.flat_accuracy, cv=2)
    assert search.fit(*data).best_params_ == {"c2": 0.5}


def test_metrics():
    gold, predicted = [["A", "B", "C"], ["B"], ["A", "C"]], [["A", "B", "B"], ["B"], ["C", "C"]]
    for name, options in {
        "flat_accuracy_score": {},
        "flat_precision_score": {"average": "macro"},
        "flat_recall_score": {"average": "macro"},
        "flat_f1_score": {"average": "weighted", "labels": ["A", "B"]},
        "flat_fbeta_score": {"beta": 2, "average": "macro"},
        "flat_classification_report": {"labels": ["B", "A"], "digits": 3},
        "sequence_accuracy_score": {},
    }.items():
        ours, theirs = (getattr(module, name) for module in (crfsuite.metrics, their_metrics))
        assert ours(gold, predicted, **options) == theirs(gold, predicted, **options)
    assert (
        crfsuite.metrics.sequence_accuracy_score(np.array([["A", "B"]] * 2), np.array([["A", "B"], ["A", "A"]])) == 0.5
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize("names", ["ABCD", [3, 10, -1, 2]])
def test_metrics_take_scikit_learns_keywords(names):
    random = np.random.default_rng(0)
    gold, predicted = ([[names[i] for i in random.integers(top, size=5)] for _ in range(20)] for top in (3, 4))
    absent = names[0] * 7
    for options in [
        {},
        {"labels": [names[2], absent, names[0]]},
        {"labels": np.array([names[1]])},
        {"sample_weight": random.random(100)},
        {"zero_division": 1},
    ]:
        for average in (None, "micro", "weighted"):
            ours, theirs = (
                module.flat_f1_score(gold, predicted, average=average, **options)
                for module in (crfsuite.metrics, their_metrics)
            )
            assert ours == pytest.approx(theirs)
        for more in ({}, {"output_dict": True}, {"target_names": list("wxyz")[: len(options.get("labels", names))]}):
            ours, theirs = (
                module.flat_classification_report(gold, predicted, **options, **more)
                for module in (crfsuite.metrics, their_metrics)
            )
            assert ours == theirs
    with pytest.raises(ValueError, match="95 predicted labels against 100"):
        crfsuite.metrics.flat_accuracy_score(gold, predicted[1:])


def test_numbers_are_not_reported_against_strings():
    with pytest.raises(ValueError, match="mix of labels"):
        crfsuite.metrics.flat_classification_report([[1, 2]], [["1", "2"]])


def test_sgd_stops_by_itself_no_further_from_the_optimum(train):
    ours, theirs = (train(module, {}, "l2sgd")[0].logparser.last_iteration for module in (crfsuite, pycrfsuite))
    assert ours["num"] < 300
    assert ours["loss"] < 1.005 * theirs["loss"]


def test_appending_in_any_way_gives_the_same_weights(tmp_path):
    """There are enough attributes for several look-ups, and only some sequences have values."""
    X = [[[f"{s % 7}.{t}.{k}" for k in range(300)] for t in range(s % 4)] for s in range(90)]
    X[50], X[51] = [{"0.0.0": 2.5}] * 2, [{"big": [str(k) for k in range(9000)]}] * 3
    for module in (pycrfsuite, crfsuite):
        trainer = module.Trainer(params=TIGHT, verbose=False)
        for s, items in enumerate(X):
            labels = ["AB"[(s + t) % 3 % 2] for t in range(len(items))]
            if module is crfsuite:
                with pytest.raises(TypeError):
                    trainer.append([["refused"]] * 2, ["Z", None])
                labels = [labels, np.array(labels), [label.encode() for label in labels]][s % 3]
            if items or module is crfsuite:
                trainer.append(module.ItemSequence(items) if s % 2 else items, labels)
            if s == 30:
                trainer.train(str(tmp_path / "early"))
        trainer.train(str(tmp_path / module.__name__))
    ours, theirs = (opened(pycrfsuite, tmp_path / module.__name__).info() for module in (crfsuite, pycrfsuite))
    assert ours.labels == theirs.labels
    assert ours.state_features == pytest.approx(theirs.state_features, abs=1e-4)


def with_weights(path, weights, pairs):
    """Write a model whose attribute "a<i>" has weights[i] for the label A."""
    attributes = Strings.of(f"a{i}" for i in range(len(weights)))
    tables = WeightTable.of_dense(np.outer(weights, [1, 0])), WeightTable.of_dense(np.array(pairs))
    path.write_bytes(crfsuite_model.written(Strings.of("AB"), attributes, *tables))
    return path


def test_probabilities_where_scores_are_too_far_apart_to_scale(tmp_path):
    tagger = opened(crfsuite, with_weights(tmp_path / "model", [900.0], [[-900.0, 0], [0, 1]]))
    tagger.set([["a0"], ["a0"]])  # Three paths score 900, and B B scores 1.
    assert tagger.marginal("A", 1) == pytest.approx(2 / 3)
    assert tagger.probability("AB") == pytest.approx(1 / 3)


def test_weights_round_as_they_print(tmp_path):
    weights = np.append((np.arange(-500, 500) + 0.5) / 1e6, [1e15 + 0.125, 123456789.1234565])
    path = with_weights(tmp_path / "model", weights, np.eye(2))
    assert opened(crfsuite, path).info().state_features == opened(pycrfsuite, path).info().state_features
