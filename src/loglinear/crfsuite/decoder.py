"""From a sequence's items to its labels in one compiled call, since on short input calls are the cost.

The call holds the GIL from start to end, so threads can share a decoder and its buffers.
"""

from typing import Any

import numpy as np
from numba.core import types

from loglinear.chain.inference import Inference
from loglinear.chain.viterbi import viterbi
from loglinear.crfsuite.item_sequence import ItemSequence
from loglinear.features.items import MAX_DEPTH, read_items
from loglinear.features.vocabulary import _look_up
from loglinear.kernels.jit import jit
from loglinear.kernels.objects import KNOWN_TYPES, list_item, list_size
from loglinear.kernels.strings import Strings, _fingerprints
from loglinear.kernels.vector import aligned_zeros, padded
from loglinear.models.base import _first_overflow
from loglinear.models.crf import CRFModel
from loglinear.weights.table import _add_scores

_increase_count = types.ExternalFunction("Py_IncRef", types.void(types.intp))
_set_item: Any = types.ExternalFunction("PyList_SetItem", types.intc(types.intp, types.intp, types.intp))

_DONE, _UNREAD = -1, -2  # Any other status is the token at which the scores overflow.
_TOKENS, _ATTRIBUTES = 64, 4096
_NAME_BYTES = 32


class Decoder:
    """For a model of items and plain transitions, as CRFsuite's are. It keeps the last sequence's scores."""

    def __init__(self, model: CRFModel) -> None:
        self._labels, self._transitions = list(model.labels), model._transitions
        model.names.nodes.ids(Strings.of([]))  # This builds the look-up table.
        self._model = (id(self._labels), model.names.nodes._slots, *model.tables["nodes"]._for_scoring)
        self._allocate(_TOKENS, _ATTRIBUTES, _NAME_BYTES * _ATTRIBUTES)

    def _allocate(self, tokens: int, attributes: int, size: int) -> tuple[Any, ...]:
        # Each array that is passed costs as much as scoring two attributes, so those of a type go together.
        scores = aligned_zeros((2, tokens, padded(len(self._labels))), np.float64)
        shorts, longs = np.zeros((2, attributes + 1), np.int32), np.zeros((3, attributes + 1), np.int64)
        stack = np.zeros((MAX_DEPTH + 2, 4), np.intp)
        self._room = tokens, attributes, size
        self._arguments = arguments = (
            *(KNOWN_TYPES, stack, np.empty(size, np.uint8), np.empty(attributes)),
            *(scores, shorts, longs, np.zeros(2, np.int64), *self._model, self._transitions.scores),
        )
        return arguments

    def tag(self, items: Any) -> list[str]:
        if type(items) is list:
            labels: list[Any] = [None] * len(items)
            if _tag_items(id(items), id(labels), *self._arguments) == _DONE:
                return labels
        return self._tag_any(items if type(items) is ItemSequence else ItemSequence(items))

    def _tag_any(self, sequence: ItemSequence) -> list[str]:
        (data, ends), (offsets, ids, values) = sequence.names, sequence.rows
        labels: list[Any] = [None] * (len(offsets) - 1)
        while True:
            status = _tag_names(data, ends, offsets, values, id(labels), *self._arguments[4:])
            if status == _DONE and len(data) + MAX_DEPTH <= self._room[2]:
                return labels
            if status >= 0:
                raise ValueError(f"token {status}: the feature values are so large that the scores overflow")
            needs = len(labels), len(ids) + len(labels), len(data) + MAX_DEPTH
            self._allocate(*(max(room, need + need // 4) for room, need in zip(self._room, needs, strict=True)))

    def chain(self) -> Inference:
        """The sequence that was last tagged."""
        scores, bounds = self._arguments[4], self._arguments[7].copy()
        return Inference(scores[0, : bounds[1]].copy(), bounds, self._transitions)

    def __reduce__(self) -> Any:
        raise TypeError("a decoder holds addresses, and cannot be copied")


@jit(holds_gil=True)
def _tag_items(
    items: int,
    out: int,
    known_types: np.ndarray,
    stack: np.ndarray,
    data: np.ndarray,
    values: np.ndarray,
    scores: np.ndarray,
    shorts: np.ndarray,
    longs: np.ndarray,
    bounds: np.ndarray,
    labels: int,
    slots: np.ndarray,
    starts: np.ndarray,
    cells: np.ndarray,
    weights: np.ndarray,
    pairs: np.ndarray,
) -> int:
    tokens = list_size(items)
    if tokens > scores.shape[1] or tokens >= longs.shape[1] or tokens != list_size(out):
        return _UNREAD
    ends, offsets = longs[1], longs[2, : tokens + 1]
    rows, count, valued, _ = read_items(items, 0, known_types, stack, data, ends, values, offsets)
    lowest = np.uint8(1)
    for at in range(ends[count]):
        lowest = min(lowest, data[at])
    if rows < tokens or lowest == 0:  # An ItemSequence cuts names at a NUL.
        return _UNREAD
    return _tag_names(
        data, ends[: count + 1], offsets, values[: count * valued], out,
        scores, shorts, longs, bounds, labels, slots, starts, cells, weights, pairs,
    )  # fmt: skip


@jit(holds_gil=True)
def _tag_names(
    data: np.ndarray,
    ends: np.ndarray,
    offsets: np.ndarray,
    values: np.ndarray,
    out: int,
    scores: np.ndarray,
    shorts: np.ndarray,
    longs: np.ndarray,
    bounds: np.ndarray,
    labels: int,
    slots: np.ndarray,
    starts: np.ndarray,
    cells: np.ndarray,
    weights: np.ndarray,
    pairs: np.ndarray,
) -> int:
    """Put the best labels, which are objects of the list `labels`, in the list `out`."""
    tokens, count = len(offsets) - 1, len(ends) - 1
    if tokens > scores.shape[1] or max(tokens, count) > shorts.shape[1]:
        return _UNREAD
    node, ids, path, fingerprints = scores[0, :tokens], shorts[0, :count], shorts[1], longs[0, :count]
    _fingerprints(data, ends, fingerprints)
    _look_up(slots, fingerprints, ids, 0, 0, fingerprints[:0])
    for t in range(tokens):
        for label in range(node.shape[1]):
            node[t, label] = 0.0 if label < len(pairs) else -np.inf
    _add_scores(offsets, ids, values, starts, cells, weights, node)
    overflow = _first_overflow(node, len(pairs)) if len(values) else -1
    bounds[1] = tokens if overflow < 0 else 0
    if overflow >= 0:
        return overflow
    viterbi(node, bounds, pairs, scores[1], path)
    for t in range(tokens):
        label = list_item(labels, path[t])
        _increase_count(label)
        _set_item(out, t, label)
    return _DONE
