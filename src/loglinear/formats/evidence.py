"""What can be seen of a file before it is read: its name and its start. `detection` decides from this."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from loglinear.files import FilePath
from loglinear.formats import column_roles as roles
from loglinear.formats.rows.json_lines import read_objects
from loglinear.formats.rows.reader import example_format
from loglinear.formats.rows.table_files import TABLE_SUFFIXES
from loglinear.formats.sequences.document_marks import has_mark
from loglinear.formats.sequences.list_cells import with_lists
from loglinear.formats.sequences.quoted_cells import is_quoted
from loglinear.formats.sequences.record_sources import RecordBatch, batch_of_objects, file_batches
from loglinear.formats.sequences.sentence import SentenceRequest
from loglinear.formats.sources import read_lines, suffix_of

_LINES_SEEN, _RECORDS_SEEN = 2000, 200
_LIST_START = re.compile(r"""(?:^|[\t,;])"?\[(?:['"]\S|np\.)""")


@dataclass
class Evidence:
    """What a layout is decided from: a file's name, its start, and the options that the user gave.

    A pipe cannot be read twice, so it shows no lines or records. A damaged file shows those before the damage,
    which its reader then reports.
    """

    path: FilePath
    given: Mapping[str, Any]
    classifier: bool | None = None  # whether the model is a classifier, if one has been chosen
    frame: RecordBatch | None = None  # data in memory, in place of a file

    @property
    def encoding(self) -> str:
        return self.given.get("encoding", "utf-8")

    @property
    def suffix(self) -> str:
        return suffix_of(self.path)

    @property
    def is_file(self) -> bool:
        return self.path != "-" and Path(self.path).is_file()

    @cached_property
    def lines(self) -> list[str]:
        """The first lines of text."""
        return self._start(read_lines, _LINES_SEEN)

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        """The first objects, if the file's name says that it is JSON."""
        return self._start(read_objects, _RECORDS_SEEN) if example_format(self.path) == "jsonl" else []

    @cached_property
    def columns(self) -> dict[str, list[Any]]:
        """The first cells of each named column, if this may be a table of tokens."""
        if self.frame or self.records:
            return with_lists((self.frame or batch_of_objects(self.records, ())).by_name([self.given.get("label")]))
        # Opening a table imports PyArrow, which a file in columns should not wait for.
        if (
            self.is_file
            and self.suffix in TABLE_SUFFIXES
            and (self.is_binary or any(map(_hints_at_tokens, self.lines[:5])))
        ):
            with suppress(ValueError):
                batch = next(file_batches(SentenceRequest(self.path, self.encoding), _LINES_SEEN))
                return with_lists(batch.by_name([self.given.get("label")]))
        return {}

    @property
    def is_binary(self) -> bool:
        return TABLE_SUFFIXES.get(self.suffix, "csv") != "csv"

    @property
    def has_sentence_breaks(self) -> bool:
        """Whether empty lines, or empty rows, come among the tokens."""
        return sum(is_filled for is_filled, _ in groupby(bool(line.strip(" \t,;")) for line in self.lines[1:])) > 1

    @cached_property
    def is_quoted(self) -> bool:
        """Whether the lines of tokens have all their text in quotes."""
        return any('"' in line for line in self.lines) and all(map(is_quoted, filter(shows_a_token, self.lines)))

    def _start(self, read: Callable[[FilePath, str], Iterator[tuple[Any, Any]]], count: int) -> list[Any]:
        found = []
        with suppress(ValueError):
            for _, item in islice(read(self.path, self.encoding), count) if self.is_file else ():
                found.append(item)
        return found


def _hints_at_tokens(line: str) -> bool:
    """Whether a line of a table names a column of words, or has a cell that starts as a list does."""
    return bool(roles.named(roles.WORD_NAME, re.split(r'[\t,;" ]+', line)) or _LIST_START.search(line))


def shows_a_token(line: str) -> bool:
    """Whether a line is surely a token's, with something in its first column."""
    return line[:1] not in "# \t" and not has_mark(line)
