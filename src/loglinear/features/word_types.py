"""The distinct words of a batch, so that what depends on a word alone is worked out once."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np


class WordTypes(NamedTuple):
    """Token t is the word `words[of_tokens[t]]`. Sequence s has the tokens from `starts[s]` to `starts[s + 1]`."""

    words: list[str]
    of_tokens: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, words: list[str], starts: np.ndarray) -> Self:
        numbers: dict[str, int] = defaultdict(itertools.count().__next__)
        of_tokens = np.fromiter(map(numbers.__getitem__, words), np.int32, len(words))
        return cls(list(numbers), of_tokens, starts)

    def at(self, distances: Sequence[int]) -> np.ndarray:
        """[distance, token]: the word at each distance from each token, or `len(words)` beyond its sequence's ends."""
        reach, lengths = max(map(abs, distances)), np.diff(self.starts)
        # With gaps between the sequences, a neighbour is always a fixed step away.
        places = np.arange(len(self.of_tokens)) + np.repeat(reach * np.arange(1, len(lengths) + 1), lengths)
        spaced = np.full(len(places) + reach * (len(lengths) + 1), len(self.words), np.int32)
        spaced[places] = self.of_tokens
        return spaced.take(places + np.array(distances)[:, None])
