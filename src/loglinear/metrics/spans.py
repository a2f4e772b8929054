"""Scores of spans: one is correct if its start, end and type all are."""

import bisect
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence, Sized
from dataclasses import dataclass
from typing import Any, NamedTuple

from loglinear.metrics.counts import Confusion, Matches, number_labels, share

SpanLists = Sequence[Iterable[Sequence[Any]]]

NO_SPAN = "(no span)"


@dataclass(frozen=True)
class SpanScores:
    """Span scores by type and overall; `exact_match` is the share of records with all their spans right."""

    by_type: dict[str, Matches]
    exact_match: float

    @property
    def overall(self) -> Matches:
        parts = self.by_type.values()
        return Matches(sum(m.correct for m in parts), sum(m.predicted for m in parts), sum(m.gold for m in parts))

    def as_dict(self) -> dict[str, Any]:
        by_type = {name: matches.as_dict() for name, matches in self.by_type.items()}
        return {**self.overall.as_dict(), "exact_match": self.exact_match, "by_type": by_type}


def check_same_length(gold: Sized, other: Sized, what: str) -> None:
    if len(gold) != len(other):
        raise ValueError(f"expected {len(gold)} {what}, as in the gold data, but got {len(other)}")


def known_spans(gold: SpanLists, predicted: SpanLists) -> tuple[list[list[Any]], list[list[Any]]]:
    """The two without the gold stretches labelled None, of which nothing is known, or the predictions within them."""
    wanted, found = [list(spans) for spans in gold], [list(spans) for spans in predicted]
    for record, spans in enumerate(wanted):
        if unknown := [span for span in spans if span[2] is None]:
            wanted[record] = [span for span in spans if span[2] is not None]
            right = {tuple(span[:3]) for span in wanted[record]}
            found[record] = [
                span
                for span in found[record]
                if tuple(span[:3]) in right or not any(each[0] <= span[0] and span[1] <= each[1] for each in unknown)
            ]
    return wanted, found


def score_spans(gold: SpanLists, predicted: SpanLists) -> SpanScores:
    """Score the `(start, end, label)` spans of each record.

    >>> score_spans([[(0, 3, "QTY"), (4, 8, "UNIT")]], [[(0, 3, "QTY")]]).overall.recall
    0.5
    """
    check_same_length(gold, predicted, "predicted records")
    gold, predicted = known_spans(gold, predicted)
    wanted, found = (
        {(record, *span[:3]) for record, spans in enumerate(side) for span in spans} for side in (gold, predicted)
    )
    counts = [Counter(span[3] for span in spans) for spans in (wanted & found, found, wanted)]
    by_type: dict[Any, Matches] = {
        name: Matches(*(count[name] for count in counts)) for name in sorted({*counts[1], *counts[2]})
    }
    wrong_records = {span[0] for span in wanted ^ found}
    return SpanScores(by_type, share(len(gold) - len(wrong_records), len(gold)))


class SpanMistake(NamedTuple):
    """A gold span, a predicted span, or one of each. `kind` is missed, spurious, wrong boundary or wrong type."""

    kind: str
    gold: tuple[Any, ...] | None
    predicted: tuple[Any, ...] | None


def span_mistakes(gold: Iterable[Sequence[Any]], predicted: Iterable[Sequence[Any]]) -> list[SpanMistake]:
    """The mistakes in one record, in order. Each span that is not right is in exactly one of them.

    Spans with the same offsets are paired first, then overlapping spans of one type, and then any that overlap.

    >>> span_mistakes([(0, 8, "CITY")], [(4, 8, "CITY")])
    [SpanMistake(kind='wrong boundary', gold=(0, 8, 'CITY'), predicted=(4, 8, 'CITY'))]
    """
    wanted, found = ({tuple(span[:3]) for span in side} for side in (gold, predicted))
    missed, spurious = wanted - found, found - wanted
    others, pairs = sorted(spurious), []
    reach = list(itertools.accumulate((span[1] for span in others), max))
    for span in missed:
        for other in others[bisect.bisect_right(reach, span[0]) : bisect.bisect_left(others, (span[1],))]:
            if (shared := min(span[1], other[1]) - max(span[0], other[0])) > 0:
                pairs.append((span[:2] != other[:2], span[2] != other[2], -shared, span, other))
    mistakes = []
    for is_shifted, _, _, span, other in sorted(pairs):
        if span in missed and other in spurious:
            missed.remove(span)
            spurious.remove(other)
            mistakes.append(SpanMistake("wrong boundary" if is_shifted else "wrong type", span, other))
    mistakes += [SpanMistake("missed", span, None) for span in missed]
    mistakes += [SpanMistake("spurious", None, span) for span in spurious]
    return sorted(mistakes, key=lambda mistake: mistake.gold or mistake.predicted or ())


def span_confusion(gold: SpanLists, predicted: SpanLists) -> Confusion:
    """The confusion of types. A span is paired with `NO_SPAN` if the other side has none with its start and end."""
    wanted, found = (
        {(record, *span[:2]): span[2] for record, spans in enumerate(side) for span in spans}
        for side in (gold, predicted)
    )
    places = list(wanted | found)
    labels, sides = number_labels(*([side.get(place, NO_SPAN) for place in places] for side in (wanted, found)))
    return Confusion.of(labels, *sides)
