"""A fit by a solver, from the encoded corpus to the model."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from loglinear.errors import InputError, Setting, check_number, reading_dev_data
from loglinear.kernels.threads import Threads
from loglinear.solvers.driver import Run, Step, choose_solver, solve
from loglinear.solvers.problem import Problem
from loglinear.training.checkpoint import Checkpoint
from loglinear.training.corpus import Corpus
from loglinear.training.encoding import EncodedCorpus, encode_held_out
from loglinear.training.options import Options
from loglinear.training.recipes.base import Fit, SolverRecipe
from loglinear.training.sparsity import require_room, with_ties
from loglinear.training.warm_start import WarmStart, anchor_at_start, copy_weights_into, covers_earlier_data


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
        if previous:
            tables = recipe.adapt_tables(copy_weights_into(tables, previous.tables, previous, corpus), corpus)
            tables = corpus.centring.centred_tables(tables)
        require_room(sum(table.size for table in tables.values()), threads.count)
        self.layout = recipe.layout(corpus, *with_ties(tables, corpus.features.ties(corpus.names)))
        self.class_weights = _class_weights(recipe, corpus)
        # Without its features, which the corpus has, the recipe is small enough to send to a cluster.
        bare = replace(recipe, features=None)
        make_objective = functools.partial(bare.objective, layout=self.layout, class_weights=self.class_weights)
        self.problem = Problem(
            corpus.objective(make_objective, threads),
            *recipe.penalties(corpus.features),
            free=self.layout.free,
            random_state=options.random_state,
            learning_rate=None if options.learning_rate == "auto" else float(options.learning_rate),
            line_search=options.line_search,
            nonnegative=recipe.prior == "exponential",
        )
        self.problem.tol = recipe.tolerance(self.problem, options)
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
            with reading_dev_data():
                held_out = encode_held_out(self.corpus, self.recipe.labelled(dev, self.corpus.features))
            dev_error = self.recipe.objective(held_out, self._threads, self.layout).error_rate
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
        run, (c1, c2) = self.run, self.recipe.penalties(self.corpus.features)
        facts |= {"solver": self.solver, "objective": run.value, "converged": run.reason == "converged"}
        sizes = {"n_iter": run.iterations, "n_weights": self.layout.size, "n_rows": self._rows}
        record = self.recipe.record(self.options, c1=c1, c2=c2, **sizes, **facts)
        tables = self.corpus.centring.original_tables(self.layout.filled(run.weights))
        model = self.recipe.model(self.corpus, tables, record)
        # An update keeps its zero weights, since the curvature that it hands on is indexed like them.
        return Fit(model.pruned() if c1 and self.layout.owners is None and not self._is_update else model, run.history)


def _class_weights(recipe: SolverRecipe, corpus: EncodedCorpus) -> np.ndarray | None:
    """The weight of each of the corpus's labels."""
    given, labels, setting = recipe.class_weight, corpus.names.labels, Setting("class_weight")
    if given is None:
        return None
    if isinstance(given, str) and given == "balanced":
        totals = corpus.label_totals()
        return np.divide(totals.sum() / np.count_nonzero(totals), totals, out=np.ones(len(labels)), where=totals > 0)
    if not isinstance(given, Mapping):
        raise InputError(setting, f" must be 'balanced' or a dict from labels to weights, not {given!r}")
    if (unknown := given.keys() - set(labels)) and set(labels) - given.keys():
        raise InputError(setting, f" names labels that the data does not have: {sorted(unknown, key=repr)}")
    for weight in given.values():
        check_number("class_weight", weight, recipe.least_class_weight)
    return np.array([given.get(label, 1.0) for label in labels], np.float64)
