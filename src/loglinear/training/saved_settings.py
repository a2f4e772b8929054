"""The settings with which a fitted model can be trained again."""

from typing import Any

from loglinear.models.base import FittedModel
from loglinear.models.extractor import ExtractorModel
from loglinear.models.taggers.tagger import Tagger
from loglinear.registry import entry_of, imported
from loglinear.training.options import Options
from loglinear.training.recipes.base import Recipe
from loglinear.training.recipes.extractor import ExtractorRecipe


def saved_settings(model: FittedModel) -> dict[str, Any]:
    """The parameters that the model recorded, with its features and its present constraints and pruning."""
    model = model.linear_model
    saved = {name: dict(v["items"]) if isinstance(v, dict) else v for name, v in model.record.parameters.items()}
    settings = {"features": model.features} | saved
    if isinstance(model, Tagger):
        is_inferred = model.record.source is None and model.record.scheme == model.scheme
        settings |= {
            name: getattr(model, name) for name in ("beam", "tag_dictionary", "threshold") if hasattr(model, name)
        }
        settings["scheme"], settings["order"] = "auto" if is_inferred else model.scheme, model.names.order
        settings["forbidden"] = [tuple(pair) for pair in model.forbidden] or None
    return settings


def saved_recipe(model: FittedModel) -> tuple[Recipe, Options]:
    """The recipe and the options that a model was trained with."""
    settings, linear = saved_settings(model), model.linear_model
    recipe = imported(entry_of(linear.kind, linear.record.estimator).recipe).from_settings(settings)
    if isinstance(model, ExtractorModel):
        recipe = ExtractorRecipe.from_settings(
            model.record.parameters | {"tagger": recipe, "tokenizer": model.tokenizer.parameter}
        )
    return recipe, Options.from_settings(settings)
