"""The part of a loss over shards in this process that is the same for every model."""

import functools
import itertools
import math
import operator
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from loglinear.kernels.jit import jit
from loglinear.kernels.threads import Threads
from loglinear.objectives.curvature.fisher import Fisher
from loglinear.objectives.passes import BoundShard, Keep, Passes, Scratch, unmoved
from loglinear.objectives.protocols import Evaluation, SupportsCounts, SupportsDesign, SupportsSteps, supports
from loglinear.objectives.shard import Shard
from loglinear.weights.layout import Layout
from loglinear.weights.specs import BLOCKS


class LocalObjective(Passes, SupportsCounts, SupportsSteps):
    """Σ weight · loss over the shards. A subclass says what one batch adds, here and in `SupportsSteps`."""

    convex = True
    total_levels = 8

    def __init__(
        self, layout: Layout, labels: int, shards: Sequence[Shard], threads: Threads, keep: Keep = unmoved
    ) -> None:
        super().__init__(layout, labels, shards, threads, keep)
        inputs = [part for name, part in shards[0].inputs.items() if BLOCKS[name].fed_by != "constant"]
        self.has_fisher = layout.owners is None and not any(isinstance(part, np.ndarray) for part in inputs)
        width = layout.width
        pairs = 0 if supports(self, SupportsDesign) else width * labels / 6
        self.pass_cost = self.entries * (1 + (width > 1) * (1.5 + width / 12)) + self.rows * (20 + width + pairs)

    @abstractmethod
    def add_expected_counts(self, batch: BoundShard, prepared: Any, scratch: Scratch, share: Any, /) -> None:
        """Add the expected counts, times `share`, which is a number or is shaped like `highest_scores`."""

    @abstractmethod
    def highest_scores(self, batch: BoundShard, prepared: Any, scratch: Scratch, /) -> np.ndarray:
        """A bound on the scores of each example, or of each of its labels."""

    @abstractmethod
    def draw(self, batch: BoundShard, prepared: Any, scratch: Scratch, uniforms: np.ndarray, /) -> tuple[Any, Any]:
        """Labels sampled from the model, as [draw, row] like the `uniforms`, and the labels to compare them with."""

    def evaluate(self, weights: np.ndarray, diagonal: bool = False) -> Evaluation:
        packed = self.pack(weights)
        loss = self.sum_batches(lambda batch, scratch: self.add_gradient(batch, packed, scratch), diagonal)
        return Evaluation(loss, self.summed_counts(), self.summed_counts(diagonal=True) if diagonal else None)

    def error_rate(self, weights: np.ndarray) -> float:
        packed = self.pack(weights)

        def wrong(batch: BoundShard, scratch: Scratch) -> float:
            true = batch.shard.labels
            return batch.shard.row_weights() @ ((self.decode(batch, packed, scratch) != true) & (true >= 0))

        return self.sum_batches(wrong) / self.total_weight

    @cached_property
    def total_weight(self) -> float:
        return float(sum(shard.row_weights() @ (shard.labels >= 0) for shard in self.shards))

    def observed(self) -> np.ndarray:
        packed = self.pack(np.zeros(self.size))
        self.sum_batches(lambda batch, scratch: self.add_label_counts(batch, packed, scratch, (batch.shard.labels, 1)))
        return self.summed_counts()

    def feature_totals(self, most: int) -> np.ndarray:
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
        packed, out = self.pack(weights), np.empty((len(levels), self.size))
        for level in range(len(levels)):

            def add(batch: BoundShard, scratch: Scratch, level: int = level) -> None:
                if (share := batch.memo["level"] == level).any():
                    self.add_expected_counts(batch, packed, scratch, share)

            self.sum_batches(add)
            out[level] = self.summed_counts()
        return out

    def fisher(self, weights: np.ndarray, chosen: np.ndarray, draws: float) -> np.ndarray:
        fisher, packed, count = (Fisher(self.layout, self.labels, chosen), self.pack(weights), math.ceil(draws))
        scratches = self.scratches  # They are made here, before the threads need them.

        def of_part(part: int) -> np.ndarray:
            out, random = np.zeros((len(chosen), len(chosen)), np.float32), np.random.default_rng(part)
            for batch in self.parts[part]:
                uniforms = random.random((2, count, batch.shard.size), np.float32)
                drawn, true = self.draw(batch, packed, scratches[part], uniforms[0])
                for each in zip(drawn, true, uniforms[1] < draws / count, strict=True):
                    fisher.add(batch.shard, *each, 1 / draws, out)
            return out

        return functools.reduce(operator.iadd, self.threads.map(of_part, range(len(self.parts))))

    @cached_property
    def scales(self) -> np.ndarray:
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
    """Σ v² / Σ |v| for each weight, or 1 where that is undefined."""
    return np.divide(squares, sizes, out=np.ones(len(sizes)), where=(squares > 0) & (squares < np.inf))


@jit
def variances(residual: np.ndarray, weights: np.ndarray) -> None:
    """Turn weight · (p − truth) into weight · p (1 − p)."""
    for row in range(len(residual)):
        inverse = residual.dtype.type(1 / weights[row] if weights[row] else 0)
        for j in range(residual.shape[1]):
            size = abs(residual[row, j])
            residual[row, j] = abs(size - size * size * inverse)
