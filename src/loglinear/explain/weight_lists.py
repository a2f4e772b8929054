"""A model's weights by name."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from loglinear.explain.listing import Listing
from loglinear.models.base import Model
from loglinear.weights.histories import split_history
from loglinear.weights.specs import BLOCKS
from loglinear.weights.table import WeightTable

START = "(start)"


def feature_names(model: Model, table: str, attributes: np.ndarray) -> list[str]:
    """The names of these rows of a table. An attribute that belongs to a feature function has that function's name."""
    if name := BLOCKS[table].display_name:
        return [name] * len(attributes)
    if BLOCKS[table].rows == "columns":
        return np.array(model.features.column_names(), object)[attributes].tolist()
    distinct, position = np.unique(attributes, return_inverse=True)
    names = np.array(getattr(model.names, table).names(distinct), object)[position]
    if ties := model.features.ties(model.names).get(table):
        group = _groups(model, table)[attributes]
        names[group >= 0] = np.array(ties.names, object)[group[group >= 0]]
    return names.tolist()


def _groups(model: Model, table: str) -> np.ndarray:
    """The number of the feature function that each attribute belongs to, or -1."""
    groups = np.full(model.tables[table].shape[0], -1)
    if ties := model.features.ties(model.names).get(table):
        groups[ties.ids] = ties.groups
    return groups


def history_names(model: Model, table: str, attributes: np.ndarray, cells: np.ndarray) -> list[Any]:
    """The earlier labels on which each weight depends: None, one, or a pair."""
    block, count, labels = BLOCKS[table], len(model.states), [*model.states, START]
    if not block.has_history:
        return [START if table == "first" else None] * len(cells)
    histories = block.histories(attributes, cells, count).tolist()
    if block.history_order(model.tables[table], count) == 1:
        return [labels[history] for history in histories]
    pairs = (split_history(history, count) for history in histories)
    return [(labels[earlier], labels[previous]) for earlier, previous in pairs]


def _entries(model: Model, name: str, chosen: np.ndarray) -> dict[str, Any]:
    table = model.tables[name]
    attributes, cells = table.attributes()[chosen], table.cells[chosen]
    alone = (_groups(model, name)[attributes] < 0).tolist()
    previous = history_names(model, name, attributes, cells)
    states = cells % len(model.states)
    labels = model.label_objects[states].tolist()
    entries: dict[str, Any] = {
        "feature": feature_names(model, name, attributes),
        "previous": [each if keep else None for each, keep in zip(previous, alone, strict=True)],
        "label": [each if keep else None for each, keep in zip(labels, alone, strict=True)],
        "weight": model.as_weights(table.values[chosen]),
    }
    if model.states != model.labels:
        entries |= {"previous state": entries["previous"], "state": np.array(model.states, object)[states].tolist()}
        label_of = dict(zip(model.states, model.label_objects, strict=True))
        entries["previous"] = [
            tuple(map(label_of.get, each, each)) if isinstance(each, tuple) else label_of.get(each, each)
            for each in entries["previous"]
        ]
    return entries


def weight_list(model: Model, others: Mapping[str, Mapping[str, WeightTable]] | None = None) -> Listing:
    """List every weight, and a feature function's just once. `others` are further columns, shaped like the tables."""
    parts, listed = [], {-1}
    for name, table in model.tables.items():
        groups = _groups(model, name)[table.attributes()]
        keep = groups < 0
        for group, first in zip(*np.unique(groups, return_index=True), strict=True):
            keep[first] |= group not in listed
            listed.add(group)
        further = {key: tables[name].values[keep] for key, tables in (others or {}).items()}
        parts.append(_entries(model, name, np.flatnonzero(keep)) | further)
    listing = Listing.joined(parts)
    has_functions = len(listed) > 1  # Their weights belong to no label.
    for key in ("previous", "label"):
        if has_functions and set(listing[key]) == {None}:
            del listing[key]
    if not model.names.order:
        listing.pop("previous", None)
    return listing


def top_features(model: Model, n: int = 10, label: Any = None) -> Listing:
    """For each label, the n features of the input that favour it most. Feature functions belong to no one label.

    If a label has several states, a feature's weight is the highest that it has for any of them.
    """
    wanted = range(len(model.labels)) if label is None else [model.label_id(label)]
    if model.features.ties(model.names):
        listing = weight_list(model)
        return listing.take(np.argsort(-np.abs(listing["weight"]), kind="stable")[:n])
    parts = []
    for name in ("nodes", "matrix"):
        table = _highest_by_label(model, model.evidence(name))
        order = np.lexsort((-table.values, table.cells))
        best = order[(_ranks(table.cells[order]) < n) & (table.values[order] > 0)]
        names = feature_names(model, name, table.attributes()[best])
        parts.append({"label": table.cells[best], "feature": names, "weight": model.as_weights(table.values[best])})
    listing = Listing.joined(parts)
    order = np.lexsort((-listing["weight"], listing["label"]))
    cells = listing["label"][order]
    listing = listing.take(order[(_ranks(cells) < n) & np.isin(cells, wanted)])
    listing["label"] = [model.labels[cell] for cell in listing["label"]]
    return listing


def _ranks(cells: np.ndarray) -> np.ndarray:
    """The place of each of these sorted cells among its equals."""
    return np.arange(len(cells)) - cells.searchsorted(cells)


def _highest_by_label(model: Model, table: WeightTable) -> WeightTable:
    if model.states == model.labels or not table.size:
        return table
    attributes, labels = table.attributes(), model.label_of_state[table.cells]
    firsts = np.flatnonzero(np.diff(attributes * len(model.labels) + labels, prepend=-1))
    highest = np.maximum.reduceat(table.values, firsts)
    return WeightTable.of_entries(attributes[firsts], labels[firsts], highest, (table.shape[0], len(model.labels)))
