"""Lanes from arrays and into them. The arrays must be contiguous, and an index counts all their items, unchecked."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, models, register_model

from shaperecall.compiled import intrinsic
from shaperecall.lanes.vectors import INDEX, VECTORS, WIDTH, LanesType, joined, shuffled, widest


def _address(builder: Any, first: Any, index: Any, size: int, kind: Any) -> Any:
    """Where a value of some kind lies, if it begins at one of some items of this many bytes."""
    offset = builder.mul(builder.zext(index, cgutils.intp_t), cgutils.intp_t(size))
    return builder.bitcast(builder.gep(builder.bitcast(first, cgutils.voidptr_t), [offset]), kind.as_pointer())


def _gather(builder: Any, first: Any, indices: Any, size: int, items: Any) -> list[Any]:
    """Read a short vector for each lane, and give a vector of all lanes for each of its items.

    Plain loads do this, as the processors' own instruction for it is no quicker, and on some is far slower.
    """
    places = (_address(builder, first, builder.extract_element(indices, INDEX(n)), size, items) for n in range(WIDTH))
    rows = [builder.load(place, align=1) for place in places]
    while len(rows) > 1:
        rows = [joined(builder, *pair) for pair in zip(rows[::2], rows[1::2], strict=True)]
    return [shuffled(builder, rows[0], rows[0], range(n, items.count * WIDTH, items.count)) for n in range(items.count)]


def _data(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return builder.bitcast(context.make_array(kind)(context, builder, array).data, cgutils.voidptr_t)


def _widened(builder: Any, items: Any, dtype: Any) -> Any:
    """A vector of an array's items, as lanes."""
    if dtype.bitwidth == 32:
        return items
    return (builder.sext if dtype.signed else builder.zext)(items, VECTORS[types.int32])


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """The next sixteen items."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first, items = (
            _data(context, builder, array, values[0]),
            ir.VectorType(context.get_data_type(array.dtype), WIDTH),
        )
        place = _address(builder, first, values[1], array.dtype.bitwidth // 8, items)
        return _widened(builder, builder.load(place, align=1), array.dtype)

    return LanesType(widest([array.dtype]))(array, types.intp), emit


@intrinsic
def put(typing: Any, array: Any, start: Any, numbers: Any) -> Any:
    """Store lanes or a lone number in an array of floats."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = _address(builder, _data(context, builder, array, values[0]), values[1], 4, values[2].type)
        builder.store(values[2], place, align=4)

    return types.void(
        array, types.intp, LanesType(types.float32) if isinstance(numbers, LanesType) else types.float32
    ), emit


@intrinsic
def take(typing: Any, array: Any, start: Any, count: Any) -> Any:
    """A tuple of ``count`` neighbouring items, from a ``start`` that each lane has of its own."""
    length, has_lanes = count.literal_value, isinstance(start, LanesType)
    result = types.UniTuple(LanesType(widest([array.dtype])) if has_lanes else array.dtype, length)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first, size = _data(context, builder, array, values[0]), array.dtype.bitwidth // 8
        items = ir.VectorType(context.get_data_type(array.dtype), length)
        if has_lanes:
            parts = [_widened(builder, part, array.dtype) for part in _gather(builder, first, values[1], size, items)]
        else:
            read = builder.load(_address(builder, first, values[1], size, items), align=1)
            parts = [builder.extract_element(read, INDEX(n)) for n in range(length)]
        return context.make_tuple(builder, result, parts)

    return result(array, start if has_lanes else types.intp, count), emit


@intrinsic
def pick(typing: Any, array: Any, indices: Any, start: Any) -> Any:
    """``array[indices[start:start + 16]]``, for unsigned indices."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        items, listed = (context.make_array(signature.args[n])(context, builder, values[n]).data for n in (0, 1))
        lanes, first = VECTORS[array.dtype](None), builder.gep(listed, [values[2]])
        for n in range(WIDTH):
            index = builder.zext(builder.load(builder.gep(first, [INDEX(n)])), cgutils.intp_t)
            lanes = builder.insert_element(lanes, builder.load(builder.gep(items, [index])), INDEX(n))
        return lanes

    return LanesType(array.dtype)(array, indices, types.intp), emit


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring an item into the processor's cache. An index out of bounds does no harm."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        item = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INDEX, INDEX, INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(
            function, [builder.bitcast(item, cgutils.voidptr_t), INDEX(0), INDEX(3), INDEX(1)]
        )  # read, keep, data

    return types.none(array, types.intp), emit


class _Records(types.Type):
    """A record for each lane. Reading a field gives lanes."""

    def __init__(self, record: Any) -> None:
        self.record = record
        super().__init__(f"lanes({record})")


@register_model(_Records)
class _RecordsModel(models.StructModel):
    def __init__(self, manager: Any, kind: _Records) -> None:
        super().__init__(manager, kind, [("data", types.voidptr), ("indices", LanesType(types.int32))])


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Records

    def generic_resolve(self, records: _Records, name: str) -> Any:
        return LanesType(records.record.typeof(name))


@lower_getattr_generic(_Records)
def _field(context: Any, builder: Any, kind: _Records, value: Any, name: str) -> Any:
    first = builder.gep(builder.extract_value(value, 0), [INDEX(kind.record.offset(name))])
    vector = VECTORS[kind.record.typeof(name)]
    items = ir.VectorType(vector.element, vector.count // WIDTH)
    parts = _gather(builder, first, builder.extract_value(value, 1), kind.record.size, items)
    return joined(builder, *parts) if len(parts) > 1 else parts[0]


@intrinsic
def record_at(typing: Any, records: Any, index: Any) -> Any:
    """The record at an index that is not negative, or one for each lane."""
    has_lanes = isinstance(index, LanesType)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _data(context, builder, records, values[0])
        if has_lanes:
            return cgutils.make_anonymous_struct(builder, [first, values[1]])
        return _address(builder, first, values[1], records.dtype.size, context.get_data_type(records.dtype))

    return (_Records(records.dtype)(records, index) if has_lanes else records.dtype(records, types.intp)), emit
