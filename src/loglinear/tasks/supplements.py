"""What a tagger may learn from beside its labelled examples."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

from loglinear.errors import InputError, Setting, reading_data
from loglinear.features.base import Features
from loglinear.formats.datasets import Dataset, Places
from loglinear.formats.unlabelled_text import UnlabelledFiles, can_be_read_again
from loglinear.interop.opening import open_model
from loglinear.models.base import FittedModel
from loglinear.registry import features_class
from loglinear.tasks.model_inputs import reads_documents
from loglinear.tasks.options import TrainOptions
from loglinear.training import Corpus
from loglinear.training.recipes.base import Recipe
from loglinear.training.recipes.extractor import ExtractorRecipe
from loglinear.training.recipes.tagger import TaggerRecipe


def corpus_of(data: Dataset) -> Corpus:
    """A data set as `loglinear.training.train` takes it."""
    return Corpus(data.X, data.targets, data.weights, data.where if data.kind == "spans" else None, data.documents)


@dataclass(frozen=True)
class Supplements:
    """Whether the model learns from documents, and its unlabelled text and teacher. All folds share them."""

    documents: bool
    unlabelled: UnlabelledFiles | None = None
    teacher: FittedModel | Features | None = None

    def corpus_of(self, data: Dataset) -> Corpus:
        """The training corpus of the data, or of one of its folds."""
        documents = data.documents if self.documents else None
        return replace(corpus_of(data), documents=documents, unlabelled=self.unlabelled, teacher=self.teacher)

    @property
    def places(self) -> Places:
        """What messages call each unlabelled example. How many there are is not known until they have been read."""
        return Places(sys.maxsize, self.unlabelled.place) if self.unlabelled else Places(0, str)


def supplements_for(
    recipe: Recipe, data: Dataset, options: TrainOptions, earlier: FittedModel | None = None
) -> Supplements:
    """The supplements that the options ask for, of a new model or of one that goes on from an `earlier` one."""
    tagger = recipe.tagger if isinstance(recipe, ExtractorRecipe) else recipe
    if not isinstance(tagger, TaggerRecipe) or data.reading.format == "crfsuite":
        options.refuse(["unlabelled"], "does not apply to ", Setting("model", tagger.name), " on this data")
        return Supplements(False)
    if options.documents and data.documents is None:
        raise InputError(Setting("documents"), " needs data that marks them, with -DOCSTART- or # newdoc")
    wanted = not options.template if options.documents is None else options.documents
    teacher = None if options.teacher is None else _teacher(options.teacher)
    return Supplements(reads_documents(earlier) if earlier else wanted, _unlabelled(data, options), teacher)


def _unlabelled(data: Dataset, options: TrainOptions) -> UnlabelledFiles | None:
    if not options.unlabelled:
        return None
    if data.kind == "spans":
        options.refuse(["unlabelled_format"], "does not apply to an extractor, which reads lines of text or of JSON")
    if not all([can_be_read_again(path) for path in options.unlabelled]):  # noqa: C419 (each file must exist)
        options.refuse(["cv", "holdout"], "reads ", Setting("unlabelled"), " more than once, so that must be a file")
    with reading_data("unlabelled"):
        return UnlabelledFiles(options.unlabelled, data.reading, options.unlabelled_format)


def _teacher(name: str) -> FittedModel | Features:
    """The model in a file, or else the encoder of that name. A missing model's name is not sent to the Hub."""
    if Path(name).is_file() or Path(name).suffix == ".model":
        return open_model(name)
    return features_class("encoder")(name)
