"""One record as doccano, Prodigy and Label Studio each spell it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from loglinear.text.spans import as_marked

_SPAN_KEYS = ("spans", "entities", "label", "labels")
# What Label Studio can add to a span. These repeat its offsets.
_REMARKS = ("choices", "textarea", "rating", "number", "datetime")


class Marked(NamedTuple):
    """A span as a tool saved it, with the text that the tool says it covers."""

    start: int
    end: int
    label: Any
    text: str | None


def holds_spans(record: dict[str, Any]) -> bool | None:
    """Whether a record is span data rather than a classifier's; None if it could be either."""
    if isinstance(record.get("data"), dict):
        return "annotations" in record or "predictions" in record
    key = _span_key(record)
    if key is None:
        return None if "answer" in record or "annotation_id" in record else False
    return key == "spans" or bool(record[key]) or None


def _span_key(record: dict[str, Any]) -> str | None:
    """The key of a record's spans. Label Studio's short export names it after the user's own control."""
    keys = [*_SPAN_KEYS, *(record if "annotation_id" in record else ())]
    lists = [key for key in keys if isinstance(record.get(key), list)]
    # A list of strings is the classes of the whole text.
    lists = [key for key in lists if not record[key] or not all(isinstance(x, str) for x in record[key])]
    return next((key for key in lists if record[key]), lists[0] if lists else None)


def parse_record(record: dict[str, Any], predictions: bool) -> tuple[str, list[Marked]] | None:
    """A record's text and spans, or None if it was rejected, skipped or never labelled."""
    if isinstance(record.get("data"), dict):
        return _task(record, "predictions" if predictions else "annotations")
    if record.get("answer") in ("reject", "ignore"):
        return None
    key = _span_key(record)
    if key is None and holds_spans(record) is False:
        raise ValueError(f"expected a list of spans under one of the keys {', '.join(_SPAN_KEYS)}")
    return _text(record, "text", "data"), [_marked(span) for span in (record[key] if key else ())]


def _text(fields: dict[str, Any], *keys: Any) -> str:
    for key in keys:
        if isinstance(key, str) and isinstance(fields.get(key), str):
            return fields[key]
    raise ValueError("expected a string under the key 'text'")


def _marked(span: Any) -> Marked:
    if not isinstance(span, dict):
        return Marked(*as_marked(span)[:3], None)
    start, end = (span.get(key, span.get(f"{key}_offset")) for key in ("start", "end"))
    labels = span.get("labels", [span.get("label")])
    if not isinstance(labels, list) or len(labels) != 1:
        raise ValueError(f"the span from {start} to {end} must have one label, not {labels!r:.60}")
    text = span.get("text")
    return Marked(*as_marked([start, end, labels[0]])[:3], text if isinstance(text, str) else None)


def _task(task: dict[str, Any], key: str) -> tuple[str, list[Marked]] | None:
    versions = [each for each in _objects(task, key) if not each.get("was_cancelled")]
    versions = [each for each in versions if each.get("ground_truth")] or versions
    if not versions:
        return None
    regions = [[r for r in _objects(each, "result") if _is_span(r)] for each in versions]
    spans = [{_marked(region.get("value")) for region in own} for own in regions]
    if len({frozenset(span[:3] for span in own) for own in spans}) > 1:
        raise ValueError(f"its {len(spans)} {key} disagree; keep one, or mark one as the ground truth")
    targets = {str(region.get("to_name")) for region in regions[0]}
    if len(targets) > 1:
        raise ValueError(f"its spans lie in several texts: {', '.join(sorted(targets))}")
    text = _task_text(task, *targets)
    return text, sorted(spans[0], key=lambda span: span[:3])


def _task_text(task: dict[str, Any], *keys: str) -> str:
    strings = [name for name, value in task["data"].items() if isinstance(value, str)]
    return _text(task["data"], *keys, "text", *(strings if len(strings) == 1 else ()))


def unlabelled_text(record: dict[str, Any]) -> str:
    in_task = isinstance(record.get("data"), dict) and "text" not in record
    return _task_text(record) if in_task else _text(record, "text", "data")


def _is_span(result: dict[str, Any]) -> bool:
    value = result.get("value")
    placed = isinstance(value, dict) and "start" in value
    return result.get("type") == "labels" or (placed and result.get("type") not in _REMARKS)


def _objects(parent: dict[str, Any], key: str) -> list[dict[str, Any]]:
    found = parent.get(key) or []
    if not isinstance(found, list) or not all(isinstance(each, dict) for each in found):
        raise ValueError(f"{key!r} must be a list of objects")
    return found


def _score(span: Sequence[Any]) -> dict[str, float]:
    return {"score": round(span.probability, 6)} if hasattr(span, "probability") else {}


def _doccano(text: str, spans: Sequence[Sequence[Any]]) -> dict[str, Any]:
    return {"text": text, "label": [list(span[:3]) for span in spans]}


def _prodigy(text: str, spans: Sequence[Sequence[Any]]) -> dict[str, Any]:
    return {"text": text, "spans": [_placed(text, span) | {"label": span[2]} | _score(span) for span in spans]}


def _label_studio(text: str, spans: Sequence[Sequence[Any]]) -> dict[str, Any]:
    # The names are those of Label Studio's own template for named entities.
    control = {"from_name": "label", "to_name": "text", "type": "labels"}
    result = [
        {"id": f"span{number}", **control, "value": _placed(text, span) | {"labels": [span[2]]}, **_score(span)}
        for number, span in enumerate(spans)
    ]
    return {"data": {"text": text}, "predictions": [{"model_version": "loglinear", "result": result}]}


def _placed(text: str, span: Sequence[Any]) -> dict[str, Any]:
    return {"start": span[0], "end": span[1], "text": text[span[0] : span[1]]}


SPAN_TOOLS: dict[str, Callable[[str, Sequence[Sequence[Any]]], dict[str, Any]]] = {
    "doccano": _doccano,
    "prodigy": _prodigy,
    "label-studio": _label_studio,
}
