"""CSV and TSV files. Cells stay strings, for `Table` to type."""

import csv
import re
from collections import Counter
from itertools import islice

from loglinear.features.table_cells import NO_NUMBER
from loglinear.formats.examples import CsvExamples, ExampleRequest, Examples
from loglinear.formats.text import MAX_LINE_LENGTH, bad_line, parse_number, read_lines, source_name, suffix_of

_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*(?:,\d+)?(?:[eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:([,.' \xa0\u202f])\d{3})(?:\1\d{3})*(?:(?!\1)[,.]\d+)?")


def _delimiter(lines: list[str], request: ExampleRequest) -> str:
    """The delimiter that gives the most of the first rows the same number of cells, above one."""
    if suffix_of(request.path) == ".tsv":
        return "\t"

    def evenness(delimiter: str) -> tuple[int, bool]:
        rows = islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 100)
        widths = Counter(len(row) for row in rows if any(row))
        count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
        return (count, True) if width > 1 else (0, delimiter == ",")

    # On a tie the commas are decimal ones.
    return max("\t;,", key=evenness)


def _parse(lines: list[str], delimiter: str, request: ExampleRequest) -> tuple[list[int], list[list[str]]]:
    """The rows that are not empty, and the line each starts on."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    numbers, rows, line = [], [], 1
    try:
        for row in reader:
            if any(cells := list(map(str.strip, row))):
                numbers.append(line)
                rows.append(cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise bad_line(request.path, line, f"a quoted cell is not closed properly ({error})") from None
    if not rows:
        raise ValueError(f"{source_name(request.path)} is empty")
    width = Counter(map(len, rows)).most_common(1)[0][0]
    for line, row in zip(numbers, rows, strict=True):
        if len(row) != width:
            hint = "; if it is a title above the header, remove it" if line == numbers[0] else ""
            raise bad_line(request.path, line, f"found {len(row)} cells, but most rows have {width}{hint}")
    return numbers, rows


def _named_columns(
    header: list[str], rows: list[list[str]], request: ExampleRequest, line: int
) -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for i, name in enumerate(header):
        cells = [row[i] for row in rows]
        if name in table:
            raise bad_line(request.path, line, f"two columns are named {name!r}; if this is data, use --no-header")
        if name:
            table[name] = cells
        # An unnamed first column is the row index that pandas and R write.
        elif i and any(cells):
            raise bad_line(
                request.path, line, f"column {i} has no name; if this is a title above the header, remove it"
            )
    return table


def _positions(width: int, request: ExampleRequest, line: int) -> list[str]:
    """Names for the columns of a file with no header."""
    if not request.columns:
        return list(map(str, range(width)))
    for absent in ((), (request.label,), (request.label, request.weight)):
        if len(names := [name for name in request.columns if name not in absent]) == width:
            return names
    raise bad_line(request.path, line, f"found {width} columns, but the training file had {len(request.columns)}")


def _plain_numbers(
    name: str, cells: list[str], delimiter: str, numbers: list[int], request: ExampleRequest
) -> list[str]:
    """Give a column of numbers decimal points, lest it pass for categories; refuse what is ambiguous."""
    values = {cell for cell in set(cells) if cell.lower() not in NO_NUMBER}
    odd = {value for value in values if not _NUMBER.fullmatch(value)}
    if not odd:
        return cells
    if all(map(_DECIMAL_COMMA.fullmatch, values)):
        commas = [value for value in odd if "," in value]
        if delimiter == ";" or not commas or not all(map(_GROUPED.fullmatch, commas)):
            return [cell.replace(",", ".") for cell in cells]
    grouped = set(filter(_GROUPED.fullmatch, odd))
    if grouped and all(map(_DECIMAL_COMMA.fullmatch, odd - grouped)):
        row = next(i for i, cell in enumerate(cells) if cell in grouped)
        problem = f"{cells[row]!r} in column {name!r} seems to have a thousands separator; save numbers without"
        raise bad_line(request.path, numbers[row], problem)
    return cells


def read_table(request: ExampleRequest) -> Examples:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    lines = [text + "\n" for _, text in read_lines(request.path, request.encoding)]
    delimiter = _delimiter(lines, request)
    numbers, rows = _parse(lines, delimiter, request)
    first = numbers[0]
    if request.header:
        header, rows, numbers = rows[0], rows[1:], numbers[1:]
        if header in rows:
            raise bad_line(
                request.path,
                numbers[rows.index(header)],
                "the header is repeated; if it is data, use --no-header",
            )
    else:
        header = _positions(len(rows[0]), request, first)
    table = _named_columns(header, rows, request, first)
    names = list(table)
    label = request.label or (names[-1] if request.labelled else None)
    if label not in table and not request.columns and str(label) in map(str, range(-len(header), len(header))):
        label = header[int(str(label))]
    inputs = request.input_columns(names, label)
    if missing := [name for name in inputs if name not in table]:
        raise bad_line(request.path, first, f"the model needs the column {missing[0]!r}")

    def column(name: str) -> list[str]:
        return _plain_numbers(name, table[name], delimiter, numbers, request)

    labels, weights = [], None
    if request.labelled and label:
        labels = table[label]
        if "" in labels:
            hint = "" if request.label else "; if another column is the label, name it with --label"
            raise bad_line(request.path, numbers[labels.index("")], f"the label ({label!r}) is empty{hint}")
        # pandas numbers the columns of a frame that has no names.
        numbered = header == list(map(str, range(len(header))))
        if request.header and label in labels and any(map(_NUMBER.fullmatch, header)) and not numbered:
            raise bad_line(request.path, first, "this looks like data, not a header; use --no-header")
        if request.weight:
            cells = zip(column(request.weight), numbers, strict=True)
            weights = [parse_number(cell, "the weight", request.path, line, minimum=0) for cell, line in cells]
    data = table[request.text] if request.text else {name: column(name) for name in inputs}
    shown = header if request.header else []
    return CsvExamples("text" if request.text else "table", data, labels, rows, weights, names, label, shown, delimiter)
