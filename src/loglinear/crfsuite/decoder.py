"""The general kernels, chained into one compiled call for each question, since on short input calls are the cost."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from loglinear.chain.dense.forward_backward import Work, forward_backward
from loglinear.chain.dense.path_score import score_paths
from loglinear.chain.dense.viterbi import viterbi
from loglinear.chain.edges import SAFE_SPAN, Edges, Factors, Transitions
from loglinear.chain.inference import Inference
from loglinear.crfsuite.item_sequence import ItemSequence, attributes_of, read_plain, reading_buffers
from loglinear.kernels.cpython.api import hold, list_item, list_size, set_list_item
from loglinear.kernels.cpython.dict_reader import MAX_DEPTH
from loglinear.kernels.hash_table import look_up
from loglinear.kernels.jit import jit
from loglinear.kernels.simd import aligned_zeros, padded
from loglinear.kernels.strings import fill_fingerprints, to_bytes
from loglinear.models.base import first_overflow
from loglinear.models.taggers.crf import CRFModel
from loglinear.weights.table import add_row_scores

Result = TypeVar("Result")

_DONE, _UNREAD = -1, -2  # Any other status is the token at which the scores overflow.
_SAFE_SPAN = SAFE_SPAN[8]

# Each array that is passed costs as much as scoring two attributes, so those of a type go together.
_NODE, _BEST, _ALPHA, _AHEAD, _MARGINALS = range(5)  # `tables`, by token and label
_IDS, _PATH = range(2)  # `shorts`


class DecoderPool:
    """The decoders of one model. Each call borrows one, so no two threads ever write to the same buffers.

    The decoder that was returned last is lent first. It is `current`, and holds the current sequence.
    """

    def __init__(self, model: CRFModel) -> None:
        self.model, self.current = model, Decoder(model)
        self._idle = [self.current]

    def call(self, method: Callable[["Decoder", Any], Result], argument: Any) -> Result:
        """Return `method(decoder, argument)`. Borrowing takes no lock, which a fork could leave held."""
        try:
            decoder = self._idle.pop()
        except IndexError:
            decoder = Decoder(self.model)
        try:
            return method(decoder, argument)
        finally:
            self.current = decoder
            self._idle.append(decoder)


class Decoder:
    """For a model of items and plain transitions, as CRFsuite's are. It keeps the last sequence's scores.

    That sequence has `size` tokens. `log_z` is None until `smooth` has set it and `marginal_at[token, label]`.
    Only one thread at a time may use a decoder.
    """

    def __init__(self, model: CRFModel) -> None:
        self.labels = list(model.labels)
        self.label_ids = model.label_ids | {to_bytes(label): number for label, number in model.label_ids.items()}
        self.size = 0
        self.log_z: float | None = None
        self._transitions = Transitions(model.dense("pairs"))
        self._weights = model.names.nodes.slots, *model.tables["nodes"].for_scoring, self._transitions.scores
        self._allocate(64, 1 << 12, 1 << 17)

    def _allocate(self, tokens: int, attributes: int, size: int) -> None:
        self._room = tokens, attributes, size
        tables = aligned_zeros((5, tokens, padded(len(self.labels))), np.float64)
        shorts, longs = np.zeros((2, attributes), np.int32), np.zeros(attributes, np.int64)
        self._tables, self._shorts, self.marginal_at = tables, shorts, tables[_MARGINALS].data
        self._for_chain = tables, shorts, longs, np.empty((3, tokens))
        self._for_names = tables, shorts, longs, id(self.labels), *self._weights
        self._for_items = *reading_buffers(attributes, size), *self._for_names

    def tag(self, items: Any) -> list[str]:
        self.size, self.log_z = 0, None
        if not isinstance(items, ItemSequence):
            items = items if type(items) is list else list(items)
            labels: list[Any] = [None] * len(items)
            if _tag_items(id(items), id(labels), *self._for_items) == _DONE:
                self.size = len(labels)
                return labels
        attributes = attributes_of(items)
        labels = [None] * (len(attributes.offsets) - 1)
        while True:
            status = _tag_names(*attributes, id(labels), *self._for_names)
            if status >= 0:
                raise ValueError(f"token {status}: the feature values are so large that the scores overflow")
            if status == _DONE and len(attributes.data) + MAX_DEPTH <= self._room[2]:
                self.size = len(labels)
                return labels
            needs = len(labels), len(attributes.ends) + len(labels), len(attributes.data) + MAX_DEPTH
            self._allocate(*(max(room, need + need // 4) for room, need in zip(self._room, needs, strict=True)))

    def best_labels(self) -> list[str]:
        return [self.labels[label] for label in self._shorts[_PATH, : self.size].tolist()]

    def smooth(self) -> float:
        factors = self._transitions.factors(self._tables.dtype)
        log_z = _smooth(self.size, *self._for_chain, *factors)
        if math.isnan(log_z):  # The scores span too much for the scaled recursion.
            chain = Inference(self._tables[_NODE, : self.size], np.array([0, self.size]), self._transitions)
            self._tables[_MARGINALS, : self.size, : len(self.labels)] = chain.marginals()
            log_z = chain.log_partition().item()
        self.log_z = log_z
        return log_z

    def marginals(self, items: Any) -> list[dict[str, float]]:
        """Tag `items`, and return each token's probability of each label."""
        self.tag(items)
        self.smooth()
        rows = self._tables[_MARGINALS, : self.size, : len(self.labels)].tolist()
        return [dict(zip(self.labels, row)) for row in rows]  # noqa: B905

    def probability(self, path: list[int]) -> float:
        log_z = self.smooth() if self.log_z is None else self.log_z
        score = _score(np.array(path, np.int32), *self._for_chain, self._transitions.scores)
        return math.exp(min(score - log_z, 0.0))

    def __reduce__(self) -> Any:
        raise TypeError("an open tagger holds addresses, and cannot be copied; open the model again")


@jit(inline=True)
def _no_edges(shorts: np.ndarray, longs: np.ndarray, doubles: np.ndarray) -> Edges:
    """A global's arrays would be read-only, and so of other types, for which the kernels would compile again."""
    return Edges(longs[:0], shorts[0, :0], doubles[0, :0], longs[:0], shorts[0, :0].view(np.uint32), doubles[0, :0])


@jit(holds_gil=True)
def _tag_items(
    items: int,
    out: int,
    known_types: np.ndarray,
    stack: np.ndarray,
    data: np.ndarray,
    values: np.ndarray,
    bounds: np.ndarray,
    tables: np.ndarray,
    shorts: np.ndarray,
    longs: np.ndarray,
    labels: int,
    slots: np.ndarray,
    starts: np.ndarray,
    cells: np.ndarray,
    weights: np.ndarray,
    pairs: np.ndarray,
) -> int:
    tokens = list_size(items)
    if tokens > tables.shape[1] or tokens != list_size(out):
        return _UNREAD
    count, valued = read_plain(items, known_types, stack, data, values, bounds)
    if count < 0:
        return _UNREAD
    return _tag_names(
        data, bounds[0, : count + 1], bounds[1, : tokens + 1], values[: count * valued], out,
        tables, shorts, longs, labels, slots, starts, cells, weights, pairs,
    )  # fmt: skip


@jit(holds_gil=True)
def _tag_names(
    data: np.ndarray,
    ends: np.ndarray,
    offsets: np.ndarray,
    values: np.ndarray,
    out: int,
    tables: np.ndarray,
    shorts: np.ndarray,
    longs: np.ndarray,
    labels: int,
    slots: np.ndarray,
    starts: np.ndarray,
    cells: np.ndarray,
    weights: np.ndarray,
    pairs: np.ndarray,
) -> int:
    """Put the best labels, which are objects of the list `labels`, in the list `out`."""
    tokens, count = len(offsets) - 1, len(ends) - 1
    if tokens > tables.shape[1] or max(tokens, count) > shorts.shape[1]:
        return _UNREAD
    node, ids, path, fingerprints = tables[_NODE, :tokens], shorts[_IDS, :count], shorts[_PATH], longs[:count]
    fill_fingerprints(data, ends, fingerprints)
    look_up(slots, fingerprints, ids, 0, 0, fingerprints[:0])
    for t in range(tokens):
        for label in range(node.shape[1]):
            node[t, label] = 0.0 if label < len(pairs) else -np.inf
    add_row_scores(offsets, ids, values, starts, cells, weights, node)
    overflow = first_overflow(node, len(pairs)) if len(values) else -1
    if overflow >= 0:
        return overflow
    longs[0], longs[1] = 0, tokens  # where the one sequence starts and stops
    viterbi(node, longs[:2], pairs, tables[_BEST], path)
    for t in range(tokens):
        label = list_item(labels, path[t])
        hold(label)
        set_list_item(out, t, label)
    return _DONE


@jit(holds_gil=True)
def _smooth(
    tokens: int,
    tables: np.ndarray,
    shorts: np.ndarray,
    longs: np.ndarray,
    doubles: np.ndarray,
    forward: np.ndarray,
    backward: np.ndarray,
    shift: float,
    span: float,
    forbids: bool,
) -> float:
    """Fill the marginals and return log Z, which is NaN if that is not safe."""
    if tokens > tables.shape[1]:
        return math.nan
    weight, log_z, no_matrix, nothing = doubles[2, :1], doubles[2, 1:2], tables[_BEST, :0], doubles[2, :0]
    weight[0], longs[0], longs[1] = 1.0, 0, tokens
    work = Work(tables[_ALPHA], tables[_AHEAD], doubles[0], doubles[1], tables[_BEST, :1], no_matrix, nothing)
    forward_backward(
        tables[_NODE, :tokens], longs[:2], weight, Factors(forward, backward, shift, span, forbids),
        _no_edges(shorts, longs, doubles), _SAFE_SPAN, work, log_z, tables[_MARGINALS], no_matrix, nothing,
    )  # fmt: skip
    return log_z[0]


@jit(holds_gil=True)
def _score(
    path: np.ndarray, tables: np.ndarray, shorts: np.ndarray, longs: np.ndarray, doubles: np.ndarray, pairs: np.ndarray
) -> float:
    edges, score = _no_edges(shorts, longs, doubles), doubles[2, :1]
    longs[0], longs[1] = 0, min(len(path), tables.shape[1])
    score_paths(tables[_NODE], longs[:2], pairs, edges, path, score)
    return score[0]
