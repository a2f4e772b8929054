"""Training on Dask. Each worker encodes its partitions and keeps them; only weights and gradients travel.

Whatever is on a worker is the result of a task, so if the worker dies Dask makes it again elsewhere.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from loglinear.features.base import Features, Names
from loglinear.features.batch import Batch, joined_rows, take_rows
from loglinear.features.union import parts_of
from loglinear.features.vocabulary import Vocabulary
from loglinear.kernels.threads import Threads
from loglinear.models.base import Model
from loglinear.models.labels import plain_label
from loglinear.objectives.shard import Shard
from loglinear.training.dask.objective import ClusterObjective, connected, shared, tree_sum
from loglinear.training.encoding import Corpus, Labelled, read_corpus, sorted_labels
from loglinear.weights.layout import Layout

_ROWS_TO_LEARN_FROM = 200_000


@dataclass
class ClusterCorpus(Corpus):
    parts: list[Any] = field(default_factory=list)  # futures of a `Corpus` each

    is_local: ClassVar[bool] = False

    def total(self, function: Callable[[Shard], Any]) -> Any:
        return tree_sum([connected().submit(Corpus.total, part, function, pure=False) for part in self.parts])

    def objective(self, estimator: Any, layout: Layout, threads: Threads, factors: np.ndarray | None) -> Any:
        client, recipe = connected(), _bare(estimator)
        sample = recipe._objective(
            Corpus(self.features, self.names, self.shards, centring=self.centring), layout, Threads(), factors
        )
        common = shared((recipe, layout, factors, self.centring))
        return ClusterObjective(
            [client.submit(_objective, common, part, pure=False) for part in self.parts], sample, threads
        )


def read_on_cluster(
    estimator: Any, features: Features, collections: tuple[Any, Any, Any], previous: Model | None
) -> Corpus:
    """`collections` are X, y and the weights or None, partitioned alike."""
    client, recipe = connected(), _bare(estimator)
    partitions = _partitions(*collections)
    if not previous:
        features = _fitted(recipe, features, partitions)
    classes = list(previous.labels) if previous else []
    if any(part.kind == "functions" for part in parts_of(features)):
        found = client.gather(client.compute([_delayed(_labels, recipe, features, part) for part in partitions]))
        classes = sorted_labels(set(classes).union(*found))
    seats = [worker for worker, threads in sorted(client.nthreads().items()) for _ in range(threads)] or [None]
    count = min(len(partitions), len(seats))
    # Only tasks that wait for others get a place: if every worker died at once, a first task that had one would hang.
    places = [{"workers": seats[len(seats) * i // count], "allow_other_workers": seats != [None]} for i in range(count)]
    common = shared((recipe, features, classes))
    groups = [partitions[len(partitions) * i // count : len(partitions) * (i + 1) // count] for i in range(count)]
    local = [client.compute([_delayed(_encoded, common, part) for part in group]) for group in groups]

    empty = Vocabulary(buckets=estimator.buckets or 0)
    nodes, edges = (each.thawed() for each in (previous.names[:2] if previous else (empty, empty)))
    merged: list[list[Any]] = []
    for group in local:
        merged.append([])
        for part in group:
            if own := client.submit(_names, part).result():
                pairs = {"nodes": (nodes, own.nodes), "edges": (edges, own.edges)}
                ids = {kind: whole.ids(local.strings) for kind, (whole, local) in pairs.items() if not whole.buckets}
                merged[-1].append((part, shared(ids)))
                classes += own.labels
    names = Names(nodes, edges, sorted_labels(set(classes)), estimator._order).frozen()
    if not names.labels:
        raise ValueError("there is nothing to train on: no example has a label and a weight above zero")
    frame = shared(Corpus(features, Names.empty(names.labels)._replace(order=names.order), []))
    parts = [
        client.submit(_renumbered, frame, recipe, *zip(*group, strict=True), pure=False, **place)
        for group, place in zip(merged, places, strict=True)
        if group
    ]
    sample = client.submit(
        lambda corpus: corpus.shards[0].take(np.arange(min(len(corpus.shards[0].weights), 100))), parts[0]
    )
    return ClusterCorpus(features, names, [sample.result()], parts=parts)


def _bare(estimator: Any) -> Any:
    """Without its fitted model, and without what cannot travel."""
    return type(estimator)(**estimator.get_params(deep=False) | {"callback": None, "features": None})


def _delayed(function: Callable[..., Any], *arguments: Any) -> Any:
    from dask import delayed

    return delayed(function)(*arguments)


def _partitions(X: Any, y: Any, weights: Any) -> list[list[Any]]:
    given = {"X": X, "y": y} | ({} if weights is None else {"sample_weight": weights})
    parts = {}
    for name, collection in given.items():  # Optimised apart, X and y would each read what they share.
        if not hasattr(collection, "to_delayed"):
            raise ValueError(f"X is a Dask collection, so {name} must be one too, partitioned alike")
        if hasattr(collection, "rechunk") and collection.ndim == 2:
            collection = collection.rechunk({1: -1})
        parts[name] = list(
            np.ravel(blocks)
            if isinstance(blocks := collection.to_delayed(optimize_graph=False), np.ndarray)
            else blocks
        )
        if len(parts[name]) != len(parts["X"]):
            raise ValueError(f"X has {len(parts['X'])} partitions but {name} has {len(parts[name])}")
    return [[*each, None][:3] for each in zip(*parts.values(), strict=True)]


def _data(recipe: Any, features: Features, partition: list[Any]) -> list[Labelled]:
    return [part for part in recipe._labelled(*partition, features) if part.batch.size]


def _sampled(recipe: Any, features: Features, partition: list[Any], rows: int) -> list[Labelled]:
    """About so many of the partition's rows."""
    out = []
    for batch, labels, weights, _ in _data(recipe, features, partition):
        chosen = np.arange(0, len(weights), -(-batch.size // rows))
        if batch.starts is None:
            out.append(Labelled(Batch(take_rows(batch.rows, chosen)), list(take_rows(labels, chosen)), weights[chosen]))
        else:
            tokens, own = (
                Batch.of_sequences(take_rows(each.sequences(), chosen)) for each in (batch, batch._replace(rows=labels))
            )
            out.append(Labelled(tokens, own.rows, weights[chosen]))
    return out


def _fitted(recipe: Any, features: Features, partitions: list[list[Any]]) -> Features:
    """Features learn from rows of every partition: from all of them, unless there are very many."""
    client = connected()

    def fitted(partitions: list[list[Any]], rows: int) -> Features | None:
        tasks = [_delayed(_sampled, recipe, features, part, -(-rows // len(partitions))) for part in partitions]
        parts = [part for found in client.gather(client.compute(tasks)) for part in found]
        if not parts:
            return None
        if parts[0].batch.starts is None:
            batch = Batch(joined_rows([part.batch.rows for part in parts]))
        else:
            batch = Batch.of_sequences([tokens for part in parts for tokens in part.batch.sequences()])
        weights = np.concatenate([part.weights for part in parts])
        return features.fitted(
            batch, [x for part in parts for x in part.labels], None if np.all(weights == 1) else weights
        )

    if type(features).fitted is Features.fitted:
        return features
    # Most kinds of features need only see what a row looks like.
    glance = None if features.learns else fitted(partitions[:1], 200)
    return (glance if glance and not glance.learns else fitted(partitions, _ROWS_TO_LEARN_FROM)) or features


def _labels(recipe: Any, features: Features, partition: list[Any]) -> set[Any]:
    given = (label for part in _data(recipe, features, partition) for label in part.labels if label is not None)
    return {plain_label(each) for label in given for each in (label if isinstance(label, set | frozenset) else [label])}


def _encoded(common: tuple[Any, Features, list[Any]], partition: list[Any]) -> Corpus | None:
    recipe, features, classes = common
    if not (data := _data(recipe, features, partition)):
        return None
    options = {"partial": recipe._name == "crf", "settled": True}
    return read_corpus(features, data, recipe._order, None, classes, recipe.buckets or 0, **options)


def _names(corpus: Corpus | None) -> Names | None:
    return corpus.names if corpus else None


def _renumbered(frame: Corpus, recipe: Any, parts: tuple[Corpus, ...], ids: tuple[dict[str, Any], ...]) -> Corpus:
    """The parts as one corpus, in the numbering of the whole."""
    corpus, position = (
        replace(frame, shards=[], keep=recipe._spill()),
        {label: i for i, label in enumerate(frame.names.labels)},
    )
    for part, own in zip(parts, ids, strict=True):
        labels = [position[label] for label in part.names.labels]
        for shard in part.shards:
            changed = {
                k: rows._replace(ids=own[k][rows.ids]) for k, rows in shard.inputs.items() if own.get(k) is not None
            }
            corpus.shards.append(shard._replace(inputs=corpus.keep(shard.inputs | changed)).relabelled(labels))
    return corpus


def _objective(common: tuple[Any, Layout, Any, Any], corpus: Corpus) -> Any:
    recipe, layout, factors, centring = common
    return recipe._objective(replace(corpus, centring=centring), layout, Threads(), factors)
