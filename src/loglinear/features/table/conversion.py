"""Converting whole columns of cells, with one call for each distinct cell."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np

from loglinear.errors import InputError
from loglinear.features.batch import Batch, take_rows
from loglinear.features.table.cells import category_of, number_of
from loglinear.features.table.frames import Cells, Factorised
from loglinear.features.table.text_column import TextColumn, as_lines
from loglinear.kernels.cpython.numbers import numbers_in

_MANY_CELLS = 64  # For fewer cells than this, compiled code saves no time.


def as_number(cell: Any) -> float:
    value = number_of(cell)
    if value is None:
        if (category := category_of(cell)) not in ("True", "False"):
            raise ValueError(f"{cell!r:.40} is not a number, and the column is numeric")
        return float(category == "True")
    return value


def as_numbers(cells: Cells, name: str, batch: Batch) -> np.ndarray:
    if isinstance(cells, np.ndarray):
        return cells
    if isinstance(cells, list | TextColumn) and (values := parse_plain_numbers(cells)) is not None:
        return values
    found, which = convert_distinct(as_number, cells, name, batch)
    return np.array(found, np.float64)[which]


def parse_plain_numbers(cells: list[Any] | TextColumn) -> np.ndarray | None:
    """Parse many cells at once. Return None unless each is the text of a bare number or of a missing value."""
    if len(cells) < _MANY_CELLS or type(cells[0]) is not str or number_of(cells[0]) is None:
        return None
    try:
        values = numbers_in(as_lines(cells), "\n")
    except TypeError:
        return None
    if len(values) > len(cells):
        return None
    others = map(number_of, set(take_rows(cells, np.flatnonzero(np.isnan(values)))))
    return values if all(value is not None and math.isnan(value) for value in others) else None


def _distinct(cells: list[Any]) -> tuple[list[Any], np.ndarray]:
    """The distinct cells, and each row's index among them. 1, 1.0 and True are equal in Python, but are kept apart."""

    def numbered(keys: Any) -> tuple[list[Any], np.ndarray]:
        ids: dict[Any, int] = defaultdict(itertools.count().__next__)
        which = np.fromiter(map(ids.__getitem__, keys), np.intp, len(cells))
        return list(ids), which

    try:
        distinct, which = numbered(cells)
    except TypeError:  # A cell such as a list, which the caller will name.
        return cells, np.arange(len(cells))
    if all(cell is None or type(cell) is str or (type(cell) is float and cell != cell) for cell in distinct):
        return distinct, which
    types = set(map(type, cells)) - {str, type(None)}
    if len(types) == 1 and Decimal not in types:
        return distinct, which
    # The decimals 2.5 and 2.50 are equal too.
    keys, which = numbered((cell, str(cell) if type(cell) is Decimal else type(cell)) for cell in cells)
    return [cell for cell, _ in keys], which


def convert_distinct(
    convert: Callable[[Any], Any], cells: Cells, name: str, batch: Batch
) -> tuple[list[Any], np.ndarray]:
    """The result of `convert` for each distinct cell, and each row's index among those results."""
    distinct: Any
    if isinstance(cells, Factorised):
        distinct, which = cells.distinct, cells.which
    elif isinstance(cells, TextColumn):
        distinct, which = cells.factorised()
    elif isinstance(cells, np.ndarray):
        distinct, which = np.unique(cells, return_inverse=True)
    else:
        distinct, which = _distinct(cells)
    found: list[Any] = []
    try:
        for cell in distinct:
            found.append(convert(cell))
    except ValueError as error:
        row = int(np.argmax(which == len(found)))
        raise InputError(batch.where(row), f", column {name!r}: {error}") from None
    return found, which
