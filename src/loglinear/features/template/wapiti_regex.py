"""Wapiti's regular expressions. They work on bytes, `?` takes the longest match and `*` the shortest."""

import itertools
import re
from collections.abc import Callable

from loglinear.kernels.strings import to_bytes

_ATOM = re.compile(rb"(\$\Z)|(\\.|[^\\*?])([*?]?)|.", re.DOTALL)
_CLASSES = {
    b"a": rb"A-Za-z",
    b"d": rb"0-9",
    b"l": rb"a-z",
    b"u": rb"A-Z",
    b"p": rb"!-/:-@\[-`{-~",
    b"s": rb"\s",
    b"w": rb"0-9A-Za-z",
}
# With more stars or question marks than these, backtracking could take very long.
_FEW_STARS, _FEW_OPTIONS = 1, 8


class _Expression:
    def __init__(self, source: str) -> None:
        self._from_start, self._to_end = source.startswith("^"), False
        atoms = []
        for end, atom, repeat in _ATOM.findall(to_bytes(source.removeprefix("^"))):
            if not end and not atom:
                raise ValueError(f"in {source!r}, a * or ? has nothing to repeat")
            self._to_end = bool(end)
            atoms += [(_in_python(atom), repeat)] if atom else []
        repeats = [repeat for _, repeat in atoms]
        overruns = any(a == b"?" != b for a, b in itertools.pairwise(repeats))
        self._search = None
        if not overruns and repeats.count(b"*") <= _FEW_STARS and repeats.count(b"?") <= _FEW_OPTIONS:
            body = b"".join(atom + repeat.replace(b"*", b"*?") for atom, repeat in atoms)
            self._search = re.compile(b"^" * self._from_start + body + rb"\Z" * self._to_end, re.DOTALL).search
        self._atoms = [(re.compile(atom, re.DOTALL).match, repeat) for atom, repeat in atoms]

    def find(self, text: bytes) -> bytes | None:
        if self._search:
            return found[0] if (found := self._search(text)) else None
        return self._find_by_table(text)

    def _find_by_table(self, text: bytes) -> bytes | None:
        """Match by dynamic programming: from the last atom back, whether the rest matches at each byte, and how far.

        When a `?` gives its byte back, Wapiti keeps what the failed attempt had counted, so the match comes
        out too long. Its models hold such matches, so we count in the same way.
        """
        rest = [(at == len(text) or not self._to_end, 0) for at in range(len(text) + 1)]
        for accepts, repeat in reversed(self._atoms):
            own = rest.copy()
            for at in range(len(text), -1, -1):
                if repeat == b"*" and rest[at][0]:
                    continue
                if accepts(text, at):
                    matches, length = (own if repeat == b"*" else rest)[at + 1]
                    given_back = repeat == b"?" and not matches
                    own[at] = (rest[at][0], rest[at][1] + length) if given_back else (matches, length + 1)
                elif repeat != b"?":
                    own[at] = False, 1
            rest = own
        starts = rest[:1] if self._from_start else rest
        return next((text[at : at + length] for at, (matches, length) in enumerate(starts) if matches), None)


def _in_python(atom: bytes) -> bytes:
    letter = atom[1:]
    if letter.lower() in _CLASSES:
        return b"[" + b"^" * letter.isupper() + _CLASSES[letter.lower()] + b"]"
    return atom if atom == b"." else re.escape(atom[-1:])


def wapiti_match(source: str) -> Callable[[str], str]:
    """A cell function that gives the first match. If that ends inside a character, the bytes become surrogates."""
    find = _Expression(source).find
    return lambda cell: (find(to_bytes(cell)) or b"").decode("utf-8", "surrogateescape")


def wapiti_test(source: str) -> Callable[[str], str]:
    find = _Expression(source).find
    return lambda cell: "false" if find(to_bytes(cell)) is None else "true"
