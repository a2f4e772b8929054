"""Many strings in two arrays, and their fingerprints.

A fingerprint is the polynomial Σ (byteₖ + 1) · BASEⁿ⁻¹⁻ᵏ modulo the prime 2⁶¹ − 1. The fingerprint of a
concatenation follows from those of its parts, so a name can be looked up without being built. Two given strings have
the same fingerprint with a chance of about 2⁻⁶¹. Saved models depend on fingerprints, so this formula must not change.
"""

import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from loglinear.kernels.addresses import address_of, copy_bytes
from loglinear.kernels.cpython.packing import pack_strings
from loglinear.kernels.jit import jit
from loglinear.kernels.offsets import offsets_of

PRIME = 2**61 - 1
BASE = 0x1B873593CC9E2D51
_BLOCK = 64
_POWERS = np.array([pow(BASE, k, PRIME) for k in range(_BLOCK + 1)], np.int64)
# Halves of the powers, short enough that a block's products add up without reduction.
_HIGH, _LOW = _POWERS >> 31, _POWERS & (2**31 - 1)


def to_bytes(text: str) -> bytes:
    """The UTF-8 of the text. Bytes that could not be decoded when it was read are restored."""
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "surrogatepass")


class Strings(NamedTuple):
    """A list of strings in two arrays. String i is the UTF-8 in `data[offsets[i] : offsets[i + 1]]`."""

    data: np.ndarray  # uint8
    offsets: np.ndarray  # int64

    @classmethod
    def of(cls, texts: Iterable[str | bytes]) -> Self:
        items = list(texts)
        while (packed := pack_strings(items)) is None:
            items = [text if type(text) is bytes else to_bytes(text) for text in items]  # type: ignore[arg-type]
        return cls(*packed)

    @classmethod
    def from_lengths(cls, data: np.ndarray, lengths: np.ndarray) -> Self:
        """Strings from their bytes and their lengths. Both come from a file, so they are checked."""
        offsets = offsets_of(lengths, len(data))
        if data.dtype != np.uint8 or data.ndim != 1:
            raise ValueError("names are not bytes")
        return cls(data, offsets)

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def tolist(self) -> list[str]:
        raw = self.data[: self.offsets[-1]].tobytes()
        return [raw[a:b].decode("utf-8", "surrogateescape") for a, b in itertools.pairwise(self.offsets.tolist())]

    def take(self, chosen: np.ndarray) -> Self:
        offsets = offsets_of(self.offsets[chosen + 1] - self.offsets[chosen])
        data = np.empty(offsets[-1], np.uint8)
        _gather(self.data, self.offsets[chosen], data, offsets)
        return type(self)(data, offsets)

    def fingerprints(self) -> np.ndarray:
        out = np.empty(self.size, np.int64)
        fill_fingerprints(self.data, self.offsets, out)
        return out

    def pieces(self) -> np.ndarray:
        """Each string's fingerprint and BASE to the power of its length, for `join_fingerprints`."""
        out = np.empty((self.size, 2), np.int64)
        _pieces(self.data, self.offsets, out)
        return out


@intrinsic
def join_fingerprints(_: Any, left: Any, power: Any, right: Any) -> Any:
    """left · power + right modulo the prime: the fingerprint of one string followed by another."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide, narrow = ir.IntType(128), ir.IntType(64)
        product = builder.mul(builder.zext(arguments[0], wide), builder.zext(arguments[1], wide))
        # Modulo the prime 2⁶¹ is 1, so the bits above the 61st are added to those below.
        high = builder.trunc(builder.lshr(product, wide(61)), narrow)
        low = builder.and_(builder.trunc(product, narrow), narrow(PRIME))
        value = builder.add(builder.add(high, low), arguments[2])
        value = builder.add(builder.and_(value, narrow(PRIME)), builder.lshr(value, narrow(61)))
        reduced = builder.sub(value, narrow(PRIME))
        return builder.select(builder.icmp_signed("<", reduced, narrow(0)), value, reduced)

    return types.int64(types.int64, types.int64, types.int64), emit


@jit(inline=True)
def extend_fingerprint(fingerprint: int, data: np.ndarray, first: int, stop: int) -> int:
    """The fingerprint of a string after `data[first:stop]` is appended to it. The empty string's fingerprint is 0."""
    while first < stop:
        size = min(stop - first, _BLOCK)
        high = low = 0
        left = size
        while left:  # LLVM would vectorise a `for` loop, which is slower on strings as short as words.
            byte = data[np.uint64(first)] + 1
            first += 1
            left -= 1
            high += byte * _HIGH[np.uint64(left)]
            low += byte * _LOW[np.uint64(left)]
        fingerprint = join_fingerprints(fingerprint, _POWERS[size], join_fingerprints(high, 2**31, low))
    return fingerprint


@jit(inline=True)
def power_of_base(length: int) -> int:
    power = _POWERS[length % _BLOCK]
    for _ in range(length // _BLOCK):
        power = join_fingerprints(power, _POWERS[_BLOCK], 0)
    return power


@jit
def fill_fingerprints(data: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = extend_fingerprint(0, data, offsets[i], offsets[i + 1])


@jit
def _pieces(data: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i, 0] = extend_fingerprint(0, data, offsets[i], offsets[i + 1])
        out[i, 1] = power_of_base(offsets[i + 1] - offsets[i])


@jit
def _gather(source: np.ndarray, firsts: np.ndarray, data: np.ndarray, offsets: np.ndarray) -> None:
    for i in range(len(firsts)):
        copy_bytes(address_of(data, offsets[i]), address_of(source, firsts[i]), offsets[i + 1] - offsets[i])
