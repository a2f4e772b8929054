"""Cutting text into words by the labels of its characters: B, M or I, E and S, perhaps with a tag, as in `B-n`."""

from collections.abc import Sequence

import numpy as np

from loglinear.kernels.offsets import offsets_of, split
from loglinear.text.characters import is_space


def word_edges(labels: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Which of the labels open a word, and which close one."""
    letters = np.array(labels, "U1")
    single = letters == "S"
    return single | (letters == "B"), single | (letters == "E")


def cut_words(texts: list[str], opens: np.ndarray, closes: np.ndarray) -> list[list[str]]:
    """The pieces of each text, given which characters other than white space open and close a word.

    A run of white space is a piece of its own, so it always separates words and nothing is lost.

    >>> cut_words(["abc d"], *word_edges(["B", "E", "B", "E"]))
    [['ab', 'c', ' ', 'd']]
    """
    joined, bounds = "".join(texts), offsets_of(list(map(len, texts)))
    blank = is_space(joined)
    places = np.flatnonzero(~blank)
    cuts = np.zeros(len(joined) + 1, bool)
    cuts[1:-1] = blank[1:] != blank[:-1]
    cuts[bounds] = cuts[places[opens]] = cuts[places[closes] + 1] = True
    edges = np.flatnonzero(cuts)
    return split(split(joined, edges), edges.searchsorted(bounds))
