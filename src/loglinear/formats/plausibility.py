"""Stopping before a fit whose data was read in a way that nobody is likely to have meant.

Each check gives a problem and its remedy, or None. A check is skipped where the user's options already answer it.
"""

import warnings
from collections.abc import Callable, Collection, Sequence
from itertools import chain, islice
from typing import Any

from loglinear.errors import InputError, InputWarning, Setting
from loglinear.features.batch import words_of
from loglinear.formats.column_roles import ANNOTATION_NAME, WORD_NAME, are_span_tags, label_name
from loglinear.formats.datasets import Dataset
from loglinear.formats.detection import are_numbered
from loglinear.formats.format_options import FORMAT_OPTIONS
from loglinear.formats.sequences.quoted_cells import is_quoted
from loglinear.text.numbers import is_decimal

Problem = tuple[object, ...] | None

_LABEL, _TABLE = Setting("label"), Setting("format", "csv")
_TOKENS_SEEN = 5000
_LONGEST_LONE_SEQUENCE = 1000
_FEWEST_EXAMPLES_JUDGED = 30  # Among fewer, each class may well have just one.


def check_plausible(data: Dataset) -> None:
    """Raise an `InputError` that names the option to use, if training data seems to have been misread."""
    task, format = data.reading.task, data.reading.format
    if data.reading.force or data.y is None or task == "extract" or not len(data.where):
        return
    checks: Sequence[Callable[[Dataset], Problem]] = _OF_ROWS if task == "classify" else _OF_TOKENS.get(format, ())
    for check in checks:
        if problem := check(data):
            raise InputError(f"{data.where[0]}: ", *problem, " (", Setting("force", True), " trains on it as it is)")
    if format == "token-lists" and all(label.isdecimal() for label in _labels(data)):
        problem = "the labels are numbers with no names, so they mark no spans; name them with ", Setting("label_names")
        warnings.warn(InputWarning(*problem), stacklevel=1)


def _labels(data: Dataset) -> list[str]:
    """The known labels of the first tokens."""
    labels = islice(chain.from_iterable(each.labels for each in data.sample), _TOKENS_SEEN)
    return [label for label in labels if isinstance(label, str)]


def _tokens(data: Dataset) -> list[tuple[str, ...]]:
    tokens = islice(chain.from_iterable(each.tokens for each in data.sample), _TOKENS_SEEN)
    return [(token,) if isinstance(token, str) else token for token in tokens]


def _is_prose(cells: Collection[str]) -> bool:
    """Whether the cells have three words or more, on average."""
    return bool(cells) and sum(len(cell.split()) for cell in cells) >= 3 * len(cells)


def _is_name_of_column(labels: Sequence[str]) -> bool:
    """Whether the first label, which no other example has, is a usual name for a column or stands above numbers."""
    first, others = labels[0], set(labels[1:])
    if not others or first in others or (first == "pos" and "neg" in others):  # That is no part of speech.
        return False
    is_above_numbers = len(labels) > len(others) + 1 and all(map(is_decimal, others)) and not is_decimal(first)
    return bool(is_above_numbers or label_name([first]) or (first.islower() and ANNOTATION_NAME.fullmatch(first)))


def _are_fractions(classes: Collection[str], count: int) -> bool:
    """Whether the classes of `count` examples are numbers with fractions, and too many to be the steps of a scale."""
    if len(classes) <= 10 and not len(classes) == count > 3:
        return False
    numbers = [each.replace(",", ".") for each in islice(classes, 1000)]
    return all(map(is_decimal, numbers)) and not all(float(each).is_integer() for each in numbers)


def _documents_as_labels(data: Dataset) -> Problem:
    if "label" in data.reading.given or data.reading.named or not _is_prose(_labels(data)):
        return None
    return "the labels look like documents; use ", Setting("format", "text")


def _json_as_columns(data: Dataset) -> Problem:
    if not all(token[0].startswith(('{"', '[{"')) for token in _tokens(data)):
        return None
    return "this looks like JSON, not columns; name its ", Setting("format"), ", such as token-lists, spans or jsonl"


def _quotes_in_labels(data: Dataset) -> Problem:
    """Quoting is not looked for in a pipe, and is not found if some cells of text lack it."""
    labels = _labels(data)
    if not labels or not all(map(is_quoted, labels)):
        return None
    return (f"the labels, such as {labels[0]}, would keep their quotes; give a file that quotes all its text, or none",)


def _rows_as_one_sequence(data: Dataset) -> Problem:
    """A table, or a sentence a line, has no blank lines. So it passes for one sequence."""
    tokens, given = _tokens(data), data.reading.given
    if len(data.where) > 1 or "format" in given:
        return None
    columns = list(zip(*tokens, strict=True))
    if any(map(_is_prose, columns)):
        problem = "each token would be a whole text, all in one sequence; to classify the texts, use "
        return problem, _TABLE, " and ", Setting("text")
    has_header = len(tokens) > 3 and any(not is_decimal(c[0]) and all(map(is_decimal, c[1:])) for c in columns)
    if has_header or (len(tokens) > _LONGEST_LONE_SEQUENCE and "model" not in given):
        problem = f"no blank line parts sentences, so the {data.n_tokens:,} lines would be one sequence; use "
        to_classify = " to classify rows whose cells are parted by commas or TABs, "
        to_tag = " to name a column of sentence ids, or ", Setting("format", "columns"), " for one sequence"
        return problem, _TABLE, to_classify, Setting("sentence"), *to_tag
    return None


def _header_as_token(data: Dataset) -> Problem:
    reading, labels = data.reading, _labels(data)
    is_settled = reading.heading or "header" in reading.given
    if is_settled or not labels or labels[0] != data.sample[0].labels[0] or not _is_name_of_column(labels):
        return None
    return f"the label {labels[0]!r} looks like the name of a column; use ", Setting("header", True)


def _header_under_title(data: Dataset) -> Problem:
    for sentence in data.sample[:5]:
        for word, label in zip(words_of(sentence.tokens[:5]), sentence.labels, strict=False):
            if WORD_NAME.fullmatch(word) and label_name([str(label)]) and _labels(data).count(label) == 1:
                return (f"{word!r} and {label!r} ({sentence.where}) look like a header; remove the lines above it",)
    return None


def _words_as_labels(data: Dataset) -> Problem:
    labels, words = _labels(data), {token[0] for token in _tokens(data)}
    classes = set(labels)
    if "label" in data.reading.given:
        return None
    if _are_fractions(classes, len(labels)):
        return f"the labels, such as {labels[0]!r}, look like measurements; name their column with ", _LABEL
    outnumber_words = len(classes) > 2 * len(words) and 10 * len(classes) > len(labels)
    if len(classes) < _FEWEST_EXAMPLES_JUDGED or not (outnumber_words or 2 * len(classes) > len(labels)):
        return None
    problem = f"the first {len(labels):,} tokens have {len(classes):,} different labels, such as {labels[0]!r}; "
    if data.reading.format == "columns":
        return problem, "if the label comes first, use ", Setting("label", 0)
    return problem, "name the labels' column with ", _LABEL


def _numbers_as_words(data: Dataset) -> Problem:
    reading = data.reading
    if "template" in reading.given or "columns" in reading.given or (reading.format, reading.width) == ("columns", 1):
        return None
    if not are_numbered([words_of(each.tokens[:_TOKENS_SEEN]) for each in data.sample]):
        return None
    if reading.format == "columns" and not reading.ignore:
        return "the words would be the tokens' numbers; use ", Setting("ignore", 0)
    return "the words would be the tokens' numbers; name the column of words with ", Setting("columns")


def _ungrouped_rows(data: Dataset) -> Problem:
    count = len(data.where)
    if count == 1 and data.n_tokens > _LONGEST_LONE_SEQUENCE:
        problem = f"the {data.n_tokens:,} rows would be one sequence"
    elif data.n_tokens == count >= _FEWEST_EXAMPLES_JUDGED:
        problem = "each row would be a sentence of its own"
    else:
        return None
    return problem, "; name the column that the adjacent rows of a sentence share with ", Setting("sentence")


_OF_TOKENS = {
    "columns": (
        *(_json_as_columns, _quotes_in_labels, _documents_as_labels, _rows_as_one_sequence),
        *(_header_as_token, _header_under_title, _words_as_labels, _numbers_as_words),
    ),
    "token-rows": (_ungrouped_rows, _words_as_labels, _numbers_as_words),
    "token-lists": (_words_as_labels, _numbers_as_words),
}


def _another_label(data: Dataset) -> tuple[object, ...]:
    """The remedy for a wrong label column: the input column that has the fewest values, if there is a likely one."""
    reading = data.reading
    if reading.format == "text":
        return "if the label comes last, use ", _TABLE, " ", Setting("header", False), " ", Setting("text", 0)
    if "label" not in FORMAT_OPTIONS[reading.format]:
        return "these models predict classes; check the ", Setting("format")
    table: Any = data.X if data.kind == "table" else {reading.text: data.X} if data.kind == "text" else {}
    counts = {name: len(set(cells[:_TOKENS_SEEN])) for name, cells in table.items() if name}
    likely = {name: count for name, count in counts.items() if 1 < count < min(len(data), 50)}
    if not likely:
        return "name the column of classes with ", _LABEL
    return "name the column of classes, as with ", Setting("label", min(likely, key=likely.__getitem__))


def _tags_as_classes(data: Dataset) -> Problem:
    first = data.y[:_TOKENS_SEEN]
    if "model" in data.reading.given or "O" not in first or not are_span_tags(first):
        return None
    problem = "the classes are tags of spans, so each row seems to be a token; name the column of sentence ids with "
    return problem, Setting("sentence"), ", or if empty rows part sentences, use ", Setting("format", "token-rows")


def _header_as_row(data: Dataset) -> Problem:
    reading = data.reading
    if (reading.header and reading.format != "text") or not _is_name_of_column(data.y):
        return None
    remedy = _TABLE if reading.format == "text" else Setting("header", True)
    return f"the label {data.y[0]!r} looks like the name of a column; use ", remedy


def _values_as_classes(data: Dataset) -> Problem:
    """Measurements, texts and ids have about as many values as there are rows."""
    classes, count, is_named = set(data.y), len(data), "label" in data.reading.given
    column = f" of {data.reading.label!r}" if data.reading.label else ""
    if _are_fractions(classes, count) or (not is_named and _are_whole_measurements(classes, data)):
        problem = f"the {len(classes):,} values{column} look like measurements, not classes; "
    elif count >= _FEWEST_EXAMPLES_JUDGED and len(classes) > (0.9 if is_named else 0.5) * count:
        problem = f"the {count:,} examples have {len(classes):,} different labels{column}; "
    elif (
        len(classes) == count >= 10
        and data.kind == "table"
        and not is_named
        and not label_name([data.reading.label or ""])
    ):
        problem = f"each row has its own value{column}; "
    elif len(classes) == count > 2 and not is_named and _is_prose(classes):
        problem = f"each text{column} would be a class of its own; "
    else:
        return None
    return problem, *_another_label(data)


def _are_whole_measurements(classes: Collection[str], data: Dataset) -> bool:
    """Whether a table's last column has many whole numbers, which do not count from 0 or 1 as numbered classes do."""
    if len(classes) < _FEWEST_EXAMPLES_JUDGED or data.kind != "table" or label_name([data.reading.label or ""]):
        return False
    return all(map(is_decimal, classes)) and max(map(float, classes)) > 1.2 * len(classes)


_OF_ROWS = _tags_as_classes, _header_as_row, _values_as_classes
