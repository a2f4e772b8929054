"""A table file as rows to classify. Cells become strings, for `Table` to type."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from loglinear.errors import InputError, Setting
from loglinear.features.table.text_column import TextColumn
from loglinear.formats.rows.examples import Columns, CsvExamples, ExampleRequest, Examples, RowLayout
from loglinear.formats.rows.exports import is_exported_table
from loglinear.formats.rows.json_lines import examples_of_records
from loglinear.formats.rows.number_formats import TEXT, decide_decimals, plain_numbers, stated_decimal
from loglinear.formats.rows.table_files import read_table_file, table_batches
from loglinear.formats.rows.table_rows import TableRows, is_nested, text_cells
from loglinear.formats.sources import bad_line, parse_number
from loglinear.text.numbers import is_decimal

_NO_HEADER = Setting("header", False)


def read_table(format: str, request: ExampleRequest) -> Examples:
    """All the rows of a table in one of `TABLE_FORMATS`."""
    return _examples(read_table_file(request.path, format, **_file_options(request)), request)


def table_example_batches(format: str, request: ExampleRequest) -> Iterator[Examples]:
    """The rows of a trained model's input, a batch at a time. Only the first batch writes the header."""
    for number, rows in enumerate(table_batches(request.path, format, **_file_options(request))):
        examples = _examples(rows, request)
        yield replace(examples, header=[]) if number and isinstance(examples, CsvExamples) else examples


def _file_options(request: ExampleRequest) -> dict[str, Any]:
    def known_names(row: list[str]) -> int:
        if request.header:
            return len(request.wanted.intersection(request.respelt(row)))
        return _names_by_position(len(row), request) is not None

    later = {"known_names": known_names, "usual_delimiter": request.layout.delimiter} if request.layout else {}
    return {"encoding": request.encoding, "header": request.header, **later}


def _names_by_position(width: int, request: ExampleRequest) -> list[str] | None:
    """Names for the columns of a file with no header, or None if the model takes no file of that width."""
    if not request.columns:
        return list(map(str, range(width)))
    for absent in ((), (request.label,), (request.label, request.weight)):
        if len(names := [name for name in request.columns if name not in absent]) == width:
            return names
    return None


def _header(rows: TableRows, columns: Columns, request: ExampleRequest) -> list[str]:
    """The name of each column as it was asked for, or "" if the column is not to be read."""
    if not rows.header:
        if (names := _names_by_position(len(columns), request)) is None:
            problem = f"found {len(columns)} columns, but the training file had {len(request.columns)}"
            raise bad_line(rows.path, rows.place(), problem)
        return names
    if all(name in cells for name, cells in zip(rows.header, columns, strict=True)):
        for row, cells in enumerate(zip(*columns, strict=True)):
            if list(cells) == rows.header:
                raise bad_line(rows.path, rows.place(row), "the header is repeated; if it is data, use ", _NO_HEADER)
    index = set(rows.index_columns) - request.wanted
    return ["" if name in index else name for name in request.respelt(rows.header)]


def _named_columns(
    header: list[str], columns: Columns, rows: TableRows, request: ExampleRequest
) -> dict[str, Sequence[str]]:
    table: dict[str, Sequence[str]] = {}
    for i, (name, cells) in enumerate(zip(header, columns, strict=True)):
        if name in table:
            problem = f"two columns are named {name!r}; if this is data, use "
            raise bad_line(rows.path, rows.place(), problem, _NO_HEADER)
        if name:
            table[name] = cells
        # An unnamed first column is the row index that pandas and R write.
        elif i and not rows.header[i] and any(cells):
            if any(header[i:]):
                raise bad_line(rows.path, rows.place(), f"column {i} has no name, but holds data")
            # Columns past the last name hold stray notes, unless one is so full that it may be the label.
            if request.labelled and not request.label and 2 * cells.count("") < len(cells):
                problem = f"column {i} has no name, but holds data; name it, or give the label's column with "
                raise bad_line(rows.path, rows.place(), problem, Setting("label"))
    return table


def _with_plain_numbers(
    table: dict[str, Sequence[str]], rows: TableRows, request: ExampleRequest
) -> tuple[dict[str, Sequence[str]], Mapping[str, str]]:
    """The columns with no decimal commas or thousands separators, lest they pass for categories; and their marks."""
    if (delimiter := rows.delimiter) is None:  # Parquet and Excel store numbers as numbers.
        return table, {}

    def error(row: int, problem: InputError) -> InputError:
        return bad_line(rows.path, rows.place(row), problem)

    stated, thousands = stated_decimal(request.decimal, request.thousands), request.thousands
    layout = request.layout or RowLayout(None, delimiter, decide_decimals(table, delimiter, stated, thousands, error))
    # A file with another delimiter may come from another locale, so only its unambiguous numbers are taken.
    is_foreign = layout.delimiter is not None and (layout.delimiter == ";") != (delimiter == ";")

    def column(name: str) -> Sequence[str]:
        trained = layout.decimals.get(name)
        if trained == TEXT:
            return table[name]
        if not stated and is_foreign and trained == (".", ",")[delimiter != ";"]:
            return plain_numbers(name, table[name], None, thousands, None, error)
        return plain_numbers(name, table[name], stated or trained, thousands, delimiter, error)

    return {name: column(name) for name in table}, layout.decimals


def _examples(rows: TableRows, request: ExampleRequest) -> Examples:
    path, columns = request.path, list(map(text_cells, rows.table.columns))
    header = _header(rows, columns, request)
    table = _named_columns(header, columns, rows, request)
    names = list(table)
    if request.labelled and is_exported_table(names):
        records = (dict(zip(names, cells, strict=True)) for cells in zip(*table.values(), strict=True))
        return examples_of_records({rows.place(row): each for row, each in enumerate(records)}, request, listed=True)
    label = request.label or (names[-1] if request.labelled and names else None)
    if label not in table and not request.columns and str(label) in map(str, range(-len(header), len(header))):
        label = header[int(str(label))]
    inputs = request.input_columns(names, label)
    if missing := [name for name in inputs if name not in table]:
        raise bad_line(path, rows.place(), f"the model needs the column {missing[0]!r}")
    for name, held in zip(header, rows.table.schema.types, strict=True):
        if is_nested(held) and (name in inputs or (request.labelled and name == label)):
            remedy = ("leave it out with ", Setting("ignore")) if name in inputs else ("choose a ", Setting("label"))
            raise bad_line(path, rows.place(), f"the column {name!r} holds {held}, not strings or numbers; ", *remedy)

    documents = request.text or (request.kind == "text" and len(inputs) == 1 and inputs[0])
    numeric = [*(() if documents else inputs), *([request.weight] if request.labelled and request.weight else ())]
    if not numeric and not request.weight and (request.decimal or request.thousands):
        raise InputError(Setting("decimal"), " and ", Setting("thousands"), " do not apply to a column of documents")
    plain, decimals = _with_plain_numbers({name: table[name] for name in numeric}, rows, request)

    labels: list[str] = []
    weights = None
    if request.labelled and label:
        labels = column.shared_strings() if isinstance(column := table[label], TextColumn) else list(column)
        if "" in labels:
            problem = f"the label ({label!r}) is empty; remove any row of totals or units"
            hint = () if request.label else (", or name another column with ", Setting("label"))
            raise bad_line(path, rows.place(labels.index("")), problem, *hint)
        # pandas numbers the columns of a frame that has no names.
        numbered = header == list(map(str, range(len(header))))
        if rows.header and any(map(is_decimal, header)) and not numbered and label in labels:
            raise bad_line(path, rows.place(), "this looks like data, not a header; use ", _NO_HEADER)
        if request.weight:
            cells = enumerate(plain[request.weight])
            weights = [parse_number(cell, "the weight", path, rows.place(row), minimum=0) for row, cell in cells]
    data = table[documents][:] if documents else {name: plain[name] for name in inputs}
    kind: Any = "text" if documents else "table"
    place = replace(rows, table=rows.table.select([])).place  # This keeps no second copy of the cells alive.
    layout = rows.header, rows.delimiter or ",", decimals
    return CsvExamples(kind, data, labels, columns, weights, names, label, *layout, place=place)
