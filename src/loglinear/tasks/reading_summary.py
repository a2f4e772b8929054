"""Saying how training data was read, so that no decision about its layout is silent."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from itertools import chain, islice
from typing import Any

from loglinear.files import FilePath
from loglinear.formats.datasets import Dataset
from loglinear.formats.reading import Reading
from loglinear.formats.sources import source_name

_WIDTH = 100
_LAYOUTS = {
    "columns": "a token a line",
    "conllu": "a token a line",
    "crfsuite": "a token a line",
    "token-rows": "a token a row",
    "token-lists": "a sentence a record",
}
_KINDS = {
    "sequences": "a sentence a line",
    "spans": "texts with spans",
    "table": "rows of a table to classify",
    "text": "documents to classify",
}


def report_reading(paths: Sequence[FilePath], data: Dataset, report: Callable[[str], None]) -> None:
    """Pass each line of a summary to `report`. If the data is read lazily, the counts follow once it has all come."""
    reading = data.reading
    layout = _LAYOUTS.get(reading.format) or _KINDS.get(data.kind, "rows of features to classify")
    others = f" and {len(paths) - 1} more" * (len(paths) > 1)
    report(f"Read {source_name(paths[0])}{others} as {reading.format}: {', '.join([layout, *_decisions(reading)])}.")
    is_here = len(data.where) > 0  # A cluster's workers keep the data.
    facts = {"Label": _label(data, is_here), "Input": _inputs(data), "First": _first(data) if is_here else ""}
    for title, text in facts.items():
        if text:
            report(f"  {title}: {_shortened(text)}")

    def counts() -> Iterator[Any]:
        report(f"  Count: {_counts(data)}")
        yield from ()

    if is_here and (isinstance(data.y, Sized) or data.y is None):
        list(counts())
    elif is_here:
        data.X = chain(data.X, counts())


def _shortened(text: str) -> str:
    return text if len(text) <= _WIDTH else text[: _WIDTH - 3] + "..."


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _decisions(reading: Reading) -> list[str]:
    """What was decided about the layout, where that is not the plainest one."""
    commas = [name for name, mark in reading.decimals.items() if mark == ","]
    facts = [f"{reading.delimiter!r} between cells"] * (reading.delimiter not in (None, ","))
    facts += [f"a decimal comma in {', '.join(commas[:8])}{' and others' * (len(commas) > 8)}"] * bool(commas)
    facts += ["only TABs between columns, since tokens hold spaces"] * reading.spaced
    facts += ["with cells in quotes"] * reading.quoted
    facts += ["under a header"] * bool(reading.heading)
    if reading.format == "token-rows":
        facts.append(f"with sentences by {'empty rows' if reading.sentence is None else repr(reading.sentence)}")
    return facts


def _label(data: Dataset, is_here: bool) -> str:
    """The label's column, and its commonest values among the first examples."""
    reading = data.reading
    if data.y is None:
        return ""
    column = reading.label or {"columns": "the last column", "conllu": "UPOS"}.get(reading.format, "")
    column = f"column {column}" if column.lstrip("-").isdecimal() else column
    labels: Iterable[Any] = chain.from_iterable(each.labels for each in data.sample)
    if is_here and data.kind != "sequences":
        labels = (span[2] for spans in data.y[:1000] for span in spans) if data.kind == "spans" else data.y[:10_000]
    commonest = [label for label, _ in Counter(each for each in labels if isinstance(each, str)).most_common(9)]
    values = ", ".join(commonest[:8]) + ", ..." * (len(commonest) > 8)
    return f"{column} ({values})" if column and values else column or values


def _inputs(data: Dataset) -> str:
    reading = data.reading
    if data.kind == "table" and isinstance(data.X, dict):
        return ", ".join(data.X)
    if data.kind != "sequences":
        others = [name for name in reading.columns if name not in (reading.label, reading.weight, *reading.ignore)]
        return reading.text or ", ".join(others)
    if reading.format != "columns":
        return ", ".join(reading.columns) or "FORM" * (reading.format == "conllu")
    if not (width := reading.file_width or (reading.width and reading.width + 1)):
        return ""

    def position(name: str) -> int:
        return reading.heading.index(name) if name in reading.heading else int(name) % width

    left_out = set(map(position, [reading.label or "-1", *reading.ignore]))
    chosen = [i for i in list(map(position, reading.columns)) or range(width) if i not in left_out]
    if len(reading.heading) == width:
        return ", ".join(reading.heading[i] for i in chosen)
    return f"column{'s' * (len(chosen) > 1)} {', '.join(map(str, chosen))}"


def _first(data: Dataset) -> str:
    if data.kind == "sequences":
        first = next((each for each in data.sample if each.tokens), None)
        pairs = islice(zip(first.tokens, first.labels, strict=True), _WIDTH) if first else ()
        return " ".join(f"{_token(token)}/{label if isinstance(label, str) else '?'}" for token, label in pairs)
    if data.kind == "spans":
        text = data.X[0]
        marked = ", ".join(f"{text[span[0] : span[1]]!r} is {span[2] or 'unknown'}" for span in data.y[0][:3])
        return f"{marked or 'no span'} in {text[:_WIDTH]!r}"
    if data.kind == "table":
        return f"{data.y[0]} <- " + ", ".join(f"{name}={cells[0]}" for name, cells in islice(data.X.items(), 20))
    if data.kind == "matrix":
        return f"{data.y[0]} <- {_counted(data.X[[0]].nnz, 'numbered value')}"
    return f"{data.y[0]} <- {data.X[0]!r:.{_WIDTH}}"


def _token(token: Any) -> str:
    return token if isinstance(token, str) else "|".join(islice(token, 5))


def _counts(data: Dataset) -> str:
    count = len(data.where)
    if data.kind == "sequences":
        return f"{_counted(count, 'sentence')}, {_counted(data.n_tokens or sum(map(len, data.X)), 'token')}"
    if data.kind == "spans":
        spans = sum(span[2] is not None for own in data.y for span in own)
        return f"{_counted(count, 'text')}, {_counted(spans, 'span')}"
    return f"{_counted(count, 'example')}, {_counted(len(set(data.y)), 'label')}"
