"""Translating Wapiti's patterns into templates.

A line keeps its own first character behind a `U` or a `B`, so that two observations share a name in the
template exactly when they do in Wapiti.
"""

import re

from loglinear.features.template_syntax import numbered_lines
from loglinear.kernels.strings import to_bytes

SPACE = " \t\n\v\f\r"
TABLES = {"u": "U", "b": "B", "*": "UB"}

_NUMBER = r"(?:0[xX][0-9a-fA-F]{1,8}|0[0-7]{0,9}|[1-9][0-9]{0,9})"  # as C's %i reads it
_COMMAND = re.compile(
    rf'%([xXtTmM])\[(@?)\s*([-+]?{_NUMBER}),\s*\+?([0-9]{{1,9}})(?:,"((?:[^"\\]|\\.)*)")?\]|%', re.ASCII
)
_ATOM = re.compile(rb"(\$\Z)|(\\.|[^\\*?])([*?]?)|.", re.DOTALL)
_CLASSES = {
    "a": "A-Za-z",
    "d": "0-9",
    "l": "a-z",
    "u": "A-Z",
    "p": r"!-/:-@\[-`{-~",
    "s": r"\s",
    "w": "0-9A-Za-z",
}
# What CRF++ would skip or refuse, and Wapiti reads.
_ONLY_WAPITI = re.compile(r"^[ub*]|%[XtTmM]\[|%x\[[ +]|%x\[-?[0-9]+, ")
_ONLY_OURS = re.compile(r"%w\[|%x\[[^\]]*\||%%")


def is_wapiti(text: str) -> bool:
    """Whether Wapiti can read the text, and it is no template of CRF++'s or ours."""
    lines = [line for _, each in numbered_lines(text) if (line := each.partition("#")[0].rstrip(SPACE))]
    return all(line[0].lower() in TABLES and not _ONLY_OURS.search(line) for line in lines) and any(
        map(_ONLY_WAPITI.search, lines)
    )


def translated(patterns: str) -> str:
    lines = []
    for number, text in numbered_lines(patterns):
        if not (text := text.partition("#")[0].rstrip(SPACE)):
            continue
        try:
            if (kind := text[0].lower()) not in TABLES:
                raise ValueError("a pattern starts with u, b or *")
            body = _COMMAND.sub(_macro, text[1:])
        except ValueError as error:
            raise ValueError(f"Wapiti pattern line {number} ({text:.60}): {error}") from None
        lines += [table + kind + body for table in TABLES[kind]]
    if not lines:
        raise ValueError("there are no Wapiti patterns in the text")
    return "\n".join(lines)


def _macro(found: re.Match[str]) -> str:
    command, absolute, row, column, expression = found.groups()
    if not command or (command in "xX") != (expression is None):
        raise ValueError('expected a command such as %x[-1,0], %t[0,0,"^\\u"] or %m[0,0,".?.?$"]')
    steps = ""
    if expression is not None:
        steps = f'|byte-{"test" if command in "tT" else "match"}:"{_expression(expression)}"'
    if command in "XM":
        steps += "|ascii-lower"
    base = 16 if "x" in row.lower() else 8 if row.lstrip("+-")[0] == "0" else 10
    return f"%w[{absolute}{int(row, base)},{int(column)}{steps}]"


def _expression(source: str) -> str:
    """In Python's syntax, for bytes. Wapiti's `*` takes the shortest match, and its `?` the longest."""
    parts = ["^"] if source.startswith("^") else []
    for end, atom, repeat in _ATOM.findall(to_bytes(source.removeprefix("^"))):
        if not end and not atom:
            raise ValueError(f"in {source!r}, a * or ? has nothing to repeat")
        parts.append(r"\Z" if end else _atom(atom) + repeat.decode().replace("*", "*?"))
    return "".join(parts)


def _atom(atom: bytes) -> str:
    character = chr(atom[-1])
    if len(atom) == 2 and character.lower() in _CLASSES:
        return f"[{'^' * character.isupper()}{_CLASSES[character.lower()]}]"
    if atom == b"." or atom[-1:].isalnum():
        return character
    return "\\" + character if " " <= character <= "~" else f"\\x{atom[-1]:02x}"
