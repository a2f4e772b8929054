"""The `class_weight` parameter."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from loglinear.estimators.base import check_number
from loglinear.training.encoding import Corpus


def label_weights(given: Any, corpus: Corpus, may_be_zero: bool) -> np.ndarray | None:
    """The weight of each of the corpus's labels."""
    if given is None:
        return None
    labels = corpus.names.labels
    if isinstance(given, str) and given == "balanced":
        totals = corpus.label_totals()
        return np.divide(totals.sum() / np.count_nonzero(totals), totals, out=np.ones(len(labels)), where=totals > 0)
    if not isinstance(given, Mapping):
        raise ValueError(f"class_weight must be 'balanced' or a dict from labels to weights, not {given!r}")
    if (unknown := given.keys() - set(labels)) and set(labels) - given.keys():
        raise ValueError(f"class_weight names labels that the data does not have: {sorted(unknown, key=repr)}")
    for label, weight in given.items():
        check_number(f"class_weight[{label!r}]", weight, 0 if may_be_zero else 1e-300)
    return np.array([given.get(label, 1.0) for label in labels], np.float64)
