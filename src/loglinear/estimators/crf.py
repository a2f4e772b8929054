"""The linear-chain conditional random field."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from loglinear.estimators.corpus import Corpus
from loglinear.estimators.patterns import counted, frequent, seen
from loglinear.estimators.tagging import Tagging, scheme_of
from loglinear.estimators.trained import Trained, check_number, dense_inputs
from loglinear.features.encoded import Rows
from loglinear.kernels.offsets import ends
from loglinear.kernels.threads import Threads
from loglinear.kernels.vector import padded
from loglinear.models.crf import CRFModel
from loglinear.objectives.chain import ChainObjective
from loglinear.objectives.objective import Objective
from loglinear.objectives.shard import Shard
from loglinear.solvers.driver import Step
from loglinear.weights.layout import Layout, Tables
from loglinear.weights.table import Table


@dataclass(eq=False, repr=False)
class TrainedTagger(Tagging, Trained):
    """The parameters and the weights that a CRF and an MEMM have in common."""

    features: Any = None
    c1: float = 0.0
    c2: float | str = "auto"
    solver: str = "auto"
    max_iter: int | None = None
    tol: float = 1e-5
    n_jobs: int | None = -1
    random_state: Any = 0
    verbose: bool = False
    _: KW_ONLY
    min_count: float = 1
    all_transitions: bool = True
    all_states: bool = False
    scheme: str | None = "auto"
    forbidden: Any = None
    class_weight: Any = None
    warm_start: bool = False
    patience: int = 20
    callback: Callable[[Step], bool | None] | None = None
    learning_rate: float | str = "auto"
    line_search: str = "wolfe"
    prior: str = "gaussian"
    buckets: int | None = None

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("min_count", self.min_count)
        if self.scheme not in ("auto", None, "iob2", "iobes", "bmes"):
            raise ValueError(f"scheme must be 'auto', 'iob2', 'iobes', 'bmes' or None, not {self.scheme!r}")

    def _tables(self, corpus: Corpus) -> Tables:
        labels, inputs = len(corpus.names.labels), corpus.shards[0].inputs
        tables = {}
        if "nodes" in inputs:
            tables["nodes"] = self._table(
                corpus.shards, "nodes", (len(corpus.names.nodes), labels), self.all_states
            )
        if "matrix" in inputs:
            tables["matrix"] = Table.full(np.ones(corpus.features.column_count, bool), labels)
        if "edges" in inputs:
            shape = len(corpus.names.edges), labels * labels
            tables["edges"] = self._table(corpus.shards, "edges", shape, self.all_states, pair_cells)
        tables["pairs"] = Table.full(np.full(labels, corpus.features.transitions), labels)
        if corpus.features.transitions and not self.all_transitions:
            shards = [
                shard._replace(inputs={"pairs": one_each(shard.previous(-1))}) for shard in corpus.shards
            ]
            tables["pairs"] = self._table(shards, "pairs", (labels, labels), False)
        return tables

    def _table(
        self,
        shards: list[Shard],
        name: str,
        shape: tuple[int, int],
        full: bool,
        cells: Callable[[Shard, int], np.ndarray] | None = None,
    ) -> Table:
        """Every cell for each frequent attribute if `full`, and otherwise the frequent pairs of the two."""
        if full:
            return Table.full(frequent(shards, name, shape[0], self.min_count), shape[1])
        counts = counted(shards, name, shape[0], lambda s: s.targets(shape[1], cells and cells(s, shape[1])))
        return seen(counts, self.min_count)

    def _tagger_fields(self, corpus: Corpus, record: dict[str, Any]) -> dict[str, Any]:
        record = record | {"scheme": scheme_of(corpus)}
        return {
            "features": corpus.features,
            "names": corpus.names,
            "record": record,
            **self._decoding(record),
        }


def one_each(ids: np.ndarray) -> Rows:
    """Rows with one attribute each, or none where it is negative."""
    return Rows.uniform(ids.astype(np.int32)[:, None]).known()


def pair_cells(shard: Shard, cells: int) -> np.ndarray:
    previous = shard.previous(-1)
    return np.where((previous >= 0) & (shard.labels >= 0), previous * round(cells**0.5) + shard.labels, -1)


def end_inputs(shard: Shard) -> dict[str, Rows]:
    """The input of the tables "first" and "last"."""
    assert shard.starts is not None
    marks = np.full((2, shard.size), -1)
    marks[0, ends(shard.starts)[0]] = marks[1, ends(shard.starts)[1]] = 0
    return {"first": one_each(marks[0]), "last": one_each(marks[1])}


class CRF(TrainedTagger):
    """A linear-chain conditional random field, normalised over all paths of labels.

    X holds sequences of tokens and y sequences of labels, strings or integers. A label that is None is unknown
    and a set is a choice. `docs/tagging.md` describes every parameter; the main ones are:

    - `features`: None for python-crfsuite's dicts and lists, or `"words"` if tokens are strings; a `Template`;
      `"characters"`; a function of (tokens, i); `Functions`; or a list of several.
    - `c1`, `c2`: the L1 and L2 penalties. `c2="auto"` suits the ready-made features, and is otherwise 1.
    - `min_count`: pairs of an attribute and a label that occur less often get no weight.
    - `all_transitions`, `all_states`: whether pairs that training never shows have weights too.
    - `tol`: stop once ten iterations gain less than this share of the objective.

    >>> import loglinear as ll
    >>> crf = ll.CRF().fit([["2", "eggs"], ["some", "salt"]], [["QTY", "NAME"], ["QTY", "NAME"]])
    >>> crf.predict([["3", "figs"]])
    [['QTY', 'NAME']]
    """

    _name = "crf"
    _order = 1

    def _layout(self, corpus: Corpus, tables: Tables, owners: np.ndarray | None) -> Layout:
        return Layout(tables, padded(len(corpus.names.labels)), dense_inputs(corpus.shards[0]), True, owners)

    def _objective(self, corpus: Corpus, layout: Layout, threads: Threads) -> Objective:
        shards = corpus.shards
        if layout.tables.keys() & {"first", "last"}:
            shards = [shard._replace(inputs=shard.inputs | end_inputs(shard)) for shard in shards]
        labels = len(corpus.names.labels)
        return ChainObjective(layout, labels, shards, threads, corpus.keep, self._class_weights(corpus))

    def _new_model(self, corpus: Corpus, tables: Tables, record: dict[str, Any]) -> CRFModel:
        return CRFModel(tables=tables, **self._tagger_fields(corpus, record))
