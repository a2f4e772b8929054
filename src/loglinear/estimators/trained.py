"""Estimators whose weights come from a solver: encode, lay out the weights, solve, keep a model."""

import math
import numbers
import sys
import warnings
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from loglinear.estimators.base import Estimator
from loglinear.estimators.corpus import Corpus, Labelled, read_against, read_corpus
from loglinear.estimators.patterns import carried, with_ties
from loglinear.features.base import Features
from loglinear.features.registry import specified
from loglinear.kernels.threads import Threads
from loglinear.models.base import Model
from loglinear.objectives.objective import Objective
from loglinear.objectives.shard import Shard
from loglinear.solvers.driver import Run, Step, checked, solve
from loglinear.solvers.problem import Anchor, Problem
from loglinear.weights.layout import Layout, Tables


def check_number(name: str, value: Any, least: float = 0, whole: bool = False) -> None:
    if not isinstance(value, numbers.Integral if whole else numbers.Real) or not least <= value < math.inf:
        raise ValueError(f"{name} must be a {'whole ' * whole}number of at least {least}, not {value!r}")


class Trained(Estimator):
    """A subclass says how its data is read, which weights it has, and what its objective is."""

    _name: ClassVar[str]  # under which features suggest a penalty
    c1: Any
    c2: Any
    solver: str
    max_iter: int | None
    tol: float
    class_weight: Any
    warm_start: bool
    patience: int
    callback: Callable[[Step], bool | None] | None
    learning_rate: Any
    line_search: str
    prior: str
    n_jobs: int | None
    random_state: Any
    verbose: bool
    buckets: int | None = None
    _order = 0

    def _labelled(self, X: Any, y: Any, sample_weight: Any, features: Features) -> Iterable[Labelled]:
        raise NotImplementedError

    def _tables(self, corpus: Corpus) -> Tables:
        """The weights that the data calls for, all zero."""
        raise NotImplementedError

    def _layout(self, corpus: Corpus, tables: Tables, owners: np.ndarray | None) -> Layout:
        raise NotImplementedError

    def _objective(self, corpus: Corpus, layout: Layout, threads: Threads) -> Objective:
        raise NotImplementedError

    def _new_model(self, corpus: Corpus, tables: Tables, record: dict[str, Any]) -> Model:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None, dev: tuple[Any, Any] | None = None) -> Self:
        """Find the weights that minimise Σ sample_weight · NLL + c1 ‖w‖₁ + c2 ‖w‖².

        With `dev=(X, y)`, stop once `patience` iterations have not lowered the error there, and keep the best
        weights. After a KeyboardInterrupt the estimator has the weights that had been reached.
        """
        previous = self.__dict__.get("model_") if self.warm_start else None
        self.__dict__.pop("_curvature_", None)
        return self._fit(self._read(X, y, sample_weight, previous), previous, dev)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from more data without the earlier data, adding any new features and labels.

        The earlier data is stood in for by a quadratic around the present weights (online Laplace), so the
        result is near that of one `fit` on everything, but not equal to it.
        """
        previous = self.__dict__.get("model_")
        known = [] if classes is None else np.asarray(classes).tolist()
        return self._fit(self._read(X, y, sample_weight, previous, known), previous, incremental=True)

    def _read(
        self, X: Any, y: Any, sample_weight: Any, previous: Model | None, classes: Iterable[Any] = ()
    ) -> Corpus:
        self._check_parameters()
        features = previous.features if previous else self._features()
        data = self._labelled(X, y, sample_weight, features)
        return read_corpus(features, data, self._order, previous, classes, self.buckets or 0)

    def _features(self) -> Features:
        return specified(self.features)

    def _check_parameters(self) -> None:
        self._penalties(None)
        check_number("tol", self.tol)
        check_number("patience", self.patience, 1, whole=True)
        check_number("buckets", self.buckets or 0, whole=True)
        check_number("max_iter", self.max_iter or 0, whole=True)
        if self.learning_rate != "auto":
            check_number("learning_rate", self.learning_rate, 1e-300)
        for name, options in (("prior", ("gaussian", "exponential")), ("line_search", ("wolfe", "golden"))):
            if getattr(self, name) not in options:
                raise ValueError(
                    f"{name} must be {options[0]!r} or {options[1]!r}, not {getattr(self, name)!r}"
                )

    def _penalties(self, features: Features | None) -> tuple[float, float]:
        c2 = self.c2
        if isinstance(c2, str) and c2 == "auto":
            c2 = (
                0.0
                if self.prior == "exponential"
                else features.penalties.get(self._name, 1.0)
                if features
                else 1.0
            )
        check_number("c1", self.c1)
        check_number("c2", c2)
        return float(self.c1), float(c2)

    def _class_weights(self, corpus: Corpus) -> np.ndarray | None:
        """The weight of each label."""
        if self.class_weight is None:
            return None
        labels = corpus.names.labels
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            totals = corpus.label_totals()
            return np.divide(
                totals.sum() / np.count_nonzero(totals), totals, out=np.ones(len(labels)), where=totals > 0
            )
        if not isinstance(self.class_weight, dict):
            raise ValueError(
                f"class_weight must be 'balanced' or a dict from labels to weights, not {self.class_weight!r}"
            )
        if (unknown := self.class_weight.keys() - set(labels)) and set(labels) - self.class_weight.keys():
            raise ValueError(
                f"class_weight names labels that the data does not have: {sorted(unknown, key=repr)}"
            )
        for label, weight in self.class_weight.items():
            check_number(f"class_weight[{label!r}]", weight, 1e-300 if self._name == "crf" else 0)
        return np.array([self.class_weight.get(label, 1.0) for label in labels], np.float64)

    def _problem(self, corpus: Corpus, threads: Threads, previous: Model | None = None) -> Problem:
        tables = self._tables(corpus)
        if previous:
            tables = carried(previous.tables, previous, corpus, tables)
        layout = self._layout(corpus, *with_ties(tables, corpus.features.ties(corpus.names)))
        return Problem(
            self._objective(corpus, layout, threads),
            *self._penalties(corpus.features),
            tol=self.tol,
            free=tables["bias"].size if "bias" in tables else 0,
            random_state=self.random_state,
            learning_rate=None if self.learning_rate == "auto" else self.learning_rate,
            line_search=self.line_search,
            nonnegative=self.prior == "exponential",
        )

    def _fit(
        self,
        corpus: Corpus,
        previous: Model | None,
        dev: tuple[Any, Any] | None = None,
        incremental: bool = False,
    ) -> Self:
        with Threads(self.n_jobs) as threads:
            problem = self._problem(corpus, threads, previous)
            layout = problem.objective.layout
            run = Run(layout.weights())
            if incremental and previous:
                problem.anchor = self._anchor(problem, run.weights, previous, corpus)
            name = checked("lbfgs" if incremental else self._solver_name(), problem)
            dev_error = None
            if dev is not None:
                held_out = read_against(corpus, self._labelled(*dev, None, corpus.features))
                dev_error = self._objective(held_out, layout, threads).error_rate
            try:
                solve(name, problem, run, self.max_iter, self._on_step, dev_error, self.patience)
            except KeyboardInterrupt:
                if run.history:
                    self._keep(corpus, layout, run, name)
                raise
            self._after_solving(problem, run, corpus)
            if incremental:
                curvature = problem.objective.evaluate(run.weights, diagonal=True).diagonal
                self._curvature_ = layout.filled(
                    curvature + (problem.anchor.curvature if problem.anchor else 0)
                )  # type: ignore[operator]
            del problem
        self._keep(corpus, layout, run, name, prune=not incremental)
        if run.reason in ("max_iter", "stalled"):
            advice = (
                "raise max_iter" if run.reason == "max_iter" else "scale the feature values, or add a penalty"
            )
            message = f"{name} stopped after {run.iterations} iterations, before converging; {advice}"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def _solver_name(self) -> str:
        return self.solver

    def _after_solving(self, problem: Problem, run: Run, corpus: Corpus) -> None:
        """A chance to learn more from the data, which is about to be dropped."""

    def _anchor(self, problem: Problem, weights: np.ndarray, previous: Model, corpus: Corpus) -> Anchor:
        layout = problem.objective.layout
        known = carried(
            self.__dict__.get("_curvature_", {}), previous, corpus, layout.filled(np.zeros(layout.size))
        )
        # At the earlier optimum, the earlier data's slope just balanced that of the penalties.
        slope = -problem.per_weight(2 * problem.c2) * weights - problem.per_weight(problem.c1) * np.sign(
            weights
        )
        return Anchor(weights, slope, layout.weights(known))

    def _keep(self, corpus: Corpus, layout: Layout, run: Run, solver: str, prune: bool = True) -> None:
        c1, c2 = self._penalties(corpus.features)
        facts = {"objective": run.value, "n_iter": run.iterations, "converged": run.reason == "converged"}
        record = self._record(**facts, n_weights=layout.size, solver=solver, c1=c1, c2=c2)
        model = self._new_model(corpus, layout.filled(run.weights), record)
        self._adopt(model.pruned() if prune and layout.owners is None else model)
        self.history_ = run.history

    def _on_step(self, step: Step) -> bool | None:
        if self.verbose:
            dev = "" if step.dev_error is None else f"  dev error {step.dev_error:.4%}"
            print(
                f"iteration {step.iteration:4}  objective {step.objective:.6f}  {step.seconds:.2f} s{dev}",
                file=sys.stderr,
            )
        return bool(self.callback and self.callback(step))


def dense_inputs(shard: Shard) -> set[str]:
    return {name for name, part in shard.inputs.items() if isinstance(part, np.ndarray)}
