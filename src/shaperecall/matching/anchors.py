"""Dense proposals, for shapes that are too small, plain or textured to have telling fragments.

Every edge point of the picture is tried as each of a few *anchor* points of the template. That fixes the place and
the angle, so only the size is swept. The template's other points are then looked up in a map of edge directions.

References
----------
S. Hinterstoisser et al., "Gradient response maps for real-time detection of textureless objects", IEEE TPAMI 34(5),
2012.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import helper, inlined, kernel
from shaperecall.edges.detect import Record, Records
from shaperecall.edges.pyramid import BUCKET, Pyramid, bucket_of, is_paper
from shaperecall.geometry.plane import cross, dot, heading, length, scaled, unit
from shaperecall.matching.hypotheses import PROPOSAL, Tables, allowed, level_for

# A template is tried where its radius is up to this many of a level's pixels, and over half as many.
LARGEST = 18.0
# A disc needs no angle, so it is also tried a level finer, up to this radius: where discs touch, little else shows.
LARGEST_DISC = 26.0
# Edge directions fall into this many bins, and the template is turned in this many steps.
BINS, TURNS = 16, 64
# Within this many pixels of the anchor a point may be a pixel off, and farther away two.
NEAR = 8.0
# After so many points, so many must have found an edge.
CASCADE = ((6, 4), (12, 8), (24, 15))
_POINTS, _MARGIN = CASCADE[-1][0], 2 * int(LARGEST_DISC) + 4

# A trial with slack may miss one point more in the second step, and two in the third.
TRIAL = np.dtype(
    [("template", np.int64), ("radius", np.float64), ("polarity", np.int64), ("anchor", np.int64), ("slack", np.int64)]
)


class Patterns(NamedTuple):
    """For each turn, trial and point: where to look from the anchor, in pixels, and for which bit of the directions.

    Each trial's anchor has its place and normal in the template's frame.
    """

    across: NDArray[np.int8]
    down: NDArray[np.int8]
    bits: NDArray[np.uint32]
    places: NDArray[np.complex128]
    normals: NDArray[np.complex128]


@helper
def _members(pyramid: Pyramid, level: Record, first: int, last: int) -> NDArray[np.int32]:
    """The edge points in some rows of a level's buckets."""
    columns, rows = level.width // BUCKET + 1, level.height // BUCKET + 1
    start, stop = level.first_bucket + max(first, 0) * columns, level.first_bucket + min(last, rows) * columns
    return pyramid.members[pyramid.buckets[start] : pyramid.buckets[stop]]


@inlined
def _pixel(place: complex, level: Record, top: int) -> int:
    """Where a place lies in a map of directions that begins at this row."""
    return int(
        (int(place.imag / level.step + 0.5) - top) * (level.width + 2 * _MARGIN)
        + int(place.real / level.step + 0.5)
        + _MARGIN
    )


@helper
def _directions(pyramid: Pyramid, level: Record, first: int, last: int) -> tuple[NDArray[np.uint32], int]:
    """For each pixel about some rows of buckets, a bit for each direction that an edge has within a pixel, and a
    higher one for within two; and the row of pixels at which that map begins.
    """
    stride, around = level.width + 2 * _MARGIN, _MARGIN // BUCKET + 1
    top = (first - around) * BUCKET - 3
    directions = np.zeros(stride * ((last - first + 2 * around) * BUCKET + 7), np.uint32)
    for n in _members(pyramid, level, first - around, last + around):
        edgel = pyramid.edgels[n]
        middle = int(heading(edgel.normal) * BINS + 0.5)
        bits = 7 << (middle + BINS - 1) % BINS
        bits = (bits | bits >> BINS) & 0xFFFF
        at = _pixel(edgel.place, level, top)
        way = 1 if abs(edgel.normal.real) > abs(edgel.normal.imag) else stride
        for k in range(-2, 3):
            directions[np.uint64(at + k * way)] |= bits << BINS | bits * (abs(k) < 2)
        for k in (-1, 1):
            directions[np.uint64(at + k * (stride + 1 - way))] |= bits << BINS | bits
    return directions, top


@kernel
def lay_out(tables: Tables, trials: Records, step: float) -> Patterns:
    """The patterns of some trials, for a level whose pixels are ``step`` apart."""
    shape = TURNS, len(trials), _POINTS
    across, down, bits = np.zeros(shape, np.int8), np.zeros(shape, np.int8), np.zeros(shape, np.uint32)
    places, normals = np.empty(len(trials), np.complex128), np.empty(len(trials), np.complex128)
    turns = np.exp(2j * np.pi * np.arange(TURNS) / TURNS)
    for t in range(len(trials)):
        trial = trials[t]
        probes = tables.probes[level_for(tables.templates[trial.template], trial.radius, step)]
        anchor = probes[trial.anchor]
        for k in range(trial.anchor, len(probes), 16):  # its neighbours along the outline; a straight one is steadier
            if probes[k].bend * probes[k].span + 4 / probes[k].strength < 0.7 * (
                anchor.bend * anchor.span + 4 / anchor.strength
            ):
                anchor = probes[k]
        places[t], normals[t] = anchor.place, scaled(anchor.normal, trial.polarity)
        count, size = 0, trial.radius / step
        for k in range(2 * len(probes)):
            probe = probes[k % len(probes)]
            arm = scaled((probe.place - anchor.place) * normals[t].conjugate(), size)
            in_line = abs(arm.real) < 2.5 and abs(cross(probe.normal, anchor.normal)) < 0.4
            if count == _POINTS or in_line != (k >= len(probes)):  # a point on the anchor's own line tells least
                continue
            facing = heading(probe.normal * anchor.normal.conjugate())
            for turn in range(TURNS):
                at = arm * turns[turn]
                across[turn, t, count], down[turn, t, count] = math.floor(at.real + 0.5), math.floor(at.imag + 0.5)
                bits[turn, t, count] = 1 << (
                    int((facing + turn / TURNS) * BINS + 0.5) % BINS + BINS * (length(arm) > NEAR)
                )
            count += 1
    return Patterns(across, down, bits, places, normals)


@inlined
def _is_ruled(edgels: Records, n: int) -> bool:
    """Whether a point lies on a line that is longer than any template that is swept."""
    before, after = edgels[max(n - int(LARGEST), 0)], edgels[min(n + int(LARGEST), len(edgels) - 1)]
    chord = after.place - before.place
    return bool(
        before.chain == after.chain
        and dot(before.normal, after.normal) > 0.99
        and cross(edgels[n].normal, chord) > 0.995 * length(chord) > 0
        and LARGEST < n < len(edgels) - LARGEST
    )


@kernel
def sweep(
    tables: Tables,
    trials: Records,
    patterns: Patterns,
    pyramid: Pyramid,
    index: int,
    on_paper: bool,
    first: int,
    last: int,
    claimed: NDArray[np.float32],
) -> Records:
    """The poses at which most points of a trial find an edge, with its anchor on an unclaimed point.

    The anchors lie in the rows of buckets from ``first`` to before ``last``, on one level; and, if they are to be
    ``on_paper``, only where the picture is like a drawing.
    """
    level, edgels = pyramid.levels[index], pyramid.edgels
    directions, top = _directions(pyramid, level, first, min(last, level.height // BUCKET + 1))
    across, down, bits, places, normals = patterns
    offsets, is_laid = np.empty(bits.shape, np.int32), np.zeros(TURNS, np.bool_)
    proposals, total, passed = np.empty(256, PROPOSAL), 0, np.empty(len(trials) + 1, np.int64)
    bucket, is_drawn = -1, False
    for n in _members(pyramid, level, first, last):
        place, normal = edgels[n].place, complex(edgels[n].normal)
        is_skipped = int((place.imag if abs(normal.real) > abs(normal.imag) else place.real) / level.step + 0.5) & 1
        if is_skipped or not 0 < n < len(edgels) - 1 or claimed[n] or _is_ruled(edgels, n):
            continue
        if on_paper and bucket != bucket_of(level, place):
            bucket, is_drawn = bucket_of(level, place), is_paper(pyramid, level, place)
        if on_paper and not is_drawn:
            continue
        if total + len(trials) > len(proposals):
            more = np.empty(2 * len(proposals) + len(trials), PROPOSAL)
            more[:total] = proposals[:total]
            proposals = more
        for other in (n - 1, n + 1):
            normal += scaled(edgels[other].normal, edgels[other].chain == edgels[n].chain)
        normal = unit(normal)
        turn = int(heading(normal) * TURNS + 0.5) % TURNS
        if not is_laid[turn]:
            is_laid[turn] = True
            _flatten(across[turn].ravel(), down[turn].ravel(), level.width + 2 * _MARGIN, offsets[turn].ravel())
        at = _pixel(place, level, top)
        count = _cascade(directions, at, offsets[turn], bits[turn], trials, passed)
        for t in passed[:count]:
            found = proposals[total]
            found.turn = scaled(normal * normals[t].conjugate(), trials[t].radius)
            found.centre = place - found.turn * places[t]
            found.template, found.polarity, found.level = trials[t].template, trials[t].polarity, index
            total += allowed(tables.templates[found.template], found.turn, 0.15)
    return proposals[:total]


@inlined
def _flatten(across: NDArray[np.int8], down: NDArray[np.int8], stride: int, offsets: NDArray[np.int32]) -> None:
    for n in range(len(offsets)):
        offsets[n] = down[n] * np.int32(stride) + across[n]


@inlined
def _hits(
    directions: NDArray[np.uint32],
    at: int,
    offsets: NDArray[np.int32],
    bits: NDArray[np.uint32],
    t: int,
    first: int,
    last: int,
) -> int:
    hits = 0
    for k in range(first, last):
        hits += directions[np.uint64(at + offsets[np.uint64(t), k])] & bits[np.uint64(t), k] != 0
    return hits


@inlined
def _cascade(
    directions: NDArray[np.uint32],
    at: int,
    offsets: NDArray[np.int32],
    bits: NDArray[np.uint32],
    trials: Records,
    passed: NDArray[np.int64],
) -> int:
    """Store the trials that pass at a pixel, and give their count."""
    (few, of_few), (some, of_some), (every, of_every) = CASCADE
    count = 0
    for t in range(len(offsets)):
        hits = _hits(directions, at, offsets, bits, t, 0, few)
        passed[np.uint64(count)] = t << 8 | hits
        count += hits >= of_few
    kept = 0
    for k in range(count):
        t = passed[k] >> 8
        hits = (passed[k] & 255) + _hits(directions, at, offsets, bits, t, few, some)
        if (
            hits >= of_some - trials[t].slack
            and hits + _hits(directions, at, offsets, bits, t, some, every) >= of_every - 2 * trials[t].slack
        ):
            passed[kept] = t
            kept += 1
    return kept
