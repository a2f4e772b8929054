"""Finding the entries of a long list among tokens, by fingerprint.

Entries and tokens both come as UTF-8 with a zero byte after each. A match is a run of tokens whose bytes, put
end to end, are an entry's. A Bloom filter of the entries' prefixes says when a run is not worth extending.

A fingerprint here is a polynomial in the bytes modulo 2⁶⁴, so that a run's fingerprint follows from two running totals.
"""

from typing import Any

import numpy as np

from loglinear.kernels.hash_table import empty_table, find_slot, home_slot
from loglinear.kernels.jit import jit
from loglinear.kernels.simd import prefetch

OUTSIDE, BEGIN, INSIDE, END, SINGLE = range(5)
_AHEAD = 12
_BASE = 0x2545F4914F6CDD1D
_WHOLE = 0x5851F42D4C957F2D  # Added to a fingerprint, it tells an entry from a prefix.


class Matcher:
    """An index of `count` entries."""

    def __init__(self, entries: np.ndarray, count: int) -> None:
        self._bits = np.zeros(1 << (len(entries) // 16 + 64).bit_length(), np.int64)
        self._slots = empty_table(count, columns=1)
        longest = _index(entries, self._bits, self._slots)
        self._powers = np.cumprod(np.array([1] + [_BASE] * longest, np.int64))

    def marks(self, tokens: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Each token's place in a match. From the left of each sequence, the longest match wins."""
        totals, marks = np.empty((starts[-1] + 2, 2), np.int64), np.zeros(starts[-1], np.uint8)
        _match(tokens, starts, self._bits, self._slots, self._powers, totals, marks)
        return marks


@jit(inline=True)
def _signature(key: int) -> Any:
    """The two bits that stand for a key in one 64-bit word of the Bloom filter."""
    scattered = np.uint64(key) * np.uint64(0xC2B2AE3D27D4EB4F)
    return 1 << np.int64(scattered >> np.uint64(58)) | 1 << (np.int64(scattered >> np.uint64(52)) & 63)


@jit(inline=True)
def _has(word: int, key: int) -> bool:
    return word & _signature(key) == _signature(key)


@jit
def _index(entries: np.ndarray, bits: np.ndarray, slots: np.ndarray) -> int:
    """Fill the Bloom filter `bits` and the hash table `slots`. Return the length of the longest entry."""
    fingerprint = length = longest = 0
    for byte in entries:
        if length:
            key = fingerprint if byte else fingerprint + _WHOLE
            bits[home_slot(bits, fingerprint)] |= _signature(key)
            if not byte:
                slots[find_slot(slots, key), 0] = key
        longest = max(longest, length)
        fingerprint, length = (fingerprint * _BASE + byte, length + 1) if byte else (0, 0)
    return longest


@jit(inline=True)
def _run(totals: np.ndarray, powers: np.ndarray, first: int, stop: int) -> Any:
    """The fingerprint of these tokens, if they are no longer than the longest entry."""
    a, b = np.uint64(first), np.uint64(stop)
    return totals[b, 0] - totals[a, 0] * powers[np.uint64(min(totals[b, 1] - totals[a, 1], len(powers) - 1))]


@jit
def _match(
    tokens: np.ndarray,
    starts: np.ndarray,
    bits: np.ndarray,
    slots: np.ndarray,
    powers: np.ndarray,
    totals: np.ndarray,
    marks: np.ndarray,
) -> None:
    """`totals[t]` gets the fingerprint and the length of all that comes before token t."""
    total = ended = totals[0, 0] = totals[0, 1] = 0
    for at in range(len(tokens)):  # A branch here would be mispredicted at the end of each token.
        totals[np.uint64(ended + 1), 0], totals[np.uint64(ended + 1), 1] = total, at - ended
        byte = tokens[at]
        total = total * (_BASE if byte else 1) + byte
        ended += byte == 0
    for sequence in range(len(starts) - 1):
        t, stop = starts[sequence], starts[sequence + 1]
        while t < stop:
            last = t - 1
            for u in range(t, stop if totals[t + 1, 1] > totals[t, 1] else t):
                if totals[u + 1, 1] - totals[t, 1] >= len(powers):
                    break
                fingerprint = _run(totals, powers, t, u + 1)
                word, key = bits[home_slot(bits, fingerprint)], fingerprint + _WHOLE
                if _has(word, key) and slots[find_slot(slots, key), 0] and totals[u + 1, 1] > totals[u, 1]:
                    last = u
                if not _has(word, fingerprint):
                    break
            for u in range(t, last + 1):
                marks[u] = SINGLE if last == t else BEGIN if u == t else END if u == last else INSIDE
            following = max(t, last) + 1
            for ahead in range(t + _AHEAD, min(following + _AHEAD, len(marks) - 2)):
                for size in range(1, 4):
                    prefetch(bits, home_slot(bits, _run(totals, powers, ahead, ahead + size)))
            t = following
