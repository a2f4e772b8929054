"""A fitted tagger with its tokeniser: text in, entities out."""

import functools
import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from loglinear.chain.inference import Inference
from loglinear.chain.likely_spans import check_threshold
from loglinear.features.batch import Batch
from loglinear.kernels.cpython.entities import make_entities
from loglinear.models.base import FittedModel
from loglinear.models.entities import Entity
from loglinear.models.loading import model_from_state
from loglinear.models.record import Record
from loglinear.models.taggers.tagger import Tagger
from loglinear.text.batches import over_texts, text_batches
from loglinear.text.tokenizer import Tokenizer, Tokens


@dataclass(eq=False, repr=False)
class ExtractorModel(FittedModel):
    """Finds labelled spans in raw text, by cutting it into tokens and tagging those."""

    kind: ClassVar[str] = "extractor"
    tagger: Tagger
    tokenizer: Tokenizer
    record: Record = field(default_factory=Record)

    def __post_init__(self) -> None:
        if not self.tagger.span_rules.has_spans:
            raise ValueError("an extractor needs a tagger whose labels mark spans, as B-PER and I-PER do")

    @property
    def labels(self) -> list[str]:
        """The labels of spans, not those of tokens."""
        return self.tagger.span_rules.types

    def predict(
        self, texts: Iterable[str], n_jobs: int | None = 1, threshold: float | None = None
    ) -> list[list[Entity]]:
        """The entities of each text, in order. `threshold` is as in `Tagger.spans_in`."""
        check_threshold(threshold)
        return over_texts(functools.partial(self._predict, threshold), texts, self.tagger.safe_jobs(n_jobs))

    def _predict(self, threshold: float | None, texts: list[str], _: int) -> list[list[Entity]]:
        tokens = self.tokenizer.cut(texts)
        return self.tagger.ask(
            tokens.sequences(), None, None, functools.partial(self._entities, texts, tokens, threshold)
        )

    def entropy(self, texts: Iterable[str]) -> np.ndarray:
        """How unsure the model is of each text: the entropy, in nats, of its ways of being labelled."""
        cut = (self.tokenizer.cut(batch).sequences() for batch, _ in text_batches(texts))
        return self.tagger.entropy(itertools.chain.from_iterable(cut))

    def _entities(
        self, texts: list[str], tokens: Tokens, threshold: float | None, chain: Inference, batch: Batch
    ) -> list[list[Entity]]:
        spans = self.tagger.spans_in(chain, threshold)
        chosen = range(batch.first, batch.first + len(chain.starts) - 1)
        return make_entities(Entity, texts, chosen, self.labels, tokens.starts, tokens.places, *spans)

    @property
    def linear_model(self) -> Tagger:
        return self.tagger

    def state(self, prune: bool = True) -> dict[str, Any]:
        parts = {"tagger": self.tagger.state(prune), "tokenizer": self.tokenizer.state()}
        return {"kind": self.kind, **parts, "record": self.record.state()}

    @classmethod
    def from_state(cls, state: Mapping[str, Any], features: Any = None) -> Self:
        tagger = model_from_state(state["tagger"], features)
        if not isinstance(tagger, Tagger):
            raise ValueError("an extractor needs a tagger")
        return cls(tagger, Tokenizer(**state["tokenizer"]), Record(**state["record"]))

    def __repr__(self) -> str:
        return f"<extractor of {len(self.labels)} labels around {self.tagger!r}>"
