"""The calls that the classifiers share, and the training of those that a solver fits."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from loglinear.estimators.base import Estimator, check_number
from loglinear.estimators.trained import Trained, dense_inputs
from loglinear.explain.contributions import explain_row
from loglinear.explain.listing import Listing
from loglinear.features.base import Features
from loglinear.features.matrix import Matrix
from loglinear.kernels.simd import padded
from loglinear.kernels.threads import Threads
from loglinear.models.base import Model
from loglinear.models.classifier import Classifier
from loglinear.objectives.objective import Objective
from loglinear.objectives.softmax import SoftmaxObjective
from loglinear.training.centring import Centring
from loglinear.training.corpus import labelled_rows
from loglinear.training.encoding import Corpus, Labelled
from loglinear.training.sparsity import counted, frequent, full_table, seen
from loglinear.weights.layout import Layout, Tables
from loglinear.weights.table import Table


class Classifying(ClassifierMixin, Estimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _labelled(self, X: Any, y: Any, sample_weight: Any, features: Features) -> Iterable[Labelled]:
        return labelled_rows(X, y, sample_weight, features.learns)

    def _adopt(self, model: Model) -> Self:
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        if isinstance(model.features, Matrix):
            self.n_features_in_ = model.features.width
            if model.features.columns:
                self.feature_names_in_ = np.array(model.features.columns, object)
        return super()._adopt(model)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row.

        >>> import loglinear as ll
        >>> ll.MaxEntClassifier().fit([["wet"], ["dry"]], ["rain", "sun"]).predict([["wet", "cold"]]).tolist()
        ['rain']
        """
        best = self._model.predict_ids(X)
        return self.classes_.take(best)

    def predict_proba(self, X: Any) -> np.ndarray:
        """A (rows, classes) array, with the columns in the order of `classes_`."""
        return self._model.predict_proba(X)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`, which does not underflow."""
        return self._model.predict_log_proba(X)

    def explain(self, x: Any, label: Any = None) -> Listing:
        """Each feature's contribution to the predicted `label` of one row. They add up to its `score`.

        >>> import loglinear as ll
        >>> ll.LogisticRegression.from_coefficients([2.0], -1.0).explain([3.0])["contribution"].tolist()
        [6.0, -1.0]
        """
        return explain_row(self._model, x, label)

    def entropy(self, X: Any) -> np.ndarray:
        """The entropy, in nats, of each row's classes. Its mean is the model's conditional entropy on X."""
        logarithms = self.predict_log_proba(X)
        return -(np.exp(logarithms) * logarithms).sum(axis=1)


def check_classes(corpus: Corpus) -> None:
    if len(corpus.names.labels) < 2:
        raise ValueError(f"y has only one class, {corpus.names.labels[0]!r}; a classifier needs two or more")


class TrainedClassifier(Classifying, Trained):
    _name = "maxent"
    fit_intercept: bool
    all_states = True
    min_count: float = 1

    def decision_function(self, X: Any) -> np.ndarray:
        """Each class's score or, for two classes, the log odds of the second."""
        scores = self._model.scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else np.ascontiguousarray(scores)

    def _read(self, *arguments: Any, **options: Any) -> Corpus:
        corpus = super()._read(*arguments, **options)
        # Iterative scaling takes no negative values, and feature functions tie a column's weight to others.
        needs_counts = self.solver in ("gis", "iis") or self.prior == "exponential"
        if self.fit_intercept and not needs_counts and not corpus.features.ties(corpus.names):
            corpus.centring = Centring.of(corpus.shards[0])
        return corpus

    def _is_binary(self, corpus: Corpus) -> bool:
        """Whether one vector of weights scores the second class against the first."""
        return False

    def _tables(self, corpus: Corpus) -> Tables:
        check_number("min_count", self.min_count)
        check_classes(corpus)
        labels, first = len(corpus.names.labels), int(self._is_binary(corpus))
        heights = {"nodes": len(corpus.names.nodes), "matrix": corpus.features.column_count}
        tables = {}
        for name, part in corpus.shards[0].inputs.items():
            if name not in heights:
                raise ValueError("a classifier has no neighbouring labels, so its template can have no B lines")
            if isinstance(part, np.ndarray):
                tables[name] = full_table(np.ones(heights[name], bool), labels, first)
            elif self.all_states:
                tables[name] = full_table(frequent(corpus, name, heights[name], self.min_count), labels, first)
            else:
                tables[name] = seen(counted(corpus, name, (heights[name], labels)), self.min_count)
        if self.fit_intercept:
            tables["bias"] = full_table(np.ones(1, bool), labels, first)
        return tables

    def _completed(self, tables: Tables, corpus: Corpus) -> Tables:
        if not self._is_binary(corpus):
            return tables
        # Another tool's model may have weights for the first class.
        signed = {name: np.where(table.cells, table.values, -table.values) for name, table in tables.items()}
        return {
            name: Table.of_entries(t.attributes(), np.ones(t.size), signed[name], t.shape) for name, t in tables.items()
        }

    def _layout(self, corpus: Corpus, tables: Tables, owners: np.ndarray | None) -> Layout:
        width = 1 if self._is_binary(corpus) else padded(len(corpus.names.labels))
        return Layout(tables, width, dense_inputs(corpus.shards[0]) | {"bias"}, owners=owners)

    def _objective(self, corpus: Corpus, layout: Layout, threads: Threads, factors: np.ndarray | None) -> Objective:
        shards = [corpus.centring.centred_shard(shard).reweighted(factors) for shard in corpus.shards]
        if "bias" in layout.tables:
            shards = [shard._replace(inputs=shard.inputs | {"bias": np.ones((shard.size, 1))}) for shard in shards]
        return SoftmaxObjective(layout, len(corpus.names.labels), shards, threads, corpus.keep)

    def _new_model(self, corpus: Corpus, tables: Tables, record: dict[str, Any]) -> Classifier:
        return Classifier(corpus.features, corpus.names, tables, record)
