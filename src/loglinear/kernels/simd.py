"""SIMD vectors of eight floats, for compiled code.

Numba does not vectorise short loops over labels. These operations become LLVM's portable vector
instructions, which it fits to whatever registers the processor has.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
HELD = 8 * LANES  # This many numbers fit in vector registers, with some registers to spare.


def padded(size: int) -> int:
    """The width of a row that holds `size` numbers in whole vectors."""
    return -(-size // LANES) * LANES


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    skip = -raw.ctypes.data % 64
    return raw[skip : skip + size].view(dtype).reshape(shape)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), LANES))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A pointer to the vector at `array[index]`, the first two arguments."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    if not isinstance(index_type, types.Integer):
        given = zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    else:
        given = zip([arguments[1]], [index_type], strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in given]
    if context.enable_boundscheck:
        last_lane = [*index[:-1], builder.add(index[-1], index[-1].type(LANES - 1))]
        cgutils.get_item_pointer(context, builder, array_type, array, last_lane, boundscheck=True)
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, context.get_value_type(Vector(array_type.dtype)).as_pointer())


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, vector.dtype), cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, _constant(cgutils.int32_t, 0))


def _constant(element: Any, value: float) -> Any:
    return ir.Constant(ir.VectorType(element, LANES), [element(value)] * LANES)


# Lets LLVM fuse a multiplication and an addition, and nothing else: infinities keep their meaning.
_FUSE = ("contract",)


def _add(builder: Any, left: Any, right: Any) -> Any:
    return builder.fadd(left, right, flags=_FUSE)


def _subtract(builder: Any, left: Any, right: Any) -> Any:
    return builder.fsub(left, right, flags=_FUSE)


def _multiply(builder: Any, left: Any, right: Any) -> Any:
    return builder.fmul(left, right, flags=_FUSE)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The eight numbers of a C-ordered array that start at `index`, an integer or a tuple."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=1)

    return (Vector(array.dtype)(array, index), emit) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)

    fits = array.layout == "C" and array.dtype == vector.dtype
    return (types.void(array, index, vector), emit) if fits else None


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the processor's cache. An index out of bounds is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        offset = context.cast(builder, arguments[1], index, types.intp)
        pointer = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] + [cgutils.int32_t] * 3)
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [pointer, *map(cgutils.int32_t, (0, 3, 1))])

    return types.void(array, index), emit


@intrinsic
def registers(_: Any, like: Any) -> Any:
    """An array of `HELD` numbers with the dtype of `like`. It stays in registers if all its indices are constants."""
    kind = types.Array(like.dtype, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = cgutils.alloca_once(builder, context.get_data_type(like.dtype), size=HELD)
        size, step = (context.get_constant(types.intp, n) for n in (HELD, like.dtype.bitwidth // 8))
        array = context.make_array(kind)(context, builder)
        context.populate_array(array, data=data, shape=[size], strides=[step], itemsize=step, meminfo=None)
        return array._getvalue()

    return kind(like), emit


@intrinsic
def filled(_: Any, like: Any, value: Any) -> Any:
    """A vector with `value` in every lane and the dtype of the array `like`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _broadcast(context, builder, arguments[1], value, signature.return_type)

    return Vector(like.dtype)(like, value), emit


@intrinsic
def larger(_: Any, left: Any, right: Any) -> Any:
    return left(left, right), lambda context, builder, signature, arguments: _larger(builder, *arguments)


def _across_lanes(operation: Any) -> Any:
    """An intrinsic that reduces the lanes of a vector to one number."""

    def typed(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            value = arguments[0]
            for step in (4, 2, 1):
                order = ir.Constant(ir.VectorType(cgutils.int32_t, LANES), [i ^ step for i in range(LANES)])
                value = operation(builder, value, builder.shuffle_vector(value, value, order))
            return builder.extract_element(value, cgutils.int32_t(0))

        return vector.dtype(vector), emit

    return intrinsic(typed)


def _define(symbol: Any, operation: Any) -> None:
    """Give vectors an arithmetic operator. The right-hand side may be a number."""

    @type_callable(symbol)
    def result_type(_: Any) -> Any:
        return lambda left, right: left if isinstance(left, Vector) else None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = signature.args
        return operation(builder, arguments[0], _broadcast(context, builder, arguments[1], right, left))

    lower_builtin(symbol, Vector, Vector)(emit)
    lower_builtin(symbol, Vector, types.Number)(emit)


_define(operator.add, _add)
_define(operator.iadd, _add)
_define(operator.sub, _subtract)
_define(operator.mul, _multiply)
total = _across_lanes(_add)
largest = _across_lanes(_larger)


@intrinsic
def exp(_: Any, vector: Any) -> Any:
    """eˣ for x ≤ 0, to within about two units in the last place. A result that is nearly subnormal becomes 0.

    With n = round(x / ln 2) and r = x − n ln 2, eˣ = 2ⁿ eʳ, and eʳ is a short Taylor series.
    """
    bits = vector.dtype.bitwidth
    mantissa, bias, degree, lowest = (23, 127, 7, -80.0) if bits == 32 else (52, 1023, 13, -700.0)
    # ln 2 in two parts, the first so short that its product with n is exact.
    ln2_high, ln2_low = 355 / 512, -2.1219444005469058e-4

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x = arguments[0]
        integer = ir.IntType(bits)

        def number(value: float) -> Any:
            return _constant(x.type.element, value)

        # Adding this rounds to a whole number, and leaves n + bias in the lowest bits.
        rounder = number(1.5 * 2.0**mantissa + bias)
        rounded = _add(builder, _multiply(builder, x, number(1 / math.log(2))), rounder)
        n = builder.fsub(rounded, rounder)
        r = _subtract(builder, x, _multiply(builder, n, number(ln2_high)))
        r = _subtract(builder, r, _multiply(builder, n, number(ln2_low)))
        series = number(1 / math.factorial(degree))
        for power in reversed(range(degree)):
            series = _add(builder, _multiply(builder, series, r), number(1 / math.factorial(power)))
        exponent = builder.bitcast(rounded, ir.VectorType(integer, LANES))
        scale = builder.bitcast(builder.shl(exponent, _constant(integer, mantissa)), x.type)
        negligible = builder.fcmp_ordered("<", x, number(lowest))
        return builder.select(negligible, number(0.0), builder.fmul(series, scale))

    return vector(vector), emit
