"""Finding where the lines, paragraphs and sentences of a text start. Each result is a position in the text."""

import re
from collections.abc import Container, Iterator

SEPARATOR = "\0"  # No rule looks past this, so texts that it joins can be searched at once.

_CLOSERS = "\"'”’»›)\\]」』）"
_OPENERS = "\"'“‘„«‹(¿¡["
_SPACED_STOPS, _UNSPACED_STOPS = ".!?…؟।۔።", "。！？"
_NOT_AN_INITIAL = r"(?<!\b[A-Z]\.)"  # This spares most short texts the slower checks.
_SPACED_START = rf"\s++(?=[{_OPENERS}\s]*+[^\0a-z,;:.{_CLOSERS}])"
_UNSPACED_START = rf"\s*+(?=[^\0{_UNSPACED_STOPS}])"
# A pattern that opens with a literal is found many times faster than one that opens with a set.
_STOPS = {
    stop: re.compile(rf"{re.escape(stop)}{_NOT_AN_INITIAL}[{_CLOSERS}]*+{start}")
    for stops, start in ((_SPACED_STOPS, _SPACED_START), (_UNSPACED_STOPS, _UNSPACED_START))
    for stop in stops
}
_ASCII_STOPS = [stop for stop in _STOPS if stop.isascii()]
_ENDS_IN_STOP = re.compile(rf"[{_SPACED_STOPS}{_UNSPACED_STOPS}][{_CLOSERS}\s]*\Z")
_LINE_BREAK = re.compile(r"\n\s*")
_DOTTED_WORD = re.compile(r"[\w.]*")
_INITIALS = re.compile(r"[^\W\d]|(?:[^\W\d]{1,2}\.)+[^\W\d]")
_LONGEST_WORD = 30
_NARROWEST_WRAP, _WIDEST_WRAP = 40, 120

# These are followed by a name or a number far more often than they end a sentence.
_ABBREVIATIONS = """
Mr Mrs Ms Messrs Dr Prof Rev Fr Hon Pres Gov Sen Rep Gen Col Maj Capt Lt Sgt Adm St Ste Mt Ft No Nos Vol Fig Eq Art
Jan Feb Aug Sep Sept Oct Nov Dec vs cf pp ca approx Sr Sra Srta Dra Dña Mme Mlle Hr Nr Sig Dott
"""
ABBREVIATIONS = frozenset(_ABBREVIATIONS.split())


def with_plain_line_breaks(text: str) -> str:
    """The text, of the same length, with a newline for every kind of line break."""
    if "\r" in text:
        text = text.replace("\r\n", " \n").replace("\r", "\n")
    return text.replace("\f", "\n").replace("\u2028", "\n").replace("\u2029", "\n")


def line_starts(text: str) -> tuple[list[int], list[int]]:
    """The starts of all lines but the first, and of those that follow a blank line. Indentation is passed over.

    >>> line_starts("a\\n b\\n\\nc")
    ([3, 6], [6])
    """
    breaks = list(_LINE_BREAK.finditer(text))
    return [each.end() for each in breaks], [each.end() for each in breaks if each[0].count("\n") > 1]


def starts_after_stops(text: str, abbreviations: Container[str] = ()) -> list[tuple[int, str]]:
    """The starts of sentences that follow a full stop or the like, in no order, each with the word before a full stop.

    >>> starts_after_stops("Dr. J. Li left. Why? he asked.")
    [(16, 'left')]
    """
    found = []
    for stop in _ASCII_STOPS if text.isascii() else _STOPS:
        for match in _STOPS[stop].finditer(text) if stop in text else ():
            word = _word_before(text, match.start()) if stop == "." else ""
            if word in ABBREVIATIONS or word in abbreviations or _INITIALS.fullmatch(word):
                continue
            first = match.start() - len(word)
            numbers_an_item = word[:1].isdigit() and text[max(first - 1, 0) : first] in ("", "\n", SEPARATOR)
            if not numbers_an_item and not (stop in _SPACED_STOPS and text[match.end()].islower()):
                found.append((match.end(), word))
    return found


def _word_before(text: str, stop: int) -> str:
    backwards = text[max(stop - _LONGEST_WORD, 0) : stop][::-1]
    return _DOTTED_WORD.match(backwards)[0][::-1]  # type: ignore[index]


def starts_after_line_breaks(text: str) -> Iterator[int]:
    """The starts of the lines that begin a sentence, unlike those that go on with one that was wrapped.

    >>> list(starts_after_line_breaks("NEWS\\nA line that is as long as any here ends in New\\nYork."))
    [5]
    """
    lines = [line.rstrip() for line in text.split("\n")]
    # A few longer lines, such as those with a link, do not show that the text is not wrapped.
    lengths = sorted(filter(None, map(len, lines)), reverse=True)
    # Lines of which none opens in lower case or ends a sentence are a list, however even their lengths.
    is_prose = any(line.lstrip()[:1].islower() or ends_like_a_sentence(line) for line in lines)
    width = lengths[len(lengths) // 10] if is_prose else 0
    number = 0
    for line_break in _LINE_BREAK.finditer(text):
        count = line_break[0].count("\n")
        if count > 1 or not _is_wrapped(lines[number], lines[number + 1].lstrip(), width):
            yield line_break.end()
        number += count


def _is_wrapped(line: str, following: str, width: int) -> bool:
    is_full = len(line) + 1 + len(following.partition(" ")[0]) >= 0.9 * width
    if following.lstrip(_OPENERS)[:1].islower():
        return len(line) >= _NARROWEST_WRAP or (is_full and line != line.lower())
    return is_full and _NARROWEST_WRAP <= width <= _WIDEST_WRAP


def ends_like_a_sentence(text: str) -> bool:
    return _ENDS_IN_STOP.search(text[-_LONGEST_WORD:]) is not None
