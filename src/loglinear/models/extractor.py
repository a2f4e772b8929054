"""A fitted tagger with its tokeniser: text in, entities out."""

import functools
import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from loglinear.chain.inference import Inference
from loglinear.features.batch import Batch
from loglinear.features.union import parts_of
from loglinear.kernels.cpython.entities import make_entities
from loglinear.kernels.offsets import split
from loglinear.models.base import FittedModel
from loglinear.models.entities import Entity
from loglinear.models.loading import model_from_state
from loglinear.models.record import Record
from loglinear.models.taggers.tagger import Question, Tagger
from loglinear.text.batches import over_texts, text_batches
from loglinear.text.cutting import CutTexts, Cutting
from loglinear.text.prose import ProseTokenizer
from loglinear.text.tokenizer import Tokenizer

Result = TypeVar("Result")
Ranked = list[tuple[list[Entity], float]]


@dataclass(eq=False, repr=False)
class ExtractorModel(FittedModel):
    """Finds labelled spans in raw text, by cutting it into tokens and tagging those.

    If the tagger's labels mark no spans, as parts of speech do not, then each token is a span.
    """

    kind: ClassVar[str] = "extractor"
    tagger: Tagger
    tokenizer: Tokenizer
    record: Record = field(default_factory=Record)
    cutting: Cutting = field(default_factory=Cutting)

    @classmethod
    def from_tagger(cls, tagger: Tagger, tokenizer: Any = None) -> Self:
        """An extractor around a tagger of sentences. By default, text is cut as the tagger's training data was."""
        from loglinear.models.taggers.corpus_words import column_count, tokenizer_like

        if (columns := column_count(tagger.features)) > 1:
            raise ValueError(f"the tagger reads {columns} columns of each token, but raw text gives only the words")
        if any(part.kind in ("items", "matrix") for part in parts_of(tagger.features)):
            raise ValueError("the tagger was trained on features that were made beforehand, so it cannot read raw text")
        tokenizer = tokenizer_like(tagger) if tokenizer is None else Tokenizer.of(tokenizer)
        known = tokenizer.abbreviations if isinstance(tokenizer, ProseTokenizer) else frozenset()
        cutting = Cutting(crosses_paragraphs=False, split_above=0, abbreviations=known)
        record = replace(tagger.record, estimator="Extractor", parameters={"split_sentences": True}, reading=None)
        return cls(tagger, tokenizer, record, cutting)

    @property
    def labels(self) -> list[str]:
        """The labels of spans, not those of tokens."""
        return self.tagger.span_rules.types or self.tagger.labels

    def predict(
        self, texts: Iterable[str], n_jobs: int | None = 1, threshold: float | None = None
    ) -> list[list[Entity]]:
        """The entities of each text, in order. `threshold` is as in `Tagger.spans_in`."""
        if threshold is not None:
            self.tagger.check_threshold(threshold)
        n_jobs = 1 if self.tokenizer.function else self.tagger.safe_jobs(n_jobs)
        return over_texts(functools.partial(self._predict, threshold), texts, n_jobs)

    def _predict(self, threshold: float | None, texts: list[str], _: int) -> list[list[Entity]]:
        cut = self.cut(texts)
        sources = _sources(texts, cut)

        def answer(chain: Inference, batch: Batch) -> list[list[Entity]]:
            has_spans = self.tagger.span_rules.has_spans
            spans = self.tagger.spans_in(chain, threshold) if has_spans else self._spans_on(chain, chain.best_path())
            return self._entities(sources, cut, batch, spans)

        found = self.ask(cut, answer)
        return found if cut.owners is None else [list(itertools.chain(*own)) for own in cut.by_text(found)]

    def predict_nbest(self, texts: Iterable[str], n: int) -> list[Ranked]:
        """For each text its n most probable (entities, probability), best first."""

        def answer(sources: list[str], cut: CutTexts, chain: Inference, batch: Batch) -> list[Ranked]:
            return chain.nbest(n, lambda path: self._entities(sources, cut, batch, self._spans_on(chain, path)))

        return self._per_text(texts, answer, functools.partial(_best_combinations, n))

    def entropy(self, texts: Iterable[str]) -> np.ndarray:
        """How unsure the model is of each text: the entropy, in nats, of its ways of being labelled."""
        return np.array(self._per_text(texts, lambda sources, cut, chain, batch: chain.entropy(), sum), float)

    def uncertainty(self, texts: Iterable[str]) -> np.ndarray:
        """Each text's entropy per token, in nats."""

        def answer(sources: list[str], cut: CutTexts, chain: Inference, batch: Batch) -> np.ndarray:
            return np.column_stack([chain.entropy(), np.diff(chain.starts)])

        entropy, tokens = np.reshape(self._per_text(texts, answer, sum), (-1, 2)).T
        return entropy / np.maximum(tokens, 1)

    def _per_text(
        self, texts: Iterable[str], answer: Callable[..., Iterable[Any]], combine: Callable[[list[Any]], Result]
    ) -> list[Result]:
        """Call `answer` on the texts' sequences, and `combine` on the answers of each text."""
        results: list[Result] = []
        for batch, _ in text_batches(texts):
            cut = self.cut(batch)
            results += map(combine, cut.by_text(self.ask(cut, functools.partial(answer, _sources(batch, cut), cut))))
        return results

    def cut(self, texts: list[str]) -> CutTexts:
        return self.cutting.cut(texts, self.tokenizer.cut(texts))

    def ask(self, cut: CutTexts, question: Question[Result]) -> list[Result]:
        """Like `Tagger.ask`, with each text as a document, and with no span crossing a barrier."""
        allowed, documents = None, cut.owners if self._reads_documents else None
        if not len(cut.barriers) and documents is None and len(cut.rows) <= self.tagger.batch_size(True):
            # The rows are one batch already. Splitting and joining them again is a tenth of a short text's time.
            return list(self.tagger.answer(Batch(cut.rows, cut.starts), None, question))
        if len(cut.barriers):
            pins = np.full(len(cut.rows), None)
            pins[cut.barriers] = {label for label in self.tagger.labels if not label.startswith("I-")}
            allowed = split(pins.tolist(), cut.starts)
        return self.tagger.ask(cut.sequences(), allowed, documents, question)

    @functools.cached_property
    def _reads_documents(self) -> bool:
        return any(part.kind == "document" for part in parts_of(self.tagger.features))

    def _spans_on(self, chain: Inference, path: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The spans of a path of states, as `Tagger.spans_in` gives them."""
        if (rules := self.tagger.span_rules).has_spans:
            spans = np.column_stack(rules.find(path, chain.starts)).astype(np.int64, copy=False)
            return spans, chain.span_probabilities(spans, rules)
        tokens = np.arange(len(path))
        return np.column_stack([tokens, tokens + 1, path]), chain.marginals()[tokens, path]

    def _entities(
        self, sources: list[str], cut: CutTexts, batch: Batch, spans: tuple[np.ndarray, np.ndarray]
    ) -> list[list[Entity]]:
        chosen = range(batch.first, batch.first + len(batch.bounds()) - 1)
        return make_entities(Entity, sources, chosen, self.labels, cut.starts, cut.tokens.places, *spans)

    @property
    def linear_model(self) -> Tagger:
        return self.tagger

    def state(self, prune: bool = True) -> dict[str, Any]:
        parts = {"tagger": self.tagger.state(prune), "tokenizer": self.tokenizer.state()}
        return {"kind": self.kind, **parts, "cutting": self.cutting.state(), "record": self.record.state()}

    def __reduce__(self) -> tuple[Any, ...]:
        rebuild, arguments = super().__reduce__()
        return rebuild, (*arguments, self.tokenizer.function)

    @classmethod
    def from_state(cls, state: Mapping[str, Any], features: Any = None) -> Self:
        tagger = model_from_state(state["tagger"], features)
        if not isinstance(tagger, Tagger):
            raise ValueError("an extractor needs a tagger")
        tokenizer = (ProseTokenizer if "words" in state["tokenizer"] else Tokenizer)(**state["tokenizer"])
        return cls(tagger, tokenizer, Record(**state["record"]), Cutting.from_state(state.get("cutting", {})))

    def __repr__(self) -> str:
        return f"<extractor of {len(self.labels)} labels around {self.tagger!r}>"


def _sources(texts: list[str], cut: CutTexts) -> list[str]:
    """The text that each sequence is in."""
    return texts if cut.owners is None else [texts[number] for number in cut.owners]


def _best_combinations(n: int, sentences: list[Ranked]) -> Ranked:
    """The n most probable ways to take one labelling of each sentence. The sentences are independent."""
    # A way is its log probability and a linked list of labellings, so that extending it copies nothing.
    best: list[tuple[float, Any]] = [(0.0, None)]
    for ranked in sentences:
        extended = (
            (score + (math.log(probability) if probability else -math.inf), (entities, earlier))
            for rank, (score, earlier) in enumerate(best, 1)
            for entities, probability in ranked[: n // rank]
        )
        best = heapq.nlargest(n, extended, key=lambda way: way[0])

    def unlinked(link: Any) -> list[Entity]:
        parts = []
        while link:
            entities, link = link
            parts.append(entities)
        return list(itertools.chain.from_iterable(reversed(parts)))

    return [(unlinked(link), math.exp(score)) for score, link in best]
