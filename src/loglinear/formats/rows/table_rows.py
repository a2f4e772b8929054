"""Rows of a table file as PyArrow holds them, and where a table's header is."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from loglinear.features.table.text_column import TextColumn
from loglinear.files import FilePath

if TYPE_CHECKING:
    import pyarrow as pa

HEAD_ROWS = 100  # The delimiter, the header and the width of a table are found from this many rows.

# Given the cells of a row, how many of them name a column that the caller expects.
NameCounter = Callable[[list[str]], int]
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]  # a function such as `map`


@dataclass
class TableRows:
    """Some or all of the rows of a table file.

    Attributes
    ----------
    path : path
        The file.
    table : pyarrow.Table
        The cells, under the names in `header`, or under "0", "1" and so on if there is none. Parquet keeps its types
        and its schema's metadata. Every other format gives strings with no white space around them, and no nulls.
    header : list of str
        The names as the file spells them, with "" for a column that has none.
    numbers : ndarray
        The line that each row starts on, or its number in a sheet or a Parquet file. Empty rows are left out.
    header_number : int
        The same for the header, or for the first row if there is none.
    delimiter : str or None
        What parts the cells, if the file is text.
    """

    path: FilePath
    table: "pa.Table"
    header: list[str]
    numbers: np.ndarray
    header_number: int
    delimiter: str | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def metadata(self) -> dict[bytes, bytes]:
        """The metadata of the file's schema."""
        return self.table.schema.metadata or {}

    @property
    def index_columns(self) -> list[str]:
        """The columns in which pandas saved a frame's index."""
        saved = (self.table.schema.pandas_metadata or {}).get("index_columns", ())
        return [name for name in saved if isinstance(name, str)]

    def place(self, row: int | None = None) -> int | str:
        """Where a row is, or by default the header, as `bad_line` and `place_name` take it."""
        number = self.header_number if row is None else int(self.numbers[row])
        return number if self.delimiter else f"row {number}" if number else "the schema"


def is_nested(kind: "pa.DataType") -> bool:
    """Whether a column's cells are lists or objects."""
    return bool(kind.num_fields)


def text_cells(column: "pa.ChunkedArray") -> Sequence[str]:
    """A column as a CSV file would spell it. A null is "", and a list or an object is JSON."""
    import pyarrow as pa

    kind = column.type
    if kind in (pa.string(), pa.large_string()) or pa.types.is_integer(kind) or pa.types.is_floating(kind):
        column = column if kind == pa.large_string() else column.cast(pa.large_string())
        return TextColumn(column.fill_null("") if column.null_count else column)
    return list(map(_cell_text, column.to_pylist()))


def _cell_text(cell: Any) -> str:
    if isinstance(cell, bytes):
        return cell.decode("utf-8", "backslashreplace")
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=_cell_text)
    return "" if cell is None else str(cell)


def extent(row: Sequence[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((i for i in range(len(row), 0, -1) if row[i - 1]), 0)


def header_position(head: list[list[str]], known_names: NameCounter | None) -> int:
    """Which of a table's first rows is its header. A title has one filled cell, and most rows reach beyond that."""
    counts = Counter(map(extent, head))
    usual = max(counts, key=lambda each: (counts[each], each))
    for position, row in enumerate(head):
        if sum(map(bool, row)) > 1 or extent(row) >= usual or (known_names and known_names(row)):
            return position
    return 0
