"""CoNLL columns: a token a line, a blank line after each sentence."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import repeat, starmap
from typing import Any

from loglinear.errors import InputError, Setting
from loglinear.formats.sequences.comments import count_comments
from loglinear.formats.sequences.document_marks import NEW_DOCUMENT, DocumentMark, MarkText, paragraphs_and_marks
from loglinear.formats.sequences.quoted_cells import is_quoted, unquoted
from loglinear.formats.sequences.sentence import (
    BLANK_TOKEN,
    Aside,
    Header,
    Sentence,
    SentenceRequest,
    TokenLayout,
    append_columns,
    split_grid,
    tokens_of,
)
from loglinear.formats.sources import Piece, bad_line, place_name, split_fields


class _SpacedSentence(Sentence):
    __slots__ = ()

    def annotated(self, labels: Sequence[Any], **extra: Sequence[Any]) -> str:
        return append_columns(self.text.split("\n"), " ", labels, *extra.values())


@dataclass(slots=True)
class _CommentedSentence(Sentence):
    comments: Sequence[str] = ()
    separator: str = "\t"

    def annotated(self, labels: Sequence[Any], **extra: Sequence[Any]) -> str:
        tokens = append_columns(self.text.split("\n"), self.separator, labels, *extra.values())
        return "\n".join([*self.comments, tokens])

    @property
    def fields(self) -> Mapping[str, Any]:
        return {"comments": self.comments}


class _HeaderText(str):
    __slots__ = ()


class ColumnError(InputError):
    """A line lacks the columns that were expected, perhaps because the file is in another format."""


def _bad_columns(request: SentenceRequest, line: int, *problem: object) -> ColumnError:
    return ColumnError(bad_line(request.path, line, *problem))


def _split_tabs(line: str) -> list[str]:
    return [cell for padded in line.split("\t") if (cell := padded.strip(" "))]


def header_names(line: str) -> list[str]:
    line = unquoted(line) if is_quoted(line) else line
    return _split_tabs(line) if "\t" in line else split_fields(line)


def _without_blank_tokens(text: str) -> str:
    """The lines that show how many columns there are. One whose token is white space seems to have one fewer."""
    if text[0] not in " \t" and "\n " not in text and "\n\t" not in text:
        return text
    return "\n".join(line for line in text.split("\n") if line[0] not in " \t") or text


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
    return width - 1 if request.label is None else _position(request.label, "label", width, request, line)


def _position(name: str | int, role: str, width: int, request: SentenceRequest, line: int) -> int:
    """Where a column is, given its position or its name in the header."""
    if name in request.heading[:width]:
        return request.heading.index(name)
    if str(name) not in map(str, range(-width, width)):
        names = "".join(f", or {each!r}" for each in request.heading)
        raise _bad_columns(request, line, f"the {role} column must be 0 to {width - 1}{names}, not {name!r}")
    return int(name) % width


def _column_chooser(request: SentenceRequest, full: int, line: int) -> Callable[..., list[list[str]]]:
    """A function from a sentence's columns and line to its chosen columns, with the label's last if it has one.

    The training file had `full` columns. A later file may lack the label, or have the chosen columns alone.
    """
    label = full - 1 if request.label is None else _position(request.label, "label", full, request, line)
    ignored = {label, *(_position(name, "ignored", full, request, line) for name in request.ignore)}
    named = [_position(name, "input", full, request, line) for name in request.columns]
    if label in named:
        raise _bad_columns(request, line, f"column {label} is the label, so it cannot be an input column too")
    if not (inputs := [i for i in named or range(full) if i not in ignored]):
        raise _bad_columns(request, line, "no input column is left beside the label")
    known = set(request.layout.labels if request.layout else ())

    def choose(columns: list[list[str]], line: int) -> list[list[str]]:
        width = len(columns)
        if width == full:
            return [columns[i] for i in (*inputs, label)]
        may_be_bare = request.layout and width == len(inputs) + 1 and label == full - 1
        if may_be_bare and (request.labelled or width != full - 1 or known.issuperset(columns[-1])):
            return columns
        if not request.labelled and width in (len(inputs), full - 1):
            return [*(columns if width < full - 1 else [columns[i - (i > label)] for i in inputs]), []]
        raise _bad_columns(request, line, f"found {width} columns, but the training file has {full}")

    return choose


def _with_blank_tokens(text: str, row: list[str], tabs: bool, width: int) -> list[str]:
    """The cells of a line that seems to have too few, if some of them are white space."""
    if tabs and len(cells := text.split("\t")) == width:
        return [cell.strip(" ") or BLANK_TOKEN for cell in cells]
    return [BLANK_TOKEN, *row] if text[0] in " \t" and len(row) == width - 1 else row


def _split_untidy(text: str, tabs: bool, width: int, request: SentenceRequest, line: int) -> list[list[str]]:
    lines = text.split("\n")
    rows = list(map(_split_tabs if tabs else split_fields, lines))
    for number, row in enumerate(rows, line):
        if len(row) < width:
            row[:] = _with_blank_tokens(lines[number - line], row, tabs, width)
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


def _headers_apart(pieces: Iterable[Piece], names: list[str], is_due: list[bool]) -> Iterator[Piece]:
    """The pieces, with each line that repeats the header's `names`, or the first if it `is_due`, on its own."""
    for line, text in pieces:
        first, _, rest = text.partition("\n")
        cells = header_names(first)
        if is_due or (len(cells) > 1 and set(cells) <= set(names)):
            is_due.clear()
            yield line, _HeaderText(first)
            line, text = line + 1, rest
        if text:
            yield line, text


def column_batches(request: SentenceRequest) -> Iterator[Iterable[Sentence]]:
    """The sentences that each read of the file completes, with its header, comments and document marks."""
    batches = paragraphs_and_marks(request.path, request.encoding)
    if request.header or request.heading:
        is_due = [True] if request.header else []
        batches = (_headers_apart(batch, list(request.heading), is_due) for batch in batches)
    parse = _parser(request)
    return (starmap(parse, batch) for batch in batches)


def _parser(request: SentenceRequest) -> Callable[[int, str], Sentence]:
    """In training data the first sentence decides how columns are parted. Later, each sentence has its own way."""
    width, tabs, label, document, layout = 0, False, None, None, request.layout
    chooses, choose = bool(request.columns or request.ignore), None
    if layout and chooses:
        layout = replace(layout, width=request.file_width and request.file_width - 1)

    def aside(line: int, text: str) -> Sentence:
        nonlocal document, request
        if type(text) is MarkText:
            document = place_name(request.path, line)
            return DocumentMark([], [], text, request.path, line, 1.0, document)
        if not request.heading:
            request = replace(request, heading=header_names(text))
            request.remember({"heading": request.heading})
        return Header([], [], text, request.path, line)

    def commented(line: int, text: str) -> Sentence | None:
        nonlocal document
        lines = text.split("\n")
        # In a later file, the sentences before have no say.
        widths = [width] * bool(width) if not layout else [1, layout.width, layout.width + 1] if layout.width else []
        if not (count := count_comments(lines, widths)):
            return None
        if NEW_DOCUMENT.search("\n".join(lines[:count])):
            document = place_name(request.path, line)
        if count == len(lines):
            return Aside([], [], text, request.path, line, 1.0, document)
        found = parse(line + count, "\n".join(lines[count:]), may_have_comments=False)
        parts = found.tokens, found.labels, found.text, request.path, found.line, 1.0, document
        return _CommentedSentence(*parts, lines[:count], " " if type(found) is _SpacedSentence else "\t")

    def parse(line: int, text: str, may_have_comments: bool = True) -> Sentence:
        nonlocal width, tabs, label, choose
        if type(text) is not str:
            return aside(line, text)
        if text[0] == "#" and may_have_comments and (found := commented(line, text)):
            return found
        written = text
        if request.quoted:
            text = "\n".join(map(unquoted, text.split("\n")))
        columns = _split_tidy(text, tabs, width) if width else None
        # With one kind of separator and even lines, there is no other way to read a sentence.
        is_settled = columns and (" " not in text if tabs else "\t" not in text and layout and not layout.spaced)
        if not width or (layout and not is_settled):
            before, shown = width, _without_blank_tokens(text)
            tabs, width = _later_layout(shown, layout, request.labelled) if layout else _layout(shown)
            if not chooses:
                if layout and before not in (0, width) and layout.width not in (width - request.labelled, width - 1):
                    raise _bad_columns(request, line, f"found {width} columns, but the sentence before has {before}")
                label = _label_column(width, request, line)
            elif not choose:
                choose, label = _column_chooser(request, request.file_width or width, line), -1
                request.remember({"file_width": request.file_width or width})
            columns = _split_tidy(text, tabs, width)
        columns = columns or _split_untidy(text, tabs, width, request, line)
        if choose:
            columns = choose(columns, line)
        labels = [] if label is None else request.labels_of(columns.pop(label))
        has_tabs = "\t" in written or " " not in written if request.quoted else tabs
        kind = Sentence if has_tabs else _SpacedSentence
        return kind(tokens_of(columns), labels, written, request.path, line, 1.0, document)

    return parse
