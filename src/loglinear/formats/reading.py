"""How to read a file, in whichever format. A model remembers how its training files were read."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from loglinear.errors import InputError, Setting
from loglinear.files import FilePath
from loglinear.formats.format_options import FORMAT_OPTIONS
from loglinear.formats.rows.examples import ExampleRequest, Examples, RowLayout
from loglinear.formats.rows.reader import EXAMPLE_FORMATS, example_batches, read_examples
from loglinear.formats.sequences.reader import SEQUENCE_FORMATS, each_sentence, sentence_batches
from loglinear.formats.sequences.sentence import Sentence, SentenceRequest, TokenLayout
from loglinear.formats.sources import reader_named, source_name
from loglinear.formats.spans.records import SpanLayout

TASKS = dict.fromkeys(SEQUENCE_FORMATS, "tag") | dict.fromkeys(EXAMPLE_FORMATS, "classify") | {"spans": "extract"}
OF_CHARACTERS = ("segmented", "slashed-characters")
_OF_EXAMPLES = ("encoding", "columns", "counts", "gold", *FORMAT_OPTIONS["csv"])
_OF_SENTENCES = (
    *("label", "columns", "ignore", "sentence", "label_names", "partial", "gold"),
    *("file_width", "quoted", "stored_label_names"),
)
_TRANSIENT = ("encoding", "partial", "gold", "tabular", "given", "label_type", "rows", "tokens", "force")


@dataclass
class Reading:
    """The options of `read_sentences` and `read_examples`, and what the training data held."""

    format: str
    encoding: str = "utf-8"
    label: str | None = None
    columns: list[str] = field(default_factory=list)
    text: str | None = None
    weight: str | None = None
    ignore: list[str] = field(default_factory=list)
    header: bool = True
    sentence: str | None = None
    label_names: list[str] = field(default_factory=list)
    counts: bool = False
    decimal: str | None = None
    thousands: str | None = None
    partial: bool = False
    gold: bool | None = None
    named: bool = False  # whether the user named the format, rather than the file's name suggesting it
    suffix: str | None = None  # of the training file, if known; it suggests nothing if the format was named
    tabular: bool = False  # whether the user said how to treat a table's columns, which then hold no documents
    width: int | None = None  # the input columns of a token, or the features of a sparse row
    file_width: int | None = None  # all the columns of a column file, if only some of them were chosen
    heading: list[str] = field(default_factory=list)  # the names in a column file's header
    quoted: bool = False  # whether a column file had its cells in quotes
    stored_label_names: list[str] = field(default_factory=list)  # those that the training file's metadata gave
    stacked: bool = False  # whether the last input column held labels, such as another tagger's
    spaced: bool = False  # whether the cells of a token held spaces, so that TABs alone parted them
    delimiter: str | None = None  # of CSV
    decimals: dict[str, str] = field(default_factory=dict)  # each CSV column's decimal mark, as in `RowLayout`
    offsets: str | None = None  # the unit of spans, if the user gave one
    controls: list[str] = field(default_factory=list)  # as in `SpanLayout`
    # These are not saved. They come from the user, from the training data as it is read, or from a model.
    given: tuple[str, ...] = ()  # the options that the user gave for this file
    force: bool = False
    label_type: str | None = None  # "int", "bool" or "text", for a classifier
    rows: RowLayout | None = None
    tokens: TokenLayout | None = None

    @property
    def task(self) -> str:
        """What the format holds data for: "tag", "classify" or "extract"."""
        return reader_named(self.format, TASKS)

    def state(self) -> dict[str, Any]:
        """The fields that a model saves. The encoding is not among them, since each file has its own."""
        return {name: value for name, value in vars(self).items() if name not in _TRANSIENT}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        known = {each.name for each in fields(cls)}.difference(_TRANSIENT)
        if state["format"] == "columns" and "file_width" not in state:  # Release 0.2.0 saved these but ignored them.
            known -= {"columns", "ignore", "header"}
        return cls(**{name: value for name, value in state.items() if name in known})

    def span_layout(self) -> SpanLayout:
        """How to read spans. The training file's key of the text is used where a record has it."""
        return SpanLayout(self.text, "text" in self.given, self.offsets, self.controls)

    def sentences(self, path: FilePath, labelled: bool = True) -> Iterator[Sentence]:
        """The sentences of a file, one at a time."""
        return each_sentence(self.format, self._sentence_request(path, labelled))

    def sentence_batches(self, path: FilePath, labelled: bool) -> Iterator[list[Sentence]]:
        """The sentences of a file, in batches of those that have arrived whole."""
        return sentence_batches(self.format, self._sentence_request(path, labelled))

    def _sentence_request(self, path: FilePath, labelled: bool) -> SentenceRequest:
        """The request for a file. What a training file's reader finds out is kept here, for the files after it."""
        # A label that comes last needs no telling apart: a model reads only its own columns.
        width = self.width if self.label is not None and self.format == "columns" else None
        layout = self.tokens or (None if labelled else TokenLayout(width))
        header = self.header if "header" in self.given or self.format != "columns" else None
        options: dict[str, Any] = {name: getattr(self, name) for name in _OF_SENTENCES}
        options["heading"] = self.heading if self.header else []
        if not self.tokens:
            options["remember"] = vars(self).update
        return SentenceRequest(path, self.encoding, labelled, n_columns=width, layout=layout, header=header, **options)

    def examples(self, path: FilePath, labelled: bool = True, classes: Any = ()) -> Examples:
        """The rows of a file. `classes` are a model's labels, by which a line that starts with one is told."""
        found = read_examples(path, self.format, labelled=labelled, classes=classes, **self._example_options())
        return self._as_the_model_takes(found, path)

    def example_batches(self, path: FilePath, classes: Any) -> Iterator[Examples]:
        """The rows that a model with these `classes` is to label, in batches of those that have arrived."""
        request = ExampleRequest(path, labelled=False, classes=classes, **self._example_options())
        return (self._as_the_model_takes(found, path) for found in example_batches(self.format, request))

    def _example_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _OF_EXAMPLES} | {"layout": self.rows, "n_features": self.width}

    def _as_the_model_takes(self, found: Examples, path: FilePath) -> Examples:
        if self.rows and self.rows.kind == "text" and found.kind == "table":
            if len(found.rows) > 1:
                choices = ", ".join(map(repr, list(found.rows)[:30]))
                problem = f"{source_name(path)}: name the column of documents with "
                raise InputError(problem, Setting("text"), f"; it has {choices}")
            found.kind, found.rows = "text", next(iter(found.rows.values()))[:]
        return found
