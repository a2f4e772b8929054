"""Texts for an extractor to label, each with the record that it came in."""

import itertools
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loglinear.errors import InputError, Setting
from loglinear.files import FilePath
from loglinear.formats.json_records import JSON_SUFFIXES, JsonRecord, is_one_document, json_batches
from loglinear.formats.reading import Reading
from loglinear.formats.rows.table_files import TABLE_SUFFIXES
from loglinear.formats.sources import bad_line, read_blocks, suffix_of
from loglinear.formats.spans.answers import JsonObject
from loglinear.formats.spans.brat import brat_texts, exact_text, is_brat
from loglinear.formats.spans.records import SpanLayout, own_fields, span_objects, text_key
from loglinear.formats.whole_texts import file_documents, table_documents


class TextRecord(NamedTuple):
    """A text, its place as `bad_line` takes it, and all the fields of its record, which a raw line does not have."""

    place: int | str
    text: str
    fields: JsonObject


def record_blocks(path: FilePath, reading: Reading, whole: bool = False) -> Iterator[list[TextRecord]]:
    """The texts of lines, JSON, tables or whole files, in blocks that never wait for more input than they hold.

    With `whole`, a file is one text, as it is in a folder, or if brat's `.ann` file stands beside it.
    """
    layout = reading.span_layout()
    if is_brat(path):
        for each in brat_texts(path):
            name = each.relative_to(path) if Path(path).is_dir() else each
            yield [TextRecord(1, exact_text(each, reading.encoding), {"id": name.as_posix()})]
        return
    if whole or Path(path).is_dir():
        if layout.is_text_named:
            raise InputError(Setting("text"), " does not apply where each file is one text")
        yield from ([TextRecord(*each)] for each in file_documents(path, reading.encoding))
        return
    if suffix_of(path) in TABLE_SUFFIXES and "format" not in reading.given:
        yield from ([TextRecord(*each) for each in batch] for batch in table_documents(path, reading.encoding, layout))
        return
    blocks = read_blocks(path, reading.encoding)
    head = list(itertools.islice(blocks, 1))
    blocks = itertools.chain(head, blocks)
    if layout.is_text_named or suffix_of(path) in JSON_SUFFIXES or (head and is_one_document(head[0][1])):
        for batch in json_batches(path, blocks):
            yield list(_text_records(path, batch, layout))
        return
    for first, block in blocks:
        yield [_line_record(path, line, text, layout) for line, text in enumerate(block[:-1].split("\n"), first)]


def _text_records(path: FilePath, records: Iterable[JsonRecord], layout: SpanLayout) -> Iterator[TextRecord]:
    for place, record in span_objects(path, records):
        try:
            yield TextRecord(place, own_fields(record)[text_key(record, layout)], record)
        except ValueError as error:
            raise bad_line(path, place, error) from None


def _line_record(path: FilePath, line: int, text: str, layout: SpanLayout) -> TextRecord:
    """A line may be JSON or raw text, since a pipe has no name to tell which."""
    if text.startswith(("{", '["')):
        with suppress(ValueError, RecursionError):
            (record,) = _text_records(path, [(line, json.loads(text))], layout)
            return record
    return TextRecord(line, text, {})
