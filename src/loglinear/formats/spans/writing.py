"""A record given back with a model's spans, in the form that a tool imports."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from loglinear.errors import InputError, Setting, check_choice
from loglinear.formats.spans.answers import JsonObject, is_task, tool_of
from loglinear.formats.spans.brat import annotation_lines
from loglinear.formats.spans.label_studio import MODEL_VERSION, controls_of
from loglinear.formats.spans.records import SpacyPair, SpanLayout
from loglinear.formats.spans.units import Conversion, check_unit, from_characters
from loglinear.formats.writing import json_line

TOOLS = ("doccano", "prodigy", "label-studio", "spacy", "brat")
# The names in Label Studio's own template for named entities.
_USUAL_CONTROLS = ["label", "text"]

Spans = Sequence[Sequence[Any]]


@dataclass
class SpanWriter:
    """Writes records for a `tool`: by default, that of the first record. `layout` is that of the training data."""

    tool: str | None = None
    offsets: str | None = None
    probabilities: bool = False
    layout: SpanLayout = field(default_factory=SpanLayout)

    def __post_init__(self) -> None:
        check_unit(self.offsets)
        if self.tool is not None:
            check_choice("to", self.tool, *TOOLS)

    def lines(self, records: Iterable[tuple[str, Spans, JsonObject]]) -> Iterator[str]:
        """The lines of a file of (text, spans, the record that the text came in). Label Studio takes one JSON list."""
        tool, count = self.tool, 0
        for count, (text, spans, record) in enumerate(records, 1):
            if count == 1:
                tool = tool or ("spacy" if isinstance(record, SpacyPair) else tool_of(record))
                unit = self._unit(tool)
            place = from_characters(text, unit)
            if tool == "brat":
                if count > 1:
                    raise InputError(Setting("to", "brat"), " writes the .ann file of one text, but there are more")
                yield from annotation_lines(text, spans, place, self.probabilities)
            elif tool == "label-studio":
                yield ("[\n" if count == 1 else ",") + json_line(self._task(text, spans, record, place))
            else:
                yield json_line(self._listed(tool, text, spans, _flat(text, record), place))
        if tool == "label-studio":
            yield "]\n" if count else "[]\n"

    def _unit(self, tool: str | None) -> str:
        """doccano counts as a browser does, unless its project counts graphemes. The other tools count characters."""
        if tool == "doccano":
            return self.offsets or ("graphemes" if self.layout.offsets == "graphemes" else "utf-16")
        return self.offsets or (self.layout.offsets if tool is None else None) or "characters"

    def _listed(self, tool: str | None, text: str, spans: Spans, fields: JsonObject, place: Conversion) -> Any:
        if tool == "prodigy":
            return _put(fields, "spans", _prodigy_spans(text, spans, fields.get("tokens"), place))
        key = "entities" if tool == "spacy" else "label"
        _put(fields, key, [[place(span[0]), place(span[1]), span[2]] for span in spans])
        if self.probabilities:
            _put(fields, "probabilities", [_score(span).get("score") for span in spans])
        return [fields.pop("text"), fields] if tool == "spacy" else fields

    def _task(self, text: str, spans: Spans, record: JsonObject, place: Conversion) -> JsonObject:
        labels_name, text_name = controls_of(record) or self.layout.controls or _USUAL_CONTROLS
        control = {"from_name": labels_name, "to_name": text_name, "type": "labels"}
        result = [
            {"id": f"span{number}", **control, "value": _placed(text, span, place) | {"labels": [span[2]]}}
            | _score(span)
            for number, span in enumerate(spans)
        ]
        if not is_task(record):
            data = dict(record) if text in record.values() and self.layout.text in record else _flat(text, record)
            record = {"id": data["id"], "data": data} if "id" in data else {"data": data}
        earlier = record["predictions"] if isinstance(record.get("predictions"), list) else []
        others = [each for each in earlier if not isinstance(each, dict) or each.get("model_version") != MODEL_VERSION]
        return record | {"predictions": [*others, {"model_version": MODEL_VERSION, "result": result}]}


def _put(fields: JsonObject, key: str, value: Any) -> JsonObject:
    """Make this the last field. Whatever the record had there is kept as `input_KEY`."""
    if key in fields and (earlier := fields.pop(key)) not in (None, []):
        _put(fields, f"input_{key}", earlier)
    fields[key] = value
    return fields


def _flat(text: str, record: JsonObject) -> JsonObject:
    """A copy of a record with its text under "text". A task's data comes up beside its id."""
    fields = dict(record)
    if record and is_task(record):
        for key, value in fields.pop("data").items():
            if fields.setdefault(key, value) != value:
                _put(fields, f"input_{key}", value)
    return fields if fields.get("text") == text else _put(fields, "text", text)


def _score(span: Sequence[Any]) -> dict[str, float]:
    return {"score": round(span.probability, 6)} if hasattr(span, "probability") else {}


def _placed(text: str, span: Sequence[Any], place: Conversion) -> JsonObject:
    return {"start": place(span[0]), "end": place(span[1]), "text": text[span[0] : span[1]]}


def _prodigy_spans(text: str, spans: Spans, tokens: Any, place: Conversion) -> list[JsonObject]:
    """If a record has Prodigy's tokens, its spans need their numbers too. `token_end` is that of the last token."""
    found: list[JsonObject] = [_placed(text, span, place) | {"label": span[2]} | _score(span) for span in spans]
    for edge in ("start", "end") if isinstance(tokens, list) else ():
        offsets = [token.get(edge) if isinstance(token, dict) else None for token in tokens]
        numbers = {offset: number for number, offset in enumerate(offsets) if isinstance(offset, int)}
        for span in found:
            if span[edge] in numbers:
                span[f"token_{edge}"] = numbers[span[edge]]
    return found
