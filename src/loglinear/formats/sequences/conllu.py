"""CoNLL-U, the format of Universal Dependencies."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from loglinear.errors import Setting
from loglinear.files import FilePath
from loglinear.formats.sequences.document_marks import NEW_DOCUMENT
from loglinear.formats.sequences.sentence import Parser, Sentence, SentenceRequest, split_grid, tokens_of
from loglinear.formats.sources import bad_line, place_name

FIELDS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
# The fields that list keys and values, each with the label of a word that lacks a key. Entities are kept in MISC.
LISTS = {"FEATS": "_", "MISC": "O"}

# A comment, a multiword token or an empty node, with the line end before it.
_NOT_A_WORD = re.compile(r"\n(?:#|\d+[-.]\d+\t).*")


@dataclass(slots=True)
class _TreebankSentence(Sentence):
    label_field: int = 3
    key: str = ""

    def annotated(self, labels: Sequence[Any], **extra: Sequence[Any]) -> str:
        """Labels go in their own field and extra values in MISC, so that the result is still CoNLL-U."""
        lines = [line.split("\t") for line in self.text.split("\n")]
        words = [fields for fields in lines if fields[0].isdigit()]
        for fields, label in zip(words, labels, strict=True):
            fields[self.label_field] = (
                self._with_value(fields[self.label_field], str(label)) if self.key else str(label)
            )
        for name, values in extra.items():
            for fields, value in zip(words, values, strict=True):
                fields[-1] = f"{name}={value}" if fields[-1] == "_" else f"{fields[-1]}|{name}={value}"
        return "\n".join(map("\t".join, lines)) + "\n\n"

    def _with_value(self, cell: str, value: str) -> str:
        """A list of keys and values, with the label's key set to `value`."""
        field, item = FIELDS[self.label_field], f"{self.key}={value}"
        items = [] if cell == "_" else cell.split("|")
        if item in items:
            return cell
        items = [each for each in items if not each.startswith(f"{self.key}=")] + [item] * (value != LISTS[field])
        return "|".join(sorted(items, key=str.lower) if field == "FEATS" else items) or "_"

    @property
    def fields(self) -> Mapping[str, Any]:
        comments = [line for line in self.text.split("\n") if line[0] == "#"]
        return {"comments": comments} if comments else {}


def _values(cells: list[str], key: str, absent: str) -> list[str]:
    """The value of one key in each list of keys and values."""
    start = f"|{key}="
    return [f"|{cell}".partition(start)[2].partition("|")[0] or absent for cell in cells]


def _field(name: str | int) -> int:
    if str(name).upper() not in FIELDS:
        raise ValueError(f"CoNLL-U has no column {name!r}; choose from {', '.join(FIELDS)}, or a key as MISC:KEY")
    return FIELDS.index(str(name).upper())


def _check_lines(text: str, path: FilePath, first: int) -> None:
    for number, line in enumerate(text.split("\n"), first):
        fields = line.split("\t")
        if _NOT_A_WORD.match("\n" + line):
            continue
        if len(fields) != len(FIELDS) or not all(fields):
            filled = sum(map(bool, fields))
            raise bad_line(path, number, f"CoNLL-U needs 10 non-empty TAB-separated fields, found {filled}")
        if not fields[0].isdigit():
            raise bad_line(path, number, f"the ID must be a number, not {fields[0]!r}")


def _labels(cells: list[str], field: str, request: SentenceRequest, line: int) -> list[Any]:
    """An underscore is an empty list in a field that holds a list. Elsewhere it marks a word as not annotated."""
    labels = request.labels_of(cells, choices=field not in (*LISTS, "DEPS"))
    if field in LISTS or "_" not in labels:
        return labels
    if not request.partial:
        problem = f"word {labels.index('_') + 1} has no {field}, only _; label it, or train with "
        raise bad_line(request.path, line, problem, Setting("partial", True))
    return [None if label == "_" else label for label in labels]


def conllu_parser(request: SentenceRequest) -> Parser:
    name, _, key = str("UPOS" if request.label is None else request.label).partition(":")
    label = _field(name)
    if key and FIELDS[label] not in LISTS:
        raise ValueError(f"only FEATS and MISC have keys, so {request.label!r} cannot be the label")
    inputs = [_field(name) for name in request.columns or ["FORM"]]
    if label in inputs:
        raise ValueError(f"{FIELDS[label]} is the label, so it cannot be an input column too")
    document = None

    def parse(line: int, text: str) -> Sentence:
        nonlocal document
        if "newdoc" in text and NEW_DOCUMENT.search(text):
            document = place_name(request.path, line)
        columns = split_grid(_NOT_A_WORD.sub("", "\n" + text)[1:], "\t", len(FIELDS))
        if columns is None or not "".join(columns[0]).isdigit():
            _check_lines(text, request.path, line)
            columns = [[] for _ in FIELDS]  # Nothing is wrong, so these are comments alone.
        cells = _values(columns[label], key, LISTS[FIELDS[label]]) if key else columns[label]
        labels = _labels(cells, FIELDS[label], request, line)
        tokens = tokens_of([columns[i] for i in inputs])
        return _TreebankSentence(tokens, labels, text, request.path, line, 1.0, document, label, key)

    return parse
