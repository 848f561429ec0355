"""Lanes as a type of Numba's, and as LLVM's vectors."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import models, register_model

WIDTH = 16

Lanes = Any  # only kernels hold them, so Python's type checkers have no class to go by

INDEX, FLOAT = ir.IntType(32), ir.FloatType()
VECTORS = {
    types.boolean: ir.VectorType(ir.IntType(1), WIDTH),
    types.int32: ir.VectorType(INDEX, WIDTH),
    types.float32: ir.VectorType(FLOAT, WIDTH),
    types.complex64: ir.VectorType(FLOAT, 2 * WIDTH),  # all the real parts, then all the imaginary ones
}


class LanesType(types.Type):
    """Lanes of one ``dtype``, which is a key of `VECTORS`."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype})")


@register_model(LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, VECTORS[kind.dtype])


def shuffled(builder: Any, first: Any, second: Any, order: Sequence[int]) -> Any:
    """Some items of two vectors, which are counted end to end."""
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INDEX, len(order)), list(order)))


def joined(builder: Any, first: Any, second: Any) -> Any:
    """Two vectors end to end."""
    return shuffled(builder, first, second, range(2 * first.type.count))


def halves(builder: Any, both: Any) -> list[Any]:
    """The real and the imaginary parts of complex lanes."""
    return [shuffled(builder, both, both, range(start, start + WIDTH)) for start in (0, WIDTH)]


def converted(context: Any, builder: Any, value: Any, kind: Any, dtype: Any) -> Any:
    """Lanes or a lone number, as lanes of some type."""
    vector, convert = VECTORS[dtype], partial(converted, context, builder)
    if kind == LanesType(dtype):
        return value
    if isinstance(kind, types.Complex):
        parts = (convert(builder.extract_value(value, n), kind.underlying_float, types.float32) for n in (0, 1))
        return joined(builder, *parts)
    if dtype == types.complex64:
        return joined(builder, convert(value, kind, types.float32), VECTORS[types.float32](None))
    if not isinstance(kind, LanesType):
        one = builder.insert_element(vector(None), context.cast(builder, value, kind, dtype), INDEX(0))
        return shuffled(builder, one, one, [0] * WIDTH)
    if kind.dtype == types.boolean:
        return builder.uitofp(value, vector) if dtype == types.float32 else builder.zext(value, vector)
    return builder.sitofp(value, vector)


def widest(kinds: Sequence[Any]) -> Any:
    """The type of lane that holds numbers of all these types."""
    dtypes = [kind.dtype if isinstance(kind, LanesType) else kind for kind in kinds]
    families = (types.Complex, types.complex64), (types.Float, types.float32), (types.Integer, types.int32)
    return next((lane for family, lane in families if any(isinstance(each, family) for each in dtypes)), types.boolean)
