"""What the picture shows at each of some points along a posed shape's outline."""

import math

import numpy as np

from shaperecall.compiled import inlined
from shaperecall.pictures.foreground import View, inked
from shaperecall.pictures.outlines import length
from shaperecall.rigid.edges import SPACING, Edges, in_sight, level_for, nearest, separation
from shaperecall.rigid.fits import Record, Records, spread_point
from shaperecall.rigid.shapes import boldness

# An edge within this many tolerances is a match. Up to twice as far it is a near miss: the mark of a look-alike,
# whose outline drifts away, where damage breaks off at once.
MATCH = 3.0

SIGHTING = np.dtype(
    [
        ("normal", np.complex128),
        ("bend", np.float64),
        ("weight", np.float64),  # how surely it would show
        ("edge", np.int64),  # the picture's outline point that lies abreast, or -1
        ("miss", np.float64),  # the square of how far off it lies; below 1 is a match
        ("nearly", np.float64),  # from 1 for an exact match to 0 for none
        ("hidden", np.bool_),  # there is ink just outside
        ("fronted", np.bool_),  # there is ink farther out, where the shape has ground
    ],
    align=True,
)


@inlined
def sighted(fit: Record, shape: Record, points: Records, edges: Edges, view: View, count: int, out: Records) -> int:
    """Look at ``count`` points, and store ``out`` those that lie within the picture. Gives how many do."""
    radius, match = length(fit.turn), MATCH * fit.tolerance
    unit, reach = fit.turn * (1 / radius), 2 * match + 0.02 * radius
    level, visible = level_for(edges, reach), 0
    for k in range(count):
        point = spread_point(points, shape, k, count)
        normal, taught = unit * point.normal, fit.centre + fit.turn * point.place
        place = taught + fit.offset * normal
        if not in_sight(edges, place):
            continue
        sighting, visible = out[np.uint64(visible)], visible + 1
        sighting.normal, sighting.bend = normal, abs(point.bend)
        sighting.edge, distance = _abreast(edges, level, place, normal, reach)
        sighting.miss = (distance / match) ** 2
        sighting.nearly = math.exp(-sighting.miss / 2) if sighting.edge >= 0 else 0.0
        sighting.weight = max(boldness(point, radius, view.blur), sighting.nearly**4 * (sighting.miss < 1))
        sighting.hidden = sighting.edge < 0 and inked(view.image, (place + match * normal) * (1 / view.step))
        into_gap = (0.3 + 0.2 * (k % 3)) * point.gap * radius
        sighting.fronted = inked(view.image, (taught + into_gap * normal) * (1 / view.step))
    return visible


@inlined
def _abreast(edges: Edges, level: int, place: complex, normal: complex, reach: float) -> tuple[int, float]:
    """The outline point that lies abreast of a place, within reach and facing its way, and how far off; or -1."""
    n = nearest(edges, level, place, normal)
    if n >= 0:
        distance, cosine = separation(edges, n, place, normal)
        beside = length(edges.points[np.uint64(n)] - place) < abs(distance) + SPACING * edges.step
        if cosine > 0.75 and abs(distance) < reach and beside:
            return n, distance
    return -1, math.inf
