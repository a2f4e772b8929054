"""What every reader of classification data is asked for, what it returns, and how that is written back."""

import csv
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TextIO

from loglinear.files import FilePath
from loglinear.formats.text import source_name

# What a spreadsheet would run: a leading sign, unless the cell is a plain number or just the sign.
_FORMULA = re.compile(r"(?![-+][\d.,]*(?:[eE][-+]?\d+)?\Z)\s*[-+=@]")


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

    By `kind`, `rows` is a dict of string columns (table), a list of strings (text), a list of dicts or lists
    (features) or a CSR matrix (matrix). `records` is the input as read. `columns` and `label` name a file's
    columns and its label; pass them to `read_examples` to read later files in the same way.
    """

    kind: Literal["table", "text", "features", "matrix"]
    rows: Any
    labels: list[str]
    records: list[Any]
    weights: list[float] | None = None
    columns: list[str] = field(default_factory=list)
    label: str | None = None

    def __len__(self) -> int:
        return len(self.records)

    def write(
        self,
        stream: TextIO,
        predictions: Sequence[Any],
        probabilities: Any = None,
        classes: Sequence[Any] = (),
    ) -> None:
        """Write the input's rows in order, each with its prediction and any probabilities of `classes`."""
        names = [] if probabilities is None else list(map(str, classes))
        table = [()] * len(self) if probabilities is None else probabilities
        results = (
            (record, str(prediction), dict(zip(names, (f"{p:.6g}" for p in row), strict=True)))
            for record, prediction, row in zip(self.records, predictions, table, strict=True)
        )
        self._write(stream, results, names)

    def _write(self, stream: TextIO, results: Iterator[tuple[Any, str, dict[str, str]]], classes: list[str]) -> None:
        for line, prediction, chances in results:
            stream.write("\t".join([line, prediction, *map(":".join, chances.items())]) + "\n")


def write_csv(stream: TextIO, rows: Iterable[Sequence[Any]], delimiter: str = ",") -> None:
    """Text that a spreadsheet would run gets an apostrophe before it."""
    safe = (["'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row] for row in rows)
    csv.writer(stream, delimiter=delimiter, lineterminator="\n").writerows(safe)


def _unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name


@dataclass
class CsvExamples(Examples):
    """Records are lists of cells, under `header` if there is one."""

    header: list[str] = field(default_factory=list)
    delimiter: str = ","

    def _write(self, stream: TextIO, results: Iterator[tuple[Any, str, dict[str, str]]], classes: list[str]) -> None:
        if self.header:
            added = ["prediction", *(f"p({name})" for name in classes)]
            write_csv(stream, [[*self.header, *(_unused(name, self.header) for name in added)]], self.delimiter)
        # Spreadsheets that part cells with semicolons read a decimal comma.
        point = "," if self.delimiter == ";" else "."
        rows = ([*cells, best, *(p.replace(".", point) for p in chances.values())] for cells, best, chances in results)
        write_csv(stream, rows, self.delimiter)


class JsonExamples(Examples):
    """Records are JSON objects."""

    def _write(self, stream: TextIO, results: Iterator[tuple[Any, str, dict[str, str]]], classes: list[str]) -> None:
        for record, prediction, chances in results:
            added: dict[str, Any] = {_unused("prediction", record): prediction}
            if chances:
                added[_unused("probabilities", record)] = {name: float(p) for name, p in chances.items()}
            line = json.dumps(record | added, ensure_ascii=False)
            # Half a surrogate pair is valid JSON only as an escape.
            stream.write(line.encode("utf-8", "backslashreplace").decode() + "\n")
