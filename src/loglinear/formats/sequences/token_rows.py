"""A token a row of a table. A column of ids, or else an empty row, shows where each sentence starts."""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, repeat
from typing import Any

from loglinear.formats.column_roles import ColumnRoles, roles_of_rows
from loglinear.formats.sequences.document_marks import MARK_WORD, has_mark
from loglinear.formats.sequences.record_sources import (
    LabelReader,
    RecordBatch,
    RecordMark,
    cell_text,
    column_named,
    record_batches,
    token_cells,
)
from loglinear.formats.sequences.sentence import Header, Sentence, SentenceRequest, tokens_of
from loglinear.formats.sources import place_name, source_name
from loglinear.formats.writing import unused_name, write_csv


def _csv_text(rows: Any, batch: RecordBatch) -> str:
    write_csv(stream := io.StringIO(), rows, batch.delimiter or ",")
    return stream.getvalue()


@dataclass(slots=True, kw_only=True)
class _RowHeader(Header):
    batch: RecordBatch

    def written(self, facts: Sequence[str], extra: Sequence[str]) -> str:
        names = self.batch.names
        added = (unused_name(name.lower(), names) for name in ("prediction", *extra, *facts))
        return _csv_text([[*names, *added]], self.batch)


@dataclass(slots=True, kw_only=True)
class _RowSentence(Sentence):
    batch: RecordBatch
    rows: slice
    has_id: bool

    def annotated(self, labels: Sequence[Any], **extra: Sequence[Any]) -> str:
        return self.remarked("", {}, labels, **extra)

    def remarked(self, remark: str, facts: Mapping[str, Any], labels: Sequence[Any], **extra: Sequence[Any]) -> str:
        own = (cells[self.rows] for cells in self.batch.columns)
        added = labels, *extra.values(), *(repeat(value, len(labels)) for value in facts.values())
        return _csv_text(zip(*own, *added, strict=True), self.batch) + ("" if self.has_id else "\n")

    @property
    def fields(self) -> Mapping[str, Any]:
        return {name: cells[self.rows] for name, cells in self.batch.by_name().items()}


def token_row_batches(request: SentenceRequest) -> Iterator[list[Sentence]]:
    """The header, and then the sentences that each batch of rows completes."""
    batches = record_batches(request, is_json=False)
    if (batch := next(batches, None)) is None:
        return
    wanted = [request.label, request.sentence, *request.columns]
    roles = roles_of_rows(batch.by_name(wanted), request)
    stored = batch.label_names.get(roles.label or "", ())
    request.remember(
        {"label": roles.label, "columns": roles.inputs, "sentence": roles.sentence, "stored_label_names": list(stored)}
    )
    if request.header is not False:
        yield [_RowHeader([], [], "", request.path, 1, batch=batch)]
    cutter = _SentenceCutter(request, roles, LabelReader(request, roles.label or "", stored))
    for following in batches:
        sentences, done = cutter.sentences(batch, is_last=False)
        yield sentences
        batch = _joined(batch, done, following)
    yield cutter.sentences(batch, is_last=True)[0]


def _joined(batch: RecordBatch, start: int, following: RecordBatch) -> RecordBatch:
    """The rows of a batch from `start` onwards, and then those that follow."""
    later = following.columns
    if following.objects is not None:
        later = [[each.get(name) for each in following.objects] for name in batch.names]
    columns = [cells[start:] + more for cells, more in zip(batch.columns, later, strict=True)]
    numbers = None if batch.numbers is None else batch.numbers[start:] + (following.numbers or [])
    return replace(
        batch, columns=columns, places=[*batch.places[start:], *following.places], numbers=numbers, objects=None
    )


def _changes(ids: list[Any]) -> Iterator[int]:
    """The rows whose id is filled in and differs from the last that was."""
    last = None
    for row, id in enumerate(ids):
        if id != last and id is not None and id != "":
            last = id
            yield row


@dataclass
class _SentenceCutter:
    request: SentenceRequest
    roles: ColumnRoles
    reader: LabelReader
    document: str | None = None

    def sentences(self, batch: RecordBatch, is_last: bool) -> tuple[list[Sentence], int]:
        """The sentences that are known to be whole, and the first row that is in none of them."""
        request, roles, count = self.request, self.roles, len(batch.places)
        table = batch.by_name([roles.label, roles.sentence, *roles.inputs])
        inputs = [token_cells(column_named(name, table, request, "columns")) for name in roles.inputs]
        tags = column_named(roles.label, table, request, "label") if request.labelled else []
        ids = table.get(roles.document or "", [])
        # A table file's empty rows have been left out, but a data frame's have not.
        empty = set() if batch.numbers is not None else _empty_rows(batch)
        marks = _marks(inputs[0])
        starts = {0, count, *_changes(ids), *marks, *(row + 1 for row in marks)}
        if roles.sentence is not None:
            starts.update(_changes(column_named(roles.sentence, table, request, "sentence")))
        elif batch.numbers is not None:
            starts.update(row for row, (a, b) in enumerate(pairwise(batch.numbers), 1) if b > a + 1)
        edges = sorted(starts | empty | {row + 1 for row in empty})
        edges = edges if is_last else edges[:-1] or [0]
        found: list[Sentence] = []
        for start, stop in pairwise(edges):
            if start in empty:
                continue
            rows, place = slice(start, stop), batch.places[start]
            if ids and (id := cell_text(ids[start])):
                self.document = f"{source_name(request.path)}, document {id}"
            elif start in marks:
                self.document = place_name(request.path, place)
            is_labelled = request.labelled and start not in marks
            labels = self.reader.labels(tags[rows], batch.places[rows]) if is_labelled else []
            parts = tokens_of([cells[rows] for cells in inputs]), labels, "", request.path, place, 1.0, self.document
            sentence = _RowSentence(*parts, batch=batch, rows=rows, has_id=roles.sentence is not None)
            found.append(RecordMark.of(sentence) if start in marks else sentence)
        return found, edges[-1]


def _empty_rows(batch: RecordBatch) -> set[int]:
    rows = (row for row, cell in enumerate(batch.columns[0]) if cell is None or cell == "")
    return {row for row in rows if not any(cell_text(cells[row]) for cells in batch.columns)}


def _marks(words: list[str]) -> set[int]:
    """The rows that open a document."""
    return {row for row, word in enumerate(words) if MARK_WORD.fullmatch(word)} if has_mark("\n".join(words)) else set()
