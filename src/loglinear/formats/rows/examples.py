"""What every reader of classification data is asked for, what it returns, and how that is written back."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, TextIO

import numpy as np

from loglinear.features.batch import take_rows
from loglinear.features.table.cells import respelt
from loglinear.files import FilePath
from loglinear.formats.sources import place_name, source_name
from loglinear.formats.writing import json_line, unused_name, write_csv, write_csv_columns

_CELLS_AT_ONCE = 1 << 14

Columns = Sequence[Sequence[str]]


@dataclass(frozen=True)
class RowLayout:
    """What was decided from the whole of a training file, for later files to obey. None is not known.

    `decimals` has the decimal mark of each CSV column of numbers, and "" for each column of text. `inputs` names
    the columns that a model reads, and `shared_names` its labels that are also the names of features.
    """

    kind: str | None = None
    delimiter: str | None = None
    decimals: Mapping[str, str] = field(default_factory=dict)
    inputs: Sequence[str] = ()
    shared_names: Collection[str] = ()


@dataclass(frozen=True)
class ExampleRequest:
    """The arguments of `read_examples`."""

    path: FilePath
    encoding: str
    labelled: bool
    label: str | None
    text: str | None
    weight: str | None
    ignore: Collection[str]
    header: bool
    counts: bool
    columns: Sequence[str]
    classes: Collection[Any]
    n_features: int | None
    decimal: str | None
    thousands: str | None
    gold: bool | None
    layout: RowLayout | None  # None for training data, from which it is decided

    def respelt(self, names: Sequence[str]) -> list[str]:
        """A file's columns, with those that were asked for spelt as they were asked for."""
        return respelt(names, self.wanted)

    @property
    def wanted(self) -> set[str | None]:
        inputs = self.layout.inputs if self.layout else ()
        return {*self.columns, *inputs, self.label, self.text, self.weight, *self.ignore}

    @property
    def kind(self) -> str | None:
        return self.layout.kind if self.layout else None

    def input_columns(self, names: Sequence[str], label: str | None) -> list[str]:
        """Which of a file's named columns are input, once sure that those asked for are there."""
        needed = [self.text]
        if self.labelled:
            needed += [label, self.weight, *(() if self.columns else self.ignore)]
        for name in needed:
            if name is not None and name not in names:
                shown = ", ".join(map(repr, names[:30]))
                raise ValueError(f"{source_name(self.path)} has no column {name!r}; it has {shown}")
        others = {label, self.weight, *self.ignore}
        inputs = [name for name in self.columns or names if name not in others and self.text in (None, name)]
        if not inputs:
            raise ValueError(f"{source_name(self.path)} has no input column beside the label {label!r}")
        return inputs


@dataclass
class Examples:
    """Rows to classify. `labels` is empty unless they were asked for.

    By `kind`, `rows` is a dict with a sequence of strings for each column (table), a list of strings (text), a list
    of dicts or lists (features) or a CSR matrix (matrix). `records` is the input as read. `columns` and `label` name a
    file's columns and its label; pass them and `layout` to `read_examples` to read later files in the same way.
    """

    kind: Literal["table", "text", "features", "matrix"]
    rows: Any
    labels: list[str]
    records: list[Any]
    weights: list[float] | None = None
    columns: list[str] = field(default_factory=list)
    label: str | None = None
    # Given a row's position, its line or other words for its place in the file.
    place: Callable[[int], int | str] | None = field(default=None, kw_only=True, compare=False, repr=False)

    def __len__(self) -> int:
        return len(self.records)

    def where(self, path: FilePath, row: int, before: int = 0) -> str:
        """What messages call a row of the file `path`, in which `before` rows came before these."""
        return place_name(path, self.place(row) if self.place else f"record {before + row + 1}")

    def in_order(self, order: Sequence[int]) -> Self:
        """A copy that writes these records, in this order."""
        return replace(self, records=[self.records[row] for row in order])

    @property
    def layout(self) -> RowLayout:
        return RowLayout(self.kind)

    def write(
        self, stream: TextIO, predictions: Sequence[Any], probabilities: Any = None, classes: Sequence[Any] = ()
    ) -> None:
        """Write the input's rows in order, each with its prediction and any probabilities of `classes`."""
        names = [] if probabilities is None else list(map(str, classes))
        table = np.empty((len(self), 0)) if probabilities is None else np.asarray(probabilities)
        if len(predictions) != len(self) or (len(self) and table.shape != (len(self), len(names))):
            raise ValueError(f"expected a prediction, and any probabilities, for each of the {len(self):,} rows")
        self._write_header(stream, names)
        step = _CELLS_AT_ONCE // (len(self.columns) + len(names) + 1) + 1
        for rows in (slice(first, first + step) for first in range(0, len(self), step)):
            chances = [("%.6g " * len(column) % tuple(column)).split() for column in table[rows].T.tolist()]
            self._write(stream, rows, list(map(str, predictions[rows])), names, chances)

    def _write_header(self, stream: TextIO, classes: list[str]) -> None:
        pass

    def _write(self, stream: TextIO, rows: slice, best: list[str], classes: list[str], chances: Columns) -> None:
        named = (map(f"{name}:".__add__, column) for name, column in zip(classes, chances, strict=True))
        stream.write("\n".join(map("\t".join, zip(self.records[rows], best, *named, strict=True))) + "\n")


@dataclass
class CsvExamples(Examples):
    """Rows that are written back as CSV. `records` holds each column's cells, under `header` if there is one."""

    header: list[str] = field(default_factory=list)
    delimiter: str = ","
    decimals: Mapping[str, str] = field(default_factory=dict)

    @property
    def layout(self) -> RowLayout:
        return RowLayout(self.kind, self.delimiter, self.decimals)

    def __len__(self) -> int:
        return len(self.records[0])

    def in_order(self, order: Sequence[int]) -> Self:
        return replace(self, records=[take_rows(column, np.asarray(order)) for column in self.records])

    def _write_header(self, stream: TextIO, classes: list[str]) -> None:
        if self.header:
            added = ["prediction", *(f"p({name})" for name in classes)]
            write_csv(stream, [[*self.header, *(unused_name(name, self.header) for name in added)]], self.delimiter)

    def _write(self, stream: TextIO, rows: slice, best: list[str], classes: list[str], chances: Columns) -> None:
        if self.delimiter == ";":  # Spreadsheets that part cells so read a decimal comma.
            chances = [[p.replace(".", ",") for p in column] for column in chances]
        write_csv_columns(stream, [*(column[rows] for column in self.records), best, *chances], self.delimiter)


class JsonExamples(Examples):
    """Rows whose records are JSON objects, and are written back as JSON lines."""

    def _write(self, stream: TextIO, rows: slice, best: list[str], classes: list[str], chances: Columns) -> None:
        lines = []
        for record, prediction, *row in zip(self.records[rows], best, *chances, strict=True):
            added: dict[str, Any] = {unused_name("prediction", record): prediction}
            if row:
                added[unused_name("probabilities", record)] = dict(zip(classes, map(float, row), strict=True))
            lines.append(json_line(record | added))
        stream.write("".join(lines))
