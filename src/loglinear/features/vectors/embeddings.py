"""Word vectors from a table."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from loglinear.features.vectors.word_vectors import WordVectors
from loglinear.features.vocabulary import Vocabulary
from loglinear.kernels.strings import Strings


class Embeddings(WordVectors):
    """Each token's vector, as dense features. The vectors are saved in the model.

    A word that is not listed is looked up in lower case, and otherwise gets zeros. A classifier's document gets the
    mean vector of its words. Training centres and scales the vectors, so their own scale does not matter.

    Parameters
    ----------
    words : iterable of str
        The words, as `read_embeddings` gives them.
    vectors : array of shape (words, dimensions)
        A vector for each word.

    Examples
    --------
    >>> import loglinear as ll
    >>> vectors = ll.Embeddings(["cat", "dog", "runs"], [[1, 0], [0.9, 0], [0, 1]])
    >>> ll.CRF(vectors).fit([["cat"], ["runs"]], [["NOUN"], ["VERB"]]).predict([["Dog"]])
    [['NOUN']]
    """

    kind = "embeddings"

    def __init__(self, words: Iterable[str] | Vocabulary, vectors: Any) -> None:
        self.words = words if isinstance(words, Vocabulary) else Vocabulary.of(words)
        self.vectors = np.asarray(vectors, np.int8 if getattr(vectors, "dtype", None) == np.int8 else np.float32)
        fits = self.vectors.ndim == 2 and 0 < len(self.words) == len(self.vectors)
        if not fits or (self.vectors.dtype != np.int8 and not np.isfinite(self.vectors).all()):
            raise ValueError("embeddings need one vector of finite numbers for each word, all of one length")
        super().__init__("embedding", self.vectors.shape[1])

    def vectors_of(self, words: list[str]) -> np.ndarray:
        ids = self.ids_of(words)
        vectors = self.vectors[ids].astype(np.float32, copy=False)
        vectors[ids < 0] = 0
        return vectors

    def ids_of(self, words: list[str]) -> np.ndarray:
        """Each word's row of the table, or -1."""
        ids = self.words.ids(Strings.of(words))
        missing = np.flatnonzero(ids < 0)
        # An extractor's tokeniser puts a space before some punctuation.
        ids[missing] = self.words.ids(Strings.of(words[row].lower().lstrip(" ") for row in missing.tolist()))
        return ids

    def document_cuts(self) -> list[Any]:
        return [_whole, *super().document_cuts()]  # A table may list a phrase.

    def state(self) -> dict[str, Any]:
        return {"words": self.words.state(), "vectors": self.vectors} | super().state()

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(Vocabulary.from_state(state["words"]), state["vectors"]).with_settings(state)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(<{len(self.words):,} words, {self.dimensions} dimensions>)"


def _whole(texts: list[str]) -> tuple[list[str], np.ndarray]:
    return texts, np.ones(len(texts), np.int64)
