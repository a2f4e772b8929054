"""Word vectors as word2vec and GloVe write them in text."""

import numpy as np

from loglinear.files import FilePath
from loglinear.formats.text import bad_line, read_lines, source_name, split_fields


def read_embeddings(path: FilePath, encoding: str = "utf-8") -> tuple[list[str], np.ndarray]:
    """The words, and a float32 matrix with a row for each.

    >>> path = getfixture("tmp_path") / "vectors.txt"
    >>> _ = path.write_text("salt 0.5 1\\n")
    >>> read_embeddings(path)
    (['salt'], array([[0.5, 1. ]], dtype=float32))
    """
    words: list[str] = []
    values, size, promised = bytearray(), 0, None
    for line, text in read_lines(path, encoding):
        if not (fields := split_fields(text)):
            continue
        if not size and len(fields) == 2 and all(map(str.isdecimal, fields)):
            promised, size = map(int, fields)
            continue
        size = size or max(len(fields) - 1, 1)
        try:
            with np.errstate(over="ignore"):
                vector = np.array(fields[-size:], dtype=np.float32)
        except ValueError:
            vector = np.array([np.nan])
        # A few of GloVe's words hold spaces; a number before the vector means that the row is too long.
        too_long = len(fields) > size + 1 and fields[-size - 1].lstrip("-").replace(".", "").isdecimal()
        if len(fields) <= size or too_long or not np.isfinite(vector).all():
            raise bad_line(path, line, f"expected a word and {size} finite numbers")
        words.append(" ".join(fields[:-size]))
        values += vector.tobytes()
    if not words or promised not in (None, len(words)):
        expected = f", but its first line says {promised}" if promised else ""
        raise ValueError(f"{source_name(path)} holds {len(words)} word vectors{expected}")
    return words, np.frombuffer(values, dtype=np.float32).reshape(len(words), size)
