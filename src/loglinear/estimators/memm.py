"""The maximum entropy Markov model."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from loglinear.estimators.base import check_number
from loglinear.estimators.trained import dense_inputs
from loglinear.estimators.trained_tagger import TrainedTagger
from loglinear.features.encoded import Rows
from loglinear.kernels.offsets import owners as row_of
from loglinear.kernels.simd import padded
from loglinear.kernels.threads import Threads
from loglinear.models.base import Model
from loglinear.models.taggers.markov import check_order
from loglinear.models.taggers.memm import MEMMModel
from loglinear.models.taggers.tag_dictionary import TagDictionary
from loglinear.objectives.objective import Objective
from loglinear.objectives.shard import Shard
from loglinear.objectives.softmax import SoftmaxObjective
from loglinear.training.encoding import Corpus, Labelled
from loglinear.training.sparsity import counted, full_table, seen
from loglinear.weights.layout import Layout, Tables


@dataclass(eq=False, repr=False, kw_only=True)
class MEMM(TrainedTagger):
    """A maximum entropy classifier for each token, given the `order` labels before it and features of the input.

    It trains several times faster than a `CRF`, takes the same parameters and answers the same calls. Decoding is
    exact unless `beam` keeps only so many states a token, or `tag_dictionary` holds a word that training saw so
    many times to the labels that it had there. If pruning leaves a sequence no path, it is decoded without.

    >>> import loglinear as ll
    >>> memm = ll.MEMM(order=2).fit([["2", "eggs"], ["some", "salt"]], [["QTY", "NAME"], ["QTY", "NAME"]])
    >>> memm.predict([["3", "figs"]])
    [['QTY', 'NAME']]
    """

    order: int = 1
    beam: int | None = None
    tag_dictionary: int | None = None

    _name = "memm"

    @property
    def _order(self) -> int:
        return self.order

    def _read(
        self, X: Any, y: Any, sample_weight: Any, previous: Model | None, classes: Iterable[Any] = (), **_: Any
    ) -> Corpus:
        check_order(self.order, 0)
        check_number("tag_dictionary", self.tag_dictionary or 0)
        if previous and previous.names.order > self.order:
            raise ValueError("a model of order 1 cannot go on from one of order 2")
        pairs: Counter[tuple[str, Any]] = Counter()

        def count(part: Labelled) -> Labelled:
            weights = part.weights.repeat(np.diff(part.batch.bounds())).tolist()
            for pair, weight in zip(
                zip(part.batch.words("a tag dictionary needs"), part.labels, strict=True), weights, strict=True
            ):
                pairs[pair] += weight
            return part

        corpus = super()._read(X, y, sample_weight, previous, classes, watch=count if self.tag_dictionary else None)
        check_order(self.order, len(corpus.names.labels))
        if self.tag_dictionary:
            corpus.extras["dictionary"] = TagDictionary.of(pairs, corpus.names.labels, self.tag_dictionary).state()
        return corpus

    def _edge_order(self, corpus: Corpus) -> int:
        return self.order if corpus.features.ties(corpus.names) else 1

    def _tables(self, corpus: Corpus) -> Tables:
        tables, labels = super()._tables(corpus), len(corpus.names.labels)
        if corpus.features.transitions:
            tables["first"] = full_table(np.ones(1, bool), labels)
            if self.order == 2:
                shape = (labels + 1) ** 2, labels
                tables["triples"] = seen(
                    counted(corpus, lambda s: Rows.one_each(s.history(labels, 2)), shape), self.min_count
                )
        return tables

    def _layout(self, corpus: Corpus, tables: Tables, owners: np.ndarray | None) -> Layout:
        labels = len(corpus.names.labels)
        return Layout(tables, padded(labels), dense_inputs(corpus.shards[0]), owners=owners, cells=labels)

    def _objective(self, corpus: Corpus, layout: Layout, threads: Threads, factors: np.ndarray | None) -> Objective:
        labels, order = len(corpus.names.labels), self._edge_order(corpus)

        def as_rows(shard: Shard) -> Shard:
            """Each token as a classifier's row, with its true history among its features."""
            inputs = shard.inputs | corpus.keep(shard.history_inputs(labels, layout.tables))
            if "edges" in inputs:
                rows: Rows = inputs["edges"]
                histories = labels if order == 1 else (labels + 1) ** 2
                ids = rows.ids * histories + shard.history(labels, order)[row_of(rows.offsets)]
                inputs["edges"] = corpus.keep(rows._replace(ids=ids.astype(np.int32)))
            return Shard(inputs, None, shard.labels, corpus.keep(shard.row_weights())).reweighted(factors)

        return SoftmaxObjective(layout, labels, list(map(as_rows, corpus.shards)), threads, corpus.keep)

    def _decoding(self, record: dict[str, Any]) -> dict[str, Any]:
        return super()._decoding(record) | {"beam": self.beam}

    def _new_model(self, corpus: Corpus, tables: Tables, record: dict[str, Any]) -> MEMMModel:
        return MEMMModel(tables=tables, **self._tagger_fields(corpus, record), **corpus.extras)
