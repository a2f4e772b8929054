"""What every estimator shares: it trains through a recipe, keeps the fitted model, and saves and loads it."""

import itertools
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from loglinear.errors import NotConverged, Separated
from loglinear.explain.listing import Listing
from loglinear.explain.weight_lists import top_features, weight_list
from loglinear.files import FilePath
from loglinear.interop.opening import open_model
from loglinear.models.base import FittedModel, Model
from loglinear.models.file import MALFORMED
from loglinear.models.labels import label_array
from loglinear.models.lexicons import with_lexicon
from loglinear.registry import entry_of, imported
from loglinear.solvers.driver import Step
from loglinear.training import Corpus, Fit, Interrupted, Options, WarmStart
from loglinear.training.recipes.base import Recipe
from loglinear.training.saved_settings import saved_settings


class SeparationWarning(ConvergenceWarning):
    """Some features tell some classes apart without error, so an unpenalised fit has no finite optimum."""


class Estimator(BaseEstimator):
    """A scikit-learn estimator around a fitted model, `model_`, which itself needs no scikit-learn."""

    recipe_class: ClassVar[type[Recipe]]

    def to_recipe(self) -> Recipe:
        """The parameters that say what the model is, as `loglinear.training.train` takes them."""
        return self.recipe_class.from_settings(vars(self))

    def to_model(self) -> FittedModel:
        """The fitted model that gives this estimator's answers."""
        if "model_" not in vars(self):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit, or loglinear.load")
        return self.model_

    def set_model(self, model: FittedModel) -> Self:
        """Make `model` the fitted model, and set the attributes that describe it."""
        self.model_, self.classes_ = model, label_array(model.labels)
        for name in ("objective", "n_iter", "converged", "n_weights"):
            set_or_remove(self, f"{name}_", getattr(model.record, name))
        return self

    @classmethod
    def from_model(cls, model: FittedModel) -> Self:
        """A fitted estimator around a model, with the parameters that the model was trained with."""
        known = cls().get_params(deep=False)
        return cls(**{name: value for name, value in saved_settings(model).items() if name in known}).set_model(model)

    def weights(self) -> Listing:
        """Every weight with its exact name, as a table that `pandas.DataFrame` takes.

        Examples
        --------
        >>> import loglinear as ll
        >>> list(ll.MaxEntClassifier.from_weights({("wet", "rain"): 2.0}, ["sun", "rain"]).weights().rows())
        [('wet', 'rain', 2.0)]
        """
        return weight_list(self.to_model().linear_model)

    def top_features(self, n: int = 10, label: Any = None) -> Listing:
        """The `n` features that most favour each label, or just `label`."""
        return top_features(self.to_model().linear_model, n, label)

    def set_lexicon(self, name: str, entries: Any) -> Self:
        """Replace the entries of the model's `Lexicon` of that name. The weights stay as they are."""
        return self.set_model(with_lexicon(self.to_model(), name, entries))

    def save(self, path: FilePath) -> None:
        """Write the model, with its features, to one file. An earlier file is replaced only on success."""
        self.to_model().save(path)


def load(path: FilePath, features: Any = None, tokenizer: Any = None) -> Estimator:
    """Open a saved model as a fitted estimator. No code in the file is run.

    Parameters
    ----------
    path : str or path
        A model of loglinear, CRFsuite, CRF++, Wapiti or LIBLINEAR.
    features : optional
        The model's features that are Python code, which a file never holds.
    tokenizer : function, optional
        An extractor's tokenizer, if that is a function.

    Examples
    --------
    >>> import loglinear as ll
    >>> ll.CRF().fit([["a", "b"]], [["X", "Y"]]).save("tiny.model")
    >>> ll.load("tiny.model").predict([["a", "b"]])
    [['X', 'Y']]
    """
    model = open_model(path, features, tokenizer)
    try:
        return estimator_of(model)
    except MALFORMED as error:
        raise ValueError(f"cannot open {path}: it is damaged: {error!r}") from None


def estimator_of(model: FittedModel) -> Estimator:
    return imported(entry_of(model.kind, model.record.estimator).estimator).from_model(model)


@contextmanager
def training_options(estimator: Estimator, settings: Estimator | None = None) -> Iterator[Options]:
    """The options for a fit of `estimator`, taken from its own parameters or from those of `settings`.

    On Ctrl-C the estimator keeps the weights that were reached. Training's warnings become scikit-learn's.
    """
    given, notices = vars(settings or estimator), list[NotConverged]()

    def on_step(step: Step) -> bool:
        if given.get("verbose"):
            dev = "" if step.dev_error is None else f"  dev error {step.dev_error:.4%}"
            line = f"iteration {step.iteration:4}  objective {step.objective:.6f}  {step.seconds:.2f} s{dev}"
            print(line, file=sys.stderr)
        return bool(given.get("callback") and given["callback"](step))

    try:
        yield Options.from_settings(given | {"callback": on_step, "warn": notices.append})
    except Interrupted as stop:
        keep_fit(estimator, stop.fit)
        raise KeyboardInterrupt from None
    for notice in notices:
        if isinstance(notice, Separated):
            warnings.warn(f"{notice}; use a finite C", SeparationWarning, stacklevel=_depth_of_caller())
        else:
            warnings.warn(str(notice), ConvergenceWarning, stacklevel=_depth_of_caller())


def _depth_of_caller() -> int:
    """The `stacklevel` at which a warning points at the user's call, however many of our own lie between."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe(2).f_back))
    return 3 + len(list(itertools.takewhile(lambda file: Path(file).parent == Path(__file__).parent, files)))


def keep_fit(estimator: Estimator, fit: Fit) -> None:
    estimator.set_model(fit.model)
    set_or_remove(estimator, "history_", fit.history)
    set_or_remove(estimator, "curvature_", fit.curvature)


def keep_untrained(estimator: Estimator, model: Model) -> None:
    """Give the estimator a model whose weights were given, and record the estimator's parameters in it."""
    estimator.set_model(replace(model, record=estimator.to_recipe().record(Options.from_settings(vars(estimator)))))


def warm_start_of(estimator: Estimator, settings: Estimator | None = None) -> WarmStart | None:
    """What the `warm_start` parameter asks for. True has scikit-learn's meaning."""
    asked = getattr(settings or estimator, "warm_start", False)
    return WarmStart(vars(estimator).get("model_"), "auto" if asked == "auto" else "refit") if asked else None


def dev_corpus(dev: Any, third: str | None = None) -> Corpus | None:
    """The `dev` argument, which is (X, y), and may go on with the field of a `Corpus` that `third` names."""
    if dev is not None and (not isinstance(dev, tuple | list) or len(dev) not in (2, 3 if third else 2)):
        raise ValueError(f"dev must be (X, y){f' or (X, y, {third})' if third else ''}, not {dev!r:.60}")
    return None if dev is None else Corpus(dev[0], dev[1], **{str(third): each for each in dev[2:]})


def read_only(array: np.ndarray) -> np.ndarray:
    """Mark a copy of a model's weights, so that writing to it fails rather than being lost."""
    array.flags.writeable = False
    return array


def set_or_remove(estimator: Estimator, name: str, value: Any) -> None:
    """Set a fitted attribute or, if the value is None, remove what an earlier fit left."""
    if value is not None:
        setattr(estimator, name, value)
    elif name in vars(estimator):
        delattr(estimator, name)
