"""Reading and making Python's lists, dicts and strings in compiled code, through CPython's stable interface.

An object is passed as its `id`. Callers hold the GIL, keep the object alive and look only at exact
built-in types, so no Python code runs meanwhile and nothing can change under them.
"""

import struct
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic

from loglinear.kernels.addresses import address_of
from loglinear.kernels.jit import jit

# Addresses differ from one process to the next, so kernels take these as an argument.
KNOWN_TYPES = np.array([id(kind) for kind in (str, bytes, dict, list, tuple, float, int, bool)], np.intp)
STR, BYTES, DICT, LIST, TUPLE, FLOAT, INT, BOOL = range(8)

# An object's header ends with the pointer to its type.
_TYPE_OFFSET = object.__basicsize__ - struct.calcsize("P")


def _function(name: str, result: Any, arguments: int) -> Any:
    return types.ExternalFunction(name, result(*[types.intp] * arguments))


list_size = _function("PyList_Size", types.intp, 1)
list_item = _function("PyList_GetItem", types.intp, 2)
tuple_size = _function("PyTuple_Size", types.intp, 1)
tuple_item = _function("PyTuple_GetItem", types.intp, 2)
dict_next = _function("PyDict_Next", types.intc, 4)
as_float = _function("PyFloat_AsDouble", types.float64, 1)
string_to_double = _function("PyOS_string_to_double", types.float64, 3)
error_occurred = _function("PyErr_Occurred", types.intp, 0)
clear_error = _function("PyErr_Clear", types.void, 0)
_str_data = _function("PyUnicode_AsUTF8AndSize", types.intp, 2)
_bytes_data = _function("PyBytes_AsString", types.intp, 1)
_bytes_size = _function("PyBytes_Size", types.intp, 1)

new_list = _function("PyList_New", types.intp, 1)
new_tuple = _function("PyTuple_New", types.intp, 1)
new_int = _function("PyLong_FromSsize_t", types.intp, 1)
new_float: Any = types.ExternalFunction("PyFloat_FromDouble", types.intp(types.float64))
substring = _function("PyUnicode_Substring", types.intp, 3)
call = _function("PyObject_CallObject", types.intp, 2)
append = _function("PyList_Append", types.intc, 2)
set_list_item = _function("PyList_SetItem", types.intc, 3)  # Both setters take over the reference.
set_tuple_item = _function("PyTuple_SetItem", types.intc, 3)
hold = _function("Py_IncRef", types.void, 1)
release = _function("Py_DecRef", types.void, 1)  # It accepts NULL.
untrack = _function("PyObject_GC_UnTrack", types.void, 1)


@intrinsic
def type_of(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        field = builder.add(arguments[0], cgutils.intp_t(_TYPE_OFFSET))
        return builder.load(builder.inttoptr(field, cgutils.intp_t.as_pointer()))

    return types.intp(types.intp), emit


@jit(inline=True)
def utf8_of(text: int, known_types: np.ndarray, scratch: np.ndarray) -> tuple[int, int]:
    """The address and size of a str's or bytes' content. The address is 0 for any other object."""
    kind = type_of(text)
    if kind == known_types[STR]:
        address = _str_data(text, address_of(scratch, 0))
        if address == 0:  # The string holds a lone surrogate, which has no UTF-8.
            clear_error()
        return address, scratch[0]
    if kind == known_types[BYTES]:
        return _bytes_data(text), _bytes_size(text)
    return 0, 0
