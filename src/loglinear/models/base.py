"""What all fitted models share: features, labels and named tables of weights."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from loglinear.features.base import Features, Names
from loglinear.features.batch import Batch
from loglinear.features.encoded import Averages, Encoded, Rows
from loglinear.features.registry import features_from_state, features_state
from loglinear.features.vocabulary import Vocabulary
from loglinear.files import FilePath
from loglinear.kernels.jit import jit
from loglinear.kernels.simd import padded
from loglinear.models import file
from loglinear.weights.table import Table

MAX_LABELS = 10_000


@dataclass(eq=False, repr=False)
class Model:
    """Never changed once made, so it serves many threads. A subclass's further fields must be JSON values.

    Any table may be missing. Those that every model knows score single labels: "nodes" by attribute,
    "matrix" by numbered column, and "bias". `record` is how it was trained, for `load` and `inspect`.
    """

    kind: ClassVar[str]
    features: Features
    names: Names
    tables: dict[str, Table]
    record: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """Compiled code trusts these shapes."""
        if self.names.nodes.buckets:
            self.features = self.features.hashed()
        if not 0 < len(self.labels) <= MAX_LABELS or len(set(self.labels)) < len(self.labels):
            raise ValueError(f"a model needs from 1 to {MAX_LABELS:,} different labels")
        shapes = self._shapes()
        for name, table in self.tables.items():
            if table.shape not in shapes.get(name, ()):
                raise ValueError(f"the weights {name!r} of shape {table.shape} do not fit the labels and features")

    def _shapes(self) -> dict[str, list[tuple[int, int]]]:
        labels = len(self.labels)
        columns = self.features.column_count
        return {"nodes": [(len(self.names.nodes), labels)], "matrix": [(columns, labels)], "bias": [(1, labels)]}

    @property
    def labels(self) -> list[Any]:
        return self.names.labels  # type: ignore[return-value]

    @cached_property
    def label_ids(self) -> dict[Any, int]:
        return {label: number for number, label in enumerate(self.labels)}

    @cached_property
    def _label_objects(self) -> np.ndarray:
        return np.array(self.labels, object)

    def encode(self, batch: Batch) -> Encoded:
        return self.features.encode(batch, self.names)

    def node_scores(self, encoded: Encoded, batch: Batch) -> np.ndarray:
        """[row, label], padded with -inf."""
        scores = self._blank.repeat(batch.size, 0)
        if encoded.nodes is not None and "nodes" in self.tables:
            self.tables["nodes"].add_scores(encoded.nodes, scores)
            for averages in encoded.averages:
                effects = self.average_effects(averages)
                scores += averages.rows.matrix(len(effects)) @ effects
        if encoded.matrix is not None and "matrix" in self.tables:
            if isinstance(encoded.matrix, np.ndarray):
                scores[:, : len(self.labels)] += encoded.matrix @ self._matrix
            else:
                self.tables["matrix"].add_scores(Rows.of_matrix(encoded.matrix), scores)
        valued = encoded.matrix is not None or (encoded.nodes is not None and len(encoded.nodes.values))
        if valued and (row := first_overflow(scores, len(self.labels))) >= 0:
            raise ValueError(f"{batch.where(row)}: the feature values are so large that the scores overflow")
        return scores

    def average_effects(self, averages: Averages) -> np.ndarray:
        """[average, label], padded with zeros."""
        effects = np.zeros((averages.mixtures.size, padded(len(self.labels))))
        self.tables["nodes"].add_scores(averages.mixtures, effects)
        return effects

    @cached_property
    def _blank(self) -> np.ndarray:
        blank = np.full((1, padded(len(self.labels))), -np.inf)
        blank[:, : len(self.labels)] = self.dense("bias")
        return blank

    @cached_property
    def _matrix(self) -> np.ndarray:
        return self.dense("matrix")

    def table(self, name: str) -> Table:
        """One with no weights if the model has none of that name."""
        height, width = self._shapes()[name][0]
        return self.tables[name] if name in self.tables else Table.full(np.zeros(height, bool), width)

    def dense(self, name: str) -> np.ndarray:
        return self.table(name).dense()

    def as_weights(self, values: np.ndarray) -> np.ndarray:
        """A table's values as what they add to a score."""
        return values

    def label_id(self, label: Any) -> int:
        if label not in self.label_ids:
            raise ValueError(f"the model has no label {label!r}")
        return self.label_ids[label]

    def pruned(self) -> Self:
        """Without weights that are zero, nor the attributes that are left with none."""
        tables = {name: table.where(table.values != 0) for name, table in self.tables.items()}
        vocabularies = {}
        for name in tables.keys() & {"nodes", "edges"}:
            vocabulary, used = getattr(self.names, name), np.flatnonzero(np.diff(tables[name].starts))
            if len(used) < len(vocabulary) and not vocabulary.buckets:
                tables[name], vocabularies[name] = tables[name].take(used), vocabulary.take(used)
        return replace(self, names=self.names._replace(**vocabularies), tables=tables)

    def save(self, path: FilePath) -> None:
        file.write(path, self.state())

    def state(self) -> dict[str, Any]:
        model = self.pruned()
        return {
            "kind": self.kind,
            "features": features_state(self.features),
            "labels": self.labels,
            "order": self.names.order,
            "nodes": model.names.nodes.state(),
            "edges": model.names.edges.state(),
            "tables": {name: table.state() for name, table in model.tables.items()},
            "settings": {each.name: getattr(self, each.name) for each in fields(self)[3:]},
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any], features: Any = None) -> Self:
        vocabularies = Vocabulary.from_state(state["nodes"]), Vocabulary.from_state(state["edges"])
        names = Names(*vocabularies, list(state["labels"]), (0, 1, 2)[state["order"]])
        tables = {name: Table.from_state(table) for name, table in state["tables"].items()}
        return cls(features_from_state(state["features"], features), names, tables, **state["settings"])

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out what is cached."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __repr__(self) -> str:
        weights = sum(table.size for table in self.tables.values())
        return f"<{self.kind} model: {len(self.labels)} labels, {weights:,} weights>"


@jit
def first_overflow(scores: np.ndarray, labels: int) -> int:
    for row in range(len(scores)):
        for label in range(labels):
            if not abs(scores[row, label]) < 1e300:
                return row
    return -1
