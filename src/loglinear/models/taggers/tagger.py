"""The base class of fitted CRFs, MEMMs and HMMs, which answers every question about a sequence."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from loglinear.chain.chain import Chain
from loglinear.chain.dense.inference import posterior_path
from loglinear.chain.edges import NO_EDGES, Edges, build_edges, padded_cells
from loglinear.chain.inference import Inference, NoPath
from loglinear.chain.likely_spans import check_threshold, likely_spans
from loglinear.chain.recoding import Recoding, summed_by_label
from loglinear.chain.schemes import SpanRules
from loglinear.errors import InputError, Setting, check_choice
from loglinear.features.base import Features
from loglinear.features.batch import Batch, batches
from loglinear.features.encoded import Encoded
from loglinear.features.union import Union, parts_of
from loglinear.features.word_features import WordFeatures
from loglinear.kernels.batching import map_batches
from loglinear.kernels.offsets import owners, split
from loglinear.kernels.simd import padded
from loglinear.models.base import Model
from loglinear.models.labels import check_exhausted, labels_for, number_labels
from loglinear.models.taggers.constraints import Constraints, legal_paths
from loglinear.models.taggers.word_scores import WordScores
from loglinear.weights.table import WeightTable

Result = TypeVar("Result")
Sequences = Iterable[Any]
Documents = Iterable[Any] | None
Question = Callable[[Inference, Batch], Iterable[Result]]  # It gives an answer for each sequence of the batch.


class Span(NamedTuple):
    """The tokens from `start` up to, but not including, `end`, and the probability of exactly that span."""

    label: str
    start: int
    end: int
    probability: float


@dataclass(eq=False, repr=False)
class Tagger(Model):
    """A fitted sequence model. A subclass scores a batch, and this class turns scores into paths, marginals and spans.

    The span `scheme` and the `forbidden` pairs of labels constrain every answer. So does the argument `allowed`,
    which is shaped like `y` and holds, for each token, None, a label or a set of labels. `documents` has the id of each
    sequence's document. With a `threshold`, `predict` gives the spans that reach that probability.

    `iobes` is the state of a `Recoding`. If there is one, then scores and paths are about states, which the answers
    turn back into labels.
    """

    blocks = (*Model.blocks, "first", "pairs", "edges")
    score_meaning: ClassVar[str]  # what the terms of an explanation add up to
    scheme: str | None = None
    forbidden: list[Any] = field(default_factory=list)
    threshold: float | None = None
    iobes: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.recoding and self.recoding.states != self.states:
            raise ValueError("the IOBES states do not fit the labels")
        self.constraints  # noqa: B018 (it checks the constraints)
        if self.threshold is not None:
            self.check_threshold(self.threshold)
            if self.span_rules.type_of.min() >= 0:
                raise InputError(Setting("threshold"), " needs a label, such as O, for the tokens outside all spans")

    @cached_property
    def recoding(self) -> Recoding | None:
        return Recoding(**self.iobes) if self.iobes else None

    @property
    def labels(self) -> list[Any]:
        return self.recoding.labels if self.recoding else self.states

    @cached_property
    def label_of_state(self) -> np.ndarray:
        return self.recoding.label_of_state if self.recoding else np.arange(len(self.states))

    @cached_property
    def span_rules(self) -> SpanRules:
        """How the states join into spans."""
        return self.recoding.span_rules if self.recoding else SpanRules(self.labels)

    @cached_property
    def constraints(self) -> Constraints:
        return legal_paths(self.labels, self.scheme, self.forbidden, self.recoding)

    @cached_property
    def end_constraints(self) -> np.ndarray:
        return np.vstack([self.constraints.first, self.constraints.last])

    def inference(self, batch: Batch, mask: np.ndarray | None, relaxed: bool) -> Inference:
        """Score a batch, adding `mask` to its node scores. `relaxed` turns off pruning, which may lose every path."""
        raise NotImplementedError

    def scores(self, batch: Batch) -> tuple[np.ndarray, Edges]:
        """The scores of each [token, state], padded with -inf, and those of pairs that depend on the input."""
        if batch.encoded or not self._by_word:
            encoded = self.encode(batch)
            return self.node_scores(encoded, batch), self.edge_scores(encoded)
        (word_scores, others), types = self._by_word, batch.word_types("features of words need")
        encoded = others.encode(batch._replace(types=types), self.names) if others else Encoded()
        word_scores.add(types, node := self.node_scores(encoded, batch))
        return node, self.edge_scores(encoded)

    @cached_property
    def _by_word(self) -> tuple[WordScores, Features | None] | None:
        """What keeps the scores of the `WordFeatures`, and the other features, if the two can be parted."""
        others = [part for part in parts_of(self.features) if not isinstance(part, WordFeatures)]
        if len(others) == len(parts_of(self.features)) or any(part.column_count for part in others):
            return None
        return WordScores(self), Union(others) if len(others) > 1 else others[0] if others else None

    def predict(
        self,
        X: Sequences,
        allowed: Sequences | None = None,
        decode: str = "viterbi",
        n_jobs: int | None = 1,
        documents: Documents = None,
    ) -> list[list[Any]]:
        """Each sequence's most probable path or, with `decode="posterior"`, the one with most labels likely right."""
        if decode == "viterbi":
            return self.ask(X, allowed, documents, self.labels_in, self.threshold is not None, n_jobs)
        check_choice("decode", decode, "viterbi", "posterior")
        return self.ask(X, allowed, documents, self._posterior_labels, n_jobs=n_jobs)

    def labels_in(self, chain: Inference, _: Batch) -> list[list[Any]]:
        """The labels of the best paths or, if the model has a threshold, of the spans that reach it."""
        if self.threshold is None:
            return self._label_lists(chain.best_path(), chain.starts)
        scheme = self.recoding.scheme if self.recoding else self.scheme
        path = SpanRules(self.labels).path_of(self.spans_in(chain)[0], chain.starts, scheme)
        return split(np.array(self.labels, object).take(path).tolist(), chain.starts)

    def _posterior_labels(self, chain: Inference, _: Batch) -> list[list[Any]]:
        return self._label_lists(posterior_path(chain, self.constraints.pairs, self.label_of_state), chain.starts)

    def predict_proba(
        self, X: Sequences, allowed: Sequences | None = None, documents: Documents = None
    ) -> list[np.ndarray]:
        """For each sequence, the probability of each [token, label]."""

        def answer(chain: Inference, _: Batch) -> list[np.ndarray]:
            return split(summed_by_label(chain.marginals(), self.label_of_state), chain.starts)

        return self.ask(X, allowed, documents, answer)

    def edge_marginals(
        self, X: Sequences, allowed: Sequences | None = None, documents: Documents = None
    ) -> list[np.ndarray]:
        """For each sequence, the probability of each [step, previous label, label]."""

        def answer(chain: Inference, _: Batch) -> list[np.ndarray]:
            pairs = summed_by_label(chain.pair_marginals(), self.label_of_state)
            return [each[1:] for each in split(summed_by_label(pairs, self.label_of_state, 1), chain.starts)]

        return self.ask(X, allowed, documents, answer)

    def log_partition(self, X: Sequences, allowed: Sequences | None = None, documents: Documents = None) -> np.ndarray:
        """Each sequence's log Z."""
        return np.array(self.ask(X, allowed, documents, lambda chain, _: chain.log_partition()))

    def entropy(self, X: Sequences, allowed: Sequences | None = None, documents: Documents = None) -> np.ndarray:
        """The entropy of each sequence's paths, in nats."""
        return np.array(self.ask(X, allowed, documents, lambda chain, _: chain.entropy()))

    def uncertainty(self, X: Sequences, allowed: Sequences | None = None, documents: Documents = None) -> np.ndarray:
        """Each sequence's entropy per token, in nats."""

        def answer(chain: Inference, _: Batch) -> np.ndarray:
            return chain.entropy() / np.maximum(np.diff(chain.starts), 1)

        return np.array(self.ask(X, allowed, documents, answer))

    def log_probability(
        self, X: Sequences, y: Sequences, allowed: Sequences | None = None, documents: Documents = None
    ) -> np.ndarray:
        """The log probability of each sequence's labels in `y`."""
        return self._measure_paths(X, y, allowed, documents, lambda of, path: of.score(path) - of.log_partition())

    def path_scores(self, X: Sequences, y: Sequences, documents: Documents = None) -> np.ndarray:
        """The unnormalised score of each sequence's labels in `y`."""
        return self._measure_paths(X, y, None, documents, lambda chain, path: chain.score(path))

    def predict_nbest(
        self, X: Sequences, n: int, allowed: Sequences | None = None, documents: Documents = None
    ) -> list[list[tuple[list[Any], float]]]:
        """Each sequence's n best (path, probability), best first."""

        def answer(chain: Inference, _: Batch) -> list[Any]:
            return chain.nbest(n, lambda path: self._label_lists(path, chain.starts))

        return self.ask(X, allowed, documents, answer)

    def sample(
        self,
        X: Sequences,
        n: int = 1,
        random_state: Any = 0,
        allowed: Sequences | None = None,
        documents: Documents = None,
    ) -> list[list[list[Any]]]:
        """Draw n random paths for each sequence."""
        random = np.random.default_rng(random_state)

        def answer(chain: Inference, _: Batch) -> Iterable[Any]:
            draws = (self._label_lists(path, chain.starts) for path in chain.sample(n, random))
            return map(list, zip(*draws, strict=True))

        return self.ask(X, allowed, documents, answer)

    def predict_spans(
        self,
        X: Sequences,
        allowed: Sequences | None = None,
        documents: Documents = None,
        threshold: float | None = None,
    ) -> list[list[Span]]:
        """Each sequence's spans, as `spans_in` chooses them, with their probabilities."""

        def answer(chain: Inference, _: Batch) -> list[Any]:
            spans, probabilities = self.spans_in(chain, threshold)
            shift = chain.starts[owners(cuts := spans[:, 0].searchsorted(chain.starts))]
            columns = types[spans[:, 2]], spans[:, 0] - shift, spans[:, 1] - shift, probabilities
            rows = zip(*(column.tolist() for column in columns), strict=True)
            return split(list(map(tuple.__new__, itertools.repeat(Span), rows)), cuts)

        self.check_threshold(threshold)
        types = np.array(self.span_rules.types, object)
        return self.ask(X, allowed, documents, answer)

    def spans_in(self, chain: Inference, threshold: float | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Rows of (first token, stop, type), and their probabilities.

        They are the spans that reach `threshold`, or else the model's own, or else the spans of the best path.
        """
        if (threshold := threshold or self.threshold) is None:
            return chain.best_spans(self.span_rules)
        is_well_formed = bool(self.recoding) or self.scheme not in (None, "iob1")
        return likely_spans(chain, self.span_rules, threshold, is_well_formed)

    def check_threshold(self, threshold: float | None) -> None:
        """Refuse to look for spans if the labels mark none, or if the threshold is not a probability."""
        if not self.span_rules.has_spans:
            raise ValueError("the model's labels do not mark spans, as B-PER and I-PER do; use predict_proba")
        check_threshold(threshold)

    def ask(
        self,
        X: Sequences,
        allowed: Sequences | None,
        documents: Documents,
        question: Question[Result],
        exact: bool = True,
        n_jobs: int | None = 1,
    ) -> list[Result]:
        """Call `question` on each batch of X, and concatenate its answers.

        `exact` is false if the question needs only the best path, which takes less memory.
        """
        parts = batches(X, self.batch_size(exact), documents)
        return map_batches(self.answer, self._calls(parts, allowed, question), self.safe_jobs(n_jobs))

    def safe_jobs(self, n_jobs: int | None) -> int | None:
        """`n_jobs`, or 1 if the features run a user's own code, which may not be safe on threads."""
        return 1 if self._runs_user_code else n_jobs

    @cached_property
    def _runs_user_code(self) -> bool:
        return any(part.is_code for part in parts_of(self.features))

    def _calls(self, parts: Iterator[Batch], allowed: Sequences | None, question: Question[Any]) -> Iterator[Any]:
        """The arguments of `answer` for each batch."""
        pins = None if allowed is None else iter(allowed)
        for batch in parts:
            yield batch, None if pins is None else self._mask(batch, labels_for(batch, pins, "allowed")), question
        if pins is not None:
            check_exhausted(pins, "allowed")

    def batch_size(self, exact: bool) -> int:
        """How many tokens to decode at once. `exact` is as in `ask`."""
        return min(8192, 64 + (1 << 17) // len(self.states))

    def answer(self, batch: Batch, mask: np.ndarray | None, question: Question[Result]) -> Iterable[Result]:
        """Call `question` on one batch. A sequence that pruning leaves no path is decoded again with no pruning."""
        try:
            return question(self.inference(batch, mask, False), batch)
        except NoPath:
            pass
        if halves := batch.halves():  # Only the sequences that have no path should be treated differently.
            masks = (None, None) if mask is None else np.split(mask, [halves[0].size])
            return [each for half, own in zip(halves, masks, strict=True) for each in self.answer(half, own, question)]
        try:
            return question(self.inference(batch, mask, True), batch)
        except NoPath as error:
            raise InputError(batch.where(error.token), ": no path that is allowed reaches this token") from None

    def _measure_paths(
        self,
        X: Sequences,
        y: Sequences,
        allowed: Sequences | None,
        documents: Documents,
        measure: Callable[[Inference, np.ndarray], Any],
    ) -> np.ndarray:
        X, y = list(X), list(y)
        if len(X) != len(y):
            raise ValueError(f"X has {len(X)} sequences but y has {len(y)}")
        return np.array(self.ask(X, allowed, documents, lambda chain, batch: measure(chain, self.path_of(batch, y))))

    def path_of(self, batch: Batch, y: list[Any]) -> np.ndarray:
        """The states of the batch's labels, which must all be given. Ill-formed labels give ill-formed states."""
        own: Iterator[Any] = iter(y[batch.first : batch.first + len(batch.bounds()) - 1])
        path, choices = number_labels(labels_for(batch, own), self.label_id, batch)
        if choices is not None:
            raise InputError(batch.where(int(path.argmin())), ": a path needs one label at each token")
        if not self.recoding:
            return path
        states = self.recoding.states_of(path, batch.bounds())[0]
        is_faithful = (states >= 0) & (self.label_of_state[states] == path)
        return np.where(is_faithful, states, self.label_of_state.searchsorted(path)).astype(np.int32)

    def _label_lists(self, path: np.ndarray, starts: np.ndarray) -> list[list[Any]]:
        labels = self.label_objects.take(path).tolist()
        return [labels] if len(starts) == 2 else split(labels, starts)

    def _mask(self, batch: Batch, allowed: list[Any]) -> np.ndarray:
        ids, choices = number_labels(allowed, self.label_id, batch)
        is_allowed = np.arange(len(self.labels)) == ids[:, None]
        if choices is not None:
            is_allowed[(ids < 0) & (np.diff(choices.offsets) == 0)] = True
            is_allowed[owners(choices.offsets), choices.ids] = True
        mask = np.full((len(ids), padded(len(self.states))), -np.inf)
        mask[:, : len(self.states)][is_allowed[:, self.label_of_state]] = 0
        return mask

    def chain(self, tokens: Any) -> Chain:
        """One sequence's scores as a `Chain`, which shows the tables of inference."""
        batch, labels = Batch.of_sequences([tokens]), len(self.states)
        if self.names.order != 1 or not batch.size:
            raise ValueError("score matrices need a model of first order, and a sequence that is not empty")
        first, steps = self.local_scores(batch)
        scores = np.vstack([first, np.zeros((batch.size - 1, labels))])
        return Chain(scores, steps + self.constraints.pairs, *self.end_constraints)

    def local_scores(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """For one sequence, the scores of its first label, and [step, previous label, label] of the others."""
        (node, edges), labels = self.scores(batch), len(self.states)
        if "last" in self.tables:
            node[-1, :labels] += self.dense("last")[0]
        own = np.zeros((batch.size - 1, labels, node.shape[1]))
        for t, matrix in enumerate(own if len(edges.offsets) else (), 1):
            build_edges(edges, t, matrix.reshape(-1))
        return node[0, :labels] + self.dense("first")[0], (own + node[1:, None])[:, :, :labels] + self.dense("pairs")

    @property
    def additive_tables(self) -> dict[str, WeightTable]:
        """The tables whose weights, times their features' values, are terms of a path's score."""
        return self.tables

    def other_terms(self, batch: Batch, path: np.ndarray, scores: np.ndarray) -> dict[str, np.ndarray]:
        """The terms of one path's score that no additive weight gives, by name and token.

        `scores[token, label]` is the sum of the additive weights that apply after the path's earlier labels.
        """
        return {}

    def edge_scores(self, encoded: Encoded) -> Edges:
        """The scores of label pairs that depend on the input."""
        if encoded.edges is None or "edges" not in self.tables:
            return NO_EDGES
        rows, table = encoded.edges.known(), self.tables["edges"]
        return Edges(rows.offsets, rows.ids, rows.explicit_values(), table.starts, self.edge_cells, table.values)

    @cached_property
    def edge_cells(self) -> np.ndarray:
        """The cells of the edge weights, as `Edges` numbers them."""
        return padded_cells(self.tables["edges"].cells, len(self.states))
