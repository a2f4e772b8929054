"""The blocks of weights that a model can have: what the rows and cells of each one's table are, and what feeds it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from loglinear.features.base import Names
from loglinear.weights.histories import history_count
from loglinear.weights.table import WeightTable


@dataclass(frozen=True)
class BlockSpec:
    """The specification of one block of weights.

    Attributes
    ----------
    name : str
        The key of the block's table in a model, and of its input in a shard.
    rows : {"attributes", "columns", "histories", "one"}
        What a row of the table stands for: an attribute of the vocabulary that has the block's name, a numbered column
        of the input, or a history of `order` labels. With "one", the table has a single row.
    fed_by : {"input", "labels", "position", "constant"}
        What selects the rows that score a token: its features, the labels before it, or its being at an end of the
        sequence. A constant block scores every example.
    order : int
        How many earlier labels a row stands for.
    history_in_cells : bool
        Whether a cell is a history and a label, rather than a label alone. See `loglinear.weights.histories`.
    penalised : bool
        Whether the L1 and L2 penalties apply to the block.
    display_name : str, optional
        What lists of weights call every row. Rows that the input feeds have names of their own instead.
    """

    name: str
    rows: Literal["attributes", "columns", "histories", "one"]
    fed_by: Literal["input", "labels", "position", "constant"]
    order: int = 0
    history_in_cells: bool = False
    penalised: bool = True
    display_name: str | None = None

    @property
    def reads_input(self) -> bool:
        return self.fed_by == "input"

    @property
    def has_history(self) -> bool:
        """Whether a weight depends on earlier labels, through its row or through its cell."""
        return self.order > 0 or self.history_in_cells

    def shape(self, names: Names, columns: int = 0, cell_order: int = 1) -> tuple[int, int]:
        """The table's shape, given the number of `columns` and the order of any histories in its cells."""
        labels = len(names.labels)
        if self.rows == "attributes":
            height = len(getattr(names, self.name))
        else:
            height = {"columns": columns, "histories": history_count(labels, self.order), "one": 1}[self.rows]
        return height, labels * (history_count(labels, cell_order) if self.history_in_cells else 1)

    def history_order(self, table: WeightTable, labels: int) -> int:
        """How many earlier labels the weights of this table depend on: 0, 1 or 2."""
        if not self.history_in_cells:
            return self.order
        return 1 if table.width == labels * history_count(labels, 1) else 2

    def histories(self, rows: np.ndarray, cells: np.ndarray, labels: int) -> np.ndarray:
        """The history of the weight in each of these rows and cells, for a block that `has_history`."""
        return cells // labels if self.history_in_cells else rows


BLOCKS = {
    spec.name: spec
    for spec in (
        BlockSpec("nodes", "attributes", "input"),
        BlockSpec("edges", "attributes", "input", history_in_cells=True),
        BlockSpec("matrix", "columns", "input"),
        BlockSpec("bias", "one", "constant", penalised=False, display_name="(intercept)"),
        BlockSpec("first", "one", "position", display_name="(transition)"),
        BlockSpec("last", "one", "position", display_name="(end)"),
        BlockSpec("pairs", "histories", "labels", order=1, display_name="(transition)"),
        BlockSpec("triples", "histories", "labels", order=2, display_name="(transition)"),
    )
}


def penalised_first(tables: dict[str, WeightTable]) -> dict[str, WeightTable]:
    """The tables in the order of a weight vector, where solvers expect the unpenalised weights at the end."""
    return dict(sorted(tables.items(), key=lambda item: not BLOCKS[item[0]].penalised))
