"""Copying a list of Python strings into one array of bytes."""

from typing import Any

import numpy as np

from loglinear.kernels.addresses import address_of, copy_bytes
from loglinear.kernels.cpython.api import KNOWN_TYPES, list_item, utf8_of
from loglinear.kernels.jit import jit


def pack_strings(texts: list[Any]) -> tuple[np.ndarray, np.ndarray] | None:
    """The UTF-8 of the texts end to end, and its offsets. None if a text is of a subclass or has a lone surrogate."""
    data, offsets = np.empty(16 * len(texts), np.uint8), np.empty(len(texts) + 1, np.int64)
    while (size := _pack(id(texts), KNOWN_TYPES, np.empty(1, np.intp), data, offsets)) > len(data):
        data = np.empty(size, np.uint8)
    return (data[:size], offsets) if size >= 0 else None


@jit(holds_gil=True)
def _pack(texts: int, known_types: np.ndarray, scratch: np.ndarray, data: np.ndarray, offsets: np.ndarray) -> int:
    """Copy as many bytes as fit. Return how many there are in all, or -1 at a text that cannot be read."""
    used = offsets[0] = 0
    for i in range(len(offsets) - 1):
        address, size = utf8_of(list_item(texts, i), known_types, scratch)
        if address == 0:
            return -1
        if used + size <= len(data):
            copy_bytes(address_of(data, used), address, size)
        used += size
        offsets[i + 1] = used
    return used
