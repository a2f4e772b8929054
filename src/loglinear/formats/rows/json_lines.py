"""JSON lines, or one JSON list: an object a row."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from loglinear.files import FilePath
from loglinear.formats.json_records import json_records
from loglinear.formats.rows.examples import ExampleRequest, Examples, JsonExamples
from loglinear.formats.rows.exports import Records, gold_records, input_fields
from loglinear.formats.sources import bad_line, parse_number, source_name


def read_objects(path: FilePath, encoding: str) -> Iterator[tuple[int | str, dict[str, Any]]]:
    """Each object with its place, as `bad_line` takes it."""
    for record in json_records(path, encoding):
        if not isinstance(record[1], dict):
            raise bad_line(path, record[0], "expected a JSON object")
        yield record


def _respelt(records: list[dict[str, Any]], request: ExampleRequest) -> list[dict[str, Any]]:
    """Each record with its keys spelt as they were asked for."""
    spellings = {keys: tuple(request.respelt(keys)) for keys in set(map(tuple, records))}
    if all(keys == spelt for keys, spelt in spellings.items()):
        return records
    return [dict(zip(spellings[tuple(record)], record.values(), strict=True)) for record in records]


def _check_keys(rows: dict[Any, dict[str, Any]], inputs: list[str], request: ExampleRequest) -> None:
    """Refuse a record that has other keys in place of all the model's, which would pass for a row of blanks."""
    needed, wanted = set(inputs), request.wanted
    for place, row in rows.items():
        if needed.isdisjoint(row) and not wanted.issuperset(row):
            raise bad_line(request.path, place, f"{inputs[0]!r} is missing")


def _kind(values: list[Any], n_inputs: int) -> str:
    """The kind of rows that training data holds, given the values of its first input."""
    if n_inputs > 1:
        return "table"
    if all(isinstance(value, dict | list) for value in values):
        return "features"
    return "text" if any(isinstance(value, str) for value in values) else "table"


def read_json_lines(request: ExampleRequest) -> Examples:
    objects = dict(read_objects(request.path, request.encoding))
    if not objects:
        raise ValueError(f"{source_name(request.path)} is empty")
    return examples_of_records(objects, request)


def examples_of_records(objects: Records, request: ExampleRequest, listed: bool = False) -> Examples:
    """Rows from JSON objects. `listed` says that they are an annotation tool's, where they may not show it."""
    keys = set[str]().union(*objects.values())
    if request.labelled:
        fields, label = gold_records(objects, keys, request, listed)
    else:
        fields, label = input_fields(objects, keys, request), request.label or "label"
    records = list(objects.values() if len(fields) == len(objects) else map(objects.__getitem__, fields))
    request, objects = replace(request, label=label), fields
    rows = _respelt(list(fields.values()), request)
    names = list(dict.fromkeys(chain.from_iterable(rows)))
    # A record may leave a key out, so the keys that a model reads are never taken from the other records.
    known = list(request.layout.inputs) if request.layout and not request.columns else []
    inputs = request.input_columns([*known, *(name for name in names if name not in known)], label)
    if request.layout and (request.columns or known):
        inputs = [name for name in inputs if not known or name in known]
        _check_keys(dict(zip(objects, rows, strict=True)), inputs, request)

    def column(key: str, required: bool) -> list[str]:
        values = [row.get(key) for row in rows]
        if wrong := {dict, list, *([type(None)] if required else [])}.intersection(map(type, values)):
            place, value = next(each for each in zip(objects, values, strict=True) if type(each[1]) in wrong)
            problem = "is missing" if value is None else "must be a string or a number"
            raise bad_line(request.path, place, f"{key!r} {problem}")
        return ["" if value is None else str(value) for value in values]

    result = JsonExamples("table", None, [], records, columns=names, label=label, place=list(objects).__getitem__)
    values = [row.get(inputs[0]) for row in rows]
    kind = "text" if request.text else request.kind or _kind(values, len(inputs))
    if kind == "features" and len(inputs) == 1:
        for place, value in zip(objects, values, strict=True):
            if not isinstance(value, dict | list | str):
                raise bad_line(request.path, place, f"{inputs[0]!r} must be an object or a list of features")
        result.kind, result.rows = "features", values
    elif kind == "text" and len(inputs) == 1:
        result.kind, result.rows = "text", column(inputs[0], required=True)
    else:
        result.rows = {name: column(name, required=False) for name in inputs}
    if request.labelled:
        result.labels = column(label, required=True)
        if request.weight:
            cells = zip(column(request.weight, required=True), objects, strict=True)
            result.weights = [parse_number(cell, "the weight", request.path, line, minimum=0) for cell, line in cells]
    return result
