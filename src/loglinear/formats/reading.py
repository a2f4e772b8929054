"""How to read a file, in whichever format. A model remembers how its training files were read."""

from collections.abc import Iterator, Mapping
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
    width: int | None = None  # the input columns of a token, or the features of a sparse row
    stacked: bool = False  # whether the last input column held labels, such as another tagger's

    @property
    def task(self) -> str:
        """ "tag", "classify" or "extract"."""
        return reader_named(self.format or "columns", TASKS)

    def for_training(self, path: FilePath, classifier: bool | None = None) -> "Reading":
        """With the format settled. `classifier` says whether the model is one, if that has been chosen."""
        from loglinear.formats.span_data import is_span_data

        format = {"tsv": "csv", "conll": "columns"}.get(self.format or "", self.format)
        suggested = example_format(path)
        if format is None and not classifier and suggested == "jsonl" and is_span_data(path, self.encoding):
            format = "spans"
        if classifier is None:
            has_names = self.text or self.weight or self.ignore or (self.label or "0").strip("-0123456789")
            classifier = suggested is not None and (suffix_of(path) != ".tsv" or bool(has_names))
        if format is None and classifier and suggested is None:
            raise ValueError(f"name the format of {source_name(path)} with --format: {', '.join(EXAMPLE_FORMATS)}")
        return replace(
            self,
            format=format or (suggested if classifier else sequence_format(path)),
            named=bool(self.format),
        )

    @classmethod
    def for_model(cls, model: Any, path: FilePath, **given: Any) -> "Reading":
        """As the model's training data was read, unless the `given` options or the file's name differ."""
        saved = model.record.get("reading") or {"format": _natural_format(model)}
        known = {each.name for each in fields(cls)}
        reading = cls(**{name: value for name, value in saved.items() if name in known})
        format = reading.format
        if reading.task == "classify":
            usual = "text" if format == "folders" and getattr(model.features, "kind", "") == "text" else format
            kept = reading.named and format != "folders" and (reading.columns or "text" not in given)
            format = format if kept else example_format(path) or usual
        elif (
            reading.task == "tag"
            and path != "-"
            and (suffix_of(path) == ".conllu" or (format == "conllu" and not reading.named))
        ):
            format = sequence_format(path)
        format = {"tsv": "csv", "conll": "columns"}.get(given.get("format", ""), given.pop("format", format))
        if format != reading.format:
            task, reading = (
                reading.task,
                cls(format, width=reading.width if reading.task == "classify" else None),
            )
            if reading.task != task:
                raise ValueError(f"the model is one to {task}, and the {format} format holds data to {reading.task}")
        if format == "libsvm":
            reading.width = model.features.column_count
        return replace(reading, **given)

    def state(self) -> dict[str, Any]:
        """What a model keeps. Each file has its own encoding."""
        return {name: value for name, value in asdict(self).items() if name not in ("encoding", "partial")}

    def sentences(self, path: FilePath, labelled: bool = True) -> Iterator[Sentence]:
        # A label that comes last needs no telling apart: a model reads only its own columns.
        width = self.width if self.label is not None and self.format == "columns" else None
        options = {"label": self.label, "columns": self.columns, "partial": self.partial, "n_columns": width}
        return read_sentences(path, self.format, encoding=self.encoding, labelled=labelled, **options)  # type: ignore[arg-type]

    def examples(self, path: FilePath, labelled: bool = True, classes: Any = ()) -> Examples:
        options: Mapping[str, Any] = {
            name: getattr(self, name)
            for name in ("encoding", "label", "text", "weight", "ignore", "header", "counts", "columns")
        }
        return read_examples(path, self.format, labelled=labelled, classes=classes, n_features=self.width, **options)


def _natural_format(model: Any) -> str:
    """For a model that Python or another tool made."""
    if model.kind == "extractor":
        return "spans"
    kind = getattr(model.features, "parts", [model.features])[0].kind
    if model.kind != "classifier":
        is_segmenter = (
            model.record.get("parameters", {}).get("features") == "characters" and "" in model.span_rules.types
        )
        return "segmented" if is_segmenter else "crfsuite" if kind == "items" else "columns"
    if kind == "matrix":
        return "csv" if model.features.columns else "libsvm"
    return {"table": "csv", "text": "text"}.get(kind, "events")
