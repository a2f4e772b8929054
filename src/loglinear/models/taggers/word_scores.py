"""Keeping the scores that depend on one word, so that vectors and clusters cost little in tagging."""

import itertools
from collections.abc import Callable

import numpy as np

from loglinear.features.union import parts_of
from loglinear.features.word_features import WordFeatures
from loglinear.features.word_types import WordTypes
from loglinear.kernels.jit import jit
from loglinear.kernels.simd import padded
from loglinear.kernels.simd_rows import add_row
from loglinear.models.base import Model

_DISTANCES = -1, 0, 1
_MOST_BYTES = 1 << 26  # A cache that would pass this starts afresh, so that a server's memory stays flat.


class WordScores:
    """Adds the scores of a model's `WordFeatures`, which must have all of the model's dense columns."""

    def __init__(self, model: Model) -> None:
        self._parts = [part for part in parts_of(model.features) if isinstance(part, WordFeatures)]
        self._names, self._nodes, self._matrix = model.names, model.table("nodes"), model.dense("matrix")
        self._idle: list[_Cache] = []

    def add(self, types: WordTypes, scores: np.ndarray) -> None:
        # Taking a cache off the list makes it this thread's own.
        try:
            cache = self._idle.pop()
        except IndexError:
            cache = _Cache(self._computed)
        rows = cache.rows_of(types.words).take(types.of_tokens)
        _add_word_scores(cache.table.reshape(-1, scores.shape[1]), rows, types.starts, scores)
        if cache.size < _MOST_BYTES:
            self._idle.append(cache)

    def _computed(self, words: list[str]) -> np.ndarray:
        """[word, distance, state], with a last row for the places beyond a sequence's ends."""
        states, column = self._nodes.width, 0
        scores = np.zeros((len(_DISTANCES), len(words) + 1, padded(states)))
        for part in self._parts:
            for distance, (nodes, _, matrix, *_) in part.of_words(words, self._names).items():
                own = scores[_DISTANCES.index(distance)]
                if nodes is not None:
                    self._nodes.add_scores(nodes, own)
                if matrix is not None:
                    own[:, :states] += matrix @ self._matrix[column : (column := column + matrix.shape[1])]
        return scores.transpose(1, 0, 2)


class _Cache:
    """The scores of the words seen so far. Row 0 of the `table` is for the places beyond a sequence's ends."""

    def __init__(self, compute: Callable[[list[str]], np.ndarray]) -> None:
        self._compute, self._rows = compute, dict[str, int]()
        self.table, self.size = np.ascontiguousarray(compute([])), 0

    def rows_of(self, words: list[str]) -> np.ndarray:
        """The rows of these distinct words."""
        rows = np.fromiter(map(self._rows.get, words, itertools.repeat(0)), np.int64, len(words))
        if new := [words[at] for at in np.flatnonzero(rows == 0).tolist()]:
            first, stop = len(self._rows) + 1, len(self._rows) + 1 + len(new)
            if stop > len(self.table):
                self.table, old = np.zeros((2 * stop, *self.table.shape[1:])), self.table
                self.table[:first] = old[:first]
            self.table[first:stop], rows[rows == 0] = self._compute(new)[:-1], np.arange(first, stop)
            self._rows.update(zip(new, itertools.count(first)))
            self.size += self.table[first:stop].nbytes + sum(map(len, new))
        return rows


@jit
def _add_word_scores(table: np.ndarray, rows: np.ndarray, starts: np.ndarray, scores: np.ndarray) -> None:
    for s in range(len(starts) - 1):
        for t in range(starts[s], starts[s + 1]):
            for place in range(3):
                at = t + place - 1
                add_row(table, 3 * (rows[at] if starts[s] <= at < starts[s + 1] else 0) + place, 1.0, scores, t)
