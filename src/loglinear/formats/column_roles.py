"""Which named columns hold a sequence's tokens, its labels, its sentences and its documents.

A column that the user names has that role. Otherwise the usual names decide, and nothing else is input, since the
other columns of a corpus are mostly ids and further annotations.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from loglinear.errors import InputError, Setting
from loglinear.formats.sequences.sentence import SentenceRequest
from loglinear.formats.sources import source_name
from loglinear.text.numbers import is_decimal

Columns = Mapping[str, list[Any]]

_ID = r"[ _.-]?(?:#|ids?|idx|index|no|nr|num|number)"
WORD_NAME = re.compile(r"(?:token|word|form)s?", re.IGNORECASE)
SENTENCE_NAME = re.compile(rf"(?:sent|sentence|seq|sequence|utterance)(?:{_ID})?", re.IGNORECASE)
_DOCUMENT_NAME = re.compile(rf"doc(?:ument)?{_ID}", re.IGNORECASE)
# From the likeliest to be what a user wants to predict.
_LABEL_NAMES = [
    re.compile(each, re.IGNORECASE) for each in (r"(?:ner|bio|iob)(?:[ _-]?(?:tag|label)s?)?", "labels?", "tags?")
]
ANNOTATION_NAME = re.compile(r"[ux]?pos|chunk|entity|class|ne", re.IGNORECASE)
_SPAN_TAG = re.compile(r"O|[BI]|([BIESLUM][-_].+)")


class ColumnRoles(NamedTuple):
    inputs: list[str]
    label: str | None
    sentence: str | None = None
    document: str | None = None


def named(pattern: re.Pattern[str], names: Iterable[str]) -> str | None:
    """The first of the names that is of this kind."""
    return next(filter(pattern.fullmatch, names), None)


def label_name(names: Collection[str]) -> str | None:
    return next(filter(None, (named(pattern, names) for pattern in _LABEL_NAMES)), None)


def are_span_tags(cells: Collection[Any]) -> bool:
    """Whether nearly all the cells are tags such as O, B-LOC and I-LOC, and some open or continue a typed span."""
    found = [_SPAN_TAG.fullmatch(cell) for cell in cells if isinstance(cell, str)]
    return any(each and each[0][0] in "BI" and each[1] for each in found) and found.count(None) <= len(cells) // 20


def list_columns(columns: Columns) -> list[str]:
    """The columns whose cells are lists of strings or of numbers."""

    def is_flat(cells: list[Any]) -> bool:
        first = next((cell for cell in cells if cell), next((cell for cell in cells if cell is not None), None))
        return isinstance(first, list | tuple) and {list, dict}.isdisjoint(map(type, first))

    return [name for name, cells in columns.items() if is_flat(cells)]


def parallel_lists(columns: Columns, tokens: str) -> list[str]:
    """The other columns of lists that, in most records, are as long as the list of `tokens`."""

    def lengths(name: str) -> list[int]:
        return [len(cell) if isinstance(cell, list | tuple) else -1 for cell in columns[name][:200]]

    own = lengths(tokens)
    others = (name for name in list_columns(columns) if name != tokens)
    return [name for name in others if 2 * sum(map(int.__eq__, own, lengths(name))) >= len(own)]


def token_list(columns: Columns, label: Any) -> str | None:
    """The column of tokens: one with a usual name, or else the list of strings that has the most different ones."""
    lists = [name for name in list_columns(columns) if name != label]
    lists = [name for name in lists if not label_name([name])] or lists

    def variety(name: str) -> int:
        cells = (cell for cell in columns[name][:200] if isinstance(cell, list | tuple))
        return len({item for cell in cells for item in cell if isinstance(item, str)})

    return named(WORD_NAME, lists) or max(lists, key=variety, default=None)


def roles_of_lists(columns: Columns, request: SentenceRequest) -> ColumnRoles:
    """The roles in records that each hold a sentence."""
    label = None if request.label is None else str(request.label)
    inputs = list(map(str, request.columns)) or list(filter(None, [token_list(columns, label)]))
    if not inputs:
        raise _unclear(request, "a list of tokens", columns, "columns")
    if label is None and request.labelled:
        others = [name for name in list_columns(columns) if name not in inputs]
        even = [name for name in parallel_lists(columns, inputs[0]) if name in others] if inputs[0] in columns else []
        others = even or others
        if not (label := others[0] if len(others) == 1 else label_name(others)):
            raise _unclear(request, "the list of labels", others or columns, "label")
    return _checked(ColumnRoles(inputs, label, None, named(_DOCUMENT_NAME, columns)))


def roles_of_rows(columns: Columns, request: SentenceRequest) -> ColumnRoles:
    """The roles in rows that each hold a token. A column may be given by its position."""
    names = list(columns)

    def given(name: Any) -> Any:
        is_position = name not in columns and str(name) in map(str, range(-len(names), len(names)))
        return names[int(name)] if is_position else name

    label, sentence, inputs = given(request.label), given(request.sentence), list(map(given, request.columns))
    sentence = sentence or named(SENTENCE_NAME, (name for name in names if name not in (label, *inputs)))
    document = named(_DOCUMENT_NAME, names)
    free = [name for name in names if name and name not in (label, sentence, document, *inputs)]
    if not inputs:
        texts = (name for name in free if not all(is_decimal(str(cell)) for cell in columns[name][:200]))
        if not (word := named(WORD_NAME, free) or next(texts, None)):
            raise _unclear(request, "the tokens", names, "columns")
        inputs, free = [word], [name for name in free if name != word]
    if label is None and request.labelled:
        with_spans = (name for name in free if are_span_tags([cell for cell in columns[name][:2000] if cell]))
        if not (label := label_name(free) or next(with_spans, None) or next(reversed(free), None)):
            raise _unclear(request, "the labels", names, "label")
    return _checked(ColumnRoles(inputs, label, sentence, document))


def _checked(roles: ColumnRoles) -> ColumnRoles:
    if roles.label in roles.inputs:
        raise ValueError(f"{roles.label!r} is the label, so it cannot be an input column too")
    return roles


def _unclear(request: SentenceRequest, what: str, names: Iterable[str], option: str) -> InputError:
    choices = ", ".join(map(repr, list(names)[:30]))
    return InputError(f"{source_name(request.path)}: name the column of {what} with ", Setting(option), f": {choices}")
