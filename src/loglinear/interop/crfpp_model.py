"""CRF++'s text model: a header, labels, templates, feature strings and weights, between empty lines."""

import itertools
import re

import numpy as np

from loglinear.features.template.template import Template
from loglinear.interop.foreign_models import (
    chain_model,
    check_label_count,
    parse_weights,
    text_of,
    unexpected,
    warn_unless_utf8,
)
from loglinear.kernels.offsets import offsets_of
from loglinear.models.record import Record
from loglinear.models.taggers.crf import CRFModel
from loglinear.weights.table import WeightTable

_HEADER = re.compile(rb"version: 100\ncost-factor: \S+\nmaxid: (\d{1,10})\nxsize: (\d{1,5})")
_BLOCK = re.compile(rb"(?:[^\n]++\n)*+(?=\n)")


def read(data: bytes) -> CRFModel:
    """The CRF in a CRF++ text model. Its cost factor is left out, since `crf_test` replaces it with its own."""
    data = data.replace(b"\r\n", b"\n") if b"\r" in data else data
    blocks, at = [], 0
    for name in ("header", "labels", "templates", "features"):
        if not (block := _BLOCK.match(data, at)):
            raise ValueError(f"no empty line ends its {name}; it is truncated, or has been edited")
        blocks.append(block[0][:-1])
        at = block.end() + 1
    if not (header := _HEADER.fullmatch(blocks[0])):
        expected = "version: 100, cost-factor, maxid and xsize, each on a line with no further spaces"
        raise ValueError(f"its header should be {expected}, not {text_of(blocks[0][:80])!r}")
    labels = text_of(blocks[1]).split("\n") if blocks[1] else []
    check_label_count(len(labels))
    template, weights = Template(text_of(blocks[2])), parse_weights(data, at, int(header[1]))
    warn_unless_utf8(blocks, "convert the model, as with `iconv -f EUC-JP -t UTF-8`")

    entries = [line.partition(b" ") for line in blocks[3].split(b"\n")] if blocks[3] else []
    for number, (base, space, feature) in enumerate(entries, data.count(b"\n", 0, at) - len(entries)):
        if not (base.isdigit() and len(base) <= 10 and feature.startswith((b"U", b"B"))):
            raise unexpected(number, base + space + feature, "a number, a space and a feature that starts with U or B")
    names = [name for _, _, name in entries]
    bases = np.array([int(base) for base, _, _ in entries], np.int64)
    is_edge = np.array([name.startswith(b"B") for name in names], bool)
    sizes = np.where(is_edge, len(labels) ** 2, len(labels))
    order = bases.argsort()
    if not np.array_equal(offsets_of(sizes[order]), np.append(bases[order], len(weights))):
        raise ValueError("the features do not share out the weights")

    def part(chosen: np.ndarray, width: int) -> tuple[list[bytes], WeightTable]:
        table = WeightTable.of_dense(weights[bases[chosen, None] + np.arange(width * chosen.any())].reshape(-1, width))
        return list(itertools.compress(names, chosen.tolist())), table

    record = Record(source="CRF++", columns=int(header[2]), n_weights=len(weights))
    return chain_model(template, labels, part(~is_edge, len(labels)), part(is_edge, len(labels) ** 2), record)
