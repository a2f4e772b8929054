"""A table of results that prints well, shows in a notebook, and is a dict of columns for pandas or Polars."""

import html
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

_ROWS_SHOWN = 200
_SHARE = re.compile(r"\d+\.\d+%")
_SHADED = {"weight", "contribution", "coefficient"}


def cell_text(value: Any) -> str:
    """A value for display. Control characters are spelled out, so that a name cannot steer a terminal."""
    if isinstance(value, float | np.floating):
        return f"{value:.2f}" if 1000 <= abs(float(value)) < 1e9 else f"{value:.4g}"
    text = "" if value is None else str(value)
    if text.isprintable():
        return text
    return "".join(c if unicodedata.category(c) not in ("Cc", "Cs") else ascii(c)[1:-1] for c in text)


def _width(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(c) in "WF" for c in text)


class Listing(dict[str, Any]):
    """A table, as a dict of columns. `notes` are printed under it, and further keywords become its attributes.

    >>> table = Listing({"feature": ["wet", "dry"], "weight": [0.5, -0.25]})
    >>> print(table)
    feature  weight
    wet         0.5
    dry       -0.25
    >>> next(table.rows())
    ('wet', 0.5)
    """

    def __init__(self, columns: Mapping[str, Any], notes: Sequence[str] = (), **facts: Any) -> None:
        super().__init__(columns)
        self.notes = list(notes)
        self.__dict__.update(facts)

    @classmethod
    def joined(cls, parts: Sequence[Mapping[str, Any]]) -> "Listing":
        """Concatenate the rows of tables that have the same columns."""

        def column(name: str) -> Any:
            own = [part[name] for part in parts]
            return np.concatenate(own) if isinstance(own[0], np.ndarray) else [cell for each in own for cell in each]

        return cls({name: column(name) for name in (parts[0] if parts else ())})

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(next(iter(self.values()), ()))

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """Iterate over the rows, as tuples."""
        return zip(*(c.tolist() if isinstance(c, np.ndarray) else c for c in self.values()), strict=True)

    def take(self, chosen: Any) -> "Listing":
        """A table of the rows whose numbers are `chosen`."""
        columns = {k: c[chosen] if isinstance(c, np.ndarray) else [c[i] for i in chosen] for k, c in self.items()}
        return Listing(columns, **self.__dict__)

    def _head(self, limit: int) -> tuple[list[tuple[Any, ...]], list[bool], list[str]]:
        """The first rows, whether each column is numeric, and the notes."""
        rows = list(self.take(np.arange(min(self.size, limit))).rows())
        numeric = [
            any(isinstance(row[i], int | float) or _SHARE.fullmatch(str(row[i])) for row in rows)
            for i in range(len(self))
        ]
        return rows, numeric, [f"... {self.size - limit:,} more rows"] * (self.size > limit) + self.notes

    def text(self, limit: int = 2**62) -> str:
        """The first `limit` rows as aligned text, with the notes."""
        rows, numeric, notes = self._head(limit)
        cells = [list(map(cell_text, row)) for row in (list(self), *rows)]
        widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

        def aligned(cell: str, width: int, right: bool) -> str:
            gap = " " * (width - _width(cell))
            return gap + cell if right else cell + gap

        lines = ["  ".join(map(aligned, row, widths, numeric)).rstrip() for row in cells]
        return "\n".join([*lines, *map(cell_text, notes)])

    def __repr__(self) -> str:
        return self.text(_ROWS_SHOWN)

    def _repr_html_(self) -> str:
        rows, numeric, notes = self._head(_ROWS_SHOWN)
        sizes = (abs(v) for row in rows for name, v in zip(self, row, strict=True) if name in _SHADED)
        top = max((size for size in sizes if size < np.inf), default=1) or 1

        def cell(tag: str, name: str, value: Any, right: bool) -> str:
            style = f"text-align:{'right' if right else 'left'};padding:2px 10px"
            if tag == "td" and name in _SHADED:
                colour = "0,114,178" if value > 0 else "213,94,0"
                style += f";background:rgba({colour},{min(abs(value) / top, 1) / 2:.2f})"
            return f'<{tag} style="{style}">{html.escape(cell_text(value))}</{tag}>'

        lines = [("th", tuple(self)), *(("td", row) for row in rows)]
        body = "".join(f"<tr>{''.join(map(cell, [tag] * len(self), self, row, numeric))}</tr>" for tag, row in lines)
        foot = "".join(f"<p>{html.escape(cell_text(note))}</p>" for note in notes)
        # The classes keep a notebook from typesetting what stands between a user's dollar signs.
        table = f'<table style="border-collapse:collapse">{body}</table>'
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}{foot}</div>'
