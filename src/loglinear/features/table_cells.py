"""What one cell of a table means. A value and the text that a CSV file has for it mean the same."""

import datetime
import math
import numbers
import re
from decimal import Decimal
from typing import Any

import numpy as np

MISSING = ""

# In a column of numbers only: among categories, NA may be Namibia.
NO_NUMBER = frozenset({"", "?", "-", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"})

_NUMBER = re.compile(r"[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf(?:inity)?)")
_CODE = re.compile(r"[-+]?0[0-9]")
_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0")
_TRUTHS = {"true": "True", "false": "False"}


def number_of(cell: Any) -> float | None:
    """The cell as a number, NaN if it is missing, or None if it is something else."""
    if type(cell) is float:
        return cell
    text = (cell.strip() if type(cell) is str else category_of(cell)).lower()
    if _NUMBER.fullmatch(text):
        return float(text)
    return math.nan if text in NO_NUMBER else None


def is_code(category: str) -> bool:
    """Whether it starts as 007 does, with a zero that a number would lose."""
    return _CODE.match(category) is not None


def category_of(cell: Any) -> str:
    if isinstance(cell, str):
        text = cell.strip()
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
    if isinstance(cell, datetime.datetime | np.datetime64):
        return re.sub(r"( 00:00:00)?(\.0+)?$", "", str(cell).replace("T", " "))
    return category_of(str(cell))


def is_number(cell: Any) -> bool:
    return isinstance(cell, numbers.Real | Decimal) and not isinstance(cell, bool)


def _is_missing(cell: Any) -> bool:
    try:
        return cell is None or bool(cell != cell)
    except TypeError:  # pandas.NA is neither true nor false.
        return True
