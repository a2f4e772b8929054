"""Changing how a fitted tagger decodes, which needs no new fit."""

from dataclasses import replace
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from loglinear.models.labels import plain_label
from loglinear.models.taggers.tagger import Tagger

AnyTagger = TypeVar("AnyTagger", bound=Tagger)

# A tagger builds look-up tables at its first call, so its latest variant is kept for the next call.
_variants: WeakKeyDictionary[Tagger, Tagger] = WeakKeyDictionary()


def forbidden_pairs(given: Any) -> list[Any]:
    """The `forbidden` parameter as a model holds it: a sorted list of pairs of plain labels."""
    if given is None:
        return []
    return sorted((pair if isinstance(pair, str) else list(map(plain_label, pair)) for pair in given), key=repr)


def with_decoding(tagger: AnyTagger, scheme: str | None, forbidden: Any, **others: Any) -> AnyTagger:
    """The tagger with these constraints and other fields. The scheme "auto" is that of the training labels."""
    scheme = tagger.record.scheme if scheme == "auto" else scheme
    settings = {"scheme": scheme, "forbidden": forbidden_pairs(forbidden), **others}
    if _has(tagger, settings):
        return tagger
    if (variant := _variants.get(tagger)) is None or not _has(variant, settings):
        variant = _variants[tagger] = replace(tagger, **settings)
    return cast(AnyTagger, variant)


def _has(tagger: Tagger, settings: dict[str, Any]) -> bool:
    return all(getattr(tagger, name) == value for name, value in settings.items())
