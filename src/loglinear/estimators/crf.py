"""The linear-chain conditional random field."""

from typing import Any

import numpy as np

from loglinear.estimators.trained import dense_inputs
from loglinear.estimators.trained_tagger import TrainedTagger
from loglinear.kernels.simd import padded
from loglinear.kernels.threads import Threads
from loglinear.models.taggers.crf import CRFModel
from loglinear.objectives.chain import ChainObjective
from loglinear.objectives.objective import Objective
from loglinear.training.encoding import Corpus
from loglinear.weights.layout import Layout, Tables


class CRF(TrainedTagger):
    """A linear-chain conditional random field, normalised over all paths of labels.

    X holds sequences of tokens and y sequences of labels, strings or integers. A label that is None is unknown
    and a set is a choice. `docs/tagging.md` describes every parameter; the main ones are:

    - `features`: None for python-crfsuite's dicts and lists, or `"words"` if tokens are strings; a `Template`;
      `"characters"`; a function of (tokens, i); `Functions`; or a list of several.
    - `c1`, `c2`: the L1 and L2 penalties. `c2="auto"` suits the ready-made features, and is otherwise 1.
    - `min_count`: pairs of an attribute and a label that occur less often get no weight.
    - `all_transitions`, `all_states`: whether pairs that training never shows have weights too.
    - `tol`: stop once ten iterations gain less than this share of the objective: 1e-5, or 1e-8 on small data.

    >>> import loglinear as ll
    >>> crf = ll.CRF().fit([["2", "eggs"], ["some", "salt"]], [["QTY", "NAME"], ["QTY", "NAME"]])
    >>> crf.predict([["3", "figs"]])
    [['QTY', 'NAME']]
    """

    _name = "crf"
    _order = 1

    def _layout(self, corpus: Corpus, tables: Tables, owners: np.ndarray | None) -> Layout:
        return Layout(tables, padded(len(corpus.names.labels)), dense_inputs(corpus.shards[0]), True, owners)

    def _objective(self, corpus: Corpus, layout: Layout, threads: Threads, factors: np.ndarray | None) -> Objective:
        shards, labels = corpus.shards, len(corpus.names.labels)
        if at_ends := layout.tables.keys() & {"first", "last"}:
            shards = [shard._replace(inputs=shard.inputs | shard.history_inputs(labels, at_ends)) for shard in shards]
        return ChainObjective(layout, labels, shards, threads, corpus.keep, factors)

    def _new_model(self, corpus: Corpus, tables: Tables, record: dict[str, Any]) -> CRFModel:
        return CRFModel(tables=tables, **self._tagger_fields(corpus, record))
