"""CoNLL columns: a token a line, a blank line after each sentence."""

from collections.abc import Iterator, Sequence
from typing import Any

from loglinear.formats.sentence import Sentence, SentenceRequest, append_columns, split_grid, tokens_of
from loglinear.formats.text import bad_line, read_paragraphs, split_fields


class _SpacedSentence(Sentence):
    __slots__ = ()

    def annotated(self, labels: Sequence[Any], **extra: Sequence[Any]) -> str:
        return append_columns(self.text.split("\n"), " ", labels, *extra.values())


def _split_tabs(line: str) -> list[str]:
    return [cell for padded in line.split("\t") if (cell := padded.strip(" "))]


def _layout(text: str) -> tuple[bool, int]:
    """Whether only TABs part the columns, and how many there are, judging by the first sentence."""
    lines = text.split("\n", 100)[:100]
    by_tabs, by_spaces = len(_split_tabs(lines[0])), len(split_fields(lines[0]))
    if by_tabs == 1:
        # A lone column has no separator, so its tokens may hold spaces.
        return by_spaces == 1, by_spaces
    # Spaces that come as regularly as the TABs part columns too, as when a tool has appended a column.
    if by_spaces > by_tabs and len(lines) > 1 and all(len(split_fields(line)) == by_spaces for line in lines):
        return False, by_spaces
    return True, by_tabs


def _label_column(width: int, request: SentenceRequest, line: int) -> int | None:
    """Where the label is, or None if the file has none."""
    expected = request.n_columns
    if not request.labelled and expected in (None, width):
        return None
    if expected is not None and width != expected + 1:
        label = "a label" if request.labelled else "perhaps a label"
        raise bad_line(request.path, line, f"found {width} columns, but the model takes {expected} and {label}")
    if width == 1:
        raise bad_line(request.path, line, "found one column, but a token needs a label after a space or TAB")
    if request.label is None:
        return width - 1
    if str(request.label) not in map(str, range(-width, width)):
        raise bad_line(request.path, line, f"the label column must be 0 to {width - 1}, not {request.label!r}")
    return int(request.label)


def _split_untidy(text: str, tabs: bool, width: int, request: SentenceRequest, line: int) -> list[list[str]]:
    rows = list(map(_split_tabs if tabs else split_fields, text.split("\n")))
    for number, row in enumerate(rows, line):
        if len(row) != width:
            kind = "TAB-separated columns" if tabs else "columns"
            problem = f"found {len(row)} {kind}, but the file's first line has {width}"
            hint = "" if tabs or request.labelled else "; for a sentence a line, use --format slashed"
            raise bad_line(request.path, number, problem + hint)
    return list(map(list, zip(*rows, strict=True)))


def read_columns(request: SentenceRequest) -> Iterator[Sentence]:
    width, tabs, label = 0, False, None
    for line, text in read_paragraphs(request.path, request.encoding):
        if not width:
            tabs, width = _layout(text)
            label = _label_column(width, request, line)
        if tabs:
            padded = " " in text and (text[0] == " " or " \t" in text or "\t " in text or "\n " in text)
            columns = None if padded else split_grid(text, "\t", width)
        else:
            columns = split_grid(text.replace("\t", " "), " ", width)
        columns = columns or _split_untidy(text, tabs, width, request, line)
        labels = [] if label is None else columns.pop(label)
        kind = Sentence if tabs else _SpacedSentence
        yield kind(tokens_of(columns), labels if request.labelled else [], text, request.path, line)
