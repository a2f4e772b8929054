"""Word vectors as dense features."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from loglinear.features.base import Features, Names
from loglinear.features.batch import Batch
from loglinear.features.encoded import Encoded
from loglinear.features.vocabulary import Vocabulary
from loglinear.kernels.strings import Strings


class Embeddings(Features):
    """The vector of each token or, failing that, of its lower case; otherwise zeros. They are saved in the model.

    >>> import loglinear as ll
    >>> vectors = ll.Embeddings(["cat", "dog", "runs"], [[1, 0], [0.9, 0], [0, 1]])
    >>> ll.CRF(vectors).fit([["cat"], ["runs"]], [["NOUN"], ["VERB"]]).predict([["Dog"]])
    [['NOUN']]
    """

    kind = "embeddings"

    def __init__(self, words: Iterable[str] | Vocabulary, vectors: Any) -> None:
        self.words = words if isinstance(words, Vocabulary) else Vocabulary.of(words)
        self.vectors = np.asarray(vectors, np.float32)
        if (
            self.vectors.ndim != 2
            or not 0 < len(self.words) == len(self.vectors)
            or not np.isfinite(self.vectors).all()
        ):
            raise ValueError("embeddings need one vector of finite numbers for each word, all of one length")

    def encode(self, batch: Batch, names: Names) -> Encoded:
        words = batch.words("embeddings need")
        ids = self.words.ids(Strings.of(words))
        missing = np.flatnonzero(ids < 0)
        ids[missing] = self.words.ids(Strings.of(words[row].lower() for row in missing.tolist()))
        matrix = self.vectors[ids]
        matrix[ids < 0] = 0
        return Encoded(matrix=matrix)

    @property
    def column_count(self) -> int:
        return self.vectors.shape[1]

    def column_names(self) -> list[str]:
        return [f"embedding[{column}]" for column in range(self.column_count)]

    def state(self) -> dict[str, Any]:
        return {"words": self.words.state(), "vectors": self.vectors}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(Vocabulary.from_state(state["words"]), state["vectors"])

    def __repr__(self) -> str:
        return f"Embeddings(<{len(self.words):,} words, {self.column_count} dimensions>)"
