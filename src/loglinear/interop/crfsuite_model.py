"""CRFsuite's binary model: a header, the weights, two tables of names, and two indexes of the weights."""

import struct
from typing import Any, NamedTuple

import numpy as np

from loglinear.features.base import Names
from loglinear.features.dicts import Items
from loglinear.features.vocabulary import Vocabulary
from loglinear.interop import cqdb
from loglinear.interop.foreign_models import bounded_weights, check_label_count
from loglinear.kernels.strings import Strings
from loglinear.models.record import Record
from loglinear.models.taggers.crf import CRFModel
from loglinear.weights.table import WeightTable

MAGIC = b"lCRF"
_HEAD = struct.Struct("<4sI4s9I")
_CHUNK = struct.Struct("<4sII")  # name, size, entries
_FEATURE = np.dtype([("type", "<u4"), ("source", "<u4"), ("label", "<u4"), ("weight", "<f8")])
_STATE, _TRANSITION = 0, 1


class Header(NamedTuple):
    """The header of a CRFsuite model. The fields have the names that CRFsuite's dump uses."""

    magic: bytes
    size: int
    type: bytes
    version: int
    num_features: int  # CRFsuite always writes 0
    num_labels: int
    num_attrs: int
    off_features: int
    off_labels: int
    off_attrs: int
    off_labelrefs: int
    off_attrrefs: int


def header_of(data: bytes) -> Header:
    if not data.startswith(MAGIC):
        raise ValueError("it does not start as CRFsuite's models do")
    if len(data) < _HEAD.size:
        raise ValueError("it is truncated")
    header = Header(*_HEAD.unpack_from(data))
    if (header.type, header.version) != (b"FOMC", 100):
        raise ValueError(f"it has the type {header.type!r} and version {header.version}, not b'FOMC' and 100")
    if len(data) < header.size:
        raise ValueError(f"it is truncated: {len(data):,} bytes of {header.size:,}")
    return header


def read(data: bytes) -> CRFModel:
    header = header_of(data)
    check_label_count(header.num_labels)
    labels = cqdb.read(data, header.off_labels, header.num_labels).tolist()
    attributes = cqdb.read(data, header.off_attrs, header.num_attrs)
    first = header.off_features + _CHUNK.size
    name, size, count = _CHUNK.unpack_from(data, header.off_features) if first <= len(data) else (b"", 0, 0)
    if name != b"FEAT" or not size == _CHUNK.size + count * _FEATURE.itemsize <= len(data) - header.off_features:
        raise ValueError("the weights have a damaged header")
    features = np.frombuffer(data, _FEATURE, count, first)
    kinds, sources, cells, weights = (features[field].copy() for field in ("type", "source", "label", "weight"))
    heights = np.where(kinds == _STATE, attributes.size, len(labels))
    if np.any((kinds > _TRANSITION) | (sources >= heights) | (cells >= len(labels))):
        raise ValueError("a weight belongs to no attribute or label")
    bounded_weights(weights)

    def table(chosen: np.ndarray, height: int) -> WeightTable:
        return WeightTable.of_entries(sources[chosen], cells[chosen], weights[chosen], (height, len(labels)))

    tables = {"nodes": table(kinds == _STATE, attributes.size), "pairs": table(kinds == _TRANSITION, len(labels))}
    record = Record("CRF", {"all_transitions": False}, "CRFsuite", count)
    return CRFModel(Items(), Names(Vocabulary(attributes), Vocabulary(), labels, 1), tables, record)


def written(labels: Strings, attributes: Strings, nodes: WeightTable, pairs: WeightTable) -> bytes:
    """The file that CRFsuite itself would write: with no weight of zero, and no attribute that has none."""
    nodes, pairs = (table.where(table.values != 0) for table in (nodes, pairs))
    used = np.flatnonzero(np.diff(nodes.starts))
    nodes, attributes = nodes.take(used), attributes.take(used)
    if not (labels.data[: labels.offsets[-1]].all() and attributes.data.all()):
        raise ValueError("a label or a feature's name holds a NUL character, where CRFsuite would cut it")
    features = np.empty(nodes.size + pairs.size, _FEATURE)
    for kind, table, part in zip((_STATE, _TRANSITION), (nodes, pairs), np.split(features, [nodes.size]), strict=True):
        part["type"], part["source"] = kind, table.attributes()
        part["label"], part["weight"] = table.cells, table.values

    out, offsets = bytearray(_HEAD.size), []

    def add(*pieces: Any) -> None:
        offsets.append(len(out))
        for piece in pieces:
            out.extend(memoryview(piece))

    def add_index(name: bytes, table: WeightTable, first_id: int, spare: int) -> None:
        """Where each source's list is, and then the lists: a count and the ids of the source's weights."""
        out.extend(bytes(-len(out) % 4))
        sources = table.shape[0]
        lists = np.insert(first_id + np.arange(table.size), table.starts[:-1], np.diff(table.starts))
        places = len(out) + _CHUNK.size + 4 * (sources + spare + table.starts[:-1] + np.arange(sources))
        words = np.concatenate([places, np.zeros(spare, np.int64), lists]).astype("<u4")
        if len(out) + _CHUNK.size + words.nbytes >= 2**32:
            raise ValueError("it is past the format's limit of 4 GB")
        add(_CHUNK.pack(name, _CHUNK.size + words.nbytes, sources + spare), words)

    if features.nbytes + _CHUNK.size >= 2**32:
        raise ValueError("its weights are past the format's limit of 4 GB")
    add(_CHUNK.pack(b"FEAT", _CHUNK.size + features.nbytes, len(features)), features.view(np.uint8))
    add(cqdb.written(labels))
    add(cqdb.written(attributes))
    add_index(b"LFRF", pairs, nodes.size, spare=2)
    add_index(b"AFRF", nodes, 0, spare=0)
    _HEAD.pack_into(out, 0, MAGIC, len(out), b"FOMC", 100, 0, labels.size, attributes.size, *offsets)
    return bytes(out)
