"""Training an extractor's tagger on texts of which some tokens have unknown labels."""

import itertools
from dataclasses import replace

from loglinear.errors import InputError, Setting
from loglinear.solvers.driver import SOLVERS
from loglinear.training.corpus import Corpus
from loglinear.training.options import Options
from loglinear.training.recipes.base import Recipe, SolverRecipe


def learnable(corpus: Corpus, tagger: Recipe, options: Options) -> Corpus:
    """A corpus of lists of tokens and labels as a tagger can learn it.

    If the tagger or its solver takes no partial labels, each sequence is cut into its runs of known labels.
    """
    if not any(None in labels for labels in corpus.y):
        return corpus
    labels = list(itertools.chain.from_iterable(corpus.y))
    if "O" not in labels and 2 * labels.count(None) > len(labels):
        raise ValueError(
            "no word is known to lie outside a span, so a model would find spans everywhere; "
            "add some texts in which every span is marked"
        )
    solver = SOLVERS.get(options.solver)
    if isinstance(tagger, SolverRecipe) and tagger.partial_labels and not (solver and solver.convex):
        return corpus
    runs = [(number, run) for number, own in enumerate(corpus.y) for run in _known_runs(own)]
    X, y = ([side[number][run] for number, run in runs] for side in (corpus.X, corpus.y))
    of_runs = {}
    for name in ("sample_weight", "documents"):
        if getattr(corpus, name) is not None:
            if len(values := list(getattr(corpus, name))) != len(corpus.X):
                raise InputError(Setting(name), " must have one value for each text")
            of_runs[name] = [values[number] for number, _ in runs]
    return replace(corpus, X=X, y=y, where=None, **of_runs)


def _known_runs(labels: list[str | None]) -> list[slice]:
    cuts = [-1, *(at for at, label in enumerate(labels) if label is None), len(labels)]
    return [slice(before + 1, after) for before, after in itertools.pairwise(cuts) if after > before + 1]
