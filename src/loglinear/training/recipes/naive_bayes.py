"""The recipe of naive Bayes, whose counts fill the weights of an ordinary classifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from loglinear.errors import InputError, Setting, check_choice, check_number
from loglinear.features.encoded import Rows
from loglinear.features.registry import features_of
from loglinear.kernels.memory import require_memory
from loglinear.models.base import Model
from loglinear.models.classifier import Classifier
from loglinear.training.corpus import Corpus, labelled_rows
from loglinear.training.encoding import EncodedCorpus, encode_corpus
from loglinear.training.options import Options
from loglinear.training.recipes.base import CountingRecipe, Fit
from loglinear.training.recipes.maxent import check_classes
from loglinear.training.sparsity import count_pairs
from loglinear.weights.table import WeightTable


@dataclass(frozen=True, kw_only=True)
class NaiveBayesRecipe(CountingRecipe):
    """Multinomial or Bernoulli naive Bayes. `loglinear.NaiveBayes` describes the parameters."""

    features: Any = None
    alpha: float = 1.0
    kind: str = "multinomial"

    name = "naive-bayes"

    def __post_init__(self) -> None:
        check_number("alpha", self.alpha)
        check_choice("kind", self.kind, "multinomial", "bernoulli")

    def count(self, corpus: Corpus, options: Options, previous: Model | None) -> Fit:
        features, bernoulli = features_of(self.features, counts=True), self.kind == "bernoulli"
        encoded = encode_corpus(features, labelled_rows(corpus, features.learns), binarise=bernoulli)
        if encoded.features.ties(encoded.names):
            raise ValueError("naive Bayes counts features of the input alone; use MaxEntClassifier for Functions")
        counts = {name: _counts_by_label(encoded, name) for name in encoded.shards[0].inputs}
        check_classes(encoded)
        alpha, totals, stack = self.alpha or 1e-10, encoded.label_totals(), np.vstack(list(counts.values()))
        # A class whose rows all weigh nothing gets a finite score that no evidence can overcome.
        bias = np.log(totals / totals.sum(), out=np.full(len(totals), -1e12), where=totals > 0)
        if bernoulli:
            absent = np.maximum(totals - stack, 0) + alpha
            weights = np.log((stack + alpha) / absent)
            bias += np.log(absent / (totals + 2 * alpha)).sum(axis=0)
        else:
            weights = np.log((stack + alpha) / (stack.sum(axis=0) + alpha * len(stack)))
        if not np.isfinite(weights).all():
            raise ValueError("the feature values are so large that their sums overflow; scale them down")
        parts = np.split(weights, np.cumsum([len(each) for each in counts.values()])[:-1])
        tables = dict(zip([*counts, "bias"], map(WeightTable.of_dense, [*parts, bias[None]]), strict=True))
        record = self.record(n_weights=weights.size + bias.size)
        return Fit(Classifier(encoded.features, encoded.names, tables, record, binarise=bernoulli))


def _counts_by_label(corpus: EncodedCorpus, name: str) -> np.ndarray:
    """The sum of each attribute's values under each label, as [attribute, label]."""
    _, labels = shape = corpus.table_shape(name)
    require_memory(50 * shape[0] * labels, f"counting {shape[0]:,} features", "use fewer features or classes")
    parts = [shard.inputs[name] for shard in corpus.shards]
    if any((part.values if isinstance(part, Rows) else part).min(initial=0) < 0 for part in parts):
        remedy = "use ", Setting("kind", "bernoulli"), ", or bin them with Table"
        raise InputError("Negative values in data cannot be counts; ", *remedy)
    if isinstance(parts[0], Rows):
        return count_pairs(corpus, name, shape, by_value=True).dense()
    return corpus.total(lambda shard: shard.targets(labels).T @ shard.inputs[name]).T
