"""The CRF's loss: log Z − the true path's score or, with partial labels, − log Z of the paths that agree."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from loglinear.chain.dense.forward_backward import Work
from loglinear.chain.dense.inference import DenseInference
from loglinear.chain.dense.path_score import score_paths, subtract_paths
from loglinear.chain.edges import NO_EDGES, Edges, Transitions, add_ends, padded_cells
from loglinear.chain.inference import NOTHING
from loglinear.chain.schemes import Masks
from loglinear.kernels.jit import jit
from loglinear.kernels.threads import Threads
from loglinear.objectives.local import LocalObjective, variances
from loglinear.objectives.passes import BoundShard, Keep, Scratch, unmoved
from loglinear.objectives.shard import Shard
from loglinear.weights.layout import Layout, Views


class _Weights(NamedTuple):
    packed: Views
    transitions: Transitions
    edge_scores: np.ndarray


class ChainObjective(LocalObjective):
    """The negative log likelihood of a linear-chain CRF.

    With `class_weights`, a true label's score is lowered by the logarithm of its weight (softmax-margin).
    To first order that multiplies the loss of mistaking the label by its weight, and the loss stays convex.

    `masks` rule out first labels, pairs and last labels, so that Z sums over well-formed paths alone.
    """

    def __init__(
        self,
        layout: Layout,
        labels: int,
        shards: Sequence[Shard],
        threads: Threads,
        keep: Keep = unmoved,
        class_weights: np.ndarray | None = None,
        masks: Masks | None = None,
    ) -> None:
        super().__init__(layout, labels, shards, threads, keep)
        self.convex = all(shard.choices is None for shard in shards)
        self._margins = None if class_weights is None else np.append(np.log(class_weights), 0.0)
        self._masks = masks
        self._ends = None if masks is None else np.where([masks[0], masks[2]], 0.0, -np.inf)

    def prepare(self, packed: Views) -> _Weights:
        pairs = packed["pairs"].reshape(self.labels, -1)[:, : self.labels]
        transitions = Transitions(pairs if self._masks is None else np.where(self._masks[1], pairs, -np.inf))
        return _Weights(packed, transitions, packed.get("edges", NOTHING).astype(np.float64, copy=False))

    def node_scores(self, batch: BoundShard, packed: Views, scratch: Scratch) -> np.ndarray:
        scores = super().node_scores(batch, packed, scratch)
        if self._ends is not None:
            add_ends(scores, batch.shard.bounds(), self._ends)
        return scores

    @cached_property
    def _edge_cells(self) -> np.ndarray:
        return padded_cells(self.layout.tables["edges"].cells, self.labels)

    def _edges(self, batch: BoundShard, weights: _Weights) -> Edges:
        if "edges" not in self.layout.tables:
            return NO_EDGES
        rows, starts = batch.shard.inputs["edges"], self.layout.tables["edges"].starts
        return Edges(rows.offsets, rows.ids, rows.explicit_values(), starts, self._edge_cells, weights.edge_scores)

    def _pair_counts(self, counts: Views) -> tuple[np.ndarray, np.ndarray]:
        return counts["pairs"].reshape(self.labels, -1), counts.get("edges", counts["pairs"][:0])

    def _with_margins(self, batch: BoundShard, weights: _Weights, scratch: Scratch) -> np.ndarray:
        scores, labels = self.node_scores(batch, weights.packed, scratch), batch.shard.labels
        if self._margins is not None:
            scores[np.arange(len(labels)), labels] -= self._margins[labels]
        return scores

    def _agreeing(self, batch: BoundShard, scores: np.ndarray) -> np.ndarray:
        """The scores with -inf for the labels that partial labels rule out."""
        if "excluded" not in batch.memo:
            batch.memo["excluded"] = ~batch.shard.allowed(self.layout.width)
        return np.where(batch.memo["excluded"], -np.inf, scores)

    def add_gradient(self, batch: BoundShard, weights: _Weights, scratch: Scratch) -> float:
        shard, edges = batch.shard, self._edges(batch, weights)
        scores = self._with_margins(batch, weights, scratch)
        if shard.choices is None:
            true = np.empty(len(shard.weights))
            score_paths(scores, shard.starts, weights.transitions.rounded(self.dtype), edges, shard.labels, true)
            log_z = self._expect(scores, shard, shard.weights, weights, edges, scratch)
            subtract_paths(shard.starts, shard.weights, edges, shard.labels, scores, *self._pair_counts(scratch.counts))
        else:
            agreeing = self._agreeing(batch, scores)
            true = self._expect(agreeing, shard, -shard.weights, weights, edges, scratch)
            log_z = self._expect(scores, shard, shard.weights, weights, edges, scratch)
            scores += agreeing
        self.layout.add_counts(batch.bound, scores, scratch.counts)
        if scratch.diagonal is not None:
            self._add_diagonal(batch, scores, edges, scratch.diagonal)
        return float((log_z - true) @ shard.weights)

    def _expect(
        self, scores: np.ndarray, shard: Shard, factors: np.ndarray, weights: _Weights, edges: Edges, scratch: Scratch
    ) -> np.ndarray:
        """Turn scores into marginals and add the pairs' counts, all times `factors`. Returns log Z."""
        starts = shard.starts
        assert starts is not None
        longest = int((starts[1:] - starts[:-1]).max())
        if "work" not in scratch.memo or len(scratch.memo["work"].alpha) < longest:
            scratch.memo["work"] = Work.of(longest, self.labels, self.layout.width, self.dtype)
        chain = DenseInference(scores, starts, weights.transitions, edges)
        return chain.add_expectations(factors, self._pair_counts(scratch.counts), scratch.memo["work"])

    def _add_diagonal(self, batch: BoundShard, residual: np.ndarray, edges: Edges, diagonal: Views) -> None:
        """Estimate the Hessian's diagonal. A pair's variance is that of either label, given the true other one."""
        shard = batch.shard
        variances(residual, shard.row_weights())
        self.layout.add_counts(batch.bound, residual, diagonal, np.square)
        assert shard.starts is not None
        _add_pair_variances(shard.starts, edges, shard.labels, residual, *self._pair_counts(diagonal))

    def _chain(self, batch: BoundShard, weights: _Weights, scratch: Scratch) -> DenseInference:
        scores = self.node_scores(batch, weights.packed, scratch).astype(np.float64, copy=False)
        return DenseInference(scores, batch.shard.bounds(), weights.transitions, self._edges(batch, weights))

    def decode(self, batch: BoundShard, weights: _Weights, scratch: Scratch) -> np.ndarray:
        return self._chain(batch, weights, scratch).best_path()

    def draw(
        self, batch: BoundShard, weights: _Weights, scratch: Scratch, uniforms: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        shard, edges = batch.shard, self._edges(batch, weights)
        scores = self._with_margins(batch, weights, scratch)

        def draw(node: np.ndarray) -> np.ndarray:
            return DenseInference(node, shard.bounds(), weights.transitions, edges).draw_paths(uniforms)

        if shard.choices is None:
            return draw(scores), np.tile(shard.labels, (len(uniforms), 1))
        # With the same numbers, the two draws agree wherever the known labels make no difference.
        return draw(scores), draw(self._agreeing(batch, scores))

    def highest_scores(self, batch: BoundShard, weights: _Weights, scratch: Scratch) -> np.ndarray:
        chain = self._chain(batch, weights, scratch)
        return chain.score(chain.best_path())

    def add_label_counts(
        self, batch: BoundShard, weights: _Weights, scratch: Scratch, *terms: tuple[np.ndarray, int]
    ) -> None:
        shard, edges = batch.shard, self._edges(batch, weights)
        marks, counts = scratch.scores[: shard.size], self._pair_counts(scratch.counts)
        marks.fill(0)
        for labels, sign in terms:
            subtract_paths(shard.starts, -sign * shard.weights, edges, labels, marks, *counts)
        self.layout.add_counts(batch.bound, marks, scratch.counts)

    def add_expected_counts(self, batch: BoundShard, weights: _Weights, scratch: Scratch, share: Any) -> None:
        scores, shard = self._with_margins(batch, weights, scratch), batch.shard
        self._expect(scores, shard, shard.weights * share, weights, self._edges(batch, weights), scratch)
        self.layout.add_counts(batch.bound, scores, scratch.counts)


@jit
def _add_pair_variances(
    starts: np.ndarray, edges: Edges, labels: np.ndarray, variance: np.ndarray, pairs: np.ndarray, out: np.ndarray
) -> None:
    width = variance.shape[1]
    for s in range(len(starts) - 1):
        for t in range(starts[s] + 1, starts[s + 1]):
            before, after = labels[t - 1], labels[t]
            for j in range(len(pairs)):
                if before >= 0:
                    pairs[before, j] += variance[t, j]
                if after >= 0:
                    pairs[j, after] += variance[t - 1, j]
            if len(edges.offsets):
                for k in range(edges.offsets[t], edges.offsets[t + 1]):
                    for j in range(edges.starts[edges.ids[k]], edges.starts[edges.ids[k] + 1]):
                        i, label = edges.cells[j] // width, edges.cells[j] % width
                        out[j] += edges.values[k] ** 2 * (
                            (i == before) * variance[t, label] + (label == after) * variance[t - 1, i]
                        )
