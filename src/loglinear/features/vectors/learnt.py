"""Word vectors learnt from the user's own unlabelled text.

Each word's neighbours are counted in one pass. The counts become positive pointwise mutual information (PPMI), and a
truncated singular value decomposition makes that a short vector (Levy and Goldberg 2014).
"""

import copy
import re
from typing import Any, Self

import numpy as np

from loglinear.features.template.cell_functions import cell_function
from loglinear.features.vectors.embeddings import Embeddings
from loglinear.features.vectors.word_vectors import as_bytes, unit_rows
from loglinear.features.vocabulary import Vocabulary
from loglinear.features.word_types import WordTypes
from loglinear.kernels.strings import Strings
from loglinear.kernels.threads import Threads

_DIMENSIONS, _MOST_WORDS = 64, 100_000
# A neighbour is one of the commonest words or, failing that, one of the first shapes that were met.
_CONTEXT_WORDS, _SHAPES = 1000, 200
_CONTEXTS = _CONTEXT_WORDS + _SHAPES + 1  # The last stands for the place beyond a sequence's end.
_WORD_DISTANCES, _SHAPE_DISTANCES = (-2, -1, 1, 2), (-1, 0, 1)
_GROUPS = len(_WORD_DISTANCES) + len(_SHAPE_DISTANCES)
_DIGIT = re.compile(r"\d")


class LearntVectors(Embeddings):
    """Vectors of words' normal forms, which come from `ContextCounts`."""

    kind = "learnt-vectors"

    def ids_of(self, words: list[str]) -> np.ndarray:
        return self.words.ids(Strings.of(map(_normal_form, words)))

    def hashed(self) -> Self:
        hashed = copy.copy(self)
        hashed.words, order = self.words.nameless()
        hashed.vectors = self.vectors[order]
        return hashed


def _normal_form(word: str) -> str:
    """The word in lower case, with 0 for each digit, and without a final full stop, which raw text leaves unclear."""
    form = _DIGIT.sub("0", word.lower().lstrip(" "))
    return form[:-1] if len(form) > 1 and form[-1] == "." != form[-2] else form


class ContextCounts:
    """How often each normal form has each neighbour, as a sparse matrix with a group of columns for each distance."""

    def __init__(self) -> None:
        self._forms: dict[str, int] = {}
        self._shapes: dict[str, int] = {}
        self._context_words: np.ndarray = np.empty(0, np.int32)
        self._matrix: Any = None

    def add(self, types: WordTypes) -> None:
        from scipy import sparse

        forms, shapes, shape_of = self._forms, self._shapes, cell_function("shape", None)
        form = np.array([forms.setdefault(_normal_form(word), len(forms)) for word in types.words], np.int32)
        shape = np.array([shapes.setdefault(shape_of(word)[:8], len(shapes)) for word in types.words], np.int32)
        shape, rows = _CONTEXT_WORDS + np.minimum(shape, _SHAPES - 1), form[types.of_tokens]
        if self._matrix is None:  # The first part of the text is enough to tell which words are common.
            self._context_words = np.argsort(-np.bincount(rows), kind="stable")[:_CONTEXT_WORDS]
            self._matrix = sparse.csr_array((0, _GROUPS * _CONTEXTS), dtype=np.float32)
        rank = np.full(len(forms), -1, np.int32)
        rank[self._context_words] = np.arange(len(self._context_words))
        by_word = np.append(np.where(rank[form] >= 0, rank[form], shape), _CONTEXTS - 1)
        by_shape = np.append(shape, _CONTEXTS - 1)
        columns = np.vstack([by_word[types.at(_WORD_DISTANCES)], by_shape[types.at(_SHAPE_DISTANCES)]])
        # A word's own shape says nothing at the start of a sequence, where any word is capitalised.
        columns[len(_WORD_DISTANCES) + 1, columns[len(_WORD_DISTANCES)] == _CONTEXTS - 1] = _CONTEXTS - 1
        columns = (columns + _CONTEXTS * np.arange(_GROUPS)[:, None]).astype(np.int32).reshape(-1)
        self._matrix.resize(len(forms), _GROUPS * _CONTEXTS)
        entries = np.ones(len(columns), np.float32), (np.tile(rows, _GROUPS), columns)
        self._matrix = self._matrix + sparse.csr_array(entries, self._matrix.shape)

    def vectors(self) -> LearntVectors:
        forms, matrix = self._commonest()
        with Threads(1):  # The products are sparse, so BLAS's own threads would only spin.
            vectors = LearntVectors(Vocabulary.of(forms), as_bytes(_reduced(_positive_pmi(matrix))))
        vectors.name, vectors.neighbour_dimensions = "learnt", vectors.dimensions
        return vectors

    def _commonest(self) -> tuple[list[str], Any]:
        """The commonest forms, and their counts. A form that occurs once is left out, unless nearly all do."""
        occurrences = self._matrix.sum(axis=1) / _GROUPS
        kept = np.argsort(-occurrences, kind="stable")[: min(max(np.count_nonzero(occurrences > 1), 10), _MOST_WORDS)]
        forms = list(self._forms)
        return [forms[row] for row in kept.tolist()], self._matrix[kept]


def _positive_pmi(counts: Any) -> Any:
    """The PPMI within each group of columns. Raising a context's count to the power 0.75 tempers rare contexts."""
    words, contexts = counts.sum(axis=1) / _GROUPS, counts.sum(axis=0).reshape(_GROUPS, -1) ** 0.75
    shares = (contexts / contexts.sum(axis=1, keepdims=True)).reshape(-1)
    expected = words.repeat(np.diff(counts.indptr)) * shares[counts.indices]
    counts.data = np.maximum(np.log(counts.data / expected), 0)
    counts.eliminate_zeros()
    return counts


def _reduced(matrix: Any) -> np.ndarray:
    """Each row's coordinates along the matrix's leading singular vectors, centred and of length 1."""
    from scipy.sparse.linalg import svds

    if matrix.shape[0] <= 2 * _DIMENSIONS or not matrix.nnz:
        left, values, _ = np.linalg.svd(matrix.toarray(), full_matrices=False)
    else:
        left, values, _ = svds(matrix, _DIMENSIONS, tol=1e-2, v0=np.ones(min(matrix.shape), np.float32))
    vectors = unit_rows((left * values)[:, np.argsort(-values)[:_DIMENSIONS]])
    return unit_rows(vectors - vectors.mean(axis=0))
