"""The best path's spans and their probabilities in one compiled call, for first-order chains with no edges.

This is a twin of `Inference.best_spans`, and `DenseInference` takes it wherever it applies. It shares the kernels
of Viterbi and forward-backward, but spends no time between calls, and visits only the labels of each span's type.
With 17 labels it takes 7 µs against 79 µs for eight tokens, and 2.5 ms against 5.4 ms for 8,000.
"""

import numpy as np

from loglinear.chain.dense.forward_backward import AHEAD, ALPHA, INVERSE, MARGINALS, SHIFT, WEIGHTS, plain_marginals
from loglinear.chain.dense.viterbi import viterbi
from loglinear.chain.edges import Factors, Transitions
from loglinear.chain.schemes import SpanRules
from loglinear.kernels.jit import jit

_PROBABILITIES = WEIGHTS  # That row is free after forward-backward.


def best_spans(
    node: np.ndarray, starts: np.ndarray, transitions: Transitions, rules: SpanRules
) -> tuple[np.ndarray, np.ndarray] | None:
    """Rows of (first token, stop, type) and their probabilities, or None if a sequence has no path or is not safe."""
    tokens, width = node.shape
    tables, numbers = np.empty((3, tokens + 1, width)), np.empty((4, tokens + len(starts) + width))
    path, spans = np.empty(tokens, np.int32), np.empty((tokens, 3), np.int64)
    scores = transitions.scores, *transitions.factors(node.dtype)
    count = _best_spans(node, starts, *scores, rules.type_of, rules.continues, tables, numbers, path, spans)
    return None if count < 0 else (spans[:count], numbers[_PROBABILITIES, :count])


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
    type_of: np.ndarray,
    continues: np.ndarray,
    tables: np.ndarray,
    numbers: np.ndarray,
    path: np.ndarray,
    spans: np.ndarray,
) -> int:
    """Return the number of spans, or -1. `Factors` comes in pieces, since a tuple costs microseconds to pass."""
    if viterbi(node, starts, scores, tables[MARGINALS], path):
        return -1
    if not plain_marginals(node, starts, Factors(forward, backward, shift, span, forbids), tables, numbers):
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
                numbers[_PROBABILITIES, count] = _probability(
                    tables, numbers, forward, type_of, continues, kind, first, begin, end, stop
                )
                count += 1
            begin = end
    return count


@jit(inline=True)
def _probability(
    tables: np.ndarray,
    numbers: np.ndarray,
    matrix: np.ndarray,
    type_of: np.ndarray,
    continues: np.ndarray,
    kind: int,
    first: int,
    begin: int,
    end: int,
    stop: int,
) -> float:
    """One span's `span_probabilities`, with P(yₜ₋₁ = i | yₜ = j) = αₜ₋₁[i] · M[i, j] · uₜ[j] / P(yₜ = j)."""
    alpha, ahead, marginals = tables[ALPHA], tables[AHEAD], tables[MARGINALS]
    here, before, labels = numbers[SHIFT], numbers[INVERSE], len(type_of)  # Those two rows are free by now.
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
                        pair = alpha[t - 1, i] * matrix[i, j] * ahead[t, j]
                        flow = here[j] * (pair / marginals[t, j])
                        before[i] += flow
                        total -= flow
        here, before = before, here
    return min(max(total, 0.0), 1.0)
