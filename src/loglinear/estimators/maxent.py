"""The maximum entropy classifier."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from sklearn.utils import Tags

from loglinear.estimators.classifier import TrainedClassifier


@dataclass(eq=False, repr=False)
class MaxEntClassifier(TrainedClassifier):
    """A classifier with one weight for each pair of a feature and a label.

    A row is a list of features, a dict of their values, a row of an array or of a sparse matrix, a document, or
    whatever `features` reads. `all_states=False` keeps only the pairs that training shows, and `min_count` only
    what is that frequent. The other parameters are those of `CRF`.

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = not self.fit_intercept  # No weight can then favour a class outright.
        return tags
