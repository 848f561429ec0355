"""Measure the edges and tones about a posed template that it does not explain."""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined
from shaperecall.edges.detect import Record, Records
from shaperecall.edges.pyramid import SPACING, Pyramid, abreast, buckets_about, in_sight, tone_at
from shaperecall.geometry.plane import dot, length, scaled, unit
from shaperecall.lanes import WIDTH, record_at, spaced, total
from shaperecall.matching import thresholds as limit
from shaperecall.matching.hypotheses import placed, unplaced
from shaperecall.templates.field import FIELD_STEPS, NO_SAY, SAMPLED_RADIUS, depth_at

Marks = NDArray[np.int64]  # a bit for each of the picture's edge points


@inlined
def _is_straight(edgels: Records, n: int) -> bool:
    """Whether a point's chain keeps its direction for a few points, one way or the other."""
    before, here, after = edgels[max(n - 4, 0)], edgels[n], edgels[min(n + 4, len(edgels) - 1)]
    back, on = (
        (before.chain == here.chain) * dot(before.normal, here.normal),
        (after.chain == here.chain) * dot(after.normal, here.normal),
    )
    return bool(max(back, on) > limit.STRAIGHT_COSINE)


@inlined
def _runs_out(pyramid: Pyramid, hypothesis: Record, field: NDArray[np.int8], edgel: Record) -> int:
    """In how many of its two directions an edge goes straight on, out of the hull and some way beyond."""
    level, radius = pyramid.levels[hypothesis.level], length(hypothesis.turn)
    pace, ways = max(2.5 * level.step, radius / 12), 0
    for way in (-1.0, 1.0):
        place, normal, misses, beyond = complex(edgel.place), complex(edgel.normal), 0, 0
        while misses < 3 and beyond < 4:
            place += scaled(1j * normal, way * pace)
            if not in_sight(pyramid, level, place):
                beyond += 4
                break
            n, distance = abreast(pyramid, level, place, normal, 1.5 * level.step, 0.93)
            misses = 0 if n >= 0 else misses + 1
            place += scaled(normal, distance if n >= 0 else 0.0)
            beyond += n >= 0 and depth_at(field, scaled(unplaced(hypothesis, place), 0.97)) == NO_SAY
        ways += beyond >= 4
    return ways


@inlined
def ruled_share(pairs: Records, hypothesis: Record, field: NDArray[np.int8], pyramid: Pyramid) -> float:
    """The share of the matches that lie on straight lines which run on beyond the shape, from an even sample."""
    ways = tried = 0
    for pair in pairs[:: 1 + len(pairs) // limit.RULED_SAMPLES]:
        if pair.miss < limit.EXPLAINED_DISTANCE:
            tried += 2
            if _is_straight(pyramid.edgels, pair.edgel):
                ways += _runs_out(pyramid, hypothesis, field, pyramid.edgels[pair.edgel])
    return ways / max(tried, 1)


@inlined
def explain(pairs: Records, spacing: float, pyramid: Pyramid, level: Record, marks: Marks, is_marking: bool) -> None:
    """Mark the picture's points that lie along the template; or take all those marks off again."""
    edgels, arm = pyramid.edgels, int(spacing / (2 * SPACING * level.step) + 1.3)
    for pair in pairs:
        if pair.miss < limit.EXPLAINED_DISTANCE:
            first, last = max(pair.edgel - arm, edgels[pair.edgel].chain), min(pair.edgel + arm, level.last - 1)
            if is_marking:
                for n in range(first, last + 1):
                    marks[np.uint64(n >> 6)] |= (record_at(edgels, n).chain <= first) << (n & 63)
            else:
                for word in range(first >> 6, (last >> 6) + 1):
                    marks[np.uint64(word)] = 0


@inlined
def _is_marked(marks: Marks, n: int) -> bool:
    return bool(marks[np.uint64(n >> 6)] >> (n & 63) & 1)


@inlined
def _regularity(
    hypothesis: Record, edgels: Records, level: Record, n: int, most: int, explained: int
) -> tuple[float, float]:
    """How nearly point n's chain is its own mirror image, and is the same after a half turn; each from 0 to 1.

    The complex moments of a mirrored figure share an axis, and the odd ones of the other vanish. Both answers are 0
    unless the chain is closed about the pose.
    """
    first = last = n
    while first > max(level.first, n - most) and edgels[first - 1].chain == edgels[n].chain:
        first -= 1
    while last + 1 < min(level.last, n + most) and edgels[last + 1].chain == edgels[n].chain:
        last += 1
    if edgels[first].place != edgels[last].place:
        return 0.0, 0.0
    centre, total = 0j, 1e-9
    for k in range(first, last):
        span = length(edgels[k + 1].place - edgels[k].place)
        centre, total = centre + scaled(edgels[k].place + edgels[k + 1].place, span / 2), total + span
    centre, second, third, skew, fourth, fifth, size = scaled(centre, 1 / total), 0j, 0j, 0j, 0j, 0j, 0.0
    if length(centre - hypothesis.centre) > length(hypothesis.turn):
        return 0.0, 0.0
    for k in range(first, last):
        z, span = (
            scaled(edgels[k].place + edgels[k + 1].place, 0.5) - centre,
            length(edgels[k + 1].place - edgels[k].place),
        )
        square, way = scaled(z * z, span / total), unit(z)
        second, third, skew = second + square, third + square * way, skew + square * way.conjugate()
        fourth, fifth, size = fourth + square * way * way, fifth + square * way * way * way, size + length(square)
    least = math.inf
    for order, moment in ((1, skew), (2, second), (3, third), (4, fourth), (5, fifth)):
        for half_turns in range(order):
            back = cmath.exp(-1j * (math.atan2(moment.imag, moment.real) + half_turns * math.pi) / order)
            odd = abs((skew * back).imag) + abs((second * back**2).imag) + abs((third * back**3).imag)
            least = min(least, odd + abs((fourth * back**4).imag) + abs((fifth * back**5).imag))
    is_one = last - first < 1.5 * explained  # or else it may be two copies that touch
    odd = length(skew) + length(third) + length(fifth) if is_one else math.inf
    # Small moments share an axis by chance.
    moments = length(skew) + length(second) + length(third) + length(fourth) + length(fifth)
    tolerance = min(limit.SYMMETRY_TOLERANCE * size, limit.SYMMETRY_TOLERANCE * (size / 10 + 2 * moments))
    return math.exp(-least / tolerance), math.exp(-((2 * odd / (limit.SYMMETRY_TOLERANCE * size)) ** 2))


@inlined
def measure_edges(
    hypothesis: Record,
    field: NDArray[np.int8],
    pyramid: Pyramid,
    strength: float,
    marks: Marks,
    exact: bool,
    out: Record,
) -> None:
    """Measure the edges in and about a pose that it does not explain, in pixels of length.

    Only for an ``exact`` template does it matter which of them run on.
    """
    level, radius, edgels = pyramid.levels[hypothesis.level], length(hypothesis.turn), pyramid.edgels
    start, stop, stride, count = buckets_about(level, hypothesis.centre, 1.15 * radius)
    rim, far = (1.5 * level.step + abs(hypothesis.offset)) / radius * FIELD_STEPS, int(radius / level.step)
    explained = chain = until = through = longest = spilling = 0
    for bucket in range(start, stop, stride):
        for n in pyramid.members[pyramid.buckets[bucket] : pyramid.buckets[bucket + count]]:
            edgel = edgels[n]
            if _is_marked(marks, n):
                if not exact:
                    continue
                explained += 1
                for way in (-1, 1):
                    other = n + way
                    while (
                        level.first <= other < level.last
                        and edgels[other].chain == edgel.chain
                        and not _is_marked(marks, other)
                        and abs(other - n) <= far
                    ):
                        other += way
                    out.overrun += max(abs(other - n) - 3, 0)
                    if abs(other - n) > longest:
                        longest, spilling = abs(other - n), n
                    if abs(other - n) > 6 and level.first <= n - 6 * way < level.last:
                        out.tangent_exits += dot(edgels[n - 6 * way].normal, edgels[n + 3 * way].normal) > 0.85
                continue
            z, weight = (
                unplaced(hypothesis, edgel.place),
                min(edgel.strength / (limit.STRONG_SHARE * strength), 1.0) ** 2,
            )
            out.edge_density += weight * (dot(z, z) < 1.15**2)
            depth = depth_at(field, z)
            if depth == NO_SAY or weight < 0.1:
                continue
            if exact and (edgel.chain != chain or not until - 2 - far // 6 <= n <= until):
                chain, until = edgel.chain, n + 2 + far // 6
                through = _runs_out(pyramid, hypothesis, field, edgel) if _is_straight(edgels, n) else 0
            if through:
                out.crossings += weight
            elif depth > rim:
                out.inner_edges += weight
            elif depth < -rim:
                out.added_edges += weight
            else:
                out.inner_edges += weight / 2
    if longest > max(6, far // 4):
        out.mirror_symmetry, out.point_symmetry = _regularity(hypothesis, edgels, level, spilling, 24 * far, explained)
    out.edge_density /= math.pi * (1.15 * radius / level.step) ** 2


@inlined
def measure_tones(
    hypothesis: Record, samples: Records, pyramid: Pyramid, ink: float, ground: float, out: Record
) -> None:
    """Compare the tones within the hull."""
    level, radius = pyramid.levels[hypothesis.level], length(hypothesis.turn)
    index = min(max(int(math.log2(radius / SAMPLED_RADIUS) + 0.5), 0), len(pyramid.levels) - 1)
    smooth = pyramid.levels[index]
    rim = (1.5 * level.step + abs(hypothesis.offset) + pyramid.blur) / radius
    count = taught = seen = taught_squares = seen_squares = products = inks = grounds = 0.0
    for start in range(0, len(samples), WIDTH):
        k, is_sample = spaced(start, 1, len(samples))
        sample = record_at(samples, k)
        place = placed(hypothesis, sample.place)
        is_seen = is_sample & in_sight(pyramid, level, place)
        # Tones are taken from about their middle, which keeps the precision of their squares.
        own, tone = (sample.tone - 128) * is_seen, (tone_at(pyramid, smooth, place) - ground) * is_seen
        count, taught, seen, products = (
            count + total(is_seen),
            taught + total(own),
            seen + total(tone),
            products + total(own * tone),
        )
        taught_squares, seen_squares = taught_squares + total(own * own), seen_squares + total(tone * tone)
        is_inked = (tone_at(pyramid, level, place) - ground) * (1 / (ink - ground)) > 0.5
        is_ink, is_ground = is_seen & (sample.depth > rim), is_seen & (sample.depth < -rim)
        inks, grounds = inks + total(is_ink), grounds + total(is_ground)
        out.missing, out.filled = out.missing + total(is_ink & ~is_inked), out.filled + total(is_ground & is_inked)
    out.missing, out.filled = out.missing / (inks + 8), out.filled / (grounds + 8)
    spread = (count * taught_squares - taught**2) * (count * seen_squares - seen**2)
    out.dissimilarity = 1 - hypothesis.polarity * (count * products - taught * seen) / math.sqrt(max(spread, 0.0) + 1)
