"""The softmax's Hessian as a matrix: Σ weight · Jᵀ (diag p − p pᵀ) J, where J maps weights to a row's scores.

Dense input goes through BLAS, less the means of its columns. Sparse input is summed pair by pair.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from loglinear.features.encoded import Rows, merged, stacked
from loglinear.kernels.jit import jit
from loglinear.kernels.offsets import offsets_of
from loglinear.kernels.threads import Threads
from loglinear.objectives.curvature.hessian import Hessian, Operator
from loglinear.objectives.passes import BoundShard
from loglinear.objectives.shard import Shard
from loglinear.weights.layout import Layout

_BLAS_SPEED = 25  # multiplications that BLAS does in the time of one scattered addition
_MAX_WHITENED = 2_000  # columns


class Design:
    """The design matrix: the inputs of all tables, side by side. Batches must have "probabilities" in their memo."""

    def __init__(self, layout: Layout, labels: int, shards: Sequence[Shard]) -> None:
        self.layout, self.shards = layout, shards
        self.labels = 1 if layout.width == 1 else labels
        heights = [table.shape[0] for table in layout.tables.values()]
        self.first_column = dict(zip(layout.tables, offsets_of(heights).tolist(), strict=False))
        self.width = sum(heights)
        inputs = shards[0].inputs
        dense = sum(part.shape[1] for part in inputs.values() if not isinstance(part, Rows))
        self.is_dense = dense > max(1, self.width / 5) and layout.owners is None
        self.all_dense = dense == self.width

    @cached_property
    def slots(self) -> tuple[np.ndarray, np.ndarray]:
        """The column and the label of each slot."""
        tables = self.layout.tables
        columns = np.concatenate([table.attributes() + self.first_column[name] for name, table in tables.items()])
        return columns, np.concatenate([table.cells for table in tables.values()]) * (self.labels > 1)

    @cached_property
    def hessian_cost(self) -> float:
        """Roughly the nanoseconds that `hessian` takes on one core."""
        if self.is_dense:
            return sum(shard.size for shard in self.shards) * (self.width * self.labels) ** 2 / _BLAS_SPEED
        cost = 0.0
        for shard in self.shards:
            parts = (np.diff(p.offsets) if isinstance(p, Rows) else p.shape[1] for p in shard.inputs.values())
            lengths = sum(parts, np.zeros(shard.size))
            cost += float(lengths @ lengths) * self.labels**2 / 2
        return cost

    def hessian(self, parts: list[list[BoundShard]], threads: Threads, chosen: np.ndarray | None) -> Hessian:
        if not self.is_dense:
            return Hessian(self._sparse_hessian(parts, threads, chosen))
        columns, labels = self.slots if chosen is None else (each[chosen] for each in self.slots)
        index = labels * self.width + columns
        matrix = np.sum(threads.map(self._dense_hessian, parts), axis=0)[index[:, None], index]
        if not self.layout.free:
            return Hessian(matrix)
        return Hessian(matrix, (labels == np.arange(self.labels)[:, None]) * self.means[columns])

    @cached_property
    def means(self) -> np.ndarray:
        """What is subtracted from each column, since one far from zero would lose its spread to rounding."""
        means, matrix = np.zeros(self.width), self.shards[0].inputs.get("matrix")
        if self.layout.free and isinstance(matrix, np.ndarray):
            sample = matrix[:: 1 + len(matrix) // 1000]
            means[self.first_column["matrix"] :][: matrix.shape[1]] = sample.mean(axis=0, dtype=np.float64)
        return means

    def _centred(self, shard: Shard, factors: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Fill `out` with the centred rows, times each of their `factors` in turn."""
        out = out[: shard.size]
        for name, table in self.layout.tables.items():
            part = shard.inputs[name]
            part = part.matrix(table.shape[0]).toarray() if isinstance(part, Rows) else part
            _centre(np.require(part, np.float64, ["C", "W"]), self.means, self.first_column[name], factors, out)
        return out

    def _dense_hessian(self, batches: list[BoundShard]) -> np.ndarray:
        size, rows = self.labels * self.width, max(batch.shard.size for batch in batches)
        hessian, own = np.zeros((size, size)), np.zeros((self.labels, self.width, self.width))
        buffer = np.empty((rows, size))
        for batch in batches:
            shard, p = batch.shard, batch.memo["probabilities"][:, : self.labels]
            weighted = p * shard.weights[:, None]
            scaled = self._centred(shard, np.sqrt(weighted * (1 - p)), buffer)
            for label in range(self.labels):
                block = scaled[:, label * self.width : (label + 1) * self.width]
                own[label] += block.T @ block
            if self.labels > 1:
                scaled = self._centred(shard, np.sqrt(weighted * p), buffer)
                hessian -= scaled.T @ scaled
        # A label's own block is set apart, since p − p² would cancel where p is near 1.
        each = np.arange(self.labels)
        hessian.reshape(self.labels, self.width, self.labels, self.width)[each, :, each] = own
        return hessian

    def whitener(self, parts: list[list[BoundShard]], threads: Threads, ridge: float) -> Operator | None:
        """For dense input, the inverse of the Hessian's block for an average label."""
        if not self.all_dense or self.width > _MAX_WHITENED or self.layout.size != self.width * self.labels:
            return None

        def gram(batches: list[BoundShard]) -> np.ndarray:
            total = np.zeros((self.width, self.width))
            buffer = np.empty((max(batch.shard.size for batch in batches), self.width))
            for batch in batches:
                p = batch.memo["probabilities"].astype(np.float64)
                spread = (p * np.abs(1 - p)).sum(axis=1) * batch.shard.weights / self.labels
                scaled = self._centred(batch.shard, np.sqrt(spread)[:, None].copy(), buffer)
                total += scaled.T @ scaled
            return total

        bias = self.layout.free > 0
        block = Hessian(np.sum(threads.map(gram, parts), axis=0), self.means[None] if bias else None)
        block.matrix[np.diag_indices(self.width - bias)] += ridge
        solve = block.solver()
        return lambda vector: solve(vector.reshape(self.width, -1)).reshape(-1)

    def _rows(self, shard: Shard) -> Rows:
        parts = []
        for name, first in self.first_column.items():
            part = shard.inputs[name]
            if not isinstance(part, Rows):
                ids = np.tile(np.arange(part.shape[1], dtype=np.int32), (len(part), 1))
                part = Rows.uniform(ids)._replace(values=np.array(part, np.float64).reshape(-1))
            parts.append(part._replace(ids=part.ids + np.int32(first)) if first else part)
        return merged(parts)

    def _sparse_hessian(self, parts: list[list[BoundShard]], threads: Threads, chosen: np.ndarray | None) -> np.ndarray:
        size = self.layout.size if chosen is None else len(chosen)
        place = np.full(self.layout.size, -1, np.int32)
        place[slice(None) if chosen is None else chosen] = np.arange(size)
        place = place if self.layout.owners is None else place[self.layout.owners]
        columns, labels = (each[place >= 0] for each in self.slots)
        pattern = (offsets_of(np.bincount(columns, minlength=self.width)), labels.astype(np.int32), place[place >= 0])
        widest = int(np.diff(pattern[0]).max(initial=0))

        def half(batches: list[BoundShard]) -> np.ndarray:
            out = np.zeros((size, size))
            for batch in batches:
                if "rows" not in batch.memo:
                    rows = self._rows(batch.shard)
                    batch.memo["rows"] = rows, int(np.diff(rows.offsets).max())
                rows, longest = batch.memo["rows"]
                scratch = np.empty((2, longest * widest), np.uint32), np.empty((2, longest * widest))
                _add_pairs(*rows, *pattern, batch.memo["probabilities"], batch.shard.weights, *scratch, out)
            return out

        matrix = np.sum(threads.map(half, parts), axis=0)
        return matrix + matrix.T

    @cached_property
    def columns(self) -> Any:
        """For two labels, the design matrix in compressed columns, one for each weight."""
        matrix = sparse.csc_array(stacked([self._rows(shard) for shard in self.shards]).matrix(self.width))
        matrix.sum_duplicates()
        return matrix if self.width == self.layout.size else matrix[:, self.slots[0]]


@jit
def _centre(matrix: np.ndarray, means: np.ndarray, first: int, factors: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(matrix)):
        for k in range(factors.shape[1]):
            target, factor = out[row, k * len(means) + first :], factors[row, k]
            for j in range(matrix.shape[1]):
                target[j] = (matrix[row, j] - means[np.uint64(first + j)]) * factor


@jit
def _add_pairs(
    offsets: np.ndarray,
    ids: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    labels: np.ndarray,
    places: np.ndarray,
    probabilities: np.ndarray,
    weights: np.ndarray,
    listed: np.ndarray,
    sizes: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add each pair of a row's weights once, so that the Hessian is `out` plus its transpose."""
    place, label, value, mean = listed[0], listed[1], sizes[0], sizes[1]
    for row in range(len(weights)):
        count = np.uint64(0)
        for k in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            for j in range(np.uint64(starts[ids[k]]), np.uint64(starts[ids[k] + 1])):
                place[count], label[count] = places[j], labels[j]
                value[count] = values[k] if len(values) else 1.0
                mean[count] = value[count] * probabilities[row, np.uint32(labels[j])]
                count += np.uint64(1)
        if probabilities.shape[1] == 1:
            _add_square(place, value, count, weights[row] * probabilities[row, 0] * (1 - probabilities[row, 0]), out)
            continue
        for i in range(count):
            target, factor = out[place[i]], weights[row] * mean[i]
            same = factor * (1 - probabilities[row, label[i]])
            target[place[i]] += same * value[i] / 2
            for j in range(i):
                target[place[j]] += same * value[j] if label[j] == label[i] else -factor * mean[j]


@jit(inline=True)
def _add_square(place: np.ndarray, value: np.ndarray, count: np.uint64, factor: float, out: np.ndarray) -> None:
    """Add half of factor · v vᵀ, two rows at a time, since such short loops cost more to start than to run."""
    one = np.uint64(1)
    if count & one:
        out[place[0], place[0]] += factor * value[0] * value[0] / 2
    for i in range(count & one, count, np.uint64(2)):
        upper, lower, a, b = out[place[i]], out[place[i + one]], factor * value[i], factor * value[i + one]
        for j in range(i):
            at, size = place[j], value[j]
            upper[at] += a * size
            lower[at] += b * size
        upper[place[i]] += a * value[i] / 2
        lower[place[i]] += b * value[i]
        lower[place[i + one]] += b * value[i + one] / 2
