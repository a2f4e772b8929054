"""Features of documents: word and character n-grams."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from loglinear.errors import InputError, Setting
from loglinear.features.base import Names
from loglinear.features.batch import Batch
from loglinear.features.configurable import Configurable, is_whole, row_weights
from loglinear.features.document.ngrams import Sizes, count_terms
from loglinear.features.encoded import ALL_ONES, Encoded, Rows
from loglinear.features.table.frames import documents_of
from loglinear.features.vocabulary import Vocabulary
from loglinear.kernels.jit import jit
from loglinear.kernels.strings import Strings

MAX_NGRAM = 10
# The default L2 penalty for each kind of values, since the kinds differ in scale.
_C2 = {"binary": 1.0, "count": 1.0, "frequency": 0.0001, "tfidf": 0.05}


class _TextSettings(NamedTuple):
    words: Sizes
    characters: Sizes
    values: str
    lowercase: bool
    min_count: int


class Text(Configurable):
    """Features of a document: its n-grams of words and of characters.

    Chinese, Japanese and Thai need no segmenter: each character is a word, and so is each pair of neighbours.

    Parameters
    ----------
    words, characters : (int, int) or None, default=(1, 1) and None
        The shortest and the longest n-grams of each kind. None leaves that kind out.
    values : {"tfidf", "binary", "count", "frequency"}, default="tfidf"
        The value of a term. Its frequency is its count divided by the document's total count.
    lowercase : bool, default=True
        Whether to turn documents into lower case first.
    min_count : int, default=1
        Terms that occur in fewer training documents than this are left out.

    Examples
    --------
    >>> import loglinear as ll
    >>> reviews = ["Good, very good", "Not good", "很好吃", "不好吃"]
    >>> model = ll.MaxEntClassifier(ll.Text(words=(1, 2))).fit(reviews, ["+", "-", "+", "-"])
    >>> model.predict(["not so good", "很好"]).tolist()
    ['-', '+']
    """

    kind = "text"

    def __init__(
        self,
        words: Sizes = (1, 1),
        characters: Sizes = None,
        values: str = "tfidf",
        lowercase: bool = True,
        min_count: int = 1,
    ) -> None:
        self.words = words
        self.characters = characters
        self.values = values
        self.lowercase = lowercase
        self.min_count = min_count
        self._settings: _TextSettings | None = None

    @property
    def penalties(self) -> dict[str, float]:  # type: ignore[override]
        return {"maxent": _C2[(self._settings or self._valid_settings()).values]}

    def _valid_settings(self) -> _TextSettings:
        if self.words is None and self.characters is None:
            raise InputError(
                Setting("words"), " and ", Setting("characters"), " are both None, which leaves no features"
            )
        if not isinstance(self.values, str) or self.values not in _C2:
            raise InputError(Setting("values"), f" is {self.values!r}; choose from {', '.join(_C2)}")
        if not is_whole(self.min_count, 1):
            raise InputError(Setting("min_count"), f" is {self.min_count!r}; give a whole number of documents, from 1")
        words, characters = _valid_sizes("words", self.words), _valid_sizes("characters", self.characters)
        return _TextSettings(words, characters, self.values, bool(self.lowercase), int(self.min_count))

    def fitted(self, batch: Batch, labels: Any = None, weights: Any = None) -> "Text":
        settings, weights = self._valid_settings(), row_weights(batch, weights)
        rows, terms = _count_terms(batch, settings)
        counts = np.zeros(terms.size)
        if settings.values == "tfidf" or settings.min_count > 1:
            _add_documents(rows.offsets, rows.ids, weights, counts)
        # Most terms are in one document only. That is assumed of any term not listed, so they need no room.
        listed = np.flatnonzero(counts > 1 if settings.min_count == 1 else counts >= settings.min_count)
        if settings.min_count > 1 and not len(listed):
            raise InputError("no term is in ", Setting("min_count", settings.min_count), " documents; lower it")
        fitted = type(self)(**self.get_params())
        fitted._set_state(settings, Vocabulary(terms.take(listed)), counts[listed], float(weights.sum()))
        fitted.keep_reading(batch, (rows, terms))
        return fitted

    def _set_state(self, settings: _TextSettings, listed: Vocabulary, counts: np.ndarray, documents: float) -> Self:
        self._settings, self._listed, self._counts, self._documents = settings, listed, counts, documents
        # The last idf is for the terms that are not listed, whose id is -1.
        self._idf = 1 + np.log((1 + max(documents, 1)) / (1 + np.append(counts, 1)))
        return self

    def encode(self, batch: Batch, names: Names) -> Encoded:
        settings = self._settings
        if settings is None:
            raise ValueError("this Text is not fitted; give it to an estimator as `features`")
        rows, terms = self.take_reading(batch) or _count_terms(batch, settings)
        fingerprints = terms.fingerprints()
        listed = self._listed.ids_by_fingerprint(fingerprints, terms.take)
        if settings.min_count > 1:
            kept = listed >= 0
            rows = rows.where(kept[rows.ids])
            rows.ids[:] = (np.cumsum(kept) - 1)[rows.ids]
            terms, fingerprints, listed = terms.take(np.flatnonzero(kept)), fingerprints[kept], listed[kept]
        if settings.values == "tfidf":
            _to_tfidf(*rows, self._idf[listed])
        elif settings.values == "frequency":
            _to_frequencies(rows.offsets, rows.values)
        ids = names.nodes.ids_by_fingerprint(fingerprints, terms.take).take(rows.ids)
        return Encoded(Rows(rows.offsets, ids, ALL_ONES if settings.values == "binary" else rows.values))

    def hashed(self) -> "Text":
        if self._settings is None:
            return self
        listed, order = self._listed.nameless()
        text = type(self)(**self.get_params())
        return text._set_state(self._settings, listed, self._counts[order], self._documents)

    def state(self) -> dict[str, Any]:
        if self._settings is None:
            return {"parameters": self.get_params()}
        whole = self._counts.astype(np.int64) if self._documents < 2**53 else None  # Integers compress.
        return {
            "parameters": self._settings._asdict(),
            "terms": self._listed.state(),
            "counts": whole if whole is not None and np.array_equal(whole, self._counts) else self._counts,
            "documents": self._documents,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        settings = cls(**state["parameters"])._valid_settings()
        text = cls(*settings)
        if "terms" not in state:
            return text
        listed, counts = Vocabulary.from_state(state["terms"]), np.asarray(state["counts"], np.float64)
        documents = float(state["documents"])
        if listed.buckets or counts.shape != (len(listed),) or not (np.isfinite(counts) & (counts >= 1)).all():
            raise ValueError("the document frequencies do not fit the terms")
        if not 0 <= documents < math.inf:
            raise ValueError("impossible number of documents")
        return text._set_state(settings, listed, counts, documents)


def _valid_sizes(name: str, sizes: Any) -> Sizes:
    if sizes is None:
        return None
    pair = isinstance(sizes, tuple | list) and len(sizes) == 2 and all(is_whole(size, 1) for size in sizes)
    if not pair or not sizes[0] <= sizes[1] <= MAX_NGRAM:
        raise InputError(Setting(name), f" is {sizes!r}; give (shortest, longest) from 1 to {MAX_NGRAM}, or None")
    return int(sizes[0]), int(sizes[1])


def _count_terms(batch: Batch, settings: _TextSettings) -> tuple[Rows, Strings]:
    documents = documents_of(batch, "Text")
    return count_terms(documents, settings.words, settings.characters, settings.lowercase)


@jit
def _add_documents(offsets: np.ndarray, ids: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> None:
    for row in range(len(offsets) - 1):
        for k in range(offsets[row], offsets[row + 1]):
            counts[ids[k]] += weights[row]


@jit
def _to_tfidf(offsets: np.ndarray, ids: np.ndarray, values: np.ndarray, idf: np.ndarray) -> None:
    """Turn counts into (1 + log count) · idf in place, and scale each row to Euclidean length 1."""
    for row in range(len(offsets) - 1):
        total = 0.0
        for k in range(offsets[row], offsets[row + 1]):
            values[k] = idf[ids[k]] * (1 + math.log(values[k]) if values[k] > 1 else 1)
            total += values[k] * values[k]
        scale = 1 / math.sqrt(total)
        for k in range(offsets[row], offsets[row + 1]):
            values[k] *= scale


@jit
def _to_frequencies(offsets: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(offsets) - 1):
        total = 0.0
        for k in range(offsets[row], offsets[row + 1]):
            total += values[k]
        for k in range(offsets[row], offsets[row + 1]):
            values[k] /= total
