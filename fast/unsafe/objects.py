"""Reading Python objects from a kernel, as a C extension would.

numba unboxes each array argument at about 100 ns, and compiles anew for each number of them. Our
kernels take whole tuples instead, and read the arrays' headers in place. What they get are
ordinary numba arrays with their true lengths, so bounds checking covers them.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, get_type_hints

import numpy as np
from llvmlite import ir
from numba import extending as _extending
from numba.core import cgutils as _cgutils
from numba.core import types as _types
from numba.core.typing.templates import AttributeTemplate

from replayspec.fast.unsafe.layouts import ITEMS_AT, PAYLOAD_AT, TYPE_AT, ArrayHeader, DTypeHeader

# These parts of numba are not annotated.
extending: Any = _extending
cgutils: Any = _cgutils
types: Any = _types

ANY_SHAPE = "any shape"
_CHAR, _INT, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_POINTER = _CHAR.as_pointer()


class Handle(types.Opaque):  # type: ignore[misc]
    """A borrowed pointer to a Python object."""


class ArrayTuple(Handle):
    """A tuple that starts as this `NamedTuple` does, whose fields annotate their numba types.

    An array has one axis, or is also annotated `ANY_SHAPE` and read flat. A record, or `Constants`,
    stands for a structured array of one item. A field may also be such a tuple itself.
    """

    def __init__(self, layout: type) -> None:
        hints = get_type_hints(layout, include_extras=True)
        self.members = {name: hint.__metadata__[0] for name, hint in hints.items()}
        self.grids = {name for name, hint in hints.items() if ANY_SHAPE in hint.__metadata__}
        super().__init__(layout.__name__)


class Constants(Handle):
    """A record that kernels only read, so that the compiler may keep its members in registers."""

    def __init__(self, record: Any) -> None:
        self.record = record
        self.members = {name: record.typeof(name) for name in record.fields}
        super().__init__(f"constant {record}")


class Vector(types.Array):  # type: ignore[misc]
    """A contiguous array with one axis. It has no negative indices, which triple an access."""

    def __init__(self, dtype: Any) -> None:
        super().__init__(dtype, 1, "C", name=f"vector({dtype})")


OBJECT, BYTES, INTEGERS = Handle("object"), Vector(types.uint8), Vector(types.int64)


def _index_unsigned(operation: Any, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector, index_type, *rest = signature.args
    index = context.cast(builder, values[1], index_type, types.int64)
    plain = signature.return_type(vector.copy(), types.uint64, *rest)
    return context.get_function(operation, plain)(builder, [values[0], index, *values[2:]])


extending.register_model(Vector)(extending.models.ArrayModel)
for _operation, _value in ((operator.getitem, ()), (operator.setitem, (types.Any,))):
    _lower = extending.lower_builtin(_operation, Vector, types.Integer, *_value)
    _lower(partial(_index_unsigned, _operation))

for _handle in (Handle, ArrayTuple, Constants):
    extending.register_model(_handle)(extending.models.OpaqueModel)
    extending.unbox(_handle)(lambda _, pointer, __: extending.NativeValue(pointer))


@extending.infer_getattr
class _Members(AttributeTemplate):
    key = Handle

    def generic_resolve(self, handle: ArrayTuple, name: str) -> Any:  # type: ignore[override]
        return handle.members.get(name)


def _member(context: Any, builder: Any, handle: ArrayTuple, pointer: Any, name: str) -> Any:
    array = _item(context, builder, pointer, _WORD(list(handle.members).index(name)))
    member = handle.members[name]
    if isinstance(member, ArrayTuple):
        return array
    if not isinstance(member, types.Array):
        return _read(builder, array, ArrayHeader.data.offset, context.get_value_type(member))
    data = _read(builder, array, ArrayHeader.data.offset, _POINTER)
    shape = _read(builder, array, ArrayHeader.shape.offset, _POINTER)
    length = _read(builder, shape, 0, _WORD)
    if name in handle.grids:
        length = _size(builder, array)
    return _view(context, builder, member, data, length)


def _constant(context: Any, builder: Any, handle: Constants, pointer: Any, name: str) -> Any:
    kind = context.get_value_type(handle.members[name])
    return _read(builder, pointer, handle.record.offset(name), kind)


extending.lower_getattr_generic(ArrayTuple)(_member)
extending.lower_getattr_generic(Constants)(_constant)


def primitive(result: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make `emit(context, builder, *values)`, which writes LLVM code, callable from kernels."""

    def decorate(emit: Callable[..., Any]) -> Callable[..., Any]:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(signature.args[0], cgutils.unpack_tuple(builder, values[0]), strict=True)
            emitted = emit(context, builder, *map(partial(_wrap, context, builder), pairs))
            return context.get_dummy_value() if emitted is None else emitted

        def typed(_: Any, *arguments: Any) -> Any:
            return result(types.StarArgTuple.from_types(arguments)), generate

        typed.__name__, typed.__doc__ = emit.__name__, emit.__doc__
        return extending.intrinsic(typed)  # type: ignore[no-any-return]

    return decorate


def _wrap(context: Any, builder: Any, argument: tuple[Any, Any]) -> Any:
    kind, value = argument
    if isinstance(kind, types.Array):
        return context.make_array(kind)(context, builder, value)
    if isinstance(kind, types.Integer):
        return context.cast(builder, value, kind, types.int64)
    return value


def _read(builder: Any, pointer: Any, offset: Any, kind: Any) -> Any:
    """Load something that does not change while a kernel runs."""
    place = builder.gep(pointer, [_WORD(offset) if isinstance(offset, int) else offset])
    value = builder.load(builder.bitcast(place, kind.as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _item(context: Any, builder: Any, items: Any, index: Any) -> Any:
    if context.enable_boundscheck:
        length = _read(builder, items, PAYLOAD_AT, _WORD)
        cgutils.do_boundscheck(context, builder, index, length)
    offset = builder.add(_WORD(ITEMS_AT), builder.mul(index, _WORD(8)))
    return _read(builder, items, offset, _POINTER)


def _ndim(builder: Any, array: Any) -> Any:
    return builder.sext(_read(builder, array, ArrayHeader.ndim.offset, _INT), _WORD)


def _size(builder: Any, array: Any) -> Any:
    shape = _read(builder, array, ArrayHeader.shape.offset, _WORD.as_pointer())
    size = cgutils.alloca_once(builder, _WORD)
    builder.store(_WORD(1), size)
    with cgutils.for_range(builder, _ndim(builder, array)) as loop:
        length = builder.load(builder.gep(shape, [loop.index]))
        builder.store(builder.mul(builder.load(size), length), size)
    return builder.load(size)


def _of_dtype(builder: Any, array: Any, member: Any) -> Any:
    dtype = _read(builder, array, ArrayHeader.dtype.offset, _POINTER)
    return builder.zext(_read(builder, dtype, member.offset, _CHAR), _WORD)


def _view(context: Any, builder: Any, kind: Any, data: Any, length: Any) -> Any:
    view = context.make_array(kind)(context, builder)
    itemsize = _WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    data = builder.bitcast(data, view.data.type)
    context.populate_array(
        view, data=data, shape=[length], strides=[itemsize], itemsize=itemsize, meminfo=None
    )
    return view._getvalue()


@primitive(OBJECT)
def item(context: Any, builder: Any, items: Any, index: Any) -> Any:
    """`items[index]`, of a tuple."""
    return _item(context, builder, items, index)


@primitive(types.int64)
def type_id(_: Any, builder: Any, value: Any) -> Any:
    """`id(type(value))`."""
    return _read(builder, value, TYPE_AT, _WORD)


@primitive(INTEGERS)
def shape_of(context: Any, builder: Any, array: Any) -> Any:
    """`array.shape`."""
    shape = _read(builder, array, ArrayHeader.shape.offset, _POINTER)
    return _view(context, builder, types.int64[::1], shape, _ndim(builder, array))


@primitive(BYTES)
def bytes_of(context: Any, builder: Any, array: Any) -> Any:
    """The memory of a contiguous array of numbers."""
    length = builder.mul(_size(builder, array), _of_dtype(builder, array, DTypeHeader.itemsize))
    data = _read(builder, array, ArrayHeader.data.offset, _POINTER)
    return _view(context, builder, BYTES, data, length)


@primitive(BYTES)
def payload_of(context: Any, builder: Any, scalar: Any, length: Any) -> Any:
    """The memory of a Python float or a NumPy scalar, which follows the object's header."""
    data = builder.gep(scalar, [_WORD(PAYLOAD_AT)])
    return _view(context, builder, BYTES, data, length)


@primitive(types.int64)
def integer_of(_: Any, builder: Any, integer: Any) -> Any:
    """A Python int or bool. One that does not fit 64 bits gives -1."""
    kind = ir.FunctionType(_WORD, [_POINTER, _INT.as_pointer()])
    convert = cgutils.get_or_insert_function(builder.module, kind, "PyLong_AsLongLongAndOverflow")
    return builder.call(convert, [integer, cgutils.alloca_once(builder, _INT)])


def code_of(dtype: Any) -> int:
    """A dtype as one number: its kind, and in the low byte its size."""
    return ord(np.dtype(dtype).kind) << 8 | int(np.dtype(dtype).itemsize)


@primitive(types.int64)
def array_code(_: Any, builder: Any, array: Any) -> Any:
    """`code_of(array.dtype)`, or 0 unless the array is C-contiguous and little-endian."""
    kind = builder.shl(_of_dtype(builder, array, DTypeHeader.kind), _WORD(8))
    code = builder.or_(kind, _of_dtype(builder, array, DTypeHeader.itemsize))
    order = _of_dtype(builder, array, DTypeHeader.byteorder)
    flags = _read(builder, array, ArrayHeader.flags.offset, _INT)
    contiguous = builder.trunc(flags, ir.IntType(1))
    plain = builder.and_(contiguous, builder.icmp_signed("!=", order, _WORD(ord(">"))))
    return builder.select(plain, code, _WORD(0))
