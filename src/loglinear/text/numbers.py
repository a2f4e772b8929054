"""The grammar of a decimal number, for every reader of text. Larger regular expressions can include its parts."""

import re

# Possessive quantifiers keep the time linear, however long a run of digits is.
EXPONENT = r"(?:[eE][-+]?[0-9]++)"
UNSIGNED_DECIMAL = rf"(?:(?:[0-9]++\.?[0-9]*+|\.[0-9]++){EXPONENT}?)"
DECIMAL = rf"(?:[-+]?{UNSIGNED_DECIMAL})"

_DECIMAL = re.compile(DECIMAL)


def is_decimal(text: str) -> bool:
    """Whether the whole text is a decimal number. Unlike `float`, this refuses spaces, underscores, "nan" and "inf".

    >>> [is_decimal(text) for text in ("-1.5e3", ".5", "5.", "1_000", "nan")]
    [True, True, True, False, False]
    """
    return _DECIMAL.fullmatch(text) is not None
