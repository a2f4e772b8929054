"""The ready-made feature sets. Each is an ordinary template, which `loglinear inspect` prints."""

from typing import Any, NamedTuple

from loglinear.errors import InputError
from loglinear.features.base import Features
from loglinear.features.batch import Batch
from loglinear.features.template.template import Template

_WORDS = """\
# The word itself
Ubias
Uword:%x[0,0|nfkc]
Ulower:%x[0,0|nfkc|lower]
Ushape:%x[0,0|nfkc|shape]
Upattern:%x[0,0|nfkc|pattern|prefix:8]
Uprefix1:%x[0,0|nfkc|prefix:1]
Uprefix2:%x[0,0|nfkc|lower|prefix:2]
Uprefix3:%x[0,0|nfkc|lower|prefix:3]
Uprefix4:%x[0,0|nfkc|lower|prefix:4]
Uprefix5:%x[0,0|nfkc|lower|prefix:5]
Usuffix1:%x[0,0|nfkc|lower|suffix:1]
Usuffix2:%x[0,0|nfkc|lower|suffix:2]
Usuffix3:%x[0,0|nfkc|lower|suffix:3]
Usuffix4:%x[0,0|nfkc|lower|suffix:4]
Usuffix5:%x[0,0|nfkc|lower|suffix:5]
Udigit:%x[0,0|nfkc|shape|test:"d"]/capital:%x[0,0|nfkc|shape|test:"X"]/hyphen:%x[0,0|nfkc|shape|test:"-"]

# Its neighbours
U-2lower:%x[-2,0|nfkc|lower]
U-1lower:%x[-1,0|nfkc|lower]
U+1lower:%x[1,0|nfkc|lower]
U+2lower:%x[2,0|nfkc|lower]
U-1shape:%x[-1,0|nfkc|shape]
U+1shape:%x[1,0|nfkc|shape]
Uaround:%x[-1,0|nfkc|lower]/%x[1,0|nfkc|lower]

# The word with a neighbour: each whole, or by its ending or its shape
U-1pair:%x[-1,0|nfkc|lower]/%x[0,0|nfkc|lower]
U+1pair:%x[0,0|nfkc|lower]/%x[1,0|nfkc|lower]
U-1before:%x[-1,0|nfkc|lower]/%x[0,0|nfkc|lower|suffix:2]
U+1after:%x[0,0|nfkc|lower|suffix:2]/%x[1,0|nfkc|lower]
U-1ending:%x[-1,0|nfkc|lower|suffix:2]/%x[0,0|nfkc|lower]
U+1ending:%x[0,0|nfkc|lower]/%x[1,0|nfkc|lower|suffix:2]
U-1wordshape:%x[-1,0|nfkc|lower]/%x[0,0|nfkc|shape]
U+1wordshape:%x[0,0|nfkc|lower]/%x[1,0|nfkc|shape]
U-1shapeword:%x[-1,0|nfkc|shape]/%x[0,0|nfkc|lower]
U+1shapeword:%x[0,0|nfkc|shape]/%x[1,0|nfkc|lower]
U-1shapes:%x[-1,0|nfkc|shape]/%x[0,0|nfkc|shape]
U+1shapes:%x[0,0|nfkc|shape]/%x[1,0|nfkc|shape]
"""

# Characters two away are left out: on held-out text they cost more in noise than they tell.
_CHARACTERS = """\
# Characters, and pairs of them
Ubias
U-1char:%x[-1,0|nfkc]
Uchar:%x[0,0|nfkc]
U+1char:%x[1,0|nfkc]
U-1pair:%x[-1,0|nfkc]/%x[0,0|nfkc]
U+1pair:%x[0,0|nfkc]/%x[1,0|nfkc]

# With their classes: digit, numeral, letter, punctuation and so on
U-1pairclass:%x[-1,0|nfkc]/%x[0,0|nfkc]/%x[1,0|nfkc|class]
U+1classpair:%x[-1,0|nfkc|class]/%x[0,0|nfkc]/%x[1,0|nfkc]
Uclasses:%x[-1,0|nfkc|class]/%x[0,0|nfkc|class]/%x[1,0|nfkc|class]
Uclasses5:%x[-2,0|nfkc|class]/%x[-1,0|nfkc|class]/%x[0,0|nfkc|class]/%x[1,0|nfkc|class]/%x[2,0|nfkc|class]
"""

_OTHER_COLUMN = """
# Column {c}
Ucolumn{c}:%x[0,{c}]
U-2column{c}:%x[-2,{c}]
U-1column{c}:%x[-1,{c}]
U+1column{c}:%x[1,{c}]
U+2column{c}:%x[2,{c}]
U-1pair{c}:%x[-1,{c}]/%x[0,{c}]
U+1pair{c}:%x[0,{c}]/%x[1,{c}]
Utriple{c}:%x[-1,{c}]/%x[0,{c}]/%x[1,{c}]
"""


class _FeatureSet(NamedTuple):
    first_column: str
    penalties: dict[str, float]
    attributes_of_ends: tuple[str, str]  # that of every first token, and that of every last one


# On development data these penalties score within 0.1 of the best, and they train faster than weaker ones.
# `benchmarks/penalties.py` repeats the search.
SETS = {
    "words": _FeatureSet(_WORDS, {"crf": 0.1, "memm": 0.3}, ("U-1lower:_B-1", "U+1lower:_B+1")),
    "characters": _FeatureSet(_CHARACTERS, {"crf": 0.1, "memm": 0.1}, ("U-1char:_B-1", "U+1char:_B+1")),
}


def ready_made(name: str, columns: int = 1) -> Template:
    """The template behind a ready-made feature set.

    Parameters
    ----------
    name : {"words", "characters"}
        The feature set.
    columns : int, default=1
        The number of columns that each token has.

    Returns
    -------
    Template

    Examples
    --------
    >>> import loglinear as ll
    >>> ll.ready_made("words").text.splitlines()[2]
    'Uword:%x[0,0|nfkc]'
    """
    if name not in SETS:
        raise ValueError(f"there is no feature set {name!r}; there are {' and '.join(map(repr, SETS))}")
    others = "".join(_OTHER_COLUMN.format(c=column) for column in range(1, columns))
    template = Template(f"{SETS[name].first_column}{others}\n# Neighbouring labels\nB\n")
    template.penalties = SETS[name].penalties
    return template


class ReadyMade(Features):
    """A feature set chosen by name. Fitting turns it into a template, once the number of columns is known."""

    def __init__(self, name: str) -> None:
        self.name = name

    def fitted(self, batch: Batch, labels: Any = None, weights: Any = None) -> Template:
        widths = [1 if isinstance(token, str) or not hasattr(token, "__len__") else len(token) for token in batch.rows]
        if len(set(widths)) > 1:
            row = next(row for row, width in enumerate(widths) if width != widths[0])
            raise InputError(batch.where(row), f" has {widths[row]} columns, but the first token has {widths[0]}")
        return ready_made(self.name, widths[0])
