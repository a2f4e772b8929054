"""Giving a fitted model another word list."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeVar

from loglinear.features.lexicon import Lexicon
from loglinear.features.union import Union, parts_of
from loglinear.models.base import FittedModel, Model
from loglinear.models.extractor import ExtractorModel

AnyModel = TypeVar("AnyModel", bound=Model)


def with_lexicon(model: FittedModel, name: str, entries: Iterable[Any]) -> FittedModel:
    """A copy of the model whose lexicon of that name has these entries. The weights stay as they are.

    >>> import loglinear as ll
    >>> crf = ll.CRF(ll.Lexicon(["Rome"], "city")).fit([["Rome"], ["home"]], [["CITY"], ["O"]])
    >>> with_lexicon(crf.model_, "city", ["Oslo"]).predict([["Rome"], ["Oslo"]])
    [['O'], ['CITY']]
    """
    if isinstance(model, ExtractorModel):
        return replace(model, tagger=_with_entries(model.tagger, name, entries))
    return _with_entries(model.linear_model, name, entries)


def _with_entries(model: AnyModel, name: str, entries: Iterable[Any]) -> AnyModel:
    parts = parts_of(model.features)
    lexicons = [part for part in parts if isinstance(part, Lexicon)]
    named = [lexicon for lexicon in lexicons if lexicon.name == name]
    if len(named) != 1:
        names = ", ".join(repr(lexicon.name) for lexicon in lexicons) or "none"
        raise ValueError(f"the model has {len(named) or 'no'} lexicons named {name!r}; it has {names}")
    new = named[0].with_entries(entries)
    parts = [new if part is named[0] else part for part in parts]
    return replace(model, features=parts[0] if len(parts) == 1 else Union(parts))
