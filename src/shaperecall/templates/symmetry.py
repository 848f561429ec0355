"""How many turns bring a shape onto itself."""

import cmath
import math

from shaperecall.compiled import inlined, kernel
from shaperecall.edges.detect import Records
from shaperecall.edges.pyramid import Pyramid, abreast, in_sight, nearest
from shaperecall.geometry.plane import length, scaled

# The highest order that is told from a disc's.
HIGHEST = 200
# Under a symmetry, edges stray on average by less than this many pixels and this share of the radius.
STRAY, STRAY_SHARE = 0.3, 0.004
# A real part's flaws are shallower than this many pixels and this share of the radius, but for this length in pixels.
FLAW, FLAW_SHARE, DEEP = 1.8, 0.015, 6.0
# No more than this share of the outline has flaws of a third of that depth, and over a pixel.
FLAWED = 0.08


@inlined
def _holds(pyramid: Pyramid, points: Records, centre: complex, radius: float, angle: float, deep: float) -> bool:
    """Whether a turn brings the points onto the edges, but for ``deep`` of them."""
    level, turn, reach = pyramid.levels[0], cmath.exp(1j * angle), min(FLAW + FLAW_SHARE * radius, 6.0)
    strayed = missed = flawed = 0.0
    for point in points:
        place = centre + scaled(turn * point.place, radius)
        n, distance = -1, 0.0
        if in_sight(pyramid, level, place):
            n, distance = abreast(pyramid, level, place, turn * point.normal, reach, 0.5)
            for quarter in range(4 if n < 0 else 0):  # at a corner, the nearest edge may face any way
                other = nearest(pyramid, level, place, 1j**quarter)
                if other >= 0 and length(pyramid.edgels[other].place - place) < FLAW:
                    n, distance = other, 1.0
        strayed, missed = strayed + (abs(distance) if n >= 0 else 0.0), missed + (n < 0) * point.weight
        flawed += n >= 0 and abs(distance) > max(reach / 3, 1.1)
        if missed > deep or flawed > FLAWED * len(points) + 2:
            return False
    return strayed / len(points) < STRAY + STRAY_SHARE * radius


@kernel
def symmetry_of(pyramid: Pyramid, points: Records, probes: Records, centre: complex, radius: float) -> int:
    """The order of a shape's rotational symmetry, or 0 for a disc. ``pyramid`` holds the edges of its picture."""
    deep, few = DEEP + 0.004 * len(points), 4.0
    is_round = True
    for angle in range(1, 7):  # radians: no fraction of a circle
        is_round = is_round and _holds(pyramid, points, centre, radius, angle, deep)
    if is_round:
        return 0
    for order in range(min(HIGHEST, int(radius) + 4), 1, -1):
        holds = True
        for k in range(order // 2, 0, -1):
            holds = holds and _holds(pyramid, probes, centre, radius, math.tau * k / order, few)
        for k in (1, order // 2):
            holds = holds and _holds(pyramid, points, centre, radius, math.tau * k / order, deep)
        if holds:
            return order
    return 1
