"""Tagging one sequence at a time, which is how programs call python-crfsuite.

This is a twin of `CRFModel.predict` that runs the same kernels, with fewer calls and no allocation between them.
On five tokens of ten features each, with 17 labels, it takes 4 µs against 27 µs, and 7 µs against 52 µs for marginals.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from loglinear.chain.dense.forward_backward import MARGINALS
from loglinear.chain.dense.inference import DenseInference
from loglinear.crfsuite.decoder_kernels import DONE, NODE, PATH, fill_marginals, path_score
from loglinear.crfsuite.item_sequence import ItemSequence, attributes_of
from loglinear.kernels.cpython.item_lists import SPARE, reading_buffers
from loglinear.kernels.cpython.item_tagging import tag_attributes, tag_item_list
from loglinear.kernels.simd import aligned_zeros, padded
from loglinear.kernels.strings import to_bytes
from loglinear.models.taggers.crf import CRFModel

Result = TypeVar("Result")


class DecoderPool:
    """The decoders of one model. Each call borrows one, so no two threads ever write to the same buffers.

    The decoder that was returned last is lent first. It is `current`, and holds the current sequence.
    """

    def __init__(self, model: CRFModel) -> None:
        self.model, self.current = model, Decoder(model)
        self._idle = [self.current]

    def call(self, method: Callable[["Decoder", Any], Result], argument: Any) -> Result:
        """Return `method(decoder, argument)`. Borrowing takes no lock, which a fork could leave held."""
        try:
            decoder = self._idle.pop()
        except IndexError:
            decoder = Decoder(self.model)
        try:
            return method(decoder, argument)
        finally:
            self.current = decoder
            self._idle.append(decoder)


class Decoder:
    """Decodes with a model that has only state and transition features, and keeps the last sequence's scores.

    That sequence has `size` tokens. `log_z` is None until `smooth` has set it and `marginal_at[token, label]`.
    Only one thread at a time may use a decoder.
    """

    def __init__(self, model: CRFModel) -> None:
        self.labels = list(model.labels)
        self.label_ids = model.label_ids | {to_bytes(label): number for label, number in model.label_ids.items()}
        self.size = 0
        self.log_z: float | None = None
        self._transitions = model.transitions
        self._weights = model.names.nodes.slots, *model.tables["nodes"].for_scoring, self._transitions.scores
        self._allocate(64, 1 << 12, 1 << 17)

    def _allocate(self, tokens: int, attributes: int, size: int) -> None:
        self._room = tokens, attributes, size
        tables = aligned_zeros((5, tokens, padded(len(self.labels))), np.float64)
        buffers, ids = reading_buffers(attributes, size), np.zeros((2, attributes), np.int32)
        scratch = buffers[-1][SPARE]
        self._tables, self._path, self.marginal_at = tables, ids[PATH], tables[MARGINALS].data
        self._for_chain = scratch, tables, np.empty((4, tokens))
        self._for_attributes = scratch, tables, ids, *self._weights
        self._for_items = *buffers, tables, ids, *self._weights

    def tag(self, items: Any) -> list[str]:
        """Make `items` the decoder's sequence, and return its best labels."""
        self.size, self.log_z = 0, None
        if not isinstance(items, ItemSequence):
            items = items if type(items) is list else list(items)
            if labels := tag_item_list(items, self.labels, self._for_items):
                self.size = len(labels)
                return labels
        attributes = attributes_of(items)
        while True:
            status, labels = tag_attributes(attributes, self.labels, self._for_attributes)
            if status >= 0:
                raise ValueError(f"token {status}: the feature values are so large that the scores overflow")
            if status == DONE and len(attributes.data) <= self._room[2]:
                self.size = len(labels)
                return labels
            needs = len(labels) + 1, len(attributes.ends) + len(labels), len(attributes.data)
            self._allocate(*(max(room, need + need // 4) for room, need in zip(self._room, needs, strict=True)))

    def best_labels(self) -> list[str]:
        return [self.labels[label] for label in self._path[: self.size].tolist()]

    def smooth(self) -> float:
        """Compute the sequence's marginals, and return its log Z."""
        log_z = fill_marginals(self.size, *self._for_chain, *self._transitions.factors(self._tables.dtype))
        if math.isnan(log_z):  # The general path copes with any scores.
            chain = DenseInference(self._tables[NODE, : self.size], np.array([0, self.size]), self._transitions)
            self._tables[MARGINALS, : self.size, : len(self.labels)] = chain.marginals()
            log_z = chain.log_partition().item()
        self.log_z = log_z
        return log_z

    def marginals(self, items: Any) -> list[dict[str, float]]:
        """Tag `items`, and return each token's probability of each label."""
        self.tag(items)
        self.smooth()
        rows = self._tables[MARGINALS, : self.size, : len(self.labels)].tolist()
        return [dict(zip(self.labels, row)) for row in rows]  # noqa: B905

    def probability(self, path: list[int]) -> float:
        log_z = self.smooth() if self.log_z is None else self.log_z
        score = path_score(np.array(path, np.int32), *self._for_chain, self._transitions.scores)
        return math.exp(min(score - log_z, 0.0))

    def __reduce__(self) -> Any:
        raise TypeError("an open tagger cannot be copied; open the model again")
