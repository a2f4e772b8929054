"""A column of strings that stays in PyArrow's memory. A Python string for each cell would cost more than parsing it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pyarrow as pa

_CELLS_AT_ONCE = 256


class TextColumn(Sequence[str]):
    """A sequence of strings, which equals the list of them. `array` has the type `large_string`, and no nulls."""

    def __init__(self, array: "pa.ChunkedArray") -> None:
        self.array = array

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice):
            return self.array[index].as_py()
        start, stop, step = index.indices(len(self))
        return (self.array[start:stop] if step == 1 else self.take(np.arange(start, stop, step)).array).to_pylist()

    def __iter__(self) -> Iterator[str]:
        for start in range(0, len(self), _CELLS_AT_ONCE):
            yield from self.array.slice(start, _CELLS_AT_ONCE).to_pylist()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | TextColumn) and self[:] == other[:]

    def __repr__(self) -> str:
        return repr(self[:])

    def take(self, rows: np.ndarray) -> "TextColumn":
        """The cells at these positions."""
        return TextColumn(self.array.take(_integers(rows)))

    @classmethod
    def concatenated(cls, columns: Sequence["TextColumn"]) -> "TextColumn":
        import pyarrow as pa

        return cls(pa.chunked_array([chunk for column in columns for chunk in column.array.chunks], pa.large_string()))

    def factorised(self) -> tuple[list[str], np.ndarray]:
        """The distinct cells, and each row's index among them."""
        if not self:
            return [], np.zeros(0, np.int32)
        encoded = self.array.dictionary_encode().combine_chunks()
        return encoded.dictionary.to_pylist(), np.frombuffer(encoded.indices.buffers()[1], np.int32, len(self))

    def shared_strings(self) -> list[str]:
        """The cells as a list in which equal cells are one object, which is quicker where few differ."""
        distinct, which = self.factorised()
        return np.array(distinct, object).take(which).tolist()

    @cached_property
    def lines(self) -> str:
        """The cells, with a line break between each and the next."""
        import pyarrow as pa
        import pyarrow.compute as pc

        if len(self) <= _CELLS_AT_ONCE:
            return "\n".join(self[:])
        line_break = pa.LargeStringArray.from_buffers(1, _integers([0, 1]).buffers()[1], pa.py_buffer(b"\n"))
        lists = (
            pa.LargeListArray.from_arrays(_integers([0, len(each)]), each) for each in self.array.chunks if len(each)
        )
        return "\n".join([pc.binary_join(cells, line_break)[0].as_py() for cells in lists])


def _integers(values: Any) -> "pa.Array":
    """Like `pyarrow.array`, which would import pandas and so take longer than most files do to read."""
    import pyarrow as pa

    return pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(np.array(values, np.int64))])


def as_lines(cells: Sequence[str]) -> str:
    """Any column's cells, with a line break between each and the next."""
    return cells.lines if isinstance(cells, TextColumn) else "\n".join(cells)
