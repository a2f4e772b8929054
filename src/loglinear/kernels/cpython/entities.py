"""Making the named tuples of extracted spans in compiled code, so that they can be hidden from the cycle collector.

The collector stops watching a plain tuple of strings and numbers by itself, but never a named one, and going over
those again and again takes longer than tagging.
"""

from typing import TypeVar

import numpy as np

from loglinear.kernels.cpython import api
from loglinear.kernels.jit import jit

Row = TypeVar("Row", bound=tuple[int, int, str, str, float])

_NEW = tuple.__new__


def make_entities(
    entity_type: type[Row],
    texts: list[str],
    chosen: range,
    labels: list[str],
    starts: np.ndarray,
    places: np.ndarray,
    spans: np.ndarray,
    probabilities: np.ndarray,
) -> list[list[Row]]:
    """For each `chosen` text, an `entity_type(start, end, label, text, probability)` for each of its spans.

    Text i has the tokens `starts[i] : starts[i + 1]`, and `places[token]` is a token's first character and its stop.
    `spans` has the rows (first token, stop, label), in order, and counts tokens from the first chosen text.
    """
    found: list[list[Row]] = []
    objects = id(found), id(texts), id(labels), id(_NEW), id(entity_type)
    if not _fill(*objects, chosen.start, chosen.stop, starts, places, spans, probabilities):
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
        own = api.new_list(0)
        while not api.error_occurred() and i < len(spans) and shift + spans[i, 0] < starts[text + 1]:
            start, end = places[shift + spans[i, 0], 0], places[shift + spans[i, 1] - 1, 1]
            fields, arguments, entity = api.new_tuple(5), api.new_tuple(2), 0
            if fields and arguments:
                api.set_tuple_item(fields, 0, api.new_int(start))
                api.set_tuple_item(fields, 1, api.new_int(end))
                api.set_tuple_item(fields, 2, _held(api.list_item(labels, spans[i, 2])))
                api.set_tuple_item(fields, 3, api.substring(api.list_item(texts, text), start, end))
                api.set_tuple_item(fields, 4, api.new_float(probabilities[i]))
                api.set_tuple_item(arguments, 0, _held(entity_type))
                api.set_tuple_item(arguments, 1, _held(fields))
                entity = 0 if api.error_occurred() else api.call(new, arguments)
            if entity:
                api.untrack(entity)
                api.append(own, entity)
            for spent in (entity, arguments, fields):
                api.release(spent)
            i += 1
        if own:
            api.append(found, own)
        api.release(own)
        if api.error_occurred():
            api.clear_error()
            return False
    return True


@jit(inline=True)
def _held(address: int) -> int:
    api.hold(address)
    return address
