"""The spans in Label Studio's full export, and in its short one, JSON-MIN."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from loglinear.formats.spans.answers import JsonObject, agreed, annotations_of, objects_under
from loglinear.formats.spans.records import SpanLayout, marked_spans, own_fields, string_keys, text_key
from loglinear.text.spans import Marked, same_words, tidy_spans

MODEL_VERSION = "loglinear"
# What Label Studio can add to a span. These repeat its offsets.
_REMARKS = ("choices", "textarea", "rating", "number", "datetime")


def span_regions(annotation: JsonObject) -> list[JsonObject]:
    """The results of an annotation or a prediction that are spans."""
    return [each for each in objects_under(annotation, "result") if _is_span(each)]


def _is_span(result: JsonObject) -> bool:
    if result.get("type") == "labels":
        return True
    return isinstance(value := result.get("value"), dict) and "start" in value and result.get("type") not in _REMARKS


def versions_of(task: JsonObject, predictions: bool) -> list[list[JsonObject]]:
    """The regions of each of a task's annotations that count, or of its last prediction."""
    chosen = objects_under(task, "predictions")[-1:] if predictions else annotations_of(task)
    versions = list(map(span_regions, chosen))
    for regions in versions:
        if len(regions) > 1 and len(targets := {str(region.get("to_name")) for region in regions}) > 1:
            raise ValueError(f"its spans lie in several texts: {', '.join(sorted(targets))}")
    return versions


def output_keys(record: JsonObject) -> Iterator[str]:
    """The keys of a JSON-MIN record that hold an annotator's spans. Each is named after a control of the project."""
    for key, value in record.items():
        if type(value) is list and value and type(value[0]) is dict and "start" in value[0] and "labels" in value[0]:
            yield key


def short_export_keys(records: Iterable[JsonObject]) -> list[str]:
    """The keys of the annotators' spans in a JSON-MIN export.

    Spans that were imported with a task may look the same. The export puts those before the id, and its own after it.
    """
    every: dict[str, None] = {}
    after_id: dict[str, None] = {}
    for record in records:
        for key in output_keys(record):
            if key not in after_id:
                every[key], order = None, list(record)
                if "id" in record and order.index("id") < order.index(key) < order.index("annotation_id"):
                    after_id[key] = None
    return list(after_id or every)


def regions_in(record: JsonObject, keys: list[str]) -> list[JsonObject]:
    """The spans of a JSON-MIN record, as the regions of a full export."""
    return [{"from_name": key, "value": value} for key in keys for value in objects_under(record, key)]


def agreed_spans(text: str, versions: list[list[JsonObject]]) -> list[Marked]:
    """The spans of a task, whose annotations may differ only in the white space that they took in."""
    spans = [marked_spans([region.get("value") for region in regions]) for regions in versions]
    return agreed(spans, lambda own: tuple(tidy_spans(text, [span[:3] for span in own])))


def quoted_key(tasks: Iterable[tuple[JsonObject, list[JsonObject]]]) -> str | None:
    """The key of the text that the tasks' regions were cut from, as the words saved with them show.

    The name of a project's Text tag need not be that key, so the name only breaks a tie.
    """
    votes: Counter[str] = Counter()
    for task, regions in tasks:
        fields = own_fields(task)
        for key in string_keys(task):
            for region in regions:
                votes[key] += 4 * _match(fields[key], region.get("value")) + 2 * (key == region.get("to_name"))
            votes[key] += bool(regions) and key == "text"
    return next((key for key, count in votes.most_common(1) if count), None)


def _match(text: str, value: object) -> int:
    match value:
        case {"start": int(start), "end": int(end), "text": str(saved)}:
            return 2 if same_words(saved, text[start:end]) else saved in text
    return 0


def task_text(task: JsonObject, regions: list[JsonObject], layout: SpanLayout) -> str:
    """A task's text. One that lacks the key of the others may come from another project."""
    fields = own_fields(task)
    if layout.is_text_named or layout.text in fields:
        return fields[text_key(task, layout)]
    return fields[quoted_key([(task, regions)]) or text_key(task, layout)]


def every_region(task: JsonObject) -> Iterator[JsonObject]:
    """The spans of all a task's annotations and predictions, whether they count or not."""
    for key in ("annotations", "completions", "predictions"):
        for version in objects_under(task, key):
            yield from span_regions(version)


def controls_of(task: JsonObject) -> list[str]:
    """The names of the Labels and Text tags of a task's project, if any of its regions shows them."""
    with suppress(ValueError):  # A task whose annotations are damaged can still be given a prediction.
        for region in every_region(task):
            if all(isinstance(region.get(name), str) for name in ("from_name", "to_name")):
                return [region["from_name"], region["to_name"]]
    return []
