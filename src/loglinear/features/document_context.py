"""Features of a word's other occurrences in its document.

A name is often introduced with clear signs, as in "Mr Blair said", and then repeated without them.
"""

from typing import Any

import numpy as np

from loglinear.features.base import Features, Names
from loglinear.features.batch import Batch
from loglinear.features.encoded import Encoded, Rows, merged
from loglinear.features.template.template import Template
from loglinear.features.word_types import WordTypes
from loglinear.kernels.offsets import offsets_of, owners

# The columns are the word before an occurrence, the word after it, and how the occurrence is written.
_OCCURRENCE = """\
Uelsewhere:%x[0,2]
Uelsewhere-1lower:%x[0,0|nfkc|lower]
Uelsewhere+1lower:%x[0,1|nfkc|lower]
Uelsewhere-1shape:%x[0,0|nfkc|shape]
Uelsewhere+1shape:%x[0,1|nfkc|shape]
"""
# These let the model make up for the missing context where a sequence has no document.
_ALONE = "Ualone\nUalone-shape:%x[0,0|nfkc|shape]"
_WRITINGS = np.array(
    [
        f"{case}{place}{line}"
        for case in ("lower", "capitalised", "capitals")
        for place in ("", "/first")
        for line in ("", "/headline")
    ],
    object,
)
_NEED = "features of documents need"
_LEAST_SHARE_CAPITALISED = 0.02
_MOST_OCCURRENCES = 12  # A token sees only the first so many, which keeps the work linear.
# With more of the training sequences in context, lone sentences lose accuracy on development data.
_SHARE_IN_CONTEXT = 0.27
_GOLDEN_RATIO = (1 + 5**0.5) / 2  # Its multiples spread evenly, and fall in with no period that the data may have.
LEAST_DOCUMENT_TOKENS = 64  # A document that is one shorter sequence counts as a lone sentence.


class DocumentContext(Features):
    """For a capitalised word, how its other occurrences in the document are written, and what stands beside them.

    In training, most sequences are treated as though they had no document. The model therefore also learns to tag
    lone sentences. If the training text has no capitals, then `needs_capital` is false, and any word but a
    short one may be a name.
    """

    kind = "document"
    reads_words = True
    transitions = False

    def __init__(self, needs_capital: bool = True) -> None:
        self.needs_capital = bool(needs_capital)
        self._occurrence, self._alone = Template(_OCCURRENCE), Template(_ALONE)

    def fitted(self, batch: Batch, labels: Any = None, weights: Any = None) -> "DocumentContext":
        words = batch.word_types(_NEED).words
        return DocumentContext(sum(word[:1].isupper() for word in words) > _LEAST_SHARE_CAPITALISED * len(words))

    def state(self) -> dict[str, Any]:
        return {"needs_capital": self.needs_capital}

    def encode(self, batch: Batch, names: Names) -> Encoded:
        types, lengths = batch.word_types(_NEED), np.diff(batch.bounds())
        documents = np.arange(len(lengths)) if batch.documents is None else batch.documents
        is_alone = (np.bincount(documents, lengths > 0)[documents] <= 1) & (lengths < LEAST_DOCUMENT_TOKENS)
        if names.nodes.growing:
            is_alone |= (batch.first + np.arange(len(lengths))) * _GOLDEN_RATIO % 1 >= _SHARE_IN_CONTEXT
        alone = is_alone.repeat(lengths)
        parts = [_only_where(self._ids(self._alone, types.words, names)[types.of_tokens], alone)]
        if not alone.all():
            parts.append(self._of_other_occurrences(types, documents.repeat(lengths), ~alone, names))
        return Encoded(merged(parts))

    def _of_other_occurrences(self, types: WordTypes, documents: np.ndarray, wanted: np.ndarray, names: Names) -> Rows:
        folded = WordTypes.of([word.lower() for word in types.words], types.starts)
        keys = documents.astype(np.int64) * len(folded.words) + folded.of_tokens[types.of_tokens]
        is_capitalised = np.array([word[:1].isupper() for word in types.words], bool)
        may_be_name = is_capitalised if self.needs_capital else list(map(_is_long_enough_for_a_name, types.words))
        targets = np.flatnonzero(np.take(may_be_name, types.of_tokens) & wanted)
        order = np.argsort(keys, kind="stable")
        first, stop = (keys[order].searchsorted(keys[targets], side) for side in ("left", "right"))
        places = first[:, None] + np.arange(_MOST_OCCURRENCES)
        others = order[np.minimum(places, len(order) - 1)]
        is_other = (places < stop[:, None]) & (others != targets[:, None])

        sources, source_of = np.unique(others[is_other], return_inverse=True)
        neighbours = np.array([*types.words, ""], object)[types.at((-1, 1))[:, sources]]
        columns = list(zip(*neighbours, _writings(types, is_capitalised, sources), strict=True))
        ids = self._ids(self._occurrence, columns, names)[source_of]
        # A token has each attribute once, however many occurrences give it.
        tokens = targets[np.nonzero(is_other)[0], None]
        pairs = np.unique((tokens << 32 | ids)[ids >= 0])
        return Rows(offsets_of(np.bincount(pairs >> 32, minlength=len(keys))), pairs.astype(np.int32))

    @staticmethod
    def _ids(template: Template, rows: list[str] | list[tuple[str, ...]], names: Names) -> np.ndarray:
        """[row, line]: the attributes that a template, which reads no neighbours, gives each row."""
        nodes = template.encode(Batch(rows), names).nodes
        assert nodes is not None
        return nodes.ids.reshape(len(rows), len(template.text.splitlines()))


def _is_long_enough_for_a_name(word: str) -> bool:
    """Without capitals to go by, a short word is unlikely to be a name. Outside ASCII, two characters can be one."""
    return len(word) >= (4 if word.isascii() else 2)


def _writings(types: WordTypes, is_capitalised: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """For each of the tokens its case, whether it opens its sequence, and whether that is all in capitals."""
    in_capitals = np.array([word.isupper() for word in types.words], bool)
    has_small_letters = np.array([word != word.upper() for word in types.words], bool)
    sequences = owners(types.starts)
    is_headline = np.bincount(sequences, has_small_letters[types.of_tokens]) == 0
    words, own = types.of_tokens[tokens], sequences[tokens]
    case = np.where(in_capitals[words], 2, is_capitalised[words])
    return _WRITINGS[4 * case + 2 * (types.starts[own] == tokens) + is_headline[own]]


def _only_where(ids: np.ndarray, chosen: np.ndarray) -> Rows:
    return Rows(offsets_of(chosen * ids.shape[1]), ids[chosen].reshape(-1))
