"""Decimal marks and thousands separators in CSV. Training decides them, and later files are read cell by cell."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np

from loglinear.errors import InputError, Setting
from loglinear.features.table.cells import NO_NUMBER
from loglinear.features.table.text_column import as_lines
from loglinear.text.numbers import EXPONENT

# Given a row's position and what is wrong with it, the error to raise.
RowError = Callable[[int, InputError], InputError]

TEXT = ""  # In place of the decimal mark of a column that does not hold numbers.

_OTHER_MARK = {".": ",", ",": "."}
_SPACES, _APOSTROPHES = " \xa0\u202f", "'\u2019"
_SPACERS = _SPACES + _APOSTROPHES
_PLAIN_NUMBERS = re.compile(r"(?:-?[0-9]++(?:\.[0-9]++)?+(?:e[-+][0-9]++)?+\n)*+")
_CELLS_JUDGED = 200


class _NumberFormat:
    def __init__(self, decimal: str, thousands: str | None) -> None:
        separators = _OTHER_MARK[decimal] + _SPACERS
        if thousands:
            separators = next((alike for alike in (_SPACES, _APOSTROPHES) if thousands in alike), thousands)
        whole = rf"[1-9]\d{{0,2}}(?:[{re.escape(separators)}]\d{{3}})+|\d*"
        self.fits = re.compile(rf"[-+]?(?:{whole})(?:[{decimal}]\d+)?(?:(?<=\d){EXPONENT})?").fullmatch
        self.to_plain = str.maketrans(decimal, ".", separators)


_format = cache(_NumberFormat)


def stated_decimal(decimal: str | None, thousands: str | None) -> str | None:
    """The decimal mark that the user stated, or implied by giving the other mark to thousands."""
    if decimal not in (None, *_OTHER_MARK):
        raise ValueError(f"the decimal mark must be '.' or ',', not {decimal!r}")
    if thousands is not None and (len(thousands) != 1 or thousands.isalnum() or thousands in f"+-\n{decimal or ''}"):
        raise ValueError(f"the thousands separator must be one mark, other than the decimal one, not {thousands!r}")
    return decimal or _OTHER_MARK.get(thousands or "")


def _is_plain(text: str, thousands: str | None) -> bool:
    """Whether the only mark in these lines of cells is a single point."""
    return not any(mark in text for mark in "," + _SPACERS + (thousands or "")) and not _has_two_points(text)


def _has_two_points(text: str) -> bool:
    """Whether some line has two points with three characters between them, as 1.250.000 has."""
    if "." not in text:
        return False
    codes = np.frombuffer(text.encode("ascii", "replace"), np.uint8)
    points = codes == ord(".")
    pairs = points[:-4] & points[4:]
    if not pairs.any():
        return False
    inside = codes != ord("\n")
    return bool((pairs & inside[1:-3] & inside[2:-2] & inside[3:-1]).any())


def _fitting_marks(cells: Sequence[str], thousands: str | None) -> set[str] | None:
    """The decimal marks under which every cell is a number, or None if some cell is a number under neither."""
    own = None if thousands in _OTHER_MARK else thousands
    point, comma = _format(".", own).fits, _format(",", own).fits
    if cells and not (point(first := cells[0]) or comma(first) or first.lower() in NO_NUMBER):
        return None
    text = as_lines(cells)
    is_plain, point_fits, comma_fits = _is_plain(text, own), True, True
    # Plain cells stay as they are under a decimal point, so the first of them are evidence enough.
    head = cells[:_CELLS_JUDGED]
    if is_plain and _PLAIN_NUMBERS.fullmatch("\n".join([*head, ""])):
        if "." not in text:
            return {".", ","}
        if not all(map(comma, head)):
            return {"."}
    judged = head if is_plain and "." not in text else cells
    for count, cell in enumerate(judged):
        with_point = point(cell)
        with_comma = (comma_fits or not with_point) and comma(cell)
        if with_point or with_comma:
            point_fits, comma_fits = point_fits and bool(with_point), comma_fits and bool(with_comma)
        elif cell.lower() not in NO_NUMBER:
            return None
        if is_plain and not comma_fits and count >= _CELLS_JUDGED:
            break
    return {mark for mark, fits in ((".", point_fits), (",", comma_fits)) if fits}


def decide_decimals(
    table: Mapping[str, Sequence[str]], delimiter: str, stated: str | None, thousands: str | None, error: RowError
) -> dict[str, str]:
    """The decimal mark of each column of training data, or `TEXT`. A column is left out if nothing shows its mark."""
    fitting = {name: _fitting_marks(cells, thousands) for name, cells in table.items()}
    shown = {mark for marks in fitting.values() if marks and len(marks) == 1 for mark in marks}
    decided, unmarked = {}, []
    for name, marks in fitting.items():
        if marks is None or stated or len(marks) == 1:
            decided[name] = TEXT if marks is None else stated or min(marks)
            continue
        text = as_lines(table[name])
        mark = "," if "," in text else "."
        if mark not in text:
            unmarked.append(name)
        elif marks and (mark == _usual_mark(delimiter) or (mark == "." and shown == {"."})):
            decided[name] = mark
        else:
            row = next(row for row, cell in enumerate(table[name]) if mark in cell)
            raise error(row, _in_doubt(table[name][row], name))
    used = set(decided.values()) - {TEXT}
    return decided | (dict.fromkeys(unmarked, used.pop()) if len(used) == 1 else {})


def _usual_mark(delimiter: str) -> str:
    """The usual decimal mark beside a delimiter. Spreadsheets use semicolons where the comma is decimal."""
    return "," if delimiter == ";" else "."


def _in_doubt(cell: str, name: str) -> InputError:
    problem = f"{cell!r} in column {name!r} may have a thousands separator or a decimal mark"
    return InputError(problem, "; say which with ", Setting("decimal", "."), " or ", Setting("decimal", ","))


def plain_numbers(
    name: str, cells: Sequence[str], decimal: str | None, thousands: str | None, delimiter: str | None, error: RowError
) -> Sequence[str]:
    """Respell each number with a decimal point and no thousands separator, whatever the other cells hold.

    With no `decimal` mark, a cell is read in the only way that it can be. One such as 1.500 then needs its mark to
    be the usual one beside `delimiter`, and is refused if that is None.
    """
    assumed = decimal or (delimiter and _usual_mark(delimiter))
    text = "" if decimal == TEXT else as_lines(cells)
    if _is_plain(text, thousands) and (assumed == "." or "." not in text):
        return cells
    formats = [_format(mark, thousands) for mark in ([decimal] if decimal else _OTHER_MARK)]

    def plain(cell: str) -> str:
        readings = [cell.translate(each.to_plain) for each in formats if each.fits(cell)]
        if len(set(readings)) == 1:
            return readings[0]
        if readings and assumed and assumed in cell:
            return cell.replace(assumed, ".")
        if readings:
            raise error(cells.index(cell), _in_doubt(cell, name))
        if any(_format(mark, None).fits(cell) for mark in _OTHER_MARK):
            expected = f"the decimal mark {decimal!r}" if decimal else "either decimal mark"
            expected += f" and the thousands separator {thousands!r}" if thousands else ""
            problem = f"{cell!r} in column {name!r} is not a number with {expected}"
            remedy = "; give this file's ", Setting("decimal"), " or ", Setting("thousands")
            raise error(cells.index(cell), InputError(problem, *remedy))
        return cell

    if decimal and all(map(formats[0].fits, cells)):
        return text.translate(formats[0].to_plain).split("\n")
    return list(map({cell: plain(cell) for cell in dict.fromkeys(cells)}.__getitem__, cells))
