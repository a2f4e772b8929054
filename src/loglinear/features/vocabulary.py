"""The names of a model's attributes, numbered in order of first appearance."""

from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np

from loglinear.kernels.hash_table import ABSENT, empty_table, insert, look_up, values_of
from loglinear.kernels.strings import Strings

UNKNOWN = ABSENT
MAX_ATTRIBUTES = 2**31 - 1

# A function that builds the names at some positions among the fingerprints being looked up.
Speller = Callable[[np.ndarray], Strings]


class Vocabulary:
    """A map from names to ids. While it is `growing`, a new name gets the next id; otherwise it gets `UNKNOWN`.

    With `buckets`, no name is kept, and a name's id is its fingerprint modulo that number. Many threads may read a
    vocabulary that is not growing.
    """

    def __init__(self, names: Strings | None = None, *, growing: bool = False, buckets: int = 0) -> None:
        self.growing = growing
        self.buckets = buckets
        self._parts = [names or Strings(np.empty(0, np.uint8), np.zeros(1, np.int64))]
        self._size = buckets or self._parts[0].size
        self._slots: np.ndarray | None = None

    @classmethod
    def of(cls, names: Iterable[str | bytes]) -> Self:
        return cls(Strings.of(names))

    def __len__(self) -> int:
        return self._size

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_parts": [self.strings], "_slots": None}

    @property
    def strings(self) -> Strings:
        if len(self._parts) > 1:
            shifts = np.cumsum([0] + [len(part.data) for part in self._parts])
            ends = [part.offsets[1:] + shift for part, shift in zip(self._parts, shifts, strict=False)]
            data = np.concatenate([part.data for part in self._parts])
            self._parts = [Strings(data, np.concatenate([shifts[:1], *ends]))]
        return self._parts[0]

    @property
    def slots(self) -> np.ndarray:
        """The hash table from fingerprints to ids, which is built when it is first needed."""
        if self._slots is None:
            self._slots = _index_of(self.strings.fingerprints())
        return self._slots

    def names(self, ids: np.ndarray | None = None) -> list[str]:
        if self.buckets:
            return [f"#{bucket}" for bucket in (range(self.buckets) if ids is None else ids)]
        return (self.strings if ids is None else self.strings.take(ids.astype(np.int64))).tolist()

    def ids(self, names: Strings) -> np.ndarray:
        return self.ids_by_fingerprint(names.fingerprints(), names.take)

    def ids_by_fingerprint(self, fingerprints: np.ndarray, spell: Speller) -> np.ndarray:
        """Like `ids`, but only the names that are new have to be built, which `spell` does."""
        if self.buckets:
            return (fingerprints % self.buckets).astype(np.int32)
        if not self.growing:
            return values_of(self.slots, fingerprints)
        ids, done, new = np.empty(len(fingerprints), np.int32), 0, []
        while done < len(ids):
            if 5 * self._size >= 2 * len(self.slots):
                self._slots = _index_of(_fingerprints_in(self.slots, self._size), spare=2)
            firsts = np.empty(min(len(self.slots) // 2 - self._size, len(ids) - done), np.int64)
            done, added = look_up(self.slots, fingerprints, ids, done, self._size, firsts)
            self._size += added
            new.append(firsts[:added])
            if self._size > MAX_ATTRIBUTES:
                raise ValueError(f"more than {MAX_ATTRIBUTES:,} attributes; hash them into buckets")
        if sum(map(len, new)):
            self._parts.append(spell(np.concatenate(new)))
        return ids

    def frozen(self) -> "Vocabulary":
        """A vocabulary of the same names that does not grow."""
        return Vocabulary(self.strings, buckets=self.buckets)

    def thawed(self) -> "Vocabulary":
        return Vocabulary(self.strings, growing=True, buckets=self.buckets)

    def nameless(self) -> tuple["Vocabulary", np.ndarray]:
        """A vocabulary of the same entries without their names, and the id that each entry has in this one.

        The entries are sorted by fingerprint, since their order of first appearance would reveal the training text.
        """
        fingerprints = _fingerprints_in(self.slots, self._size)
        order = np.argsort(fingerprints)
        return NamelessVocabulary(fingerprints[order]), order

    def take(self, ids: np.ndarray) -> "Vocabulary":
        return Vocabulary(self.strings.take(ids))

    def state(self) -> dict[str, Any]:
        return {"data": self.strings.data, "lengths": np.diff(self.strings.offsets), "buckets": self.buckets}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Vocabulary":
        if "fingerprints" in state:
            return NamelessVocabulary(np.array(state["fingerprints"], np.int64).reshape(-1))
        if not 0 <= state["buckets"] <= MAX_ATTRIBUTES:
            raise ValueError("impossible number of buckets")
        return cls(Strings.from_lengths(state["data"], state["lengths"]), buckets=int(state["buckets"]))


class NamelessVocabulary(Vocabulary):
    """A vocabulary that knows its entries by their fingerprints alone. It can only look names up."""

    def __init__(self, fingerprints: np.ndarray) -> None:
        super().__init__()
        self._fingerprints, self._size = fingerprints, len(fingerprints)

    @property
    def slots(self) -> np.ndarray:
        if self._slots is None:
            self._slots = _index_of(self._fingerprints)
        return self._slots

    def state(self) -> dict[str, Any]:
        return {"fingerprints": self._fingerprints}


def _index_of(fingerprints: np.ndarray, spare: int = 1) -> np.ndarray:
    """A hash table from each fingerprint to its position, with room for `spare` times as many."""
    slots = empty_table(max(256, spare * len(fingerprints)))
    insert(slots, fingerprints, np.arange(len(fingerprints), dtype=np.int32))
    return slots


def _fingerprints_in(slots: np.ndarray, size: int) -> np.ndarray:
    """The keys of a hash table, in the order of their ids."""
    fingerprints = np.zeros(size + 1, np.int64)
    fingerprints[slots[:, 1]] = slots[:, 0]
    return fingerprints[1:]
