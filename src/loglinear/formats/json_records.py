"""The records of a JSON file: one on each line, or the items of one list."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from loglinear.errors import InputError
from loglinear.files import FilePath
from loglinear.formats.sources import Piece, bad_line, read_blocks

JsonRecord = tuple[int | str, Any]  # a record's place, as `bad_line` takes it, and its value

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
# A line such as `["a text", {...}]` is one record, and not a list of them.
_LIST_OF_RECORDS = re.compile(r'\s*\[\s*(\{\s*(["}]|\Z)|\[\s*"|\]\s*\Z|\Z)')
_INDENTED = re.compile(r"\s*[\[{][ \t]*\n")
_VALUE_START = re.compile(r"\S")
_FIRST_ITEM = re.compile(r"\[\s*?(\n[ \t]*[\[{])")
_DECODER = json.JSONDecoder()


def is_one_document(text: str) -> bool:
    """Whether a text that starts so is a JSON list of records, or indented JSON. Neither has a record a line."""
    return bool(_LIST_OF_RECORDS.match(text) or _INDENTED.match(text))


def json_batches(path: FilePath, blocks: Iterable[Piece]) -> Iterator[Iterator[JsonRecord]]:
    """The records in a file's `read_blocks`. JSON lines come in batches that never wait for more input."""
    blocks = itertools.dropwhile(lambda block: not block[1].strip(), blocks)
    for number, (line, text) in enumerate(blocks):
        if not number and is_one_document(text):
            yield _document_records(path, line, "".join([text, *(rest for _, rest in blocks)]).rstrip())
        else:
            yield _line_records(path, line, text)


def json_records(path: FilePath, encoding: str) -> Iterator[JsonRecord]:
    """Each record of a file with its place."""
    return itertools.chain.from_iterable(json_batches(path, read_blocks(path, encoding)))


def _not_json(path: FilePath, line: int, error: BaseException | str) -> InputError:
    cause = "it is nested too deeply" if isinstance(error, RecursionError) else getattr(error, "msg", error)
    return bad_line(path, line, f"expected one JSON object a line, or one list of them ({cause})")


def _line_records(path: FilePath, first: int, block: str) -> Iterator[JsonRecord]:
    for line, text in enumerate(block.split("\n"), first):
        if text and not text.isspace():
            try:
                yield line, _DECODER.decode(text)
            except (ValueError, RecursionError) as error:
                raise _not_json(path, line, error) from None


def _document_records(path: FilePath, line: int, text: str) -> Iterator[JsonRecord]:
    """The items of each list in a text, and any objects beside the lists, as files that were joined have."""
    has_lines, count, end = "\n" in text.lstrip(), 0, 0
    while start := _VALUE_START.search(text, end):
        line, at = line + text.count("\n", end, start.start()), start.start()
        try:
            value, end = _DECODER.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            raise _not_json(path, line + text.count("\n", at, getattr(error, "pos", at)), error) from None
        is_list = isinstance(value, list)
        items = value if is_list else [value]
        lines = [] if not has_lines else _item_lines(text[at:end], line) if is_list else [line]
        if len(lines) == len(items):
            places = [f"line {own}, record {number}" for number, own in enumerate(lines, count + 1)]
        else:
            places = [f"record {number}" for number in range(count + 1, count + 1 + len(items))]
        yield from zip(places, items, strict=True)
        line, count = line + text.count("\n", at, end), count + len(items)


def _item_lines(listed: str, line: int) -> list[int]:
    """The lines of a list that open an object or a list as its first item does. No JSON string holds a line end."""
    if not (first := _FIRST_ITEM.match(listed)):
        return []
    before = listed.split(first[1])[:-1]
    return list(itertools.accumulate((part.count("\n") + 1 for part in before), initial=line))[1:]
