"""A model's contents as python-crfsuite shows them."""

from collections.abc import Iterator
from dataclasses import dataclass

from loglinear.formats.crfsuite_model import Header
from loglinear.models.crf import CRFModel
from loglinear.weights.table import Table


@dataclass
class ParsedDump:
    """Ids and the header's values are strings, and weights are rounded to six decimals."""

    header: dict[str, str]
    labels: dict[str, str]
    attributes: dict[str, str]
    transitions: dict[tuple[str, str], float]
    state_features: dict[tuple[str, str], float]

    @classmethod
    def of(cls, header: Header, model: CRFModel) -> "ParsedDump":
        labels, attributes = model.labels, model.names.nodes.names()

        def named(table: Table, sources: list[str]) -> dict[tuple[str, str], float]:
            entries = zip(table.attributes().tolist(), table.cells.tolist(), table.values.tolist(), strict=True)
            return {(sources[source], labels[label]): round(weight, 6) for source, label, weight in entries}

        return cls(
            {name: _shown(name, value) for name, value in header._asdict().items()},
            {name: str(number) for number, name in enumerate(labels)},
            {name: str(number) for number, name in enumerate(attributes)},
            named(model.tables["pairs"], labels),
            named(model.tables["nodes"], attributes),
        )

    def lines(self) -> Iterator[str]:
        sections = {
            "FILEHEADER": (f"{name}: {value}" for name, value in self.header.items()),
            "LABELS": (f"{number:>5}: {name}" for name, number in self.labels.items()),
            "ATTRIBUTES": (f"{number:>5}: {name}" for name, number in self.attributes.items()),
            "TRANSITIONS": (f"(1) {a} --> {b}: {weight:f}" for (a, b), weight in self.transitions.items()),
            "STATE_FEATURES": (f"(0) {a} --> {b}: {weight:f}" for (a, b), weight in self.state_features.items()),
        }
        for title, entries in sections.items():
            yield f"{title} = {{\n"
            yield from (f"  {entry}\n" for entry in entries)
            yield "}\n\n"


def _shown(name: str, value: bytes | int) -> str:
    if isinstance(value, bytes):
        return value.decode()
    return f"0x{value:X}" if name.startswith("off_") else str(value)
