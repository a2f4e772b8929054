"""Deciding from the training data whether a column holds categories, bins or a number."""

import math
import re
import warnings

import numpy as np

from loglinear.errors import InputWarning, Setting
from loglinear.features.batch import Batch
from loglinear.features.table.cells import MISSING, category_of, has_code, number_of
from loglinear.features.table.columns import Bins, Categories, Column, Number
from loglinear.features.table.conversion import as_numbers, convert_distinct, parse_plain_numbers
from loglinear.features.table.frames import Cells
from loglinear.features.table.quantiles import bin_edges, median
from loglinear.features.table.text_column import TextColumn, as_lines

_AMOUNT = re.compile(r"(?=.*[$€£¥₹%,])[-(]?[$€£¥₹]? ?-?\d[\d,.]* ?[%$€]?\)?")


def learn_column(
    name: str, cells: Cells, weights: np.ndarray, kind: type[Column] | None, bins: int | None, batch: Batch
) -> Column:
    """Fit a column of the class `kind`. If that is None the cells decide, and numbers are binned if `bins` is given."""
    counted = weights > 0
    if kind is None and isinstance(cells, list | TextColumn) and (plain := parse_plain_numbers(cells)) is not None:
        cells = cells if np.isnan(plain[counted]).all() or has_code([as_lines(cells)]) else plain
    if kind is Categories or (kind is None and (not isinstance(cells, np.ndarray) or np.isnan(cells[counted]).all())):
        found, which = convert_distinct(category_of, cells, name, batch)
        categories = {found[each] for each in np.flatnonzero(np.bincount(which, counted)).tolist()}
        if kind is Categories or not _are_numbers(name, categories):
            return Categories(name, MISSING in categories, sorted(categories - {MISSING}, key=_category_order))
    values = as_numbers(cells, name, batch)
    absent = np.isnan(values)
    missing, counted = bool((absent & counted).any()), counted & np.isfinite(values)
    distinct, which = np.unique(values[counted], return_inverse=True)
    totals = np.bincount(which, weights[counted])
    if kind is Number or bins is None:
        if missing or not len(distinct):
            return Number(name, missing, median(distinct, totals) if len(distinct) else 0.0)
        shares = totals / totals.sum()
        return Number(name, missing, float((distinct * shares).sum()), shares[distinct > 0].sum())
    return Bins(name, missing, bin_edges(distinct, totals, bins))


def _are_numbers(name: str, categories: set[str]) -> bool:
    if has_code(categories):
        return False
    values = {category: number_of(category) for category in categories}
    words = sorted(category for category, value in values.items() if value is None)
    if len(values) > 20 and all(map(_AMOUNT.fullmatch, words)):
        words = words[:1]  # Amounts such as $5 get the same warning as one stray word.
    if 0 < 20 * len(words) < len(values):
        problem = f"the column {name!r} holds numbers but also {words[0]!r:.40}"
        advice = f", so each of its {len(values):,} values is a category; correct it, or say "
        warnings.warn(InputWarning(problem, advice, Setting("categorical", [name])), stacklevel=2)
    return not words and any(value == value for value in values.values())


def _category_order(category: str) -> tuple[float, str]:
    value = number_of(category)
    return math.inf if value is None or math.isnan(value) else value, category
