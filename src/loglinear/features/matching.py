"""Finding the entries of a long list among tokens, by fingerprint.

Entries and tokens both come as UTF-8 with a zero byte after each. A match is a run of tokens whose bytes, put
end to end, are an entry's. A bit for each prefix of an entry says when a run is not worth extending.
"""

from typing import Any

import numpy as np

from loglinear.kernels.jit import jit
from loglinear.kernels.strings import BASE, extend, join, power_of_base
from loglinear.kernels.vector import prefetch

OUTSIDE, BEGIN, INSIDE, END, SINGLE = range(5)
_AHEAD = 12
_WHOLE = 1 << 61  # Above any fingerprint: it tells an entry from a prefix, and from a free slot.


class Matcher:
    def __init__(self, entries: np.ndarray, count: int) -> None:
        self._bits = np.zeros(1 << (len(entries) // 16 + 64).bit_length(), np.int64)
        self._slots = np.zeros(1 << (2 * count + 1).bit_length(), np.int64)
        self._longest = _index(entries, self._bits, self._slots)

    def marks(self, tokens: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Each token's place in a match. From the left of each sequence, the longest match wins."""
        pieces, marks = np.empty((starts[-1], 3), np.int64), np.zeros(starts[-1], np.uint8)
        _match(tokens, starts, self._bits, self._slots, self._longest, pieces, marks)
        return marks


@jit(inline=True)
def _home(table: np.ndarray, fingerprint: int) -> Any:
    scattered = np.uint64(fingerprint) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(30)
    return np.int64(scattered) & (len(table) - 1)


@jit(inline=True)
def _signature(key: int) -> Any:
    """Two of a word's 64 bits."""
    scattered = np.uint64(key) * np.uint64(0xC2B2AE3D27D4EB4F)
    return 1 << np.int64(scattered >> np.uint64(58)) | 1 << (np.int64(scattered >> np.uint64(52)) & 63)


@jit(inline=True)
def _has(word: int, key: int) -> bool:
    return word & _signature(key) == _signature(key)


@jit(inline=True)
def _slot(slots: np.ndarray, key: int) -> Any:
    slot = _home(slots, key)
    while slots[slot] and slots[slot] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@jit
def _index(entries: np.ndarray, bits: np.ndarray, slots: np.ndarray) -> int:
    """Returns the length of the longest entry."""
    fingerprint = length = longest = 0
    for byte in entries:
        if length:
            key = fingerprint if byte else fingerprint | _WHOLE
            bits[_home(bits, fingerprint)] |= _signature(key)
            if not byte:
                slots[_slot(slots, key)] = key
        longest = max(longest, length)
        fingerprint, length = (join(fingerprint, BASE, byte + 1), length + 1) if byte else (0, 0)
    return longest


@jit
def _match(
    tokens: np.ndarray,
    starts: np.ndarray,
    bits: np.ndarray,
    slots: np.ndarray,
    longest: int,
    pieces: np.ndarray,
    marks: np.ndarray,
) -> None:
    at = 0
    for t in range(len(pieces)):
        first = at
        while tokens[at]:
            at += 1
        pieces[t, 0], pieces[t, 1] = extend(0, tokens, first, at), power_of_base(at - first)
        pieces[t, 2] = at - first
        at += 1
    for sequence in range(len(starts) - 1):
        t, stop = starts[sequence], starts[sequence + 1]
        while t < stop:
            ahead = min(t + _AHEAD, len(pieces) - 1)
            prefetch(bits, _home(bits, pieces[ahead, 0]))
            prefetch(bits, _home(bits, join(pieces[ahead - 1, 0], pieces[ahead, 1], pieces[ahead, 0])))
            fingerprint = length = 0
            last = -1
            for u in range(t, stop if pieces[t, 2] else t):
                if not pieces[u, 2]:
                    continue
                fingerprint = join(fingerprint, pieces[u, 1], pieces[u, 0])
                length += pieces[u, 2]
                word, key = bits[_home(bits, fingerprint)], fingerprint | _WHOLE
                if _has(word, key) and slots[_slot(slots, key)]:
                    last = u
                if length >= longest or not _has(word, fingerprint):
                    break
            if last >= 0:
                for u in range(t, last):
                    marks[u] = BEGIN if u == t else INSIDE
                marks[last] = SINGLE if last == t else END
            t = max(t, last) + 1
