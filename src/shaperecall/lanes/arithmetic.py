"""What can be worked out with lanes."""

import operator
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_builtin, lower_getattr_generic, overload_method, type_callable

from shaperecall.compiled import inlined, intrinsic
from shaperecall.lanes.vectors import FLOAT, VECTORS, WIDTH, Lanes, LanesType, converted, halves, joined, widest


def _product(builder: Any, first: Any, second: Any) -> Any:
    if first.type != VECTORS[types.complex64]:
        return _instruction("fmul", "mul")(builder, first, second)
    (a, b), (c, d), times = halves(builder, first), halves(builder, second), builder.fmul
    return joined(builder, builder.fsub(times(a, c), times(b, d)), builder.fadd(times(a, d), times(b, c)))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call one of LLVM's own functions, which are named after the type of their last argument."""
    kind = values[-1].type
    suffix = f"v{WIDTH}{kind.element.intrinsic_name}" if isinstance(kind, ir.VectorType) else kind.intrinsic_name
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), values)


def _define(function: Any, count: int, emit: Callable[..., Any], result: Any = None) -> None:
    """Teach Numba a function of so many arguments, some of them lanes. ``emit`` gets them all in the widest type."""

    def answer(*kinds: Any) -> Any:
        is_numeric = all(isinstance(kind, LanesType | types.Number | types.Boolean) for kind in kinds)
        has_lanes = any(isinstance(kind, LanesType) for kind in kinds)
        return LanesType(result or widest(kinds)) if is_numeric and has_lanes else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convert = partial(converted, context, builder, dtype=widest(signature.args))
        return emit(builder, *map(convert, values, signature.args))

    type_callable(function)(lambda _: (lambda a: answer(a)) if count == 1 else (lambda a, b: answer(a, b)))
    for kinds in product((LanesType, types.Number, types.Boolean), repeat=count):
        if LanesType in kinds:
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
for _function, _symbol in (
    (operator.lt, "<"),
    (operator.le, "<="),
    (operator.gt, ">"),
    (operator.ge, ">="),
    (operator.eq, "=="),
    (operator.ne, "!="),
):
    _define(_function, 2, _compare(_symbol), types.boolean)
_define(operator.mul, 2, _product)
_define(operator.imul, 2, _product)
_define(complex, 2, joined, types.complex64)
_define(operator.neg, 1, _instruction("fneg", "neg"))
_define(operator.invert, 1, _instruction("", "not_"))
_define(min, 2, lambda builder, a, b: builder.select(_compare("<")(builder, a, b), a, b))
_define(max, 2, lambda builder, a, b: builder.select(_compare(">")(builder, a, b), a, b))
_define(abs, 1, lambda builder, a: _call(builder, "fabs", a.type, a))
_define(int, 1, lambda builder, a: builder.fptosi(a, VECTORS[types.int32]), types.int32)


@infer_getattr
class _Parts(AttributeTemplate):
    key = LanesType

    def generic_resolve(self, lanes: LanesType, name: str) -> Any:
        return LanesType(types.float32) if lanes.dtype == types.complex64 and name in ("real", "imag") else None


@lower_getattr_generic(LanesType)
def _part(context: Any, builder: Any, kind: LanesType, value: Any, name: str) -> Any:
    return halves(builder, value)[name == "imag"]


@overload_method(LanesType, "conjugate", inline="always")
def _conjugate(lanes: Any) -> Any:
    def conjugate(lanes: Any) -> Any:
        return complex(lanes.real, -lanes.imag)

    return conjugate


@intrinsic
def _counted(typing: Any) -> Any:
    """Lanes of 0 to 15."""
    return LanesType(types.int32)(), lambda *_: VECTORS[types.int32](list(range(WIDTH)))


@intrinsic
def zeros(typing: Any) -> Any:
    """Lanes of floats to add to."""
    return LanesType(types.float32)(), lambda *_: VECTORS[types.float32](None)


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
    has_lanes = isinstance(condition, LanesType)
    result = LanesType(widest([chosen, otherwise])) if has_lanes else typing.unify_types(chosen, otherwise)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convert = partial(converted, context) if has_lanes else context.cast
        wanted = result.dtype if has_lanes else result
        mask = joined(builder, values[0], values[0]) if result == LanesType(types.complex64) else values[0]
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
        floats = converted(context, builder, values[0], lanes, types.float32)
        return _call(builder, "vector.reduce.fadd", FLOAT, FLOAT(0), floats)

    return types.float32(lanes), emit


@inlined
def lowest_one(bits: Lanes) -> Lanes:
    """The place of the lowest bit that is set."""
    return count_ones(~bits & (bits - 1))


@inlined
def spaced(start: int, stride: int, length: int) -> tuple[Lanes, Lanes]:
    """Sixteen evenly spaced indices, kept below a length; and which of them were so anyway."""
    indices = start + stride * _counted()
    return min(indices, length - 1), indices < length
