"""Prodigy's answers, of which several may be about one text."""

from dataclasses import replace

from loglinear.formats.spans.answers import JsonObject
from loglinear.formats.spans.records import Annotated, marked_spans
from loglinear.text.spans import is_rejected


def prodigy_answer(record: JsonObject, text: str, values: list[object], where: str) -> Annotated | None:
    """What a record says of its text, or None if it says nothing.

    A binary answer is a yes or a no to the spans that were shown, and says nothing about the other words. A yes to
    a text that showed no span says that it has none.
    """
    is_binary = bool(record.get("_is_binary", record.get("_view_id") == "ner"))
    if is_rejected(record):
        if not is_binary or record["answer"] == "ignore" or len(values) != 1:
            return None
        return Annotated(text, [], where, "prodigy", tuple(marked_spans(values)), True)
    accepted = marked_spans([value for value in values if not is_rejected(value)])
    rejected = marked_spans([value for value in values if isinstance(value, dict) and value.get("answer") == "reject"])
    return Annotated(text, accepted, where, "prodigy", tuple(rejected), is_binary and bool(values))


def merged_answers(records: list[Annotated]) -> tuple[list[Annotated], list[str]]:
    """The records with Prodigy's answers about each text as one, and the places of those that then say nothing."""
    by_text: dict[str | int, list[Annotated]] = {}
    for number, record in enumerate(records):
        by_text.setdefault(record.text if record.tool == "prodigy" else number, []).append(record)
    kept, left_out = [], []
    for answers in by_text.values():
        record = _merged(answers) if len(answers) > 1 or answers[0].rejected else answers[0]
        if record.is_partial and all(span.label is None for span in record.spans):
            left_out += [answer.where for answer in answers]
        else:
            kept.append(record)
    return kept, left_out


def _merged(answers: list[Annotated]) -> Annotated:
    """A span that was accepted once and rejected once becomes unknown."""
    rejected = {span[:3] for answer in answers for span in answer.rejected}
    spans = {span[:3]: span for answer in answers for span in answer.spans}
    settled = [span._replace(label=None) if key in rejected else span for key, span in spans.items()]
    return replace(answers[0], spans=settled, is_partial=all(answer.is_partial for answer in answers))
