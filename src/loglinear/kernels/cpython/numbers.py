"""Parsing numbers in compiled code, with exactly the results that Python's `float` gives."""

import math

import numpy as np

from loglinear.kernels.addresses import address_of
from loglinear.kernels.cpython.api import clear_error, string_to_double
from loglinear.kernels.jit import jit

_PLUS, _MINUS, _POINT, DIGIT_0, DIGIT_9 = b"+-.09"
_EXACT_DIGITS = 15
_POWERS_OF_TEN = np.array([float(10**k) for k in range(_EXACT_DIGITS + 1)])


def numbers_in(text: str, separator: str) -> np.ndarray:
    """The value of each field of the text, or NaN for a field that is not a number.

    >>> numbers_in("1.5,,-2e3,x", ",").tolist()
    [1.5, nan, -2000.0, nan]
    """
    data = np.frombuffer((text + separator).encode("ascii", "replace"), np.uint8)
    stops = np.flatnonzero(data == ord(separator))
    values = np.empty(len(stops))
    _numbers(data, stops, values, np.empty(1, np.intp))
    return values


@jit(holds_gil=True)
def _numbers(data: np.ndarray, stops: np.ndarray, values: np.ndarray, scratch: np.ndarray) -> None:
    for i in range(len(stops)):
        values[i] = number_at(data, stops[i - 1] + 1 if i else 0, stops[i], scratch)


@jit(inline=True)
def number_at(data: np.ndarray, first: int, stop: int, scratch: np.ndarray) -> float:
    """The value of `data[first:stop]`, or NaN. A separator must follow it, and the caller must hold the GIL."""
    at = first + (data[first] == _MINUS or data[first] == _PLUS)
    digits = whole = 0
    point = stop - 1
    while at < stop:
        if DIGIT_0 <= data[at] <= DIGIT_9:
            whole, digits = whole * 10 + (data[at] - DIGIT_0), digits + 1
        elif data[at] == _POINT and point == stop - 1:
            point = at
        else:
            break
        at += 1
    # Both sides of this division are exact, so it rounds as Python's own parser does.
    if at == stop and 0 < digits <= _EXACT_DIGITS:
        value = whole / _POWERS_OF_TEN[stop - 1 - point]
        return -value if data[first] == _MINUS else value
    value = string_to_double(address_of(data, first), address_of(scratch, 0), 0)
    clear_error()
    return value if first < stop and scratch[0] == address_of(data, stop) else math.nan
