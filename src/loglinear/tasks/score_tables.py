"""Scores as tables to show."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from loglinear.explain.listing import Listing
from loglinear.metrics import ClassScores, Matches, SpanScores, TaggingScores

_TITLES = {
    "f1": "F1",
    "exact_match": "whole records right",
    "log_loss": "log loss",
    "roc_auc": "ROC AUC",
    "pr_auc": "PR AUC",
}
_NOT_SHARES = ("log_loss", "roc_auc", "pr_auc")


Scores = TaggingScores | ClassScores | SpanScores


def headline(scores: Scores) -> dict[str, float]:
    """The few figures that sum up any kind of scores."""
    figures = scores.as_dict()
    names = "accuracy", "precision", "recall", "f1", "exact_match", "log_loss", "roc_auc", "pr_auc"
    return {name: figures[name] for name in names if name in figures}


def score_tables(scores: Scores) -> dict[str, Listing]:
    """The scores as tables to show, by title."""
    figures = headline(scores)
    if unknown := getattr(scores, "unknown_words", None):
        figures |= {
            "unknown words": unknown.rate,
            "known words right": unknown.known_right,
            "unknown words right": unknown.unknown_right,
        }
    shown = [f"{value:.4f}" if name in _NOT_SHARES else f"{value:.2%}" for name, value in figures.items()]
    spans = scores if isinstance(scores, SpanScores) else getattr(scores, "spans", None)
    overall = _TITLES if spans else _TITLES | {"f1": "macro F1"}
    if (positive := getattr(scores, "positive", None)) is not None:
        overall = overall | {"pr_auc": f"PR AUC of {positive}"}
    tables = {"Overall": Listing({"measure": [overall.get(name, name) for name in figures], "value": shown})}
    parts: dict[Any, Matches] = spans.by_type if spans else {}
    if not spans and not isinstance(scores, SpanScores):
        parts = scores.confusion.by_label
    columns: dict[str, Any] = {"type" if spans else "label": [name or "word" for name in parts]}
    for name in ("precision", "recall", "f1"):
        columns[_TITLES.get(name, name)] = [f"{getattr(each, name):.2%}" for each in parts.values()]
    counts = {name: [round(getattr(each, name)) for each in parts.values()] for name in ("gold", "predicted")}
    tables["By type" if spans else "By label"] = Listing(columns | counts)
    if isinstance(scores, ClassScores):
        tables["Confusion"] = confusion_table(scores.confusion.labels, scores.confusion.counts)
    return tables


def threshold_table(by_threshold: dict[float, Matches]) -> Listing:
    """The scores of the spans that reach each threshold, as a table to show."""
    columns: dict[str, Any] = {"threshold": [f"{threshold:.2f}" for threshold in by_threshold]}
    for name in ("precision", "recall", "f1"):
        columns[_TITLES.get(name, name)] = [f"{getattr(each, name):.2%}" for each in by_threshold.values()]
    return Listing(columns | {"predicted": [round(each.predicted) for each in by_threshold.values()]})


def confusion_table(labels: Sequence[Any], counts: np.ndarray) -> Listing:
    """The confusion matrix or, where that would be too wide, a list of the commonest confusions."""
    counts = counts.round().astype(int)
    if len(labels) <= 12:
        columns = {str(label): counts[:, i] for i, label in enumerate(labels)}
        return Listing({"gold \\ predicted": list(labels)} | columns)
    wrong = counts * (1 - np.eye(len(labels), dtype=int))
    commonest = np.argsort(-wrong, None, "stable")[: min(20, np.count_nonzero(wrong))]
    gold, predicted = ([labels[i] for i in side] for side in np.unravel_index(commonest, wrong.shape))
    return Listing({"gold": gold, "predicted": predicted, "count": wrong.flat[commonest]})
