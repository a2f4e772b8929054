"""sklearn-crfsuite's `utils`.

>>> flatten([["A"], [], ["B"]])
['A', 'B']
"""

import itertools
from collections.abc import Iterable
from typing import Any


def flatten(y: Iterable[Iterable[Any]]) -> list[Any]:
    """The labels of all sequences in one list.

    >>> flatten([["A", "B"], ["C"]])
    ['A', 'B', 'C']
    """
    return list(itertools.chain.from_iterable(y))
