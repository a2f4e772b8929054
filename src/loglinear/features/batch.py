"""A batch of the user's input, flattened into rows, that can still say where each row came from."""

import itertools
import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from loglinear.errors import InputError, Place
from loglinear.features.documents import DocumentIds, ends_of_documents
from loglinear.features.table.text_column import TextColumn
from loglinear.features.word_types import WordTypes
from loglinear.kernels.offsets import split

_PLAIN_SEQUENCES = frozenset({list, tuple})
_COLUMNS = tuple, list, np.ndarray
_TABLE_COLUMNS = list, np.ndarray, TextColumn


class Batch(NamedTuple):
    """The tokens of some sequences in one list, or, with no `starts`, the rows given to a classifier."""

    rows: Any
    starts: np.ndarray | None = None  # sequence s is rows[starts[s] : starts[s + 1]]
    first: int = 0  # the number of sequences or rows that came before
    kept: np.ndarray | None = None  # each row's original position, if some rows were left out
    documents: np.ndarray | None = None  # the number of each sequence's document; None if each stands alone
    types: WordTypes | None = None  # the result of `word_types`, where several kinds of features share it
    encoded: Any = None  # the batch's `Encoded`, where training has that but no longer has the rows

    @classmethod
    def of_sequences(cls, sequences: list[Any], first: int = 0, name: str = "X", documents: Any = None) -> Self:
        if not _PLAIN_SEQUENCES.issuperset(map(type, sequences)):
            sequences = [as_sequence(each, number, name) for number, each in enumerate(sequences, first)]
        if len(sequences) == 1:
            return cls(list(sequences[0]), np.array((0, len(sequences[0]))), first, None, documents)
        starts = np.fromiter(itertools.accumulate(map(len, sequences), initial=0), np.int64, len(sequences) + 1)
        return cls(list(itertools.chain.from_iterable(sequences)), starts, first, None, documents)

    @classmethod
    def of_rows(cls, X: Any, first: int = 0) -> Self:
        """A batch of a classifier's input. An array, sparse matrix, data frame or dict of columns is not copied."""
        if len(getattr(X, "shape", ())) == 2:
            return cls(X, None, first)
        if isinstance(X, Mapping) and X and all(isinstance(column, _TABLE_COLUMNS) for column in X.values()):
            return cls(X, None, first)
        if not isinstance(X, Iterable) and hasattr(X, "__array__"):
            return cls.of_rows(np.asarray(X), first)
        if isinstance(X, str | bytes | Mapping) or not isinstance(X, Iterable):
            raise InputError(f"X must hold rows, but is {X!r:.60}; for a single row, pass [X]")
        return cls(X if type(X) is list else list(X), None, first)

    @property
    def size(self) -> int:
        rows = self.rows
        if type(rows) is list:
            return len(rows)
        return rows.shape[0] if hasattr(rows, "shape") else len(next(iter(rows.values())))

    def bounds(self) -> np.ndarray:
        """The offsets of the sequences. Each of a classifier's rows counts as a sequence of its own."""
        return np.arange(self.size + 1) if self.starts is None else self.starts

    def sequences(self) -> list[Any]:
        return split(self.rows, self.bounds())

    def halves(self) -> list["Batch"]:
        """The sequences in two batches, or an empty list if they cannot be cut without parting a document."""
        starts, documents = self.bounds(), self.documents
        cuts = np.arange(1, len(starts) - 1) if documents is None else ends_of_documents(documents)[:-1]
        if not len(cuts) or self.encoded:
            return []
        return [
            Batch(
                self.rows[starts[a] : starts[b]],
                starts[a : b + 1] - starts[a],
                self.first + a,
                documents=None if documents is None else documents[a:b],
            )
            for a, b in itertools.pairwise((0, int(cuts[len(cuts) // 2]), len(starts) - 1))
        ]

    def words(self, need: str, integers: bool = False) -> list[str]:
        """The word of each token, which must be a string or, if `integers` is true, an integer.

        The error for any other token says `need`, such as "a lexicon needs", to name what asked for the words.
        """
        words = words_of(self.rows)
        if set(map(type, words)) <= {str}:
            return words
        for row, word in enumerate(words):
            if not isinstance(word, str | numbers.Integral if integers else str):
                raise InputError(self.where(row), f": {need} strings or tuples of them, not {word!r:.60}")
        return list(map(cell_string, words))

    def word_types(self, need: str) -> WordTypes:
        """The distinct words, and which of them each token is. `need` is as for `words`."""
        return self.types or WordTypes.of(self.words(need, integers=True), self.bounds())

    def where(self, row: int) -> Place:
        """The place of a row in the user's input, for an `InputError`."""
        if self.starts is None:
            return Place(self.first + int(row if self.kept is None else self.kept[row]), unit="row")
        sequence = int(np.searchsorted(self.starts, row, "right")) - 1
        return Place(self.first + sequence, int(row - self.starts[sequence]))


def words_of(tokens: Iterable[Any]) -> list[Any]:
    """The word of each token: its first column if it has columns, and otherwise the token itself.

    >>> words_of([("Ana", "NNP"), "ran"])
    ['Ana', 'ran']
    """
    return [token[0] if isinstance(token, _COLUMNS) and len(token) else token for token in tokens]


def cell_string(cell: Any) -> str:
    """A string or an integer as a built-in string. `str` would spell a member of an enumeration by its name."""
    if isinstance(cell, str):
        return str.__str__(cell)
    return str(int(cell) if isinstance(cell, int) and not isinstance(cell, bool) else cell)


def as_sequence(sequence: Any, number: int, name: str) -> Any:
    """One sequence of X or y as a list or an array."""
    if type(sequence) in _PLAIN_SEQUENCES or (isinstance(sequence, np.ndarray) and sequence.ndim == 2):
        return sequence
    if isinstance(sequence, str | bytes | Mapping) or not isinstance(sequence, Iterable):
        unit = "labels" if name == "y" else "tokens"
        problem = f" is {sequence!r:.60}; for a single sequence, pass [{name}]"
        raise InputError(f"{name} must hold sequences of {unit}, but ", Place(number), problem)
    if hasattr(sequence, "columns"):
        raise InputError(Place(number), f" of {name} is a table; give its rows, as tuples or as dicts")
    return sequence.tolist() if isinstance(sequence, np.ndarray) else list(sequence)


def batches(sequences: Iterable[Any], tokens: int, documents: Iterable[Any] | None = None) -> Iterator[Batch]:
    """Yield batches of whole sequences, of about `tokens` tokens each, without reading any further ahead.

    With `documents`, which has an id for each sequence, a batch holds whole documents.
    """
    if isinstance(sequences, str | bytes | Mapping) or not isinstance(sequences, Iterable):
        raise InputError(f"X must hold sequences of tokens, but is {sequences!r:.60}")
    ids = None if documents is None else DocumentIds(documents, sequences)
    held: list[Any] = []
    size = first = 0
    for sequence in sequences:
        if type(sequence) is not list:
            sequence = as_sequence(sequence, first + len(held), "X")
        held.append(sequence)
        size += len(sequence) + 1
        if (ids is None or ids.advance()) and size >= tokens:
            yield Batch.of_sequences(held, first, documents=ids and ids.take())
            first += len(held)
            held, size = [], 0
    if ids:
        ids.check_exhausted()
    if held:
        yield Batch.of_sequences(held, first, documents=ids and ids.take())


def take_rows(rows: Any, chosen: np.ndarray) -> Any:
    """Some rows of a list, an array, a sparse matrix, a data frame or a dict of columns."""
    if hasattr(rows, "tocsr"):
        return rows.tocsr()[chosen]
    if isinstance(rows, TextColumn):
        return rows.take(chosen)
    if isinstance(rows, Mapping):
        return {name: take_rows(column, chosen) for name, column in rows.items()}
    if hasattr(rows, "columns"):
        import narwhals

        return narwhals.from_native(rows, eager_only=True)[chosen].to_native()
    return [rows[row] for row in chosen.tolist()] if isinstance(rows, list) else np.asarray(rows)[chosen]


def joined_rows(parts: list[Any]) -> Any:
    """The rows of all the parts, one part after another. The parts are of one type that `take_rows` accepts."""
    if hasattr(parts[0], "tocsr"):
        from scipy import sparse

        return sparse.vstack(parts, format="csr")
    if isinstance(parts[0], Mapping):
        return {name: joined_rows([part[name] for part in parts]) for name in parts[0]}
    if hasattr(parts[0], "columns"):
        import narwhals

        return narwhals.concat([narwhals.from_native(part, eager_only=True) for part in parts]).to_native()
    if all(isinstance(part, TextColumn) for part in parts):
        return TextColumn.concatenated(parts)
    return (
        list(itertools.chain.from_iterable(parts)) if isinstance(parts[0], list | TextColumn) else np.concatenate(parts)
    )
