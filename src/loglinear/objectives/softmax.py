"""The loss of one label a row: log Σ exp(scores) − the true label's score.

It trains logistic regression, maximum entropy classifiers and MEMMs. With scores of width 1, a row has the log
odds of the second of two labels.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from loglinear.chain.dense.forward_backward import sample_backward
from loglinear.kernels.jit import jit
from loglinear.kernels.simd import LANES, exp, filled, load, padded, store, total
from loglinear.kernels.simd_rows import exponentiate, row_maximum, scale_row
from loglinear.objectives.curvature.design import Design
from loglinear.objectives.curvature.hessian import MAX_DENSE, Hessian, Operator
from loglinear.objectives.local import LocalObjective, variances
from loglinear.objectives.passes import BoundShard, Scratch
from loglinear.objectives.protocols import SupportsDesign, SupportsDual
from loglinear.weights.layout import Views


class SoftmaxObjective(LocalObjective, SupportsDual, SupportsDesign):
    total_levels = 32

    def add_gradient(self, batch: BoundShard, packed: Views, scratch: Scratch) -> float:
        shard, scores = batch.shard, self.node_scores(batch, packed, scratch)
        loss = self._residuals(scores, shard.labels, shard.weights, 1.0)
        self.layout.add_counts(batch.bound, scores, scratch.counts)
        if scratch.diagonal is not None:
            variances(scores, shard.weights)
            self.layout.add_counts(batch.bound, scores, scratch.diagonal, np.square)
        return loss

    def loss(self, weights: np.ndarray) -> float:
        packed = self.pack(weights)

        def own(batch: BoundShard, scratch: Scratch) -> float:
            return self._residuals(
                self.node_scores(batch, packed, scratch), batch.shard.labels, batch.shard.weights, 1.0
            )

        return sum(self.each(own))

    @property
    def _residuals(self) -> Callable[..., float]:
        return _sigmoid_residuals if self.layout.width == 1 else _softmax_residuals

    def _probabilities(self, batch: BoundShard, packed: Views, scratch: Scratch) -> np.ndarray:
        scores = self.node_scores(batch, packed, scratch)
        self._residuals(scores, batch.shard.labels, np.ones(len(scores)), 0.0)
        return scores

    def decode(self, batch: BoundShard, packed: Views, scratch: Scratch) -> np.ndarray:
        scores = self.node_scores(batch, packed, scratch)
        return scores[:, 0] > 0 if self.layout.width == 1 else scores.argmax(axis=1)

    def add_label_counts(
        self, batch: BoundShard, packed: Views, scratch: Scratch, *terms: tuple[np.ndarray, int]
    ) -> None:
        shard, marks = batch.shard, scratch.scores[: batch.shard.size]
        marks.fill(0)
        for labels, sign in terms:
            if self.layout.width == 1:
                marks[:, 0] += sign * shard.weights * labels
            else:
                marks[np.arange(shard.size), labels] += sign * shard.weights
        self.layout.add_counts(batch.bound, marks, scratch.counts)

    def draw(
        self, batch: BoundShard, packed: Views, scratch: Scratch, uniforms: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        p, drawn = self._probabilities(batch, packed, scratch), np.empty(uniforms.shape, np.int32)
        if self.layout.width == 1:
            drawn[:] = uniforms < p[:, 0]
        else:
            sample_backward(p, np.arange(len(p) + 1), p[: self.labels], self.labels, uniforms, drawn)
        return drawn, np.tile(batch.shard.labels, (len(drawn), 1))

    def highest_scores(self, batch: BoundShard, packed: Views, scratch: Scratch) -> np.ndarray:
        return np.maximum(self.node_scores(batch, packed, scratch), 0)

    def add_expected_counts(self, batch: BoundShard, packed: Views, scratch: Scratch, share: Any) -> None:
        expected = self._probabilities(batch, packed, scratch)
        expected *= batch.shard.weights[:, None] * share
        self.layout.add_counts(batch.bound, expected, scratch.counts)

    def _remember_probabilities(self, weights: np.ndarray) -> None:
        packed = self.pack(weights)

        def remember(batch: BoundShard, scratch: Scratch) -> None:
            batch.memo["probabilities"] = self._probabilities(batch, packed, scratch).copy()

        self.each(remember)

    def hessian_operator(self, weights: np.ndarray) -> Operator:
        self._remember_probabilities(weights)

        def times(vector: np.ndarray) -> np.ndarray:
            packed = self.pack(vector)

            def add(batch: BoundShard, scratch: Scratch) -> float:
                change, probabilities = scratch.scores[: batch.shard.size], batch.memo["probabilities"]
                change.fill(0)
                self.layout.add_scores(batch.bound, packed, change)
                if self.layout.width == 1:
                    change *= probabilities * (1 - probabilities) * batch.shard.weights[:, None]
                else:
                    _times_covariance(change, probabilities, batch.shard.weights)
                self.layout.add_counts(batch.bound, change, scratch.counts)
                return 0.0

            self.sum_batches(add)
            return self.summed_counts()

        return times

    @cached_property
    def design(self) -> Design:
        return Design(self.layout, self.labels, self.shards)

    def hessian(self, weights: np.ndarray, chosen: np.ndarray | None = None) -> Hessian:
        self.refine()
        self._remember_probabilities(weights)
        return self.design.hessian(self.parts, self.threads, chosen)

    def affords_hessian(self) -> bool:
        allowance = 20 * self.pass_cost + 2e7 - self.size**3 / 60 - 5 * self.size**2
        return self.size <= MAX_DENSE and allowance > 0 and self.design.hessian_cost < allowance

    def passes_per_hessian(self) -> float:
        return self.design.hessian_cost / (self.pass_cost + 1e6)

    def whitener(self, ridge: float) -> Operator | None:
        return self.design.whitener(self.parts, self.threads, ridge)

    def row_curvatures(self, weights: np.ndarray) -> np.ndarray:
        packed = self.pack(weights)

        def curvature(batch: BoundShard, scratch: Scratch) -> np.ndarray:
            second = self._probabilities(batch, packed, scratch)[:, 0]
            return batch.shard.weights * second * (1 - second)

        return np.concatenate(self.each(curvature))

    def largest_change(self, direction: np.ndarray) -> float:
        packed = self.pack(direction)

        def change(batch: BoundShard, scratch: Scratch) -> float:
            scores = self.node_scores(batch, packed, scratch)[:, : self.labels]
            return float((np.abs(scores) if self.layout.width == 1 else np.ptp(scores, axis=1)).max())

        return max(self.each(change))


@jit
def _softmax_residuals(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray, truth: float) -> float:
    """Turn scores into weight · (p − `truth` at the true label), and return the loss."""
    loss = 0.0
    for row in range(len(scores)):
        peak = row_maximum(scores, row)
        behind = np.float64(peak) - scores[row, labels[row]]
        mass = np.float64(exponentiate(scores, row, peak, scores, row))
        loss += weights[row] * (math.log(mass) + behind)
        scale_row(scores, row, weights[row] / mass, scores, row)
        scores[row, labels[row]] -= truth * weights[row]
    return loss


def _sigmoid_residuals(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray, truth: float) -> float:
    return _from_log_odds(scores.reshape(-1), labels, weights, truth, np.zeros(padded(len(scores))))


@jit(inline=True)
def _exponentiate(values: np.ndarray) -> None:
    """This is a function of its own because its caller's `reorder` would undo the rounding inside `exp`."""
    for at in range(0, len(values), LANES):
        store(values, at, exp(load(values, at)))


@jit(reorder=True)
def _from_log_odds(
    scores: np.ndarray, labels: np.ndarray, weights: np.ndarray, truth: float, odds: np.ndarray
) -> float:
    """`odds` are those of the less likely label. log(1 + odds) is 2 artanh s, whose series vectorises."""
    for row in range(len(scores)):
        odds[row] = -abs(scores[row])
    _exponentiate(odds)
    loss = 0.0
    for row in range(len(scores)):
        score, s, series = scores[row], odds[row] / (2 + odds[row]), 0.0
        for k in range(17):
            series = series * (s * s) + 2 / (33 - 2 * k)
        loss += weights[row] * (s * series + (max(score, 0.0) - labels[row] * score))
        scores[row] = weights[row] * ((1.0 if score > 0 else odds[row]) / (1 + odds[row]) - truth * labels[row])
    return loss


@jit
def _times_covariance(change: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> None:
    """Multiply each row by weight · (diag p − p pᵀ)."""
    for row in range(len(change)):
        products = filled(change, 0)
        for at in range(0, change.shape[1], LANES):
            products += load(change, (row, at)) * load(probabilities, (row, at))
        mean = total(products)
        for at in range(0, change.shape[1], LANES):
            centred = load(change, (row, at)) - mean
            store(change, (row, at), centred * load(probabilities, (row, at)) * weights[row])
