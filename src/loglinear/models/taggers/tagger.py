"""The base class of fitted CRFs, MEMMs and HMMs, which answers every question about a sequence."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from loglinear.chain.chain import Chain
from loglinear.chain.dense.inference import posterior_path
from loglinear.chain.edges import NO_EDGES, Edges, build_edges, padded_cells
from loglinear.chain.inference import Inference, NoPath
from loglinear.chain.schemes import SpanRules, scheme_masks
from loglinear.errors import InputError, Setting, check_choice
from loglinear.features.batch import Batch, batches
from loglinear.features.encoded import Encoded
from loglinear.features.union import parts_of
from loglinear.kernels.batching import map_batches
from loglinear.kernels.offsets import owners, split
from loglinear.kernels.simd import padded
from loglinear.models.base import Model
from loglinear.models.labels import check_exhausted, labels_for, number_labels
from loglinear.weights.table import WeightTable

Result = TypeVar("Result")
Sequences = Iterable[Any]
Question = Callable[[Inference, Batch], Iterable[Result]]  # It gives an answer for each sequence of the batch.


class Span(NamedTuple):
    """The tokens from `start` up to, but not including, `end`, and the probability of exactly that span."""

    type: str
    start: int
    end: int
    probability: float


class Constraints(NamedTuple):
    """Scores of first labels, pairs and last labels: 0 where one is allowed, and -inf where it is not."""

    first: np.ndarray
    pairs: np.ndarray
    last: np.ndarray


def legal_paths(labels: Sequence[Any], scheme: str | None, forbidden: list[Any]) -> Constraints:
    """The constraints that a span scheme and a list of forbidden pairs put on these labels."""
    count = len(labels)
    first, pairs, last = np.ones(count, bool), np.ones((count, count), bool), np.ones(count, bool)
    if scheme is not None:
        first, pairs, last = (np.array(each) for each in scheme_masks(scheme, labels))
    for pair in forbidden:
        if isinstance(pair, str) or len(pair) != 2 or not all(label in labels for label in pair):
            raise InputError(Setting("forbidden"), f" must list pairs of the model's labels, not {pair!r}")
        pairs[labels.index(pair[0]), labels.index(pair[1])] = False
    return Constraints(*(np.where(each, 0.0, -np.inf) for each in (first, pairs, last)))


@dataclass(eq=False, repr=False)
class Tagger(Model):
    """A fitted sequence model. A subclass scores a batch, and this class turns scores into paths, marginals and spans.

    The span `scheme` and the `forbidden` pairs of labels constrain every answer. So does the argument `allowed`,
    which is shaped like `y` and holds, for each token, None, a label or a set of labels.
    """

    blocks = (*Model.blocks, "first", "pairs", "edges")
    score_meaning: ClassVar[str]  # what the terms of an explanation add up to
    scheme: str | None = None
    forbidden: list[Any] = field(default_factory=list)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.constraints  # noqa: B018 (it checks the constraints)

    def inference(self, batch: Batch, mask: np.ndarray | None, relaxed: bool) -> Inference:
        """Score a batch, adding `mask` to its node scores. `relaxed` turns off pruning, which may lose every path."""
        raise NotImplementedError

    def predict(
        self, X: Sequences, allowed: Sequences | None = None, decode: str = "viterbi", n_jobs: int | None = 1
    ) -> list[list[Any]]:
        """Each sequence's most probable path or, with `decode="posterior"`, the one with most labels likely right."""

        if decode == "viterbi":
            return self.ask(X, allowed, self._best_labels, exact=False, n_jobs=n_jobs)
        check_choice("decode", decode, "viterbi", "posterior")
        legal = self.constraints.pairs
        return self.ask(X, allowed, lambda chain, _: self._label_lists(posterior_path(chain, legal), chain.starts))

    def _best_labels(self, chain: Inference, _: Batch) -> list[list[Any]]:
        return self._label_lists(chain.best_path(), chain.starts)

    def predict_proba(self, X: Sequences, allowed: Sequences | None = None) -> list[np.ndarray]:
        """For each sequence, the probability of each [token, label]."""
        return self.ask(X, allowed, lambda chain, _: split(np.ascontiguousarray(chain.marginals()), chain.starts))

    def edge_marginals(self, X: Sequences, allowed: Sequences | None = None) -> list[np.ndarray]:
        """For each sequence, the probability of each [step, previous label, label]."""
        return self.ask(X, allowed, lambda chain, _: [each[1:] for each in split(chain.pair_marginals(), chain.starts)])

    def log_partition(self, X: Sequences, allowed: Sequences | None = None) -> np.ndarray:
        """Each sequence's log Z."""
        return np.array(self.ask(X, allowed, lambda chain, _: chain.log_partition()))

    def entropy(self, X: Sequences, allowed: Sequences | None = None) -> np.ndarray:
        """The entropy of each sequence's paths, in nats."""
        return np.array(self.ask(X, allowed, lambda chain, _: chain.entropy()))

    def log_probability(self, X: Sequences, y: Sequences, allowed: Sequences | None = None) -> np.ndarray:
        """The log probability of each sequence's labels in `y`."""
        return self._measure_paths(X, y, allowed, lambda chain, path: chain.score(path) - chain.log_partition())

    def path_scores(self, X: Sequences, y: Sequences) -> np.ndarray:
        """The unnormalised score of each sequence's labels in `y`."""
        return self._measure_paths(X, y, None, lambda chain, path: chain.score(path))

    def predict_nbest(
        self, X: Sequences, n: int, allowed: Sequences | None = None
    ) -> list[list[tuple[list[Any], float]]]:
        """Each sequence's n best (path, probability), best first."""
        return self.ask(X, allowed, lambda chain, _: chain.nbest(n, lambda path: self._label_lists(path, chain.starts)))

    def sample(
        self, X: Sequences, n: int = 1, random_state: Any = 0, allowed: Sequences | None = None
    ) -> list[list[list[Any]]]:
        """Draw n random paths for each sequence."""
        random = np.random.default_rng(random_state)

        def answer(chain: Inference, _: Batch) -> Iterable[Any]:
            draws = (self._label_lists(path, chain.starts) for path in chain.sample(n, random))
            return map(list, zip(*draws, strict=True))

        return self.ask(X, allowed, answer)

    def predict_spans(self, X: Sequences, allowed: Sequences | None = None) -> list[list[Span]]:
        """The spans on each sequence's best path, with their probabilities."""

        def answer(chain: Inference, _: Batch) -> list[Any]:
            spans, probabilities = chain.best_spans(self.span_rules)
            shift = chain.starts[owners(cuts := spans[:, 0].searchsorted(chain.starts))]
            columns = types[spans[:, 2]], spans[:, 0] - shift, spans[:, 1] - shift, probabilities
            rows = zip(*(column.tolist() for column in columns), strict=True)
            return split(list(map(tuple.__new__, itertools.repeat(Span), rows)), cuts)

        if not self.span_rules.has_spans:
            raise ValueError("the model's labels do not mark spans, as B-PER and I-PER do; use predict_proba")
        types = np.array(self.span_rules.types, object)
        return self.ask(X, allowed, answer)

    @cached_property
    def span_rules(self) -> SpanRules:
        return SpanRules(self.labels)

    def ask(
        self,
        X: Sequences,
        allowed: Sequences | None,
        question: Question[Result],
        exact: bool = True,
        n_jobs: int | None = 1,
    ) -> list[Result]:
        """Call `question` on each batch of X, and concatenate its answers.

        `exact` is false if the question needs only the best path, which takes less memory.
        """
        return map_batches(self.answer, self._calls(X, allowed, question, exact), self.safe_jobs(n_jobs))

    def safe_jobs(self, n_jobs: int | None) -> int | None:
        """`n_jobs`, or 1 if the features run a user's own code, which may not be safe on threads."""
        return 1 if self._runs_user_code else n_jobs

    @cached_property
    def _runs_user_code(self) -> bool:
        return any(part.is_code for part in parts_of(self.features))

    def _calls(self, X: Sequences, allowed: Sequences | None, question: Question[Any], exact: bool) -> Iterator[Any]:
        """The arguments of `answer` for each batch."""
        pins = None if allowed is None else iter(allowed)
        for batch in batches(X, self.batch_size(exact)):
            yield batch, None if pins is None else self._mask(batch, labels_for(batch, pins, "allowed")), question
        if pins is not None:
            check_exhausted(pins, "allowed")

    def batch_size(self, exact: bool) -> int:
        """How many tokens to decode at once. `exact` is as in `ask`."""
        return min(8192, 64 + (1 << 17) // len(self.labels))

    def answer(self, batch: Batch, mask: np.ndarray | None, question: Question[Result]) -> Iterable[Result]:
        """Call `question` on one batch. A sequence that pruning leaves no path is decoded again with no pruning."""
        try:
            return question(self.inference(batch, mask, False), batch)
        except NoPath:
            pass
        starts = batch.bounds()
        if len(starts) > 2:  # Only the sequences that have no path should be treated differently.
            answers: list[Result] = []
            for a, b in itertools.pairwise((0, len(starts) // 2, len(starts) - 1)):
                tokens = slice(starts[a], starts[b])
                half = Batch(batch.rows[tokens], starts[a : b + 1] - starts[a], batch.first + a)
                answers.extend(self.answer(half, None if mask is None else mask[tokens], question))
            return answers
        try:
            return question(self.inference(batch, mask, True), batch)
        except NoPath as error:
            raise InputError(batch.where(error.token), ": no path that is allowed reaches this token") from None

    def _measure_paths(
        self, X: Sequences, y: Sequences, allowed: Sequences | None, measure: Callable[[Inference, np.ndarray], Any]
    ) -> np.ndarray:
        X, y = list(X), list(y)
        if len(X) != len(y):
            raise ValueError(f"X has {len(X)} sequences but y has {len(y)}")
        return np.array(self.ask(X, allowed, lambda chain, batch: measure(chain, self.path_of(batch, y))))

    def path_of(self, batch: Batch, y: list[Any]) -> np.ndarray:
        """The numbers of the batch's labels, which must all be given."""
        own: Iterator[Any] = iter(y[batch.first : batch.first + len(batch.bounds()) - 1])
        path, choices = number_labels(labels_for(batch, own), self.label_id, batch)
        if choices is not None:
            raise InputError(batch.where(int(path.argmin())), ": a path needs one label at each token")
        return path

    def _label_lists(self, path: np.ndarray, starts: np.ndarray) -> list[list[Any]]:
        labels = self.label_objects.take(path).tolist()
        return [labels] if len(starts) == 2 else split(labels, starts)

    def _mask(self, batch: Batch, allowed: list[Any]) -> np.ndarray:
        ids, choices = number_labels(allowed, self.label_id, batch)
        mask = np.full((len(ids), padded(len(self.labels))), -np.inf)
        mask[np.flatnonzero(ids >= 0), ids[ids >= 0]] = 0
        if choices is not None:
            mask[(ids < 0) & (np.diff(choices.offsets) == 0)] = 0
            mask[owners(choices.offsets), choices.ids] = 0
        return mask

    @cached_property
    def constraints(self) -> Constraints:
        return legal_paths(self.labels, self.scheme, self.forbidden)

    @cached_property
    def end_constraints(self) -> np.ndarray:
        return np.vstack([self.constraints.first, self.constraints.last])

    def chain(self, tokens: Any) -> Chain:
        """One sequence's scores as a `Chain`, which shows the tables of inference."""
        batch, labels = Batch.of_sequences([tokens]), len(self.labels)
        if self.names.order != 1 or not batch.size:
            raise ValueError("score matrices need a model of first order, and a sequence that is not empty")
        first, steps = self.local_scores(batch)
        scores = np.vstack([first, np.zeros((batch.size - 1, labels))])
        return Chain(scores, steps + self.constraints.pairs, *self.end_constraints)

    def local_scores(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """For one sequence, the scores of its first label, and [step, previous label, label] of the others."""
        encoded, labels = self.encode(batch), len(self.labels)
        node, edges = self.node_scores(encoded, batch), self.edge_scores(encoded)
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
        return padded_cells(self.tables["edges"].cells, len(self.labels))
