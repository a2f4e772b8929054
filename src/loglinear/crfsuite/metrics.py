"""sklearn-crfsuite's `metrics`. A `flat_` score is scikit-learn's on all tokens, and takes its keywords.

>>> gold, predicted = [["A", "B"], ["B", "B"]], [["A", "B"], ["A", "B"]]
>>> flat_accuracy_score(gold, predicted), flat_recall_score(gold, predicted, pos_label="A")
(0.75, 1.0)
"""

from typing import Any

from sklearn import metrics

from loglinear.crfsuite.utils import flatten


def flat_accuracy_score(y_true: Any, y_pred: Any) -> float:
    """The share of tokens that are right."""
    return metrics.accuracy_score(flatten(y_true), flatten(y_pred))


def flat_precision_score(y_true: Any, y_pred: Any, **kwargs: Any) -> Any:
    """Precision over tokens."""
    return metrics.precision_score(flatten(y_true), flatten(y_pred), **kwargs)


def flat_recall_score(y_true: Any, y_pred: Any, **kwargs: Any) -> Any:
    """Recall over tokens."""
    return metrics.recall_score(flatten(y_true), flatten(y_pred), **kwargs)


def flat_f1_score(y_true: Any, y_pred: Any, **kwargs: Any) -> Any:
    """F1 over tokens."""
    return metrics.f1_score(flatten(y_true), flatten(y_pred), **kwargs)


def flat_fbeta_score(y_true: Any, y_pred: Any, beta: float, **kwargs: Any) -> Any:
    """F-beta over tokens."""
    return metrics.fbeta_score(flatten(y_true), flatten(y_pred), beta=beta, **kwargs)


def flat_classification_report(y_true: Any, y_pred: Any, labels: Any = None, **kwargs: Any) -> Any:
    """A table of each label's precision, recall and F1 over tokens."""
    return metrics.classification_report(flatten(y_true), flatten(y_pred), labels=labels, **kwargs)


def sequence_accuracy_score(y_true: Any, y_pred: Any) -> float:
    """The share of sequences in which every label is right.

    >>> sequence_accuracy_score([["A", "B"], ["B", "B"]], [["A", "B"], ["A", "B"]])
    0.5
    """
    right = [list(gold) == list(predicted) for gold, predicted in zip(y_true, y_pred, strict=True)]
    return sum(right) / len(right) if right else 0.0
