"""What all static vectors of words share, wherever they come from."""

import copy
import itertools
from typing import Any, Self

import numpy as np

from loglinear.features.base import Names
from loglinear.features.batch import Batch
from loglinear.features.encoded import Encoded, Rows
from loglinear.features.folded import FoldedMatrix, VectorLookup
from loglinear.features.table.frames import documents_of
from loglinear.features.vectors.scale import Scale
from loglinear.features.word_features import WordFeatures
from loglinear.kernels.offsets import offsets_of
from loglinear.text.tokenizer import Tokenizer

MOST_DIMENSIONS = 128  # More gained nothing on development data.
_SCALE_OF_NEIGHBOURS = 0.6


class WordVectors(WordFeatures):
    """Dense features that depend on one word at a time. A subclass supplies `vectors_of`.

    A token sees its own word's vector, and the first `neighbour_dimensions` of the words on either side. A classifier's
    document sees the mean vector of its words. Fitting sets the `scale`.
    """

    penalty_factor = 5
    rows_to_fit = 1 << 16
    # This is false in a model of format version 1, which took a classifier's whole document for one word.
    splits_documents = True
    share = 1.0  # of the length that these vectors would get if they were the only ones

    def __init__(self, name: str, dimensions: int, neighbour_dimensions: int = 0) -> None:
        self.name, self.dimensions, self.neighbour_dimensions = name, dimensions, neighbour_dimensions
        self.scale = Scale.none(dimensions)

    def vectors_of(self, words: list[str]) -> np.ndarray:
        """A row of `dimensions` numbers for each word, which is all zeros if the word has no vector."""
        raise NotImplementedError

    def fitted(self, batch: Batch, labels: Any = None, weights: Any = None) -> Self:
        fitted = copy.copy(self)
        fitted.splits_documents = True
        if batch.starts is None:
            fitted.neighbour_dimensions = 0
            vectors, rows = fitted._of_documents(batch), np.arange(batch.size)
        else:
            types = batch.word_types(f"{self.name} vectors need")
            vectors, rows = self.vectors_of(types.words), types.of_tokens
        fitted.scale = Scale.from_data(vectors, np.where(vectors.any(axis=1).take(rows), rows, -1), labels)
        fitted.scale = fitted.scale._replace(factor=fitted.scale.factor * self.share)
        if batch.starts is None:  # An intercept makes centring needless, and naive Bayes takes no negative values.
            fitted.scale = fitted.scale._replace(centre=np.zeros_like(fitted.scale.centre))
        return fitted

    def encode(self, batch: Batch, names: Names) -> Encoded:
        if batch.starts is None:
            return Encoded(matrix=self.scale.applied(self._of_documents(batch)))
        types = batch.word_types(f"{self.name} vectors need")
        by_distance = self.of_words(types.words, names)
        lookups = [VectorLookup(by_distance[0].matrix, types.at([0]))]
        if self.neighbour_dimensions:
            lookups.append(VectorLookup(by_distance[1].matrix, types.at([-1, 1])))
        return Encoded(matrix=FoldedMatrix(lookups))

    def of_words(self, words: list[str], names: Names) -> dict[int, Encoded]:
        own = np.zeros((len(words) + 1, self.dimensions), np.float32)
        own[:-1] = self.scale.applied(self.vectors_of(words))
        beside = own[:, : self.neighbour_dimensions] * np.float32(_SCALE_OF_NEIGHBOURS)
        return {distance: Encoded(matrix=beside if distance else own) for distance in self._widths()}

    def _widths(self) -> dict[int, int]:
        """The number of dimensions that a token sees of the word at each distance."""
        return {0: self.dimensions} | dict.fromkeys(
            (-1, 1) if self.neighbour_dimensions else (), self.neighbour_dimensions
        )

    def _of_documents(self, batch: Batch) -> np.ndarray:
        """The mean vector of each document's words.

        Text that has no vector is cut at white space, and then into tokens, so that "e-mail" may stay whole.
        """
        need = f"{self.name} vectors need"
        pieces = batch.words(need) if type(batch.rows) is list else documents_of(batch, "Embeddings")
        if not self.splits_documents:
            return self.vectors_of(pieces)
        rows, totals, counts = np.arange(batch.size), np.zeros((batch.size, self.dimensions)), np.zeros(batch.size)
        for cut in self.document_cuts():
            pieces, lengths = cut(pieces)
            types, rows = Batch(pieces).word_types(need), rows.repeat(lengths)
            vectors = self.vectors_of(types.words)
            found = vectors.any(axis=1).take(types.of_tokens)
            own = np.bincount(rows[found], minlength=batch.size)
            totals += Rows(offsets_of(own), types.of_tokens[found]).matrix(len(vectors)) @ vectors
            counts += own
            pieces, rows = list(itertools.compress(pieces, (~found).tolist())), rows[~found]
        return (totals / np.maximum(counts, 1)[:, None]).astype(np.float32)

    def document_cuts(self) -> list[Any]:
        """The ways in which to cut a document's text that has no vector yet, from the coarsest."""
        return [_cut_at_spaces, _cut_into_tokens]

    @property
    def column_count(self) -> int:
        return sum(self._widths().values())

    def column_names(self) -> list[str]:
        titles = {distance: f"{distance:+}{self.name}" if distance else self.name for distance in self._widths()}
        return [f"{titles[distance]}[{i}]" for distance, width in self._widths().items() for i in range(width)]

    def state(self) -> dict[str, Any]:
        settings = {"name": self.name, "neighbour_dimensions": self.neighbour_dimensions, "scale": self.scale.state()}
        return settings | {"splits_documents": self.splits_documents, "share": self.share}

    def with_settings(self, state: dict[str, Any]) -> Self:
        """Take back what `WordVectors.state` saved. Format version 1 saved none of it."""
        self.name, self.splits_documents = str(state.get("name", self.name)), bool(state.get("splits_documents"))
        self.neighbour_dimensions = min(max(int(state.get("neighbour_dimensions", 0)), 0), self.dimensions)
        self.share = float(state.get("share", 1))
        if "scale" in state:
            self.scale = Scale.from_state(state["scale"], self.dimensions)
        return self


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """The vectors scaled to length 1. A row of zeros stays as it is."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-30))


def as_bytes(vectors: np.ndarray) -> np.ndarray:
    """The vectors scaled alike and rounded to int8, which makes a table a quarter of the size."""
    return np.rint(vectors * (127 / max(float(np.abs(vectors).max(initial=0)), 1e-30))).astype(np.int8)


def _cut_at_spaces(texts: list[str]) -> tuple[list[str], np.ndarray]:
    words = [text.split() for text in texts]
    return list(itertools.chain.from_iterable(words)), np.array(list(map(len, words)), np.int64)


def _cut_into_tokens(texts: list[str]) -> tuple[list[str], np.ndarray]:
    tokens = Tokenizer().cut(texts)
    return tokens.words, np.diff(tokens.starts)
