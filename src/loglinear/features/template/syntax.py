"""Parsing templates: CRF++'s language, with functions inside a macro's brackets."""

import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from loglinear.features.template.cell_functions import cell_function

MAX_LINES = 10_000
MAX_LINE_LENGTH = 10_000
MAX_REACH = 100
MAX_COLUMN = 10_000

_STEP = re.compile(r'\|([a-z-]+)(?::(?:(\w+)|"((?:[^"\\]|\\.)*)"))?')
_MACRO = re.compile(rf"%([xw])\[(@?)(-?[0-9]+),([0-9]+)((?:{_STEP.pattern})*)\]|%%|%")

Step = tuple[str, str | None]


class Macro(NamedTuple):
    """The cell `row` tokens away, in `column`, passed through the functions of `steps`.

    An `absolute` row counts from the sequence's ends: 1 is the first token and -1 the last. With `wapiti`,
    which is written `%w`, places outside the sequence have Wapiti's names, and the functions apply to them.
    """

    row: int
    column: int
    steps: tuple[Step, ...]
    absolute: bool = False
    wapiti: bool = False


class Line(NamedTuple):
    number: int
    text: str
    pieces: tuple[str | Macro, ...]

    @property
    def macros(self) -> list[Macro]:
        return [piece for piece in self.pieces if isinstance(piece, Macro)]


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    return enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), 1)


def parse(template: str) -> list[Line]:
    """The `U` and `B` lines of a template."""
    lines = []
    for number, text in numbered_lines(template):
        text = text.lstrip()
        if text.startswith(("U", "B")):
            try:
                lines.append(Line(number, text, _pieces(text)))
            except ValueError as error:
                raise ValueError(f"template line {number} ({text:.60}): {error}") from None
            if len(lines) > MAX_LINES:
                raise ValueError(f"a template may have {MAX_LINES:,} lines at most")
        elif text.strip() and not text.startswith("#"):
            message = f"template line {number} ({text:.60}) starts with neither U nor B; like CRF++, we skip it"
            warnings.warn(message, stacklevel=3)
    if not lines:
        advice = "; to read a file, use Template.from_file" if len(template.split()) == 1 else ""
        raise ValueError(f"the template has no line that starts with U or B{advice}")
    return lines


def _pieces(text: str) -> tuple[str | Macro, ...]:
    if len(text) > MAX_LINE_LENGTH:
        raise ValueError(f"a line may have {MAX_LINE_LENGTH:,} characters at most")
    pieces: list[str | Macro] = []
    done = 0
    for found in _MACRO.finditer(text):
        if found[0] == "%":
            raise ValueError("expected a macro such as %x[-1,0] or %x[0,0|lower]; write %% for a per cent sign")
        pieces += [text[done : found.start()], "%" if found[0] == "%%" else _macro(found)]
        done = found.end()
    return tuple(piece for piece in (*pieces, text[done:]) if piece != "")


def _macro(found: re.Match[str]) -> Macro:
    steps = tuple((step[1], step[2] or step[3]) for step in _STEP.finditer(found[5]))
    for step in steps:
        cell_function(*step)
    macro = Macro(int(found[3]), int(found[4]), steps, found[2] == "@", found[1] == "w")
    if abs(macro.row) > MAX_REACH or macro.column > MAX_COLUMN:
        raise ValueError(f"a macro may reach {MAX_REACH} tokens away and column {MAX_COLUMN:,} at most")
    return macro
