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
_SPACE = re.compile(r"[ \t\n\r]*")
_DECODER = json.JSONDecoder()


def starts_a_list(text: str) -> bool:
    """Whether a text that starts so is one JSON list of records, which cannot be read a line at a time."""
    return _LIST_OF_RECORDS.match(text) is not None


def json_batches(path: FilePath, blocks: Iterable[Piece]) -> Iterator[Iterator[JsonRecord]]:
    """The records in a file's `read_blocks`. JSON lines come in batches that never wait for more input."""
    blocks = itertools.dropwhile(lambda block: not block[1].strip(), blocks)
    for number, (line, text) in enumerate(blocks):
        if not number and (starts_a_list(text) or _INDENTED.match(text)):
            yield _document_records(path, line, "".join([text, *(rest for _, rest in blocks)]))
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
                yield line, json.loads(text)
            except (ValueError, RecursionError) as error:
                raise _not_json(path, line, error) from None


def _document_records(path: FilePath, line: int, text: str) -> Iterator[JsonRecord]:
    """The items of each list in a text, and any objects beside the lists, as files that were joined have."""
    text, counted, number = text.rstrip(), 0, 0
    has_lines = "\n" in text

    def skip_space(at: int) -> int:
        space = _SPACE.match(text, at)
        return space.end() if space else at

    at, in_list = skip_space(0), False
    while at < len(text) or in_list:
        line, counted = line + text.count("\n", counted, at), at
        if not in_list and text[at] == "[":
            at, in_list = skip_space(at + 1), True
        elif in_list and text.startswith("]", at):
            at, in_list = skip_space(at + 1), False
        else:
            try:
                value, end = _DECODER.raw_decode(text, at)
            except (ValueError, RecursionError) as error:
                raise _not_json(path, line + text.count("\n", at, getattr(error, "pos", at)), error) from None
            number, after = number + 1, skip_space(end)
            if in_list and not text.startswith((",", "]"), after):
                raise _not_json(path, line + text.count("\n", at, end), "Expecting ',' or ']' after a record")
            yield f"line {line}, record {number}" if has_lines else f"record {number}", value
            at = skip_space(after + 1) if in_list and text[after] == "," else after
