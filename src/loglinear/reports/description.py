"""What there is to know of a fitted model."""

from typing import Any

import numpy as np

from loglinear.explain.listing import Listing, cell_text
from loglinear.explain.summary import summary
from loglinear.explain.weight_lists import top_features
from loglinear.features.template.template import Template
from loglinear.features.union import parts_of


def template_text(model: Any) -> str:
    return "\n".join(part.text for part in parts_of(model.features) if isinstance(part, Template))


def describe(model: Any, top: int | None = None, label: Any = None) -> dict[str, str]:
    """Sections of text, by title. A statistical summary replaces the strongest features, unless they are asked for."""
    record = model.record
    features = (part.kind if isinstance(part, Template) else repr(part) for part in parts_of(model.features))
    facts = {
        "model": (record.estimator or model.kind) + " of order 2" * (model.names.order == 2),
        "trained by": record.source or record.solver,
        "labels": f"{len(model.labels)}: {' '.join(map(str, model.labels))}",
        "features": ", ".join(features),
        "weights": f"{sum(np.count_nonzero(table.values) for table in model.tables.values()):,}",
        "scheme": getattr(model, "scheme", None),
        "iterations": record.n_iter,
    } | {name: getattr(record, name) for name in ("c1", "c2", "objective", "converged")}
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
        columns: dict[str, Any] = {name: [model.labels[i] for i in ids] for name, ids in ends.items()}
        sections["Strongest transitions"] = Listing(columns | {"weight": model.as_weights(pairs.values[best])}).text()
    return sections | {"Strongest features": top_features(model, top, label).text()}
