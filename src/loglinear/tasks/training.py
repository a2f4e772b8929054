"""Training a model on labelled files, and scoring it by cross-validation."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from loglinear.chain.schemes import SpanRules
from loglinear.errors import InputError, Setting
from loglinear.explain.listing import Listing
from loglinear.files import FilePath
from loglinear.formats.datasets import Dataset, naming_places, read_dataset, read_unlabelled, word_digests
from loglinear.formats.plausibility import check_plausible
from loglinear.formats.reading import Reading
from loglinear.formats.rows.label_types import spelt_type
from loglinear.formats.sequences.parallel import paired_files
from loglinear.interop.opening import open_model
from loglinear.models.base import FittedModel, Model
from loglinear.registry import MODELS
from loglinear.solvers.driver import Step
from loglinear.tasks.evaluating import evaluate_dataset
from loglinear.tasks.file_layout import reading_for_model, reading_for_training
from loglinear.tasks.options import FeatureOptions, ReadingOptions, TrainOptions
from loglinear.tasks.outputs import check_outputs
from loglinear.tasks.reading_summary import report_reading
from loglinear.tasks.recipes import FEATURE_OPTIONS, is_classifier, new_recipe, with_parameters
from loglinear.tasks.score_tables import headline
from loglinear.tasks.supplements import Supplements, corpus_of, supplements_for
from loglinear.text.slips import SlipsFound
from loglinear.training import Interrupted, Options, WarmStart, train, tune
from loglinear.training.recipes.base import Recipe, SolverRecipe
from loglinear.training.recipes.extractor import ExtractorRecipe
from loglinear.training.saved_settings import saved_recipe
from loglinear.training.tuning import C2_GRID, Tuning

Progress = Callable[[Step], bool | None]

_C1_GRID = (1, 0.3, 0.1, 0.03, 0)
# Each option, and those that cannot be used with it.
_CONFLICTS = {
    "scheduler": ("cv", "holdout", "tune", "teacher"),
    "cv": ("holdout", "warm_start"),
    "tune": ("dev", "warm_start", "checkpoint", "teacher"),
    "holdout": ("warm_start",),
    "n_states": ("scheduler", "cv", "holdout", "partial", "warm_start"),
}


class TrainingResult(NamedTuple):
    """The model and, if the options asked for them, its held-out scores and the search for its penalties."""

    model: FittedModel
    held_out: Listing | None
    tuning: Tuning | None


class SpanStep(Step):
    """An iteration of a fit whose development data marks spans, so that its `dev_error` is 1 − F1."""

    @property
    def dev_f1(self) -> float | None:
        return None if self.dev_error is None else 1 - self.dev_error


class Unfinished(KeyboardInterrupt):
    """Ctrl-C stopped training, and the model so far was saved at `path`."""

    def __init__(self, path: str) -> None:
        self.path = path


def train_on_files(
    paths: Sequence[FilePath],
    output: FilePath,
    options: TrainOptions = TrainOptions(),
    reading: ReadingOptions = ReadingOptions(),
    *,
    progress: Progress | None = None,
    on_read: Callable[[str], None] | None = None,
    on_held_out: Callable[[Listing], None] | None = None,
) -> TrainingResult:
    """Train a model on labelled files and save it, as `loglinear train` does.

    Parameters
    ----------
    paths : list of paths
        The training files, plain or gzipped. "-" is standard input.
    output : path
        Where to save the model, which remembers how the files were read.
    options : TrainOptions
        The model, its features and its training.
    reading : ReadingOptions
        How to read the files.
    progress : callable, optional
        Called with each iteration's `Step`.
    on_read : callable, optional
        Called with each line of a summary of what was read: the layout, the columns, the first example and the counts.
    on_held_out : callable, optional
        Called with the scores that `options.cv` or `options.holdout` asks for, before the final fit begins.
    """
    unfinished, inputs = f"{output}.unfinished", [*paths, *paired_files(paths), *options.input_files()]
    check_outputs(inputs, output, options.checkpoint)  # The output may replace the model of a warm start.
    if options.checkpoint and options.warm_start:
        check_outputs([options.warm_start], options.checkpoint)
    if Path(unfinished).exists():
        check_outputs([*inputs, options.checkpoint], unfinished)
    with _prepare(paths, options, reading, progress) as (data, recipe, training, supplements, earlier):
        if on_read:
            report_reading(paths, data, on_read)
        dev = read_dataset([options.dev], data.reading) if options.dev else None
        with warnings.catch_warnings(action="ignore", category=SlipsFound):  # The final fit lists them all, once.
            held_out = _held_out_scores(recipe, training, data, supplements, options) if _holds_out(options) else None
        if held_out is not None and on_held_out:
            on_held_out(held_out)
        if progress and dev is not None and _marks_spans(dev):
            training = replace(training, callback=lambda step: progress(SpanStep(*step)))
        try:
            with naming_places(data.where, () if dev is None else dev.where, supplements.places):
                corpus = supplements.corpus_of(data)
                tuning = tune(recipe, corpus, training, **_grids(options)) if options.tune else None
                start, dev_corpus = WarmStart(earlier) if earlier else None, None if dev is None else corpus_of(dev)
                fit = tuning.fit if tuning else train(recipe, corpus, training, start=start, dev=dev_corpus)
        except Interrupted as stop:
            _with_reading(stop.fit.model, data, earlier).save(unfinished)
            raise Unfinished(unfinished) from None
    model = _with_reading(fit.model, data, earlier)
    model.save(output)
    if options.checkpoint:
        Path(options.checkpoint).unlink(missing_ok=True)
    return TrainingResult(model, held_out, tuning)


def cross_validate(
    paths: Sequence[FilePath], options: TrainOptions = TrainOptions(), reading: ReadingOptions = ReadingOptions()
) -> Listing:
    """Score a model on held-out parts of labelled files. The parameters are those of `train_on_files`.

    There are `options.cv` folds, five by default, or one part that has the share `options.holdout` of the data.
    The result has a row for each part and, if there are several, rows for their mean and standard deviation.
    """
    options.refuse(["dev", "tune", "checkpoint"], "does not apply to cross-validation")
    options = options if _holds_out(options) else replace(options, cv=5)
    with _prepare(paths, options, reading, None) as (data, recipe, training, supplements, _):
        return _held_out_scores(recipe, training, data, supplements, options)


def _marks_spans(data: Dataset) -> bool:
    if data.reading.task != "tag":
        return data.reading.task == "extract"
    return SpanRules(sorted({label for labels in data.y for label in labels if isinstance(label, str)})).has_spans


def _holds_out(options: TrainOptions) -> bool:
    return options.cv is not None or options.holdout is not None


@contextmanager
def _prepare(
    paths: Sequence[FilePath], options: TrainOptions, asked: ReadingOptions, progress: Progress | None
) -> Iterator[tuple[Dataset, Recipe, Options, Supplements, FittedModel | None]]:
    """What a fit needs, ending with any model to go on from. A cluster stays connected meanwhile."""
    _refuse_conflicts(options, asked)
    if "-" in paths and "-" in (options.unlabelled or ()):
        raise InputError("standard input cannot be both the training data and ", Setting("unlabelled"))
    if options.n_states is not None:
        options = replace(options, model=options.model or "hmm")
    if earlier := open_model(options.warm_start) if options.warm_start else None:
        reading = reading_for_model(earlier, paths[0], asked)
    else:
        reading = reading_for_training(paths[0], asked, options, is_classifier(options.model))
        reading.tabular = not options.given().keys().isdisjoint(FEATURE_OPTIONS["table"])
    with _open_dataset(paths, reading, options) as data:
        if earlier:
            recipe, training, earlier = _continued(earlier, data, options)
        else:
            check_plausible(data)
            recipe, training = new_recipe(data, options)
        supplements = supplements_for(recipe, data, options, earlier)
        if not supplements.documents and not _holds_out(options):
            data.documents = None  # A copy of the stream that nothing reads would keep every sentence in memory.
        yield data, recipe, replace(training, callback=progress), supplements, earlier


def _refuse_conflicts(options: TrainOptions, reading: ReadingOptions) -> None:
    given = options.given() | reading.given()
    for one, others in _CONFLICTS.items():
        if clash := [other for other in others if one in given and other in given]:
            raise InputError(Setting(one), " and ", Setting(clash[0]), " cannot be used together")
    if options.solver == "perceptron":
        options.refuse(["c2", "tune"], "does not apply to the perceptron")
    if not options.dev:
        options.refuse(["patience"], "applies only with ", Setting("dev"))
    if options.threshold == "auto" and not options.tune:
        raise InputError(Setting("threshold", "auto"), " applies only with ", Setting("tune"))
    if not options.unlabelled:
        options.refuse(["teacher"], "needs text to label; give that with ", Setting("unlabelled"))
        options.refuse(["unlabelled_format"], "applies only with ", Setting("unlabelled"))
    if options.warm_start:
        of_features = ["buckets", *options.given(FeatureOptions)]
        options.refuse(of_features, "cannot be used with ", Setting("warm_start"), ", which keeps the model's features")


def _open_dataset(
    paths: Sequence[FilePath], reading: Reading, options: TrainOptions
) -> AbstractContextManager[Dataset]:
    if options.scheduler:
        from loglinear.training.dask.files import dataset_on_cluster

        return dataset_on_cluster(options.scheduler, paths, reading)
    if options.n_states is not None:
        return nullcontext(read_unlabelled(paths, reading))
    return nullcontext(read_dataset(paths, reading, lazily=not _holds_out(options)))


def _continued(earlier: FittedModel, data: Dataset, options: TrainOptions) -> tuple[Recipe, Options, FittedModel]:
    """The recipe, the training options and the model with which to go on from an `earlier` model."""
    recipe, training = saved_recipe(earlier)
    linear = recipe.tagger if isinstance(recipe, ExtractorRecipe) else recipe
    name = MODELS[linear.name].estimator_name
    if not isinstance(linear, SolverRecipe):
        raise ValueError(f"{name} is fitted by counting, so train it again on all the data")
    if options.model not in (None, linear.name):
        raise InputError(Setting("model", options.model), f" cannot go on from a {name}")
    if isinstance(earlier, Model) and _needs_text_labels(earlier, data):
        data.reading.label_type = data.reading.label_type and "text"
        earlier = replace(earlier, names=earlier.names._replace(labels=list(map(str, earlier.labels))))
        if isinstance(weights := linear.class_weight, dict):
            recipe = replace(linear, class_weight={str(label): weight for label, weight in weights.items()})
    return *with_parameters(recipe, training, options, data.reading.label_type), earlier


def _needs_text_labels(model: Model, data: Dataset) -> bool:
    """Whether the model's labels must become text, because the new data has labels that are not of their type."""
    label_type = data.reading.label_type
    if label_type in ("int", "bool") and (hasattr(data.y, "to_delayed") or spelt_type(data.y) == label_type):
        return False
    return not all(isinstance(label, str) for label in model.labels)


def _grids(options: TrainOptions) -> dict[str, Any]:
    """The values of c1, c2 and the threshold to try. Tuning chooses c2 or, if that is given, c1."""
    thresholds = {"threshold": None if options.threshold == "none" else options.threshold}
    if options.c2 is None:
        return {"c1": [options.c1 or 0.0], "c2": C2_GRID} | thresholds
    return {"c1": _C1_GRID if options.c1 is None else [options.c1], "c2": [options.c2]} | thresholds


def _with_reading(model: FittedModel, data: Dataset, earlier: FittedModel | None) -> FittedModel:
    """The model with a record of how its data was read, and of the words that it has seen."""
    record = replace(model.record, reading=data.reading.state())
    if data.words:
        before = [earlier.record.words] if earlier and earlier.record.words is not None else []
        record = replace(record, words=np.unique(np.concatenate([word_digests(data.words), *before])))
    return replace(model, record=record)  # type: ignore[type-var]


def _held_out_scores(
    recipe: Recipe, training: Options, data: Dataset, supplements: Supplements, options: TrainOptions
) -> Listing:
    seed, training, rows = options.random_state, replace(training, checkpoint=None), []
    parts = data.folds(options.cv or 0, seed) if options.holdout is None else [data.holdout(options.holdout, seed)]
    # The positive class is chosen on all the data, so that every fold scores the same one.
    totals = _class_totals(data) if data.reading.task == "classify" else {}
    positive = min(sorted(totals, reverse=True), key=totals.__getitem__) if len(totals) == 2 else None
    for kept, test in parts:
        with naming_places(kept.where, unlabelled=supplements.places):
            model = train(recipe, supplements.corpus_of(kept), training).model
        has_areas = positive is not None and len(_class_totals(test)) == 2
        rows.append(headline(evaluate_dataset(model, test, positive if has_areas else None).scores))
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0] if all(name in row for row in rows)}
    notes = [f"pr_auc is that of the rarer label, {positive}."] * ("pr_auc" in columns)
    if len(rows) == 1:
        return Listing({"held out": ["part"]} | columns, notes)
    summary = {name: np.append(values, [values.mean(), values.std(ddof=1)]) for name, values in columns.items()}
    return Listing({"fold": [*map(str, range(1, len(rows) + 1)), "mean", "sd"]} | summary, notes)


def _class_totals(data: Dataset) -> dict[str, float]:
    """The weight of each class that has any."""
    totals: dict[str, float] = defaultdict(float)
    for label, weight in zip(data.y, [1] * len(data) if data.weights is None else data.weights, strict=True):
        totals[label] += weight
    return {label: total for label, total in totals.items() if total}
