"""The general kernels of look-up, scoring and inference, chained into one compiled call for each question."""

import math

import numpy as np

from loglinear.chain.dense.forward_backward import LOG_Z, MARGINALS, plain_marginals
from loglinear.chain.dense.path_score import score_paths
from loglinear.chain.dense.viterbi import viterbi
from loglinear.chain.edges import Factors, no_edges
from loglinear.features.vocabulary import look_up
from loglinear.kernels.jit import jit
from loglinear.kernels.strings import fill_fingerprints
from loglinear.models.base import first_overflow
from loglinear.weights.table import add_row_scores

DONE, NOT_READ = -1, -2  # Any other status is the token at which the scores overflow.

# Passing an array costs as much as scoring two attributes, so the arrays of one type are passed as one.
NODE, BEST = MARGINALS + 1, MARGINALS + 2  # the `tables` that follow those of `plain_marginals`
ATTRIBUTES, PATH = range(2)  # the rows of `ids`


@jit(inline=True)
def decode_attributes(
    data: np.ndarray,
    ends: np.ndarray,
    offsets: np.ndarray,
    values: np.ndarray,
    scratch: np.ndarray,
    tables: np.ndarray,
    ids: np.ndarray,
    slots: np.ndarray,
    starts: np.ndarray,
    cells: np.ndarray,
    weights: np.ndarray,
    pairs: np.ndarray,
) -> int:
    """Score one sequence's attributes into `tables[NODE]`, put its best path in `ids[PATH]`, and return a status."""
    tokens, count = len(offsets) - 1, len(ends) - 1
    if tokens >= tables.shape[1] or max(tokens, count) > ids.shape[1]:
        return NOT_READ
    node, attributes, fingerprints = tables[NODE, :tokens], ids[ATTRIBUTES, :count], scratch[:count]
    fill_fingerprints(data, ends, fingerprints)
    look_up(slots, fingerprints, attributes, 0, 0, fingerprints[:0])
    for t in range(tokens):
        for label in range(node.shape[1]):
            node[t, label] = 0.0 if label < len(pairs) else -np.inf
    add_row_scores(offsets, attributes, values, starts, cells, weights, node)
    overflow = first_overflow(node, len(pairs)) if len(values) else -1
    if overflow >= 0:
        return overflow
    scratch[0], scratch[1] = 0, tokens  # where the one sequence starts and stops
    viterbi(node, scratch[:2], pairs, tables[BEST], ids[PATH])
    return DONE


@jit(holds_gil=True)
def fill_marginals(
    tokens: int,
    scratch: np.ndarray,
    tables: np.ndarray,
    numbers: np.ndarray,
    forward: np.ndarray,
    backward: np.ndarray,
    shift: float,
    span: float,
    forbids: bool,
) -> float:
    """Fill `tables[MARGINALS]` and return log Z, which is NaN if the scaled recursion is not safe."""
    if tokens >= tables.shape[1]:
        return math.nan
    pairs = Factors(forward, backward, shift, span, forbids)
    scratch[0], scratch[1] = 0, tokens
    plain_marginals(tables[NODE, :tokens], scratch[:2], pairs, tables, numbers)
    return numbers[LOG_Z, 0]


@jit(holds_gil=True)
def path_score(
    path: np.ndarray, scratch: np.ndarray, tables: np.ndarray, numbers: np.ndarray, pairs: np.ndarray
) -> float:
    scratch[0], scratch[1] = 0, min(len(path), tables.shape[1])
    starts, score = scratch[:2], numbers[0, :1]
    score_paths(tables[NODE], starts, pairs, no_edges(starts, score), path, score)
    return score[0]
