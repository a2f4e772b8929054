"""Addresses within arrays, for compiled code that copies bytes or calls a C function."""

from typing import Any

from numba.core import cgutils, types
from numba.extending import intrinsic


@intrinsic
def address_of(_: Any, array: Any, index: Any) -> Any:
    """The address of element `index` of a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        return builder.ptrtoint(builder.gep(data, [arguments[1]]), cgutils.intp_t)

    return types.intp(array, types.intp), emit


@intrinsic
def copy_bytes(_: Any, target: Any, source: Any, size: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        to, origin = (builder.inttoptr(address, cgutils.voidptr_t) for address in arguments[:2])
        cgutils.raw_memmove(builder, to, origin, arguments[2], 1)

    return types.void(types.intp, types.intp, types.intp), emit
