"""The calls that `CRF`, `MEMM` and `HMM` share."""

import itertools
from typing import Any

import numpy as np
from sklearn.utils import Tags

from loglinear.chain.chain import Chain
from loglinear.estimators.base import Estimator
from loglinear.estimators.ragged import RaggedList
from loglinear.explain.contributions import explain_sequence
from loglinear.explain.listing import Listing
from loglinear.models.taggers.decoding import with_decoding
from loglinear.models.taggers.segmentation import segment
from loglinear.models.taggers.tagger import Documents, Sequences, Span, Tagger
from loglinear.training.corpus import Corpus, labelled_sequences


class TaggerEstimator(Estimator):
    """An estimator that gives each token of a sequence a label.

    In each call, `allowed` may pin or restrict labels. It is shaped like `y`, and has for each token None, a label or a
    set of labels. Every probability is that of the distribution under all of the constraints.

    `documents` has the id of each sequence's document. It matters only to a model that was trained with documents.
    """

    scheme: str | None
    forbidden: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.input_tags.two_d_array = True, False
        return tags

    def to_model(self) -> Tagger:
        """The fitted model under the present `scheme`, `forbidden` and `decoding`, which need no new fit."""
        model = super().to_model()
        assert isinstance(model, Tagger)
        return with_decoding(model, self.scheme, self.forbidden, **self.decoding())

    def decoding(self) -> dict[str, Any]:
        """The further parameters that a fitted model obeys, such as a beam."""
        return {}

    @property
    def scheme_(self) -> str | None:
        """The span scheme that constrains predictions: "iob1", "iob2", "iobes", "bmes" or None."""
        return self.to_model().scheme

    @property
    def states_(self) -> list[Any]:
        """What the weights score, and what `chain` numbers: the labels or, with `iobes`, the states inside."""
        return list(self.to_model().states)

    def predict(
        self, X: Sequences, allowed: Sequences | None = None, decode: str = "viterbi", *, documents: Documents = None
    ) -> list[list[Any]]:
        """The most probable labels of each sequence or, with `decode="posterior"`, the most right in expectation.

        Examples
        --------
        >>> import loglinear as ll
        >>> crf = ll.CRF().fit([["two", "eggs"], ["salt"]], [["QTY", "NAME"], ["NAME"]])
        >>> crf.predict([["two", "figs"]]), crf.predict([["two", "figs"]], allowed=[["NAME", None]])
        ([['QTY', 'NAME']], [['NAME', 'NAME']])
        """
        return RaggedList(self.to_model().predict(X, allowed, decode, getattr(self, "n_jobs", -1), documents))

    def predict_proba(
        self, X: Sequences, allowed: Sequences | None = None, *, documents: Documents = None
    ) -> list[np.ndarray]:
        """Each sequence's marginals as a (tokens, labels) array, with the columns in the order of `classes_`."""
        return self.to_model().predict_proba(X, allowed, documents)

    def edge_marginals(
        self, X: Sequences, allowed: Sequences | None = None, *, documents: Documents = None
    ) -> list[np.ndarray]:
        """For each sequence, [t, i, j] is the probability of label i at token t and label j at token t + 1."""
        return self.to_model().edge_marginals(X, allowed, documents)

    def log_partition(
        self, X: Sequences, allowed: Sequences | None = None, *, documents: Documents = None
    ) -> np.ndarray:
        """Each sequence's log Z."""
        return self.to_model().log_partition(X, allowed, documents)

    def log_probability(
        self, X: Sequences, y: Sequences, allowed: Sequences | None = None, *, documents: Documents = None
    ) -> np.ndarray:
        """log P(y | x) for each sequence; -inf if a constraint rules its labels out."""
        return self.to_model().log_probability(X, y, allowed, documents)

    def predict_nbest(
        self, X: Sequences, n: int, allowed: Sequences | None = None, *, documents: Documents = None
    ) -> list[list[tuple[list[Any], float]]]:
        """For each sequence its `n` most probable (labels, probability), best first; fewer if it has fewer paths."""
        return self.to_model().predict_nbest(X, n, allowed, documents)

    def predict_spans(
        self,
        X: Sequences,
        allowed: Sequences | None = None,
        *,
        threshold: float | None = None,
        documents: Documents = None,
    ) -> list[list[Span]]:
        """Each sequence's entities, with the exact probability that just those tokens are that entity.

        They are the entities of the best path or, with a `threshold`, all that reach that probability. Of two that
        overlap, the more probable is kept. A low threshold raises recall, and a high one precision.

        Examples
        --------
        >>> import loglinear as ll
        >>> crf = ll.CRF().fit([["to", "New", "York"]], [["O", "B-LOC", "I-LOC"]])
        >>> [span[:3] for span in crf.predict_spans([["to", "New", "Delhi"]])[0]]
        [('LOC', 1, 3)]
        """
        return self.to_model().predict_spans(X, allowed, documents, threshold)

    def entropy(self, X: Sequences, allowed: Sequences | None = None, *, documents: Documents = None) -> np.ndarray:
        """The entropy, in nats, of each sequence's paths. It grows with the sequence's length."""
        return self.to_model().entropy(X, allowed, documents)

    def uncertainty(self, X: Sequences, allowed: Sequences | None = None, *, documents: Documents = None) -> np.ndarray:
        """Each sequence's entropy per token. The highest are those most worth the work of labelling."""
        return self.to_model().uncertainty(X, allowed, documents)

    def sample(
        self,
        X: Sequences,
        n: int = 1,
        random_state: Any = 0,
        allowed: Sequences | None = None,
        *,
        documents: Documents = None,
    ) -> list[list[list[Any]]]:
        """For each sequence, `n` paths drawn from P(y | x)."""
        return self.to_model().sample(X, n, random_state, allowed, documents)

    def explain(self, x: Any, labels: Any = None, *, document: Sequences | None = None) -> Listing:
        """Each feature's contribution to the predicted `labels` of one sequence. They add up to its `score`.

        `document` lists all the sequences of the document that `x` is in.

        Examples
        --------
        >>> import loglinear as ll
        >>> crf = ll.CRF.from_weights({("wet", "rain"): 2.0}, ["sun", "rain"])
        >>> explained = crf.explain([{"wet": 1.5}])
        >>> explained.prediction, explained["feature"], explained.score
        (['rain'], ['wet'], 3.0)
        """
        return explain_sequence(self.to_model(), x, labels, document)

    def chain(self, x: Any) -> Chain:
        """One sequence's score matrices as a `Chain`, which has its forward, backward and Viterbi tables."""
        return self.to_model().chain(x)

    def segment(self, text: Any, dictionary: Any = None) -> Any:
        """Cut a text, or each of a list of texts, into words. The words of a `dictionary` are kept whole.

        Examples
        --------
        >>> import loglinear as ll
        >>> ll.CRF("characters").fit([list("我爱北京")], [list("SSBE")]).segment("我爱北京")
        ['我', '爱', '北京']
        """
        words = segment(
            self.to_model(), [text] if isinstance(text, str) else list(text), dictionary, getattr(self, "n_jobs", -1)
        )
        return words[0] if isinstance(text, str) else words

    def score(self, X: Sequences, y: Sequences, sample_weight: Any = None, *, documents: Documents = None) -> float:
        """The share of the labelled tokens that are predicted right."""
        right = total = 0.0
        for batch, labels, weights, _ in labelled_sequences(Corpus(X, y, sample_weight, documents=documents)):
            predicted = itertools.chain.from_iterable(self.predict(batch.sequences(), documents=batch.documents))
            for guess, label, weight in zip(
                predicted, labels, weights.repeat(np.diff(batch.bounds())).tolist(), strict=True
            ):
                right += weight * (guess in label if isinstance(label, set | frozenset) else guess == label)
                total += weight * (label is not None)
        if not total:
            raise ValueError("there are no labelled tokens to score")
        return float(right / total)
