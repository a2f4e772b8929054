"""Which of the answers in an annotation tool's export count, be they spans or classes.

Prodigy marks a record, or one span of it, as accepted, rejected or ignored: see `loglinear.text.spans.is_rejected`.
Label Studio's full export has a task with a list of annotations. Its short export, JSON-MIN, has a flat record for each
annotation, and one with a null `annotation_id` for a task that has none.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

Answer = TypeVar("Answer")
JsonObject = dict[str, Any]

# What the short export adds to a task's own fields.
SHORT_EXPORT_KEYS = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement")
_MARKS = {"annotation_id": "label-studio", "answer": "prodigy", "_input_hash": "prodigy", "Comments": "doccano"}
_PRODIGY_ANSWERS = ("accept", "reject", "ignore")


def is_task(record: JsonObject) -> bool:
    """Whether a record is a task of Label Studio, which keeps the user's fields under "data"."""
    return isinstance(record.get("data"), dict) and ("text" not in record or "annotations" in record)


def tool_of(record: JsonObject) -> str | None:
    """The tool that last saved a record, if it shows. Each tool puts its own keys after those that were imported."""
    if is_task(record):
        return "label-studio"
    marks = (key for key in reversed(record) if key in _MARKS)
    return next((_MARKS[key] for key in marks if key != "answer" or record[key] in _PRODIGY_ANSWERS), None)


def objects_under(parent: JsonObject, key: str) -> list[JsonObject]:
    """The list of objects under a key, such as an annotation's "result". A missing list is an empty one."""
    found = parent.get(key) or []
    if not isinstance(found, list) or not all(isinstance(each, dict) for each in found):
        raise ValueError(f"{key!r} must be a list of objects")
    return found


def annotations_of(task: JsonObject) -> list[JsonObject]:
    """A task's annotations that count: those marked as ground truth, or else all that were not skipped."""
    every = objects_under(task, "annotations") or objects_under(task, "completions")
    done = [each for each in every if not each.get("was_cancelled") and not each.get("skipped")]
    return [each for each in done if each.get("ground_truth") or each.get("honeypot")] or done


def is_annotated(record: JsonObject) -> bool:
    """Whether a record of the short export holds an annotation."""
    return record.get("annotation_id") not in (None, "")


def short_export_tasks(records: Sequence[JsonObject], text: Callable[[int], Hashable]) -> list[list[int]]:
    """For each labelled task of a short export, the numbers of its records. `text` gives the text of a record.

    The text is compared too, since exports of several projects may have been joined.
    """
    tasks: dict[Hashable, list[int]] = {}
    for number, record in enumerate(records):
        if is_annotated(record):
            tasks.setdefault((str(record["id"]), text(number)) if "id" in record else number, []).append(number)
    return list(tasks.values())


def agreed(answers: Sequence[Answer], key: Callable[[Answer], Hashable] = lambda answer: answer) -> Answer:
    """The answer that all of a task's annotations give. They are compared by `key`, and must not disagree."""
    if len(answers) > 1 and len(set(map(key, answers))) > 1:
        raise ValueError(
            f"its {len(answers)} annotations disagree; keep one, or mark one as the ground truth and export as JSON"
        )
    return answers[0]
