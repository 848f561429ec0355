"""Measure a refined pose against the picture. Its evidence ranks it against rivals."""

import math

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.pictures.foreground import View, inked
from shaperecall.pictures.outlines import length
from shaperecall.rigid.edges import SPACING, Edges, in_sight, is_straight, level_for, nearest, separation
from shaperecall.rigid.fits import Record, Records, spread_point
from shaperecall.rigid.scores import AMPLE, chance, doubt, log_odds, score
from shaperecall.rigid.shapes import FIELD_REACH, FIELD_SIDE, FIELD_STEPS, NO_SAY, boldness

# The outline is judged at this many points, and the area along this many lines each way.
POINTS, LINES = 160, 12
# An edge within this many tolerances is a match. Up to twice as far it is a near miss: the mark of a look-alike,
# whose outline drifts away, where damage breaks off at once.
MATCH = 3.0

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
def _outline(
    fit: Record, shape: Record, points: Records, edges: Edges, view: View
) -> tuple[float, float, float, float, float]:
    """Measure a fit along its outline.

    Gives how sharp the match is, and four shares of the outline: in sight; and of that, with ink in front, matched
    in the direction that fewest of its edges face, and matched, where what may have melted counts half.
    """
    radius, tolerance = length(fit.turn), fit.tolerance
    unit, count = fit.turn * (1 / radius), min(shape.count, POINTS, int(shape.perimeter * radius / view.step) + 8)
    reach, spacing = 2 * MATCH * tolerance + 0.02 * radius, shape.perimeter * radius / count
    level, fineness = level_for(edges, reach), 1 / math.sqrt(tolerance * radius)
    arm = int(4 * max(1.0, radius / (2 * AMPLE * view.step)))
    facing = matched_facing = 0j
    visible = total = matched = squares = close = about = fronted = evidence = before = 0.0
    for k in range(count):
        point = spread_point(points, shape, k, count)
        normal, taught = unit * point.normal, fit.centre + fit.turn * point.place
        place = taught + fit.offset * normal
        if not in_sight(edges, place):
            continue
        weight, nearly = boldness(point, radius, view.blur), 0.0
        n = nearest(edges, level, place, normal)
        distance, cosine = separation(edges, n, place, normal) if n >= 0 else (0.0, 0.0)
        if (
            cosine > 0.75
            and abs(distance) < reach
            and length(edges.points[n] - place) < abs(distance) + SPACING * view.step
        ):
            square = (distance / tolerance) ** 2
            nearly = math.exp(-square / (2 * MATCH**2))
            closeness = nearly**4
            if square < MATCH**2:
                weight = max(weight, closeness)
                matched += weight
                matched_facing += weight * normal * normal
                squares += weight * distance**2
            close += weight * closeness
            about += weight * (nearly + 0.5 * (square >= MATCH**2))
            bends = BENDS * math.sqrt(abs(point.bend) + 0.1) * fineness
            evidence += (
                weight
                * closeness
                * (1 - is_straight(edges, n, arm) * (STRAIGHT + LONG * is_straight(edges, n, 3 * arm)) + bends)
            )
        evidence -= BREAK * weight * abs(nearly - before)
        before += weight * (nearly - before)
        ahead = taught + (0.3 + 0.2 * (k % 3)) * point.gap * radius * normal
        fronted += weight * inked(view.image, ahead * (1 / view.step))
        total += weight
        facing += weight * normal * normal
        visible += 1
    total += 1e-9
    fit.coverage, fit.seen = matched / count, matched * spacing
    fit.error, fit.evidence = math.sqrt(squares / (matched + 1e-9)), evidence * spacing
    across = (matched - length(matched_facing)) / (total - length(facing))
    return close / (about + 0.01 * total), visible / count, fronted / total, across, 2 * matched / (total + visible)


@inlined
def _area(fit: Record, shape: Record, field: NDArray[np.int8], edges: Edges, view: View) -> float:
    """Measure a fit along a lattice of lines across it. Gives the share of its area that is missing."""
    radius = length(fit.turn)
    to_field = fit.turn.conjugate() * ((FIELD_SIDE - 1) / (2 * FIELD_REACH * radius * radius))
    rim = (2 * fit.tolerance + abs(fit.offset) + 0.5) / radius * FIELD_STEPS + 2
    thinned = max(-fit.offset, 0.0) / radius * FIELD_STEPS
    pace, gap = max(view.step, radius / 32), 2 * radius / LINES
    inside = missing = crossings = 0
    for line in range(2 * LINES):
        way, across = 1j if line & 1 else 1 + 0j, (line // 2 + 0.5) * gap - radius
        half, before, last = math.sqrt(radius * radius - across * across), -1, 0
        for k in range(int(2 * half / pace)):
            arm = way * complex(k * pace - half, across)
            cell, place = arm * to_field, fit.centre + arm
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
    fits: Records, shapes: Records, points: Records, fields: NDArray[np.int8], edges: Edges, view: View, least: float
) -> None:
    """Fill in what is measured of each fit. One whose outline gives less than the ``least`` evidence scores 0."""
    for index in range(len(fits)):
        fit = fits[index]
        shape, radius = shapes[fit.shape], length(fit.turn)
        fit.tolerance, fit.score = _tolerance(view, radius, shape.radius), 0.0
        sharpness, visible, fronted, across, seen = _outline(fit, shape, points, edges, view)
        if fit.evidence < least:
            fit.promise, fit.evidence = 0.0, fit.evidence / 2
            continue
        missing = _area(fit, shape, fields[fit.shape], edges, view)
        odds = log_odds(fit, view.step, sharpness, visible, fronted, missing)
        explains = fit.seen / (len(edges.points) * SPACING * view.step + 1)
        fit.promise = chance(odds)
        fit.score = score(fit, odds - doubt(fit, view.step, explains), seen, visible, missing, across, explains)
        fit.evidence *= shape.prior * (1 + fit.promise) / 2 / (1 + SWELLING * abs(fit.offset) / radius)
