"""Maximum entropy events: `[count] label feature[:value] ...`."""

import re

from loglinear.formats.examples import ExampleRequest, Examples
from loglinear.formats.text import bad_line, parse_number, read_lines, split_fields

_VALUED = re.compile(r".+:[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?|nan|inf)")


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


def read_events(request: ExampleRequest) -> Examples:
    lines = {line: text for line, text in read_lines(request.path, request.encoding) if text.strip(" \t")}
    events = {line: split_fields(text) for line, text in lines.items()}
    skip = int(request.counts)
    # Nothing marks a label as one, so input to predict has labels if most lines start with a known class.
    classes = {"?", *map(str, request.classes)}
    known = sum(len(fields) > skip and fields[skip] in classes for fields in events.values())
    start = skip + 1 if request.labelled or 2 * known > len(events) else 0
    result = Examples("features", [], [], list(lines.values()), [] if request.counts and request.labelled else None)
    for line, fields in events.items():
        if request.labelled:
            if len(fields) < start:
                raise bad_line(request.path, line, "expected a count and then a label")
            result.labels.append(fields[skip])
        if result.weights is not None:
            result.weights.append(parse_number(fields[0], "the count", request.path, line, minimum=0))
        result.rows.append(_features(fields[start:], request, line))
    return result
