"""A fitted linear-chain CRF: scores go to the chain as they are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from loglinear.chain.edges import Transitions, add_ends
from loglinear.chain.inference import Inference
from loglinear.features.batch import Batch
from loglinear.models.taggers.tagger import Tagger


@dataclass(eq=False, repr=False)
class CRFModel(Tagger):
    """ "pairs" scores [previous label, label] and "edges" [attribute, previous label · labels + label].

    "first" and "last" score the labels at a sequence's ends. Training makes neither; a converted HMM has them.
    """

    kind = "crf"

    def _inference(self, batch: Batch, mask: np.ndarray | None, relaxed: bool) -> Inference:
        encoded, starts = self.encode(batch), batch.bounds()
        node = self.node_scores(encoded, batch)
        if self._ends is not None:
            add_ends(node, starts, self._ends)
        if mask is not None:
            node += mask
        return Inference(node, starts, self._transitions, self._edges(encoded))

    @cached_property
    def _transitions(self) -> Transitions:
        return Transitions(self.dense("pairs") + self._legal.pairs)

    @cached_property
    def _ends(self) -> np.ndarray | None:
        ends = np.vstack([self.dense("first") + self._legal.first, self.dense("last") + self._legal.last])
        return ends if ends.any() else None
