"""Naive Bayes, whose counts fill the weights of an ordinary classifier."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from loglinear.estimators.base import check_number
from loglinear.estimators.classifier import Classifying, check_classes
from loglinear.estimators.maxent import MaxEntClassifier
from loglinear.features.encoded import Rows
from loglinear.features.registry import specified
from loglinear.kernels.memory import require
from loglinear.models.classifier import Classifier
from loglinear.training.encoding import Corpus, read_corpus
from loglinear.training.sparsity import counted
from loglinear.weights.table import Table


@dataclass(eq=False, repr=False)
class NaiveBayes(Classifying):
    """`kind` is "multinomial", where values are counts, or "bernoulli", where a feature is there or not.

    `alpha` is added to every count. Rows are as for `MaxEntClassifier`; plain documents give word counts.

    >>> import loglinear as ll
    >>> model = ll.NaiveBayes().fit([["wet", "cold"], ["dry", "cold"]], ["rain", "sun"])
    >>> model.predict_proba([["wet"]]).round(3).tolist()
    [[0.667, 0.333]]
    """

    features: Any = None
    alpha: float = 1.0
    kind: str = "multinomial"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.kind != "bernoulli"
        tags.classifier_tags.poor_score = True  # on the Gaussian blobs of scikit-learn's checks
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Count. With `alpha=0`, a pair that was never seen gets a count of 1e-10, which keeps weights finite."""
        check_number("alpha", self.alpha)
        if self.kind not in ("multinomial", "bernoulli"):
            raise ValueError(f"kind must be 'multinomial' or 'bernoulli', not {self.kind!r}")
        features = specified(self.features, counts=True)
        corpus = read_corpus(features, self._labelled(X, y, sample_weight, features), binarise=self.kind == "bernoulli")
        if corpus.features.ties(corpus.names):
            raise ValueError("naive Bayes counts features of the input alone; use MaxEntClassifier for Functions")
        counts = {name: self._counts(corpus, name) for name in corpus.shards[0].inputs}
        check_classes(corpus)
        alpha, totals = self.alpha or 1e-10, corpus.label_totals()
        # A class whose rows all weigh nothing gets a finite score that no evidence can overcome.
        bias = np.log(totals / totals.sum(), out=np.full(len(totals), -1e12), where=totals > 0)
        stack = np.vstack(list(counts.values()))
        if self.kind == "bernoulli":
            absent = np.maximum(totals - stack, 0) + alpha
            weights = np.log((stack + alpha) / absent)
            bias += np.log(absent / (totals + 2 * alpha)).sum(axis=0)
        else:
            weights = np.log((stack + alpha) / (stack.sum(axis=0) + alpha * len(stack)))
        if not np.isfinite(weights).all():
            raise ValueError("the feature values are so large that their sums overflow; scale them down")
        parts = np.split(weights, np.cumsum([len(each) for each in counts.values()])[:-1])
        tables = dict(zip([*counts, "bias"], map(Table.of_dense, [*parts, bias[None]]), strict=True))
        record = self._record(n_weights=weights.size + bias.size)
        return self._adopt(Classifier(corpus.features, corpus.names, tables, record, binarise=self.kind == "bernoulli"))

    def _counts(self, corpus: Corpus, name: str) -> np.ndarray:
        """[attribute, label]"""
        labels = len(corpus.names.labels)
        shape = len(corpus.names.nodes) if name == "nodes" else corpus.features.column_count, labels
        require(50 * shape[0] * labels, f"counting {shape[0]:,} features", "use fewer features or classes")
        parts = [shard.inputs[name] for shard in corpus.shards]
        if any((part.values if isinstance(part, Rows) else part).min(initial=0) < 0 for part in parts):
            raise ValueError("Negative values in data cannot be counts; use kind='bernoulli', or bin them with Table")
        if isinstance(parts[0], Rows):
            return counted(corpus, name, shape, by_value=True).dense()
        return corpus.total(lambda shard: shard.targets(labels).T @ shard.inputs[name]).T

    def to_maxent(self) -> MaxEntClassifier:
        """The maximum entropy classifier that predicts the same.

        >>> import loglinear as ll
        >>> ll.NaiveBayes().fit([["wet"], ["dry"]], ["rain", "sun"]).to_maxent().predict([["dry"]]).tolist()
        ['sun']
        """
        return MaxEntClassifier(self.features, fit_intercept=True)._given(replace(self._model, record={}))
