"""The sequences that a trainer has been given."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from loglinear.crfsuite.item_sequence import NamedAttributes, attributes_of
from loglinear.features.base import Names
from loglinear.features.encoded import Rows, stacked
from loglinear.features.vocabulary import Vocabulary
from loglinear.interop.foreign_models import text_of
from loglinear.kernels.offsets import offsets_of
from loglinear.objectives.shard import Shard

_WAITING_ATTRIBUTES = 1 << 14


class TrainingSequences:
    """Collects sequences. Names become ids for many at once, since for a short one calls cost more than the work."""

    def __init__(self) -> None:
        self._vocabulary, self._label_ids = Vocabulary(growing=True), dict[str, int]()
        self._rows = [Rows(np.zeros(1, np.int64), np.empty(0, np.int32))]
        self._waiting: list[NamedAttributes] = []
        self._waiting_size = 0
        self._labels: list[int] = []  # one a token
        self._lengths: list[int] = []
        self._groups: list[int] = []

    def add(self, items: Iterable[Any], labels: Iterable[Any], group: int) -> None:
        """Add a sequence. One that is refused leaves no trace."""
        attributes, labels, group = attributes_of(items, len(self._lengths)), list(labels), operator.index(group)
        if (length := len(attributes.offsets) - 1) != len(labels):
            raise ValueError(f"The numbers of items and labels differ: |x| = {length}, |y| = {len(labels)}")
        try:
            ids = [self._label_ids[label] for label in labels]
        except (KeyError, TypeError):
            ids = [self._label_ids.setdefault(label, len(self._label_ids)) for label in list(map(_text, labels))]
        self._labels += ids
        self._lengths.append(length)
        self._groups.append(group)
        self._waiting.append(attributes)
        self._waiting_size += len(attributes.ends)
        if self._waiting_size > _WAITING_ATTRIBUTES:
            self._look_up()

    def _look_up(self) -> None:
        if self._waiting:
            waiting = NamedAttributes.joined(self._waiting)
            self._rows.append(Rows(waiting.offsets, self._vocabulary.ids(waiting.names), waiting.values))
            self._waiting, self._waiting_size = [], 0

    def split(self, holdout: int) -> tuple[Names, Shard, Shard]:
        """The names, the sequences to train on, and those of the group `holdout`. Empty ones are left out."""
        self._look_up()
        self._rows = [stacked(self._rows)]
        lengths, labels = np.array(self._lengths, np.int64), np.array(self._labels, np.int32)
        whole = Shard({"nodes": self._rows[0]}, offsets_of(lengths), labels, np.ones(len(lengths)))
        held = (np.array(self._groups) == holdout) & (holdout >= 0)

        def part(chosen: np.ndarray) -> Shard:
            return whole if chosen.all() else whole.take(np.flatnonzero(chosen))

        names = Names(self._vocabulary.frozen(), Vocabulary(), list(self._label_ids), 1)
        return names, part(~held & (lengths > 0)), part(held & (lengths > 0))


def _text(label: Any) -> str:
    if not isinstance(label, str | bytes):
        raise TypeError(f"a label must be a string, not {label!r:.60}")
    return text_of(label) if isinstance(label, bytes) else str.__str__(label)
