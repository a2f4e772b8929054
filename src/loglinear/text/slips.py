"""Slips in annotation: spans that no tagger can learn as they stand, and the one summary that lists them."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

from loglinear.errors import InputError, InputWarning, LineBreak, Setting, listed_lines
from loglinear.text.spans import CharacterSpan, NotedSpan, text_name

_SLIPS_LISTED, _EXAMPLES_SHOWN = 50, 5
# People slip in about one span of a hundred. Offsets in another unit, or with an inclusive end, miss far more often.
_MOST_MISPLACED = 0.2


class SlipsFound(InputWarning):
    """The summary of the spans that do not fit their texts or tokens."""


class Slip(NamedTuple):
    """A span of the text that has this `number`, and what is wrong with it."""

    number: int
    span: CharacterSpan
    problem: str
    doubts_offsets: bool = True  # False for a span that may be just where it was meant, such as a nested one


def span_name(text: str, span: CharacterSpan) -> str:
    return f"the span {text[max(span[0], 0) : max(span[1], 0)]!r:.60} {span}"


def fault_in_text(text: str, span: CharacterSpan) -> str | None:
    """What is wrong with a tidy span whatever the tokens are, or None."""
    start, end, _ = span
    if start < 0 or start > len(text) or end > len(text):
        return f"lies outside the text of {len(text)} characters"
    if type(span) is NotedSpan and span.saved is not None:
        return f"was saved as {span.saved!r:.60}"
    if start >= end:
        return "covers nothing"
    return "covers only white space" if text[start].isspace() else None


def slip_lines(slips: list[Slip], texts: Sequence[str], where: Sequence[str] | None, most: int) -> list[object]:
    """The parts of a message that gives each of the first slips a line."""

    def line(slip: Slip) -> InputError:
        own_line = f", line {number}" if (number := getattr(slip.span, "line", None)) else ""
        name = span_name(texts[slip.number], slip.span)
        return InputError(text_name(slip.number, where), f"{own_line}: {name} {slip.problem}")

    return listed_lines(list(map(line, slips[:most])), most, len(slips))


def refuse_slips(slips: list[Slip], texts: Sequence[str], where: Sequence[str] | None) -> None:
    """Raise an error that lists the slips, if there are any."""
    if slips:
        raise InputError(*slip_lines(slips, texts, where, _SLIPS_LISTED))


def report_slips(slips: list[Slip], total: int, texts: Sequence[str], where: Sequence[str] | None, effect: str) -> None:
    """Warn once of the slips among `total` spans and of their `effect`, or refuse if the offsets must be wrong."""
    misplaced = [slip for slip in slips if slip.doubts_offsets]
    if len(misplaced) > 1 + _MOST_MISPLACED * total:
        raise InputError(
            f"{len(misplaced):,} of {total:,} spans do not fit their texts, so the offsets must be wrong. A span runs "
            "from its first character, counting from 0, to just after its last. If a file counts in other units, give ",
            Setting("offsets"),
            ". If spans are meant to cut words, give a ",
            Setting("tokenizer"),
            " that cuts there, or ",
            Setting("misaligned", "expand"),
            ".",
            LineBreak(),
            *slip_lines(misplaced, texts, where, _EXAMPLES_SHOWN),
        )
    if slips:
        summary = f"{len(slips):,} of {total:,} spans {'does' if len(slips) == 1 else 'do'} not fit; {effect}:"
        warnings.warn(SlipsFound(summary, LineBreak(), *slip_lines(slips, texts, where, _SLIPS_LISTED)), stacklevel=3)


def check_gold_spans(texts: Sequence[str], spans: Sequence[list[CharacterSpan]], where: Sequence[str] | None) -> None:
    """Report the tidy spans that are to be scored, but that are not where their texts have words."""
    slips = [
        Slip(number, span, problem)
        for number, (text, own) in enumerate(zip(texts, spans, strict=True))
        for span in own
        if span[2] is not None and (problem := fault_in_text(text, span))
    ]
    report_slips(slips, sum(map(len, spans)), texts, where, "each is scored as it was given")
