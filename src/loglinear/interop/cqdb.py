"""CQDB, the table of names in a CRFsuite model: records by id, and 256 hash tables that find them by name."""

import struct

import numpy as np

from loglinear.kernels.jit import jit
from loglinear.kernels.offsets import offsets_of
from loglinear.kernels.strings import Strings

_HEAD = struct.Struct("<4sIIIII")  # CQDB, size, flags, byte-order mark, entries, offset of the id array
_BYTE_ORDER = 0x62445371
_TABLES = 256
_RECORDS = _HEAD.size + 8 * _TABLES
_MASK = 0xFFFFFFFF

# Bob Jenkins's lookup3, as steps on the three words of its state.
_MIX = np.array([(0, 2, 1, 4), (1, 0, 2, 6), (2, 1, 0, 8), (0, 2, 1, 16), (1, 0, 2, 19), (2, 1, 0, 4)])
_FINAL = np.array([(2, 1, 14), (0, 2, 11), (1, 0, 25), (2, 1, 16), (0, 2, 4), (1, 0, 14), (2, 1, 24)])


def _words(chunk: np.ndarray) -> np.ndarray:
    """The 32-bit number that starts at each byte; nothing in a CQDB is aligned."""
    return np.ndarray((len(chunk) - 3,), "<u4", chunk.data, strides=(1,))


def read(data: bytes, at: int, count: int) -> Strings:
    """The `count` names of the CQDB that starts at `at`, in order of id."""
    if at + _RECORDS > len(data):
        raise ValueError("a table of names starts outside the file")
    magic, size, _, order, entries, array = _HEAD.unpack_from(data, at)
    if (magic, order, entries) != (b"CQDB", _BYTE_ORDER, count) or not (
        max(_RECORDS, array + 4 * count) <= size <= len(data) - at
    ):
        raise ValueError("a table of names has a damaged header")
    chunk = np.frombuffer(data, np.uint8, size, at).copy()  # Kernels are compiled for writable arrays.
    records = np.frombuffer(data, "<u4", count, at + array).astype(np.int64)
    if np.any(records + 8 > size):
        raise ValueError("a name starts outside its table")
    ends = records + 7 + _words(chunk)[records + 4]  # where each final NUL is
    if np.any((ends < records + 8) | (ends >= size)) or (ends - records).sum() > size:
        raise ValueError("a name has a damaged length")
    if chunk[ends].any() or not np.array_equal(_words(chunk)[records], np.arange(count)):
        raise ValueError("a name is damaged")
    return Strings(chunk, np.column_stack([records + 8, ends]).reshape(-1)).take(2 * np.arange(count))


def written(names: Strings) -> np.ndarray:
    count, lengths = names.size, np.diff(names.offsets)
    records = _RECORDS + offsets_of(lengths + 9)
    array = int(records[-1]) + 16 * count
    chunk = np.zeros(array + 4 * count, np.uint8)
    if len(chunk) > _MASK:
        raise ValueError("its names are past the format's limit of 4 GB")
    hashes = np.empty(count, np.int64)
    _store(*names, records, chunk, np.empty(3, np.int64), hashes)
    tables = offsets_of(2 * np.bincount(hashes % _TABLES, minlength=_TABLES))
    slots = np.zeros((2 * count, 2), np.int64)
    _insert(hashes, records, tables, slots)

    _HEAD.pack_into(chunk.data, 0, b"CQDB", len(chunk), 0, _BYTE_ORDER, count, array if count else 0)
    words, sizes = _words(chunk), np.diff(tables)
    words[_HEAD.size : _RECORDS : 8] = np.where(sizes, records[-1] + 8 * tables[:-1], 0)
    words[_HEAD.size + 4 : _RECORDS : 8] = sizes
    words[records[:-1]], words[records[:-1] + 4] = np.arange(count), lengths + 1
    words[records[-1] :: 4] = np.append(slots, records[:-1])
    return chunk


@jit(inline=True)
def _rotated(word: int, bits: int) -> int:
    return (word << bits | word >> (32 - bits)) & _MASK


@jit
def _store(
    data: np.ndarray, offsets: np.ndarray, records: np.ndarray, chunk: np.ndarray, state: np.ndarray, hashes: np.ndarray
) -> None:
    """Copy each name into its record, and hash it together with its final NUL."""
    for name in range(len(hashes)):
        length = offsets[name + 1] - offsets[name]
        state[0] = state[1] = state[2] = (0xDEADBEEF + length + 1) & _MASK
        for k in range(length):
            byte = chunk[records[name] + 8 + k] = data[offsets[name] + k]
            state[k % 12 // 4] = (state[k % 12 // 4] + (np.int64(byte) << 8 * (k % 4))) & _MASK
            for step in range(len(_MIX) if k % 12 == 11 else 0):  # The NUL is still to come.
                x, y, z = _MIX[step, 0], _MIX[step, 1], _MIX[step, 2]
                state[x] = (state[x] - state[y]) & _MASK ^ _rotated(state[y], _MIX[step, 3])
                state[y] = (state[y] + state[z]) & _MASK
        for step in range(len(_FINAL)):
            x, y = _FINAL[step, 0], _FINAL[step, 1]
            state[x] = ((state[x] ^ state[y]) - _rotated(state[y], _FINAL[step, 2])) & _MASK
        hashes[name] = state[2]


@jit
def _insert(hashes: np.ndarray, records: np.ndarray, tables: np.ndarray, slots: np.ndarray) -> None:
    for name in range(len(hashes)):
        first = tables[hashes[name] % _TABLES]
        size = tables[hashes[name] % _TABLES + 1] - first
        slot = (hashes[name] >> 8) % size
        while slots[first + slot, 1]:
            slot = (slot + 1) % size
        slots[first + slot, 0], slots[first + slot, 1] = hashes[name], records[name]
