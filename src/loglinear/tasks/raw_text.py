"""Choosing the model that reads raw text, which for a tagger is an extractor around it."""

from typing import TYPE_CHECKING, cast

from loglinear.models.base import FittedModel
from loglinear.tasks.options import PredictOptions

if TYPE_CHECKING:  # Importing every kind of model would slow the start of a command.
    from loglinear.models.taggers.tagger import Tagger


def model_for_input(model: FittedModel, options: PredictOptions) -> FittedModel:
    """The model itself or, if it is a tagger and the options say that the input is raw text, an extractor."""
    if model.kind == "classifier":
        options.refuse(["raw", "whole"], "does not apply to a classifier")
    elif model.kind == "extractor":
        options.refuse(["raw"], "does not apply to an extractor, which always reads raw text")
    elif options.raw or options.whole:
        from loglinear.models.extractor import ExtractorModel

        return ExtractorModel.from_tagger(cast("Tagger", model))
    return model
