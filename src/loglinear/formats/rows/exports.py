"""The classification exports of doccano, Label Studio and Prodigy, as plain records that have one label each."""

import warnings
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from loglinear.errors import InputError, InputWarning, Setting
from loglinear.files import FilePath
from loglinear.formats.rows.examples import ExampleRequest
from loglinear.formats.sources import bad_line, source_name
from loglinear.formats.spans.answers import (
    SHORT_EXPORT_KEYS,
    JsonObject,
    agreed,
    annotations_of,
    is_annotated,
    is_task,
    objects_under,
    short_export_tasks,
    tool_of,
)
from loglinear.text.spans import is_rejected

Records = dict[int | str, JsonObject]  # by place, as `bad_line` takes it
Answers = dict[int | str, list[Any]]  # what each annotator of a record chose: a class, a list of them, or nothing

_TASK_KEYS = ("annotations", "completions", "predictions")


def is_exported_table(names: Sequence[str]) -> bool:
    """Whether these are the columns of Label Studio's or doccano's CSV."""
    of_doccano = list(names[:2]) == ["id", "text"] and list(names[-2:]) == ["label", "Comments"]
    return of_doccano or {"annotator", "annotation_id"}.issubset(names)


def choices_of(annotation: JsonObject) -> list[JsonObject]:
    """The results of a Label Studio annotation that classify the whole task, and not one region of it."""
    results = (each for each in objects_under(annotation, "result") if isinstance(each.get("value"), dict))
    return [each for each in results if "choices" in each["value"] and "start" not in each["value"]]


def warn_of_left_out(path: FilePath, kept: int, total: int, reason: str) -> None:
    """Say how many records are not used as gold, and refuse a file that has no others."""
    if not kept:
        raise ValueError(f"{source_name(path)} has no labelled records")
    if kept < total:
        warnings.warn(
            InputWarning(f"{source_name(path)}: left out {total - kept:,} of {total:,} {reason}"), stacklevel=2
        )


def input_fields(records: Records, keys: set[str], request: ExampleRequest) -> Records:
    """The fields of each record that is to be classified. `keys` are those of all the records."""
    if "data" in keys and "data" not in request.wanted and request.kind != "features":
        records = {place: record["data"] if is_task(record) else record for place, record in records.items()}
    if request.kind == "text" and not request.columns and not request.text and any(map(tool_of, records.values())):
        return {place: _only(record, ["text"]) or record for place, record in records.items()}
    return records


def gold_records(records: Records, keys: set[str], request: ExampleRequest, listed: bool) -> tuple[Records, str]:
    """The records that have a gold label, and the key that it is under. A file that is no export is left as it is.

    `listed` says that the labels are in doccano's lists, though the records do not show it.
    """
    label, every = request.label or "label", records.values()
    fields, targets = records, set[str]()
    if not keys.isdisjoint(_TASK_KEYS) and all(map(is_task, every)):
        label, answers, targets = _task_answers(records, request)
        fields = {place: task["data"] for place, task in records.items()}
    elif {"annotator", "annotation_id"} <= keys:
        label, answers = _short_export_answers(records, request)
    elif "answer" in keys and label != "answer" and _is_prodigy(records, keys, request):
        chosen = "accept" if "accept" in keys and label == "label" else label
        answers = {place: [each.get(chosen)] for place, each in records.items() if not is_rejected(each)}
    elif label == "answer" and "_input_hash" in keys:
        answers = {place: [each.get(label)] for place, each in records.items() if each.get(label) != "ignore"}
    elif listed or list in {type(record.get(label)) for record in every}:
        answers = {place: [record.get(label)] for place, record in records.items()}
    else:
        return records, label

    gold: Records = {}
    for place, given in answers.items():
        try:
            if classes := [each for each in map(_one_class, given) if each is not None]:
                gold[place] = fields[place] | {label: agreed(classes, str)}
        except ValueError as error:
            raise bad_line(request.path, place, error) from None
    if label not in keys and fields is records and "accept" not in keys:
        request.input_columns(list(next(iter(every))), label)
    warn_of_left_out(request.path, len(gold), len(records), "records, which are rejected, unlabelled or repeated")
    if not request.layout and "answer" in keys and len({str(each[label]) for each in gold.values()}) == 1:
        problem = f"{source_name(request.path)} has one accepted label; to tell it from the rejected records, use "
        raise InputError(problem, Setting("label", "answer"))
    if request.columns or request.ignore or request.kind not in (None, "text"):
        return gold, label
    # The other fields are the tool's own or were imported, and one of them may be an earlier label.
    kept = [request.text or _document_key(gold.values(), targets, label, request), request.weight, label]
    return {place: _only(record, kept, request) for place, record in gold.items()}, label


def _only(record: JsonObject, keys: Sequence[str | None], request: ExampleRequest | None = None) -> JsonObject:
    names = request.respelt(list(record)) if request and request.text else record
    return {name: value for name, value in zip(names, record.values(), strict=True) if name in keys}


def _is_prodigy(records: Records, keys: set[str], request: ExampleRequest) -> bool:
    answers = (record["answer"] for record in records.values() if "answer" in record)
    has_documents = "text" in keys or bool(request.text)
    return "_input_hash" in keys or (has_documents and all(tool_of({"answer": answer}) for answer in answers))


def _one_class(answer: Any) -> Any:
    """The class that an annotator chose, or None."""
    answer = answer.get("choices", answer) if isinstance(answer, dict) else answer
    if isinstance(answer, list) and len(answer) > 1:
        raise ValueError(f"it has {len(answer)} labels, {answer!r:.60}, but a classifier learns one for each record")
    answer = next(iter(answer), None) if isinstance(answer, list) else answer
    return None if answer == "" else answer


def _document_key(records: Iterable[JsonObject], targets: set[str], label: str, request: ExampleRequest) -> str:
    """The key of the text. `targets` are the names that Label Studio's choices are attached to."""
    strings = dict.fromkeys(key for record in records for key, value in record.items() if isinstance(value, str))
    own = [key for key in strings if key not in (label, request.weight, *SHORT_EXPORT_KEYS)]
    likely = [*(targets if len(targets) == 1 else ()), "text", "data", *(own if len(own) == 1 else ())]
    if (key := next((key for key in likely if key in own), None)) is None:
        problem = f"{source_name(request.path)}: name the field of documents with "
        raise InputError(problem, Setting("text"), f"; it has {', '.join(map(repr, own[:30])) or 'no strings'}")
    return key


def _control(controls: Sequence[str], request: ExampleRequest) -> str:
    """Which of the questions in a Label Studio project is to be learnt."""
    if request.label and request.label in controls:
        return request.label
    # A later file may come from a project that names its one question otherwise.
    if len(controls) == 1 and (request.layout or not request.label):
        return controls[0]
    if not controls:
        raise ValueError(f"{source_name(request.path)} has no labelled records")
    problem = f"{source_name(request.path)} has choices for {', '.join(map(repr, controls[:30]))}; name one with "
    raise InputError(problem, Setting("label"))


def _task_answers(tasks: Records, request: ExampleRequest) -> tuple[str, Answers, set[str]]:
    results = {}
    for place, task in tasks.items():
        try:
            results[place] = list(chain.from_iterable(map(choices_of, annotations_of(task))))
        except ValueError as error:
            raise bad_line(request.path, place, error) from None
    controls = dict.fromkeys(str(each.get("from_name")) for own in results.values() for each in own)
    control = _control(list(controls), request)
    results = {place: [each for each in own if str(each.get("from_name")) == control] for place, own in results.items()}
    targets = {str(each.get("to_name")) for own in results.values() for each in own}
    return request.label or control, {place: [each["value"] for each in own] for place, own in results.items()}, targets


def _short_export_answers(records: Records, request: ExampleRequest) -> tuple[str, Answers]:
    layouts = list(dict.fromkeys(tuple(record) for record in records.values() if is_annotated(record)))
    own = [key for key in dict.fromkeys(chain(*layouts)) if key not in ("text", request.text, *SHORT_EXPORT_KEYS)]
    # JSON-MIN has the task's fields, its id, the choices and then the annotator. CSV may sort them.
    added = {
        key
        for keys in layouts
        if {"id", "annotator"} <= set(keys)
        for key in keys[keys.index("id") : keys.index("annotator")]
    }
    likely = [key for key in own if key in added] or [key for key in own if key == "label"] or own
    control = _control(own if request.label in own else likely, request)
    places, every = list(records), list(records.values())
    tasks = short_export_tasks(every, lambda number: str(every[number].get(request.text or "text")))
    return request.label or control, {places[task[0]]: [every[each].get(control) for each in task] for task in tasks}
