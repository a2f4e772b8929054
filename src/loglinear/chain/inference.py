"""The questions that can be asked of a batch of scored chains, and their answers in log space."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from loglinear.chain.edges import Edges
from loglinear.chain.lattice import lattice as log_space
from loglinear.chain.lattice.lattice import Lattice
from loglinear.chain.lattice.paths import best_paths, sample_paths, scratch_for_paths, span_probabilities
from loglinear.chain.schemes import SpanRules

MAX_PATHS = 100_000
NOTHING, NO_MATRIX = np.empty(0), np.empty((0, 0))  # A kernel does not compute an output that is empty.


class NoPath(ValueError):
    """Every path through a sequence is impossible by the time it reaches `token`, a position in the batch."""

    def __init__(self, token: int) -> None:
        super().__init__(f"no path reaches token {token}")
        self.token = token


class Forward(NamedTuple):
    """The result of a forward pass, as logarithms."""

    table: np.ndarray  # each state's log α, less the gains of its sequence so far
    gain: np.ndarray  # what was taken out of each token's entries to keep them near 0
    totals: np.ndarray  # each sequence's log Z, or its best score


class Expectations(NamedTuple):
    """Marginals and expected counts, each multiplied by its sequence's weight. Rows are padded."""

    log_z: np.ndarray
    marginals: np.ndarray
    pair_counts: np.ndarray
    edge_counts: np.ndarray


class Inference(ABC):
    """Inference on a batch of chains. Sequence s has the tokens `starts[s] : starts[s + 1]`, and results are flat.

    `node[token, label]` is padded with -inf, and includes any start and end scores. A score of -inf rules a label
    out, which is all that constraints, tag dictionaries and partial labels need.

    This class works in log space on the `lattice` that a subclass supplies, so it is safe for any scores.
    """

    def __init__(self, node: np.ndarray, starts: np.ndarray, edges: Edges, labels: int) -> None:
        self.node, self.starts, self.edges, self.labels = node, starts, edges, labels

    @cached_property
    @abstractmethod
    def lattice(self) -> Lattice:
        """The states and arcs of all possible paths."""

    @abstractmethod
    def viterbi_table(self, n: int) -> tuple[Lattice, np.ndarray]:
        """A lattice that holds the n best paths, and the best score of a path to each of its states."""

    @abstractmethod
    def score(self, path: np.ndarray) -> np.ndarray:
        """Each sequence's unnormalised score for the labels in `path`."""

    def log_partition(self) -> np.ndarray:
        """Each sequence's log Z."""
        return self.alpha.totals

    def marginals(self) -> np.ndarray:
        """The probability of each [token, label]."""
        return self.posterior[0][:, : self.labels]

    def pair_marginals(self) -> np.ndarray:
        """The probability of each [token, previous label, label], with zeros at a first token."""
        pairs = np.zeros((len(self.node), self.labels, self.node.shape[1]))
        self.smooth(pair_marginals=pairs.reshape(len(pairs), self.labels * self.node.shape[1]))
        return pairs[:, :, : self.labels]

    def expectations(self, weights: np.ndarray) -> Expectations:
        """The expected counts of labels, pairs and edge features, given a weight for each sequence."""
        pair_counts, edge_counts = np.zeros((2, self.labels, self.node.shape[1])), np.zeros(len(self.edges.scores))
        marginals = self.smooth(weights, NOTHING, pair_counts.reshape(2, -1), True, edge_counts)[0]
        return Expectations(self.alpha.totals, marginals, pair_counts[0], edge_counts)

    def entropy(self) -> np.ndarray:
        """The entropy of each sequence's paths, in nats."""
        entropy = np.zeros(len(self.starts) - 1)
        self.smooth(entropy=entropy)
        return entropy

    def best_path(self) -> np.ndarray:
        """Each token's label on the most probable path."""
        return self.walk_back(*self.viterbi_table(1), 1)[0][0]

    def best_spans(self, rules: SpanRules) -> tuple[np.ndarray, np.ndarray]:
        """The best path's spans as rows of (first token, stop, type), and their probabilities."""
        spans = np.column_stack(rules.find(self.best_path(), self.starts)).astype(np.int64, copy=False)
        return spans, self.span_probabilities(spans, rules)

    def span_probabilities(self, spans: np.ndarray, rules: SpanRules) -> np.ndarray:
        """The probability of exactly each span. They are rows of (first token, stop, type), in order."""
        posterior, (table, gain, _) = self.posterior[1], self.alpha
        out, masses = np.empty(len(spans)), np.empty((2, len(self.lattice.arcs)))
        span_probabilities(self.lattice, table, gain, posterior, rules.type_of, rules.continues, spans, masses, out)
        return out

    def nbest(self, n: int, split_path: Callable[[np.ndarray], list[Any]]) -> list[list[tuple[Any, float]]]:
        """Each sequence's n best (path, probability). `split_path` cuts a flat path into one for each sequence."""
        _check_count(n)
        n = min(n, self.labels ** min(int(np.diff(self.starts).max(initial=0)), 17))  # 2¹⁷ exceeds MAX_PATHS.
        paths, scores = self.walk_back(*self.viterbi_table(n), n)
        log_probabilities = scores - self.log_partition()[:, None]
        counts = np.count_nonzero(log_probabilities > -np.inf, axis=1).tolist()
        probabilities = np.exp(np.minimum(log_probabilities, 0)).tolist()
        found = zip(zip(*map(split_path, paths), strict=True), probabilities, counts, strict=True)
        return [list(zip(own[:count], chances, strict=False)) for own, chances, count in found]

    def sample(self, n: int, random: np.random.Generator) -> np.ndarray:
        """Draw n random paths, as labels by [draw, token]."""
        _check_count(n)
        return self.draw_paths(random.random((n, len(self.node))))

    def draw_paths(self, uniforms: np.ndarray) -> np.ndarray:
        """Like `sample`, given a uniform random number for each [draw, token]."""
        paths = np.empty(uniforms.shape, np.int32)
        sample_paths(self.lattice, self.alpha.table, uniforms, paths)
        return paths

    @cached_property
    def alpha(self) -> Forward:
        """The forward pass over the whole lattice."""
        return self.require_paths(self.forward(self.lattice))

    @cached_property
    def posterior(self) -> tuple[np.ndarray, np.ndarray]:
        """The marginals by [token, padded label], and those of the lattice's states."""
        return self.smooth()

    def forward(self, lattice: Lattice, maximum: bool = False) -> Forward:
        """Run the forward pass in log space, or Viterbi's with `maximum`, whether or not a path exists."""
        result = Forward(np.empty(len(lattice.score)), np.empty(len(self.node)), np.empty(len(self.starts) - 1))
        log_space.forward(lattice, maximum, *result)
        return result

    def smooth(
        self,
        weights: np.ndarray | None = None,
        entropy: np.ndarray = NOTHING,
        pair_marginals: np.ndarray = NO_MATRIX,
        summed: bool = False,
        edge_counts: np.ndarray = NOTHING,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Run the backward pass, `lattice.smooth`, and return the marginals of labels and of states."""
        weights = np.ones(len(self.starts) - 1) if weights is None else weights
        posterior, marginals = np.zeros(len(self.lattice.score)), np.zeros_like(self.node)
        outputs = posterior, marginals, entropy, pair_marginals, summed, edge_counts
        log_space.smooth(self.lattice, self.alpha.table, weights, *outputs)
        return marginals, posterior

    def walk_back(self, lattice: Lattice, best: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
        """The n best paths by [rank, token], and their scores by [sequence, rank], -inf where paths run out."""
        paths, scores = np.zeros((n, len(self.node)), np.int32), np.full((len(self.starts) - 1, n), -np.inf)
        best_paths(lattice, best, paths, scores, *scratch_for_paths(n))
        return paths, scores

    def require_paths(self, forward: Forward) -> Forward:
        """Return `forward`, or raise `NoPath` if it shows that some sequence has no path."""
        if len(dead := np.flatnonzero(forward.totals == -np.inf)):
            raise NoPath(first_dead_token(self.lattice, forward.table, int(dead[0])))
        return forward


def _check_count(n: int) -> None:
    if not isinstance(n, int | np.integer) or not 1 <= n <= MAX_PATHS:
        raise ValueError(f"the number of paths must be a whole number from 1 to {MAX_PATHS:,}, not {n!r}")


def first_dead_token(lattice: Lattice, table: np.ndarray, sequence: int) -> int:
    """The sequence's first token that no path reaches."""
    width, offsets = lattice.pairs.shape[1], lattice.offsets
    for t in range(lattice.starts[sequence], lattice.starts[sequence + 1]):
        states = slice(*offsets[t : t + 2]) if len(offsets) else slice(t * width, t * width + lattice.labels)
        if not np.any(table[states] > -np.inf):
            break
    return t
