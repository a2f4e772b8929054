"""Comparing models or solvers on the same data."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from loglinear.errors import InputError
from loglinear.explain.listing import Listing
from loglinear.files import FilePath
from loglinear.formats.datasets import Dataset, naming_places, read_dataset
from loglinear.formats.plausibility import check_plausible
from loglinear.registry import MODELS, imported
from loglinear.tasks.evaluating import evaluate_dataset
from loglinear.tasks.file_layout import reading_for_training
from loglinear.tasks.options import CompareOptions, ReadingOptions, TrainOptions
from loglinear.tasks.recipes import is_classifier, model_names, new_recipe
from loglinear.tasks.score_tables import headline
from loglinear.tasks.supplements import supplements_for
from loglinear.tasks.training import Progress
from loglinear.training import Fit, Options, train
from loglinear.training.recipes.base import CountingRecipe, Recipe

_MAX_ITER = 500


class Comparison(NamedTuple):
    """A row of times and scores for each entrant, its fit, and the errors of those that could not take the data."""

    scores: Listing
    fits: dict[str, Fit]
    failures: list[InputError]


def compare_on_files(
    paths: Sequence[FilePath],
    entrants: CompareOptions = CompareOptions(),
    options: TrainOptions = TrainOptions(),
    reading: ReadingOptions = ReadingOptions(),
    *,
    progress: Progress | None = None,
) -> Comparison:
    """Train several models, or one model by several solvers, and score each, as `loglinear compare` does.

    Parameters
    ----------
    paths : list of paths
        The labelled files. A fifth of their data is held out, unless `entrants.test` names a file to score on.
    entrants : CompareOptions
        The models and solvers. The default is every model that suits the data.
    options : TrainOptions
        The features and parameters of every entrant that is trained by a solver.
    reading : ReadingOptions
        How to read the files.
    progress : callable, optional
        Called with each iteration's `Step`.
    """
    of_one_fit = "model", "solver", "dev", "tune", "holdout", "cv", "warm_start", "scheduler", "checkpoint"
    options.refuse(of_one_fit, "does not apply to a comparison")
    classifies = [is_classifier(name) for name in entrants.models or ()]
    data = read_dataset(paths, reading_for_training(paths[0], reading, options, classifies[0] if classifies else None))
    check_plausible(data)
    recipes = _recipes(data, entrants, options)
    seed = options.random_state
    kept, test = (data, read_dataset([entrants.test], data.reading)) if entrants.test else data.holdout(0.2, seed)
    rows, fits, failures = [], {}, []
    sample = kept.take(np.arange(0, len(kept), 1 + len(kept) // 50))
    for name, (recipe, own) in recipes.items():
        training = replace(own, callback=progress, warn=lambda _: None)  # The scores say which fits converged.
        corpus_of = supplements_for(recipe, data, options).corpus_of
        with suppress(ValueError):  # A short fit loads compiled code, so that the first entrant is not charged for it.
            train(recipe, corpus_of(sample), replace(training, max_iter=2))
        started = time.perf_counter()
        try:
            with naming_places(kept.where):
                fit = fits[name] = train(recipe, corpus_of(kept), training)
        except ValueError as error:
            failures.append(InputError(f"{name}: ", error))
            continue
        record = fit.model.record
        facts = {"name": name, "seconds": time.perf_counter() - started, "iterations": record.n_iter}
        counts_mistakes = record.solver == "perceptron"
        facts |= {"objective": None if counts_mistakes else record.objective, "converged": record.converged}
        scores = headline(evaluate_dataset(fit.model, test).scores)
        rows.append(facts | {key: scores[key] for key in ("accuracy", "f1") if key in scores})
    if not rows:
        raise failures[0]
    return Comparison(Listing({key: [row[key] for row in rows] for key in rows[0]}), fits, failures)


def _recipes(data: Dataset, entrants: CompareOptions, options: TrainOptions) -> dict[str, tuple[Recipe, Options]]:
    models = entrants.models or model_names(data.reading.task)[: 1 if entrants.solvers else None]
    by_counting = [name for name in models if issubclass(imported(MODELS[name].recipe), CountingRecipe)]
    if by_counting == models:
        reason = f"does not apply to {models[0]}, which is fitted by counting"
        entrants.refuse(["solvers"], reason)
        options.refuse([name for name in options.given() if name not in ("n_jobs", "random_state")], reason)
    recipes = {}
    for model in models:
        if model in by_counting:
            recipes[model] = new_recipe(data, TrainOptions(model=model))
            continue
        for solver in entrants.solvers or [""]:
            max_iter = _MAX_ITER if options.max_iter is None and solver != "perceptron" else options.max_iter
            own = replace(options, model=model, solver=solver or None, max_iter=max_iter)
            recipes[f"{model} {solver}".strip()] = new_recipe(data, own)
    return recipes
