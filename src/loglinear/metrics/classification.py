"""Scores of a classifier."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from loglinear.metrics.counts import Confusion, number_labels
from loglinear.metrics.spans import check_same_length


@dataclass(frozen=True)
class ClassScores:
    """What `score_classes` returns. The two areas are those of the class `positive` against the rest."""

    rows: int
    confusion: Confusion
    log_loss: float | None = None
    roc_auc: float | None = None
    pr_auc: float | None = None
    positive: Any = None

    @property
    def accuracy(self) -> float:
        return self.confusion.accuracy

    @property
    def f1(self) -> float:
        """The mean F1 of the classes."""
        return self.confusion.macro_f1

    def as_dict(self) -> dict[str, Any]:
        names = ("rows", "accuracy", "f1", "log_loss", "roc_auc", "pr_auc", "positive")
        scores = {name: value for name in names if (value := getattr(self, name)) is not None}
        return scores | self.confusion.as_dict()


def score_classes(
    gold: Sequence[Hashable],
    predicted: Sequence[Hashable],
    probabilities: ArrayLike | None = None,
    classes: Sequence[Hashable] = (),
    weights: ArrayLike | None = None,
    positive: Hashable | None = None,
) -> ClassScores:
    """Score a classifier's predictions.

    Parameters
    ----------
    gold, predicted : sequences of labels
        The true and the predicted class of each row.
    probabilities : array of shape (rows, classes), optional
        They add the log loss and the areas under curves. The log loss takes no probability as below machine epsilon,
        so a class that the model never saw costs a finite amount.
    classes : sequence of labels
        The class of each column of `probabilities`.
    weights : array, optional
        The weight of each row.
    positive : label, optional
        The class that `roc_auc` and `pr_auc` (average precision) score against the rest. Of two classes, the default
        is the one that is rarer in `gold`, or the second if they tie.

    Examples
    --------
    >>> score_classes(["a", "b"], ["a", "a"], [[0.9, 0.1], [0.6, 0.4]], ["a", "b"]).roc_auc
    1.0
    """
    check_same_length(gold, predicted, "predictions")
    if weights is not None:
        weights = np.asarray(weights, dtype=np.float64)
        check_same_length(gold, weights, "weights")
        if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
            raise ValueError("weights must be finite and not negative, and not all zero")
    labels, (wanted, found, columns) = number_labels(gold, predicted, classes)
    confusion = Confusion.of(labels, wanted, found, weights)
    if positive is not None and probabilities is None:
        raise ValueError("a positive class is for the ROC and PR areas, which need probabilities")
    if probabilities is None or not len(gold):
        return ClassScores(len(gold), confusion)

    table = np.asarray(probabilities, dtype=np.float64)
    if table.shape != (len(gold), len(classes)):
        raise ValueError(f"probabilities have shape {table.shape}, for {len(gold)} rows and {len(classes)} classes")
    column_of = np.full(len(labels), -1)
    column_of[columns] = np.arange(len(columns))
    column = column_of[wanted]
    of_gold = np.where(column >= 0, table[np.arange(len(table)), column], 0)
    log_loss = float(np.average(-np.log(np.maximum(of_gold, np.finfo(float).eps)), weights=weights))
    totals = confusion.counts.sum(axis=1)
    if positive is not None:
        if positive not in list(classes):
            raise ValueError(f"the positive class {positive!r} is not among the classes {list(classes)!r:.200}")
        chosen = list(classes).index(positive)
        if not totals[columns[chosen]] or np.count_nonzero(totals) < 2:
            raise ValueError(f"the gold labels must hold the positive class {positive!r} and another class")
    elif len(classes) == 2 and totals[columns].all():
        chosen = int(totals[columns[1]] <= totals[columns[0]])
    else:
        return ClassScores(len(gold), confusion, log_loss)
    roc_auc, pr_auc = _areas(column == chosen, table[:, chosen], weights)
    return ClassScores(len(gold), confusion, log_loss, roc_auc, pr_auc, labels[columns[chosen]])


def _areas(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
    """The area under the ROC curve, and average precision. Rows with equal scores cross a threshold together."""
    if not np.isfinite(scores).all():
        raise ValueError("probabilities must be finite")
    order = np.argsort(-scores)
    last_of_ties = np.append(np.diff(scores[order]) != 0, True)
    weight = 1.0 if weights is None else weights[order]
    right, wrong = (np.cumsum(side[order] * weight)[last_of_ties] for side in (positive, ~positive))
    recall = np.append(0, right / right[-1])
    precision = right / np.maximum(right + wrong, np.finfo(float).tiny)
    return float(np.trapezoid(recall, np.append(0, wrong / wrong[-1]))), float(np.sum(np.diff(recall) * precision))
