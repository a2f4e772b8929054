"""Translating the common cell functions into code for `kernels.ascii_edits`, which is far faster on ASCII cells."""

import functools
from collections.abc import Iterable

import numpy as np

from loglinear.features.template.cell_functions import cell_function
from loglinear.features.template.syntax import Step
from loglinear.kernels.ascii_edits import CONTAINS, END, MAP, PREFIX, SQUEEZE, SUFFIX, TABLE

# On ASCII each of these functions turns a character into one other, whatever its neighbours are.
_MAPPED = ("lower", "ascii-lower", "nfkc", "pattern", "class", "shape")


def ascii_code(views: Iterable[tuple[Step, ...]]) -> np.ndarray:
    """The code of one view after another. It is empty if some function can run only in Python."""
    rows = []
    for steps in views:
        for name, argument in steps:
            if argument is None and name in _MAPPED:
                rows += [_row(MAP, mapped=name), *[_row(SQUEEZE)] * (name == "shape")]
            elif argument and name in ("prefix", "suffix"):
                rows.append(_row(PREFIX if name == "prefix" else SUFFIX, min(int(argument), 2**62)))
            elif argument and name == "test" and len(argument) == 1 and (argument.isalnum() or argument == "-"):
                rows.append(_row(CONTAINS, ord(argument)))
            else:
                return np.empty((0, TABLE), np.int64)
        rows.append(_row(END))
    return np.array(rows)


@functools.lru_cache(256)
def _row(operation: int, argument: int = 0, mapped: str | None = None) -> np.ndarray:
    table = [ord(cell_function(mapped, None)(chr(code))) if mapped else 0 for code in range(128)]
    return np.array([operation, argument, *table], np.int64)
