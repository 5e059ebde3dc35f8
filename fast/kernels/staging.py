"""Recognising ordinary input, and copying it to where it would be kept.

Nothing here refuses anything. What is not plainly right is left to `runtime.validation`, which
raises the error or returns arrays that are.
"""

from typing import Any

import numpy as np

from replayspec.fast.store import Store
from replayspec.fast.unsafe import memory
from replayspec.fast.unsafe.compiling import compiled, inlined
from replayspec.fast.unsafe.objects import (
    array_code,
    bytes_of,
    code_of,
    integer_of,
    payload_of,
    shape_of,
    type_id,
)
from replayspec.spec.tree import Array

UNRECOGNISED = -1
"""What a kernel returns for input that it leaves to validation."""
BOOL, UINT8, INT32, INT64 = (code_of(name) for name in ("bool", "uint8", "int32", "int64"))
FLOAT32, FLOAT64 = code_of("float32"), code_of("float64")
FLOAT32_LIMIT = 2.0**128 - 2.0**103
"""From here on, a number rounds to infinity as a float32."""
_EXACT_LIMIT = 2**53
_SIGNED, _UNSIGNED = ord("i"), ord("u")


@inlined
def code_if_array(store: Store, value: object) -> Any:
    """The dtype's code if `value` is a plain contiguous array, or else 0."""
    return array_code(value) if type_id(value) == store.scratch.type_ids.array else 0


@inlined
def recognise(store: Store, value: object, field: Any, count: int) -> tuple[int, Array]:
    """The dtype's code and the memory of `count` values in the field's shape, or the code 0."""
    type_ids, kind, word = store.scratch.type_ids, type_id(value), store.scratch.word
    if kind == type_ids.array:
        if fits(shape_of(value), field, count):
            return array_code(value), bytes_of(value)
    elif count == 1 and field.ndim == 0:
        if kind == type_ids.bool or kind == type_ids.int:
            integer = integer_of(value)
            memory.store_int64(word, 0, integer)
            return (0 if integer == -1 else INT64), word
        scalars = store.scratch.scalars
        for index in range(len(scalars)):
            if kind == scalars[index].type:
                return scalars[index].code, payload_of(value, scalars[index].code & 0xFF)
    return 0, word


@inlined
def fits(shape: Array, field: Any, count: int) -> bool:
    """Whether this is the shape of `count` values. A single one needs no leading axis."""
    leading = len(shape) - field.ndim
    if not (shape[0] == count if leading == 1 else leading == 0 and count == 1):
        return False
    for axis in range(field.ndim):  # noqa: SIM110 - numba compiles no generators.
        if shape[leading + axis] != field.shape[axis]:
            return False
    return True


@compiled
def convert(target: Array, to: int, field: Any, source: Array, index: int, code: int) -> bool:
    """Cast the source's value number `index` into the field's dtype, if that is plainly safe."""
    size, source_size = field.code & 0xFF, code & 0xFF
    count = field.nbytes // size
    at = index * count * source_size
    safe = True
    if code == FLOAT64 and field.code == FLOAT32:
        for each in range(count):
            number = memory.load_float64(source, at + 8 * each)
            memory.store_float32(target, to + 4 * each, number)
            safe &= abs(number) < FLOAT32_LIMIT
    else:
        for each in range(count):
            number = load_number(source, at + source_size * each, code)
            safe &= _store_number(target, to + size * each, field.code, number)
    return safe


@inlined
def load_number(source: Array, at: int, code: int) -> Any:
    """A number of a common dtype, exactly, as a float64. Anything else gives NaN."""
    if code == FLOAT32:
        return np.float64(memory.load_float32(source, at))
    if code == FLOAT64:
        return memory.load_float64(source, at)
    if code == INT64:
        integer = memory.load_int64(source, at)
        return np.float64(integer) if -_EXACT_LIMIT < integer < _EXACT_LIMIT else np.nan
    if code == INT32:
        return np.float64(memory.load_int32(source, at))
    if code == UINT8:
        return np.float64(source[at])
    return np.float64(source[at] != 0) if code == BOOL else np.nan


@inlined
def _store_number(target: Array, to: int, code: int, number: float) -> bool:
    kind, size = code >> 8, code & 0xFF
    if code == FLOAT32:
        memory.store_float32(target, to, number)
        return abs(number) < FLOAT32_LIMIT
    if code == FLOAT64:
        memory.store_float64(target, to, number)
        return abs(number) < np.inf
    if code == BOOL:
        target[to] = number == 1
        return number == 0 or number == 1
    if kind != _SIGNED and kind != _UNSIGNED:
        return False
    limit = 1 << min(8 * size - (kind == _SIGNED), 53)
    if not (-limit if kind == _SIGNED else 0) <= number < limit:
        return False
    integer = int(number)
    for byte in range(size):
        target[to + byte] = integer >> 8 * byte
    return integer == number
