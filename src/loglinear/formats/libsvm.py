"""LIBSVM's sparse rows: `label index:value ...`, with indices from 1."""

import re

from loglinear.formats.examples import ExampleRequest, Examples
from loglinear.formats.text import bad_line, parse_number, read_lines

MAX_INDEX = 100_000_000

_VALUE = r"[-+]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?+[0-9]++)?+"
_ROW = re.compile(rf"\s*+([^\s:#]++(?!:))?+((?:\s*+(?<!\S)[0-9]++:{_VALUE})*+)\s*+(?:#.*)?", re.ASCII)


def _class_name(text: str, request: ExampleRequest, line: int) -> str:
    """Labels are numbers, so `+1`, `1` and `1.0` are one class."""
    return repr(parse_number(text, "the label", request.path, line) + 0.0).removesuffix(".0")


def read_libsvm(request: ExampleRequest) -> Examples:
    import numpy as np
    from scipy.sparse import csr_array

    records, numbers, labels, bodies = [], [], [], []
    for line, text in read_lines(request.path, request.encoding):
        if not (match := _ROW.fullmatch(text)):
            raise bad_line(request.path, line, "expected a label and then index:value pairs of finite numbers")
        if match[1] or match[2]:
            records.append(text.rstrip())
            numbers.append(line)
            bodies.append(match[2])
            if request.labelled:
                labels.append(_class_name(match[1] or "", request, line))
    starts = np.cumsum([0, *(body.count(":") for body in bodies)])
    pairs = np.fromstring(" ".join(bodies).replace(":", " ").strip(), sep=" ")
    indices, values = pairs[::2], pairs[1::2].copy()
    descends = np.append(np.diff(indices, prepend=0) <= 0, False)
    descends[starts] = False
    for wrong, problem in (
        (indices < 1, "indices start at 1 (in scikit-learn, dump with zero_based=False)"),
        (indices > MAX_INDEX, f"an index is above the limit of {MAX_INDEX:,}"),
        (descends, "indices must ascend"),
        (~np.isfinite(values), "a value is too large"),
    ):
        if wrong.any():
            raise bad_line(request.path, numbers[np.searchsorted(starts, wrong.argmax(), "right") - 1], problem)
    shape = len(records), int(indices.max(initial=0))
    matrix = csr_array((values, indices.astype(np.int32) - 1, starts), shape=shape)
    if request.n_features is not None:
        matrix.resize(len(records), request.n_features)
    return Examples("matrix", matrix, labels, records)
