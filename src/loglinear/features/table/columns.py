"""The three types of a table's column: categories, bins of numbers, and a number that is kept as it is."""

import bisect
import hashlib
import itertools
import math
from functools import cached_property
from typing import Any

import numpy as np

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
from loglinear.features.table.conversion import as_number, as_numbers, convert_distinct
from loglinear.features.table.frames import Cells
from loglinear.features.vocabulary import UNKNOWN
from loglinear.kernels.strings import to_bytes


class Column:
    """A fitted column. It gives each cell a level or `UNKNOWN`. If training had `missing` cells, that level is last."""

    def __init__(self, name: str, missing: bool) -> None:
        self.name = name
        self.missing = missing

    def level_names(self, title: str) -> list[str]:
        return [title + level for level in self._levels() + ["=missing"] * self.missing]

    def _levels(self) -> list[str]:
        return []

    def hashed(self) -> "Column":
        """An equivalent column that keeps no text of the training data."""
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
        found, which = convert_distinct(self.level, cells, self.name, batch)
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
        self._cuts = sorted(
            min(edge, float(np.float32(edge))) if _is_float32_fraction(edge) else edge for edge in edges
        )
        self._missing_level = len(edges) + 1 if missing else UNKNOWN

    def _levels(self) -> list[str]:
        edges = [repr(edge).removesuffix(".0") for edge in self.edges]
        if not edges:
            return ["∈(-∞,∞)"]
        return [f"<{edges[0]}", *(f"∈[{low},{high})" for low, high in itertools.pairwise(edges)), f"≥{edges[-1]}"]

    def level(self, cell: Any) -> int:
        value = as_number(cell)
        return self._missing_level if math.isnan(value) else bisect.bisect(self._cuts, value)

    def levels(self, cells: Cells, batch: Batch) -> np.ndarray:
        values = as_numbers(cells, self.name, batch)
        return np.where(np.isnan(values), self._missing_level, np.searchsorted(self._cuts, values, "right"))

    def state(self) -> dict[str, Any]:
        return super().state() | {"edges": np.array(self.edges)}


class Number(Column):
    """A numeric column, whose only level is for missing cells.

    `fill` replaces a missing value. It is the median if the column has that level, and otherwise the mean. `positive`
    replaces a missing value where only the sign counts, as in Bernoulli naive Bayes.
    """

    def __init__(self, name: str, missing: bool, fill: float, positive: float | None = None) -> None:
        super().__init__(name, missing)
        self.fill = fill
        self.positive = float(fill > 0) if positive is None else float(positive)

    def level(self, cell: Any) -> int:
        return 0 if self.missing and math.isnan(as_number(cell)) else UNKNOWN

    def levels(self, cells: Cells, batch: Batch) -> np.ndarray:
        return np.where(np.isnan(as_numbers(cells, self.name, batch)) & self.missing, 0, UNKNOWN)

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


def _is_float32_fraction(edge: float) -> bool:
    """Whether the edge is a fraction with so few digits that a float32 prints as it."""
    return not edge.is_integer() and 1e-37 < abs(edge) < 1e7 and float(f"{edge:.7g}") == edge
