"""The calls that `CRF`, `MEMM` and `HMM` share."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import Tags

from loglinear.chain.chain import Chain
from loglinear.chain.schemes import infer_scheme
from loglinear.estimators.base import Estimator
from loglinear.estimators.ragged import RaggedList
from loglinear.explain.contributions import explain_sequence
from loglinear.explain.listing import Listing
from loglinear.features.base import Features
from loglinear.kernels.offsets import ends
from loglinear.models.labels import plain_label
from loglinear.models.taggers.segmentation import segment
from loglinear.models.taggers.tagger import Sequences, Span, legal_paths
from loglinear.objectives.shard import Shard
from loglinear.training.encoding import Corpus, Labelled, labelled_sequences


class Tagging(Estimator):
    """In each call, `allowed` may pin or restrict labels. It is shaped like `y`: for each token None, a label or
    a set of labels. All probabilities are those of the one distribution under every constraint.
    """

    scheme: str | None
    forbidden: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.input_tags.two_d_array = True, False
        return tags

    def _labelled(self, X: Any, y: Any, sample_weight: Any, features: Features) -> Iterable[Labelled]:
        return labelled_sequences(X, y, sample_weight, whole=features.learns)

    @property
    def _model(self) -> Any:
        """The model under the present `scheme`, `forbidden` and `beam`, which may change without a new fit."""
        model = super()._model
        settings = self._decoding(model.record)
        if any(getattr(model, name) != value for name, value in settings.items()):
            model = self.model_ = replace(model, **settings)
        return model

    def _decoding(self, record: dict[str, Any]) -> dict[str, Any]:
        forbidden = []
        if self.forbidden is not None:
            pairs = (pair if isinstance(pair, str) else list(map(plain_label, pair)) for pair in self.forbidden)
            forbidden = sorted(pairs, key=repr)
        return {"scheme": record.get("scheme") if self.scheme == "auto" else self.scheme, "forbidden": forbidden}

    def _tagger_fields(self, corpus: Corpus, record: dict[str, Any]) -> dict[str, Any]:
        record = record | {"scheme": scheme_of(corpus) if corpus.shards else None}
        return {"features": corpus.features, "names": corpus.names, "record": record, **self._decoding(record)}

    def _check_constraints(self, corpus: Corpus) -> None:
        """Before training, rather than after it."""
        settings = Tagging._decoding(self, {})
        legal_paths(corpus.names.labels, settings["scheme"], settings["forbidden"])

    @classmethod
    def _settings_of(cls, model: Any) -> dict[str, Any]:
        inferred = "scheme" in model.record and model.record["scheme"] == model.scheme
        forbidden = [tuple(pair) for pair in model.forbidden] or None
        pruning = {name: getattr(model, name) for name in ("beam", "tag_dictionary") if hasattr(model, name)}
        return {
            "scheme": "auto" if inferred else model.scheme,
            "forbidden": forbidden,
            "order": model.names.order,
            **pruning,
        }

    @property
    def scheme_(self) -> str | None:
        """The span scheme that constrains predictions: "iob2", "iobes", "bmes" or None."""
        return self._model.scheme

    def predict(self, X: Sequences, allowed: Sequences | None = None, decode: str = "viterbi") -> list[list[Any]]:
        """The most probable labels of each sequence or, with `decode="posterior"`, the most right in expectation.

        >>> import loglinear as ll
        >>> crf = ll.CRF().fit([["two", "eggs"], ["salt"]], [["QTY", "NAME"], ["NAME"]])
        >>> crf.predict([["two", "figs"]]), crf.predict([["two", "figs"]], allowed=[["NAME", None]])
        ([['QTY', 'NAME']], [['NAME', 'NAME']])
        """
        return RaggedList(self._model.predict(X, allowed, decode, getattr(self, "n_jobs", -1)))

    def predict_proba(self, X: Sequences, allowed: Sequences | None = None) -> list[np.ndarray]:
        """Each sequence's marginals as a (tokens, labels) array, with the columns in the order of `classes_`."""
        return self._model.predict_proba(X, allowed)

    def edge_marginals(self, X: Sequences, allowed: Sequences | None = None) -> list[np.ndarray]:
        """For each sequence, [t, i, j] is the probability of label i at token t and label j at token t + 1."""
        return self._model.edge_marginals(X, allowed)

    def log_partition(self, X: Sequences, allowed: Sequences | None = None) -> np.ndarray:
        """Each sequence's log Z."""
        return self._model.log_partition(X, allowed)

    def log_probability(self, X: Sequences, y: Sequences, allowed: Sequences | None = None) -> np.ndarray:
        """log P(y | x) for each sequence; -inf if a constraint rules its labels out."""
        return self._model.log_probability(X, y, allowed)

    def predict_nbest(
        self, X: Sequences, n: int, allowed: Sequences | None = None
    ) -> list[list[tuple[list[Any], float]]]:
        """For each sequence its `n` most probable (labels, probability), best first; fewer if it has fewer paths."""
        return self._model.predict_nbest(X, n, allowed)

    def predict_spans(self, X: Sequences, allowed: Sequences | None = None) -> list[list[Span]]:
        """Each sequence's entities, with the exact probability that just those tokens are that entity.

        >>> import loglinear as ll
        >>> crf = ll.CRF().fit([["to", "New", "York"]], [["O", "B-LOC", "I-LOC"]])
        >>> [span[:3] for span in crf.predict_spans([["to", "New", "Delhi"]])[0]]
        [('LOC', 1, 3)]
        """
        return self._model.predict_spans(X, allowed)

    def entropy(self, X: Sequences, allowed: Sequences | None = None) -> np.ndarray:
        """The entropy, in nats, of each sequence's paths. The highest are those most worth labelling."""
        return self._model.entropy(X, allowed)

    def sample(
        self, X: Sequences, n: int = 1, random_state: Any = 0, allowed: Sequences | None = None
    ) -> list[list[list[Any]]]:
        """For each sequence, `n` paths drawn from P(y | x)."""
        return self._model.sample(X, n, random_state, allowed)

    def explain(self, x: Any, labels: Any = None) -> Listing:
        """Each feature's contribution to the predicted `labels` of one sequence. They add up to its `score`.

        >>> import loglinear as ll
        >>> crf = ll.CRF.from_weights({("wet", "rain"): 2.0}, ["sun", "rain"])
        >>> explained = crf.explain([{"wet": 1.5}])
        >>> explained.prediction, explained["feature"], explained.score
        (['rain'], ['wet'], 3.0)
        """
        return explain_sequence(self._model, x, labels)

    def chain(self, x: Any) -> Chain:
        """One sequence's score matrices as a `Chain`, which has its forward, backward and Viterbi tables."""
        return self._model.chain(x)

    def segment(self, text: Any, dictionary: Any = None) -> Any:
        """Cut a text, or each of a list of texts, into words. The words of a `dictionary` are kept whole.

        >>> import loglinear as ll
        >>> ll.CRF("characters").fit([list("我爱北京")], [list("SSBE")]).segment("我爱北京")
        ['我', '爱', '北京']
        """
        words = segment(
            self._model, [text] if isinstance(text, str) else list(text), dictionary, getattr(self, "n_jobs", -1)
        )
        return words[0] if isinstance(text, str) else words

    def score(self, X: Sequences, y: Sequences, sample_weight: Any = None) -> float:
        """The share of the labelled tokens that are predicted right."""
        right = total = 0.0
        for batch, labels, weights, _ in labelled_sequences(X, y, sample_weight):
            predicted = (label for sequence in self.predict(batch.sequences()) for label in sequence)
            for guess, label, weight in zip(
                predicted, labels, weights.repeat(np.diff(batch.bounds())).tolist(), strict=True
            ):
                right += weight * (guess in label if isinstance(label, set | frozenset) else guess == label)
                total += weight * (label is not None)
        if not total:
            raise ValueError("there are no labelled tokens to score")
        return float(right / total)


def scheme_of(corpus: Corpus) -> str | None:
    """The span scheme that the training sequences follow."""
    count = len(corpus.names.labels) + 1  # The first stands for an unknown label.

    def counts(shard: Shard) -> np.ndarray:
        pairs = np.bincount((shard.previous(-1) + 1) * count + shard.labels + 1, minlength=count * count)
        at_ends = (np.bincount(shard.labels[tokens] + 1, minlength=count) for tokens in ends(shard.bounds()))
        return np.vstack([*at_ends, pairs.reshape(count, count)])[:, 1:]

    totals = corpus.total(counts)
    return infer_scheme(corpus.names.labels, totals[3:], totals[0], totals[1])
