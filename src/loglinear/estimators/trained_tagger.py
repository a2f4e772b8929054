"""The parameters and the weights that a CRF and an MEMM have in common."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from loglinear.estimators.base import check_number
from loglinear.estimators.tagger import Tagging
from loglinear.estimators.trained import Trained
from loglinear.features.encoded import Rows
from loglinear.objectives.shard import Shard
from loglinear.training.encoding import Corpus
from loglinear.training.sparsity import counted, frequent, full_table, seen
from loglinear.weights.layout import Tables


@dataclass(eq=False, repr=False)
class TrainedTagger(Tagging, Trained):
    features: Any = None
    c1: float = 0.0
    c2: float | str = "auto"
    solver: str = "auto"
    _: KW_ONLY
    class_weight: Any = None
    min_count: float = 1
    all_transitions: bool = True
    all_states: bool = False
    scheme: str | None = "auto"
    forbidden: Any = None

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("min_count", self.min_count)
        if self.scheme not in ("auto", None, "iob2", "iobes", "bmes"):
            raise ValueError(f"scheme must be 'auto', 'iob2', 'iobes', 'bmes' or None, not {self.scheme!r}")

    def _edge_order(self, corpus: Corpus) -> int:
        """How many earlier labels the weights of "edges" depend on."""
        return 1

    def _tables(self, corpus: Corpus) -> Tables:
        labels, inputs, order = len(corpus.names.labels), corpus.shards[0].inputs, self._edge_order(corpus)
        self._check_constraints(corpus)

        def edge_cells(shard: Shard) -> np.ndarray:
            history = shard.history(labels, order)
            return np.where((history >= 0) & (shard.labels >= 0), history * labels + shard.labels, -1)

        tables = {}
        edge_width = labels * (labels if order == 1 else (labels + 1) ** 2)
        for name, width, cells in (("nodes", labels, None), ("edges", edge_width, edge_cells)):
            height = len(getattr(corpus.names, name))
            if name in inputs and self.all_states:
                tables[name] = full_table(frequent(corpus, name, height, self.min_count), width)
            elif name in inputs:
                tables[name] = seen(counted(corpus, name, (height, width), cells), self.min_count)
        if "matrix" in inputs:
            tables["matrix"] = full_table(np.ones(corpus.features.column_count, bool), labels)
        if corpus.features.transitions and not self.all_transitions:
            pairs = counted(corpus, lambda shard: Rows.one_each(shard.history(labels, 1)), (labels, labels))
            return tables | {"pairs": seen(pairs, self.min_count)}
        return tables | {"pairs": full_table(np.full(labels, corpus.features.transitions), labels)}

    def _completed(self, tables: Tables, corpus: Corpus) -> Tables:
        labels = len(corpus.names.labels)
        return {"pairs": full_table(np.zeros(labels, bool), labels)} | tables
