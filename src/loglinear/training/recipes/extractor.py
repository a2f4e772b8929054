"""The recipe of an extractor: a tagger that learns from texts with spans of characters."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from loglinear.features.defaults import DefaultFeatures
from loglinear.features.document_context import LEAST_DOCUMENT_TOKENS
from loglinear.features.registry import features_of
from loglinear.features.template.ready_made import ReadyMade
from loglinear.features.union import parts_of
from loglinear.models.alignment import labelled_tokens
from loglinear.models.extractor import ExtractorModel
from loglinear.models.taggers.tagger import Tagger
from loglinear.text.batches import text_batches
from loglinear.text.tokenizer import Tokenizer
from loglinear.training.corpus import Corpus
from loglinear.training.options import Options
from loglinear.training.recipes.base import Fit, Recipe
from loglinear.training.recipes.crf import CRFRecipe
from loglinear.training.recipes.tagger import TaggerRecipe
from loglinear.training.unknown_labels import learnable
from loglinear.training.unlabelled import checked_unlabelled


@dataclass(frozen=True, kw_only=True)
class ExtractorRecipe(Recipe):
    """The recipe of a tagger, and the regular expression that cuts texts into its tokens."""

    tagger: Recipe = field(default_factory=CRFRecipe)
    tokenizer: str | re.Pattern[str] | None = None
    misaligned: str = "unknown"

    name = "extractor"

    def tokenised(self, corpus: Corpus) -> Corpus:
        """A corpus of texts and spans as one of tokens and IOB2 labels."""
        X, y = labelled_tokens(corpus.X, corpus.y, self.tokenizer, corpus.where, self.misaligned)
        return replace(corpus, X=X, y=y)

    def training_corpus(self, corpus: Corpus, options: Options) -> Corpus:
        """`tokenised`, for a corpus that must have something to learn from."""
        corpus = self.tokenised(corpus)
        if set(itertools.chain.from_iterable(corpus.y)) <= {"O", None}:
            raise ValueError("there is nothing to train on: no text has a span")
        if corpus.unlabelled is not None:
            corpus.unlabelled = self._unlabelled_tokens(checked_unlabelled(corpus.unlabelled))
        if self._has_documents(corpus.X):
            corpus.documents = range(len(corpus.X))
        return learnable(corpus, self.tagger, options)

    def _unlabelled_tokens(self, texts: Iterator[str]) -> Iterator[list[str]]:
        tokenizer = Tokenizer.of(self.tokenizer)
        for batch, _ in text_batches(texts):
            yield from tokenizer.cut(batch).sequences()

    def _has_documents(self, X: list[list[str]]) -> bool:
        """Whether ready-made features should see each text as a document. Short texts seldom repeat a name."""
        if not isinstance(self.tagger, TaggerRecipe):
            return False
        parts = parts_of(features_of(self.tagger.features))
        lengths = list(map(len, X))
        in_long_texts = sum(length for length in lengths if length >= LEAST_DOCUMENT_TOKENS)
        return 2 * in_long_texts > sum(lengths) and any(
            part.is_ready_made or isinstance(part, DefaultFeatures | ReadyMade) for part in parts
        )

    def with_tokenizer(self, fit: Fit) -> Fit:
        """The tagger's fit as that of an extractor."""
        assert isinstance(fit.model, Tagger)
        record = replace(fit.model.record, estimator="Extractor", parameters={"misaligned": self.misaligned})
        return fit._replace(model=ExtractorModel(fit.model, Tokenizer.of(self.tokenizer), record))
