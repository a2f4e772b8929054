"""Training a CRF that has just the weights that CRFsuite would give it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from loglinear.crfsuite.parameters import LEAST_SGD_DELTA, UNLIMITED
from loglinear.features.base import Names
from loglinear.features.dicts import Items
from loglinear.features.encoded import Rows
from loglinear.models.record import Record
from loglinear.models.taggers.crf import CRFModel
from loglinear.objectives.shard import Shard
from loglinear.solvers.driver import Step
from loglinear.training import Options, train
from loglinear.training.encoding import EncodedCorpus
from loglinear.training.recipes.crf import CRFRecipe
from loglinear.training.solving import Solving
from loglinear.training.sparsity import count_pairs, frequent_attributes, full_table, values_at
from loglinear.weights.layout import Tables
from loglinear.weights.table import WeightTable


class CRFsuiteRecipe(CRFRecipe):
    """A CRF with no constraints, whose `min_count` applies to the sum of a feature's values and may be negative."""

    def __post_init__(self) -> None:
        self.penalties(None)

    def tables(self, corpus: EncodedCorpus) -> Tables:
        labels = len(corpus.names.labels)
        signed = any(shard.inputs["nodes"].values.min(initial=0) < 0 for shard in corpus.shards)

        def table_of(source: Any, present: np.ndarray, full: bool) -> WeightTable:
            shape = len(present), labels
            table = full_table(present, labels) if full else count_pairs(corpus, source, shape)
            if self.min_count > 0 or signed:
                sums = values_at(count_pairs(corpus, source, shape, by_value=True), table.keys())
                table = table.where(sums >= self.min_count)
            return table.with_values(np.zeros(table.size))

        def previous(shard: Shard) -> Rows:
            return Rows.one_each(shard.history(labels, 1))

        return {
            "nodes": table_of(
                "nodes", frequent_attributes(corpus, "nodes", len(corpus.names.nodes), 1), self.all_states
            ),
            "pairs": table_of(previous, np.ones(labels, bool), self.all_transitions),
        }

    def model(self, corpus: EncodedCorpus, tables: Tables, record: Record) -> CRFModel:
        return CRFModel(corpus.features, corpus.names, tables, record)


def train_as_crfsuite(
    names: Names,
    shard: Shard,
    solver: str,
    parameters: dict[str, Any],
    n_jobs: int | None,
    on_start: Callable[[Solving], None],
    on_step: Callable[[Solving], None],
) -> CRFModel:
    """Train with CRFsuite's `parameters`, calling `on_start` before the first iteration and `on_step` after each."""
    recipe = CRFsuiteRecipe(
        c1=parameters.get("c1", 0.0),
        c2=parameters.get("c2", 0.0),
        min_count=parameters["feature.minfreq"],
        all_states=parameters["feature.possible_states"],
        all_transitions=parameters["feature.possible_transitions"],
    )
    delta, started = max(parameters.get("delta", 0.0), LEAST_SGD_DELTA if solver == "sgd" else 0.0), list[Solving]()

    def watch(solving: Solving) -> None:
        started.append(solving)
        on_start(solving)

    def callback(step: Step) -> bool:
        on_step(started[0])
        # CRFsuite's SGD stops when ten passes gain little, however far it then is from the optimum.
        recent = [each.objective for each in started[0].run.history[-11:]]
        return solver == "sgd" and len(recent) > 10 and np.ptp(recent).item() < delta * step.objective

    limit = parameters["max_iterations"] if parameters["max_iterations"] > 0 else UNLIMITED
    # CRFsuite does not warn when it reaches its limit of iterations.
    options = Options(solver=solver, max_iter=limit, tol=delta, n_jobs=n_jobs, callback=callback, warn=lambda _: None)
    model = train(recipe, EncodedCorpus(Items(), names, [shard]), options, watch=watch).model
    assert isinstance(model, CRFModel)
    return model
