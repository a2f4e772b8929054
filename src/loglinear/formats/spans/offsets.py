"""Telling what a tool counted: characters, the UTF-16 units of a browser, or an earlier form of the text."""

import bisect
import enum
import re
import unicodedata

from loglinear.formats.spans.tools import Marked
from loglinear.text.tokenizer import Tokenizer

_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")
_LINE_END = re.compile(r"[\n\r]")


class Counting(enum.Enum):
    EITHER = "both ways give the same spans"
    CHARACTERS = "characters fit"
    UTF16 = "only UTF-16 units give the text that was saved with the spans"
    SEEMS_UTF16 = "only UTF-16 units fall on the edges of words"
    UNCLEAR = "the two ways differ, and nothing shows which is right"


def counting_of(text: str, spans: list[Marked]) -> Counting:
    """How a record's offsets were counted. It is an error if neither way gives the text saved with a span."""
    wrong = _misquoted(text, spans)
    try:
        converted = from_utf16(text, spans)
    except ValueError:
        converted = None
    if converted is None or converted == spans or _misquoted(text, converted):
        if wrong:
            raise ValueError(
                f"the span {wrong[:3]} was saved as {wrong.text!r:.60}, "
                f"but the text there is {text[wrong.start : wrong.end]!r:.60}"
            )
        return Counting.EITHER if converted == spans else Counting.CHARACTERS
    if wrong:
        return Counting.UTF16
    fits = [_on_edges(text, way) for way in (spans, converted)]
    if fits[0] == fits[1]:
        return Counting.UNCLEAR
    return Counting.CHARACTERS if fits[0] else Counting.SEEMS_UTF16


def as_annotated(text: str, spans: list[Marked]) -> str:
    """The text with its accents composed, or its CRLFs as LFs, if its spans fit only that."""
    composed = unicodedata.normalize("NFC", text)
    forms = dict.fromkeys([text, composed, text.replace("\r\n", "\n"), composed.replace("\r\n", "\n")])
    if len(forms) == 1:
        return text
    # A selection that took in a space beside its words would fit a shifted text by chance.
    if not _misquoted(text, spans) and _on_edges(text, [_trimmed(text, span) for span in spans]):
        return text
    return max(forms, key=lambda form: (not _misquoted(form, spans), _on_edges(form, spans)))


def _trimmed(text: str, span: Marked) -> Marked:
    covered = text[span.start : span.end]
    return span._replace(start=span.end - len(covered.lstrip()), end=span.start + len(covered.rstrip()))


def _on_edges(text: str, spans: list[Marked]) -> bool:
    """Whether every span starts and ends where a word does."""
    starts, ends = map(set, Tokenizer().cut([text]).places.T.tolist())
    return all(span.start in starts and span.end in ends for span in spans)


def from_utf16(text: str, spans: list[Marked]) -> list[Marked]:
    """The spans with UTF-16 offsets turned into characters. An offset inside a character is an error."""
    middles = [match.start() + before + 1 for before, match in enumerate(_TWO_UNITS.finditer(text))]

    def place(units: int) -> int:
        before = bisect.bisect_left(middles, units)
        if before < len(middles) and middles[before] == units:
            raise ValueError(f"the offset {units} is inside a character")
        return units - before

    return [span._replace(start=place(span.start), end=place(span.end)) for span in spans] if middles else spans


def _misquoted(text: str, spans: list[Marked]) -> Marked | None:
    quoted = ((span, span.text, text[span.start : span.end]) for span in spans if span.text is not None)
    return next((span for span, saved, found in quoted if not _same(saved, found)), None)


def _same(saved: str, found: str) -> bool:
    saved, found = (unicodedata.normalize("NFC", each) for each in (saved, found))
    # Label Studio saves a line end as a backslash and an n.
    return saved.strip() in (found.strip(), _LINE_END.sub(r"\\n", found).strip())
