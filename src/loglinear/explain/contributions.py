"""Why a model predicts what it does: each feature's part in the score."""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from loglinear.explain.listing import Listing
from loglinear.explain.weight_lists import feature_names, history_names
from loglinear.features.batch import Batch, words_of
from loglinear.features.encoded import Encoded, Rows
from loglinear.features.matrix import is_sparse
from loglinear.kernels.offsets import owners, runs
from loglinear.models.base import Model
from loglinear.models.taggers.tagger import Tagger
from loglinear.objectives.shard import Shard
from loglinear.weights.specs import BLOCKS


def shown_words(tokens: Iterable[Any]) -> list[Any]:
    """The word to show for each token, or None for one that has no word, such as a dict of features."""
    return [word if isinstance(word, str | numbers.Integral) else None for word in words_of(tokens)]


def _inputs(encoded: Encoded, batch: Batch) -> dict[str, Rows]:
    nodes, edges, matrix = encoded[:3]
    if matrix is not None and not is_sparse(matrix):
        matrix = np.asarray(matrix)
        rows, columns = np.nonzero(matrix)
        matrix = Rows(rows.searchsorted(np.arange(batch.size + 1)), columns, matrix[rows, columns].astype(float))
    elif matrix is not None:
        matrix = Rows.of_matrix(matrix)
    bias = Rows.uniform(np.zeros((batch.size, 1), np.int32))
    given = {"nodes": nodes, "edges": edges, "matrix": matrix, "bias": bias}
    return {name: rows for name, rows in given.items() if rows is not None}


def _terms(model: Model, name: str, rows: Rows, histories: Any = 0) -> Listing:
    """List each feature's value with each of its weights that applies after its row's history of labels."""
    table, rows = model.tables[name], rows.known()
    starts, slots = runs(table.starts, rows.ids)
    entry = owners(starts)
    row, cells = owners(rows.offsets)[entry], table.cells[slots]
    keep = cells // len(model.states) == np.broadcast_to(histories, rows.size)[row]
    entry, cells = entry[keep], cells[keep]
    features = feature_names(model, name, rows.ids[entry])
    earlier = history_names(model, name, rows.ids[entry], cells)
    return Listing(
        {
            "position": row[keep],
            "label": cells % len(model.states),
            "feature": [f if h is None else f"{f} after {h}" for f, h in zip(features, earlier, strict=True)],
            "value": rows.explicit_values()[entry],
            "weight": table.values[slots[keep]],
        }
    )


def _average_terms(model: Model, encoded: Encoded) -> list[Listing]:
    """Like `_terms`, for the averages that stand in for a table's unknown cells."""
    count, parts = len(model.states), []
    for averages in encoded.averages if "nodes" in model.tables else ():
        ids = averages.rows.ids
        terms = {
            "position": owners(averages.rows.offsets).repeat(count),
            "label": np.tile(np.arange(count), len(ids)),
            "feature": [name for name in map(averages.name, ids.tolist()) for _ in range(count)],
            "value": np.ones(len(ids) * count),
            "weight": model.average_effects(averages)[ids, :count].reshape(-1),
        }
        parts.append(Listing(terms))
    return parts


def _with_contributions(terms: Listing, note: str, **facts: Any) -> Listing:
    terms["contribution"] = terms["value"] * terms["weight"]
    order = np.lexsort((-np.abs(terms["contribution"]), terms["position"]))
    score = float(terms["contribution"].sum())
    return Listing(terms.take(order), [f"These add up to {score:.6g}, {note}."], score=score, **facts)


def explain_row(model: Model, x: Any, label: Any = None) -> Listing:
    """List each feature's part in the score of `label`, or of the prediction. `x` is a row, or a table of one."""
    if len(getattr(x, "shape", ())) != 2:
        x = [x.to_dict() if hasattr(x, "to_dict") and model.features.kind != "matrix" else x]
    return explain_rows(model, x, label)


def explain_rows(model: Model, X: Any, label: Any = None) -> Listing:
    """Like `explain_row`, for an X of one row. With two classes, the score is the log odds of `label`."""
    if (batch := Batch.of_rows(X)).size != 1:
        raise ValueError(f"explain takes one row, not {batch.size}")
    encoded = model.encode(batch)
    label = model.labels[model.node_scores(encoded, batch).argmax()] if label is None else label
    cell = model.label_id(label)
    merged: dict[tuple[str, float], float] = {}
    parts = [_terms(model, name, rows) for name, rows in _inputs(encoded, batch).items() if name in model.tables]
    for part in parts + _average_terms(model, encoded):
        for _, own, feature, value, weight in part.rows():
            if own == cell or len(model.labels) == 2:
                merged[feature, value] = merged.get((feature, value), 0.0) + (weight if own == cell else -weight)
    terms = {"feature": [key[0] for key in merged], "value": np.array([key[1] for key in merged], float)}
    terms |= {"weight": np.array(list(merged.values())), "position": np.zeros(len(merged))}
    meaning = "log odds" if len(model.labels) == 2 else "score"
    result = _with_contributions(Listing(terms), f"the {meaning} of {label}", prediction=label)
    del result["position"]
    return result


def explain_sequence(model: Tagger, tokens: Any, labels: Any = None, document: Any = None) -> Listing:
    """List each feature's part in the score of the path `labels`, or of the best path.

    `document` lists all the sequences of the document, of which `tokens` is one.
    """
    return explain_batch(model, _in_document(model, Batch.of_sequences([tokens]), document), labels)


def explain_batch(model: Tagger, batch: Batch, labels: Any = None) -> Listing:
    """Like `explain_sequence`, for a batch of one sequence."""
    count = len(model.states)
    if labels is None:
        labels = next(iter(model.answer(batch, None, model.labels_in)))
    path = model.path_of(batch, [labels := list(labels)])
    shard = Shard({}, batch.starts, path, np.ones(1))

    def each_token(feature: str, weights: np.ndarray) -> dict[str, Any]:
        return {
            "position": np.arange(len(path)),
            "label": path,
            "feature": [feature] * len(path),
            "value": np.ones(len(path)),
            "weight": weights,
        }

    parts: list[Listing] = []
    if tables := model.additive_tables:
        encoded = model.encode(batch)
        inputs = _inputs(encoded, batch) | shard.history_inputs(count, tables)
        for name in filter(tables.__contains__, inputs):
            order = BLOCKS[name].history_order(tables[name], count)
            histories = shard.history(count, order) if BLOCKS[name].history_in_cells else 0
            parts.append(_terms(model, name, inputs[name], histories))
        parts += _average_terms(model, encoded)
    terms = Listing.joined([*parts, Listing(each_token("", np.zeros(len(path)))).take(np.arange(0))])
    scores = np.zeros((len(path), count))
    np.add.at(scores, (terms["position"], terms["label"]), terms["value"] * terms["weight"])
    terms = Listing.joined([terms, *(each_token(*term) for term in model.other_terms(batch, path, scores).items())])
    terms = terms.take(np.flatnonzero(terms["label"] == path[terms["position"]]))
    shown = shown_words(batch.rows)
    positions = terms["position"]
    columns = {"position": positions, "token": [shown[t] for t in positions]} | terms
    columns["label"] = [labels[t] for t in positions]
    return _with_contributions(Listing(columns), model.score_meaning, prediction=labels)


def _in_document(model: Tagger, batch: Batch, document: Any) -> Batch:
    """A batch of one sequence, with the features that it has in its document."""
    if document is None:
        return batch
    document = list(document)
    whole = Batch.of_sequences(document, name="document", documents=np.zeros(len(document), np.int64))
    if batch.rows not in whole.sequences():
        raise ValueError("the document must list the sequence that is to be explained among its own")
    return sequence_of(whole._replace(encoded=model.encode(whole)), whole.sequences().index(batch.rows))


def sequence_of(whole: Batch, number: int) -> Batch:
    """One sequence of an encoded batch, with the features that it has there."""
    first, stop = whole.bounds()[number : number + 2].tolist()
    nodes, edges, matrix = whole.encoded[:3]
    nodes, edges = (each and each.between(first, stop) for each in (nodes, edges))
    encoded = Encoded(nodes, edges, None if matrix is None else matrix[first:stop])
    return Batch.of_sequences([whole.rows[first:stop]])._replace(encoded=encoded)
