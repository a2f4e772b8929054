"""A model's contents as python-crfsuite shows them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from loglinear.interop.crfsuite_model import Header
from loglinear.models.taggers.crf import CRFModel


@dataclass
class ParsedDump:
    """The result of `Tagger.info`. Ids and the header's values are strings, and weights have six decimals."""

    header: dict[str, str]
    labels: dict[str, str]
    attributes: dict[str, str]
    transitions: dict[tuple[str, str], float]
    state_features: dict[tuple[str, str], float]

    @classmethod
    def of(cls, model: CRFModel, header: Header) -> "ParsedDump":
        attributes = model.names.nodes.names()
        return cls(
            {name: _shown(name, value) for name, value in header._asdict().items()},
            {name: str(number) for number, name in enumerate(model.labels)},
            {name: str(number) for number, name in enumerate(attributes)},
            weights_by_name(model, "pairs", model.labels),
            weights_by_name(model, "nodes", attributes),
        )


def weights_by_name(model: CRFModel, table: str, sources: list[str]) -> dict[tuple[str, str], float]:
    """A table's weights by (source, label), where `sources` are the names of its rows."""
    pairs = zip(*_named(model, table, sources), strict=True)
    return dict(zip(pairs, _rounded(model.tables[table].values), strict=True))


def dump_text(model: CRFModel, header: Header) -> str:
    def section(title: str, line: str, *columns: Sequence[Any]) -> str:
        cells: list[Any] = [None] * sum(map(len, columns))
        for number, column in enumerate(columns):
            cells[number :: len(columns)] = column
        return f"{title} = {{\n" + f"  {line}\n" * len(columns[0]) % tuple(cells) + "}\n\n"

    def weights(table: str, sources: list[str]) -> tuple[list[Any], ...]:
        return *_named(model, table, sources), model.tables[table].values.tolist()

    labels, attributes = model.labels, model.names.nodes.names()
    sections = (
        section("FILEHEADER", "%s: %s", header._fields, list(map(_shown, header._fields, header))),
        section("LABELS", "%5d: %s", range(len(labels)), labels),
        section("ATTRIBUTES", "%5d: %s", range(len(attributes)), attributes),
        section("TRANSITIONS", "(1) %s --> %s: %f", *weights("pairs", labels)),
        section("STATE_FEATURES", "(0) %s --> %s: %f", *weights("nodes", attributes)),
    )
    return "".join(sections)


def _named(model: CRFModel, name: str, sources: list[str]) -> tuple[list[str], list[str]]:
    """The source and the label of each weight."""
    table = model.tables[name]
    return np.array(sources, object)[table.attributes()].tolist(), np.array(model.labels, object)[table.cells].tolist()


def _rounded(weights: np.ndarray) -> list[float]:
    """Round to six decimals, as printing does. NumPy's rounding can err near a tie, or with too many digits."""
    rounded, millionths = weights.round(6), weights * 1e6
    doubtful = (np.abs(millionths % 1 - 0.5) < 1e-3) | (np.abs(millionths) > 1e12)
    rounded[doubtful] = [round(weight, 6) for weight in weights[doubtful].tolist()]
    return rounded.tolist()


def _shown(name: str, value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode()
    return f"0x{value:X}" if name.startswith("off_") else str(value)
