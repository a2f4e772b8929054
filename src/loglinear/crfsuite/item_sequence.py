"""One sequence's items, read once."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from loglinear.features.batch import Batch
from loglinear.features.encoded import Rows, stacked
from loglinear.features.items import flatten
from loglinear.kernels.offsets import split
from loglinear.kernels.strings import Strings

_PLAIN_ITEMS = frozenset({dict, list, tuple})


class ItemSequence:
    """The features of a sequence, accepted wherever a list of items is. Later changes to the items miss it.

    >>> ItemSequence([{"word": "eggs", "length": 4}, ["last"]]).items()
    [{'word:eggs': 1.0, 'length': 4.0}, {'last': 1.0}]
    """

    __slots__ = ("names", "rows")

    def __init__(self, seq: Iterable[Any], *, number: int = 0) -> None:
        """`number` is what an error calls this sequence."""
        self.names: Strings
        self.rows: Rows  # whose ids count through `names`
        if isinstance(seq, ItemSequence):
            self.names, self.rows = seq.names, seq.rows
            return
        parts = list(flatten(_batch_of(seq, number)))
        offsets, shift = [np.zeros(1, np.int64)], 0
        for names, _, _ in parts:
            offsets.append(names.offsets[1:] + shift)
            shift += names.offsets[-1]
        data = np.concatenate([names.data[: names.offsets[-1]] for names, _, _ in parts])
        self.names = Strings(data, np.concatenate(offsets))
        if not data.all():  # CRFsuite's names are C strings.
            self.names = Strings.of(name.partition("\0")[0] for name in self.names.tolist())
        rows = stacked([Rows(starts, np.empty(names.size, np.int32), values) for names, starts, values in parts])
        self.rows = Rows(rows.offsets, np.arange(self.names.size, dtype=np.int32), rows.values.copy())

    def items(self) -> list[dict[str, float]]:
        """Each token's attributes and values. Of one that repeats, this shows the last; a model adds them."""
        pairs = list(zip(self.names.tolist(), self.rows.explicit_values().tolist(), strict=True))
        return list(map(dict, split(pairs, self.rows.offsets)))

    def __len__(self) -> int:
        return self.rows.size

    def __repr__(self) -> str:
        return f"<ItemSequence of size {len(self)}>"


def _batch_of(sequence: Iterable[Any], number: int) -> Batch:
    """As in python-crfsuite, an item that is not a dict is a list of names, even if it is a string."""
    items = list(sequence)
    if not _PLAIN_ITEMS.issuperset(map(type, items)):
        items = [list(item) if isinstance(item, Iterable) and not isinstance(item, dict) else item for item in items]
    return Batch.of_sequences([items], number)
