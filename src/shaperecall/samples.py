"""Sample shapes, drawn on demand at any size: machine parts and drawing symbols."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.errors import ShapeRecallError

_FINE_SIDE = 1280  # drawn at least this large and then reduced, which gives smooth edges
_SHIFT = 4  # OpenCV takes points with this many binary places
_FILL = 0.92  # of the picture's side, spanned by the coordinates from -1 to 1
_LINE = 0.045  # the width of a symbol's strokes: 3.3 px at the default size


@dataclass(frozen=True)
class _Mark:
    """A filled polygon, or with a width a round-ended stroke. Points are x + iy, with y up."""

    points: NDArray[np.complex128]
    width: float = 0.0
    ink: bool = True


def parts(size: int = 160) -> dict[str, NDArray[np.uint8]]:
    """Twelve solid parts by name, each ``size`` x ``size``, dark on light.

    The washer is round; the gear, nut, fan and link repeat in 12, 6, 3 and 2 turns. The bracket, clip, fan, hook, key
    and wrench differ from their mirror images.

    Parameters
    ----------
    size : int
        The side of each picture in pixels, from 8 to 8,192. A part spans about nine tenths of it.

    Returns
    -------
    dict from str to uint8 array of shape (size, size)
        The bolt, bracket, clip, fan, gear, hook, key, link, nut, washer, wingnut and wrench, as 0 on 255.
    """
    return _drawn(
        (_bolt, _bracket, _clip, _fan, _gear, _hook, _key, _link, _nut, _washer, _wingnut, _wrench), size=size
    )


def symbols(size: int = 160) -> dict[str, NDArray[np.uint8]]:
    """Eight thin-line symbols of circuit and piping drawings by name, each ``size`` x ``size``, dark on light.

    Parameters
    ----------
    size : int
        The side of each picture in pixels, from 8 to 8,192. Strokes are a fiftieth of it wide.

    Returns
    -------
    dict from str to uint8 array of shape (size, size)
        The diode, gate, ground, inductor, lamp, resistor, transistor and valve, as 0 on 255.
    """
    return _drawn((_diode, _gate, _ground, _inductor, _lamp, _resistor, _transistor, _valve), size=size)


def _drawn(figures: Iterable[Callable[[], list[_Mark]]], size: int) -> dict[str, NDArray[np.uint8]]:
    if not isinstance(size, int | np.integer) or not 8 <= size <= 8192:
        raise ShapeRecallError(f"expected a size from 8 to 8192 pixels, but got {size!r}")
    return {figure.__name__.lstrip("_"): _picture(figure(), int(size)) for figure in figures}


def _picture(marks: list[_Mark], size: int) -> NDArray[np.uint8]:
    side = size * max(2, -(-_FINE_SIDE // size))
    unit = _FILL * side / 2
    fine = np.full((side, side), 255, np.uint8)
    for mark in marks:
        placed = (side - 1) / 2 + unit * np.column_stack([mark.points.real, -mark.points.imag])
        points = [np.rint(placed * 2**_SHIFT).astype(np.int32)]
        level = (0 if mark.ink else 255,)
        if mark.width:
            cv2.polylines(fine, points, False, level, round(mark.width * unit), shift=_SHIFT)
        else:
            cv2.fillPoly(fine, points, level, shift=_SHIFT)
    return np.asarray(cv2.resize(fine, (size, size), interpolation=cv2.INTER_AREA), np.uint8)


def _turn(degrees: float) -> complex:
    return complex(np.exp(1j * np.radians(degrees)))


def _arc(centre: complex, radius: float, start: float = 0, stop: float = 360) -> list[complex]:
    return list(centre + radius * np.exp(1j * np.radians(np.linspace(start, stop, 181))))


def _solid(points: Sequence[complex]) -> _Mark:
    return _Mark(np.array(points, complex))


def _stroke(points: Sequence[complex], width: float = _LINE) -> _Mark:
    return _Mark(np.array(points, complex), width)


def _disc(centre: complex, radius: float) -> _Mark:
    return _solid(_arc(centre, radius))


def _rounded(points: Sequence[complex], radius: float) -> list[_Mark]:
    """A polygon grown by a radius."""
    return [_solid(points), _stroke([*points, points[0]], 2 * radius)]


def _hole(mark: _Mark) -> _Mark:
    return replace(mark, ink=False)


def _turned(marks: list[_Mark], *angles: float) -> list[_Mark]:
    return [replace(mark, points=mark.points * _turn(angle)) for angle in angles for mark in marks]


def _both_sides(half: Sequence[complex]) -> list[complex]:
    """The right half of an outline, and its mirror image."""
    return [*half, *(-point.conjugate() for point in reversed(half))]


def _bolt() -> list[_Mark]:
    thread = [complex(0.23 if n % 2 == 0 else 0.15, 0.15 - 0.085 * n) for n in range(14)]
    return [_solid(_both_sides([0.36 + 0.92j, 0.45 + 0.83j, 0.45 + 0.55j, 0.23 + 0.55j, *thread]))]


def _bracket() -> list[_Mark]:
    corners = [-0.5 + 0.78j, -0.3 + 0.78j, -0.3 - 0.2j, -0.05 - 0.48j, 0.55 - 0.48j, 0.55 - 0.7j, -0.5 - 0.7j]
    slot = _stroke([-0.4 + 0.62j, -0.4 + 0.2j], 0.19)
    return [*_rounded(corners, 0.13), _hole(slot), _hole(_disc(0.42 - 0.59j, 0.11)), _hole(_disc(-0.3 - 0.5j, 0.15))]


def _clip() -> list[_Mark]:
    wire = [
        0.4 + 0.13j,
        *_arc(-0.42, 0.13, 90, 270),
        *_arc(0.68 + 0.105j, 0.235, -90, 90),
        *_arc(-0.58, 0.34, 90, 270),
        0.5 - 0.34j,
    ]
    return _turned([_stroke(wire, 0.095)], 35)


def _fan() -> list[_Mark]:
    leading = [r * _turn(55 * r * r - 32) for r in np.linspace(0.15, 0.88, 30)]
    trailing = [r * _turn(42 * r + 25) for r in np.linspace(0.88, 0.15, 30)]
    blade = _rounded([*leading, *_arc(0, 0.88, 10.6, 62), *trailing], 0.06)
    return [*_turned(blade, 0, 120, 240), _disc(0, 0.3), _hole(_disc(0, 0.12))]


def _gear() -> list[_Mark]:
    tooth = _solid([0.7 - 0.125j, 0.83 - 0.11j, 0.97 - 0.055j, 0.97 + 0.055j, 0.83 + 0.11j, 0.7 + 0.125j])
    return [_disc(0, 0.76), *_turned([tooth], *range(0, 360, 30)), _hole(_disc(0, 0.27))]


def _hook() -> list[_Mark]:
    spine = [0.5j, *_arc(-0.2 + 0.27j, 0.2, 0, -55)[::12], *_arc(0.05 - 0.4j, 0.42, 130, 385)[::2]]
    widths = np.interp(np.linspace(0, 1, len(spine) - 1), [0, 0.2, 0.5, 0.85, 1], [0.2, 0.22, 0.3, 0.19, 0.09])
    body = [_stroke(spine[n : n + 2], width) for n, width in enumerate(widths)]
    return [*body, _disc(0.68j, 0.29), _hole(_disc(0.68j, 0.14))]


def _key() -> list[_Mark]:
    bitting = [0.86 - 0.13j, 0.74 - 0.2j, 0.62 - 0.04j, 0.5 - 0.2j, 0.42 - 0.2j, 0.3 - 0.01j, 0.17 - 0.2j, -0.3 - 0.2j]
    blade = _solid([-0.3 + 0.15j, 0.86 + 0.15j, 0.99 + 0.02j, *bitting])
    return _turned([_disc(-0.54, 0.44), blade, _hole(_disc(-0.68, 0.14))], -35)


def _link() -> list[_Mark]:
    plate = [_disc(0.56, 0.41), _solid([*_arc(1.17j, 0.96, -115, -65), 0.56, -0.56])]
    return _turned([*_turned(plate, 0, 180), *_turned([_hole(_disc(0.56, 0.19))], 0, 180)], 25)


def _nut() -> list[_Mark]:
    return [*_rounded([0.8 * _turn(angle) for angle in range(0, 360, 60)], 0.05), _hole(_disc(0, 0.39))]


def _washer() -> list[_Mark]:
    return [_disc(0, 0.85), _hole(_disc(0, 0.55))]


def _wingnut() -> list[_Mark]:
    wing = [0.24 - 0.3j, *_arc(0.64 + 0.25j, 0.25, -45, 150), 0.2 - 0.05j]
    body = _both_sides([0.2 + 0j, 0.3 - 0.52j])
    return [*_rounded(wing, 0.04), *_rounded([-point.conjugate() for point in wing], 0.04), *_rounded(body, 0.04)]


def _wrench() -> list[_Mark]:
    jaw = _stroke([0.72, 0.72 + 0.5 * _turn(20)], 0.29)
    socket = _solid([-0.8 + 0.15 * _turn(angle) for angle in range(0, 360, 60)])
    handle = _solid([-0.8 + 0.09j, 0.6 + 0.13j, 0.6 - 0.13j, -0.8 - 0.09j])
    return _turned([handle, _disc(0.68, 0.33), _disc(-0.8, 0.26), _hole(jaw), _hole(socket)], 45)


def _leads(inner: float) -> list[_Mark]:
    return _turned([_stroke([inner, 0.97])], 0, 180)


def _diode() -> list[_Mark]:
    triangle = _stroke([0.45, -0.45 + 0.52j, -0.45 - 0.52j, 0.45])
    return [triangle, _stroke([0.45 + 0.52j, 0.45 - 0.52j]), *_leads(0.45)]


def _gate() -> list[_Mark]:
    body = _stroke([-0.55 - 0.5j, *_arc(0.05, 0.5, -90, 90), -0.55 + 0.5j, -0.55 - 0.5j])
    inputs = [_stroke([-0.93 + side, -0.55 + side]) for side in (0.25j, -0.25j)]
    return [body, *inputs, _stroke([0.55, 0.97])]


def _ground() -> list[_Mark]:
    bars = [_stroke(_both_sides([end])) for end in (0.72 + 0j, 0.47 - 0.3j, 0.2 - 0.6j)]
    return [_stroke([0.85j, 0]), *bars]


def _inductor() -> list[_Mark]:
    coils = [[x - 0.18, *_arc(x + 0.16j, 0.18, 180, 0), x + 0.18] for x in (-0.54, -0.18, 0.18, 0.54)]
    return [*(_stroke(coil) for coil in coils), *_leads(0.72)]


def _lamp() -> list[_Mark]:
    return [_stroke(_arc(0, 0.6)), *_turned([_stroke([-0.6, 0.6])], 45, 135), *_leads(0.6)]


def _resistor() -> list[_Mark]:
    zigzag = [complex(-0.55 + 0.22 * n, 0.28 * (-1) ** n) for n in range(6)]
    return [_stroke([-0.66, *zigzag, 0.66]), *_leads(0.66)]


def _transistor() -> list[_Mark]:
    arrow = _solid([0.3 - 0.42j, 0.11 - 0.17j, -0.01 - 0.39j])
    legs = [_stroke([-0.22 + 0.14 * up, 0.3 + 0.42 * up, 0.3 + 0.92 * up]) for up in (1j, -1j)]
    return [_stroke(_arc(0, 0.68)), _stroke([-0.22 + 0.38j, -0.22 - 0.38j]), _stroke([-0.97, -0.22]), *legs, arrow]


def _valve() -> list[_Mark]:
    bow = _stroke([-0.68 + 0.38j, 0.68 - 0.38j, 0.68 + 0.38j, -0.68 - 0.38j, -0.68 + 0.38j])
    return [bow, _stroke([0, 0.55j]), _stroke([*_arc(0.55j, 0.32, 0, 180), 0.32 + 0.55j]), *_leads(0.68)]
