"""Reading the `unlabelled` argument, and the features that are learnt from it."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from loglinear.errors import InputError, Place, Setting, reading_data
from loglinear.features.base import Features
from loglinear.features.batch import Batch, as_sequence, batches, words_of
from loglinear.features.vectors.learnt import ContextCounts, LearntVectors
from loglinear.progress import Progress
from loglinear.text.tokenizer import Tokenizer

_UNLABELLED = Setting("unlabelled")
_TOKENS_AT_ONCE = 500_000
# Raw lines are cut as a treebank would cut them: "U.S" and "1,200" stay whole, and other punctuation stands apart.
_WORD = r"(?:\w|[^\x00-\x7f\s\u2000-\u2bff\u3000-\u303f\uff00-\uff0f\xa0-\xbf])+(?:[-'\u2019.,:/&]\w+)*|\S"


class UnlabelledText(Features):
    """Unlabelled sequences or raw lines, which fitting reads once and turns into `LearntVectors`."""

    rows_to_fit = LearntVectors.rows_to_fit

    def __init__(self, unlabelled: Iterable[Any]) -> None:
        self._unlabelled = checked_unlabelled(unlabelled)

    def fitted(self, batch: Batch, labels: Any = None, weights: Any = None) -> LearntVectors:
        need, counts = "vectors of unlabelled text need", ContextCounts()
        labelled, progress = batch.word_types(need), Progress("Reading unlabelled tokens")
        with reading_data("unlabelled"):
            for part in batches(as_sequences(self._unlabelled, batch), _TOKENS_AT_ONCE):
                counts.add(part.word_types(need))
                progress.advance(part.size)
        counts.add(labelled)
        return counts.vectors().fitted(batch, labels, weights)


def checked_unlabelled(unlabelled: Any) -> Iterator[Any]:
    """An iterator over the unlabelled sequences or lines, once it is known that they hold a token."""
    if hasattr(unlabelled, "columns"):
        raise InputError(_UNLABELLED, " is a table; give its column of texts")
    if isinstance(unlabelled, str | bytes | os.PathLike | Mapping) or not isinstance(unlabelled, Iterable):
        advice = "for a file of raw lines, pass open(path, encoding='utf-8')"
        raise InputError(
            _UNLABELLED, f" must hold sequences of tokens or lines of text, not {unlabelled!r:.60}; {advice}"
        )
    given, seen = iter(unlabelled), []
    with reading_data("unlabelled"):
        for number, each in enumerate(given):
            seen.append(each if isinstance(each, str) else as_sequence(each, number, "X"))
            if len(seen[-1].strip() if isinstance(each, str) else seen[-1]):
                return itertools.chain(seen, given)
    raise InputError(_UNLABELLED, " is empty: it holds no text")


def as_sequences(unlabelled: Iterable[Any], labelled: Batch, whole_tokens: bool = False) -> Iterator[Any]:
    """The unlabelled sequences, with any raw line cut into characters or words, whichever the labelled data has.

    With `whole_tokens`, the tokens must have as many columns as the labelled ones, since they are to be tagged.
    """
    by_character = all(isinstance(word, str) and len(word) == 1 for word in words_of(labelled.rows))
    pattern = Tokenizer(r"\S" if by_character else _WORD).pattern
    assert pattern is not None
    columns = _column_count(labelled.rows[0]) if whole_tokens and labelled.size else None
    for number, each in enumerate(unlabelled):
        tokens = pattern.findall(each.lstrip("\ufeff")) if isinstance(each, str) else as_sequence(each, number, "X")
        if columns and len(tokens) and (own := _column_count(tokens[0])) != columns:
            raise InputError(Place(number), f" has {own} columns, but the labelled tokens have {columns}")
        yield tokens


def _column_count(token: Any) -> int | None:
    """The number of a token's columns, or None if it is a set of features."""
    return 1 if isinstance(token, str) else len(token) if isinstance(token, tuple) else None
