"""Describing a fitted model: its settings, its template and its weights."""

import itertools
from typing import Any, TextIO

import numpy as np

from loglinear.explain.listing import Listing, cell_text
from loglinear.explain.summary import summary
from loglinear.explain.weight_lists import top_features, weight_list
from loglinear.features.template.template import Template
from loglinear.features.union import parts_of
from loglinear.formats.writing import write_csv
from loglinear.models.base import FittedModel, Model


def template_text(model: FittedModel) -> str:
    """The text of a model's templates, which is empty if it has none."""
    return "\n".join(part.text for part in parts_of(model.linear_model.features) if isinstance(part, Template))


def write_weights(model: FittedModel, out: TextIO, label: Any = None) -> None:
    """Write every weight of a model, or those of one `label`, as CSV."""
    label, listing = _own_label(model.linear_model, label), weight_list(model.linear_model)
    write_csv(out, [list(listing)])
    write_csv(out, itertools.compress(listing.rows(), (label in (None, each) for each in listing["label"])))


def _own_label(model: Model, label: Any) -> Any:
    """The model's label that is spelt like `label`, which may be None. A label that the model lacks is refused."""
    spelt = {str(each): each for each in model.labels}
    return None if label is None else model.labels[model.label_id(spelt.get(str(label), label))]


def describe(fitted: FittedModel, top: int | None = None, label: Any = None) -> dict[str, str]:
    """Describe a model in sections of text, by title, as `loglinear inspect` does.

    Parameters
    ----------
    fitted : FittedModel
        The model, such as one from `loglinear.interop.opening.open_model`.
    top : int, optional
        How many features to show for each label. The default is 5, or none if the model has a statistical summary.
    label : optional
        The one label whose features to show.
    """
    model = fitted.linear_model
    label = _own_label(model, label)
    record = model.record
    features = (part.kind if isinstance(part, Template) else repr(part) for part in parts_of(model.features))
    facts = {
        "model": (record.estimator or model.kind) + " of order 2" * (model.names.order == 2),
        "trained by": record.source or record.solver,
        "labels": f"{len(model.labels)}: {' '.join(map(str, model.labels))}",
        "states": f"{len(model.states)}: {' '.join(model.states)}" if getattr(model, "iobes", None) else None,
        "features": ", ".join(features),
        "weights": f"{sum(np.count_nonzero(table.values) for table in model.tables.values()):,}",
        "scheme": getattr(model, "scheme", None),
        "threshold": getattr(model, "threshold", None),
        "iterations": record.n_iter,
        "c1": record.c1,
        "c2": record.c2,
        "margin": record.margin or None,
        "objective": record.objective,
        "converged": record.converged,
    }
    lines = (f"{name:12}{cell_text(value)}" for name, value in facts.items() if value is not None)
    sections = {"Model": "\n".join(lines)}
    if text := template_text(model):
        sections["Template"] = "\n".join(map(cell_text, text.splitlines()))
    if record.statistics:
        sections["Summary"] = summary(model).text()
        if top is None and label is None:
            return sections
    top = 5 if top is None else top
    if "pairs" in model.tables and (pairs := model.tables["pairs"]).size:
        best = np.argsort(-pairs.values, kind="stable")[: 2 * top]
        ends = {"from": pairs.attributes()[best], "to": pairs.cells[best]}
        columns: dict[str, Any] = {name: [model.states[i] for i in ids] for name, ids in ends.items()}
        sections["Strongest transitions"] = Listing(columns | {"weight": model.as_weights(pairs.values[best])}).text()
    return sections | {"Strongest features": top_features(model, top, label).text()}
