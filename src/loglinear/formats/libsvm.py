"""LIBSVM's sparse rows: `label index:value ...`, with indices from 1."""

import math
from typing import Any

import numpy as np
from numba.core import types

from loglinear.formats.examples import ExampleRequest, Examples
from loglinear.formats.text import bad_line, read_blocks
from loglinear.kernels.jit import jit
from loglinear.kernels.objects import address_of, clear_error
from loglinear.kernels.offsets import offsets_of
from loglinear.kernels.strings import to_bytes

MAX_INDEX = 100_000_000

_PROBLEMS = (
    "",
    "expected a label and then index:value pairs of finite numbers",
    "indices start at 1 (in scikit-learn, dump with zero_based=False)",
    f"an index is above the limit of {MAX_INDEX:,}",
    "indices must ascend",
)
_FINE, _MALFORMED, _ZERO, _TOO_HIGH, _DESCENDING = range(5)
_NEWLINE, _SPACE, _HASH, _PLUS, _MINUS, _POINT, _DIGIT_0, _DIGIT_9, _COLON = b"\n #+-.09:"
_EXACT_DIGITS = 15
_POWERS_OF_TEN = np.array([float(10**k) for k in range(_EXACT_DIGITS + 1)])

_string_to_double: Any = types.ExternalFunction("PyOS_string_to_double", types.float64(*[types.intp] * 3))


def read_libsvm(request: ExampleRequest) -> Examples:
    from scipy.sparse import csr_array

    records, parts = [], []
    for first, block in list(read_blocks(request.path, request.encoding)) or [(1, "\n")]:
        lines, data = block[:-1].split("\n"), np.frombuffer(to_bytes(block), np.uint8)
        labels, counts = np.empty(len(lines)), np.empty(len(lines), np.int64)
        room = np.count_nonzero(data == _COLON)
        indices, values = np.empty(room, np.int32), np.empty(room)
        line, problem = _parse(data, request.labelled, labels, counts, indices, values, np.empty(1, np.intp))
        if problem:
            raise bad_line(request.path, first + line, _PROBLEMS[problem])
        filled, used = np.flatnonzero(counts >= 0), counts.clip(0).sum()
        records += [lines[i].rstrip() for i in filled.tolist()]
        parts.append((labels[filled], counts[filled], indices[:used], values[:used]))
    labels, counts, indices, values = map(np.concatenate, zip(*parts, strict=True))
    matrix = csr_array((values, indices, offsets_of(counts)), shape=(len(records), int(indices.max(initial=-1)) + 1))
    if request.n_features is not None:
        matrix.resize(len(records), request.n_features)
    return Examples("matrix", matrix, _class_names(labels) if request.labelled else [], records)


def _class_names(labels: np.ndarray) -> list[str]:
    """Labels are numbers, so `+1`, `1` and `1.0` are one class."""
    distinct, which = np.unique(labels + 0.0, return_inverse=True)
    return np.array([repr(label).removesuffix(".0") for label in distinct.tolist()], object)[which].tolist()


@jit(inline=True)
def _ends_field(byte: int) -> bool:
    return byte <= _SPACE or byte == _HASH


@jit(inline=True)
def _number(data: np.ndarray, first: int, stop: int, scratch: np.ndarray) -> float:
    """The value of a field, or NaN if it is no number."""
    at = first + (data[first] == _MINUS or data[first] == _PLUS)
    digits = whole = 0
    point = stop - 1
    while at < stop:
        if _DIGIT_0 <= data[at] <= _DIGIT_9:
            whole, digits = whole * 10 + (data[at] - _DIGIT_0), digits + 1
        elif data[at] == _POINT and point == stop - 1:
            point = at
        else:
            break
        at += 1
    # Both sides of this division are exact, so it rounds as Python's own parser does.
    if at == stop and 0 < digits <= _EXACT_DIGITS:
        value = whole / _POWERS_OF_TEN[stop - 1 - point]
        return -value if data[first] == _MINUS else value
    value = _string_to_double(address_of(data, first), address_of(scratch, 0), 0)
    clear_error()
    return value if first < stop and scratch[0] == address_of(data, stop) else math.nan


@jit(holds_gil=True)
def _parse(
    data: np.ndarray,
    labelled: bool,
    labels: np.ndarray,
    counts: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    scratch: np.ndarray,
) -> tuple[int, int]:
    """Count each line's pairs, or -1 if it holds no row. Returns the first bad line, and what is wrong with it."""
    at = used = 0
    for line in range(len(counts)):
        count, previous = -1, 0
        while data[at] != _NEWLINE and data[at] != _HASH:
            if data[at] <= _SPACE:
                at += 1
                continue
            first, index = at, 0
            while _DIGIT_0 <= data[at] <= _DIGIT_9:
                index, at = min(index * 10 + (data[at] - _DIGIT_0), MAX_INDEX + 1), at + 1
            is_pair, start = at > first and data[at] == _COLON, first
            if is_pair:
                start = at = at + 1
            while not _ends_field(data[at]) and data[at] != _COLON:
                at += 1
            value = _number(data, start, at, scratch)
            is_label = count < 0 and not is_pair
            if data[at] == _COLON or not (math.isfinite(value) or (is_label and not labelled)):
                return line, _MALFORMED
            if is_label:
                labels[line], count = value, 0
            elif not is_pair or (labelled and count < 0):
                return line, _MALFORMED
            elif index <= previous:
                return line, _DESCENDING if index else _ZERO
            elif index > MAX_INDEX:
                return line, _TOO_HIGH
            else:
                indices[used], values[used] = index - 1, value
                used, count, previous = used + 1, max(count, 0) + 1, index
        while data[at] != _NEWLINE:
            at += 1
        counts[line], at = count, at + 1
    return 0, _FINE
