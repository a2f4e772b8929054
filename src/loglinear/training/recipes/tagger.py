"""The parameters and the weights that a CRF and an MEMM have in common."""

from abc import ABC
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from loglinear.chain.schemes import SCHEMES, infer_scheme
from loglinear.errors import check_choice, check_number
from loglinear.features.base import Features
from loglinear.features.encoded import Rows
from loglinear.kernels.offsets import ends
from loglinear.models.record import Record
from loglinear.models.taggers.decoding import forbidden_pairs
from loglinear.models.taggers.tagger import legal_paths
from loglinear.objectives.shard import Shard
from loglinear.training.corpus import Corpus, Labelled, labelled_sequences
from loglinear.training.encoding import EncodedCorpus
from loglinear.training.recipes.base import SolverRecipe
from loglinear.training.sparsity import count_pairs, frequent_attributes, frequent_pairs, full_table
from loglinear.weights.layout import Tables


@dataclass(frozen=True, kw_only=True)
class TaggerRecipe(SolverRecipe, ABC):
    """A tagger whose weights a solver finds."""

    min_count: float = 1
    all_transitions: bool = True
    all_states: bool = False
    scheme: str | None = "auto"
    forbidden: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("min_count", self.min_count)
        check_choice("scheme", self.scheme, "auto", *SCHEMES, None)

    def labelled(self, corpus: Corpus, features: Features) -> Iterable[Labelled]:
        return labelled_sequences(corpus, whole=features.learns)

    def edge_history_length(self, corpus: EncodedCorpus) -> int:
        """How many earlier labels the weights of edge attributes depend on."""
        return 1

    def tables(self, corpus: EncodedCorpus) -> Tables:
        labels, inputs, order = len(corpus.names.labels), corpus.shards[0].inputs, self.edge_history_length(corpus)
        # Constraints that do not fit the labels are refused now, rather than after training.
        legal_paths(
            corpus.names.labels, None if self.scheme == "auto" else self.scheme, forbidden_pairs(self.forbidden)
        )

        def edge_cells(shard: Shard) -> np.ndarray:
            history = shard.history(labels, order)
            return np.where((history >= 0) & (shard.labels >= 0), history * labels + shard.labels, -1)

        tables = {}
        for name, cells in (("nodes", None), ("edges", edge_cells)):
            height, width = corpus.table_shape(name, order)
            if name in inputs and self.all_states:
                tables[name] = full_table(frequent_attributes(corpus, name, height, self.min_count), width)
            elif name in inputs:
                tables[name] = frequent_pairs(count_pairs(corpus, name, (height, width), cells), self.min_count)
        if "matrix" in inputs:
            tables["matrix"] = full_table(np.ones(corpus.features.column_count, bool), labels)
        if corpus.features.transitions and not self.all_transitions:
            pairs = count_pairs(corpus, lambda shard: Rows.one_each(shard.history(labels, 1)), (labels, labels))
            return tables | {"pairs": frequent_pairs(pairs, self.min_count)}
        return tables | {"pairs": full_table(np.full(labels, corpus.features.transitions), labels)}

    def adapt_tables(self, tables: Tables, corpus: EncodedCorpus) -> Tables:
        labels = len(corpus.names.labels)
        return {"pairs": full_table(np.zeros(labels, bool), labels)} | tables


def with_scheme(record: Record, corpus: EncodedCorpus) -> Record:
    """The record with the span scheme that the training sequences follow, if there are any."""
    count = len(corpus.names.labels) + 1  # The first place stands for an unknown label.

    def counts(shard: Shard) -> np.ndarray:
        pairs = np.bincount((shard.previous(-1) + 1) * count + shard.labels + 1, minlength=count * count)
        at_ends = (np.bincount(shard.labels[tokens] + 1, minlength=count) for tokens in ends(shard.bounds()))
        return np.vstack([*at_ends, pairs.reshape(count, count)])[:, 1:]

    if not corpus.shards:
        return record
    totals = corpus.total(counts)
    return replace(record, scheme=infer_scheme(corpus.names.labels, totals[3:], totals[0], totals[1]))
