"""Texts with spans of characters, in the files of annotation tools."""

import itertools
import json
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from loglinear.errors import InputWarning
from loglinear.files import FilePath
from loglinear.formats.rows.json_lines import read_objects
from loglinear.formats.sources import place_name, reader_named, source_name
from loglinear.formats.spans.offsets import Counting, as_annotated, counting_of, from_utf16
from loglinear.formats.spans.tools import SPAN_TOOLS, holds_spans, parse_record, unlabelled_text
from loglinear.text.spans import CharacterSpan, each_record, tidy_spans


class SpanRecord(NamedTuple):
    """A text and its spans. `where` is what messages call the record."""

    text: str
    spans: list[CharacterSpan]
    where: str


def read_span_records(
    path: FilePath, encoding: str = "utf-8", predictions: bool = False, text: str | None = None
) -> list[SpanRecord]:
    """Read doccano's or Prodigy's JSON lines, or Label Studio's JSON. Spans come out counted in characters.

    Records that were rejected or skipped in the tool are left out, with a warning. `predictions` reads Label
    Studio's predictions in place of its annotations. `text` is the key of the text, if it is not the usual one.

    >>> from pathlib import Path
    >>> _ = Path("a.jsonl").write_text('{"text": "to Rome", "label": [[2, 7, "CITY"]]}')
    >>> read_span_records("a.jsonl")
    [SpanRecord(text='to Rome', spans=[(3, 7, 'CITY')], where='a.jsonl, line 1')]
    """
    objects = dict(_objects(path, encoding))
    records = list(objects.values())
    found = each_record(
        lambda number: parse_record(_keyed(records[number], text), predictions), len(records), list(objects)
    )
    kept = {where: record for where, record in zip(objects, found, strict=True) if record}
    if not kept:
        raise ValueError(f"{source_name(path)} has no {'predictions' if predictions else 'labelled records'}")
    if left_out := [where for where in objects if where not in kept]:
        _warn(left_out, "left out, as rejected, skipped or not labelled")

    names, marked = list(kept), [(as_annotated(text, spans), spans) for text, spans in kept.values()]
    countings = each_record(lambda number: counting_of(*marked[number]), len(names), names)
    # One tool wrote the file, so the records that show how it counts speak for those that do not.
    shown = set(countings) - {Counting.EITHER, Counting.UNCLEAR}
    guessed = {Counting.SEEMS_UTF16} | ({Counting.UNCLEAR} if shown and Counting.CHARACTERS not in shown else set())
    doubted = guessed if shown else {Counting.UNCLEAR}
    if places := [where for where, counting in zip(names, countings, strict=True) if counting in doubted]:
        unit = "UTF-16 units, in which an emoji is two" if shown else "an emoji as one; the tool may have counted two"
        _warn(places, f"read as counting {unit}")

    def record(number: int) -> SpanRecord:
        text, spans = marked[number]
        if countings[number] in guessed or countings[number] is Counting.UTF16:
            spans = from_utf16(text, spans)
        return SpanRecord(text, tidy_spans(text, spans), names[number])

    return each_record(record, len(names), names)


def _keyed(record: dict[str, Any], key: str | None) -> dict[str, Any]:
    """The record with the string under `key` as its text."""
    if key is None:
        return record
    is_task = isinstance(record.get("data"), dict)
    if not isinstance(text := (record["data"] if is_task else record).get(key), str):
        raise ValueError(f"expected a string under the key {key!r}")
    return record | ({"data": {"text": text}} if is_task else {"text": text})


def text_to_label(record: dict[str, Any], key: str | None = None) -> str:
    """The text of any tool's record, labelled or not, in the form that its spans were marked in."""
    record = _keyed(record, key)
    found = parse_record(record, False) if holds_spans(record) else None
    return as_annotated(*found) if found else unlabelled_text(record)


def _warn(places: list[str], what: str) -> None:
    others = f" and {len(places) - 1:,} more" if len(places) > 1 else ""
    warnings.warn(InputWarning(f"{places[0]}{others}: {what}"), stacklevel=3)


def is_span_data(path: FilePath, encoding: str = "utf-8") -> bool:
    """Whether a file holds spans. Standard input, which cannot be read twice, is taken not to.

    >>> from pathlib import Path
    >>> _ = Path("a.jsonl").write_text('{"text": "to Rome", "label": "travel"}')
    >>> is_span_data("a.jsonl")
    False
    """
    if path == "-":
        return False
    verdicts = (holds_spans(record) for _, record in _objects(path, encoding))
    try:
        return next((verdict for verdict in verdicts if verdict is not None), False)
    except ValueError:
        return False


def _objects(path: FilePath, encoding: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The objects of JSON lines or of one JSON list, each with its name."""
    for place, record in read_objects(path, encoding):
        yield place_name(path, place) + (f" (id {record['id']!r:.40})" if "id" in record else ""), record


def span_line(text: str, spans: Sequence[Sequence[Any]], tool: str) -> str:
    """One record, and its line end, for "doccano", "prodigy" or "label-studio". `span_lines` makes a file.

    >>> span_line("to Rome", [(3, 7, "CITY")], "doccano")
    '{"text": "to Rome", "label": [[3, 7, "CITY"]]}\\n'
    """
    return json.dumps(reader_named(tool, SPAN_TOOLS)(text, spans), ensure_ascii=False) + "\n"


def span_lines(records: Iterable[Sequence[Any]], tool: str) -> Iterator[str]:
    """The lines of a file of (text, spans) that the tool imports. Label Studio takes only one JSON list.

    >>> len(json.loads("".join(span_lines([("Rome", []), ("Oslo", [])], "label-studio"))))
    2
    """
    reader_named(tool, SPAN_TOOLS)
    lines = (span_line(record[0], record[1], tool) for record in records)
    if tool != "label-studio":
        return lines
    return itertools.chain(["[\n"], ("," * bool(n) + line for n, line in enumerate(lines)), ["]\n"])
