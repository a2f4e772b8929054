"""`train`, through which every model is fitted."""

from collections.abc import Callable

from loglinear.errors import InputError, NotConverged, Setting, reading_data
from loglinear.kernels.threads import Threads
from loglinear.training.corpus import Corpus
from loglinear.training.encoding import EncodedCorpus
from loglinear.training.options import Options
from loglinear.training.recipes.base import CountingRecipe, Fit, Recipe, SolverRecipe
from loglinear.training.recipes.extractor import ExtractorRecipe
from loglinear.training.recipes.tagger import TaggerRecipe
from loglinear.training.solving import Solving
from loglinear.training.teaching import with_predicted_labels
from loglinear.training.warm_start import WarmStart


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a fit that had begun. `fit` holds the weights that it had reached."""

    def __init__(self, fit: Fit) -> None:
        self.fit = fit


def train(
    recipe: Recipe,
    corpus: Corpus | EncodedCorpus,
    options: Options | None = None,
    *,
    start: WarmStart | None = None,
    dev: Corpus | None = None,
    watch: Callable[[Solving], None] | None = None,
) -> Fit:
    """Fit a model to a corpus.

    Parameters
    ----------
    recipe : Recipe
        What the model is, such as `CRFRecipe(c2=0.1)`. The recipes are in `loglinear.training.recipes`.
    corpus : Corpus
        The training data. A caller that has encoded it already may pass the `EncodedCorpus`.
    options : Options, optional
        How to find the weights.
    start : WarmStart, optional
        An earlier model to go on from.
    dev : Corpus, optional
        Development data. Training stops once its error has not fallen for `options.patience` iterations.
    watch : callable, optional
        Called before the first iteration with the `Solving`, which always has the present weights.

    Returns
    -------
    Fit
        The `model`, which predicts and saves, and the `history` of iterations.

    Examples
    --------
    >>> from loglinear.training import Corpus, train
    >>> from loglinear.training.recipes.crf import CRFRecipe
    >>> fit = train(CRFRecipe(c2=0.1), Corpus([["2", "eggs"]], [["QTY", "NAME"]]))
    >>> fit.model.predict([["3", "figs"]])
    [['QTY', 'NAME']]
    """
    options, previous = options or Options(), start.previous if start else None
    if isinstance(recipe, SolverRecipe):
        if isinstance(corpus, Corpus):
            if isinstance(recipe, TaggerRecipe):
                recipe, corpus = with_predicted_labels(recipe, corpus, options, train, is_warm_start=bool(previous))
            corpus = recipe.encode(corpus, options, previous, start.classes if start else ())
        with Threads(options.n_jobs) as threads:
            solving = Solving(recipe, corpus, options, threads, start)
            if watch:
                watch(solving)
            return _solve(solving, dev)
    assert isinstance(corpus, Corpus)
    if isinstance(recipe, ExtractorRecipe):
        recipe, corpus = recipe.prepared(corpus, options, start.model if start else None)
        with reading_data("development"):
            dev = dev and recipe.tokenised(dev)
        try:
            return recipe.with_tokenizer(train(recipe.tagger, corpus, options, start=start, dev=dev, watch=watch))
        except Interrupted as stop:
            raise Interrupted(recipe.with_tokenizer(stop.fit)) from None
    assert isinstance(recipe, CountingRecipe)
    if dev:
        raise InputError(f"{recipe.record().estimator} does not stop early, so it has no use for ", Setting("dev"))
    for name in ("unlabelled", "teacher"):
        if getattr(corpus, name) is not None:
            raise InputError(f"{recipe.record().estimator} has no features, so it has no use for ", Setting(name))
    return recipe.count(corpus, options, previous)


def _solve(solving: Solving, dev: Corpus | None) -> Fit:
    try:
        solving.solve(dev)
    except KeyboardInterrupt:
        if solving.run.history:
            raise Interrupted(solving.fit_so_far()) from None
        raise
    fit, run = solving.finish(), solving.run
    stopped = f"{solving.solver} stopped after {run.iterations} iterations, before converging; "
    if run.reason == "max_iter":
        solving.options.warn(NotConverged(stopped, "raise ", Setting("max_iter")))
    elif run.reason == "stalled":
        remedy = ("change ", Setting("learning_rate")) if solving.solver == "sgd" else ("add a penalty",)
        solving.options.warn(NotConverged(stopped, "scale the feature values, or ", *remedy))
    return fit
