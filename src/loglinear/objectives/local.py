"""What solvers can ask of a loss: its gradient, its curvature and its counts."""

import functools
import itertools
import math
import operator
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from loglinear.features.encoded import Rows
from loglinear.kernels.jit import jit
from loglinear.objectives.curvature.fisher import Fisher
from loglinear.objectives.curvature.hessian import Hessian
from loglinear.objectives.passes import BoundShard, Passes, Scratch


class Evaluation(NamedTuple):
    loss: float
    gradient: np.ndarray
    diagonal: Any = None  # about that of the Hessian, if it was asked for


class LocalObjective(Passes):
    """Σ weight · loss over the shards, with no penalty. A subclass says what one batch adds."""

    convex = True
    is_local = True  # whether the shards are in this process
    has_hessian = False  # whether `hessian` costs less than a gradient for each weight
    total_levels = 8  # of `feature_totals` that are worth a pass each

    def add_gradient(self, batch: BoundShard, packed: Any, scratch: Scratch) -> float:
        """Add the batch's gradient to `scratch.counts`, and return its loss."""
        raise NotImplementedError

    def decode(self, batch: BoundShard, packed: Any, scratch: Scratch) -> np.ndarray:
        """The batch's best labels."""
        raise NotImplementedError

    def add_label_counts(
        self, batch: BoundShard, packed: Any, scratch: Scratch, *terms: tuple[np.ndarray, int]
    ) -> None:
        """Add the counts of each (labels, sign)."""
        raise NotImplementedError

    def add_expected_counts(self, batch: BoundShard, packed: Any, scratch: Scratch, share: Any) -> None:
        """Add the expected counts, times `share`, which is a number or is shaped like `highest_scores`."""
        raise NotImplementedError

    def highest_scores(self, batch: BoundShard, packed: Any, scratch: Scratch) -> np.ndarray:
        """A bound on the scores of each example, or of each of its labels."""
        raise NotImplementedError

    def draw(
        self, batch: BoundShard, packed: Any, scratch: Scratch, uniforms: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Labels from the model, as [draw, row] like the `uniforms`, and the labels to compare each draw with."""
        raise NotImplementedError

    def evaluate(self, weights: np.ndarray, diagonal: bool = False) -> Evaluation:
        packed = self.pack(weights)
        loss = self.sum_batches(lambda batch, scratch: self.add_gradient(batch, packed, scratch), diagonal)
        curvature = self.layout.unpack(self._diagonal, self.threads) if diagonal else None
        return Evaluation(loss, self.summed_counts(), curvature)

    def error_rate(self, weights: np.ndarray) -> float:
        """The share, by weight, of the known labels that differ from the best ones."""
        packed = self.pack(weights)

        def wrong(batch: BoundShard, scratch: Scratch) -> float:
            true = batch.shard.labels
            return batch.shard.row_weights() @ ((self.decode(batch, packed, scratch) != true) & (true >= 0))

        return self.sum_batches(wrong) / self.total_weight

    @cached_property
    def total_weight(self) -> float:
        """Of the labels that are known."""
        return float(sum(shard.row_weights() @ (shard.labels >= 0) for shard in self.shards))

    def observed(self) -> np.ndarray:
        """Each feature's count under the true labels."""
        packed = self.pack(np.zeros(self.size))
        self.sum_batches(lambda batch, scratch: self.add_label_counts(batch, packed, scratch, (batch.shard.labels, 1)))
        return self.summed_counts()

    def feature_totals(self, most: int) -> np.ndarray:
        """At `most` so many levels, ascending, to which each example's total of feature values is rounded up."""
        packed = self.pack(np.ones(self.size))
        totals = self.each(lambda batch, scratch: self.highest_scores(batch, packed, scratch))
        levels = np.unique(np.concatenate([each.reshape(-1) for each in totals]))
        levels = levels[levels > 0] if levels[-1] > 0 else np.ones(1)
        if len(levels) > most:
            marks = np.geomspace(levels[-1], max(levels[0], levels[-1] / 1000), most, endpoint=False)
            levels = levels[np.unique(levels.searchsorted(marks * (1 + 1e-12)) - 1)]
        for batch, own in zip(itertools.chain(*self.parts), totals, strict=True):
            batch.memo["level"] = levels.searchsorted(own).astype(np.uint8)
        return levels

    def expected_by_total(self, weights: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """[level, weight]: expected counts, apart for each level of the last `feature_totals`."""
        packed, out = self.pack(weights), np.empty((len(levels), self.size))
        for level in range(len(levels)):

            def add(batch: BoundShard, scratch: Scratch, level: int = level) -> None:
                if (share := batch.memo["level"] == level).any():
                    self.add_expected_counts(batch, packed, scratch, share)

            self.sum_batches(add)
            out[level] = self.summed_counts()
        return out

    def hessian_operator(self, weights: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """Multiplication by the Hessian at `weights`, here by a difference of gradients."""
        self.refine()
        gradient, scale = self.evaluate(weights).gradient, self.scales

        def times(vector: np.ndarray) -> np.ndarray:
            step = 1e-6 / max(np.abs(vector * scale).max(), 1e-300)
            return (self.evaluate(weights + step * vector).gradient - gradient) / step

        return times

    def hessian(self, weights: np.ndarray, chosen: np.ndarray | None = None) -> Hessian:
        """The Hessian among the `chosen` weights."""
        chosen = np.arange(self.size) if chosen is None else chosen
        times = self.hessian_operator(weights)
        matrix = np.array([times(np.eye(1, self.size, index)[0])[chosen] for index in chosen.tolist()])
        return Hessian((matrix + matrix.T) / 2)

    @property
    def has_fisher(self) -> bool:
        """Whether `fisher` sees all the input: it reads no dense columns, and no tied weights."""
        inputs = self.shards[0].inputs
        return self.layout.owners is None and all(isinstance(inputs[name], Rows) for name in inputs if name != "bias")

    def fisher(self, weights: np.ndarray, chosen: np.ndarray, draws: float) -> np.ndarray:
        """The lower triangle of about the Hessian among the `chosen` weights, from so many draws of all labels."""
        fisher, packed, count = (Fisher(self.layout, self.labels, chosen), self.pack(weights), math.ceil(draws))

        def of_part(part: int) -> np.ndarray:
            out, random = np.zeros((len(chosen), len(chosen)), np.float32), np.random.default_rng(part)
            for batch in self.parts[part]:
                uniforms = random.random((2, count, batch.shard.size), np.float32)
                drawn, true = self.draw(batch, packed, self.scratches[part], uniforms[0])
                for each in zip(drawn, true, uniforms[1] < draws / count, strict=True):
                    fisher.add(batch.shard, *each, 1 / draws, out)
            return out

        self.scratches  # noqa: B018 (made before the threads need them)
        return functools.reduce(operator.iadd, self.threads.map(of_part, range(len(self.parts))))

    @property
    def pass_cost(self) -> float:
        """In nanoseconds of one core, roughly."""
        width = self.layout.width
        pairs = 0 if self.has_hessian else width * self.labels / 6
        return self.entries * (1 + (width > 1) * (1.5 + width / 12)) + self.rows * (20 + width + pairs)

    def affords_hessian(self) -> bool:
        """Whether forming and factoring the Hessian takes a few milliseconds, or no longer than some passes."""
        return False

    def passes_a_hessian(self) -> float:
        """How many passes take as long as forming the Hessian, where that is long enough to matter."""
        return 0.0

    def whitener(self, ridge: float) -> Callable[[np.ndarray], np.ndarray] | None:
        """A preconditioner for the last `hessian_operator` that is better than a diagonal, if there is one."""
        return None

    @cached_property
    def scales(self) -> np.ndarray:
        """The typical size of each weight's feature values, Σ v² / Σ |v|."""
        if self.value_range == (1.0, 1.0):
            return np.broadcast_to(1.0, self.size)
        return typical_sizes(*self.moments())

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Σ v² and Σ |v| of each weight's feature values."""

        def moment(function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
            def add(batch: BoundShard, scratch: Scratch) -> float:
                weights = scratch.scores[: batch.shard.size]
                weights[:] = batch.shard.row_weights()[:, None]
                self.layout.add_counts(batch.bound, weights, scratch.counts, function)
                return 0.0

            self.sum_batches(add)
            return self.summed_counts()

        return moment(np.square), moment(np.abs)


def typical_sizes(squares: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.divide(squares, sizes, out=np.ones(len(sizes)), where=(squares > 0) & (squares < np.inf))


@jit
def variances(residual: np.ndarray, weights: np.ndarray) -> None:
    """Turn weight · (p − truth) into weight · p (1 − p)."""
    for row in range(len(residual)):
        inverse = residual.dtype.type(1 / weights[row] if weights[row] else 0)
        for j in range(residual.shape[1]):
            size = abs(residual[row, j])
            residual[row, j] = abs(size - size * size * inverse)
