"""A template's lines as arrays, which compiled code can expand. `expansion` defines views and pieces."""

import itertools
import numbers
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from loglinear.errors import InputError
from loglinear.features.batch import Batch
from loglinear.features.template.syntax import Line, Macro, Step

LITERAL = -1
FROM_TOKEN, FROM_START, FROM_END = range(3)


class Program:
    """Template lines as arrays: for `nodes` and for `edges`, the lines' offsets and an entry for each piece.

    An entry is (row, slot, view, origin, source): that view of the cell in column `columns[slot]`, `row` tokens from
    the origin. `sources[source]` is the entry for the first view of the same cell.
    """

    def __init__(self, node_lines: Sequence[Line], edge_lines: Sequence[Line]) -> None:
        lines = [*node_lines, *edge_lines]
        macros = [macro for line in lines for macro in line.macros]
        self.columns = sorted({macro.column for macro in macros})
        self.reach = max((max(abs(macro.row), macro.absolute) for macro in macros), default=0)
        self._slots = {column: slot for slot, column in enumerate(self.columns)}
        # For each column, the numbers of its views. A key is the functions, and whether the macro is Wapiti's.
        self.views: list[dict[tuple[tuple[Step, ...], bool], int]] = [{} for _ in self.columns]
        for macro in macros:
            views = self.views[self._slots[macro.column]]
            views.setdefault((macro.steps, macro.wapiti), len(views))
        self.literals = list(dict.fromkeys(p for line in lines for p in line.pieces if isinstance(p, str)))
        self._lines = lines
        self._sources: dict[tuple[int, ...], int] = {}
        self.nodes, self.edges = self._arrays(node_lines), self._arrays(edge_lines)
        self.sources = np.array(list(self._sources), np.int64).reshape(-1, 4)

    def _arrays(self, lines: Sequence[Line]) -> tuple[np.ndarray, np.ndarray]:
        literal_ids = {literal: number for number, literal in enumerate(self.literals)}

        def describe(piece: str | Macro) -> tuple[int, int, int, int]:
            if isinstance(piece, str):
                return 0, LITERAL, literal_ids[piece], FROM_TOKEN
            slot = self._slots[piece.column]
            origin = FROM_TOKEN if not piece.absolute else FROM_END if piece.row < 0 else FROM_START
            return (piece.row - (origin == FROM_START), slot, self.views[slot][piece.steps, piece.wapiti], origin)

        pieces = [
            (row, slot, view, origin, self._sources.setdefault((row, slot, 0, origin), len(self._sources)))
            for row, slot, view, origin in (describe(piece) for line in lines for piece in line.pieces)
        ]
        offsets = list(itertools.accumulate((len(line.pieces) for line in lines), initial=0))
        return np.array(offsets, np.int64), np.array(pieces, np.int64).reshape(-1, 5)

    def cells(self, batch: Batch) -> list[list[Any]]:
        """The cells of each column that the template reads."""
        tokens = batch.rows
        kinds = set(map(type, tokens))
        if kinds == {str} and self.columns == [0]:
            return [tokens]
        if not kinds <= {tuple, list}:
            tokens = [_as_columns(token, batch, row) for row, token in enumerate(tokens)]
        try:
            return [list(map(operator.itemgetter(column), tokens)) for column in self.columns]
        except IndexError:
            row, width = next((row, len(t)) for row, t in enumerate(tokens) if len(t) <= self.columns[-1])
            line, column = next((ln, m.column) for ln in self._lines for m in ln.macros if m.column >= width)
            raise InputError(
                batch.where(row),
                f" has {width} input column{'s' * (width != 1)}, but template line "
                f"{line.number} ({line.text}) reads column {column}; "
                "columns count from 0, and the label is not input",
            ) from None


def _as_columns(token: Any, batch: Batch, row: int) -> Sequence[Any]:
    if isinstance(token, str | numbers.Integral):
        return (token,)
    if isinstance(token, tuple | list | np.ndarray):
        return token  # type: ignore[return-value]
    raise InputError(batch.where(row), f": a template reads a string or a tuple of strings, not {token!r:.60}")
