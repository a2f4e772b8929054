"""What all fitted models share: features, labels and named tables of weights."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from loglinear.errors import InputError
from loglinear.features.base import Features, Names
from loglinear.features.batch import Batch
from loglinear.features.encoded import Averages, Encoded, Rows
from loglinear.features.folded import FoldedMatrix
from loglinear.features.registry import features_from_state, features_state
from loglinear.features.union import parts_of
from loglinear.features.vocabulary import Vocabulary
from loglinear.files import FilePath
from loglinear.kernels.jit import jit
from loglinear.kernels.simd import padded
from loglinear.models import file
from loglinear.models.loading import model_from_bytes
from loglinear.models.record import Record
from loglinear.weights.specs import BLOCKS
from loglinear.weights.table import WeightTable

MAX_LABELS = 10_000


class FittedModel:
    """Anything that a model file can hold. It is never changed once made, so it can serve many threads."""

    kind: ClassVar[str]  # what a model file calls it
    record: Record

    @property
    def labels(self) -> list[Any]:
        """The labels that the model predicts."""
        raise NotImplementedError

    @property
    def linear_model(self) -> "Model":
        """The model that holds the features and the weights: this one, or an extractor's tagger."""
        raise NotImplementedError

    def state(self, prune: bool = True) -> dict[str, Any]:
        """What the model file holds. With `prune`, weights of zero are left out."""
        raise NotImplementedError

    def save(self, path: FilePath) -> None:
        """Write the model to one file. An earlier file is replaced only on success."""
        file.write(path, self.state())

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the model file's bytes, which later releases can open however their modules are arranged."""
        code = [part for part in parts_of(self.linear_model.features) if part.is_code]
        return model_from_bytes, (file.to_bytes(self.state(prune=False)), code or None)


@dataclass(eq=False, repr=False)
class Model(FittedModel):
    """A linear model: features, labels and named tables of weights. A subclass's further fields must be JSON values.

    A table has the name of one of the model's `blocks`, which `loglinear.weights.specs` describes. Any may be missing.
    """

    blocks: ClassVar[tuple[str, ...]] = ("nodes", "matrix", "bias")
    features: Features
    names: Names
    tables: dict[str, WeightTable]
    record: Record = field(default_factory=Record)

    def __post_init__(self) -> None:
        """Check the shapes of the tables, which compiled code trusts."""
        if self.names.nodes.buckets:
            self.features = self.features.hashed()
        if not 0 < len(self.states) <= MAX_LABELS or len(set(self.states)) < len(self.states):
            raise ValueError(f"a model needs from 1 to {MAX_LABELS:,} different labels")
        shapes = self.table_shapes()
        for name, table in self.tables.items():
            if table.shape not in shapes.get(name, ()):
                raise ValueError(f"the weights {name!r} of shape {table.shape} do not fit the labels and features")

    def table_shapes(self) -> dict[str, list[tuple[int, int]]]:
        """The shapes that each of the model's tables may have."""
        columns = self.features.column_count
        blocks = (BLOCKS[name] for name in self.blocks if BLOCKS[name].order < 2 or self.names.order == 2)
        return {block.name: [block.shape(self.names, columns)] for block in blocks}

    @property
    def states(self) -> list[Any]:
        """What the weights score. These are the labels, unless a tagger has IOBES states inside."""
        return self.names.labels  # type: ignore[return-value]

    @property
    def labels(self) -> list[Any]:
        return self.states

    @cached_property
    def label_of_state(self) -> np.ndarray:
        return np.arange(len(self.states))

    @property
    def linear_model(self) -> Self:
        return self

    @cached_property
    def label_ids(self) -> dict[Any, int]:
        return {label: number for number, label in enumerate(self.labels)}

    @cached_property
    def label_objects(self) -> np.ndarray:
        """Each state's label, as an array in which many can be looked up at once."""
        return np.array(self.labels, object)[self.label_of_state]

    def encode(self, batch: Batch) -> Encoded:
        """The batch's features, numbered as the model's weights are."""
        return batch.encoded or self.features.encode(batch, self.names)

    def node_scores(self, encoded: Encoded, batch: Batch) -> np.ndarray:
        """The score of each [row, label], padded with -inf."""
        scores = self._blank.repeat(batch.size, 0)
        if encoded.nodes is not None and "nodes" in self.tables:
            self.tables["nodes"].add_scores(encoded.nodes, scores)
            for averages in encoded.averages:
                effects = self.average_effects(averages)
                scores += averages.rows.matrix(len(effects)) @ effects
        if encoded.matrix is not None and "matrix" in self.tables:
            if isinstance(encoded.matrix, np.ndarray):
                scores[:, : len(self.states)] += encoded.matrix @ self._matrix[:, : len(self.states)]
            elif isinstance(encoded.matrix, FoldedMatrix):
                encoded.matrix.add_product(self._matrix, scores)
            else:
                self.tables["matrix"].add_scores(Rows.of_matrix(encoded.matrix), scores)
        valued = encoded.matrix is not None or (encoded.nodes is not None and len(encoded.nodes.values))
        if valued and (row := first_overflow(scores, len(self.states))) >= 0:
            raise InputError(batch.where(row), ": the feature values are so large that the scores overflow")
        return scores

    def average_effects(self, averages: Averages) -> np.ndarray:
        """What each average that stands in for an unknown cell adds to each label's score, padded with zeros."""
        effects = np.zeros((averages.mixtures.size, padded(len(self.states))))
        self.tables["nodes"].add_scores(averages.mixtures, effects)
        return effects

    @cached_property
    def _blank(self) -> np.ndarray:
        blank = np.full((1, padded(len(self.states))), -np.inf)
        blank[:, : len(self.states)] = self.dense("bias")
        return blank

    @cached_property
    def _matrix(self) -> np.ndarray:
        return self.table("matrix").dense(padded(len(self.states)))

    def table(self, name: str) -> WeightTable:
        """The table of that name, which is empty if the model has no such weights."""
        height, width = self.table_shapes()[name][0]
        return self.tables[name] if name in self.tables else WeightTable.full(np.zeros(height, bool), width)

    def dense(self, name: str) -> np.ndarray:
        return self.table(name).dense()

    def evidence(self, name: str) -> WeightTable:
        """A table's weights in a form that ranks features by how much they favour each label."""
        return self.table(name)

    def as_weights(self, values: np.ndarray) -> np.ndarray:
        """Convert a table's values into what they add to a score."""
        return values

    def label_id(self, label: Any) -> int:
        if label not in self.label_ids:
            raise ValueError(f"the model has no label {label!r}")
        return self.label_ids[label]

    def pruned(self) -> Self:
        """A copy without the weights that are zero, or the attributes that then have no weight."""
        tables = {name: table.where(table.values != 0) for name, table in self.tables.items()}
        vocabularies = {}
        for name in [name for name in tables if BLOCKS[name].rows == "attributes"]:
            vocabulary, used = getattr(self.names, name), np.flatnonzero(np.diff(tables[name].starts))
            if len(used) < len(vocabulary) and not vocabulary.buckets:
                tables[name], vocabularies[name] = tables[name].take(used), vocabulary.take(used)
        return replace(self, names=self.names._replace(**vocabularies), tables=tables)

    def state(self, prune: bool = True) -> dict[str, Any]:
        model = self.pruned() if prune else self
        settings = {each.name: getattr(self, each.name) for each in fields(self)[3:]}
        return {
            "kind": self.kind,
            "features": features_state(self.features),
            "labels": self.states,
            "order": self.names.order,
            "nodes": model.names.nodes.state(),
            "edges": model.names.edges.state(),
            "tables": {name: table.state() for name, table in model.tables.items()},
            "settings": settings | {"record": self.record.state()},
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any], features: Any = None) -> Self:
        vocabularies = Vocabulary.from_state(state["nodes"]), Vocabulary.from_state(state["edges"])
        names = Names(*vocabularies, list(state["labels"]), (0, 1, 2)[state["order"]])
        tables = {name: WeightTable.from_state(table) for name, table in state["tables"].items()}
        settings = state["settings"] | {"record": Record(**state["settings"]["record"])}
        return cls(features_from_state(state["features"], features), names, tables, **settings)

    def __repr__(self) -> str:
        weights = sum(table.size for table in self.tables.values())
        return f"<{self.kind} model: {len(self.labels)} labels, {weights:,} weights>"


@jit
def first_overflow(scores: np.ndarray, labels: int) -> int:
    """The first row that has a score that is NaN or too large, or -1."""
    for row in range(len(scores)):
        for label in range(labels):
            if not abs(scores[row, label]) < 1e300:
                return row
    return -1
