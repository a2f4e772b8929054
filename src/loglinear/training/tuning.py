"""Choosing the penalties by cross-validation, on data that is encoded once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from loglinear.chain.likely_spans import check_threshold
from loglinear.errors import InputError, Setting, check_number
from loglinear.explain.listing import Listing
from loglinear.kernels.threads import Threads
from loglinear.solvers.stochastic import generator_of
from loglinear.training.corpus import Corpus
from loglinear.training.encoding import EncodedCorpus
from loglinear.training.fitting import Interrupted, train
from loglinear.training.held_out_spans import HeldOutSpans, span_error
from loglinear.training.options import Options
from loglinear.training.recipes.base import Fit, Recipe, SolverRecipe
from loglinear.training.recipes.extractor import ExtractorRecipe
from loglinear.training.recipes.tagger import TaggerRecipe
from loglinear.training.solving import Solving

C2_GRID = (10, 3, 1, 0.3, 0.1, 0.03, 0.01)
THRESHOLD_GRID = tuple(step / 20 for step in range(2, 17))
_TOLERANCE = 1e-4  # close enough to rank penalties


class Tuning(NamedTuple):
    """The fit with the best settings, each pair of penalties' held-out scores, and the recipe of those settings."""

    fit: Fit
    scores: Listing
    recipe: SolverRecipe

    @property
    def best(self) -> tuple[float, float]:
        """The chosen (c1, c2)."""
        return self.recipe.penalties(None)


def tune(
    recipe: Recipe,
    corpus: Corpus,
    options: Options | None = None,
    c1: Sequence[float] | float | None = None,
    c2: Sequence[float] | float = C2_GRID,
    folds: int = 3,
    threshold: Sequence[float] | str | None = None,
) -> Tuning:
    """Cross-validate every pair of `c1` and `c2`, and train on all of the corpus with the best.

    The best pair has the lowest error, which for spans is 1 − F1, and then the lowest loss. `c1` defaults to the
    recipe's own. `threshold` lists the thresholds of spans' probabilities to choose from, or is "auto" for a grid.
    """
    options = options or Options()
    if isinstance(recipe, ExtractorRecipe):
        recipe, corpus = recipe.prepared(corpus, options)
        try:
            tuning = tune(recipe.tagger, corpus, options, c1, c2, folds, threshold)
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
    if corpus.teacher is not None:
        raise InputError(Setting("tune"), " would be judged on the labels of ", Setting("teacher"), "; use one of them")
    thresholds = _thresholds(threshold)
    encoded = recipe.encode(corpus, options, None, ())
    if thresholds and not (recipe.marks_spans(encoded) and "O" in encoded.labels):
        raise InputError(Setting("threshold"), " can be chosen only for labels that mark spans, as B-PER and O do")
    recipe = recipe.with_fixed_margin(encoded.features)
    errors, loss = _cross_validate(recipe, encoded, options, path, folds, thresholds)
    error, (c1s, c2s) = errors.min(axis=1), np.array(path).T
    row = np.lexsort((loss, error.round(12)))[0]
    scores = Listing({"c1": c1s, "c2": c2s, "error": error, "loss": loss}, best=path[row])
    recipe = recipe.with_penalties(*path[row])
    if thresholds and isinstance(recipe, TaggerRecipe):
        scores["threshold"] = np.array(thresholds)[errors.round(12).argmin(axis=1)]
        recipe = replace(recipe, threshold=float(scores["threshold"][row]))
    return Tuning(train(recipe, encoded, options), scores, recipe)


def _thresholds(given: Sequence[float] | str | None) -> list[float]:
    """The thresholds to try, from the nearest to a half, so that a tie goes to that."""
    if given is None:
        return []
    thresholds = THRESHOLD_GRID if isinstance(given, str) and given == "auto" else np.ravel(given).tolist()
    for threshold in thresholds:
        check_threshold(threshold)
    return sorted(thresholds, key=lambda threshold: abs(threshold - 0.5))


def _cross_validate(
    recipe: SolverRecipe,
    corpus: EncodedCorpus,
    options: Options,
    path: list[tuple[float, float]],
    folds: int,
    thresholds: list[float],
) -> tuple[np.ndarray, np.ndarray]:
    """The held-out error by [pair of penalties, threshold], and each pair's loss for each label."""
    if not corpus.is_local:
        raise InputError(Setting("tune"), " works in one process; tune on a sample, and then fit on the cluster")
    examples = sum(len(shard.weights) for shard in corpus.shards)
    check_number("cv", folds, 2, examples, whole=True)
    groups = np.arange(examples)
    if corpus.documents is not None and len(np.unique(corpus.documents)) >= folds:
        groups = np.unique(corpus.documents, return_inverse=True)[1]
    fold_of = (generator_of(options.random_state).permutation(groups.max() + 1) % folds)[groups]
    options = replace(options, tol=options.tol or _TOLERANCE, checkpoint=None)
    totals, weight = np.zeros((len(path), 2)), 0.0
    by_spans, span_counts = recipe.marks_spans(corpus), np.zeros((len(path), len(thresholds) or 1, 3))
    with Threads(options.n_jobs) as threads:
        for fold in range(folds):
            training, held_out = corpus.subset(fold_of != fold), corpus.subset(fold_of == fold)
            if not training.shards or not held_out.shards:
                continue
            solving = Solving(recipe, training, options, threads)
            test = recipe.objective(held_out, threads, solving.layout, solving.class_weights)
            weight += test.total_weight
            spans = HeldOutSpans(held_out, threads) if by_spans else None
            for row, penalties in enumerate(path):
                weights = solving.solve_with_penalties(*penalties)
                totals[row, 1] += test.evaluate(weights).loss
                if spans:
                    span_counts[row] += spans.counts(solving.model_of(weights), thresholds)
                else:
                    totals[row, 0] += test.error_rate(weights) * test.total_weight
    if not weight:
        raise ValueError("there are too few labelled examples to cross-validate")
    return span_error(span_counts) if by_spans else totals[:, :1] / weight, totals[:, 1] / weight
