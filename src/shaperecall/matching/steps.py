"""One Gauss-Newton step that moves a pose onto the picture's edges, by the distance from point to tangent."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import bare, helper, inlined
from shaperecall.edges.detect import Record, Records
from shaperecall.edges.grid import entry_at, entry_either_way, number_of
from shaperecall.edges.pyramid import Pyramid, abreast, in_sight, slide
from shaperecall.geometry.plane import cross, dot, length, scaled
from shaperecall.lanes import WIDTH, Lanes, load, take, total, where
from shaperecall.matching import thresholds as limit
from shaperecall.matching.hypotheses import posed
from shaperecall.templates.points import PROBES
from shaperecall.templates.tiles import SIDE

# How many unknowns a model has: place, angle, size and edge offset; then stretch; then perspective.
RIGID, AFFINE, PROJECTIVE = 5, 7, 9


class Workspace(NamedTuple):
    """Room for the rows of a least-squares problem and its normal equations; a pyramid's edge points as a flat array;
    and room for a tile's tones.
    """

    rows: NDArray[np.float32]
    system: NDArray[np.float64]
    edgels: NDArray[np.float32]
    tones: NDArray[np.float32]


@helper
def workspace(pyramid: Pyramid, points: int) -> Workspace:
    """Room for a step with this many points."""
    rows, system = np.empty((PROJECTIVE + 1, points + 1), np.float32), np.empty((PROJECTIVE, PROJECTIVE + 1))
    return Workspace(rows, system, pyramid.edgels.view(np.float32), np.empty(SIDE * SIDE, np.float32))


@inlined
def boldness(width: Lanes, radius: float, blur: float) -> Lanes:
    """How surely a part or gap of this width in radii shows: one that is thinner than the despeckling blur may melt."""
    return min(max(width * (radius / (2.5 * blur + 1e-6)) - 0.3, 0.2 if blur else 1.0), 1.0)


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
    grid, inverse, per_reach, sign = pyramid.grid, 1 / radius, 1 / reach, np.float64(hypothesis.polarity)
    solid = (reach + 2 * level.step) * inverse if not pyramid.two_tone else math.inf
    calm = finest * limit.ROUNDED * level.step * inverse  # blur pulls an edge towards the inside of a bend
    visible = support = squares = strength = 0.0
    found, spare = np.uint64(0), (1 - needed) * len(points) + 0.5
    for point in points:
        place, normal = posed(hypothesis, point, inverse)
        if not in_sight(pyramid, level, place):
            continue
        may_flip = min(point.thickness, point.gap) > solid
        entry, flips = entry_either_way(
            grid, level, place.real, place.imag, sign * normal.real, sign * normal.imag, may_flip
        )
        edgel, polarity = edgels[np.uint64(slide(edgels, level, number_of(grid, entry), place))], sign * (1 - 2 * flips)
        gap, theirs = edgel.place - place, scaled(edgel.normal, polarity)
        distance = 0.5 * dot(gap, theirs + normal)
        abreast = (
            (entry > 0)
            & (dot(theirs, normal) > limit.PARALLEL)
            & (abs(cross(normal, gap)) < 1.5 * level.step + abs(distance))
        )
        root, weight = (
            max(1 - (distance * per_reach) ** 2, 0.0) * abreast,
            point.weight * boldness(min(point.thickness, point.gap), radius, pyramid.blur),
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
            column, product = j if j < unknowns else PROJECTIVE, np.float32(0)
            for k in range(found):
                product += rows[i, np.uint64(k)] * rows[column, np.uint64(k)]
            system[i, column] = product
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


@inlined
def _store(equation: NDArray[np.float64], first: int, sums: tuple[float, ...]) -> None:
    """Store the factors of an equation from its diagonal on, and then its right side."""
    for n in range(len(sums) - 1):
        equation[first + n] = sums[n]
    equation[-1] = sums[-1]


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

    Nearly all of the search's look-ups are made here. So it works in lanes, and takes the grid's edge points as they are.
    """
    level, radius, grid, system = pyramid.levels[hypothesis.level], length(hypothesis.turn), pyramid.grid, room.system
    cos, sin, sign = hypothesis.turn.real / radius, hypothesis.turn.imag / radius, hypothesis.polarity
    near, far = pyramid.near + 0.75 * level.step * (1 + 1j), pyramid.far - 0.75 * level.step * (1 + 1j)
    solid, fewest = (reach + 2 * level.step) / radius, count * limit.LEAST_VISIBLE
    visible = strength = aa = ab = ac = ad = ae = ar = bb = bc = bd = be = br = where(load(probes, 0) > 0, 0.0, 0.0)
    cc = cd = ce = cr = dd = de = dr = ee = er = visible
    for k in range(0, count, WIDTH):
        u, v, width = load(probes, k), load(probes, PROBES + k), load(probes, 4 * PROBES + k)
        zx, zy = cos * u - sin * v, sin * u + cos * v
        u, v = load(probes, 2 * PROBES + k), load(probes, 3 * PROBES + k)
        a, b = cos * u - sin * v, sin * u + cos * v
        x = hypothesis.centre.real + radius * zx + hypothesis.offset * a
        y = hypothesis.centre.imag + radius * zy + hypothesis.offset * b
        is_seen = (x > near.real) & (x < far.real) & (y > near.imag) & (y < far.imag)
        weight = where(is_seen, boldness(width, radius, pyramid.blur), 0.0)
        x, y = where(is_seen, x, 0.0), where(is_seen, y, 0.0)
        if pyramid.two_tone:
            entry, flips = entry_at(grid, level, x, y, sign * a, sign * b), width < 0
        else:
            entry, flips = entry_either_way(grid, level, x, y, sign * a, sign * b, width > solid)
        visible, weight = visible + weight, where(entry > 0, weight, 0.0)
        if count == WIDTH and total(weight) < needed * max(
            total(visible), fewest
        ):  # and the points need not be fetched
            hypothesis.support = 0.0
            return
        at, polarity = 6 * number_of(grid, entry), where(flips, -1.0, 1.0) * sign
        gx, gy, nx, ny = take(room.edgels, at, 4)
        gx, gy, nx, ny = gx - x, gy - y, polarity * nx, polarity * ny
        r = 0.5 * (gx * (nx + a) + gy * (ny + b))
        is_abreast = (nx * a + ny * b > limit.PARALLEL) & (abs(a * gy - b * gx) < 3 * level.step + abs(r))
        root = max(1 - r * r * (1 / reach**2), 0.0)
        e = where(is_abreast, weight * root * root, 0.0)
        if count > WIDTH:
            strength += e * take(room.edgels, at + 4, 1)[0]
        c, d = zx * a + zy * b, zx * b - zy * a
        wa, wb, wc, wd = e * a, e * b, e * c, e * d
        aa, ab, ac, ad, ae, ar = aa + wa * a, ab + wa * b, ac + wa * c, ad + wa * d, ae + wa, ar + wa * r
        bb, bc, bd, be, br = bb + wb * b, bc + wb * c, bd + wb * d, be + wb, br + wb * r
        cc, cd, ce, cr = cc + wc * c, cd + wc * d, ce + wc, cr + wc * r
        dd, de, dr, ee, er = dd + wd * d, de + wd, dr + wd * r, ee + e, er + e * r
    matched = total(ee)
    hypothesis.support = matched / max(total(visible), fewest)
    hypothesis.strength = total(strength) / (matched + 1e-9)
    if hypothesis.support < needed:
        return
    _store(system[0], 0, (total(aa), total(ab), total(ac), total(ad), total(ae), total(ar)))
    _store(system[1], 1, (total(bb), total(bc), total(bd), total(be), total(br)))
    _store(system[2], 2, (total(cc), total(cd), total(ce), total(cr)))
    _store(system[3], 3, (total(dd), total(de), total(dr)))
    _store(system[4], 4, (matched, total(er)))
    before = hypothesis.turn
    hold += wary * (1 - hypothesis.support) ** 2
    _move(hypothesis, system, RIGID, hold * matched, level.step)
    hypothesis.turn = before + (hypothesis.turn - before) * complex(cos, sin)  # the arms were turned already
