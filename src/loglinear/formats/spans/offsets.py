"""Telling what a tool counted: characters, the UTF-16 units of a browser, or an earlier form of the text."""

import bisect
import itertools
import unicodedata
import warnings
from collections.abc import Callable
from typing import NamedTuple

from loglinear.errors import InputError, InputWarning, Setting
from loglinear.formats.spans.records import Annotated
from loglinear.formats.spans.units import TWO_UNITS, Conversion, cluster_edges, is_plain, to_characters
from loglinear.text.spans import Marked, same_words
from loglinear.text.tokenizer import Tokenizer

Edit = Callable[[str], str]

# Each undoes a change that saving a text may have made after it was annotated.
_EDITS: tuple[Edit, ...] = (
    lambda text: unicodedata.normalize("NFC", text),
    lambda text: text.replace("\r\n", "\n"),
    lambda text: text.replace("\ufeff", ""),
)


class _Fit(NamedTuple):
    """How many spans cover the text that was saved with them, how many whole words, and how many with no space."""

    quoted: int
    on_words: int
    exact: int


class _Doubt(NamedTuple):
    """A record whose spans are these if it counts characters, and others if it counts UTF-16 units."""

    record: Annotated
    spans: tuple[list[Marked], list[Marked]]
    fits: tuple[_Fit, _Fit]


def warn_of(places: list[str], *what: object) -> None:
    """Give one warning for all the `places`, if there are any."""
    if places:
        others = f" and {len(places) - 1:,} more" if len(places) > 1 else ""
        warnings.warn(InputWarning(f"{places[0]}{others}: ", *what), stacklevel=4)


def count_in_characters(records: list[Annotated], unit: str | None) -> None:
    """Make the spans of one file's records count characters. If their `unit` is None, the records must show it."""
    doubts = []
    for record in records:
        text, given = record.text, record.spans
        if not given or is_plain(text):
            continue
        record.spans = _placed(text, given, unit or "characters")
        if unit is None and TWO_UNITS.search(text) and (other := _placed(text, given, "utf-16")) != record.spans:
            doubts.append(_Doubt(record, (record.spans, other), (_fit(text, record.spans), _fit(text, other))))
    # One tool wrote the file, so the records that show how it counts speak for those that do not.
    vote = sum(_leaning(*doubt.fits, 2) for doubt in doubts) or sum(_leaning(*doubt.fits, 3) for doubt in doubts)
    guessed = []
    for doubt in doubts:
        if (_leaning(*doubt.fits, 2) or vote or _tools_leaning(doubt)) > 0:
            doubt.record.spans = doubt.spans[1]
            guessed += [doubt.record.where] * (not _leaning(*doubt.fits, 1))
    remedy = "; ", Setting("offsets"), " settles the unit"
    warn_of(guessed, "read as counting UTF-16 units, in which an emoji is two", *remedy)


def _leaning(characters: _Fit, utf16: _Fit, tests: int) -> int:
    """1 if UTF-16 units do better in the first `tests` of a fit, -1 if characters do, and otherwise 0."""
    return (utf16[:tests] > characters[:tests]) - (utf16[:tests] < characters[:tests])


def _tools_leaning(doubt: _Doubt) -> int:
    """What to assume if nothing in a file shows its unit. Of the tools, only doccano counts as a browser does."""
    record, fit = doubt.record, doubt.fits[0]
    if record.tool is None and not fit.quoted and fit.on_words == len(record.spans):
        first, other = next(pair for pair in zip(*doubt.spans, strict=True) if pair[0] != pair[1])
        raise InputError(
            f"{record.where}: nothing shows whether an emoji counts as one or as two; give ",
            Setting("offsets", "characters"),
            f" if the span is {record.text[first.start : first.end]!r:.40}, or ",
            Setting("offsets", "utf-16"),
            f" if it is {record.text[other.start : other.end]!r:.40}",
        )
    return 1 if record.tool == "doccano" else -1


def _moved(spans: list[Marked], place: Conversion) -> list[Marked]:
    return spans if place is int else [Marked(place(span[0]), place(span[1]), *span[2:]) for span in spans]


def _placed(text: str, spans: list[Marked], unit: str) -> list[Marked]:
    """The spans in characters of the text, though they may have been counted in the form of it that they fit best."""
    best = _moved(spans, to_characters(text, unit))
    if not (edits := [edit for edit in _EDITS if edit(text) != text]):
        return best
    # A selection that took in a space beside its words would fit a shifted text by chance, so `exact` is not used.
    fit = _fit(text, best)[:2]
    for chosen in (each for count in range(len(edits)) for each in itertools.combinations(edits, count + 1)):
        if fit == (sum(span.text is not None for span in spans), len(spans)):
            break
        form = _edited(text, chosen)
        in_form = _moved(spans, to_characters(form, unit))
        if (own := _fit(form, in_form)[:2]) > fit:
            best, fit = _moved(in_form, _before_edits(text, chosen)), own
    return best


def _edited(text: str, edits: tuple[Edit, ...]) -> str:
    for edit in edits:
        text = edit(text)
    return text


def _before_edits(text: str, edits: tuple[Edit, ...]) -> Conversion:
    """The function that turns an offset in the edited text into one in `text`. No edit reaches across clusters."""
    edges = cluster_edges(text)
    clusters = [text[start:end] for start, end in itertools.pairwise(edges)]
    lengths = {cluster: len(_edited(cluster, edits)) for cluster in set(clusters)}
    edited = list(itertools.accumulate(map(lengths.__getitem__, clusters), initial=0))

    def place(offset: int) -> int:
        cluster = max(bisect.bisect_right(edited, offset) - 1, 0)
        return edges[cluster] + offset - edited[cluster]

    return place


def _fit(text: str, spans: list[Marked]) -> _Fit:
    starts, ends = map(set, Tokenizer().cut([text]).places.T.tolist())
    quoted = on_words = exact = 0
    for start, end, _, saved, *_ in spans:
        if 0 <= start < end <= len(text):
            covered = text[start:end]
            quoted += saved is not None and same_words(saved, covered)
            words = covered.strip()
            on_words += bool(words) and end - len(covered.lstrip()) in starts and start + len(covered.rstrip()) in ends
            exact += start in starts and end in ends
    return _Fit(quoted, on_words, exact)
