"""Deciding the layout of a training file. A model saves the decision, and later files are read by it.

To add a format, give it a line in `_RULES`. Whatever is not given by the user or decided here is never guessed.
"""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from loglinear.errors import InputError, InputWarning, Setting
from loglinear.features.table.cells import number_of
from loglinear.files import FilePath
from loglinear.formats import column_roles as roles
from loglinear.formats.rows.examples import Examples
from loglinear.formats.rows.json_lines import read_objects
from loglinear.formats.rows.reader import example_format, unknown_format
from loglinear.formats.rows.table_files import TABLE_SUFFIXES
from loglinear.formats.sequences.columns import header_names
from loglinear.formats.sequences.conllu import FIELDS, LISTS
from loglinear.formats.sequences.document_marks import has_mark
from loglinear.formats.sequences.parallel import token_file
from loglinear.formats.sequences.record_sources import RecordBatch, batch_of_objects, cell_text, file_batches
from loglinear.formats.sequences.sentence import SentenceRequest
from loglinear.formats.sources import read_lines, source_name, split_fields, suffix_of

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
            return (self.frame or batch_of_objects(self.records, ())).by_name([self.given.get("label")])
        # Opening a table imports PyArrow, which a file in columns should not wait for.
        if self.is_file and self.suffix in TABLE_SUFFIXES and (self.is_binary or _names_words(self.lines[:5])):
            with suppress(ValueError):
                batch = next(file_batches(SentenceRequest(self.path, self.encoding), _LINES_SEEN))
                return batch.by_name([self.given.get("label")])
        return {}

    @property
    def is_binary(self) -> bool:
        return TABLE_SUFFIXES.get(self.suffix, "csv") != "csv"

    @property
    def has_sentence_breaks(self) -> bool:
        """Whether empty lines, or empty rows, come among the tokens."""
        return sum(is_filled for is_filled, _ in groupby(bool(line.strip(" \t,;")) for line in self.lines[1:])) > 1

    def _start(self, read: Callable[[FilePath, str], Iterator[tuple[Any, Any]]], count: int) -> list[Any]:
        found = []
        with suppress(ValueError):
            for _, item in islice(read(self.path, self.encoding), count) if self.is_file else ():
                found.append(item)
        return found


def _names_words(lines: list[str]) -> bool:
    return any(roles.named(roles.WORD_NAME, re.split(r'[\t,;" ]+', line)) for line in lines)


def _is_parallel(file: Evidence) -> bool:
    tokens = Path(token_file(file.path))
    return tokens.name.removesuffix(".gz").endswith("seq.in") and tokens.is_file()


def _holds_token_lists(file: Evidence) -> bool:
    """Whether records have a list of tokens and, unless the model is known to be a tagger, labels to match."""
    columns, label = file.columns, file.given.get("label")
    if not file.given.keys().isdisjoint(("text", "ignore", "weight", "sentence")):
        return False
    if not (tokens := roles.token_list(columns, label)):
        return False
    others = roles.parallel_lists(columns, tokens)
    is_named = bool(roles.WORD_NAME.fullmatch(tokens))
    if file.classifier is False and (is_named or not file.records) and not _holds_spans(file):
        return True
    is_long = any(isinstance(cell, list) and len(cell) > 1 for cell in columns[tokens])
    return bool(others) and label in (None, *others) and (is_long or is_named)


def _holds_token_rows(file: Evidence) -> bool:
    """Whether a table has a column of words, and ids or empty rows that group the words into sentences."""
    if "sentence" in file.given or (file.classifier is False and (file.frame or file.is_binary)):
        return True
    columns = file.columns
    if not file.given.keys().isdisjoint(("text", "ignore", "weight")) or not roles.named(roles.WORD_NAME, columns):
        return False
    if not (name := roles.named(roles.SENTENCE_NAME, columns)):
        is_csv = file.suffix == ".csv" or (file.suffix == ".tsv" and file.lines[0].startswith('"'))
        return is_csv and len(columns) > 1 and (file.has_sentence_breaks or file.classifier is False)
    # A table of words to classify may quote each word's sentence.
    ids = list(map(cell_text, columns[name]))
    are_ids = all(id.count(" ") < 2 for id in ids) and len(set(ids) - {""}) < len(ids)
    return are_ids or file.classifier is False or any(map(roles.are_span_tags, columns.values()))


def _is_headed_columns(file: Evidence) -> bool:
    return file.suffix == ".tsv" and "text" not in file.given and bool(_heading(file)) and file.has_sentence_breaks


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
    _Rule("parallel", False, _is_parallel),
    _Rule("token-lists", False, _holds_token_lists),
    _Rule("token-rows", False, _holds_token_rows),
    _Rule("columns", False, _is_headed_columns),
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


def sequence_format(file: Evidence) -> str:
    """The format of a file that is known to hold sequences."""
    of_sequences = (rule for rule in _RULES if not rule.classifies and rule.format != "spans")
    return next(str(rule.format) for rule in of_sequences if rule.holds(file))


def decide_columns(format: str, file: Evidence) -> dict[str, Any]:
    """The fields of a `Reading` that say which columns of a training file are read, where they go by position.

    Columns that have names get their roles in `column_roles`, once their reader has opened the file.
    """
    if format == "conllu":
        return {"label": conllu_label(file)}
    # A template reads columns by their positions, so they must stay as its author saw them.
    if format != "columns" or "template" in file.given:
        return {}
    heading = _heading(file) if file.given.get("header", True) else []
    lines = file.lines[bool(heading or file.given.get("header")) :]
    paragraphs = (group for is_filled, group in groupby(lines, lambda line: bool(line.strip(" \t"))) if is_filled)
    sentences = [[split_fields(line) for line in group if _shows_a_token(line)] for group in paragraphs]
    rows = [row for each in sentences for row in each]
    decided: dict[str, Any] = {"heading": heading}
    if not rows or not file.given.keys().isdisjoint(("columns", "ignore")):
        return decided
    if (word := roles.named(roles.WORD_NAME, heading)) and "label" not in file.given:
        label = roles.label_name(heading) or heading[-1]
        if (word, label) != (heading[0], heading[-1]):
            return decided | {"label": str(heading.index(label)), "columns": [str(heading.index(word))]}
    first, last = [row[0] for row in rows], [row[-1] for row in rows]
    if "label" not in file.given and roles.are_span_tags(first) and len(set(last)) > len(set(first)):
        return decided | ({} if roles.are_span_tags(last) else {"label": "0"})
    has_room = all(len(header_names(line)) > 2 for line in islice(filter(_shows_a_token, lines), 1))
    if has_room and str(file.given.get("label")) != "0" and are_numbered([[row[0] for row in s] for s in sentences]):
        return decided | {"ignore": ["0"]}
    return decided


def _shows_a_token(line: str) -> bool:
    """Whether a line is surely a token's, with something in its first column."""
    return line[:1] not in "# \t" and not has_mark(line)


def are_numbered(sentences: list[list[str]]) -> bool:
    """Whether the cells count the tokens of each sentence, or of the whole file."""
    sentences = [[cell.removesuffix(".0") for cell in cells] for cells in sentences]
    if not all(cell.isdecimal() and len(cell) < 19 for cells in sentences for cell in cells):
        return False
    steps = [int(b) - int(a) for cells in sentences for a, b in pairwise(cells)]
    return steps.count(1) > 0.9 * len(steps)


def _heading(file: Evidence) -> list[str]:
    """The names in the first line, if it has the usual names of a word and of a label and is the only one so."""
    names = header_names(file.lines[0]) if file.lines else []
    label = roles.label_name(names) or roles.named(roles.ANNOTATION_NAME, names)
    if not label or not roles.named(roles.WORD_NAME, names) or file.lines[0].startswith("#"):
        return []
    return [] if any(label in split_fields(line)[1:] for line in file.lines if line != file.lines[0]) else names


def conllu_label(file: Evidence) -> str | None:
    """The label that was asked for, with the field of a key that was given alone, as in MISC:name."""
    label = file.given.get("label")
    if label is None or str(label).upper() in FIELDS or not file.lines:
        return label
    asked, _, key = str(label).rpartition(":")
    keys: dict[str, None] = {}
    for _, line in read_lines(file.path, file.encoding):  # A rare key may come late.
        cells = dict(zip(FIELDS, line.split("\t"), strict=False))
        for field in (each for each in LISTS if asked.upper() in ("", each)):
            keys |= dict.fromkeys(item.partition("=")[0] for item in cells.get(field, "").split("|") if "=" in item)
            if key in keys:
                return f"{field}:{key}"
    choices = ", ".join([*FIELDS, *list(keys)[:30]])
    problem = f"{source_name(file.path)} has no column or key {label!r}; choose a "
    raise InputError(problem, Setting("label"), f" from {choices}")


def column_of_documents(table: Examples) -> str | None:
    """A table's only column, if its cells are long and seldom repeat. As categories they would teach nothing."""
    alone = len(table.rows) == 1
    for name, cells in table.rows.items():
        sample = cells[:: len(cells) // 1000 + 1]
        is_long = sum(map(len, sample)) > (12 if alone else 40) * len(sample)
        if is_long and 4 * len(set(sample)) > 3 * len(sample) and None in map(number_of, sample):
            if alone:
                return name
            problem = f"each cell of {name!r} is one category; if they are documents, use "
            warnings.warn(InputWarning(problem, Setting("text")), stacklevel=1)
    return None
