"""What an MEMM and an HMM share: labels scored by the one or two before them, and a beam."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from loglinear.chain.edges import Transitions
from loglinear.chain.lattice.search import Histories
from loglinear.errors import InputError, Setting
from loglinear.kernels.simd import padded
from loglinear.models.taggers.tagger import Tagger
from loglinear.weights.histories import split_history

MAX_SECOND_ORDER_LABELS = 1_000


def check_order(order: int, labels: int) -> None:
    if order not in (1, 2):
        raise InputError(Setting("order"), f" must be 1 or 2, not {order!r}")
    if order == 2 and labels > MAX_SECOND_ORDER_LABELS:
        limit = f"order 2 takes {MAX_SECOND_ORDER_LABELS:,} labels at most, not {labels:,}"
        raise InputError(limit, "; use ", Setting("order", 1))


@dataclass(eq=False, repr=False)
class MarkovTagger(Tagger):
    """A tagger that scores a label by the one or two before it. `beam` is how many states each token keeps."""

    blocks = (*Tagger.blocks, "triples")
    beam: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_order(self.names.order, len(self.states))
        if self.beam is not None and (not np.issubdtype(type(self.beam), np.integer) or not 1 <= self.beam <= 10**6):
            raise InputError(Setting("beam"), f" must be None or a whole number from 1 to a million, not {self.beam!r}")

    def history_scores(self, single: np.ndarray, previous: np.ndarray, triples: np.ndarray) -> np.ndarray:
        """The rows of `histories`: those of `single`, then each of `triples` combined with its `previous` label's."""
        raise NotImplementedError

    def distinct_histories(self) -> np.ndarray:
        """The pairs of labels after which scores differ from those after the second alone."""
        return np.flatnonzero(np.diff(self.tables["triples"].starts)) if "triples" in self.tables else np.arange(0)

    @cached_property
    def histories(self) -> Histories:
        """The scores of each label after each history of labels."""
        labels, distinct = len(self.states), self.distinct_histories()
        earlier, previous = split_history(distinct, labels)
        triples = np.zeros((len(distinct), labels))
        if "triples" in self.tables:
            triples = self.tables["triples"].take(distinct).dense()
        single = np.vstack([self.dense("pairs"), self.dense("first")])
        scores = np.zeros((len(single) + len(distinct), padded(labels)))
        scores[:, :labels] = self.history_scores(single, previous, triples)
        rows = np.tile(np.arange(labels + 1, dtype=np.int32), (labels + 1, 1))
        rows[earlier, previous] = np.arange(labels + 1, len(scores))
        return Histories.of(scores, self.constraints.pairs == 0, rows, self.names.order)

    @cached_property
    def transitions(self) -> Transitions:
        """The scores of label pairs under the constraints, for a model of first order."""
        return Transitions(self.histories.constrained[: len(self.states)])

    def batch_size(self, exact: bool) -> int:
        # In second order, a whole lattice has a state for each pair of labels.
        tokens = super().batch_size(exact)
        return 1 + min(tokens, (1 << 21) // len(self.states) ** 2) if exact and self.names.order == 2 else tokens
