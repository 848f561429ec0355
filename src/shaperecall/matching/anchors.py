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

from shaperecall.compiled import bare, helper, inlined, kernel
from shaperecall.edges.detect import Record, Records
from shaperecall.edges.pyramid import BUCKET, Pyramid, is_paper
from shaperecall.geometry.plane import cross, dot, heading, length, scaled, unit
from shaperecall.lanes import WIDTH, Lanes, bits_of, count_ones, load, lowest_one, pick, prefetch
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
_FEW, _POINTS = CASCADE[0][0], CASCADE[-1][0]
# A pattern reaches less far than this from its anchor, in pixels; and edges from so many buckets away count.
_MARGIN = 2 * int(LARGEST_DISC) + 4
_AROUND = _MARGIN // BUCKET + 1
# The map of directions holds just the columns of buckets about the one that is swept, so it stays in the processor's
# cache. Its rows are this far apart, and run on into each other: a new column takes the place of an old one.
_STRIDE = (2 * _AROUND + 3) * BUCKET

# A trial with slack may miss one point more in the second step, and two in the third.
TRIAL = np.dtype(
    [("template", np.int64), ("radius", np.float64), ("polarity", np.int64), ("anchor", np.int64), ("slack", np.int64)]
)


class Patterns(NamedTuple):
    """For each turn: where to look in the map of directions, from `_MARGIN` above the anchor, and for which bit.

    A turn's row has the points of one trial after another. Their first few points follow once more, with sixteen
    trials side by side. Each trial's anchor has its place and normal in the template's frame.
    """

    offsets: NDArray[np.uint16]
    bits: NDArray[np.uint8]
    places: NDArray[np.complex128]
    normals: NDArray[np.complex128]


@inlined
def _first_look(trials: int, t: int) -> int:
    """Where in a row of patterns a trial's first point stands beside those of others."""
    return trials * _POINTS + t // WIDTH * _FEW * WIDTH + t % WIDTH


@kernel
def lay_out(tables: Tables, trials: Records, step: float) -> Patterns:
    """The patterns of some trials, for a level whose pixels are ``step`` apart."""
    shape = TURNS, _first_look(len(trials), -(-len(trials) // WIDTH) * WIDTH)
    offsets, bits = np.zeros(shape, np.uint16), np.zeros(shape, np.uint8)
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
                offset = (math.floor(at.imag + 0.5) + _MARGIN) * _STRIDE + math.floor(at.real + 0.5)
                bit = int((facing + turn / TURNS) * BINS + 0.5) % BINS + BINS * (length(arm) > NEAR)
                offsets[turn, t * _POINTS + count], bits[turn, t * _POINTS + count] = offset, bit
                if count < _FEW:
                    again = _first_look(len(trials), t) + count * WIDTH
                    offsets[turn, again], bits[turn, again] = offset, bit
            count += 1
    return Patterns(offsets, bits, places, normals)


@inlined
def _span(pyramid: Pyramid, level: Record, row: int, column: int) -> tuple[int, int]:
    """Where a bucket's points begin and end in the list of members. Beside the picture, there are none."""
    columns = level.width // BUCKET + 1
    start = level.first_bucket + row * columns
    return (
        pyramid.buckets[np.uint64(start + min(max(column, 0), columns))],
        pyramid.buckets[np.uint64(start + min(max(column + 1, 0), columns))],
    )


@inlined
def _pixel(place: complex, level: Record, top: int) -> int:
    """Where a place lies in a map of directions that begins at this row."""
    return int((int(place.imag / level.step + 0.5) - top) * _STRIDE + int(place.real / level.step + 0.5))


@inlined
def _mark(directions: NDArray[np.int32], at: int, normal: complex) -> None:
    """Set a bit for an edge point's direction within a pixel of it, and a higher one within two."""
    bits = 7 << (int(heading(normal) * BINS + 0.5) + BINS - 1) % BINS
    bits = (bits | bits >> BINS) & 0xFFFF
    way = 1 if abs(normal.real) > abs(normal.imag) else _STRIDE
    for k in range(-2, 3):
        directions[np.uint64(at + k * way)] |= bits << BINS | bits * (abs(k) < 2)
    for k in (-1, 1):
        directions[np.uint64(at + k * (_STRIDE + 1 - way))] |= bits << BINS | bits


@bare
def _advance(
    directions: NDArray[np.int32], top: int, pyramid: Pyramid, level: Record, first: int, last: int, column: int
) -> None:
    """Enter some rows of a column of buckets into the map, and clear the next column, into which their marks spill."""
    for start in range((column + 1) * BUCKET % _STRIDE, len(directions), _STRIDE):
        for k in range(BUCKET):
            directions[np.uint64(start) + np.uint64(k)] = 0
    for row in range(max(first, 0), min(last, level.height // BUCKET + 1)):
        for member in range(*_span(pyramid, level, row, column + 1)):
            prefetch(pyramid.edgels, pyramid.members[np.uint64(member)])
        for member in range(*_span(pyramid, level, row, column)):
            edgel = pyramid.edgels[np.uint64(pyramid.members[np.uint64(member)])]
            _mark(directions, _pixel(edgel.place, level, top), edgel.normal)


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


@inlined
def _is_anchor(edgels: Records, n: int, step: float, explained: NDArray[np.float32]) -> bool:
    """Whether a point is tried. Along an edge, every other pixel is."""
    place, normal = edgels[n].place, edgels[n].normal
    is_skipped = int((place.imag if abs(normal.real) > abs(normal.imag) else place.real) / step + 0.5) & 1
    return not (is_skipped or not 0 < n < len(edgels) - 1 or explained[n] or _is_ruled(edgels, n))


@inlined
def _steady_normal(edgels: Records, n: int) -> complex:
    """The mean normal of a point and its neighbours in the chain."""
    normal = complex(edgels[n].normal)
    for other in (n - 1, n + 1):
        normal += scaled(edgels[other].normal, edgels[other].chain == edgels[n].chain)
    return unit(normal)


@inlined
def _hits(directions: NDArray[np.int32], patterns: Patterns, start: int) -> Lanes:
    """For sixteen points of the patterns, 1 if there is an edge and 0 if not."""
    return pick(directions, patterns.offsets, start) >> load(patterns.bits, start) & 1


@bare
def _cascade(
    directions: NDArray[np.int32],
    at: int,
    patterns: Patterns,
    turn: int,
    trials: Records,
    passed: NDArray[np.int32],
    count: int,
) -> int:
    """Add the trials that pass at a pixel to so many that have ``passed``, and give the new count."""
    (_, of_few), (some, of_some), (_, of_every) = CASCADE
    row, directions = turn * patterns.bits.shape[1], directions[at - _MARGIN * _STRIDE :]
    for first in range(0, len(trials), WIDTH):
        start = row + _first_look(len(trials), first)
        hits = _hits(directions, patterns, start)
        for point in range(1, _FEW):
            hits += _hits(directions, patterns, start + point * WIDTH)
        left = bits_of(hits >= of_few) & ((1 << min(len(trials) - first, WIDTH)) - 1)
        while left:
            t, left = first + lowest_one(left), left & (left - 1)
            start, slack = row + t * _POINTS, trials[np.uint64(t)].slack
            found = bits_of(_hits(directions, patterns, start) > 0)
            if count_ones(found & ((1 << some) - 1)) >= of_some - slack:
                found |= bits_of(_hits(directions, patterns, start + _POINTS - WIDTH) > 0) << (_POINTS - WIDTH)
                passed[np.uint64(count)] = t
                count += count_ones(found) >= of_every - 2 * slack
    return count


@helper
def _passes(
    trials: Records,
    patterns: Patterns,
    pyramid: Pyramid,
    level: Record,
    on_paper: bool,
    first: int,
    last: int,
    explained: NDArray[np.float32],
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The trials that pass in some rows of buckets, and where each member's part of them begins and ends."""
    edgels, members = pyramid.edgels, pyramid.members
    top, lowest = (first - _AROUND) * BUCKET - 3, _span(pyramid, level, first, -1)[0]
    directions = np.zeros(((last - first + 2 * _AROUND + 1) * BUCKET + level.width // _STRIDE) * _STRIDE, np.int32)
    parts = np.zeros((_span(pyramid, level, last, -1)[0] - lowest, 2), np.int32)
    passed: NDArray[np.int32] = np.empty(len(parts), np.int32)
    count = 0
    for column in range(-_AROUND, level.width // BUCKET + 1):
        _advance(directions, top, pyramid, level, first - _AROUND, last + _AROUND, column + _AROUND)
        for row in range(first, last):
            start, stop = _span(pyramid, level, row, column)
            for member in range(*_span(pyramid, level, row, column + 1)):
                prefetch(explained, members[np.uint64(member)])
            if start == stop or (on_paper and not is_paper(pyramid, level, edgels[members[start]].place)):
                continue
            most = count + (stop - start) * len(trials)
            if most > len(passed):
                passed = np.concatenate((passed, np.empty(most, np.int32)))
            for member in range(start, stop):
                n = members[np.uint64(member)]
                if _is_anchor(edgels, n, level.step, explained):
                    turn = int(heading(_steady_normal(edgels, n)) * TURNS + 0.5) % TURNS
                    parts[member - lowest, 0], at = count, _pixel(edgels[n].place, level, top)
                    parts[member - lowest, 1] = count = _cascade(directions, at, patterns, turn, trials, passed, count)
    return passed[:count], parts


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
    explained: NDArray[np.float32],
) -> Records:
    """The poses at which most points of a trial find an edge, with its anchor on an unexplained point.

    The anchors lie in the rows of buckets from ``first`` to before ``last``, on one level; and, if they are to be
    ``on_paper``, only where the picture is like a drawing.
    """
    level, edgels = pyramid.levels[index], pyramid.edgels
    first, last = min(first, level.height // BUCKET + 1), min(last, level.height // BUCKET + 1)
    passed, parts = _passes(trials, patterns, pyramid, level, on_paper, first, last, explained)
    proposals, total, lowest = np.empty(len(passed), PROPOSAL), 0, _span(pyramid, level, first, -1)[0]
    for member in range(len(parts)):
        if parts[member, 0] == parts[member, 1]:
            continue
        n = pyramid.members[lowest + member]
        normal = _steady_normal(edgels, n)
        for k in range(parts[member, 0], parts[member, 1]):
            found, t = proposals[total], passed[k]
            found.turn = scaled(normal * patterns.normals[t].conjugate(), trials[t].radius)
            found.centre = edgels[n].place - found.turn * patterns.places[t]
            found.template, found.polarity, found.level = trials[t].template, trials[t].polarity, index
            total += allowed(tables.templates[found.template], found.turn, 0.15)
    return proposals[:total]
