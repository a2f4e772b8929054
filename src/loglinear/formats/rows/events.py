"""Maximum entropy events: `[count] label feature[:value] ...`."""

import re

from loglinear.errors import Setting
from loglinear.formats.rows.examples import ExampleRequest, Examples
from loglinear.formats.sources import bad_line, parse_number, read_lines, split_fields
from loglinear.text.numbers import DECIMAL, UNSIGNED_DECIMAL

_COUNT = re.compile(rf"\+?{UNSIGNED_DECIMAL}")
_VALUED = re.compile(rf".+:(?:{DECIMAL}|[-+]?(?:nan|inf))")


def _features(fields: list[str], request: ExampleRequest, line: int) -> dict[str, float]:
    row = dict.fromkeys(fields, 1.0)
    if len(row) == len(fields) and ":" not in "".join(fields):
        return row
    row = {}
    for field in fields:
        name, value = field, 1.0
        # Field by field, so that a feature means the same in every file.
        if ":" in field and _VALUED.fullmatch(field):
            name, _, text = field.rpartition(":")
            value = parse_number(text, f"the value of {name!r}", request.path, line)
        row[name] = row.get(name, 0.0) + value
    return row


def _has_label(fields: list[str], classes: set[str], request: ExampleRequest, line: int) -> bool:
    """Whether a line to predict has a label. Nothing marks one, so it does if it starts with a known class."""
    skip = int(request.counts)
    if request.gold is not None:
        return request.gold
    if len(fields) <= skip or fields[skip] not in classes or (skip and not _COUNT.fullmatch(fields[0])):
        return False
    if not skip and request.layout and fields[0] in request.layout.shared_names:
        problem = f"{fields[0]!r} is both a label and a feature; say which with "
        raise bad_line(request.path, line, problem, Setting("gold", True), " or ", Setting("gold", False))
    return True


def read_events(request: ExampleRequest) -> Examples:
    lines = {line: text for line, text in read_lines(request.path, request.encoding) if text.strip(" \t")}
    events = {line: split_fields(text) for line, text in lines.items()}
    skip, classes = int(request.counts), {"?", *map(str, request.classes)}
    result = Examples("features", [], [], list(lines.values()), [] if request.counts and request.labelled else None)
    for line, fields in events.items():
        start = skip + 1 if request.labelled or _has_label(fields, classes, request, line) else 0
        if request.labelled:
            if len(fields) < start:
                raise bad_line(request.path, line, "expected a count and then a label")
            result.labels.append(fields[skip])
        if result.weights is not None:
            result.weights.append(parse_number(fields[0], "the count", request.path, line, minimum=0))
        result.rows.append(_features(fields[start:], request, line))
    return result
