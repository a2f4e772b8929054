"""The recipe of logistic regression: maximum entropy with an intercept, and one vector of weights for two classes."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from loglinear.errors import Separated, check_number
from loglinear.features.base import Features
from loglinear.models.classifier import Classifier
from loglinear.models.record import Record
from loglinear.objectives.protocols import CorpusObjective
from loglinear.solvers.driver import Run
from loglinear.solvers.problem import Problem, has_design
from loglinear.training.encoding import EncodedCorpus
from loglinear.training.options import Options
from loglinear.training.recipes.maxent import MaxEntRecipe
from loglinear.training.statistics import coefficient_statistics, is_separated
from loglinear.weights.layout import Tables
from loglinear.weights.specs import BLOCKS
from loglinear.weights.table import WeightTable


@dataclass(frozen=True, kw_only=True)
class LogisticRecipe(MaxEntRecipe):
    """Binary or multinomial logistic regression. `loglinear.LogisticRegression` describes the parameters."""

    C: float | str = "auto"
    l1_ratio: float = 0.0
    fit_intercept: bool = True
    # These parameters of maximum entropy cannot be set. `C` and `l1_ratio` take the place of the first two.
    c1: float = field(default=0.0, init=False)
    c2: float | str = field(default="auto", init=False)
    all_states: bool = field(default=True, init=False)
    min_count: float = field(default=1, init=False)

    name = "logistic"

    def penalties(self, features: Features | None, margin: float = 0) -> tuple[float, float]:
        if isinstance(self.C, str) and self.C == "auto":
            strength = 2 * (features.penalties if features else {}).get(self.penalty_key, 0.5)
        else:
            check_number("C", 1 if math.inf == self.C else self.C, 1e-300)
            strength = 1 / float(self.C)
        check_number("l1_ratio", self.l1_ratio, most=1)
        return self.l1_ratio * strength, (1 - self.l1_ratio) * strength / 2

    def with_penalties(self, c1: float, c2: float) -> Self:
        check_number("c1", c1)
        check_number("c2", c2)
        strength = c1 + 2 * c2
        return replace(self, C=1 / strength if strength else math.inf, l1_ratio=c1 / (strength or 1))

    def is_binary(self, corpus: EncodedCorpus) -> bool:
        return len(corpus.names.labels) == 2 and not corpus.features.ties(corpus.names)

    def adapt_tables(self, tables: Tables, corpus: EncodedCorpus) -> Tables:
        def against_first_class(table: WeightTable) -> WeightTable:
            signed = np.where(table.cells, table.values, -table.values)
            return WeightTable.of_entries(table.attributes(), np.ones(table.size), signed, table.shape)

        return {name: against_first_class(each) for name, each in tables.items()} if self.is_binary(corpus) else tables

    def tolerance(self, problem: Problem[CorpusObjective], options: Options) -> float | None:
        # Whoever fits with no penalty wants the coefficients themselves, to many places.
        is_exact = options.tol is None and not problem.c1 and not problem.c2 and options.solver in ("auto", "newton")
        return 1e-10 if is_exact else options.tol

    def examine(
        self, problem: Problem[CorpusObjective], run: Run, corpus: EncodedCorpus, options: Options
    ) -> dict[str, Any]:
        if problem.c1 or problem.c2 or problem.anchor or not has_design(problem):
            return {}
        if is_separated(problem, run.weights):
            cause = "perfect separation: the features tell some classes apart without error, so the unpenalised "
            options.warn(Separated(cause, "coefficients grow without bound"))
            run.reason = "separated"
            return {"separated": True}
        return {"statistics": coefficient_statistics(problem, run.weights, corpus)}

    def model(self, corpus: EncodedCorpus, tables: Tables, record: Record) -> Classifier:
        labels = len(corpus.names.labels)
        # Adding a constant to every class's weight changes no probability. As in scikit-learn, the mean is made zero.
        if labels > 2 and not corpus.features.ties(corpus.names):
            has_penalty = any(self.penalties(corpus.features))  # A penalty centres the weights that it applies to.
            for name, table in tables.items():
                if not (has_penalty and BLOCKS[name].penalised) and not np.any(np.diff(table.starts) % labels):
                    rows = table.values.reshape(-1, labels)
                    tables[name] = table.with_values((rows - rows.mean(axis=1, keepdims=True)).reshape(-1))
        return super().model(corpus, tables, record)
