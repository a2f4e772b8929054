"""JSON lines: one object a row."""

import json
from typing import Any

from loglinear.formats.examples import ExampleRequest, Examples, JsonExamples
from loglinear.formats.text import bad_line, parse_number, read_lines, source_name


def _records(request: ExampleRequest) -> dict[int, dict[str, Any]]:
    """The objects, by line number."""
    records = {}
    for line, text in read_lines(request.path, request.encoding):
        if not text.strip():
            continue
        try:
            records[line] = json.loads(text)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", error)
            raise bad_line(request.path, line, f"expected one JSON object a line ({reason})") from None
        if not isinstance(records[line], dict):
            raise bad_line(request.path, line, "expected one JSON object a line")
    if not records:
        raise ValueError(f"{source_name(request.path)} is empty")
    return records


def read_json_lines(request: ExampleRequest) -> Examples:
    records = _records(request)
    names = list(dict.fromkeys(name for record in records.values() for name in record))
    label = request.label or "label"
    inputs = request.input_columns(names, label)

    def column(name: str, required: bool) -> list[str]:
        cells = []
        for line, record in records.items():
            value = record.get(name)
            if isinstance(value, dict | list):
                raise bad_line(request.path, line, f"{name!r} must be a string or a number")
            if value is None and required:
                raise bad_line(request.path, line, f"{name!r} is missing")
            cells.append("" if value is None else str(value))
        return cells

    result = JsonExamples("table", None, [], list(records.values()), columns=names, label=label)
    values = [record.get(inputs[0]) for record in records.values()]
    if len(inputs) == 1 and all(isinstance(value, dict | list) for value in values):
        result.kind, result.rows = "features", values
    elif request.text or (len(inputs) == 1 and any(isinstance(value, str) for value in values)):
        result.kind, result.rows = "text", column(inputs[0], required=True)
    else:
        result.rows = {name: column(name, required=len(inputs) == 1 and name not in names) for name in inputs}
    if request.labelled:
        result.labels = column(label, required=True)
        if request.weight:
            cells = zip(column(request.weight, required=True), records, strict=True)
            result.weights = [parse_number(cell, "the weight", request.path, line, minimum=0) for cell, line in cells]
    return result
