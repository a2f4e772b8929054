"""A corpus whose partitions are encoded by the workers of a Dask cluster, and stay there.

Whatever is on a worker is the result of a task, so if the worker dies Dask makes it again elsewhere.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from loglinear.chain.recoding import Recoding
from loglinear.features.base import Features, Names
from loglinear.features.batch import Batch, joined_rows, take_rows
from loglinear.features.union import parts_of
from loglinear.features.vocabulary import Vocabulary
from loglinear.kernels.threads import Threads
from loglinear.models.base import Model
from loglinear.models.labels import plain_label
from loglinear.objectives.local import LocalObjective
from loglinear.objectives.protocols import CorpusObjective
from loglinear.objectives.shard import Shard
from loglinear.training.centring import Centring
from loglinear.training.corpus import Corpus, Labelled
from loglinear.training.dask.objective import ClusterObjective, connected, shared, tree_sum
from loglinear.training.encoding import NOTHING_TO_TRAIN_ON, EncodedCorpus, ObjectiveMaker, sorted_labels
from loglinear.training.options import Options
from loglinear.training.recipes.base import SolverRecipe

_ROWS_TO_LEARN_FROM = 200_000
_SAMPLE_EXAMPLES = 100

Partition = dict[str, Any]  # some delayed fields of a `Corpus`


@dataclass
class ClusterCorpus(EncodedCorpus):
    """`parts` holds a future of each worker's `EncodedCorpus`, and `shards` a few examples of the first."""

    parts: list[Any] = field(default_factory=list)
    is_local: ClassVar[bool] = False

    def recoded(self, recoding: Recoding) -> Self:
        parts = [connected().submit(EncodedCorpus.recoded, part, recoding, pure=False) for part in self.parts]
        return replace(super().recoded(recoding), parts=parts)

    def total(self, function: Callable[[Shard], Any]) -> Any:
        return tree_sum([connected().submit(EncodedCorpus.total, part, function, pure=False) for part in self.parts])

    def objective(self, make: ObjectiveMaker, threads: Threads) -> CorpusObjective:
        common = shared((make, self.centring))
        futures = [connected().submit(_objective, common, part, pure=False) for part in self.parts]
        return ClusterObjective(futures, make(self, Threads()), threads)


def encode_on_cluster(
    recipe: SolverRecipe, features: Features, corpus: Corpus, options: Options, previous: Model | None
) -> EncodedCorpus:
    """Encode each partition on a worker, merge their names here, and renumber the partitions to match."""
    client, recipe, partitions = connected(), replace(recipe, features=None), _partitions(corpus)
    if not previous:
        features = _fit_features(recipe, features, partitions)
    classes = list(previous.labels) if previous else []
    if any(part.kind == "functions" for part in parts_of(features)):
        found = client.gather(client.compute([_delayed(_labels, recipe, features, part) for part in partitions]))
        classes = sorted_labels(set(classes).union(*found))
    seats = [worker for worker, threads in sorted(client.nthreads().items()) for _ in range(threads)] or [None]
    count = min(len(partitions), len(seats))
    # Only tasks that wait for others are placed: if every worker died at once, a placed first task would hang.
    places = [{"workers": seats[len(seats) * i // count], "allow_other_workers": seats != [None]} for i in range(count)]
    common = shared((recipe, features, classes))
    groups = [partitions[len(partitions) * i // count : len(partitions) * (i + 1) // count] for i in range(count)]
    encoded = [client.compute([_delayed(_encode_partition, common, part) for part in group]) for group in groups]

    empty = Vocabulary(buckets=recipe.buckets or 0)
    nodes, edges = (each.thawed() for each in (previous.names[:2] if previous else (empty, empty)))
    merged: list[list[Any]] = []
    for group in encoded:
        merged.append([])
        for part in group:
            if own := client.submit(_names, part).result():
                pairs = {"nodes": (nodes, own.nodes), "edges": (edges, own.edges)}
                ids = {kind: whole.ids(local.strings) for kind, (whole, local) in pairs.items() if not whole.buckets}
                merged[-1].append((part, shared(ids)))
                classes += own.labels
    names = Names(nodes, edges, sorted_labels(set(classes)), recipe.history_length).frozen()
    if not names.labels:
        raise ValueError(NOTHING_TO_TRAIN_ON)
    frame = shared(EncodedCorpus(features, Names.empty(names.labels)._replace(order=names.order), []))
    parts = [
        client.submit(_renumber, frame, Options(spill=options.spill), *zip(*group, strict=True), pure=False, **place)
        for group, place in zip(merged, places, strict=True)
        if group
    ]
    return ClusterCorpus(features, names, [client.submit(_first_examples, parts[0]).result()], parts=parts)


def _delayed(function: Callable[..., Any], *arguments: Any) -> Any:
    from dask import delayed

    return delayed(function)(*arguments)


def _partitions(corpus: Corpus) -> list[Partition]:
    optional = {"sample_weight": corpus.sample_weight, "documents": corpus.documents}
    given = {"X": corpus.X, "y": corpus.y} | {name: each for name, each in optional.items() if each is not None}
    parts = {}
    for name, collection in given.items():
        if not hasattr(collection, "to_delayed"):
            raise ValueError(f"X is a Dask collection, so {name} must be one too, partitioned alike")
        if hasattr(collection, "rechunk") and collection.ndim == 2:
            collection = collection.rechunk({1: -1})
        # If their graphs were optimised apart, X and y would each read the source that they share.
        blocks = collection.to_delayed(optimize_graph=False)
        parts[name] = list(np.ravel(blocks) if isinstance(blocks, np.ndarray) else blocks)
        if len(parts[name]) != len(parts["X"]):
            raise ValueError(f"X has {len(parts['X'])} partitions but {name} has {len(parts[name])}")
    return [dict(zip(parts, own, strict=True)) for own in zip(*parts.values(), strict=True)]


def _batches(recipe: SolverRecipe, features: Features, partition: Partition) -> list[Labelled]:
    return [part for part in recipe.labelled(Corpus(**partition), features) if part.batch.size]


def _sample(recipe: SolverRecipe, features: Features, partition: Partition, rows: int) -> list[Labelled]:
    """Evenly spaced examples of the partition, which hold about `rows` rows."""
    out = []
    for batch, labels, weights, _ in _batches(recipe, features, partition):
        chosen = np.arange(0, len(weights), -(-batch.size // rows))
        if batch.starts is None:
            out.append(Labelled(Batch(take_rows(batch.rows, chosen)), list(take_rows(labels, chosen)), weights[chosen]))
        else:
            tokens, own = (
                Batch.of_sequences(take_rows(each.sequences(), chosen)) for each in (batch, batch._replace(rows=labels))
            )
            out.append(Labelled(tokens, own.rows, weights[chosen]))
    return out


def _fit_features(recipe: SolverRecipe, features: Features, partitions: list[Partition]) -> Features:
    """Fit the features here, to rows from every partition."""
    client = connected()

    def fit_to(partitions: list[Partition], rows: int) -> Features | None:
        tasks = [_delayed(_sample, recipe, features, part, -(-rows // len(partitions))) for part in partitions]
        parts = [part for found in client.gather(client.compute(tasks)) for part in found]
        if not parts:
            return None
        if parts[0].batch.starts is None:
            batch = Batch(joined_rows([part.batch.rows for part in parts]))
        else:
            batch = Batch.of_sequences([tokens for part in parts for tokens in part.batch.sequences()])
        weights, labels = np.concatenate([part.weights for part in parts]), [x for part in parts for x in part.labels]
        return features.fitted(batch, labels, None if np.all(weights == 1) else weights)

    if type(features).fitted is Features.fitted:
        return features
    # Most kinds of features need to see only what a row looks like.
    glance = None if features.learns else fit_to(partitions[:1], features.rows_to_fit)
    return (glance if glance and not glance.learns else fit_to(partitions, _ROWS_TO_LEARN_FROM)) or features


def _labels(recipe: SolverRecipe, features: Features, partition: Partition) -> set[Any]:
    given = (label for part in _batches(recipe, features, partition) for label in part.labels if label is not None)
    return {plain_label(each) for label in given for each in (label if isinstance(label, set | frozenset) else [label])}


def _encode_partition(common: tuple[SolverRecipe, Features, list[Any]], partition: Partition) -> EncodedCorpus | None:
    recipe, features, classes = common
    data = _batches(recipe, features, partition)
    return recipe.encode_batches(features, data, None, classes, already_fitted=True) if data else None


def _names(corpus: EncodedCorpus | None) -> Names | None:
    return corpus.names if corpus else None


def _first_examples(corpus: EncodedCorpus) -> Shard:
    return corpus.shards[0].take(np.arange(min(len(corpus.shards[0].weights), _SAMPLE_EXAMPLES)))


def _renumber(
    frame: EncodedCorpus, options: Options, parts: tuple[EncodedCorpus, ...], ids: tuple[dict[str, Any], ...]
) -> EncodedCorpus:
    """A worker's partitions as one corpus, with the attributes and labels numbered as in the whole."""
    corpus = replace(frame, shards=[], keep=options.new_spill())
    position = {label: number for number, label in enumerate(frame.names.labels)}
    for part, own in zip(parts, ids, strict=True):
        labels = [position[label] for label in part.names.labels]
        for shard in part.shards:
            changed = {
                name: rows._replace(ids=own[name][rows.ids]) for name, rows in shard.inputs.items() if name in own
            }
            corpus.shards.append(shard._replace(inputs=corpus.keep(shard.inputs | changed)).relabelled(labels))
    return corpus


def _objective(common: tuple[ObjectiveMaker, Centring], corpus: EncodedCorpus) -> LocalObjective:
    make, centring = common
    return make(replace(corpus, centring=centring), Threads())
