"""A hash table from 64-bit keys to small integers, with open addressing and linear probing.

The table is an array with a row for each slot. A slot holds a key and its value plus 1, and is free while its last
number is 0. A table with a single column is therefore a set of non-zero keys. Callers keep a table at most half full.
"""

from typing import Any

import numpy as np

from loglinear.kernels.jit import jit
from loglinear.kernels.simd import prefetch

ABSENT = -1
_ADD_NONE = np.empty(0, np.int64)


def empty_table(capacity: int, columns: int = 2) -> np.ndarray:
    """A table with room for `capacity` keys. Its length is a power of two."""
    return np.zeros((2 << capacity.bit_length(), columns), np.int64)


def values_of(slots: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The value of each key, or `ABSENT`."""
    values = np.empty(len(keys), np.int32)
    look_up(slots, keys, values, 0, 0, _ADD_NONE)
    return values


@jit(inline=True)
def home_slot(table: np.ndarray, key: int) -> Any:
    """The slot at which the search for a key starts. Similar names have neighbouring keys, which this scatters."""
    return (np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(30)) & np.uint64(len(table) - 1)


@jit(inline=True)
def find_slot(slots: np.ndarray, key: int) -> Any:
    """The slot that holds the key, or the free slot where it belongs."""
    slot = home_slot(slots, key)
    while slots[slot, 0] != key and slots[slot, np.uint64(slots.shape[1] - 1)]:
        slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
    return slot


@jit(inline=True)
def _find_and_prefetch(slots: np.ndarray, keys: np.ndarray, i: int) -> Any:
    prefetch(slots, 2 * np.int64(home_slot(slots, keys[min(i + 16, len(keys) - 1)])))
    return find_slot(slots, keys[i])


@jit
def insert(slots: np.ndarray, keys: np.ndarray, values: np.ndarray) -> None:
    for i in range(len(keys)):
        slot = _find_and_prefetch(slots, keys, i)
        slots[slot, 0], slots[slot, 1] = keys[i], values[i] + 1


@jit
def look_up(
    slots: np.ndarray, keys: np.ndarray, values: np.ndarray, first: int, size: int, added_at: np.ndarray
) -> tuple[int, int]:
    """Fill `values` from position `first` on. Return the position reached and the number of keys added.

    If `added_at` is empty, a new key gives `ABSENT`. Otherwise new keys are added with the values `size`, `size + 1`
    and so on, and their positions are written to `added_at`, until it is full.
    """
    added = 0
    for i in range(first, len(values)):
        slot = _find_and_prefetch(slots, keys, i)
        if len(added_at) and not slots[slot, 1]:
            if added == len(added_at):
                return i, added
            added_at[added] = i
            added += 1
            slots[slot, 0], slots[slot, 1] = keys[i], size + added
        values[i] = slots[slot, 1] - 1
    return len(values), added
