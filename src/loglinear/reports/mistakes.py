"""Every mistake of an evaluation, as a table."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from loglinear.chain.schemes import SpanRules
from loglinear.features.batch import words_of
from loglinear.files import FilePath, replacing
from loglinear.formats.datasets import Dataset
from loglinear.formats.reading import OF_CHARACTERS
from loglinear.formats.sources import suffix_of
from loglinear.formats.writing import write_csv
from loglinear.metrics.counts import number_labels
from loglinear.metrics.spans import SpanScores, span_mistakes
from loglinear.tasks.evaluating import EvaluationResult

Row = Sequence[Any]

_CHARACTERS_AROUND, _WORDS_AROUND = 60, 8
_LONGEST_CELL = 32_000  # Excel holds no more.
_OF_SPANS = (
    *("where", "mistake", "gold", "predicted", "gold_text", "predicted_text", "context"),
    *("gold_start", "gold_end", "predicted_start", "predicted_end"),
)


def mistake_rows(evaluation: EvaluationResult) -> Iterator[Row]:
    """The names of the columns, and then a row for each wrong span, tag or class, in the order of the data."""
    data, scores = evaluation.data, evaluation.scores
    if data.reading.task == "classify":
        yield "where", "gold", "predicted", "input"
        for row, (gold, predicted) in enumerate(zip(data.y, evaluation.predicted, strict=True)):
            if gold != predicted:
                yield data.where[row], gold, predicted, row_text(data, row)[:_LONGEST_CELL]
    elif isinstance(scores, SpanScores):
        yield _OF_SPANS
        yield from _span_rows(data, data.y, evaluation.predicted)
    elif getattr(scores, "spans", None):
        yield _OF_SPANS
        yield from _span_rows(data, *_spans_of_tags(data.y, evaluation.predicted))
    else:
        yield "where", "token", "word", "gold", "predicted", "context"
        yield from _token_rows(data, evaluation.predicted)


def write_mistakes(path: FilePath, evaluation: EvaluationResult) -> None:
    """Write `mistake_rows` as CSV or, if the file's name ends in `.tsv`, with TABs between the cells."""
    table = io.StringIO()
    write_csv(table, mistake_rows(evaluation), "\t" if suffix_of(path) == ".tsv" else ",")
    with replacing(path) as stream:  # Excel reads a file as UTF-8 only if it has a byte-order mark.
        stream.write(table.getvalue().encode("utf-8-sig", "backslashreplace"))


def row_text(data: Dataset, row: int) -> str:
    """A classifier's example on one line."""
    if data.kind == "table":
        return _one_line(", ".join(f"{name}={column[row]}" for name, column in data.X.items()))
    if data.kind == "matrix":
        own = data.X[[row]]
        return " ".join(f"{column + 1}:{value:g}" for column, value in zip(own.indices, own.data, strict=True))
    return _one_line(str(data.X[row]))


def _one_line(text: str) -> str:
    return " ".join(text.split())


class _Example:
    """A text, which is cut by characters, or a sentence, which is cut by tokens."""

    def __init__(self, data: Dataset, number: int) -> None:
        self._parts: Sequence[str] = data.X[number]
        self._gap, self._around = "", _CHARACTERS_AROUND
        if data.kind != "spans" and data.reading.format not in OF_CHARACTERS:
            # CRFsuite's items have no word, so the first attribute stands in for it.
            words = (next(iter(word), "") if isinstance(word, dict | list) else word for word in words_of(self._parts))
            self._parts, self._gap, self._around = list(map(str, words)), " ", _WORDS_AROUND

    def _joined(self, start: int, end: int) -> str:
        return self._gap.join(self._parts[max(start, 0) : max(end, 0)])[: _LONGEST_CELL // 2]

    def text(self, start: int, end: int) -> str:
        return _one_line(self._joined(start, end))

    def context(self, start: int, end: int) -> str:
        """The stretch in brackets, among its neighbours."""
        first, last = start - self._around, end + self._around
        parts = self._joined(first, start), f"[{self._joined(start, end)}]", self._joined(end, last)
        return "…" * (first > 0) + _one_line(self._gap.join(parts)) + "…" * (last < len(self._parts))


def _span_rows(data: Dataset, gold: Sequence[Any], predicted: Sequence[Any]) -> Iterator[Row]:
    for number, sides in enumerate(zip(gold, predicted, strict=True)):
        if not (mistakes := span_mistakes(*sides)):
            continue
        example = _Example(data, number)
        for kind, *pair in mistakes:
            labels = [span and span[2] for span in pair]
            texts = [span and example.text(span[0], span[1]) for span in pair]
            offsets = [span and span[edge] for span in pair for edge in (0, 1)]
            start, end = min(span[0] for span in pair if span), max(span[1] for span in pair if span)
            yield data.where[number], kind, *labels, *texts, example.context(start, end), *offsets


def _spans_of_tags(*sides: Sequence[Sequence[str]]) -> Iterator[list[list[tuple[int, int, str]]]]:
    """For the gold and the predicted labels, each sequence's spans of tokens, as the scores count them."""
    labels, paths = number_labels(*([label for own in side for label in own] for side in sides))
    rules, starts = SpanRules(labels), np.cumsum([0, *map(len, sides[0])])
    for path in paths:
        spans: list[list[tuple[int, int, str]]] = [[] for _ in sides[0]]
        first, stop, kind = rules.find(path, starts)
        owner = starts.searchsorted(first, "right") - 1
        for row in np.column_stack([owner, first - starts[owner], stop - starts[owner], kind]).tolist():
            spans[row[0]].append((row[1], row[2], rules.types[row[3]] or "word"))
        yield spans


def _token_rows(data: Dataset, predicted: Sequence[Sequence[str]]) -> Iterator[Row]:
    for number, sides in enumerate(zip(data.y, predicted, strict=True)):
        if wrong := [(at, pair) for at, pair in enumerate(zip(*sides, strict=True)) if pair[0] != pair[1]]:
            example = _Example(data, number)
            for at, pair in wrong:
                yield data.where[number], at, example.text(at, at + 1), *pair, example.context(at, at + 1)
