"""The calls that the classifiers share."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags

from loglinear.estimators.base import Estimator, set_or_remove
from loglinear.estimators.solver_mixin import SolverMixin
from loglinear.explain.contributions import explain_row
from loglinear.explain.listing import Listing
from loglinear.features.matrix import Matrix
from loglinear.models.base import FittedModel
from loglinear.models.classifier import Classifier


class ClassifierEstimator(ClassifierMixin, Estimator):
    """An estimator that gives each row one label."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def to_model(self) -> Classifier:
        model = super().to_model()
        assert isinstance(model, Classifier)
        return model

    def set_model(self, model: FittedModel) -> Self:
        matrix = features if isinstance(features := model.linear_model.features, Matrix) else Matrix()
        set_or_remove(self, "n_features_in_", matrix.width)
        set_or_remove(self, "feature_names_in_", np.array(matrix.columns, object) if matrix.columns else None)
        return super().set_model(model)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row."""
        best = self.to_model().predict_ids(X)
        return self.classes_.take(best)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, as a (rows, classes) array with its columns in the order of `classes_`."""
        return self.to_model().predict_proba(X)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`, which does not underflow."""
        return self.to_model().predict_log_proba(X)

    def explain(self, x: Any, label: Any = None) -> Listing:
        """Each feature's contribution to the predicted label of one row, or to `label`. They add up to its `score`.

        Examples
        --------
        >>> import loglinear as ll
        >>> ll.LogisticRegression.from_coefficients([2.0], -1.0).explain([3.0])["contribution"].tolist()
        [6.0, -1.0]
        """
        return explain_row(self.to_model(), x, label)

    def entropy(self, X: Any) -> np.ndarray:
        """The entropy, in nats, of each row's classes. Its mean is the model's conditional entropy on X."""
        logarithms = self.predict_log_proba(X)
        return -(np.exp(logarithms) * logarithms).sum(axis=1)


class SolverClassifier(SolverMixin, ClassifierEstimator):
    """A classifier whose weights a solver finds."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, dev: tuple[Any, Any] | None = None) -> Self:
        """Find the weights that minimise the penalised negative log-likelihood of the rows X and their labels y.

        `sample_weight` has a weight for each row. With `dev=(X, y)`, the fit stops early on that data.
        """
        warn_of_column_vector(y)
        return super().fit(X, y, sample_weight, dev)

    def decision_function(self, X: Any) -> np.ndarray:
        """Each class's score or, for two classes, the log odds of the second."""
        scores = self.to_model().scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else np.ascontiguousarray(scores)


def warn_of_column_vector(y: Any) -> None:
    if getattr(y, "shape", ())[1:] == (1,):
        warnings.warn("A column-vector y was passed when a 1d array was expected", DataConversionWarning, stacklevel=3)
