"""Turning training data into shards of numbers, a batch at a time."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from loglinear.chain.recoding import Recoding
from loglinear.errors import InputError
from loglinear.features.base import Features, Names
from loglinear.features.encoded import Encoded, Rows
from loglinear.features.matrix import is_sparse
from loglinear.features.vocabulary import Vocabulary
from loglinear.kernels.threads import Threads
from loglinear.models.base import MAX_LABELS, Model
from loglinear.models.labels import number_labels
from loglinear.objectives.local import LocalObjective
from loglinear.objectives.passes import Keep, unmoved
from loglinear.objectives.protocols import CorpusObjective
from loglinear.objectives.shard import UNKNOWN_LABEL, Shard, summed
from loglinear.training.centring import Centring
from loglinear.training.corpus import Labelled
from loglinear.weights.specs import BLOCKS

NOTHING_TO_TRAIN_ON = "there is nothing to train on: no example has a label and a weight above zero"

ObjectiveMaker = Callable[["EncodedCorpus", Threads], LocalObjective]


@dataclass
class EncodedCorpus:
    """Training data as shards, with the fitted features and the names that its numbers stand for.

    Whatever needs all of the data goes through `total` and `objective`, so that a subclass can keep the data on a
    cluster. There `is_local` is false, and `shards` holds only a sample.
    """

    features: Features
    names: Names
    shards: list[Shard]
    keep: Keep = unmoved  # stores the arrays that are made from the shards, perhaps on disk
    centring: Centring = field(default_factory=Centring)
    tag_dictionary: dict[str, Any] | None = None  # an MEMM's, which is counted while the words are at hand
    scheme: str | None = None  # the span scheme that a tagger's labels follow
    recoding: Recoding | None = None  # If there is one, `names.labels` and the shards hold its states.
    documents: np.ndarray | None = None  # a number for each example's document, which `tune` keeps in one fold
    is_local: ClassVar[bool] = True

    def __sizeof__(self) -> int:
        """Dask moves small objects to the work, and work to large objects."""
        return 5 * sum(shard.entries for shard in self.shards)

    @property
    def labels(self) -> Sequence[Any]:
        """The labels as the user gave them."""
        return self.recoding.labels if self.recoding else self.names.labels

    @property
    def label_of_state(self) -> np.ndarray:
        return self.recoding.label_of_state if self.recoding else np.arange(len(self.names.labels))

    def recoded(self, recoding: Recoding) -> Self:
        """The corpus with IOBES states in place of its labels."""
        numbers = [recoding.labels.index(label) for label in self.names.labels]
        shards = [shard.relabelled(numbers).recoded(recoding) for shard in self.shards]
        names = self.names._replace(labels=recoding.states)
        return replace(self, names=names, shards=shards, scheme=recoding.scheme, recoding=recoding)

    def total(self, function: Callable[[Shard], Any]) -> Any:
        """The sum of the function over the shards."""
        return summed(map(function, self.shards))

    def objective(self, make: ObjectiveMaker, threads: Threads) -> CorpusObjective:
        """The objective of all the data, given a function that makes that of local shards."""
        return make(self, threads)

    def subset(self, chosen: np.ndarray) -> "EncodedCorpus":
        """The examples for which `chosen` is true."""
        masks = np.split(chosen, np.cumsum([len(shard.weights) for shard in self.shards])[:-1])
        parts = (shard.take(np.flatnonzero(mask)) for shard, mask in zip(self.shards, masks, strict=True))
        return replace(self, shards=[shard for shard in parts if shard.size], documents=None)

    def label_totals(self) -> np.ndarray:
        """The total weight of each label's rows."""
        count = len(self.names.labels) + 1
        by_state = self.total(lambda shard: np.bincount(shard.labels + 1, shard.row_weights(), count)[1:])
        return np.bincount(self.label_of_state, by_state)

    def table_shape(self, name: str, cell_order: int = 1) -> tuple[int, int]:
        """The shape of a block's table, for these labels and features."""
        return BLOCKS[name].shape(self.names, self.features.column_count, cell_order)

    def dense_inputs(self) -> set[str]:
        """The names of the tables whose input is an array."""
        return {name for name, part in self.shards[0].inputs.items() if not isinstance(part, Rows)}


def encode_corpus(
    features: Features,
    data: Iterable[Labelled],
    order: int = 0,
    previous: Model | None = None,
    classes: Iterable[Any] = (),
    buckets: int = 0,
    keep: Keep = unmoved,
    *,
    partial_labels: bool = False,
    binarise: bool = False,
    already_fitted: bool = False,
) -> EncodedCorpus:
    """Fit the features and encode the data, growing new vocabularies or those of the `previous` model.

    The labels are sorted, and include any further `classes`.
    """
    if previous:
        features, classes = previous.features, [*previous.labels, *classes]
        names = Names(previous.names.nodes.thawed(), previous.names.edges.thawed(), [], order)
    else:
        names = Names(Vocabulary(growing=True, buckets=buckets), Vocabulary(growing=True, buckets=buckets), [], order)
    ids = {label: number for number, label in enumerate(dict.fromkeys(classes))}

    def number(label: Any) -> int:
        if len(ids) == MAX_LABELS and label not in ids:
            raise ValueError(f"there are more than {MAX_LABELS:,} different labels; are these really the labels?")
        return ids.setdefault(label, len(ids))

    shards: list[Shard] = []
    documents = []
    for batch, given, weights, weightless in data:
        number_labels(weightless, number, batch)
        if not batch.size:
            continue
        labels, choices = number_labels(given, number, batch)
        if choices is not None and not partial_labels:
            problem = ": the label is missing, or a set; only a CRF trains on partial labels"
            raise InputError(batch.where(int(labels.argmin())), problem)
        names = names._replace(labels=sorted_labels(ids))
        if not (shards or previous or already_fitted):
            features = features.fitted(batch, given, None if np.all(weights == 1) else weights)
        encoded = features.encode(batch, names)
        inputs = inputs_by_table(encoded.binarised() if binarise else encoded)
        shards.append(Shard(keep(inputs), batch.starts, labels, weights, choices))
        if batch.documents is not None:
            documents.append(batch.first + batch.documents)
    if not shards or not ids:
        raise ValueError(NOTHING_TO_TRAIN_ON)
    names = names._replace(labels=sorted_labels(ids))
    rank = np.argsort([ids[label] for label in names.labels])
    shards = [shard.relabelled(rank) for shard in shards]
    return EncodedCorpus(features, names.frozen(), shards, keep, documents=np.hstack(documents) if documents else None)


def encode_held_out(corpus: EncodedCorpus, data: Iterable[Labelled], strict: bool = False) -> EncodedCorpus:
    """Other data in a corpus's own numbering. A label that the corpus lacks is unknown or, if `strict`, an error."""
    ids = {label: number for number, label in enumerate(corpus.labels)}
    shards = []
    for batch, given, weights, _ in data:
        labels, _ = number_labels(given, lambda label: ids.get(label, UNKNOWN_LABEL), batch)
        if strict and labels.min(initial=0) < 0:
            raise InputError(batch.where(int(labels.argmin())), f": the model has no label {given[labels.argmin()]!r}")
        inputs = inputs_by_table(corpus.features.encode(batch, corpus.names))
        shard = Shard(inputs, batch.starts, labels, weights)
        shards.append(shard.recoded(corpus.recoding) if corpus.recoding else shard)
    if not any(np.any(shard.labels >= 0) for shard in shards):
        raise ValueError("the data has none of the labels of the training data")
    return EncodedCorpus(corpus.features, corpus.names, shards, corpus.keep, corpus.centring, recoding=corpus.recoding)


def inputs_by_table(encoded: Encoded) -> dict[str, Any]:
    matrix = Rows.of_matrix(encoded.matrix).without_ones() if is_sparse(encoded.matrix) else encoded.matrix
    nodes = encoded.all_nodes()
    parts = {"nodes": nodes and nodes.known(), "edges": encoded.edges and encoded.edges.known()}
    return {name: part for name, part in (parts | {"matrix": matrix}).items() if part is not None}


def sorted_labels(labels: Iterable[Any]) -> list[Any]:
    try:
        return sorted(labels)
    except TypeError:
        raise ValueError("the labels mix strings and numbers; use one or the other") from None
