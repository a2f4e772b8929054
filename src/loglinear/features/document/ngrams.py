"""Counting the n-grams of documents."""

import unicodedata
from collections.abc import Iterator

import numpy as np

from loglinear.features.encoded import Rows, merged, stacked
from loglinear.features.vocabulary import Vocabulary
from loglinear.kernels.jit import jit
from loglinear.kernels.strings import Strings
from loglinear.text.document_words import DocumentTokens, split_characters, split_words

Sizes = tuple[int, int] | None

_BLANK = ord(" ")
_CHARACTERS = b"chars:"  # No n-gram of words starts like this, since a colon is a word of its own.
_CHUNK = 1 << 17  # characters at a time, so that the buffers stay in the processor's cache


def count_terms(documents: list[str], words: Sizes, characters: Sizes, lowercase: bool) -> tuple[Rows, Strings]:
    """Each document's distinct terms with their counts, and the terms that the ids stand for."""
    vocabulary = Vocabulary(growing=True)
    chunks = []
    places = np.empty(0, np.int64)
    for chunk in _chunks(documents):
        chunk = [unicodedata.normalize("NFKC", document) for document in chunk]
        if lowercase:
            chunk = [document.lower() for document in chunk]
        parts = []
        if words:
            parts.append(_ngrams(split_words(_valid_utf8(chunk)), words, b"", pairs=True))
        if characters:
            spaced = _valid_utf8([" ".join(document.split()) for document in chunk])
            parts.append(_ngrams(split_characters(spaced), characters, _CHARACTERS, pairs=False))
        rows = merged([Rows(offsets, vocabulary.ids(terms)) for terms, offsets in parts])
        if len(places) < len(vocabulary):
            places = np.zeros(2 * len(vocabulary), np.int64)
        offsets, counts = np.empty_like(rows.offsets), np.empty(len(rows.ids))
        size = _tally(rows.offsets, rows.ids, places, offsets, counts)
        chunks.append(Rows(offsets, rows.ids[:size], counts[:size]))
    return stacked(chunks), vocabulary.strings


def _chunks(documents: list[str]) -> Iterator[list[str]]:
    first = size = 0
    for row, document in enumerate(documents):
        if size >= _CHUNK:
            yield documents[first:row]
            first, size = row, 0
        size += len(document) + 1
    yield documents[first:]


def _valid_utf8(documents: list[str]) -> Strings:
    """The documents in valid UTF-8, which compiled code relies on. A lone surrogate becomes a question mark."""
    return Strings.of([document.encode("utf-8", "replace") for document in documents])


def _ngrams(tokens: DocumentTokens, sizes: tuple[int, int], prefix: bytes, pairs: bool) -> tuple[Strings, np.ndarray]:
    """The n-grams, and each document's offset among them. With `pairs`, two attached tokens are a unigram too."""
    if not prefix and sizes == (1, 1) and not tokens.attached.any():
        return tokens.strings, tokens.offsets
    head = np.frombuffer(prefix, np.uint8)
    count, length = tokens.strings.size, int(tokens.strings.offsets[-1])
    each = range(sizes[0], max(sizes[1], 2) + 1)
    data = np.empty(sum(each) * (length + count) + len(each) * count * len(head), np.uint8)
    ends, offsets = np.empty(len(each) * count + 1, np.int64), np.empty_like(tokens.offsets)
    size = _write_ngrams(*tokens.strings, tokens.offsets, tokens.attached, *sizes, pairs, head, data, ends, offsets)
    return Strings(data, ends[: size + 1]), offsets


@jit
def _write_ngrams(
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
def _tally(bounds: np.ndarray, ids: np.ndarray, places: np.ndarray, offsets: np.ndarray, counts: np.ndarray) -> int:
    """Move each document's distinct ids to the front and count them. `places[id]` is an id's new position plus 1."""
    size = offsets[0] = 0
    for document in range(len(bounds) - 1):
        for k in range(bounds[document], bounds[document + 1]):
            term = np.uint64(ids[np.uint64(k)])
            new = places[term] <= offsets[document]
            ids[np.uint64(size)], counts[np.uint64(size)] = term, 0.0
            size += new
            place = places[term] = size if new else places[term]
            counts[np.uint64(place - 1)] += 1.0
        offsets[document + 1] = size
    for k in range(size):
        places[ids[k]] = 0
    return size
