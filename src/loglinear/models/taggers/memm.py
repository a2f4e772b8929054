"""A fitted maximum entropy Markov model: each token's labels are normalised, given those before it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from loglinear.chain.dense.inference import DenseInference
from loglinear.chain.edges import SAFE_SPAN, add_ends
from loglinear.chain.inference import Inference
from loglinear.chain.lattice.inference import LatticeInference
from loglinear.features.batch import Batch
from loglinear.kernels.offsets import ends
from loglinear.kernels.simd import padded
from loglinear.models.taggers.markov import MarkovTagger
from loglinear.models.taggers.tag_dictionary import TagDictionary
from loglinear.weights.histories import history_count, split_history
from loglinear.weights.specs import BLOCKS


@dataclass(eq=False, repr=False)
class MEMMModel(MarkovTagger):
    """A fitted maximum entropy Markov model. The weights of a label's histories of each length add up.

    Edge weights depend on the previous label or, for feature functions of second order, on the previous two.
    `dictionary` is the state of a `TagDictionary`.
    """

    kind = "memm"
    score_meaning = "log P(labels | tokens)"
    dictionary: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._dictionary and self.names.nodes.buckets:
            self.dictionary = self._dictionary.hashed().state()

    @cached_property
    def _dictionary(self) -> TagDictionary | None:
        return TagDictionary.from_state(self.dictionary, len(self.states)) if self.dictionary else None

    def table_shapes(self) -> dict[str, list[tuple[int, int]]]:
        shapes = super().table_shapes()
        shapes["edges"] += [BLOCKS["edges"].shape(self.names, cell_order=2)] * (self.names.order == 2)
        return shapes

    @cached_property
    def _by_history(self) -> bool:
        return "edges" in self.tables and BLOCKS["edges"].history_order(self.tables["edges"], len(self.states)) == 2

    def history_scores(self, single: np.ndarray, previous: np.ndarray, triples: np.ndarray) -> np.ndarray:
        return np.vstack([single, single[previous] + triples])

    def distinct_histories(self) -> np.ndarray:
        return np.arange(history_count(len(self.states), 2)) if self._by_history else super().distinct_histories()

    @cached_property
    def edge_cells(self) -> np.ndarray:
        history, label = np.divmod(self.tables["edges"].cells, len(self.states))
        row = self.histories.rows[split_history(history, len(self.states))] if self._by_history else history
        return (row.astype(np.int64) * padded(len(self.states)) + label).astype(np.uint32)

    def inference(self, batch: Batch, mask: np.ndarray | None, relaxed: bool) -> Inference:
        (raw, edges), starts = self.scores(batch), batch.bounds()
        node = raw.copy() if mask is None else raw + mask
        add_ends(node, starts, self.end_constraints)
        if self._dictionary and not relaxed:
            self._dictionary.restrict(batch, node)
        beam = 0 if relaxed else self.beam or 0
        if beam or len(edges.offsets) or self._factors is None:
            return LatticeInference(node, starts, self.histories, edges, raw, beam, self._by_history)
        # In first order a token's normaliser depends on the label before it alone, so it joins that label's score.
        labels, first = len(self.states), ends(starts)[0]
        peaks = raw.max(axis=1, keepdims=True)
        normalisers = np.log(np.exp(raw[:, :labels] - peaks) @ self._factors) + peaks
        node[first, :labels] += self.histories.scores[labels, :labels] - normalisers[first, labels:]
        normalisers[first] = 0
        node[:-1, :labels] -= normalisers[1:, :labels]
        return DenseInference(node, starts, self.transitions)

    @cached_property
    def _factors(self) -> np.ndarray | None:
        """exp(score) by [label, previous label], if the order is 1 and nothing can overflow."""
        scores = self.histories.scores[:, : len(self.states)]
        return np.exp(scores).T if self.names.order == 1 and np.abs(scores).max() < SAFE_SPAN[8] else None

    def other_terms(self, batch: Batch, path: np.ndarray, scores: np.ndarray) -> dict[str, np.ndarray]:
        return {"(normaliser)": -np.logaddexp.reduce(scores, axis=1)}

    def local_scores(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        first, steps = super().local_scores(batch)
        return first - np.logaddexp.reduce(first), steps - np.logaddexp.reduce(steps, axis=2, keepdims=True)
