"""The units in which tools count offsets: characters as Python does, UTF-16 units, or grapheme clusters."""

import bisect
import re
from collections.abc import Callable

from loglinear.errors import check_choice

UNITS = ("characters", "utf-16", "graphemes")
TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")
# doccano follows Unicode 10, in which each consonant of an Indic conjunct begins a cluster. Later versions join them.
_CONJUNCT = r"(?<=[\p{M}\u200d])(?=\p{L})\p{Grapheme_Cluster_Break=Other}"

Conversion = Callable[[int], int]


def check_unit(unit: str | None) -> None:
    if unit is not None:
        check_choice("offsets", unit, *UNITS)


def cluster_edges(text: str) -> list[int]:
    """Where each grapheme cluster starts, and where the last ends."""
    import regex

    starts = {match.start() for pattern in (r"\X", _CONJUNCT) for match in regex.finditer(pattern, text)}
    return [*sorted(starts), len(text)]


def is_plain(text: str) -> bool:
    """Whether every way of counting surely gives the same offsets."""
    return text.isascii() and "\r" not in text


def to_characters(text: str, unit: str) -> Conversion:
    """The function that turns an offset in `unit` into one in characters. One outside the text stays outside."""
    if unit == "characters" or is_plain(text):
        return int
    if unit == "utf-16":
        middles = [match.start() + before + 1 for before, match in enumerate(TWO_UNITS.finditer(text))]
        return lambda offset: offset - bisect.bisect_left(middles, offset)
    edges = cluster_edges(text)
    last = len(edges) - 1
    return lambda offset: offset if offset < 0 else edges[min(offset, last)] + max(offset - last, 0)


def from_characters(text: str, unit: str) -> Conversion:
    """The function that turns an offset in characters into one in `unit`."""
    if unit == "characters" or is_plain(text):
        return int
    if unit == "utf-16":
        wide = [match.start() for match in TWO_UNITS.finditer(text)]
        return lambda offset: offset + bisect.bisect_left(wide, offset)
    edges = cluster_edges(text)
    return lambda offset: bisect.bisect_left(edges, offset)
