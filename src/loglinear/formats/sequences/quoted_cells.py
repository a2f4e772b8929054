"""Lines of columns in which every cell of text is in quotes, as R and some CSV writers save them."""

import re

from loglinear.text.numbers import is_decimal

# A quote inside a cell is doubled or, by R, escaped.
_QUOTED = r'"((?:""|\\"|[^"])*)"(?![^ \t])'
_CELL = re.compile(rf"{_QUOTED}|([^ \t]+)")
_INNER_QUOTE = re.compile(r'["\\]"')


def is_quoted(line: str) -> bool:
    """Whether a line has cells in quotes, and no others but numbers."""
    bare = [cell[2] for cell in _CELL.finditer(line)] if '"' in line else []
    return None in bare and all(map(is_decimal, filter(None, bare)))


def unquoted(line: str) -> str:
    """The line with TABs between its cells and no quotes around them, if it has any in quotes."""
    cells = list(_CELL.finditer(line))
    # In a line with no quoting, a quote may be a token and also its tag.
    if all(cell[2] or cell[1].isspace() for cell in cells) and not (len(cells) > 1 and is_quoted(line)):
        return line
    return "\t".join(cell[2] or _INNER_QUOTE.sub('"', cell[1]) for cell in cells)
