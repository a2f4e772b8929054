"""Reading a JSON file of texts and spans, from an annotation tool or from a script."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from loglinear.files import FilePath
from loglinear.formats.json_records import json_records
from loglinear.formats.spans import label_studio
from loglinear.formats.spans.answers import JsonObject, is_task, short_export_tasks, tool_of
from loglinear.formats.spans.prodigy import prodigy_answer
from loglinear.formats.spans.records import (
    USUAL_TEXT_KEYS,
    Annotated,
    SpacyPair,
    SpanLayout,
    marked_spans,
    record_name,
    span_objects,
    string_keys,
    text_key,
)
from loglinear.text.spans import SPAN_LIST_KEYS, each_record, is_rejected, looks_like_span

_TASKS_SEARCHED_FOR_TEXT, _PLAIN_RECORDS_SEARCHED = 50, 200
_PRODIGY_CLASS_VIEWS = ("classification", "choice")


def _has_spans(value: object) -> bool:
    return type(value) is list and bool(value) and looks_like_span(value[0])


def _is_span_list(value: object) -> bool:
    """Whether a value is a list, and not one of the classes of the whole text."""
    return type(value) is list and not (value and isinstance(value[0], str))


def _tools_key(record: JsonObject, tool: str | None) -> str | None:
    """The key under which a tool saves its annotator's spans. Any other list was imported with the text."""
    if tool == "prodigy":
        return "spans"
    if "entities" in record and ("relations" in record or "cats" in record):
        return "entities"
    return "label" if tool == "doccano" and "label" in record else None


def _other_keys(record: JsonObject) -> Iterator[str]:
    """Keys of the user's own that hold spans. Prodigy's tokens have offsets too."""
    if "label" not in record:
        yield from (key for key, value in record.items() if key != "tokens" and _has_spans(value))


def _holds_spans(record: JsonObject, tool: str | None) -> bool:
    if is_task(record):
        return any(label_studio.every_region(record))
    if tool == "label-studio":
        return any(label_studio.output_keys(record))
    if isinstance(record, SpacyPair):
        return "entities" in record
    if tool == "prodigy" and record.get("_view_id") in _PRODIGY_CLASS_VIEWS:
        return False
    if (key := _tools_key(record, tool)) in record:
        return _has_spans(record[key]) or (key == "spans" and record[key] == [])
    has_text = any(isinstance(record.get(key), str) for key in USUAL_TEXT_KEYS)
    found = any(_has_spans(record.get(key)) for key in SPAN_LIST_KEYS)
    return found or (has_text and (record.get("spans") == [] or any(_other_keys(record))))


def holds_spans(path: FilePath, encoding: str) -> bool:
    """Whether a JSON file holds spans. Any number of a tool's records may come before the first that has one."""
    plain, only_blank_tasks = 0, None
    with suppress(ValueError):
        for _, record in span_objects(path, json_records(path, encoding)):
            if _holds_spans(record, tool := tool_of(record)):
                return True
            is_blank = is_task(record) and not record.get("annotations") and not record.get("completions")
            only_blank_tasks = is_blank and only_blank_tasks is not False
            plain += tool is None and not any(record.get(key) == [] for key in SPAN_LIST_KEYS)
            if plain > _PLAIN_RECORDS_SEARCHED:
                break
    return bool(only_blank_tasks)


class Export:
    """The records of a JSON file. With `predictions`, a model's spans are read in place of an annotator's."""

    def __init__(self, path: FilePath, encoding: str, layout: SpanLayout, predictions: bool) -> None:
        objects = list(span_objects(path, json_records(path, encoding)))
        self.records = [record for _, record in objects]
        self.names = [record_name(path, *each) for each in objects]
        self._tools = list(map(tool_of, self.records))
        self._layout, self._predictions = layout, predictions

    def annotated(self) -> list[Annotated | None]:
        """What each record says. A record that was rejected, skipped or never labelled is None.

        A JSON-MIN task's annotations are read with its first record, and its other records are not in the list.
        """
        versions = self._label_studio_versions()
        self._settle_layout(versions)
        numbers = [number for number in range(len(self.records)) if versions.get(number, []) is not None]
        self.names = [self.names[number] for number in numbers]

        def read(at: int) -> Annotated | None:
            number, where = numbers[at], self.names[at]
            if number not in versions:
                return self._listed(self.records[number], self._tools[number], where)
            if not (own := versions[number]):
                return None
            text = label_studio.task_text(self.records[number], own[0], self._layout)
            return Annotated(text, label_studio.agreed_spans(text, own), where, "label-studio")

        return each_record(read, len(numbers), self.names)

    def _label_studio_versions(self) -> dict[int, list[list[JsonObject]] | None]:
        """For each of Label Studio's records, the regions of its annotations, or None if another record has them."""
        own = [number for number, tool in enumerate(self._tools) if tool == "label-studio"]
        short = [] if self._predictions else [number for number in own if not is_task(self.records[number])]
        records = [self.records[number] for number in short]
        keys = label_studio.short_export_keys(records)
        numbers = [number for number in own if is_task(self.records[number])] + short

        def versions_of(at: int) -> list[list[JsonObject]]:
            if is_task(record := self.records[numbers[at]]):
                return label_studio.versions_of(record, self._predictions)
            return [label_studio.regions_in(record, keys)]

        found = dict(
            zip(numbers, each_record(versions_of, len(numbers), [self.names[n] for n in numbers]), strict=True)
        )
        versions: dict[int, list[list[JsonObject]] | None] = {**found, **{number: [] for number in short}}
        for task in short_export_tasks(records, lambda at: tuple(map(records[at].get, string_keys(records[at])))):
            versions |= dict.fromkeys(short[at] for at in task)
            versions[short[task[0]]] = [found[short[at]][0] for at in task]
        for number, record in enumerate(self.records) if short else ():
            if self._tools[number] is None and not any(key in record for key in SPAN_LIST_KEYS):
                versions[number] = []  # Older releases give a task that nobody has labelled no `annotation_id`.
        return versions

    def _settle_layout(self, versions: dict[int, list[list[JsonObject]] | None]) -> None:
        layout = self._layout
        marked = ((self.records[number], own[0]) for number, own in versions.items() if own and own[0])
        if tasks := list(itertools.islice(marked, _TASKS_SEARCHED_FOR_TEXT)):
            layout.text = layout.text if layout.is_text_named else label_studio.quoted_key(tasks) or layout.text
            first = tasks[0][1][0]
            layout.controls = [str(first.get("from_name", "label")), str(first.get("to_name", "text"))]
        elif self.records and layout.text is None and len(keys := string_keys(self.records[0])) == 1:
            has_usual = any(key in record for record in self.records for key in USUAL_TEXT_KEYS)
            layout.text = None if has_usual else keys[0]

    @cached_property
    def _keys(self) -> list[str]:
        """The keys under which the file has spans. An empty list under another key is not the annotator's."""
        used = [key for key in SPAN_LIST_KEYS if any(_has_spans(record.get(key)) for record in self.records)]
        used = used or list(dict.fromkeys(key for record in self.records for key in _other_keys(record)))
        return [*used, *SPAN_LIST_KEYS]

    @cached_property
    def _has_prodigys_spans(self) -> bool:
        return any("spans" in record for record in self.records)

    def _listed(self, record: JsonObject, tool: str | None, where: str) -> Annotated | None:
        """A record that has its spans in one list."""
        if self._predictions:  # `predict` puts its spans after whatever the record had.
            tool, keys = None, [key for key in reversed(record) if key in SPAN_LIST_KEYS] or self._keys
        else:
            own = _tools_key(record, tool)
            keys = [own] if own and (own in record or self._has_prodigys_spans) else self._keys
        values = next((record[key] for key in keys if _is_span_list(record.get(key))), None)
        if values is None:
            if is_rejected(record) or any(key in record and record[key] is None for key in keys):
                return None
            if tool != "prodigy" and not isinstance(record, SpacyPair):
                raise ValueError(f"expected a list of spans under one of the keys {', '.join(dict.fromkeys(keys))}")
            if any(record.get(key) for key in ("spans", "entities") if key in keys):
                raise ValueError("expected a list of spans, each with a start, an end and a label")
        text, values = record[text_key(record, self._layout)], values or []
        if tool == "prodigy":
            return prodigy_answer(record, text, values, where)
        spans = marked_spans([value for value in values if not is_rejected(value)])
        return Annotated(text, spans, where, "spacy" if isinstance(record, SpacyPair) else tool)
