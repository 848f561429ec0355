"""Weigh the evidence for a refined pose."""

import math

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.pictures.foreground import inked
from shaperecall.pictures.outlines import length
from shaperecall.rigid.edges import Edges, in_sight, level_for, nearest, separation
from shaperecall.rigid.shapes import FIELD_REACH, FIELD_SIDE, FIELD_STEPS, NO_SAY


@kernel
def weigh(fits, shapes, points, fields, edges, image, blur, jitter):
    step = edges.step
    for fit in fits:
        shape = shapes[fit.shape]
        centre, turn, offset = fit.centre, fit.turn, fit.offset
        radius = length(turn)
        unit, count = turn * (1 / radius), min(shape.count, 200, int(shape.perimeter * radius / step) + 8)
        tol = math.sqrt((0.17*step)**2 + jitter ** 2 + (0.1*blur)**2 + (0.15 * radius / shape.radius) ** 2 + (0.002 * radius) ** 2)
        reach = 6 * tol + 0.02 * radius
        level = level_for(edges, reach)
        ds = shape.perimeter * radius / count
        vis = total = tight = cov = near = lost = covered = info = allinfo = sq = loose = switches = run = longest = 0.0
        state = 0.0
        for k in range(count):
            point = points[shape.first + int((k + 0.5) * (shape.count / count))]
            normal = unit * point.normal
            place = centre + turn * point.place + offset * normal
            if not in_sight(edges, place):
                continue
            vis += 1
            width = min(point.thickness * radius + 2 * offset, point.gap * radius - 2 * offset)
            w = min(1.0, max(0.0, width / (2.5 * blur) - 0.5))
            detail = math.sqrt(abs(point.bend) + 0.1)
            n = nearest(edges, level, place, normal)
            d, cosine = separation(edges, n, place, normal) if n >= 0 else (0.0, 0.0)
            c = lo = 0.0
            if cosine > 0.75 and abs(d) < reach and length(edges.points[n] - place) < abs(d) + 1.5 * step:
                r = d / tol
                c = math.exp(-r * r / 4.5)
                lo = math.exp(-r * r / 18)
                if abs(r) < 3:
                    w = max(w, c)
                    cov += w
                    sq += w * r * r
                    run += detail
                    longest = max(longest, run)
                else:
                    near += w
                    run *= 1 - 0.5 * w
            else:
                run *= 1 - 0.5 * w
                if inked(image, place * (1 / step)):
                    covered += w
                else:
                    lost += w
            switches += abs(lo - state) * w
            state += (lo - state) * w
            total += w
            tight += c * w
            loose += lo * w
            info += c * w * detail
            allinfo += w * detail
        # area
        field = fields[fit.shape]
        inverse = turn.conjugate() * ((FIELD_SIDE - 1) / (2 * FIELD_REACH * radius * radius))
        margin = (2 * tol + abs(offset) + 0.5) / radius * FIELD_STEPS + 2
        deep = gone = bare = filled = crossings = inside = shared = 0.0
        lines, pace = 12, max(step, radius / 40)
        for way in (1 + 0j, 1j):
            for line in range(lines):
                across = (2 * (line + 0.5) / lines - 1) * radius
                half = math.sqrt(radius * radius - across * across)
                before = -1
                for k in range(int(2 * half / pace)):
                    rel = way * complex(k * pace - half, across)
                    cell = rel * inverse
                    depth = field[int(cell.imag + FIELD_SIDE / 2), int(cell.real + FIELD_SIDE / 2)]
                    place = centre + rel
                    if depth == NO_SAY or not in_sight(edges, place):
                        before = -1
                        continue
                    ink = int(inked(image, place * (1 / step)))
                    if depth > 0:
                        inside += 1
                        shared += ink
                    if depth > margin:
                        deep += 1
                        gone += 1 - ink
                    elif depth < -margin:
                        bare += 1
                        filled += ink
                    if abs(depth) > margin and before == 1 - ink:
                        crossings += 1
                    before = ink
        gap = 2 * radius / lines
        total = max(total, 1e-9)
        fit.tolerance, fit.coverage, fit.seen = tol, cov / total, cov * ds
        fit.error = math.sqrt(sq / max(cov, 1e-9)) * tol
        fit.clutter = crossings * gap * math.pi / 4 / (shape.perimeter * radius)
        f = fit.f
        f[0], f[1], f[2], f[3], f[4], f[5] = total * ds, tight / total, loose / total, near / total, lost / total, covered / total
        k = ds / math.sqrt(tol * radius)
        f[6], f[7], f[8], f[9], f[10] = info * k, allinfo * k, longest * k, switches / total, vis / count
        a = gap * pace / 2
        f[11], f[12], f[13], f[14], f[15] = inside * a, shared * a, gone * a, bare * a, filled * a
        fit.evidence = total * ds * (tight - 0.3 * near - 0.15*(lost+covered)) / total
        fit.score = min(1.0, max(0.0, 1.2 * (tight - near) / total)) * min(1.0, f[6] / 40)
