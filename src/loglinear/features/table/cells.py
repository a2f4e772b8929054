"""What one cell of a table means. A value and the text that a CSV file has for it mean the same."""

import math
import numbers
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from loglinear.features.table.times import TIME_TYPES, spell_time, standard_time
from loglinear.text.numbers import DECIMAL

MISSING = ""

# These mean a missing value only in a column of numbers. Among categories, NA may be Namibia.
NO_NUMBER = frozenset({"", "?", "-", "na", "n/a", "<na>", "nan", "null", "none"}).union(
    ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
)

_NUMBER = re.compile(rf"{DECIMAL}|[-+]?inf(?:inity)?")
_CODE = re.compile(r"\n[-+]?[0\uff10]\d")
_GROUPS = re.compile(r"[-+]?[1-9]\d{0,2}(?:(?:[,'\u2019 ]\d{3})+|(?:\.\d{3}){2,})")
_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0")
_TRUTHS = {"true": "True", "false": "False"}
# The minus sign, and the full-width forms of + , - . / and the digits.
_TO_ASCII = {0x2212: "-"} | {code + 0xFEE0: chr(code) for code in range(ord("+"), ord("9") + 1)}


def number_of(cell: Any) -> float | None:
    """The cell as a number, NaN if it is missing, or None if it is something else."""
    if type(cell) is float:
        return cell
    if isinstance(cell, np.floating):  # It has the same value as in an array.
        return float(cell)
    text = (cell.strip() if type(cell) is str else category_of(cell)).lower()
    if not text.isascii():
        text = text.translate(_TO_ASCII)
    if _NUMBER.fullmatch(text):
        return float(text)
    return math.nan if text in NO_NUMBER else None


def has_code(cells: Iterable[str]) -> bool:
    """Whether any cell starts as 007 does, with a zero that a number would lose."""
    return _CODE.search("\n".join(["", *cells])) is not None


def category_of(cell: Any) -> str:
    if isinstance(cell, str):
        text = unicodedata.normalize("NFC", cell.strip()).replace("\xa0", " ")
        # One missing value makes pandas turn a column's 3 into 3.0.
        if whole := _WHOLE.fullmatch(text):
            return whole[1]
        return _TRUTHS.get(text.lower(), text)
    if type(cell) is int:
        return str(cell)
    if isinstance(cell, bytes):
        return category_of(cell.decode("utf-8", "surrogateescape"))
    if isinstance(cell, list | tuple | dict | set | np.ndarray | complex):
        raise ValueError(f"{cell!r:.40} is neither a number nor a category")
    if _is_missing(cell):
        return MISSING
    if isinstance(cell, TIME_TYPES):
        return spell_time(cell)
    if isinstance(cell, float | np.floating) and cell == 0:  # -0.0 equals 0.0, so it must be spelt alike.
        return "0"
    return category_of(str(cell))


def folded(text: str) -> str:
    """A form of the text that is the same in any letter case, spacing or Unicode normalisation."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def folded_category(text: str) -> str:
    """Like `folded`, but also without thousands separators, which a CSV column keeps unless it is all numbers.

    An instant or a duration is the same in any time zone or unit.

    >>> folded_category("555 123 456"), folded_category("192.168.100.200"), folded_category("1.100")
    ('555123456', '192168100200', '1.100')
    """
    form = folded(text)
    return re.sub(r"[^-+\d]", "", form) if _GROUPS.fullmatch(form) else standard_time(form)


def by_folded(texts: Iterable[str], fold: Callable[[str], str] = folded) -> dict[str, str]:
    """A dict from each folded form to its text. A form that several texts share is left out."""
    found: dict[str, list[str]] = {}
    for text in texts:
        found.setdefault(fold(text), []).append(text)
    return {form: text for form, (text, *others) in found.items() if not others}


def respelt(names: Sequence[str], wanted: Collection[str | None]) -> list[str]:
    """The column names, with each replaced by the absent `wanted` name of which it is the only other spelling."""
    absent = by_folded({name for name in wanted if isinstance(name, str)}.difference(names))
    if not absent:
        return list(names)
    spellings = {name: absent[form] for form, name in by_folded(names).items() if form in absent and name not in wanted}
    return [spellings.get(name, name) for name in names]


def is_number(cell: Any) -> bool:
    return isinstance(cell, numbers.Real | Decimal) and not isinstance(cell, bool)


def _is_missing(cell: Any) -> bool:
    try:
        return cell is None or bool(cell != cell)
    except TypeError:  # pandas.NA is neither true nor false.
        return True
