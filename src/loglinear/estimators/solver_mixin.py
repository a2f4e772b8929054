"""The parameters and calls of the estimators whose weights a solver finds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from loglinear.estimators.base import Estimator, dev_corpus, keep_fit, keep_untrained, training_options, warm_start_of
from loglinear.explain.listing import Listing
from loglinear.files import FilePath
from loglinear.models.record import Record
from loglinear.solvers.driver import Step
from loglinear.training import Corpus, WarmStart, train, tune
from loglinear.training.feature_counts import feature_counts
from loglinear.training.given_weights import given_tables
from loglinear.training.recipes.base import SolverRecipe
from loglinear.training.tuning import C2_GRID

if TYPE_CHECKING:
    _Mixin = Estimator
else:
    _Mixin = object


@dataclass(eq=False, repr=False, kw_only=True)
class SolverMixin(_Mixin):
    """The parameters and the calls of training, for an `Estimator` whose recipe is a `SolverRecipe`."""

    max_iter: int | None = None
    tol: float | None = None
    n_jobs: int | None = -1
    random_state: Any = 0
    verbose: bool = False
    warm_start: bool | str = False
    patience: int = 20
    callback: Callable[[Step], bool | None] | None = None
    learning_rate: float | str = "auto"
    line_search: str = "wolfe"
    prior: str = "gaussian"
    buckets: int | None = None
    spill: FilePath | None = "auto"
    checkpoint: FilePath | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, dev: tuple[Any, Any] | None = None) -> Self:
        """Find the weights that minimise the penalised negative log-likelihood. `CRF.fit` describes the arguments."""
        return self.fit_corpus(Corpus(X, y, sample_weight), dev_corpus(dev))

    def fit_corpus(self, corpus: Corpus, dev: Corpus | None = None) -> Self:
        """Like `fit`, with the data in a `loglinear.training.Corpus`."""
        with training_options(self) as options:
            keep_fit(self, train(self.to_recipe(), corpus, options, start=warm_start_of(self), dev=dev))
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from more data without the earlier data, adding any new features and labels.

        A quadratic around the present weights stands in for the earlier data (online Laplace), so a run of calls comes
        near one `fit` on everything. `classes` lists labels that this data lacks. The solver is L-BFGS.
        """
        return self._update(Corpus(X, y, sample_weight), classes)

    def _update(self, corpus: Corpus, classes: Any) -> Self:
        known = [] if classes is None else np.asarray(classes).tolist()
        start = WarmStart(vars(self).get("model_"), "update", vars(self).get("curvature_"), known)
        with training_options(self) as options:
            keep_fit(self, train(self.to_recipe(), corpus, options, start=start))
        return self

    def tune(
        self,
        X: Any,
        y: Any,
        c1: Sequence[float] | float | None = None,
        c2: Sequence[float] | float = C2_GRID,
        cv: int = 3,
        sample_weight: Any = None,
    ) -> Self:
        """Choose the penalties by cross-validation, set them, and fit with them.

        Parameters
        ----------
        X, y, sample_weight
            The training data, as for `fit`. It is encoded once.
        c1, c2 : sequence of float
            The penalties to try, in every pair. `c1` defaults to the present one alone.
        cv : int
            The number of folds. Afterwards, `tuning_` has each pair's error rate and loss.

        Examples
        --------
        >>> import loglinear as ll
        >>> model = ll.MaxEntClassifier().tune([["a"], ["b"]] * 6, [0, 1] * 6, c2=[1, 0.1])
        >>> model.c2, model.tuning_["error"].tolist()
        (0.1, [0.0, 0.0])
        """
        return self._tune(Corpus(X, y, sample_weight), c1, c2, cv)

    def _tune(self, corpus: Corpus, *grid: Any) -> Self:
        with training_options(self) as options:
            fit, self.tuning_, recipe = tune(self.to_recipe(), corpus, options, *grid)
            keep_fit(self.set_params(**recipe.settings()), fit)
        return self

    @classmethod
    def from_weights(
        cls, weights: Any, labels: Sequence[Any], features: Any = None, transitions: Any = None, **parameters: Any
    ) -> Self:
        """A model with given weights, and no training.

        Parameters
        ----------
        weights : dict or sequence
            A weight for each (attribute, label) or, if `features` is `Functions`, for each function.
        labels : sequence
            The labels, in the order of `classes_`.
        transitions : dict or matrix, optional
            A weight for each (previous label, label).

        Examples
        --------
        >>> import loglinear as ll
        >>> crf = ll.CRF.from_weights({("wet", "rain"): 2.0}, ["sun", "rain"], transitions={("rain", "rain"): 1.0})
        >>> crf.predict([[["wet"], ["calm"]]])
        [['rain', 'rain']]
        """
        estimator = cls(features=features, **parameters)
        recipe = estimator._solver_recipe()
        corpus, tables = given_tables(features, labels, recipe.history_length, weights, transitions)
        keep_untrained(estimator, recipe.model(corpus, tables, Record()))
        return estimator

    def feature_counts(self, X: Any, y: Any) -> Listing:
        """`weights()`, with each feature's count in the data: `observed`, and `expected` under the model.

        Examples
        --------
        >>> import loglinear as ll
        >>> counts = ll.MaxEntClassifier(c2=0).fit([["a"]] * 4, [0, 0, 0, 1]).feature_counts([["a"]] * 4, [0, 0, 0, 1])
        >>> counts["observed"].tolist(), counts["expected"].round(4).tolist()
        ([3.0, 1.0], [3.0, 1.0])
        """
        return feature_counts(self._solver_recipe(), self.to_model().linear_model, Corpus(X, y))

    def _solver_recipe(self) -> SolverRecipe:
        recipe = self.to_recipe()
        assert isinstance(recipe, SolverRecipe)
        return recipe
