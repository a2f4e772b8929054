"""Reading a classifier's X, y and weights."""

import itertools
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from loglinear.features.batch import Batch, take_rows
from loglinear.features.matrix import is_sparse
from loglinear.models.labels import check_exhausted, label_array
from loglinear.training.encoding import Labelled, checked_weights

_ROWS_A_SHARD = 1 << 15


def labelled_rows(X: Any, y: Any, sample_weight: Any, whole: bool) -> Iterator[Labelled]:
    """An iterator is read a shard at a time, unless the features must see the `whole` of it."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    if not isinstance(X, Iterator) or whole:
        yield _labelled(Batch.of_rows(X), y, sample_weight)
        return
    labels, weights, first = iter(y), None if sample_weight is None else iter(sample_weight), 0
    while rows := list(itertools.islice(X, _ROWS_A_SHARD)):
        if isinstance(rows[0], str):  # Documents are weighted by what all of them hold.
            rows += X
        own = (each and list(itertools.islice(each, len(rows))) for each in (labels, weights))
        yield _labelled(Batch.of_rows(rows, first), *own)
        first += len(rows)
    check_exhausted(labels)


def _labelled(batch: Batch, y: Any, sample_weight: Any) -> Labelled:
    labels = _checked_labels(y, batch)
    if sample_weight is None:
        return Labelled(batch, labels, np.ones(batch.size))
    given = list(sample_weight) if isinstance(sample_weight, Iterator) else sample_weight
    weights = checked_weights(given, batch.size, batch.first, "row")
    if weights.all():
        return Labelled(batch, labels, weights)
    kept = np.flatnonzero(weights)
    batch, weightless = batch._replace(rows=take_rows(batch.rows, kept), kept=kept), np.flatnonzero(weights == 0)
    return Labelled(batch, take_rows(labels, kept), weights[kept], take_rows(labels, weightless))


def _checked_labels(y: Any, batch: Batch) -> Any:
    """A numeric array or a list."""
    if isinstance(y, str) or is_sparse(y) or not (isinstance(y, Iterable) or hasattr(y, "__array__")):
        raise ValueError(f"y must hold a label for each row of X, but is {y!r:.60}")
    if not hasattr(y, "__array__"):
        y = list(y)
    labels = label_array(y) if isinstance(y, list) else np.asarray(y)
    if labels.ndim == 2 and labels.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected"
        warnings.warn(message, DataConversionWarning, stacklevel=2)
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"y must have one label for each row, not the shape {labels.shape}")
    if len(labels) != batch.size:
        raise ValueError(f"X has {batch.size} rows but y has {len(labels)}")
    if labels.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if labels.dtype.kind == "f" and len(bad := np.flatnonzero(~np.isfinite(labels) | (labels != labels.round()))):
        raise ValueError(
            f"{batch.where(bad[0])}: y is {labels[bad[0]]}. Unknown label type: continuous, NaN or infinity"
        )
    return labels if labels.dtype.kind in "biuf" else labels.tolist()
