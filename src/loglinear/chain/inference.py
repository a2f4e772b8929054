"""Everything that can be asked of a batch of scored chains. Results are flat, one entry a token."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from loglinear.chain.dense.forward_backward import Work, forward_backward, sample_backward
from loglinear.chain.dense.path_score import score_paths
from loglinear.chain.dense.viterbi import viterbi
from loglinear.chain.edges import NO_EDGES, SAFE_SPAN, Edges, Transitions
from loglinear.chain.lattice import lattice as log_space
from loglinear.chain.lattice.lattice import Lattice
from loglinear.chain.lattice.paths import best_paths, sample_paths, scratch_for_paths, span_probabilities
from loglinear.chain.schemes import SpanRules

MAX_PATHS = 100_000
NOTHING, NO_MATRIX = np.empty(0), np.empty((0, 0))
_NO_STATES = np.empty(0, np.int64), np.empty((0, 4), np.int32)


class NoPath(ValueError):
    """Every path through a sequence is impossible by the time it reaches `token`, a flat position."""

    def __init__(self, token: int) -> None:
        super().__init__(f"no path reaches token {token}")
        self.token = token


class Forward(NamedTuple):
    table: np.ndarray  # by state, less the gains of its sequence so far
    gain: np.ndarray  # by token
    totals: np.ndarray  # by sequence: log Z, or the best score


class Expectations(NamedTuple):
    """Marginals and expected counts, each sequence's times its weight. Rows are padded."""

    log_z: np.ndarray
    marginals: np.ndarray
    pair_counts: np.ndarray
    edge_counts: np.ndarray


class Inference:
    """First-order chains. Sequence s has the tokens `starts[s] : starts[s + 1]`.

    `node[token, label]` is float64, padded with -inf, and includes any start and end scores. -inf there
    rules a label out, which is all that pins, tag dictionaries and partial labels need.
    """

    def __init__(self, node: np.ndarray, starts: np.ndarray, transitions: Transitions, edges: Edges = NO_EDGES) -> None:
        self.node, self.starts, self.transitions, self.edges = node, starts, transitions, edges
        self.labels = transitions.labels

    def log_partition(self) -> np.ndarray:
        if scaled := self._scaled(NO_MATRIX):
            return scaled[0]
        return self._forward.totals

    def marginals(self) -> np.ndarray:
        return self._posterior[0][:, : self.labels]

    def pair_marginals(self) -> np.ndarray:
        """[token, previous label, label]; zeros at a first token."""
        pairs = np.zeros((len(self.node), self.labels, self.node.shape[1]))
        self._smooth(pair_marginals=pairs.reshape(len(pairs), self.labels * self.node.shape[1]))
        return pairs[:, :, : self.labels]

    def expectations(self, weights: np.ndarray) -> Expectations:
        marginals, edge_counts = np.empty_like(self.node), np.zeros(len(self.edges.scores))
        pair_counts = np.zeros((2, self.labels, self.node.shape[1]))
        if scaled := self._scaled(marginals, weights, pair_counts[0], edge_counts):
            return Expectations(scaled[0], marginals, pair_counts[0], edge_counts)
        pair_counts[:], edge_counts[:] = 0, 0
        marginals = self._smooth(weights, NOTHING, pair_counts.reshape(2, -1), True, edge_counts)[0]
        return Expectations(self._forward.totals, marginals, pair_counts[0], edge_counts)

    def entropy(self) -> np.ndarray:
        entropy = np.zeros(len(self.starts) - 1)
        self._smooth(entropy=entropy)
        return entropy

    def score(self, path: np.ndarray) -> np.ndarray:
        scores = np.empty(len(self.starts) - 1)
        score_paths(self.node, self.starts, self.transitions.scores, self.edges, path, scores)
        return scores

    def best_path(self) -> np.ndarray:
        return self._viterbi()[1] if self._is_plain else self._best_paths(1)[0][0]

    def posterior_path(self, legal: np.ndarray) -> np.ndarray:
        """The path with the most labels right in expectation, of those whose pairs are 0, not -inf, in `legal`."""
        marginals = self._posterior[0]
        return Inference(np.where(marginals > 0, marginals, -np.inf), self.starts, Transitions(legal)).best_path()

    def nbest(self, n: int) -> tuple[np.ndarray, np.ndarray]:
        """Paths as [rank, token] and their log probabilities as [sequence, rank], -inf where paths run out."""
        _check_count(n)
        paths, scores = self._best_paths(min(n, self.labels ** min(self._longest, 17)))
        return paths, scores - self.log_partition()[:, None]

    def ranked(self, n: int, named: Callable[[np.ndarray], list[Any]]) -> list[list[tuple[Any, float]]]:
        """Each sequence's n best (path, probability). `named` cuts a flat path into one for each sequence."""
        paths, log_probabilities = self.nbest(n)
        counts = np.count_nonzero(log_probabilities > -np.inf, axis=1).tolist()
        probabilities = np.exp(np.minimum(log_probabilities, 0)).tolist()
        found = zip(zip(*map(named, paths), strict=True), probabilities, counts, strict=True)
        return [list(zip(own[:count], chances, strict=False)) for own, chances, count in found]

    def sample(self, n: int, random: np.random.Generator) -> np.ndarray:
        """Paths as [draw, token]."""
        _check_count(n)
        return self.drawn(random.random((n, len(self.node))))

    def drawn(self, uniforms: np.ndarray) -> np.ndarray:
        paths = np.empty(uniforms.shape, np.int32)
        if self._is_plain and (scaled := self._scaled(NO_MATRIX)):
            backward = self.transitions.factors(self.node.dtype).backward
            sample_backward(scaled[1].alpha, self.starts, backward, self.labels, uniforms, paths)
        else:
            sample_paths(self.lattice, self._forward.table, uniforms, paths)
        return paths

    def span_probabilities(self, spans: np.ndarray, rules: SpanRules) -> np.ndarray:
        """`spans` has the rows (first token, stop, type), in order."""
        posterior, (table, gain, _) = self._posterior[1], self._forward
        out, masses = np.empty(len(spans)), np.empty((2, len(self.lattice.arcs)))
        span_probabilities(self.lattice, table, gain, posterior, rules.type_of, rules.continues, spans, masses, out)
        return out

    @cached_property
    def lattice(self) -> Lattice:
        scratch = np.empty(self.transitions.scores.size), np.empty(self.labels)
        scores = self.node.reshape(-1), self.transitions.scores, self.edges
        return Lattice(self.starts, *scores, self.labels, *_NO_STATES, *scratch)

    def forward(self, lattice: Lattice, maximum: bool = False) -> Forward:
        """The forward pass in log space, whether or not a path exists."""
        result = Forward(np.empty(len(lattice.score)), np.empty(len(self.node)), np.empty(len(self.starts) - 1))
        log_space.forward(lattice, maximum, *result)
        return result

    @property
    def _is_plain(self) -> bool:
        return not len(self.edges.offsets)

    @property
    def _longest(self) -> int:
        return int(np.diff(self.starts).max(initial=0))

    def _scaled(
        self,
        marginals: np.ndarray,
        weights: np.ndarray | None = None,
        pair_counts: np.ndarray = NO_MATRIX,
        edge_counts: np.ndarray = NOTHING,
    ) -> tuple[np.ndarray, Work] | None:
        """log Z and the tables of the scaled recursion, unless it is unsafe for some sequence."""
        log_z = np.empty(len(self.starts) - 1)
        weights = np.ones(len(log_z)) if weights is None else weights
        work = Work.of(len(self.node), self.labels, self.node.shape[1], self.node.dtype)
        scores = self.transitions.factors(self.node.dtype), self.edges, SAFE_SPAN[8]
        unsafe = forward_backward(
            self.node, self.starts, weights, *scores, work, log_z, marginals, pair_counts, edge_counts
        )
        return None if unsafe else (log_z, work)

    @cached_property
    def _scaled_marginals(self) -> tuple[np.ndarray, np.ndarray, Work] | None:
        marginals = np.empty_like(self.node)
        scaled = self._scaled(marginals)
        return (marginals, *scaled) if scaled else None

    @cached_property
    def _forward(self) -> Forward:
        if self._scaled_marginals:
            _, log_z, work = self._scaled_marginals
            with np.errstate(divide="ignore"):
                return Forward(np.log(work.alpha).reshape(-1), work.shift - np.log(work.inverse), log_z)
        return self._possible(self.lattice, self.forward(self.lattice))

    @cached_property
    def _posterior(self) -> tuple[np.ndarray, np.ndarray]:
        """Marginals by label and by state."""
        if self._scaled_marginals:
            return self._scaled_marginals[0], self._scaled_marginals[0].reshape(-1)
        return self._smooth()

    def _smooth(
        self,
        weights: np.ndarray | None = None,
        entropy: np.ndarray = NOTHING,
        pair_marginals: np.ndarray = NO_MATRIX,
        summed: bool = False,
        edge_counts: np.ndarray = NOTHING,
    ) -> tuple[np.ndarray, np.ndarray]:
        weights = np.ones(len(self.starts) - 1) if weights is None else weights
        posterior, marginals = np.zeros(len(self.lattice.score)), np.zeros_like(self.node)
        outputs = posterior, marginals, entropy, pair_marginals, summed, edge_counts
        log_space.smooth(self.lattice, self._forward.table, weights, *outputs)
        return marginals, posterior

    def _viterbi(self) -> tuple[np.ndarray, np.ndarray]:
        best, path = np.empty_like(self.node), np.empty(len(self.node), np.int32)
        if viterbi(self.node, self.starts, self.transitions.scores, best, path):
            raise NoPath(int(np.argmax(best.max(axis=1) == -np.inf)))
        return best, path

    def _best_table(self, n: int) -> tuple[Lattice, np.ndarray]:
        """A lattice that holds the n best paths, and Viterbi's table for it."""
        if self._is_plain:
            return self.lattice, self._viterbi()[0].reshape(-1)
        return self.lattice, self._possible(self.lattice, self.forward(self.lattice, maximum=True)).table

    def _best_paths(self, n: int) -> tuple[np.ndarray, np.ndarray]:
        return self._walk(*self._best_table(n), n)

    def _walk(self, lattice: Lattice, best: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
        paths, scores = np.zeros((n, len(self.node)), np.int32), np.full((len(self.starts) - 1, n), -np.inf)
        best_paths(lattice, best, paths, scores, *scratch_for_paths(n))
        return paths, scores

    def _possible(self, lattice: Lattice, forward: Forward) -> Forward:
        if len(dead := np.flatnonzero(forward.totals == -np.inf)):
            raise NoPath(first_dead_token(lattice, forward.table, int(dead[0])))
        return forward


def _check_count(n: int) -> None:
    if not isinstance(n, int | np.integer) or not 1 <= n <= MAX_PATHS:
        raise ValueError(f"the number of paths must be a whole number from 1 to {MAX_PATHS:,}, not {n!r}")


def first_dead_token(lattice: Lattice, table: np.ndarray, sequence: int) -> int:
    width, offsets = lattice.pairs.shape[1], lattice.offsets
    for t in range(lattice.starts[sequence], lattice.starts[sequence + 1]):
        states = slice(*offsets[t : t + 2]) if len(offsets) else slice(t * width, t * width + lattice.labels)
        if not np.any(table[states] > -np.inf):
            break
    return t
