"""A model's scores on labelled data."""

import itertools
import unicodedata
import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from loglinear.errors import InputError, InputWarning, Setting
from loglinear.features.batch import words_of
from loglinear.files import FilePath
from loglinear.formats.datasets import Dataset, naming_places, read_dataset, read_spans, word_digests
from loglinear.formats.reading import OF_CHARACTERS
from loglinear.formats.rows.table_files import TABLE_FORMATS
from loglinear.formats.sources import source_name
from loglinear.formats.writing import escape_formulas
from loglinear.metrics import Matches, score_classes, score_spans, score_tags
from loglinear.metrics.spans import known_spans
from loglinear.metrics.thresholds import THRESHOLDS, score_thresholds
from loglinear.models.base import FittedModel
from loglinear.models.classifier import Classifier
from loglinear.tasks.file_layout import reading_for_model, reading_for_training
from loglinear.tasks.model_inputs import ready_made_name
from loglinear.tasks.options import EvaluateOptions, ReadingOptions
from loglinear.tasks.saved_models import adjusted_model
from loglinear.tasks.score_tables import Scores
from loglinear.text.slips import check_gold_spans

if TYPE_CHECKING:  # Importing every kind of model would slow the start of a command.
    from loglinear.models.extractor import ExtractorModel
    from loglinear.models.taggers.tagger import Tagger


class EvaluationResult(NamedTuple):
    """The scores of predictions. `predicted` has the labels, as text, or the spans for each example of `data`."""

    data: Dataset
    predicted: list[Any]
    scores: Scores
    model: FittedModel | None = None
    by_threshold: dict[float, Matches] | None = None


def evaluate_on_files(
    model: FittedModel | FilePath,
    paths: Sequence[FilePath],
    options: EvaluateOptions = EvaluateOptions(),
    reading: ReadingOptions = ReadingOptions(),
) -> EvaluationResult:
    """Score a model on labelled files, as `loglinear evaluate` does.

    Parameters
    ----------
    model : FittedModel or path
        The model, or its file.
    paths : list of paths
        The labelled files.
    options : EvaluateOptions
        Changes to the model, the positive class, and whether to score each threshold.
    reading : ReadingOptions
        How to read the files, where that differs from how the model's training data was read.

    Returns
    -------
    EvaluationResult
        `score_tables` lays out its `scores`, and `loglinear.reports.page.write_page` writes it as HTML.
    """
    model = adjusted_model(model, options, reading.encoding)
    if options.by_threshold and (isinstance(model, Classifier) or not _tagger(model).span_rules.has_spans):
        raise InputError(Setting("by_threshold"), " needs a model whose labels mark spans, as B-PER and I-PER do")
    data = read_dataset(paths, reading_for_model(model, paths[0], reading))
    if data.kind == "spans":
        check_gold_spans(data.X, data.y, data.where)
    evaluation = evaluate_dataset(model, data, options.positive)
    if unknown := _gold_labels(data) - set(map(str, model.labels)):  # They may be misspelt, or a row of totals.
        warnings.warn(
            InputWarning(f"the model has no label {_few(unknown)}, so it is always wrong there"), stacklevel=2
        )
    return evaluation._replace(by_threshold=_by_threshold(model, data)) if options.by_threshold else evaluation


def _tagger(model: FittedModel) -> "Tagger":
    return cast("Tagger", model.linear_model)


def _by_threshold(model: FittedModel, data: Dataset) -> dict[float, Matches]:
    if data.reading.task == "extract":
        return score_thresholds(data.y, cast("ExtractorModel", model).predict(data.X, threshold=THRESHOLDS[0]))
    return score_thresholds(data.y, _tagger(model).predict_spans(data.X, None, data.documents, THRESHOLDS[0]))


def evaluate_dataset(model: FittedModel, data: Dataset, positive: str | None = None) -> EvaluationResult:
    """Score a model on data that has been read. `positive` is the class whose ROC and PR areas are wanted."""
    task, names = data.reading.task, list(map(str, model.labels))
    if positive is not None and task != "classify":
        raise InputError(Setting("positive"), " applies only to a classifier")
    gold = _gold_labels(data)
    if not gold:
        raise ValueError("there is nothing to evaluate: the data has no labels")
    if gold.isdisjoint(names):
        labels = f"it has {_few(names)}, and the data has {_few(gold)}"
        raise ValueError(f"the model knows none of the data's labels: {labels}")
    with naming_places(data.where):
        if task == "extract":
            spans = cast("ExtractorModel", model).predict(data.X)
            return _scored_spans(data, spans, model)
        if isinstance(model, Classifier):
            chances = model.predict_proba(data.X)
            best = [names[label] for label in chances.argmax(axis=1).tolist()]
            return EvaluationResult(
                data, best, score_classes(data.y, best, chances, names, data.weights, positive), model
            )
        tagger = cast("Tagger", model)
        paths = [list(map(str, labels)) for labels in tagger.predict(data.X, documents=data.documents)]
    data, paths = _where_known(data, paths)
    return EvaluationResult(data, paths, score_tags(data.y, paths, **_known_words(tagger, data)), model)


def _scored_spans(data: Dataset, predicted: list[Any], model: FittedModel | None = None) -> EvaluationResult:
    gold, predicted = known_spans(data.y, predicted)
    return EvaluationResult(replace(data, y=gold), predicted, score_spans(gold, predicted), model)


def _gold_labels(data: Dataset) -> set[Any]:
    if data.reading.task == "classify":
        return set(data.y)
    labels = itertools.chain.from_iterable(data.y)
    if data.kind == "spans":
        return {span[2] for span in labels} - {None}
    return {label for label in labels if isinstance(label, str)} if data.reading.partial else set(labels) - {None}


def _where_known(data: Dataset, paths: list[list[str]]) -> tuple[Dataset, list[list[str]]]:
    """The sentences and their predictions, less the tokens whose gold label is unknown or is a choice."""
    if set(map(type, itertools.chain.from_iterable(data.y))) <= {str}:
        return data, paths
    known = [[isinstance(label, str) for label in labels] for labels in data.y]
    X, y, paths = (list(map(list, map(itertools.compress, each, known))) for each in (data.X, data.y, paths))
    return replace(data, X=X, y=y), paths


def _few(labels: Collection[str]) -> str:
    return ", ".join(map(repr, sorted(labels)[:4])) + ", ..." * (len(labels) > 4)


def _known_words(model: "Tagger", data: Dataset) -> dict[str, Any]:
    """The arguments that tell `score_tags` which words the model saw in training, if that is known."""
    digests, words = model.record.words, list(data.words)
    spellings = [words]
    if digests is None and (model.kind == "hmm" or ready_made_name(model) == "words"):
        prefix = "U=" if model.kind == "hmm" else "Uword:"
        digests = word_digests(name[len(prefix) :] for name in model.names.nodes.names() if name.startswith(prefix))
        if model.kind != "hmm":
            spellings.append([unicodedata.normalize("NFKC", word) for word in words])
    if digests is None or not words:
        return {}
    known = {word for own in spellings for word in itertools.compress(words, np.isin(word_digests(own), digests))}
    if data.reading.format in OF_CHARACTERS:
        return {"characters": data.X, "vocabulary": known}
    return {"known": [list(map(known.__contains__, words_of(tokens))) for tokens in data.X]}


def score_predictions(
    path: FilePath, predictions: FilePath | None = None, options: ReadingOptions = ReadingOptions()
) -> EvaluationResult:
    """Score predictions that are in a file, as `loglinear evaluate` does when it is given no model.

    Parameters
    ----------
    path : path
        The file of gold labels.
    predictions : path, optional
        A file like it, with predicted labels. Without one, `path` must end in gold and predicted columns.
    options : ReadingOptions
        How to read the files.
    """
    reading = replace(reading_for_training(path, options), tabular=True)
    data = read_dataset([path], reading)
    if predictions is None:
        if reading.format != "columns" or not data.y or isinstance(data.X[0][0], str):
            name = source_name(path)
            raise ValueError(f"give a model before {name}, or a file that ends in gold and predicted columns")
        gold = [[token[-1] for token in tokens] for tokens in data.X]
        return EvaluationResult(replace(data, y=gold), data.y, score_tags(gold, data.y))
    if reading.format in (*TABLE_FORMATS, "jsonl"):
        written = "jsonl" if reading.format == "jsonl" else "csv"  # as `predict` writes it
        reading = replace(reading, label="prediction", format=written)
    if reading.format in ("token-lists", "token-rows"):
        reading = replace(reading, label="prediction")
    if reading.task == "extract":
        check_gold_spans(data.X, data.y, data.where)
        return _scored_spans(data, _predicted_spans(data, predictions))
    other = read_dataset([predictions], reading)
    if reading.format in ("csv", "token-rows"):
        other.y = _as_in_gold(other.y, data)
    if reading.task == "tag" and list(map(len, data.y)) == list(map(len, other.y)):
        data, other.y = _where_known(data, other.y)
    weighted = partial(score_classes, weights=data.weights)
    scorer: Any = {"tag": score_tags, "classify": weighted}[reading.task]
    with naming_places(data.where):
        return EvaluationResult(data, other.y, scorer(data.y, other.y))


def _as_in_gold(predicted: list[Any], data: Dataset) -> list[Any]:
    """Labels from CSV, without the apostrophe that keeps one such as -LRB- from being a formula."""
    is_tagged = data.kind == "sequences"
    gold = list({label for label in (itertools.chain(*data.y) if is_tagged else data.y) if isinstance(label, str)})
    spelt = dict(zip([*escape_formulas(gold), *gold], gold * 2, strict=True))

    def respell(labels: list[Any]) -> list[Any]:
        return [spelt.get(label, label) if isinstance(label, str) else label for label in labels]

    return list(map(respell, predicted)) if is_tagged else respell(predicted)


def _predicted_spans(data: Dataset, path: FilePath) -> list[Any]:
    """The spans that a file of predictions has for each text of the data. It may have been sorted by uncertainty."""
    other = read_spans([path], replace(data.reading, given=()), predictions=True)
    if other.X == data.X:
        return other.y
    spans = dict(zip(other.X, other.y, strict=True))
    if missing := [where for text, where in zip(data.X, data.where, strict=True) if text not in spans]:
        raise ValueError(f"{missing[0]}: {source_name(path)} has no such text")
    return [spans[text] for text in data.X]
