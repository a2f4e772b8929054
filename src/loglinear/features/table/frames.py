"""The columns of a data frame, an array, a dict of columns, or a list of rows or of dicts."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from loglinear.errors import InputError, Setting
from loglinear.features.batch import Batch
from loglinear.features.table.cells import respelt
from loglinear.features.table.text_column import TextColumn


@dataclass
class Factorised:
    """A column as its distinct cells, and each row's index among them."""

    distinct: list[Any]
    which: np.ndarray


# A column's cells. An array holds integers or floats, and a list may hold anything.
Cells = np.ndarray | list[Any] | TextColumn | Factorised


def numbered_names(width: int) -> list[str]:
    """The names "0", "1" and so on, for columns that have no names."""
    return list(map(str, range(width)))


class TableView:
    """A batch seen as a table. `names` are strings, whatever the input calls its columns.

    `trained` has the names of the columns in training, which each dict of a list may spell in its own way.
    """

    def __init__(self, batch: Batch, trained: Sequence[str] = ()) -> None:
        rows = self._rows = batch.rows
        self._frame: Any = None
        self._records = False
        self._keys: list[Any]
        if isinstance(rows, Mapping):
            if len(set(map(len, rows.values()))) > 1:
                lengths = {key: len(cells) for key, cells in rows.items()}
                raise ValueError(f"the columns of X differ in length: {lengths!r:.200}")
            self._keys = list(rows)
        elif isinstance(rows, np.ndarray):
            self._rows, self._keys = np.asarray(rows), list(range(rows.shape[1]))
        elif not isinstance(rows, list):
            self._frame = _frame_of(rows)
            self._keys = self._frame.columns
        elif not rows or isinstance(rows[0], Mapping):
            self._records = True
            _check_rows(batch, Mapping, "a dict, as the first row is")
            self._keys = list(dict.fromkeys(itertools.chain.from_iterable(rows)))
            if trained and len(rows) > 1 and not set(self._keys).issubset(trained):
                self._rows = _respell_records(batch, trained)
                self._keys = list(dict.fromkeys(itertools.chain.from_iterable(self._rows)))
        else:
            _check_rows(batch, list | tuple | np.ndarray, "a list or a dict of cells")
            self._keys = list(range(len(rows[0])))
            if len(set(map(len, rows))) > 1:
                row = next(i for i, cells in enumerate(rows) if len(cells) != len(rows[0]))
                raise InputError(batch.where(row), f" has {len(rows[row])} cells, but the first row has {len(rows[0])}")
        self.names = [str(key).strip() for key in self._keys]
        if len(set(self.names)) < len(self.names):
            raise ValueError(f"X has two columns named {Counter(self.names).most_common(1)[0][0]!r}")

    def find(self, wanted: Sequence[str], trained: list[str]) -> list[int | None]:
        """The position of each wanted column, found by name, or by position if either table's columns have no names.

        None stands for a key that every dict leaves out.
        """
        names = self.names if self.names == trained else respelt(self.names, trained)
        if names != trained and not self._records and set(names).isdisjoint(trained):
            unnamed = numbered_names(len(names)) == names or numbered_names(len(trained)) == trained
        else:
            unnamed = isinstance(self._rows, np.ndarray | list) and not self._records
        if unnamed:
            if len(names) != len(trained):
                raise ValueError(f"X has {len(names)} columns, but the model was trained with {len(trained)}")
            names = trained
        places = dict(zip(names, itertools.count()))
        found = list(map(places.get, wanted))
        if None in found and (not self._records or (names and places.keys().isdisjoint(trained))):
            lacking = [name for name in wanted if name not in places]
            raise ValueError(f"X lacks the columns {lacking!r:.200}, which the model was trained with")
        return found

    def factorised_cells(self, place: int | None) -> Cells:
        """Like `cells`, but a pandas column of strings or categories is factorised, and a `TextColumn` is kept."""
        if (
            isinstance(self._rows, Mapping)
            and place is not None
            and isinstance(text := self._rows[self._keys[place]], TextColumn)
        ):
            return text
        if self._frame is not None and place is not None:
            column = self._frame.get_column(self._keys[place]).to_native()
            if hasattr(column, "factorize") and column.dtype.name in ("str", "string", "category"):
                which, distinct = (
                    column.factorize()
                )  # Missing cells stay apart, or they would turn integers into floats.
                cells = [*np.asarray(distinct), None]  # As NumPy's scalars, a float32 0.1 stays "0.1".
                return (
                    Factorised(cells, which % len(cells)) if which.min(initial=0) < 0 else Factorised(cells[:-1], which)
                )
        return self.cells(place)

    def cells(self, place: int | None) -> np.ndarray | list[Any]:
        if place is None:
            return [None] * len(self._rows)
        key = self._keys[place]
        if self._frame is not None:
            return _as_array_if_numeric(_series_cells(self._frame.get_column(key)))
        if isinstance(self._rows, np.ndarray):
            return _as_array_if_numeric(self._rows[:, place])
        if isinstance(self._rows, Mapping):
            return _as_array_if_numeric(self._rows[key])
        return _as_array_if_numeric(
            [row.get(key) for row in self._rows] if self._records else [r[key] for r in self._rows]
        )

    def only_row(self, categories: Iterable[int | None]) -> Sequence[Any] | None:
        """The cells of a table of one row, which is faster than reading its columns.

        A data frame converts a row's cells, so the result is None if that may have changed any of the `categories`.
        """
        if self._frame is not None:
            row = self._frame.row(0)
            return row if all(place is None or _survives_conversion(row[place]) for place in categories) else None
        if isinstance(self._rows, Mapping):
            return [cells[0] for cells in self._rows.values()]
        return list(self._rows[0].values()) if self._records else self._rows[0]

    def is_categorical(self, place: int) -> bool:
        """Whether the input is a data frame that declares this column categorical."""
        if self._frame is None:
            return False
        import narwhals

        return self._frame.get_column(self._keys[place]).dtype in (narwhals.Categorical, narwhals.Enum)


def column_position(column: Any, names: list[str], role: str) -> int:
    """The position of the column that the parameter `role` refers to, by name or else by position."""
    if str(column).strip() in names:
        return names.index(str(column).strip())
    if isinstance(column, int | np.integer) and -len(names) <= column < len(names):
        return int(column) % len(names)
    raise InputError(Setting(role), f" names the column {column!r}, but the columns are {names!r:.300}")


def _frame_of(rows: Any) -> Any:
    import narwhals

    frame = narwhals.from_native(rows, eager_only=True, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame):
        raise ValueError(f"expected a data frame, a dense array or a list of rows, not a {type(rows).__name__}")
    return frame


def _series_cells(series: Any) -> np.ndarray | list[Any]:
    """A frame's column, with no cell changed by a null beside it: NumPy would round integers to make room for NaN."""
    import narwhals

    if isinstance(getattr(series.to_native(), "dtype", None), np.dtype):
        return series.to_numpy()
    dtype = series.dtype
    if dtype == narwhals.Categorical:
        return series.to_list()
    if not dtype.is_integer() or not series.null_count():
        return series.to_numpy()
    whole = series.fill_null(0).to_numpy()
    exact = whole.min() > -(2**53) and whole.max() < 2**53
    return np.where(series.is_null().to_numpy(), np.nan, whole.astype(np.float64 if exact else object))


def _survives_conversion(cell: Any) -> bool:
    if isinstance(cell, float | np.floating):
        return bool(cell != cell or (abs(float(cell)) < 2**24 and cell == int(cell)))
    return cell is None or isinstance(cell, str | int | np.bool_) or type(cell) is np.int64


def _respell_records(batch: Batch, trained: Sequence[str]) -> list[Any]:
    """The batch's dicts, with their keys spelled as in training. Each dict is matched independently of the others."""
    layouts = dict.fromkeys(map(tuple, batch.rows))
    if len(layouts) == 1:
        return batch.rows
    names: dict[tuple[Any, ...], list[str]] = {}
    for keys in layouts:
        names[keys] = respelt(TableView(Batch([dict.fromkeys(keys)])).names, trained)
        if keys and set(names[keys]).isdisjoint(trained):
            row = list(map(tuple, batch.rows)).index(keys)
            raise InputError(batch.where(row), f" lacks the columns {trained!r:.200}, which the model was trained with")
    if all(list(keys) == own for keys, own in names.items()):
        return batch.rows
    return [dict(zip(names[tuple(row)], row.values(), strict=True)) for row in batch.rows]


def documents_of(batch: Batch, reader: str) -> list[str]:
    """The documents in a list of strings or in a table of one column. An error names the features as `reader`."""
    documents: Any = batch.rows
    if not isinstance(documents, list):
        table = TableView(batch)
        if len(table.names) != 1:
            raise ValueError(f"{reader} reads one column of documents, but X has {len(table.names)}")
        documents = table.cells(0)
    for row, document in enumerate(documents):
        if not isinstance(document, str):
            raise InputError(batch.where(row), f" is {document!r:.60}; a document must be a string")
    return list(documents)


def _check_rows(batch: Batch, kind: Any, expected: str) -> None:
    if not all(issubclass(each, kind) for each in set(map(type, batch.rows))):
        row = next(i for i, cells in enumerate(batch.rows) if not isinstance(cells, kind))
        raise InputError(batch.where(row), f" is {batch.rows[row]!r:.60}; expected {expected}")


def _as_array_if_numeric(cells: np.ndarray | list[Any] | TextColumn) -> np.ndarray | list[Any]:
    if isinstance(cells, TextColumn):
        return cells[:]
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind in "iuf" and cells.ndim == 1:
            return cells
        # `tolist` would turn times in nanoseconds into integers.
        cells = list(cells) if cells.dtype.kind in "mM" else cells.tolist()
    if cells and type(cells[0]) in (int, float) and len(set(map(type, cells))) == 1:
        array = np.array(cells)
        # Integers too long for 64 bits stay as they are.
        return array if array.dtype.kind == "i" or type(cells[0]) is float else cells
    return cells
