"""Moving bytes in a kernel. Under `NUMBA_BOUNDSCHECK=1`, both ends of every range are checked."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from replayspec.fast.objects import cgutils, primitive, types

CACHE_LINE = 64
_INT, _WORD = ir.IntType(32), ir.IntType(64)
_POINTER = ir.IntType(8).as_pointer()


def _place(context: Any, builder: Any, memory: Any, offset: Any, length: Any) -> Any:
    if context.enable_boundscheck:
        limit = builder.add(memory.nitems, _WORD(1))
        for value in (offset, length, builder.add(offset, length)):
            cgutils.do_boundscheck(context, builder, value, limit)
    return builder.gep(memory.data, [offset])


@primitive(types.none)
def copy(context: Any, builder: Any, target: Any, to: Any, source: Any, at: Any, n: Any) -> None:
    """`target[to : to + n] = source[at : at + n]`, for ranges that do not overlap."""
    places = _place(context, builder, target, to, n), _place(context, builder, source, at, n)
    cgutils.raw_memcpy(builder, *places, n, 1)


@primitive(types.boolean)
def same(context: Any, builder: Any, first: Any, at: Any, second: Any, other: Any, n: Any) -> Any:
    """Whether `first[at : at + n]` equals `second[other : other + n]`."""
    places = _place(context, builder, first, at, n), _place(context, builder, second, other, n)
    kind = ir.FunctionType(_INT, [_POINTER, _POINTER, _WORD])
    compare = cgutils.get_or_insert_function(builder.module, kind, "memcmp")
    return builder.icmp_signed("==", builder.call(compare, [*places, n]), _INT(0))


@primitive(types.none)
def prefetch(_: Any, builder: Any, array: Any, index: Any) -> None:
    """Start loading `array[index]` into the cache. It is only a hint, so any index is safe."""
    kind = ir.FunctionType(ir.VoidType(), [_POINTER, _INT, _INT, _INT])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    place = builder.bitcast(builder.gep(array.data, [index]), _POINTER)
    builder.call(hint, [place, _INT(0), _INT(3), _INT(1)])  # To read, into all levels, as data.


def _accessors(number: Any) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """`load(memory, offset)` and `store(memory, offset, value)`, which need no alignment."""

    def pointer(context: Any, builder: Any, memory: Any, offset: Any) -> Any:
        place = _place(context, builder, memory, offset, _WORD(number.bitwidth // 8))
        return builder.bitcast(place, context.get_value_type(number).as_pointer())

    def load(context: Any, builder: Any, memory: Any, offset: Any) -> Any:
        return builder.load(pointer(context, builder, memory, offset), align=1)

    def store(context: Any, builder: Any, memory: Any, offset: Any, value: Any) -> None:
        widest = types.float64 if isinstance(number, types.Float) else types.int64
        value = context.cast(builder, value, widest, number)
        builder.store(value, pointer(context, builder, memory, offset), align=1)

    return primitive(number)(load), primitive(types.none)(store)


load_float32, store_float32 = _accessors(types.float32)
load_float64, store_float64 = _accessors(types.float64)
load_int32, store_int32 = _accessors(types.int32)
load_int64, store_int64 = _accessors(types.int64)
