"""Centring the columns whose values lie far from zero, such as dates and timestamps.

Such a column is almost a multiple of the intercept's column of ones, so a solver cannot tell their weights apart.
The intercept has no penalty, which makes centring an exact change of variables: w·x + b = w·(x − m) + (b + w·m).
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from loglinear.features.encoded import Rows, merged
from loglinear.kernels.offsets import owners
from loglinear.objectives.shard import Shard
from loglinear.weights.layout import Tables

_SAMPLE_ROWS = 256
_LARGE_OFFSET = 20  # A column is centred if its median is this many times its interquartile range.


@dataclass
class Centring:
    """For each input that has offset columns, those columns in ascending order and their medians."""

    offsets: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    @classmethod
    def of(cls, shard: Shard) -> Self:
        """Find the offset columns in a sample of rows. Any centre near the values serves as well as the exact one."""
        offsets = {}
        rows = np.arange(0, shard.size, -(-shard.size // _SAMPLE_ROWS))
        for name, part in shard.inputs.items():
            sample = part.take(rows) if isinstance(part, Rows) else part[rows]
            if isinstance(sample, Rows):
                if np.abs(sample.values).max(initial=0) <= 1:
                    continue
                ids, counts = np.unique(sample.ids, return_counts=True)
                columns = ids[2 * counts > len(rows)]
                sample = _dense_columns(sample, columns)
            else:
                columns = np.arange(sample.shape[1])
            low, median, high = np.sort(sample, axis=0)[np.arange(1, 4) * len(rows) // 4].astype(np.float64)
            if (far := np.abs(median) > _LARGE_OFFSET * np.where(high > low, high - low, 1)).any():
                offsets[name] = columns[far], median[far]
        return cls(offsets)

    def centred_shard(self, shard: Shard) -> Shard:
        inputs = dict(shard.inputs)
        for name, (columns, medians) in self.offsets.items():
            if isinstance(part := inputs[name], Rows):
                ids = np.tile(columns.astype(np.int32), (shard.size, 1))
                centred = Rows.uniform(ids)._replace(values=(_dense_columns(part, columns) - medians).reshape(-1))
                inputs[name] = merged([part.where(~np.isin(part.ids, columns)), centred])
            else:
                inputs[name] = np.array(part)
                inputs[name][:, columns] -= medians
        return shard._replace(inputs=inputs)

    def centred_tables(self, tables: Tables) -> Tables:
        """The weights that give centred columns the same scores as `tables` give the original ones."""
        return self._with_intercepts_moved(tables, 1)

    def original_tables(self, tables: Tables) -> Tables:
        """The inverse of `centred_tables`."""
        return self._with_intercepts_moved(tables, -1)

    def _with_intercepts_moved(self, tables: Tables, sign: int) -> Tables:
        for name, (columns, medians) in self.offsets.items():
            bias, shift = tables["bias"], medians @ tables[name].take(columns).dense()
            tables = tables | {"bias": bias.with_values(bias.values + sign * shift[bias.cells])}
        return tables

    def intercept_shifts(self, tables: Tables) -> np.ndarray:
        """An (intercepts, weights) matrix of how far each weight moves each intercept when columns are centred."""
        blocks = []
        for name, table in tables.items():
            medians = np.zeros(table.shape[0])
            if name in self.offsets:
                medians[self.offsets[name][0]] = self.offsets[name][1]
            blocks.append((table.cells == tables["bias"].cells[:, None]) * medians[table.attributes()])
        return np.hstack(blocks)


def _dense_columns(rows: Rows, columns: np.ndarray) -> np.ndarray:
    own = rows.where(np.isin(rows.ids, columns))
    dense = np.zeros((rows.size, len(columns)))
    np.add.at(dense, (owners(own.offsets), columns.searchsorted(own.ids)), own.explicit_values())
    return dense
