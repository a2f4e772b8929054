"""Choosing the features from the training data, when `features` is None."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from loglinear.errors import InputError
from loglinear.features.base import Features
from loglinear.features.batch import Batch
from loglinear.registry import features_class


class DefaultFeatures(Features):
    """Fitting replaces this with the kind that suits the rows. With `counts`, documents get counts, not tf-idf."""

    def __init__(self, counts: bool) -> None:
        self._counts = counts

    def fitted(self, batch: Batch, labels: Any = None, weights: Any = None) -> Features:
        return self._choose(batch).fitted(batch, labels, weights)

    def _choose(self, batch: Batch) -> Features:
        if not isinstance(batch.rows, list):
            return features_class("matrix")() if _is_numeric(batch.rows) else features_class("table")(bins=None)
        row = next((row for row in batch.rows if not isinstance(row, list | tuple) or row), None)
        if isinstance(row, str | numbers.Integral) and batch.starts is not None:
            from loglinear.features.template.ready_made import ReadyMade

            return ReadyMade("words")
        if isinstance(row, str):
            return features_class("text")(**{"values": "count"} if self._counts else {})
        if isinstance(row, numbers.Number):
            advice = "Reshape your data to have a column: X.reshape(-1, 1)"
            raise InputError(batch.where(0), f" is a single number. {advice}")
        if isinstance(row, list | tuple | np.ndarray) and not isinstance(row[0], str | bytes | Mapping):
            return features_class("matrix")()
        return features_class("items")()


def _is_numeric(table: Any) -> bool:
    if hasattr(table, "columns"):
        import narwhals

        schema = narwhals.from_native(table, eager_only=True).schema
        return all(dtype.is_numeric() or dtype == narwhals.Boolean for dtype in schema.dtypes())
    if not hasattr(table, "dtype") or table.dtype.kind in "US":
        return False
    return table.dtype != object or str not in set(map(type, table[:100].flat))
