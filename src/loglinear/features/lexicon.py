"""Features from a word list."""

import os
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np

from loglinear.errors import InputError, Setting
from loglinear.features.base import Features, Names
from loglinear.features.batch import Batch
from loglinear.features.encoded import Encoded, Rows
from loglinear.features.table.frames import documents_of
from loglinear.kernels.offsets import offsets_of
from loglinear.kernels.strings import Strings
from loglinear.text.matching import BEGIN, SINGLE, Matcher
from loglinear.text.tokenizer import Tokenizer

# Matching may look this far ahead of each token.
MAX_ENTRY_LENGTH = 1000
_END = "\0"


class Lexicon(Features):
    """Features that mark the tokens that match a list of words or phrases. The longest match wins.

    A match is made of whole tokens, and white space does not count, so "New York" is found however the text was split.
    Only a token's first column is read. In a classifier, a document has the feature `name:match`, whose value is the
    number of matches, or else `name:none`.

    Parameters
    ----------
    entries : iterable of str or of tuples of str
        The words and phrases to find.
    name : str, default="lexicon"
        The prefix of the features' names.
    ignore_case : bool, default=False
        Whether to match in any letter case.

    Examples
    --------
    >>> import loglinear as ll
    >>> cities = ll.Lexicon(["New York", "York", "St. Ives"], "city", ignore_case=True)
    >>> cities.marks(["from", "new", "york", "to", "St", ".", "Ives", "or", "York"])
    ['O', 'B', 'E', 'O', 'B', 'I', 'E', 'O', 'S']
    >>> crf = ll.CRF(features=["words", cities])
    """

    kind = "lexicon"
    # This is False in a model of format version 1, which took a classifier's whole document for one token.
    splits_documents = True

    def __init__(self, entries: Iterable[Any], name: str = "lexicon", ignore_case: bool = False) -> None:
        if not isinstance(name, str) or not name:
            raise InputError("a lexicon's ", Setting("name"), f" must be a string that is not empty, not {name!r:.60}")
        self.name, self.ignore_case = name, bool(ignore_case)
        self._text: str = entries._text if isinstance(entries, Lexicon) else _join_entries(entries)
        self._names = Strings.of(f"{name}:{mark}" for mark in "OBIES")
        self._fingerprints = self._names.fingerprints()

    @property
    def entries(self) -> list[str]:
        """The entries, as strings."""
        return self._text.split(_END)[:-1]

    def marks(self, tokens: Iterable[Any]) -> list[str]:
        """Mark each token: B, I or E within a longer match, S for a match of one token, and otherwise O."""
        return ["OBIES"[mark] for mark in self.find(Batch.of_sequences([tokens])).tolist()]

    def find(self, batch: Batch) -> np.ndarray:
        """The mark of each token of a batch, as `text.matching` numbers the marks."""
        try:
            text = _END.join(words := batch.rows if type(batch.rows) is list else _words(batch))
        except TypeError:
            text = _END.join(words := _words(batch))
        tokens = self._normalised_bytes(text + _END)
        if len(tokens) - np.count_nonzero(tokens) > len(words):  # Some token contains the terminator.
            tokens = self._normalised_bytes("".join([word.replace(_END, "\uffff") + _END for word in words]))
        return self._matcher.marks(tokens, batch.bounds())

    def with_entries(self, entries: Iterable[Any]) -> "Lexicon":
        """A lexicon that has other entries, and gives the same attributes for their matches."""
        lexicon = Lexicon(entries, self.name, self.ignore_case)
        lexicon.splits_documents = self.splits_documents
        return lexicon

    def fitted(self, batch: Batch, labels: Any = None, weights: Any = None) -> "Lexicon":
        return self if self.splits_documents else Lexicon(self.entries, self.name, self.ignore_case)

    def _document_rows(self, batch: Batch, names: Names) -> Rows:
        tokens = Tokenizer().cut(_words(batch) if type(batch.rows) is list else documents_of(batch, "a lexicon"))
        marks = self.find(Batch(tokens.words, tokens.starts)) if tokens.words else np.empty(0, np.uint8)
        counts = np.diff(offsets_of((marks == BEGIN) | (marks == SINGLE))[tokens.starts])
        ids = names.nodes.ids(Strings.of([f"{self.name}:none", f"{self.name}:match"]))
        return Rows(batch.bounds(), ids.take(np.minimum(counts, 1)), np.maximum(counts, 1.0))

    def encode(self, batch: Batch, names: Names) -> Encoded:
        if batch.starts is None and self.splits_documents:
            return Encoded(self._document_rows(batch, names))
        ids = names.nodes.ids_by_fingerprint(self._fingerprints, self._names.take)
        return Encoded(Rows.uniform(ids.take(self.find(batch))[:, None]))

    def _normalised_bytes(self, text: str) -> np.ndarray:
        return _utf8("".join((text.casefold() if self.ignore_case else text).split()))

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self._normalised_bytes(self._text), self._text.count(_END))

    def state(self) -> dict[str, Any]:
        return {
            "entries": _utf8(self._text),
            "name": self.name,
            "ignore_case": self.ignore_case,
            "splits_documents": self.splits_documents,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        entries = state["entries"].tobytes().decode("utf-8", "surrogatepass").split(_END)
        lexicon = cls(entries, state["name"], state["ignore_case"])
        lexicon.splits_documents = bool(state.get("splits_documents"))
        return lexicon

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_state, (self.state(),)

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # It never changes, so the clones in a grid search share one index.

    def __repr__(self) -> str:
        case = ", ignore_case=True" if self.ignore_case else ""
        return f"Lexicon(<{self._text.count(_END):,} entries>, {self.name!r}{case})"


def _utf8(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-8", "surrogatepass"), np.uint8)


def _join_entries(entries: Iterable[Any]) -> str:
    """The entries that are not blank, each followed by `_END`."""
    if isinstance(entries, str | bytes | os.PathLike) or not isinstance(entries, Iterable):
        raise ValueError(
            f"a lexicon takes a list of entries, not {entries!r:.60}; "
            "to read a file, use loglinear.formats.word_lists.read_word_list"
        )
    if hasattr(entries, "columns"):
        raise ValueError("a lexicon takes a list of entries, not a table; give one of its columns")
    # A set's order changes from one process to the next, and the model file should not.
    listed = sorted(entries, key=str) if isinstance(entries, set | frozenset) else list(entries)
    if set(map(type, listed)) != {str}:
        listed = [_entry_text(entry, number) for number, entry in enumerate(listed)]
    kept = list(filter(str.strip, listed))
    text = _END.join([*kept, ""])
    if text.count(_END) > len(kept) or max(map(len, kept), default=0) > MAX_ENTRY_LENGTH:
        number = next(n for n, e in enumerate(listed) if e.strip() and (_END in e or len(e) > MAX_ENTRY_LENGTH))
        raise ValueError(
            f"entry {number} of the lexicon ({listed[number]!r:.40}) must have at most "
            f"{MAX_ENTRY_LENGTH:,} characters, and no NUL"
        )
    return text


def _entry_text(entry: Any, number: int) -> str:
    tokens = entry if isinstance(entry, tuple | list) else [entry]
    if not all(isinstance(token, str) for token in tokens):
        raise ValueError(f"entry {number} of the lexicon must be a string or a tuple of them, not {entry!r:.60}")
    return " ".join(tokens)


def _words(batch: Batch) -> list[str]:
    if type(batch.rows) is not list:
        raise ValueError("a lexicon reads strings or tuples of strings, not a table")
    return batch.words("a lexicon needs", integers=True)
