"""Fitting our CRF with just the weights that CRFsuite would give it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from loglinear.crfsuite.parameters import UNLIMITED
from loglinear.estimators.corpus import Corpus
from loglinear.estimators.crf import CRF, one_each
from loglinear.estimators.patterns import counted, frequent, values_at
from loglinear.features.base import Names
from loglinear.features.encoded import Rows, stacked
from loglinear.features.items import Items
from loglinear.kernels.offsets import offsets_of
from loglinear.kernels.threads import Threads
from loglinear.models.crf import CRFModel
from loglinear.objectives.shard import Shard
from loglinear.solvers.driver import Run, Step, checked, solve
from loglinear.weights.layout import Tables
from loglinear.weights.table import Table


class Example(NamedTuple):
    rows: Rows
    labels: list[int]
    group: int


def shard_of(examples: list[Example]) -> Shard:
    starts = offsets_of([len(example.labels) for example in examples])
    labels = np.array([label for example in examples for label in example.labels], np.int32)
    return Shard(
        {"nodes": stacked([example.rows for example in examples])}, starts, labels, np.ones(len(examples))
    )


class _CRF(CRF):
    """Here `min_count` is CRFsuite's: it applies to the sum of a feature's values, and may be negative."""

    def _tables(self, corpus: Corpus) -> Tables:
        labels, shards = len(corpus.names.labels), corpus.shards
        previous = [shard._replace(inputs={"pairs": one_each(shard.previous(-1))}) for shard in shards]
        attributes = frequent(shards, "nodes", len(corpus.names.nodes), 1)
        return {
            "nodes": self._pattern(shards, "nodes", attributes, labels, self.all_states),
            "pairs": self._pattern(previous, "pairs", np.ones(labels, bool), labels, self.all_transitions),
        }

    def _pattern(self, shards: list[Shard], name: str, present: np.ndarray, labels: int, full: bool) -> Table:
        def totals(by_value: bool) -> Table:
            return counted(shards, name, len(present), lambda shard: shard.targets(labels, None), by_value)

        table = Table.full(present, labels) if full else totals(by_value=False)
        if self.min_count > 0 or any(shard.inputs[name].values.min(initial=0) < 0 for shard in shards):
            table = table.where(values_at(totals(by_value=True), table.keys()) >= self.min_count)
        return table.with_values(np.zeros(table.size))


class Fit:
    """Made in one step and run in another, because a trainer reports the number of weights in between."""

    def __init__(self, names: Names, shard: Shard, parameters: dict[str, Any], threads: Threads) -> None:
        self._limit = parameters["max_iterations"] if parameters["max_iterations"] > 0 else UNLIMITED
        crf = _CRF(
            c1=parameters.get("c1", 0.0),
            c2=parameters.get("c2", 0.0),
            tol=parameters.get("delta", 0.0),
            min_count=parameters["feature.minfreq"],
            all_states=parameters["feature.possible_states"],
            all_transitions=parameters["feature.possible_transitions"],
        )
        self._corpus = Corpus(Items(), names, [shard], lambda kept: kept)
        self._problem = crf._problem(self._corpus, threads)
        self.run = Run(self._problem.objective.layout.weights())

    def solve(self, solver: str, callback: Callable[[Step], None]) -> None:
        solve(checked(solver, self._problem), self._problem, self.run, self._limit, callback)

    def model(self) -> CRFModel:
        """With the weights that have been reached."""
        return CRFModel(Items(), self._corpus.names, self._problem.objective.layout.filled(self.run.weights))
