"""Rows of a table file as PyArrow holds them, and where a table's header is."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from loglinear.files import FilePath

if TYPE_CHECKING:
    import pyarrow as pa

HEAD_ROWS = 100  # The delimiter, the header and the width of a table are found from this many rows.

# Given the cells of a row, how many of them name a column that the caller expects.
NameCounter = Callable[[list[str]], int]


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

    def place(self, row: int | None = None) -> int | str:
        """Where a row is, or by default the header, as `bad_line` and `place_name` take it."""
        number = self.header_number if row is None else int(self.numbers[row])
        return number if self.delimiter else f"row {number}" if number else "the schema"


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
