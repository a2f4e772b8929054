"""Word vectors as word2vec and GloVe write them."""

import gzip
import re
import zlib

import numpy as np

from loglinear.files import FilePath
from loglinear.formats.sources import bad_line, open_binary, read_blocks, source_name, split_fields
from loglinear.kernels.cpython.numbers import numbers_in


def read_embeddings(path: FilePath, encoding: str = "utf-8", limit: int | None = None) -> tuple[list[str], np.ndarray]:
    """Read at most `limit` word vectors in the text format of word2vec or GloVe, as the words and a float32 matrix.

    >>> from pathlib import Path
    >>> _ = Path("vectors.txt").write_text("salt 0.5 1\\n")
    >>> read_embeddings("vectors.txt")
    (['salt'], array([[0.5, 1. ]], dtype=float32))
    """
    words: list[str] = []
    values, size, promised = bytearray(), 0, None
    for first, block in read_blocks(path, encoding):
        vectors = {}
        for line, padded in enumerate(block.replace("\t", " ").split("\n"), first):
            if not (text := padded.strip(" ")):
                continue
            if not size:
                fields = split_fields(text)
                if len(fields) == 2 and all(map(str.isdecimal, fields)):
                    promised, size = map(int, fields)
                    continue
                size = max(len(fields) - 1, 1)
            word, _, vector = text.partition(" ")
            if text.count(" ") != size:
                word, vector = _word_and_vector(split_fields(text), size)
            words.append(word)
            vectors[line] = vector
            if len(words) == limit:
                break
        if vectors:
            with np.errstate(over="ignore"):
                numbers = numbers_in(" ".join(vectors.values()), " ").astype(np.float32)
            if not (finite := np.isfinite(numbers)).all():
                line = list(vectors)[finite.argmin() // size]
                raise bad_line(path, line, f"expected a word and {size} finite numbers")
            values += numbers.tobytes()
        if len(words) == limit:
            promised = None
            break
    if not words or promised not in (None, len(words)):
        expected = f", but its first line says {promised}" if promised else ""
        raise ValueError(f"{source_name(path)} holds {len(words)} word vectors{expected}")
    return words, np.frombuffer(values, dtype=np.float32).reshape(len(words), size)


def read_binary_embeddings(path: FilePath, limit: int) -> tuple[list[str], np.ndarray]:
    """As `read_embeddings`, for word2vec's binary format.

    Its first line gives the numbers of words and dimensions. Then come each word, a space and its float32 values.
    """
    words, values = list[str](), bytearray()
    try:
        with open_binary(path) as stream:
            if not (header := re.fullmatch(rb"([1-9]\d*) ([1-9]\d{0,4})\s*", stream.readline(40))):
                raise ValueError(
                    f"{source_name(path)} is not in word2vec's binary format; of fastText, use the .vec file"
                )
            count, size = min(int(header[1]), limit), int(header[2])
            while len(words) < count:
                word = b"".join(iter(lambda: stream.read(1).strip(b" "), b""))
                if len(vector := stream.read(4 * size)) < 4 * size:
                    raise EOFError
                # word2vec cuts a long word short, even within a character.
                words.append(word.lstrip(b"\n").decode(errors="replace"))
                values += vector
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise ValueError(f"{source_name(path)} is truncated or damaged after {len(words):,} word vectors") from None
    vectors = np.frombuffer(values, "<f4").reshape(count, size)
    if not np.isfinite(vectors).all():
        raise ValueError(f"{source_name(path)} holds numbers that are not finite")
    return words, vectors


def _word_and_vector(fields: list[str], size: int) -> tuple[str, str]:
    """A line's word and its numbers, which are left out if they are too few or too many."""
    # A few of GloVe's words hold spaces; a number before the vector means that the row is too long.
    too_long = len(fields) > size + 1 and fields[-size - 1].lstrip("-").replace(".", "").isdecimal()
    return " ".join(fields[:-size]), "" if len(fields) <= size or too_long else " ".join(fields[-size:])
