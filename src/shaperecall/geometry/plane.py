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
def unit(a: complex) -> complex:
    """The direction, or 0 if there is none."""
    return scaled(a, 1 / (length(a) + 1e-12))
