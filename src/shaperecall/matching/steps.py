"""One Gauss-Newton step that moves a pose onto the picture's edges, by the distance from point to tangent."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import bare, helper, inlined
from shaperecall.edges.detect import EDGEL, Record, Records
from shaperecall.edges.grid import CELL, entry_at, entry_either_way, number_of
from shaperecall.edges.pyramid import Pyramid, abreast, in_sight, slide
from shaperecall.geometry.plane import cross, dot, length, scaled
from shaperecall.lanes import WIDTH, Lanes, bits_of, load, put, record_at, spaced, take, total, where, zeros
from shaperecall.matching import thresholds as limit
from shaperecall.matching.hypotheses import posed
from shaperecall.templates.points import PROBES
from shaperecall.templates.tiles import SIDE

# How many unknowns a model has: place, angle, size and edge offset; then stretch; then perspective.
RIGID, AFFINE, PROJECTIVE = 5, 7, 9
_EDGEL_FLOATS = EDGEL.itemsize // 4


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
    rows, system = np.empty((PROJECTIVE + 1, points + WIDTH), np.float32), np.empty((PROJECTIVE, PROJECTIVE + 1))
    return Workspace(rows, system, pyramid.edgels.view(np.float32), np.empty(SIDE * SIDE, np.float32))


@inlined
def visibility(width: Lanes, radius: float, blur: float) -> Lanes:
    """How surely a part or gap of this width in radii shows: one that is thinner than the despeckling blur may melt."""
    return min(max(width * (radius / (2.5 * blur + 1e-6)) - 0.3, 0.2 if blur else 1.0), 1.0)


@inlined
def correspond(
    pyramid: Pyramid, level: Record, hypothesis: Record, point: Record, place: Lanes, normal: Lanes, reach: float
) -> tuple[Lanes, Lanes, Lanes]:
    """For lanes of posed points: the edge point that matches, or -1; how far outside it lies; and its polarity.

    The outline of a solid shape may change its polarity where the ground does, unless the picture has only two tones.
    """
    sign = hypothesis.polarity
    n, distance = abreast(pyramid, level, place, scaled(normal, sign), reach, limit.LEAST_COSINE)
    flips = (n < 0) & (not pyramid.two_tone)
    if bits_of(flips):
        flips &= min(point.thickness, point.gap) * length(hypothesis.turn) > reach + 2 * level.step
    if bits_of(flips):
        other, beyond = abreast(pyramid, level, place, scaled(normal, -sign), reach, limit.LEAST_COSINE)
        n, distance = where(flips, other, n), where(flips, beyond, distance)
    polarity = where(flips, -sign, sign)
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
    z: Lanes,
    place: Lanes,
    normal: Lanes,
    offset: Lanes,
    distance: Lanes,
) -> None:
    """Ask that a template's point z, now at a place, move a distance along a normal. The last three are weighted."""
    outward, mirrored = dot(normal, place - hypothesis.centre) * (-1 / length(hypothesis.turn)), z.conjugate()
    rigid = normal.real, normal.imag, dot(z, normal), cross(z, normal), offset
    factors = (*rigid, dot(mirrored, normal), cross(mirrored, normal), outward * z.real, outward * z.imag, distance)
    for n in range(len(factors)):
        put(rows, n * rows.shape[1] + row, factors[n])


@inlined
def _linearise(
    hypothesis: Record,
    points: Records,
    pyramid: Pyramid,
    reach: float,
    finest: bool,
    needed: float,
    rows: NDArray[np.float32],
) -> bool:
    """Store the support, and a row for each point: of zeros, if no edge is in reach. Says whether to go on."""
    level, radius, edgels = pyramid.levels[hypothesis.level], length(hypothesis.turn), pyramid.edgels
    grid, sign = pyramid.grid, hypothesis.polarity
    solid = (reach + 2 * level.step) / radius if not pyramid.two_tone else math.inf
    calm = limit.ROUNDED_RADIUS * level.step / radius  # blur pulls an edge towards the inside of a bend
    visible = support = squares = strength = 0.0
    for start in range(0, len(points), WIDTH):
        k, is_point = spaced(start, 1, len(points))
        point = record_at(points, k)
        (place, normal), width = posed(hypothesis, point, 1 / radius), min(point.thickness, point.gap)
        is_seen = is_point & in_sight(pyramid, level, place)
        place, way = where(is_seen, place, 0j), scaled(normal, sign)
        entry, _, flips = entry_either_way(grid, level, place.real, place.imag, way.real, way.imag, width > solid)
        edgel = record_at(edgels, slide(edgels, level, number_of(grid, entry), place))
        gap, theirs = edgel.place - place, scaled(edgel.normal, where(flips, -sign, sign))
        distance = 0.5 * dot(gap, theirs + normal)
        is_abreast = is_seen & (entry > 0) & (dot(theirs, normal) > limit.LEAST_COSINE)
        is_abreast &= abs(cross(normal, gap)) < 1.5 * level.step + abs(distance)
        root = where(is_abreast, max(1 - distance * distance * (1 / reach**2), 0.0), 0.0)
        weight = where(is_seen, point.weight * visibility(width, radius, pyramid.blur), 0.0)
        share = weight * root * root
        visible, support = visible + total(weight), support + total(share)
        if visible - support > (1 - needed) * len(points) + 0.5:
            hypothesis.support = 0.0
            return False
        squares, strength = squares + total(share * distance * distance), strength + total(share * edgel.strength)
        if finest:
            root *= weight / (1 + calm**2 * point.bend * point.bend * where(point.thickness > 0, 1.0, 0.2))
        add_row(rows, start, hypothesis, point.place, place, scaled(normal, root), root, root * distance)
    hypothesis.support = support / max(visible, len(points) * limit.LEAST_VISIBLE)
    hypothesis.strength, hypothesis.error = strength / (support + 1e-9), math.sqrt(squares / (support + 1e-9))
    return support > 0


@bare
def step(
    hypothesis: Record,
    points: Records,
    pyramid: Pyramid,
    reach: float,
    unknowns: int,
    prior: float,
    needed: float,
    room: Workspace,
) -> None:
    """Measure a pose's support and, if that is as much as ``needed``, take one step.

    The support is the share of the points that have an edge within reach, by Tukey's weight. ``prior`` is how firmly
    the edge offset is held at zero; the finest steps hardly hold it.
    """
    finest = prior <= limit.FINAL_OFFSET_PRIOR
    if _linearise(hypothesis, points, pyramid, reach, finest, needed, room.rows) and hypothesis.support >= needed:
        prior *= hypothesis.support * len(points)
        solve_rows(hypothesis, room, len(points), unknowns, prior)


@bare
def solve_rows(hypothesis: Record, room: Workspace, found: int, unknowns: int, prior: float) -> None:
    """Move a pose as the first so many rows ask, in the sense of least squares."""
    rows, system = room.rows, room.system
    for i in range(unknowns):
        for j in range(i, unknowns + 1):
            column, product = j if j < unknowns else PROJECTIVE, np.float32(0)
            for k in range(found):
                product += rows[i, np.uint64(k)] * rows[column, np.uint64(k)]
            system[i, column] = product
    _move(hypothesis, system, unknowns, prior)


@inlined
def _move(hypothesis: Record, system: NDArray[np.float64], unknowns: int, prior: float) -> None:
    """Solve the normal equations, and apply the answer."""
    for i in range(unknowns):
        system[i, i] += limit.DAMPING
    system[4, 4] += prior
    system[4, -1] -= prior * hypothesis.offset
    _solve(system, unknowns)
    hypothesis.centre += complex(system[0, -1], system[1, -1])
    hypothesis.turn += complex(system[2, -1], system[3, -1])
    hypothesis.offset += system[4, -1]
    radius = length(hypothesis.turn)
    if unknowns > RIGID:
        hypothesis.shear += complex(system[5, -1], system[6, -1])
    if unknowns > AFFINE:
        hypothesis.tilt += scaled(complex(system[7, -1], system[8, -1]), 1 / radius)
    if not radius > 1:  # it has collapsed, or is not a number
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
    prior: float,
    partial_prior: float,
    needed: float,
    room: Workspace,
) -> None:
    """A rigid `step` on the first few of a level's probes, whose rows are x, y, the normal's x and y, and the width.

    The offset is held more firmly by ``partial_prior`` times the square of the support that is lacking.

    Nearly all of the search's look-ups are made here. So it takes the grid's edge points as they are, unslid.
    """
    level, radius, grid, system = pyramid.levels[hypothesis.level], length(hypothesis.turn), pyramid.grid, room.system
    way, sign = scaled(hypothesis.turn, 1 / radius), hypothesis.polarity
    solid, fewest = (reach + 2 * level.step) / radius, count * limit.LEAST_VISIBLE
    visible = strength = aa = ab = ac = ad = ae = ar = bb = bc = bd = be = br = zeros()
    cc = cd = ce = cr = dd = de = dr = ee = er = zeros()
    for k in range(0, count, WIDTH):
        z = way * complex(load(probes, k), load(probes, PROBES + k))
        normal = way * complex(load(probes, 2 * PROBES + k), load(probes, 3 * PROBES + k))
        place = hypothesis.centre + scaled(z, radius) + scaled(normal, hypothesis.offset)
        is_seen, width = in_sight(pyramid, level, place), load(probes, 4 * PROBES + k)
        place, weight = where(is_seen, place, 0j), where(is_seen, visibility(width, radius, pyramid.blur), 0.0)
        x, y, a, b = place.real, place.imag, normal.real, normal.imag
        if pyramid.two_tone:
            (entry, cells), flips = entry_at(grid, level, x, y, sign * a, sign * b), width < 0
        else:
            entry, cells, flips = entry_either_way(grid, level, x, y, sign * a, sign * b, width > solid)
        visible, weight = visible + weight, where(entry > 0, weight, 0.0)
        # The grid alone shows how far off each edge is at least, so most poses end before their edges are fetched.
        least = max((cells - 0.5) * CELL * max(abs(a), abs(b)) - 1, 0.0) * (level.step / reach)
        most = max(1 - least * least, 0.0)
        if count == WIDTH and total(weight * most * most) < needed * max(total(visible), fewest):
            hypothesis.support = 0.0
            return
        at = _EDGEL_FLOATS * number_of(grid, entry)
        x, y, across, down = take(room.edgels, at, 4)
        gap, theirs = complex(x, y) - place, scaled(complex(across, down), where(flips, -sign, sign))
        r = 0.5 * dot(gap, theirs + normal)
        is_abreast = (dot(theirs, normal) > limit.LEAST_COSINE) & (abs(cross(normal, gap)) < 3 * level.step + abs(r))
        root = max(1 - r * r * (1 / reach**2), 0.0)
        e = where(is_abreast, weight * root * root, 0.0)
        if count > WIDTH:
            strength += e * take(room.edgels, at + 4, 1)[0]
        c, d = dot(z, normal), cross(z, normal)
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
    prior += partial_prior * (1 - hypothesis.support) ** 2
    _move(hypothesis, system, RIGID, prior * matched)
    hypothesis.turn = before + (hypothesis.turn - before) * way  # the arms were turned already
