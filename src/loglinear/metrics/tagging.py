"""Scores of a tagger: tokens, whole sequences and conlleval's spans."""

from collections.abc import Container, Hashable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from loglinear.chain.schemes import SpanRules
from loglinear.errors import InputError, Place
from loglinear.metrics.counts import Confusion, Matches, number_labels, share
from loglinear.metrics.spans import SpanScores, check_same_length

Tags = Sequence[Sequence[Hashable]]


@dataclass(frozen=True)
class UnknownWords:
    """The share of words not seen in training, and the share of known and of unknown words got right."""

    rate: float
    known_right: float
    unknown_right: float

    @classmethod
    def of(cls, known: np.ndarray, right: np.ndarray) -> "UnknownWords":
        n_known, n_unknown = known.sum(), (~known).sum()
        rate = share(n_unknown, len(known))
        return cls(rate, share(right[known].sum(), n_known), share(right[~known].sum(), n_unknown))


@dataclass(frozen=True)
class TaggingScores:
    """What `score_tags` returns. `spans` is None for a plain tag set."""

    sequences: int
    tokens: int
    exact_match: float
    confusion: Confusion
    spans: SpanScores | None
    unknown_words: UnknownWords | None

    @property
    def accuracy(self) -> float:
        return self.confusion.accuracy

    @property
    def f1(self) -> float:
        """Span F1, or for a plain tag set the mean F1 of the labels."""
        return self.spans.overall.f1 if self.spans else self.confusion.macro_f1

    def as_dict(self) -> dict[str, Any]:
        result = {name: getattr(self, name) for name in ("sequences", "tokens", "accuracy", "f1")}
        result |= (self.spans or self.confusion).as_dict() | {"exact_match": self.exact_match}
        return result | ({"unknown_words": dict(vars(self.unknown_words))} if self.unknown_words else {})


def _share_without(errors: np.ndarray, starts: np.ndarray) -> float:
    """The share of sequences that hold none of the given token positions."""
    sequences = len(starts) - 1
    return share(sequences - len(np.unique(np.searchsorted(starts, errors, side="right"))), sequences)


def _score_paths(
    rules: SpanRules, gold: np.ndarray, predicted: np.ndarray, starts: np.ndarray
) -> tuple[SpanScores, np.ndarray]:
    """The span scores, and for each gold span whether it was found."""
    wanted, found = rules.find(gold, starts), rules.find(predicted, starts)
    # At most one span starts at a token, so one number there, made of its stop and type, describes it.
    n_types = len(rules.types)
    codes = np.zeros((2, len(gold)), dtype=np.int64)
    for row, (first, stop, kind) in zip(codes, (wanted, found), strict=True):
        row[first] = stop * n_types + kind
    differs = codes[0] != codes[1]
    right = ~differs[wanted[0]]
    counts = [np.bincount(kinds, minlength=n_types).tolist() for kinds in (wanted[2][right], found[2], wanted[2])]
    by_type = {name: Matches(*row) for name, *row in zip(rules.types, *counts, strict=True)}
    return SpanScores(by_type, _share_without(np.flatnonzero(differs), starts)), right


def _flat(gold: Tags, other: Sequence[Sequence[Any]], what: str) -> list[Any]:
    check_same_length(gold, other, f"sequences of {what}")
    for i, (labels, items) in enumerate(zip(gold, other, strict=True)):
        if len(labels) != len(items):
            raise InputError(Place(i), f" has {len(labels)} gold labels but {len(items)} {what}")
    return list(chain.from_iterable(other))


def score_tags(
    gold: Tags,
    predicted: Tags,
    *,
    known: Sequence[Sequence[bool]] | None = None,
    characters: Sequence[Sequence[str]] | None = None,
    vocabulary: Container[str] = (),
) -> TaggingScores:
    """Score predicted label sequences against the gold ones.

    Parameters
    ----------
    gold, predicted : lists of lists of labels
        The true and the predicted labels of each sequence.
    known : list of lists of bool, optional
        Whether training saw each token's word. Unknown words are then scored apart.
    characters, vocabulary : optional
        For segmentation, in place of `known`: each sequence's characters, and the words that training saw. A word
        is right if its span is.

    Examples
    --------
    >>> scores = score_tags([["B-X", "I-X", "O", "B-Y"]], [["B-X", "O", "O", "B-Y"]])
    >>> scores.accuracy, scores.f1
    (0.75, 0.5)
    """
    if any(isinstance(labels, str) or not hasattr(labels, "__len__") for labels in gold):
        raise ValueError("the gold labels must be a list of sequences, each a list of labels")
    labels, (wanted, found) = number_labels(list(chain.from_iterable(gold)), _flat(gold, predicted, "predictions"))
    starts = np.cumsum([0, *map(len, gold)])
    rules = SpanRules(labels)
    spans = unknown = None
    if known is not None:
        unknown = UnknownWords.of(np.array(_flat(gold, known, "flags"), dtype=bool), wanted == found)
    # Labels that are all O mark no entity. As a plain tag set they would score an F1 of 1.
    if rules.has_spans or labels == ["O"]:
        spans, right = _score_paths(rules, wanted, found, starts)
        if characters is not None:
            flat = _flat(gold, characters, "characters")
            first, stop, _ = rules.find(wanted, starts)
            seen = ["".join(flat[a:b]) in vocabulary for a, b in zip(first.tolist(), stop.tolist(), strict=True)]
            unknown = UnknownWords.of(np.array(seen, dtype=bool), right)
    exact_match = _share_without(np.flatnonzero(wanted != found), starts)
    return TaggingScores(len(gold), len(wanted), exact_match, Confusion.of(labels, wanted, found), spans, unknown)
