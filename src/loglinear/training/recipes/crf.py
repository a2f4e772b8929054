"""The recipe of a linear-chain conditional random field."""

from dataclasses import dataclass

import numpy as np

from loglinear.kernels.simd import padded
from loglinear.kernels.threads import Threads
from loglinear.models.record import Record
from loglinear.models.taggers.crf import CRFModel
from loglinear.models.taggers.decoding import with_decoding
from loglinear.objectives.chain import ChainObjective
from loglinear.objectives.local import LocalObjective
from loglinear.training.encoding import EncodedCorpus
from loglinear.training.recipes.tagger import TaggerRecipe, with_scheme
from loglinear.weights.layout import Layout, Tables
from loglinear.weights.specs import BLOCKS


@dataclass(frozen=True, kw_only=True)
class CRFRecipe(TaggerRecipe):
    """A tagger that normalises over all paths of labels. `loglinear.CRF` describes the parameters."""

    name = penalty_key = "crf"
    partial_labels = True
    least_class_weight = 1e-300  # The objective takes its logarithm.

    @property
    def history_length(self) -> int:
        return 1

    def layout(self, corpus: EncodedCorpus, tables: Tables, owners: np.ndarray | None) -> Layout:
        return Layout(tables, padded(len(corpus.names.labels)), corpus.dense_inputs(), True, owners)

    def objective(
        self, corpus: EncodedCorpus, threads: Threads, layout: Layout, class_weights: np.ndarray | None = None
    ) -> LocalObjective:
        shards, labels = corpus.shards, len(corpus.names.labels)
        if at_ends := [name for name in layout.tables if BLOCKS[name].fed_by == "position"]:
            shards = [shard._replace(inputs=shard.inputs | shard.history_inputs(labels, at_ends)) for shard in shards]
        return ChainObjective(layout, labels, shards, threads, corpus.keep, class_weights)

    def model(self, corpus: EncodedCorpus, tables: Tables, record: Record) -> CRFModel:
        model = CRFModel(corpus.features, corpus.names, tables, with_scheme(record, corpus))
        return with_decoding(model, self.scheme, self.forbidden)
