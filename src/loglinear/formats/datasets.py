"""Labelled files as the X, y and weights that `fit` takes."""

import itertools
import operator
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from loglinear.errors import InputError, InputWarning, Place, Setting
from loglinear.features.batch import joined_rows, take_rows, words_of
from loglinear.features.table.cells import folded
from loglinear.files import FilePath
from loglinear.formats.detection import column_of_documents
from loglinear.formats.reading import OF_CHARACTERS, Reading
from loglinear.formats.rows.label_types import spelt_type, typed_labels
from loglinear.formats.sequences.columns import ColumnError
from loglinear.formats.sequences.parallel import token_file
from loglinear.formats.sequences.sentence import Sentence
from loglinear.formats.sources import place_name
from loglinear.kernels.offsets import offsets_of
from loglinear.kernels.strings import to_bytes

SAMPLE_SIZE = 200
_SENTENCES_SEARCHED_FOR_MARKS = 2000  # A stream must say before it is read whether it has documents.


@dataclass
class Places:
    """What messages call each of `count` examples. A name is made only when it is asked for."""

    count: int
    name: Callable[[int], str]

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> str:
        return self.name(range(self.count)[index])


@dataclass
class Dataset:
    """The examples of some files. `where` names each for messages, and `words` gathers words as they are read.

    `documents` has the id of each sentence's document, or is None if the files mark no documents.
    """

    reading: Reading
    X: Any
    y: Any
    weights: Any = None
    where: Any = field(default_factory=list)
    kind: str = "sequences"  # or spans, or the kind of `Examples`
    words: set[str] = field(default_factory=set)
    documents: Any = None
    sample: list[Sentence] = field(default_factory=list)  # the first sentences, even if they are read lazily
    n_tokens: int = 0  # of the sentences that have been read

    def __len__(self) -> int:
        return len(self.y)

    @property
    def targets(self) -> Any:
        """`y` as a model is to learn it. `y` itself holds the labels as the file spells them."""
        return typed_labels(self.y, self.reading.label_type) if isinstance(self.y, Sequence) else self.y

    def take(self, chosen: np.ndarray) -> "Dataset":
        X, y, weights = (each if each is None else take_rows(each, chosen) for each in (self.X, self.y, self.weights))
        places = self.where
        where = Places(len(chosen), lambda index: places[chosen[index]])
        documents = self.documents and take_rows(self.documents, chosen)
        return replace(self, X=X, y=y, weights=weights, where=where, documents=documents)

    def folds(self, count: int, seed: int = 0) -> Iterator[tuple["Dataset", "Dataset"]]:
        """The training part and the held-out part of each of `count` random folds."""
        if not 2 <= count <= len(self):
            raise ValueError(f"the number of folds must be from 2 to the {len(self):,} examples, not {count}")
        fold_of = self._random_ranks(seed, count) % count
        return (self._split(fold_of == fold) for fold in range(count))

    def holdout(self, share: float, seed: int = 0) -> tuple["Dataset", "Dataset"]:
        """A training part, and a held-out part that has a random `share` of the examples."""
        if not 0 < share < 1 or len(self) < 2:
            raise ValueError(f"the share to hold out must be between 0 and 1, of two or more examples, not {share}")
        ranks = self._random_ranks(seed, max(round(1 / min(share, 1 - share)), 2))
        totals = np.bincount(ranks).cumsum()[:-1]
        return self._split(ranks <= np.abs(totals - round(share * len(self))).argmin())

    def _random_ranks(self, seed: int, least: int) -> np.ndarray:
        """Each example's place in a random order. A document takes one place, if that leaves at `least` so many."""
        groups = np.arange(len(self))
        if self.documents is not None:
            numbers: dict[Any, int] = {}
            own = [numbers.setdefault(each or place, len(numbers)) for place, each in enumerate(self.documents)]
            groups = np.array(own) if len(numbers) >= least else groups
        return np.random.default_rng(seed).permutation(groups.max() + 1)[groups]

    def _split(self, held: np.ndarray) -> tuple["Dataset", "Dataset"]:
        return self.take(np.flatnonzero(~held)), self.take(np.flatnonzero(held))


@contextmanager
def naming_places(
    where: Sequence[str] | Places, dev: Sequence[str] | Places = (), unlabelled: Sequence[str] | Places = ()
) -> Iterator[None]:
    """Make an error name the file and line of a training, development or unlabelled example, not its number."""
    try:
        yield
    except InputError as error:
        names = {None: where, "development": dev, "unlabelled": unlabelled}[error.data]
        if error.place is None or error.place.example >= len(names):
            raise

        def name(place: Place) -> str:
            return names[place.example] + ("" if place.token is None else f", token {place.token + 1} of the sentence")

        raise InputError(*(name(part) if isinstance(part, Place) else part for part in error.args)) from None


def word_digests(words: Iterable[str]) -> np.ndarray:
    """A checksum of each word, which is enough to tell later whether a word was among these."""
    return np.fromiter(map(zlib.crc32, map(to_bytes, words)), np.uint32)


def read_dataset(paths: Sequence[FilePath], reading: Reading, lazily: bool = False) -> Dataset:
    """Read labelled files. With `lazily`, sentences and their labels are iterators, to be read once and in step."""
    if reading.task == "classify":
        return _rows(paths, reading)
    if reading.task == "extract":
        return read_spans(paths, reading)
    dataset = Dataset(replace(reading), None, None)
    sentences = _sentences_into(paths, dataset)
    head = list(itertools.islice(sentences, _SENTENCES_SEARCHED_FOR_MARKS))
    names = ["X", "y", "weights"] + ["documents"] * any(document for *_, document in head)
    for i, copy in enumerate(itertools.tee(itertools.chain(head, sentences), len(names))):
        part = map(operator.itemgetter(i), copy)
        setattr(dataset, names[i], part if lazily else list(part))
    return dataset


def read_spans(paths: Sequence[FilePath], reading: Reading, predictions: bool = False) -> Dataset:
    """Read texts with the spans of their annotators or, with `predictions`, with those of a model."""
    from loglinear.formats.span_data import read_span_files

    layout = reading.span_layout()
    records = read_span_files(paths, reading.encoding, layout, predictions)
    texts, spans, where = ([record[i] for record in records] for i in range(3))
    return Dataset(replace(reading, text=layout.text, controls=layout.controls), texts, spans, None, where, "spans")


def read_unlabelled(paths: Sequence[FilePath], reading: Reading) -> Dataset:
    """Read the words of each sentence, with no labels and no other columns."""
    if reading.task != "tag" or reading.format == "crfsuite":
        raise ValueError(f"the {reading.format} format holds no sequences of words")
    sentences = [each for path in paths for each in reading.sentences(path, labelled=False) if each.tokens]
    X = [words_of(each.tokens) for each in sentences]
    return Dataset(reading, X, None, None, [each.where for each in sentences])


def _sentences(paths: Sequence[FilePath], reading: Reading) -> Iterator[Sentence]:
    """The files' sentences. A file that was assumed to be columns but starts badly is likely in another format."""
    if reading.format == "parallel":  # Both files of a pair may have been named.
        paths = list(dict.fromkeys(map(token_file, paths)))
    sentences = itertools.chain.from_iterable(map(reading.sentences, paths))
    if reading.format == "columns" and not reading.named and reading.width is None:
        try:
            head = list(itertools.islice(sentences, 2))
        except ColumnError as error:
            raise InputError(error, "; if the file is not in columns, name its ", Setting("format")) from None
        yield from head
    yield from sentences


def _sentences_into(paths: Sequence[FilePath], dataset: Dataset) -> Iterator[tuple[Any, Any, float, str | None]]:
    """Yield each sentence's tokens, labels, weight and document, and note its layout, words and place in `dataset`."""
    reading, first = dataset.reading, None
    for sentence in _sentences(paths, reading):
        token = sentence.tokens[0] if sentence.tokens else None
        if isinstance(token, str | tuple):
            width = 1 if isinstance(token, str) else len(token)
            first = first or (width, sentence.where)
            if width != first[0]:
                raise ValueError(f"{sentence.where}: found {width + 1} columns, but {first[1]} has {first[0] + 1}")
            reading.width = width
            if reading.format == "columns" and not reading.spaced and "\t" in sentence.text:
                reading.spaced = " " in sentence.text and " " in "".join(map("".join, sentence.tokens))
            if width > 1 and len(dataset.where) < 200 and not reading.partial:
                reading.stacked |= {each[-1] for each in sentence.tokens} <= set(sentence.labels)
            dataset.words.update(_words_in(sentence, reading))
        if len(dataset.where) < SAMPLE_SIZE:
            dataset.sample.append(sentence)
        dataset.n_tokens += len(sentence.tokens)
        dataset.where.append(sentence.where)
        yield sentence.tokens, sentence.labels, sentence.weight, sentence.document


def _words_in(sentence: Sentence, reading: Reading) -> Iterable[str]:
    if reading.format in OF_CHARACTERS:
        pairs = zip(sentence.tokens, sentence.labels, strict=True)
        return "".join([" " + token if label[0] in "BS" else token for token, label in pairs]).split()
    return words_of(sentence.tokens)


def _rows(paths: Sequence[FilePath], reading: Reading) -> Dataset:
    parts = [reading.examples(paths[0])]
    reading, is_new = replace(reading, label=parts[0].label, columns=parts[0].columns), reading.rows is None
    if is_new:
        if parts[0].kind == "table" and not reading.tabular and (name := column_of_documents(parts[0])):
            reading.text, parts[0].kind, parts[0].rows = name, "text", parts[0].rows[name][:]
        reading.rows = parts[0].layout
        reading.delimiter, reading.decimals = reading.rows.delimiter, dict(reading.rows.decimals)
    parts += map(reading.examples, paths[1:])
    if len({part.kind for part in parts}) > 1:
        raise ValueError(f"the files hold different kinds of rows: {', '.join(part.kind for part in parts)}")

    if parts[0].kind == "matrix":
        reading.width = max(part.rows.shape[1] for part in parts)
        for part in parts:
            part.rows.resize(len(part), reading.width)
    X, y = joined_rows([part.rows for part in parts]), joined_rows([part.labels for part in parts])
    weights = None if parts[0].weights is None else joined_rows([part.weights for part in parts])
    if is_new:
        _warn_of_respelt_labels(y)
        reading.label_type = spelt_type(y)
    starts = offsets_of(list(map(len, parts)))
    locators = [replace(part, rows=None, records=[]) for part in parts]  # The records need not stay in memory.

    def place(row: int) -> str:
        part = int(starts.searchsorted(row, "right")) - 1
        return locators[part].where(paths[part], row - starts[part])

    return Dataset(reading, X, y, weights, Places(len(y), place), parts[0].kind)


def _warn_of_respelt_labels(labels: list[str]) -> None:
    spellings: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        if (other := spellings.setdefault(folded(label), label)) != label:
            problem = f"{other!a} and {label!a} are two classes; if they are one, spell them alike"
            warnings.warn(InputWarning(problem), stacklevel=1)
            return


def row_name(path: FilePath, row: int, before: int = 0) -> str:
    return place_name(path, f"record {before + row + 1}")
