"""Labelling unlabelled text, by a teacher or by a first model, so that a tagger has more to learn from."""

import itertools
from collections.abc import Callable, Iterator, Sized
from dataclasses import replace
from typing import Any

import numpy as np

from loglinear.errors import InputError, Setting, reading_data
from loglinear.features.base import Features
from loglinear.features.batch import Batch
from loglinear.features.registry import features_of
from loglinear.features.union import parts_of
from loglinear.models.base import FittedModel
from loglinear.models.taggers.tagger import Tagger
from loglinear.progress import Progress
from loglinear.registry import features_class
from loglinear.training.corpus import Corpus
from loglinear.training.encoding import EncodedCorpus
from loglinear.training.options import Options
from loglinear.training.recipes.base import Fit
from loglinear.training.recipes.crf import CRFRecipe
from loglinear.training.recipes.tagger import TaggerRecipe
from loglinear.training.states import scheme_of
from loglinear.training.unlabelled import as_sequences, checked_unlabelled

_TEACHER = Setting("teacher")
# Predictions hold mistakes, so they count for less than true labels. Development data chose these weights.
_WEIGHT_OF_TAUGHT, _WEIGHT_OF_OWN = 0.1, 0.03
# A model's own predictions help only while it has few true labels.
_MOST_LABELLED_TO_SELF_TRAIN, _SEQUENCES_TO_SELF_TRAIN, _TOKENS_TO_SELF_TRAIN = 1000, 3000, 60_000

Train = Callable[[TaggerRecipe, Corpus | EncodedCorpus, Options], Fit]


def with_predicted_labels(
    recipe: TaggerRecipe, corpus: Corpus, options: Options, train: Train, is_warm_start: bool
) -> tuple[TaggerRecipe, Corpus]:
    """The recipe and the corpus for a fit that also learns from predictions on the corpus's unlabelled text."""
    if corpus.teacher is not None:
        taught = _taught(recipe, corpus, options, train)
        return recipe, replace(taught, unlabelled=None) if is_warm_start else taught
    is_small = isinstance(corpus.X, Sized) and len(corpus.X) <= _MOST_LABELLED_TO_SELF_TRAIN
    if corpus.unlabelled is None or is_warm_start or not is_small:
        return recipe, corpus
    return _self_trained(recipe, corpus, options, train)


def _self_trained(recipe: TaggerRecipe, corpus: Corpus, options: Options, train: Train) -> tuple[TaggerRecipe, Corpus]:
    """One round of self-training. The recipe that comes back has the features that the first model learnt."""
    given, labelled = checked_unlabelled(corpus.unlabelled), _in_lists(corpus)
    ahead, sample = list(itertools.islice(given, _SEQUENCES_TO_SELF_TRAIN)), Batch.of_sequences(labelled.X)
    labelled.unlabelled = itertools.chain(ahead, given)
    try:
        sequences = list(as_sequences(ahead, sample, whole_tokens=True))
    except InputError:  # Text with other columns cannot be tagged, but its words still give vectors.
        return recipe, labelled
    first = train(recipe, recipe.encode(labelled, options, None, ()), _preparatory_options(options)).model
    assert isinstance(first, Tagger)
    totals = itertools.accumulate(map(len, sequences))
    sequences = [each for each, tokens in zip(sequences, totals, strict=True) if tokens <= _TOKENS_TO_SELF_TRAIN]
    return replace(recipe, features=first.features), _joined(labelled, sequences, first, _WEIGHT_OF_OWN, options)


def _taught(recipe: TaggerRecipe, corpus: Corpus, options: Options, train: Train) -> Corpus:
    """The corpus, followed by its unlabelled sequences with the labels that its teacher gives them."""
    if corpus.unlabelled is None:
        raise InputError(_TEACHER, " needs text to label; give that as ", Setting("unlabelled"))
    if corpus.is_on_cluster:
        raise InputError(_TEACHER, " works in one process; on a cluster, add its predictions to the training data")
    given, teacher = checked_unlabelled(corpus.unlabelled), _checked_teacher(corpus.teacher)
    features_of(recipe.features).check()
    labelled = _in_lists(corpus)
    labels = _labels_alone(recipe, labelled)
    with reading_data("unlabelled"):
        unlabelled = list(as_sequences(given, Batch.of_sequences(labelled.X[:1000]), whole_tokens=True))
    if isinstance(teacher, Features):
        # Static vectors beside an encoder only make the teacher worse.
        plain = [part for part in parts_of(features_of(recipe.features)) if not part.is_supplement]
        teaching = CRFRecipe(features=[*plain, teacher], scheme=recipe.scheme, forbidden=recipe.forbidden)
        model = train(teaching, labelled, _preparatory_options(options)).model
        assert isinstance(model, Tagger)
        teacher = model
    else:
        _check_labels(teacher, labels)
    return replace(_joined(labelled, unlabelled, teacher, _WEIGHT_OF_TAUGHT, options), unlabelled=unlabelled)


def _preparatory_options(options: Options) -> Options:
    """The options for a fit that only prepares the user's own, and so has no callback or checkpoint."""
    return Options(n_jobs=options.n_jobs, spill=options.spill, warn=options.warn)


def _joined(labelled: Corpus, unlabelled: list[Any], tagger: Tagger, weight: float, options: Options) -> Corpus:
    """The labelled sequences, and then the others with the tagger's labels and this share of the mean weight."""
    with reading_data("unlabelled"):
        predicted = tagger.predict(_with_progress(unlabelled), n_jobs=options.n_jobs)
    weights, documents = labelled.sample_weight or [1.0] * len(labelled.X), labelled.documents
    return Corpus(
        labelled.X + unlabelled,
        labelled.y + predicted,
        weights + [weight * float(np.mean(weights))] * len(predicted),
        documents=None if documents is None else documents + [None] * len(predicted),
    )


def _with_progress(sequences: list[Any]) -> Iterator[Any]:
    progress = Progress("Labelling the unlabelled text", len(sequences))
    for sequence in sequences:
        yield sequence
        progress.advance()


def _checked_teacher(given: Any) -> Tagger | Features:
    """The fitted tagger, or the features on which to train one."""
    if isinstance(given, str) or hasattr(given, "__fspath__"):
        given = features_class("encoder")(given)
    if isinstance(given, Features):
        given.check()
        return given
    model = given.to_model() if hasattr(given, "to_model") else given
    if not isinstance(model, FittedModel) or not isinstance(model.linear_model, Tagger):
        raise InputError(_TEACHER, f" must be the name of an encoder, or a fitted tagger, not {given!r:.60}")
    return model.linear_model


def _in_lists(corpus: Corpus) -> Corpus:
    """The labelled part of the corpus in a form that can be read more than once."""

    def listed(given: Any) -> Any:
        return list(given) if hasattr(given, "__iter__") and not isinstance(given, str) else given

    return Corpus(listed(corpus.X), listed(corpus.y), listed(corpus.sample_weight), documents=listed(corpus.documents))


def _labels_alone(recipe: TaggerRecipe, corpus: Corpus) -> EncodedCorpus:
    """The corpus encoded with no features, which checks it quickly."""
    nothing = features_class("custom")(lambda tokens, position: {})
    return replace(recipe, features=None).encode_batches(nothing, recipe.labelled(corpus, nothing), None, ())


def _check_labels(teacher: Tagger, own: EncodedCorpus) -> None:
    """Refuse a teacher whose labels would contradict those of the training data."""
    theirs, scheme = teacher.record.scheme or teacher.scheme, scheme_of(own)
    if not set(teacher.labels) & set(own.names.labels) - {"O"}:
        shown = ", ".join(map(str, itertools.islice(teacher.labels, 8)))
        raise InputError("the labels of ", _TEACHER, f" ({shown}) are not those of the training data")
    if theirs and scheme and theirs != scheme:
        raise InputError("the labels of ", _TEACHER, f" follow the scheme {theirs}, but the training data's {scheme}")
