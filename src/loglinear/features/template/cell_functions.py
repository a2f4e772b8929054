"""The functions that a template can apply to a cell, as in `%x[0,0|lower|suffix:3]`."""

import functools
import operator
import re
import string
import unicodedata
from collections.abc import Callable

from loglinear.features.template.wapiti_regex import wapiti_match, wapiti_test
from loglinear.text.scripts import letter_class

CellFunction = Callable[[str], str]

_NUMERALS = frozenset("〇○零一二三四五六七八九十百千万亿两萬億兩")
_REPEATS = re.compile(r"(.)\1+", re.DOTALL)


class _LazyTranslation(dict[int, str]):
    """A table for `str.translate` that classifies each character when it first meets it."""

    def __init__(self, classify: CellFunction) -> None:
        self._classify = classify

    def __missing__(self, code: int) -> str:
        self[code] = found = self._classify(chr(code))
        return found


def _character_shape(character: str) -> str:
    if character.isdigit():
        return "d"
    if character.isalpha():
        return "X" if character.isupper() else "x" if character.islower() else "a"
    return "" if unicodedata.category(character) == "Mn" else character


def _character_class(character: str) -> str:
    if character in _NUMERALS:
        return "n"
    category = unicodedata.category(character)
    if category == "Lo":
        return letter_class(character)
    return {"L": "l", "N": "d", "P": "p", "Z": "_"}.get(category[0], "s")


_SHAPES, _CLASSES = _LazyTranslation(_character_shape), _LazyTranslation(_character_class)


_without_repeats = functools.partial(_REPEATS.sub, r"\1")
_cached_without_repeats = functools.lru_cache(4096)(_without_repeats)


def _shape(cell: str) -> str:
    """The cell's pattern without repeats. Only short patterns are cached, which bounds the cache's memory."""
    pattern = cell.translate(_SHAPES)
    return _cached_without_repeats(pattern) if len(pattern) < 100 else _without_repeats(pattern)


def _prefix(size: str) -> CellFunction:
    return operator.itemgetter(slice(_parse_length(size)))


def _suffix(size: str) -> CellFunction:
    return operator.itemgetter(slice(-_parse_length(size), None))


def _parse_length(size: str) -> int:
    if not size.isdecimal() or not int(size):
        raise ValueError(f"expected a length such as 3, not {size!r}")
    return int(size)


def _match(pattern: str) -> CellFunction:
    search = re.compile(pattern).search
    return lambda cell: found[0] if (found := search(cell)) else ""


def _test(pattern: str) -> CellFunction:
    search = re.compile(pattern).search
    return lambda cell: "true" if search(cell) else "false"


PLAIN: dict[str, CellFunction] = {
    "lower": str.lower,
    "ascii-lower": operator.methodcaller("translate", str.maketrans(string.ascii_uppercase, string.ascii_lowercase)),
    "nfkc": functools.partial(unicodedata.normalize, "NFKC"),
    "pattern": operator.methodcaller("translate", _SHAPES),
    "shape": _shape,
    "class": operator.methodcaller("translate", _CLASSES),
}
WITH_ARGUMENT: dict[str, Callable[[str], CellFunction]] = {
    "prefix": _prefix,
    "suffix": _suffix,
    "match": _match,
    "test": _test,
    "wapiti-match": wapiti_match,
    "wapiti-test": wapiti_test,
}


def cell_function(name: str, argument: str | None) -> CellFunction:
    if name not in PLAIN and name not in WITH_ARGUMENT:
        raise ValueError(f"there is no function {name!r}; there are {', '.join([*PLAIN, *WITH_ARGUMENT])}")
    if (argument is None) != (name in PLAIN):
        raise ValueError(f"{name} takes no argument" if name in PLAIN else f"{name} needs an argument after a colon")
    try:
        return PLAIN[name] if argument is None else WITH_ARGUMENT[name](argument)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"bad regular expression {argument!r}: {error}") from None
