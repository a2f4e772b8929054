"""Inference on chains that are of second order, locally normalised or pruned."""

from functools import cached_property

import numpy as np

from loglinear.chain.edges import Edges
from loglinear.chain.inference import NO_MATRIX, NOTHING, Inference, NoPath, first_dead_token
from loglinear.chain.lattice.lattice import LABEL, Lattice
from loglinear.chain.lattice.search import Histories, build
from loglinear.kernels.offsets import offsets_of

MAX_STATES = 1 << 27  # 4 GB


class LatticeInference(Inference):
    """Inference on a lattice that is built state by state, leaving out the labels whose `node` score is -inf.

    If `raw` holds the scores from before any label was ruled out, each token's labels are normalised given their
    history, as in an MEMM. `beam` keeps that many states at each token, and 0 keeps all. `by_history` says that the
    rows of `edges` are those of `histories`, not previous labels.
    """

    def __init__(
        self,
        node: np.ndarray,
        starts: np.ndarray,
        histories: Histories,
        edges: Edges,
        raw: np.ndarray = NO_MATRIX,
        beam: int = 0,
        by_history: bool = False,
    ) -> None:
        super().__init__(node, starts, edges, len(histories.rows) - 1)
        self.histories, self.raw, self.beam, self.by_history = histories, raw, beam, by_history

    def log_partition(self) -> np.ndarray:
        free = self.histories.constrained is self.histories.scores and not self.beam
        if free and len(self.raw) and np.array_equal(self.node, self.raw):
            return np.zeros(len(self.starts) - 1)
        return super().log_partition()

    def score(self, path: np.ndarray) -> np.ndarray:
        pinned = np.full_like(self.node, -np.inf)
        tokens = np.arange(len(path))
        pinned[tokens, path] = self.node[tokens, path]
        scores = self.walk_back(*self._build(pinned), 1)[1][:, 0]
        if self.beam:  # A path outside the beam is impossible in the distribution that the beam defines.
            scores[~self._is_in_beam(path)] = -np.inf
        return scores

    def _is_in_beam(self, path: np.ndarray) -> np.ndarray:
        lattice = self.lattice
        on_path = lattice.states[:, LABEL] == np.repeat(path, np.diff(lattice.offsets))
        return self.forward(lattice._replace(score=np.where(on_path, 0.0, -np.inf)), maximum=True).totals > -np.inf

    @cached_property
    def lattice(self) -> Lattice:
        return self._whole[0]

    @cached_property
    def _whole(self) -> tuple[Lattice, np.ndarray]:
        return self._require_ends(*self._build(self.node, self.beam))

    def viterbi_table(self, n: int) -> tuple[Lattice, np.ndarray]:
        if self.beam:
            return self._whole
        floors = None
        if len(self.raw):
            # A path's log probability only falls, so no prefix below n known paths leads to a better one.
            known = self.walk_back(*self._build(self.node, beam=n + 1), n)[1][:, -1]
            floors = known - 1e-6 * (1 + np.abs(known))
        return self._require_ends(*self._build(self.node, floors=floors, only_best=n == 1 and not self.by_history))

    def _require_ends(self, lattice: Lattice, best: np.ndarray) -> tuple[Lattice, np.ndarray]:
        """Return the arguments, or raise `NoPath` if no last state of some sequence can be reached."""
        alive, stops = offsets_of(best > -np.inf), self.starts[1:]
        reached = alive[lattice.offsets[stops]] > alive[lattice.offsets[stops - 1]]
        if len(dead := np.flatnonzero(~reached & (stops > self.starts[:-1]))):
            raise NoPath(first_dead_token(lattice, best, int(dead[0])))
        return lattice, best

    def _build(
        self, node: np.ndarray, beam: int = 0, floors: np.ndarray | None = None, only_best: bool = False
    ) -> tuple[Lattice, np.ndarray]:
        histories, width = self.histories, node.shape[1]
        floors = np.full(len(self.starts) - 1, -np.inf) if floors is None else floors
        own = np.empty((len(histories.scores) if self.by_history else self.labels) * width)
        room = 8 * len(node) + 2 * self.labels**histories.order
        while True:
            offsets, states = np.empty(len(node) + 1, np.int64), np.empty((room, 4), np.int32)
            score, best = np.empty(room), np.empty(room)
            scores = histories.constrained, self.edges
            lattice = Lattice(self.starts, score, *scores, self.labels, offsets, states, own, NOTHING)
            if build(lattice, node, self.raw, histories, floors, only_best, np.empty(beam), best, np.empty((1, width))):
                used, arcs = offsets[-1], np.empty(np.diff(offsets).max(initial=0))
                return lattice._replace(score=score[:used], states=states[:used], arcs=arcs), best[:used]
            if room >= MAX_STATES:
                raise ValueError(
                    f"exact inference needs over {MAX_STATES:,} states here; set a beam or a tag dictionary"
                )
            room = min(8 * room, MAX_STATES)
