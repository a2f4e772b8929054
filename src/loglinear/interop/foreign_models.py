"""What the readers of other tools' models share."""

import re
import warnings
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from loglinear.features.base import Features, Names
from loglinear.features.template.template import Template
from loglinear.features.vocabulary import Vocabulary
from loglinear.kernels.strings import to_bytes
from loglinear.models.base import MAX_LABELS
from loglinear.models.record import Record
from loglinear.models.taggers.crf import CRFModel
from loglinear.text.numbers import DECIMAL
from loglinear.weights.table import WeightTable

# No trainer comes near this, and sums of such weights cannot overflow.
MAX_WEIGHT = 1e100
NO_LINE_END = "its last line has no line end, so it may be truncated; if it is whole, add one"

_DECIMALS = re.compile(rf"\s*+(?:{DECIMAL}\s++)*+".encode())


def text_of(raw: bytes) -> str:
    """A name from a model file as text. Bytes that are not UTF-8 survive being written back."""
    return raw.decode("utf-8", "surrogateescape")


def unexpected(number: int, line: bytes, expected: str) -> ValueError:
    return ValueError(f"line {number:,} should be {expected}, not {line[:60].decode(errors='replace')!r}")


def check_label_count(count: int) -> None:
    if not 0 < count <= MAX_LABELS:
        raise ValueError(f"it has {count:,} labels, and a model needs from 1 to {MAX_LABELS:,}")


def bounded_weights(weights: np.ndarray) -> np.ndarray:
    """The same weights, unless one is NaN or so large that scores could overflow."""
    if not -MAX_WEIGHT < weights.min(initial=0) <= weights.max(initial=0) < MAX_WEIGHT:
        raise ValueError(f"a weight is not a number, or is beyond ±{MAX_WEIGHT:g}")
    return weights


def parse_weights(data: bytes, start: int, count: int) -> np.ndarray:
    """Exactly `count` decimal numbers from `start` on, and the line end that shows that the last one is whole."""
    text = data[start:]
    try:
        with warnings.catch_warnings(action="error", category=DeprecationWarning):  # NumPy before 2.3 only warns.
            weights = np.empty(0) if text.isspace() else np.fromstring(text, sep=" ")
    except (ValueError, DeprecationWarning):
        at = _DECIMALS.match(data, start).end()  # type: ignore[union-attr]
        raise unexpected(data.count(b"\n", 0, at) + 1, data[at:].splitlines()[0], "weights, such as -0.25") from None
    if len(weights) != count:
        raise ValueError(f"it has {len(weights):,} weights, and its header calls for {count:,}")
    if count and not text.rstrip(b" \r").endswith(b"\n"):
        raise ValueError(NO_LINE_END)
    return bounded_weights(weights)


def warn_unless_utf8(names: Iterable[bytes], advice: str) -> None:
    """Warn of feature names that are not UTF-8, which would silently match nothing."""
    try:
        b"\n".join(names).decode()
    except UnicodeDecodeError:
        message = f"the model's text is not UTF-8, so only its ASCII features will match; {advice}"
        warnings.warn(message, stacklevel=2)


def chain_model(
    features: Features,
    labels: list[str],
    nodes: tuple[list[bytes], WeightTable],
    edges: tuple[list[bytes], WeightTable],
    record: Record,
) -> CRFModel:
    """A model of CRF++ or Wapiti, from the names and the weights of its two kinds of feature."""
    count, (edge_names, edge_table) = len(labels), edges
    pairs = WeightTable.full(np.zeros(count, bool), count)
    if isinstance(features, Template) and (plain := features.plain_name) and to_bytes(plain) in edge_names:
        row = edge_names.index(to_bytes(plain))
        pairs = edge_table.take(np.array([row])).reshaped(count)
        if not features.may_spell_edge(plain):
            edge_table = edge_table.where(edge_table.attributes() != row)
    tables = {"nodes": nodes[1], "pairs": pairs} | ({"edges": edge_table} if edge_table.size else {})
    vocabularies = Vocabulary.of(nodes[0]), Vocabulary.of(edge_names if edge_table.size else [])
    record = replace(record, estimator="CRF", parameters={"all_states": True})
    return CRFModel(features, Names(*vocabularies, labels, 1), tables, record).pruned()
