"""Encoded input: the attribute ids and values that every kind of features produces."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from loglinear.kernels.jit import jit
from loglinear.kernels.offsets import offsets_of, runs

ALL_ONES = np.empty(0, np.float64)
_SMALLEST_SHARE = 0.01


class Rows(NamedTuple):
    """A sparse matrix: row r has the attributes `ids[offsets[r] : offsets[r + 1]]`.

    An id may repeat, which adds up, or be negative for an attribute that the model does not know.
    """

    offsets: np.ndarray  # int64
    ids: np.ndarray  # int32
    values: np.ndarray = ALL_ONES  # float64; empty if every value is 1

    @classmethod
    def uniform(cls, ids: np.ndarray) -> Self:
        """Rows of equal length, from a (rows, attributes) array of ids."""
        rows, width = ids.shape
        offsets = np.arange(0, (rows + 1) * width, width) if width else np.zeros(rows + 1, np.int64)
        return cls(offsets, ids.reshape(-1))

    @classmethod
    def one_each(cls, ids: np.ndarray) -> "Rows":
        """Rows with one attribute each, or with none where the id is negative."""
        return cls.uniform(ids.astype(np.int32)[:, None]).known()

    @classmethod
    def of_matrix(cls, matrix: Any) -> Self:
        """The rows of a SciPy CSR matrix, sharing its memory where the dtypes allow."""
        return cls(
            np.require(matrix.indptr, np.int64, ["C", "W"]),
            np.require(matrix.indices[: matrix.indptr[-1]], np.int32, ["C", "W"]),
            np.require(matrix.data[: matrix.indptr[-1]], np.float64, ["C", "W"]),
        )

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def explicit_values(self) -> np.ndarray:
        return self.values if len(self.values) else np.ones(len(self.ids))

    def without_ones(self) -> Self:
        """These rows, without their array of values if every value is 1."""
        return self._replace(values=ALL_ONES) if np.all(self.values[:99] == 1) and np.all(self.values == 1) else self

    def between(self, first: int, stop: int) -> "Rows":
        a, b = self.offsets[first], self.offsets[stop]
        return Rows(self.offsets[first : stop + 1] - a, self.ids[a:b], self.values[a:b])

    def take(self, rows: np.ndarray) -> "Rows":
        offsets, entries = runs(self.offsets, rows)
        return Rows(offsets, self.ids[entries], self.values[entries] if len(self.values) else ALL_ONES)

    def where(self, keep: np.ndarray) -> "Rows":
        """These rows with only the entries for which `keep` is true."""
        values = self.values[keep] if len(self.values) else ALL_ONES
        return Rows(offsets_of(keep)[self.offsets], self.ids[keep], values)

    def known(self) -> "Rows":
        return self.where(self.ids >= 0) if self.ids.min(initial=0) < 0 else self

    def matrix(self, columns: int) -> Any:
        """These rows as a SciPy CSR array, which shares their memory."""
        from scipy import sparse

        rows = self.known()
        offsets = rows.offsets.astype(np.int32) if len(rows.ids) < 2**31 else rows.offsets
        return sparse.csr_array((rows.explicit_values(), rows.ids, offsets), shape=(self.size, columns))


def stacked(parts: Sequence[Rows]) -> Rows:
    """The rows of all the parts, one part after another."""
    if len(parts) == 1:
        return parts[0]
    lengths = np.concatenate([np.diff(part.offsets) for part in parts])
    valued = any(len(part.values) for part in parts)
    values = np.concatenate([part.explicit_values() for part in parts]) if valued else ALL_ONES
    return Rows(offsets_of(lengths), np.concatenate([part.ids for part in parts]), values)


def merged(parts: Sequence[Rows]) -> Rows:
    """The parts side by side: row r has the attributes of row r of every part."""
    if len(parts) == 1:
        return parts[0]
    offsets = np.sum([part.offsets for part in parts], axis=0)
    valued = any(len(part.values) for part in parts)
    out = Rows(offsets, np.empty(offsets[-1], np.int32), np.ones(offsets[-1]) if valued else ALL_ONES)
    ends = offsets[:-1].copy()
    for part in parts:
        _append(*part, ends, out.ids, out.values)
    return out


@jit
def _append(
    offsets: np.ndarray,
    ids: np.ndarray,
    values: np.ndarray,
    ends: np.ndarray,
    out_ids: np.ndarray,
    out_values: np.ndarray,
) -> None:
    for row in range(len(ends)):
        shift = ends[row] - offsets[row]
        for k in range(offsets[row], offsets[row + 1]):
            out_ids[k + shift] = ids[k]
            if len(values):
                out_values[k + shift] = values[k]
        ends[row] = offsets[row + 1] + shift


class Averages(NamedTuple):
    """Mixtures of attributes that stand in for unknown cells. Many rows share one, so it is scored only once."""

    rows: Rows  # the averages of each row
    mixtures: Rows  # the attributes of each average, with their shares as values
    name: Callable[[int], str]  # gives the name of an average

    def attributes(self) -> Rows:
        """Each row's mixtures written out, for training. Rare levels are left out, which bounds a row's length."""
        common = self.mixtures.where((self.mixtures.values >= _SMALLEST_SHARE) & (self.mixtures.ids >= 0))
        each = common.take(self.rows.ids)
        return each._replace(offsets=each.offsets[self.rows.offsets])


class Encoded(NamedTuple):
    """The features of a batch, with a row for each token or example. A field that is not used is None."""

    nodes: Rows | None = None  # attributes with a weight for each label
    edges: Rows | None = None  # attributes with a weight for each pair of labels
    matrix: Any = None  # numbered columns, as an array, a CSR matrix or a `FoldedMatrix`
    averages: tuple[Averages, ...] = ()  # stand-ins for a table's unknown cells, scored as `nodes` are
    signs: Any = None  # the binarised `matrix`, if it has imputed cells, which get a fraction and not 0 or 1

    def all_nodes(self) -> Rows | None:
        """`nodes` with the attributes of the averages among them."""
        return self.nodes and merged([self.nodes, *(each.attributes() for each in self.averages)])

    def binary_matrix(self) -> Any:
        return (self.matrix > 0).astype(np.float64) if self.signs is None else self.signs

    def binarised(self) -> "Encoded":
        """These features with 1 for each value that adds up to more than 0, and 0 for the others."""
        nodes, matrix = self.nodes, self.matrix
        if nodes is not None:
            summed = nodes.matrix(int(nodes.ids.max(initial=0)) + 1).copy()
            summed.sum_duplicates()
            nodes = Rows.of_matrix(summed > 0)._replace(values=ALL_ONES)
        return Encoded(nodes, self.edges, None if matrix is None else self.binary_matrix(), self.averages)
