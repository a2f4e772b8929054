"""JSON lines, or one JSON list: an object a row."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from loglinear.files import FilePath
from loglinear.formats.examples import ExampleRequest, Examples, JsonExamples
from loglinear.formats.text import bad_line, parse_number, read_lines, source_name

_LIST_OF_OBJECTS = re.compile(r"\s*\[\s*(\{|\]|$)")


def read_objects(path: FilePath, encoding: str) -> Iterator[tuple[int | str, dict[str, Any]]]:
    """Each object with its place, as `bad_line` takes it."""
    lines = read_lines(path, encoding)
    for count, (line, text) in enumerate(each for each in lines if each[1].strip()):
        found: list[tuple[int | str, Any]]
        if not count and _LIST_OF_OBJECTS.match(text):
            listed = _json("\n".join([text, *(rest for _, rest in lines)]), path, line)
            found = [(f"record {number}", each) for number, each in enumerate(listed, 1)]
        else:
            found = [(line, _json(text, path, line))]
        for place, record in found:
            if not isinstance(record, dict):
                raise bad_line(path, place, "expected a JSON object")
            yield place, record


def _json(text: str, path: FilePath, line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        problem = f"expected one JSON object a line, or one list of them ({getattr(error, 'msg', error)})"
        raise bad_line(path, line + getattr(error, "lineno", 1) - 1, problem) from None


def read_json_lines(request: ExampleRequest) -> Examples:
    objects = dict(read_objects(request.path, request.encoding))
    if not objects:
        raise ValueError(f"{source_name(request.path)} is empty")
    records, label = list(objects.values()), request.label or "label"
    found = list(dict.fromkeys(chain.from_iterable(records)))
    names = replace(request, label=label).respelt(found)
    keys, inputs = dict(zip(names, found, strict=True)), request.input_columns(names, label)

    def column(name: str, required: bool) -> list[str]:
        key = keys.get(name, name)
        values = [record.get(key) for record in records]
        if wrong := {dict, list, *([type(None)] if required else [])}.intersection(map(type, values)):
            place, value = next(each for each in zip(objects, values, strict=True) if type(each[1]) in wrong)
            problem = "is missing" if value is None else "must be a string or a number"
            raise bad_line(request.path, place, f"{key!r} {problem}")
        return ["" if value is None else str(value) for value in values]

    result = JsonExamples("table", None, [], records, columns=names, label=label)
    values = [record.get(keys.get(inputs[0], "")) for record in records]
    if len(inputs) == 1 and all(isinstance(value, dict | list) for value in values):
        result.kind, result.rows = "features", values
    elif request.text or (len(inputs) == 1 and any(isinstance(value, str) for value in values)):
        result.kind, result.rows = "text", column(inputs[0], required=True)
    else:
        result.rows = {name: column(name, required=len(inputs) == 1 and name not in names) for name in inputs}
    if request.labelled:
        result.labels = column(label, required=True)
        if request.weight:
            cells = zip(column(request.weight, required=True), objects, strict=True)
            result.weights = [parse_number(cell, "the weight", request.path, line, minimum=0) for cell, line in cells]
    return result
