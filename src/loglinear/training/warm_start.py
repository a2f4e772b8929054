"""Telling whether a warm start was given its model's own training data again."""

import math

import numpy as np

from loglinear.models.base import Model
from loglinear.solvers.problem import Problem
from loglinear.training.encoding import Corpus
from loglinear.training.sparsity import frequent


def covers_earlier_data(corpus: Corpus, previous: Model, problem: Problem) -> bool:
    """Whether the corpus could hold all that `previous` learnt from, so that a fit to it alone forgets nothing.

    It must be as large, and show every attribute that the model has a weight for.
    """
    for name, part in corpus.shards[0].inputs.items():
        if name in previous.tables and not isinstance(part, np.ndarray):
            table, height = previous.tables[name], problem.objective.layout.tables[name].shape[0]
            if not frequent(corpus, name, height, 1)[table.attributes()[table.values != 0]].all():
                return False
    record = previous.record
    if "n_rows" in record:
        return problem.objective.rows >= record["n_rows"]
    if "objective" not in record or record.get("solver") == "perceptron":
        return True
    # Format version 1 did not record the size of the data, but the same data gives the same loss.
    weights = problem.objective.layout.weights()
    penalised = weights[: problem.penalised]
    penalty = record["c1"] * np.abs(penalised).sum() + record["c2"] * (penalised @ penalised)
    return math.isclose(problem.objective.evaluate(weights).loss + penalty, record["objective"], rel_tol=1e-3)
