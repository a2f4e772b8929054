"""Splitting documents into the words or characters that n-grams are made of."""

import unicodedata
from typing import Any, NamedTuple

import numpy as np

from loglinear.kernels.jit import jit
from loglinear.kernels.strings import Strings
from loglinear.text.scripts import is_own_word

_SPACE, _LETTER, _UNSPACED, _SYMBOL = range(4)

# Classifying all of Unicode takes a second, so each page of code points is classified when it is first seen.
_PAGE = 256
_kinds = np.zeros(0x110000, np.uint8)
_classified = np.zeros(len(_kinds) // _PAGE, np.bool_)


class DocumentTokens(NamedTuple):
    """The tokens of some documents. Document d has those from `offsets[d]` to `offsets[d + 1]`."""

    strings: Strings
    offsets: np.ndarray
    attached: np.ndarray  # whether a token continues the one before it, with no space between


def split_words(documents: Strings) -> DocumentTokens:
    """Split into runs of letters and digits. Each symbol, and each letter of an unspaced script, is a word."""
    data = documents.data
    at, page = 0, 0
    while page >= 0:
        if not _classified[page]:
            _kinds[page * _PAGE : (page + 1) * _PAGE] = [_kind(page * _PAGE + k) for k in range(_PAGE)]
            _classified[page] = True
        at, page = _next_unclassified(data, at, _classified)
    out, ends = np.empty(len(data) + 1, np.uint8), np.empty(len(data) + 2, np.int64)
    offsets, attached = np.empty_like(documents.offsets), np.zeros(len(data) + 1, np.bool_)
    count = _words(*documents, _kinds, out, ends, offsets, attached)
    return DocumentTokens(Strings(out, ends[: count + 1]), offsets, attached[:count])


def split_characters(documents: Strings) -> DocumentTokens:
    starts = np.append(np.flatnonzero(documents.data & 0xC0 != 0x80), len(documents.data))
    offsets = np.searchsorted(starts, documents.offsets)
    return DocumentTokens(Strings(documents.data, starts), offsets, np.ones(len(starts) - 1, np.bool_))


def _kind(point: int) -> int:
    category = unicodedata.category(chr(point))
    if category[0] in "LMN" or point == ord("_"):
        return _UNSPACED if is_own_word(point) else _LETTER
    return _SYMBOL if category[0] in "PS" else _SPACE


@jit(inline=True)
def _decode(data: np.ndarray, at: int) -> tuple[Any, int]:
    """The code point that starts at `data[at]`, which must be valid UTF-8, and its size in bytes."""
    lead = np.int64(data[at])
    size = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    point = lead & (0x7F >> size)
    for k in range(1, size):
        point = point << 6 | np.int64(data[at + k] & 0x3F)
    return point, size


@jit
def _next_unclassified(data: np.ndarray, first: int, classified: np.ndarray) -> tuple[int, int]:
    """The position of the next character on an unclassified page, and that page, which is -1 if there is none."""
    for at in range(first, len(data)):
        if data[np.uint64(at)] >= 0xC0:
            page = _decode(data, at)[0] // _PAGE
            if not classified[page]:
                return at, page
    return len(data), -1


@jit
def _words(
    data: np.ndarray,
    bounds: np.ndarray,
    kinds: np.ndarray,
    out: np.ndarray,
    ends: np.ndarray,
    offsets: np.ndarray,
    attached: np.ndarray,
) -> int:
    """Return the number of words. `ends[count]` and `out[used]` are always written, so that ASCII needs no branch."""
    count = used = offsets[0] = 0
    for document in range(len(bounds) - 1):
        at, stop, before = bounds[document], bounds[document + 1], np.int64(_SPACE)
        while at < stop:
            byte = data[np.uint64(at)]
            ends[np.uint64(count)] = used
            if byte < 0x80:
                kind = np.int64(kinds[byte])
                out[np.uint64(used)] = byte
                used += kind != _SPACE
                at += 1
            else:
                point, size = _decode(data, at)
                kind = np.int64(kinds[point])
                attached[count] = kind == _UNSPACED and before == _UNSPACED
                if kind != _SPACE:
                    for k in range(size):
                        out[used + k] = data[at + k]
                    used += size
                at += size
            count += int((kind > _LETTER) | ((kind == _LETTER) & (before != _LETTER)))
            before = kind
        offsets[document + 1] = count
    ends[count] = used
    return count
