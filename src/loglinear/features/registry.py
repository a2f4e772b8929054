"""From what a user passes as `features=`, and from a model file, to `Features`."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from loglinear.errors import InputError
from loglinear.features.base import Features
from loglinear.features.batch import Batch
from loglinear.features.union import Union, parts_of
from loglinear.registry import FEATURES, imported


def _class_of(kind: str) -> Any:
    if kind not in FEATURES:
        raise ValueError(f"it holds features of the unknown kind {kind!r}")
    return imported(FEATURES[kind])


class _ByLooks(Features):
    """`features=None`: the kind that suits what the rows are."""

    def __init__(self, counts: bool) -> None:
        self._counts = counts

    def fitted(self, batch: Batch, labels: Any = None, weights: Any = None) -> Features:
        return features_of(self._choose(batch)).fitted(batch, labels, weights)

    def _choose(self, batch: Batch) -> Any:
        if not isinstance(batch.rows, list):
            return _class_of("matrix")() if _is_numeric(batch.rows) else _class_of("table")(bins=None)
        row = next((row for row in batch.rows if not isinstance(row, list | tuple) or row), None)
        if isinstance(row, str | numbers.Integral) and batch.starts is not None:
            return "words"
        if isinstance(row, str):
            return _class_of("text")(**{"values": "count"} if self._counts else {})
        if isinstance(row, numbers.Number):
            raise InputError(
                batch.where(0), " is a single number. Reshape your data to have a column: X.reshape(-1, 1)"
            )
        if isinstance(row, list | tuple | np.ndarray) and not isinstance(row[0], str | bytes | Mapping):
            return _class_of("matrix")()
        return _class_of("items")()


def _is_numeric(table: Any) -> bool:
    if hasattr(table, "columns"):
        import narwhals

        schema = narwhals.from_native(table, eager_only=True).schema
        return all(dtype.is_numeric() or dtype == narwhals.Boolean for dtype in schema.dtypes())
    if not hasattr(table, "dtype") or table.dtype.kind in "US":
        return False
    return table.dtype != object or str not in set(map(type, table[:100].flat))


def features_of(features: Any, counts: bool = False) -> Features:
    """Anything that `features=` takes, as `Features` that are yet to be fitted. `counts` asks for them of documents."""
    if features is None:
        return _ByLooks(counts)
    if isinstance(features, Features):
        return features
    if isinstance(features, str):
        from loglinear.features.template.ready_made import ReadyMade

        return ReadyMade(features)
    if isinstance(features, list | tuple):
        return Union([part for each in features for part in parts_of(features_of(each))])
    return _class_of("custom")(features)


def features_state(features: Features) -> list[dict[str, Any]]:
    return [{"kind": part.kind, "state": part.state()} for part in parts_of(features)]


class MissingCode(ValueError):
    """A model was saved with Python functions, which a file does not hold."""


def features_from_state(state: list[dict[str, Any]], given: Any = None) -> Features:
    """`given` is the user's `features=` again, which supplies the parts that are Python code."""
    code = [part for part in parts_of(features_of(given)) if part.is_code]
    parts = []
    for saved in state:
        kind = _class_of(saved["kind"])
        if not kind.is_code:
            parts.append(kind.from_state(saved["state"]))
        elif code and isinstance(code[0], kind):
            parts.append(code.pop(0).restored(saved["state"]))
        else:
            raise MissingCode(
                f"the model's features are Python code ({', '.join(saved['state']['names']):.200}), which is "
                "never saved; pass them again: loglinear.load(path, features=...)"
            )
    if given is not None and (code or not any(part.is_code for part in parts)):
        raise MissingCode("the model was not saved with these Python features; the file holds all the others")
    return parts[0] if len(parts) == 1 else Union(parts)
