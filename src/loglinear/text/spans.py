"""Checking the spans of characters that a user gives for texts."""

import itertools
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from loglinear.errors import InputError, Place

CharacterSpan = tuple[int, int, str]
Result = TypeVar("Result")

_PROBLEMS_SHOWN = 5


def spans_for(texts: list[str], spans: Iterable[Any]) -> list[Any]:
    """The lists of spans, once it is sure that there is one for each text."""
    if not isinstance(spans, Iterable):
        raise ValueError(f"spans must hold a list of (start, end, label) for each text, but is {spans!r:.60}")
    given = list(spans)
    if len(given) != len(texts):
        raise ValueError(f"there are {len(texts)} texts but {len(given)} lists of spans")
    return given


def each_record(work: Callable[[int], Result], count: int, where: Sequence[str] | None = None) -> list[Result]:
    """Call `work` with the number of each of `count` texts. If any calls fail, one error names the first few."""
    if where is not None and len(where) != count:
        raise ValueError(f"there are {count} texts but {len(where)} names in where")
    results, problems = [], []
    for number in range(count):
        try:
            results.append(work(number))
        except ValueError as error:
            problems.append(InputError(Place(number, unit="text") if where is None else where[number], ": ", error))
    if len(problems) > _PROBLEMS_SHOWN:
        problems[_PROBLEMS_SHOWN:] = [InputError(f"and {len(problems) - _PROBLEMS_SHOWN:,} more")]
    if problems:
        raise InputError(problems[0], *(InputError("\n", each) for each in problems[1:]))
    return results


def tidy_spans(text: str, spans: Any) -> list[CharacterSpan]:
    """A text's spans, checked, in order, without repeats and without white space at their edges.

    >>> tidy_spans("to New York ", [(2, 12, "CITY")])
    [(3, 11, 'CITY')]
    """
    if isinstance(spans, str | Mapping) or not isinstance(spans, Iterable):
        raise ValueError(f"expected a list of (start, end, label), not {spans!r:.60}")
    tidy = sorted({_trimmed(text, *as_span(span)) for span in spans})
    for left, right in itertools.pairwise(tidy):
        if right[0] < left[1]:
            raise ValueError(f"{span_name(text, left)} overlaps {span_name(text, right)}; keep one of them")
    return tidy


def as_span(span: Any) -> CharacterSpan:
    """A span as plain (start, end, label). Anything that is not a span is refused."""
    if not isinstance(span, tuple | list) or len(span) < 3:
        raise ValueError(f"a span must be (start, end, label), not {span!r:.60}")
    start, end, label = span[:3]
    if not all(isinstance(at, numbers.Real) and not isinstance(at, bool) and at % 1 == 0 for at in (start, end)):
        raise ValueError(f"the start and the end of the span {span!r:.60} must be whole numbers")
    if not isinstance(label, str) or not label:
        raise ValueError(f"the label of the span {span!r:.60} must be a string that is not empty")
    return int(start), int(end), str.__str__(label)


def _trimmed(text: str, start: int, end: int, label: str) -> CharacterSpan:
    if start < 0 or max(start, end) > len(text):
        raise ValueError(f"the span {(start, end, label)} lies outside the text of {len(text)} characters")
    covered = text[start:end]
    if not covered.strip():
        raise ValueError(f"the span {(start, end, label)} covers {'only white space' if covered else 'nothing'}")
    return end - len(covered.lstrip()), start + len(covered.rstrip()), label


def span_name(text: str, span: CharacterSpan) -> str:
    return f"the span {text[span[0] : span[1]]!r:.60} {span}"
