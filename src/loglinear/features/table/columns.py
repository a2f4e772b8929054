"""The three things that a column of a table can become: categories, bins, or a number."""

import bisect
import hashlib
import itertools
import math
import re
import warnings
from collections import defaultdict
from collections.abc import Callable
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from loglinear.errors import InputError
from loglinear.features.batch import Batch
from loglinear.features.table.cells import (
    MISSING,
    by_folded,
    category_of,
    folded_category,
    has_code,
    is_number,
    number_of,
)
from loglinear.features.table.frames import Cells, Coded
from loglinear.features.table.quantiles import bin_edges, median
from loglinear.features.vocabulary import UNKNOWN
from loglinear.kernels.cpython.numbers import numbers_in
from loglinear.kernels.strings import to_bytes

_MANY_CELLS = 64  # Fewer do not repay compiled code.
_AMOUNT = re.compile(r"(?=.*[$€£¥₹%,])[-(]?[$€£¥₹]? ?-?\d[\d,.]* ?[%$€]?\)?")


class Column:
    """A cell has one of the `levels`, or `UNKNOWN`. Missing is the last, if training had it."""

    def __init__(self, name: str, missing: bool) -> None:
        self.name = name
        self.missing = missing

    def level_names(self, title: str) -> list[str]:
        return [title + level for level in self._levels() + ["=missing"] * self.missing]

    def _levels(self) -> list[str]:
        return []

    def hashed(self) -> "Column":
        """The same column, with no word of the training data."""
        return self

    def level(self, cell: Any) -> int:
        raise NotImplementedError

    def levels(self, cells: Cells, batch: Batch) -> np.ndarray:
        raise NotImplementedError

    def state(self) -> dict[str, Any]:
        return {"name": self.name, "missing": self.missing}


class Categories(Column):
    def __init__(self, name: str, missing: bool, categories: list[str]) -> None:
        super().__init__(name, missing)
        self.categories = categories
        self._by_text = dict(zip(categories + [MISSING] * missing, itertools.count()))
        values = list(map(number_of, categories))
        self._by_value: dict[Any, int] = dict(zip(values, itertools.count()))
        self._all_numbers = None not in values and not has_code(categories)

    def _levels(self) -> list[str]:
        return ['="missing"' if each == "missing" else f"={each}" for each in self.categories]

    def level(self, cell: Any) -> int:
        if type(cell) is str and (level := self._by_text.get(cell)) is not None:
            return level
        category = category_of(cell)
        if (level := self._by_text.get(category)) is not None:
            return level
        # A reader of CSV may have made NaN of NA, 7 of 007, or 2.5 of 2.50; a person may have typed Male for male.
        value = number_of(category)
        if value is not None and math.isnan(value):
            return self._by_text.get(MISSING, UNKNOWN)
        by_value = is_number(cell) or (self._all_numbers and not has_code([category]))
        exact = value is not None and abs(value) < 2**53
        if by_value and exact:
            return self._by_value.get(value, UNKNOWN)
        return self._by_folded.get(folded_category(category), UNKNOWN)

    @cached_property
    def _by_folded(self) -> dict[str, int]:
        forms = by_folded(self.categories, folded_category)
        return {form: self._by_text[category] for form, category in forms.items()}

    def levels(self, cells: Cells, batch: Batch) -> np.ndarray:
        found, which = converted(self.level, cells, self.name, batch)
        return np.array(found, np.int32)[which]

    def state(self) -> dict[str, Any]:
        return super().state() | {"categories": self.categories}

    def hashed(self) -> Column:
        by_value = {value: level for value, level in self._by_value.items() if value is not None and value == value}
        indexes = [
            {_digest(key): level for key, level in index.items()}
            for index in (self._by_text, by_value, self._by_folded)
        ]
        return HashedCategories(self.name, self.missing, len(self.categories), indexes, self._all_numbers)


def _digest(key: str | float) -> int:
    text = key if isinstance(key, str) else repr(key + 0.0)
    return int.from_bytes(hashlib.blake2b(to_bytes(text), digest_size=8).digest(), "little", signed=True)


class _ByDigest(dict[Any, int]):
    """Levels under the digests of their keys."""

    def get(self, key: Any, default: Any = None) -> Any:
        return super().get(_digest(key), default)


class HashedCategories(Categories):
    """Categories that are known only by digests: of their text, of their value and of their folded form."""

    def __init__(self, name: str, missing: bool, count: int, indexes: list[dict[int, int]], all_numbers: bool) -> None:
        if count + missing != len(indexes[0]) or not all(
            0 <= level < count + missing for index in indexes for level in index.values()
        ):
            raise ValueError(f"the digests of the column {name!r} do not fit its categories")
        Column.__init__(self, name, missing)
        self.categories = [f"#{level}" for level in range(count)]
        self._by_text, self._by_value, self._by_folded = map(_ByDigest, indexes)
        self._all_numbers = all_numbers

    def hashed(self) -> Column:
        return self

    def state(self) -> dict[str, Any]:
        indexes = self._by_text, self._by_value, self._by_folded
        digests = [np.array(list(index.items()), np.int64).reshape(-1) for index in indexes]
        return Column.state(self) | {"count": len(self.categories), "digests": digests, "numbers": self._all_numbers}


class Bins(Column):
    def __init__(self, name: str, missing: bool, edges: list[float]) -> None:
        super().__init__(name, missing)
        self.edges = edges
        # 0.7 as a float32 is a little under 0.7, and belongs in the same bin.
        self._cuts = sorted(min(edge, float(np.float32(edge))) if _is_short(edge) else edge for edge in edges)
        self._missing_level = len(edges) + 1 if missing else UNKNOWN

    def _levels(self) -> list[str]:
        edges = [repr(edge).removesuffix(".0") for edge in self.edges]
        if not edges:
            return ["∈(-∞,∞)"]
        return [f"<{edges[0]}", *(f"∈[{low},{high})" for low, high in itertools.pairwise(edges)), f"≥{edges[-1]}"]

    def level(self, cell: Any) -> int:
        value = number(cell)
        return self._missing_level if math.isnan(value) else bisect.bisect(self._cuts, value)

    def levels(self, cells: Cells, batch: Batch) -> np.ndarray:
        values = numbers(cells, self.name, batch)
        return np.where(np.isnan(values), self._missing_level, np.searchsorted(self._cuts, values, "right"))

    def state(self) -> dict[str, Any]:
        return super().state() | {"edges": np.array(self.edges)}


class Number(Column):
    """Its only level is missing. `fill` stands in for a missing value: the median beside that level, or the mean.

    `positive` stands in for it where only the sign counts, as in Bernoulli naive Bayes.
    """

    def __init__(self, name: str, missing: bool, fill: float, positive: float | None = None) -> None:
        super().__init__(name, missing)
        self.fill = fill
        self.positive = float(fill > 0) if positive is None else float(positive)

    def level(self, cell: Any) -> int:
        return 0 if self.missing and math.isnan(number(cell)) else UNKNOWN

    def levels(self, cells: Cells, batch: Batch) -> np.ndarray:
        return np.where(np.isnan(numbers(cells, self.name, batch)) & self.missing, 0, UNKNOWN)

    def state(self) -> dict[str, Any]:
        return super().state() | {"fill": self.fill, "positive": self.positive}


def column_from_state(state: dict[str, Any]) -> Column:
    name, missing = str(state["name"]), bool(state["missing"])
    if "categories" in state:
        return Categories(name, missing, list(map(str, state["categories"])))
    if "digests" in state:
        indexes = [
            {int(digest): int(level) for digest, level in each.reshape(-1, 2).tolist()} for each in state["digests"]
        ]
        return HashedCategories(name, missing, int(state["count"]), indexes, bool(state["numbers"]))
    if "fill" in state:
        return Number(name, missing, float(state["fill"]), state.get("positive"))
    edges = list(map(float, state["edges"]))
    if not all(low < high for low, high in itertools.pairwise([-math.inf, *edges])):
        raise ValueError(f"the bins of the column {name!r} are out of order")
    return Bins(name, missing, edges)


def learnt_column(
    name: str, cells: Cells, weights: np.ndarray, kind: type[Column] | None, bins: int | None, batch: Batch
) -> Column:
    """With no `kind`, numbers get `bins`, or stay numbers if that is None."""
    counted = weights > 0
    if kind is None and isinstance(cells, list) and (plain := _plain_numbers(cells)) is not None:
        cells = cells if np.isnan(plain[counted]).all() or has_code(cells) else plain
    if kind is Categories or (kind is None and (not isinstance(cells, np.ndarray) or np.isnan(cells[counted]).all())):
        found, which = converted(category_of, cells, name, batch)
        categories = {found[each] for each in np.flatnonzero(np.bincount(which, counted)).tolist()}
        if kind is Categories or not _are_numbers(name, categories):
            return Categories(name, MISSING in categories, sorted(categories - {MISSING}, key=_order))
    values = numbers(cells, name, batch)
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
        words = words[:1]  # As telling as a stray word.
    if 0 < 20 * len(words) < len(values):
        warnings.warn(
            f"the column {name!r} holds numbers but also {words[0]!r:.40}, so each of its {len(values):,} "
            f"values is a category; correct it, or say categorical=[{name!r}]",
            stacklevel=2,
        )
    return not words and any(value == value for value in values.values())


def _order(category: str) -> tuple[float, str]:
    value = number_of(category)
    return math.inf if value is None or math.isnan(value) else value, category


def _is_short(edge: float) -> bool:
    """Whether it is a fraction that a float32 can stand for."""
    return not edge.is_integer() and 1e-37 < abs(edge) < 1e7 and float(f"{edge:.7g}") == edge


def number(cell: Any) -> float:
    value = number_of(cell)
    if value is None:
        if (category := category_of(cell)) not in ("True", "False"):
            raise ValueError(f"{cell!r:.40} is not a number, and the column is numeric")
        return float(category == "True")
    return value


def numbers(cells: Cells, name: str, batch: Batch) -> np.ndarray:
    if isinstance(cells, np.ndarray):
        return cells
    if isinstance(cells, list) and (values := _plain_numbers(cells)) is not None:
        return values
    found, which = converted(number, cells, name, batch)
    return np.array(found, np.float64)[which]


def _plain_numbers(cells: list[Any]) -> np.ndarray | None:
    """`number_of` many cells at once, if each is the bare text of a number or says that it is missing."""
    if len(cells) < _MANY_CELLS or type(cells[0]) is not str or number_of(cells[0]) is None:
        return None
    try:
        values = numbers_in("\n".join(cells), "\n")
    except TypeError:
        return None
    if len(values) > len(cells):
        return None
    others = map(number_of, {cells[row] for row in np.flatnonzero(np.isnan(values)).tolist()})
    return values if all(value is not None and math.isnan(value) for value in others) else None


def _distinct(cells: list[Any]) -> tuple[list[Any], np.ndarray]:
    """The distinct cells, and which each row has. Cells such as 1, 1.0 and True are equal, but are kept apart."""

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


def converted(convert: Callable[[Any], Any], cells: Cells, name: str, batch: Batch) -> tuple[list[Any], np.ndarray]:
    """`convert` of each distinct cell, and which of those each row has."""
    distinct: Any
    if isinstance(cells, Coded):
        distinct, which = cells.distinct, cells.which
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
