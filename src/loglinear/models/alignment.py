"""From spans of characters to labels of tokens. A span is never dropped, nor moved except off white space."""

import bisect
import itertools
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from loglinear.kernels.offsets import split
from loglinear.text.batches import text_batches
from loglinear.text.tokenizer import Tokenizer

CharacterSpan = tuple[int, int, str]
Result = TypeVar("Result")

_PROBLEMS_SHOWN = 5


def labelled_tokens(
    texts: Iterable[str], spans: Iterable[Any], tokenizer: Any = None, where: Sequence[str] | None = None
) -> tuple[list[list[str]], list[list[str]]]:
    """Each text's tokens, and their IOB2 labels. `where` has what errors should call each text.

    >>> labelled_tokens(["to New York"], [[(3, 11, "CITY")]])
    ([['to', 'New', 'York']], [['O', 'B-CITY', 'I-CITY']])
    """
    tokenizer = Tokenizer.of(tokenizer)
    listed: list[str] = []
    X, places = [], []
    for batch, _ in text_batches(texts):
        tokens = tokenizer.cut(batch)
        listed += batch
        X += tokens.sequences()
        places += split(tokens.places, tokens.starts)
    given = spans_for(listed, spans)

    def labels(number: int) -> list[str]:
        return _labels(listed[number], tidy_spans(listed[number], given[number]), *places[number].T.tolist())

    return X, each_record(labels, len(listed), where)


def spans_for(texts: list[str], spans: Iterable[Any]) -> list[Any]:
    if not isinstance(spans, Iterable):
        raise ValueError(f"spans must hold a list of (start, end, label) for each text, but is {spans!r:.60}")
    given = list(spans)
    if len(given) != len(texts):
        raise ValueError(f"there are {len(texts)} texts but {len(given)} lists of spans")
    return given


def each_record(work: Callable[[int], Result], count: int, where: Sequence[str] | None = None) -> list[Result]:
    """`work` for each number below `count`. One error names the first few that fail."""
    if where is not None and len(where) != count:
        raise ValueError(f"there are {count} texts but {len(where)} names in where")
    results, problems = [], []
    for number in range(count):
        try:
            results.append(work(number))
        except ValueError as error:
            problems.append(f"{f'text {number}' if where is None else where[number]}: {error}")
    if len(problems) > _PROBLEMS_SHOWN:
        problems[_PROBLEMS_SHOWN:] = [f"and {len(problems) - _PROBLEMS_SHOWN:,} more"]
    if problems:
        raise ValueError("\n".join(problems))
    return results


def tidy_spans(text: str, spans: Any) -> list[CharacterSpan]:
    """A text's spans, checked, in order, without repeats and without white space at their edges.

    >>> tidy_spans("to New York ", [(2, 12, "CITY")])
    [(3, 11, 'CITY')]
    """
    if isinstance(spans, str | Mapping) or not isinstance(spans, Iterable):
        raise ValueError(f"expected a list of (start, end, label), not {spans!r:.60}")
    tidy = sorted({_trimmed(text, *checked_span(span)) for span in spans})
    for left, right in itertools.pairwise(tidy):
        if right[0] < left[1]:
            raise ValueError(f"{_shown(text, left)} overlaps {_shown(text, right)}; keep one of them")
    return tidy


def checked_span(span: Any) -> CharacterSpan:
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


def _labels(text: str, spans: list[CharacterSpan], starts: list[int], ends: list[int]) -> list[str]:
    labels = ["O"] * len(starts)
    for span in spans:
        start, end, label = span
        # The tokens that the span touches.
        first, stop = bisect.bisect_right(ends, start), bisect.bisect_left(starts, end)
        if first == stop or starts[first] != start or ends[stop - 1] != end:
            cut = [t for t in range(first, stop) if starts[t] < start or ends[t] > end]
            problem = "has an edge in no token"
            if cut:
                problem = f"cuts the token {text[starts[cut[0]] : ends[cut[0]]]!r:.40}"
            raise ValueError(f"{_shown(text, span)} {problem}; correct it, or give a tokenizer that cuts there")
        labels[first:stop] = [f"B-{label}", *[f"I-{label}"] * (stop - first - 1)]
    return labels


def _shown(text: str, span: CharacterSpan) -> str:
    return f"the span {text[span[0] : span[1]]!r:.60} {span}"
