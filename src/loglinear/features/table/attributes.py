"""From the levels of a table's cells to attributes: each level, and the crossed pairs of them."""

import itertools
from functools import cached_property
from typing import Any

import numpy as np

from loglinear.features.encoded import Averages, Rows, stacked
from loglinear.features.table.averages import ALONE, Frequencies, Mixtures
from loglinear.features.vocabulary import Vocabulary
from loglinear.kernels.jit import jit
from loglinear.kernels.offsets import offsets_of
from loglinear.kernels.strings import Strings, join_fingerprints

AND = " & "
_CHUNK = 1 << 16  # attributes at a time


class LevelAttributes:
    """The attributes of a table. `names` has each column's levels, and `crosses` has pairs of indices into it.

    `fingerprints` is given if the names are only placeholders, because the true names were hashed.
    """

    def __init__(self, names: list[list[str]], crosses: list[tuple[int, int]], fingerprints: Any = None) -> None:
        if not all(0 <= left < right < len(names) for left, right in crosses):
            raise ValueError("a cross names a column that is not there")
        self.names = names
        self.crosses = crosses
        self._flat = list(itertools.chain.from_iterable(names))
        self._starts = offsets_of([len(levels) for levels in names])
        self.sizes = list(map(len, names))
        self.frequencies: Frequencies | None = None
        if fingerprints is None:
            joined = Strings.of(AND + name for name in self._flat).pieces()
            fingerprints = np.column_stack([Strings.of(self._flat).fingerprints(), joined])
        # For each level: the fingerprint of its name, and the piece that it adds as the second of a cross.
        self.fingerprints = np.array(fingerprints, np.int64).reshape(len(self._flat), 3)
        alone = [(column, ALONE) for column, levels in enumerate(names) if levels]
        self._terms = np.array(alone + crosses, np.int64).reshape(-1, 2)

    def rows(self, levels: np.ndarray, vocabulary: Vocabulary) -> Rows:
        """The attributes of each row. `levels` is a (rows, columns) array, negative where a level is unknown."""
        step = _CHUNK // (len(self._terms) + 1) + 1
        return stacked([self._rows(levels[at : at + step], vocabulary) for at in range(0, len(levels) or 1, step)])

    def _rows(self, levels: np.ndarray, vocabulary: Vocabulary) -> Rows:
        room = len(levels) * len(self._terms)
        offsets, parts = np.empty(len(levels) + 1, np.int64), np.empty((room, 2), np.int32)
        count = _expand(levels, self._terms, self._starts, offsets, parts)
        return Rows(offsets, self._ids(parts[:count], vocabulary))

    def _ids(self, parts: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
        def spell(chosen: np.ndarray) -> Strings:
            flat = self._flat
            return Strings.of(flat[a] if b == ALONE else flat[a] + AND + flat[b] for a, b in parts[chosen].tolist())

        fingerprints = np.empty(len(parts), np.int64)
        _fingerprint(parts, self.fingerprints, fingerprints)
        return vocabulary.ids_by_fingerprint(fingerprints, spell)

    def averages(self, levels: np.ndarray, unknown: np.ndarray, vocabulary: Vocabulary, titles: list[str]) -> Averages:
        """The averages that stand in for the `unknown` cells, in their columns and in their crosses."""
        mixtures = self._mixtures
        needed = mixtures.needed(levels, unknown)
        distinct, which = np.unique(needed.ids, return_inverse=True)
        used = mixtures.rows.take(distinct)
        return Averages(
            needed._replace(ids=which.astype(np.int32)),
            used._replace(ids=self._ids(mixtures.parts[used.ids], vocabulary)),
            lambda average: AND.join(mixtures.name(distinct[average], titles, self._flat)),
        )

    @cached_property
    def _mixtures(self) -> Mixtures:
        assert self.frequencies is not None
        return Mixtures(self.frequencies, self._terms, self._starts)


@jit
def _fingerprint(parts: np.ndarray, pieces: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(parts)):
        first, second = pieces[parts[k, 0], 0], parts[k, 1]
        out[k] = first if second == ALONE else join_fingerprints(first, pieces[second, 2], pieces[second, 1])


@jit
def _expand(levels: np.ndarray, terms: np.ndarray, starts: np.ndarray, offsets: np.ndarray, parts: np.ndarray) -> int:
    """Write the one or two levels that each attribute is made of."""
    count = offsets[0] = 0
    for row in range(len(levels)):
        for term in range(len(terms)):
            left, right = terms[term, 0], terms[term, 1]
            if levels[row, left] < 0 or (right != ALONE and levels[row, right] < 0):
                continue
            parts[count, 0] = starts[left] + levels[row, left]
            parts[count, 1] = ALONE if right == ALONE else starts[right] + levels[row, right]
            count += 1
        offsets[row + 1] = count
    return count
