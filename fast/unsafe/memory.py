"""Moving bytes in a kernel. Under `NUMBA_BOUNDSCHECK=1`, both ends of every range are checked."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from replayspec.fast.unsafe.objects import cgutils, primitive, types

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


@primitive(types.none)
def copy_inline(
    context: Any, builder: Any, target: Any, to: Any, source: Any, at: Any, n: Any
) -> None:
    """`copy` for hot loops. Up to 255 bytes take two moves, which may overlap, and no call."""
    places = _place(context, builder, target, to, n), _place(context, builder, source, at, n)
    done = builder.append_basic_block()
    for width in (256, 128, 64, 32, 16, 8, 4, 2, 1):
        with builder.if_then(builder.icmp_unsigned(">=", n, _WORD(width))):
            if width == 256:
                cgutils.raw_memcpy(builder, *places, n, 1)
            else:
                for offset in (_WORD(0), builder.sub(n, _WORD(width))):
                    ends = [builder.gep(place, [offset]) for place in places]
                    cgutils.raw_memcpy(builder, *ends, _WORD(width), 1)
            builder.branch(done)
    builder.branch(done)
    builder.position_at_end(done)


@primitive(types.none)
def clear(context: Any, builder: Any, target: Any, to: Any, n: Any) -> None:
    """`target[to : to + n] = 0`."""
    cgutils.memset(builder, _place(context, builder, target, to, n), n, 0)


@primitive(types.boolean)
def same(context: Any, builder: Any, first: Any, at: Any, second: Any, other: Any, n: Any) -> Any:
    """Whether `first[at : at + n]` equals `second[other : other + n]`."""
    places = _place(context, builder, first, at, n), _place(context, builder, second, other, n)
    kind = ir.FunctionType(_INT, [_POINTER, _POINTER, _WORD])
    compare = cgutils.get_or_insert_function(builder.module, kind, "memcmp")
    return builder.icmp_signed("==", builder.call(compare, [*places, n]), _INT(0))


@primitive(types.UniTuple(types.int64, 2))
def divide(_: Any, builder: Any, number: Any, divisor: Any) -> Any:
    """`divmod`, without the corrections that negative numbers need."""
    results = [builder.udiv(number, divisor), builder.urem(number, divisor)]
    return cgutils.pack_array(builder, results)


def _prefetcher(locality: int) -> Callable[..., Any]:
    """`prefetch(array, index)` starts loading an item. It is only a hint, so any index is safe."""

    def prefetch(_: Any, builder: Any, array: Any, index: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [_POINTER, _INT, _INT, _INT])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        place = builder.bitcast(builder.gep(array.data, [index]), _POINTER)
        builder.call(hint, [place, _INT(0), _INT(locality), _INT(1)])  # To read, as data.

    return primitive(types.none)(prefetch)


prefetch, prefetch_far = _prefetcher(3), _prefetcher(2)  # Into the first cache, or the second.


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
