"""Spans of tokens as the objects that users get.

They are made in compiled code, through CPython's stable interface, so that they can be hidden from the cycle
collector. It stops watching a plain tuple of strings and numbers by itself, but never a named one, and
going over those again and again took longer than tagging.
"""

from typing import NamedTuple

import numpy as np

from loglinear.kernels.cpython.api import (
    append,
    call,
    clear_error,
    error_occurred,
    hold,
    list_item,
    new_float,
    new_int,
    new_list,
    new_tuple,
    release,
    set_tuple_item,
    substring,
    untrack,
)
from loglinear.kernels.jit import jit
from loglinear.text.tokenizer import Tokens


class Entity(NamedTuple):
    """`text` is the input's `[start:end]`, and `probability` that of just this stretch being a `label`."""

    start: int
    end: int
    label: str
    text: str
    probability: float


_NEW = tuple.__new__


def entities(
    texts: list[str], tokens: Tokens, chosen: range, labels: list[str], spans: np.ndarray, probabilities: np.ndarray
) -> list[list[Entity]]:
    """`spans` has the rows (first token, stop, label), in order, and counts from the first `chosen` text."""
    found: list[list[Entity]] = []
    objects = id(found), id(texts), id(labels), id(_NEW), id(Entity)
    if not _fill(*objects, chosen.start, chosen.stop, tokens.starts, tokens.places, spans, probabilities):
        raise MemoryError
    return found


@jit(holds_gil=True)
def _fill(
    found: int,
    texts: int,
    labels: int,
    new: int,
    entity_type: int,
    first: int,
    stop: int,
    starts: np.ndarray,
    places: np.ndarray,
    spans: np.ndarray,
    probabilities: np.ndarray,
) -> bool:
    shift, i = starts[first], 0
    for text in range(first, stop):
        own = new_list(0)
        while not error_occurred() and i < len(spans) and shift + spans[i, 0] < starts[text + 1]:
            start, end = places[shift + spans[i, 0], 0], places[shift + spans[i, 1] - 1, 1]
            fields, arguments, entity = new_tuple(5), new_tuple(2), 0
            if fields and arguments:
                set_tuple_item(fields, 0, new_int(start))
                set_tuple_item(fields, 1, new_int(end))
                set_tuple_item(fields, 2, _held(list_item(labels, spans[i, 2])))
                set_tuple_item(fields, 3, substring(list_item(texts, text), start, end))
                set_tuple_item(fields, 4, new_float(probabilities[i]))
                set_tuple_item(arguments, 0, _held(entity_type))
                set_tuple_item(arguments, 1, _held(fields))
                entity = 0 if error_occurred() else call(new, arguments)
            if entity:
                untrack(entity)
                append(own, entity)
            for spent in (entity, arguments, fields):
                release(spent)
            i += 1
        if own:
            append(found, own)
        release(own)
        if error_occurred():
            clear_error()
            return False
    return True


@jit(inline=True)
def _held(address: int) -> int:
    hold(address)
    return address
