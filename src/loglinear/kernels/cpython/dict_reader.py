"""Reading a list of feature dicts, or of lists of names, into flat arrays. `features.dicts` describes the items."""

import math
from typing import Any

import numpy as np

from loglinear.kernels.addresses import address_of, copy_bytes
from loglinear.kernels.cpython.api import (
    BOOL,
    DICT,
    FLOAT,
    INT,
    KNOWN_TYPES,
    LIST,
    TUPLE,
    as_float,
    clear_error,
    dict_next,
    error_occurred,
    list_item,
    list_size,
    tuple_item,
    tuple_size,
    type_of,
    utf8_of,
)
from loglinear.kernels.jit import jit
from loglinear.kernels.strings import Strings

MAX_DEPTH = 16
_FULL, _UNUSUAL = -1, -2
_COLON = ord(":")


def read_attributes(items: list[Any], first: int, room: int) -> tuple[Strings, np.ndarray, np.ndarray, bool]:
    """Read as many items from `first` on as fit in buffers for `room` attributes.

    Return the attributes' names, each item's offset among them, their values (empty if all are 1), and whether reading
    stopped at an item that is not made of exact built-in types and finite numbers.
    """
    data, ends = np.empty(24 * room, np.uint8), np.empty(room + 1, np.int64)
    offsets, values = np.empty(min(len(items) - first, room) + 1, np.int64), np.empty(room)
    stack = np.empty((MAX_DEPTH + 1, 4), np.intp)
    rows, count, valued, status = read_items(id(items), first, KNOWN_TYPES, stack, data, ends, values, offsets)
    return Strings(data, ends[: count + 1]), offsets[: rows + 1], values[: count * valued], status == _UNUSUAL


@jit(holds_gil=True)
def read_items(
    items: int,
    first: int,
    types: np.ndarray,
    stack: np.ndarray,
    data: np.ndarray,
    ends: np.ndarray,
    values: np.ndarray,
    offsets: np.ndarray,
) -> tuple[int, int, bool, int]:
    """Walk items from `first` on, until a buffer is full or an object is not of a plain type.

    Return the numbers of rows and attributes read, whether any value is not 1, and why it stopped. A level of
    `stack` is a container, the position in it, and where in `data` its prefix starts and how long it is.
    """
    scratch = stack[MAX_DEPTH]
    count = used = ends[0] = offsets[0] = 0
    valued = False
    for row in range(len(offsets) - 1):
        depth = 0
        stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = list_item(items, first + row), 0, 0, 0
        while depth >= 0:
            container, position = stack[depth, 0], stack[depth, 1]
            kind = type_of(container)
            key = value = 0
            if kind == types[DICT]:
                cursor = address_of(stack, 4 * depth + 1)
                if dict_next(container, cursor, address_of(scratch, 1), address_of(scratch, 2)):
                    key, value = scratch[1], scratch[2]
            elif kind == types[LIST]:
                key = list_item(container, position) if position < list_size(container) else 0
                stack[depth, 1] += 1
            elif kind == types[TUPLE]:
                key = tuple_item(container, position) if position < tuple_size(container) else 0
                stack[depth, 1] += 1
            else:
                return row, offsets[row], valued, _UNUSUAL
            if not key:
                depth -= 1
                continue

            key_at, key_size = utf8_of(key, types, scratch)
            if not key_at:
                return row, offsets[row], valued, _UNUSUAL
            text_at, text_size = utf8_of(value, types, scratch) if value else (0, 0)
            prefix_size = stack[depth, 3]
            end = used + prefix_size + key_size
            if end + 1 + text_size > len(data) or count == len(values):
                return row, offsets[row], valued, _FULL
            if prefix_size:
                copy_bytes(address_of(data, used), address_of(data, stack[depth, 2]), prefix_size)
            copy_bytes(address_of(data, used + prefix_size), key_at, key_size)
            data[end] = _COLON

            number = 1.0
            if text_at:
                copy_bytes(address_of(data, end + 1), text_at, text_size)
                end += 1 + text_size
            elif value:
                kind = type_of(value)
                if kind != types[BOOL] and kind != types[FLOAT] and kind != types[INT]:
                    if depth + 1 == MAX_DEPTH:
                        return row, offsets[row], valued, _UNUSUAL
                    # The next name is written over this one, and begins with it or with a prefix of it.
                    depth += 1
                    stack[depth, 0], stack[depth, 1] = value, 0
                    stack[depth, 2], stack[depth, 3] = used, end + 1 - used
                    continue
                number = as_float(value)
                if not math.isfinite(number) or (number == -1.0 and error_occurred()):
                    clear_error()
                    return row, offsets[row], valued, _UNUSUAL
                valued |= number != 1.0
            values[count] = number
            count += 1
            used = ends[count] = end
        offsets[row + 1] = count
    return len(offsets) - 1, count, valued, 0
