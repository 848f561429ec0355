"""Move poses onto the picture's edges, coarse to fine, by Gauss-Newton on the distance from point to tangent."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import bare, helper, inlined, kernel
from shaperecall.edges.detect import Record, Records
from shaperecall.edges.pyramid import NEARER, Pyramid, abreast, cell_at, density, in_sight, slide
from shaperecall.geometry.plane import cross, dot, length, scaled
from shaperecall.matching import thresholds as limit
from shaperecall.matching.hypotheses import Tables, allowed, is_new, level_for, posed, stretch_of

# How many unknowns a model has: place, angle, size and edge offset; then stretch; then perspective.
RIGID, AFFINE, PROJECTIVE = 5, 7, 9


class Freedom(NamedTuple):
    """How far a copy may be from rigid: its greatest stretch, and the unknowns of the widest model."""

    stretch: float
    unknowns: int


class Workspace(NamedTuple):
    """Room for the weighted rows of a least-squares problem, and for its normal equations."""

    rows: NDArray[np.float32]
    system: NDArray[np.float64]


@helper
def workspace(points: int) -> Workspace:
    """Room for a step with this many points."""
    return Workspace(np.empty((PROJECTIVE + 1, points + 1), np.float32), np.empty((PROJECTIVE, PROJECTIVE + 1)))


@inlined
def boldness(point: Record, radius: float, blur: float) -> float:
    """How surely a point shows at this size: a part or gap that is thinner than the despeckling blur may melt away."""
    return float(min(1.0, max(0.2, min(point.thickness, point.gap) * radius / (2.5 * blur) - 0.3))) if blur else 1.0


@inlined
def correspond(
    pyramid: Pyramid,
    level: Record,
    point: Record,
    place: complex,
    normal: complex,
    polarity: int,
    radius: float,
    reach: float,
) -> tuple[int, float, int]:
    """The edge point that matches a posed point, or -1; how far outside it lies; and its polarity.

    The outline of a solid shape may change its polarity where the ground does, unless the picture has only two tones.
    """
    n, distance = abreast(pyramid, level, place, scaled(normal, polarity), reach, limit.PARALLEL)
    if n < 0 and not pyramid.two_tone and min(point.thickness, point.gap) * radius > reach + 2 * level.step:
        polarity = -polarity
        n, distance = abreast(pyramid, level, place, scaled(normal, polarity), reach, limit.PARALLEL)
    return n, distance * polarity, polarity


@inlined
def _solve(system: NDArray[np.float64], size: int) -> None:
    """Solve symmetric equations, of which the upper half is given; the last column becomes the answer."""
    for row in range(size):
        for below in range(row + 1, size):
            factor = system[row, below] / system[row, row]
            for column in range(below, size):
                system[below, column] -= factor * system[row, column]
            system[below, -1] -= factor * system[row, -1]
    for row in range(size - 1, -1, -1):
        for column in range(row + 1, size):
            system[row, -1] -= system[row, column] * system[column, -1]
        system[row, -1] /= system[row, row]


@inlined
def _linearise(
    hypothesis: Record,
    points: Records,
    pyramid: Pyramid,
    reach: float,
    unknowns: int,
    finest: bool,
    needed: float,
    rows: NDArray[np.float32],
) -> tuple[int, float]:
    """Store a row for each point that has an edge within reach, and the support. Gives their count and misfit.

    This is the search's inner loop. It has no branch that depends on the picture, so that its look-ups overlap.
    """
    level, radius, edgels = pyramid.levels[hypothesis.level], length(hypothesis.turn), pyramid.edgels
    inverse, per_reach, sign = 1 / radius, 1 / reach, np.float64(hypothesis.polarity)
    solid = (reach + 2 * level.step) * inverse if not pyramid.two_tone else math.inf
    calm = finest * limit.ROUNDED * level.step * inverse  # blur pulls an edge towards the inside of a bend
    visible = support = squares = strength = 0.0
    found, spare = np.uint64(0), (1 - needed) * len(points) + 0.5
    for point in points:
        place, normal = posed(hypothesis, point, inverse)
        if not in_sight(pyramid, level, place):
            continue
        cell, slot = cell_at(level, place, scaled(normal, sign))
        entry, opposite = (
            np.int64(pyramid.cells[np.uint64(cell), np.uint64(slot)]),
            np.int64(pyramid.cells[np.uint64(cell), np.uint64(slot ^ 1)]),
        )
        flips = (opposite > entry + 4 * NEARER) & (min(point.thickness, point.gap) > solid)
        entry += (opposite - entry) * flips
        edgel, polarity = edgels[np.uint64(slide(edgels, level, entry, place))], sign * (1 - 2 * flips)
        gap, theirs = edgel.place - place, scaled(edgel.normal, polarity)
        distance = 0.5 * dot(gap, theirs + normal)
        abreast = (
            (entry > 0)
            & (dot(theirs, normal) > limit.PARALLEL)
            & (abs(cross(normal, gap)) < 1.5 * level.step + abs(distance))
        )
        root, weight = (
            max(1 - (distance * per_reach) ** 2, 0.0) * abreast,
            point.weight * boldness(point, radius, pyramid.blur),
        )
        share = weight * root * root
        visible, support, spare = (
            visible + weight,
            support + share * (1 - (1 - limit.REVERSED) * flips),
            spare - weight + share,
        )
        squares, strength = squares + share * distance**2, strength + share * edgel.strength
        if finest:
            root *= math.sqrt(weight) / (1 + (calm * point.bend) ** 2)
        z, normal = point.place, scaled(normal, root)
        rows[0, found], rows[1, found], rows[2, found], rows[3, found] = (
            normal.real,
            normal.imag,
            dot(z, normal),
            cross(z, normal),
        )
        rows[4, found], rows[PROJECTIVE, found] = root, root * distance
        if unknowns > RIGID:
            outward = -dot(normal, place - hypothesis.centre) * inverse
            rows[5, found], rows[6, found] = dot(z.conjugate(), normal), cross(z.conjugate(), normal)
            rows[7, found], rows[8, found] = outward * z.real, outward * z.imag
        found += np.uint64(root > 0)
        if spare < 0:
            hypothesis.support = 0.0
            return 0, math.inf
    hypothesis.support, hypothesis.strength = (
        support / max(visible, len(points) * limit.LEAST_VISIBLE),
        strength / (support + 1e-9),
    )
    return int(found), squares / (support + 1e-9)


@bare
def step(
    hypothesis: Record,
    points: Records,
    pyramid: Pyramid,
    reach: float,
    unknowns: int,
    hold: float,
    needed: float,
    room: Workspace,
) -> float:
    """Measure a pose's support and, if that is as much as ``needed``, take one step. Gives the mean squared distance.

    The support is the share of the points that have an edge within reach, by Tukey's weight. ``hold`` is how firmly
    the edge offset is held at zero; the finest steps hardly hold it.
    """
    level, radius, (rows, system) = pyramid.levels[hypothesis.level], length(hypothesis.turn), room
    found, misfit = _linearise(hypothesis, points, pyramid, reach, unknowns, hold < 0.05, needed, rows)
    if hypothesis.support < needed or not found:
        return math.inf
    support = hypothesis.support * len(points)
    for i in range(unknowns):
        for j in range(i, unknowns + 1):
            column, total = j if j < unknowns else PROJECTIVE, np.float32(0)
            for k in range(found):
                total += rows[i, np.uint64(k)] * rows[column, np.uint64(k)]
            system[i, column] = total
        system[i, i] += 0.05  # holds still what the outline leaves free, such as a disc's angle
    system[4, 4] += hold * support
    system[4, -1] -= hold * support * hypothesis.offset
    _solve(system, unknowns)
    hypothesis.centre += complex(system[0, -1], system[1, -1])
    hypothesis.turn += complex(system[2, -1], system[3, -1])
    hypothesis.offset += system[4, -1]
    if unknowns > RIGID:
        hypothesis.shear += complex(system[5, -1], system[6, -1])
    if unknowns > AFFINE:
        hypothesis.tilt += scaled(complex(system[7, -1], system[8, -1]), 1 / radius)
    if not (
        abs(hypothesis.offset) < limit.OFFSET * level.step + limit.OFFSET_SHARE * radius and length(hypothesis.turn) > 1
    ):
        hypothesis.support = 0.0
    return misfit


@inlined
def crowding(pyramid: Pyramid, hypothesis: Record) -> float:
    """How many edges a probe meets by chance around a pose, for each of the picture's pixels of reach."""
    level = pyramid.levels[hypothesis.level]
    return (
        limit.CHANCE
        * (1 if pyramid.two_tone else 1.5)
        * density(pyramid, level, hypothesis.centre, length(hypothesis.turn))
        / level.step
    )


@inlined
def _needed(share: float, template: Record, radius: float, chances: float, least: float) -> float:
    """The support that a pose needs: this share of what chance leaves, and more if that makes a short length.

    ``least`` is the length, in pixels, of a match that is to be beaten.
    """
    outline = template.outline * radius
    share = max(share, min(limit.TELLING / outline, limit.WHOLE) * template.exact, least / outline)
    return 1 - (1 - share) / (1 + chances * (1 if template.exact else 0.5))


@bare
def _screen(
    tables: Tables,
    pyramid: Pyramid,
    stages: NDArray[np.float64],
    least: float,
    seen: NDArray[np.int64],
    hypothesis: Record,
    room: Workspace,
) -> bool:
    template, pixel, radius = (
        tables.templates[hypothesis.template],
        pyramid.levels[hypothesis.level].step,
        length(hypothesis.turn),
    )
    if least > template.outline * radius or not is_new(hypothesis, template, limit.GRAIN, seen[0]):
        return False
    probes, crowd = tables.probes[level_for(template, radius, pixel)], crowding(pyramid, hypothesis)
    for stage in range(len(stages)):
        count, share, hold, needed = stages[stage, 0], stages[stage, 1], stages[stage, 2], stages[stage, 3]
        reach, slack = max(share * radius, (1 + 12 * share) * pixel + 2 * pyramid.jitter), 0.9 if stage else 0.75
        needed = max(_needed(needed, template, radius / slack, crowd * min(reach, 4 * pixel), least), 0.0)
        step(hypothesis, probes[: int(count)], pyramid, reach, RIGID, hold, needed, room)
        if hypothesis.support < needed:
            return False
    return allowed(template, hypothesis.turn, 0.08) and is_new(hypothesis, template, limit.GRAIN / 2, seen[1])


@kernel
def screen(
    tables: Tables,
    pyramid: Pyramid,
    stages: NDArray[np.float64],
    least: float,
    seen: NDArray[np.int64],
    proposals: Records,
) -> Records:
    """The proposals that were not seen before and last through some stages of rigid steps, at their better poses."""
    kept, total, room = np.empty(len(proposals), proposals.dtype), 0, workspace(tables.probes.shape[1])
    for index in range(len(proposals)):
        kept[total] = proposals[index]
        total += _screen(tables, pyramid, stages, least, seen, kept[total], room)
    return kept[:total]


@inlined
def can_descend(hypothesis: Record, template: Record, pyramid: Pyramid, largest: float) -> bool:
    """Whether the next finer level holds detail that was taught, above its noise, at no more than this radius."""
    finer, radius = pyramid.levels[max(hypothesis.level - 1, 0)], length(hypothesis.turn)
    useful = radius <= min(largest, limit.ENLARGED * template.radius) * finer.step
    return bool(hypothesis.level > 0 and useful and hypothesis.strength > limit.CLEAR * finer.faintest)


@inlined
def _unknowns(hypothesis: Record, freedom: Freedom) -> int:
    return freedom.unknowns if hypothesis.shear != 0 else RIGID


@inlined
def _nudge(work: Records, probes: Records, pyramid: Pyramid, reach: float, room: Workspace) -> None:
    """Try a few small turns. A coarser level does not show a gear's teeth, and so leaves its angle free."""
    hypothesis, trial, start = work[0], work[1], work[0].turn
    for turns in (-2.8, -1.4, 1.4, 2.8):
        work[1] = hypothesis
        trial.turn = start * complex(1, turns * reach / length(start))
        step(trial, probes, pyramid, 1.7 * reach, RIGID, 0.06, hypothesis.support + 0.1, room)
        if trial.support > hypothesis.support + 0.1:
            work[0] = trial


@inlined
def _stretch(
    work: Records, probes: Records, pyramid: Pyramid, freedom: Freedom, reach: float, widely: float, out: Records, room: Workspace
) -> None:
    """Let a copy of a pose stretch, and store it if that wins clearly more support. ``widely`` is that at a long reach."""
    work[1] = work[0]
    trial, wanted = work[1], work[0].support + limit.STRETCH_GAIN * (1 - work[0].support) + 0.02
    for widen, support in ((3.0, widely), (2.5, widely + 0.05), (1.7, wanted - 0.03), (1.0, wanted)):
        step(trial, probes, pyramid, widen * reach, freedom.unknowns, 0.06, support, room)
        if trial.support < support:
            return
    if stretch_of(trial) < freedom.stretch + 0.03:
        out[0] = trial


@inlined
def _retreat(work: Records, template: Record, coarser: float, seen: NDArray[np.int64]) -> bool:
    """Go back a level, if a textured pose fitted well there: a smooth picture has no finer edges to match."""
    work[0] = work[2]
    return bool(not template.exact and coarser > limit.NEARLY and is_new(work[0], template, limit.GRAIN / 4, seen[2]))


@bare
def _descend(
    tables: Tables,
    pyramid: Pyramid,
    freedom: Freedom,
    least: float,
    seen: NDArray[np.int64],
    work: Records,
    stretched: Records,
    room: Workspace,
) -> bool:
    """Follow the first of some hypotheses; the next two are room for trials. A stretched rival of it may be stored."""
    hypothesis = work[0]
    template, tries, coarser = tables.templates[hypothesis.template], 2, 0.0
    largest = limit.JUDGED_RADIUS if template.exact else limit.JUDGED_RADIUS_TEXTURED
    while True:
        pixel, radius = pyramid.levels[hypothesis.level].step, length(hypothesis.turn)
        probes = tables.probes[level_for(template, radius, pixel)]
        reach = limit.REACH * pixel + 2 * pyramid.jitter + 0.008 * radius
        needed = _needed(limit.LEAST_SUPPORT, template, radius, crowding(pyramid, hypothesis) * reach, 0.8 * least)
        step(hypothesis, probes, pyramid, 1.7 * reach, _unknowns(hypothesis, freedom), 0.06, needed, room)
        if coarser > limit.WELL and hypothesis.support < limit.WELL - 0.1:
            _nudge(work, probes, pyramid, reach, room)
        widely = hypothesis.support
        if widely < needed:
            return _retreat(work, template, coarser, seen)
        step(hypothesis, probes, pyramid, reach, _unknowns(hypothesis, freedom), 0.06, 0.8 * needed, room)
        # Edges that are near but not on the outline may be those of a stretched copy.
        is_near = widely > max(limit.NEARLY, hypothesis.support + 0.04)
        if freedom.stretch and tries and hypothesis.shear == 0 and stretched[0].support == 0 and is_near:
            tries -= 1
            _stretch(work, probes, pyramid, freedom, reach, widely, stretched, room)
        if hypothesis.support < needed:
            return _retreat(work, template, coarser, seen)
        if not can_descend(hypothesis, template, pyramid, largest):
            break
        work[2] = hypothesis
        hypothesis.level, coarser = hypothesis.level - 1, hypothesis.support
        if not is_new(hypothesis, template, limit.GRAIN / 2, seen[1]):
            return False
    within = allowed(template, hypothesis.turn, 0.03) and stretch_of(hypothesis) < freedom.stretch + 0.01
    return within and is_new(hypothesis, template, limit.GRAIN / 4, seen[2])


@kernel
def descend(
    tables: Tables, pyramid: Pyramid, freedom: Freedom, least: float, seen: NDArray[np.int64], screened: Records
) -> Records:
    """Follow poses down the pyramid to the level at which they are judged; stretched too, where that helps clearly."""
    kept, total = np.empty(2 * len(screened) + 2, screened.dtype), 0
    stretched, room = np.empty(1, screened.dtype), workspace(tables.probes.shape[1])
    for index in range(len(screened)):
        kept[total], stretched[0].support = screened[index], 0.0
        total += _descend(tables, pyramid, freedom, least, seen, kept[total:], stretched, room)
        if stretched[0].support:
            kept[total] = stretched[0]
            total += _descend(tables, pyramid, freedom, least, seen, kept[total:], stretched, room)
    return kept[:total]


@kernel
def polish(tables: Tables, pyramid: Pyramid, freedom: Freedom, hits: Records) -> Records:
    """Poses as exact as all their points make them, at the finest useful level; rigid wherever that fits as well."""
    exact, room = np.empty(len(hits) + 2, hits.dtype), workspace(limit.MOST_POINTS)
    for index in range(len(hits)):
        exact[index] = hits[index]
        hit, loose, before = exact[index], exact[index + 1], exact[index + 2]
        template, radius = tables.templates[hit.template], length(hit.turn)
        while True:
            pixel = pyramid.levels[hit.level].step
            level = level_for(template, radius, pixel)
            if not can_descend(hit, template, pyramid, math.inf):
                break
            exact[index + 2] = hit
            hit.level -= 1
            probes = tables.probes[level_for(template, radius, pixel / 2)]
            for widen in (0.9, 0.6):
                step(hit, probes, pyramid, widen * limit.REACH * pixel, _unknowns(hit, freedom), 0.06, 0.0, room)
            if hit.support < limit.LEAST_SUPPORT:  # its fine detail is not the taught one's
                exact[index] = before
                break
        every = tables.points[tables.ends[level] : tables.ends[level + 1]]
        points = every if len(every) <= limit.MOST_POINTS else every[:: len(every) // limit.MOST_POINTS + 1].copy()
        reach = limit.REACH * pixel + 2 * pyramid.jitter
        exact[index + 1] = hit
        hit.shear = hit.tilt = 0
        for _ in range(2):
            rigid = step(hit, points, pyramid, reach * (1 + 2 * (loose.shear != 0 and _ == 0)), RIGID, 0.01, 0.0, room)
        if freedom.stretch and (loose.shear != 0 or rigid > (limit.SNUG * pixel) ** 2):
            for _ in range(3 if freedom.unknowns == AFFINE else 5):
                step(loose, points, pyramid, reach, freedom.unknowns, 0.01, 0.0, room)
            moved = length(loose.shear) + length(loose.tilt) * radius
            better = loose.support - hit.support > limit.STRETCH_GAIN_EXACT * (1 - hit.support)
            if better and moved > limit.SNUG * pixel and stretch_of(loose) <= freedom.stretch + 0.01:
                exact[index] = loose
        hit.level = hits[index].level
    return exact[: len(hits)]
