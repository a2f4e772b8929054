"""Deciding which weights a model has, and carrying over those of an earlier one."""

from collections.abc import Callable
from typing import Any

import numpy as np

from loglinear.features.base import Ties
from loglinear.features.encoded import ALL_ONES, Rows
from loglinear.kernels.memory import require
from loglinear.models.base import Model
from loglinear.objectives.shard import Shard, co_occurrences
from loglinear.training.encoding import Corpus
from loglinear.weights.blocks import add_transposed
from loglinear.weights.layout import Tables
from loglinear.weights.table import Table

# A weight's share of a fit: the solver's vectors and history, its tables and, for each thread, counts.
_BYTES_A_WEIGHT, _BYTES_A_THREAD = 150, 12


def require_room(weights: int, threads: int = 1) -> None:
    advice = "raise min_count, hash features into buckets, leave all_states off, or use fewer features or labels"
    require(weights * (_BYTES_A_WEIGHT + _BYTES_A_THREAD * threads), f"training {weights:,} weights", advice)


def full_table(present: np.ndarray, width: int, first_cell: int = 0) -> Table:
    require_room(int(np.count_nonzero(present)) * (width - first_cell))
    return Table.full(present, width, first_cell)


def counted(
    corpus: Corpus,
    source: str | Callable[[Shard], Rows],
    shape: tuple[int, int],
    cells: Callable[[Shard], np.ndarray] | None = None,
    by_value: bool = False,
) -> Table:
    """How often, by weight, each attribute of an input meets each label, or each of its row's `cells`."""

    def count(shard: Shard) -> Any:
        rows = shard.inputs[source] if isinstance(source, str) else source(shard)
        return co_occurrences(
            rows, shape[0], shard.targets(shape[1], cells(shard) if cells else None), by_value=by_value
        )

    return Table.of_sparse(corpus.total(count).T)


def seen(counts: Table, min_count: float) -> Table:
    """Zeros for the pairs that occur often enough."""
    kept = counts.where(counts.values >= min_count) if min_count > 1 else counts
    return kept.with_values(np.zeros(kept.size))


def frequent(corpus: Corpus, name: str, height: int, min_count: float) -> np.ndarray:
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
            table = tables[name] = _with_entries(table.where(own), ids, cells, values)
        groups.append(group_of[table.attributes()])
    owners = np.concatenate(groups)
    owners[owners < 0] = owners.max() + 1 + np.arange(np.count_nonzero(owners < 0))
    return tables, owners


def _with_entries(table: Table, attributes: np.ndarray, cells: np.ndarray, values: np.ndarray) -> Table:
    rows = np.append(table.attributes(), attributes)
    return Table.of_entries(rows, np.append(table.cells, cells), np.append(table.values, values), table.shape)


def values_at(table: Table, keys: np.ndarray) -> np.ndarray:
    """The table's values at these `keys`, and 0 where it has none."""
    own = np.append(table.keys(), np.iinfo(np.int64).max)
    at = own.searchsorted(keys)
    return np.where(own[at] == keys, np.append(table.values, 0.0)[at], 0.0)


def carried(old: Tables, previous: Model, corpus: Corpus, tables: Tables) -> Tables:
    """`tables` with the `old` ones' weights added, whose labels are numbered as in the `previous` model."""
    labels, before = len(corpus.names.labels), len(previous.labels)
    position = {label: number for number, label in enumerate(corpus.names.labels)}
    label = np.array([*(position[each] for each in previous.labels), labels])  # The last is a sequence's start.

    def history(ids: np.ndarray) -> np.ndarray:
        return label[ids // (before + 1)] * (labels + 1) + label[ids % (before + 1)]

    out = dict(tables)
    for name, table in old.items():
        if name in ("nodes", "edges", "matrix") and name not in tables:
            continue
        rows, cells = table.attributes(), label[table.cells % before]
        rows = label[rows] if name == "pairs" else history(rows) if name == "triples" else rows
        if name == "edges":
            earlier = table.cells // before
            cells = cells + labels * (label[earlier] if table.width == before**2 else history(earlier))
        new = tables.get(name) or Table.full(np.zeros(table.shape[0], bool), labels)
        out[name] = _with_entries(new, rows, cells, table.values)
    return dict(sorted(out.items(), key=lambda item: item[0] == "bias"))  # The free weights come last.
