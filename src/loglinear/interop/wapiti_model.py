"""Wapiti's model: patterns, labels and observations as `length:bytes,` lines, then the non-zero weights."""

import re

import numpy as np

from loglinear.errors import InputError, Setting
from loglinear.features.dicts import Items
from loglinear.features.template.template import Template
from loglinear.interop.foreign_models import (
    NO_LINE_END,
    bounded_weights,
    chain_model,
    check_label_count,
    text_of,
    unexpected,
    warn_unless_utf8,
)
from loglinear.kernels.offsets import offsets_of
from loglinear.models.record import Record
from loglinear.models.taggers.crf import CRFModel
from loglinear.weights.table import WeightTable

_MODEL = re.compile(rb"#mdl#(?:([012])#)?(\d{1,18})")
_READER = re.compile(rb"#rdr#(\d{1,18})/\d+(?:/([01]))?")
_NAMES = re.compile(rb"#qrk#(\d{1,18})")
_NOT_NUMBERS = ValueError, OverflowError


class _Lines:
    def __init__(self, data: bytes) -> None:
        *self._lines, rest = data.replace(b"\r\n", b"\n").split(b"\n")
        if rest.strip():
            raise ValueError(NO_LINE_END)
        self._done = 0

    def take(self, count: int) -> list[bytes]:
        if count > len(self._lines) - self._done:
            raise ValueError(f"it is truncated: it has only {len(self._lines):,} lines")
        self._done += count
        return self._lines[self._done - count : self._done]

    def header(self, pattern: re.Pattern[bytes]) -> re.Match[bytes]:
        (line,) = self.take(1)
        if not (found := pattern.fullmatch(line)):
            raise unexpected(self._done, line, f"a {pattern.pattern[:5].decode()} header")
        return found

    def strings(self, count: int) -> list[bytes]:
        lines = self.take(count)
        strings = [line.partition(b":")[2][:-1] for line in lines]
        for number, (line, string) in enumerate(zip(lines, strings, strict=True), self._done - count + 1):
            if line != b"%d:%b," % (len(string), string):
                raise unexpected(number, line, "a length, a colon, so many bytes and a comma")
        return strings

    def weights(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        lines = self.take(count)
        if any(map(bytes.strip, self._lines[self._done :])):
            raise ValueError(f"it goes on after line {self._done:,}, which its header makes the last")
        try:
            return _parsed_weights(lines)
        except _NOT_NUMBERS:
            for number, line in enumerate(lines, self._done - count + 1):
                try:
                    _parsed_weights([line])
                except _NOT_NUMBERS:
                    raise unexpected(number, line, "index=weight") from None
            raise


def _parsed_weights(lines: list[bytes]) -> tuple[np.ndarray, np.ndarray]:
    fields = b"=".join(lines).decode().split("=") if lines else []
    if len(fields) != 2 * len(lines):
        raise ValueError
    # Wapiti writes hexadecimal. `fromhex` would take a decimal for that too.
    weights = [float.fromhex(field) if "x" in field else float(field) for field in fields[1::2]]
    return np.fromiter(map(int, fields[::2]), np.int64), np.array(weights)


def read(data: bytes) -> CRFModel:
    lines = _Lines(data)
    kind, weight_count = lines.header(_MODEL).groups()
    pattern_count, by_line = lines.header(_READER).groups()
    if kind in (b"0", b"1") or by_line == b"1":
        name, ours = ("an MEMM", "memm") if kind == b"1" else ("a maxent model", "maxent")
        raise InputError(f"it is {name}, and only CRFs are read; train it again with ", Setting("model", ours))
    patterns = lines.strings(int(pattern_count))
    labels = list(map(text_of, lines.strings(int(lines.header(_NAMES)[1]))))
    check_label_count(len(labels))
    observations = lines.strings(int(lines.header(_NAMES)[1]))
    indices, weights = lines.weights(int(weight_count))
    bounded_weights(weights)

    # A match is of bytes, so it may rightly hold a part of a character.
    cut = tuple(pattern.partition(b"%")[0] for pattern in patterns if b"%m" in pattern.lower())
    warn_unless_utf8(
        (name for name in observations if not name.startswith(cut)),
        "decode the tokens' bytes as UTF-8 with errors='surrogateescape', or train again",
    )

    kinds = np.array([name[:1] for name in observations], "S1")
    node_sizes = np.isin(kinds, [b"u", b"*"]) * len(labels)
    edge_sizes = np.isin(kinds, [b"b", b"*"]) * len(labels) ** 2
    starts = offsets_of(node_sizes + edge_sizes)
    if len(indices) and not 0 <= indices.min() <= indices.max() < starts[-1]:
        raise ValueError("a weight belongs to no observation")
    owners = starts.searchsorted(indices, "right") - 1
    cells = indices - starts[owners]
    is_edge = cells >= node_sizes[owners]
    cells -= is_edge * node_sizes[owners]

    def part(chosen: np.ndarray, prefix: bytes, width: int) -> tuple[list[bytes], WeightTable]:
        used, rows = np.unique(owners[chosen], return_inverse=True)
        names = [prefix * bool(patterns) + observations[each] for each in used.tolist()]
        return names, WeightTable.of_entries(rows, cells[chosen], weights[chosen], (len(used), width))

    features = Template.from_wapiti(text_of(b"\n".join(patterns))) if patterns else Items(wapiti=True)
    record = Record(source="Wapiti", n_weights=int(starts[-1]))
    nodes, edges = part(~is_edge, b"U", len(labels)), part(is_edge, b"B", len(labels) ** 2)
    return chain_model(features, labels, nodes, edges, record)
