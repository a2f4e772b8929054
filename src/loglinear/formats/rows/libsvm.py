"""LIBSVM's sparse rows: `label index:value ...`, with indices from 1."""

import math

import numpy as np

from loglinear.formats.rows.examples import ExampleRequest, Examples
from loglinear.formats.sources import bad_line, read_blocks
from loglinear.kernels.cpython.numbers import DIGIT_0, DIGIT_9, number_at
from loglinear.kernels.jit import jit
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
_NEWLINE, _SPACE, _HASH, _COLON = b"\n #:"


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
    """Each label as text. Labels are numbers, so `+1`, `1` and `1.0` are one class."""
    distinct, which = np.unique(labels + 0.0, return_inverse=True)
    return np.array([repr(label).removesuffix(".0") for label in distinct.tolist()], object)[which].tolist()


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
            while DIGIT_0 <= data[at] <= DIGIT_9:
                index, at = min(index * 10 + (data[at] - DIGIT_0), MAX_INDEX + 1), at + 1
            is_pair, start = at > first and data[at] == _COLON, first
            if is_pair:
                start = at = at + 1
            while data[at] > _SPACE and data[at] != _HASH and data[at] != _COLON:
                at += 1
            value = number_at(data, start, at, scratch)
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
