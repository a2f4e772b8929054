"""python-crfsuite's `ItemSequence`: the items of one sequence, read once into arrays."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from loglinear.features.batch import Batch
from loglinear.features.dicts import flatten
from loglinear.kernels.cpython.item_lists import read_item_list
from loglinear.kernels.offsets import offsets_of, split
from loglinear.kernels.strings import Strings

_PLAIN_ITEMS = frozenset({dict, list, tuple})


class NamedAttributes(NamedTuple):
    """The attributes of some tokens, by name.

    Token t has the attributes `offsets[t] : offsets[t + 1]`, and attribute k is named `data[ends[k] : ends[k + 1]]`.
    """

    data: np.ndarray
    ends: np.ndarray
    offsets: np.ndarray
    values: np.ndarray  # empty if all are 1

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Concatenate the tokens of several parts."""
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
    """The features of a sequence, accepted wherever a list of items is. It keeps a copy of the items.

    >>> ItemSequence([{"word": "eggs", "length": 4}, ["last"]]).items()
    [{'word:eggs': 1.0, 'length': 4.0}, {'last': 1.0}]
    """

    __slots__ = ("attributes",)

    def __init__(self, pyseq: Iterable[Any]) -> None:
        self.attributes = attributes_of(pyseq)

    def items(self) -> list[dict[str, float]]:
        """Each token's attributes and values. A repeated attribute shows its last value; a model adds them."""
        names, values = self.attributes.names.tolist(), self.attributes.explicit_values().tolist()
        return list(map(dict, map(zip, split(names, self.attributes.offsets), split(values, self.attributes.offsets))))

    def __len__(self) -> int:
        return len(self.attributes.offsets) - 1

    def __repr__(self) -> str:
        return f"<ItemSequence of size {len(self)}>"


def attributes_of(sequence: Iterable[Any], number: int = 0) -> NamedAttributes:
    """The attributes of a sequence's items. `number` is the sequence's number in an error message."""
    if isinstance(sequence, ItemSequence):
        return sequence.attributes
    items = list(sequence)
    return NamedAttributes(*arrays) if (arrays := read_item_list(items)) else _read_any(items, number)


def _read_any(items: list[Any], number: int) -> NamedAttributes:
    """Read items of any type. As in python-crfsuite, one that is not a dict is a list of names, even a string."""
    if not _PLAIN_ITEMS.issuperset(map(type, items)):
        items = [list(item) if isinstance(item, Iterable) and not isinstance(item, dict) else item for item in items]
    parts = flatten(Batch.of_sequences([items], number))
    found = NamedAttributes.joined([NamedAttributes(data[: ends[-1]], ends, *rest) for (data, ends), *rest in parts])
    if found.data.all():
        return found
    names = Strings.of(name.partition("\0")[0] for name in found.names.tolist())  # CRFsuite's are C strings.
    return NamedAttributes(*names, found.offsets, found.values)
