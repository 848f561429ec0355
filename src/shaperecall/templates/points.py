"""A template's edge points, with what the search needs to know of each."""

import math

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import kernel
from shaperecall.edges.detect import Records
from shaperecall.geometry.plane import cross, dot, length, scaled, unit
from shaperecall.templates.zones import BEYOND, LEAD, value_at

# Each level has this many probes: points that are spread over the outline and over all directions.
PROBES = 64
# An edge of a photograph is left out if it is weaker than this share of the strong ones.
WEAK = 0.2
# The most that leads, and the edges within a part, may weigh beside the rest.
LEADS, INNER = 0.15, 0.5

POINT = np.dtype(
    [
        ("place", np.complex64),
        ("normal", np.complex64),  # out of the ink; in a photograph, towards the darker side
        ("span", np.float32),  # the length of outline that it stands for
        ("weight", np.float32),  # up to 1
        ("strength", np.float32),
        ("bend", np.float32),  # the curvature, unsigned
        ("thickness", np.float32),  # of the ink behind the point; 0 if it is not on the outline
        ("gap", np.float32),  # the ground in front of it
    ]
)
_BIT_REVERSED = np.array([int(f"{n:06b}"[::-1], 2) for n in range(PROBES)])


@kernel
def dropped_of(edgels: Records, zones: NDArray[np.uint8], exact: bool) -> NDArray[np.bool_]:
    """Which edge points are not the shape's own, or are too weak beside its others to be relied on."""
    dropped, counts = np.empty(len(edgels), np.bool_), np.zeros(400, np.int64)
    for n in range(len(edgels)):
        dropped[n] = value_at(zones, edgels[n].place) >= BEYOND
        counts[min(int(edgels[n].strength), 399)] += not dropped[n]
    strong = np.searchsorted(np.cumsum(counts), 0.9 * counts.sum())
    for n in range(len(edgels)):
        dropped[n] |= edgels[n].strength < WEAK * strong * (0.5 if exact else 1.0)
    return dropped


@kernel
def describe_points(
    edgels: Records,
    dropped: NDArray[np.bool_],
    depth: NDArray[np.float32],
    zones: NDArray[np.uint8],
    centre: complex,
    radius: float,
    step: float,
    exact: bool,
    is_part: bool,
) -> Records:
    """Each edge point that is kept, with what the search needs to know of it."""
    points, lesser = np.empty(len(edgels), POINT), np.empty(len(edgels), np.bool_)
    count, first, last, arm = 0, 0, -1, max(2, int(0.05 * radius / step))
    totals, power = np.zeros(2), 1e-9
    for n in range(len(edgels)):
        if n > last:
            first = last = n
            while last + 1 < len(edgels) and edgels[last + 1].chain == edgels[n].chain:
                last += 1
        closed, here = edgels[first].place == edgels[last].place, edgels[n]
        if dropped[n] or (closed and n == last):
            continue
        size = last - first
        back = first + (n - first - arm) % size if closed else max(n - arm, first)
        on = first + (n - first + arm) % size if closed else min(n + arm, last)
        before = edgels[last - 1 if closed and n == first else max(n - 1, first)]
        after, point = edgels[min(n + 1, last)], points[count]
        point.place, point.strength = scaled(here.place - centre, 1 / radius), here.strength
        point.normal = unit(before.normal + here.normal + here.normal + after.normal)
        point.span = (length(after.place - here.place) + length(here.place - before.place)) / (2 * radius)
        a, b = edgels[back].normal, edgels[on].normal
        point.bend = abs(math.atan2(cross(a, b), dot(a, b))) * radius / (2.2 * arm * step)
        thickness = gap = 1.0
        if exact:
            while thickness < radius / 4 and value_at(depth, here.place - scaled(point.normal, thickness)) > 0:
                thickness += max(0.5, value_at(depth, here.place - scaled(point.normal, thickness)) - 1)
            while gap < radius / 4 and value_at(depth, here.place + scaled(point.normal, gap)) < 0:
                gap += max(0.5, -value_at(depth, here.place + scaled(point.normal, gap)) - 1)
        else:
            thickness = gap = radius / 4 * (is_part and value_at(depth, here.place) < 2.5 + step + 0.02 * radius)
        point.thickness, point.gap = thickness / radius, gap / radius
        lesser[count] = value_at(zones, here.place) == LEAD if exact else is_part and thickness == 0
        totals[int(lesser[count])] += 1
        power += here.strength**2
        count += 1
    typical = math.sqrt(power / max(count, 1))
    share = min(1.0, (LEADS if exact else INNER) * totals[0] / max(totals[1], 1.0)) if totals[0] else 1.0
    for n in range(count):
        boldness = (
            min(1.0, points[n].strength / (0.6 * typical))
            if exact
            else min(1.0, math.sqrt(points[n].strength / typical))
        )
        points[n].weight = boldness * (share if lesser[n] else 1.0)
    return points[:count]


def probes_of(points: Records) -> Records:
    """`PROBES` of a level's points, in an order of which every start is well spread."""
    return _probes(points, _BIT_REVERSED)


@kernel
def _probes(points: Records, order: NDArray[np.int64]) -> Records:
    """Points at even steps of importance. Rare directions are favoured, such as the ends of a bar, which pin it."""
    directions, importance = np.full(12, 1e-6), np.empty(len(points))
    bins = np.empty(len(points), np.int64)
    for n in range(len(points)):
        bins[n] = int(math.atan2(points[n].normal.imag, points[n].normal.real) * 12 / math.pi + 24.5) % 12
        for turn in (-1, 0, 1):
            directions[(bins[n] + turn) % 12] += points[n].weight * points[n].span
    total = 0.0
    for n in range(len(points)):
        total += points[n].weight * points[n].span / math.sqrt(directions[bins[n]])
        importance[n] = total
    probes = np.empty(len(order), POINT)
    for k in range(len(order)):
        probes[k] = points[min(np.searchsorted(importance, total * (order[k] + 0.5) / len(order)), len(points) - 1)]
        probes[k].weight = 1.0
    return probes
