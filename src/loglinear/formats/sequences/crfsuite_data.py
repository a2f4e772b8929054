"""CRFsuite's text data: a label and then attributes on each line, parted by TABs."""

import re

from loglinear.errors import Setting
from loglinear.formats.sequences.sentence import Parser, Sentence, SentenceRequest
from loglinear.formats.sources import bad_line, parse_number

_FIELD = re.compile(r"((?:\\[:\\]|[^:])*+):?(.*)")
_ESCAPE = re.compile(r"\\([:\\])")


def _name_and_value(field: str) -> tuple[str, str]:
    if "\\" not in field:
        return field.partition(":")[::2]
    name, value = _FIELD.findall(field)[0]
    return _ESCAPE.sub(r"\1", name), value


def _attributes(fields: list[str], request: SentenceRequest, line: int) -> dict[str, float]:
    item: dict[str, float] = {}
    for field in fields:
        name, value = _name_and_value(field)
        number = 1.0
        if value:
            number = parse_number(value, f"the value of {name!r} (a colon in a name is \\:)", request.path, line)
        item[name] = item.get(name, 0.0) + number
    return item


def crfsuite_parser(request: SentenceRequest) -> Parser:
    def parse(first: int, text: str) -> Sentence | None:
        items, labels, lines, weight = [], [], [], 1.0
        for line, row in enumerate(text.split("\n"), first):
            head, _, rest = row.partition("\t")
            label, value = _name_and_value(head)
            if label == "@weight":
                weight = parse_number(value, "the weight", request.path, line, minimum=0)
                continue
            if request.labelled and (not label.strip() or label.startswith("@")):
                raise bad_line(request.path, line, f"expected a label or @weight, found {head!r}")
            if not rest and " " in head.strip(" "):
                problem = "expected TABs after the label; for columns, use "
                raise bad_line(request.path, line, problem, Setting("format", "columns"))
            fields = list(filter(None, rest.split("\t")))
            item = dict.fromkeys(fields, 1.0)
            if ":" in rest or "\\" in rest or len(item) < len(fields):
                item = _attributes(fields, request, line)
            items.append(item)
            labels.append(label)
            lines.append(row)
        if not items:
            return None
        return Sentence(items, request.labels_of(labels), "\n".join(lines), request.path, first, weight)

    return parse
