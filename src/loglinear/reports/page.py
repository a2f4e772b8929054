"""An evaluation as one HTML page, which needs no other file and runs no script."""

import bisect
from collections.abc import Callable
from html import escape
from typing import Any, NamedTuple

import numpy as np

from loglinear.explain.listing import Listing, cell_text
from loglinear.features.batch import words_of
from loglinear.files import FilePath, replacing
from loglinear.kernels.offsets import offsets_of
from loglinear.metrics.spans import SpanScores, span_confusion
from loglinear.models.classifier import Classifier
from loglinear.models.taggers.tagger import Tagger
from loglinear.reports.mistakes import row_text
from loglinear.tasks.evaluating import EvaluationResult
from loglinear.tasks.score_tables import confusion_table, score_tables, threshold_table

_MISTAKES, _BINS, _WORDS_AROUND, _CHARACTERS = 50, 10, 8, 200
_CALIBRATION = "<small>Below the dashed line, the model is surer than it should be.</small>"
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem; overflow-wrap: anywhere } h2 { font-size: 1.1rem; margin: 1.6rem 0 .4rem }
main, .beside { display: flex; flex-wrap: wrap; gap: 0 3rem; align-items: start }
section { max-width: 100%; overflow-x: auto } section:has(> table) { width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th { border-bottom: 1px solid #888 } tr:nth-child(even) { background: #8881 }
th, td { text-align: left; padding: 2px 10px; vertical-align: top }
mark { background: #e69f0066; color: inherit; border-radius: 3px; padding: 0 2px }
.label { display: inline-block; width: max-content; max-width: 16rem }
small { opacity: .7 } svg text { fill: currentColor; font-size: 11px }
</style>
"""


class _Decisions(NamedTuple):
    """Each token, row or span that was labelled. `describe` gives its place, labels and context."""

    confidence: np.ndarray
    right: np.ndarray
    describe: Callable[[int], tuple[str, Any, Any, tuple[str, str, str]]]


def _start(text: str, length: int) -> str:
    return text[:length] + "…" * (len(text) > length)


def _tokens(model: Tagger, evaluation: EvaluationResult) -> _Decisions:
    data, column = evaluation.data, {str(label): i for i, label in enumerate(model.labels)}
    starts, gap = offsets_of(list(map(len, data.y))), "" if model.span_rules.types == [""] else " "
    gold, predicted = ([label for row in side for label in row] for side in (data.y, evaluation.predicted))
    marginals = np.vstack(model.predict_proba(data.X, documents=data.documents))
    confidence = marginals[np.arange(len(gold)), [column[label] for label in predicted]]

    def describe(i: int) -> Any:
        s = int(starts.searchsorted(i, "right")) - 1
        words, t = [f"{word!s:.40}" for word in words_of(data.X[s])], i - starts[s]
        before = ["…"] * int(t > _WORDS_AROUND) + words[max(t - _WORDS_AROUND, 0) : t]
        after = words[t + 1 : t + 1 + _WORDS_AROUND] + ["…"] * int(t + 1 + _WORDS_AROUND < len(words))
        return data.where[s], gold[i], predicted[i], (gap.join([*before, ""]), words[t], gap.join(["", *after]))

    return _Decisions(confidence, np.array(gold, object) == np.array(predicted, object), describe)


def _rows(model: Classifier, evaluation: EvaluationResult) -> _Decisions:
    data = evaluation.data

    def describe(i: int) -> Any:
        return data.where[i], data.y[i], evaluation.predicted[i], (_start(row_text(data, i), 2 * _CHARACTERS), "", "")

    right = np.array(data.y, object) == np.array(evaluation.predicted, object)
    return _Decisions(model.predict_proba(data.X).max(axis=1), right, describe)


def _around(text: str, start: int, end: int) -> tuple[str, str, str]:
    return "…" * (start > 60) + text[max(start - 60, 0) : start], text[start:end], _start(text[end:], 60)


def _spans(evaluation: EvaluationResult) -> _Decisions:
    data, found = evaluation.data, [(i, span) for i, spans in enumerate(evaluation.predicted) for span in spans]

    def describe(k: int) -> Any:
        i, (start, end, label, *_) = found[k]
        text = data.X[i]
        gold = ", ".join(f"{name} “{text[a:b]}”" for a, b, name in data.y[i] if a < end and start < b) or "nothing"
        return data.where[i], gold, label, _around(text, start, end)

    right = np.array([span[:3] in map(tuple, data.y[i]) for i, span in found], bool)
    return _Decisions(np.array([span.probability for _, span in found]), right, describe)


def _calibration(decisions: _Decisions) -> str:
    bins = np.minimum(decisions.confidence * _BINS, _BINS - 1).astype(int)
    used, counts = np.unique(bins, return_counts=True)
    sure, right = (np.bincount(bins, each)[used] / counts for each in decisions[:2])
    points = [(40 + 220 * x, 230 - 220 * y) for x, y in zip(sure, right, strict=True)]
    ticks = "".join(
        f'<text x="{40 + 220 * k}" y="246" text-anchor="middle">{k:.0%}</text>'
        f'<text x="35" y="{234 - 220 * k}" text-anchor="end">{k:.0%}</text>'
        for k in (0, 0.5, 1)
    )
    line = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    dots = "".join(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3.5" fill="#2a8fd0"/>' for x, y in points)
    chart = (
        '<svg width="285" height="268" role="img" aria-label="Share right against confidence">'
        '<path d="M40 10V230H260" fill="none" stroke="#888"/>'
        '<path d="M40 230L260 10" stroke="#888" stroke-dasharray="4"/>'
        f'<polyline points="{line}" fill="none" stroke="#2a8fd0" stroke-width="2"/>{dots}{ticks}'
        '<text x="150" y="263" text-anchor="middle">confidence</text>'
        '<text x="48" y="20">share right</text></svg>'
    )
    table = Listing({"confidence": [f"{x:.1%}" for x in sure], "right": [f"{y:.1%}" for y in right], "count": counts})
    return f'<div class="beside">{chart}{table._repr_html_()}</div>{_CALIBRATION}'


def _mistake_cells(where: str, gold: Any, predicted: Any, context: tuple[str, str, str]) -> str:
    where, gold, predicted, before, focus, after = (escape(cell_text(x)) for x in (where, gold, predicted, *context))
    marked = f"{before}<mark>{focus}</mark>{after}" if focus else before
    labels = f'<td><span class="label">{gold}</span><td><span class="label">{predicted}</span>'
    return f"{labels}<td>{marked}<br><small>{where}</small>"


def _mistake_table(head: str, rows: list[str], total: int) -> str:
    if not total:
        return "<p>None.</p>"
    rest = f"<p>There are {total - len(rows):,} more.</p>" * (total > len(rows))
    return f"<table>{'<tr>'.join(['', f'{head}<th>gold<th>predicted<th>context', *rows])}</table>{rest}"


def _mistakes(decisions: _Decisions) -> str:
    wrong = np.flatnonzero(~decisions.right)
    shown = wrong[np.argsort(-decisions.confidence[wrong], kind="stable")][:_MISTAKES].tolist()
    rows = [f"<td>{decisions.confidence[i]:.1%}{_mistake_cells(*decisions.describe(i))}" for i in shown]
    return _mistake_table("<th>confidence", rows, len(wrong))


def _missed_entities(evaluation: EvaluationResult) -> str:
    """The gold spans that no predicted span overlaps. The others are shown beside the prediction that does."""
    data, missed = evaluation.data, []
    for i, (gold, found) in enumerate(zip(data.y, evaluation.predicted, strict=True)):
        ends = [span[1] for span in found]  # Predicted spans are in order, and do not overlap.
        for start, end, label in gold:
            following = bisect.bisect_right(ends, start)
            if following == len(found) or found[following][0] >= end:
                missed.append((i, start, end, label))
    rows = [
        _mistake_cells(data.where[i], label, "nothing", _around(data.X[i], start, end))
        for i, start, end, label in missed[:_MISTAKES]
    ]
    return _mistake_table("", rows, len(missed))


def write_page(path: FilePath, evaluation: EvaluationResult, title: str = "Evaluation") -> None:
    """Write a model's scores, confusions, calibration and most confident mistakes as one HTML page."""
    model, scores = evaluation.model, evaluation.scores
    if model is None:
        raise ValueError("a page needs the evaluation of a model, for its probabilities")
    tables, extracts = score_tables(scores), isinstance(scores, SpanScores)
    if isinstance(scores, SpanScores):
        confusion, decisions = span_confusion(evaluation.data.y, evaluation.predicted), _spans(evaluation)
    elif isinstance(model, Classifier):
        confusion, decisions = scores.confusion, _rows(model, evaluation)
    else:
        assert isinstance(model, Tagger)
        confusion, decisions = scores.confusion, _tokens(model, evaluation)
    tables["Confusion"] = confusion_table(confusion.labels, confusion.counts)
    if evaluation.by_threshold:
        tables["By threshold"] = threshold_table(evaluation.by_threshold)
    sections = {name: table._repr_html_() for name, table in tables.items()}
    sections["Calibration"] = _calibration(decisions)
    if extracts:
        sections["Missed entities"] = _missed_entities(evaluation)
    sections[f"The most confident {'wrong entities' if extracts else 'mistakes'}"] = _mistakes(decisions)
    body = "\n".join(f"<section><h2>{name}</h2>{content}</section>" for name, content in sections.items())
    title = escape(cell_text(title))
    with replacing(path) as stream:
        stream.write(f"{_HEAD}<title>{title}</title><h1>{title}</h1>\n<main>{body}</main></html>\n".encode())
