"""Charts, with Matplotlib. Each function draws on `ax`, or on a new figure, and returns the axes.

>>> import loglinear as ll
>>> crf = ll.CRF().fit([["2", "eggs"]], [["QTY", "NAME"]])
>>> ll.plots.transitions(crf).figure.savefig("transitions.png")
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from loglinear.estimators.base import Estimator
from loglinear.estimators.tagger import TaggerEstimator
from loglinear.explain.contributions import shown_words
from loglinear.explain.listing import cell_text
from loglinear.metrics import score_classes
from loglinear.training import Fit

try:
    from matplotlib import pyplot
except ImportError:
    raise ImportError("plots need Matplotlib: pip install 'loglinear[plots]'") from None


def _axes(ax: Any, width: float, height: float) -> Any:
    return ax or pyplot.subplots(figsize=(min(width, 24), min(height, 24)), layout="constrained")[1]


def _literal(names: Any) -> list[str]:
    """Matplotlib would typeset what stands between dollar signs."""
    return [cell_text(name).replace("$", r"\$") for name in names]


def _heat_map(ax: Any, matrix: np.ndarray, rows: Any, columns: Any, titles: tuple[str, str, str], **style: Any) -> Any:
    ax = _axes(ax, 3.5 + 0.3 * matrix.shape[1], 2 + 0.3 * len(matrix))
    ax.figure.colorbar(ax.imshow(matrix, aspect="auto", **style), ax=ax, label=titles[2])
    ax.set_yticks(range(len(matrix)), _literal(rows))
    ax.set_xticks(range(matrix.shape[1]), _literal(columns), rotation=60, ha="right", rotation_mode="anchor")
    ax.set(ylabel=titles[0], xlabel=titles[1])
    return ax


def convergence(fitted: Mapping[str, Any], ax: Any = None) -> Any:
    """Draw the objective against time, less the lowest that any reached, for fitted estimators or `Fit`s by name.

    >>> import loglinear as ll
    >>> fitted = {name: ll.MaxEntClassifier(solver=name).fit([["a"], ["b"]], [0, 1]) for name in ("lbfgs", "gis")}
    >>> len(convergence(fitted).lines)
    2
    """
    curves = {}
    for name, each in fitted.items():
        is_fit = isinstance(each, Fit)
        if (each.model.record.solver if is_fit else getattr(each, "solver", None)) in (None, "perceptron"):
            continue
        if (history := each.history if is_fit else getattr(each, "history_", None)) is None:
            raise ValueError(f"{name!r} has no history: only a fit makes one, and it is not saved")
        curves[name] = np.array([step[1:3] for step in history]).T
    if not curves:
        raise ValueError("none of these models was trained by lowering a likelihood, so there is no curve to draw")
    ax = _axes(ax, 7, 4.5)
    lowest = min(values.min() for values, _ in curves.values())
    for name, (values, seconds) in curves.items():
        ax.semilogy(seconds, np.maximum(values - lowest, 1e-8 * abs(lowest) or 1e-300), label=_literal([name])[0])
    ax.set(xlabel="seconds", ylabel="objective − lowest reached")
    ax.legend()
    return ax


def transitions(tagger: TaggerEstimator, ax: Any = None) -> Any:
    """The weights of label pairs or, for an HMM, their probabilities.

    >>> import loglinear as ll
    >>> transitions(ll.HMM().fit([["2", "eggs"]], [["QTY", "NAME"]])).figure.savefig("transitions.png")
    """
    if not isinstance(tagger, TaggerEstimator):
        raise ValueError(f"only a CRF, an MEMM or an HMM has transitions, not {type(tagger).__name__}")
    matrix, labels = tagger.to_model().dense("pairs"), tagger.states_
    if tagger.to_model().kind == "hmm":
        return _heat_map(ax, matrix, labels, labels, ("from", "to", "probability"), cmap="Blues", vmin=0)
    top = np.abs(matrix).max() or 1
    return _heat_map(ax, matrix, labels, labels, ("from", "to", "weight"), cmap="RdBu", vmin=-top, vmax=top)


def features(model: Estimator, n: int = 5, label: Any = None, ax: Any = None) -> Any:
    """The `n` strongest features of each label, or of one.

    >>> import loglinear as ll
    >>> features(ll.CRF().fit([["2", "eggs"]], [["QTY", "NAME"]]), 3, "QTY").figure.savefig("features.png")
    """
    top = model.top_features(n, label)
    labels = top.get("label", [None] * top.size)  # Feature functions have none.
    ax = _axes(ax, 7, 1 + 0.25 * top.size)
    groups = list(dict.fromkeys(labels))
    ax.barh(range(top.size), top["weight"], color=[f"C{groups.index(each) % 10}" for each in labels])
    names = (name if own is None else f"{name} → {own}" for name, own in zip(top["feature"], labels, strict=True))
    ax.set_yticks(range(top.size), _literal(names))
    ax.set(xlabel="weight", ylim=(top.size - 0.4, -0.6))
    return ax


def _flat(rows: Sequence[Any]) -> list[Any]:
    return [label for row in rows for label in (row if isinstance(row, list | tuple | np.ndarray) else [row])]


def confusion(gold: Sequence[Any], predicted: Sequence[Any], ax: Any = None) -> Any:
    """Of labels, or of sequences of them. Colour is the share of a gold label's rows.

    >>> confusion(["rain", "sun", "sun"], ["rain", "rain", "sun"]).figure.savefig("confusion.png")
    """
    found = score_classes(_flat(gold), _flat(predicted)).confusion
    shares = found.counts / np.maximum(found.counts.sum(axis=1, keepdims=True), 1)
    ax = _heat_map(ax, shares, found.labels, found.labels, ("gold", "predicted", "share"), cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(found.counts) if len(shares) <= 25 else ():
        colour = "white" if shares[row, column] > 0.6 else "black"
        ax.text(column, row, found.counts[row, column], ha="center", va="center", color=colour, fontsize=7)
    return ax


def marginals(tagger: TaggerEstimator, tokens: Sequence[Any], ax: Any = None) -> Any:
    """Each label's probability at each token of one sequence.

    >>> import loglinear as ll
    >>> marginals(ll.CRF().fit([["2", "eggs"]], [["QTY", "NAME"]]), ["3", "figs"]).figure.savefig("marginals.png")
    """
    words = [t if word is None else word for t, word in enumerate(shown_words(tokens))]
    matrix = tagger.predict_proba([tokens])[0].T
    return _heat_map(ax, matrix, tagger.classes_.tolist(), words, ("", "", "probability"), cmap="Blues", vmin=0, vmax=1)
