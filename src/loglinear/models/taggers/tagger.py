"""What a CRF, an MEMM and an HMM all answer. Each says only how it scores a batch."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from loglinear.chain.chain import Chain
from loglinear.chain.dense.best_spans import best_spans
from loglinear.chain.edges import NO_EDGES, Edges, build_edges, padded_cells
from loglinear.chain.inference import Inference, NoPath
from loglinear.chain.schemes import SpanRules, scheme_masks
from loglinear.errors import InputError
from loglinear.features.batch import Batch, batches
from loglinear.features.encoded import Encoded
from loglinear.features.union import parts_of
from loglinear.kernels.offsets import owners, split
from loglinear.kernels.simd import padded
from loglinear.kernels.threads import Threads
from loglinear.models.base import Model
from loglinear.models.labels import check_exhausted, labels_for, number_labels

Result = TypeVar("Result")
Sequences = Iterable[Any]


class Span(NamedTuple):
    """The tokens from `start` up to, but not including, `end`, and the probability that just they are a `type`."""

    type: str
    start: int
    end: int
    probability: float


class Legal(NamedTuple):
    """0 where a label or a pair is allowed, and -inf where not."""

    first: np.ndarray
    pairs: np.ndarray
    last: np.ndarray


def legal_paths(labels: Sequence[Any], scheme: str | None, forbidden: list[Any]) -> Legal:
    count = len(labels)
    first, pairs, last = np.ones(count, bool), np.ones((count, count), bool), np.ones(count, bool)
    if scheme is not None:
        first, pairs, last = (np.array(each) for each in scheme_masks(scheme, labels))
    for pair in forbidden:
        if isinstance(pair, str) or len(pair) != 2 or not all(label in labels for label in pair):
            raise ValueError(f"forbidden must list pairs of the model's labels, not {pair!r}")
        pairs[labels.index(pair[0]), labels.index(pair[1])] = False
    return Legal(*(np.where(each, 0.0, -np.inf) for each in (first, pairs, last)))


@dataclass(eq=False, repr=False)
class Tagger(Model):
    """`scheme` and the `forbidden` pairs of labels constrain every answer. So does `allowed`, an argument
    shaped like `y`: for each token None, a label or a set of labels.
    """

    scheme: str | None = None
    forbidden: list[Any] = field(default_factory=list)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._legal  # noqa: B018 (it checks the constraints)

    def _shapes(self) -> dict[str, list[tuple[int, int]]]:
        labels = len(self.labels)
        ends = {"first": [(1, labels)], "last": [(1, labels)]}
        return super()._shapes() | ends | {"pairs": [(labels, labels)], "edges": [(len(self.names.edges), labels**2)]}

    def _inference(self, batch: Batch, mask: np.ndarray | None, relaxed: bool) -> Inference:
        """`mask` is to be added to the node scores. `relaxed` asks for no pruning that could lose every path."""
        raise NotImplementedError

    def predict(
        self, X: Sequences, allowed: Sequences | None = None, decode: str = "viterbi", n_jobs: int | None = 1
    ) -> list[list[Any]]:
        if decode not in ("viterbi", "posterior"):
            raise ValueError(f"decode must be 'viterbi' or 'posterior', not {decode!r}")
        if decode == "viterbi":
            return self.ask(
                X, allowed, lambda chain, _: self._named(chain.best_path(), chain.starts), exact=False, n_jobs=n_jobs
            )
        return self.ask(X, allowed, lambda chain, _: self._named(chain.posterior_path(self._legal.pairs), chain.starts))

    def predict_proba(self, X: Sequences, allowed: Sequences | None = None) -> list[np.ndarray]:
        return self.ask(X, allowed, lambda chain, _: split(np.ascontiguousarray(chain.marginals()), chain.starts))

    def edge_marginals(self, X: Sequences, allowed: Sequences | None = None) -> list[np.ndarray]:
        return self.ask(X, allowed, lambda chain, _: [each[1:] for each in split(chain.pair_marginals(), chain.starts)])

    def log_partition(self, X: Sequences, allowed: Sequences | None = None) -> np.ndarray:
        return np.array(self.ask(X, allowed, lambda chain, _: chain.log_partition()))

    def entropy(self, X: Sequences, allowed: Sequences | None = None) -> np.ndarray:
        return np.array(self.ask(X, allowed, lambda chain, _: chain.entropy()))

    def log_probability(self, X: Sequences, y: Sequences, allowed: Sequences | None = None) -> np.ndarray:
        return self._of_paths(X, y, allowed, lambda chain, path: chain.score(path) - chain.log_partition())

    def path_scores(self, X: Sequences, y: Sequences) -> np.ndarray:
        return self._of_paths(X, y, None, lambda chain, path: chain.score(path))

    def predict_nbest(
        self, X: Sequences, n: int, allowed: Sequences | None = None
    ) -> list[list[tuple[list[Any], float]]]:
        return self.ask(X, allowed, lambda chain, _: chain.ranked(n, lambda path: self._named(path, chain.starts)))

    def sample(
        self, X: Sequences, n: int = 1, random_state: Any = 0, allowed: Sequences | None = None
    ) -> list[list[list[Any]]]:
        random = np.random.default_rng(random_state)

        def answer(chain: Inference, _: Batch) -> Iterable[Any]:
            draws = (self._named(path, chain.starts) for path in chain.sample(n, random))
            return map(list, zip(*draws, strict=True))

        return self.ask(X, allowed, answer)

    def predict_spans(self, X: Sequences, allowed: Sequences | None = None) -> list[list[Span]]:
        def answer(chain: Inference, _: Batch) -> list[Any]:
            spans, probabilities = self.spans_of(chain)
            shift = chain.starts[owners(cuts := spans[:, 0].searchsorted(chain.starts))]
            columns = types[spans[:, 2]], spans[:, 0] - shift, spans[:, 1] - shift, probabilities
            rows = zip(*(column.tolist() for column in columns), strict=True)
            return split(list(map(tuple.__new__, itertools.repeat(Span), rows)), cuts)

        if not self.span_rules.has_spans:
            raise ValueError("the model's labels do not mark spans, as B-PER and I-PER do; use predict_proba")
        types = np.array(self.span_rules.types, object)
        return self.ask(X, allowed, answer)

    def spans_of(self, chain: Inference) -> tuple[np.ndarray, np.ndarray]:
        """The best path's spans as flat rows of (first token, stop, type), and their probabilities."""
        if found := best_spans(chain, self.span_rules):
            return found
        spans = np.column_stack(self.span_rules.find(chain.best_path(), chain.starts)).astype(np.int64, copy=False)
        return spans, chain.span_probabilities(spans, self.span_rules)

    @cached_property
    def span_rules(self) -> SpanRules:
        return SpanRules(self.labels)

    def ask(
        self,
        X: Sequences,
        allowed: Sequences | None,
        question: Callable[[Inference, Batch], Iterable[Result]],
        exact: bool = True,
        n_jobs: int | None = 1,
    ) -> list[Result]:
        """Put `question` to X a batch at a time; it gives an answer for each sequence.

        `exact` is false if it needs the best path alone, which takes less memory.
        """
        answers: list[Result] = []
        parts = self._masked(batches(X, self._tokens_at_once(exact)), allowed)
        group = list(itertools.islice(parts, 2))
        # A user's own code may not be safe on threads.
        if n_jobs == 1 or len(group) < 2 or any(part.is_code for part in parts_of(self.features)):
            for batch, mask in itertools.chain(group, parts):
                answers.extend(self.answer(batch, mask, question))
            return answers
        with Threads(n_jobs) as threads:
            while group := [*group, *itertools.islice(parts, max(threads.count - len(group), 0))]:
                answers += itertools.chain(*threads.map(lambda part: self.answer(part[0], part[1], question), group))
                group = []
        return answers

    def _masked(self, parts: Iterator[Batch], allowed: Sequences | None) -> Iterator[tuple[Batch, np.ndarray | None]]:
        pins = None if allowed is None else iter(allowed)
        for batch in parts:
            yield batch, None if pins is None else self._mask(batch, labels_for(batch, pins, "allowed"))
        if pins is not None:
            check_exhausted(pins, "allowed")

    def _tokens_at_once(self, exact: bool) -> int:
        return min(8192, 64 + (1 << 17) // len(self.labels))

    def answer(
        self, batch: Batch, mask: np.ndarray | None, question: Callable[[Inference, Batch], Iterable[Result]]
    ) -> Iterable[Result]:
        try:
            return question(self._inference(batch, mask, False), batch)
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
            return question(self._inference(batch, mask, True), batch)
        except NoPath as error:
            raise InputError(batch.where(error.token), ": no path that is allowed reaches this token") from None

    def _of_paths(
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

    def _named(self, path: np.ndarray, starts: np.ndarray) -> list[list[Any]]:
        labels = self._label_objects.take(path).tolist()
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
    def _legal(self) -> Legal:
        return legal_paths(self.labels, self.scheme, self.forbidden)

    @cached_property
    def _legal_ends(self) -> np.ndarray:
        return np.vstack([self._legal.first, self._legal.last])

    def chain(self, tokens: Any) -> Chain:
        batch, labels = Batch.of_sequences([tokens]), len(self.labels)
        if self.names.order != 1 or not batch.size:
            raise ValueError("score matrices need a model of first order, and a sequence that is not empty")
        first, steps = self.local_scores(batch)
        scores = np.vstack([first, np.zeros((batch.size - 1, labels))])
        return Chain(scores, steps + self._legal.pairs, *self._legal_ends)

    def local_scores(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """For one sequence, the scores of its first label, and [step, previous label, label] of the others."""
        encoded, labels = self.encode(batch), len(self.labels)
        node, edges = self.node_scores(encoded, batch), self._edges(encoded)
        if "last" in self.tables:
            node[-1, :labels] += self.dense("last")[0]
        own = np.zeros((batch.size - 1, labels, node.shape[1]))
        for t, matrix in enumerate(own if len(edges.offsets) else (), 1):
            build_edges(edges, t, matrix.reshape(-1))
        return node[0, :labels] + self.dense("first")[0], (own + node[1:, None])[:, :, :labels] + self.dense("pairs")

    def _edges(self, encoded: Encoded) -> Edges:
        if encoded.edges is None or "edges" not in self.tables:
            return NO_EDGES
        rows, table = encoded.edges.known(), self.tables["edges"]
        return Edges(rows.offsets, rows.ids, rows.explicit_values(), table.starts, self._edge_cells, table.values)

    @cached_property
    def _edge_cells(self) -> np.ndarray:
        return padded_cells(self.tables["edges"].cells, len(self.labels))
