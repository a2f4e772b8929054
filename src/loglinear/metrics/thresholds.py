"""The trade between the precision and the recall of spans, as the threshold on their probability rises."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from loglinear.chain.schemes import SpanRules
from loglinear.metrics.counts import Matches, number_labels
from loglinear.metrics.spans import check_same_length, known_spans

THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def score_thresholds(
    gold: Sequence[Sequence[Any]], predicted: Sequence[Iterable[Any]], thresholds: Iterable[float] = THRESHOLDS
) -> dict[float, Matches]:
    """Score the predicted spans that reach each threshold. Raising a threshold only removes spans.

    Parameters
    ----------
    gold : list of lists
        The true labels of each sequence, or the true `(start, end, label)` spans of each text.
    predicted : list of lists
        What a tagger's `predict_spans` or an extractor's `predict` gave at the lowest of the thresholds.
    thresholds : iterable of float
        The least probabilities to score. The default runs from 0.05 to 0.99.

    Returns
    -------
    dict
        For each threshold, an object with `precision`, `recall` and `f1`.

    Examples
    --------
    >>> import loglinear as ll
    >>> X, y = [["to", "Rome"], ["at", "home"]], [["O", "B-LOC"], ["O", "O"]]
    >>> scores = ll.score_thresholds(y, ll.CRF().fit(X, y).predict_spans(X, threshold=0.05))
    >>> scores[0.5].recall, scores[0.99].recall
    (1.0, 0.0)
    """
    check_same_length(gold, predicted, "predicted records")
    if isinstance(next(chain.from_iterable(gold), ()), tuple | list):
        gold, predicted = known_spans(gold, predicted)
        wanted = {(record, *span[:3]) for record, spans in enumerate(gold) for span in spans}
    else:
        wanted = _spans_of_labels(gold)
    found = [(record, span) for record, spans in enumerate(predicted) for span in spans]
    keys = ((record, span.start, span.end, span.label) for record, span in found)
    right, probabilities = np.array([key in wanted for key in keys], bool), np.array([s.probability for _, s in found])
    kept = {threshold: right[probabilities >= threshold] for threshold in thresholds}
    return {threshold: Matches(int(own.sum()), len(own), len(wanted)) for threshold, own in kept.items()}


def _spans_of_labels(gold: Sequence[Sequence[Any]]) -> set[tuple[Any, ...]]:
    """The (record, start, end, label) of each span."""
    labels, (path,) = number_labels(list(chain.from_iterable(gold)))
    rules, starts = SpanRules(labels), np.cumsum([0, *map(len, gold)])
    first, stop, kinds = rules.find(path, starts)
    records = starts.searchsorted(first, "right") - 1
    columns = records, first - starts[records], stop - starts[records], np.array(rules.types, object)[kinds]
    return set(zip(*(column.tolist() for column in columns), strict=True))
