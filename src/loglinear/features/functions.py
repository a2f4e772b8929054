"""Feature functions, as textbooks write them."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from loglinear.errors import InputError
from loglinear.features.base import Features, Names, Ties
from loglinear.features.batch import Batch
from loglinear.features.encoded import Encoded, Rows
from loglinear.features.vocabulary import Vocabulary
from loglinear.kernels.offsets import offsets_of
from loglinear.kernels.strings import Strings

MAX_CELLS = 5_000_000
Function = Callable[..., Any]


def name_of(function: Any) -> str:
    return getattr(function, "__name__", type(function).__name__)


class Functions(Features):
    """Real-valued feature functions of the input and the labels, with one weight each.

    A classifier calls `f(x, y)`. A tagger calls `f(x, y_prev, y, t)`, where x is the whole sequence and `y_prev` is
    None at t = 0; in second order it is the pair of labels before, and (None, label) at t = 1. A fit calls each
    function once for each example and labelling, and then trains in compiled code.

    Parameters
    ----------
    functions : list or dict of callables
        The functions. The keys of a dict become the names of their weights.

    Examples
    --------
    >>> import loglinear as ll
    >>> def rhymes(x, y):
    ...     return x[-2:] == y[-2:]
    >>> model = ll.MaxEntClassifier(ll.Functions([rhymes])).fit(["hat", "fog"], ["cat", "dog"])
    >>> model.predict(["log"]).tolist()
    ['dog']
    """

    kind = "functions"
    is_code = True
    learns = True  # It needs every label before it can encode.
    transitions = False

    def __init__(self, functions: Iterable[Function] | Mapping[str, Function]) -> None:
        self.functions = list(functions.values() if isinstance(functions, Mapping) else functions)
        if not self.functions or not all(map(callable, self.functions)):
            raise ValueError("Functions takes a list, or a dict, of one or more functions")
        given = list(map(str, functions) if isinstance(functions, Mapping) else map(name_of, self.functions))
        distinct = len(set(given)) == len(given)
        self.names = given if distinct else [f"{name}[{i}]" for i, name in enumerate(given)]

    def _cells(self, names: Names) -> dict[str, dict[int, tuple[Any, Any]]]:
        """The history and the label of each cell of a row of weights, for "nodes" and for "edges"."""
        labels = list(enumerate(names.labels))
        if len(labels) ** (names.order + 1) * len(self.functions) > MAX_CELLS:
            raise ValueError(f"functions × labellings of a token may be {MAX_CELLS:,} at most; use a template or dicts")
        histories = labels if names.order == 1 else []
        if names.order == 2:
            earlier = [*labels, (len(labels), None)]
            histories = [(i * len(earlier) + j, (a, b)) for i, a in earlier for j, b in labels]
        edges = {row * len(labels) + cell: (before, label) for row, before in histories for cell, label in labels}
        return {"nodes": {cell: (None, label) for cell, label in labels}, "edges": edges}

    def _ids(self, cells: Mapping[int, tuple[Any, Any]], vocabulary: Vocabulary) -> np.ndarray:
        """The id of an attribute for each function and cell. Each attribute has a weight for its own cell alone."""
        spelled = Strings.of(f"{name}{cell!r}" for name in self.names for cell in cells.values())
        return vocabulary.ids(spelled).reshape(len(self.names), len(cells))

    def ties(self, names: Names) -> dict[str, Ties]:
        ties = {}
        for kind, cells in self._cells(names).items():
            if cells:
                ids = self._ids(cells, getattr(names, kind))
                groups, at = np.nonzero(ids >= 0)
                ties[kind] = Ties(ids[groups, at], np.array(list(cells))[at], groups, self.names)
        return ties

    def encode(self, batch: Batch, names: Names) -> Encoded:
        cells, labels = self._cells(names), list(names.labels)
        node_ids, edge_ids = self._ids(cells["nodes"], names.nodes), self._ids(cells["edges"], names.edges)
        nodes, edges = _Entries(), _Entries()
        if batch.starts is None:
            for row, x in enumerate(rows_of(batch)):
                nodes.add(node_ids, self._values([(x, label) for label in labels], batch, row))
            return Encoded(nodes.rows())
        steps = list(cells["edges"].values())
        # In second order, only the second token has None in its history.
        second = len(steps) - len(labels) ** 2
        positions = ((x, t) for x in batch.sequences() for t in range(len(x)))
        for row, (x, t) in enumerate(positions):
            own = slice(0) if t == 0 else slice(second, None) if t == 1 or names.order == 1 else slice(second)
            asked = steps[own] if t else cells["nodes"].values()
            values = self._values([(x, *cell, t) for cell in asked], batch, row).reshape(len(node_ids), -1, len(labels))
            # A value that does not depend on the history becomes a node attribute, which is much cheaper.
            alone = (values == values[:, :1]).all(axis=(1, 2))[:, None]
            nodes.add(node_ids, values[:, 0] * alone)
            edges.add(edge_ids[:, own], (values.reshape(len(values), -1) * ~alone)[:, : None if t else 0])
        return Encoded(nodes.rows(), edges.rows())

    def _values(self, calls: list[tuple[Any, ...]], batch: Batch, row: int) -> np.ndarray:
        """The result of each function for each tuple of arguments, as a (functions, calls) array."""
        values = np.empty((len(self.functions), len(calls)))
        for name, function, out in zip(self.names, self.functions, values, strict=True):
            try:
                out[:] = results = list(itertools.starmap(function, calls))
            except Exception as error:
                raise InputError(batch.where(row), f": the feature function {name} failed: {error!r}") from error
            if not np.isfinite(out).all():
                bad = int(np.argmin(np.isfinite(out)))
                arguments = ", ".join(f"{each!r:.40}" for each in calls[bad])
                raise InputError(
                    batch.where(row), f": the feature function {name}({arguments}) returned {results[bad]}"
                )
        return values

    def state(self) -> dict[str, Any]:
        return {"names": self.names}

    def restored(self, state: dict[str, Any]) -> "Functions":
        if sorted(state["names"]) != sorted(self.names):
            raise ValueError(f"it was saved with the functions {state['names']}, not {self.names}")
        return self

    def __repr__(self) -> str:
        return f"Functions([{', '.join(self.names)}])"


def rows_of(batch: Batch) -> Sequence[Any]:
    """The rows of a batch, as a user's function sees them. A table's rows become dicts."""
    if hasattr(batch.rows, "columns"):
        import narwhals

        return narwhals.from_native(batch.rows, eager_only=True).rows(named=True)
    if isinstance(batch.rows, Mapping):
        return [dict(zip(batch.rows, row, strict=True)) for row in zip(*batch.rows.values(), strict=True)]
    return batch.rows


class _Entries:
    """Collects the values that are not zero, a row at a time."""

    def __init__(self) -> None:
        self._ids, self._values = [np.empty(0, np.int32)], [np.empty(0)]

    def add(self, ids: np.ndarray, values: np.ndarray) -> None:
        self._ids.append(ids[values != 0])
        self._values.append(values[values != 0])

    def rows(self) -> Rows:
        return Rows(offsets_of(list(map(len, self._ids[1:]))), np.concatenate(self._ids), np.concatenate(self._values))
