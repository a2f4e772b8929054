"""A tag dictionary: the labels that each frequent word was seen with."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from loglinear.features.batch import Batch
from loglinear.features.vocabulary import Vocabulary
from loglinear.kernels.strings import Strings
from loglinear.weights.table import WeightTable


class TagDictionary(NamedTuple):
    words: Vocabulary
    labels: WeightTable

    @classmethod
    def of(cls, pairs: Counter[tuple[str, Any]], labels: Sequence[Any], min_count: float) -> Self:
        """Build the dictionary from counts of (word, label), for the words seen at least `min_count` times.

        `labels` has the label of each of the model's states.
        """
        totals: Counter[str] = Counter()
        for (word, _), count in pairs.items():
            totals[word] += count
        rows = {word: row for row, word in enumerate(word for word, total in totals.items() if total >= min_count)}
        cells: dict[Any, list[int]] = {}
        for cell, label in enumerate(labels):
            cells.setdefault(label, []).append(cell)
        listed = [(rows[word], cell) for word, label in pairs if word in rows for cell in cells[label]]
        entries = np.array(listed, np.int64).reshape(-1, 2)
        return cls(
            Vocabulary.of(rows),
            WeightTable.of_entries(entries[:, 0], entries[:, 1], np.zeros(len(entries)), (len(rows), len(labels))),
        )

    def hashed(self) -> "TagDictionary":
        """The same dictionary, with fingerprints in place of its words."""
        words, order = self.words.nameless()
        return TagDictionary(words, self.labels.take(order))

    def restrict(self, batch: Batch, node: np.ndarray) -> None:
        """Rule out, with -inf, the labels that a listed word was never seen with."""
        ids = self.words.ids(Strings.of(batch.words("a tag dictionary needs")))
        listed = np.flatnonzero(ids >= 0)
        node[listed] += self.labels.take(ids[listed]).dense(node.shape[1], -np.inf)

    def state(self) -> dict[str, Any]:
        return {"words": self.words.state(), "labels": self.labels.state()}

    @classmethod
    def from_state(cls, state: dict[str, Any], labels: int) -> Self:
        dictionary = cls(Vocabulary.from_state(state["words"]), WeightTable.from_state(state["labels"]))
        if dictionary.labels.shape != (len(dictionary.words), labels):
            raise ValueError("the tag dictionary does not fit the labels")
        return dictionary
