"""Letting a slow, accurate tagger label unlabelled text, so that a fast one has more to learn from."""

import itertools
from collections.abc import Callable, Iterator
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
_WEIGHT_OF_TAUGHT = 0.1  # A teacher errs, so its labels count for less than the true ones.


def with_taught_labels(
    recipe: TaggerRecipe,
    corpus: Corpus,
    options: Options,
    train: Callable[[CRFRecipe, Corpus, Options], Fit],
    is_warm_start: bool,
) -> Corpus:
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
        model = train(teaching, labelled, Options(n_jobs=options.n_jobs, spill=options.spill, warn=options.warn)).model
        assert isinstance(model, Tagger)
        teacher = model
    else:
        _check_labels(teacher, labels)
    with reading_data("unlabelled"):
        taught = teacher.predict(_with_progress(unlabelled), n_jobs=options.n_jobs)
    weights, documents = labelled.sample_weight or [1.0] * len(labelled.X), labelled.documents
    return Corpus(
        labelled.X + unlabelled,
        labelled.y + taught,
        weights + [_WEIGHT_OF_TAUGHT * float(np.mean(weights))] * len(taught),
        documents=None if documents is None else documents + [None] * len(taught),
        unlabelled=None if is_warm_start else unlabelled,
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
