"""Finding the cells that an expander has met, and making the pieces of new ones, in one compiled pass."""

from typing import Any

import numpy as np

from loglinear.features.template.ascii_functions import LONGEST_ANSWER, apply_view
from loglinear.kernels.cpython.api import STR, address_of, copy_bytes, list_item, type_of, utf8_of
from loglinear.kernels.jit import jit
from loglinear.kernels.strings import extend, home, power_of_base

NOT_KNOWN = -1
# What `counts` holds: pieces, filled slots, and scratch.
PIECES, CELLS, SCRATCH = range(3)


@jit(inline=True)
def _slot(slots: np.ndarray, key: int) -> Any:
    """Open addressing. A slot is (key, first piece), and zeros while free."""
    slot = np.int64(home(slots, key))
    while slots[slot, 0] and slots[slot, 0] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@jit
def remember(slots: np.ndarray, rows: np.ndarray) -> None:
    for i in range(len(rows)):
        slot = _slot(slots, rows[i, 0])
        slots[slot, 0], slots[slot, 1] = rows[i, 0], rows[i, 1]


@jit
def recall(slots: np.ndarray, rows: np.ndarray) -> None:
    for i in range(len(rows)):
        slot = _slot(slots, rows[i, 0])
        rows[i, 1] = slots[slot, 1] if slots[slot, 0] else NOT_KNOWN


@jit(holds_gil=True)
def read_cells(
    cells: int,
    first: int,
    known_types: np.ndarray,
    code: np.ndarray,
    views: int,
    slots: np.ndarray,
    counts: np.ndarray,
    pieces: np.ndarray,
    data: np.ndarray,
    offsets: np.ndarray,
    out: np.ndarray,
) -> tuple[int, int, int]:
    """`out` gets each cell's first piece from `first` on, or `NOT_KNOWN` if that takes Python.

    Returns how far it got, how many were not known, and, if it stopped for room, the bytes that it needs.
    """
    missed = 0
    for i in range(first, len(out)):
        cell = list_item(cells, i)
        address, size = utf8_of(cell, known_types, counts[SCRATCH:])
        out[i] = NOT_KNOWN
        if address == 0 or type_of(cell) != known_types[STR]:
            missed += 1
            continue
        piece = counts[PIECES]
        at, room = offsets[piece], views * max(size, LONGEST_ANSWER)
        if at + room > len(data) or piece + views > len(pieces) or 2 * counts[CELLS] >= len(slots):
            return i, missed, room
        copy_bytes(address_of(data, at), address, size)
        key = extend(0, data, at, at + size) + 1
        slot = _slot(slots, key)
        if not slots[slot, 0]:
            needs_python = len(code) == 0
            for k in range(size):
                needs_python |= data[at + k] > 127
            if needs_python:
                missed += 1
                continue
            row = 0
            for own in range(piece, piece + views):
                copy_bytes(address_of(data, at), address, size)
                row, length = apply_view(code, row, data, at, size)
                pieces[own, 0], pieces[own, 1] = extend(0, data, at, at + length), power_of_base(length)
                at = offsets[own + 1] = at + length
            slots[slot, 0], slots[slot, 1] = key, piece
            counts[PIECES] += views
            counts[CELLS] += 1
        out[i] = slots[slot, 1]
    return len(out), missed, 0
