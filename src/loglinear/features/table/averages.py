"""The average effect of a column, which stands in for a cell whose level training did not have."""

import contextlib
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from loglinear.features.encoded import Rows
from loglinear.kernels.offsets import offsets_of

ALONE = -1  # This takes the place of the second column, or second level, of a term that is not a cross.


class UnseenCellWarning(UserWarning):
    """Some cells held a category, or a blank, that their column never had in training.

    `counts` has the number of such cells in each column.
    """

    counts: dict[str, int]

    @classmethod
    def of(cls, counts: dict[str, int]) -> Self:
        """The warning for these numbers of cells, by column."""
        total = sum(counts.values())
        cells = "1 cell is blank or holds" if total == 1 else f"{total:,} cells are blank or hold"
        warning = cls(
            f"{cells} a category where training had none such, in the columns {list(counts)!r:.200}; "
            "each counts as its column's average"
        )
        warning.counts = counts
        return warning


@contextlib.contextmanager
def one_warning_of_unseen_cells() -> Iterator[None]:
    """Add up the warnings of many batches into one at the end. It changes the process's warning filters meanwhile."""
    counts: Counter[str] = Counter()
    show = warnings.showwarning

    def count(message: Any, *arguments: Any, **options: Any) -> None:
        if isinstance(message, UnseenCellWarning):
            counts.update(message.counts)
        else:
            show(message, *arguments, **options)

    with warnings.catch_warnings(action="always", category=UnseenCellWarning):
        warnings.showwarning = count
        yield
    if counts:
        warnings.warn(UnseenCellWarning.of(dict(counts)), stacklevel=3)


class Frequencies(NamedTuple):
    """The levels and pairs of levels in the training rows. Levels are numbered through all the columns in turn."""

    shares: np.ndarray  # each level's share of its column
    pairs: list[np.ndarray]  # for each cross, the pairs seen, as left level × number of right levels + right level

    @classmethod
    def of(cls, levels: np.ndarray, weights: np.ndarray, sizes: list[int], crosses: list[tuple[int, int]]) -> Self:
        """Count `levels`, a (rows, columns) array that is negative where a cell has no level."""
        counted = weights > 0
        columns, weights = np.ascontiguousarray((levels if counted.all() else levels[counted]).T), weights[counted]
        counts = [np.bincount(own + 1, weights, size + 1)[1:] for own, size in zip(columns, sizes, strict=True)]
        pairs = []
        for left, right in crosses:
            codes = columns[left].astype(np.int64) * sizes[right] + columns[right]
            few = sizes[left] * sizes[right] <= len(codes)
            pairs.append(np.flatnonzero(np.bincount(codes)) if few else np.unique(codes))
        return cls(np.concatenate(counts) / weights.sum(), pairs)

    def state(self) -> dict[str, Any]:
        lengths = np.array(list(map(len, self.pairs)), np.int64)
        return {"shares": self.shares, "pairs": np.concatenate([lengths[:0], *self.pairs]), "lengths": lengths}

    @classmethod
    def from_state(cls, state: dict[str, Any], sizes: list[int], crosses: list[tuple[int, int]]) -> Self:
        shares, codes = np.asarray(state["shares"], np.float64), np.asarray(state["pairs"], np.int64)
        pairs = np.split(codes, offsets_of(state["lengths"], len(codes))[1:])[:-1]
        fit = shares.shape == (sum(sizes),) and ((shares >= 0) & (shares < 2)).all()
        if not fit or not all(
            ((own >= 0) & (own < sizes[left] * sizes[right])).all()
            for own, (left, right) in zip(pairs, crosses, strict=True)
        ):
            raise ValueError("the frequencies of the levels do not fit the columns")
        return cls(shares, pairs)


class Mixtures:
    """Every average that a row may need, as a mixture of attributes.

    A term is a column or a cross. Its first average is for a row that knows none of its cells. A cross then has
    one for each level of its left column, with the right cell unknown, and one for each level of its right column.
    An unknown cell takes each level with that level's share of the training rows.
    """

    def __init__(self, frequencies: Frequencies, terms: np.ndarray, starts: np.ndarray) -> None:
        self._terms, self._starts, self._sizes = terms, starts, np.diff(starts)
        crossed = terms[:, 1] != ALONE
        self._firsts = offsets_of(1 + crossed * self._sizes[terms].sum(axis=1))
        pairs, shares = iter(frequencies.pairs), frequencies.shares
        parts, entries = [], []
        count = 0
        for first, (left, right) in zip(self._firsts.tolist(), terms.tolist(), strict=False):
            if right == ALONE:
                own = np.arange(starts[left], starts[left + 1])
                other, uses = np.full(len(own), ALONE), [(first, shares[own])]
            else:
                a, b = np.divmod(next(pairs), self._sizes[right])
                own, other = starts[left] + a, starts[right] + b
                uses = [(first, shares[own] * shares[other]), (first + 1 + a, shares[other])]
                uses.append((first + 1 + self._sizes[left] + b, shares[own]))
            parts.append(np.column_stack([own, other]))
            entries += [(np.broadcast_to(ids, len(own)), count + np.arange(len(own)), values) for ids, values in uses]
            count += len(own)
        self.parts = np.concatenate(parts).astype(np.int32)  # the one or two levels of each attribute
        averages, attributes, values = map(np.concatenate, zip(*entries, strict=True))
        order = np.argsort(averages, kind="stable")
        self.rows = Rows(
            offsets_of(np.bincount(averages, minlength=self._firsts[-1])), attributes[order], values[order]
        )

    def needed(self, levels: np.ndarray, unknown: np.ndarray) -> Rows:
        """The averages of each row, where `unknown` marks the cells that need one."""
        rows = np.flatnonzero(unknown.any(axis=1))
        left, right = self._terms.T
        which, term = np.nonzero(unknown[rows][:, left] | (unknown[rows][:, right] & (right != ALONE)))
        row, left, right = rows[which], left[term], right[term]
        a, b = levels[row, left], np.where(right == ALONE, -1, levels[row, right])
        ids = self._firsts[term] + np.where(a >= 0, 1 + a, np.where(b >= 0, 1 + self._sizes[left] + b, 0))
        return Rows(offsets_of(np.bincount(row, minlength=len(levels))), ids)

    def name(self, average: int, titles: list[str], levels: list[str]) -> list[str]:
        """The names of the average's one or two cells."""
        term = self._firsts.searchsorted(average, "right") - 1
        level, names = average - self._firsts[term] - 1, []
        for column in self._terms[term][self._terms[term] != ALONE]:
            known = 0 <= level < self._sizes[column]
            names.append(levels[self._starts[column] + level] if known else f"{titles[column]}=(average)")
            level -= self._sizes[column]
        return names
