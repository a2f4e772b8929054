"""Features of the rows of a table."""

import itertools
import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from loglinear.features.base import Names
from loglinear.features.batch import Batch
from loglinear.features.configurable import Configurable, is_whole, plain, row_weights
from loglinear.features.encoded import Encoded
from loglinear.features.matrix import finite_matrix
from loglinear.features.table_attributes import Attributes
from loglinear.features.table_columns import (
    Categories,
    Column,
    Number,
    column_from_state,
    learnt_column,
    number,
    numbers,
)
from loglinear.features.table_input import Columns, place_of, positions
from loglinear.features.vocabulary import UNKNOWN

MAX_CROSSES = 10_000


class Table(Configurable):
    """Features of a row of a data frame, an array, or a list of rows or of dicts.

    Each category is a feature, and so is each of about `bins` quantile bins of a column of numbers.
    `bins=None` keeps numbers as they are. `crosses` is True for all pairs of columns, or a list of pairs.
    `ignore`, `categorical` and `numeric` list columns, by name or position, to leave out, to read as
    categories, and to keep as numbers. A column's type is settled by the training data.

    >>> import loglinear as ll
    >>> rows = [{"age": 23, "sex": "male"}, {"age": 61, "sex": "female"}, {"age": None, "sex": "male"}]
    >>> model = ll.MaxEntClassifier(ll.Table(crosses=True)).fit(rows, ["no", "yes", "no"])
    >>> model.predict([{"sex": "female", "age": 70}]).tolist()
    ['yes']
    >>> model.model_.features.levels()
    {'age': ['age<60', 'age≥60', 'age=missing'], 'sex': ['sex=female', 'sex=male']}
    """

    kind = "table"

    def __init__(
        self,
        bins: int | None = 10,
        crosses: bool | Iterable[tuple[Any, Any]] = False,
        ignore: Iterable[Any] = (),
        categorical: Iterable[Any] = (),
        numeric: Iterable[Any] = (),
    ) -> None:
        self.bins = bins
        self.crosses = crosses
        self.ignore = ignore
        self.categorical = categorical
        self.numeric = numeric
        self._columns: list[Column] = []

    def fitted(self, batch: Batch, labels: Any = None, weights: Any = None) -> "Table":
        if self.bins is not None and not is_whole(self.bins, 2):
            raise ValueError(f"bins is {self.bins!r}; give a whole number from 2, or None to keep numbers")
        table, weights = Columns(batch), row_weights(batch, weights)
        roles = self._roles(table.names)
        columns = []
        for place, name in enumerate(table.names):
            role = roles.get(place) or ("categorical" if table.is_categorical(place) else "")
            if role != "ignore":
                kind = {"categorical": Categories, "numeric": Number}.get(role)
                columns.append(learnt_column(name, table.coded_cells(place), weights, kind, self.bins, batch))
        return type(self)(**self.get_params())._adopt(table.names, columns, self._pairs(table.names, columns))

    def _roles(self, names: list[str]) -> dict[int, str]:
        roles: dict[int, str] = {}
        for role in ("ignore", "categorical", "numeric"):
            for column in _listed(getattr(self, role)):
                place = place_of(column, names, role)
                if roles.setdefault(place, role) != role:
                    raise ValueError(f"the column {names[place]!r} is in both {roles[place]} and {role}")
        return roles

    def _pairs(self, names: list[str], columns: list[Column]) -> list[tuple[int, int]]:
        crossable = {column.name: i for i, column in enumerate(columns) if not isinstance(column, Number)}
        if isinstance(self.crosses, bool | np.bool_):
            if self.crosses and (count := math.comb(len(crossable), 2)) > MAX_CROSSES:
                raise ValueError(
                    f"crosses=True means {count:,} pairs of columns, and the limit is {MAX_CROSSES:,}; "
                    "list the pairs that you want"
                )
            return list(itertools.combinations(crossable.values(), 2)) if self.crosses else []
        pairs = set()
        for pair in _listed(self.crosses):
            crossed = {names[place_of(column, names, "crosses")] for column in _listed(pair)}
            if len(crossed) != 2:
                raise ValueError(f"crosses must list pairs of different columns, but has {pair!r}")
            if unfit := crossed - crossable.keys():
                raise ValueError(f"the column {min(unfit)!r} is ignored or kept numeric, so it cannot be crossed")
            left, right = sorted(crossable[name] for name in crossed)
            pairs.add((left, right))
        return sorted(pairs)

    def _adopt(self, header: list[str], columns: list[Column], crosses: list[tuple[int, int]]) -> Self:
        if not columns or not {column.name for column in columns} <= set(header):
            raise ValueError("the table has no column to learn from")
        self._header = header
        self._columns = columns
        self._wanted = [column.name for column in columns]
        self._numbers = {i: column for i, column in enumerate(columns) if isinstance(column, Number)}
        self._categories = [i for i, column in enumerate(columns) if isinstance(column, Categories)]
        self._fills = np.array([column.fill for column in self._numbers.values()])
        self._titles = [f"x{name}" for name in self._wanted] if header == positions(len(header)) else self._wanted
        levels = [column.level_names(title) for column, title in zip(columns, self._titles, strict=True)]
        self._attributes = Attributes(levels, crosses)
        # Crosses repeat what their columns say, so the penalty grows with the attributes of a row.
        self.penalties = {"maxent": 1 + len(crosses) / len(columns)} if crosses else {}
        return self

    def encode(self, batch: Batch, names: Names) -> Encoded:
        if not self._columns:
            raise ValueError("this Table is not fitted; give it to an estimator as `features`")
        table = Columns(batch)
        places = table.find(self._wanted, self._header)
        levels, matrix = (batch.size == 1 and self._read_row(table, places)) or self._read(table, places, batch)
        nodes = self._attributes.rows(levels, names.nodes) if any(self._attributes.names) else None
        if not self._numbers:
            return Encoded(nodes)
        np.copyto(matrix, self._fills, where=np.isnan(matrix))
        return Encoded(nodes, matrix=finite_matrix(matrix, batch, self.column_names()))

    def _read(self, table: Columns, places: list[int | None], batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The level of every cell, and the values of those that are kept numeric."""
        levels = np.empty((batch.size, len(places)), np.int32)
        matrix = np.empty((batch.size, len(self._numbers)))
        kept = iter(matrix.T)
        for i, column in enumerate(self._columns):
            cells = table.coded_cells(places[i])
            if i in self._numbers:
                cells = next(kept)[:] = numbers(cells, column.name, batch)
            levels[:, i] = column.levels(cells, batch)
        return levels, matrix

    def _read_row(self, table: Columns, places: list[int | None]) -> tuple[np.ndarray, np.ndarray] | None:
        """`_read` for one row, with no array for each column. Leaves a bad cell for `_read` to name."""
        row = table.only_row()
        cells = [None if place is None else row[place] for place in places]
        try:
            levels = [column.level(cell) for column, cell in zip(self._columns, cells, strict=True)]
            values = [number(cells[i]) for i in self._numbers]
        except ValueError:
            return None
        # A frame's row has one type for all its numbers, which can change a category that is one.
        for i in self._categories:
            if levels[i] == UNKNOWN and isinstance(cells[i], float):
                return None
        return np.array([levels], np.int32), np.array([values])

    def levels(self) -> dict[str, list[str]]:
        """The attributes of each column of categories or bins, in ascending order with missing last."""
        return {
            self._titles[i]: list(self._attributes.names[i])
            for i, column in enumerate(self._columns)
            if not isinstance(column, Number)
        }

    @property
    def column_count(self) -> int:
        return len(self._numbers) if self._columns else 0

    def column_names(self) -> list[str]:
        return [self._titles[i] for i in self._numbers] if self._columns else []

    def state(self) -> dict[str, Any]:
        state = {"parameters": plain(self.get_params())}
        if self._columns:
            columns = [column.state() for column in self._columns]
            state |= {"header": self._header, "columns": columns, "crosses": self._attributes.crosses}
        return state

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        table = cls(**state["parameters"])
        if "columns" not in state:
            return table
        crosses = [(int(left), int(right)) for left, right in state["crosses"]]
        return table._adopt(list(map(str, state["header"])), list(map(column_from_state, state["columns"])), crosses)


def _listed(columns: Any) -> list[Any]:
    if columns is None:
        return []
    return list(columns) if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]
