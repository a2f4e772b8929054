"""From `TrainOptions` and a data set to the recipe and the `Options` that `loglinear.training.train` takes."""

import warnings
from dataclasses import replace
from typing import Any

from loglinear.errors import InputError, NotConverged, Separated, Setting, check_choice
from loglinear.features.lexicon import Lexicon
from loglinear.features.template.template import Template
from loglinear.formats.datasets import Dataset
from loglinear.formats.reading import OF_CHARACTERS
from loglinear.formats.rows.label_types import typed_labels
from loglinear.formats.word_lists import read_word_list
from loglinear.registry import MODELS, features_class, imported
from loglinear.tasks.options import FeatureOptions, ParameterOptions, TrainOptions
from loglinear.training import Options
from loglinear.training.recipes.base import Recipe, SolverRecipe
from loglinear.training.recipes.extractor import EXTRACTOR_SETTINGS, ExtractorRecipe

_OF_TOKENS = ("template", "features", "lexicons", "embeddings", "ignore_case", "pretrained", "encoder")
# The options of features that apply to each kind of data.
FEATURE_OPTIONS = {
    "sequences": (*_OF_TOKENS, "documents"),
    "spans": (*_OF_TOKENS, "tokenizer"),
    "table": ("bins", "crosses", "cross", "categorical", "numeric"),
    "text": ("ngrams", "character_ngrams", "values"),
}
_SOLVERS_THAT_TAKE = {"learning_rate": ("gd", "sgd", "perceptron"), "line_search": ("bfgs", "dfp", "cg", "gd")}


def model_names(*tasks: str) -> list[str]:
    """The models for these tasks, with the default first. A tagger learns to extract, too."""
    wanted = {"tag" if task == "extract" else task for task in tasks}
    return [name for name, entry in MODELS.items() if entry.task in wanted]


def is_classifier(model: str | None) -> bool | None:
    """Whether the model of this name classifies, or None if none has been chosen."""
    if model is None:
        return None
    check_choice("model", model, *model_names("tag", "classify"))
    return MODELS[model].task == "classify"


def new_recipe(data: Dataset, options: TrainOptions) -> tuple[Recipe, Options]:
    """The recipe and the training options of a new model of the data."""
    choices, format = model_names(data.reading.task), data.reading.format
    model = options.model or choices[0]
    if model not in choices:
        problem = f" cannot learn from the {format} format; choose from {', '.join(choices)}"
        raise InputError(Setting("model", model), problem)
    recipe_class: type[Recipe] = imported(MODELS[model].recipe)
    makes_features = "features" in recipe_class.names() and format != "crfsuite"
    takes = [name for name in FEATURE_OPTIONS.get(data.kind, ()) if makes_features or name == "tokenizer"]
    others = [name for name in options.given(FeatureOptions) if name not in takes]
    options.refuse(others, "does not apply to ", Setting("model", model), " on this data")
    if data.kind == "matrix":
        options.refuse(["buckets"], "does not apply to numbered features, which have no names to hash")
    if not options.lexicons:
        options.refuse(["ignore_case"], "applies only with ", Setting("lexicons"))
    recipe = recipe_class.from_settings({"features": _features(model, data, options) if makes_features else None})
    if data.kind == "spans":
        recipe = ExtractorRecipe(tagger=recipe, tokenizer=options.tokenizer)
    return with_parameters(recipe, Options(), options, data.reading.label_type)


def with_parameters(
    recipe: Recipe, training: Options, options: TrainOptions, label_type: str | None
) -> tuple[Recipe, Options]:
    """A recipe and its training options, with the parameters that the user set in place of their own."""
    if isinstance(recipe, ExtractorRecipe):
        own = {name: value for name, value in options.given().items() if name in EXTRACTOR_SETTINGS}
        unset: dict[str, Any] = dict.fromkeys(own)
        tagger, training = with_parameters(recipe.tagger, training, replace(options, **unset), label_type)
        return replace(recipe, tagger=tagger, **own), training
    options.refuse(EXTRACTOR_SETTINGS, "applies only to spans of characters")
    chosen, known = options.given(ParameterOptions), recipe.names()
    if isinstance(recipe, SolverRecipe) and "c2" not in known and chosen.keys() & {"c1", "c2"}:
        c2 = chosen.pop("c2", 0.0)  # Logistic regression has C and l1_ratio, so it takes both penalties at once.
        recipe = recipe.with_penalties(chosen.pop("c1", 0.0), c2)
    others = [name for name in chosen if name not in (*known, *recipe.option_names)]
    options.refuse(others, f"does not apply to {MODELS[recipe.name].estimator_name}")
    for name, solvers in _SOLVERS_THAT_TAKE.items():
        if (options.solver or training.solver) not in solvers:
            options.refuse([name], "applies only with ", Setting("solver"), f" {' or '.join(solvers)}")
    if options.scheme == "none":
        chosen["scheme"] = None
    if options.threshold in ("auto", "none"):
        chosen["threshold"] = None
    if options.class_weight and not isinstance(options.class_weight, str):
        labels = typed_labels(list(map(str, options.class_weight)), label_type)
        chosen["class_weight"] = dict(zip(labels, options.class_weight.values(), strict=True))
    chosen |= {"random_state": options.random_state, "warn": _warn}
    if options.n_jobs is not None:
        chosen["n_jobs"] = options.n_jobs
    recipe = replace(recipe, **{name: value for name, value in chosen.items() if name in known})
    return recipe, Options.from_settings(training.settings() | chosen)


def _warn(warning: NotConverged) -> None:
    if isinstance(warning, Separated):
        warning = Separated(warning, "; use a ", Setting("c2"), " above 0")
    warnings.warn(warning, stacklevel=2)


def _features(model: str, data: Dataset, options: TrainOptions) -> Any:
    """The features for this kind of data. Each kind is imported only if it is needed."""
    if data.kind == "table":
        from loglinear.features.table.table import Table

        if (bins := options.bins) is None:  # Whoever fits with no penalty wants a coefficient for each number.
            bins = 0 if options.c2 == 0 and not options.c1 else 10
        crosses = options.crosses or list(options.cross or ())
        return Table(bins or None, crosses, categorical=options.categorical or [], numeric=options.numeric or [])
    if data.kind == "text":
        from loglinear.features.document.text import Text

        words, characters = 1 if options.ngrams is None else options.ngrams, options.character_ngrams
        values = options.values or ("count" if model == "naive-bayes" else "tfidf")
        return Text((1, words) if words else None, (1, characters) if characters else None, values)
    if data.kind not in ("sequences", "spans"):
        return None
    encoding = data.reading.encoding
    parts: list[Any] = [Template.from_file(options.template, encoding)] if options.template else []
    parts += [options.features] if options.features else []
    lexicons = (options.lexicons or {}).items()
    extras: list[Any] = [Lexicon(read_word_list(path, encoding), name, options.ignore_case) for name, path in lexicons]
    if options.embeddings:
        from loglinear.features.vectors.embeddings import Embeddings
        from loglinear.formats.word_vectors import read_embeddings

        extras.append(Embeddings(*read_embeddings(options.embeddings, encoding)))
    if options.pretrained:
        from loglinear.pretrained.pretrained import Pretrained

        extras += map(Pretrained, options.pretrained)
    extras += [features_class("encoder")(options.encoder)] if options.encoder is not None else []
    if not parts and not extras and data.kind == "spans":
        return None
    parts = (parts or ["characters" if data.reading.format in OF_CHARACTERS else "words"]) + extras
    return parts[0] if len(parts) == 1 else parts
