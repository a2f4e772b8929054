"""The recipe of a maximum entropy Markov model."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from loglinear.errors import InputError, Setting, check_number
from loglinear.features.encoded import Rows
from loglinear.kernels.offsets import owners as row_of
from loglinear.kernels.simd import padded
from loglinear.kernels.threads import Threads
from loglinear.models.base import Model
from loglinear.models.record import Record
from loglinear.models.taggers.markov import check_order
from loglinear.models.taggers.memm import MEMMModel
from loglinear.models.taggers.tag_dictionary import TagDictionary
from loglinear.objectives.local import LocalObjective
from loglinear.objectives.shard import Shard
from loglinear.objectives.softmax import SoftmaxObjective
from loglinear.training.corpus import Corpus, Labelled
from loglinear.training.encoding import EncodedCorpus
from loglinear.training.options import Options
from loglinear.training.recipes.tagger import TaggerRecipe
from loglinear.training.sparsity import count_pairs, frequent_pairs, full_table
from loglinear.weights.histories import history_count
from loglinear.weights.layout import Layout, Tables


@dataclass(frozen=True, kw_only=True)
class MEMMRecipe(TaggerRecipe):
    """A classifier of each token, given the labels before it. `loglinear.MEMM` describes the parameters."""

    iobes: bool | str = False
    order: int = 1
    beam: int | None = None
    tag_dictionary: int | None = None

    name = penalty_key = "memm"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_order(self.order, 0)
        check_number("tag_dictionary", self.tag_dictionary or 0)

    @property
    def history_length(self) -> int:
        return self.order

    def encode(self, corpus: Corpus, options: Options, previous: Model | None, classes: Iterable[Any]) -> EncodedCorpus:
        if previous and previous.names.order > self.order:
            raise InputError("a model with ", Setting("order", 1), " cannot go on from one of order 2")
        if not self.tag_dictionary:
            return super().encode(corpus, options, previous, classes)
        if corpus.is_on_cluster:
            raise InputError("a tag dictionary cannot be made on a cluster; leave out ", Setting("tag_dictionary"))
        pairs: Counter[tuple[str, Any]] = Counter()

        def count(part: Labelled) -> Labelled:
            words, weights = (
                part.batch.words("a tag dictionary needs"),
                part.weights.repeat(np.diff(part.batch.bounds())),
            )
            for word, label, weight in zip(words, part.labels, weights.tolist(), strict=True):
                pairs[word, label] += weight
            return part

        features = self.starting_features(corpus, previous)
        features.check()
        data = map(count, self.labelled(corpus, features))
        encoded = self.with_states(
            self.encode_batches(features, data, previous, classes, options.new_spill()), previous
        )
        labels = [encoded.labels[label] for label in encoded.label_of_state]
        encoded.tag_dictionary = TagDictionary.of(pairs, labels, self.tag_dictionary).state()
        return encoded

    def edge_history_length(self, corpus: EncodedCorpus) -> int:
        return self.order if corpus.features.ties(corpus.names) else 1

    def tables(self, corpus: EncodedCorpus) -> Tables:
        labels = len(corpus.names.labels)
        check_order(self.order, labels)
        tables = super().tables(corpus)
        if corpus.features.transitions:
            tables["first"] = full_table(np.ones(1, bool), labels)
            if self.order == 2:
                shape = corpus.table_shape("triples")
                triples = count_pairs(corpus, lambda shard: Rows.one_each(shard.history(labels, 2)), shape)
                tables["triples"] = frequent_pairs(triples, self.min_count)
        return tables

    def layout(self, corpus: EncodedCorpus, tables: Tables, owners: np.ndarray | None) -> Layout:
        labels = len(corpus.names.labels)
        return Layout(tables, padded(labels), corpus.dense_inputs(), owners=owners, history_labels=labels)

    def objective(
        self, corpus: EncodedCorpus, threads: Threads, layout: Layout, class_weights: np.ndarray | None = None
    ) -> LocalObjective:
        labels, order = len(corpus.names.labels), self.edge_history_length(corpus)

        def as_rows(shard: Shard) -> Shard:
            """Each token as a classifier's row, with its true history among its features."""
            inputs = shard.inputs | corpus.keep(shard.history_inputs(labels, layout.tables))
            if "edges" in inputs:
                rows: Rows = inputs["edges"]
                ids = rows.ids * history_count(labels, order) + shard.history(labels, order)[row_of(rows.offsets)]
                inputs["edges"] = corpus.keep(rows._replace(ids=ids.astype(np.int32)))
            return Shard(inputs, None, shard.labels, corpus.keep(shard.row_weights())).reweighted(class_weights)

        return SoftmaxObjective(layout, labels, list(map(as_rows, corpus.shards)), threads, corpus.keep)

    def model(self, corpus: EncodedCorpus, tables: Tables, record: Record) -> MEMMModel:
        model = MEMMModel(corpus.features, corpus.names, tables, record, dictionary=corpus.tag_dictionary)
        return self.finished(model, corpus, beam=self.beam)
