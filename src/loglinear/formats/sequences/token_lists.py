"""A sentence a record, with a list of tokens and a list of labels, as Hugging Face's data sets have them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from loglinear.formats.column_roles import roles_of_lists
from loglinear.formats.sequences.document_marks import MARK_WORD
from loglinear.formats.sequences.list_cells import list_in, with_lists
from loglinear.formats.sequences.record_sources import (
    LabelReader,
    RecordMark,
    cell_text,
    column_named,
    record_batches,
    token_cells,
)
from loglinear.formats.sequences.sentence import Sentence, SentenceRequest, tokens_of
from loglinear.formats.sources import bad_line, place_name, source_name
from loglinear.formats.writing import json_line, unused_name


@dataclass(slots=True)
class _RecordSentence(Sentence):
    record: dict[str, Any] = field(default_factory=dict)

    def annotated(self, labels: Sequence[Any], **extra: Sequence[Any]) -> str:
        return self.remarked("", {}, labels, **extra)

    def remarked(self, remark: str, facts: Mapping[str, Any], labels: Sequence[Any], **extra: Sequence[Any]) -> str:
        added: dict[str, Any] = {"prediction": list(map(str, labels))}
        for name, values in extra.items():
            added |= {"probabilities": list(map(float, values))} if name == "Probability" else {name: list(values)}
        return json_line(
            self.record | {unused_name(key, self.record): each for key, each in {**added, **facts}.items()}
        )

    @property
    def fields(self) -> Mapping[str, Any]:
        return self.record


def token_list_batches(request: SentenceRequest) -> Iterator[list[Sentence]]:
    """The sentences of each batch of records. A record with no tokens is an empty sentence, unless it is labelled."""
    roles, document, path = None, None, request.path
    for batch in record_batches(request, is_json=True):
        if not batch.places:
            continue
        if roles is None:
            roles = roles_of_lists(with_lists(batch.by_name([request.label, *request.columns])), request)
            stored = batch.label_names.get(roles.label or "", ())
            reader = LabelReader(request, roles.label or "", stored)
            request.remember({"label": roles.label, "columns": roles.inputs, "stored_label_names": list(stored)})
            names = [*roles.inputs, *([roles.label] if request.labelled else [])]
            for name in names:
                column_named(name, batch.by_name(names), request, "label" if name == roles.label else "columns")
        table, absent = batch.by_name(names), [None] * len(batch.places)
        records = batch.objects or [
            dict(zip(batch.names, row, strict=True)) for row in zip(*batch.columns, strict=True)
        ]
        columns = [table.get(name or "", absent) for name in (roles.document, *names)]
        sentences: list[Sentence] = []
        for place, record, id, *cells in zip(batch.places, records, *columns, strict=True):
            lists = list(map(list_in, cells))
            _check_lists(lists, names, request, place)
            if request.labelled and not lists[0] and not request.layout:
                continue
            labels = reader.labels(lists.pop(), [place] * len(lists[0])) if request.labelled else []
            inputs = list(map(token_cells, lists))
            is_mark = len(inputs[0]) == 1 and MARK_WORD.fullmatch(inputs[0][0])
            if is_mark or id is not None:
                document = place_name(path, place) if id is None else f"{source_name(path)}, document {cell_text(id)}"
            sentence = _RecordSentence(tokens_of(inputs), labels, "", path, place, 1.0, document, record)
            sentences.append(RecordMark.of(sentence) if is_mark else sentence)
        yield sentences


def _check_lists(lists: list[Any], names: Sequence[Any], request: SentenceRequest, place: int | str) -> None:
    for name, cells in zip(names, lists, strict=True):
        if not isinstance(cells, list | tuple):
            problem = "is missing" if cells is None else f"must be a list, not {cells!r:.40}"
            if isinstance(cells, str) and " ... " in cells:
                problem += "; NumPy saved it with `...` in place of most items, so save it again as a list"
            raise bad_line(request.path, place, f"{name!r} {problem}")
        if len(cells) != len(lists[0]):
            problem = f"{name!r} has {len(cells)} items, but {names[0]!r} has {len(lists[0])}"
            raise bad_line(request.path, place, problem)
        if not {list, dict}.isdisjoint(map(type, cells)):
            raise bad_line(request.path, place, f"each item of {name!r} must be a string or a number")
