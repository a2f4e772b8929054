"""What a tagger may learn from beside its labelled examples."""

from dataclasses import dataclass, replace

from loglinear.errors import InputError, Setting
from loglinear.formats.datasets import Dataset
from loglinear.models.base import FittedModel
from loglinear.tasks.model_inputs import reads_documents
from loglinear.tasks.options import TrainOptions
from loglinear.training import Corpus
from loglinear.training.recipes.base import Recipe
from loglinear.training.recipes.tagger import TaggerRecipe


def corpus_of(data: Dataset) -> Corpus:
    """A data set as `loglinear.training.train` takes it."""
    return Corpus(data.X, data.targets, data.weights, data.where if data.kind == "spans" else None, data.documents)


@dataclass(frozen=True)
class Supplements:
    """Whether the model learns from documents."""

    documents: bool

    def corpus_of(self, data: Dataset) -> Corpus:
        """The training corpus of the data, or of one of its folds."""
        return replace(corpus_of(data), documents=data.documents if self.documents else None)


def supplements_for(
    recipe: Recipe, data: Dataset, options: TrainOptions, earlier: FittedModel | None = None
) -> Supplements:
    """The supplements that the options ask for, of a new model or of one that goes on from an `earlier` one."""
    if options.documents and data.documents is None:
        raise InputError(Setting("documents"), " needs data that marks them, with -DOCSTART- or # newdoc")
    wanted = not options.template if options.documents is None else options.documents
    return Supplements(reads_documents(earlier) if earlier else wanted and isinstance(recipe, TaggerRecipe))
