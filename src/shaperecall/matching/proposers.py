"""The ways to propose poses. Each splits its work into pieces, which threads can share."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from shaperecall.edges.chains import Chains, link_gaps, runs
from shaperecall.edges.detect import Records
from shaperecall.edges.pyramid import BUCKET, Pyramid, join, tones_of
from shaperecall.matching import thresholds as limit
from shaperecall.matching.anchors import sweep
from shaperecall.matching.descriptors import describe
from shaperecall.matching.fragments import FEWEST_POINTS, cut_fragments
from shaperecall.matching.hypotheses import HYPOTHESIS, PROPOSAL, proposals_of
from shaperecall.matching.index import Plan, TemplateIndex
from shaperecall.matching.schedule import RIVAL_STAGES, Pass, Sweep
from shaperecall.matching.tree import Tree, look_up
from shaperecall.matching.votes import vote
from shaperecall.threads import POINTS_A_PIECE, ROWS_A_PIECE, pieces_of, share

Piece = Callable[[], Records]  # makes some proposals
_LIGHT = np.array([1])


class Proposers:
    """Poses of an index's templates among the edges of one picture, but for those that are ``explained`` by then.

    Attributes
    ----------
    levels : list of (float, int, int)
        Each level's step, its first edge point and the one past its last.
    """

    def __init__(self, index: TemplateIndex, plan: Plan, pyramid: Pyramid, explained: NDArray[np.float32]) -> None:
        self._index, self._plan, self._pyramid, self._explained = index, plan, pyramid, explained
        self.levels: list[tuple[float, int, int]] = [row[:1] + row[4:6] for row in pyramid.levels.tolist()]

    @property
    def finest(self) -> int:
        """The first level on which edges were sought."""
        return int(np.argmax(self._pyramid.levels["faintest"] < math.inf))

    def of(self, row: Pass | Sweep) -> Iterator[tuple[list[Piece], NDArray[np.float64]]]:
        """The proposals of one pass, level by level from the coarsest, and the stages that they are to last through."""
        if isinstance(row, Pass):
            for level, (_, first, last) in reversed([*enumerate(self.levels)]):
                if last - first > FEWEST_POINTS:
                    yield self._from_fragments(level, row), row.stages
        else:
            yield [self._in_place], RIVAL_STAGES
            for level, on_paper in sorted(self._plan.trials, reverse=True):
                if level < len(self.levels) and self.levels[level][2] > self.levels[level][1]:
                    yield self._from_anchors(level, on_paper), row.stages

    def voted(self, tree: Tree) -> Records:
        """The hypotheses on which several descriptors of tone agree. The finest of several levels adds none."""
        return join([self._voted(tree, level) for level in range(len(self.levels) > 1, len(self.levels))], HYPOTHESIS)

    def _from_fragments(self, level: int, row: Pass) -> list[Piece]:
        step, first, last = self.levels[level]
        if row.linked:
            chains = Chains(*link_gaps(self._pyramid, level, self._explained))
        else:
            chains = Chains(*runs(self._pyramid.edgels[first:last], self._explained[first:last], FEWEST_POINTS))
        smallest = limit.COARSE_RADIUS * step * (level > 0)
        largest = limit.PROPOSED_RADIUS * step if level + 1 < len(self.levels) else math.inf
        options = self._plan.polarities, level, smallest, largest, row.neighbours + self._index.crowding, row.reach

        def proposed(some: Chains) -> Records:
            fragments = cut_fragments(some, row.shortest * step, row.stride, row.bent)
            return look_up(self._index.tree, self._plan.tables.templates, fragments, *options)

        return [partial(proposed, some) for some in chains.split(POINTS_A_PIECE) if len(some.points)]

    def _from_anchors(self, level: int, on_paper: bool) -> list[Piece]:
        rows, piece = self._pyramid.levels["height"][level] // BUCKET + 1, ROWS_A_PIECE
        sweeps = partial(sweep, self._plan.tables, *self._plan.trials[level, on_paper], self._pyramid, level, on_paper)
        return [partial(sweeps, row, row + piece, self._explained) for row in range(0, rows, piece)]

    def _in_place(self) -> Records:
        """Templates where they were taught, if the picture has their size, as that of a fixed camera has."""
        far, templates = self._pyramid.far, self._plan.tables.templates
        poses = self._index.in_place.get((int(far.imag) + 1, int(far.real) + 1))
        if poses is None:
            return np.zeros(0, PROPOSAL)
        light, dark = (templates[way][poses["template"]] for way in ("light", "dark"))
        proposals = proposals_of(poses).compress(np.where(poses["polarity"] > 0, light, dark))
        proposals["level"] = self.finest
        return proposals

    def _voted(self, tree: Tree, level: int) -> Records:
        (step, first, last), (least, most) = self.levels[level], limit.DESCRIPTOR_RADII
        options = _LIGHT, level, least * step, most * step, self._index.crowding, limit.DESCRIPTOR_DISTANCE

        def proposed(edgels: Records) -> Records:
            places = edgels["place"][:: limit.DESCRIPTOR_STRIDE] / np.float32(step)
            fragments = describe(tones_of(self._pyramid, level), places)
            fragments["place"], fragments["axis"] = step * fragments["place"], step * fragments["axis"]
            return look_up(tree, self._plan.tables.templates, fragments, *options)

        proposals = share(proposed, pieces_of(self._pyramid.edgels[first:last], POINTS_A_PIECE))
        return vote(join(proposals, PROPOSAL), self._pyramid, level)
