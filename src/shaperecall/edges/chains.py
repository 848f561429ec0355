"""Chains of edge points as curves: evenly respaced, or linked across the gaps that interrupt them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.edges.detect import Record, Records
from shaperecall.edges.pyramid import BUCKET, Pyramid, bucket_of, in_sight, is_paper, nearest, separation
from shaperecall.geometry.plane import Points, cross, dot, length, scaled, unit

# The longest gap that is linked, in a level's pixels.
SPAN = 14
# A chain with fewer links than one to this many points has long stretches that are whole without them.
RARE = 60


class Chains(NamedTuple):
    """Chain n is ``points[ends[n]:ends[n + 1]]``. A closed chain ends with its first point."""

    points: Points
    ends: NDArray[np.int64]

    def split(self, size: int) -> list["Chains"]:
        """The chains in order, in groups of about so many points, if that makes more than two."""
        if len(self.points) <= 2 * size:
            return [self]
        cuts = np.unique([*np.searchsorted(self.ends, range(0, len(self.points), size)), len(self.ends) - 1])
        groups = [self.ends[first : last + 1] for first, last in pairwise(cuts)]
        return [Chains(self.points[ends[0] : ends[-1]], ends - ends[0]) for ends in groups]


@kernel
def runs(edgels: Records, dropped: NDArray[np.float32], fewest: int) -> tuple[Points, NDArray[np.int64]]:
    """The stretches of chain that have ``fewest`` points or more between the ``dropped`` ones."""
    points, ends = np.empty(len(edgels), np.complex64), np.zeros(len(edgels) // fewest + 2, np.int64)
    at = chains = 0
    for n in range(len(edgels)):
        points[at] = edgels[n].place
        at += not dropped[n]
        if dropped[n] or n + 1 == len(edgels) or edgels[n + 1].chain != edgels[n].chain:
            if at - ends[chains] >= fewest:
                chains += 1
                ends[chains] = at
            at = ends[chains]
    return points[:at], ends[: chains + 1]


@inlined
def _smooth(points: Points, ends: NDArray[np.int64], give: float, smooth: Points, steps: NDArray[np.float32]) -> None:
    """Store the smoothed points, and the step from each to the next. All chains are done as one, but for their ends."""
    for n in range(len(points) - 2):
        middle = points[n + 1]
        smooth[n + 1] = middle + scaled(points[n] + points[n + 2] - middle - middle, give)
    for chain in range(len(ends) - 1):
        first, last = ends[chain], ends[chain + 1] - 1
        smooth[first], smooth[last] = points[first], points[last]
        if points[first] == points[last]:
            smooth[first] += scaled(points[first + 1] + points[last - 1] - points[first] - points[first], give)
            smooth[last] = smooth[first]
    for n in range(len(points) - 1):
        steps[n] = length(smooth[n + 1] - smooth[n])


@inlined
def _resample(
    curve: Points,
    steps: NDArray[np.float32],
    pitch: float,
    along: NDArray[np.float64],
    owners: NDArray[np.uint32],
    even: Points,
) -> None:
    """Fill ``even`` with points a ``pitch`` apart along a curve. No branch depends on its uneven steps."""
    for k in range(len(even)):
        owners[k] = 0
    walked = 0.0
    for n in range(len(steps)):  # a step owns the points from the first that lies beyond its start
        along[n], owners[np.uint64(int(walked / pitch) + 1)] = walked, n
        walked += steps[n]
    owner = np.uint32(0)
    for k in range(len(even) - 1):
        owner = max(owner, owners[k])
        start, share = curve[owner], np.float32(k * pitch - along[owner]) / max(steps[owner], np.float32(1e-9))
        even[k] = start + scaled(curve[owner + np.uint32(1)] - start, float(share))
    even[-1] = curve[-1]


@kernel
def respace(
    points: Points, ends: NDArray[np.int64], spacing: float, give: float, fewest: int
) -> tuple[Points, NDArray[np.int64]]:
    """The chains smoothed, each point giving ``give`` to either neighbour, then cut into even steps near ``spacing``.

    Chains of fewer than ``fewest`` steps are dropped.
    """
    smooth, steps = np.empty(len(points), np.complex64), np.empty(len(points), np.float32)
    _smooth(points, ends, give, smooth, steps)
    totals, room = np.zeros(len(ends), np.float64), 0
    for chain in range(len(ends) - 1):
        total = 0.0
        for n in range(np.uint64(ends[chain]), np.uint64(ends[chain + 1] - 1)):
            total += steps[n]
        totals[chain], room = total, room + int(total / spacing) + 2
    even, new_ends, kept = np.empty(room, np.complex64), np.zeros(len(ends), np.int64), 0
    along, owners = np.empty(len(points), np.float64), np.empty(room + 1, np.uint32)
    for chain in range(len(ends) - 1):
        count, first, last = int(totals[chain] / spacing + 0.5), ends[chain], ends[chain + 1] - 1
        if count >= fewest:
            new_ends[kept + 1] = new_ends[kept] + count + 1
            own = even[new_ends[kept] : new_ends[kept + 1]]
            _resample(smooth[first : last + 1], steps[first:last], totals[chain] / count, along, owners, own)
            kept += 1
    return even[: new_ends[kept]], new_ends[: kept + 1]


@inlined
def _landing(pyramid: Pyramid, level: Record, n: int, normal: complex) -> int:
    """The first edge point that lies straight ahead of point n, faces the same way and is not next in its chain."""
    start, step = pyramid.edgels[n].place, level.step
    for k in range(3, SPAN + 1, 2):
        place = start + scaled(1j * normal, k * step)
        other = nearest(pyramid, level, place, normal) if in_sight(pyramid, level, place) else -1
        if other >= 0 and length(pyramid.edgels[other].place - place) < (1.2 + 0.15 * k) * step:
            aside, cosine = separation(pyramid.edgels[other], start, normal)
            ahead = cross(normal, pyramid.edgels[other].place - start)
            if cosine > 0.85 and abs(aside) < (0.75 + 0.06 * k) * step and ahead > 1.5 * step:
                return other if not 0 <= other - n <= k + 1 else -1
    return -1


@kernel
def link_gaps(pyramid: Pyramid, index: int, dropped: NDArray[np.float32]) -> tuple[Points, NDArray[np.int64]]:
    """The new chains that result from going straight on wherever a level's chain ends, or turns off sharply.

    This carries outlines across wires, scratches and hatching. Within a texture, where any two chains might be
    linked, none are.
    """
    level = pyramid.levels[index]
    edgels, count = pyramid.edgels[level.first : level.last], level.last - level.first
    after, before, jumps = np.full(count, -1, np.int32), np.full(count, -1, np.int32), np.zeros(count, np.bool_)
    head = links = 0
    for n in range(count):
        if n + 1 < count and edgels[n + 1].chain == edgels[n].chain:
            after[n], before[n + 1] = n + 1, n
            continue
        if edgels[n].place == edgels[head].place:
            after[n - 1], before[head], before[n] = head, n - 1, -1
        head = n + 1
    # For each bucket: 1 if it is like paper, -1 if not, and 0 until that is asked.
    papers = np.zeros((level.width // BUCKET + 1) * (level.height // BUCKET + 1), np.int8)
    for n in range(count):
        back = before[n]
        if back < 0 or before[back] < 0 or dropped[level.first + n]:
            continue
        normal, earlier = edgels[n].normal, edgels[before[back]].normal
        onward = after[after[n]] if after[n] >= 0 else -1
        if (onward >= 0 and dot(edgels[onward].normal, normal) > 0.85) or dot(earlier, normal) < 0.92:
            continue
        bucket = bucket_of(level, edgels[n].place) - level.first_bucket
        if not papers[bucket]:
            papers[bucket] = 1 if is_paper(pyramid, level, edgels[n].place) else -1
        if papers[bucket] < 0:
            continue
        other = _landing(pyramid, level, level.first + n, unit(normal + earlier)) - level.first
        if other >= 0 and after[other] >= 0 and not (before[other] >= 0 and jumps[before[other]]):
            if after[n] >= 0:
                before[after[n]] = -1
            if before[other] >= 0:
                after[before[other]] = -1
            after[n], before[other], jumps[n], links = other, n, True, links + 1
    points, ends, kept = np.empty(2 * count, np.complex64), np.zeros(links + 1, np.int64), 0
    for jump in range(count):
        if not jumps[jump]:
            continue
        start = jump
        while before[start] >= 0 and before[start] != jump:
            start = before[start]
        n, at, crossed = start, ends[kept], 0
        while n >= 0:
            points[at], crossed, jumps[n] = edgels[n].place, crossed + jumps[n], False
            at += 1
            n = after[n] if n != start or at == ends[kept] + 1 else -1
        if crossed * RARE >= at - ends[kept]:
            kept += 1
            ends[kept] = at
    return points[: ends[kept]], ends[: kept + 1]
