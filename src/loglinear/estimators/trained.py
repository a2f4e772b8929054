"""Estimators whose weights come from a solver: encode, lay out the weights, solve, keep a model."""

import math
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from loglinear.estimators.base import Estimator, check_number
from loglinear.estimators.class_weights import label_weights
from loglinear.explain.listing import Listing
from loglinear.explain.weight_lists import weight_list
from loglinear.features.base import Features
from loglinear.features.registry import specified
from loglinear.kernels.memory import Spill
from loglinear.kernels.threads import Threads
from loglinear.models.base import Model
from loglinear.objectives.objective import Objective
from loglinear.objectives.shard import Shard
from loglinear.solvers.driver import Run, Step, checked, solve
from loglinear.solvers.problem import Anchor, Problem
from loglinear.training.checkpoint import Checkpoint
from loglinear.training.encoding import Corpus, Labelled, read_against, read_corpus
from loglinear.training.given_weights import given_tables
from loglinear.training.sparsity import carried, require_room, with_ties
from loglinear.training.tuning import search
from loglinear.training.warm_start import covers_earlier_data
from loglinear.weights.layout import Layout, Tables

_SPILL_AFTER = 1 << 26  # bytes


class _Leading(Estimator):
    """Parameters that each subclass declares, in its own order."""

    solver: str
    class_weight: Any


@dataclass(eq=False, repr=False, kw_only=True)
class Trained(_Leading):
    """A subclass says how its data is read, which weights it has, and what its objective is."""

    max_iter: int | None = None
    tol: float | None = None
    n_jobs: int | None = -1
    random_state: Any = 0
    verbose: bool = False
    warm_start: bool | str = False
    patience: int = 20
    callback: Callable[[Step], bool | None] | None = None
    learning_rate: Any = "auto"
    line_search: str = "wolfe"
    prior: str = "gaussian"
    buckets: int | None = None
    spill: Any = "auto"
    checkpoint: Any = None

    _name: ClassVar[str]  # under which features suggest a penalty

    @property
    def _order(self) -> int:
        return 0

    def _labelled(self, X: Any, y: Any, sample_weight: Any, features: Features) -> Iterable[Labelled]:
        raise NotImplementedError

    def _tables(self, corpus: Corpus) -> Tables:
        """The weights that the data calls for, all zero."""
        raise NotImplementedError

    def _layout(self, corpus: Corpus, tables: Tables, owners: np.ndarray | None) -> Layout:
        raise NotImplementedError

    def _objective(self, corpus: Corpus, layout: Layout, threads: Threads, factors: np.ndarray | None) -> Objective:
        """`factors` are the weights of the labels."""
        raise NotImplementedError

    def _new_model(self, corpus: Corpus, tables: Tables, record: dict[str, Any]) -> Model:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None, dev: tuple[Any, Any] | None = None) -> Self:
        """Find the weights that minimise Σ sample_weight · NLL + c1 ‖w‖₁ + c2 ‖w‖².

        X and y may be iterators, which are read once, or Dask collections. With `dev=(X, y)`, stop once
        `patience` iterations have not lowered the error there, and keep the best weights. After a
        KeyboardInterrupt the estimator has the weights that had been reached.
        """
        if dev is not None and not isinstance(dev, Iterator) and (not isinstance(dev, Sequence) or len(dev) != 2):
            raise ValueError(f"dev must be (X, y), not {dev!r:.60}")
        previous = self.__dict__.get("model_") if self.warm_start else None
        self.__dict__.pop("_curvature_", None)
        return self._fit(self._read(X, y, sample_weight, previous), previous, dev)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from more data without the earlier data, adding any new features and labels.

        The earlier data is stood in for by a quadratic around the present weights (online Laplace), so a run of
        calls comes near one `fit` on everything. After `fit` or `load` the earlier data's curvature is not known;
        it is then estimated from the new data and the size of the earlier. The solver is L-BFGS.
        """
        previous = self.__dict__.get("model_")
        known = [] if classes is None else np.asarray(classes).tolist()
        return self._fit(self._read(X, y, sample_weight, previous, known), previous, incremental=True)

    def tune(
        self,
        X: Any,
        y: Any,
        c1: Sequence[float] | float | None = None,
        c2: Sequence[float] | float = (10, 3, 1, 0.3, 0.1, 0.03, 0.01),
        cv: int = 3,
        sample_weight: Any = None,
    ) -> Self:
        """Set the penalties to the pair with the fewest errors in cross-validation, and fit with them.

        The data is encoded once, and each fit starts from the one before. `c1` defaults to the present one alone.
        `tuning_` has each pair's error rate and loss.

        >>> import loglinear as ll
        >>> model = ll.MaxEntClassifier().tune([["a"], ["b"]] * 6, [0, 1] * 6, c2=[1, 0.1])
        >>> model.c2, model.tuning_["error"].tolist()
        (0.1, [0.0, 0.0])
        """
        corpus = self._read(X, y, sample_weight, None)
        grid = (np.ravel(each).tolist() for each in (self._penalties(None)[0] if c1 is None else c1, c2))
        self.tuning_ = search(self, corpus, *grid, folds=cv)  # type: ignore[misc]
        return self.set_penalties(*self.tuning_.best)._fit(corpus, None)  # type: ignore[attr-defined]

    def set_penalties(self, c1: float, c2: float) -> Self:
        """Set the L1 and L2 penalties, whatever this estimator calls them."""
        return self.set_params(c1=c1, c2=c2)

    @classmethod
    def from_weights(
        cls, weights: Any, labels: Sequence[Any], features: Any = None, transitions: Any = None, **parameters: Any
    ) -> Self:
        """A model with given weights, and no training.

        With `Functions`, `weights` has a number for each. Otherwise it maps (attribute, label) to a weight.
        `transitions` maps (previous label, label) to a weight, or is a matrix of them.

        >>> import loglinear as ll
        >>> crf = ll.CRF.from_weights({("wet", "rain"): 2.0}, ["sun", "rain"], transitions={("rain", "rain"): 1.0})
        >>> crf.predict([[["wet"], ["calm"]]])
        [['rain', 'rain']]
        """
        estimator = cls(features=features, **parameters)
        corpus, tables = given_tables(features, labels, estimator._order, weights, transitions)
        return estimator._given(estimator._new_model(corpus, tables, {"c1": math.nan, "c2": math.nan}))

    def feature_counts(self, X: Any, y: Any) -> Listing:
        """`weights()`, with each feature's count in the data: `observed`, and `expected` under the model.

        >>> import loglinear as ll
        >>> counts = ll.MaxEntClassifier(c2=0).fit([["a"]] * 4, [0, 0, 0, 1]).feature_counts([["a"]] * 4, [0, 0, 0, 1])
        >>> counts["observed"].tolist(), counts["expected"].round(4).tolist()
        ([3.0, 1.0], [3.0, 1.0])
        """
        model = self._model
        data = self._labelled(X, y, None, model.features)
        corpus = read_against(Corpus(model.features, model.names, []), data, strict=True)
        inputs = corpus.shards[0].inputs
        tables = {name: model.table(name) for name in inputs} | model.tables
        tables = self._completed(
            {name: tables[name] for name in tables if name in inputs or name not in ("nodes", "edges", "matrix")},
            corpus,
        )
        layout = self._layout(corpus, *with_ties(tables, model.features.ties(model.names)))
        objective = self._objective(corpus, layout, Threads(), None)
        objective.refine()
        observed = objective.observed()
        expected = observed + objective.evaluate(layout.weights()).gradient
        counts = {"observed": layout.filled(observed), "expected": layout.filled(expected)}
        return weight_list(replace(model, tables=layout.filled(layout.weights())), counts)

    def _completed(self, tables: Tables, corpus: Corpus) -> Tables:
        """Tables that came from elsewhere, in the form that the objective needs."""
        return tables

    def _read(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        previous: Model | None,
        classes: Iterable[Any] = (),
        *,
        watch: Callable[[Labelled], Labelled] | None = None,
    ) -> Corpus:
        self._check_parameters()
        features = previous.features if previous else specified(self.features)
        if hasattr(X, "to_delayed"):
            from loglinear.training.dask.corpus import read_on_cluster

            if watch:
                raise ValueError("a tag dictionary cannot be made on a cluster")
            return read_on_cluster(self, features, (X, y, sample_weight), previous)
        data = self._labelled(X, y, sample_weight, features)
        data = map(watch, data) if watch else data
        return read_corpus(
            features,
            data,
            self._order,
            previous,
            classes,
            self.buckets or 0,
            self._spill(),
            partial=self._name == "crf",
        )

    def _spill(self) -> Spill:
        if self.spill is None or self.spill == "auto":
            return Spill(None, _SPILL_AFTER if self.spill else math.inf)
        return Spill(self.spill)

    def _check_parameters(self) -> None:
        self._penalties(None)
        check_number("tol", self.tol or 0)
        check_number("patience", self.patience, 1, whole=True)
        check_number("buckets", self.buckets or 0, most=2**31 - 1, whole=True)
        check_number("max_iter", self.max_iter or 0, whole=True)
        if self.learning_rate != "auto":
            check_number("learning_rate", self.learning_rate, 1e-300)
        for name, options in (("prior", ("gaussian", "exponential")), ("line_search", ("wolfe", "golden"))):
            if getattr(self, name) not in options:
                raise ValueError(f"{name} must be {options[0]!r} or {options[1]!r}, not {getattr(self, name)!r}")

    def _penalties(self, features: Features | None) -> tuple[float, float]:
        c1, c2 = vars(self)["c1"], vars(self)["c2"]
        if isinstance(c2, str) and c2 == "auto":
            c2 = 0.0 if self.prior == "exponential" else features.penalties.get(self._name, 1.0) if features else 1.0
        check_number("c1", c1)
        check_number("c2", c2)
        return float(c1), float(c2)

    def _class_weights(self, corpus: Corpus) -> np.ndarray | None:
        return label_weights(self.class_weight, corpus, may_be_zero=self._name != "crf")

    def _problem(self, corpus: Corpus, threads: Threads, previous: Model | None = None) -> Problem:
        tables = self._tables(corpus)
        if previous:
            tables = self._completed(carried(previous.tables, previous, corpus, tables), corpus)
            tables = corpus.centring.centred_tables(tables)
        require_room(sum(table.size for table in tables.values()), threads.count)
        layout = self._layout(corpus, *with_ties(tables, corpus.features.ties(corpus.names)))
        return Problem(
            corpus.objective(self, layout, threads, self._class_weights(corpus)),
            *self._penalties(corpus.features),
            tol=self.tol,
            free=tables["bias"].size if "bias" in tables else 0,
            random_state=self.random_state,
            learning_rate=None if self.learning_rate == "auto" else self.learning_rate,
            line_search=self.line_search,
            nonnegative=self.prior == "exponential",
        )

    def _fit(
        self, corpus: Corpus, previous: Model | None, dev: tuple[Any, Any] | None = None, incremental: bool = False
    ) -> Self:
        with Threads(self.n_jobs) as threads:
            problem = self._problem(corpus, threads, previous)
            layout = problem.objective.layout
            run = Run(layout.weights())
            rows = problem.objective.rows
            adds_data = previous and self.warm_start == "auto" and not covers_earlier_data(corpus, previous, problem)
            if previous and (incremental or adds_data):
                earlier_rows, curvature = (
                    previous.record.get("n_rows", 0),
                    self._known_curvature(layout, previous, corpus),
                )
                problem.anchor, rows = Anchor.at(run.weights, problem, curvature, earlier_rows), rows + earlier_rows
            name = checked("lbfgs" if incremental or adds_data else self.solver, problem)
            dev_error = checkpoint = None
            if dev is not None:
                held_out = read_against(corpus, self._labelled(*dev, None, corpus.features))
                dev_error = self._objective(held_out, layout, threads, None).error_rate
            if self.checkpoint is not None:
                settings = self._record()["parameters"] | {"c1": problem.c1, "c2": problem.c2, "model": self._name}
                checkpoint = Checkpoint(self.checkpoint, corpus, settings, layout.size)
                run = checkpoint.resumed(run)

            def on_step(step: Step) -> bool:
                if checkpoint:
                    checkpoint.offer(run)
                return self._on_step(step)

            try:
                solve(name, problem, run, self.max_iter, on_step, dev_error, self.patience)
            except KeyboardInterrupt:
                if run.history:
                    self._keep(corpus, layout, run, {"solver": name, "n_rows": rows})
                raise
            facts = {"solver": name, "n_rows": rows} | self._after_solving(problem, run, corpus)
            if incremental:
                curvature = problem.objective.evaluate(run.weights, diagonal=True).diagonal
                self._curvature_ = layout.filled(curvature + (problem.anchor.curvature if problem.anchor else 0))
            del problem
        self._keep(corpus, layout, run, facts, prune=not incremental)
        if run.reason in ("max_iter", "stalled"):
            advice = "raise max_iter" if run.reason == "max_iter" else "scale the feature values, or add a penalty"
            message = f"{name} stopped after {run.iterations} iterations, before converging; {advice}"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def _after_solving(self, problem: Problem, run: Run, corpus: Corpus) -> dict[str, Any]:
        """More facts for the model's record, while the data is still there."""
        return {}

    def _known_curvature(self, layout: Layout, previous: Model, corpus: Corpus) -> np.ndarray | None:
        """What earlier calls of `partial_fit` left, for the present weights."""
        if "_curvature_" not in self.__dict__:
            return None
        known = carried(self._curvature_, previous, corpus, layout.filled(np.zeros(layout.size)))
        return np.abs(layout.weights(self._completed(known, corpus)))

    def _keep(self, corpus: Corpus, layout: Layout, run: Run, facts: dict[str, Any], prune: bool = True) -> None:
        c1, c2 = self._penalties(corpus.features)
        outcome = {"objective": run.value, "n_iter": run.iterations, "converged": run.reason == "converged"}
        record = self._record(**outcome, n_weights=layout.size, c1=c1, c2=c2, **facts)
        model = self._new_model(corpus, corpus.centring.original_tables(layout.filled(run.weights)), record)
        self._adopt(model.pruned() if prune and c1 and layout.owners is None else model)
        self.history_ = run.history

    def _on_step(self, step: Step) -> bool:
        if self.verbose:
            dev = "" if step.dev_error is None else f"  dev error {step.dev_error:.4%}"
            print(
                f"iteration {step.iteration:4}  objective {step.objective:.6f}  {step.seconds:.2f} s{dev}",
                file=sys.stderr,
            )
        return bool(self.callback and self.callback(step))


def dense_inputs(shard: Shard) -> set[str]:
    return {name for name, part in shard.inputs.items() if isinstance(part, np.ndarray)}
