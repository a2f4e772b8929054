"""The recipe of an extractor: a tagger that learns from texts with spans of characters."""

import itertools
import re
from dataclasses import dataclass, field, replace

from loglinear.models.alignment import labelled_tokens
from loglinear.models.extractor import ExtractorModel
from loglinear.models.taggers.tagger import Tagger
from loglinear.text.tokenizer import Tokenizer
from loglinear.training.corpus import Corpus
from loglinear.training.recipes.base import Fit, Recipe
from loglinear.training.recipes.crf import CRFRecipe


@dataclass(frozen=True, kw_only=True)
class ExtractorRecipe(Recipe):
    """The recipe of a tagger, and the regular expression that cuts texts into its tokens."""

    tagger: Recipe = field(default_factory=CRFRecipe)
    tokenizer: str | re.Pattern[str] | None = None

    name = "extractor"

    def tokenised(self, corpus: Corpus) -> Corpus:
        """A corpus of texts and spans as one of tokens and IOB2 labels."""
        X, y = labelled_tokens(corpus.X, corpus.y, self.tokenizer, corpus.where)
        return replace(corpus, X=X, y=y)

    def training_corpus(self, corpus: Corpus) -> Corpus:
        """`tokenised`, for a corpus that must have something to learn from."""
        corpus = self.tokenised(corpus)
        if set(itertools.chain.from_iterable(corpus.y)) <= {"O"}:
            raise ValueError("there is nothing to train on: no text has a span")
        return corpus

    def with_tokenizer(self, fit: Fit) -> Fit:
        """The tagger's fit as that of an extractor."""
        assert isinstance(fit.model, Tagger)
        record = replace(fit.model.record, estimator="Extractor", parameters={})
        return fit._replace(model=ExtractorModel(fit.model, Tokenizer.of(self.tokenizer), record))
