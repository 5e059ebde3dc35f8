"""Where CPython and NumPy keep what kernels read, and a check of that against known objects."""

import ctypes
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from replayspec.spec.errors import ConfigError

WORD = 8
TYPE_AT = object.__basicsize__ - WORD
PAYLOAD_AT = object.__basicsize__
"""Where a float or a NumPy scalar has its value, and a tuple its length."""
ITEMS_AT = tuple.__basicsize__
SCALAR_TYPES: list[Any] = [float, *(np.dtype(letter).type for letter in "df?lqihbLQIHBe")]
"""The types whose value a kernel reads at `PAYLOAD_AT`."""
_HEAD: Any = [("head", ctypes.c_char * object.__basicsize__)]


class ArrayHeader(ctypes.Structure):
    """`PyArrayObject_fields` of NumPy's C API."""

    _fields_ = [
        *_HEAD,
        ("data", ctypes.c_void_p),
        ("ndim", ctypes.c_int),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
        ("base", ctypes.c_void_p),
        ("dtype", ctypes.c_void_p),
        ("flags", ctypes.c_int),
    ]


class DTypeHeader(ctypes.Structure):
    """`PyArray_Descr`. NumPy 2 moved the item size; a number's fits in its first byte."""

    _fields_ = [
        *_HEAD,
        ("scalar_type", ctypes.c_void_p),
        ("kind", ctypes.c_char),
        ("character", ctypes.c_char),
        ("byteorder", ctypes.c_char),
        ("number", ctypes.c_int),
        ("flags", ctypes.c_char * (0 if np.__version__.startswith("1.") else 8)),
        ("itemsize", ctypes.c_char),
    ]


@cache
def check_layouts() -> None:
    """Refuse a Python or a NumPy in which kernels would read the wrong memory."""
    for assumption, holds in _assumptions():
        if not holds:
            raise ConfigError(
                f"Buffer cannot run on Python {sys.version.split()[0]} with NumPy "
                f"{np.__version__}: it relies on {assumption}, which differs here. Upgrade "
                "replayspec, or use ReferenceBuffer, which has the same interface."
            )


def _assumptions() -> Iterator[tuple[str, bool]]:
    """Each with whether it holds. None reads memory before those that make that safe have held."""
    yield "CPython's objects", sys.implementation.name == "cpython"
    yield "a build with the GIL", not sysconfig.get_config_var("Py_GIL_DISABLED")
    yield "64-bit pointers", ctypes.sizeof(ctypes.c_void_p) == WORD
    yield "little-endian numbers", sys.byteorder == "little"

    grid = np.zeros((2, 3, 5), np.float32)
    arrays = grid, grid[:, ::2], grid.T, np.zeros((), bool), np.zeros(7, ">i8"), np.zeros(0, "u1")
    scalars = [kind(3) for kind in SCALAR_TYPES]
    for each in (arrays, grid, 3, True, *scalars):
        yield "the place of an object's type", _words(id(each) + TYPE_AT) == [id(type(each))]
    yield "the place of a tuple's length", _words(id(arrays) + PAYLOAD_AT) == [len(arrays)]
    items = _words(id(arrays) + ITEMS_AT, len(arrays))
    yield "the place of a tuple's items", items == list(map(id, arrays))
    for scalar in scalars:
        value = np.asarray(scalar).tobytes()
        found = ctypes.string_at(id(scalar) + PAYLOAD_AT, len(value))
        yield "the place of a scalar's value", found == value

    for array in arrays:
        dtype, header = array.dtype, ArrayHeader.from_address(id(array))
        seen = header.data, header.ndim, header.dtype, header.flags & 1
        known = array.ctypes.data, array.ndim, id(dtype), array.flags.c_contiguous
        yield "the layout of an array", seen == known
        yield "the place of an array's shape", _words(header.shape, array.ndim) == list(array.shape)
        fields = DTypeHeader.from_address(id(dtype))
        described = dtype.kind.encode(), dtype.byteorder.encode(), bytes([dtype.itemsize])
        yield "the layout of a dtype", (fields.kind, fields.byteorder, fields.itemsize) == described

    alone, view = sys.getrefcount(grid), np.ndarray(3, np.uint8, grid)
    yield "reference counts that include views", sys.getrefcount(view.base) > alone


def _words(address: int | None, count: int = 1) -> list[int]:
    return list((ctypes.c_uint64 * count).from_address(address)) if address else []
