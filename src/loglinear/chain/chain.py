"""Inference on a user's own scores."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from loglinear.chain.dense.inference import DenseInference
from loglinear.chain.edges import NO_EDGES, Edges, Transitions, add_ends, padded_cells
from loglinear.chain.inference import Inference, NoPath
from loglinear.errors import InputError, Place
from loglinear.kernels.offsets import ends, offsets_of, owners, split
from loglinear.kernels.simd import padded


def _array(name: str, given: Any, *shapes: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(given, np.float64)
    if shapes and array.shape not in shapes:
        raise ValueError(f"{name} must have the shape {' or '.join(map(str, shapes))}, not {array.shape}")
    return array


def _finite(name: str, array: np.ndarray) -> np.ndarray:
    if not np.all((np.abs(array) < 1e300) | (array == -np.inf)):
        raise ValueError(f"{name} holds NaN or +inf; -inf, which rules a label out, is the only infinity allowed")
    return array


class Chain:
    """A distribution over paths of labels: P(y) ∝ exp(Σ scores[t, yₜ] + Σ transitions[yₜ₋₁, yₜ]).

    A score of -inf rules a label or a pair out.

    Parameters
    ----------
    scores : array of shape (tokens, labels) or (sequences, tokens, labels)
        Each label's score at each token. With three axes, each answer has one entry for each sequence.
    transitions : array of shape (labels, labels), or one such matrix between each two tokens
        The score of each [previous label, label].
    start, end : array of shape (labels,), optional
        Further scores of the first and of the last label.
    lengths : array of shape (sequences,), optional
        How many tokens each sequence has, if some are shorter than `scores`.

    Examples
    --------
    >>> import loglinear as ll
    >>> chain = ll.Chain([[2, 0], [0, 0]], transitions=[[0, 1], [1, 0]])
    >>> chain.viterbi(), chain.marginals()[1].round(2).tolist()
    ([0, 1], [0.32, 0.68])
    """

    def __init__(self, scores: Any, transitions: Any, start: Any = None, end: Any = None, lengths: Any = None) -> None:
        self.scores = scores = _array("scores", scores)
        if scores.ndim not in (2, 3) or not scores.shape[-1]:
            raise ValueError(f"scores must be (tokens, labels) or (sequences, tokens, labels), not {scores.shape}")
        self._batched = scores.ndim == 3
        count, tokens, labels = scores.shape if self._batched else (1, *scores.shape)
        lengths = np.full(count, tokens) if lengths is None else np.array(lengths, ndmin=1)
        if lengths.shape != (count,) or np.any((lengths % 1 != 0) | (lengths < 0) | (lengths > tokens)):
            raise ValueError(f"lengths must be {count} whole numbers from 0 to {tokens}")
        steps = (*scores.shape[:-2], max(tokens - 1, 0), labels, labels)
        self.transitions = _array("transitions", transitions, (labels, labels), steps)
        self._real, starts = np.arange(tokens) < lengths[:, None], offsets_of(lengths.astype(np.int64))
        node = np.full((starts[-1], padded(labels)), -np.inf)
        node[:, :labels] = _finite("scores", scores.reshape(count, tokens, labels)[self._real])
        given = {"start": start, "end": end}
        rows = [np.zeros(labels) if v is None else _finite(k, _array(k, v, (labels,))) for k, v in given.items()]
        add_ends(node, starts, np.array(rows))
        if self.transitions.ndim == 2:
            self._chain = DenseInference(node, starts, Transitions(_finite("transitions", self.transitions)))
        else:
            own = _finite("transitions", self.transitions.reshape(count, *steps[-3:])[self._real[:, 1:]])
            self._chain = DenseInference(node, starts, Transitions(np.zeros((labels, labels))), _edges_of(own, starts))

    def log_partition(self) -> Any:
        """The logarithm of Z, the sum of exp(score) over all paths."""
        return self._each(self._possible.log_partition())

    def marginals(self) -> np.ndarray:
        """The probabilities P(yₜ = label), shaped like `scores`, with zeros past a sequence's end."""
        return self._like_scores(self._possible.marginals())

    def edge_marginals(self) -> np.ndarray:
        """The probabilities of adjacent labels: entry [..., t, i, j] is P(yₜ = i, yₜ₊₁ = j)."""
        return self._like_scores(self._possible.pair_marginals())[..., 1:, :, :]

    def viterbi(self) -> Any:
        """The most probable path, as a list of labels."""
        return self._each(split(self._ask(DenseInference.best_path).tolist(), self._chain.starts))

    def nbest(self, n: int) -> Any:
        """The n most probable (path, probability), best first."""
        return self._each(self._possible.nbest(n, lambda path: split(path.tolist(), self._chain.starts)))

    def entropy(self) -> Any:
        """The entropy of the distribution over paths, in nats."""
        return self._each(self._possible.entropy())

    def sample(self, n: int = 1, random_state: Any = 0) -> Any:
        """Draw n random paths. `random_state` is a seed or a NumPy generator."""
        draws = self._possible.sample(n, np.random.default_rng(random_state))
        return self._each([each.T.tolist() for each in split(draws.T, self._chain.starts)])

    def log_probability(self, path: Any) -> Any:
        """The log probability of a path, or of one for each sequence. Labels past a sequence's end are ignored."""
        paths, lengths = list(path) if self._batched else [path], np.diff(self._chain.starts)
        if len(paths) != len(lengths) or any(len(own) < length for own, length in zip(paths, lengths, strict=True)):
            raise ValueError("a path must have a label for each token")
        flat = np.concatenate(
            [np.empty(0), *(np.asarray(own)[:length] for own, length in zip(paths, lengths, strict=True))]
        )
        if not np.isin(flat, np.arange(self._chain.labels)).all():
            raise ValueError(f"a path's labels must be from 0 to {self._chain.labels - 1}")
        return self._each(self._chain.score(flat.astype(np.int32)) - self._possible.log_partition())

    def forward(self) -> np.ndarray:
        """The table log α, whose entry [t, j] sums over the paths up to token t that end in label j."""
        return self._like_scores(_table(self._chain, maximum=False))

    def backward(self) -> np.ndarray:
        """The table log β, whose entry [t, i] sums over all that can follow label i at token t."""
        chain, labels = self._chain, self._chain.labels
        # The forward table of the chain reversed, with each token's own scores moved onto the step that leaves it.
        later = np.setdiff1d(np.arange(len(chain.node)), ends(chain.starts)[0])
        own = chain.edges.scores.reshape(-1, labels, labels) if self.transitions.ndim > 2 else self.transitions
        steps = (own + chain.node[later, None, :labels])[::-1].transpose(0, 2, 1)
        node, starts = np.zeros_like(chain.node), chain.starts[-1] - chain.starts[::-1]
        reverse = DenseInference(node, starts, Transitions(np.zeros((labels, labels))), _edges_of(steps, starts))
        return self._like_scores(_table(reverse, maximum=False)[::-1])

    def viterbi_table(self) -> np.ndarray:
        """The table δ, whose entry [t, j] is the best score of a path up to token t that ends in j."""
        return self._like_scores(_table(self._chain, maximum=True))

    @cached_property
    def _possible(self) -> Inference:
        self._ask(DenseInference.log_partition)
        return self._chain

    def _ask(self, question: Callable[[DenseInference], Any]) -> Any:
        try:
            return question(self._chain)
        except NoPath as error:
            place = Place(*np.argwhere(self._real)[error.token].tolist())
            raise InputError(place, ": every path is ruled out by here") from None

    def _each(self, answers: Any) -> Any:
        return answers if self._batched else answers[0]

    def _like_scores(self, flat: np.ndarray) -> np.ndarray:
        out = np.zeros(self._real.shape + flat.shape[1:])
        out[self._real] = flat
        return self._each(out)


def _edges_of(steps: np.ndarray, starts: np.ndarray) -> Edges:
    """Edges that give one matrix of `steps` to each token but the first of a sequence."""
    if not len(steps):
        return NO_EDGES
    count, labels, _ = steps.shape
    has_step = np.ones(starts[-1], bool)
    has_step[ends(starts)[0]] = False
    cells = np.tile(padded_cells(np.arange(labels**2), labels), count)
    rows = offsets_of(has_step), np.arange(count, dtype=np.int32), np.ones(count)
    return Edges(*rows, np.arange(count + 1) * labels**2, cells, np.ascontiguousarray(steps).reshape(-1))


def _table(chain: Inference, maximum: bool) -> np.ndarray:
    table, gain, _ = chain.forward(chain.lattice, maximum)
    gained = np.concatenate([[0], np.cumsum(gain)])
    so_far = gained[1:] - gained[chain.starts[owners(chain.starts)]]
    return table.reshape(chain.node.shape)[:, : chain.labels] + so_far[:, None]
