"""An interpreter of simple edits to an ASCII string, which is how compiled code runs a template's cell functions.

A row of code is an operation, its argument and, from column `TABLE` on, what `MAP` turns each character into.
`SQUEEZE` shortens each run of one character to one. `CONTAINS` replaces the string with "true" or "false".
"""

from typing import Any

import numpy as np

from loglinear.kernels.jit import jit

MAP, SQUEEZE, PREFIX, SUFFIX, CONTAINS, END = range(6)
TABLE = 2
LONGEST_ANSWER = 5
_ANSWERS = np.array([list(b"false"), list(b"true ")], np.uint8)


@jit(inline=True)
def apply_edits(code: np.ndarray, row: int, data: np.ndarray, at: int, size: Any) -> tuple[int, int]:
    """Edit `data[at : at + size]` in place, from `row` to the next `END`. Return the following row and the new size."""
    while code[row, 0] != END:
        operation, argument = code[row, 0], code[row, 1]
        if operation == MAP:
            for k in range(np.uint64(at), np.uint64(at + size)):
                data[k] = code[np.uint64(row), np.uint64(TABLE + data[k])]
        elif operation == SQUEEZE:
            kept = min(size, 1)
            for k in range(at + 1, at + size):
                data[at + kept] = data[k]
                kept += data[k] != data[at + kept - 1]
            size = kept
        elif operation == CONTAINS:
            found = 0
            for k in range(np.uint64(at), np.uint64(at + size)):
                found |= data[k] == argument
            size = LONGEST_ANSWER - found
            for k in range(size):
                data[at + k] = _ANSWERS[found, k]
        elif size > argument:
            for k in range(argument if operation == SUFFIX else 0):
                data[at + k] = data[at + size - argument + k]
            size = argument
        row += 1
    return row + 1, size
