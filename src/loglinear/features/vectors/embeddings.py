"""Word vectors as dense features."""

import copy
import itertools
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from loglinear.features.base import Features, Names
from loglinear.features.batch import Batch
from loglinear.features.encoded import Encoded, Rows
from loglinear.features.table.frames import documents_of
from loglinear.features.vocabulary import Vocabulary
from loglinear.kernels.offsets import offsets_of
from loglinear.kernels.strings import Strings
from loglinear.text.tokenizer import Tokenizer


class Embeddings(Features):
    """The vector of each token or, failing that, of its lower case; otherwise zeros. They are saved in the model.

    A classifier's document gets the mean vector of those of its words that have one.

    >>> import loglinear as ll
    >>> vectors = ll.Embeddings(["cat", "dog", "runs"], [[1, 0], [0.9, 0], [0, 1]])
    >>> ll.CRF(vectors).fit([["cat"], ["runs"]], [["NOUN"], ["VERB"]]).predict([["Dog"]])
    [['NOUN']]
    """

    kind = "embeddings"
    # False in a model of format version 1, which took a classifier's whole document for one word.
    splits_documents = True

    def __init__(self, words: Iterable[str] | Vocabulary, vectors: Any) -> None:
        self.words = words if isinstance(words, Vocabulary) else Vocabulary.of(words)
        self.vectors = np.asarray(vectors, np.float32)
        if (
            self.vectors.ndim != 2
            or not 0 < len(self.words) == len(self.vectors)
            or not np.isfinite(self.vectors).all()
        ):
            raise ValueError("embeddings need one vector of finite numbers for each word, all of one length")

    def fitted(self, batch: Batch, labels: Any = None, weights: Any = None) -> "Embeddings":
        fitted = copy.copy(self)
        fitted.splits_documents = True
        return fitted

    def encode(self, batch: Batch, names: Names) -> Encoded:
        documents = batch.starts is None and self.splits_documents
        if documents and type(batch.rows) is not list:
            return Encoded(matrix=self._means(documents_of(batch, "Embeddings")))
        words = batch.words("embeddings need")
        if documents:
            return Encoded(matrix=self._means(words))
        ids = self._ids(words)
        matrix = self.vectors[ids]
        matrix[ids < 0] = 0
        return Encoded(matrix=matrix)

    def _ids(self, words: list[str]) -> np.ndarray:
        ids = self.words.ids(Strings.of(words))
        missing = np.flatnonzero(ids < 0)
        ids[missing] = self.words.ids(Strings.of(words[row].lower() for row in missing.tolist()))
        return ids

    def _means(self, documents: list[str]) -> np.ndarray:
        """Text that has no vector is cut at white space, and then into tokens, so "e-mail" may stay whole."""
        pieces, rows = documents, np.arange(len(documents))
        found = []
        for cut in (_cut_at_spaces, _cut_into_tokens, None):
            ids = self._ids(pieces)
            found.append((rows[ids >= 0], ids[ids >= 0]))
            if cut:
                pieces, counts = cut(list(itertools.compress(pieces, (ids < 0).tolist())))
                rows = rows[ids < 0].repeat(counts)
        rows, ids = map(np.concatenate, zip(*found, strict=True))
        counts, order = np.bincount(rows, minlength=len(documents)), np.argsort(rows, kind="stable")
        shares = (1 / counts[rows[order]]).astype(np.float32)
        return Rows(offsets_of(counts), ids[order], shares).matrix(len(self.vectors)) @ self.vectors

    @property
    def column_count(self) -> int:
        return self.vectors.shape[1]

    def column_names(self) -> list[str]:
        return [f"embedding[{column}]" for column in range(self.column_count)]

    def state(self) -> dict[str, Any]:
        return {"words": self.words.state(), "vectors": self.vectors, "splits_documents": self.splits_documents}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        embeddings = cls(Vocabulary.from_state(state["words"]), state["vectors"])
        embeddings.splits_documents = bool(state.get("splits_documents"))
        return embeddings

    def __repr__(self) -> str:
        return f"Embeddings(<{len(self.words):,} words, {self.column_count} dimensions>)"


def _cut_at_spaces(texts: list[str]) -> tuple[list[str], np.ndarray]:
    words = [text.split() for text in texts]
    return list(itertools.chain.from_iterable(words)), np.array(list(map(len, words)), np.int64)


def _cut_into_tokens(texts: list[str]) -> tuple[list[str], np.ndarray]:
    tokens = Tokenizer().cut(texts)
    return tokens.words, np.diff(tokens.starts)
