"""Training data as the user gives it, checked and cut into batches."""

import itertools
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from loglinear.errors import InputError, Place, Setting
from loglinear.features.batch import Batch, batches, take_rows
from loglinear.features.matrix import is_sparse
from loglinear.models.labels import check_exhausted, label_array, labels_for

_TOKENS_PER_SHARD = 1 << 16
_ROWS_PER_SHARD = 1 << 15


@dataclass
class Corpus:
    """Examples, their labels and perhaps their weights, as an estimator's `fit` takes them.

    Each may be a list, an iterator that is read once, or a Dask collection. For an extractor, `X` holds texts, `y`
    their spans, and `where` what errors should call each text. `CRF.fit` describes the fields that only taggers take.
    """

    X: Any
    y: Any
    sample_weight: Any = None
    where: Any = None
    documents: Any = None
    unlabelled: Any = None
    teacher: Any = None

    @property
    def is_on_cluster(self) -> bool:
        return hasattr(self.X, "to_delayed")


class Labelled(NamedTuple):
    """A batch of examples with their labels."""

    batch: Batch
    labels: Any  # one for each token or row, as the user gave them
    weights: np.ndarray  # one for each example, and positive unless its sequence is empty
    weightless: Any = ()  # the labels of a classifier's rows of weight zero, which still count as classes


def labelled_sequences(corpus: Corpus, whole: bool = False) -> Iterator[Labelled]:
    """A tagger's corpus a shard at a time, or in one batch if the features must see the `whole` of it."""
    X, y, sample_weight = corpus.X, corpus.y, corpus.sample_weight
    if isinstance(y, str) or not isinstance(y, Iterable):
        raise ValueError(f"y must hold a sequence of labels for each sequence of X, but is {y!r:.60}")
    if isinstance(X, Sized) and isinstance(y, Sized) and len(X) != len(y):
        raise ValueError(f"X has {len(X)} sequences but y has {len(y)}")
    if sample_weight is not None and not isinstance(sample_weight, Iterable):
        sample_weight = ()
    labels, weights = iter(y), itertools.repeat(1.0) if sample_weight is None else iter(sample_weight)
    for batch in batches(X, 2**62 if whole else _TOKENS_PER_SHARD, corpus.documents):
        flat, lengths = labels_for(batch, labels), np.diff(batch.bounds())
        own = _weight_array(list(itertools.islice(weights, len(lengths))), len(lengths), batch.first, "sequence")
        if not own.all():  # A sequence of no weight is emptied, not removed, so that the others keep their numbers.
            counts = (own > 0).repeat(lengths).tolist()
            starts = np.cumsum([0, *(lengths * (own > 0))])
            batch = batch._replace(rows=list(itertools.compress(batch.rows, counts)), starts=starts)
            flat = list(itertools.compress(flat, counts))
        if batch.rows:
            yield Labelled(batch, flat, own)
    check_exhausted(labels)
    if sample_weight is not None:
        check_exhausted(weights, "sample_weight")


def labelled_rows(corpus: Corpus, whole: bool) -> Iterator[Labelled]:
    """A classifier's corpus. An iterator is read a shard at a time, unless the features must see the `whole` of it."""
    X, y, sample_weight = corpus.X, corpus.y, corpus.sample_weight
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    if not isinstance(X, Iterator) or whole:
        yield _weighted_rows(Batch.of_rows(X), y, sample_weight)
        return
    labels, weights, first = iter(y), None if sample_weight is None else iter(sample_weight), 0
    while rows := list(itertools.islice(X, _ROWS_PER_SHARD)):
        if isinstance(rows[0], str):  # The tf-idf of documents depends on all of them.
            rows += X
        own = (each and list(itertools.islice(each, len(rows))) for each in (labels, weights))
        yield _weighted_rows(Batch.of_rows(rows, first), *own)
        first += len(rows)
    check_exhausted(labels)


def _weighted_rows(batch: Batch, y: Any, sample_weight: Any) -> Labelled:
    labels = _class_labels(y, batch)
    if sample_weight is None:
        return Labelled(batch, labels, np.ones(batch.size))
    given = list(sample_weight) if isinstance(sample_weight, Iterator) else sample_weight
    weights = _weight_array(given, batch.size, batch.first, "row")
    if weights.all():
        return Labelled(batch, labels, weights)
    kept = np.flatnonzero(weights)
    batch, weightless = batch._replace(rows=take_rows(batch.rows, kept), kept=kept), np.flatnonzero(weights == 0)
    return Labelled(batch, take_rows(labels, kept), weights[kept], take_rows(labels, weightless))


def _weight_array(weights: Any, count: int, first: int, unit: str) -> np.ndarray:
    weights = np.array(weights, np.float64)
    if weights.shape != (count,):
        raise InputError(Setting("sample_weight"), f" must have one number for each {unit} of X")
    if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        place = Place(first + int(bad[0]), unit=unit)
        raise InputError(
            Setting("sample_weight"), f" is {weights[bad[0]]} at ", place, "; it must be finite and not negative"
        )
    return weights


def _class_labels(y: Any, batch: Batch) -> Any:
    """A classifier's labels as an array of numbers or as a list. The messages are those that scikit-learn expects."""
    if isinstance(y, str) or is_sparse(y) or not (isinstance(y, Iterable) or hasattr(y, "__array__")):
        raise ValueError(f"y must hold a label for each row of X, but is {y!r:.60}")
    labels = np.asarray(y) if hasattr(y, "__array__") else label_array(list(y))
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"y must have one label for each row, not the shape {labels.shape}")
    if len(labels) != batch.size:
        raise ValueError(f"X has {batch.size} rows but y has {len(labels)}")
    if labels.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if labels.dtype.kind == "f" and len(bad := np.flatnonzero(~np.isfinite(labels) | (labels != labels.round()))):
        problem = f": y is {labels[bad[0]]}. Unknown label type: continuous, NaN or infinity"
        raise InputError(batch.where(bad[0]), problem)
    return labels if labels.dtype.kind in "biuf" else labels.tolist()
