"""The recipe of a linear-chain conditional random field."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from loglinear.errors import check_number
from loglinear.features.base import Features
from loglinear.kernels.simd import padded
from loglinear.kernels.threads import Threads
from loglinear.models.base import Model
from loglinear.models.record import Record
from loglinear.models.taggers.crf import CRFModel
from loglinear.objectives.chain import ChainObjective
from loglinear.objectives.local import LocalObjective
from loglinear.training.encoding import EncodedCorpus
from loglinear.training.recipes.tagger import TaggerRecipe
from loglinear.weights.layout import Layout, Tables
from loglinear.weights.specs import BLOCKS

_READY_MADE_MARGIN, _MOST_MARGIN = 6.0, 20


@dataclass(frozen=True, kw_only=True)
class CRFRecipe(TaggerRecipe):
    """A tagger that normalises over all paths of labels. `loglinear.CRF` describes the parameters."""

    margin: float | str = "auto"

    name = penalty_key = "crf"
    partial_labels = True
    least_class_weight = 1e-300  # The objective takes its logarithm.

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("margin", 0 if self.margin == "auto" else self.margin, most=_MOST_MARGIN)

    @property
    def history_length(self) -> int:
        return 1

    def margin_for(self, features: Features, previous: Model | None = None) -> float:
        if self.margin != "auto":
            return float(self.margin)
        if previous:
            return previous.record.margin or 0.0
        # The margin was chosen together with the automatic penalty. A c2 that is given keeps its plain meaning.
        return _READY_MADE_MARGIN if features.is_ready_made and (self.c2, self.prior) == ("auto", "gaussian") else 0.0

    def with_fixed_margin(self, features: Features) -> Self:
        return replace(self, margin=margin) if (margin := self.margin_for(features)) else self

    def tables(self, corpus: EncodedCorpus) -> Tables:
        tables = super().tables(corpus)
        if corpus.recoding:  # A pair of states that no path has needs no weight.
            tables["pairs"] = tables["pairs"].where(corpus.recoding.masks()[1].reshape(-1)[tables["pairs"].keys()])
        return tables

    def layout(self, corpus: EncodedCorpus, tables: Tables, owners: np.ndarray | None) -> Layout:
        return Layout(tables, padded(len(corpus.names.labels)), corpus.dense_inputs(), True, owners)

    def objective(
        self, corpus: EncodedCorpus, threads: Threads, layout: Layout, class_weights: np.ndarray | None = None
    ) -> LocalObjective:
        shards, labels = corpus.shards, len(corpus.names.labels)
        if at_ends := [name for name in layout.tables if BLOCKS[name].fed_by == "position"]:
            shards = [shard._replace(inputs=shard.inputs | shard.history_inputs(labels, at_ends)) for shard in shards]
        masks = corpus.recoding.masks() if corpus.recoding else None
        return ChainObjective(layout, labels, shards, threads, corpus.keep, class_weights, masks)

    def model(self, corpus: EncodedCorpus, tables: Tables, record: Record) -> CRFModel:
        return self.finished(CRFModel(corpus.features, corpus.names, tables, record), corpus)
