"""Where to cut a column of numbers. `values` are distinct and ascending, and `weights` are their counts."""

import decimal
from typing import Any

import numpy as np


def bin_edges(values: np.ndarray, weights: np.ndarray, bins: int) -> list[float]:
    """Cuts that give about `bins` bins of equal weight. An edge belongs to the bin above it.

    A value that would fill a bin alone gets one of its own, and the other values share the remaining
    bins. Plain quantiles would leave a column of mostly zeros with no cut at all.
    """
    if len(values) <= bins:
        firsts = np.arange(len(values))
    else:
        heavy = np.flatnonzero(weights * bins > weights.sum())
        light = np.delete(np.arange(len(values)), heavy)
        shared = _quantiles(weights[light], max(1, bins - len(heavy)))
        firsts = np.unique(np.concatenate([light[shared], heavy, heavy + 1]))
    firsts = firsts[(firsts > 0) & (firsts < len(values))]
    return sorted({_roundest(values[first - 1], values[first]) for first in firsts})


def median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(str(values[_quantiles(weights, 2)[0]]))


def _quantiles(weights: np.ndarray, parts: int) -> np.ndarray:
    """The index of the value at which each of `parts` equal parts of the weight starts, except for the first part."""
    totals = np.cumsum(weights)
    found = np.searchsorted(totals * parts, totals[-1] * np.arange(1, parts), "right")
    return np.minimum(found, len(weights) - 1)


def _roundest(below: Any, value: Any) -> float:
    """The number with the fewest digits that is above `below` and at most `value`."""
    # By way of text, so that a float32 is the number that it prints as.
    low, high = decimal.Decimal(str(below)), decimal.Decimal(str(value))
    for digits in range(1, 18):
        edge = decimal.Context(digits, decimal.ROUND_FLOOR).create_decimal(high)
        if edge > low:
            return float(edge) + 0.0
    return float(high)
