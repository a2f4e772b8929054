"""Going on from an earlier model."""

import math
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from loglinear.models.base import FittedModel, Model
from loglinear.objectives.protocols import CorpusObjective
from loglinear.solvers.problem import Anchor, Problem
from loglinear.training.encoding import EncodedCorpus
from loglinear.training.recipes.base import SolverRecipe
from loglinear.training.sparsity import frequent_attributes, with_entries
from loglinear.weights.histories import renumber_histories
from loglinear.weights.layout import Tables
from loglinear.weights.specs import BLOCKS
from loglinear.weights.table import WeightTable


class WarmStart(NamedTuple):
    """An earlier model, and what a fit should do with it.

    With the mode "refit", its weights are only a starting point. With "update", a quadratic around them stands in for
    the earlier data, so that nothing is forgotten. "auto" refits if the corpus covers the earlier data, and otherwise
    updates. `curvature` is that of an earlier update's `Fit`, and `classes` are labels that the corpus may lack.
    """

    model: FittedModel | None
    mode: Literal["auto", "refit", "update"] = "auto"
    curvature: Tables | None = None
    classes: Iterable[Any] = ()

    @property
    def previous(self) -> Model | None:
        return self.model.linear_model if self.model else None


def copy_weights_into(tables: Tables, old: Tables, previous: Model, corpus: EncodedCorpus) -> Tables:
    """`tables` plus the weights of `old`, whose labels are numbered as in the `previous` model."""
    labels, before = len(corpus.names.labels), len(previous.states)
    position = {label: number for number, label in enumerate(corpus.names.labels)}
    new_numbers = np.array([position[label] for label in previous.states])
    out = dict(tables)
    for name, table in old.items():
        spec = BLOCKS[name]
        if spec.reads_input and name not in tables:
            continue
        rows, cells = table.attributes(), new_numbers[table.cells % before]
        if order := spec.history_order(table, before):
            histories = renumber_histories(spec.histories(rows, table.cells, before), order, new_numbers, labels)
            rows, cells = (rows, histories * labels + cells) if spec.history_in_cells else (histories, cells)
        new = tables.get(name) or WeightTable.full(np.zeros(corpus.table_shape(name)[0], bool), labels)
        out[name] = with_entries(new, rows, cells, table.values)
    return out


def anchor_at_start(
    start: WarmStart, recipe: SolverRecipe, corpus: EncodedCorpus, problem: Problem[CorpusObjective]
) -> Anchor:
    """The quadratic that stands in for the earlier data."""
    layout, previous, curvature = problem.objective.layout, start.previous, None
    assert previous is not None
    if start.curvature is not None:
        known = copy_weights_into(layout.filled(np.zeros(layout.size)), start.curvature, previous, corpus)
        curvature = np.abs(layout.weights(recipe.adapt_tables(known, corpus)))
    return Anchor.at(layout.weights(), problem, curvature, previous.record.n_rows or 0)


def covers_earlier_data(corpus: EncodedCorpus, previous: Model, problem: Problem[CorpusObjective]) -> bool:
    """Whether the corpus could hold all that `previous` learnt from, so that a fit to it alone forgets nothing.

    The corpus must be as large, and show every attribute that the model has a weight for.
    """
    layout, record = problem.objective.layout, previous.record
    for name in (corpus.shards[0].inputs.keys() - corpus.dense_inputs()) & previous.tables.keys():
        table, shown = previous.tables[name], frequent_attributes(corpus, name, layout.tables[name].shape[0], 1)
        if not shown[table.attributes()[table.values != 0]].all():
            return False
    if record.n_rows is not None:
        return problem.objective.rows >= record.n_rows
    if record.objective is None or record.solver == "perceptron":
        return True
    # Format version 1 did not record the size of the data, but the same data gives the same loss.
    penalised = layout.weights()[: problem.penalised]
    penalty = (record.c1 or 0) * np.abs(penalised).sum() + (record.c2 or 0) * (penalised @ penalised)
    return math.isclose(problem.objective.evaluate(layout.weights()).loss + penalty, record.objective, rel_tol=1e-3)
