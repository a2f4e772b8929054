"""Inference on first-order chains. This is the one place that chooses between the scaled recursion and log space."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from loglinear.chain.dense.best_spans import best_spans
from loglinear.chain.dense.forward_backward import Work, forward_backward, sample_backward
from loglinear.chain.dense.path_score import score_paths
from loglinear.chain.dense.viterbi import viterbi
from loglinear.chain.edges import NO_EDGES, SAFE_SPAN, Edges, Transitions
from loglinear.chain.inference import Expectations, Forward, Inference, NoPath
from loglinear.chain.lattice.lattice import Lattice
from loglinear.chain.recoding import summed_by_label
from loglinear.chain.schemes import SpanRules

_NO_STATES = np.empty(0, np.int64), np.empty((0, 4), np.int32)


class _Scaled(NamedTuple):
    is_safe: bool  # for every sequence
    log_z: np.ndarray  # NaN for a sequence that was not safe
    marginals: np.ndarray
    work: Work


class DenseInference(Inference):
    """Each method tries the fast scaled recursion, and falls back to its parent's log space where that is not safe.

    `node` is float64. Only `add_expectations` and `draw_paths`, which training uses, take float32 as well.
    """

    def __init__(self, node: np.ndarray, starts: np.ndarray, transitions: Transitions, edges: Edges = NO_EDGES) -> None:
        super().__init__(node, starts, edges, transitions.labels)
        self.transitions = transitions

    @cached_property
    def lattice(self) -> Lattice:
        scratch = np.empty(self.transitions.scores.size), np.empty(self.labels)
        scores = self.node.reshape(-1), self.transitions.scores, self.edges
        return Lattice(self.starts, *scores, self.labels, *_NO_STATES, *scratch)

    def viterbi_table(self, n: int) -> tuple[Lattice, np.ndarray]:
        if len(self.edges.offsets):
            return self.lattice, self.require_paths(self.forward(self.lattice, maximum=True)).table
        return self.lattice, self._viterbi()[0].reshape(-1)

    def score(self, path: np.ndarray) -> np.ndarray:
        scores = np.empty(len(self.starts) - 1)
        score_paths(self.node, self.starts, self.transitions.scores, self.edges, path, scores)
        return scores

    def best_path(self) -> np.ndarray:
        return super().best_path() if len(self.edges.offsets) else self._viterbi()[1]

    def best_spans(self, rules: SpanRules) -> tuple[np.ndarray, np.ndarray]:
        found = None if len(self.edges.offsets) else best_spans(self.node, self.starts, self.transitions, rules)
        return found or super().best_spans(rules)

    def log_partition(self) -> np.ndarray:
        scaled = self._scaled(self.node[:0])
        return scaled.log_z if scaled.is_safe else super().log_partition()

    def expectations(self, weights: np.ndarray) -> Expectations:
        counts = np.zeros((self.labels, self.node.shape[1])), np.zeros(len(self.edges.scores))
        scaled = self._scaled(np.empty_like(self.node), weights, counts)
        return (
            Expectations(scaled.log_z, scaled.marginals, *counts) if scaled.is_safe else super().expectations(weights)
        )

    def add_expectations(self, weights: np.ndarray, counts: tuple[np.ndarray, np.ndarray], work: Work) -> np.ndarray:
        """Like `expectations`, in place: `node` becomes the marginals, and the `counts` of pairs and edges grow.

        Returns log Z. That is NaN for a sequence whose scores overflowed, which tells a solver to step back.
        """
        is_safe, log_z, _, _ = self._scaled(self.node, weights, counts, work)
        if is_safe:
            return log_z
        for a, b in np.flatnonzero(np.diff(np.isnan(log_z), prepend=False, append=False)).reshape(-1, 2):
            try:
                found = self._in_float64(a, b).expectations(weights[a:b])
            except NoPath:
                continue
            log_z[a:b], self.node[self.starts[a] : self.starts[b]] = found.log_z, found.marginals
            counts[0][:] += found.pair_counts
            counts[1][:] += found.edge_counts
        return log_z

    def draw_paths(self, uniforms: np.ndarray) -> np.ndarray:
        if not len(self.edges.offsets) and (scaled := self._scaled(self.node[:0])).is_safe:
            paths, backward = np.empty(uniforms.shape, np.int32), self.transitions.factors(self.node.dtype).backward
            sample_backward(scaled.work.alpha, self.starts, backward, self.labels, uniforms, paths)
            return paths
        if self.node.dtype == np.float64:
            return super().draw_paths(uniforms)
        return self._in_float64(0, len(self.starts) - 1).draw_paths(uniforms)

    @cached_property
    def alpha(self) -> Forward:
        is_safe, log_z, _, work = self._scaled_marginals
        if not is_safe:
            return super().alpha
        with np.errstate(divide="ignore"):
            return Forward(np.log(work.alpha).reshape(-1), work.shift - np.log(work.inverse), log_z)

    @cached_property
    def posterior(self) -> tuple[np.ndarray, np.ndarray]:
        is_safe, _, marginals, _ = self._scaled_marginals
        return (marginals, marginals.reshape(-1)) if is_safe else self.smooth()

    @cached_property
    def _scaled_marginals(self) -> _Scaled:
        return self._scaled(np.empty_like(self.node))

    def _scaled(
        self,
        marginals: np.ndarray,
        weights: np.ndarray | None = None,
        counts: tuple[np.ndarray, np.ndarray] | None = None,
        work: Work | None = None,
    ) -> _Scaled:
        node, log_z = self.node, np.empty(len(self.starts) - 1)
        weights = np.ones(len(log_z)) if weights is None else weights
        work = work or Work.of(len(node), self.labels, node.shape[1], node.dtype)
        scores = self.transitions.factors(node.dtype), self.edges, SAFE_SPAN[node.itemsize]
        counts = counts or (node[:0], work.flat[:0])
        unsafe = forward_backward(node, self.starts, weights, *scores, work, log_z, marginals, *counts)
        return _Scaled(not unsafe, log_z, marginals, work)

    def _in_float64(self, first: int, stop: int) -> "DenseInference":
        """A copy of these sequences in double precision, which is safe for a wider range of scores."""
        a, b = self.starts[first], self.starts[stop]
        edges = self.edges._replace(offsets=self.edges.offsets[a : b + 1])
        return DenseInference(self.node[a:b].astype(float), self.starts[first : stop + 1] - a, self.transitions, edges)

    def _viterbi(self) -> tuple[np.ndarray, np.ndarray]:
        best, path = np.empty_like(self.node), np.empty(len(self.node), np.int32)
        if viterbi(self.node, self.starts, self.transitions.scores, best, path):
            raise NoPath(int(np.argmax(best.max(axis=1) == -np.inf)))
        return best, path


def posterior_path(chain: Inference, legal: np.ndarray, label_of_state: np.ndarray) -> np.ndarray:
    """The path with the most labels right in expectation, of those whose pairs are 0, not -inf, in `legal`."""
    marginals, gains = chain.marginals(), np.full(chain.node.shape, -np.inf)
    of_labels = summed_by_label(marginals, label_of_state)
    gains[:, : chain.labels] = np.where(marginals > 0, of_labels[:, label_of_state], -np.inf)
    return DenseInference(gains, chain.starts, Transitions(legal)).best_path()
