"""Translating Wapiti's patterns into templates.

A line keeps its own first character behind a `U` or a `B`, so that two observations share a name in the
template exactly when they do in Wapiti.
"""

import re

from loglinear.features.template.syntax import numbered_lines
from loglinear.features.template.wapiti_regex import wapiti_test

_SPACE = " \t\n\v\f\r"
_TABLES = {"u": "U", "b": "B", "*": "UB"}

_C_INTEGER = r"(?:0[xX][0-9a-fA-F]{1,8}|0[0-7]{0,9}|[1-9][0-9]{0,9})"  # as C's %i reads it
_COMMAND = re.compile(
    rf'%([xXtTmM])\[(@?)\s*([-+]?{_C_INTEGER}),\s*\+?([0-9]{{1,9}})(?:,"((?:[^"\\]|\\.)*)")?\]|%', re.ASCII
)
# Wapiti reads these forms, which CRF++ would skip or refuse.
_ONLY_WAPITI = re.compile(r"^[ub*]|%[XtTmM]\[|%x\[[ +]|%x\[-?[0-9]+, ")
_ONLY_OURS = re.compile(r"%w\[|%x\[[^\]]*\||%%")


def is_wapiti(text: str) -> bool:
    """Whether Wapiti can read the text, and it is no template of CRF++'s or ours."""
    lines = [line for _, each in numbered_lines(text) if (line := each.partition("#")[0].rstrip(_SPACE))]
    return all(line[0].lower() in _TABLES and not _ONLY_OURS.search(line) for line in lines) and any(
        map(_ONLY_WAPITI.search, lines)
    )


def translate_patterns(patterns: str) -> str:
    lines = []
    for number, text in numbered_lines(patterns):
        if not (text := text.partition("#")[0].rstrip(_SPACE)):
            continue
        try:
            if (kind := text[0].lower()) not in _TABLES:
                raise ValueError("a pattern starts with u, b or *")
            body = _COMMAND.sub(_macro, text[1:])
        except ValueError as error:
            raise ValueError(f"Wapiti pattern line {number} ({text:.60}): {error}") from None
        lines += [table + kind + body for table in _TABLES[kind]]
    if not lines:
        raise ValueError("there are no Wapiti patterns in the text")
    return "\n".join(lines)


def _macro(found: re.Match[str]) -> str:
    command, absolute, row, column, expression = found.groups()
    if not command or (command in "xX") != (expression is None):
        raise ValueError('expected a command such as %x[-1,0], %t[0,0,"^\\u"] or %m[0,0,".?.?$"]')
    steps = ""
    if expression is not None:
        wapiti_test(expression)  # Compiling it now reports a fault with the pattern's line number.
        steps = f'|wapiti-{"test" if command in "tT" else "match"}:"{expression}"'
    if command in "XM":
        steps += "|ascii-lower"
    base = 16 if "x" in row.lower() else 8 if row.lstrip("+-")[0] == "0" else 10
    return f"%w[{absolute}{int(row, base)},{int(column)}{steps}]"
