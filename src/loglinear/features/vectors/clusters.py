"""Brown clusters: each word's path in a binary tree of word classes."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np

from loglinear.features.base import Names
from loglinear.features.batch import Batch
from loglinear.features.encoded import Encoded, Rows
from loglinear.features.vocabulary import Vocabulary
from loglinear.features.word_features import WordFeatures
from loglinear.kernels.strings import Strings

_OWN, _LOWER, _TITLE = range(3)
_WHOLE = 64
# Each attribute is a prefix, of so many bits, of the path of one form of the word at some distance from the token.
_ATTRIBUTES = [
    *((_OWN, 0, bits) for bits in (4, 6, 10, _WHOLE)),
    *((_OWN, distance, bits) for distance in (-1, 1) for bits in (4, 6, 10, _WHOLE)),
    *((form, 0, bits) for form in (_LOWER, _TITLE) for bits in (6, 10, _WHOLE)),
]
_FORMS, _DISTANCES, _ = np.array(_ATTRIBUTES).T


class Clusters(WordFeatures):
    """Prefixes of the cluster paths of a token and its neighbours, and of the token in lower case and title case.

    Word i of `words` has the path `paths[clusters[i]]`, which is a string of 0 and 1 that starts at the root.
    """

    kind = "clusters"

    def __init__(self, words: Vocabulary, clusters: np.ndarray, paths: list[str]) -> None:
        if clusters.shape != (len(words),) or not len(words) or not 0 <= clusters.min() <= clusters.max() < len(paths):
            raise ValueError("the clusters do not fit their words")
        self.words, self.clusters, self.paths = words, clusters, paths

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        """Clusters from pairs of a word and its path."""
        path_of, numbers = dict(pairs), dict[str, int]()
        clusters = np.array([numbers.setdefault(path, len(numbers)) for path in path_of.values()], np.int32)
        return cls(Vocabulary.of(path_of), clusters, list(numbers))

    def encode(self, batch: Batch, names: Names) -> Encoded:
        if batch.starts is None:
            raise ValueError("Brown clusters are features of tokens, so they need a tagger, not a classifier")
        types = batch.word_types("clusters need")
        # An attribute's number among the spellings depends on the word alone, so it is found once for each word.
        words, numbers = types.at((-1, 0, 1))[_DISTANCES + 1].T, self._numbers(types.words)
        return self._encoded(numbers.reshape(-1).take(words * len(_ATTRIBUTES) + np.arange(len(_ATTRIBUTES))), names)

    def of_words(self, words: list[str], names: Names) -> dict[int, Encoded]:
        numbers = self._numbers(words)
        return {distance: self._encoded(numbers[:, distance == _DISTANCES], names) for distance in (-1, 0, 1)}

    def _numbers(self, words: list[str]) -> np.ndarray:
        """[word, attribute]: its number among the spellings. A last row is for the places beyond a sequence's ends."""
        clusters = np.full((3, len(words) + 1), len(self.paths) + 1)
        clusters[:, :-1] = self._clusters_of([word.lstrip(" ") for word in words])
        return clusters[_FORMS].T + np.arange(len(_ATTRIBUTES)) * (len(self.paths) + 2)

    def _encoded(self, numbers: np.ndarray, names: Names) -> Encoded:
        (spellings, fingerprints), flat = self._spellings, numbers.reshape(-1)
        ids = names.nodes.ids_by_fingerprint(fingerprints.take(flat), lambda new: spellings.take(flat[new]))
        return Encoded(Rows.uniform(ids.reshape(numbers.shape)))

    def _clusters_of(self, words: list[str]) -> np.ndarray:
        """[form, word]: the cluster, or `len(paths)` if there is none. A word in capitals is read in title case."""
        own, lower, title = (
            self.words.ids(Strings.of(forms)) for forms in (words, map(str.lower, words), map(str.title, words))
        )
        in_capitals = np.fromiter((len(word) > 1 and word.isupper() for word in words), bool, len(words))
        own = np.where(in_capitals & (title >= 0), title, own)
        ids = np.array([np.where(own >= 0, own, np.where(lower >= 0, lower, title)), lower, title])
        return np.where(ids >= 0, self.clusters[ids], len(self.paths))

    @cached_property
    def _spellings(self) -> tuple[Strings, np.ndarray]:
        """The name of each attribute for each cluster, and their fingerprints."""
        names = []
        for form, distance, bits in _ATTRIBUTES:
            title = (
                f"{distance or '':{'+' * bool(distance)}}{('', 'lower ', 'title ')[form]}cluster{bits % _WHOLE or ''}:"
            )
            names += [title + value for value in (*(path[:bits] for path in self.paths), "unknown", "none")]
        spellings = Strings.of(names)
        return spellings, spellings.fingerprints()

    def state(self) -> dict[str, Any]:
        return {"words": self.words.state(), "clusters": self.clusters, "paths": self.paths}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        words = Vocabulary.from_state(state["words"])
        return cls(words, np.asarray(state["clusters"], np.int32), list(map(str, state["paths"])))

    def __repr__(self) -> str:
        return f"Clusters(<{len(self.words):,} words, {len(self.paths):,} clusters>)"
