"""The extractor, which learns from texts with spans of characters."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags

from loglinear.errors import InputError, Setting
from loglinear.estimators.base import Estimator, estimator_of, keep_fit, training_options, warm_start_of
from loglinear.estimators.crf import CRF
from loglinear.estimators.ragged import RaggedList
from loglinear.estimators.tagger import TaggerEstimator
from loglinear.explain.extraction import explain_text
from loglinear.explain.listing import Listing
from loglinear.metrics.spans import score_spans
from loglinear.models.base import FittedModel
from loglinear.models.entities import Entity
from loglinear.models.extractor import ExtractorModel
from loglinear.text.batches import text_batches
from loglinear.text.slips import check_gold_spans
from loglinear.text.spans import each_record, spans_for, texts_and_spans, tidy_spans
from loglinear.training import Corpus, WarmStart, train, tune
from loglinear.training.recipes.base import SolverRecipe
from loglinear.training.recipes.extractor import ExtractorRecipe
from loglinear.training.tuning import C2_GRID


@dataclass(eq=False, repr=False)
class Extractor(Estimator):
    """Finds labelled spans in raw text. One file holds its tokeniser, features and weights.

    Parameters
    ----------
    tagger : CRF, MEMM or HMM, optional
        The model that labels the tokens, by default `CRF()`. A copy of it is fitted, and kept as `tagger_`.
    tokenizer : str, compiled pattern or function, optional
        A regular expression that matches one token, or a function that gives a text's tokens as strings or as
        (start, end). A function is never saved, so give it to `load` too. The default suits any mixture of scripts.
    misaligned : {"unknown", "expand", "error"}
        What to do with a training span that cuts a token or overlaps another: count its tokens' labels as unknown,
        widen it to whole tokens and keep the outer of nested spans, or refuse it. One warning lists such spans.
    split_sentences : bool or "auto", default="auto"
        Whether to split a text into sentences before tagging it. "auto" does if the training texts are single ones.
    cross_paragraphs : bool or "auto", default="auto"
        Whether a span may cross a blank line. "auto" allows it if a span in the training data does.
    class_weight : dict or "balanced", optional
        A weight for each type of span, in place of the tagger's own. A weight above 1 raises the type's recall.

    Examples
    --------
    >>> import loglinear as ll
    >>> extractor = ll.Extractor().fit(["2 eggs"], [[(0, 1, "QTY"), (2, 6, "NAME")]])
    >>> [(span.label, span.text) for span in extractor.predict(["12 figs"])[0]]
    [('QTY', '12'), ('NAME', 'figs')]
    """

    tagger: TaggerEstimator | None = None
    tokenizer: Any = None
    misaligned: str = "unknown"
    _: KW_ONLY
    split_sentences: bool | str = "auto"
    cross_paragraphs: bool | str = "auto"
    class_weight: Mapping[str, float] | str | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.input_tags.two_d_array, tags.input_tags.string = True, False, True
        return tags

    def set_params(self, **params: Any) -> Self:
        """Set parameters. `tagger__c2` and the like also reach the default tagger."""
        if params.get("tagger", self.tagger) is None and any(name.startswith("tagger__") for name in params):
            params["tagger"] = CRF()
        return super().set_params(**params)

    def fit(
        self,
        texts: Iterable[str],
        spans: Iterable[Any] | None = None,
        sample_weight: Any = None,
        dev: tuple[Any, ...] | None = None,
        where: Sequence[str] | None = None,
        *,
        unlabelled: Iterable[str] | None = None,
        teacher: Any = None,
    ) -> Self:
        """Cut the texts into tokens, and train the tagger on them.

        Parameters
        ----------
        texts : iterable of str
            The training texts or, without `spans`, (text, spans) pairs such as spaCy's `(text, {"entities": ...})`.
        spans : iterable of lists
            Each text's spans, as (start, end, label) or as dicts of those, counted in characters as slices are.
        sample_weight : iterable, optional
            A weight for each text.
        dev : (texts, spans) or (texts, spans, where), optional
            Development data, on which the fit stops early.
        where : sequence of str, optional
            What errors should call each text. By default they give its number.
        unlabelled : iterable of str, optional
            Further texts, from which to learn word vectors.
        teacher : str, Encoder, fitted tagger or fitted extractor, optional
            What labels the `unlabelled` texts, as in `CRF.fit`.
        """
        if dev is not None and (not isinstance(dev, tuple | list) or len(dev) not in (2, 3)):
            raise ValueError(f"dev must be (texts, spans), not {dev!r:.60}")
        texts, spans = texts_and_spans(texts, spans)
        tagger, corpus = self._given_tagger(), Corpus(texts, spans, sample_weight, where, None, unlabelled, teacher)
        held_out = None if dev is None else Corpus(dev[0], dev[1], None, *dev[2:])
        return self._train(corpus, warm_start_of(self, tagger), held_out)

    def partial_fit(
        self,
        texts: Iterable[str],
        spans: Iterable[Any] | None = None,
        sample_weight: Any = None,
        where: Sequence[str] | None = None,
    ) -> Self:
        """Learn from more texts without the earlier ones, adding any new types of span, as `CRF.partial_fit` does."""
        if not isinstance(self.to_recipe().tagger, SolverRecipe):
            raise ValueError("partial_fit needs a CRF or an MEMM; fit an HMM again on all of the texts")
        start = WarmStart(vars(self).get("model_"), "update", vars(self).get("curvature_"))
        return self._train(Corpus(*texts_and_spans(texts, spans), sample_weight, where), start)

    def _train(self, corpus: Corpus, start: WarmStart | None, dev: Corpus | None = None) -> Self:
        with training_options(self, self._given_tagger()) as options:
            keep_fit(self, train(self.to_recipe(), corpus, options, start=start, dev=dev))
        self.tagger_.history_ = vars(self).get("history_", [])
        return self

    def tune(
        self,
        texts: Iterable[str],
        spans: Iterable[Any] | None = None,
        c1: Sequence[float] | float | None = None,
        c2: Sequence[float] | float = C2_GRID,
        cv: int = 3,
        sample_weight: Any = None,
        *,
        threshold: Sequence[float] | str | None = None,
        unlabelled: Iterable[str] | None = None,
    ) -> Self:
        """Choose the tagger's penalties, and perhaps its threshold, and fit with them, as `CRF.tune` does."""
        texts, spans = texts_and_spans(texts, spans)
        tagger, corpus = self._given_tagger(), Corpus(texts, spans, sample_weight, unlabelled=unlabelled)
        with training_options(self, tagger) as options:
            fit, self.tuning_, recipe = tune(self.to_recipe(), corpus, options, c1, c2, cv, threshold)
            keep_fit(self.set_params(tagger=clone(tagger).set_params(**recipe.settings())), fit)
        return self

    def _given_tagger(self) -> TaggerEstimator:
        if self.tagger is not None and not isinstance(self.tagger, TaggerEstimator):
            raise ValueError(f"tagger must be a CRF(), an MEMM() or an HMM(), not {self.tagger!r:.60}")
        return self.tagger or CRF()

    def to_recipe(self) -> ExtractorRecipe:
        tagger = self._given_tagger().to_recipe()
        if self.class_weight is not None:
            if not isinstance(tagger, SolverRecipe):
                raise InputError(Setting("class_weight"), " does not apply to an HMM, which is fitted by counting")
            tagger = replace(tagger, class_weight=self.class_weight)
        return ExtractorRecipe.from_settings(vars(self) | {"tagger": tagger})

    def to_model(self) -> ExtractorModel:
        model = super().to_model()
        assert isinstance(model, ExtractorModel)
        return model

    def set_model(self, model: FittedModel) -> Self:
        self.tagger_ = clone(self._given_tagger()).set_model(model.linear_model)
        return super().set_model(model)

    @classmethod
    def from_model(cls, model: FittedModel) -> Self:
        assert isinstance(model, ExtractorModel)
        tagger = clone(estimator_of(model.tagger))
        return cls(tagger, model.tokenizer.parameter, **model.record.parameters).set_model(model)

    @classmethod
    def from_tagger(cls, tagger: TaggerEstimator, tokenizer: Any = None) -> Self:
        """A fitted extractor that puts a tagger of sentences to work on raw text, with no training.

        Parameters
        ----------
        tagger : CRF, MEMM or HMM
            A fitted tagger of words or of characters. If its labels mark no spans, each token is a span.
        tokenizer : str, compiled pattern or function, optional
            By default text is cut as the tagger's training data was, which the tagger's vocabulary shows.

        Examples
        --------
        >>> import loglinear as ll
        >>> crf = ll.CRF().fit([["Ana", "'s", "dog", "."]], [["B-PER", "O", "O", "O"]])
        >>> [span[:4] for span in ll.Extractor.from_tagger(crf).predict(["Ana's dog. Ana's cat."])[0]]
        [(0, 3, 'PER', 'Ana'), (11, 14, 'PER', 'Ana')]
        """
        if not isinstance(tagger, TaggerEstimator):
            raise ValueError(f"tagger must be a fitted CRF, MEMM or HMM, not {tagger!r:.60}")
        return cls.from_model(ExtractorModel.from_tagger(tagger.to_model(), tokenizer))

    def predict(self, texts: Iterable[str], threshold: float | None = None) -> list[list[Entity]]:
        """Each text's spans, in order, with their `start`, `end`, `label`, `text` and `probability`.

        They are the spans of the best labelling or, with a `threshold`, all that reach that probability. Of two that
        overlap, the more probable is kept. The default threshold is that of the tagger when it was fitted.
        """
        return RaggedList(self.to_model().predict(texts, getattr(self.tagger_, "n_jobs", -1), threshold))

    def predict_nbest(self, texts: Iterable[str], n: int) -> list[list[tuple[list[Entity], float]]]:
        """For each text its `n` most probable (spans, probability), best first; fewer if it has fewer labellings."""
        return self.to_model().predict_nbest(texts, n)

    def explain(self, text: str) -> Listing:
        """Each feature's contribution to the labels of one text's tokens, with each token's `start` and `end`.

        The contributions add up to the result's `score`, and its `prediction` has the spans.

        Examples
        --------
        >>> import loglinear as ll
        >>> explained = ll.Extractor().fit(["2 eggs"], [[(0, 1, "QTY")]]).explain("12 figs")
        >>> explained["token"][0], explained["label"][0], explained.prediction[0].text
        ('12', 'B-QTY', '12')
        """
        return explain_text(self.to_model(), text)

    def entropy(self, texts: Iterable[str]) -> np.ndarray:
        """How unsure the model is of each text, as the entropy of its labellings in nats."""
        return self.to_model().entropy(texts)

    def uncertainty(self, texts: Iterable[str]) -> np.ndarray:
        """Each text's entropy per token. The highest are those most worth the work of labelling."""
        return self.to_model().uncertainty(texts)

    def score(self, texts: Iterable[str], spans: Iterable[Any] | None = None) -> float:
        """The F1 of the predicted spans. A span is right if its start, end and label all are."""
        texts, spans = texts_and_spans(texts, spans)
        listed = [text for batch, _ in text_batches(texts) for text in batch]
        given = spans_for(listed, spans)
        gold = each_record(lambda number: tidy_spans(listed[number], given[number]), len(listed))
        check_gold_spans(listed, gold, None)
        return score_spans(gold, self.predict(listed)).overall.f1
