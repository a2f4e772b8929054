"""From spans of characters to labels of tokens. No span is dropped or moved in silence, except off white space."""

import bisect
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from loglinear.errors import check_choice
from loglinear.kernels.offsets import split
from loglinear.text.batches import text_batches
from loglinear.text.slips import Slip, fault_in_text, refuse_slips, report_slips, span_name
from loglinear.text.spans import CharacterSpan, NotedSpan, each_record, spans_for, tidy_spans
from loglinear.text.tokenizer import Tokenizer

_EFFECTS = {
    "unknown": "the labels of the tokens under such a span count as unknown",
    "expand": "such a span is widened to whole tokens, and one inside another is left out",
}
_FURTHEST_SHIFT = 40  # how many characters from a span to look for the text that was saved with it


class _Run(NamedTuple):
    """The tokens that a span touches. `label` is None if their labels are unknown."""

    first: int
    stop: int
    label: str | None
    span: CharacterSpan


def labelled_tokens(
    texts: Iterable[str],
    spans: Iterable[Any],
    tokenizer: Any = None,
    where: Sequence[str] | None = None,
    misaligned: str = "error",
) -> tuple[list[list[str]], list[list[Any]]]:
    """Cut each text into tokens, and turn its spans into their IOB2 labels. An unknown label is None.

    Messages call the texts by `where`. `misaligned` is as in `Extractor`, but the default here is to check the spans.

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
    return X, token_labels(listed, spans, places, where, misaligned)


def token_labels(
    texts: list[str], spans: Iterable[Any], places: Sequence[Any], where: Sequence[str] | None, misaligned: str
) -> list[list[Any]]:
    """The IOB2 labels of each text's tokens, whose (start, end) are the rows of its array in `places`."""
    check_choice("misaligned", misaligned, *_EFFECTS, "error")
    given = spans_for(texts, spans)
    tidy = each_record(lambda number: tidy_spans(texts[number], given[number]), len(texts), where)
    aligner = _Aligner(misaligned == "expand")
    y = [aligner.labels(number, text, tidy[number], *places[number].T.tolist()) for number, text in enumerate(texts)]
    slips = sorted(aligner.slips.values(), key=lambda slip: (slip.number, slip.span))
    if misaligned == "error":
        refuse_slips(slips, texts, where)
    elif slips:
        total = sum(span[2] is not None for own in tidy for span in own)
        report_slips(slips, total, texts, where, _EFFECTS[misaligned])
    return y


class _Aligner:
    """Labels the tokens of one text after another, and gathers the first thing that is wrong with each span."""

    def __init__(self, expands: bool) -> None:
        self._expands = expands
        self.slips: dict[tuple[int, CharacterSpan], Slip] = {}

    def labels(self, number: int, text: str, spans: list[CharacterSpan], starts: list[int], ends: list[int]) -> Any:
        labels: list[str | None] = ["O"] * len(starts)
        runs: Sequence[tuple[Any, ...]] | None = _clean_runs(spans, starts, ends)
        if runs is None:
            self._number, self._text, self._starts, self._ends = number, text, starts, ends
            runs = self._settled_runs(spans)
        for first, stop, label, _ in runs:
            labels[first:stop] = (
                [f"B-{label}", *[f"I-{label}"] * (stop - first - 1)] if label else [None] * (stop - first)
            )
        return labels

    def _settled_runs(self, spans: list[CharacterSpan]) -> list[_Run]:
        """The runs of unknown labels, and then those of the spans that can be learnt, which may lie within them."""
        runs, known = [self._run(span) for span in spans], []
        for group in _overlapping([run for run in runs if run.span[2] and run.first < run.stop]):
            if (winner := group[0] if len(group) == 1 else self._winner(group)) and winner.label:
                known.append(winner)
            else:
                runs.append(_Run(group[0].first, max(run.stop for run in group), None, group[0].span))
        return [run for run in runs if run.label is None] + known

    def _note(self, span: CharacterSpan, problem: str, doubts_offsets: bool) -> None:
        self.slips.setdefault((self._number, span), Slip(self._number, span, problem, doubts_offsets))

    def _touched(self, start: int, end: int) -> tuple[int, int]:
        first = bisect.bisect_right(self._ends, start)
        return first, max(first, bisect.bisect_left(self._starts, end)) if start < end else first

    def _run(self, span: CharacterSpan) -> _Run:
        (start, end, label), text, starts, ends = span, self._text, self._starts, self._ends
        first, stop = self._touched(start, end)
        if label is None:
            return _Run(first, stop, None, span)
        if problem := fault_in_text(text, span):
            self._note(span, problem, True)
            return _Run(*self._touched(*_with_saved_text(text, span)), None, (start, end, None))
        if type(span) is NotedSpan and span.has_gaps:
            self._note(span, "is in pieces, with other words between them", False)
            return _Run(first, stop, None, (start, end, None))
        if first == stop or starts[first] != start or ends[stop - 1] != end:
            cut = [text[starts[t] : ends[t]] for t in range(first, stop) if starts[t] < start or ends[t] > end]
            self._note(span, f"cuts the token {cut[0]!r:.40}" if cut else "has an edge in no token", not self._expands)
            return _Run(first, stop, label if self._expands else None, span)
        return _Run(first, stop, label, span)

    def _winner(self, group: list[_Run]) -> _Run | None:
        """Note a group of overlapping spans. If spans expand, the one that holds all the others is kept."""
        outer = reach = group[0]
        holds_all = all(run.stop <= outer.stop and (run[:2] != outer[:2] or run.label == outer.label) for run in group)
        wins = self._expands and holds_all
        if not wins:
            self._note(outer.span, f"overlaps {span_name(self._text, group[1].span)}", False)
        for run in group[1:]:
            self._note(run.span, f"overlaps {span_name(self._text, reach.span)}", False)
            reach = run if run.stop > reach.stop else reach
        return outer if wins else None


def _clean_runs(spans: list[CharacterSpan], starts: list[int], ends: list[int]) -> list[tuple[Any, ...]] | None:
    """The run of each span if, as is usual, each is made of whole tokens and stands alone. Otherwise None."""
    runs, stop = [], 0
    for span in spans:
        first = bisect.bisect_left(starts, span[0], stop)
        stop = bisect.bisect_right(ends, span[1], first)
        if first == stop or starts[first] != span[0] or ends[stop - 1] != span[1] or type(span) is NotedSpan:
            return None
        runs.append((first, stop, span[2], span))
    return runs


def _overlapping(runs: list[_Run]) -> Iterator[list[_Run]]:
    """The runs in groups that share no token with each other. Of those that start a group, the longest is first."""
    group: list[_Run] = []
    reach = 0
    for run in sorted(runs, key=lambda run: (run.first, -run.stop)):
        if group and run.first >= reach:
            yield group
            group = []
        group.append(run)
        reach = max(reach, run.stop)
    if group:
        yield group


def _with_saved_text(text: str, span: CharacterSpan) -> tuple[int, int]:
    """A span's offsets, widened to take in the text that was saved with it, if that stands nearby."""
    start, end, _ = span
    saved = getattr(span, "saved", None)
    at = text.find(saved, max(start - _FURTHEST_SHIFT, 0), max(end, 0) + _FURTHEST_SHIFT) if saved else -1
    return (start, end) if saved is None or at < 0 else (min(start, at), max(end, at + len(saved)))
