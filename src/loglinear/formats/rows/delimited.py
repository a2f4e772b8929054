"""CSV and TSV text as batches of strings. PyArrow parses the rows, once the first few have shown the layout."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from loglinear.files import FilePath
from loglinear.formats.rows.quoting import RecordText, record_texts
from loglinear.formats.rows.table_rows import HEAD_ROWS, Mapper, NameCounter, TableRows, extent, header_position
from loglinear.formats.sources import MAX_LINE_LENGTH, Piece, bad_line, read_blocks, source_name, suffix_of

_EXCEL_DELIMITER = re.compile(r'"?sep=([^"\n])"?[,;\t]*(?=\n)', re.IGNORECASE)
_DELIMITERS = "\t;,"  # On a tie the first wins, and the commas are decimal ones.
_BLOCKS_IN_BATCH = 4
_FILLED_LINE = re.compile(r"\S.*")


def delimited_batches(
    path: FilePath,
    encoding: str,
    header: bool,
    known_names: NameCounter | None,
    usual_delimiter: str | None,
    run: Mapper,
) -> Iterator[TableRows]:
    """The rows of a CSV or TSV file. The arguments are those of `table_batches`."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    # A pipe is answered as its rows arrive, so a model's input shows its layout in the first row or two.
    needed = header + 1 if known_names else HEAD_ROWS
    blocks, start = _blocks(path, encoding), ""
    for _, block in blocks:
        start += block
        if len(list(islice(_FILLED_LINE.finditer(start), needed))) == needed:
            break
    if named := _EXCEL_DELIMITER.match(start):
        delimiter, start = named[1], start[named.end() :]
        if not delimiter.isascii():
            raise bad_line(path, 1, f"the delimiter must be an ASCII character, not {delimiter!r}")
    elif suffix_of(path) == ".tsv":
        delimiter = "\t"
    else:
        delimiter = _expected_delimiter(start, known_names, usual_delimiter) if known_names else _even_delimiter(start)
    tabs = _tabs_in_a_row(start) if delimiter == "\t" else 0
    texts = record_texts(path, chain([(1, start)], blocks), delimiter, tabs)

    held: list[RecordText] = []
    head: list[tuple[int, list[str]]] = []
    for records in texts:
        held.append(records)
        rows = zip(map(int, records.lines), _rows(records.text, delimiter), strict=False)
        head += islice((each for each in rows if any(each[1])), HEAD_ROWS)
        if len(head) >= needed:
            break
    if not head:
        raise ValueError(f"{source_name(path)} is empty")
    head = head[header_position([row for _, row in head], known_names) if header else 0 :]
    first, names = head[0]
    width = _width(path, head, header)
    names = names + [""] * (width - len(names)) if header else []

    def batch(records: RecordText) -> TableRows:
        table, numbers = _parse(path, _from_line(records, first, header), delimiter, width, extent(names) or width)
        return TableRows(path, table.rename_columns(names) if names else table, names, numbers, first, delimiter)

    yield from run(batch, (records for records in chain(held, texts) if records.lines[-1] > first))


def _blocks(path: FilePath, encoding: str) -> Iterator[Piece]:
    """Runs of whole lines. A file's are joined, since each batch has a cost for each column."""
    blocks = read_blocks(path, encoding)
    more = _BLOCKS_IN_BATCH - 1 if source_name(path) == str(path) and Path(path).is_file() else 0
    for line, block in blocks:
        yield line, "".join([block, *(text for _, text in islice(blocks, more))])


def _lines(text: str) -> Iterator[str]:
    """The lines one at a time, which costs little when only the first are wanted."""
    start = 0
    while end := text.find("\n", start) + 1:
        yield text[start:end]
        start = end


def _rows(text: str, delimiter: str, **dialect: Any) -> Iterator[list[str]]:
    return (list(map(str.strip, row)) for row in csv.reader(_lines(text), delimiter=delimiter, **dialect))


def _tabs_in_a_row(text: str) -> int:
    """The number of TABs in the first row that has any, which may go on over several lines."""
    rows = list(islice(_rows(text, "\t", skipinitialspace=True), HEAD_ROWS))
    first = next((row for row in rows if extent(row) > 1), [""])
    tabs = max(extent(first) - 1, 0)
    # The quotes of the first row are taken at their word, unless they leave it narrower than another row.
    if tabs and max(map(extent, rows)) <= len(first):
        return tabs
    lines = (line.rstrip().count("\t") for line in islice(_lines(text), HEAD_ROWS))
    return max(next(filter(None, lines), 0), tabs)


def _even_delimiter(text: str) -> str:
    """The delimiter that gives the most of the first rows the same number of cells, above one."""

    def evenness(delimiter: str) -> tuple[int, bool]:
        is_bare = delimiter == "\t" and "\t" in re.sub('"[^"]*"', "", text[: text.find("\n")])
        counts = [0]
        for quoting in [csv.QUOTE_MINIMAL, *[csv.QUOTE_NONE] * is_bare]:
            dialect: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": True, "quoting": quoting}
            widths = Counter(len(row) for row in islice(csv.reader(_lines(text), **dialect), HEAD_ROWS) if any(row))
            count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
            counts.append(count if width > 1 else 0)
        return max(counts), any(counts) or delimiter == ","

    candidates = [each for each in _DELIMITERS if each == "," or each in text]
    return max(candidates, key=evenness) if len(candidates) > 1 else ","


def _expected_delimiter(text: str, known_names: NameCounter, usual: str | None) -> str:
    """The `usual` delimiter, unless the first row shows that the expected columns are parted by another."""

    def fit(delimiter: str) -> tuple[int, bool, bool, bool]:
        row = next(filter(any, _rows(text, delimiter, skipinitialspace=True)), [])
        return known_names(row), delimiter == usual, len(row) > 1, len(row) == 1 and delimiter == ","

    return max([*_DELIMITERS, *filter(None, [usual])], key=fit)


def _width(path: FilePath, head: list[tuple[int, list[str]]], header: bool) -> int:
    """The number of cells in a row. A header may differ from the rows by columns that are empty and come last."""
    (line, first), usual = head[0], Counter(len(row) for _, row in head).most_common(1)[0][0]
    if header and len(head) > 1 and all(extent(row) <= len(first) for _, row in head):
        usual = max(usual, Counter(len(row) for _, row in head[1:]).most_common(1)[0][0])
        if extent(first) <= usual:
            return max(usual, len(first))
    if len(first) != usual:
        hint = "; if it is a title above the header, remove it"
        raise bad_line(path, line, f"found {len(first)} cells, but most rows have {usual}{hint}")
    return usual


def _from_line(records: RecordText, line: int, skip_first: bool) -> RecordText:
    """The records from the one on `line` onwards, or from the one after it."""
    if records.lines[0] > line:
        return records
    lines = records.lines[records.lines.searchsorted(line) + skip_first :]
    return RecordText(records.text.split("\n", int(lines[0] - records.lines[0]))[-1], lines)


def _read(text: str, delimiter: str, width: int, on_uneven_row: Callable[[Any], str] | None = None) -> pa.Table:
    names = list(map(str, range(width)))
    # PyArrow's threads may outlive the call, so they get memory that is not Python's to free.
    copy = pa.BufferOutputStream()
    copy.write(text.encode() or b"\n")
    return pa.csv.read_csv(
        data := copy.getvalue(),
        pa.csv.ReadOptions(use_threads=False, block_size=data.size + 1, column_names=names),
        pa.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False, invalid_row_handler=on_uneven_row),
        pa.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())),
    )


def _evened(path: FilePath, records: RecordText, delimiter: str, width: int, least: int) -> str:
    """The text with `width` cells in each record. Only an empty record may have more, or fewer than `least`."""
    uneven = []
    _read(records.text, delimiter, width, lambda row: uneven.append(row) or "skip")  # type: ignore[func-returns-value]
    lines = records.text.split("\n")
    for row in uneven:
        first, after = records.lines[row.number - 1 : row.number + 1] - records.lines[0]
        if least <= row.actual_columns < width:
            lines[after - 1] += delimiter * (width - row.actual_columns)
        elif after == first + 1 and not any(next(_rows(row.text + "\n", delimiter))):
            lines[first] = ""
        else:
            expected = width if row.actual_columns > width else least
            problem = f"found {row.actual_columns} cells, but the rows of this table have {expected}"
            raise bad_line(path, int(records.lines[row.number - 1]), problem)
    return "\n".join(lines)


def _parse(path: FilePath, records: RecordText, delimiter: str, width: int, least: int) -> tuple[pa.Table, np.ndarray]:
    """The trimmed cells of the records that are not empty, and the line of each."""
    text, numbers = records.text, records.lines[:-1]
    try:
        table = _read(text, delimiter, width)
    except pa.ArrowInvalid:
        table = _read(_evened(path, records, delimiter, width, least), delimiter, width)
    columns = table.columns
    if not text.isascii():
        columns = list(map(pc.utf8_trim_whitespace, columns))
    elif any(each in text for each in ' "\t\v\f' if each != delimiter):
        columns = list(map(pc.ascii_trim_whitespace, columns))
    table = pa.Table.from_arrays(columns, table.column_names).slice(0, len(numbers))
    filled = None
    for column in table.columns:
        has_text = pc.binary_length(column).cast(pa.bool_())
        filled = has_text if filled is None else pc.or_(filled, has_text)
        if pc.all(filled, min_count=0).as_py():
            return table, numbers
    return table.filter(filled), numbers[pc.indices_nonzero(filled).to_pylist()]
