"""One weight vector for solvers, and the packed form of it in which blocks work."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from loglinear.features.encoded import Rows
from loglinear.kernels.jit import jit
from loglinear.kernels.offsets import runs
from loglinear.kernels.simd import padded
from loglinear.kernels.threads import Threads
from loglinear.weights.blocks import LabelBlock, MatrixBlock, ValueMap, VectorBlock
from loglinear.weights.sparse import SparseBlock
from loglinear.weights.specs import BLOCKS, penalised_first
from loglinear.weights.table import MAX_WEIGHTS, WeightTable

Tables = dict[str, WeightTable]
Views = dict[str, np.ndarray]


class Layout:
    """The arrangement of some tables as one vector of weights, of which the last `free` are not penalised.

    The tables' values, end to end, are *slots*. Each slot is a weight of its own, unless `owners` gives its weight.
    `width` is the length of a row of scores: the padded number of labels, or 1 for the log odds of two classes.
    `dense` names the tables whose input is an array.

    In a `chain`, inference applies the weights that depend on a history, straight from the packed vector. An MEMM
    knows each history in training, so it gives `history_labels`, its number of labels, and the histories in a table's
    cells then become rows.
    """

    def __init__(
        self,
        tables: Tables,
        width: int,
        dense: set[str],
        chain: bool = False,
        owners: np.ndarray | None = None,
        history_labels: int = 0,
    ) -> None:
        self._given = tables = penalised_first(tables)
        if history_labels:
            tables = {n: t.reshaped(history_labels) if BLOCKS[n].history_in_cells else t for n, t in tables.items()}
        self.free = sum(table.size for name, table in tables.items() if not BLOCKS[name].penalised)
        self.tables, self.width, self.owners, self.dense = tables, width, owners, dense
        self.blocks: dict[str, LabelBlock] = {}  # the blocks that score single labels
        self.slots: dict[str, slice] = {}
        self._stretches: dict[str, slice] = {}
        slots = self.packed_size = 0
        positions = []
        for name, table in tables.items():
            spec = BLOCKS[name]
            block: LabelBlock | None = None
            if name in dense or spec.fed_by == "constant" or (chain and spec.order):
                block = MatrixBlock(table, width)
            elif not (chain and spec.history_in_cells):
                block = VectorBlock(table, width) if width == 1 else SparseBlock(table)
            if block and not (chain and spec.has_history):
                self.blocks[name] = block
            size = block.packed_size if block else table.size
            if self.packed_size + size > MAX_WEIGHTS:
                raise ValueError(f"a model can have {MAX_WEIGHTS:,} weights at most")
            own = block.positions() if block else np.arange(size)
            positions.append(own.astype(np.uint32, copy=False) + np.uint32(self.packed_size))
            self.slots[name] = slice(slots, slots + table.size)
            self._stretches[name] = slice(self.packed_size, self.packed_size + size)
            slots += table.size
            self.packed_size += 2 * padded(-(-size // 2))  # Each block starts on a cache line.
        self.positions = np.concatenate([*positions, np.empty(0, np.uint32)])
        self.size = slots if owners is None else int(owners.max(initial=-1)) + 1

    def weights(self, tables: Tables | None = None) -> np.ndarray:
        """The values of the layout's tables, or of others of the same pattern, as a weight vector."""
        values = np.concatenate([*((tables or self.tables)[name].values for name in self.tables), np.empty(0)])
        if self.owners is None:
            return values
        weights = np.zeros(self.size)
        weights[self.owners] = values
        return weights

    def filled(self, weights: np.ndarray) -> Tables:
        """The tables that the layout was made from, holding these weights."""
        values = weights if self.owners is None else weights[self.owners]
        return {name: table.with_values(values[self.slots[name]].copy()) for name, table in self._given.items()}

    def views(self, packed: np.ndarray) -> Views:
        return {name: packed[stretch] for name, stretch in self._stretches.items()}

    def pack(self, weights: np.ndarray, packed: np.ndarray, threads: Threads) -> None:
        values = weights if self.owners is None else weights[self.owners]
        threads.over_range(len(values), _pack, values, self.positions, packed)

    def unpack(self, counts: np.ndarray, threads: Threads) -> np.ndarray:
        """The sum of the rows of `counts`, by weight."""
        out = np.empty(len(self.positions))
        threads.over_range(len(out), _unpack, counts, self.positions, out)
        return out if self.owners is None else np.bincount(self.owners, out, self.size)

    def bind(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        return {name: block.bind(inputs[name]) for name, block in self.blocks.items()}

    def add_scores(self, bound: Mapping[str, Any], packed: Views, scores: np.ndarray) -> None:
        for name, block in self.blocks.items():
            block.add_scores(bound[name], packed[name], scores)

    def add_counts(
        self, bound: Mapping[str, Any], residual: np.ndarray, counts: Views, function: ValueMap | None = None
    ) -> None:
        for name, block in self.blocks.items():
            block.add_counts(block.mapped(bound[name], function) if function else bound[name], residual, counts[name])

    def within(self, name: str, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For the ascending `chosen` slots that lie in a table: their places in `chosen`, entries and attributes."""
        span = self.slots[name]
        places = np.arange(*chosen.searchsorted([span.start, span.stop]))
        entries = chosen[places] - span.start
        return places, entries, self.tables[name].starts.searchsorted(entries, "right") - 1

    def invariant_groups(self, chosen: np.ndarray) -> Iterator[np.ndarray]:
        """Groups of the ascending `chosen` slots to which a constant can be added with no change to any probability.

        A group is an attribute's weights for every label, or a chain's for every pair. A row lists a group's places.
        """
        for name, table in self.tables.items():
            places, _, attributes = self.within(name, chosen)
            size = table.width
            if BLOCKS[name].order and name not in self.blocks:
                attributes, size = np.zeros_like(attributes), max(table.size, 1)
            _, starts, counts = np.unique(attributes, return_index=True, return_counts=True)
            if len(whole := starts[counts == size]):
                yield places[whole, None] + np.arange(size)

    def touched(self, inputs: Mapping[str, Any]) -> np.ndarray:
        """The slots on which the scores of these inputs depend."""
        parts = []
        for name, table in self.tables.items():
            given = inputs.get(name)
            own = runs(table.starts, _distinct(given.ids))[1] if isinstance(given, Rows) else np.arange(table.size)
            parts.append((own + self.slots[name].start).astype(np.uint32))
        return np.concatenate(parts)


def _distinct(ids: np.ndarray) -> np.ndarray:
    ordered = np.sort(ids)
    return ordered[np.diff(ordered, prepend=-1) > 0]


@jit
def _pack(first: int, stop: int, values: np.ndarray, positions: np.ndarray, packed: np.ndarray) -> None:
    for i in range(np.uint64(first), np.uint64(stop)):
        packed[positions[i]] = values[i]


@jit
def _unpack(first: int, stop: int, counts: np.ndarray, positions: np.ndarray, out: np.ndarray) -> None:
    for i in range(np.uint64(first), np.uint64(stop)):
        total = 0.0
        for part in range(len(counts)):
            total += counts[part, positions[i]]
        out[i] = total
