"""A loss summed over batches of examples, by threads that each keep their own counts."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from loglinear.features.encoded import Rows
from loglinear.kernels.jit import jit
from loglinear.kernels.rows import scale_row
from loglinear.kernels.threads import Threads
from loglinear.kernels.vector import aligned_zeros
from loglinear.objectives.fisher import Fisher
from loglinear.objectives.hessian import Hessian
from loglinear.objectives.shard import Shard
from loglinear.weights.layout import Layout, Views

# Work, in rows times (labels + attributes), below which float64 and one thread are used.
_SMALL = 400_000
# A batch's scores and dense input stay in the processor's cache.
_NUMBERS_A_BATCH = 1 << 17
_BUFFERS = "_counts", "_diagonal", "_scratches"


class Batch(NamedTuple):
    shard: Shard
    bound: dict[str, Any]
    memo: dict[str, Any]  # what a loss keeps from one pass to the next


@dataclass
class Scratch:
    """One thread's buffers."""

    scores: np.ndarray
    counts: Views
    diagonal: Views | None = None
    memo: dict[str, Any] = field(default_factory=dict)


class Evaluation(NamedTuple):
    loss: float
    gradient: np.ndarray
    diagonal: Any = None  # about that of the Hessian, if it was asked for


Task = Callable[[Batch, Scratch], float | None]
Keep = Callable[[Any], Any]


def unmoved(arrays: Any) -> Any:
    return arrays


class Objective:
    """Σ weight · loss over the shards, with no penalty. A subclass says what one batch adds.

    `keep` is given each batch's arrays and returns them, perhaps moved to disk.
    """

    convex = True
    is_local = True  # whether the shards are in this process
    has_hessian = False  # whether `hessian` costs less than a gradient for each weight
    total_levels = 8  # of `feature_totals` that are worth a pass each

    def __init__(
        self,
        layout: Layout,
        labels: int,
        shards: Sequence[Shard],
        threads: Threads,
        keep: Keep = unmoved,
    ) -> None:
        self.layout, self.labels, self.shards, self.threads = layout, labels, shards, threads
        self.size = layout.size
        self.rows = sum(shard.size for shard in shards)
        self.entries = sum(shard.entries for shard in shards)
        self.is_small = self.rows * layout.width + self.entries < _SMALL
        self._keep = keep
        self._set_precision(np.float32 if self._suits_single_precision() else np.float64)

    def _add(self, batch: Batch, packed: Any, scratch: Scratch) -> float:
        """Add the batch's gradient to `scratch.counts`, and return its loss."""
        raise NotImplementedError

    def _decode(self, batch: Batch, packed: Any, scratch: Scratch) -> np.ndarray:
        """The batch's best labels."""
        raise NotImplementedError

    def _add_labels(self, batch: Batch, packed: Any, scratch: Scratch, *terms: tuple[np.ndarray, int]) -> None:
        """Add the counts of each (labels, sign)."""
        raise NotImplementedError

    def _add_expected(self, batch: Batch, packed: Any, scratch: Scratch, share: Any) -> None:
        """Add the expected counts, times `share`, which is a number or is shaped like `_highest_scores`."""
        raise NotImplementedError

    def _highest_scores(self, batch: Batch, packed: Any, scratch: Scratch) -> np.ndarray:
        """A bound on the scores of each example, or of each of its labels."""
        raise NotImplementedError

    def _draw(self, batch: Batch, packed: Any, scratch: Scratch, uniforms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Labels from the model, as [draw, row] like the `uniforms`, and the labels to compare each draw with."""
        raise NotImplementedError

    def _prepared(self, packed: Views) -> Any:
        """What `_add` needs of the weights, made once a pass."""
        return packed

    def evaluate(self, weights: np.ndarray, diagonal: bool = False) -> Evaluation:
        packed = self._packed(weights)
        loss = self._sum(lambda batch, scratch: self._add(batch, packed, scratch), diagonal)
        curvature = self.layout.unpack(self._diagonal, self.threads) if diagonal else None
        return Evaluation(loss, self._counted(), curvature)

    def error_rate(self, weights: np.ndarray) -> float:
        """The share, by weight, of the known labels that differ from the best ones."""
        packed = self._packed(weights)

        def wrong(batch: Batch, scratch: Scratch) -> float:
            true = batch.shard.labels
            return batch.shard.row_weights() @ ((self._decode(batch, packed, scratch) != true) & (true >= 0))

        return self._sum(wrong) / self.total_weight

    @cached_property
    def total_weight(self) -> float:
        """Of the labels that are known."""
        return float(sum(shard.row_weights() @ (shard.labels >= 0) for shard in self.shards))

    def observed(self) -> np.ndarray:
        """Each feature's count under the true labels."""
        packed = self._packed(np.zeros(self.size))
        self._sum(lambda batch, scratch: self._add_labels(batch, packed, scratch, (batch.shard.labels, 1)))
        return self._counted()

    def feature_totals(self, most: int) -> np.ndarray:
        """At `most` so many levels, ascending, to which each example's total of feature values is rounded up."""
        packed = self._packed(np.ones(self.size))
        totals = self.each(lambda batch, scratch: self._highest_scores(batch, packed, scratch))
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
        packed, out = self._packed(weights), np.empty((len(levels), self.size))
        for level in range(len(levels)):

            def add(batch: Batch, scratch: Scratch, level: int = level) -> None:
                if (share := batch.memo["level"] == level).any():
                    self._add_expected(batch, packed, scratch, share)

            self._sum(add)
            out[level] = self._counted()
        return out

    def refine(self) -> bool:
        """Go on in float64. Returns False if there is no more precision to be had."""
        single = self.dtype == np.float32
        if single:
            self._set_precision(np.float64)
        return single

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
        fisher, packed, count = (
            Fisher(self.layout, self.labels, chosen),
            self._packed(weights),
            math.ceil(draws),
        )

        def of_part(part: int) -> np.ndarray:
            out, random = np.zeros((len(chosen), len(chosen)), np.float32), np.random.default_rng(part)
            for batch in self.parts[part]:
                uniforms = random.random((2, count, batch.shard.size), np.float32)
                drawn, true = self._draw(batch, packed, self._scratches[part], uniforms[0])
                for each in zip(drawn, true, uniforms[1] < draws / count, strict=True):
                    fisher.add(batch.shard, *each, 1 / draws, out)
            return out

        self._scratches  # noqa: B018 (made before the threads need them)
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
            def add(batch: Batch, scratch: Scratch) -> float:
                weights = scratch.scores[: batch.shard.size]
                weights[:] = batch.shard.row_weights()[:, None]
                self.layout.add_counts(batch.bound, weights, scratch.counts, function)
                return 0.0

            self._sum(add)
            return self._counted()

        return moment(np.square), moment(np.abs)

    @cached_property
    def value_range(self) -> tuple[float, float]:
        """The least and the greatest of the feature values."""
        parts = [part for shard in self.shards for part in shard.inputs.values()]
        values = [each for part in parts if (each := part.values if isinstance(part, Rows) else part).size]
        return float(min([1, *(v.min() for v in values)])), float(max([1, *(v.max() for v in values)]))

    def _suits_single_precision(self) -> bool:
        if self.is_small or self.layout.width == 1:
            return False
        weights = np.concatenate([shard.weights for shard in self.shards])
        return max(map(abs, self.value_range)) < 1e3 and 1e-6 < weights.max() < 1e6

    def bind(self, shard: Shard) -> Batch:
        return Batch(shard, self._keep(self.layout.bind(shard.inputs)), {})

    @cached_property
    def parts(self) -> list[list[Batch]]:
        """Each thread's batches: neighbours, since those share their rare attributes."""
        count = 1 if self.is_small else self.threads.count
        dense = sum(part.shape[1] for part in self.shards[0].inputs.values() if not isinstance(part, Rows))
        rows = max(64, min(_NUMBERS_A_BATCH // (self.layout.width + dense), 8192))
        rows = min(rows, -(-self.rows // (1 if count == 1 else 4 * count)))
        pieces = [piece for shard in self.shards for piece in shard.pieces(rows)]
        work = np.array([p.size * self.layout.width + p.entries for p in pieces])
        owner = ((work.cumsum() - work / 2) * count / work.sum()).astype(int)
        shares = [[pieces[i] for i in np.flatnonzero(owner == part)] for part in np.unique(owner)]
        return self.threads.map(lambda share: list(map(self.bind, share)), shares)

    def __sizeof__(self) -> int:
        """So that Dask brings work to it, rather than move it."""
        return 8 * self.entries + 20 * self.size

    def __getstate__(self) -> dict[str, Any]:
        """Without the buffers, whose views of each other would come apart."""
        return {name: value for name, value in vars(self).items() if name not in _BUFFERS}

    def _set_precision(self, dtype: type) -> None:
        self.dtype = np.dtype(dtype)
        self._weights = aligned_zeros((self.layout.packed_size,), dtype)
        self.blank: np.ndarray = np.zeros((1, self.layout.width), dtype)
        self.blank[:, self.labels :] = -np.inf
        for buffer in _BUFFERS:
            self.__dict__.pop(buffer, None)

    @cached_property
    def _counts(self) -> np.ndarray:
        return aligned_zeros((len(self.parts), self.layout.packed_size), self.dtype)

    @cached_property
    def _diagonal(self) -> np.ndarray:
        return aligned_zeros(self._counts.shape, self.dtype)

    @cached_property
    def _scratches(self) -> list[Scratch]:
        return [self.scratch(part, counts) for part, counts in zip(self.parts, self._counts, strict=True)]

    def scratch(self, batches: Iterable[Batch], counts: np.ndarray) -> Scratch:
        rows = max(batch.shard.size for batch in batches)
        return Scratch(aligned_zeros((rows, self.layout.width), self.dtype), self.layout.views(counts))

    def _packed(self, weights: np.ndarray) -> Any:
        self.layout.pack(weights, self._weights, self.threads)
        return self._prepared(self.layout.views(self._weights))

    def each(self, task: Callable[[Batch, Scratch], Any]) -> list[Any]:
        """The task's result for every batch, in order."""
        shares = zip(self.parts, self._scratches, strict=True)
        done = self.threads.map(lambda share: [task(batch, share[1]) for batch in share[0]], shares)
        return list(itertools.chain(*done))

    def _sum(self, task: Task, diagonal: bool = False) -> float:
        """Run the task on every batch, with the counts starting from zero."""
        scratches, diagonals = self._scratches, self._diagonal if diagonal else None

        def run(part: int) -> float:
            scratch = scratches[part]
            self._counts[part].fill(0)
            scratch.diagonal = None
            if diagonals is not None:
                diagonals[part].fill(0)
                scratch.diagonal = self.layout.views(diagonals[part])
            with np.errstate(all="ignore"):  # A solver may try a wild step; it looks at the loss.
                return sum(task(batch, scratch) or 0.0 for batch in self.parts[part])

        return float(sum(self.threads.map(run, range(len(self.parts)))))

    def _counted(self) -> np.ndarray:
        return self.layout.unpack(self._counts, self.threads)

    def _scores(self, batch: Batch, packed: Views, scratch: Scratch) -> np.ndarray:
        scores = scratch.scores[: batch.shard.size]
        if self.layout.width == 1:
            scores.fill(0)
        else:
            _repeat_row(self.blank, scores)
        self.layout.add_scores(batch.bound, packed, scores)
        return scores


def typical_sizes(squares: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.divide(squares, sizes, out=np.ones(len(sizes)), where=(squares > 0) & (squares < np.inf))


@jit
def _repeat_row(row: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(out)):
        scale_row(row, 0, 1.0, out, at)


@jit
def variances(residual: np.ndarray, weights: np.ndarray) -> None:
    """Turn weight · (p − truth) into weight · p (1 − p)."""
    for row in range(len(residual)):
        inverse = residual.dtype.type(1 / weights[row] if weights[row] else 0)
        for j in range(residual.shape[1]):
            size = abs(residual[row, j])
            residual[row, j] = abs(size - size * size * inverse)
