"""Features of the rows of a table."""

import itertools
import math
import warnings
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from loglinear.errors import InputError, Setting
from loglinear.features.base import Names
from loglinear.features.batch import Batch
from loglinear.features.configurable import Configurable, as_json, is_whole, row_weights
from loglinear.features.encoded import Averages, Encoded
from loglinear.features.matrix import finite_matrix
from loglinear.features.table.attributes import LevelAttributes
from loglinear.features.table.averages import Frequencies, UnseenCellWarning
from loglinear.features.table.column_types import learn_column
from loglinear.features.table.columns import Bins, Categories, Column, HashedCategories, Number, column_from_state
from loglinear.features.table.conversion import as_number, as_numbers
from loglinear.features.table.frames import Cells, TableView, column_position, numbered_names

MAX_CROSSES = 10_000


class Table(Configurable):
    """Features of a row of a data frame, an array, or a list of rows or of dicts.

    Each category is a feature, and so is each bin of a column of numbers. The training data decides each column's type.
    A category that training did not have, or a blank in a column that had none, contributes the column's average
    effect.

    Parameters
    ----------
    bins : int or None, default=10
        About how many quantile bins a column of numbers gets. None keeps numbers as they are.
    crosses : bool or list of pairs of columns, default=False
        The pairs of columns whose combinations are features too. True means all pairs.
    ignore, categorical, numeric : list of names or positions
        The columns to leave out, to read as categories, and to keep as numbers.

    Examples
    --------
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
            raise InputError(Setting("bins"), f" is {self.bins!r}; give a whole number from 2, or None to keep numbers")
        table, weights = TableView(batch), row_weights(batch, weights)
        roles = self._roles(table.names)
        columns, cells = [], []
        for place, name in enumerate(table.names):
            role = roles.get(place) or ("categorical" if table.is_categorical(place) else "")
            if role != "ignore":
                kind = {"categorical": Categories, "numeric": Number}.get(role)
                cells.append(table.factorised_cells(place))
                columns.append(learn_column(name, cells[-1], weights, kind, self.bins, batch))
        fitted = type(self)(**self.get_params())._set_state(table.names, columns, self._pairs(table.names, columns))
        read, attributes = fitted._read(cells, batch), fitted._attributes
        attributes.frequencies = Frequencies.of(read[0], weights, attributes.sizes, attributes.crosses)
        fitted.keep_reading(batch, read)
        return fitted

    def hashed(self) -> "Table":
        if not self._columns:
            return self
        table, columns = type(self)(**self.get_params()), [column.hashed() for column in self._columns]
        table._set_state(self._header, columns, self._attributes.crosses, self._attributes.fingerprints)
        table._attributes.frequencies = self._attributes.frequencies
        return table

    def _roles(self, names: list[str]) -> dict[int, str]:
        roles: dict[int, str] = {}
        for role in ("ignore", "categorical", "numeric"):
            for column in _listed(getattr(self, role)):
                place = column_position(column, names, role)
                if roles.setdefault(place, role) != role:
                    both = Setting(roles[place]), " and ", Setting(role)
                    raise InputError(f"the column {names[place]!r} is in both ", *both)
        return roles

    def _pairs(self, names: list[str], columns: list[Column]) -> list[tuple[int, int]]:
        crossable = {column.name: i for i, column in enumerate(columns) if not isinstance(column, Number)}
        if isinstance(self.crosses, bool | np.bool_):
            if self.crosses and (count := math.comb(len(crossable), 2)) > MAX_CROSSES:
                problem = f" means {count:,} pairs of columns, and the limit is {MAX_CROSSES:,}"
                raise InputError(Setting("crosses", True), problem, "; list the pairs that you want")
            return list(itertools.combinations(crossable.values(), 2)) if self.crosses else []
        pairs = set()
        for pair in _listed(self.crosses):
            crossed = {names[column_position(column, names, "crosses")] for column in _listed(pair)}
            if len(crossed) != 2:
                raise InputError(Setting("crosses"), f" must list pairs of different columns, but has {pair!r}")
            if unfit := crossed - crossable.keys():
                raise ValueError(f"the column {min(unfit)!r} is ignored or kept numeric, so it cannot be crossed")
            left, right = sorted(crossable[name] for name in crossed)
            pairs.add((left, right))
        return sorted(pairs)

    def _set_state(
        self, header: list[str], columns: list[Column], crosses: list[tuple[int, int]], fingerprints: Any = None
    ) -> Self:
        if not columns or not {column.name for column in columns} <= set(header):
            raise ValueError("the table has no column to learn from")
        self._header = header
        self._columns = columns
        self._wanted = [column.name for column in columns]
        self._numbers = {i: column for i, column in enumerate(columns) if isinstance(column, Number)}
        self._categories = [i for i, column in enumerate(columns) if isinstance(column, Categories)]
        self._has_levels = np.array([not isinstance(column, Number) for column in columns])
        self._fills = np.array([column.fill for column in self._numbers.values()])
        self._titles = [f"x{name}" for name in self._wanted] if header == numbered_names(len(header)) else self._wanted
        levels = [column.level_names(title) for column, title in zip(columns, self._titles, strict=True)]
        self._attributes = LevelAttributes(levels, crosses, fingerprints)
        # Crosses repeat what their columns say, so the penalty grows with the number of attributes in a row.
        self.penalties = {"maxent": 1 + len(crosses) / len(columns)} if crosses else {}
        return self

    def encode(self, batch: Batch, names: Names) -> Encoded:
        if not self._columns:
            raise ValueError("this Table is not fitted; give it to an estimator as `features`")
        if (read := self.take_reading(batch)) is None:
            table = TableView(batch, self._header)
            places = table.find(self._wanted, self._header)
            row = self._read_row(table, places) if batch.size == 1 else None
            read = row or self._read(map(table.factorised_cells, places), batch)
        levels, matrix = read
        nodes = self._attributes.rows(levels, names.nodes) if any(self._attributes.names) else None
        if not self._numbers and not np.count_nonzero(levels < 0):
            return Encoded(nodes)
        unknown = (levels < 0) & self._has_levels
        blank = np.isnan(matrix)
        averages, signs = self._averages(levels, unknown, batch, names), None
        if np.count_nonzero(blank):
            unknown[:, ~self._has_levels] = blank & (levels[:, ~self._has_levels] < 0)
            signs = np.where(blank, [column.positive for column in self._numbers.values()], matrix > 0)
            np.copyto(matrix, self._fills, where=blank)
        if (averages or signs is not None) and self._attributes.frequencies and unknown.any():
            counts = zip(self._titles, unknown.sum(axis=0).tolist(), strict=True)
            warnings.warn(UnseenCellWarning.of({title: count for title, count in counts if count}), stacklevel=2)
        values = finite_matrix(matrix, batch, self.column_names()) if self._numbers else None
        return Encoded(nodes, None, values, averages, signs)

    def _averages(self, levels: np.ndarray, unknown: np.ndarray, batch: Batch, names: Names) -> tuple[Averages, ...]:
        if not np.count_nonzero(unknown):
            return ()
        if self._attributes.frequencies:
            return (self._attributes.averages(levels, unknown, names.nodes, self._titles),)
        if len(blanks := np.argwhere(unknown & [isinstance(column, Bins) for column in self._columns])):
            row, column = blanks[0]
            raise InputError(
                batch.where(row),
                f", column {self._wanted[column]!r} is blank, but had no blank in training, and "
                "this model was saved without the column's average; fill the cell in, or train the model again",
            )
        return ()

    def _read(self, columns: Iterable[Cells], batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The level of every cell, and the values of those that are kept numeric."""
        levels = np.empty((batch.size, len(self._columns)), np.int32)
        matrix = np.empty((batch.size, len(self._numbers)))
        kept = iter(matrix.T)
        for i, (column, cells) in enumerate(zip(self._columns, columns, strict=True)):
            if i in self._numbers:
                cells = next(kept)[:] = as_numbers(cells, column.name, batch)
            levels[:, i] = column.levels(cells, batch)
        return levels, matrix

    def _read_row(self, table: TableView, places: list[int | None]) -> tuple[np.ndarray, np.ndarray] | None:
        """A faster `_read` for one row. It returns None at a bad cell, so that `_read` reports it."""
        try:
            if (row := table.only_row(places[i] for i in self._categories)) is None:
                return None
            cells = [None if place is None else row[place] for place in places]
            levels = [column.level(cell) for column, cell in zip(self._columns, cells, strict=True)]
            values = [as_number(cells[i]) for i in self._numbers]
        except ValueError:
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
        state = {"parameters": as_json(self.get_params())}
        if self._columns:
            columns = [column.state() for column in self._columns]
            state |= {"header": self._header, "columns": columns, "crosses": self._attributes.crosses}
            if self._attributes.frequencies:
                state["frequencies"] = self._attributes.frequencies.state()
            if any(isinstance(column, HashedCategories) for column in self._columns):
                state["fingerprints"] = self._attributes.fingerprints.reshape(-1)
        return state

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        table = cls(**state["parameters"])
        if "columns" not in state:
            return table
        crosses = [(int(left), int(right)) for left, right in state["crosses"]]
        columns = list(map(column_from_state, state["columns"]))
        table._set_state(list(map(str, state["header"])), columns, crosses, state.get("fingerprints"))
        if "frequencies" in state:
            attributes = table._attributes
            attributes.frequencies = Frequencies.from_state(state["frequencies"], attributes.sizes, crosses)
        return table


def _listed(columns: Any) -> list[Any]:
    if columns is None:
        return []
    return list(columns) if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]
