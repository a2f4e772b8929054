"""Writing CSV and JSON lines. In CSV, text stays text when a spreadsheet opens it."""

import csv
import json
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any, TextIO

from loglinear.text.numbers import EXPONENT

# What a spreadsheet would run: a leading sign, unless the cell is a plain number or just the sign. NULs part cells.
_FORMULA = re.compile(rf"\0(?![-+][\d.,]*+{EXPONENT}?\0)\s*+[-+=@]")
_encode = json.JSONEncoder(ensure_ascii=False, default=str).encode


def escape_formulas(cells: Sequence[Any]) -> Sequence[Any]:
    """Text that a spreadsheet would run gets an apostrophe before it."""
    return ["'" + cell if isinstance(cell, str) and _FORMULA.match(f"\0{cell}\0") else cell for cell in cells]


def write_csv(stream: TextIO, rows: Iterable[Sequence[Any]], delimiter: str = ",") -> None:
    csv.writer(stream, delimiter=delimiter, lineterminator="\n").writerows(map(escape_formulas, rows))


def write_csv_columns(stream: TextIO, columns: Sequence[Sequence[str]], delimiter: str) -> None:
    """As `write_csv`, but quicker, for whole columns of strings."""
    text = "\0".join(["", *map("\0".join, columns), ""])
    lines = zip(*(map(escape_formulas, columns) if _FORMULA.search(text) else columns), strict=True)
    if any(mark in text for mark in (delimiter, '"', "\n", "\r")):
        csv.writer(stream, delimiter=delimiter, lineterminator="\n").writerows(lines)
    else:  # Nothing needs quotes, and joining is five times quicker.
        stream.write("\n".join(map(delimiter.join, lines)) + "\n")


def json_line(record: Any) -> str:
    """A line of JSON. Dates and the like become text, and half a surrogate pair stays an escape."""
    line = _encode(record) + "\n"
    return line if line.isascii() else line.encode("utf-8", "backslashreplace").decode()


def unused_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name
