"""Deciding a file's layout. A model saves what was decided in training, and later files are read by it.

To add a format, give it a line in `_RULES`. Whatever is not given by the user or decided here is never guessed.
"""

import re
import warnings
from collections.abc import Callable, Iterable
from itertools import chain, dropwhile, groupby, pairwise
from operator import not_
from pathlib import Path
from statistics import fmean, mode
from typing import TYPE_CHECKING, Any, NamedTuple

from loglinear.errors import InputError, InputWarning, Setting
from loglinear.features.table.cells import number_of
from loglinear.formats import column_roles as roles
from loglinear.formats.evidence import Evidence, shows_a_token
from loglinear.formats.json_records import JSON_SUFFIXES
from loglinear.formats.rows.examples import Examples
from loglinear.formats.rows.reader import example_format, unknown_format
from loglinear.formats.rows.table_files import TABLE_SUFFIXES
from loglinear.formats.sequences.columns import header_names
from loglinear.formats.sequences.conllu import FIELDS, LISTS
from loglinear.formats.sequences.document_marks import has_mark
from loglinear.formats.sequences.parallel import token_file
from loglinear.formats.sequences.quoted_cells import is_quoted, unquoted
from loglinear.formats.sequences.record_sources import cell_text
from loglinear.formats.sequences.sentence import Sentence, TokenLayout
from loglinear.formats.sources import read_lines, source_name, split_fields, suffix_of
from loglinear.text.numbers import is_decimal

if TYPE_CHECKING:
    from loglinear.formats.reading import Reading

RECORD_FORMATS = "token-lists", "token-rows"
_AGREEMENT = 0.9  # Below 1, so that a damaged line of columns is reported, and does not turn the file into raw lines.
_LONGEST_MEAN_TOKEN = 12  # Longer lines with no spaces are sentences of a script that has none.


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


def later_format(file: Evidence, trained: "Reading", takes_documents: bool) -> str:
    """The format of a file for a model, whose training data was read as `trained` says."""
    suffix, names_text = file.suffix, "text" in file.given
    if trained.task == "classify":
        suggested = example_format(file.path)
        if "folders" in (trained.format, suggested):
            return suggested or ("text" if takes_documents else trained.format)
        is_alike = trained.suffix in (None, suffix) or suffix == ".tsv"
        by_content = trained.format == "fasttext" and trained.suffix == suffix
        overruled = (trained.named or by_content) and is_alike and (trained.columns or not names_text)
        return trained.format if overruled else suggested or trained.format
    if trained.task != "tag" or file.path == "-":
        return trained.format
    if suffix == ".conllu":
        return "conllu"
    is_table = suffix in (*TABLE_SUFFIXES, *JSON_SUFFIXES)
    if "sentence" in file.given:
        return "token-rows" if is_table else trained.format
    if suffix != trained.suffix and not names_text:
        # A file of another kind than the training file's may say itself that it holds records.
        if (found := sequence_format(file)) in (*RECORD_FORMATS, "parallel"):
            return found
        if trained.format in RECORD_FORMATS and suffix and not trained.named:
            is_columns = not is_table or (suffix == ".tsv" and trained.format == "token-lists")
            return "columns" if is_columns else trained.format
    return "columns" if trained.format == "conllu" and not trained.named else trained.format


def unlabelled_format(file: Evidence, trained: "Reading") -> str:
    """The format of a file of unlabelled text beside a tagger's training data, or "lines" for raw text."""
    if (found := sequence_format(file)) in (*RECORD_FORMATS, "conllu"):
        return found
    if trained.format in RECORD_FORMATS and file.suffix == trained.suffix:
        return trained.format
    head = list(dropwhile(not_, map(split_fields, file.lines)))
    if not (rows := list(filter(None, head))):
        return "lines"
    if trained.format == "conllu" and _most(map(_is_conllu, rows)):
        return "conllu"
    if trained.format.startswith("slashed") and _most(all("/" in item for item in row) for row in rows):
        return trained.format
    return "columns" if _are_columns(rows, [] in head, trained.width or 1) else "lines"


def _most(votes: Iterable[bool]) -> bool:
    return fmean(votes) >= _AGREEMENT


def _is_conllu(row: list[str]) -> bool:
    return row[0].startswith("#") or (row[0][0].isdigit() and len(row) >= len(FIELDS))


def _are_columns(rows: list[list[str]], has_blank_lines: bool, training_width: int) -> bool:
    """Whether the lines are equally wide, and are either parted into sentences or as wide as the training data."""
    rows = [row for row in rows if not has_mark(" ".join(row))] or rows
    width = mode(map(len, rows))
    if not _most(len(row) == width for row in rows):
        return False
    if width == 1:
        return has_blank_lines and fmean(len(row[0]) for row in rows) <= _LONGEST_MEAN_TOKEN
    return has_blank_lines or width in (training_width, training_width + 1)


def layout_other_than_columns(
    sentences: list[Sentence], reading: "Reading", expected: TokenLayout, is_exact: bool
) -> str | None:
    """What a later file that was read as columns seems to be instead: "csv", "quoted" or "prose".

    `expected` is what the model takes, and `is_exact` says that its training data had just that width.
    """
    first = sentences[0]
    lines = first.text.split("\n")
    may_be_csv = suffix_of(first.path) == ".csv" and isinstance(first.tokens[0], str) and len(lines) > 1
    if may_be_csv and all(re.match(r"[^\s,;]+[,;]\S", line) for line in lines[:2]):
        return "csv"
    if "format" in reading.given:
        return None
    if (
        not reading.quoted
        and len(lines) > 1
        and all(map(is_quoted, lines))
        and not any(map(is_quoted, expected.labels))
    ):
        return "quoted"
    return "prose" if not reading.label and _is_prose(sentences, expected, is_exact) else None


def _is_prose(sentences: list[Sentence], expected: TokenLayout, is_exact: bool) -> bool:
    """Whether spaces part off words that the model would not read, and that are neither labels nor placeholders."""
    width = expected.width
    if width is None or any("\t" in each.text for each in sentences):
        return False
    unread = [token[width:] for each in sentences[:100] for token in each.tokens if isinstance(token, tuple)]
    words = {cell for cells in unread for cell in cells if any(map(str.isalnum, cell))}
    if not words or not words.isdisjoint(expected.labels):
        return False
    # Lines that follow each other with equal widths are columns, unless training is known to have had fewer.
    return all(len(each.tokens) == 1 for each in sentences) or (is_exact and len(set(unread)) > 1)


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
