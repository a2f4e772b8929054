"""From the levels of a table's cells to attributes: each level, and the crossed pairs of them."""

import itertools

import numpy as np

from loglinear.features.encoded import Rows, stacked
from loglinear.features.vocabulary import Vocabulary
from loglinear.kernels.jit import jit
from loglinear.kernels.offsets import offsets_of
from loglinear.kernels.strings import Strings, join

_AND = " & "
_ALONE = -1
_STRETCH = 1 << 16  # attributes at a time


class Attributes:
    """`names` has each column's levels, and `crosses` pairs of indices into it."""

    def __init__(self, names: list[list[str]], crosses: list[tuple[int, int]]) -> None:
        if not all(0 <= left < right < len(names) for left, right in crosses):
            raise ValueError("a cross names a column that is not there")
        self.names = names
        self.crosses = crosses
        self._flat = list(itertools.chain.from_iterable(names))
        self._starts = offsets_of([len(levels) for levels in names])
        self._alone = Strings.of(self._flat).fingerprints()
        self._joined = Strings.of(_AND + name for name in self._flat).pieces()
        alone = [(column, _ALONE) for column, levels in enumerate(names) if levels]
        self._terms = np.array(alone + crosses, np.int64).reshape(-1, 2)

    def rows(self, levels: np.ndarray, vocabulary: Vocabulary) -> Rows:
        """`levels` is [row, column], negative where the level is unknown."""
        step = _STRETCH // (len(self._terms) + 1) + 1
        return stacked([self._rows(levels[at : at + step], vocabulary) for at in range(0, len(levels) or 1, step)])

    def _rows(self, levels: np.ndarray, vocabulary: Vocabulary) -> Rows:
        room = len(levels) * len(self._terms)
        offsets = np.empty(len(levels) + 1, np.int64)
        fingerprints, parts = np.empty(room, np.int64), np.empty((room, 2), np.int32)
        count = _expand(levels, self._terms, self._starts, self._alone, self._joined, offsets, fingerprints, parts)

        def spell(chosen: np.ndarray) -> Strings:
            flat = self._flat
            return Strings.of(flat[a] if b == _ALONE else flat[a] + _AND + flat[b] for a, b in parts[chosen].tolist())

        return Rows(offsets, vocabulary.ids_by_fingerprint(fingerprints[:count], spell))


@jit
def _expand(
    levels: np.ndarray,
    terms: np.ndarray,
    starts: np.ndarray,
    alone: np.ndarray,
    joined: np.ndarray,
    offsets: np.ndarray,
    fingerprints: np.ndarray,
    parts: np.ndarray,
) -> int:
    """Write each attribute's fingerprint, and the one or two levels that it is made of."""
    count = offsets[0] = 0
    for row in range(len(levels)):
        for term in range(len(terms)):
            left, right = terms[term, 0], terms[term, 1]
            if levels[row, left] < 0 or (right != _ALONE and levels[row, right] < 0):
                continue
            first, second = starts[left] + levels[row, left], _ALONE
            fingerprint = alone[first]
            if right != _ALONE:
                second = starts[right] + levels[row, right]
                fingerprint = join(fingerprint, joined[second, 1], joined[second, 0])
            fingerprints[count], parts[count, 0], parts[count, 1] = fingerprint, first, second
            count += 1
        offsets[row + 1] = count
    return count
