"""Reading any table file: CSV, TSV, Parquet or an Excel workbook. PyArrow is imported only when one is read."""

import io
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from loglinear.files import FilePath
from loglinear.formats.rows.table_rows import HEAD_ROWS, Mapper, NameCounter, TableRows, header_position
from loglinear.formats.sources import open_binary, source_name, suffix_of

TABLE_SUFFIXES = {".csv": "csv", ".tsv": "csv", ".parquet": "parquet", ".xlsx": "xlsx"}
TABLE_FORMATS = ("csv", "parquet", "xlsx")


def table_batches(
    path: FilePath,
    format: str | None = None,
    *,
    encoding: str = "utf-8",
    header: bool = True,
    known_names: NameCounter | None = None,
    usual_delimiter: str | None = None,
    run: Mapper = map,
) -> Iterator[TableRows]:
    """The rows of a table file, a batch at a time. There is at least one batch, though it may have no rows.

    Parameters
    ----------
    path : path
        The file, or "-" for standard input.
    format : {"csv", "parquet", "xlsx"}, optional
        "csv" takes in TSV. By default the file's name says which, and any other name means "csv".
    encoding : str
        The encoding of CSV.
    header : bool
        Whether a row names the columns. Titles above it are left out. Parquet always has names.
    known_names : callable, optional
        For a trained model's input, a function that counts the model's columns among a row's cells. The header alone
        then decides the delimiter, and the rows of a pipe come as they arrive.
    usual_delimiter : str, optional
        With `known_names`, the delimiter to take unless another shows more of the model's columns.
    run : callable, optional
        What maps the parser over the batches of CSV, such as a thread pool's `map`.
    """
    format = format or TABLE_SUFFIXES.get(suffix_of(path))
    if format == "parquet":
        return _parquet_batches(path)
    if format == "xlsx":
        return iter([_first_sheet(path, header, known_names)])
    from loglinear.formats.rows.delimited import delimited_batches

    return delimited_batches(path, encoding, header, known_names, usual_delimiter, run)


def read_table_file(path: FilePath, format: str | None = None, **options: Any) -> TableRows:
    """All the rows of a table file, parsed on as many threads as PyArrow uses. The arguments are `table_batches`'s.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("sales.csv").write_text("Sales in May\\n\\ncode,sold\\n007,yes\\n")
    >>> rows = read_table_file("sales.csv")
    >>> rows.table.to_pydict(), rows.place(0)
    ({'code': ['007'], 'sold': ['yes']}, 4)
    """
    import pyarrow as pa

    with ThreadPoolExecutor(pa.cpu_count()) as pool:

        def run(parse: Callable[[Any], Any], texts: Iterable[Any]) -> Iterator[Any]:
            texts = iter(texts)
            yield from map(parse, islice(texts, 1))  # A small file starts no thread.
            yield from pool.map(parse, texts)

        batches = list(table_batches(path, format, run=run, **options))
    table = pa.concat_tables([batch.table for batch in batches])
    return replace(batches[0], table=table, numbers=np.concatenate([batch.numbers for batch in batches]))


def _parquet_batches(path: FilePath) -> Iterator[TableRows]:
    import pyarrow as pa
    import pyarrow.parquet

    with open_binary(path) as stream:
        try:
            file = pa.parquet.ParquetFile(stream if stream.seekable() else io.BytesIO(stream.read()), pre_buffer=False)
            schema, done = file.schema_arrow, 0
            for batch in file.iter_batches(use_threads=False):
                table = pa.Table.from_batches([batch]).replace_schema_metadata(schema.metadata)
                yield TableRows(path, table, schema.names, np.arange(done, done + len(batch)) + 1, 0)
                done += len(batch)
        except (pa.ArrowException, OSError, EOFError) as error:
            raise ValueError(f"{source_name(path)} cannot be read as Parquet: {str(error).strip()}") from None
    if not done:
        yield TableRows(path, schema.empty_table(), schema.names, np.arange(0), 0)


def _cell_text(cell: Any) -> str:
    """A sheet holds every number as a float, though it shows a whole one with no point."""
    return str(int(cell) if type(cell) is float and cell.is_integer() and abs(cell) < 1e16 else cell).strip()


def _first_sheet(path: FilePath, header: bool, known_names: NameCounter | None) -> TableRows:
    import pyarrow as pa

    try:
        import python_calamine as calamine
    except ImportError:
        raise ValueError(f"to read {source_name(path)}, install the extra: pip install 'loglinear[excel]'") from None
    with open_binary(path) as stream:
        try:
            sheet = calamine.load_workbook(io.BytesIO(stream.read())).get_sheet_by_index(0, load_merged_cells=False)
        except calamine.CalamineError as error:
            raise ValueError(f"{source_name(path)} cannot be read as an Excel workbook: {error}") from None
    texts = (list(map(_cell_text, row)) for row in sheet.to_python())
    filled = {number: row for number, row in enumerate(texts, sheet.start[0] + 1 if sheet.start else 1) if any(row)}
    if not filled:
        raise ValueError(f"the first sheet of {source_name(path)} is empty")
    numbers, rows = list(filled), list(filled.values())
    first = header_position(rows[:HEAD_ROWS], known_names) if header else 0
    names = rows[first] if header else []
    columns = [pa.array(cells[header:], pa.large_string()) for cells in zip(*rows[first:], strict=True)]
    table = pa.Table.from_arrays(columns, names or list(map(str, range(len(columns)))))
    return TableRows(path, table, names, np.array(numbers[first + header :], int), numbers[first])
