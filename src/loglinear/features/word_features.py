"""Features that depend on one word at a time."""

from loglinear.features.base import Features, Names
from loglinear.features.encoded import Encoded


class WordFeatures(Features):
    """What a token has of these features is the sum of what its own word and each neighbour give it.

    A tagger therefore works out a word's scores once, and keeps them.
    """

    reads_words = True

    def of_words(self, words: list[str], names: Names) -> dict[int, Encoded]:
        """What each word gives a token, by the word's distance from the token, which is -1, 0 or 1.

        A last row stands for the places beyond a sequence's ends. The matrices are in the order of their columns.
        """
        raise NotImplementedError
