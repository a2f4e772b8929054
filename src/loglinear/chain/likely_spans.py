"""The spans whose probability reaches a threshold, whether or not they lie on the best path."""

import numbers

import numpy as np

from loglinear.chain.inference import Inference
from loglinear.chain.schemes import SpanRules
from loglinear.errors import InputError, Setting
from loglinear.kernels.offsets import offsets_of, owners

_SLACK = 1e-9  # Rounding must not let a bound exclude a span that reaches the threshold exactly.
# A token lies in at most 1 / threshold spans that reach a threshold, so this bounds the work.
LEAST_THRESHOLD = 0.001


def check_threshold(threshold: object) -> None:
    is_number = isinstance(threshold, numbers.Real) and not isinstance(threshold, bool)
    if threshold is not None and not (is_number and LEAST_THRESHOLD <= threshold <= 1):  # type: ignore[operator]
        raise InputError(Setting("threshold"), f" must be a probability from {LEAST_THRESHOLD} to 1, not {threshold!r}")


def likely_spans(
    chain: Inference, rules: SpanRules, threshold: float, well_formed: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of (first token, stop, type) that do not overlap, in order, and their probabilities.

    Of spans that overlap, the more probable is kept, so raising the threshold only removes spans. `well_formed` says
    that the chain lets a label that can continue a span occur only where it does.
    """
    spans = _candidates(chain, rules, threshold - _SLACK * threshold, well_formed)
    probabilities = chain.span_probabilities(spans, rules)
    likely = np.flatnonzero(probabilities >= threshold)
    taken, kept = bytearray(len(chain.node)), []
    likely = likely[np.argsort(-probabilities[likely], kind="stable")]
    for number, (first, stop, _) in zip(likely.tolist(), spans[likely].tolist(), strict=True):
        if not any(taken[first:stop]):
            taken[first:stop] = b"\1" * (stop - first)
            kept.append(number)
    kept.sort()
    return spans[kept], probabilities[kept]


def _candidates(chain: Inference, rules: SpanRules, threshold: float, well_formed: bool) -> np.ndarray:
    """The spans that the labels' marginals cannot rule out, in order of their first tokens.

    A span is no more probable than any of its tokens being of its type, nor than a span of that type opening at its
    first token, nor than one closing at its last.
    """
    marginals, of_type = chain.marginals(), rules.type_of[:, None] == np.arange(len(rules.types))
    inside, goes_on, continuing = (
        (marginals @ (of_type & labels.reshape(-1, 1))).T
        for labels in (rules.type_of >= 0, rules.continues.any(axis=1), rules.continues.any(axis=0))
    )
    # [type, t] is a lower bound on the probability that a span of the type goes on from token t − 1 to token t.
    joined = np.zeros((len(inside), len(marginals) + 1))
    joined[:, 1:-1] = continuing[:, 1:] if well_formed else np.maximum(continuing[:, 1:] + goes_on[:, :-1] - 1, 0)
    joined[:, chain.starts] = 0
    breaks = np.minimum(goes_on, np.roll(continuing, -1, axis=1)) < threshold  # No likely span goes on past these.
    breaks[:, chain.starts[1:] - 1] = True
    # In flat positions of [type, token], each possible opening is paired with each possible closing before a break.
    openings, closings = (np.flatnonzero(inside - each >= threshold) for each in (joined[:, :-1], joined[:, 1:]))
    limits = np.flatnonzero(breaks)
    low, high = closings.searchsorted(openings), closings.searchsorted(limits[limits.searchsorted(openings)], "right")
    offsets = offsets_of(high - low)
    opening = owners(offsets)
    lasts = closings[low[opening] + np.arange(offsets[-1]) - offsets[opening]]
    types, firsts = np.divmod(openings[opening], len(marginals))
    spans = np.column_stack([firsts, lasts % len(marginals) + 1, types]).astype(np.int64)
    return spans[np.argsort(firsts, kind="stable")]
