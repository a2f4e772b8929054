"""What every estimator shares: it keeps a fitted model, and saves and loads as one."""

import importlib
import math
import numbers
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from loglinear.explain.listing import Listing
from loglinear.explain.weight_lists import top_features, weight_list
from loglinear.files import FilePath
from loglinear.interop.opening import open_model
from loglinear.models.base import Model
from loglinear.models.file import MALFORMED
from loglinear.models.labels import label_array
from loglinear.models.lexicons import with_lexicon

# Parameters that have no effect on the model, and so are not saved with it.
_TRANSIENT = {"features", "n_jobs", "verbose", "callback", "warm_start", "checkpoint", "spill"}
_ESTIMATORS = {"crf": "CRF", "memm": "MEMM", "hmm": "HMM", "classifier": "MaxEntClassifier", "extractor": "Extractor"}


def check_number(name: str, value: Any, least: float = 0, most: float = math.inf, whole: bool = False) -> None:
    kind = numbers.Integral if whole else numbers.Real
    if isinstance(value, kind) and least <= float(value) <= most and value != math.inf:
        return
    span = "above 0" if 0 < least < 1e-99 else f"of at least {least:g}"
    if most < math.inf:
        span = f"from {least:g} to {most:,}"
    raise ValueError(f"{name} must be a {'whole ' * whole}number {span}, not {value!r}")


def read_only(array: np.ndarray) -> np.ndarray:
    """Mark a copy of a model's weights, so that writing to it fails rather than being lost."""
    array.flags.writeable = False
    return array


class Estimator(BaseEstimator):
    features: Any = None
    model_: Any

    @property
    def _model(self) -> Any:
        """The model that answers."""
        if "model_" not in self.__dict__:
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit, or loglinear.load")
        return self.model_

    def _adopt(self, model: Model) -> Self:
        self.model_ = model
        self.classes_ = label_array(model.labels)
        for name in ("objective", "n_iter", "converged", "n_weights"):
            if name in model.record:
                setattr(self, f"{name}_", model.record[name])
        return self

    def _record(self, **facts: Any) -> dict[str, Any]:
        parameters = {name: value for name, value in self.get_params(deep=False).items() if name not in _TRANSIENT}
        saved = {name: _plain(value) for name, value in parameters.items()}
        if isinstance(self.features, str):
            saved["features"] = self.features
        return {"estimator": type(self).__name__, "parameters": saved, **facts}

    def _given(self, model: Model) -> Self:
        """Adopt a model that was not trained."""
        return self._adopt(replace(model, record=self._record()))

    def weights(self) -> Listing:
        """Every weight with its exact name. `pandas.DataFrame(model.weights())` makes a frame of it.

        >>> import loglinear as ll
        >>> list(ll.MaxEntClassifier.from_weights({("wet", "rain"): 2.0}, ["sun", "rain"]).weights().rows())
        [('wet', 'rain', 2.0)]
        """
        return weight_list(self._model)

    def top_features(self, n: int = 10, label: Any = None) -> Listing:
        """The `n` features that most favour each label, or just `label`."""
        return top_features(self._model, n, label)

    def set_lexicon(self, name: str, entries: Any) -> Self:
        """Replace the entries of the model's `Lexicon` of that name, with no retraining."""
        return self._adopt(with_lexicon(self._model, name, entries))

    def save(self, path: FilePath) -> None:
        """Write the model, with its features, to one file. An earlier file is replaced only on success.

        >>> import loglinear as ll
        >>> ll.CRF().fit([["a", "b"]], [["X", "Y"]]).save("tiny.model")
        >>> ll.load("tiny.model").predict([["a", "b"]])
        [['X', 'Y']]
        """
        self._model.save(path)

    @classmethod
    def from_model(cls, model: Any) -> Self:
        """A fitted estimator around a model of `loglinear.models`."""
        known = cls._get_param_names()
        saved = {"features": model.features} | model.record.get("parameters", {}) | cls._settings_of(model)
        parameters = {
            name: dict(v["items"]) if isinstance(v, dict) else v for name, v in saved.items() if name in known
        }
        return cls(**parameters)._adopt(model)

    @classmethod
    def _settings_of(cls, model: Any) -> dict[str, Any]:
        """The parameters that the model itself determines."""
        return {}


def _plain(value: Any) -> Any:
    """A parameter as JSON, or None for an object such as a random generator."""
    if isinstance(value, dict):
        return {"items": _plain(list(value.items()))}
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=repr)
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(each) for each in value]
    return value if isinstance(value, str | int | float | np.generic) else None


def estimator_of(model: Any) -> Any:
    package = importlib.import_module("loglinear")
    name = model.record.get("estimator")
    # A user's subclass is opened as ours: a file never chooses what to import.
    return getattr(package, name if name in package.ESTIMATORS else _ESTIMATORS[model.kind]).from_model(model)


def load(path: FilePath, features: Any = None) -> Any:
    """Open a saved model as a fitted estimator. No code in the file is run.

    Features that are Python functions are not saved; pass them again as `features`.

    >>> import loglinear as ll
    >>> ll.CRF().fit([["a", "b"]], [["X", "Y"]]).save("tiny.model")
    >>> ll.load("tiny.model").classes_.tolist()
    ['X', 'Y']
    """
    model = open_model(path, features)
    try:
        return estimator_of(model)
    except MALFORMED as error:
        raise ValueError(f"cannot open {path}: it is damaged: {error!r}") from None
