"""Poses on which several rough proposals agree, fitted to the places that proposed them.

References
----------
D. G. Lowe, "Distinctive image features from scale-invariant keypoints", IJCV 60(2), 2004, section 7.
"""

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.edges.detect import Record, Records
from shaperecall.edges.pyramid import BUCKET, Pyramid
from shaperecall.geometry.plane import dot, scaled
from shaperecall.matching import thresholds as limit
from shaperecall.matching.hypotheses import HYPOTHESIS


@inlined
def _agreeing(
    proposals: Records, n: int, cell: int, columns: int, lists: NDArray[np.int32], out: NDArray[np.int32]
) -> int:
    """Store the proposals in the nine cells about one that agree with it, itself too, and give their count."""
    own, count, heads = proposals[n], 0, lists[len(proposals) :]
    reach = limit.VOTE_RADIUS**2 * dot(own.turn, own.turn)
    for row in (cell - columns, cell, cell + columns):
        for other in heads[row - 1 : row + 2]:
            while other >= 0:
                moved, turned = proposals[other].centre - own.centre, proposals[other].turn - own.turn
                is_like = proposals[other].template == own.template
                out[count] = other
                count += is_like & (dot(moved, moved) + dot(turned, turned) < reach)
                other = lists[other]
    return count


@inlined
def _fit(proposals: Records, voters: NDArray[np.int32], reach: float, pose: Record) -> int:
    """Fit a pose again to the voters whose anchors it puts within reach, and give their count."""
    count, squares, taught, seen, products = 0, 0.0, 0j, 0j, 0j
    for n in voters:
        voter = proposals[n]
        z = (voter.anchor - voter.centre) / voter.turn
        off = pose.centre + pose.turn * z - voter.anchor
        if dot(off, off) < reach**2:
            count, squares, products = count + 1, squares + dot(z, z), products + voter.anchor * z.conjugate()
            taught, seen = taught + z, seen + voter.anchor
    if count:
        # The voters' own angle and size settle what anchors that lie close together leave free.
        spread = squares - dot(taught, taught) / count + limit.LEAST_VOTE_SPREAD
        centred = products - scaled(seen * taught.conjugate(), 1 / count)
        pose.turn = scaled(centred + limit.LEAST_VOTE_SPREAD * pose.turn, 1 / spread)
        pose.centre = scaled(seen - pose.turn * taught, 1 / count)
    return count


@kernel
def vote(proposals: Records, pyramid: Pyramid, index: int) -> Records:
    """The poses that enough of one level's proposals agree on. Each proposal votes once, and merit is their count."""
    level = pyramid.levels[index]
    columns, rows, scale = level.width // BUCKET + 3, level.height // BUCKET + 3, 1 / (BUCKET * level.step)
    lists, cells = np.full(len(proposals) + rows * columns, -1, np.int32), np.empty(len(proposals), np.int64)
    for n in range(len(proposals)):  # a linked list for each cell; the heads come last
        x, y = int(proposals[n].centre.real * scale) + 1, int(proposals[n].centre.imag * scale) + 1
        cells[n] = min(max(y, 1), rows - 2) * columns + min(max(x, 1), columns - 2)
        lists[n], lists[len(proposals) + cells[n]] = lists[len(proposals) + cells[n]], n
    poses, total = np.zeros(len(proposals) // limit.LEAST_VOTES + 1, HYPOTHESIS), 0
    voters, has_voted = np.empty(len(proposals) + 1, np.int32), np.zeros(len(proposals), np.bool_)
    for n in range(len(proposals)):
        count = 0 if has_voted[n] else _agreeing(proposals, n, cells[n], columns, lists, voters)
        if count < limit.LEAST_VOTES or total == len(poses):
            continue
        pose, own = poses[total], proposals[n]
        pose.centre, pose.turn, pose.template, pose.level, pose.polarity = own.centre, own.turn, own.template, index, 1
        for reach in (12.0, 4.0, 2.0):
            pose.merit = _fit(proposals, voters[:count], reach * level.step, pose)
        if pose.merit >= limit.LEAST_VOTES:
            total += 1
            for other in voters[:count]:
                has_voted[other] = True
    return poses[:total]
