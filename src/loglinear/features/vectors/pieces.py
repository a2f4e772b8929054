"""Word vectors from a table of subword pieces, which gives a vector to words that nobody has listed."""

import itertools
import threading
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from loglinear.features.vectors.word_vectors import WordVectors, unit_rows
from loglinear.kernels.jit import jit
from loglinear.text.piece_tokenizer import PieceTokenizer, in_usual_case

_MOST_CACHED_WORDS = 1 << 16
_LONGEST_CACHED_WORD = 100


class PieceVectors(WordVectors):
    """A word's vector is the mean of its pieces' rows of an int8 table, scaled to length 1."""

    kind = "pieces"

    def __init__(self, name: str, tokenizer: PieceTokenizer, table: np.ndarray) -> None:
        if table.ndim != 2 or table.dtype != np.int8 or not table.size:
            raise ValueError("the table of pieces is malformed")
        super().__init__(name, table.shape[1])
        self.tokenizer, self.table = tokenizer, np.require(table, requirements=["C", "W"])
        self._recent = _RecentWords(self.dimensions)

    def vectors_of(self, words: list[str]) -> np.ndarray:
        return self._recent.vectors_of(words, self._computed)

    def _computed(self, words: list[str]) -> np.ndarray:
        offsets, ids = self.tokenizer.cut_words(map(in_usual_case, words))
        if ids.max(initial=0) >= len(self.table):
            raise ValueError(f"the tokenizer of {self.name} has more pieces than its table")
        sums = np.zeros((len(words), self.dimensions), np.float32)
        _add_pieces(self.table, offsets, ids, sums)
        return unit_rows(sums)

    def state(self) -> dict[str, Any]:
        # The model file does not try to compress int8 again.
        return {"tokenizer": np.frombuffer(self.tokenizer.compressed, np.int8), "table": self.table} | super().state()

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(state["name"], PieceTokenizer(state["tokenizer"].tobytes()), state["table"]).with_settings(state)

    def __repr__(self) -> str:
        return f"PieceVectors(<{self.name}: {len(self.table):,} pieces, {self.dimensions} dimensions>)"


class _RecentWords:
    """A cache of words' vectors that threads may share. It is emptied when it is full, and when it is pickled."""

    def __init__(self, dimensions: int) -> None:
        self._lock, self._rows = threading.Lock(), dict[str, int]()
        self._vectors = np.zeros(
            (_MOST_CACHED_WORDS, dimensions), np.float32
        )  # Pages take memory once they are written.

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._vectors.shape[1],)

    def vectors_of(self, words: list[str], compute: Callable[[list[str]], np.ndarray]) -> np.ndarray:
        with self._lock:
            rows = np.fromiter(map(self._rows.get, words, itertools.repeat(-1)), np.int64, len(words))
            vectors = self._vectors.take(rows, axis=0)
        if missing := np.flatnonzero(rows < 0).tolist():
            vectors[missing] = compute([words[at] for at in missing])
            self._keep({words[at]: at for at in missing if len(words[at]) <= _LONGEST_CACHED_WORD}, vectors)
        return vectors

    def _keep(self, places: dict[str, int], vectors: np.ndarray) -> None:
        with self._lock:
            new = [word for word in places if word not in self._rows][: len(self._vectors)]
            if len(self._rows) + len(new) > len(self._vectors):
                self._rows.clear()
            first = len(self._rows)
            self._vectors[first : first + len(new)] = vectors[[places[word] for word in new]]
            self._rows.update(zip(new, itertools.count(first)))


@jit
def _add_pieces(table: np.ndarray, offsets: np.ndarray, ids: np.ndarray, sums: np.ndarray) -> None:
    for word in range(len(sums)):
        total = sums[word]
        for piece in ids[offsets[word] : offsets[word + 1]]:
            row = table[piece]
            for dimension in range(len(row)):
                total[dimension] += np.float32(row[dimension])
