"""Deciding the layout of a training file. A model saves the decision, and later files are read by it.

To add a format, give it a line in `_RULES`. Whatever is not given by the user or decided here is never guessed.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from loglinear.files import FilePath
from loglinear.formats.rows.json_lines import read_objects
from loglinear.formats.rows.reader import example_format, unknown_format
from loglinear.formats.sources import read_lines, suffix_of

_LINES_SEEN, _RECORDS_SEEN = 2000, 200


@dataclass
class Evidence:
    """What a layout is decided from: a file's name, its start, and the options that the user gave.

    A pipe cannot be read twice, so it shows no lines or records. A damaged file shows those before the damage,
    which its reader then reports.
    """

    path: FilePath
    given: Mapping[str, Any]
    classifier: bool | None = None  # whether the model is a classifier, if one has been chosen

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

    def _start(self, read: Callable[[FilePath, str], Iterator[tuple[Any, Any]]], count: int) -> list[Any]:
        found = []
        with suppress(ValueError):
            for _, item in islice(read(self.path, self.encoding), count) if self.is_file else ():
                found.append(item)
        return found


def _holds_spans(file: Evidence) -> bool:
    from loglinear.formats.span_data import is_span_data

    return is_span_data(file.path, file.encoding)


def _is_table_by_name(file: Evidence) -> bool:
    """Whether the name is a table's. A `.tsv` file is as often in columns, unless an option is one for tables."""
    names_label = bool(str(file.given.get("label", 0)).strip("-0123456789"))
    of_tables = names_label or not file.given.keys().isdisjoint(("text", "weight", "ignore", "decimal", "thousands"))
    return example_format(file.path) is not None and (file.suffix != ".tsv" or of_tables or bool(file.classifier))


def _holds_fasttext_labels(file: Evidence) -> bool:
    """Whether most lines have a word such as `__label__sport`. Under a table's header, that is only a cell."""
    labelled = [bool(re.search(r"(?<!\S)__label__[^\s,;]+(?!\S)", line)) for line in file.lines[:100] if line.strip()]
    suggested = example_format(file.path)
    return 2 * sum(labelled) > len(labelled) and (suggested is None or (suggested == "csv" and labelled[0]))


class _Rule(NamedTuple):
    format: str | None  # None stands for the format of rows that the file's name suggests
    classifies: bool
    holds: Callable[[Evidence], bool]


# The first rule that holds, and that suits the model, gives the format.
_RULES = (
    _Rule("fasttext", True, _holds_fasttext_labels),
    _Rule("spans", False, _holds_spans),
    _Rule(None, True, _is_table_by_name),
    _Rule("conllu", False, lambda file: file.suffix == ".conllu"),
    _Rule("columns", False, lambda file: True),
)


def decide_format(file: Evidence) -> str:
    """The format of a training file whose user named none."""
    for rule in _RULES:
        if file.classifier in (None, rule.classifies) and rule.holds(file):
            return rule.format or str(example_format(file.path))
    raise unknown_format(file.path)
