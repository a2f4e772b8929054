"""Naive Bayes."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.utils import Tags

from loglinear.estimators.base import keep_fit, keep_untrained
from loglinear.estimators.classifier import ClassifierEstimator, warn_of_column_vector
from loglinear.estimators.maxent import MaxEntClassifier
from loglinear.training import Corpus, train
from loglinear.training.recipes.naive_bayes import NaiveBayesRecipe


@dataclass(eq=False, repr=False)
class NaiveBayes(ClassifierEstimator):
    """Naive Bayes: a classifier that is fitted by counting.

    Parameters
    ----------
    features : optional
        How rows become features, as for `MaxEntClassifier`. With None, documents give word counts.
    alpha : float
        What is added to every count. 0 is taken as 1e-10, which keeps the weights finite.
    kind : "multinomial" or "bernoulli"
        Whether values are counts, or say only that a feature is present.

    Examples
    --------
    >>> import loglinear as ll
    >>> model = ll.NaiveBayes().fit([["wet", "cold"], ["dry", "cold"]], ["rain", "sun"])
    >>> model.predict_proba([["wet"]]).round(3).tolist()
    [[0.667, 0.333]]
    """

    features: Any = None
    alpha: float = 1.0
    kind: str = "multinomial"

    recipe_class = NaiveBayesRecipe

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.kind != "bernoulli"
        tags.classifier_tags.poor_score = True  # scikit-learn's checks use Gaussian blobs, which are not counts.
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Count the features of the rows X under their labels y."""
        warn_of_column_vector(y)
        keep_fit(self, train(self.to_recipe(), Corpus(X, y, sample_weight)))
        return self

    def to_maxent(self) -> MaxEntClassifier:
        """The maximum entropy classifier that predicts the same: its weights are the log probabilities."""
        keep_untrained(maxent := MaxEntClassifier(self.features, fit_intercept=True), self.to_model())
        return maxent
