"""How to read a file, in whichever format. A model remembers how its training files were read."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from loglinear.files import FilePath
from loglinear.formats.classification import EXAMPLE_FORMATS, example_format, read_examples
from loglinear.formats.examples import Examples
from loglinear.formats.sentence import Sentence
from loglinear.formats.sequences import SEQUENCE_FORMATS, read_sentences, sequence_format
from loglinear.formats.text import reader_named, source_name, suffix_of

TASKS = dict.fromkeys(SEQUENCE_FORMATS, "tag") | dict.fromkeys(EXAMPLE_FORMATS, "classify") | {"spans": "extract"}
OF_CHARACTERS = ("segmented", "slashed-characters")
_ALIASES: dict[str | None, str] = {"tsv": "csv", "conll": "columns"}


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
    partial: bool = False
    named: bool = False  # whether the user named the format, rather than the file's name suggesting it
    suffix: str | None = None  # of the training file, if known; it suggests nothing if the format was named
    documents: bool | None = None  # whether rows are to be documents; None until a model or the data has shown
    tabular: bool = False  # whether the user said how to treat a table's columns, which then hold no documents
    width: int | None = None  # the input columns of a token, or the features of a sparse row
    stacked: bool = False  # whether the last input column held labels, such as another tagger's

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
            classifier = suggested is not None and (suffix_of(path) != ".tsv" or bool(has_names))
        if format is None and classifier and suggested is None:
            raise ValueError(f"name the format of {source_name(path)} with --format: {', '.join(EXAMPLE_FORMATS)}")
        format = format or (suggested if classifier else sequence_format(path))
        return replace(self, format=format, named=bool(self.format), suffix=suffix_of(path))

    @classmethod
    def for_model(cls, model: Any, path: FilePath, **given: Any) -> "Reading":
        """As the model's training data was read, unless the `given` options or the file's name differ."""
        saved = model.record.get("reading") or {"format": _natural_format(model)}
        known = {each.name for each in fields(cls)}
        reading = cls(**{name: value for name, value in saved.items() if name in known})
        task, documents = reading.task, getattr(getattr(model, "features", None), "kind", "") == "text"
        format = given.pop("format", None) or reading._later_format(path, documents, "text" in given)
        format = _ALIASES.get(format, format)
        if format != reading.format:
            reading = cls(format, width=reading.width if task == "classify" else None)
            if reading.task != task:
                raise ValueError(f"the model is one to {task}, and the {format} format holds data to {reading.task}")
        if format == "libsvm":
            reading.width = model.features.column_count
        return replace(reading, documents=documents, **given)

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
        transient = "encoding", "partial", "documents", "tabular"
        return {name: value for name, value in asdict(self).items() if name not in transient}

    def sentences(self, path: FilePath, labelled: bool = True) -> Iterator[Sentence]:
        # A label that comes last needs no telling apart: a model reads only its own columns.
        width = self.width if self.label is not None and self.format == "columns" else None
        options: dict[str, Any] = {name: getattr(self, name) for name in ("encoding", "label", "columns", "partial")}
        return read_sentences(path, self.format, labelled=labelled, n_columns=width, **options)

    def examples(self, path: FilePath, labelled: bool = True, classes: Any = ()) -> Examples:
        names = "encoding", "label", "text", "weight", "ignore", "header", "counts", "columns"
        options: dict[str, Any] = {name: getattr(self, name) for name in names}
        found = read_examples(path, self.format, labelled=labelled, classes=classes, n_features=self.width, **options)
        if self.documents and found.kind == "table":
            if len(found.rows) > 1:
                choices = ", ".join(map(repr, list(found.rows)[:30]))
                raise ValueError(f"{source_name(path)}: name the column of documents with --text; it has {choices}")
            found.kind, (found.rows,) = "text", found.rows.values()
        return found


def _natural_format(model: Any) -> str:
    """For a model that Python or another tool made."""
    if model.kind == "extractor":
        return "spans"
    kind = getattr(model.features, "parts", [model.features])[0].kind
    if model.kind != "classifier":
        if model.record.get("parameters", {}).get("features") == "characters" and "" in model.span_rules.types:
            return "segmented"
        return "crfsuite" if kind == "items" else "columns"
    if kind == "matrix":
        return "csv" if model.features.columns else "libsvm"
    return {"table": "csv", "text": "text"}.get(kind, "events")
