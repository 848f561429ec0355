"""Measure a refined pose against the picture. Its evidence ranks it against rivals, and its clues give its score."""

import math

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.pictures.foreground import View, inked
from shaperecall.pictures.outlines import length
from shaperecall.rigid.edges import SPACING, Edges, in_sight, is_straight
from shaperecall.rigid.fits import Record, Records
from shaperecall.rigid.scores import CLUE_COUNT, CLUES, ceiling, score
from shaperecall.rigid.shapes import FIELD_REACH, FIELD_SIDE, FIELD_STEPS, NO_SAY
from shaperecall.rigid.sightings import MATCH, SIGHTING, sighted
from shaperecall.rigid.surroundings import ORDERS, lopsidedness, touched

# The outline is judged at this many points, and the area along this many lines each way.
POINTS, LINES = 144, 11
# A shape of a larger radius than this, in pixels, has more outline but is no surer for it.
AMPLE = 50.0
# Pixels alone make an outline this lopsided.
EVEN = 0.02
# A sharper turn than this between two points, in radians, tells no more.
CORNER = 0.6


# The weights below come from a logistic regression on true and false matches on damaged silhouettes.
# Evidence is the length of closely matched outline, less these shares of it where the picture's edge is straight, and
# long, and so fits anything; less this much for each break, and for the missing area over the radius; more for bends.
STRAIGHT, LONG, BREAK, MISSING, BENDS = 0.62, 0.2, 0.3, 0.45, 0.3
# Among rivals, an unlikely match keeps this share of its evidence. One whose edges are off by a radius over this: half.
UNLIKELY, SWELLING = 0.25, 11.0


@inlined
def _tolerance(view: View, radius: float, taught_radius: float) -> float:
    """How far a true edge strays: by the pixels of both pictures, noise and blur, and a little with size."""
    pixels = (0.17 * view.step) ** 2 + (0.15 * radius / taught_radius) ** 2
    return math.sqrt(pixels + view.jitter**2 + (0.1 * view.blur) ** 2 + (0.002 * radius) ** 2)


@inlined
def _matched(fit: Record, sightings: Records, visible: int, clues: Record) -> float:
    """How well and how evenly the sightings match. Gives their number, where one that may have melted counts less."""
    facing = matched_facing = 0j
    total = matched = squares = close = about = fronted = bare = 0.0
    for k in range(visible):
        seen = sightings[k]
        weight = seen.weight
        total += weight
        facing += weight * seen.normal * seen.normal
        fronted += weight * seen.fronted
        close += weight * seen.nearly**4
        about += weight * seen.nearly
        if seen.miss < 1:
            matched += weight
            matched_facing += weight * seen.normal * seen.normal
            squares += weight * seen.miss
        elif seen.edge >= 0:
            about += weight / 2
        else:
            bare += weight * (not seen.hidden)
    total += 1e-9
    clues.error = MATCH * math.sqrt(squares / (matched + 1e-9))
    clues.seen, clues.fronted, clues.bare = 2 * matched / (total + visible), fronted / total, bare / total
    clues.across = min((matched - length(matched_facing)) / (total - length(facing)), 1.0)
    clues.sharpness = close / (about + 0.01 * total)
    fit.error = clues.error * fit.tolerance
    return matched


@inlined
def _telling(
    fit: Record, sightings: Records, visible: int, matched: float, spacing: float, edges: Edges, clues: Record
) -> None:
    """How much the matches tell: bends and long runs do, and straight edges fit anything."""
    radius = length(fit.turn)
    arm, fineness = int(4 * max(1.0, radius / (2 * AMPLE * edges.step))), 1 / math.sqrt(fit.tolerance * radius)
    evidence = straights = turning = all_turning = breaks = before = run = longest = 0.0
    for k in range(visible):
        seen = sightings[k]
        hit, close, turn = seen.miss < 1, seen.weight * seen.nearly**4, min(seen.bend * spacing / radius, CORNER)
        if seen.edge >= 0:
            straight = is_straight(edges, seen.edge, arm)
            plainness = straight * (STRAIGHT + LONG * is_straight(edges, seen.edge, 3 * arm))
            evidence += close * (1 - plainness + BENDS * math.sqrt(seen.bend + 0.1) * fineness)
            straights += seen.weight * (straight & hit)
        turning, all_turning = turning + close * turn * hit, all_turning + seen.weight * turn
        breaks += seen.weight * abs(seen.nearly - before)
        before += seen.weight * (seen.nearly - before)
        run = run + seen.nearly if hit else run * (1 - seen.weight)
        longest = max(longest, run)
    fit.evidence = (evidence - BREAK * breaks) * spacing
    clues.straight, clues.breaks = straights / (matched + 1), min(breaks / (matched + 1), 1.0)
    clues.run, clues.detail = longest / (visible + 1e-9) * clues.visible, turning / (all_turning + 1e-9)


@inlined
def _area(fit: Record, shape: Record, field: NDArray[np.int8], edges: Edges, view: View) -> float:
    """Measure a fit along a lattice of lines across it. Gives the share of its area that is missing."""
    radius = length(fit.turn)
    to_field = fit.turn.conjugate() * ((FIELD_SIDE - 1) / (2 * FIELD_REACH * radius * radius))
    rim = (2 * fit.tolerance + abs(fit.offset) + 0.5) / radius * FIELD_STEPS + 2
    thinned = max(-fit.offset, 0.0) / radius * FIELD_STEPS
    pace, gap = max(view.step, radius / 24), 2 * radius / LINES
    inside = missing = crossings = 0
    for line in range(2 * LINES):
        way, across = 1j if line & 1 else 1 + 0j, (line // 2 + 0.5) * gap - radius
        half, before, last = math.sqrt(radius * radius - across * across), -1, 0
        start = way * complex(-half - pace, across)
        cell, place = start * to_field, fit.centre + start
        for _ in range(int(2 * half / pace)):
            cell, place = cell + way * pace * to_field, place + way * pace
            depth = field[np.uint64(int(cell.imag + FIELD_SIDE / 2)), np.uint64(int(cell.real + FIELD_SIDE / 2))]
            ink = -1
            if depth != NO_SAY and in_sight(edges, place):
                ink = int(inked(view.image, place * (1 / view.step)))
                inside += depth > thinned
                missing += (depth > thinned) & (ink == 0)
                crossings += (abs(depth) > rim) & (depth * last > 0) & (before == 1 - ink)
            before = ink if abs(depth) > rim else -1
            last = int(depth)
    fit.clutter = crossings * gap * math.pi / 4 / (shape.perimeter * radius)  # Crofton's formula for a length
    fit.evidence -= MISSING * missing * gap * pace / 2 / radius
    return missing / (inside + 1)


@kernel
def weigh(
    fits: Records,
    shapes: Records,
    points: Records,
    fields: NDArray[np.int8],
    units: NDArray[np.float64],
    edges: Edges,
    view: View,
    least: float,
) -> NDArray[np.float64]:
    """Fill in what is measured of each fit, and give a row of `CLUES` for each.

    One whose outline gives less than the ``least`` evidence scores 0.
    """
    table, sightings = np.zeros((len(fits), CLUE_COUNT)), np.empty(POINTS, SIGHTING)
    named, chains, moments = table.view(CLUES), np.empty(POINTS, np.int64), np.empty(ORDERS, np.complex128)
    totals = np.empty(units.shape[1])
    for index in range(len(fits)):
        fit, clues = fits[index], named[index, 0]
        shape, radius = shapes[fit.shape], length(fit.turn)
        fit.tolerance, fit.score = _tolerance(view, radius, shape.radius), 0.0
        count = min(shape.count, POINTS, int(shape.perimeter * radius / view.step) + 8)
        visible, spacing = sighted(fit, shape, points, edges, view, count, sightings), shape.perimeter * radius / count
        matched = _matched(fit, sightings, visible, clues)
        fit.coverage, fit.seen, clues.visible = matched / count, matched * spacing, visible / count
        _telling(fit, sightings, visible, matched, spacing, edges, clues)
        if fit.evidence >= least:
            clues.missing = _area(fit, shape, fields[fit.shape], edges, view)
            size = min(radius / view.step, 2 * AMPLE)
            clues.evidence = math.log(max(fit.evidence * min(size, AMPLE) / radius, 1.0))
            clues.radius, clues.tolerance = math.log(size), math.log(min(fit.tolerance * size / radius, 1.5))
            clues.coverage, clues.clutter = fit.coverage, min(fit.clutter, 1.5)
            clues.offset = min(abs(fit.offset) / max(fit.tolerance, radius / (4 * AMPLE)), 4.0)
            explained = fit.seen / (SPACING * view.step)
            around, longest = touched(edges, sightings, visible, chains)
            clues.of_touched = min(explained / (around + 1), 1.0)
            clues.lopsided = math.log(lopsidedness(edges, longest, moments) + EVEN) if around else 0
            clues.of_picture = min(explained / (len(edges.points) + 1), 1.0)
            fit.score = min(score(table[index], units, totals), ceiling(clues))
        belief = shape.prior * (UNLIKELY + (1 - UNLIKELY) * fit.score)
        fit.evidence *= belief / (1 + SWELLING * abs(fit.offset) / radius)
    return table
