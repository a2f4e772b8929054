"""CoNLL columns: a token a line, a blank line after each sentence."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

from loglinear.errors import InputError, Setting
from loglinear.formats.sequences.document_marks import DocumentMark, has_mark
from loglinear.formats.sequences.sentence import (
    Parser,
    Sentence,
    SentenceRequest,
    TokenLayout,
    append_columns,
    split_grid,
    tokens_of,
)
from loglinear.formats.sources import bad_line, place_name, split_fields


class _SpacedSentence(Sentence):
    __slots__ = ()

    def annotated(self, labels: Sequence[Any], **extra: Sequence[Any]) -> str:
        return append_columns(self.text.split("\n"), " ", labels, *extra.values())


class ColumnError(InputError):
    """A line lacks the columns that were expected, perhaps because the file is in another format."""


def _bad_columns(request: SentenceRequest, line: int, *problem: object) -> ColumnError:
    return ColumnError(bad_line(request.path, line, *problem))


def _split_tabs(line: str) -> list[str]:
    return [cell for padded in line.split("\t") if (cell := padded.strip(" "))]


def _layout(text: str) -> tuple[bool, int]:
    """Whether only TABs part the columns, and how many there are, judging by one sentence."""
    lines = text.split("\n", 100)[:100]
    by_tabs, by_spaces = len(_split_tabs(lines[0])), len(split_fields(lines[0]))
    if by_tabs == 1:
        # A lone column has no separator, so its tokens may hold spaces.
        return by_spaces == 1, by_spaces
    # Spaces that come as regularly as the TABs part columns too, as when a tool has appended a column.
    if by_spaces > by_tabs and len(lines) > 1 and all(len(split_fields(line)) == by_spaces for line in lines):
        return False, by_spaces
    return True, by_tabs


def _later_layout(text: str, layout: TokenLayout, labelled: bool) -> tuple[bool, int]:
    """As `_layout`, but by what a model expects where spaces may either part columns or belong to a token."""
    first = text.partition("\n")[0]
    if " " not in text:
        return True, len(_split_tabs(first))
    by_spaces = len(split_fields(first))
    fitting = () if layout.width is None else (layout.width + 1, layout.width + labelled)
    if "\t" not in text:
        if labelled or layout.width not in (None, 1):
            return False, by_spaces
        rows = list(map(split_fields, text.split("\n")))
        if layout.spaced:
            return (False, 2) if all(len(row) == 2 and row[1] in layout.labels for row in rows) else (True, 1)
        return (True, 1) if min(map(len, rows)) == 1 else (False, by_spaces)
    if not layout.spaced and by_spaces in fitting and _is_even(text):
        return by_spaces == len(_split_tabs(first)), by_spaces
    return (True, by_tabs) if (by_tabs := len(_split_tabs(first))) in fitting else _layout(text)


def _is_even(text: str) -> bool:
    """Whether spaces and TABs part every line into the same number of columns."""
    lines = text.replace("\t", " ").split("\n")
    return len({len(cells) - cells.count("") for cells in map(str.split, lines, repeat(" "))}) == 1


def _label_column(width: int, request: SentenceRequest, line: int) -> int | None:
    """Where the label is, or None if the file has none."""
    expected = request.n_columns
    if not request.labelled and expected in (None, width):
        return None
    if expected is not None and width != expected + 1:
        label = "a label" if request.labelled else "perhaps a label"
        raise _bad_columns(request, line, f"found {width} columns, but the model takes {expected} and {label}")
    if width == 1:
        raise _bad_columns(request, line, "found one column, but a token needs a label after a space or TAB")
    if request.label is None:
        return width - 1
    if str(request.label) not in map(str, range(-width, width)):
        raise _bad_columns(request, line, f"the label column must be 0 to {width - 1}, not {request.label!r}")
    return int(request.label)


def _split_untidy(text: str, tabs: bool, width: int, request: SentenceRequest, line: int) -> list[list[str]]:
    rows = list(map(_split_tabs if tabs else split_fields, text.split("\n")))
    for number, row in enumerate(rows, line):
        if len(row) != width:
            kind = "TAB-separated columns" if tabs else "columns"
            problem = (
                f"found {len(row)} {kind}, but the {'sentence' if request.layout else 'file'}'s first line has {width}"
            )
            hint = () if tabs or request.labelled else ("; for a sentence a line, use ", Setting("format", "slashed"))
            raise _bad_columns(request, number, problem, *hint)
    return list(map(list, zip(*rows, strict=True)))


def _split_tidy(text: str, tabs: bool, width: int) -> list[list[str]] | None:
    if not tabs:
        return split_grid(text.replace("\t", " "), " ", width)
    padded = " " in text and (text[0] == " " or " \t" in text or "\t " in text or "\n " in text)
    return None if padded else split_grid(text, "\t", width)


def columns_parser(request: SentenceRequest) -> Parser:
    """The parser of columns. In training data the first sentence decides the layout; later, each has its own."""
    width, tabs, label, document, layout = 0, False, None, None, request.layout

    def parse(line: int, text: str) -> Sentence:
        nonlocal width, tabs, label, document
        if has_mark(text):
            document = place_name(request.path, line)
            return DocumentMark([], [], text, request.path, line, 1.0, document)
        columns = _split_tidy(text, tabs, width) if width else None
        # With one kind of separator and even lines, there is no other way to read a sentence.
        is_settled = columns and (" " not in text if tabs else "\t" not in text and layout and not layout.spaced)
        if not width or (layout and not is_settled):
            before = width
            tabs, width = _later_layout(text, layout, request.labelled) if layout else _layout(text)
            if layout and before not in (0, width) and layout.width not in (width - request.labelled, width - 1):
                raise _bad_columns(request, line, f"found {width} columns, but the sentence before has {before}")
            label, columns = _label_column(width, request, line), _split_tidy(text, tabs, width)
        columns = columns or _split_untidy(text, tabs, width, request, line)
        labels = [] if label is None else request.labels_of(columns.pop(label))
        return (Sentence if tabs else _SpacedSentence)(
            tokens_of(columns), labels, text, request.path, line, 1.0, document
        )

    return parse
