"""Choosing the penalties by cross-validation, on data that is encoded once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from loglinear.errors import InputError, Setting, check_number
from loglinear.explain.listing import Listing
from loglinear.kernels.threads import Threads
from loglinear.solvers.stochastic import generator_of
from loglinear.training.corpus import Corpus
from loglinear.training.encoding import EncodedCorpus
from loglinear.training.fitting import Interrupted, train
from loglinear.training.options import Options
from loglinear.training.recipes.base import Fit, Recipe, SolverRecipe
from loglinear.training.recipes.extractor import ExtractorRecipe
from loglinear.training.solving import Solving

C2_GRID = (10, 3, 1, 0.3, 0.1, 0.03, 0.01)
_TOLERANCE = 1e-4  # close enough to rank penalties


class Tuning(NamedTuple):
    """The fit with the best penalties, and each pair's held-out scores. `best` is the chosen (c1, c2)."""

    fit: Fit
    scores: Listing
    best: tuple[float, float]


def tune(
    recipe: Recipe,
    corpus: Corpus,
    options: Options | None = None,
    c1: Sequence[float] | float | None = None,
    c2: Sequence[float] | float = C2_GRID,
    folds: int = 3,
) -> Tuning:
    """Cross-validate every pair of `c1` and `c2`, and train on all of the corpus with the best.

    Parameters
    ----------
    recipe, corpus, options
        As for `train`.
    c1, c2 : float or sequence of float
        The L1 and L2 penalties to try. `c1` defaults to the recipe's own.
    folds : int, default 3
        The number of folds.

    Returns
    -------
    Tuning
        Its best pair is the one that has the fewest errors, and among those the lowest loss.
    """
    options = options or Options()
    if isinstance(recipe, ExtractorRecipe):
        try:
            tuning = tune(recipe.tagger, recipe.training_corpus(corpus), options, c1, c2, folds)
        except Interrupted as stop:
            raise Interrupted(recipe.with_tokenizer(stop.fit)) from None
        return tuning._replace(fit=recipe.with_tokenizer(tuning.fit))
    if not isinstance(recipe, SolverRecipe):
        raise InputError(
            Setting("tune"), f" does not apply to {recipe.record().estimator}, which is fitted by counting"
        )
    grid = [np.ravel(each).tolist() for each in (recipe.penalties(None)[0] if c1 is None else c1, c2)]
    for name, values in zip(("c1", "c2"), grid, strict=True):
        for value in values:
            check_number(name, value)
    # The path goes from the strongest penalty down, so that each optimum is a good start for the next.
    path = [(float(a), float(b)) for a in sorted(grid[0], reverse=True) for b in sorted(grid[1], reverse=True)]
    if not path:
        raise InputError(Setting("c1"), " and ", Setting("c2"), " must each list at least one value")
    encoded = recipe.encode(corpus, options, None, ())
    error, loss = _cross_validate(recipe, encoded, options, path, folds)
    best, (c1s, c2s) = path[np.lexsort((loss, error.round(12)))[0]], np.array(path).T
    scores = Listing({"c1": c1s, "c2": c2s, "error": error, "loss": loss}, best=best)
    return Tuning(train(recipe.with_penalties(*best), encoded, options), scores, best)


def _cross_validate(
    recipe: SolverRecipe, corpus: EncodedCorpus, options: Options, path: list[tuple[float, float]], folds: int
) -> np.ndarray:
    """The held-out error rate, and the mean loss of a label, at each pair of penalties."""
    if not corpus.is_local:
        raise InputError(Setting("tune"), " works in one process; tune on a sample, and then fit on the cluster")
    examples = sum(len(shard.weights) for shard in corpus.shards)
    check_number("cv", folds, 2, examples, whole=True)
    fold_of = generator_of(options.random_state).permutation(examples) % folds
    options = replace(options, tol=options.tol or _TOLERANCE, checkpoint=None)
    totals, weight = np.zeros((len(path), 2)), 0.0
    with Threads(options.n_jobs) as threads:
        for fold in range(folds):
            training, held_out = corpus.subset(fold_of != fold), corpus.subset(fold_of == fold)
            if not training.shards or not held_out.shards:
                continue
            solving = Solving(recipe, training, options, threads)
            test = recipe.objective(held_out, threads, solving.layout, solving.class_weights)
            weight += test.total_weight
            for row, penalties in zip(totals, path, strict=True):
                weights = solving.solve_with_penalties(*penalties)
                row += test.error_rate(weights) * test.total_weight, test.evaluate(weights).loss
    if not weight:
        raise ValueError("there are too few labelled examples to cross-validate")
    return (totals / weight).T
