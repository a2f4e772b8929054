"""The recipe of a maximum entropy classifier."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from loglinear.errors import check_number
from loglinear.features.base import Features
from loglinear.kernels.simd import padded
from loglinear.kernels.threads import Threads
from loglinear.models.base import Model
from loglinear.models.classifier import Classifier
from loglinear.models.record import Record
from loglinear.objectives.local import LocalObjective
from loglinear.objectives.softmax import SoftmaxObjective
from loglinear.training.centring import Centring
from loglinear.training.corpus import Corpus, Labelled, labelled_rows
from loglinear.training.encoding import EncodedCorpus
from loglinear.training.options import Options
from loglinear.training.recipes.base import SolverRecipe
from loglinear.training.sparsity import count_pairs, frequent_attributes, frequent_pairs, full_table
from loglinear.weights.layout import Layout, Tables
from loglinear.weights.specs import BLOCKS


@dataclass(frozen=True, kw_only=True)
class MaxEntRecipe(SolverRecipe):
    """A classifier with a weight for each feature and label. `loglinear.MaxEntClassifier` describes the parameters."""

    fit_intercept: bool = False
    all_states: bool = True
    min_count: float = 1

    name = penalty_key = "maxent"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("min_count", self.min_count)

    def labelled(self, corpus: Corpus, features: Features) -> Iterable[Labelled]:
        return labelled_rows(corpus, whole=features.learns)

    def encode(self, corpus: Corpus, options: Options, previous: Model | None, classes: Iterable[Any]) -> EncodedCorpus:
        encoded = super().encode(corpus, options, previous, classes)
        # Iterative scaling takes no negative values, and feature functions tie a column's weight to others.
        needs_counts = options.solver in ("gis", "iis") or self.prior == "exponential"
        if self.fit_intercept and not needs_counts and not encoded.features.ties(encoded.names):
            encoded.centring = Centring.of(encoded.shards[0])
        return encoded

    def is_binary(self, corpus: EncodedCorpus) -> bool:
        """Whether one vector of weights scores the second class against the first."""
        return False

    def tables(self, corpus: EncodedCorpus) -> Tables:
        check_classes(corpus)
        labels, first = len(corpus.names.labels), int(self.is_binary(corpus))
        tables = {}
        for name, part in corpus.shards[0].inputs.items():
            if BLOCKS[name].has_history:
                raise ValueError("a classifier has no neighbouring labels, so its template can have no B lines")
            height = corpus.table_shape(name)[0]
            if isinstance(part, np.ndarray):
                tables[name] = full_table(np.ones(height, bool), labels, first)
            elif self.all_states:
                present = frequent_attributes(corpus, name, height, self.min_count)
                tables[name] = full_table(present, labels, first)
            else:
                tables[name] = frequent_pairs(count_pairs(corpus, name, (height, labels)), self.min_count)
        if self.fit_intercept:
            tables["bias"] = full_table(np.ones(1, bool), labels, first)
        return tables

    def layout(self, corpus: EncodedCorpus, tables: Tables, owners: np.ndarray | None) -> Layout:
        width = 1 if self.is_binary(corpus) else padded(len(corpus.names.labels))
        return Layout(tables, width, corpus.dense_inputs(), owners=owners)

    def objective(
        self, corpus: EncodedCorpus, threads: Threads, layout: Layout, class_weights: np.ndarray | None = None
    ) -> LocalObjective:
        shards = [corpus.centring.centred_shard(shard).reweighted(class_weights) for shard in corpus.shards]
        if "bias" in layout.tables:
            shards = [shard._replace(inputs=shard.inputs | {"bias": np.ones((shard.size, 1))}) for shard in shards]
        return SoftmaxObjective(layout, len(corpus.names.labels), shards, threads, corpus.keep)

    def model(self, corpus: EncodedCorpus, tables: Tables, record: Record) -> Classifier:
        return Classifier(corpus.features, corpus.names, tables, record)


def check_classes(corpus: EncodedCorpus) -> None:
    if len(corpus.names.labels) < 2:
        raise ValueError(f"y has only one class, {corpus.names.labels[0]!r}; a classifier needs two or more")
