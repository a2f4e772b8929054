"""A fit by a solver, from the encoded corpus to the model."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from loglinear.chain.schemes import SpanRules
from loglinear.errors import InputError, Setting, check_number, reading_data
from loglinear.kernels.threads import Threads
from loglinear.models.base import Model
from loglinear.models.record import Record
from loglinear.solvers.driver import Run, Step, choose_solver, solve
from loglinear.solvers.problem import Problem
from loglinear.training.checkpoint import Checkpoint
from loglinear.training.corpus import Corpus
from loglinear.training.encoding import EncodedCorpus, encode_held_out
from loglinear.training.held_out_spans import HeldOutSpans, span_error
from loglinear.training.options import Options
from loglinear.training.recipes.base import Fit, SolverRecipe
from loglinear.training.sparsity import require_room, with_ties
from loglinear.training.warm_start import WarmStart, anchor_at_start, copy_weights_into, covers_earlier_data
from loglinear.weights.layout import Tables

# With a margin, the later half of the iterations changes no F1 on development data.
_TOLERANCE_WITH_MARGIN, _ROWS_SOLVED_CLOSELY = 3e-3, 10_000


class Solving:
    """A fit in progress. Making it lays out the weights and builds the problem; `run` always has the latest weights."""

    def __init__(
        self,
        recipe: SolverRecipe,
        corpus: EncodedCorpus,
        options: Options,
        threads: Threads,
        start: WarmStart | None = None,
    ) -> None:
        self.recipe, self.corpus, self.options, self._threads = recipe, corpus, options, threads
        previous, tables = start.previous if start else None, recipe.tables(corpus)
        self.margin = recipe.margin_for(corpus.features, previous)
        if previous:
            trained = _scaled(previous.tables, _temperature(previous.record.margin or 0))
            tables = recipe.adapt_tables(copy_weights_into(tables, trained, previous, corpus), corpus)
            tables = corpus.centring.centred_tables(tables)
        require_room(sum(table.size for table in tables.values()), threads.count)
        self.layout = recipe.layout(corpus, *with_ties(tables, corpus.features.ties(corpus.names)))
        self.class_weights = _class_weights(recipe, corpus)
        if self.margin:  # A CRF's objective takes the logarithm of a label's weight for its margin.
            weights = np.ones(len(corpus.names.labels)) if self.class_weights is None else self.class_weights
            self.class_weights = np.clip(weights, 1e-50, 1e50) ** _temperature(self.margin) * math.exp(self.margin)
        # Without its features, which the corpus has, the recipe is small enough to send to a cluster.
        bare = replace(recipe, features=None)
        make_objective = functools.partial(bare.objective, layout=self.layout, class_weights=self.class_weights)
        self.problem = Problem(
            corpus.objective(make_objective, threads),
            *recipe.penalties(corpus.features, self.margin),
            free=self.layout.free,
            random_state=options.random_state,
            learning_rate=None if options.learning_rate == "auto" else float(options.learning_rate),
            line_search=options.line_search,
            nonnegative=recipe.prior == "exponential",
        )
        self.problem.tol = recipe.tolerance(self.problem, options)
        if self.problem.tol is None and self.margin and self.problem.objective.rows > _ROWS_SOLVED_CLOSELY:
            self.problem.tol = _TOLERANCE_WITH_MARGIN
        self.run, self._rows = Run(self.layout.weights()), self.problem.objective.rows
        self._is_update = bool(start and start.mode == "update")
        adds_data = (
            previous and start and start.mode == "auto" and not covers_earlier_data(corpus, previous, self.problem)
        )
        if start and previous and (self._is_update or adds_data):
            self.problem.anchor = anchor_at_start(start, recipe, corpus, self.problem)
            self._rows += previous.record.n_rows or 0
        self.solver = "lbfgs" if self._is_update or self.problem.anchor else options.solver

    def solve(self, dev: Corpus | None = None) -> None:
        """Run the solver until it stops."""
        options, dev_error, checkpoint = self.options, None, None
        self.solver = choose_solver(self.solver, self.problem)
        if dev:
            with reading_data("development"):
                held_out = encode_held_out(self.corpus, self.recipe.labelled(dev, self.corpus.features))
            dev_error = self._error_on(held_out)
        if options.checkpoint is not None:
            settings = {"c1": self.problem.c1, "c2": self.problem.c2, "model": self.recipe.name}
            settings = self.recipe.record(options).parameters | settings
            checkpoint = Checkpoint(options.checkpoint, self.corpus, settings, self.layout.size)
            self.run = checkpoint.resumed(self.run)

        def on_step(step: Step) -> bool:
            if checkpoint:
                checkpoint.save_if_due(self.run)
            return bool(options.callback and options.callback(step))

        solve(self.solver, self.problem, self.run, options.max_iter, on_step, dev_error, options.patience)

    def _error_on(self, held_out: EncodedCorpus) -> Callable[[np.ndarray], float]:
        """The function of the weights that development data should lower: 1 − span F1, or the share of wrong labels."""
        if not self.recipe.marks_spans(self.corpus):
            return self.recipe.objective(held_out, self._threads, self.layout).error_rate
        spans = HeldOutSpans(held_out, self._threads)
        return lambda weights: float(span_error(spans.counts(self.model_of(weights)))[0])

    def model_of(self, weights: np.ndarray, record: Record | None = None) -> Model:
        """The model that has these weights of the solver's."""
        tables = self.corpus.centring.original_tables(self.layout.filled(weights))
        return self.recipe.model(self.corpus, _scaled(tables, 1 / _temperature(self.margin)), record or Record())

    def solve_with_penalties(self, c1: float, c2: float) -> np.ndarray:
        """Solve again with other penalties, starting from the latest weights, and return the new ones."""
        self.problem.c1, self.problem.c2 = c1, c2
        self.solver = choose_solver(self.options.solver, self.problem)
        # The dual solver cannot take a warm start, and is quicker from zero than any other is with one.
        self.run = Run(self.run.weights * (self.solver != "dual"))
        self.solve()
        return self.run.weights

    def finish(self) -> Fit:
        """The fit, once the solver has stopped. The problem is dropped first, to make room for the model."""
        problem, curvature = self.problem, None
        facts = self.recipe.examine(problem, self.run, self.corpus, self.options)
        if self._is_update:
            diagonal = problem.objective.evaluate(self.run.weights, diagonal=True).diagonal
            curvature = self.layout.filled(diagonal + (problem.anchor.curvature if problem.anchor else 0))
        del problem, self.problem
        return self.fit_so_far(**facts)._replace(curvature=curvature)

    def fit_so_far(self, **facts: Any) -> Fit:
        """The model that has the latest weights."""
        run, (c1, c2) = self.run, self.recipe.penalties(self.corpus.features, self.margin)
        facts |= {"solver": self.solver, "objective": run.value, "converged": run.reason == "converged"}
        sizes = {"n_iter": run.iterations, "n_weights": self.layout.size, "n_rows": self._rows}
        record = self.recipe.record(self.options, c1=c1, c2=c2, margin=self.margin or None, **sizes, **facts)
        model = self.model_of(run.weights, record)
        # An update keeps its zero weights, since the curvature that it hands on is indexed like them.
        return Fit(model.pruned() if c1 and self.layout.owners is None and not self._is_update else model, run.history)


def _temperature(margin: float) -> float:
    """A margin inflates the weights. Dividing them by this keeps each best path, and calibrates the probabilities."""
    return 1 + margin / 5


def _scaled(tables: Tables, factor: float) -> Tables:
    return tables if factor == 1 else {name: table.with_values(table.values * factor) for name, table in tables.items()}


def _class_weights(recipe: SolverRecipe, corpus: EncodedCorpus) -> np.ndarray | None:
    """The weight of each of the corpus's states, which is that of its label."""
    given, labels, setting = recipe.class_weight, corpus.labels, Setting("class_weight")
    if given is None:
        return None
    if isinstance(given, str) and given == "balanced":
        totals = corpus.label_totals()
        weights = np.divide(totals.sum() / np.count_nonzero(totals), totals, out=np.ones(len(labels)), where=totals > 0)
        return weights[corpus.label_of_state]
    if not isinstance(given, Mapping):
        raise InputError(setting, f" must be 'balanced' or a dict from labels to weights, not {given!r}")
    rules = SpanRules(labels)  # The weight of a type of span is that of each of its labels.
    types = {label: rules.types[own] for label, own in zip(labels, rules.type_of.tolist(), strict=True) if own >= 0}
    given = {label: given[name] for label, name in types.items() if name in given} | dict(given)
    if (unknown := given.keys() - {*labels, *rules.types}) and set(labels) - given.keys():
        raise InputError(setting, f" names labels that the data does not have: {sorted(unknown, key=repr)}")
    for weight in given.values():
        check_number("class_weight", weight, recipe.least_class_weight)
    return np.array([given.get(label, 1.0) for label in labels], np.float64)[corpus.label_of_state]
