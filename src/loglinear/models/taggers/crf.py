"""A fitted linear-chain CRF: scores go to the chain as they are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from loglinear.chain.dense.inference import DenseInference
from loglinear.chain.edges import Transitions, add_ends
from loglinear.chain.inference import Inference
from loglinear.features.batch import Batch
from loglinear.models.taggers.tagger import Tagger


@dataclass(eq=False, repr=False)
class CRFModel(Tagger):
    """A fitted linear-chain conditional random field, which normalises over whole paths.

    Training makes no weights for a sequence's first and last labels, but a converted HMM has them.
    """

    kind = "crf"
    blocks = (*Tagger.blocks, "last")
    score_meaning = "the path's score"

    def inference(self, batch: Batch, mask: np.ndarray | None, relaxed: bool) -> Inference:
        (node, edges), starts = self.scores(batch), batch.bounds()
        if self._ends is not None:
            add_ends(node, starts, self._ends)
        if mask is not None:
            node += mask
        return DenseInference(node, starts, self.transitions, edges)

    @cached_property
    def transitions(self) -> Transitions:
        """The scores of label pairs under the constraints."""
        return Transitions(self.dense("pairs") + self.constraints.pairs)

    @cached_property
    def _ends(self) -> np.ndarray | None:
        ends = np.vstack([self.dense("first") + self.constraints.first, self.dense("last") + self.constraints.last])
        return ends if ends.any() else None
