"""One Gauss-Newton step that moves a pose onto the picture's edges, by the distance from point to tangent."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import bare, helper, inlined
from shaperecall.edges.detect import Record, Records
from shaperecall.edges.pyramid import CELL, NEARER, NUMBER_BITS, Pyramid, abreast, cell_at, in_sight, slide
from shaperecall.geometry.plane import cross, dot, length, scaled
from shaperecall.matching import thresholds as limit
from shaperecall.matching.hypotheses import posed
from shaperecall.templates.tiles import SIDE

# How many unknowns a model has: place, angle, size and edge offset; then stretch; then perspective.
RIGID, AFFINE, PROJECTIVE = 5, 7, 9


class Workspace(NamedTuple):
    """Room for the rows of a least-squares problem and its normal equations; a pyramid's tables as flat arrays;
    and room for a tile's tones.
    """

    rows: NDArray[np.float32]
    system: NDArray[np.float64]
    cells: NDArray[np.uint32]
    edgels: NDArray[np.float32]
    tones: NDArray[np.float32]


@helper
def workspace(pyramid: Pyramid, points: int) -> Workspace:
    """Room for a step with this many points."""
    rows, system = np.empty((PROJECTIVE + 1, points + 1), np.float32), np.empty((PROJECTIVE, PROJECTIVE + 1))
    flat = pyramid.cells.reshape(-1), pyramid.edgels.view(np.float32)
    return Workspace(rows, system, flat[0], flat[1], np.empty(SIDE * SIDE, np.float32))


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
def add_row(
    rows: NDArray[np.float32],
    row: int,
    hypothesis: Record,
    z: complex,
    place: complex,
    normal: complex,
    offset: float,
    distance: float,
) -> None:
    """Ask that a template's point z, now at a place, move a distance along a normal. The last three are weighted."""
    outward, n = -dot(normal, place - hypothesis.centre) / length(hypothesis.turn), np.uint64(row)
    rows[0, n], rows[1, n], rows[2, n], rows[3, n] = normal.real, normal.imag, dot(z, normal), cross(z, normal)
    rows[4, n], rows[5, n], rows[6, n] = offset, dot(z.conjugate(), normal), cross(z.conjugate(), normal)
    rows[7, n], rows[8, n], rows[PROJECTIVE, n] = outward * z.real, outward * z.imag, distance


@inlined
def _linearise(
    hypothesis: Record,
    points: Records,
    pyramid: Pyramid,
    reach: float,
    finest: bool,
    needed: float,
    rows: NDArray[np.float32],
) -> int:
    """Store a row for each point that has an edge within reach, and the support. Gives their count.

    The loop has no branch that depends on the picture, so that its look-ups overlap.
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
            support + share,
            spare - weight + share,
        )
        squares, strength = squares + share * distance**2, strength + share * edgel.strength
        if finest:
            root *= weight / (1 + (calm * point.bend) ** 2 * (1.0 if point.thickness else 0.2))
        add_row(rows, int(np.int64(found)), hypothesis, point.place, place, scaled(normal, root), root, root * distance)
        found += np.uint64(root > 0)
        if spare < 0:
            hypothesis.support = 0.0
            return 0
    hypothesis.support, hypothesis.strength = (
        support / max(visible, len(points) * limit.LEAST_VISIBLE),
        strength / (support + 1e-9),
    )
    hypothesis.error = math.sqrt(squares / (support + 1e-9))
    return int(found)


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
) -> None:
    """Measure a pose's support and, if that is as much as ``needed``, take one step.

    The support is the share of the points that have an edge within reach, by Tukey's weight. ``hold`` is how firmly
    the edge offset is held at zero; the finest steps hardly hold it.
    """
    found = _linearise(hypothesis, points, pyramid, reach, hold < 0.05, needed, room.rows)
    if found and hypothesis.support >= needed:
        hold *= hypothesis.support * len(points)
        solve_rows(hypothesis, room, found, unknowns, hold, pyramid.levels[hypothesis.level].step)


@bare
def solve_rows(hypothesis: Record, room: Workspace, found: int, unknowns: int, hold: float, pixel: float) -> None:
    """Move a pose as the first so many rows ask, in the sense of least squares."""
    rows, system = room.rows, room.system
    for i in range(unknowns):
        for j in range(i, unknowns + 1):
            column, total = j if j < unknowns else PROJECTIVE, np.float32(0)
            for k in range(found):
                total += rows[i, np.uint64(k)] * rows[column, np.uint64(k)]
            system[i, column] = total
    _move(hypothesis, system, unknowns, hold, pixel)


@inlined
def _move(hypothesis: Record, system: NDArray[np.float64], unknowns: int, hold: float, pixel: float) -> None:
    """Solve the normal equations, and apply the answer."""
    for i in range(unknowns):
        system[i, i] += 0.05  # holds still what the outline leaves free, such as a disc's angle
    system[4, 4] += hold
    system[4, -1] -= hold * hypothesis.offset
    _solve(system, unknowns)
    hypothesis.centre += complex(system[0, -1], system[1, -1])
    hypothesis.turn += complex(system[2, -1], system[3, -1])
    hypothesis.offset += system[4, -1]
    radius = length(hypothesis.turn)
    if unknowns > RIGID:
        hypothesis.shear += complex(system[5, -1], system[6, -1])
    if unknowns > AFFINE:
        hypothesis.tilt += scaled(complex(system[7, -1], system[8, -1]), 1 / radius)
    if not (abs(hypothesis.offset) < limit.OFFSET * pixel and radius > 1):
        hypothesis.support = 0.0


@bare
def quick_step(
    hypothesis: Record,
    probes: NDArray[np.float32],
    count: int,
    pyramid: Pyramid,
    reach: float,
    hold: float,
    wary: float,
    needed: float,
    room: Workspace,
) -> None:
    """A rigid `step` on the first few of a level's probes, whose rows are x, y, the normal's x and y, and the width.

    The offset is held more firmly by ``wary`` times the square of the support that is lacking.

    Nearly all of the search's look-ups are made here. So it is in single precision, takes a cell's edge point as it is,
    and stores nothing within its loop, which lets the compiler use vector instructions.
    """
    f, level, radius = np.float32, pyramid.levels[hypothesis.level], length(hypothesis.turn)
    cells, edgels, system = room.cells, room.edgels, room.system
    x0, y0, cos, sin = (
        f(hypothesis.centre.real),
        f(hypothesis.centre.imag),
        f(hypothesis.turn.real / radius),
        f(hypothesis.turn.imag / radius),
    )
    size, offset, sign, per_reach = f(radius), f(hypothesis.offset), f(hypothesis.polarity), f(1 / reach)
    margin, scale, columns = 0.75 * level.step, f(1 / (CELL * level.step)), np.int32(level.columns)
    left, top, right, bottom = (
        f(pyramid.near.real + margin),
        f(pyramid.near.imag + margin),
        f(pyramid.far.real - margin),
        f(pyramid.far.imag - margin),
    )
    solid = f((reach + 2 * level.step) / radius if not pyramid.two_tone else 9.0)
    boldly, aside, first = f(radius / (2.5 * pyramid.blur + 1e-6)), f(3 * level.step), np.int32(level.first_cell)
    zero, one, faintest = f(0), f(1), f(0.2 if pyramid.blur else 1)
    visible = strength = aa = ab = ac = ad = ae = ar = bb = bc = bd = be = br = zero
    cc = cd = ce = cr = dd = de = dr = ee = er = zero
    for k in range(count):
        zx, zy = cos * probes[0, k] - sin * probes[1, k], sin * probes[0, k] + cos * probes[1, k]
        a, b, width = cos * probes[2, k] - sin * probes[3, k], sin * probes[2, k] + cos * probes[3, k], probes[4, k]
        x, y = x0 + size * zx + offset * a, y0 + size * zy + offset * b
        weight = min(max(width * boldly - f(0.3), faintest), one)
        weight = weight if (x > left) & (x < right) & (y > top) & (y < bottom) else zero
        cell = np.int32(
            first + np.int32(max(min(y, bottom), zero) * scale) * columns + np.int32(max(min(x, right), zero) * scale)
        )
        upright = abs(a) > abs(b)
        slot = np.int32(4 * cell + ((sign * a if upright else sign * b) < 0) + 2 * (not upright))
        entry, opposite = cells[np.uint64(slot)], cells[np.uint64(slot ^ 1)]
        flips = (np.int32(opposite >> NUMBER_BITS) > np.int32(entry >> NUMBER_BITS) + 4) & (width > solid)
        entry, polarity = opposite if flips else entry, -sign if flips else sign
        at = np.uint64(6 * np.int32(entry & (NEARER - 1)))
        gx, gy, nx, ny = (
            edgels[at] - x,
            edgels[at + np.uint64(1)] - y,
            polarity * edgels[at + np.uint64(2)],
            polarity * edgels[at + np.uint64(3)],
        )
        r = f(0.5) * (gx * (nx + a) + gy * (ny + b))
        abreast = (entry != 0) & (nx * a + ny * b > f(limit.PARALLEL)) & (abs(a * gy - b * gx) < aside + abs(r))
        root = max(one - r * r * per_reach * per_reach, zero)
        e = weight * root * root if abreast else zero
        visible += weight
        strength += e * edgels[at + np.uint64(4)]
        c, d = zx * a + zy * b, zx * b - zy * a
        wa, wb, wc, wd = e * a, e * b, e * c, e * d
        aa, ab, ac, ad, ae, ar = aa + wa * a, ab + wa * b, ac + wa * c, ad + wa * d, ae + wa, ar + wa * r
        bb, bc, bd, be, br = bb + wb * b, bc + wb * c, bd + wb * d, be + wb, br + wb * r
        cc, cd, ce, cr = cc + wc * c, cd + wc * d, ce + wc, cr + wc * r
        dd, de, dr, ee, er = dd + wd * d, de + wd, dr + wd * r, ee + e, er + e * r
    hypothesis.support, hypothesis.strength = (
        ee / max(float(visible), count * limit.LEAST_VISIBLE),
        strength / (ee + 1e-9),
    )
    if hypothesis.support < needed:
        return
    system[0, 0], system[0, 1], system[0, 2], system[0, 3], system[0, 4], system[0, -1] = aa, ab, ac, ad, ae, ar
    system[1, 1], system[1, 2], system[1, 3], system[1, 4], system[1, -1] = bb, bc, bd, be, br
    system[2, 2], system[2, 3], system[2, 4], system[2, -1] = cc, cd, ce, cr
    system[3, 3], system[3, 4], system[3, -1], system[4, 4], system[4, -1] = dd, de, dr, ee, er
    before = hypothesis.turn
    hold += wary * (1 - hypothesis.support) ** 2
    _move(hypothesis, system, RIGID, hold * float(ee), level.step)
    hypothesis.turn = before + (hypothesis.turn - before) * complex(cos, sin)  # the arms were turned already
