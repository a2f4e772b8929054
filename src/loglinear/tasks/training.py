"""Fitting estimators to a `Dataset`, and comparing them on what it holds out."""

import time
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from loglinear.explain.listing import Listing
from loglinear.formats.datasets import Dataset, located, word_digests
from loglinear.models.alignment import labelled_tokens
from loglinear.tasks.evaluating import evaluate, headline
from loglinear.text.tokenizer import Tokenizer


def fit(estimator: Any, data: Dataset, dev: Dataset | None = None, tune: Mapping[str, Any] | None = None) -> Any:
    """The model remembers how the data was read, even if the fit is interrupted."""
    options: dict[str, Any] = {"where": data.where} if data.kind == "spans" else {}
    if dev is not None and data.kind == "spans":
        options["dev"] = (dev.X, dev.y, dev.where)
    earlier = vars(estimator).get("model_")
    try:
        with ExitStack() as stack:
            stack.enter_context(located(data.where))
            if dev is not None and data.kind != "spans":
                options["dev"] = dev.X, dev.targets
            if tune is not None and data.kind == "spans":
                _tune_extractor(estimator, data, tune)
            if tune is None or data.kind == "spans":
                return estimator.fit(data.X, data.targets, sample_weight=data.weights, **options)
            return estimator.tune(data.X, data.targets, sample_weight=data.weights, **tune)
    finally:
        if (model := vars(estimator).get("model_")) is not earlier:
            known = [
                word_digests(data.words),
                *([earlier.record.words] if earlier and earlier.record.words is not None else []),
            ]
            words = {"words": np.unique(np.concatenate(known))} if data.words else {}
            estimator.model_ = replace(model, record=replace(model.record, reading=data.reading.state(), **words))


def _unpacked(dev: Dataset, stack: ExitStack) -> Iterator[Any]:
    """An estimator unpacks `dev` once it has read the training data, so later errors are in this file."""
    stack.enter_context(located(dev.where))
    yield from (dev.X, dev.targets)


def _tune_extractor(extractor: Any, data: Dataset, grid: Mapping[str, Any]) -> None:
    X, y = labelled_tokens(data.X, data.y, Tokenizer.of(extractor.tokenizer), data.where)
    extractor.tuning_ = clone(extractor.tagger).tune(X, y, **grid).tuning_
    extractor.tagger.set_penalties(*extractor.tuning_.best)


def cross_validate(estimator: Any, parts: Iterable[tuple[Dataset, Dataset]]) -> Listing:
    """The scores on each held-out part and, of several, their mean and standard deviation."""
    rows: list[dict[str, float]] = []
    positive = None
    for train, test in parts:
        if not rows and train.reading.task == "classify":
            positive = _rarer_of_two(train, test)
        model = clone(estimator).fit(train.X, train.targets, train.weights).model_
        has_areas = positive is not None and len(_class_totals(test)) == 2
        rows.append(headline(evaluate(model, test, positive if has_areas else None).scores))
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0] if all(name in row for row in rows)}
    notes = [f"pr_auc is that of the rarer label, {positive}."] * ("pr_auc" in columns)
    if len(rows) == 1:
        return Listing({"held out": ["part"]} | columns, notes)
    summary = {name: np.append(values, [values.mean(), values.std(ddof=1)]) for name, values in columns.items()}
    return Listing({"fold": [*map(str, range(1, len(rows) + 1)), "mean", "sd"]} | summary, notes)


def _class_totals(*parts: Dataset) -> dict[str, float]:
    """The weight of each class that has any."""
    totals: dict[str, float] = defaultdict(float)
    for part in parts:
        for label, weight in zip(part.y, [1] * len(part) if part.weights is None else part.weights, strict=True):
            totals[label] += weight
    return {label: total for label, total in totals.items() if total}


def _rarer_of_two(*parts: Dataset) -> str | None:
    """The positive class is chosen on all the data, so that every fold scores the same one."""
    totals = _class_totals(*parts)
    return min(sorted(totals, reverse=True), key=totals.__getitem__) if len(totals) == 2 else None


def compare(estimators: Mapping[str, Any], train: Dataset, test: Dataset) -> Listing:
    """Fit each, and list its time, objective and scores. The notes name any that cannot take the data."""
    rows, notes, sample = [], [], train.take(np.arange(0, len(train), 1 + len(train) // 50))
    for name, estimator in estimators.items():
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            _warm_up(estimator, sample)
            try:
                started = time.perf_counter()
                model = fit(estimator, train).model_
            except ValueError as error:
                notes.append(f"{name}: {error}")
                continue
        facts = {"name": name, "seconds": time.perf_counter() - started, "iterations": model.record.n_iter}
        counts_mistakes = model.record.solver == "perceptron"
        facts |= {"objective": None if counts_mistakes else model.record.objective, "converged": model.record.converged}
        scores = headline(evaluate(model, test).scores)
        rows.append(facts | {key: scores[key] for key in ("accuracy", "f1") if key in scores})
    if not rows:
        raise ValueError(notes[0])
    return Listing({key: [row[key] for row in rows] for key in rows[0]}, notes)


def _warm_up(estimator: Any, sample: Dataset) -> None:
    """Load compiled code, so that the first to run is not charged for it."""
    trial = clone(estimator)
    try:
        trial.set_params(**{"max_iter": 2} if "max_iter" in trial.get_params() else {}).fit(sample.X, sample.targets)
    except ValueError:
        return
