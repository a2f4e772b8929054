"""CSV and TSV files. Cells stay strings, for `Table` to type."""

import csv
import io
import re
from collections import Counter
from itertools import chain, islice
from typing import Any

from loglinear.features.table_cells import NO_NUMBER
from loglinear.formats.examples import Columns, CsvExamples, ExampleRequest, Examples
from loglinear.formats.text import MAX_LINE_LENGTH, bad_line, parse_number, read_blocks, source_name, suffix_of

_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?")
_EXCEL_DELIMITER = re.compile(r'"?sep=([^"\n])"?[,;\t]*(?=\n)', re.IGNORECASE)
_SPACERS = "'\u2019 \xa0\u202f"
_WRITTEN = r"[-+]?(?:[1-9]\d{0,2}(?:[%s]\d{3})+|\d*)(?:[%s]\d+)?(?:(?<=\d)[eE][-+]?\d+)?"
_WITH_POINT = re.compile(_WRITTEN % ("," + _SPACERS, "."))
_WITH_COMMA = re.compile(_WRITTEN % ("." + _SPACERS, ","))
_TWO_POINTS = re.compile(r"\.\d\d\d\.")


def _reader(blocks: list[str], delimiter: str, strict: bool = False) -> Any:
    lines = chain.from_iterable(map(io.StringIO, blocks))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _delimiter(blocks: list[str], request: ExampleRequest) -> str:
    """The delimiter that gives the most of the first rows the same number of cells, above one."""
    if suffix_of(request.path) == ".tsv":
        return "\t"

    def evenness(delimiter: str) -> tuple[int, bool]:
        widths = Counter(len(row) for row in islice(_reader(blocks, delimiter), 100) if any(row))
        count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
        return (count, True) if width > 1 else (0, delimiter == ",")

    # On a tie the commas are decimal ones.
    return max((each for each in "\t;," if each == "," or any(each in block for block in blocks)), key=evenness)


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
            raise bad_line(request.path, line, f"two columns are named {name!r}; if this is data, use --no-header")
        if name:
            table[name] = cells
        # An unnamed first column is the row index that pandas and R write.
        elif i and any(cells):
            problem = f"column {i} has no name; if this is a title above the header, remove it"
            raise bad_line(request.path, line, problem)
    return table


def _positions(width: int, request: ExampleRequest, line: int) -> list[str]:
    """Names for the columns of a file with no header."""
    if not request.columns:
        return list(map(str, range(width)))
    for absent in ((), (request.label,), (request.label, request.weight)):
        if len(names := [name for name in request.columns if name not in absent]) == width:
            return names
    raise bad_line(request.path, line, f"found {width} columns, but the training file had {len(request.columns)}")


def _has_decimal_commas(cells: list[str]) -> bool:
    return "," in "".join(cells) and all(_WITH_COMMA.fullmatch(cell) or cell.lower() in NO_NUMBER for cell in cells)


def _plain_numbers(
    name: str, cells: list[str], delimiter: str, commas: bool, numbers: list[int], request: ExampleRequest
) -> list[str]:
    """Rid a column of numbers of decimal commas and thousands separators, lest it pass for categories.

    `commas` says that some column of the file seems to have decimal commas.
    """
    text = "\n".join(cells)
    if not any(mark in text for mark in "," + _SPACERS + "." * commas) and not _TWO_POINTS.search(text):
        return cells
    point_fits = comma_fits = True
    for cell in cells:
        if cell.lower() not in NO_NUMBER:
            point, comma = bool(_WITH_POINT.fullmatch(cell)), bool(_WITH_COMMA.fullmatch(cell))
            if not point and not comma:
                return cells
            point_fits, comma_fits = point_fits and point, comma_fits and comma
    if point_fits == comma_fits and ("." in text or ("," in text and delimiter != ";")):
        row = next(i for i, cell in enumerate(cells) if ("," if "," in text else ".") in cell)
        problem = (
            f"{cells[row]!r} in column {name!r} may have a thousands separator or a decimal mark; "
            "save the column with decimal points alone"
        )
        raise bad_line(request.path, numbers[row], problem)
    plain = str.maketrans(",", ".", "." + _SPACERS) if comma_fits else str.maketrans("", "", "," + _SPACERS)
    return text.translate(plain).split("\n")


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
                    raise bad_line(request.path, line, "the header is repeated; if it is data, use --no-header")
    header = request.respelt(shown) if shown else _positions(len(columns), request, first)
    table = _named_columns(header, columns, request, first)
    names = list(table)
    label = request.label or (names[-1] if request.labelled else None)
    if label not in table and not request.columns and str(label) in map(str, range(-len(header), len(header))):
        label = header[int(str(label))]
    inputs = request.input_columns(names, label)
    if missing := [name for name in inputs if name not in table]:
        raise bad_line(request.path, first, f"the model needs the column {missing[0]!r}")

    commas = delimiter == ";" and any(map(_has_decimal_commas, columns))

    def column(name: str) -> list[str]:
        return _plain_numbers(name, table[name], delimiter, commas, numbers, request)

    labels, weights = [], None
    if request.labelled and label:
        labels = table[label]
        if "" in labels:
            problem = f"the label ({label!r}) is empty; remove any row of totals or units"
            hint = "" if request.label else ", or name another column with --label"
            raise bad_line(request.path, numbers[labels.index("")], problem + hint)
        # pandas numbers the columns of a frame that has no names.
        numbered = header == list(map(str, range(len(header))))
        if request.header and label in labels and any(map(_NUMBER.fullmatch, header)) and not numbered:
            raise bad_line(request.path, first, "this looks like data, not a header; use --no-header")
        if request.weight:
            cells = zip(column(request.weight), numbers, strict=True)
            weights = [parse_number(cell, "the weight", request.path, line, minimum=0) for cell, line in cells]
    data = table[request.text] if request.text else {name: column(name) for name in inputs}
    kind: Any = "text" if request.text else "table"
    return CsvExamples(kind, data, labels, columns, weights, names, label, shown, delimiter)
