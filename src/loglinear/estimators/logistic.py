"""Logistic regression."""

import math
import warnings
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from loglinear.estimators.base import check_number, read_only
from loglinear.estimators.classifier import TrainedClassifier
from loglinear.explain.listing import Listing
from loglinear.explain.summary import summary
from loglinear.features.base import Features, Names
from loglinear.features.matrix import Matrix
from loglinear.kernels.threads import Threads
from loglinear.models.base import Model
from loglinear.models.classifier import Classifier
from loglinear.models.labels import plain_label
from loglinear.solvers.driver import Run
from loglinear.solvers.problem import Problem
from loglinear.training.encoding import Corpus
from loglinear.training.statistics import is_separated, statistics
from loglinear.weights.layout import Tables
from loglinear.weights.table import Table


class SeparationWarning(ConvergenceWarning):
    """Some features tell some classes apart without error, so an unpenalised fit has no finite optimum.

    >>> import warnings, loglinear as ll
    >>> warnings.simplefilter("error", ll.SeparationWarning)
    """


@dataclass(eq=False, repr=False)
class LogisticRegression(TrainedClassifier):
    """Binary or multinomial logistic regression, with scikit-learn's parameters and attributes.

    It minimises Σ NLL + (l1_ratio ‖w‖₁ + (1 − l1_ratio) ‖w‖² / 2) / C. `C=math.inf` is no penalty, and "auto" is
    1 unless `features` suggests another. X is an array, a sparse matrix, a data frame, or what `features` reads.

    >>> import loglinear as ll
    >>> model = ll.LogisticRegression().fit([[1.0], [2.0], [4.0], [5.0]], ["low", "low", "high", "high"])
    >>> model.predict([[4.5]]).tolist(), model.coef_.shape
    (['high'], (1, 1))
    """

    C: float | str = "auto"
    l1_ratio: float = 0.0
    fit_intercept: bool = True
    class_weight: Any = None
    features: Any = None
    _: KW_ONLY
    solver: str = "auto"

    def _penalties(self, features: Features | None) -> tuple[float, float]:
        if isinstance(self.C, str) and self.C == "auto":
            strength = 2 * (features.penalties if features else {}).get(self._name, 0.5)
        else:
            check_number("C", 1 if math.inf == self.C else self.C, 1e-300)
            strength = 1 / float(self.C)
        check_number("l1_ratio", self.l1_ratio, most=1)
        return self.l1_ratio * strength, (1 - self.l1_ratio) * strength / 2

    def set_penalties(self, c1: float, c2: float) -> Self:
        """Set `C` and `l1_ratio` to give these L1 and L2 penalties."""
        strength = c1 + 2 * c2
        return self.set_params(C=1 / strength if strength else math.inf, l1_ratio=c1 / (strength or 1))

    def _is_binary(self, corpus: Corpus) -> bool:
        return len(corpus.names.labels) == 2 and not corpus.features.ties(corpus.names)

    def _problem(self, corpus: Corpus, threads: Threads, previous: Model | None = None) -> Problem:
        problem = super()._problem(corpus, threads, previous)
        if self.tol is None and not problem.c1 and not problem.c2 and self.solver in ("auto", "newton"):
            problem.tol = 1e-10  # The coefficients themselves are what is wanted.
        return problem

    def _after_solving(self, problem: Problem, run: Run, corpus: Corpus) -> dict[str, Any]:
        if problem.c1 or problem.c2 or problem.anchor or not corpus.is_local:
            return {}
        if is_separated(problem, run.weights):
            message = "perfect separation: the features tell some classes apart without error, so the unpenalised "
            warnings.warn(message + "coefficients grow without bound; use a finite C", SeparationWarning, stacklevel=4)
            run.reason = "separated"
            return {"separated": True}
        return {"statistics": statistics(problem, run.weights, corpus)}

    def _new_model(self, corpus: Corpus, tables: Tables, record: dict[str, Any]) -> Classifier:
        labels = len(corpus.names.labels)
        # What is added to every class changes no probability; as in scikit-learn, it is taken to be nothing.
        if labels > 2 and not corpus.features.ties(corpus.names):
            for name in tables.keys() & {"bias"} if record["c1"] or record["c2"] else tables:
                if not np.any(np.diff(tables[name].starts) % labels):
                    rows = tables[name].values.reshape(-1, labels)
                    tables[name] = replace(tables[name], values=(rows - rows.mean(axis=1, keepdims=True)).reshape(-1))
        return super()._new_model(corpus, tables, record)

    def _adopt(self, model: Model) -> Self:
        super()._adopt(model)
        self.n_iter_ = np.array([model.record.get("n_iter", 0)])
        return self

    def _by_class(self, *names: str) -> np.ndarray:
        weights = np.vstack([self._model.dense(name) for name in names]).T
        return read_only(np.diff(weights, axis=0) if len(weights) == 2 else weights)

    @property
    def coef_(self) -> np.ndarray:
        """(classes, features), or one row for two classes. `get_feature_names_out` names the columns."""
        return self._by_class("matrix", "nodes")

    @property
    def intercept_(self) -> np.ndarray:
        """The constant term for each row of `coef_`."""
        return self._by_class("bias")[:, 0]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The name of each column of `coef_`."""
        return np.array(self._model.features.column_names() + self._model.names.nodes.names(), object)

    def summary(self, level: float = 0.95) -> Listing:
        """Coefficients, odds ratios, standard errors, z, p and intervals of an unpenalised fit (`C=math.inf`).

        Each class is set against the first, and each category against its first level.

        >>> import math, loglinear as ll
        >>> model = ll.LogisticRegression(C=math.inf).fit([[0], [0], [0], [1], [1], [1]], [0, 0, 1, 0, 1, 1])
        >>> table = model.summary()
        >>> table["term"], table["odds_ratio"].round(3).tolist()
        (['intercept', 'x0'], [0.5, 4.0])
        """
        return summary(self._model, level)

    @classmethod
    def from_coefficients(cls, coef: Any, intercept: Any = 0.0, classes: Any = None) -> Self:
        """A model with given weights, shaped as `coef_` and `intercept_` are.

        >>> import loglinear as ll
        >>> ll.LogisticRegression.from_coefficients([2.0], -1.0).predict_proba([[0.5]]).tolist()
        [[0.5, 0.5]]
        """
        coef = np.array(coef, np.float64, ndmin=2)
        rows = np.column_stack([coef, np.broadcast_to(intercept, len(coef))])
        rows = np.vstack([np.zeros_like(rows), rows]) if len(rows) == 1 else rows
        labels = list(range(len(rows)) if classes is None else map(plain_label, classes))
        tables = {"matrix": Table.of_dense(rows.T[:-1]), "bias": Table.of_dense(rows.T[-1:])}
        return cls()._given(Classifier(Matrix(coef.shape[1]), Names.empty(labels), tables))
