"""The n-grams of tokens, and how often each document has each."""

from typing import NamedTuple

import numpy as np

from loglinear.features.text_tokens import Tokens
from loglinear.features.vocabulary import Vocabulary
from loglinear.kernels.jit import jit
from loglinear.kernels.strings import Strings, to_bytes

_BLANK = ord(" ")


class Terms(NamedTuple):
    """Document d's distinct terms are the entries from `offsets[d]` to `offsets[d + 1]`."""

    offsets: np.ndarray
    fingerprints: np.ndarray
    counts: np.ndarray
    places: np.ndarray  # where in `strings` each is spelt
    strings: Strings

    def ids(self, vocabulary: Vocabulary, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        return vocabulary.ids_by_fingerprint(
            self.fingerprints[chosen], lambda new: self.strings.take(self.places[chosen][new])
        )


def terms_of(tokens: Tokens, sizes: tuple[int, int], prefix: str, pairs: bool) -> Terms:
    """N-grams of these sizes, named after `prefix`. With `pairs`, also any two attached tokens."""
    strings, bounds = tokens.strings, tokens.offsets
    if prefix or sizes != (1, 1) or tokens.attached.any():
        strings, bounds = _ngrams(tokens, sizes, prefix, pairs)
    fingerprints = strings.fingerprints()
    offsets, places, counts = np.empty_like(bounds), np.empty_like(fingerprints), np.empty(strings.size)
    slots = np.empty(4 * int((bounds[1:] - bounds[:-1]).max(initial=0)) + 4, np.int64)
    size = _count(bounds, fingerprints, slots, offsets, places, counts)
    return Terms(offsets, fingerprints[:size], counts[:size], places[:size], strings)


def _ngrams(tokens: Tokens, sizes: tuple[int, int], prefix: str, pairs: bool) -> tuple[Strings, np.ndarray]:
    head = np.frombuffer(to_bytes(prefix), np.uint8)
    count, length = tokens.strings.size, int(tokens.strings.offsets[-1])
    each = range(sizes[0], max(sizes[1], 2) + 1)
    data = np.empty(sum(each) * (length + count) + len(each) * count * len(head), np.uint8)
    ends, offsets = np.empty(len(each) * count + 1, np.int64), np.empty_like(tokens.offsets)
    size = _spell(*tokens.strings, tokens.offsets, tokens.attached, *sizes, pairs, head, data, ends, offsets)
    return Strings(data, ends[: size + 1]), offsets


@jit
def _spell(
    data: np.ndarray,
    starts: np.ndarray,
    bounds: np.ndarray,
    attached: np.ndarray,
    shortest: int,
    longest: int,
    pairs: bool,
    head: np.ndarray,
    out: np.ndarray,
    ends: np.ndarray,
    offsets: np.ndarray,
) -> int:
    count = used = ends[0] = offsets[0] = 0
    for document in range(len(bounds) - 1):
        stop = bounds[document + 1]
        for first in range(bounds[document], stop):
            reach = 2 if pairs and longest == 1 and first + 1 < stop and attached[first + 1] else longest
            for last in range(first + shortest, min(first + reach, stop) + 1):
                for byte in head:
                    out[used] = byte
                    used += 1
                for token in range(first, last):
                    out[used] = _BLANK
                    used += token > first and not attached[token]
                    for at in range(starts[token], starts[token + 1]):
                        out[np.uint64(used)] = data[np.uint64(at)]
                        used += 1
                count += 1
                ends[count] = used
        offsets[document + 1] = count
    return count


@jit
def _count(
    bounds: np.ndarray,
    fingerprints: np.ndarray,
    slots: np.ndarray,
    offsets: np.ndarray,
    places: np.ndarray,
    counts: np.ndarray,
) -> int:
    """Move each document's distinct fingerprints to the front, by a hash table just large enough for it."""
    size = offsets[0] = 0
    for document in range(len(bounds) - 1):
        room = 4
        while room < 2 * (bounds[document + 1] - bounds[document]):
            room *= 2
        for slot in range(room):
            slots[slot] = -1
        for place in range(bounds[document], bounds[document + 1]):
            fingerprint = fingerprints[place]
            slot = np.int64(np.uint64(fingerprint) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(30)) & (
                room - 1
            )
            while slots[slot] >= 0 and fingerprints[slots[slot]] != fingerprint:
                slot = (slot + 1) & (room - 1)
            if slots[slot] < 0:
                slots[slot] = size
                fingerprints[size], places[size], counts[size] = fingerprint, place, 0.0
                size += 1
            counts[slots[slot]] += 1.0
        offsets[document + 1] = size
    return size
