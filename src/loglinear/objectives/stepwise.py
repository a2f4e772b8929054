"""Evaluating an objective on a few examples at a time, touching only their weights."""

import numpy as np

from loglinear.kernels.jit import jit
from loglinear.kernels.simd import aligned_zeros
from loglinear.objectives.protocols import SupportsSteps


class Stepwise:
    """An objective's examples, dealt at random into about `count` groups. `touched[g]` lists group g's weights."""

    def __init__(self, objective: SupportsSteps, count: int, random: np.random.Generator, weights: np.ndarray) -> None:
        self._objective, self._layout = objective, objective.layout
        layout, self.batches, self.touched = objective.layout, [], []
        for shard in objective.shards:
            examples = random.permutation(np.flatnonzero(np.diff(shard.bounds())))
            groups = min(len(examples), -(-count * shard.size // objective.rows))
            for group in map(shard.take, np.array_split(examples, groups)):
                self.batches.append(objective.bind(group))
                tied = layout.owners is not None
                self.touched.append(np.arange(layout.size, dtype=np.uint32) if tied else layout.touched(group.inputs))
        self._places = [layout.positions[touched] for touched in self.touched]
        self._packed, self._counts = aligned_zeros((2, layout.packed_size), objective.dtype)
        self._views, self._scratch = layout.views(self._packed), objective.scratch(self.batches, self._counts)
        layout.pack(weights, self._packed, objective.threads)

    def gradient(self, group: int) -> np.ndarray:
        """The gradient of the group's loss, for the weights that it touches."""
        self._objective.add_gradient(self.batches[group], self._objective.prepare(self._views), self._scratch)
        return self._take_counts(group)

    def mistakes(self, group: int) -> tuple[float, np.ndarray | None]:
        """The weight of the group's wrong labels and, if any, the counts of the best labels less the true ones'."""
        objective, batch = self._objective, self.batches[group]
        packed, true = objective.prepare(self._views), batch.shard.labels
        best = objective.decode(batch, packed, self._scratch)
        if not (wrong := best != true).any():
            return 0.0, None
        objective.add_label_counts(batch, packed, self._scratch, (best, 1), (true, -1))
        return float(batch.shard.row_weights() @ wrong), self._take_counts(group)

    def assign(self, group: int, weights: np.ndarray) -> None:
        """Copy the new values of the group's weights into the packed vector."""
        if self._layout.owners is None:
            _assign(weights, self.touched[group], self._places[group], self._packed)
        else:
            self._layout.pack(weights, self._packed, self._objective.threads)

    def _take_counts(self, group: int) -> np.ndarray:
        if self._layout.owners is not None:
            counts = self._layout.unpack(self._counts[None], self._objective.threads)
            self._counts.fill(0)
            return counts
        out = np.empty(len(self._places[group]))
        _take(self._counts, self._places[group], out)
        return out


@jit
def _take(counts: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(places)):
        out[k] = counts[places[k]]
        counts[places[k]] = 0


@jit
def _assign(weights: np.ndarray, touched: np.ndarray, places: np.ndarray, packed: np.ndarray) -> None:
    for k in range(len(places)):
        packed[places[k]] = weights[touched[k]]
