"""Spans of tokens as the objects that users get.

They are made in compiled code, through CPython's stable interface, so that they can be hidden from the cycle
collector. It stops watching a plain tuple of strings and numbers by itself, but never a named one, and
going over those again and again took longer than tagging.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.core import types

from loglinear.features.tokenizer import Tokens
from loglinear.kernels.jit import jit
from loglinear.kernels.objects import clear_error, error_occurred, list_item

_OBJECT = types.intp


def _function(name: str, result: Any, *arguments: Any) -> Any:
    return types.ExternalFunction(name, result(*arguments))


_new_list = _function("PyList_New", _OBJECT, types.intp)
_new_tuple = _function("PyTuple_New", _OBJECT, types.intp)
_new_int = _function("PyLong_FromSsize_t", _OBJECT, types.intp)
_new_float = _function("PyFloat_FromDouble", _OBJECT, types.float64)
_substring = _function("PyUnicode_Substring", _OBJECT, _OBJECT, types.intp, types.intp)
_call = _function("PyObject_CallObject", _OBJECT, _OBJECT, _OBJECT)
_append = _function("PyList_Append", types.intc, _OBJECT, _OBJECT)
_give = _function("PyTuple_SetItem", types.intc, _OBJECT, types.intp, _OBJECT)  # takes over the reference
_hold = _function("Py_IncRef", types.void, _OBJECT)
_release = _function("Py_DecRef", types.void, _OBJECT)  # allows NULL
_untrack = _function("PyObject_GC_UnTrack", types.void, _OBJECT)


class Entity(NamedTuple):
    """`text` is the input's `[start:end]`, and `probability` that of just this stretch being a `label`."""

    start: int
    end: int
    label: str
    text: str
    probability: float


_NEW = tuple.__new__


def entities(
    texts: list[str],
    tokens: Tokens,
    chosen: range,
    labels: list[str],
    spans: np.ndarray,
    probabilities: np.ndarray,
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
        own = _new_list(0)
        while not error_occurred() and i < len(spans) and shift + spans[i, 0] < starts[text + 1]:
            start, end = places[shift + spans[i, 0], 0], places[shift + spans[i, 1] - 1, 1]
            fields, arguments, entity = _new_tuple(5), _new_tuple(2), 0
            if fields and arguments:
                _give(fields, 0, _new_int(start))
                _give(fields, 1, _new_int(end))
                _give(fields, 2, _held(list_item(labels, spans[i, 2])))
                _give(fields, 3, _substring(list_item(texts, text), start, end))
                _give(fields, 4, _new_float(probabilities[i]))
                _give(arguments, 0, _held(entity_type))
                _give(arguments, 1, _held(fields))
                entity = 0 if error_occurred() else _call(new, arguments)
            if entity:
                _untrack(entity)
                _append(own, entity)
            for spent in (entity, arguments, fields):
                _release(spent)
            i += 1
        if own:
            _append(found, own)
        _release(own)
        if error_occurred():
            clear_error()
            return False
    return True


@jit(inline=True)
def _held(address: int) -> int:
    _hold(address)
    return address
