"""sklearn-crfsuite's `metrics`. A `flat_` score is scikit-learn's on all tokens, and takes its keywords.

>>> flat_accuracy_score([["A", "B"], ["B", "B"]], [["A", "B"], ["A", "B"]])
0.75
"""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import metrics

from loglinear.crfsuite.utils import flatten
from loglinear.metrics.counts import number_labels


def _tokens(y_true: Any, y_pred: Any) -> tuple[list[Any], list[Any]]:
    gold, predicted = flatten(y_true), flatten(y_pred)
    if len(gold) != len(predicted) or not gold:
        raise ValueError(f"cannot score {len(predicted):,} predicted labels against {len(gold):,} true ones")
    return gold, predicted


def _flat(score: Callable[..., Any], y_true: Any, y_pred: Any, **keywords: Any) -> Any:
    """Apply a score to all tokens. scikit-learn is slow on many strings, so it gets each pair once, with a weight."""
    gold, predicted = _tokens(y_true, y_pred)
    if keywords.get("sample_weight") is None:
        counts = Counter(zip(gold, predicted, strict=True))
        gold, predicted = map(list, zip(*counts, strict=True))
        keywords["sample_weight"] = np.array(list(counts.values()))
    return score(gold, predicted, **keywords)


def flat_accuracy_score(y_true: Any, y_pred: Any) -> float:
    """The share of tokens that are right.

    >>> flat_accuracy_score([["A", "B"], ["B"]], [["A", "B"], ["B"]])
    1.0
    """
    return _flat(metrics.accuracy_score, y_true, y_pred)


def flat_precision_score(y_true: Any, y_pred: Any, **kwargs: Any) -> Any:
    """Precision over tokens.

    >>> flat_precision_score([["A", "B"], ["B"]], [["A", "B"], ["A"]], pos_label="A")
    0.5
    """
    return _flat(metrics.precision_score, y_true, y_pred, **kwargs)


def flat_recall_score(y_true: Any, y_pred: Any, **kwargs: Any) -> Any:
    """Recall over tokens.

    >>> flat_recall_score([["A", "B"], ["B"]], [["A", "B"], ["A"]], pos_label="A")
    1.0
    """
    return _flat(metrics.recall_score, y_true, y_pred, **kwargs)


def flat_f1_score(y_true: Any, y_pred: Any, **kwargs: Any) -> Any:
    """F1 over tokens.

    >>> flat_f1_score([["A", "B"], ["B"]], [["A", "B"], ["A"]], pos_label="A")
    0.6666666666666666
    """
    return _flat(metrics.f1_score, y_true, y_pred, **kwargs)


def flat_fbeta_score(y_true: Any, y_pred: Any, beta: float, **kwargs: Any) -> Any:
    """F-beta over tokens.

    >>> flat_fbeta_score([["A", "B"], ["B"]], [["A", "B"], ["A"]], beta=2, pos_label="A")
    0.8333333333333334
    """
    return _flat(metrics.fbeta_score, y_true, y_pred, beta=beta, **kwargs)


def flat_classification_report(y_true: Any, y_pred: Any, labels: Any = None, **kwargs: Any) -> Any:
    """A table of each label's precision, recall and F1 over tokens.

    >>> flat_classification_report([["A", "B"], ["B"]], [["A", "B"], ["A"]], output_dict=True)["B"]["recall"]
    0.5
    """
    # Weights would show as fractions in the column of counts, so here the labels become numbers instead.
    listed = [] if labels is None else list(labels)
    names, (gold, predicted, wanted) = number_labels(*_tokens(y_true, y_pred), listed)
    if len({isinstance(names[each], str) for each in np.union1d(gold, predicted)}) > 1:
        raise ValueError(f"cannot score a mix of labels that are strings and others, such as {names[0]!r}")
    if kwargs.get("target_names") is None:
        kwargs["target_names"] = list(map(str, names if labels is None else listed))
    return metrics.classification_report(gold, predicted, labels=None if labels is None else wanted, **kwargs)


def sequence_accuracy_score(y_true: Any, y_pred: Any) -> float:
    """The share of sequences in which every label is right.

    >>> sequence_accuracy_score([["A", "B"], ["B", "B"]], [["A", "B"], ["A", "B"]])
    0.5
    """
    right = [list(gold) == list(predicted) for gold, predicted in zip(y_true, y_pred, strict=True)]
    return sum(right) / len(right) if right else 0.0
