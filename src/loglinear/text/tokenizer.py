"""Splitting texts into tokens, and recording where each token stands in its text."""

import itertools
import numbers
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from loglinear.errors import InputError, Setting
from loglinear.kernels.jit import jit
from loglinear.kernels.offsets import offsets_of, split
from loglinear.text.characters import CODE_POINTS, code_points, text_of
from loglinear.text.scripts import is_own_token

_UNSEEN, _SPACE, _LETTER, _DIGIT, _SINGLE, _PUNCTUATION, _SYMBOL, _FLAG, _MARK, _JOINER = range(10)
# The kind of each code point, filled in when it is first seen. Threads that race here write the same value.
_KINDS = np.zeros(CODE_POINTS, np.uint8)

# Characters with these Unicode names belong to the character before them, as combining marks do.
_ATTACHED = re.compile(
    r"EMOJI MODIFIER|TAG |CANCEL TAG|SOFT HYPHEN|ZERO WIDTH NON-JOINER|HANGUL J[UO]NGSEONG"
    r"|HALFWIDTH KATAKANA (SEMI-)?VOICED"
)


class Tokens(NamedTuple):
    """The tokens of some texts. Text i has `words[starts[i] : starts[i + 1]]`."""

    words: list[str]
    starts: np.ndarray
    places: np.ndarray  # each token's (start, end) in its own text

    def sequences(self) -> list[list[str]]:
        return [self.words] if len(self.starts) == 2 else split(self.words, self.starts)


class Tokenizer:
    """Splits texts into tokens: by default runs of letters, runs of digits, and single other characters.

    In scripts written without spaces each letter is a token. Combining marks and emoji sequences stay whole.
    Punctuation and symbols that touch nothing on their left are spelled with a space before them, so that a model can
    tell a dash from a hyphen. If `pattern` is a regular expression, the tokens are its matches instead. It may
    also be a function that gives a text's tokens in order, as strings or as (start, end).

    >>> Tokenizer()("12B Rue d'Été - 北京")
    ['12', 'B', 'Rue', 'd', "'", 'Été', ' -', '北', '京']
    >>> Tokenizer(r"[^\\s,]+")("12B Rue d'Été, 北京")
    ['12B', 'Rue', "d'Été", '北京']
    """

    def __init__(self, pattern: Any = None, flags: int = 0) -> None:
        self.function: Callable[[str], Iterable[Any]] | None = None
        if callable(pattern):
            self.function, pattern = pattern, None
        if pattern is not None and not isinstance(getattr(pattern, "pattern", pattern), str):
            kinds = "a regular expression, a function or None"
            raise InputError(Setting("tokenizer"), f" must be {kinds}, not {pattern!r:.60}")
        try:
            self.pattern = None if pattern is None else re.compile(pattern, flags)
        except (re.error, TypeError) as error:
            raise InputError(Setting("tokenizer", pattern), f" is not a regular expression: {error}") from None

    @classmethod
    def of(cls, tokenizer: Any) -> Self:
        """The tokenizer for any value of an estimator's `tokenizer` parameter."""
        return tokenizer if isinstance(tokenizer, cls) else cls(tokenizer)

    @property
    def parameter(self) -> Any:
        """The value of an estimator's `tokenizer` parameter that gives this tokenizer."""
        return self.function or self.pattern

    def __call__(self, text: str) -> list[str]:
        return self.cut([text]).words

    def cut(self, texts: list[str]) -> Tokens:
        if self.function:
            return _by_function(texts, self.function)
        return _by_kinds(texts) if self.pattern is None else _by_pattern(texts, self.pattern)

    def state(self) -> dict[str, Any]:
        """The constructor's arguments. Of a function, which is never saved, there is only the name."""
        if self.function:
            return {"function": getattr(self.function, "__name__", type(self.function).__name__)}
        return {} if self.pattern is None else {"pattern": self.pattern.pattern, "flags": self.pattern.flags}

    def __repr__(self) -> str:
        return f"Tokenizer({'' if self.parameter is None else repr(self.parameter)})"


def _by_pattern(texts: list[str], pattern: re.Pattern[str]) -> Tokens:
    found = [[match for match in pattern.finditer(text) if match[0]] for text in texts]
    matches = list(itertools.chain.from_iterable(found))
    places = np.fromiter(itertools.chain.from_iterable(map(re.Match.span, matches)), np.int64)
    return Tokens(list(map(re.Match.group, matches)), offsets_of(list(map(len, found))), places.reshape(-1, 2))


def _by_function(texts: list[str], function: Callable[[str], Iterable[Any]]) -> Tokens:
    found = [_places_in(text, function(text)) for text in texts]
    words = [text[start:end] for text, own in zip(texts, found, strict=True) for start, end in own]
    places = np.array(list(itertools.chain.from_iterable(found)), np.int64).reshape(-1, 2)
    return Tokens(words, offsets_of(list(map(len, found))), places)


def _places_in(text: str, tokens: Any) -> list[tuple[int, int]]:
    """The (start, end) of each token that a function gave for the text. Tokens of white space are left out."""
    if isinstance(tokens, str) or not isinstance(tokens, Iterable):
        raise InputError(Setting("tokenizer"), f" must return a list of tokens, not {tokens!r:.60}")
    places, done = [], 0
    for token in tokens:
        if isinstance(token, str):
            start = text.find(token, done)
            end = start + len(token)
        elif isinstance(token, tuple | list) and [isinstance(at, numbers.Integral) for at in token] == [True, True]:
            start, end = token
        else:
            raise InputError(
                Setting("tokenizer"), f" must give each token as a string or (start, end), not {token!r:.60}"
            )
        if not done <= start <= end <= len(text):
            problem = f" gave the token {token!r:.40}, which is not in the rest of the text, {text[done:]!r:.60}"
            raise InputError(Setting("tokenizer"), problem, "; if it changes the spelling, let it give (start, end)")
        if text[start:end].strip():
            places.append((start, done := end))
    return places


def _by_kinds(texts: list[str]) -> Tokens:
    codes = code_points("".join(texts))
    lengths = np.array(list(map(len, texts)), np.int64)
    starts, places = np.empty(len(texts) + 1, np.int64), np.empty((len(codes), 2), np.int64)
    spaced = np.empty(3 * len(codes), np.uint32)
    while (size := _cut(codes, lengths, _KINDS, starts, places, spaced)) < 0:
        for code in np.unique(codes[_KINDS[codes] == _UNSEEN]).tolist():
            _KINDS[code] = _kind(chr(code))
    # One `split` makes the strings several times faster than a slice for each.
    words = text_of(spaced[1:size]).split("\n") if size else []
    return Tokens(words, starts, places[: len(words)])


def _kind(character: str) -> int:
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if character.isspace():
        return _SPACE
    if name == "ZERO WIDTH JOINER":
        return _JOINER
    if category[0] == "M" or _ATTACHED.match(name):
        return _MARK
    if category[0] == "L":
        return _SINGLE if is_own_token(character) else _LETTER
    if name.startswith("REGIONAL INDICATOR"):
        return _FLAG
    # An emoji that is newer than Python's tables is unassigned in them.
    return _DIGIT if category == "Nd" else _SYMBOL if category in ("So", "Sm", "Cn") else _PUNCTUATION


@jit
def _cut(
    codes: np.ndarray,
    lengths: np.ndarray,
    kinds: np.ndarray,
    starts: np.ndarray,
    places: np.ndarray,
    spaced: np.ndarray,
) -> int:
    """Write a newline and each token to `spaced`. Return the size written, or -1 at a character of unknown kind."""
    tokens = used = first = starts[0] = 0
    for text in range(len(lengths)):
        wanted = previous = _SPACE  # `wanted` is the kind that would extend the present token.
        for at in range(lengths[text]):
            code = codes[first + at]
            kind: Any = np.int64(kinds[code])
            if kind == _UNSEEN:
                return -1
            if kind != _SPACE:
                joined = kind >= _MARK or kind == wanted or (kind == _SYMBOL and previous == _JOINER)
                if previous == _SPACE or not joined:
                    places[tokens, 0], spaced[used] = at, ord("\n")
                    tokens += 1
                    used += 1
                    if previous == _SPACE and kind in (_PUNCTUATION, _SYMBOL):
                        spaced[used] = ord(" ")
                        used += 1
                    wanted = kind if kind in (_LETTER, _DIGIT, _FLAG) else _SPACE
                elif kind == _FLAG:  # Two regional indicators make one flag.
                    wanted = _SPACE
                places[tokens - 1, 1], spaced[used] = at + 1, code
                used += 1
            previous = kind
        first += lengths[text]
        starts[text + 1] = tokens
    return used
