"""CSV and TSV files. Cells stay strings, for `Table` to type."""

import csv
import io
import re
from collections import Counter
from collections.abc import Mapping
from itertools import chain, islice
from typing import Any

from loglinear.errors import InputError, Setting
from loglinear.formats.rows.examples import Columns, CsvExamples, ExampleRequest, Examples, RowLayout
from loglinear.formats.rows.number_formats import TEXT, decide_decimals, plain_numbers, stated_decimal
from loglinear.formats.sources import MAX_LINE_LENGTH, bad_line, parse_number, read_blocks, source_name, suffix_of
from loglinear.text.numbers import is_decimal

_EXCEL_DELIMITER = re.compile(r'"?sep=([^"\n])"?[,;\t]*(?=\n)', re.IGNORECASE)
_NO_HEADER = Setting("header", False)
_DELIMITERS = "\t;,"  # On a tie the first wins, and the commas are decimal ones.


def _reader(blocks: list[str], delimiter: str, strict: bool = False) -> Any:
    lines = chain.from_iterable(map(io.StringIO, blocks))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _delimiter(blocks: list[str], request: ExampleRequest) -> str:
    """The delimiter that gives the most of the first rows the same number of cells, above one."""
    if suffix_of(request.path) == ".tsv":
        return "\t"
    if request.layout:
        return _later_delimiter(blocks, request, request.layout.delimiter)

    def evenness(delimiter: str) -> tuple[int, bool]:
        widths = Counter(len(row) for row in islice(_reader(blocks, delimiter), 100) if any(row))
        count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
        return (count, True) if width > 1 else (0, delimiter == ",")

    return max((each for each in _DELIMITERS if each == "," or any(each in block for block in blocks)), key=evenness)


def _later_delimiter(blocks: list[str], request: ExampleRequest, trained: str | None) -> str:
    """The training file's delimiter, unless the first row shows that the model's columns are parted by another."""

    def fit(delimiter: str) -> tuple[int, bool, bool, bool]:
        row = [cell.strip() for cell in next(filter(any, _reader(blocks, delimiter)), [])]
        if request.header:
            found = len(request.wanted.intersection(request.respelt(row)))
        else:
            found = _names_by_position(len(row), request) is not None
        return found, delimiter == trained, len(row) > 1, len(row) == 1 and delimiter == ","

    return max([*_DELIMITERS, *filter(None, [trained])], key=fit)


def _parse(blocks: list[str], delimiter: str, request: ExampleRequest) -> tuple[list[int], Columns]:
    """The line that each row starts on, and the columns. Empty rows are left out."""
    reader = _reader(blocks, delimiter, strict=True)
    numbers, widths, cells, line = [], [], [], 1
    try:
        for padded in reader:
            if any(row := list(map(str.strip, padded))):
                numbers.append(line)
                widths.append(len(row))
                cells += row
            line = reader.line_num + 1
    except csv.Error as error:
        raise bad_line(request.path, line, f"a quoted cell is not closed properly ({error})") from None
    if not cells:
        raise ValueError(f"{source_name(request.path)} is empty")
    width, count = Counter(widths).most_common(1)[0]
    if count < len(widths):
        odd = next(i for i, each in enumerate(widths) if each != width)
        hint = "" if odd else "; if it is a title above the header, remove it"
        raise bad_line(request.path, numbers[odd], f"found {widths[odd]} cells, but most rows have {width}{hint}")
    return numbers, [cells[i::width] for i in range(width)]


def _named_columns(header: list[str], columns: Columns, request: ExampleRequest, line: int) -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for i, (name, cells) in enumerate(zip(header, columns, strict=True)):
        if name in table:
            raise bad_line(request.path, line, f"two columns are named {name!r}; if this is data, use ", _NO_HEADER)
        if name:
            table[name] = cells
        # An unnamed first column is the row index that pandas and R write.
        elif i and any(cells):
            problem = f"column {i} has no name; if this is a title above the header, remove it"
            raise bad_line(request.path, line, problem)
    return table


def _names_by_position(width: int, request: ExampleRequest) -> list[str] | None:
    """Names for the columns of a file with no header, or None if the model takes no file of that width."""
    if not request.columns:
        return list(map(str, range(width)))
    for absent in ((), (request.label,), (request.label, request.weight)):
        if len(names := [name for name in request.columns if name not in absent]) == width:
            return names
    return None


def _with_plain_numbers(
    table: dict[str, list[str]], delimiter: str, lines: list[int], request: ExampleRequest
) -> tuple[dict[str, list[str]], Mapping[str, str]]:
    """The columns with no decimal commas or thousands separators, lest they pass for categories; and their marks."""

    def error(row: int, problem: InputError) -> InputError:
        return bad_line(request.path, lines[row], problem)

    stated, thousands = stated_decimal(request.decimal, request.thousands), request.thousands
    layout = request.layout or RowLayout(None, delimiter, decide_decimals(table, delimiter, stated, thousands, error))
    # A file with another delimiter may come from another locale, so only its unambiguous numbers are taken.
    is_foreign = layout.delimiter is not None and (layout.delimiter == ";") != (delimiter == ";")

    def column(name: str) -> list[str]:
        trained = layout.decimals.get(name)
        if trained == TEXT:
            return table[name]
        if not stated and is_foreign and trained == (".", ",")[delimiter != ";"]:
            return plain_numbers(name, table[name], None, thousands, None, error)
        return plain_numbers(name, table[name], stated or trained, thousands, delimiter, error)

    return {name: column(name) for name in table}, layout.decimals


def read_table(request: ExampleRequest) -> Examples:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    blocks = [block for _, block in read_blocks(request.path, request.encoding)] or [""]
    if named := _EXCEL_DELIMITER.match(blocks[0]):
        blocks[0] = blocks[0][named.end() :]
    delimiter = named[1] if named else _delimiter(blocks, request)
    numbers, columns = _parse(blocks, delimiter, request)
    first, shown = numbers[0], []
    if request.header:
        shown, numbers = [cells.pop(0) for cells in columns], numbers[1:]
        if all(name in cells for name, cells in zip(shown, columns, strict=True)):
            for line, *row in zip(numbers, *columns, strict=True):
                if row == shown:
                    raise bad_line(request.path, line, "the header is repeated; if it is data, use ", _NO_HEADER)
    header = request.respelt(shown) if shown else _names_by_position(len(columns), request)
    if header is None:
        problem = f"found {len(columns)} columns, but the training file had {len(request.columns)}"
        raise bad_line(request.path, first, problem)
    table = _named_columns(header, columns, request, first)
    names = list(table)
    label = request.label or (names[-1] if request.labelled else None)
    if label not in table and not request.columns and str(label) in map(str, range(-len(header), len(header))):
        label = header[int(str(label))]
    inputs = request.input_columns(names, label)
    if missing := [name for name in inputs if name not in table]:
        raise bad_line(request.path, first, f"the model needs the column {missing[0]!r}")

    documents = request.text or (request.kind == "text" and len(inputs) == 1 and inputs[0])
    numeric = [*(() if documents else inputs), *([request.weight] if request.labelled and request.weight else ())]
    if not numeric and not request.weight and (request.decimal or request.thousands):
        raise InputError(Setting("decimal"), " and ", Setting("thousands"), " do not apply to a column of documents")
    plain, decimals = _with_plain_numbers({name: table[name] for name in numeric}, delimiter, numbers, request)

    labels, weights = [], None
    if request.labelled and label:
        labels = table[label]
        if "" in labels:
            problem = f"the label ({label!r}) is empty; remove any row of totals or units"
            hint = () if request.label else (", or name another column with ", Setting("label"))
            raise bad_line(request.path, numbers[labels.index("")], problem, *hint)
        # pandas numbers the columns of a frame that has no names.
        numbered = header == list(map(str, range(len(header))))
        if request.header and label in labels and any(map(is_decimal, header)) and not numbered:
            raise bad_line(request.path, first, "this looks like data, not a header; use ", _NO_HEADER)
        if request.weight:
            cells = zip(plain[request.weight], numbers, strict=True)
            weights = [parse_number(cell, "the weight", request.path, line, minimum=0) for cell, line in cells]
    data = table[documents] if documents else {name: plain[name] for name in inputs}
    kind: Any = "text" if documents else "table"
    return CsvExamples(kind, data, labels, columns, weights, names, label, shown, delimiter, decimals)
