"""The maximum entropy classifier."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from sklearn.utils import Tags

from loglinear.estimators.classifier import SolverClassifier
from loglinear.training.recipes.maxent import MaxEntRecipe


@dataclass(eq=False, repr=False)
class MaxEntClassifier(SolverClassifier):
    """A maximum entropy classifier, with one weight for each pair of a feature and a label.

    The penalties, `class_weight` and the parameters of training are those of `CRF`.

    Parameters
    ----------
    features : optional
        How rows become features, such as `Table()` or `Text()`. With None, a row is a list of features, a dict of their
        values, a row of an array, a sparse matrix or a data frame, or a document.
    fit_intercept : bool
        Whether each class has a constant term, which is not penalised.
    all_states : bool
        Whether a feature has a weight for every label, or only for those that it had in training.
    min_count : float
        What occurs less often than this gets no weight.

    Examples
    --------
    >>> import loglinear as ll
    >>> model = ll.MaxEntClassifier().fit([{"sky": "grey"}, {"sky": "blue"}], ["rain", "sun"])
    >>> model.predict([{"sky": "blue", "wind": 2.5}]).tolist()
    ['sun']
    """

    features: Any = None
    c1: float = 0.0
    c2: float | str = "auto"
    solver: str = "auto"
    _: KW_ONLY
    class_weight: Any = None
    fit_intercept: bool = False
    all_states: bool = True
    min_count: float = 1

    recipe_class = MaxEntRecipe

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = not self.fit_intercept  # No weight can then favour a class outright.
        return tags
