"""Lists that a table holds as text: `['a', 'b']` from pandas, `["a", "b"]` in JSON, or NumPy's `['a' 'b']`."""

import ast
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

from loglinear.text.numbers import DECIMAL

_STRING = "|".join(rf"{quote}(?:[^{quote}\\]|\\.)*+{quote}" for quote in "'\"")
# Python's own parser will not do, since it joins strings that have no comma between them.
_ITEM = re.compile(rf"\s*+(?:np\.\w++\()?(?:({_STRING})|({DECIMAL})|None|nan)\)?(?:\s*+,|\s|(?=\]\Z))\s*+")
_CELLS_JUDGED = 20


def list_in(cell: Any) -> Any:
    """The list that a cell spells, or else the cell."""
    if not (isinstance(cell, str) and cell.startswith("[") and cell.endswith("]")):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    items, end = [], 1
    with suppress(ValueError, SyntaxError):
        while item := _ITEM.match(cell, end):
            items.append(_value(*item.groups()))
            end = item.end()
    return items if end == len(cell) - 1 else cell


def _value(string: str | None, number: str | None) -> Any:
    if string:
        return ast.literal_eval(string) if "\\" in string else string[1:-1]
    return number and (int(number) if number.lstrip("-+").isdecimal() else float(number))


def with_lists(columns: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
    """The columns, with lists in place of text in those whose first cells mostly spell lists."""

    def spells_lists(cells: list[Any]) -> bool:
        first = list(islice((cell for cell in cells if isinstance(cell, str) and cell), _CELLS_JUDGED))
        return 2 * sum(list_in(cell) is not cell for cell in first) > len(first)

    return {name: list(map(list_in, cells)) if spells_lists(cells) else cells for name, cells in columns.items()}
