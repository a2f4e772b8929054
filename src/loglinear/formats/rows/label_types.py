"""A classifier's labels as the Python values that their text spells, where writing them back gives the same text."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_TRUTHS = {"True": True, "False": False}


def _value_of(text: str) -> Any:
    return int(text) if _INTEGER.fullmatch(text) and -(2**63) <= int(text) < 2**63 else _TRUTHS.get(text, text)


def type_of_labels(labels: Iterable[Any]) -> str:
    """The name of the type, "int" or "bool", that all the labels have; otherwise "text"."""
    types = set(map(type, labels))
    return types.pop().__name__ if types in ({int}, {bool}) else "text"


def spelt_type(texts: Iterable[str]) -> str:
    """The type that all the texts spell.

    >>> spelt_type(["0", "-1"]), spelt_type(["True", "False"]), spelt_type(["7", "007"])
    ('int', 'bool', 'text')
    """
    return type_of_labels(map(_value_of, set(texts)))


def typed_labels(texts: Sequence[str], label_type: str | None) -> Sequence[Any]:
    """Each text that spells a value of that type becomes the value."""
    if label_type in (None, "text"):
        return texts
    values = {text: value for text in set(texts) if type(value := _value_of(text)).__name__ == label_type}
    return list(map(values.get, texts, texts))
