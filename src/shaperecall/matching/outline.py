"""Measure how much of a posed template's outline the picture shows, and how well."""

import math

import numpy as np

from shaperecall.compiled import inlined
from shaperecall.edges.detect import Record, Records
from shaperecall.edges.pyramid import Pyramid, beyond_border, in_sight, tone_at
from shaperecall.geometry.plane import dot, length, scaled
from shaperecall.lanes import WIDTH, lane, record_at, spaced, total, where
from shaperecall.matching import thresholds as limit
from shaperecall.matching.hypotheses import posed
from shaperecall.matching.steps import correspond, visibility

_EXCUSED = 0.7  # how far a hidden point counts as matched, in the balance of directions

CORRESPONDENCE = np.dtype(
    [
        ("place", np.complex128),
        ("normal", np.complex128),
        ("point", np.int64),
        ("edgel", np.int64),  # the picture's point that lies abreast, or -1
        ("distance", np.float64),
        ("miss", np.float64),  # how far off that lies; below 1 is a match
        ("weight", np.float64),
        ("polarity", np.int64),
    ]
)


@inlined
def match_distance(template: Record, pyramid: Pyramid, pixel: float, radius: float) -> float:
    """How far a true edge may stray: by the pixels of both pictures, by noise, and a little with size."""
    if not template.exact:
        solid = limit.PART_TOLERANCE_SHARE * radius * (not template.patch)
        return math.sqrt((limit.TEXTURED_TOLERANCE * pixel) ** 2 + (3 * pyramid.jitter) ** 2 + solid**2)
    pixels = (limit.TOLERANCE * pixel) ** 2 + (limit.TAUGHT_TOLERANCE * radius / template.radius) ** 2
    return math.sqrt(pixels + (2.5 * pyramid.jitter) ** 2 + (limit.TOLERANCE_SHARE * radius) ** 2)


@inlined
def correspondences(
    hypothesis: Record, points: Records, stride: int, pyramid: Pyramid, match: float, out: Records
) -> tuple[int, float]:
    """Store what the picture shows at each point within it. Gives how many there are, and their share of the weight."""
    level, radius = pyramid.levels[hypothesis.level], length(hypothesis.turn)
    count, visible, whole = 0, 0.0, 1e-9
    for start in range(0, len(points), WIDTH * stride):
        k, is_point = spaced(start, stride, len(points))
        point = record_at(points, k)
        (place, normal), weight = posed(hypothesis, point, 1 / radius), point.weight * point.span * stride
        is_seen = is_point & in_sight(pyramid, level, place)
        is_off_border = is_point & (abs(beyond_border(pyramid, place)) > 2 * level.step)  # a tight crop lacks nothing
        visible, whole = visible + total(weight * is_seen), whole + total(weight * (is_seen | is_off_border))
        n, distance, polarity = correspond(
            pyramid, level, hypothesis, point, place, normal, limit.NEAR_MISS_DISTANCE * match
        )
        distance *= 1 / match
        if pyramid.blur:
            weight *= where(abs(distance) < 1, 1.0, visibility(min(point.thickness, point.gap), radius, pyramid.blur))
        for j in range(WIDTH):
            pair = record_at(out, count)
            pair.place = complex(lane(place.real, j), lane(place.imag, j))
            pair.normal = complex(lane(normal.real, j), lane(normal.imag, j))
            pair.point, pair.edgel, pair.polarity = start + j * stride, lane(n, j), lane(polarity, j)
            pair.distance, pair.miss, pair.weight = lane(distance, j), abs(lane(distance, j)), lane(weight, j)
            count += lane(is_seen, j)
    return count, visible / whole


@inlined
def _tones(pair: Record, point: Record, pyramid: Pyramid, level: Record, radius: float) -> tuple[float, float]:
    """The tones just behind and just in front of a point."""
    behind = min(max(point.thickness * radius / 2, level.step), 2 * level.step)
    ahead = min(max(point.gap * radius / 2, level.step), 2 * level.step)
    inside, outside = pair.place - scaled(pair.normal, behind), pair.place + scaled(pair.normal, ahead)
    return tone_at(pyramid, level, inside), tone_at(pyramid, level, outside)


@inlined
def contrast(
    pairs: Records, points: Records, pyramid: Pyramid, hypothesis: Record, out: Record
) -> tuple[float, float, float]:
    """The tones of ink and ground along the matches, and the strength of their edges over the taught one."""
    level, radius = pyramid.levels[hypothesis.level], length(hypothesis.turn)
    ink = ground = logs = squares = 0.0
    count = toned = 1e-9
    for pair in pairs[:: 1 + len(pairs) // 64]:
        if pair.miss < 1:
            ratio = math.log(pyramid.edgels[pair.edgel].strength / points[pair.point].strength)
            count, logs, squares = count + 1, logs + ratio, squares + ratio * ratio
            if pair.polarity == hypothesis.polarity:
                inside, outside = _tones(pair, points[pair.point], pyramid, level, radius)
                ink, ground, toned = ink + inside, ground + outside, toned + 1
    out.contrast_spread = math.sqrt(max(squares / count - (logs / count) ** 2, 0.0))
    out.contrast_loss = max(-logs / count, 0.0)
    return ink / toned, ground / toned + 1e-6, math.exp(logs / count)


@inlined
def _hidden_or_erased(
    pair: Record, point: Record, pyramid: Pyramid, level: Record, radius: float, ink: float, ground: float
) -> tuple[bool, bool]:
    """Whether an unmatched point has ink on both sides; and whether it has none where its own should be."""
    (inside, outside), span = _tones(pair, point, pyramid, level, radius), ink - ground
    inkiest = (inside - ground) / span
    is_hidden = min(inkiest, (outside - ground) / span) > 0.5 and point.thickness > 0
    stroke = pair.place - scaled(pair.normal, min(point.thickness * radius / 2, 2 * level.step) + 0.3 * level.step)
    for way in (-0.6 * level.step, 0.6 * level.step):  # a hairline may lie a little to either side
        inkiest = max(inkiest, (tone_at(pyramid, level, stroke + scaled(pair.normal, way)) - ground) / span)
    return is_hidden, inkiest < 0.5


@inlined
def _unmatched_across(whole: float, facing: complex, matched: float, matched_facing: complex) -> float:
    """The share that is lacking in the outline's weakest direction, or in that of the matches.

    Each ``facing`` is a sum of squared normals, which with its total weight makes a structure tensor.
    """
    across = max(whole - length(facing), 0.01 * whole)
    in_own = 1 - (matched - dot(matched_facing, scaled(facing, 1 / (length(facing) + 1e-9)))) / across
    in_theirs = 0.8 - (matched - length(matched_facing)) / across  # any cut costs a little of this
    return min(max(in_own, in_theirs, 0.0), 1.0)


@inlined
def measure_outline(
    pairs: Records,
    points: Records,
    pyramid: Pyramid,
    hypothesis: Record,
    ink: float,
    ground: float,
    gain: float,
    out: Record,
) -> tuple[float, float]:
    """How much of the outline is matched, and how. Gives its visible length in radii, and the matches' strength."""
    level, radius = pyramid.levels[hypothesis.level], length(hypothesis.turn)
    facing = matched_facing = 0j
    whole = matched = bending = run = strength = outer = bias = excused = opening = 1e-9
    was = 1.0 if len(pairs) and pairs[-1].miss < 1 else 0.0  # so that it is no matter where a closed outline begins
    memory = max(0.12 * radius, 4 * level.step)
    for pair in pairs:
        point, weight = points[pair.point], pair.weight
        hit = pair.miss < 1
        if not hit:
            weight *= min(1.0, max(gain * point.strength / level.faintest - 0.5, 0.2))  # it may be lost in the noise
            hidden, erased = _hidden_or_erased(pair, point, pyramid, level, radius, ink, ground)
            out.near_missed += weight * (1 <= pair.miss < math.inf)
            out.occluded, out.erased = out.occluded + weight * hidden, out.erased + weight * erased
            excused += _EXCUSED * weight * hidden
            matched_facing += scaled(pair.normal * pair.normal, _EXCUSED * weight * hidden)
        outer += weight * (point.thickness > 0)
        out.unmatched_outer += weight * (point.thickness > 0 and not hit)
        square = scaled(pair.normal * pair.normal, weight)
        turn = weight * min(point.bend, radius / (4 * level.step))
        whole, bending, facing = whole + weight, bending + turn, facing + square
        if hit:
            matched, matched_facing = matched + weight, matched_facing + square
            out.error += weight * pair.miss**2
            out.reversed += weight * (pair.polarity != hypothesis.polarity)
            out.turning += turn
            bias += min(weight * radius / memory, 1.0) * (pair.distance - bias)
            out.bias += weight * bias**2
            close = max(1 - (bias / limit.CLOSE_BIAS) ** 2, 0.0) * (1 - pair.miss**2) * was
            out.close_length, out.close_turning = out.close_length + weight * close, out.close_turning + turn * close
            strength += weight * pyramid.edgels[pair.edgel].strength
        now = was + min(weight * radius / (3 * level.step), 1.0) * (hit - was)  # a pixel or two is no break
        out.breaks += abs(now - was)
        if now > 0.4 and whole - matched < 3 * level.step / radius:
            opening = matched  # a closed outline's last run goes on into its first
        was, run = now, run + weight * hit if now > 0.4 or hit else 0.0
        out.run = max(out.run, run)
    out.run = min(max(out.run, run + opening), matched)
    out.unmatched_across = _unmatched_across(whole, facing, matched + excused, matched_facing)
    out.unmatched, out.length, out.lost_turning = 1 - matched / whole, matched, max(1 - out.turning / bending, 0.0)
    out.bias = math.sqrt(out.bias / matched)
    out.erased, out.unmatched_outer = out.erased / whole, out.unmatched_outer / outer if outer > 0.3 * whole else 1.0
    out.occluded, out.near_missed, out.reversed = out.occluded / whole, out.near_missed / whole, out.reversed / whole
    out.error, out.breaks = math.sqrt(out.error / matched), out.breaks / max(matched, 1.0)
    return whole, strength / matched
