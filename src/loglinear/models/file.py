"""The model file: a tree of JSON values and arrays. It holds no code. `docs/model-file.md` gives the layout."""

import json
import math
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from loglinear.files import FilePath, replacing

MAGIC = b"\x89loglinear\r\n"
VERSION = 2
_HEAD = struct.Struct("<12sIQQ")  # magic, version, size of the file, size of the JSON
_CHECKSUM = struct.Struct("<I")
_TYPES = {"b1", "u1", "i1", "u2", "i2", "u4", "i4", "i8", "f4", "f8"}


def write(path: FilePath, state: Any) -> None:
    with replacing(path) as stream:
        stream.writelines(_pieces(state))


def to_bytes(state: Any) -> bytes:
    return b"".join(_pieces(state))


def _pieces(state: Any) -> Iterator[Any]:
    """The file's bytes in pieces, so that no array is copied."""
    chunks: list[Any] = []
    tree = json.dumps(_without_arrays(state, chunks), separators=(",", ":")).encode()
    size, checksum = _HEAD.size + len(tree) + sum(map(len, chunks)) + _CHECKSUM.size, 0
    for chunk in (_HEAD.pack(MAGIC, VERSION, size, len(tree)), tree, *chunks):
        yield chunk
        checksum = zlib.crc32(chunk, checksum)
    yield _CHECKSUM.pack(checksum)


def _without_arrays(node: Any, chunks: list[Any]) -> Any:
    """A dict becomes {"dict": ...} and an array {"array": ...}, so that no key of a user's can be taken for either."""
    if isinstance(node, dict):
        return {"dict": {key: _without_arrays(value, chunks) for key, value in node.items()}}
    if isinstance(node, list | tuple):
        return [_without_arrays(value, chunks) for value in node]
    if isinstance(node, np.generic):
        return node.item()
    if not isinstance(node, np.ndarray):
        return node
    stored = node.dtype
    if stored.kind in "iu" and node.size and node.min() >= 0 and node.max() < 2**32:
        stored = np.min_scalar_type(node.max())
    raw = np.ascontiguousarray(node, stored.newbyteorder("<")).reshape(-1).view(np.uint8).data
    deflated = stored.kind != "f" and node.dtype != np.int8  # Weights and rounded vectors do not compress.
    chunks.append(zlib.compress(raw, 1) if deflated else raw)
    return {"array": [node.dtype.str[1:], stored.str[1:], node.shape, len(chunks[-1]), deflated]}


def parse(data: bytes) -> Any:
    """The tree in a file's bytes. Any damage is a ValueError, or one of `MALFORMED` if the checksum agrees."""
    if not data.startswith(MAGIC):
        raise ValueError("it is not a loglinear model")
    if len(data) < _HEAD.size + _CHECKSUM.size:
        raise ValueError("it is truncated")
    _, version, size, tree_size = _HEAD.unpack_from(data)
    if version > VERSION:
        raise ValueError(f"it has format version {version}, and this release reads up to {VERSION}; upgrade loglinear")
    if len(data) != size:
        raise ValueError(f"it is {'truncated' if len(data) < size else 'damaged'}: {len(data):,} bytes of {size:,}")
    body = memoryview(data)[: -_CHECKSUM.size]
    if (zlib.crc32(body),) != _CHECKSUM.unpack_from(data, len(body)):
        raise ValueError("it is damaged: the checksum does not match")
    used = _HEAD.size + tree_size

    def restore(node: dict[str, Any]) -> Any:
        nonlocal used
        kind, stored, shape, length, deflated = node["array"]
        if not {kind, stored} <= _TYPES or min(length, *shape, 0) < 0:
            raise ValueError("it is damaged: an array is malformed")
        chunk: Any = body[used : used + length]
        used += length
        if deflated:  # Memory follows what the stream really holds, not what the shape claims.
            chunk = zlib.decompressobj().decompress(chunk, math.prod(shape) * np.dtype(stored).itemsize + 1)
        return np.frombuffer(chunk, f"<{stored}").reshape(shape).astype(kind)

    def walk(node: Any) -> Any:
        if isinstance(node, list):
            return [walk(value) for value in node]
        if not isinstance(node, dict):
            return node
        return restore(node) if "array" in node else {key: walk(value) for key, value in node["dict"].items()}

    return walk(json.loads(bytes(body[_HEAD.size : used])))


# What reading a tree of the wrong shape can raise.
MALFORMED = (LookupError, TypeError, AttributeError, ArithmeticError, RecursionError, zlib.error)
