"""A fitted classifier: logistic regression, maximum entropy or naive Bayes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from loglinear.features.batch import Batch
from loglinear.features.encoded import Encoded
from loglinear.kernels.jit import jit
from loglinear.kernels.simd_rows import exponentiate, row_maximum
from loglinear.models.base import Model
from loglinear.weights.table import WeightTable


@dataclass(eq=False, repr=False)
class Classifier(Model):
    """A fitted linear classifier, whose probabilities are the softmax of its scores.

    With `one_vs_rest`, as in LIBLINEAR, they are instead the scores' sigmoids divided by their sum.
    With `binarise`, as in Bernoulli naive Bayes, a feature is 1 if its value is above 0 and otherwise 0.
    """

    kind = "classifier"
    one_vs_rest: bool = False
    binarise: bool = False

    def encode(self, batch: Batch) -> Encoded:
        encoded = super().encode(batch)
        return encoded.binarised() if self.binarise else encoded

    def scores(self, X: Any) -> np.ndarray:
        """The score of each [row, label], before normalisation."""
        return self._padded_scores(X)[:, : len(self.labels)]

    def predict_ids(self, X: Any) -> np.ndarray:
        """The number of each row's most probable label."""
        return self._padded_scores(X).argmax(axis=1)

    def predict(self, X: Any) -> list[Any]:
        """Each row's most probable label."""
        return self.label_objects.take(self.predict_ids(X)).tolist()

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each [row, label]."""
        logits = self._logits(X)
        out = np.empty((len(logits), len(self.labels)))
        _softmax(logits, out)
        return out

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The log probability of each [row, label]."""
        logits = self._logits(X)[:, : len(self.labels)]
        logits = logits - logits.max(axis=1, keepdims=True)
        return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))

    def evidence(self, name: str) -> WeightTable:
        table = self.table(name)
        if len(self.labels) == 2 and table.cells.all():  # A weight against the second label favours the first.
            table = WeightTable.of_dense(table.dense()[:, 1:] * [-1, 1])
        if self.record.estimator == "NaiveBayes":  # Or the commonest features would lead for every label.
            table = WeightTable.of_dense(table.dense() - table.dense().mean(axis=1, keepdims=True))
        return table

    def _logits(self, X: Any) -> np.ndarray:
        scores = self._padded_scores(X)
        return -np.logaddexp(0, -scores) if self.one_vs_rest else scores

    def _padded_scores(self, X: Any) -> np.ndarray:
        batch = Batch.of_rows(X)
        return self.node_scores(self.encode(batch), batch)


@jit
def _softmax(scores: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(scores)):
        mass = exponentiate(scores, row, row_maximum(scores, row), scores, row)
        for label in range(out.shape[1]):
            out[row, label] = scores[row, label] / mass
