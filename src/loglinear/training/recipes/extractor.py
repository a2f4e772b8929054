"""The recipe of an extractor: a tagger that learns from texts with spans of characters."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

from loglinear.errors import InputError, Setting, check_choice
from loglinear.features.base import Features
from loglinear.features.defaults import DefaultFeatures
from loglinear.features.document_context import LEAST_DOCUMENT_TOKENS
from loglinear.features.registry import features_of
from loglinear.features.template.ready_made import ReadyMade
from loglinear.features.union import parts_of
from loglinear.kernels.offsets import split
from loglinear.models.alignment import token_labels
from loglinear.models.base import FittedModel
from loglinear.models.extractor import ExtractorModel
from loglinear.models.taggers.corpus_words import column_count
from loglinear.models.taggers.tagger import Tagger
from loglinear.text.batches import text_batches
from loglinear.text.cutting import Cutting, abbreviations_in, has_line_breaks, longest_unsplit
from loglinear.text.tokenizer import Tokenizer, Tokens
from loglinear.training.corpus import Corpus
from loglinear.training.options import Options
from loglinear.training.recipes.base import Fit, Recipe
from loglinear.training.recipes.crf import CRFRecipe
from loglinear.training.recipes.tagger import TaggerRecipe
from loglinear.training.unknown_labels import learnable
from loglinear.training.unlabelled import checked_unlabelled

EXTRACTOR_SETTINGS = "misaligned", "split_sentences", "cross_paragraphs"


@dataclass(frozen=True, kw_only=True)
class ExtractorRecipe(Recipe):
    """The recipe of a tagger, and how texts are cut into its sequences. `loglinear.Extractor` describes the fields.

    `cutting` is what `prepared` decides from the training data.
    """

    tagger: Recipe = field(default_factory=CRFRecipe)
    tokenizer: Any = None
    misaligned: str = "unknown"
    split_sentences: bool | str = "auto"
    cross_paragraphs: bool | str = "auto"
    cutting: Cutting = field(default_factory=Cutting)

    name = "extractor"

    def __post_init__(self) -> None:
        check_choice("split_sentences", self.split_sentences, "auto", True, False)
        check_choice("cross_paragraphs", self.cross_paragraphs, "auto", True, False)
        if (self.split_sentences, self.cross_paragraphs) == (True, True):
            reason = ", since a blank line ends a sentence"
            raise InputError(Setting("split_sentences"), " rules out ", Setting("cross_paragraphs"), reason)

    def prepared(self, corpus: Corpus, options: Options, previous: FittedModel | None = None) -> tuple[Self, Corpus]:
        """This recipe with the `cutting` that suits the corpus, and the corpus as one of tokens and IOB2 labels."""
        texts, tokens, corpus = self._labelled(corpus)
        if previous is None and set(itertools.chain.from_iterable(corpus.y)) <= {"O", None}:
            raise ValueError("there is nothing to train on: no text has a span")
        if previous:
            _check_labels_to_go_on_from(previous.linear_model)
        recipe = replace(self, cutting=self._cutting_for(texts, tokens, corpus, previous))
        recipe = recipe._with_features_of_lines()
        has_documents = previous is not None or self._has_documents(corpus.X)
        corpus = recipe._in_sequences(texts, tokens, corpus)
        if corpus.unlabelled is not None:
            corpus.unlabelled = recipe._unlabelled_sequences(checked_unlabelled(corpus.unlabelled))
        return recipe, learnable(corpus if has_documents else replace(corpus, documents=None), self.tagger, options)

    def tokenised(self, corpus: Corpus) -> Corpus:
        """A further corpus of texts and spans, such as development data, cut as the prepared one was."""
        return self._in_sequences(*self._labelled(corpus))

    def _labelled(self, corpus: Corpus) -> tuple[list[str], Tokens, Corpus]:
        """The texts, their tokens, and a corpus with one sequence for each."""
        texts = [text for batch, _ in text_batches(corpus.X) for text in batch]
        tokens = Tokenizer.of(self.tokenizer).cut(texts)
        y = token_labels(texts, corpus.y, split(tokens.places, tokens.starts), corpus.where, self.misaligned)
        return texts, tokens, replace(corpus, X=tokens.sequences(), y=y)

    def _cutting_for(self, texts: list[str], tokens: Tokens, corpus: Corpus, previous: FittedModel | None) -> Cutting:
        has_lines = has_line_breaks(texts)
        if isinstance(previous, ExtractorModel):
            cutting = previous.cutting
        else:
            marks_lines = self._marks_lines(has_lines, corpus.teacher, previous)
            abbreviations = abbreviations_in(texts)
            cutting = Cutting(marks_lines, False, longest_unsplit(texts, abbreviations), abbreviations)
        crosses = bool(self.cross_paragraphs)
        if self.cross_paragraphs == "auto":
            crosses = cutting.crosses_paragraphs or (has_lines and _has_span_across_paragraphs(texts, tokens, corpus.y))
        if self.split_sentences not in ("auto", False):
            return replace(cutting, crosses_paragraphs=False, split_above=0)
        if crosses or not self.split_sentences or cutting.split_above is None:
            return Cutting(cutting.marks_lines, crosses)
        return replace(cutting, crosses_paragraphs=False)

    def _marks_lines(self, has_lines: bool, teacher: Any, previous: FittedModel | None) -> bool:
        """Whether the tokens get a column for line breaks. A user's own functions expect tokens that are strings."""
        parts = parts_of(previous.linear_model.features) if previous else self._features()
        if isinstance(model := teacher.to_model() if hasattr(teacher, "to_model") else teacher, FittedModel):
            parts = [*parts, *parts_of(model.linear_model.features)]
        if any(column_count(part) > 1 for part in parts):
            return True
        adapts = any(isinstance(part, DefaultFeatures | ReadyMade) for part in parts)
        return has_lines and adapts and not any(part.is_code for part in parts)

    def _with_features_of_lines(self) -> Self:
        """Name the default features, which would take a token with a column for line breaks for a list of features."""
        if not self.cutting.marks_lines or not isinstance(self.tagger, TaggerRecipe):
            return self
        parts = ["words" if isinstance(part, DefaultFeatures) else part for part in self._features()]
        if "words" not in parts:
            return self
        return replace(self, tagger=replace(self.tagger, features=parts if len(parts) > 1 else "words"))

    def _in_sequences(self, texts: list[str], tokens: Tokens, corpus: Corpus) -> Corpus:
        """The corpus cut as the model will cut a text, but never inside a span. Each text is a document."""
        cut, labels = self.cutting.cut(texts, tokens), list(itertools.chain.from_iterable(corpus.y))
        cut = cut.with_cuts(cut.cuts[[not _continues_span(labels[token]) for token in cut.cuts.tolist()]])
        owners, weights = cut.owners or range(len(texts)), corpus.sample_weight
        if cut.owners and isinstance(weights, Iterable):
            if len(weights := list(weights)) != len(texts):
                raise InputError(Setting("sample_weight"), " must have one number for each text")
            weights = [weights[number] for number in owners]
        return replace(corpus, X=cut.sequences(), y=split(labels, cut.starts), sample_weight=weights, documents=owners)

    def _unlabelled_sequences(self, texts: Iterator[str]) -> Iterator[list[Any]]:
        tokenizer = Tokenizer.of(self.tokenizer)
        for batch, _ in text_batches(texts):
            yield from self.cutting.cut(batch, tokenizer.cut(batch)).sequences()

    def _features(self) -> list[Features]:
        return parts_of(features_of(self.tagger.features)) if isinstance(self.tagger, TaggerRecipe) else []

    def _has_documents(self, X: list[list[str]]) -> bool:
        """Whether ready-made features should see each text as a document. Short texts seldom repeat a name."""
        lengths = list(map(len, X))
        in_long_texts = sum(length for length in lengths if length >= LEAST_DOCUMENT_TOKENS)
        return 2 * in_long_texts > sum(lengths) and any(
            part.is_ready_made or isinstance(part, DefaultFeatures | ReadyMade) for part in self._features()
        )

    def with_tokenizer(self, fit: Fit) -> Fit:
        """The tagger's fit as that of an extractor."""
        assert isinstance(fit.model, Tagger)
        parameters = {name: getattr(self, name) for name in EXTRACTOR_SETTINGS}
        record = replace(fit.model.record, estimator="Extractor", parameters=parameters)
        return fit._replace(model=ExtractorModel(fit.model, Tokenizer.of(self.tokenizer), record, self.cutting))


def _has_span_across_paragraphs(texts: list[str], tokens: Tokens, y: list[list[Any]]) -> bool:
    labels, barriers = (
        list(itertools.chain.from_iterable(y)),
        Cutting(crosses_paragraphs=False).cut(texts, tokens).barriers,
    )
    return any(_continues_span(labels[token]) for token in barriers.tolist())


def _continues_span(label: str | None) -> bool:
    return label is not None and label.startswith("I-")


def _check_labels_to_go_on_from(tagger: FittedModel) -> None:
    if isinstance(tagger, Tagger) and not (
        tagger.record.scheme != "iob1"
        and all(str(label).startswith(("B-", "I-")) for label in {*tagger.labels} - {"O"})
    ):
        raise ValueError(
            "spans are learnt as IOB2 labels, which this model's are not; go on training the tagger itself, on tokens"
        )
