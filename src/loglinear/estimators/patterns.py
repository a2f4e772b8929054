"""Deciding which weights a model has, and carrying over those of an earlier one."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from loglinear.estimators.corpus import Corpus
from loglinear.features.base import Ties
from loglinear.features.encoded import Rows
from loglinear.models.base import Model
from loglinear.objectives.shard import Shard, co_occurrences, summed
from loglinear.weights.layout import Tables
from loglinear.weights.table import Table


def counted(
    shards: Iterable[Shard], name: str, height: int, targets: Callable[[Shard], Any], by_value: bool = False
) -> Table:
    """How often, by weight, each attribute of the input `name` meets each cell of `targets`."""
    return Table.of_sparse(
        summed(co_occurrences(s.inputs[name], height, targets(s), by_value=by_value) for s in shards)
    )


def seen(counts: Table, min_count: float) -> Table:
    """Zeros for the pairs that occur often enough."""
    kept = counts.where(counts.values >= min_count) if min_count > 1 else counts
    return kept.with_values(np.zeros(kept.size))


def frequent(shards: Iterable[Shard], name: str, height: int, min_count: float) -> np.ndarray:
    """Whether each attribute occurs often enough."""
    totals = np.zeros(height)
    for shard in shards:
        rows: Rows = shard.inputs[name]
        plain = min_count <= 1 or np.all(shard.weights == 1)
        totals += np.bincount(
            rows.ids, None if plain else shard.row_weights().repeat(np.diff(rows.offsets)), height
        )
    return totals >= (min_count if min_count > 1 else 1)


def with_ties(tables: Tables, ties: dict[str, Ties]) -> tuple[Tables, np.ndarray | None]:
    """Give tied attributes their one cell each, and say which weight owns each slot of the tables."""
    if not ties:
        return tables, None
    tables, groups = dict(tables), []
    for name, table in tables.items():
        group_of = np.full(table.shape[0], -1)
        if name in ties:
            ids, cells, group_of[ties[name].ids] = ties[name]
            attributes = table.attributes()
            own = group_of[attributes] < 0
            values = values_at(table, ids.astype(np.int64) * table.width + cells)
            entries = (attributes[own], ids), (table.cells[own], cells), (table.values[own], values)
            table = tables[name] = Table.of_entries(*map(np.concatenate, entries), table.shape)  # type: ignore[call-arg]
        groups.append(group_of[table.attributes()])
    owners = np.concatenate(groups)
    owners[owners < 0] = owners.max() + 1 + np.arange(np.count_nonzero(owners < 0))
    return tables, owners


def values_at(table: Table, keys: np.ndarray) -> np.ndarray:
    """The table's values at these `keys`, and 0 where it has none."""
    own = np.append(table.keys(), np.iinfo(np.int64).max)
    at = own.searchsorted(keys)
    return np.where(own[at] == keys, np.append(table.values, 0.0)[at], 0.0)


def carried(old: Tables, previous: Model, corpus: Corpus, tables: Tables) -> Tables:
    """`tables` with the `old` ones' weights added, whose labels are numbered as in the `previous` model."""
    labels, before = len(corpus.names.labels), len(previous.labels)
    position = {label: number for number, label in enumerate(corpus.names.labels)}
    label = np.array(
        [*(position[each] for each in previous.labels), labels]
    )  # The last is a sequence's start.

    def history(ids: np.ndarray) -> np.ndarray:
        return label[ids // (before + 1)] * (labels + 1) + label[ids % (before + 1)]

    out = dict(tables)
    for name, table in old.items():
        rows, cells = table.attributes(), label[table.cells % before]
        rows = label[rows] if name == "pairs" else history(rows) if name == "triples" else rows
        if name == "edges":
            earlier = table.cells // before
            cells = cells + labels * (label[earlier] if table.width == before**2 else history(earlier))
        new = tables.get(name) or Table.full(np.zeros(table.shape[0], bool), labels)
        entries = (new.attributes(), rows), (new.cells, cells), (new.values, table.values)
        out[name] = Table.of_entries(*map(np.concatenate, entries), new.shape)  # type: ignore[call-arg]
    return dict(sorted(out.items(), key=lambda item: item[0] == "bias"))  # The free weights come last.
