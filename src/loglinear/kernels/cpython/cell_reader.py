"""Reading a column of template cells: one pass finds the cells seen before and makes the pieces of new ones.

`features.template.expansion` defines views and pieces, and owns the arrays.
"""

from typing import Any

import numpy as np

from loglinear.kernels.addresses import address_of, copy_bytes
from loglinear.kernels.ascii_edits import LONGEST_ANSWER, apply_edits
from loglinear.kernels.cpython.api import KNOWN_TYPES, STR, list_item, type_of, utf8_of
from loglinear.kernels.hash_table import ABSENT, find_slot
from loglinear.kernels.jit import jit
from loglinear.kernels.strings import extend_fingerprint, power_of_base

# The array `counts` holds the number of pieces, the number of known cells, and a scratch value.
PIECES, CELLS, SCRATCH = range(3)


def read_cells(cells: list[Any], first: int, *arguments: Any) -> tuple[int, int, int]:
    """Write each cell's first piece to `out`, from cell `first` on, or `ABSENT` if Python must make its pieces.

    The `arguments` are those of the kernel from `code` on. Return the cell reached, the number of absent cells and,
    if an array is full, the bytes that the next cell needs.
    """
    return _read_cells(id(cells), first, KNOWN_TYPES, *arguments)


@jit(holds_gil=True)
def _read_cells(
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
    missed = 0
    for i in range(first, len(out)):
        cell = list_item(cells, i)
        address, size = utf8_of(cell, known_types, counts[SCRATCH:])
        out[i] = ABSENT
        if address == 0 or type_of(cell) != known_types[STR]:
            missed += 1
            continue
        piece = counts[PIECES]
        at, room = offsets[piece], views * max(size, LONGEST_ANSWER)
        if at + room > len(data) or piece + views > len(pieces) or 2 * counts[CELLS] >= len(slots):
            return i, missed, room
        copy_bytes(address_of(data, at), address, size)
        key = extend_fingerprint(0, data, at, at + size)
        slot = find_slot(slots, key)
        if not slots[slot, 1]:
            needs_python = len(code) == 0
            for k in range(size):
                needs_python |= data[at + k] > 127
            if needs_python:
                missed += 1
                continue
            row = 0
            for own in range(piece, piece + views):
                copy_bytes(address_of(data, at), address, size)
                row, length = apply_edits(code, row, data, at, size)
                pieces[own, 0], pieces[own, 1] = extend_fingerprint(0, data, at, at + length), power_of_base(length)
                at = offsets[own + 1] = at + length
            slots[slot, 0], slots[slot, 1] = key, piece + 1
            counts[PIECES] += views
            counts[CELLS] += 1
        out[i] = slots[slot, 1] - 1
    return len(out), missed, 0
