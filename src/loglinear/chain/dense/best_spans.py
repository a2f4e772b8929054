"""The best path's spans and their probabilities in one call, for first-order chains with shared pairs.

It gives what `SpanRules.find` and `Inference.span_probabilities` give. For a short text those spend most of
their time between calls, and they visit every label where only those of the span's type matter.
"""

import numpy as np

from loglinear.chain.dense.forward_backward import Work, forward_backward
from loglinear.chain.dense.viterbi import viterbi
from loglinear.chain.edges import NO_EDGES, SAFE_SPAN, Edges, Factors
from loglinear.chain.inference import Inference
from loglinear.chain.schemes import SpanRules
from loglinear.kernels.jit import jit

_LIMIT = SAFE_SPAN[8]


def best_spans(chain: Inference, rules: SpanRules) -> tuple[np.ndarray, np.ndarray] | None:
    """Rows of (first token, stop, type) and their probabilities, or None if that takes the general way."""
    if type(chain) is not Inference or len(chain.edges.offsets):
        return None
    node, transitions = chain.node, chain.transitions
    tokens, width = node.shape
    tables = np.empty((3 * tokens + 1, width))
    numbers = np.empty((4, tokens + len(chain.starts) + width))
    path, spans = np.empty(tokens, np.int32), np.empty((tokens, 3), np.int64)
    scores = transitions.scores, *transitions.factors(node.dtype), *NO_EDGES
    count = _best_spans(node, chain.starts, *scores, rules.type_of, rules.continues, tables, numbers, path, spans)
    return None if count < 0 else (spans[:count], numbers[0, :count])


@jit
def _best_spans(
    node: np.ndarray,
    starts: np.ndarray,
    scores: np.ndarray,
    forward: np.ndarray,
    backward: np.ndarray,
    shift: float,
    span: float,
    forbids: bool,
    no_offsets: np.ndarray,
    no_ids: np.ndarray,
    no_values: np.ndarray,
    no_starts: np.ndarray,
    no_cells: np.ndarray,
    no_scores: np.ndarray,
    type_of: np.ndarray,
    continues: np.ndarray,
    tables: np.ndarray,
    numbers: np.ndarray,
    path: np.ndarray,
    spans: np.ndarray,
) -> int:
    """Returns the number of spans, or -1. Tuples are made here: as arguments they cost microseconds."""
    n = len(node)
    alpha, ahead, marginals, beta = tables[:n], tables[n : 2 * n], tables[2 * n : 3 * n], tables[3 * n :]
    if viterbi(node, starts, scores, marginals, path):
        return -1
    weights = numbers[0]
    for s in range(len(starts)):
        weights[s] = 1.0
    pairs = Factors(forward, backward, shift, span, forbids)
    edges = Edges(no_offsets, no_ids, no_values, no_starts, no_cells, no_scores)
    work = Work(alpha, ahead, numbers[1], numbers[2], beta, tables[:0], no_scores)
    if forward_backward(
        node, starts, weights, pairs, edges, _LIMIT, work, numbers[3], marginals, tables[:0], no_scores
    ):
        return -1
    count = 0
    for s in range(len(starts) - 1):
        first, stop = starts[s], starts[s + 1]
        begin = first
        for end in range(first + 1, stop + 1):
            if end < stop and continues[path[end - 1], path[end]]:
                continue
            kind = type_of[path[begin]]
            if kind >= 0:
                spans[count, 0], spans[count, 1], spans[count, 2] = begin, end, kind
                numbers[0, count] = _probability(
                    work, marginals, forward, type_of, continues, kind, first, begin, end, stop
                )
                count += 1
            begin = end
    return count


@jit(inline=True)
def _probability(
    work: Work,
    marginals: np.ndarray,
    matrix: np.ndarray,
    type_of: np.ndarray,
    continues: np.ndarray,
    kind: int,
    first: int,
    begin: int,
    end: int,
    stop: int,
) -> float:
    """As `paths.span_probabilities`, with P(yₜ₋₁ = i | yₜ = j) = αₜ₋₁[i] · M[i, j] · uₜ[j] / P(yₜ = j)."""
    here, before, labels = work.shift, work.inverse, len(type_of)  # Those two tables are free by now.
    top, total = min(end, stop - 1), 0.0
    for t in range(top, begin - 1, -1):
        for j in range(labels):
            if t >= end - 1:
                here[j] = marginals[t, j] - (here[j] if t < top else 0.0) if type_of[j] == kind else 0.0
            before[j] = 0.0
        total = 0.0
        for j in range(labels):
            if here[j] > 0 and marginals[t, j] > 0:
                total += here[j]
                for i in range(labels if t > first else 0):
                    if continues[i, j]:
                        pair = work.alpha[t - 1, i] * matrix[i, j] * work.ahead[t, j]
                        flow = here[j] * (pair / marginals[t, j])
                        before[i] += flow
                        total -= flow
        here, before = before, here
    return min(max(total, 0.0), 1.0)
