"""How to read a file, in whichever format. A model remembers how its training files were read."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any

from loglinear.files import FilePath
from loglinear.formats import model_inputs
from loglinear.formats.format_options import FORMAT_OPTIONS, check_format_options
from loglinear.formats.rows.examples import Examples, RowLayout
from loglinear.formats.rows.label_types import type_of_labels
from loglinear.formats.rows.number_formats import TEXT
from loglinear.formats.rows.reader import EXAMPLE_FORMATS, example_format, read_examples
from loglinear.formats.sequences.reader import SEQUENCE_FORMATS, read_sentences, sequence_format
from loglinear.formats.sequences.sentence import Sentence, TokenLayout
from loglinear.formats.sources import reader_named, source_name, suffix_of

TASKS = dict.fromkeys(SEQUENCE_FORMATS, "tag") | dict.fromkeys(EXAMPLE_FORMATS, "classify") | {"spans": "extract"}
OF_CHARACTERS = ("segmented", "slashed-characters")
_ALIASES: dict[str | None, str] = {"tsv": "csv", "conll": "columns"}
_TRANSIENT = ("encoding", "partial", "gold", "tabular", "given", "label_type", "rows", "tokens")
_COLUMN_OPTIONS = ("text", "weight", "ignore", "header", "counts")


@dataclass
class Reading:
    """The options of `read_sentences` and `read_examples`, and what the training data held."""

    format: str | None = None
    encoding: str = "utf-8"
    label: str | None = None
    columns: list[str] = field(default_factory=list)
    text: str | None = None
    weight: str | None = None
    ignore: list[str] = field(default_factory=list)
    header: bool = True
    counts: bool = False
    decimal: str | None = None
    thousands: str | None = None
    partial: bool = False
    gold: bool | None = None
    named: bool = False  # whether the user named the format, rather than the file's name suggesting it
    suffix: str | None = None  # of the training file, if known; it suggests nothing if the format was named
    tabular: bool = False  # whether the user said how to treat a table's columns, which then hold no documents
    width: int | None = None  # the input columns of a token, or the features of a sparse row
    stacked: bool = False  # whether the last input column held labels, such as another tagger's
    spaced: bool = False  # whether the cells of a token held spaces, so that TABs alone parted them
    delimiter: str | None = None  # of CSV
    decimals: dict[str, str] = field(default_factory=dict)  # each CSV column's decimal mark, as in `RowLayout`
    # These are not saved. They come from the user, from the training data as it is read, or from a model.
    given: tuple[str, ...] = ()  # the options that the user gave for this file
    label_type: str | None = None  # "int", "bool" or "text", for a classifier
    rows: RowLayout | None = None
    tokens: TokenLayout | None = None

    @classmethod
    def of_options(cls, **given: Any) -> "Reading":
        """`pins` asks for partial labels in input to predict."""
        return cls()._with_options(given)

    def _with_options(self, given: dict[str, Any]) -> "Reading":
        changes = {"partial" if name == "pins" else name: value for name, value in given.items()}
        if "decimal" in given or "thousands" in given:
            changes = {"decimal": None, "thousands": None} | changes
        return replace(self, given=tuple(given), **changes)

    def _checked(self) -> "Reading":
        reader_named(self.format or "", TASKS)
        check_format_options(self.format or "", self.given)
        if self.partial and self.gold is not None:
            raise ValueError("--gold and --no-gold do not apply with --pins, which needs a label for every token")
        return self

    @property
    def task(self) -> str:
        """ "tag", "classify" or "extract"."""
        return reader_named(self.format or "columns", TASKS)

    def for_training(self, path: FilePath, classifier: bool | None = None) -> "Reading":
        """With the format settled. `classifier` says whether the model is one, if that has been chosen."""
        from loglinear.formats.span_data import is_span_data

        format = _ALIASES.get(self.format, self.format)
        suggested = example_format(path)
        if format is None and not classifier and suggested == "jsonl" and is_span_data(path, self.encoding):
            format = "spans"
        if classifier is None:
            has_names = self.text or self.weight or self.ignore or (self.label or "0").strip("-0123456789")
            has_marks = self.decimal or self.thousands
            classifier = suggested is not None and (suffix_of(path) != ".tsv" or bool(has_names or has_marks))
        if format is None and classifier and suggested is None:
            raise ValueError(f"name the format of {source_name(path)} with --format: {', '.join(EXAMPLE_FORMATS)}")
        format = format or (suggested if classifier else sequence_format(path))
        return replace(self, format=format, named=bool(self.format), suffix=suffix_of(path))._checked()

    @classmethod
    def for_model(cls, model: Any, path: FilePath, **given: Any) -> "Reading":
        """As the model's training data was read, unless the `given` options or the file's name differ."""
        saved = model.record.reading or {"format": model_inputs.natural_format(model)}
        known = {each.name for each in fields(cls)}
        reading = cls(**{name: value for name, value in saved.items() if name in known and name not in _TRANSIENT})
        task = reading.task
        documents = task == "classify" and model_inputs.row_kind(model) == "text"
        format = given.get("format") or reading._later_format(path, documents, "text" in given)
        format = _ALIASES.get(format, format)
        if format != reading.format:
            reading = cls(format, width=reading.width if task == "classify" else None)
            if reading.task != task:
                raise ValueError(f"the model is one to {task}, and the {format} format holds data to {reading.task}")
        if format == "libsvm":
            reading.width = model.features.column_count
        # Release 0.2.0 saved some options that the format ignored.
        unused = {name: getattr(cls(), name) for name in _COLUMN_OPTIONS if name not in FORMAT_OPTIONS[format or ""]}
        reading = replace(reading, **unused)._with_options(given)
        reading = replace(reading, format=format)._checked()
        if task == "tag":
            width = reading.width or model_inputs.token_width(model)[0]
            return replace(reading, tokens=TokenLayout(width, reading.spaced, set(map(str, model.labels))))
        if task == "classify":
            return replace(reading, rows=reading._row_layout(model), label_type=type_of_labels(model.labels))
        return reading

    def _row_layout(self, model: Any) -> RowLayout:
        kind, columns = model_inputs.row_kind(model), model_inputs.table_columns(model)
        if kind == "table" and "text" in self.given:
            raise ValueError("--text does not apply to this model, which reads a table and not documents")
        decimals = {name: TEXT for name, has_numbers in columns.items() if not has_numbers} | self.decimals
        # A model that was fitted to an array reads its columns by position, whatever a file calls them.
        inputs = [] if all(map(str.isdigit, columns)) else list(columns)
        shared = model_inputs.labels_that_are_features(model) if self.format == "events" else []
        return RowLayout(kind, self.delimiter, decimals, inputs, shared)

    def _later_format(self, path: FilePath, documents: bool, names_text: bool) -> str | None:
        """The format of a file for a model whose training data was read in this way."""
        suffix = suffix_of(path)
        if self.task == "classify":
            suggested = example_format(path)
            if "folders" in (self.format, suggested):
                return suggested or ("text" if documents else self.format)
            is_alike = self.suffix in (None, suffix) or suffix == ".tsv"
            overruled = self.named and is_alike and (self.columns or not names_text)
            return self.format if overruled else suggested or self.format
        by_name = suffix == ".conllu" or (self.format == "conllu" and not self.named)
        return sequence_format(path) if self.task == "tag" and path != "-" and by_name else self.format

    def state(self) -> dict[str, Any]:
        """What a model keeps. Each file has its own encoding."""
        return {name: value for name, value in vars(self).items() if name not in _TRANSIENT}

    def sentences(self, path: FilePath, labelled: bool = True) -> Iterator[Sentence]:
        # A label that comes last needs no telling apart: a model reads only its own columns.
        width = self.width if self.label is not None and self.format == "columns" else None
        options: dict[str, Any] = {
            name: getattr(self, name) for name in ("encoding", "label", "columns", "partial", "gold")
        }
        return read_sentences(path, self.format, labelled=labelled, n_columns=width, layout=self.tokens, **options)

    def examples(self, path: FilePath, labelled: bool = True, classes: Any = ()) -> Examples:
        names = (
            "encoding",
            "label",
            "text",
            "weight",
            "ignore",
            "header",
            "counts",
            "columns",
            "decimal",
            "thousands",
            "gold",
        )
        options: dict[str, Any] = {name: getattr(self, name) for name in names} | {"layout": self.rows}
        found = read_examples(path, self.format, labelled=labelled, classes=classes, n_features=self.width, **options)
        if self.rows and self.rows.kind == "text" and found.kind == "table":
            if len(found.rows) > 1:
                choices = ", ".join(map(repr, list(found.rows)[:30]))
                raise ValueError(f"{source_name(path)}: name the column of documents with --text; it has {choices}")
            found.kind, (found.rows,) = "text", found.rows.values()
        return found
