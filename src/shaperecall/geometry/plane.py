"""Points and directions as complex numbers x + iy, for use inside kernels."""

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined

Points = NDArray[np.complex64]


@inlined
def dot(a: complex, b: complex) -> float:
    """The scalar product."""
    return a.real * b.real + a.imag * b.imag


@inlined
def cross(a: complex, b: complex) -> float:
    """How far ``b`` reaches along ``1j * a``."""
    return a.real * b.imag - a.imag * b.real


@inlined
def length(a: complex) -> float:
    """The absolute value, without the care for overflow that makes ``abs`` slow."""
    return float(np.sqrt(a.real * a.real + a.imag * a.imag))


@inlined
def scaled(a: complex, factor: float) -> complex:
    """Times a real number, which Numba would otherwise make complex first."""
    return complex(a.real * factor, a.imag * factor)


@inlined
def heading(a: complex) -> float:
    """The direction in turns, from 0 to 1, to within a thousandth."""
    x, y = abs(a.real), abs(a.imag)
    ratio = min(x, y) / (max(x, y) + 1e-12)
    turn = ratio * (0.125 + 0.0435 * (1 - ratio))
    turn = 0.25 - turn if y > x else turn
    turn = 0.5 - turn if a.real < 0 else turn
    return 1 - turn if a.imag < 0 else turn


@inlined
def octaves(number: float) -> float:
    """The logarithm to base 2 of a positive number, to within a hundredth, from the bits that store it."""
    bits = np.int64(np.float32(number).view(np.int32))
    fraction = (bits & 0x7FFFFF) / 2**23
    return float((bits >> 23) - 127 + fraction * (1.3466 - 0.3466 * fraction))


@inlined
def unit(a: complex) -> complex:
    """The direction, or 0 if there is none."""
    return scaled(a, 1 / (length(a) + 1e-12))
