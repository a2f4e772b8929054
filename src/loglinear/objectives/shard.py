"""A shard of encoded training data, and the counting of its attributes by label."""

import functools
import itertools
from collections.abc import Callable, Container, Iterator
from typing import Any, NamedTuple

import numpy as np

from loglinear.chain.recoding import Recoding
from loglinear.features.encoded import Rows
from loglinear.kernels.offsets import ends, offsets_of, runs
from loglinear.weights.histories import join_history
from loglinear.weights.specs import BLOCKS

UNKNOWN_LABEL = -1


class Shard(NamedTuple):
    """Some examples: sequences of rows if there are `starts`, and otherwise single rows."""

    inputs: dict[str, Any]  # each block's input, by the block's name: Rows with no unknown id, or an array
    starts: np.ndarray | None
    labels: np.ndarray  # int32, one for each row
    weights: np.ndarray  # one for each example
    choices: Rows | None = None  # the labels that a row of UNKNOWN_LABEL may have; none listed means any

    @property
    def size(self) -> int:
        return len(self.labels)

    @property
    def entries(self) -> int:
        return sum(len(part.ids) if isinstance(part, Rows) else part.size for part in self.inputs.values())

    def bounds(self) -> np.ndarray:
        """`starts`, where each single row is a sequence of its own."""
        return np.arange(self.size + 1) if self.starts is None else self.starts

    def row_weights(self) -> np.ndarray:
        return self.weights if self.starts is None else np.repeat(self.weights, np.diff(self.starts))

    def previous(self, start: int, distance: int = 1) -> np.ndarray:
        """The label `distance` tokens before each, or `start` where the sequence has not begun."""
        assert self.starts is not None
        labels = self.labels
        for _ in range(distance):
            labels = np.roll(labels, 1)
            labels[self.starts[self.starts < self.size]] = start
        return labels

    def history(self, labels: int, order: int) -> np.ndarray:
        """The number of each token's history, or -1 at the first token of a sequence."""
        previous = self.previous(UNKNOWN_LABEL).astype(np.int64)
        if order == 1:
            return previous
        return np.where(previous < 0, -1, join_history(self.previous(labels, 2), previous, labels))

    def history_inputs(self, labels: int, wanted: Container[str]) -> dict[str, Rows]:
        """The input of the `wanted` blocks that score a label by those before it, or by its place at an end."""
        marks = np.full((2, self.size), -1)
        marks[0, ends(self.bounds())[0]] = marks[1, ends(self.bounds())[1]] = 0
        ids = {"first": marks[0], "last": marks[1]}
        ids |= {name: self.history(labels, spec.order) for name, spec in BLOCKS.items() if spec.order}
        return {name: Rows.one_each(own) for name, own in ids.items() if name in wanted}

    def relabelled(self, numbers: Any) -> "Shard":
        """The shard with each label i replaced by `numbers[i]`."""
        new = np.append(numbers, UNKNOWN_LABEL).astype(np.int32)
        return self._replace(
            labels=new[self.labels], choices=self.choices and self.choices._replace(ids=new[self.choices.ids])
        )

    def recoded(self, recoding: Recoding) -> "Shard":
        """The shard with states in place of the recoding's labels."""
        states, possible = recoding.states_of(self.labels, self.bounds())
        unknown, lengths = np.flatnonzero(states < 0), np.zeros(self.size, np.int64)
        if not len(unknown):
            return self._replace(labels=states, choices=None)
        if self.choices and len(self.choices.ids):
            possible &= self.allowed(len(recoding.labels))[unknown][:, recoding.label_of_state]
        possible[possible.all(axis=1)] = False  # A token with no choices listed may have any state.
        lengths[unknown] = possible.sum(axis=1)
        choices = Rows(offsets_of(lengths), np.nonzero(possible)[1].astype(np.int32))
        return self._replace(labels=states, choices=choices)

    def reweighted(self, factors: np.ndarray | None) -> "Shard":
        """A shard of single rows, with each row's weight multiplied by its label's factor."""
        return self if factors is None else self._replace(weights=self.weights * factors[self.labels])

    def pieces(self, rows: int) -> Iterator["Shard"]:
        """Views of the shard that hold whole examples, with about `rows` rows in each."""
        starts = self.bounds()
        marks = np.linspace(0, self.size, -(-self.size // rows) + 1)
        for a, b in itertools.pairwise(np.unique(starts.searchsorted(marks)).tolist()):
            first, stop = int(starts[a]), int(starts[b])
            bounds = None if self.starts is None else starts[a : b + 1] - first
            of_rows = functools.partial(Rows.between, first=first, stop=stop)
            yield self._select(slice(first, stop), of_rows, bounds, slice(a, b))

    def take(self, examples: np.ndarray) -> "Shard":
        bounds, chosen = (None, examples) if self.starts is None else runs(self.starts, examples)
        return self._select(chosen, lambda rows: rows.take(chosen), bounds, examples)

    def _select(self, index: Any, of_rows: Callable[[Rows], Rows], starts: Any, examples: Any) -> "Shard":
        inputs = {name: of_rows(part) if isinstance(part, Rows) else part[index] for name, part in self.inputs.items()}
        return Shard(inputs, starts, self.labels[index], self.weights[examples], self.choices and of_rows(self.choices))

    def allowed(self, width: int) -> np.ndarray:
        """A boolean [row, label] matrix of the labels that agree with what is known."""
        listed = self.targets(width).toarray() > 0
        return listed | ~listed.any(axis=1, keepdims=True)

    def targets(self, width: int, cells: np.ndarray | None = None) -> Any:
        """A sparse [row, cell] matrix of each row's weight at its label, or its choices, or its one of `cells`."""
        given = self.labels if cells is None else cells
        targets = Rows(np.arange(self.size + 1), given.astype(np.int32), self.row_weights()).matrix(width)
        if cells is None and self.choices is not None:
            targets = targets + self.choices.matrix(width).multiply(self.row_weights()[:, None])
        return targets


def co_occurrences(rows: Rows, height: int, targets: Any, *, by_value: bool = False) -> Any:
    """A sparse [cell, attribute] matrix of how often each pair occurs, or of the sum of its values."""
    matrix = (rows if by_value else Rows(rows.offsets, rows.ids)).matrix(height)
    return targets.T.tocsr() @ matrix


def summed(parts: Iterator[Any]) -> Any:
    """The sum of the parts. Those of like size are added first, which keeps a sum of sparse matrices cheap."""
    pending: list[Any] = []
    for part in parts:
        while pending and getattr(pending[-1], "nnz", 0) <= 2 * getattr(part, "nnz", 0):
            part = pending.pop() + part
        pending.append(part)
    return sum(pending[-2::-1], pending[-1])
