"""Deciding which pairs of an attribute and a label get a weight."""

from collections.abc import Callable
from typing import Any

import numpy as np

from loglinear.features.base import Ties
from loglinear.features.encoded import ALL_ONES, Rows
from loglinear.kernels.memory import require_memory
from loglinear.objectives.shard import Shard, co_occurrences
from loglinear.training.encoding import EncodedCorpus
from loglinear.weights.blocks import add_transposed
from loglinear.weights.layout import Tables
from loglinear.weights.table import WeightTable

# A weight's share of a fit: the solver's vectors and history, its tables and, for each thread, counts.
_BYTES_A_WEIGHT, _BYTES_A_THREAD = 150, 12


def require_room(weights: int, threads: int = 1) -> None:
    advice = "raise min_count, hash features into buckets, leave all_states off, or use fewer features or labels"
    require_memory(weights * (_BYTES_A_WEIGHT + _BYTES_A_THREAD * threads), f"training {weights:,} weights", advice)


def full_table(present: np.ndarray, width: int, first_cell: int = 0) -> WeightTable:
    require_room(int(np.count_nonzero(present)) * (width - first_cell))
    return WeightTable.full(present, width, first_cell)


def count_pairs(
    corpus: EncodedCorpus,
    source: str | Callable[[Shard], Rows],
    shape: tuple[int, int],
    cells: Callable[[Shard], np.ndarray] | None = None,
    by_value: bool = False,
) -> WeightTable:
    """How often, by weight, each attribute of an input meets each label, or each of its row's `cells`."""

    def count(shard: Shard) -> Any:
        rows = shard.inputs[source] if isinstance(source, str) else source(shard)
        return co_occurrences(
            rows, shape[0], shard.targets(shape[1], cells(shard) if cells else None), by_value=by_value
        )

    return WeightTable.of_sparse(corpus.total(count).T)


def frequent_pairs(counts: WeightTable, min_count: float) -> WeightTable:
    """Zeros for the pairs that occur often enough."""
    kept = counts.where(counts.values >= min_count) if min_count > 1 else counts
    return kept.with_values(np.zeros(kept.size))


def frequent_attributes(corpus: EncodedCorpus, name: str, height: int, min_count: float) -> np.ndarray:
    """Whether each attribute occurs often enough."""

    def count(shard: Shard) -> np.ndarray:
        rows, counts = shard.inputs[name], np.zeros(height)
        weights = np.array(shard.row_weights()) if min_count > 1 else np.ones(shard.size)
        add_transposed(rows.offsets, rows.ids, ALL_ONES, weights.reshape(-1, 1), counts)
        return counts

    return corpus.total(count) >= max(min_count, 1)


def with_ties(tables: Tables, ties: dict[str, Ties]) -> tuple[Tables, np.ndarray | None]:
    """Give tied attributes their one cell each, and say which weight owns each slot of the tables."""
    if not ties:
        return tables, None
    tables, groups = dict(tables), []
    for name, table in tables.items():
        group_of = np.full(table.shape[0], -1)
        if name in ties:
            ids, cells, group_of[ties[name].ids], _ = ties[name]
            own = group_of[table.attributes()] < 0
            values = values_at(table, ids.astype(np.int64) * table.width + cells)
            table = tables[name] = with_entries(table.where(own), ids, cells, values)
        groups.append(group_of[table.attributes()])
    owners = np.concatenate(groups)
    owners[owners < 0] = owners.max() + 1 + np.arange(np.count_nonzero(owners < 0))
    return tables, owners


def with_entries(table: WeightTable, attributes: np.ndarray, cells: np.ndarray, values: np.ndarray) -> WeightTable:
    rows = np.append(table.attributes(), attributes)
    return WeightTable.of_entries(rows, np.append(table.cells, cells), np.append(table.values, values), table.shape)


def values_at(table: WeightTable, keys: np.ndarray) -> np.ndarray:
    """The table's values at these `keys`, and 0 where it has none."""
    own = np.append(table.keys(), np.iinfo(np.int64).max)
    at = own.searchsorted(keys)
    return np.where(own[at] == keys, np.append(table.values, 0.0)[at], 0.0)
