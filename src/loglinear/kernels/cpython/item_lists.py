"""Reading one short list of items into buffers that are kept between calls, as `loglinear.crfsuite` does."""

import threading
from typing import Any

import numpy as np

from loglinear.kernels.cpython.api import KNOWN_TYPES, list_size
from loglinear.kernels.cpython.dict_reader import MAX_DEPTH, read_items
from loglinear.kernels.jit import jit

ENDS, OFFSETS, SPARE = range(3)  # the rows of `bounds`, of which the last is the caller's to use
_ALL_ONES = np.empty(0)


def reading_buffers(attributes: int, size: int) -> tuple[np.ndarray, ...]:
    """The buffers of `read_plain`, with room for that many attributes or tokens, and `size` bytes of names."""
    stack, bounds = np.zeros((MAX_DEPTH + 1, 4), np.intp), np.zeros((3, attributes + 1), np.int64)
    return KNOWN_TYPES, stack, np.empty(size + MAX_DEPTH, np.uint8), np.empty(attributes), bounds


class _ThreadBuffers(threading.local):
    def __init__(self) -> None:
        self.buffers = _, _, data, values, bounds = reading_buffers(1 << 13, 1 << 18)
        self.outputs = data, bounds[ENDS], bounds[OFFSETS], values


_local = _ThreadBuffers()


def read_item_list(items: list[Any]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray] | None:
    """The bytes of the attributes' names, their ends, each item's offsets, and the values unless all are 1.

    The result is None if `read_plain` cannot read the items.
    """
    count, valued = read_plain(id(items), *_local.buffers)
    if count < 0:
        return None
    data, ends, offsets, values = _local.outputs
    values = values[:count].copy() if valued else _ALL_ONES
    return data[: ends.item(count)].copy(), ends[: count + 1].copy(), offsets[: len(items) + 1].copy(), values


@jit(holds_gil=True)
def read_plain(
    items: int, known_types: np.ndarray, stack: np.ndarray, data: np.ndarray, values: np.ndarray, bounds: np.ndarray
) -> tuple[int, bool]:
    """Read a whole list of items into the buffers.

    Returns the number of attributes and whether any value is not 1. The number is -1 if they do not fit,
    or if there is an unusual type or a NUL.
    """
    tokens, ends = list_size(items), bounds[ENDS]
    if tokens >= len(ends):
        return -1, False
    rows, count, valued, _ = read_items(items, 0, known_types, stack, data, ends, values, bounds[OFFSETS, : tokens + 1])
    lowest = np.uint8(1)
    for at in range(ends[count]):
        lowest = min(lowest, data[at])
    return -1 if rows < tokens or lowest == 0 else count, valued
