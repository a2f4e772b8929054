"""A fitted maximum entropy Markov model: each token's labels are normalised, given those before it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from loglinear.chain.edges import SAFE_SPAN, Transitions, add_ends
from loglinear.chain.inference import Inference
from loglinear.chain.lattice.inference import SearchedInference
from loglinear.features.batch import Batch
from loglinear.kernels.offsets import ends
from loglinear.kernels.simd import padded
from loglinear.models.taggers.markov import Markov
from loglinear.models.taggers.tag_dictionary import TagDictionary


@dataclass(eq=False, repr=False)
class MEMMModel(Markov):
    """ "first", "pairs" and "triples" score a label by those before it, and add up.

    "edges" scores [attribute, history · labels + label], where a history is the previous label or, for feature
    functions of second order, a row of "triples". `dictionary` is the state of a `TagDictionary`.
    """

    kind = "memm"
    dictionary: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._dictionary and self.names.nodes.buckets:
            self.dictionary = self._dictionary.hashed().state()

    @cached_property
    def _dictionary(self) -> TagDictionary | None:
        return TagDictionary.from_state(self.dictionary, len(self.labels)) if self.dictionary else None

    def _shapes(self) -> dict[str, list[tuple[int, int]]]:
        shapes, labels = super()._shapes(), len(self.labels)
        shapes["edges"] += [(len(self.names.edges), (labels + 1) ** 2 * labels)] * (self.names.order == 2)
        return shapes

    @cached_property
    def _by_history(self) -> bool:
        return "edges" in self.tables and self.tables["edges"].width > len(self.labels) ** 2

    def _history_scores(self, single: np.ndarray, previous: np.ndarray, triples: np.ndarray) -> np.ndarray:
        return np.vstack([single, single[previous] + triples])

    def _distinct_histories(self) -> np.ndarray:
        return np.arange((len(self.labels) + 1) ** 2) if self._by_history else super()._distinct_histories()

    @cached_property
    def _edge_cells(self) -> np.ndarray:
        history, label = np.divmod(self.tables["edges"].cells, len(self.labels))
        row = self.histories.rows.reshape(-1)[history] if self._by_history else history
        return (row.astype(np.int64) * padded(len(self.labels)) + label).astype(np.uint32)

    def _inference(self, batch: Batch, mask: np.ndarray | None, relaxed: bool) -> Inference:
        encoded, starts = self.encode(batch), batch.bounds()
        raw, edges = self.node_scores(encoded, batch), self._edges(encoded)
        node = raw.copy() if mask is None else raw + mask
        add_ends(node, starts, self._legal_ends)
        if self._dictionary and not relaxed:
            self._dictionary.restrict(batch, node)
        beam = 0 if relaxed else self.beam or 0
        if beam or len(edges.offsets) or self._factors is None:
            return SearchedInference(node, starts, self.histories, edges, raw, beam, self._by_history)
        # In first order a token's normaliser depends on the label before it alone, so that label can pay for it.
        labels, first = len(self.labels), ends(starts)[0]
        peaks = raw.max(axis=1, keepdims=True)
        normalisers = np.log(np.exp(raw[:, :labels] - peaks) @ self._factors) + peaks
        node[first, :labels] += self.histories.scores[labels, :labels] - normalisers[first, labels:]
        normalisers[first] = 0
        node[:-1, :labels] -= normalisers[1:, :labels]
        return Inference(node, starts, self._transitions)

    @cached_property
    def _factors(self) -> np.ndarray | None:
        """[label, history], if the order is 1 and nothing can overflow."""
        scores = self.histories.scores[:, : len(self.labels)]
        return np.exp(scores).T if self.names.order == 1 and np.abs(scores).max() < SAFE_SPAN[8] else None

    @cached_property
    def _transitions(self) -> Transitions:
        return Transitions(self.histories.constrained[: len(self.labels)])

    def local_scores(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        first, steps = super().local_scores(batch)
        return first - np.logaddexp.reduce(first), steps - np.logaddexp.reduce(steps, axis=2, keepdims=True)
