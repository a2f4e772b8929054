"""Fitting our CRF with just the weights that CRFsuite would give it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from loglinear.crfsuite.parameters import LEAST_SGD_DELTA, UNLIMITED
from loglinear.estimators.crf import CRF
from loglinear.features.base import Names
from loglinear.features.dicts import Items
from loglinear.features.encoded import Rows
from loglinear.kernels.threads import Threads
from loglinear.models.taggers.crf import CRFModel
from loglinear.objectives.shard import Shard
from loglinear.solvers.driver import Run, Step, checked, solve
from loglinear.training.encoding import Corpus
from loglinear.training.sparsity import counted, frequent, full_table, values_at
from loglinear.weights.layout import Tables
from loglinear.weights.table import Table


class _CRF(CRF):
    """Here `min_count` is CRFsuite's: it applies to the sum of a feature's values, and may be negative."""

    def _tables(self, corpus: Corpus) -> Tables:
        labels = len(corpus.names.labels)
        signed = any(shard.inputs["nodes"].values.min(initial=0) < 0 for shard in corpus.shards)

        def pattern(source: Any, present: np.ndarray, full: bool) -> Table:
            shape = len(present), labels
            table = full_table(present, labels) if full else counted(corpus, source, shape)
            if self.min_count > 0 or signed:
                sums = values_at(counted(corpus, source, shape, by_value=True), table.keys())
                table = table.where(sums >= self.min_count)
            return table.with_values(np.zeros(table.size))

        def previous(shard: Shard) -> Rows:
            return Rows.one_each(shard.history(labels, 1))

        return {
            "nodes": pattern("nodes", frequent(corpus, "nodes", len(corpus.names.nodes), 1), self.all_states),
            "pairs": pattern(previous, np.ones(labels, bool), self.all_transitions),
        }


class Fit:
    """Made in one step and run in another, because a trainer reports the number of weights in between."""

    def __init__(self, names: Names, shard: Shard, solver: str, parameters: dict[str, Any], threads: Threads) -> None:
        self._solver = solver
        self._limit = parameters["max_iterations"] if parameters["max_iterations"] > 0 else UNLIMITED
        self._delta = max(parameters.get("delta", 0.0), LEAST_SGD_DELTA if solver == "sgd" else 0.0)
        crf = _CRF(
            c1=parameters.get("c1", 0.0),
            c2=parameters.get("c2", 0.0),
            tol=self._delta,
            min_count=parameters["feature.minfreq"],
            all_states=parameters["feature.possible_states"],
            all_transitions=parameters["feature.possible_transitions"],
        )
        self._corpus = Corpus(Items(), names, [shard])
        self._problem = crf._problem(self._corpus, threads)
        self.run = Run(self._problem.objective.layout.weights())

    def solve(self, callback: Callable[[Step], None]) -> None:
        def on_step(step: Step) -> bool:
            callback(step)
            # CRFsuite's SGD stops when ten passes gain little, however far it then is from the optimum.
            recent = [each.objective for each in self.run.history[-11:]]
            return self._solver == "sgd" and len(recent) > 10 and np.ptp(recent).item() < self._delta * step.objective

        solve(checked(self._solver, self._problem), self._problem, self.run, self._limit, on_step)
        if self.run.reason == "callback":
            self.run.reason = "little gain"

    def model(self) -> CRFModel:
        """With the weights that have been reached."""
        return CRFModel(Items(), self._corpus.names, self._problem.objective.layout.filled(self.run.weights))
