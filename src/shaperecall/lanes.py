"""Sixteen numbers that a kernel works on at once, in vector registers.

Numba makes vector instructions only of plain loops over arrays. With these, a kernel can also look up scattered
entries, and decide between two steps whether to go on. Lanes hold truth values, or integers, floats or complex numbers
in single precision. The usual operators, ``abs``, ``min``, ``max``, ``int`` and ``complex`` work on them, and a lone
number stands for itself in every lane. The functions here accept lone numbers as well, so that one helper serves both.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    models,
    overload_method,
    register_model,
    type_callable,
)

from shaperecall.compiled import inlined

WIDTH = 16

Lanes = Any  # only kernels hold them, so Python's type checkers have no class to go by

_INDEX, _FLOAT = ir.IntType(32), ir.FloatType()
_VECTORS = {
    types.boolean: ir.VectorType(ir.IntType(1), WIDTH),
    types.int32: ir.VectorType(_INDEX, WIDTH),
    types.float32: ir.VectorType(_FLOAT, WIDTH),
    types.complex64: ir.VectorType(_FLOAT, 2 * WIDTH),  # all the real parts, then all the imaginary ones
}


class _Type(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype})")


@register_model(_Type)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Type) -> None:
        super().__init__(manager, kind, _VECTORS[kind.dtype])


def _shuffled(builder: Any, first: Any, second: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, len(order)), list(order)))


def _joined(builder: Any, first: Any, second: Any) -> Any:
    return _shuffled(builder, first, second, range(2 * first.type.count))


def _parts(builder: Any, both: Any) -> list[Any]:
    return [_shuffled(builder, both, both, range(start, start + WIDTH)) for start in (0, WIDTH)]


def _product(builder: Any, first: Any, second: Any) -> Any:
    if first.type != _VECTORS[types.complex64]:
        return _instruction("fmul", "mul")(builder, first, second)
    (a, b), (c, d), times = _parts(builder, first), _parts(builder, second), builder.fmul
    return _joined(builder, builder.fsub(times(a, c), times(b, d)), builder.fadd(times(a, d), times(b, c)))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call one of LLVM's own functions, which are named after the type of their last argument."""
    kind = values[-1].type
    suffix = f"v{WIDTH}{kind.element.intrinsic_name}" if isinstance(kind, ir.VectorType) else kind.intrinsic_name
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), values)


def _converted(context: Any, builder: Any, value: Any, kind: Any, dtype: Any) -> Any:
    """Lanes or a lone number, as lanes of some type."""
    vector, convert = _VECTORS[dtype], partial(_converted, context, builder)
    if kind == _Type(dtype):
        return value
    if isinstance(kind, types.Complex):
        parts = (convert(builder.extract_value(value, n), kind.underlying_float, types.float32) for n in (0, 1))
        return _joined(builder, *parts)
    if dtype == types.complex64:
        return _joined(builder, convert(value, kind, types.float32), _VECTORS[types.float32](None))
    if not isinstance(kind, _Type):
        one = builder.insert_element(vector(None), context.cast(builder, value, kind, dtype), _INDEX(0))
        return _shuffled(builder, one, one, [0] * WIDTH)
    if kind.dtype == types.boolean:
        return builder.uitofp(value, vector) if dtype == types.float32 else builder.zext(value, vector)
    return builder.sitofp(value, vector)


def _widest(kinds: Sequence[Any]) -> Any:
    """The type of lane that holds numbers of all these types."""
    dtypes = [kind.dtype if isinstance(kind, _Type) else kind for kind in kinds]
    families = (types.Complex, types.complex64), (types.Float, types.float32), (types.Integer, types.int32)
    return next((lane for family, lane in families if any(isinstance(each, family) for each in dtypes)), types.boolean)


def _define(function: Any, count: int, emit: Callable[..., Any], result: Any = None) -> None:
    """Teach Numba a function of so many arguments, some of them lanes. ``emit`` gets them all in the widest type."""

    def answer(*kinds: Any) -> Any:
        is_numeric = all(isinstance(kind, _Type | types.Number | types.Boolean) for kind in kinds)
        has_lanes = any(isinstance(kind, _Type) for kind in kinds)
        return _Type(result or _widest(kinds)) if is_numeric and has_lanes else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convert = partial(_converted, context, builder, dtype=_widest(signature.args))
        return emit(builder, *map(convert, values, signature.args))

    type_callable(function)(lambda _: (lambda a: answer(a)) if count == 1 else (lambda a, b: answer(a, b)))
    for kinds in product((_Type, types.Number, types.Boolean), repeat=count):
        if _Type in kinds:
            lower_builtin(function, *kinds)(lower)


def _instruction(on_floats: str, on_integers: str, *symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        return getattr(builder, on_floats if values[0].type.element == ir.FloatType() else on_integers)(
            *symbol, *values
        )

    return emit


_compare = partial(_instruction, "fcmp_ordered", "icmp_signed")
for _name, _on_floats, _on_integers in (
    ("add", "fadd", "add"),
    ("sub", "fsub", "sub"),
    ("truediv", "fdiv", ""),
    ("and", "", "and_"),
    ("or", "", "or_"),
    ("lshift", "", "shl"),
    ("rshift", "", "ashr"),
):
    for _form in (f"__{_name}__", f"__i{_name}__"):
        _define(getattr(operator, _form), 2, _instruction(_on_floats, _on_integers))
for _function, _symbol in ((operator.lt, "<"), (operator.le, "<="), (operator.gt, ">"), (operator.ge, ">=")):
    _define(_function, 2, _compare(_symbol), types.boolean)
_define(operator.mul, 2, _product)
_define(operator.imul, 2, _product)
_define(operator.eq, 2, _compare("=="), types.boolean)
_define(complex, 2, _joined, types.complex64)
_define(operator.neg, 1, _instruction("fneg", "neg"))
_define(operator.invert, 1, _instruction("", "not_"))
_define(min, 2, lambda builder, a, b: builder.select(_compare("<")(builder, a, b), a, b))
_define(max, 2, lambda builder, a, b: builder.select(_compare(">")(builder, a, b), a, b))
_define(abs, 1, lambda builder, a: _call(builder, "fabs", a.type, a))
_define(int, 1, lambda builder, a: builder.fptosi(a, _VECTORS[types.int32]), types.int32)


@overload_method(_Type, "conjugate", inline="always")
def _conjugate(lanes: Any) -> Any:
    def conjugate(lanes: Any) -> Any:
        return complex(lanes.real, -lanes.imag)

    return conjugate


@intrinsic
def _counted(typing: Any) -> Any:
    """Lanes of 0 to 15."""
    return _Type(types.int32)(), lambda *_: _VECTORS[types.int32](list(range(WIDTH)))


@intrinsic
def zeros(typing: Any) -> Any:
    """Lanes of floats to add to."""
    return _Type(types.float32)(), lambda *_: _VECTORS[types.float32](None)


@intrinsic
def bits_of(typing: Any, truths: Any) -> Any:
    """An integer with a bit for each lane that is true, the first lane's lowest."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(WIDTH)), cgutils.intp_t)

    return types.intp(truths), emit


@intrinsic
def lane(typing: Any, lanes: Any, index: Any) -> Any:
    """The number in one of some lanes, which are not complex."""
    return lanes.dtype(lanes, types.intp), lambda context, builder, signature, values: builder.extract_element(*values)


@intrinsic
def where(typing: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """One of two values, without a branch."""
    has_lanes = isinstance(condition, _Type)
    result = _Type(_widest([chosen, otherwise])) if has_lanes else typing.unify_types(chosen, otherwise)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convert = partial(_converted, context) if has_lanes else context.cast
        wanted = result.dtype if has_lanes else result
        mask = _joined(builder, values[0], values[0]) if result == _Type(types.complex64) else values[0]
        return builder.select(mask, *(convert(builder, values[n], signature.args[n], wanted) for n in (1, 2)))

    return result(condition, chosen, otherwise), emit


@intrinsic
def count_ones(typing: Any, bits: Any) -> Any:
    """How many bits of an integer are set."""
    return bits(bits), lambda context, builder, signature, values: _call(builder, "ctpop", values[0].type, *values)


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of some lanes that are not complex, as a float."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floats = _converted(context, builder, values[0], lanes, types.float32)
        return _call(builder, "vector.reduce.fadd", _FLOAT, _FLOAT(0), floats)

    return types.float32(lanes), emit


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring an item of a contiguous array into the processor's cache. An index out of bounds does no harm."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        item = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(item, cgutils.voidptr_t), _INDEX(0), _INDEX(3), _INDEX(1)])

    return types.none(array, types.intp), emit


@intrinsic
def pick(typing: Any, array: Any, indices: Any, start: Any) -> Any:
    """``array[indices[start:start + 16]]`` as lanes, for contiguous arrays and indices that are not negative."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        items, listed = (context.make_array(signature.args[n])(context, builder, values[n]).data for n in (0, 1))
        lanes, first = _VECTORS[array.dtype](None), builder.gep(listed, [values[2]])
        for n in range(WIDTH):
            index = builder.zext(builder.load(builder.gep(first, [_INDEX(n)])), cgutils.intp_t)
            lanes = builder.insert_element(lanes, builder.load(builder.gep(items, [index])), _INDEX(n))
        return lanes

    return _Type(array.dtype)(array, indices, types.intp), emit


@intrinsic
def load_unsigned(typing: Any, array: Any, start: Any) -> Any:
    """The next sixteen unsigned integers of 8 or 16 bits in a contiguous array, from an index into all its items."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first, bits = _data(context, builder, array, values[0]), array.dtype.bitwidth
        read = builder.load(
            _address(builder, first, values[1], bits // 8, ir.VectorType(ir.IntType(bits), WIDTH)), align=1
        )
        return builder.zext(read, _VECTORS[types.int32])

    return _Type(types.int32)(array, types.intp), emit


class _Records(types.Type):
    """A record for each lane. Reading a field gives lanes."""

    def __init__(self, record: Any) -> None:
        self.record = record
        super().__init__(f"lanes({record})")


@register_model(_Records)
class _RecordsModel(models.StructModel):
    def __init__(self, manager: Any, kind: _Records) -> None:
        super().__init__(manager, kind, [("data", types.voidptr), ("indices", _Type(types.int32))])


@infer_getattr
class _Parts(AttributeTemplate):
    key = _Type

    def generic_resolve(self, lanes: _Type, name: str) -> Any:
        return _Type(types.float32) if lanes.dtype == types.complex64 and name in ("real", "imag") else None


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Records

    def generic_resolve(self, records: _Records, name: str) -> Any:
        return _Type(records.record.typeof(name))


@lower_getattr_generic(_Type)
def _part(context: Any, builder: Any, kind: _Type, value: Any, name: str) -> Any:
    return _parts(builder, value)[name == "imag"]


@lower_getattr_generic(_Records)
def _field(context: Any, builder: Any, kind: _Records, value: Any, name: str) -> Any:
    first = builder.gep(builder.extract_value(value, 0), [_INDEX(kind.record.offset(name))])
    vector = _VECTORS[kind.record.typeof(name)]
    items = ir.VectorType(vector.element, vector.count // WIDTH)
    parts = _gather(builder, first, builder.extract_value(value, 1), kind.record.size, items)
    return _joined(builder, *parts) if len(parts) > 1 else parts[0]


def _address(builder: Any, first: Any, index: Any, size: int, kind: Any) -> Any:
    """Where a value of some kind lies, if it begins at one of some items of this many bytes."""
    offset = builder.mul(builder.zext(index, cgutils.intp_t), cgutils.intp_t(size))
    return builder.bitcast(builder.gep(builder.bitcast(first, cgutils.voidptr_t), [offset]), kind.as_pointer())


def _gather(builder: Any, first: Any, indices: Any, size: int, items: Any) -> list[Any]:
    """Read a short vector for each lane, and give a vector of all lanes for each of its items.

    Plain loads do this, as the processors' own instruction for it is no quicker, and on some is far slower.
    """
    places = (_address(builder, first, builder.extract_element(indices, _INDEX(n)), size, items) for n in range(WIDTH))
    rows = [builder.load(place, align=1) for place in places]
    while len(rows) > 1:
        rows = [_joined(builder, *pair) for pair in zip(rows[::2], rows[1::2], strict=True)]
    return [_shuffled(builder, *rows, *rows, range(n, items.count * WIDTH, items.count)) for n in range(items.count)]


def _data(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return builder.bitcast(context.make_array(kind)(context, builder, array).data, cgutils.voidptr_t)


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """The next sixteen floats of a contiguous array, from an index into all its items."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _data(context, builder, array, values[0])
        return builder.load(_address(builder, first, values[1], 4, _VECTORS[types.float32]), align=4)

    return _Type(types.float32)(array, types.intp), emit


@intrinsic
def put(typing: Any, array: Any, start: Any, numbers: Any) -> Any:
    """Store lanes or a lone number in a contiguous array of floats, from an index into all its items."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = _address(builder, _data(context, builder, array, values[0]), values[1], 4, values[2].type)
        builder.store(values[2], place, align=4)

    return types.void(array, types.intp, _Type(types.float32) if isinstance(numbers, _Type) else types.float32), emit


@intrinsic(prefer_literal=True)
def take(typing: Any, array: Any, start: Any, count: Any) -> Any:
    """A tuple of ``count`` neighbouring items of a contiguous array, from a ``start`` that each lane has of its own."""
    length, has_lanes = count.literal_value, isinstance(start, _Type)
    result = types.UniTuple(_Type(_widest([array.dtype])) if has_lanes else array.dtype, length)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first, size = _data(context, builder, array, values[0]), array.dtype.bitwidth // 8
        items = ir.VectorType(context.get_data_type(array.dtype), length)
        if has_lanes:
            parts = _gather(builder, first, values[1], size, items)
            parts = [
                builder.zext(part, _VECTORS[types.int32]) if array.dtype == types.uint8 else part for part in parts
            ]
        else:
            read = builder.load(_address(builder, first, values[1], size, items), align=1)
            parts = [builder.extract_element(read, _INDEX(n)) for n in range(length)]
        return context.make_tuple(builder, result, parts)

    return result(array, start if has_lanes else types.intp, count), emit


@intrinsic
def record_at(typing: Any, records: Any, index: Any) -> Any:
    """The record of a contiguous array at an index that is not negative, or one for each lane."""
    has_lanes = isinstance(index, _Type)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _data(context, builder, records, values[0])
        if has_lanes:
            return cgutils.make_anonymous_struct(builder, [first, values[1]])
        return _address(builder, first, values[1], records.dtype.size, context.get_data_type(records.dtype))

    return (_Records(records.dtype)(records, index) if has_lanes else records.dtype(records, types.intp)), emit


@inlined
def lowest_one(bits: Lanes) -> Lanes:
    """The place of the lowest bit that is set."""
    return count_ones(~bits & (bits - 1))


@inlined
def spaced(start: int, stride: int, length: int) -> tuple[Lanes, Lanes]:
    """Sixteen evenly spaced indices, kept below a length; and which of them were so anyway."""
    indices = start + stride * _counted()
    return min(indices, length - 1), indices < length


@intrinsic
def widened(typing: Any, array: Any, start: Any) -> Any:
    """The next sixteen 16-bit integers of a contiguous array, from an index into all its items."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _data(context, builder, array, values[0])
        place = _address(builder, first, values[1], 2, ir.VectorType(ir.IntType(16), WIDTH))
        return builder.sext(builder.load(place, align=2), _VECTORS[types.int32])

    return _Type(types.int32)(array, types.intp), emit


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Ask for an item of a contiguous array to be brought into the cache. An index past its end does no harm."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first, size = _data(context, builder, array, values[0]), array.dtype.bitwidth // 8
        place = _address(builder, first, values[1], size, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [place.type, _INDEX, _INDEX, _INDEX])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [place, _INDEX(0), _INDEX(3), _INDEX(1)])  # to be read, and kept, as data

    return types.void(array, types.intp), emit


_define(operator.ne, 2, _compare("!="), types.boolean)
