"""What an MEMM and an HMM share: labels scored by the one or two before them, and a beam."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from loglinear.chain.lattice.search import Histories
from loglinear.kernels.simd import padded
from loglinear.models.taggers.tagger import Tagger

MAX_SECOND_ORDER_LABELS = 1_000


def check_order(order: int, labels: int) -> None:
    if order not in (1, 2):
        raise ValueError(f"order must be 1 or 2, not {order!r}")
    if order == 2 and labels > MAX_SECOND_ORDER_LABELS:
        raise ValueError(f"order 2 takes {MAX_SECOND_ORDER_LABELS:,} labels at most, not {labels:,}; use order=1")


@dataclass(eq=False, repr=False)
class Markov(Tagger):
    """ "triples" has the row (label before the previous) · (labels + 1) + previous label, in which the index
    `labels` stands for the start of the sequence. `beam` is how many states a token keeps.
    """

    beam: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_order(self.names.order, len(self.labels))
        if self.beam is not None and (not np.issubdtype(type(self.beam), np.integer) or not 1 <= self.beam <= 10**6):
            raise ValueError(f"beam must be None or a whole number from 1 to a million, not {self.beam!r}")

    def _shapes(self) -> dict[str, list[tuple[int, int]]]:
        labels = len(self.labels)
        return super()._shapes() | {"triples": [((labels + 1) ** 2, labels)] * (self.names.order == 2), "last": []}

    def _history_scores(self, single: np.ndarray, previous: np.ndarray, triples: np.ndarray) -> np.ndarray:
        """Rows of scores: one for each of `single`, and then one for each of `triples`, after its `previous`."""
        raise NotImplementedError

    def _distinct_histories(self) -> np.ndarray:
        """The pairs of labels after which scores differ from those after the second alone."""
        return np.flatnonzero(np.diff(self.tables["triples"].starts)) if "triples" in self.tables else np.arange(0)

    @cached_property
    def histories(self) -> Histories:
        labels, distinct = len(self.labels), self._distinct_histories()
        triples = np.zeros((len(distinct), labels))
        if "triples" in self.tables:
            triples = self.tables["triples"].take(distinct).dense()
        single = np.vstack([self.dense("pairs"), self.dense("first")])
        scores = np.zeros((len(single) + len(distinct), padded(labels)))
        scores[:, :labels] = self._history_scores(single, distinct % (labels + 1), triples)
        rows = np.tile(np.arange(labels + 1, dtype=np.int32), (labels + 1, 1))
        rows.reshape(-1)[distinct] = np.arange(labels + 1, len(scores))
        return Histories.of(scores, self._legal.pairs == 0, rows, self.names.order)

    def _tokens_at_once(self, exact: bool) -> int:
        """In second order, a whole lattice has a state for each pair of labels."""
        tokens = super()._tokens_at_once(exact)
        return 1 + min(tokens, (1 << 21) // len(self.labels) ** 2) if exact and self.names.order == 2 else tokens
