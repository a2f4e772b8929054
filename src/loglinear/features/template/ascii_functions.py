"""The common cell functions on ASCII, compiled. In Python, a new word costs as much as tagging five."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from loglinear.features.template.cell_functions import cell_function
from loglinear.features.template.syntax import Step
from loglinear.kernels.jit import jit

_MAP, _SQUEEZE, _PREFIX, _SUFFIX, _CONTAINS, _END = range(6)
# On ASCII each of these turns a character into one other, whatever its neighbours.
_MAPPED = ("lower", "ascii-lower", "nfkc", "pattern", "class", "shape")
_MAPS = np.array([[ord(cell_function(name, None)(chr(c))) for c in range(128)] for name in _MAPPED], np.uint8)
_ANSWERS = np.array([list(b"false"), list(b"true ")], np.uint8)
LONGEST_ANSWER = 5


def compiled(views: Iterable[tuple[Step, ...]]) -> np.ndarray:
    """Rows of (operation, argument) for one view after another; none if some function needs Python."""
    rows = []
    for steps in views:
        for name, argument in steps:
            if argument is None and name in _MAPPED:
                rows += [(_MAP, _MAPPED.index(name)), *[(_SQUEEZE, 0)] * (name == "shape")]
            elif argument and name in ("prefix", "suffix"):
                rows.append((_PREFIX if name == "prefix" else _SUFFIX, min(int(argument), 2**62)))
            elif argument and name == "test" and len(argument) == 1 and (argument.isalnum() or argument == "-"):
                rows.append((_CONTAINS, ord(argument)))
            else:
                return np.empty((0, 2), np.int64)
        rows.append((_END, 0))
    return np.array(rows, np.int64).reshape(-1, 2)


@jit(inline=True)
def apply_view(code: np.ndarray, row: int, data: np.ndarray, at: int, size: Any) -> tuple[int, int]:
    """Turn `data[at : at + size]` into the view that starts at `row`. Returns the next row and the size."""
    while code[row, 0] != _END:
        operation, argument = code[row, 0], code[row, 1]
        if operation == _MAP:
            for k in range(np.uint64(at), np.uint64(at + size)):
                data[k] = _MAPS[np.uint64(argument), data[k]]
        elif operation == _SQUEEZE:
            kept = min(size, 1)
            for k in range(at + 1, at + size):
                data[at + kept] = data[k]
                kept += data[k] != data[at + kept - 1]
            size = kept
        elif operation == _CONTAINS:
            found = 0
            for k in range(np.uint64(at), np.uint64(at + size)):
                found |= data[k] == argument
            size = LONGEST_ANSWER - found
            for k in range(size):
                data[at + k] = _ANSWERS[found, k]
        elif size > argument:
            for k in range(argument if operation == _SUFFIX else 0):
                data[at + k] = data[at + size - argument + k]
            size = argument
        row += 1
    return row + 1, size
