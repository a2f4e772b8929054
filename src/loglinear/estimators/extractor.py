"""Learning from texts with spans of characters."""

import inspect
import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags

from loglinear.estimators.base import Estimator, estimator_of
from loglinear.estimators.crf import CRF
from loglinear.estimators.ragged import RaggedList
from loglinear.estimators.tagger import Tagging
from loglinear.metrics.spans import score_spans
from loglinear.models.alignment import each_record, labelled_tokens, spans_for, tidy_spans
from loglinear.models.entities import Entity
from loglinear.models.extractor import ExtractorModel
from loglinear.text.batches import text_batches
from loglinear.text.tokenizer import Tokenizer


@dataclass(eq=False, repr=False)
class Extractor(Estimator):
    """Finds labelled spans in raw text. One file holds its tokeniser, features and weights.

    `tagger` is a `CRF` (the default), an `MEMM` or an `HMM`; a copy of it is fitted, and kept as `tagger_`.
    `tokenizer` is a regular expression that matches a token; the default suits any mixture of scripts.

    >>> import loglinear as ll
    >>> extractor = ll.Extractor().fit(["2 eggs"], [[(0, 1, "QTY"), (2, 6, "NAME")]])
    >>> [(span.label, span.text) for span in extractor.predict(["12 figs"])[0]]
    [('QTY', '12'), ('NAME', 'figs')]
    """

    tagger: Any = None
    tokenizer: str | re.Pattern[str] | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.input_tags.two_d_array, tags.input_tags.string = True, False, True
        return tags

    def set_params(self, **params: Any) -> Self:
        """`tagger__c2` and the like also reach the default tagger."""
        if params.get("tagger", self.tagger) is None and any(name.startswith("tagger__") for name in params):
            params["tagger"] = CRF()
        return super().set_params(**params)

    def fit(
        self,
        texts: Iterable[str],
        spans: Iterable[Any],
        sample_weight: Any = None,
        dev: tuple[Any, ...] | None = None,
        where: Sequence[str] | None = None,
    ) -> Self:
        """`spans` has for each text a list of (start, end, label), counted in characters as slices are.

        Errors call a text by its number, or by its name in `where`. `dev` is (texts, spans) or
        (texts, spans, where), to stop early on. After a KeyboardInterrupt the weights reached are kept.
        """
        tagger, tokenizer = self._new_tagger(), Tokenizer.of(self.tokenizer)
        X, y = labelled_tokens(texts, spans, tokenizer, where)
        if set(itertools.chain.from_iterable(y)) <= {"O"}:
            raise ValueError("there is nothing to train on: no text has a span")
        options = {}
        if dev is not None:
            if "dev" not in inspect.signature(tagger.fit).parameters:
                raise ValueError(f"{type(tagger).__name__} does not stop early, so it has no use for dev")
            options["dev"] = _development(dev, tokenizer)
        earlier = vars(tagger).get("model_")
        try:
            tagger.fit(X, y, sample_weight=sample_weight, **options)
        finally:
            if vars(tagger).get("model_") is not earlier:
                record = tagger.model_.record | {"estimator": "Extractor", "parameters": {}}
                model = ExtractorModel(tagger.model_, tokenizer, record)
                self.tagger_ = tagger
                self._adopt(model)
        return self

    def _new_tagger(self) -> Any:
        if self.tagger is None:
            return CRF()
        if not isinstance(self.tagger, Tagging):
            raise ValueError(f"tagger must be a CRF(), an MEMM() or an HMM(), not {self.tagger!r:.60}")
        tagger = clone(self.tagger)
        if getattr(tagger, "warm_start", False) and "model_" in vars(self):
            tagger.model_ = self.model_.tagger
        return tagger

    def _adopt(self, model: Any) -> Self:
        if "tagger_" not in vars(self) or self.tagger_.model_ is not model.tagger:
            self.tagger_ = estimator_of(model.tagger)
        return super()._adopt(model)

    @property
    def history_(self) -> list[Any]:
        """The tagger's iterations."""
        return self.tagger_.history_

    @classmethod
    def from_model(cls, model: Any) -> Self:
        return cls(clone(estimator_of(model.tagger)), model.tokenizer.pattern)._adopt(model)

    def predict(self, texts: Iterable[str]) -> list[list[Entity]]:
        """Each text's spans, in order, with `start`, `end`, `label`, `text` and `probability`.

        Many texts are shared among the tagger's `n_jobs` threads.
        """
        return RaggedList(self._model.predict(texts, getattr(self.tagger_, "n_jobs", -1)))

    def entropy(self, texts: Iterable[str]) -> np.ndarray:
        """How unsure the model is of each text, in nats. The highest are those most worth labelling."""
        return self._model.entropy(texts)

    def score(self, texts: Iterable[str], spans: Iterable[Any]) -> float:
        """The F1 of spans: one is right if its start, end and label all are."""
        listed = [text for batch, _ in text_batches(texts) for text in batch]
        given = spans_for(listed, spans)
        gold = each_record(lambda number: tidy_spans(listed[number], given[number]), len(listed))
        return score_spans(gold, self.predict(listed)).overall.f1


def _development(dev: Any, tokenizer: Tokenizer) -> tuple[Any, Any]:
    if not isinstance(dev, tuple | list) or len(dev) not in (2, 3):
        raise ValueError(f"dev must be (texts, spans), not {dev!r:.60}")
    try:
        return labelled_tokens(dev[0], dev[1], tokenizer, *dev[2:])
    except ValueError as error:
        raise ValueError(f"in the development data, {error}") from None
