"""Features given as python-crfsuite's items: a dict or a list of attributes for each token.

`{"k": 2.5}` is the attribute `k` with the value 2.5, and `{"k": "v"}` is `k:v` with the value 1. Dicts,
lists and sets nest, joining their names with colons. An array as a value is a block of dense features.
"""

import numbers
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from loglinear.errors import InputError
from loglinear.features.base import Features, Names
from loglinear.features.batch import Batch
from loglinear.features.encoded import ALL_ONES, Encoded, Rows, stacked
from loglinear.features.matrix import finite_matrix
from loglinear.features.vocabulary import UNKNOWN, Vocabulary
from loglinear.kernels.cpython.dict_reader import MAX_DEPTH, read_attributes
from loglinear.kernels.offsets import owners
from loglinear.kernels.strings import Strings, to_bytes

_ITEMS_TO_PROBE = 200


class Items(Features):
    """Features that the user has made. `arrays` has the size of each key whose value was an array in training.

    With `wapiti`, names are the observations of a Wapiti model that has no patterns: those that start with `u` score
    labels, those with `b` pairs of labels, and those with `*` both.
    """

    kind = "items"

    def __init__(self, arrays: Mapping[str, int] | None = None, wapiti: bool = False) -> None:
        self.arrays = dict(arrays or {})
        self.wapiti = wapiti
        self.transitions = not wapiti

    def fitted(self, batch: Batch, labels: Any = None, weights: Any = None) -> "Items":
        probed = batch.rows[:_ITEMS_TO_PROBE]
        if not any(isinstance(item, dict) and np.ndarray in map(type, item.values()) for item in probed):
            return self
        found = {
            key: value.size
            for item in batch.rows
            if isinstance(item, dict)
            for key, value in item.items()
            if isinstance(value, np.ndarray) and value.ndim
        }
        return Items(found, self.wapiti)

    def encode(self, batch: Batch, names: Names) -> Encoded:
        if self.wapiti:
            return Encoded(
                _wapiti_observations(batch, names.nodes, b"u*"), _wapiti_observations(batch, names.edges, b"b*", 1)
            )
        matrix = None
        if self.arrays:
            batch, matrix = self._without_arrays(batch)
        parts = [Rows(offsets, names.nodes.ids(attributes), values) for attributes, offsets, values in flatten(batch)]
        return Encoded(stacked(parts), matrix=matrix)

    def _without_arrays(self, batch: Batch) -> tuple[Batch, np.ndarray]:
        """The items without their arrays, and a matrix of the arrays side by side. A missing array is all zeros."""
        items = [dict(item) if isinstance(item, Mapping) else item for item in batch.rows]
        blocks = []
        for key, size in self.arrays.items():
            zeros = np.zeros(size, np.float32)
            vectors = [item.pop(key, zeros) if isinstance(item, dict) else zeros for item in items]
            for row, vector in enumerate(vectors):
                if getattr(vector, "shape", None) != (size,):
                    raise InputError(batch.where(row), f": {key!r} must be a flat array of {size} numbers")
            blocks.append(np.array(vectors).reshape(len(items), size))
        matrix = blocks[0] if len(blocks) == 1 else np.hstack(blocks)
        return batch._replace(rows=items), finite_matrix(matrix, batch)

    @property
    def column_count(self) -> int:
        return sum(self.arrays.values())

    def column_names(self) -> list[str]:
        return [f"{key}[{i}]" for key, size in self.arrays.items() for i in range(size)]

    def state(self) -> dict[str, Any]:
        return {"arrays": self.arrays} | ({"wapiti": True} if self.wapiti else {})


def _wapiti_observations(batch: Batch, vocabulary: Vocabulary, kinds: bytes, skip: int = 0) -> Rows:
    """The attributes whose first byte is among `kinds`, from each sequence's token `skip` on."""
    parts = []
    for attributes, offsets, values in flatten(batch):
        initials = attributes.data.take(attributes.offsets[:-1], mode="clip")
        chosen = np.flatnonzero(np.isin(initials, list(kinds)) & (np.diff(attributes.offsets) > 0))
        ids = np.full(attributes.size, UNKNOWN, np.int32)
        ids[chosen] = vocabulary.ids(attributes.take(chosen))
        parts.append(Rows(offsets, ids, values))
    rows, starts = stacked(parts), batch.bounds()
    positions = np.arange(batch.size) - starts[owners(starts)]
    return rows.where((rows.ids >= 0) & (positions >= skip)[owners(rows.offsets)])


def flatten(batch: Batch) -> Iterator[tuple[Strings, np.ndarray, np.ndarray]]:
    """Yield the attributes of the batch's items, some rows at a time: names, row offsets and values.

    The values are empty if all are 1.
    """
    items = batch.rows if type(batch.rows) is list else list(batch.rows)
    room = min(64 * len(items) + 64, 1 << 14)  # Small enough to stay in the processor's cache.
    done, converted = 0, False
    while True:
        names, offsets, values, unusual = read_attributes(items, done, room)
        rows = len(offsets) - 1
        if rows or not items:
            yield names, offsets, values if len(values) else ALL_ONES
        done += rows
        if done == len(items):
            return
        if unusual:
            if converted:
                raise InputError(batch.where(done), f": cannot read {items[done]!r:.60} as features")
            items = items[:done] + [_builtin_item(items[row], batch, row) for row in range(done, len(items))]
            converted = True
        elif not rows:
            room *= 4


def _builtin_item(item: Any, batch: Batch, row: int) -> Any:
    try:
        if isinstance(item, str | bytes) or not hasattr(item, "__len__"):
            raise ValueError(f"expected a dict or a list of features, but found {item!r:.60}")
        return _builtin_value(item if isinstance(item, Mapping | set | frozenset) else list(item), "", 0)
    except ValueError as error:
        raise InputError(batch.where(row), f": {error}") from None


def _builtin_value(value: Any, key: Any, depth: int) -> Any:
    """`value` in the exact built-in types that compiled code reads."""
    if isinstance(value, str | bytes):
        return _name_bytes(value)
    if isinstance(value, float | np.floating | np.integer | np.bool_ | numbers.Real):
        # NumPy would cast the limit down to a float32, and Python cannot make a float of a huge integer.
        if not abs(float(value) if isinstance(value, np.generic) else value) <= sys.float_info.max:  # type: ignore[operator]
            raise ValueError(f"feature {key!r} is {value!s:.20}; values must be finite")
        return float(value)
    if depth == MAX_DEPTH:
        raise ValueError(f"feature {key!r} is nested more than {MAX_DEPTH} deep")
    if isinstance(value, Mapping):
        return {_name_bytes(name): _builtin_value(inner, name, depth + 1) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_name_bytes(name) for name in value]
    if isinstance(value, set | frozenset):
        return sorted(map(_name_bytes, value))  # A set's own order changes from one process to the next.
    if isinstance(value, np.ndarray):
        raise ValueError(f"feature {key!r} is an array here, but not in the first tokens of the training data")
    raise ValueError(f"feature {key!r} is {value!r:.40}; use a number, a string, a list of strings or a dict")


def _name_bytes(name: Any) -> bytes:
    if not isinstance(name, str | bytes):
        raise ValueError(f"the feature name {name!r:.40} is not a string; for dense features use a NumPy array")
    return to_bytes(name) if isinstance(name, str) else bytes(name)
