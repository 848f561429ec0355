"""Measure a posed template against what lies at its place, and nothing else."""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import helper, inlined, kernel
from shaperecall.edges.detect import Record, Records
from shaperecall.edges.pyramid import SPACING, Pyramid, abreast, buckets_about, in_sight, tone_at
from shaperecall.geometry.plane import dot, length, scaled, unit
from shaperecall.matching import thresholds as limit
from shaperecall.matching.hypotheses import Tables, level_for, placed, posed, stretch_of, unplaced
from shaperecall.matching.refine import crowding
from shaperecall.matching.steps import boldness, correspond
from shaperecall.templates.template import FIELD_STEPS, NO_SAY, SAMPLED_RADIUS, depth_at

# Shares are of the template's visible outline, unless they say otherwise.
FEATURES = (
    "unseen",  # the share of the whole outline that lies beyond the picture
    "unmatched",
    "lopsided",  # the same in the direction that is matched least: parallel edges alone are hatching
    "hidden",  # the share that lies under other ink
    "erased",  # the share whose ink is not there; on a drawing, wires and text only ever add ink
    "outline",  # the share of a part's outer edges that is not matched
    "drift",  # the share that has an edge near it but not on it, as a look-alike has; damage breaks off at once
    "error",  # the root mean square distance of the matches, over the distance that still is one
    "bowed",  # the same of their mean over a stretch of outline: noise cancels there, and another shape does not
    "glides",  # how often a chain leaves the outline without a corner
    "reversed",  # the share that is matched in the other polarity
    "uneven",  # the deviation of the logarithm of the matches' strength, over the taught strength
    "faded",  # the logarithm of how much weaker they are
    "breaks",  # how often the match is interrupted, for each radius of length
    "run",  # the longest unbroken match, in radii
    "length",  # all that is matched, in radii
    "turning",  # the radians that the matched outline turns through
    "blunted",  # the share of the outline's turning that is not matched
    "ruled",  # the share of the matches that lie on straight lines which run on beyond the shape
    "spill",  # how far the matched chains go on unexplained
    "regular",  # how symmetric the longest of those chains is: damage is lopsided, and another shape often is not
    "twofold",  # the same under a half turn, if the template is not: damage makes nothing more symmetric
    "flaws",  # unexplained edges within the ink
    "additions",  # unexplained edges on the ground within the hull
    "crossings",  # those of either sort that run straight on out of the hull
    "crowd",  # edges around it that are as strong as its own, for each pixel
    "missing",  # the share of the ink that looks like ground
    "filled",  # the share of the ground within the hull that looks like ink
    "unlike",  # 1 less the correlation of the taught tones with the picture's
    "chance",  # the share that the edges around it would match in any pose
    "offset",  # the edge offset, over the distance that still is a match
    "stretch",
    "size",  # the radius, over the distance that still is a match
    "rescaled",  # the absolute logarithm of the scale
    "thin",  # the share of the template that is strokes
    "boxed",  # 1 if it was taught from the sort of picture that is searched
    "askew",  # the radians from the nearest right angle
    "inverted",  # 1 if the polarity is not the taught one
    "blur",  # the despeckling blur, in pixels
    "two_tone",  # 1 if the picture has no other
)
MEASURES = np.dtype([(name, np.float64) for name in FEATURES])
_COUNT = len(FEATURES)

_CORRESPONDENCE = np.dtype(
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
        return math.hypot(limit.TEXTURED_STRAY * pixel, 3 * pyramid.jitter)
    pixels = (limit.STRAY * pixel) ** 2 + (limit.TAUGHT_STRAY * radius / template.radius) ** 2
    return math.sqrt(pixels + (2.5 * pyramid.jitter) ** 2 + (limit.STRAY_SHARE * radius) ** 2)


@inlined
def _beyond_border(pyramid: Pyramid, place: complex) -> float:
    """How far a place lies outside the picture; negative within it."""
    near, far = pyramid.near - place, place - pyramid.far
    return max(near.real, near.imag, far.real, far.imag)


@inlined
def _correspondences(
    hypothesis: Record, points: Records, stride: int, pyramid: Pyramid, match: float, out: Records
) -> tuple[int, float]:
    """Store what the picture shows at each point within it. Gives how many there are, and their share of the weight."""
    level, radius = pyramid.levels[hypothesis.level], length(hypothesis.turn)
    count, visible, total = 0, 0.0, 1e-9
    for k in range(0, len(points), stride):
        point, pair = points[k], out[count]
        pair.place, pair.normal = posed(hypothesis, point, 1 / radius)
        pair.point, pair.weight = k, point.weight * point.span * stride
        off_border = abs(_beyond_border(pyramid, pair.place)) > 2 * level.step
        total += pair.weight * (off_border or in_sight(pyramid, level, pair.place))  # a tight crop lacks nothing
        if in_sight(pyramid, level, pair.place):
            reach = limit.DRIFT * match
            pair.edgel, distance, pair.polarity = correspond(
                pyramid, level, point, pair.place, pair.normal, hypothesis.polarity, radius, reach
            )
            pair.distance, pair.miss = distance / match, abs(distance) / match
            count, visible = count + 1, visible + pair.weight
            if pair.miss >= 1:
                pair.weight *= boldness(point, radius, pyramid.blur)
    return count, visible / total


@inlined
def _tones(pair: Record, point: Record, pyramid: Pyramid, level: Record, radius: float) -> tuple[float, float]:
    """The tones just behind and just in front of a point."""
    behind = min(max(point.thickness * radius / 2, level.step), 2 * level.step)
    ahead = min(max(point.gap * radius / 2, level.step), 2 * level.step)
    inside, outside = pair.place - scaled(pair.normal, behind), pair.place + scaled(pair.normal, ahead)
    return tone_at(pyramid, level, inside), tone_at(pyramid, level, outside)


@inlined
def _contrast(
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
    out.uneven = math.sqrt(max(squares / count - (logs / count) ** 2, 0.0))
    out.faded = max(-logs / count, 0.0)
    return ink / toned, ground / toned + 1e-6, math.exp(logs / count)


@inlined
def _outline(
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
    total = matched = bending = run = strength = was = outer = bow = excused = opening = 1e-9
    memory = max(0.12 * radius, 4 * level.step)
    for pair in pairs:
        point, weight = points[pair.point], pair.weight
        hit = pair.miss < 1 and pyramid.edgels[pair.edgel].strength > limit.FAINT * gain * point.strength
        if not hit:
            weight *= min(1.0, max(gain * point.strength / level.faintest - 0.5, 0.2))  # it may be lost in the noise
            inside, outside = _tones(pair, point, pyramid, level, radius)
            hidden = (
                min((inside - ground) / (ink - ground), (outside - ground) / (ink - ground)) > 0.5
                and point.thickness > 0
            )
            out.drift += weight * (1 <= pair.miss < math.inf)
            out.hidden += weight * hidden
            excused, matched_facing = (
                excused + 0.7 * weight * hidden,
                matched_facing + scaled(pair.normal * pair.normal, 0.7 * weight * hidden),
            )
            stroke = pair.place - scaled(
                pair.normal, min(point.thickness * radius / 2, 2 * level.step) + 0.3 * level.step
            )
            inkiest = (inside - ground) / (ink - ground)
            for way in (-0.6 * level.step, 0.6 * level.step):
                inkiest = max(
                    inkiest, (tone_at(pyramid, level, stroke + scaled(pair.normal, way)) - ground) / (ink - ground)
                )
            out.erased += weight * (inkiest < 0.5)
        outer, out.outline = (
            outer + weight * (point.thickness > 0),
            out.outline + weight * (point.thickness > 0 and not hit),
        )
        square = scaled(pair.normal * pair.normal, weight)
        turn = weight * min(point.bend, radius / (4 * level.step))
        total, bending, facing = total + weight, bending + turn, facing + square
        if hit:
            matched, matched_facing = matched + weight, matched_facing + square
            out.error += weight * pair.miss**2
            out.reversed += weight * (pair.polarity != hypothesis.polarity)
            out.turning += turn
            bow += min(weight * radius / memory, 1.0) * (pair.distance - bow)
            out.bowed += weight * bow**2
            strength += weight * pyramid.edgels[pair.edgel].strength
        now = was + min(weight * radius / (3 * level.step), 1.0) * (hit - was)  # a pixel or two is no break
        out.breaks += abs(now - was)
        opening = (
            matched if now > 0.4 and total - matched < 3 * level.step / radius else opening
        )  # a closed outline's last run goes on into its first
        was, run = now, run + weight * hit if now > 0.4 or hit else 0.0
        out.run = max(out.run, run)
    out.run = min(max(out.run, run + opening), matched)
    weakest = scaled(facing, 1 / (length(facing) + 1e-9))
    across = max(total - length(facing), 0.01 * total)
    out.lopsided = min(
        max(
            1 - (matched + excused - dot(matched_facing, weakest)) / across,
            0.8 - (matched + excused - length(matched_facing)) / across,
            0.0,
        ),
        1.0,
    )
    out.unmatched, out.length, out.blunted = 1 - matched / total, matched, max(1 - out.turning / bending, 0.0)
    out.bowed = math.sqrt(out.bowed / matched)
    out.erased, out.outline = out.erased / total, out.outline / outer if outer > 0.3 * total else 1.0
    out.hidden, out.drift, out.reversed = out.hidden / total, out.drift / total, out.reversed / total
    out.error, out.breaks = math.sqrt(out.error / matched), max(out.breaks - 1, 0.0) / max(matched, 1.0)
    return total, strength / matched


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
def _explain(
    pairs: Records, spacing: float, pyramid: Pyramid, level: Record, stamps: NDArray[np.int32], stamp: int
) -> None:
    """Stamp the picture's points that lie along the template."""
    edgels, arm = pyramid.edgels, int(spacing / (2 * SPACING * level.step) + 1.3)
    for pair in pairs:
        if pair.miss < limit.EXPLAINED:
            for n in range(max(pair.edgel - arm, level.first), min(pair.edgel + arm + 1, level.last)):
                if edgels[n].chain == edgels[pair.edgel].chain:
                    stamps[n] = stamp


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
    return math.exp(-least / (limit.REGULAR * size)), math.exp(-odd / (limit.REGULAR * size))


@inlined
def _surroundings(
    hypothesis: Record,
    field: NDArray[np.int8],
    pyramid: Pyramid,
    strength: float,
    stamps: NDArray[np.int32],
    stamp: int,
    out: Record,
) -> None:
    """Measure the edges in and about a pose that it does not explain, in pixels of length."""
    level, radius, edgels = pyramid.levels[hypothesis.level], length(hypothesis.turn), pyramid.edgels
    start, stop, stride, count = buckets_about(level, hypothesis.centre, 1.15 * radius)
    rim, far = (1.5 * level.step + abs(hypothesis.offset)) / radius * FIELD_STEPS, int(radius / level.step)
    explained = ruled = chain = until = through = longest = spilling = 0
    for bucket in range(start, stop, stride):
        for n in pyramid.members[pyramid.buckets[bucket] : pyramid.buckets[bucket + count]]:
            edgel = edgels[n]
            if stamps[n] == stamp:
                explained += 1
                if explained % (1 + far // 2) == 0:
                    ruled, out.ruled = ruled + 1, out.ruled + _runs_out(pyramid, hypothesis, field, edgel) / 2
                for way in (-1, 1):
                    other = n + way
                    while (
                        level.first <= other < level.last
                        and edgels[other].chain == edgel.chain
                        and stamps[other] != stamp
                        and abs(other - n) <= far
                    ):
                        other += way
                    out.spill += max(abs(other - n) - 3, 0)
                    if abs(other - n) > longest:
                        longest, spilling = abs(other - n), n
                    if abs(other - n) > 6 and level.first <= n - 6 * way < level.last:
                        out.glides += dot(edgels[n - 6 * way].normal, edgels[n + 3 * way].normal) > 0.85
                continue
            z, weight = unplaced(hypothesis, edgel.place), min(edgel.strength / (limit.STRONG * strength), 1.0) ** 2
            out.crowd += weight * (dot(z, z) < 1.15**2)
            depth = depth_at(field, z)
            if depth == NO_SAY or weight < 0.1 or _beyond_border(pyramid, edgel.place) > -2.5 * level.step:
                continue
            if edgel.chain != chain or not until - 2 - far // 6 <= n <= until:
                chain, until, through = edgel.chain, n + 2 + far // 6, _runs_out(pyramid, hypothesis, field, edgel)
            if through:
                out.crossings += weight
            elif depth > rim:
                out.flaws += weight
            elif depth < -rim:
                out.additions += weight
            else:
                out.flaws += weight / 2
    out.ruled /= max(ruled, 1)
    if longest > max(6, far // 4):
        out.regular, out.twofold = _regularity(hypothesis, edgels, level, spilling, 24 * far, explained)
    out.crowd /= math.pi * (1.15 * radius / level.step) ** 2


@inlined
def _area(hypothesis: Record, samples: Records, pyramid: Pyramid, ink: float, ground: float, out: Record) -> None:
    """Compare the tones within the hull."""
    level, radius = pyramid.levels[hypothesis.level], length(hypothesis.turn)
    index = min(max(int(math.log2(radius / SAMPLED_RADIUS) + 0.5), 0), len(pyramid.levels) - 1)
    smooth = pyramid.levels[index] if pyramid.levels[index].width else level
    rim = (1.5 * level.step + abs(hypothesis.offset) + pyramid.blur) / radius
    count = taught = seen = taught_squares = seen_squares = products = inks = grounds = 0.0
    for sample in samples:
        place = placed(hypothesis, sample.place)
        if not in_sight(pyramid, level, place):
            continue
        tone = tone_at(pyramid, smooth, place)
        count, taught, seen, products = count + 1, taught + sample.tone, seen + tone, products + sample.tone * tone
        taught_squares, seen_squares = taught_squares + sample.tone**2, seen_squares + tone * tone
        if abs(sample.depth) > rim:
            inked = (tone_at(pyramid, level, place) - ground) / (ink - ground) > 0.5
            inks, grounds = inks + (sample.depth > 0), grounds + (sample.depth < 0)
            out.missing += sample.depth > 0 and not inked
            out.filled += sample.depth < 0 and inked
    out.missing, out.filled = out.missing / (inks + 8), out.filled / (grounds + 8)
    spread = (count * taught_squares - taught**2) * (count * seen_squares - seen**2)
    out.unlike = 1 - hypothesis.polarity * (count * products - taught * seen) / math.sqrt(max(spread, 0.0) + 1)


@helper
def _longest(tables: Tables, pyramid: Pyramid, hypotheses: Records) -> int:
    most = 0
    for each in hypotheses:
        level = level_for(tables.templates[each.template], length(each.turn), pyramid.levels[each.level].step)
        most = max(most, tables.ends[level + 1] - tables.ends[level])
    return most


@kernel
def verify(tables: Tables, pyramid: Pyramid, hypotheses: Records) -> NDArray[np.float64]:
    """A row of `FEATURES` for each hypothesis, whose merit, coverage, clutter and error are filled in.

    One that matches too little of its outline to be anything keeps a merit of 0, and is measured no further.
    """
    table, stamps = np.zeros((len(hypotheses), _COUNT)), np.zeros(len(pyramid.edgels), np.int32)
    named, room = table.view(MEASURES), np.empty(_longest(tables, pyramid, hypotheses) + 1, _CORRESPONDENCE)
    for index in range(len(hypotheses)):
        hypothesis, out = hypotheses[index], named[index, 0]
        template, level, radius = (
            tables.templates[hypothesis.template],
            pyramid.levels[hypothesis.level],
            length(hypothesis.turn),
        )
        own = level_for(template, radius, level.step)
        points, match = (
            tables.points[tables.ends[own] : tables.ends[own + 1]],
            match_distance(template, pyramid, level.step, radius),
        )
        stride = 1 + len(points) // (4 * limit.MOST_POINTS)
        count, visible = _correspondences(hypothesis, points, stride, pyramid, match, room)
        pairs = room[:count]
        ink, ground, gain = _contrast(pairs, points, pyramid, hypothesis, out)
        outline, strength = _outline(pairs, points, pyramid, hypothesis, ink, ground, gain, out)
        hypothesis.coverage, hypothesis.error, hypothesis.merit = (1 - out.unmatched) * visible, out.error * match, 0.0
        out.unseen = max(1 - visible, 0.0)
        out.chance = 1 - math.exp(-crowding(pyramid, hypothesis) * match * 1.5)
        out.size, out.offset, out.stretch = radius / match, abs(hypothesis.offset) / match, stretch_of(hypothesis)
        out.rescaled, out.thin, out.blur = abs(math.log(radius / template.radius)), template.thin, pyramid.blur
        turn = scaled(hypothesis.turn, 1 / radius) ** (4 // math.gcd(4, template.symmetry) * template.symmetry)
        out.askew = abs(math.atan2(turn.imag, turn.real)) / 4 * template.boxed
        as_legend = 1 - 0.6 * template.thin * (not template.boxed)  # a legend is drawn at any size, with any pen
        out.rescaled, out.offset = out.rescaled * as_legend, out.offset * as_legend
        out.two_tone = pyramid.two_tone
        out.inverted, out.boxed = hypothesis.polarity == -template.tone, template.boxed
        if hypothesis.coverage < limit.LEAST_COVERAGE:
            continue
        spacing = stride * SPACING * radius / template.radius * 2 ** ((own - template.first) / 2)
        _explain(pairs, spacing, pyramid, level, stamps, index + 1)
        _surroundings(hypothesis, tables.fields[hypothesis.template], pyramid, strength, stamps, index + 1, out)
        _area(hypothesis, tables.samples[hypothesis.template], pyramid, ink, ground, out)
        out.twofold *= template.symmetry % 2 == 1 and out.spill > 2 * (
            out.flaws + out.crossings
        ) + 0.15 * outline * radius / (SPACING * level.step)
        out.twofold *= 1 - template.thin
        out.additions /= 1 + (out.uneven / limit.BUSY) ** 4
        out.unlike *= 1 - min(3 * out.reversed, 0.7) * template.exact  # its tones then say little
        share = SPACING * level.step / (outline * radius)
        out.spill, out.flaws = out.spill * share, out.flaws * share
        out.additions, out.crossings = out.additions * share, out.crossings * share
        hypothesis.clutter = out.flaws + out.additions + out.crossings
        gone = min(out.unmatched - limit.HIDDEN * out.hidden, limit.MOST_GONE)
        close = (1 - out.unmatched) * (1 - limit.LOOSE * out.error**2)
        hypothesis.merit = outline * radius * max(close - limit.GONE * gone, 0.01)
    return table
