"""Checking the spans of characters that a user gives for texts."""

import numbers
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from loglinear.errors import InputError, Place, listed_lines

# The label None marks a stretch of text about which nothing is known.
CharacterSpan = tuple[int, int, Any]
Result = TypeVar("Result")

SPAN_LIST_KEYS = ("label", "labels", "spans", "entities", "ents")
# How doccano, Prodigy, Label Studio, spaCy, Rasa and Hugging Face's pipelines name the parts of a span.
_OFFSET_KEYS = (("start_char", "end_char"), ("start", "end"), ("start_offset", "end_offset"))
_LABEL_KEYS = ("labels", "label", "entity_group", "type", "entity", "tag")
_PROBLEMS_SHOWN = 5


class Marked(NamedTuple):
    """A span as a tool saved it, with the text that the tool says it covers."""

    start: int
    end: int
    label: str | None
    text: str | None = None
    line: int | None = None  # in a file that gives each span a line
    has_gaps: bool = False  # whether it was several pieces with words between them


class NotedSpan(tuple[int, int, Any]):
    """A plain (start, end, label) that also keeps what a message about it may need."""

    saved: str | None = None  # the text that was saved with it, if that is not the text at its offsets
    line: int | None = None
    has_gaps: bool = False


def texts_and_spans(texts: Iterable[Any], spans: Iterable[Any] | None) -> tuple[Any, Any]:
    """The two as they are or, without `spans`, taken from (text, spans) pairs or from dicts that have a "text"."""
    if spans is not None:
        return texts, spans
    pairs = [(each.get("text"), each) if isinstance(each, Mapping) else each for each in texts]
    if not all(isinstance(each, tuple | list) and len(each) >= 2 for each in pairs):
        raise ValueError("give the spans of each text, or give (text, spans) pairs in place of the texts")
    return [each[0] for each in pairs], [each[1] for each in pairs]


def spans_for(texts: list[str], spans: Iterable[Any]) -> list[Any]:
    """The lists of spans, once it is sure that there is one for each text."""
    if not isinstance(spans, Iterable):
        raise ValueError(f"spans must hold a list of (start, end, label) for each text, but is {spans!r:.60}")
    given = list(spans)
    if len(given) != len(texts):
        raise ValueError(f"there are {len(texts)} texts but {len(given)} lists of spans")
    return given


def text_name(number: int, where: Sequence[str] | None) -> Place | str:
    """What messages call a text."""
    return Place(number, unit="text") if where is None else where[number]


def each_record(work: Callable[[int], Result], count: int, where: Sequence[str] | None = None) -> list[Result]:
    """Call `work` with the number of each of `count` texts. If any calls fail, one error names the first few."""
    if where is not None and len(where) != count:
        raise ValueError(f"there are {count} texts but {len(where)} names in where")
    results, problems = [], []
    for number in range(count):
        try:
            results.append(work(number))
        except ValueError as error:
            problems.append(InputError(text_name(number, where), ": ", error))
    if problems:
        raise InputError(*listed_lines(problems, _PROBLEMS_SHOWN))
    return results


def tidy_spans(text: str, spans: Any) -> list[CharacterSpan]:
    """A text's spans in order, without repeats and without white space at their edges. They may overlap.

    `spans` is a list of tuples or of dicts, or a dict that holds one, as spaCy's `{"entities": [...]}` does.

    >>> tidy_spans("to New York ", {"entities": [{"start": 2, "end": 12, "label": "CITY"}]})
    [(3, 11, 'CITY')]
    """
    if type(spans) is not list:
        spans = _span_list(spans)
    tidy = [_tidy(text, span) for span in spans if type(span) is tuple or not is_rejected(span)]
    return sorted(set(tidy), key=lambda span: (span[0], span[1], span[2] or "")) if len(tidy) > 1 else tidy


def _span_list(spans: Any) -> Iterable[Any]:
    if isinstance(spans, Mapping):
        spans = next((spans[key] for key in reversed(SPAN_LIST_KEYS) if key in spans), spans)
    if isinstance(spans, str | Mapping) or not isinstance(spans, Iterable):
        raise ValueError(f"expected a list of (start, end, label), not {spans!r:.60}")
    return spans


def is_rejected(record: Any) -> bool:
    """Whether a record or a span has Prodigy's mark of one that was rejected or ignored."""
    return isinstance(record, dict) and record.get("answer") in ("reject", "ignore")


def looks_like_span(value: Any) -> bool:
    """Whether a value from a file is meant as a span, be it a valid one or not."""
    if isinstance(value, dict):
        return any(start in value for start, _ in _OFFSET_KEYS)
    return (
        isinstance(value, list) and len(value) >= 3 and isinstance(value[0], int | float) and isinstance(value[2], str)
    )


def as_marked(span: Any) -> Marked:
    """A span that was given as a tuple, a list or a dict. Anything that is not a span is refused."""
    if type(span) is Marked:
        return span
    if isinstance(span, tuple | list) and len(span) >= 3:
        start, end, label, text = span[0], span[1], span[2], None
    elif isinstance(span, Mapping):
        start, end, label, text = _fields(span)
    else:
        raise ValueError(f"a span must be (start, end, label), or a dict of those, not {span!r:.60}")
    if type(start) is not int or type(end) is not int:
        if not all(isinstance(at, numbers.Real) and not isinstance(at, bool) and at % 1 == 0 for at in (start, end)):
            raise ValueError(f"the start and the end of the span {span!r:.60} must be whole numbers")
        start, end = int(start), int(end)
    if label is None and isinstance(span, tuple):
        return Marked(start, end, None)
    if not isinstance(label, str) or not label:
        raise ValueError(f"the label of the span {span!r:.60} must be a string that is not empty")
    return Marked(start, end, str.__str__(label), text if isinstance(text, str) else None)


def _fields(span: Mapping[str, Any]) -> tuple[Any, Any, Any, Any]:
    start = end = label = None
    for first, last in _OFFSET_KEYS:
        if first in span:
            start, end = span[first], span.get(last)
            break
    for key in _LABEL_KEYS:
        if key in span:
            label = span[key]
            break
    if isinstance(label, list):
        if len(label) != 1:
            raise ValueError(f"the span from {start!r:.20} to {end!r:.20} must have one label, not {label!r:.60}")
        label = label[0]
    return start, end, label, span.get("text")


def _tidy(text: str, span: Any) -> CharacterSpan:
    if type(span) is NotedSpan:
        return span
    start, end, label, saved, line, has_gaps = as_marked(span)
    covered = text[start:end]
    if saved is not None and same_words(saved, covered):
        saved = None
    if start >= 0 and end <= len(text) and (words := covered.strip()) and len(words) < len(covered):
        start, end = end - len(covered.lstrip()), start + len(covered.rstrip())
    if saved is None and line is None:
        return start, end, label
    noted = NotedSpan((start, end, label))
    noted.saved, noted.line, noted.has_gaps = saved, line, has_gaps
    return noted


def same_words(saved: str, found: str) -> bool:
    """Whether two texts differ only in white space, or in how their accents are encoded."""
    if saved == found:
        return True
    # Label Studio saves a line end as a backslash and an n.
    saved, found = ("".join(unicodedata.normalize("NFC", each).replace("\\n", "").split()) for each in (saved, found))
    return saved == found
