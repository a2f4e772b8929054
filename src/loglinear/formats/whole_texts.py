"""Documents for an extractor that are not lines or JSON: whole files, and the cells of a table's column."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from loglinear.errors import Setting
from loglinear.files import FilePath
from loglinear.formats.rows.documents import files_in
from loglinear.formats.rows.table_files import table_batches
from loglinear.formats.sources import bad_line, read_blocks
from loglinear.formats.spans.brat import exact_text
from loglinear.formats.spans.records import SpanLayout
from loglinear.formats.writing import unused_name

Document = tuple[int | str, str, dict[str, Any]]  # its place, its text and its other fields


def file_documents(path: FilePath, encoding: str) -> Iterator[Document]:
    """A file, or each file under a folder, with its name as its "id"."""
    root = Path(path)
    files = {name.as_posix(): root / name for name in files_in(root)} if root.is_dir() else {root.as_posix(): root}
    if not files:
        raise ValueError(f"the folder {root} has no files")
    for name, file in files.items():
        if name == "-" or file.suffix.lower() == ".gz":
            text = "".join(block for _, block in read_blocks(file, encoding))
        else:  # Offsets should index the file as it is, with its own line ends.
            text = exact_text(file, encoding)
        yield 1, text, {} if name == "-" else {"id": name}


def table_documents(path: FilePath, encoding: str, layout: SpanLayout) -> Iterator[list[Document]]:
    """The cells of the column that the layout names, or else of "text", each with its row, a batch at a time."""
    wanted = [layout.text] if layout.is_text_named else [layout.text, "text"]
    for rows in table_batches(path, encoding=encoding, known_names=lambda cells: len({*wanted} & {*cells})):
        names = _distinct(rows.table.column_names)
        key = next((name for name in wanted if name in names), None)
        if key is None:
            choices = ", ".join(map(repr, names[:30]))
            raise bad_line(path, rows.place(), "name the column of texts with ", Setting("text"), f"; it has {choices}")
        columns = [column.to_pylist() for column in rows.table.columns]
        # Parquet has dates and NaN, which JSON lacks.
        columns = json.loads(json.dumps(columns, default=str), parse_constant=lambda _: None)
        documents = []
        for row, cells in enumerate(zip(*columns, strict=True)):
            fields = dict(zip(names, cells, strict=True))
            if not isinstance(fields[key], str | None):
                raise bad_line(path, rows.place(row), f"expected text in the column {key!r}, not {fields[key]!r:.40}")
            documents.append((rows.place(row), fields[key] or "", fields))
        yield documents


def _distinct(names: list[str]) -> list[str]:
    """The names, with an underscore added to any that repeats, so that a record loses no cell."""
    distinct: dict[str, None] = {}
    for name in names:
        distinct[unused_name(name, distinct)] = None
    return list(distinct)
