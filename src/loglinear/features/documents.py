"""Reading the `documents` argument, which has an id for each sequence."""

from collections.abc import Iterable, Mapping, Sized
from typing import Any

import numpy as np

from loglinear.errors import InputError, Place, Setting

_END = object()
_DOCUMENTS = Setting("documents")


class DocumentIds:
    """Numbers the sequences' documents, and says where a batch may end. A sequence with the id None stands alone.

    In a list, the sequences of a document may lie anywhere. In an iterator, they must be neighbours.
    """

    def __init__(self, documents: Iterable[Any], sequences: Iterable[Any]) -> None:
        if isinstance(documents, str | bytes | Mapping) or not isinstance(documents, Iterable):
            raise InputError(_DOCUMENTS, f" must hold an id for each sequence, but is {documents!r:.60}")
        self._last_places: dict[Any, int] = {}
        if isinstance(documents, Sized):
            if isinstance(sequences, Sized) and len(sequences) != len(documents):
                raise InputError(f"X has {len(sequences)} sequences but ", _DOCUMENTS, f" has {len(documents)} ids")
            documents = [_checked(each, place) for place, each in enumerate(documents)]
            self._last_places = {each: place for place, each in enumerate(documents)}
        self._ids = iter(documents)
        self._next = next(self._ids, _END)
        self._place = self._open_until = 0
        self._numbers: dict[Any, int] = {}
        self._held: list[int] = []

    def advance(self) -> bool:
        """Read the next sequence's id, and return whether every document so far is complete."""
        if self._next is _END:
            raise InputError("X has more sequences than ", _DOCUMENTS, f", which ends after {self._place}")
        own, self._next = _checked(self._next, self._place), next(self._ids, _END)
        self._held.append(self._numbers.setdefault(own, len(self._numbers)))
        self._open_until = max(self._open_until, self._last_places.get(own, 0))
        self._place += 1
        return self._open_until < self._place and own != _checked(self._next, self._place)

    def take(self) -> np.ndarray:
        """The numbers of the documents of the sequences since the last call."""
        held, self._held, self._numbers = self._held, [], {}
        return np.array(held, np.int64)

    def check_exhausted(self) -> None:
        if self._next is not _END:
            raise InputError(_DOCUMENTS, f" has more ids than X has sequences, which is {self._place}")


def _checked(given: Any, place: int) -> Any:
    """An id as a key. A missing one gets a key that no other sequence has."""
    try:
        hash(given)
    except TypeError:
        problem = f" must be a string or a number, not {given!r:.60}"
        raise InputError("the id in ", _DOCUMENTS, " of ", Place(place), problem) from None
    is_missing = given is None or not isinstance(given == given, bool | np.bool_) or given != given
    return object() if is_missing else given


def ends_of_documents(documents: np.ndarray) -> np.ndarray:
    """The numbers of sequences after which every document that has begun is complete."""
    places, last = np.arange(len(documents)), np.zeros(documents.max(initial=0) + 1, np.int64)
    np.maximum.at(last, documents, places)
    return np.flatnonzero(np.maximum.accumulate(last[documents]) == places) + 1
