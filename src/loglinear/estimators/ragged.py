"""Predictions of sequences, in a form that scikit-learn's cross-validation can join."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np


class RaggedList(list[Any]):
    """A list of sequences that may differ in length.

    `cross_val_predict` joins its folds with `numpy.concatenate`, which would try to make a matrix of each fold.
    """

    def __array_function__(self, function: Callable[..., Any], types: Any, arguments: Any, keywords: Any) -> Any:
        if function is np.concatenate and all(isinstance(part, RaggedList) for part in arguments[0]):
            return np.fromiter(itertools.chain.from_iterable(arguments[0]), object)
        return np.empty(0).__array_function__(function, (np.ndarray,), arguments, keywords)
