"""sklearn-crfsuite's `CRF`."""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from loglinear.crfsuite.dump import weights_by_name
from loglinear.crfsuite.metrics import flat_accuracy_score
from loglinear.crfsuite.tagger import Tagger
from loglinear.crfsuite.trainer import Trainer
from loglinear.files import FilePath
from loglinear.models.taggers.crf import CRFModel

_NOT_PARAMETERS = {"algorithm", "verbose", "model_filename", "keep_tempfiles", "trainer_cls"}
_RENAMED = {
    "min_freq": "feature.minfreq",
    "all_possible_states": "feature.possible_states",
    "all_possible_transitions": "feature.possible_transitions",
    "pa_type": "type",
}
_CACHED = ("_tagger", "_state_features", "_transition_features")


@dataclass(eq=False, repr=False)
class CRF(BaseEstimator):
    """sklearn-crfsuite's estimator. A parameter that is None has CRFsuite's default.

    `model_filename` is a model to open, and where `fit` writes. Without it the model is kept in memory, so
    `keep_tempfiles` has no effect. Nor do `num_memories`, `epsilon`, `period`, `linesearch`, `max_linesearch`
    and the `calibration_` parameters, which tune CRFsuite's own optimisers.

    >>> crf = CRF(c1=0.01, c2=0.1).fit([[{"word": "two"}, {"word": "eggs"}]], [["QTY", "NAME"]])
    >>> crf.predict_single([{"word": "two"}, {"word": "figs"}])
    ['QTY', 'NAME']
    """

    algorithm: str | None = None
    min_freq: float | None = None
    all_possible_states: bool | None = None
    all_possible_transitions: bool | None = None
    c1: float | None = None
    c2: float | None = None
    max_iterations: int | None = None
    num_memories: int | None = None
    epsilon: float | None = None
    period: int | None = None
    delta: float | None = None
    linesearch: str | None = None
    max_linesearch: int | None = None
    calibration_eta: float | None = None
    calibration_rate: float | None = None
    calibration_samples: int | None = None
    calibration_candidates: int | None = None
    calibration_max_trials: int | None = None
    pa_type: int | None = None
    c: float | None = None
    error_sensitive: bool | None = None
    averaging: bool | None = None
    variance: float | None = None
    gamma: float | None = None
    verbose: bool = False
    model_filename: FilePath | bytes | None = None
    keep_tempfiles: bool = False
    trainer_cls: Any = None

    _data = None  # the model file's bytes
    training_log_ = None

    def fit(self, X: Iterable[Any], y: Iterable[Any], X_dev: Any = None, y_dev: Any = None) -> Self:
        """Train on X and y. The development data is only reported on, in `training_log_`."""
        if (X_dev is None) != (y_dev is None):
            raise ValueError("Pass both X_dev and y_dev to use the holdout data")
        parameters = {
            _RENAMED.get(each.name, each.name.replace("calibration_", "calibration.")): value
            for each in fields(CRF)
            if each.name not in _NOT_PARAMETERS and (value := getattr(self, each.name)) is not None
        }
        trainer = (self.trainer_cls or Trainer)(algorithm=self.algorithm, params=parameters, verbose=self.verbose)
        for group, data in enumerate([(X, y)] if X_dev is None else [(X, y), (X_dev, y_dev)]):
            for items, labels in zip(*data, strict=True):
                trainer.append(items, labels, group)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(os.fsdecode(self.model_filename or Path(folder, "model.crfsuite")))
            trainer.train(str(path), holdout=-1 if X_dev is None else 1)
            self._data = path.read_bytes()
        self.training_log_ = trainer.logparser
        for name in _CACHED:
            self.__dict__.pop(name, None)
        return self

    def predict(self, X: Iterable[Any]) -> np.ndarray:
        """An array of each sequence's labels: of lists, or with two axes if all have one length."""
        return np.array([self.predict_single(items) for items in X], object)

    def predict_single(self, xseq: Iterable[Any]) -> list[str]:
        """The labels of one sequence."""
        return self._tagger.tag(xseq)

    def predict_marginals(self, X: Iterable[Any]) -> np.ndarray:
        """Like `predict`, with a dict from labels to probabilities for each token."""
        return np.array([self.predict_marginals_single(items) for items in X], object)

    def predict_marginals_single(self, xseq: Iterable[Any]) -> list[dict[str, float]]:
        """For each token of one sequence, a dict from labels to probabilities."""
        return self._tagger.marginals(xseq)

    def score(self, X: Iterable[Any], y: Iterable[Any]) -> float:
        """The share of tokens that are predicted right."""
        return flat_accuracy_score(y, self.predict(X))

    def __sklearn_is_fitted__(self) -> bool:
        return self._data is not None or self.model_filename is not None

    @cached_property
    def _tagger(self) -> Tagger:
        if self._data is None:
            if self.model_filename is None:
                raise NotFittedError("this CRF is not fitted yet; call fit, or give model_filename")
            self._data = Path(os.fsdecode(self.model_filename)).read_bytes()
        tagger = Tagger()
        tagger.open_inmemory(self._data)
        return tagger

    @cached_property
    def _state_features(self) -> dict[tuple[str, str], float]:
        return weights_by_name(self.to_model(), "nodes", self.to_model().names.nodes.names())

    @cached_property
    def _transition_features(self) -> dict[tuple[str, str], float]:
        return weights_by_name(self.to_model(), "pairs", self.to_model().labels)

    def to_model(self) -> CRFModel:
        """The fitted model as one of loglinear's own, which `loglinear.convert` writes."""
        return self._tagger.model

    @property
    def tagger_(self) -> Tagger | None:
        """The model's `Tagger`. Like the attributes below, it is None until there is a model."""
        return self._tagger if self.__sklearn_is_fitted__() else None

    @property
    def classes_(self) -> list[str] | None:
        """The labels, in the order in which training met them."""
        return self.to_model().labels.copy() if self.tagger_ else None

    @property
    def size_(self) -> int | None:
        """The size of the model file in bytes."""
        return self._tagger.header.size if self.tagger_ else None

    @property
    def num_attributes_(self) -> int | None:
        """The number of attributes that have a weight."""
        return len(self.to_model().names.nodes) if self.tagger_ else None

    @property
    def attributes_(self) -> list[str] | None:
        """The names of the attributes that have a weight."""
        return self.to_model().names.nodes.names() if self.tagger_ else None

    @property
    def state_features_(self) -> dict[tuple[str, str], float] | None:
        """The weight of each (attribute, label), to six decimals."""
        return self._state_features if self.tagger_ else None

    @property
    def transition_features_(self) -> dict[tuple[str, str], float] | None:
        """The weight of each (label, next label), to six decimals."""
        return self._transition_features if self.tagger_ else None

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the model itself, even one that came from `model_filename`."""
        state = {name: value for name, value in super().__getstate__().items() if name not in _CACHED}
        if self._data is None and self.model_filename is not None and Path(os.fsdecode(self.model_filename)).is_file():
            state["_data"] = Path(os.fsdecode(self.model_filename)).read_bytes()
        return state
