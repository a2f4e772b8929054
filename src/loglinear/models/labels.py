"""Labels as numbers. In `y`, and in constraints, None is any label and a set is a choice."""

import numbers
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from loglinear.errors import InputError, Place
from loglinear.features.batch import Batch, as_sequence
from loglinear.features.encoded import Rows
from loglinear.kernels.offsets import offsets_of
from loglinear.objectives.shard import UNKNOWN_LABEL

_MISSING = object()


def labels_for(batch: Batch, sequences: Iterator[Any], name: str = "y") -> list[Any]:
    """The labels of the batch's tokens, flat, taken from the next of `sequences`."""
    flat: list[Any] = []
    for number, tokens in enumerate(np.diff(batch.bounds()).tolist(), batch.first):
        labels = next(sequences, _MISSING)
        if labels is _MISSING:
            raise ValueError(f"X has more sequences than {name}, which ends after {number}")
        labels = [None] * tokens if labels is None and name != "y" else as_sequence(labels, number, name)
        if len(labels) != tokens:
            raise InputError(Place(number), f" has {tokens} tokens in X but {len(labels)} labels in {name}")
        flat += labels
    return flat


def check_exhausted(sequences: Iterator[Any], name: str = "y") -> None:
    if next(sequences, _MISSING) is not _MISSING:
        raise ValueError(f"{name} has more sequences than X")


def plain_label(label: Any) -> Any:
    """A label as a built-in string or number."""
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, str):
        return str.__str__(label)[:]
    if not isinstance(label, numbers.Real) or label != label:
        raise ValueError(f"a label must be a string or an integer, not {label!r:.60}")
    return label if isinstance(label, bool | float) else int(label)  # type: ignore[call-overload]


def label_array(labels: list[Any]) -> np.ndarray:
    """The labels as an array of numbers where that changes none of them, and otherwise as an array of objects."""
    if set(map(type, labels)) <= {int, float, bool}:
        array = np.array(labels)
        # NumPy makes floats of integers that no one integer type holds.
        if array.dtype.kind != "f" or not np.any(np.abs(array) >= 2**53):
            return array
    return np.array(labels, object)


def number_labels(flat: Any, number: Callable[[Any], int], batch: Batch) -> tuple[np.ndarray, Rows | None]:
    """Number the labels with the function `number`. If any is None or a set, also return each row's choices."""
    if isinstance(flat, np.ndarray):
        values, position = np.unique(flat, return_inverse=True)
        return np.array(list(map(number, values.tolist())), np.int32)[position], None
    try:
        distinct = dict.fromkeys(flat)
        if not any(label is None or isinstance(label, frozenset) for label in distinct):
            known = {label: number(plain_label(label)) for label in distinct}
            return np.fromiter(map(known.__getitem__, flat), np.int32, len(flat)), None
    except (TypeError, ValueError):
        pass  # There is a set or a bad label, and the loop below finds which.
    ids, lengths, listed = np.full(len(flat), UNKNOWN_LABEL, np.int32), np.zeros(len(flat), np.int64), []
    for row, label in enumerate(flat):
        try:
            if isinstance(label, set | frozenset):
                if not label:
                    raise ValueError("the set of labels is empty")
                choice = [number(each) for each in sorted(map(plain_label, label), key=repr)]
                if len(choice) == 1:
                    ids[row] = choice[0]
                else:
                    lengths[row] = len(choice)
                    listed += choice
            elif label is not None:
                ids[row] = number(plain_label(label))
        except ValueError as error:
            raise InputError(batch.where(row), f": {error}") from None
    return ids, Rows(offsets_of(lengths), np.array(listed, np.int32)) if np.any(ids == UNKNOWN_LABEL) else None
