"""Where the records of CSV and TSV text end, and which of its quotes enclose a cell.

PyArrow reports no line numbers, and lets a quote that is never closed take in the rest of the file. So the quotes are
checked before it parses the text.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from loglinear.files import FilePath
from loglinear.formats.sources import MAX_LINE_LENGTH, Piece, bad_line

_QUOTED = re.compile(r'"[^"]*+(?:""[^"]*+)*+(")? *+')


@dataclass
class RecordText:
    """Whole records, in which a cell is quoted if and only if its first character is a quote.

    `lines` has the line that each record starts on, blank ones included, and last the line that follows them.
    """

    text: str
    lines: np.ndarray


@cache
def _ordinary_text(delimiter: str) -> re.Pattern[str]:
    """Text whose quotes need no attention: each is inside a cell, or encloses a cell within one line."""
    edge, inner = re.escape(delimiter) + r"\n", r'[^"\n\t]*+'
    enclosing = rf'(?<![^{edge}])"{inner}(?:""{inner})*+"(?=[{edge}])'
    return re.compile(rf'(?:[^"]*+(?:{enclosing}|(?<=[^{edge} ])"|(?<=[^{edge} ] )"))*+[^"]*+')


def _lines_of_regular_text(text: str, delimiter: str) -> np.ndarray | None:
    """The lines, from 0, that start a record or follow the last, if every quote is as a CSV writer would put it."""
    codes = np.frombuffer(text.encode(), np.uint8)
    if '"' not in text:
        return np.arange(np.count_nonzero(codes == ord("\n")) + 1)
    quotes = np.flatnonzero(codes == ord('"'))
    may_touch = np.zeros(256, bool)
    may_touch[list(f'{delimiter}"\n'.encode())] = True
    # Before the first character comes the last, which is a line break.
    if len(quotes) % 2 or not (may_touch[codes[quotes[::2] - 1]] & may_touch[codes[quotes[1::2] + 1]]).all():
        return None
    is_inside = quotes.searchsorted(np.flatnonzero(codes == ord("\n"))) & 1
    if delimiter == "\t" and (is_inside.any() or (quotes.searchsorted(np.flatnonzero(codes == ord("\t"))) & 1).any()):
        return None
    return np.append(0, np.flatnonzero(is_inside == 0) + 1)


def _swallows_cells(text: str, start: int, end: int, tabs: int) -> bool:
    """Whether the lines around two quotes of a TSV file are whole rows without them. A row has `tabs` TABs."""
    lines = text[text.rfind("\n", 0, start) + 1 : text.index("\n", end)].split("\n")
    if len(lines) == 1:
        inside = text.count("\t", start, end)
        is_cut = lines[0].count('"') % 2 and text[start:end] != '"\t"'  # Another cell goes on to another line.
        return inside > 0 and not is_cut and lines[0].count("\t") - inside < tabs
    return all(line.count("\t") >= tabs for line in lines if line)


def _whole_records(
    path: FilePath, line: int, text: str, delimiter: str, tabs: int, more: bool
) -> tuple[RecordText, str]:
    """The whole records of some lines, and the rest of the text. `more` says whether other lines may follow."""
    if (regular := _lines_of_regular_text(text, delimiter)) is not None:
        return RecordText(text, line + regular), ""
    ordinary, edges = _ordinary_text(delimiter).match, delimiter + "\n"
    edits: list[tuple[int, int, str]] = []
    continued: list[int] = []  # the lines that start inside a cell, counting from 0
    position = counted = newlines = record = 0
    stop = len(text)
    while (quote := ordinary(text, position).end()) < len(text):  # type: ignore[union-attr]
        start = quote
        while start and text[start - 1] == " " != delimiter:
            start -= 1
        position = quote + 1
        if start and text[start - 1] not in edges:
            continue
        record = text.rfind("\n", counted, quote) + 1 or record
        newlines, counted = newlines + text.count("\n", counted, quote), quote
        cell = _QUOTED.match(text, quote)
        assert cell
        if not cell[1] and more and len(text) - quote <= MAX_LINE_LENGTH:
            stop = record
            break
        is_quoted = cell[1] and text[cell.end()] in edges
        if is_quoted and not (delimiter == "\t" and _swallows_cells(text, quote, cell.end(), tabs)):
            inside = text.count("\n", quote, cell.end())
            continued += range(newlines + 1, newlines + inside + 1)
            newlines, counted, position = newlines + inside, cell.end(), cell.end()
            if start < quote:
                edits.append((start, quote, ""))
        elif delimiter == "\t":
            edits.append((quote, quote, " "))  # After a space the quote is text, and the space is trimmed later.
        else:
            raise bad_line(path, line + newlines, "a quoted cell is not closed properly")
    parts: list[str] = []
    copied = 0
    for start, end, replacement in edits:
        if start < stop:
            parts += text[copied:start], replacement
            copied = end
    count = text.count("\n", 0, stop)
    lines = np.delete(np.arange(line, line + count + 1), [each for each in continued if each <= count])
    return RecordText("".join([*parts, text[copied:stop]]), lines), text[stop:]


def record_texts(path: FilePath, blocks: Iterable[Piece], delimiter: str, tabs: int) -> Iterator[RecordText]:
    """Regroup runs of lines into runs of records. `tabs` is the number of TABs in a row of a TSV file.

    Many TSV files have no quoting. So between TABs a quote is text, unless it properly encloses a cell and the lines
    that it touches would not be whole rows otherwise.
    """
    held: list[str] = []
    line = size = 0
    for first, block in blocks:
        line = line if held else first
        held.append(block)
        size += len(block)
        if len(held) == 1 or '"' in block or size > MAX_LINE_LENGTH:
            records, rest = _whole_records(path, line, "".join(held), delimiter, tabs, more=True)
            held, line, size = [rest] if rest else [], int(records.lines[-1]), len(rest)
            if records.text:
                yield records
    if held:
        yield _whole_records(path, line, "".join(held), delimiter, tabs, more=False)[0]
