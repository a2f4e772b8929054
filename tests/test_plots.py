"""Each plot shows the numbers that the model gives, under the right names."""

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import loglinear as ll

X = [["2", "eggs"], ["some", "sea", "salt"], ["4", "figs"]]
Y = [["QTY", "NAME"], ["QTY", "NAME", "NAME"], ["QTY", "NAME"]]


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def crf():
    return ll.CRF().fit(X, Y)


def texts(labels):
    return [label.get_text() for label in labels]


def cells(ax):
    return np.asarray(ax.images[0].get_array())


def test_convergence_draws_each_likelihood_above_the_lowest():
    fitted = {name: ll.CRF(solver=name, c2=1).fit(X, Y) for name in ("lbfgs", "cg", "perceptron")}
    ax = ll.plots.convergence(fitted | {"hmm": ll.HMM().fit(X, Y)})
    assert texts(ax.get_legend().get_texts()) == ["lbfgs", "cg"]
    assert ax.get_yscale() == "log"
    for line in ax.lines:
        model = fitted[line.get_label()]
        assert list(line.get_xdata()) == [step.seconds for step in model.history_]
        gaps = [step.objective - model.objective_ for step in model.history_]
        assert line.get_ydata() == pytest.approx(gaps, abs=1e-5)


def test_convergence_of_a_loaded_model_says_that_it_has_no_history(crf, tmp_path):
    crf.save(tmp_path / "model")
    before = pyplot.get_fignums()
    with pytest.raises(ValueError, match="'saved' has no history"):
        ll.plots.convergence({"saved": ll.load(tmp_path / "model")})
    with pytest.raises(ValueError, match="no curve"):
        ll.plots.convergence({})
    assert pyplot.get_fignums() == before


def test_transitions_run_from_rows_to_columns_with_zero_in_the_middle_of_the_colours():
    ax = ll.plots.transitions(ll.CRF.from_weights({("x", "a"): 1}, ["a", "b"], transitions={("a", "b"): 2}))
    assert cells(ax).tolist() == [[0, 2], [0, 0]]
    assert (ax.get_ylabel(), ax.get_xlabel(), ax.images[0].get_clim()) == ("from", "to", (-2, 2))
    assert texts(ax.get_xticklabels()) == texts(ax.get_yticklabels()) == ["a", "b"]


@pytest.mark.parametrize("order", [1, 2])
def test_transitions_of_an_hmm_are_probabilities(order):
    hmm = ll.HMM(order).fit(X, Y)
    assert cells(ll.plots.transitions(hmm)) == pytest.approx(hmm.transitions_)


def test_features_are_bars_with_the_strongest_on_top():
    weights = {("wet", "rain"): 2.0, ("grey", "rain"): 3.0, ("calm", "rain"): 1.0, ("blue", "sun"): 4.0}
    ax = ll.plots.features(ll.MaxEntClassifier.from_weights(weights, ["rain", "sun"]), 2, "rain")
    assert [bar.get_width() for bar in ax.patches] == [3, 2]
    assert texts(ax.get_yticklabels()) == ["grey → rain", "wet → rain"]
    assert ax.yaxis_inverted()


@pytest.mark.parametrize(
    ("gold", "predicted"),
    [
        (list("aaab"), list("abbb")),
        ([list("aa"), list("ab")], [list("ab"), list("bb")]),
        (np.array([list("aa"), list("ab")]), np.array([list("ab"), list("bb")])),
    ],
)
def test_confusion_has_counts_on_shares_of_the_gold_label(gold, predicted):
    ax = ll.plots.confusion(gold, predicted)
    assert cells(ax) == pytest.approx(np.array([[1 / 3, 2 / 3], [0, 1]]))
    assert {text.get_position(): text.get_text() for text in ax.texts} == {(0, 0): "1", (1, 0): "2", (1, 1): "1"}


def test_marginals_have_a_column_for_each_token_on_the_axes_given(crf):
    ax, tokens = Figure().subplots(), ["3", "ripe", "figs"]
    assert ll.plots.marginals(crf, tokens, ax) is ax
    assert cells(ax) == pytest.approx(crf.predict_proba([tokens])[0].T)
    assert (texts(ax.get_xticklabels()), texts(ax.get_yticklabels())) == (tokens, ["NAME", "QTY"])


def test_dollar_signs_are_not_typeset(crf):
    ax = ll.plots.marginals(crf, ["$x^^$"])
    ax.figure.canvas.draw()
    assert texts(ax.get_xticklabels()) == [r"\$x^^\$"]


def test_a_classifier_has_no_transitions():
    with pytest.raises(ValueError, match="not MaxEntClassifier"):
        ll.plots.transitions(ll.MaxEntClassifier.from_weights({("wet", "rain"): 1}, ["rain", "sun"]))


def test_the_weights_of_functions_have_no_empty_columns():
    X, y = [["2", "eggs"], ["salt"]], [["QTY", "NAME"], ["NAME"]]
    digit = ll.Functions({"digit": lambda x, before, label, t: x[t].isdigit() and label == "QTY"})
    crf = ll.CRF(digit).fit(X, y)
    assert list(crf.weights()) == list(crf.top_features()) == ["feature", "weight"]
    assert [each.get_text() for each in ll.plots.features(crf).get_yticklabels()] == ["digit"]
    assert list(ll.CRF([digit, ll.Template("U:%x[0,0]")]).fit(X, y).weights()) == ["feature", "label", "weight"]
    assert list(ll.CRF([digit, "words"]).fit(X, y).weights()) == ["feature", "previous", "label", "weight"]
    maxent = ll.MaxEntClassifier(ll.Functions({"same": lambda x, label: x == label})).fit(["a", "b"], ["a", "b"])
    assert list(maxent.weights()) == ["feature", "weight"]
    assert list(maxent.feature_counts(["a"], ["a"])) == ["feature", "weight", "observed", "expected"]
