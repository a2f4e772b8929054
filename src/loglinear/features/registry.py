"""Making `Features` from an estimator's `features` parameter, and from the state in a model file."""

from typing import Any

from loglinear.features.base import Features
from loglinear.features.defaults import DefaultFeatures
from loglinear.features.union import Union, parts_of
from loglinear.registry import features_class


def features_of(features: Any, counts: bool = False) -> Features:
    """Unfitted features for any value of `features`. With `counts`, documents get term counts by default."""
    if features is None:
        return DefaultFeatures(counts)
    if isinstance(features, Features):
        return features_of([features], counts) if features.is_supplement else features
    if isinstance(features, str):
        from loglinear.features.template.ready_made import ReadyMade

        return ReadyMade(features)
    if isinstance(features, list | tuple):
        parts = [each if isinstance(each, Features) else features_of(each) for each in features]
        needs_default = parts and all(part.is_supplement for part in parts)
        return Union([features_of(None, counts), *parts] if needs_default else parts)
    return features_class("custom")(features)


def features_state(features: Features) -> list[dict[str, Any]]:
    return [{"kind": part.kind, "state": part.state()} for part in parts_of(features)]


class MissingCode(ValueError):
    """A model was saved with Python functions, which a file does not hold."""


def features_from_state(state: list[dict[str, Any]], given: Any = None) -> Features:
    """Rebuild saved features. `given` is the `features` argument of `load`, which supplies any Python code."""
    code = [part for part in parts_of(features_of(given)) if part.is_code]
    parts = []
    for saved in state:
        kind = features_class(saved["kind"])
        if not kind.is_code:
            parts.append(kind.from_state(saved["state"]))
        elif code and isinstance(code[0], kind):
            parts.append(code.pop(0).restored(saved["state"]))
        else:
            raise MissingCode(
                f"the model's features are Python code ({', '.join(saved['state']['names']):.200}), which is "
                "never saved; pass them again: loglinear.load(path, features=...)"
            )
    if given is not None and (code or not any(part.is_code for part in parts)):
        raise MissingCode("the model was not saved with these Python features; the file holds all the others")
    return parts[0] if len(parts) == 1 else Union(parts)
