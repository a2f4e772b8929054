"""Logistic regression."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from loglinear.estimators.base import keep_untrained, read_only
from loglinear.estimators.classifier import SolverClassifier
from loglinear.explain.listing import Listing
from loglinear.explain.summary import summary
from loglinear.models.base import FittedModel
from loglinear.training.given_weights import classifier_from_coefficients
from loglinear.training.recipes.logistic import LogisticRecipe


@dataclass(eq=False, repr=False)
class LogisticRegression(SolverClassifier):
    """Binary or multinomial logistic regression, with scikit-learn's parameters and attributes.

    It minimises Σ −log P(y | x) + (l1_ratio ‖w‖₁ + (1 − l1_ratio) ‖w‖² / 2) / C. `class_weight`, `solver` and the
    other parameters of training are those of `CRF`.

    Parameters
    ----------
    C : float or "auto"
        The inverse of the penalty's strength, so `math.inf` is no penalty. "auto" is 1 unless the features suggest
        another value.
    l1_ratio : float
        The share of the penalty that is L1.
    fit_intercept : bool
        Whether each class has a constant term, which is not penalised.
    features : optional
        How rows become features, such as `Table()` or `Text()`. With None, X is an array, a sparse matrix, a data
        frame, a list of dicts or a list of documents.

    Examples
    --------
    >>> import loglinear as ll
    >>> model = ll.LogisticRegression().fit([[1.0], [2.0], [4.0], [5.0]], ["low", "low", "high", "high"])
    >>> model.predict([[4.5]]).tolist(), model.coef_.shape
    (['high'], (1, 1))
    """

    C: float | str = "auto"
    l1_ratio: float = 0.0
    fit_intercept: bool = True
    class_weight: Any = None
    features: Any = None
    _: KW_ONLY
    solver: str = "auto"

    recipe_class = LogisticRecipe

    def set_model(self, model: FittedModel) -> Self:
        super().set_model(model)
        self.n_iter_ = np.array([model.record.n_iter or 0])
        return self

    def _by_class(self, *names: str) -> np.ndarray:
        weights = np.vstack([self.to_model().dense(name) for name in names]).T
        return read_only(np.diff(weights, axis=0) if len(weights) == 2 else weights)

    @property
    def coef_(self) -> np.ndarray:
        """The coefficients, as (classes, features) or as one row for two classes. The array is read-only."""
        return self._by_class("matrix", "nodes")

    @property
    def intercept_(self) -> np.ndarray:
        """The constant term for each row of `coef_`."""
        return self._by_class("bias")[:, 0]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The name of each column of `coef_`."""
        model = self.to_model()
        return np.array(model.features.column_names() + model.names.nodes.names(), object)

    def summary(self, level: float = 0.95) -> Listing:
        """The coefficients, odds ratios, standard errors, z, p and confidence intervals of a fit with `C=math.inf`.

        Each class is compared with the first class, and each category with its first level.

        Examples
        --------
        >>> import math, loglinear as ll
        >>> model = ll.LogisticRegression(C=math.inf).fit([[0], [0], [0], [1], [1], [1]], [0, 0, 1, 0, 1, 1])
        >>> table = model.summary()
        >>> table["term"], table["odds_ratio"].round(3).tolist()
        (['intercept', 'x0'], [0.5, 4.0])
        """
        return summary(self.to_model(), level)

    @classmethod
    def from_coefficients(cls, coef: Any, intercept: Any = 0.0, classes: Any = None) -> Self:
        """A model with given weights, which are shaped as `coef_` and `intercept_` are."""
        keep_untrained(estimator := cls(), classifier_from_coefficients(coef, intercept, classes))
        return estimator
