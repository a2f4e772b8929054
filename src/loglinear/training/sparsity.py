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
from loglinear.weights.specs import penalised_first
from loglinear.weights.table import WeightTable

# The memory that a fit takes for each weight: the solver's vectors and the tables, and then each thread's counts.
_BYTES_PER_WEIGHT, _BYTES_PER_THREAD = 150, 12


def require_room(weights: int, threads: int = 1) -> None:
    """Refuse to train more weights than fit in memory."""
    advice = "raise min_count, hash features into buckets, leave all_states off, or use fewer features or labels"
    require_memory(weights * (_BYTES_PER_WEIGHT + _BYTES_PER_THREAD * threads), f"training {weights:,} weights", advice)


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
    """The weighted count of each attribute with each label, or with the cell that `cells` gives each row.

    `source` is an input's name, or a function that makes the input. With `by_value`, feature values are summed.
    """

    def count(shard: Shard) -> Any:
        rows = shard.inputs[source] if isinstance(source, str) else source(shard)
        return co_occurrences(
            rows, shape[0], shard.targets(shape[1], cells(shard) if cells else None), by_value=by_value
        )

    return WeightTable.of_sparse(corpus.total(count).T)


def frequent_pairs(counts: WeightTable, min_count: float) -> WeightTable:
    """A table with a zero weight for each pair that occurs at least `min_count` times."""
    kept = counts.where(counts.values >= min_count) if min_count > 1 else counts
    return kept.with_values(np.zeros(kept.size))


def frequent_attributes(corpus: EncodedCorpus, name: str, height: int, min_count: float) -> np.ndarray:
    """Whether each of an input's `height` attributes occurs at least `min_count` times."""

    def count(shard: Shard) -> np.ndarray:
        rows, counts = shard.inputs[name], np.zeros(height)
        weights = np.array(shard.row_weights()) if min_count > 1 else np.ones(shard.size)
        add_transposed(rows.offsets, rows.ids, ALL_ONES, weights.reshape(-1, 1), counts)
        return counts

    return corpus.total(count) >= max(min_count, 1)


def with_ties(tables: Tables, ties: dict[str, Ties]) -> tuple[Tables, np.ndarray | None]:
    """The tables with one cell for each tied attribute, and the weight that owns each slot of their `Layout`."""
    if not ties:
        return tables, None
    tables, groups = penalised_first(tables), []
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
    """The table with these entries added to it."""
    rows = np.append(table.attributes(), attributes)
    return WeightTable.of_entries(rows, np.append(table.cells, cells), np.append(table.values, values), table.shape)


def values_at(table: WeightTable, keys: np.ndarray) -> np.ndarray:
    """The table's values at these `keys`, and 0 where it has none."""
    own = np.append(table.keys(), np.iinfo(np.int64).max)
    at = own.searchsorted(keys)
    return np.where(own[at] == keys, np.append(table.values, 0.0)[at], 0.0)
