"""Opening a model under other constraints, or with other word lists."""

from dataclasses import replace
from typing import Any

from loglinear.errors import InputError, Setting
from loglinear.files import FilePath
from loglinear.formats.word_lists import read_word_list
from loglinear.interop.opening import open_model
from loglinear.models.base import FittedModel
from loglinear.tasks.options import DecodingOptions, SavedModelOptions


def adjusted_model(model: FittedModel | FilePath, options: SavedModelOptions, encoding: str) -> FittedModel:
    """The model, opened if it is a path, with the changes that the options ask for."""
    fitted = model if isinstance(model, FittedModel) else open_model(model)
    for name, path in (options.lexicons or {}).items():
        from loglinear.models.lexicons import with_lexicon

        fitted = with_lexicon(fitted, name, read_word_list(path, encoding))
    linear, changes = fitted.linear_model, options.given(DecodingOptions)
    if not changes:
        return fitted
    if stray := [name for name in changes if not hasattr(linear, name)]:
        raise InputError(Setting(stray[0]), f" does not apply to this {linear.kind}")
    if options.scheme:
        changes["scheme"] = {"auto": linear.record.scheme, "none": None}.get(options.scheme, options.scheme)
    if options.threshold == "none":
        changes["threshold"] = None
    if options.forbidden:
        labels: dict[str, Any] = {str(label): label for label in linear.labels}
        added = [[labels.get(each, each) for each in pair] for pair in options.forbidden]
        changes["forbidden"] = vars(linear)["forbidden"] + added
    tagger = replace(linear, **changes)
    return tagger if linear is fitted else replace(fitted, tagger=tagger)  # type: ignore[type-var]
