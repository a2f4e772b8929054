"""Texts with spans of characters, in the files of annotation tools."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from loglinear.files import FilePath
from loglinear.formats.json_records import JSON_SUFFIXES
from loglinear.formats.sources import source_name, suffix_of
from loglinear.formats.spans.brat import brat_texts, is_brat, read_document
from loglinear.formats.spans.exports import Export, holds_spans
from loglinear.formats.spans.offsets import count_in_characters, warn_of
from loglinear.formats.spans.prodigy import merged_answers
from loglinear.formats.spans.records import Annotated, SpanLayout
from loglinear.formats.spans.units import check_unit
from loglinear.formats.spans.writing import SpanWriter
from loglinear.text.spans import CharacterSpan, tidy_spans


class SpanRecord(NamedTuple):
    """A text and its spans. `where` is what messages call the record."""

    text: str
    spans: list[CharacterSpan]
    where: str


def read_span_records(
    path: FilePath,
    encoding: str = "utf-8",
    predictions: bool = False,
    text: str | None = None,
    offsets: str | None = None,
) -> list[SpanRecord]:
    """Read the texts and spans of doccano, Prodigy, Label Studio, spaCy or brat.

    Records that were rejected, skipped or never labelled in the tool are left out, with a warning.

    Parameters
    ----------
    path : path
        A file of JSON or JSON lines. For brat, a `.ann` file or a folder.
    encoding : str
        The encoding of the files.
    predictions : bool
        Whether to read a model's predictions in place of the annotations.
    text : str, optional
        The key of the text, if the records do not show it.
    offsets : {"characters", "utf-16", "graphemes"}, optional
        What the file's offsets count, if the records do not show it.

    Returns
    -------
    list of SpanRecord
        The spans count characters. One with the label None marks a stretch of which nothing is known.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("a.jsonl").write_text('{"text": "to Rome", "label": [[2, 7, "CITY"]]}')
    >>> read_span_records("a.jsonl")
    [SpanRecord(text='to Rome', spans=[(3, 7, 'CITY')], where='a.jsonl, line 1')]
    """
    return read_span_files([path], encoding, SpanLayout(text, text is not None, offsets), predictions)


def read_span_files(
    paths: Sequence[FilePath], encoding: str, layout: SpanLayout, predictions: bool = False
) -> list[SpanRecord]:
    """`read_span_records` for files that belong together. What they show of their `layout` is filled in."""
    check_unit(layout.offsets)
    records: list[Annotated] = []
    left_out, documents = [], set[Path]()
    for path in paths:
        if is_brat(path):  # A shell's wildcard names both files of a document.
            texts = [each for each in brat_texts(path) if each not in documents]
            documents.update(texts)
            found, names = [read_document(each, encoding) for each in texts], list(map(str, texts))
        else:
            export = Export(path, encoding, layout, predictions)
            found, names = export.annotated(), export.names
            if not any(found):
                raise ValueError(f"{source_name(path)} has no {'predictions' if predictions else 'labelled records'}")
        left_out += [name for name, record in zip(names, found, strict=True) if record is None]
        for record in filter(None, found):
            record.source = path
            records.append(record)
    records, unanswered = merged_answers(records)
    if not records:
        raise ValueError(f"{source_name(paths[0])} has no labelled records")
    warn_of(left_out + unanswered, "left out, as rejected, skipped or not labelled")
    for _, own in itertools.groupby(records, lambda record: record.source):
        count_in_characters(list(own), layout.offsets)
    return [SpanRecord(record.text, _spans_of(record), record.where) for record in records]


def _spans_of(record: Annotated) -> list[CharacterSpan]:
    text, spans = record.text, tidy_spans(record.text, record.spans)
    if not record.is_partial:
        return spans
    reached = itertools.accumulate((span[1] for span in spans), max, initial=0)
    gaps = zip(reached, [*(span[0] for span in spans), len(text)], strict=True)
    return tidy_spans(text, spans + [(start, end, None) for start, end in gaps if text[start:end].strip()])


def is_span_data(path: FilePath, encoding: str = "utf-8") -> bool:
    """Whether a path holds spans, as JSON or for brat. Standard input, which cannot be read twice, is taken not to.

    >>> from pathlib import Path
    >>> _ = Path("a.jsonl").write_text('{"text": "to Rome", "label": "travel"}')
    >>> is_span_data("a.jsonl")
    False
    """
    is_json = suffix_of(path) in JSON_SUFFIXES and Path(path).is_file()
    return holds_spans(path, encoding) if is_json else is_brat(path)


def span_lines(records: Iterable[Sequence[Any]], tool: str, offsets: str | None = None) -> Iterator[str]:
    """The lines of a file that an annotation tool imports.

    Parameters
    ----------
    records : iterable of (text, spans) or (text, spans, fields)
        `fields` is a dict of an id, or of anything else that the record is to keep.
    tool : {"doccano", "prodigy", "label-studio", "spacy", "brat"}
        For brat, the lines are the `.ann` file of a single text.
    offsets : {"characters", "utf-16", "graphemes"}, optional
        What the written offsets count. The default is the tool's own: UTF-16 units for doccano, or else characters.

    Examples
    --------
    >>> print(*span_lines([("to Rome", [(3, 7, "CITY")], {"id": 5})], "doccano"), end="")
    {"id": 5, "text": "to Rome", "label": [[3, 7, "CITY"]]}
    """
    whole = ((each[0], each[1], each[2] if len(each) > 2 and isinstance(each[2], dict) else {}) for each in records)
    return SpanWriter(tool, offsets).lines(whole)
