"""The parameters and the weights that a CRF and an MEMM have in common."""

from abc import ABC
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from loglinear.chain.likely_spans import check_threshold
from loglinear.chain.schemes import SCHEMES, SpanRules
from loglinear.errors import InputError, Setting, check_choice, check_number
from loglinear.features.base import Features
from loglinear.features.document_context import DocumentContext
from loglinear.features.encoded import Rows
from loglinear.features.union import Union, parts_of
from loglinear.features.vectors.learnt import LearntVectors
from loglinear.features.vectors.word_vectors import WordVectors
from loglinear.models.base import Model
from loglinear.models.record import Record
from loglinear.models.taggers.decoding import AnyTagger, with_decoding
from loglinear.objectives.shard import Shard
from loglinear.training.corpus import Corpus, Labelled, labelled_sequences
from loglinear.training.encoding import EncodedCorpus
from loglinear.training.options import Options
from loglinear.training.recipes.base import SolverRecipe
from loglinear.training.sparsity import count_pairs, frequent_attributes, frequent_pairs, full_table, with_entries
from loglinear.training.states import choose_recoding, scheme_of
from loglinear.training.unlabelled import UnlabelledText
from loglinear.weights.layout import Tables

_FREQUENT = 30  # occurrences


@dataclass(frozen=True, kw_only=True)
class TaggerRecipe(SolverRecipe, ABC):
    """A tagger whose weights a solver finds."""

    min_count: float = 1
    all_transitions: bool = True
    all_states: bool = False
    scheme: str | None = "auto"
    forbidden: Any = None
    threshold: float | None = None
    iobes: bool | str = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("min_count", self.min_count)
        check_choice("scheme", self.scheme, "auto", *SCHEMES, None)
        check_choice("iobes", self.iobes, "auto", True, False)
        check_threshold(self.threshold)

    def labelled(self, corpus: Corpus, features: Features) -> Iterable[Labelled]:
        return labelled_sequences(corpus, whole=features.learns)

    def starting_features(self, corpus: Corpus, previous: Model | None) -> Features:
        """The features, with those that the corpus's documents and unlabelled text add."""
        features = super().starting_features(corpus, previous)
        if previous and corpus.unlabelled is not None:
            raise InputError(Setting("unlabelled"), " gives new features, but a warm start keeps those that it has")
        if previous or (corpus.documents is None and corpus.unlabelled is None):
            return features
        parts = parts_of(features)
        if corpus.documents is not None:
            parts = [*(part for part in parts if part.kind != DocumentContext.kind), DocumentContext()]
        if corpus.unlabelled is not None:
            parts = [*(part for part in parts if part.kind != LearntVectors.kind), UnlabelledText(corpus.unlabelled)]
        return Union(parts)

    def encode(self, corpus: Corpus, options: Options, previous: Model | None, classes: Iterable[Any]) -> EncodedCorpus:
        return self.with_states(super().encode(corpus, options, previous, classes), previous)

    def with_states(self, corpus: EncodedCorpus, previous: Model | None) -> EncodedCorpus:
        """The corpus with its span scheme, and with IOBES states if the model is to have them."""
        corpus = replace(corpus, scheme=scheme_of(corpus))
        # Settings that do not fit the labels are refused now, rather than after training.
        self.model(corpus, {}, Record())
        recoding = choose_recoding(corpus, self.iobes, self.scheme, previous)
        return corpus.recoded(recoding) if recoding else corpus

    def marks_spans(self, corpus: EncodedCorpus) -> bool:
        return SpanRules(corpus.labels).has_spans

    def edge_history_length(self, corpus: EncodedCorpus) -> int:
        """How many earlier labels the weights of edge attributes depend on."""
        return 1

    def tables(self, corpus: EncodedCorpus) -> Tables:
        labels, inputs, order = len(corpus.names.labels), corpus.shards[0].inputs, self.edge_history_length(corpus)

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
        has_vectors = any(isinstance(part, WordVectors) for part in parts_of(corpus.features))
        if has_vectors and corpus.features.is_ready_made:
            # Vectors suggest labels that a word never had, so a frequent attribute needs weights against them.
            frequent = frequent_attributes(corpus, "nodes", len(corpus.names.nodes), max(_FREQUENT, self.min_count))
            full = full_table(frequent, labels)
            tables["nodes"] = with_entries(tables["nodes"], full.attributes(), full.cells, full.values)
        if "matrix" in inputs:
            tables["matrix"] = full_table(np.ones(corpus.features.column_count, bool), labels)
        if corpus.features.transitions and not self.all_transitions:
            pairs = count_pairs(corpus, lambda shard: Rows.one_each(shard.history(labels, 1)), (labels, labels))
            return tables | {"pairs": frequent_pairs(pairs, self.min_count)}
        return tables | {"pairs": full_table(np.full(labels, corpus.features.transitions), labels)}

    def adapt_tables(self, tables: Tables, corpus: EncodedCorpus) -> Tables:
        labels = len(corpus.names.labels)
        return {"pairs": full_table(np.zeros(labels, bool), labels)} | tables

    def finished(self, model: AnyTagger, corpus: EncodedCorpus, **others: Any) -> AnyTagger:
        """A new model with the corpus's scheme and states, and with this recipe's way of decoding."""
        iobes = corpus.recoding.state() if corpus.recoding else None
        model = replace(model, record=replace(model.record, scheme=corpus.scheme), iobes=iobes)
        return with_decoding(model, self.scheme, self.forbidden, threshold=self.threshold, **others)
