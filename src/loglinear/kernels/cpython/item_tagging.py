"""From a Python list of items to a Python list of labels in one compiled call, for `loglinear.crfsuite`."""

from typing import Any

import numpy as np

from loglinear.crfsuite.decoder_kernels import DONE, NOT_READ, PATH, decode_attributes
from loglinear.kernels.cpython.api import hold, list_item, list_size, set_list_item
from loglinear.kernels.cpython.item_lists import ENDS, OFFSETS, SPARE, read_plain
from loglinear.kernels.jit import jit


def tag_item_list(items: list[Any], labels: list[str], arrays: tuple[np.ndarray, ...]) -> list[str] | None:
    """The best of `labels` for each item, or None if the items are unusual, too many, or overflow the scores.

    `arrays` are the `reading_buffers`, and then the arguments of `decode_attributes` from `tables` on.
    """
    out: list[Any] = [None] * len(items)
    return out if _tag_items(id(items), id(labels), id(out), *arrays) == DONE else None


def tag_attributes(
    attributes: tuple[np.ndarray, ...], labels: list[str], arrays: tuple[np.ndarray, ...]
) -> tuple[int, list[str]]:
    """The status of `decode_attributes(*attributes, *arrays)`, and each token's best label if that is DONE."""
    out: list[Any] = [None] * (len(attributes[2]) - 1)
    return _tag_attributes(id(labels), id(out), *attributes, *arrays), out


@jit(holds_gil=True)
def _tag_items(
    items: int,
    labels: int,
    out: int,
    known_types: np.ndarray,
    stack: np.ndarray,
    data: np.ndarray,
    values: np.ndarray,
    bounds: np.ndarray,
    tables: np.ndarray,
    ids: np.ndarray,
    slots: np.ndarray,
    starts: np.ndarray,
    cells: np.ndarray,
    weights: np.ndarray,
    pairs: np.ndarray,
) -> int:
    tokens = list_size(items)
    if tokens >= tables.shape[1] or tokens != list_size(out):
        return NOT_READ
    count, valued = read_plain(items, known_types, stack, data, values, bounds)
    if count < 0:
        return NOT_READ
    return _tag_attributes(
        labels, out, data, bounds[ENDS, : count + 1], bounds[OFFSETS, : tokens + 1], values[: count * valued],
        bounds[SPARE], tables, ids, slots, starts, cells, weights, pairs,
    )  # fmt: skip


@jit(holds_gil=True)
def _tag_attributes(
    labels: int,
    out: int,
    data: np.ndarray,
    ends: np.ndarray,
    offsets: np.ndarray,
    values: np.ndarray,
    scratch: np.ndarray,
    tables: np.ndarray,
    ids: np.ndarray,
    slots: np.ndarray,
    starts: np.ndarray,
    cells: np.ndarray,
    weights: np.ndarray,
    pairs: np.ndarray,
) -> int:
    status = decode_attributes(data, ends, offsets, values, scratch, tables, ids, slots, starts, cells, weights, pairs)
    for t in range(list_size(out) if status == DONE else 0):
        label = list_item(labels, ids[PATH, t])
        hold(label)
        set_list_item(out, t, label)
    return status
