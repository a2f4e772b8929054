"""Reading training data into shards, a batch at a time."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from loglinear.features.base import Features, Names
from loglinear.features.batch import Batch, batches
from loglinear.features.encoded import Encoded, Rows
from loglinear.features.matrix import is_sparse
from loglinear.features.vocabulary import Vocabulary
from loglinear.kernels.threads import Threads
from loglinear.models.base import MAX_LABELS, Model
from loglinear.models.labels import check_exhausted, labels_for, number_labels
from loglinear.objectives.passes import Keep, unmoved
from loglinear.objectives.shard import UNKNOWN_LABEL, Shard, summed
from loglinear.training.centring import Centring
from loglinear.weights.layout import Layout

TOKENS_A_SHARD = 1 << 16


class Labelled(NamedTuple):
    batch: Batch
    labels: Any  # one a row, as the user gave them
    weights: np.ndarray  # one an example, all positive unless its sequence is empty
    weightless: Any = ()  # the labels of a classifier's rows of weight zero, which still count as classes


@dataclass
class Corpus:
    """Encoded training data. Whatever needs all of it goes through `total` and `objective`, so that it can be
    elsewhere; then `is_local` is false, and `shards` only shows what the data looks like.
    """

    features: Features
    names: Names
    shards: list[Shard]
    keep: Keep = unmoved  # where arrays that are made from the shards should live
    extras: dict[str, Any] = field(default_factory=dict)  # further fields for the model
    centring: Centring = field(default_factory=Centring)  # what the objective subtracts from offset columns

    is_local: ClassVar[bool] = True

    def __sizeof__(self) -> int:
        """So that Dask brings work to it, rather than move it."""
        return 5 * sum(shard.entries for shard in self.shards)

    def total(self, function: Callable[[Shard], Any]) -> Any:
        """The sum of the function over the shards."""
        return summed(map(function, self.shards))

    def objective(self, estimator: Any, layout: Layout, threads: Threads, factors: np.ndarray | None) -> Any:
        return estimator._objective(self, layout, threads, factors)

    def part(self, keep: np.ndarray) -> "Corpus":
        """Only the examples for which `keep` is true."""
        cuts = np.cumsum([len(shard.weights) for shard in self.shards])[:-1]
        parts = (shard.take(np.flatnonzero(own)) for shard, own in zip(self.shards, np.split(keep, cuts), strict=True))
        return replace(self, shards=[shard for shard in parts if shard.size])

    def label_totals(self) -> np.ndarray:
        """The weight of the rows of each label."""
        count = len(self.names.labels) + 1
        return self.total(lambda shard: np.bincount(shard.labels + 1, shard.row_weights(), count)[1:])


def checked_weights(weights: Any, count: int, first: int = 0, unit: str = "sequence") -> np.ndarray:
    weights = np.array(weights, np.float64)
    if weights.shape != (count,):
        raise ValueError(f"sample_weight must have one number for each {unit} of X")
    if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        raise ValueError(
            f"sample_weight is {weights[bad[0]]} at {unit} {first + bad[0]}; it must be finite and not negative"
        )
    return weights


def labelled_sequences(X: Any, y: Any, sample_weight: Any, whole: bool = False) -> Iterator[Labelled]:
    if isinstance(y, str) or not isinstance(y, Iterable):
        raise ValueError(f"y must hold a sequence of labels for each sequence of X, but is {y!r:.60}")
    if isinstance(X, Sized) and isinstance(y, Sized) and len(X) != len(y):
        raise ValueError(f"X has {len(X)} sequences but y has {len(y)}")
    if sample_weight is not None and not isinstance(sample_weight, Iterable):
        sample_weight = ()
    labels, weights = iter(y), itertools.repeat(1.0) if sample_weight is None else iter(sample_weight)
    for batch in batches(X, 2**62 if whole else TOKENS_A_SHARD):
        flat, lengths = labels_for(batch, labels), np.diff(batch.bounds())
        own = checked_weights(list(itertools.islice(weights, len(lengths))), len(lengths), batch.first)
        if not own.all():  # Emptied rather than removed, so that errors still name the right sequence.
            counts = (own > 0).repeat(lengths).tolist()
            starts = np.cumsum([0, *(lengths * (own > 0))])
            batch = Batch(list(itertools.compress(batch.rows, counts)), starts, batch.first)
            flat = list(itertools.compress(flat, counts))
        if batch.rows:
            yield Labelled(batch, flat, own)
    check_exhausted(labels)
    if sample_weight is not None:
        check_exhausted(weights, "sample_weight")


def inputs_of(encoded: Encoded) -> dict[str, Any]:
    """A batch's features by the table that they meet."""
    matrix = Rows.of_matrix(encoded.matrix).without_ones() if is_sparse(encoded.matrix) else encoded.matrix
    nodes = encoded.all_nodes()
    parts = {"nodes": nodes and nodes.known(), "edges": encoded.edges and encoded.edges.known()}
    return {name: part for name, part in (parts | {"matrix": matrix}).items() if part is not None}


def read_corpus(
    features: Features,
    data: Iterable[Labelled],
    order: int = 0,
    previous: Model | None = None,
    classes: Iterable[Any] = (),
    buckets: int = 0,
    keep: Keep = unmoved,
    *,
    partial: bool = False,
    binarise: bool = False,
    settled: bool = False,
) -> Corpus:
    """Encode the data, growing the vocabularies of the `previous` model or new ones. Labels end up sorted.

    `partial` allows unknown labels, and `settled` says that the features are fitted already.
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
    for batch, given, weights, weightless in data:
        number_labels(weightless, number, batch)
        if not batch.size:
            continue
        labels, choices = number_labels(given, number, batch)
        if choices is not None and not partial:
            where = batch.where(int(labels.argmin()))
            raise ValueError(f"{where}: the label is missing, or a set; only a CRF trains on partial labels")
        names = names._replace(labels=sorted_labels(ids))
        if not (shards or previous or settled):
            features = features.fitted(batch, given, None if np.all(weights == 1) else weights)
        encoded = features.encode(batch, names)
        inputs = inputs_of(encoded.binarised() if binarise else encoded)
        shards.append(Shard(keep(inputs), batch.starts, labels, weights, choices))
    if not shards or not ids:
        raise ValueError("there is nothing to train on: no example has a label and a weight above zero")
    names = names._replace(labels=sorted_labels(ids))
    rank = np.argsort([ids[label] for label in names.labels])
    shards = [shard.relabelled(rank) for shard in shards]
    return Corpus(features, names.frozen(), shards, keep)


def read_against(corpus: Corpus, data: Iterable[Labelled], strict: bool = False) -> Corpus:
    """Other data in a corpus's own numbering. Unless `strict`, a label that the corpus lacks counts as unknown."""
    ids = {label: number for number, label in enumerate(corpus.names.labels)}
    shards = []
    for batch, given, weights, _ in data:
        labels, _ = number_labels(given, lambda label: ids.get(label, UNKNOWN_LABEL), batch)
        if strict and labels.min(initial=0) < 0:
            raise ValueError(f"{batch.where(int(labels.argmin()))}: the model has no label {given[labels.argmin()]!r}")
        shards.append(Shard(inputs_of(corpus.features.encode(batch, corpus.names)), batch.starts, labels, weights))
    if not any(np.any(shard.labels >= 0) for shard in shards):
        raise ValueError("the data has none of the labels of the training data")
    return Corpus(corpus.features, corpus.names, shards, corpus.keep, centring=corpus.centring)


def sorted_labels(labels: Iterable[Any]) -> list[Any]:
    try:
        return sorted(labels)
    except TypeError:
        raise ValueError("the labels mix strings and numbers; use one or the other") from None
