"""Measure a refined pose against the picture. Its evidence ranks it against rivals, and its clues give its score."""

import math

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.pictures.foreground import View, inked
from shaperecall.pictures.outlines import length
from shaperecall.rigid.edges import SPACING, Edges, in_sight, is_straight, level_for, nearest, separation
from shaperecall.rigid.fits import Record, Records, spread_point
from shaperecall.rigid.scores import CLUE_COUNT, CLUES, score
from shaperecall.rigid.shapes import FIELD_REACH, FIELD_SIDE, FIELD_STEPS, NO_SAY, boldness
from shaperecall.rigid.surroundings import ORDERS, lopsidedness, touched

# The outline is judged at this many points, and the area along this many lines each way.
POINTS, LINES = 144, 11
# An edge within this many tolerances is a match. Up to twice as far it is a near miss: the mark of a look-alike,
# whose outline drifts away, where damage breaks off at once.
MATCH = 3.0
NEARLY = math.exp(-1 / 2)  # how nearly the farthest match is one
# A shape of a larger radius than this, in pixels, has more outline but is no surer for it.
AMPLE = 50.0
# Pixels alone make an outline this lopsided.
EVEN = 0.02


# The weights below come from a logistic regression on true and false matches on damaged silhouettes.
# Evidence is the length of closely matched outline, less these shares of it where the picture's edge is straight, and
# long, and so fits anything; less this much for each break, and for the missing area over the radius; more for bends.
STRAIGHT, LONG, BREAK, MISSING, BENDS = 0.62, 0.2, 0.3, 0.45, 0.3
# Among rivals, an unlikely match keeps half its evidence, as does one whose edges are off by a radius over this.
SWELLING = 11.0


@inlined
def _tolerance(view: View, radius: float, taught_radius: float) -> float:
    """How far a true edge strays: by the pixels of both pictures, noise and blur, and a little with size."""
    pixels = (0.17 * view.step) ** 2 + (0.15 * radius / taught_radius) ** 2
    return math.sqrt(pixels + view.jitter**2 + (0.1 * view.blur) ** 2 + (0.002 * radius) ** 2)


@inlined
def _abreast(edges: Edges, level: int, place: complex, normal: complex, reach: float) -> tuple[int, float]:
    """The outline point that lies abreast of a place, within reach and facing its way, and how far off; or -1."""
    n = nearest(edges, level, place, normal)
    if n < 0:
        return n, 0.0
    distance, cosine = separation(edges, n, place, normal)
    beside = length(edges.points[n] - place) < abs(distance) + SPACING * edges.step
    return n if cosine > 0.75 and abs(distance) < reach and beside else -1, distance


@inlined
def _outline(
    fit: Record, shape: Record, points: Records, edges: Edges, view: View, clues: Record, matches: NDArray[np.int64]
) -> int:
    """Measure a fit along its outline. Stores the outline points that it ``matches``, and gives their count."""
    radius, tolerance = length(fit.turn), fit.tolerance
    unit, count = fit.turn * (1 / radius), min(shape.count, POINTS, int(shape.perimeter * radius / view.step) + 8)
    reach, spacing = 2 * MATCH * tolerance + 0.02 * radius, shape.perimeter * radius / count
    level, fineness = level_for(edges, reach), 1 / math.sqrt(tolerance * radius)
    arm, found = int(4 * max(1.0, radius / (2 * AMPLE * view.step))), 0
    facing = matched_facing = 0j
    bare = run = longest = turning = all_turning = 0.0
    visible = total = matched = squares = close = about = fronted = straights = breaks = evidence = before = 0.0
    for k in range(count):
        point = spread_point(points, shape, k, count)
        normal, taught = unit * point.normal, fit.centre + fit.turn * point.place
        place = taught + fit.offset * normal
        if not in_sight(edges, place):
            continue
        weight, nearly = boldness(point, radius, view.blur), 0.0
        n, distance = _abreast(edges, level, place, normal, reach)
        bend = weight * min(abs(point.bend) * spacing / radius, 0.6)
        all_turning += bend
        if n >= 0:
            miss = (distance / (MATCH * tolerance)) ** 2
            nearly, straight = math.exp(-miss / 2), is_straight(edges, n, arm)
            closeness = nearly**4
            if miss < 1:
                weight, matches[found], found = max(weight, closeness), n, found + 1
                matched += weight
                matched_facing += weight * normal * normal
                squares += weight * distance**2
                straights += weight * straight
                turning += bend * closeness
            close += weight * closeness
            about += weight * (nearly + 0.5 * (miss >= 1))
            plainness = straight * (STRAIGHT + LONG * is_straight(edges, n, 3 * arm))
            evidence += weight * closeness * (1 - plainness + BENDS * math.sqrt(abs(point.bend) + 0.1) * fineness)
        if nearly < NEARLY:
            bare += weight * (not inked(view.image, (place + (0.5 + MATCH * tolerance) * normal) * (1 / view.step)))
        breaks += weight * abs(nearly - before)
        run = run + nearly if nearly >= NEARLY else run * (1 - weight)
        longest = max(longest, run)
        before += weight * (nearly - before)
        ahead = taught + (0.3 + 0.2 * (k % 3)) * point.gap * radius * normal
        fronted += weight * inked(view.image, ahead * (1 / view.step))
        total += weight
        facing += weight * normal * normal
        visible += 1
    total += 1e-9
    fit.coverage, fit.seen = matched / count, matched * spacing
    fit.error, fit.evidence = math.sqrt(squares / (matched + 1e-9)), (evidence - BREAK * breaks) * spacing
    clues.visible, clues.seen, clues.fronted = visible / count, 2 * matched / (total + visible), fronted / total
    clues.across = min((matched - length(matched_facing)) / (total - length(facing)), 1.0)
    clues.bare = bare / total
    clues.sharpness = close / (about + 0.01 * total)
    clues.straight, clues.breaks = straights / (matched + 1), min(breaks / (matched + 1), 1.0)
    clues.run, clues.detail = longest / count, turning / (all_turning + 1e-9)
    return found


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
    table, matches = np.zeros((len(fits), CLUE_COUNT)), np.empty(POINTS, np.int64)
    named, moments = table.view(CLUES), np.empty(ORDERS, np.complex128)
    for index in range(len(fits)):
        fit, clues = fits[index], named[index, 0]
        shape, radius = shapes[fit.shape], length(fit.turn)
        fit.tolerance, fit.score = _tolerance(view, radius, shape.radius), 0.0
        found = _outline(fit, shape, points, edges, view, clues, matches)
        if fit.evidence >= least:
            clues.missing = _area(fit, shape, fields[fit.shape], edges, view)
            size = min(radius / view.step, 2 * AMPLE)
            clues.evidence = math.log(max(fit.evidence * min(size, AMPLE) / radius, 1.0))
            clues.radius, clues.tolerance = math.log(size), math.log(min(fit.tolerance * size / radius, 1.5))
            clues.coverage, clues.clutter = fit.coverage, min(fit.clutter, 1.5)
            clues.error = fit.error / fit.tolerance
            clues.offset = min(abs(fit.offset) / max(fit.tolerance, radius / (4 * AMPLE)), 4.0)
            explained = fit.seen / (SPACING * view.step)
            around, longest = touched(edges, matches, found)
            clues.of_touched = min(explained / (around + 1), 1.0)
            clues.lopsided = math.log(lopsidedness(edges, longest, moments) + EVEN) if found else 0
            clues.of_picture = min(explained / (len(edges.points) + 1), 1.0)
            fit.score = min(score(table[index], units), (1 + fit.coverage) / 2)
        fit.evidence *= shape.prior * (1 + fit.score) / 2 / (1 + SWELLING * abs(fit.offset) / radius)
    return table
