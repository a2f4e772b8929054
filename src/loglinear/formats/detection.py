"""Deciding the layout of a training file. A model saves the decision, and later files are read by it.

To add a format, give it a line in `_RULES`. Whatever is not given by the user or decided here is never guessed.
"""

import re
import warnings
from collections.abc import Callable
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from loglinear.errors import InputError, InputWarning, Setting
from loglinear.features.table.cells import number_of
from loglinear.formats import column_roles as roles
from loglinear.formats.evidence import Evidence, shows_a_token
from loglinear.formats.rows.examples import Examples
from loglinear.formats.rows.reader import example_format, unknown_format
from loglinear.formats.sequences.columns import header_names
from loglinear.formats.sequences.conllu import FIELDS, LISTS
from loglinear.formats.sequences.parallel import token_file
from loglinear.formats.sequences.quoted_cells import unquoted
from loglinear.formats.sequences.record_sources import cell_text
from loglinear.formats.sources import read_lines, source_name, split_fields
from loglinear.text.numbers import is_decimal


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
    if file.classifier is None and label is None and not file.records:
        # A table to classify may have lists among its inputs, such as two vectors.
        has_words = any(isinstance(item, str) for cell in columns[tokens] if isinstance(cell, list) for item in cell)
        if not (has_words or is_named) or (roles.label_name(columns) and not roles.label_name(others)):
            return False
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
    if format != "columns":
        return {}
    # A template reads columns by their positions, so they must stay as its author saw them.
    return {"quoted": file.is_quoted} | ({} if "template" in file.given else _chosen_columns(file))


def decide_unlabelled_columns(file: Evidence, n_columns: int | None) -> dict[str, Any]:
    """As `decide_columns`, for a column file that may lack labels. A model takes `n_columns`, if that is known."""
    decided, sentences = decide_columns("columns", file), _token_lines(file)
    if decided.keys() & {"label", "columns"} or not file.given.keys().isdisjoint(("label", "columns", "ignore")):
        return decided
    decided.pop("ignore", None)
    width = len(header_names(sentences[0][0])) if sentences else 0
    if width > (n_columns or 1) and are_numbered(_cells_at(0, sentences)):
        return decided | {"ignore": ["0"], "file_width": n_columns + 2 if n_columns else width + 1}
    return decided


def _chosen_columns(file: Evidence) -> dict[str, Any]:
    heading, sentences = _heading(file), _token_lines(file)
    decided: dict[str, Any] = {"heading": heading}
    if not sentences or not file.given.keys().isdisjoint(("columns", "ignore")):
        return decided
    if (word := roles.named(roles.WORD_NAME, heading)) and "label" not in file.given:
        label = roles.label_name(heading) or heading[-1]
        if (word, label) != (heading[0], heading[-1]):
            return decided | {"label": str(heading.index(label)), "columns": [str(heading.index(word))]}
    firsts = _cells_at(0, sentences)
    first, last = list(chain(*firsts)), list(chain(*_cells_at(-1, sentences)))
    if "label" not in file.given and roles.are_span_tags(first) and len(set(last)) > len(set(first)):
        return decided | ({} if roles.are_span_tags(last) else {"label": "0"})
    if len(header_names(sentences[0][0])) > 2 and str(file.given.get("label")) != "0" and are_numbered(firsts):
        return decided | {"ignore": ["0"]}
    return decided


def _token_lines(file: Evidence) -> list[list[str]]:
    """The lines that are surely tokens', by sentence, with no quotes around their cells."""
    lines = file.lines[bool(file.given.get("header") or _heading(file)) :]
    lines = list(map(unquoted, lines)) if file.is_quoted else lines
    paragraphs = (group for is_filled, group in groupby(lines, lambda line: bool(line.strip(" \t"))) if is_filled)
    return list(filter(None, (list(filter(shows_a_token, group)) for group in paragraphs)))


def _cells_at(position: int, sentences: list[list[str]]) -> list[list[str]]:
    return [[split_fields(line)[position] for line in lines] for lines in sentences]


def are_numbered(sentences: list[list[str]]) -> bool:
    """Whether the cells count the tokens of each sentence, or of the whole file."""
    if not all(map(is_decimal, chain(*sentences))):
        return False
    steps = [float(b) - float(a) for cells in sentences for a, b in pairwise(cells)]
    return steps.count(1) > 0.9 * len(steps)


def _heading(file: Evidence) -> list[str]:
    """The names in the first line, if it has the usual names of a word and of a label and is the only one so."""
    names = header_names(file.lines[0]) if file.lines and file.given.get("header", True) else []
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
