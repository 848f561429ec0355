"""Sixteen numbers that a kernel works on at once, in vector registers.

Numba makes vector instructions only of plain loops over arrays. With these, a kernel can also look up scattered
entries, and decide between two steps whether to go on. Lanes hold 32-bit floats, 32-bit integers or truth values. The
usual operators, ``abs``, ``min``, ``max`` and ``int`` work on them, and a lone number stands for itself in every lane.
`where`, `count_ones` and `take` accept lone numbers as well, so that one function can serve both.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16

Lanes = Any  # only kernels hold them, so Python's type checkers have no class to go by

_INDEX, _ELEMENTS = (
    ir.IntType(32),
    {types.boolean: ir.IntType(1), types.int32: ir.IntType(32), types.float32: ir.FloatType()},
)


class _Type(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype})")


@register_model(_Type)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Type) -> None:
        super().__init__(manager, kind, ir.VectorType(_ELEMENTS[kind.dtype], WIDTH))


def _shuffled(builder: Any, first: Any, second: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, len(order)), list(order)))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call one of LLVM's own functions, which are named after the type of their last argument."""
    kind = values[-1].type
    suffix = f"v{WIDTH}{kind.element.intrinsic_name}" if isinstance(kind, ir.VectorType) else kind.intrinsic_name
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), values)


def _converted(context: Any, builder: Any, value: Any, kind: Any, dtype: Any) -> Any:
    """Lanes or a lone number, as lanes of some type."""
    vector = ir.VectorType(_ELEMENTS[dtype], WIDTH)
    if not isinstance(kind, _Type):
        one = builder.insert_element(vector(None), context.cast(builder, value, kind, dtype), _INDEX(0))
        return _shuffled(builder, one, one, [0] * WIDTH)
    if kind.dtype == dtype:
        return value
    if kind.dtype == types.boolean:
        return builder.uitofp(value, vector) if dtype == types.float32 else builder.zext(value, vector)
    return builder.sitofp(value, vector) if dtype == types.float32 else builder.fptosi(value, vector)


def _widest(kinds: Sequence[Any]) -> Any:
    dtypes = [kind.dtype if isinstance(kind, _Type) else kind for kind in kinds]
    if any(isinstance(dtype, types.Float) for dtype in dtypes):
        return types.float32
    return types.int32 if any(isinstance(dtype, types.Integer) for dtype in dtypes) else types.boolean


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
    ("mul", "fmul", "mul"),
    ("and", "", "and_"),
    ("or", "", "or_"),
    ("lshift", "", "shl"),
    ("rshift", "", "ashr"),
):
    for _form in (f"__{_name}__", f"__i{_name}__"):
        _define(getattr(operator, _form), 2, _instruction(_on_floats, _on_integers))
for _function, _symbol in ((operator.lt, "<"), (operator.le, "<="), (operator.gt, ">"), (operator.ge, ">=")):
    _define(_function, 2, _compare(_symbol), types.boolean)
_define(operator.neg, 1, _instruction("fneg", "neg"))
_define(operator.invert, 1, _instruction("", "not_"))
_define(min, 2, lambda builder, a, b: builder.select(_compare("<")(builder, a, b), a, b))
_define(max, 2, lambda builder, a, b: builder.select(_compare(">")(builder, a, b), a, b))
_define(abs, 1, lambda builder, a: _call(builder, "fabs", a.type, a))
_define(int, 1, lambda builder, a: builder.fptosi(a, ir.VectorType(_INDEX, WIDTH)), types.int32)


@intrinsic
def where(typing: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """One of two values, without a branch."""
    has_lanes = isinstance(condition, _Type)
    result = _Type(_widest([chosen, otherwise])) if has_lanes else typing.unify_types(chosen, otherwise)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convert = partial(_converted, context) if has_lanes else context.cast
        wanted = result.dtype if has_lanes else result
        return builder.select(values[0], *(convert(builder, values[n], signature.args[n], wanted) for n in (1, 2)))

    return result(condition, chosen, otherwise), emit


@intrinsic
def count_ones(typing: Any, bits: Any) -> Any:
    """How many bits of an integer are set."""
    return bits(bits), lambda context, builder, signature, values: _call(builder, "ctpop", values[0].type, *values)


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of some lanes of floats."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "vector.reduce.fadd", ir.FloatType(), ir.FloatType()(0), *values)

    return types.float32(lanes), emit


def _read(context: Any, builder: Any, array: Any, kind: Any, start: Any, count: int) -> Any:
    """So many items of a contiguous array, from an index into all its items."""
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
    vector = ir.VectorType(context.get_data_type(kind.dtype), count)
    return builder.load(builder.bitcast(first, vector.as_pointer()), align=4)


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """The next sixteen items of a contiguous array, as lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _read(context, builder, values[0], array, values[1], WIDTH)

    return _Type(array.dtype)(array, types.intp), emit


@intrinsic(prefer_literal=True)
def take(typing: Any, array: Any, start: Any, count: Any) -> Any:
    """A tuple of ``count`` neighbouring items of a contiguous array, from a ``start`` that each lane has of its own.

    Plain loads do this, as the processors' own instruction for it is no quicker, and on some is far slower.
    """
    size, has_lanes = count.literal_value, isinstance(start, _Type)
    result = types.UniTuple(_Type(array.dtype) if has_lanes else array.dtype, size)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        read = partial(_read, context, builder, values[0], array, count=size)
        if not has_lanes:
            items = read(values[1])
            return context.make_tuple(builder, result, [builder.extract_element(items, _INDEX(n)) for n in range(size)])
        starts = (builder.extract_element(values[1], _INDEX(n)) for n in range(WIDTH))
        rows = [read(builder.zext(each, cgutils.intp_t)) for each in starts]
        while len(rows) > 1:
            rows = [
                _shuffled(builder, a, b, range(2 * a.type.count)) for a, b in zip(rows[::2], rows[1::2], strict=True)
            ]
        columns = [_shuffled(builder, rows[0], rows[0], range(n, size * WIDTH, size)) for n in range(size)]
        return context.make_tuple(builder, result, columns)

    return result(array, start if has_lanes else types.intp, count), emit
