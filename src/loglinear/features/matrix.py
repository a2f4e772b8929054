"""Features that are numbers already: the rows of an array or of a sparse matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from loglinear.errors import InputError
from loglinear.features.base import Features, Names
from loglinear.features.batch import Batch
from loglinear.features.encoded import Encoded


def is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocsr")


def finite_matrix(rows: Any, batch: Batch, columns: Sequence[str] | None = None) -> Any:
    """`rows` as a float array or CSR matrix, copied only if it is neither. Refuses NaN and infinity."""
    if is_sparse(rows):
        matrix = rows.tocsr()
        if matrix.nnz and not 0 <= matrix.indices.min() <= matrix.indices.max() < matrix.shape[1]:
            raise ValueError("the sparse matrix has a column index outside its shape")
        values = matrix.data
    else:
        try:
            matrix = np.asarray(rows)
            values = matrix = matrix if matrix.dtype.kind == "f" and matrix.itemsize in (4, 8) else _floats(matrix)
        except ValueError as error:
            raise InputError(batch.where(0), f" onwards must be rows of equally many numbers: {error}") from None
    if matrix.ndim != 2:
        raise ValueError(f"expected rows of numbers, but the array has the shape {matrix.shape}. Reshape your data")
    # Any NaN or infinity shows in the sum, and summing allocates nothing.
    with np.errstate(all="ignore"):
        suspect = not np.isfinite(values.sum())
    if suspect and len(bad := np.argwhere(~np.isfinite(values))):
        at = tuple(bad[0])
        row, column = at if len(at) == 2 else (matrix.indptr.searchsorted(at[0], "right") - 1, matrix.indices[at])
        name = repr(columns[column]) if columns else column
        raise InputError(batch.where(row), f", column {name} is {'NaN' if np.isnan(values[at]) else 'infinity'}")
    return matrix


def _floats(matrix: np.ndarray) -> np.ndarray:
    if matrix.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    return matrix.astype(np.float64)


class Matrix(Features):
    """Each of `width` columns is a feature. If `columns` names them, a data frame's columns are found by name."""

    kind = "matrix"

    def __init__(self, width: int | None = None, columns: list[str] | None = None) -> None:
        self.width = width
        self.columns = columns

    def fitted(self, batch: Batch, labels: Any = None, weights: Any = None) -> "Matrix":
        if self.width is not None:
            return self
        rows = batch.rows
        if (shape := getattr(rows, "shape", (1, 1)))[-1] == 0:
            raise ValueError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
        columns = list(getattr(rows, "columns", []))
        named = bool(columns) and all(isinstance(column, str) for column in columns)
        return Matrix(rows.shape[-1] if hasattr(rows, "shape") else len(rows[0]), columns if named else None)

    def encode(self, batch: Batch, names: Names) -> Encoded:
        rows = batch.rows
        if isinstance(rows, dict) and not is_sparse(rows):
            rows = np.array([rows[column] for column in self._require_columns(rows) or rows]).T
        if self.columns and hasattr(rows, "columns") and list(rows.columns) != self.columns:
            rows = rows[self._require_columns(rows.columns)]
        if type(rows) is list and not rows:
            rows = np.empty((0, self.column_count))
        matrix = finite_matrix(rows, batch, self.columns)
        if matrix.shape[1] != self.width:
            raise ValueError(
                f"X has {matrix.shape[1]} features, but loglinear is expecting {self.width} features as input"
            )
        return Encoded(matrix=matrix)

    def _require_columns(self, given: Any) -> list[str]:
        if missing := [column for column in self.columns or () if column not in given]:
            raise ValueError(f"X lacks the columns {missing}, which the model was trained with")
        return self.columns or []

    @property
    def column_count(self) -> int:
        return self.width or 0

    def column_names(self) -> list[str]:
        return self.columns or [f"x{column}" for column in range(self.column_count)]

    def state(self) -> dict[str, Any]:
        return {"width": self.width, "columns": self.columns}
