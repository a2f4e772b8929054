"""One sequence's items, read once."""

import threading
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from loglinear.features.batch import Batch
from loglinear.features.dicts import flatten
from loglinear.features.encoded import ALL_ONES
from loglinear.kernels.cpython.api import KNOWN_TYPES, list_size
from loglinear.kernels.cpython.dict_reader import MAX_DEPTH, read_items
from loglinear.kernels.jit import jit
from loglinear.kernels.offsets import offsets_of, split
from loglinear.kernels.strings import Strings

_PLAIN_ITEMS = frozenset({dict, list, tuple})


class Attributes(NamedTuple):
    """Token t has those in `offsets[t] : offsets[t + 1]`, and attribute k is named `data[ends[k] : ends[k + 1]]`."""

    data: np.ndarray
    ends: np.ndarray
    offsets: np.ndarray
    values: np.ndarray  # empty if all are 1

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """One part's tokens after another's."""
        data, ends, offsets, values = zip(*parts, strict=True)
        if any(map(len, values)):
            values = tuple(part.explicit_values() for part in parts)
        return cls(np.concatenate(data), _joined_offsets(ends), _joined_offsets(offsets), np.concatenate(values))

    @property
    def names(self) -> Strings:
        return Strings(self.data, self.ends)

    def explicit_values(self) -> np.ndarray:
        return self.values if len(self.values) else np.ones(len(self.ends) - 1)


def _joined_offsets(parts: Sequence[np.ndarray]) -> np.ndarray:
    seams = offsets_of(list(map(len, parts)))[1:-1] - 1
    return offsets_of(np.delete(np.diff(np.concatenate(parts)), seams))


class ItemSequence:
    """The features of a sequence, accepted wherever a list of items is. Later changes to the items miss it.

    >>> ItemSequence([{"word": "eggs", "length": 4}, ["last"]]).items()
    [{'word:eggs': 1.0, 'length': 4.0}, {'last': 1.0}]
    """

    __slots__ = ("attributes",)

    def __init__(self, pyseq: Iterable[Any]) -> None:
        self.attributes = attributes_of(pyseq)

    def items(self) -> list[dict[str, float]]:
        """Each token's attributes and values. Of one that repeats, this shows the last; a model adds them."""
        names, values = self.attributes.names.tolist(), self.attributes.explicit_values().tolist()
        return list(map(dict, map(zip, split(names, self.attributes.offsets), split(values, self.attributes.offsets))))

    def __len__(self) -> int:
        return len(self.attributes.offsets) - 1

    def __repr__(self) -> str:
        return f"<ItemSequence of size {len(self)}>"


def reading_buffers(attributes: int, size: int) -> tuple[np.ndarray, ...]:
    """What `read_plain` takes after the items, with room for so many attributes or tokens, and bytes of names."""
    stack = np.zeros((MAX_DEPTH + 1, 4), np.intp)
    return KNOWN_TYPES, stack, np.empty(size, np.uint8), np.empty(attributes), np.zeros((2, attributes + 1), np.int64)


class _Scratch(threading.local):
    def __init__(self) -> None:
        self.buffers = _, _, data, values, (ends, offsets) = reading_buffers(1 << 13, 1 << 18)
        self.outputs = data, ends, offsets, values


_scratch = _Scratch()


def attributes_of(sequence: Iterable[Any], number: int = 0) -> Attributes:
    """`number` is what an error calls this sequence."""
    if isinstance(sequence, ItemSequence):
        return sequence.attributes
    items = list(sequence)
    count, valued = read_plain(id(items), *_scratch.buffers)
    if count < 0:
        return _read_any(items, number)
    data, ends, offsets, values = _scratch.outputs
    return Attributes(
        data[: ends.item(count)].copy(),
        ends[: count + 1].copy(),
        offsets[: len(items) + 1].copy(),
        values[:count].copy() if valued else ALL_ONES,
    )


def _read_any(items: list[Any], number: int) -> Attributes:
    """As in python-crfsuite, an item that is not a dict is a list of names, even if it is a string."""
    if not _PLAIN_ITEMS.issuperset(map(type, items)):
        items = [list(item) if isinstance(item, Iterable) and not isinstance(item, dict) else item for item in items]
    parts = flatten(Batch.of_sequences([items], number))
    found = Attributes.joined([Attributes(data[: ends[-1]], ends, *rest) for (data, ends), *rest in parts])
    if found.data.all():
        return found
    names = Strings.of(name.partition("\0")[0] for name in found.names.tolist())  # CRFsuite's are C strings.
    return Attributes(*names, found.offsets, found.values)


@jit(holds_gil=True)
def read_plain(
    items: int, known_types: np.ndarray, stack: np.ndarray, data: np.ndarray, values: np.ndarray, bounds: np.ndarray
) -> tuple[int, bool]:
    """Read a whole list of items into the buffers. The rows of `bounds` take the `ends` and the `offsets`.

    Returns the number of attributes and whether any value is not 1. The number is -1 if they do not fit,
    or if there is an unusual type or a NUL.
    """
    tokens, ends = list_size(items), bounds[0]
    if tokens >= len(ends):
        return -1, False
    rows, count, valued, _ = read_items(items, 0, known_types, stack, data, ends, values, bounds[1, : tokens + 1])
    lowest = np.uint8(1)
    for at in range(ends[count]):
        lowest = min(lowest, data[at])
    return -1 if rows < tokens or lowest == 0 else count, valued
