"""Passes over the data: shards cut into batches, and threads that each keep their own counts."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from loglinear.features.encoded import Rows
from loglinear.kernels.jit import jit
from loglinear.kernels.simd import aligned_zeros
from loglinear.kernels.simd_rows import scale_row
from loglinear.kernels.threads import Threads
from loglinear.objectives.shard import Shard
from loglinear.weights.layout import Layout, Views

# Below this much work, in rows times (labels + attributes), passes use float64 and one thread.
_SMALL = 400_000
# With this many numbers, a batch's scores and dense input stay in the processor's cache.
_NUMBERS_A_BATCH = 1 << 17
_BUFFERS = "_counts", "_diagonals", "scratches"


class BoundShard(NamedTuple):
    """A batch of examples, with their input in the form that each block takes."""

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


Task = Callable[[BoundShard, Scratch], float | None]
Keep = Callable[[Any], Any]


def unmoved(arrays: Any) -> Any:
    return arrays


class Passes:
    """Runs tasks over the batches of some shards. `keep` stores each batch's arrays, perhaps on disk."""

    def __init__(
        self, layout: Layout, labels: int, shards: Sequence[Shard], threads: Threads, keep: Keep = unmoved
    ) -> None:
        self.layout, self.labels, self.shards, self.threads = layout, labels, shards, threads
        self.size = layout.size
        self.rows = sum(shard.size for shard in shards)
        self.entries = sum(shard.entries for shard in shards)
        self.is_small = self.rows * layout.width + self.entries < _SMALL
        self._keep = keep
        self._set_precision(np.float32 if self._suits_single_precision() else np.float64)

    def prepare(self, packed: Views) -> Any:
        """The packed weights in the form that the loss takes them, which is made once for each pass."""
        return packed

    def refine(self) -> bool:
        single = self.dtype == np.float32
        if single:
            self._set_precision(np.float64)
        return single

    @cached_property
    def value_range(self) -> tuple[float, float]:
        parts = [part for shard in self.shards for part in shard.inputs.values()]
        values = [each for part in parts if (each := part.values if isinstance(part, Rows) else part).size]
        return float(min([1, *(v.min() for v in values)])), float(max([1, *(v.max() for v in values)]))

    def _suits_single_precision(self) -> bool:
        if self.is_small or self.layout.width == 1:
            return False
        weights = np.concatenate([shard.weights for shard in self.shards])
        return max(map(abs, self.value_range)) < 1e3 and 1e-6 < weights.max() < 1e6

    def bind(self, shard: Shard) -> BoundShard:
        return BoundShard(shard, self._keep(self.layout.bind(shard.inputs)), {})

    @cached_property
    def parts(self) -> list[list[BoundShard]]:
        """Each thread's batches. A thread gets neighbouring examples, since those share their rare attributes."""
        count = 1 if self.is_small else self.threads.count
        # The larger a batch is, the more often its words repeat, so folded columns do not count.
        dense = sum(part.shape[1] for part in self.shards[0].inputs.values() if isinstance(part, np.ndarray))
        rows = max(64, min(_NUMBERS_A_BATCH // (self.layout.width + dense), 8192))
        rows = min(rows, -(-self.rows // (1 if count == 1 else 4 * count)))
        pieces = [piece for shard in self.shards for piece in shard.pieces(rows)]
        work = np.array([p.size * self.layout.width + p.entries for p in pieces])
        owner = ((work.cumsum() - work / 2) * count / work.sum()).astype(int)
        shares = [[pieces[i] for i in np.flatnonzero(owner == part)] for part in np.unique(owner)]
        return self.threads.map(lambda share: list(map(self.bind, share)), shares)

    def __sizeof__(self) -> int:
        """Dask moves work to a large object, rather than moving the object."""
        return 8 * self.entries + 20 * self.size

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the buffers, since pickling would turn their views of each other into copies."""
        return {name: value for name, value in vars(self).items() if name not in _BUFFERS}

    def _set_precision(self, dtype: type) -> None:
        self.dtype = np.dtype(dtype)
        self._weights = aligned_zeros((self.layout.packed_size,), dtype)
        self.blank: np.ndarray = np.zeros((1, self.layout.width), dtype)  # the scores before any weight is added
        self.blank[:, self.labels :] = -np.inf
        for buffer in _BUFFERS:
            self.__dict__.pop(buffer, None)

    @cached_property
    def _counts(self) -> np.ndarray:
        return aligned_zeros((len(self.parts), self.layout.packed_size), self.dtype)

    @cached_property
    def _diagonals(self) -> np.ndarray:
        return aligned_zeros(self._counts.shape, self.dtype)

    @cached_property
    def scratches(self) -> list[Scratch]:
        return [self.scratch(part, counts) for part, counts in zip(self.parts, self._counts, strict=True)]

    def scratch(self, batches: Iterable[BoundShard], counts: np.ndarray) -> Scratch:
        rows = max(batch.shard.size for batch in batches)
        return Scratch(aligned_zeros((rows, self.layout.width), self.dtype), self.layout.views(counts))

    def pack(self, weights: np.ndarray) -> Any:
        self.layout.pack(weights, self._weights, self.threads)
        return self.prepare(self.layout.views(self._weights))

    def each(self, task: Callable[[BoundShard, Scratch], Any]) -> list[Any]:
        """The task's result for every batch, in order."""
        shares = zip(self.parts, self.scratches, strict=True)
        done = self.threads.map(lambda share: [task(batch, share[1]) for batch in share[0]], shares)
        return list(itertools.chain(*done))

    def sum_batches(self, task: Task, diagonal: bool = False) -> float:
        """The sum of the task over the batches, with the counts starting from zero."""
        scratches, diagonals = self.scratches, self._diagonals if diagonal else None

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

    def summed_counts(self, diagonal: bool = False) -> np.ndarray:
        """The last pass's counts, or its diagonal, added over the threads."""
        return self.layout.unpack(self._diagonals if diagonal else self._counts, self.threads)

    def node_scores(self, batch: BoundShard, packed: Views, scratch: Scratch) -> np.ndarray:
        scores = scratch.scores[: batch.shard.size]
        if self.layout.width == 1:
            scores.fill(0)
        else:
            _repeat_row(self.blank, scores)
        self.layout.add_scores(batch.bound, packed, scores)
        return scores


@jit
def _repeat_row(row: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(out)):
        scale_row(row, 0, 1.0, out, at)
