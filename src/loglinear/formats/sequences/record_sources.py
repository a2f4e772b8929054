"""The named fields of JSON, a table file or a data frame, as the readers of token lists and token rows take them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from loglinear.errors import InputError, Setting
from loglinear.features.table.cells import respelt
from loglinear.formats.json_records import JSON_SUFFIXES
from loglinear.formats.rows.json_lines import read_objects
from loglinear.formats.rows.table_files import TABLE_SUFFIXES, table_batches
from loglinear.formats.sequences.document_marks import DocumentMark
from loglinear.formats.sequences.sentence import BLANK_TOKEN, Sentence, SentenceRequest
from loglinear.formats.sources import TextBlock, bad_line, read_blocks, source_name, suffix_of

UNKNOWN_TAG = "-100"  # PyTorch's losses skip this index, so data sets mark unlabelled tokens with it.


@dataclass
class RecordBatch:
    """Some records as columns, in which None is a missing value. `label_names` names the integers of some columns."""

    names: list[str]
    columns: list[list[Any]]
    places: Sequence[int | str]
    label_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    objects: list[dict[str, Any]] | None = None  # the records of JSON, each of which has its own keys
    delimiter: str | None = None
    numbers: list[int] | None = None  # of a table file's rows, which skip those that are empty

    def by_name(self, wanted: Sequence[Any] = ()) -> dict[str, list[Any]]:
        """The columns, with those that are `wanted` spelt as they were asked for."""
        table = dict(zip(respelt(self.names, wanted), self.columns, strict=True))
        if self.objects and (patchy := [name for name in wanted if None in table.get(name, ())]):
            # Each record may spell a key in its own way.
            spelt = [dict(zip(respelt(list(each), wanted), each.values(), strict=True)) for each in self.objects]
            table |= {name: [each.get(name) for each in spelt] for name in patchy}
        return table


@dataclass(slots=True, kw_only=True)
class RecordMark(DocumentMark):
    """A record whose only token is a `-DOCSTART-`."""

    record: Sentence

    @classmethod
    def of(cls, record: Sentence) -> "RecordMark":
        return cls([], [], "", record.path, record.line, 1.0, record.document, record=record)

    def written(self, facts: Sequence[str], extra: Sequence[str]) -> str:
        return self.record.remarked("", dict.fromkeys(facts), ["O"], **{name: ["1.000000"] for name in extra})


def record_batches(request: SentenceRequest, is_json: bool) -> Iterator[RecordBatch]:
    """The records of a frame or a file. `is_json` says what a file is if its name does not."""
    if request.frame is not None:
        return iter([request.frame])
    suffix = suffix_of(request.path)
    is_json = suffix not in TABLE_SUFFIXES and (is_json or suffix in JSON_SUFFIXES)
    return _json_batches(request) if is_json else file_batches(request)


def _json_batches(request: SentenceRequest) -> Iterator[RecordBatch]:
    """JSON lines as they arrive. A `.json` file may be one list, so it is read whole."""
    path, encoding = request.path, request.encoding
    blocks = (TextBlock(path, *block) for block in read_blocks(path, encoding))
    for piece in [path] if suffix_of(path) == ".json" else blocks:
        if objects := dict(read_objects(piece, encoding)):
            yield batch_of_objects(list(objects.values()), list(objects))


def batch_of_objects(objects: list[dict[str, Any]], places: Sequence[int | str]) -> RecordBatch:
    names = list(dict.fromkeys(chain.from_iterable(objects)))
    return RecordBatch(names, [[each.get(name) for each in objects] for name in names], places, objects=objects)


def file_batches(request: SentenceRequest, limit: int | None = None) -> Iterator[RecordBatch]:
    """The rows of CSV, TSV, Parquet or a workbook, with at most `limit` from each batch."""
    wanted, header = {request.label, request.sentence, *request.columns} - {None}, request.header is not False

    def known_names(row: list[str]) -> int:
        return len(wanted.intersection(respelt(row, list(map(str, wanted)))))

    counter = known_names if request.layout and request.columns and header else None
    for rows in table_batches(request.path, encoding=request.encoding, header=header, known_names=counter):
        table, numbers = rows.table.slice(0, limit), rows.numbers[:limit].tolist()
        places = numbers if rows.delimiter else list(map(rows.place, range(len(numbers))))
        columns, label_names = [each.to_pylist() for each in table.columns], _stored_label_names(rows.metadata)
        yield RecordBatch(table.column_names, columns, places, label_names, None, rows.delimiter, numbers)


def frame_batch(data: Any) -> RecordBatch:
    """A data frame, a Hugging Face `Dataset`, a dict of columns or a list of dicts."""
    label_names = {}
    if isinstance(data, list) and all(isinstance(each, dict) for each in data):
        return batch_of_objects(data, [f"row {row}" for row in range(len(data))])
    if isinstance(getattr(data, "features", None), Mapping) and hasattr(data, "to_dict"):
        label_names, data = _label_names(data.features), data.to_dict()
    elif not isinstance(data, Mapping):
        import narwhals

        if hasattr(data, "replace_schema_metadata"):
            label_names = _stored_label_names(data.schema.metadata or {})
        frame = narwhals.from_native(data, eager_only=True)
        data = {each.name: _without_nulls(each.to_list(), each.is_null().to_list()) for each in frame.iter_columns()}
    columns = [[cell.tolist() if hasattr(cell, "tolist") else cell for cell in cells] for cells in data.values()]
    if any(hasattr(cells, "features") for cells in data.values()) or len(set(map(len, columns))) != 1:
        raise ValueError("expected columns of one length; of a data set with several splits, pass one split")
    return RecordBatch(list(map(str, data)), columns, [f"row {row}" for row in range(len(columns[0]))], label_names)


def _without_nulls(cells: list[Any], are_null: list[bool]) -> list[Any]:
    return [None if is_null else cell for cell, is_null in zip(cells, are_null, strict=True)]


def _stored_label_names(metadata: Mapping[bytes, bytes]) -> dict[str, Sequence[str]]:
    """The names that Hugging Face's `datasets` keeps in the schema of an Arrow table or a Parquet file."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        return _label_names(json.loads(metadata[b"huggingface"])["info"]["features"])
    return {}


def _label_names(features: Mapping[str, Any]) -> dict[str, Sequence[str]]:
    """The names of each column that is a `ClassLabel` or a list of them, given as objects or as their JSON."""

    def part(feature: Any, name: str) -> Any:
        return feature.get(name) if isinstance(feature, Mapping) else getattr(feature, name, None)

    def names_of(feature: Any) -> Any:
        inner = feature[0] if isinstance(feature, list) else part(feature, "feature")
        return part(feature if inner is None else inner, "names")

    return {name: names for name, each in features.items() if isinstance(names := names_of(each), list)}


def column_named(name: Any, columns: Mapping[str, list[Any]], request: SentenceRequest, option: str) -> list[Any]:
    if name not in columns:
        problem = (
            f"{source_name(request.path)} has no column {name!r}; it has {', '.join(map(repr, list(columns)[:30]))}"
        )
        raise InputError(problem, "; name another with ", Setting(option))
    return columns[name]


def cell_text(cell: Any) -> str:
    """A cell as text, which is empty if it is missing. A column with gaps holds its integers as floats."""
    if isinstance(cell, float):
        return "" if cell != cell else str(int(cell) if cell.is_integer() else cell)
    return "" if cell is None else str(cell)


def token_cells(cells: list[Any]) -> list[str]:
    if set(map(type, cells)) == {str} and all(cells):
        return cells
    return [cell_text(cell) or BLANK_TOKEN for cell in cells]


class LabelReader:
    """Turns the cells of the label's column into labels, with names for integers and None for what is unknown."""

    def __init__(self, request: SentenceRequest, column: str, stored: Sequence[str]) -> None:
        self.request, self.column = request, column
        names = request.label_names or stored or request.stored_label_names
        self.names = {str(number): name for number, name in enumerate(names)}
        self.known: dict[Any, Any] = {}

    def labels(self, cells: list[Any], places: Sequence[int | str]) -> list[Any]:
        """The labels of one sentence. `places` has the place of each."""
        try:
            return list(map(self.known.__getitem__, cells))
        except (KeyError, TypeError):
            return [self._label(cell, place) for cell, place in zip(cells, places, strict=True)]

    def _label(self, cell: Any, place: int | str) -> Any:
        path, text = self.request.path, cell_text(cell)
        if isinstance(cell, list | dict):
            raise bad_line(path, place, f"a label in {self.column!r} must be a string or a number, not {text[:40]}")
        if not text and not self.request.partial:
            problem = f"a label in {self.column!r} is empty; fill it in, or read it as unknown with "
            raise bad_line(path, place, problem, Setting("partial", True))
        if self.names and text.removeprefix("-").isdecimal() and text not in (*self.names, UNKNOWN_TAG):
            problem = f"the label {text} has no name, since there are {len(self.names)}; list them all with "
            raise bad_line(path, place, problem, Setting("label_names"))
        is_unknown = text in ("", UNKNOWN_TAG)
        self.known[cell] = None if is_unknown else self.names.get(text) or self.request.labels_of([text])[0]
        return self.known[cell]
