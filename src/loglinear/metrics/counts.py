"""Precision, recall and F1 from counts, and the confusion of labels."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


def share(part: float, whole: float) -> float:
    """A fraction, 0 when there is nothing to count, as in conlleval."""
    return float(part / whole) if whole else 0.0


@dataclass(frozen=True)
class Matches:
    """The numbers of correct, predicted and gold items, from which precision, recall and F1 follow.

    >>> Matches(correct=1, predicted=1, gold=3).f1
    0.5
    """

    correct: float
    predicted: float
    gold: float

    @property
    def precision(self) -> float:
        return share(self.correct, self.predicted)

    @property
    def recall(self) -> float:
        return share(self.correct, self.gold)

    @property
    def f1(self) -> float:
        return share(2 * self.correct, self.predicted + self.gold)

    def as_dict(self) -> dict[str, float]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, **vars(self)}


@dataclass(frozen=True)
class Confusion:
    """A confusion matrix, `counts[gold, predicted]`, with rows and columns in the order of `labels`."""

    labels: list[Any]
    counts: np.ndarray

    @classmethod
    def of(
        cls, labels: list[Any], gold: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None
    ) -> "Confusion":
        size = len(labels)
        return cls(labels, np.bincount(gold * size + predicted, weights, size * size).reshape(size, size))

    @property
    def accuracy(self) -> float:
        return share(self.counts.trace(), self.counts.sum())

    @property
    def by_label(self) -> dict[Any, Matches]:
        """The scores of each label that is among the gold or the predicted ones."""
        totals = np.column_stack([self.counts.diagonal(), self.counts.sum(axis=0), self.counts.sum(axis=1)])
        return {label: Matches(*row) for label, row in zip(self.labels, totals.tolist(), strict=True) if any(row)}

    @property
    def macro_f1(self) -> float:
        scores = [matches.f1 for matches in self.by_label.values()]
        return share(sum(scores), len(scores))

    def as_dict(self) -> dict[str, Any]:
        return {
            "by_label": {str(label): matches.as_dict() for label, matches in self.by_label.items()},
            "confusion": {"labels": list(map(str, self.labels)), "counts": self.counts.tolist()},
        }


def number_labels(*columns: Sequence[Hashable]) -> tuple[list[Any], list[np.ndarray]]:
    """The sorted labels of all the columns, and each column as positions among them."""
    parts = [_distinct(column) for column in columns]
    labels = sorted(set().union(*(found for found, _ in parts)), key=lambda label: (isinstance(label, str), label))
    position = {label: i for i, label in enumerate(labels)}.__getitem__
    return labels, [np.fromiter(map(position, found), np.intp, len(found))[which] for found, which in parts]


def _distinct(column: Sequence[Any]) -> tuple[Sequence[Any], Any]:
    """Some labels, and the index that makes the column of them. An array's numbers are not visited one by one."""
    if getattr(getattr(column, "dtype", None), "kind", "O") in "biuf":
        found = np.unique(column)
        return found.tolist(), found.searchsorted(column)
    return column.tolist() if hasattr(column, "tolist") else column, slice(None)
