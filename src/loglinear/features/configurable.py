"""Features with parameters that scikit-learn can clone and search over."""

import inspect
import json
import numbers
from typing import Any, Self

import numpy as np

from loglinear.features.base import Features
from loglinear.features.batch import Batch


class Configurable(Features):
    """Features whose constructor only stores its arguments. `fitted` checks them and learns from the data.

    `encode` reads only what was learnt, so `set_params` cannot change a fitted model's answers.
    """

    learns = True

    def keep_reading(self, batch: Batch, reading: Any) -> None:
        """Keep what `fitted` read from the training batch, which is encoded next and need not be read again."""
        self._kept = batch, reading

    def take_reading(self, batch: Batch) -> Any:
        """What `keep_reading` kept, if it is of this batch, or else None. It is handed out only once."""
        kept, reading = vars(self).pop("_kept", (None, None))
        return reading if kept is batch else None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kept"}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments by name, as scikit-learn asks for them."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **parameters: Any) -> Self:
        """Change some of the constructor's arguments."""
        known = self.get_params()
        if unknown := [name for name in parameters if name not in known]:
            raise ValueError(f"{type(self).__name__} has no parameter {unknown[0]!r}; it has {list(known)}")
        vars(self).update(parameters)
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and all(
            as_json(ours) == as_json(theirs)
            for ours, theirs in ((self.get_params(), other.get_params()), (self.state(), other.state()))
        )

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = [
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if as_json(value) != as_json(defaults[name].default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"


def as_json(value: Any) -> Any:
    """`value` as it would come back from JSON."""

    def convert(other: Any) -> Any:
        if hasattr(other, "tolist"):
            return other.tolist()
        return sorted(other, key=repr) if isinstance(other, set | frozenset | range) else repr(other)

    return json.loads(json.dumps(value, default=convert))


def is_whole(value: Any, least: int) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool) and int(value) >= least


def row_weights(batch: Batch, weights: Any) -> np.ndarray:
    """The weight of each row, given the weight of each example or None."""
    if weights is None:
        return np.ones(batch.size)
    return np.repeat(np.asarray(weights, np.float64), np.diff(batch.bounds()))
