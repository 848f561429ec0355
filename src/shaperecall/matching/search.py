"""The one loop behind every query: propose, refine, verify, compare rivals, suppress."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from shaperecall import progress
from shaperecall.edges.chains import Chains, link_gaps, runs
from shaperecall.edges.detect import Records
from shaperecall.edges.pyramid import BUCKET, SPACING, Pyramid, join
from shaperecall.matching import thresholds as limit
from shaperecall.matching.anchors import sweep
from shaperecall.matching.fragments import FEWEST_POINTS, cut_fragments
from shaperecall.matching.hypotheses import HYPOTHESIS, Tables
from shaperecall.matching.index import Bounds, TemplateIndex
from shaperecall.matching.refine import Freedom, descend, screen
from shaperecall.matching.score import score
from shaperecall.matching.steps import AFFINE, PROJECTIVE
from shaperecall.matching.suppression import claim
from shaperecall.matching.threads import share
from shaperecall.matching.tree import look_up
from shaperecall.matching.verify import verify

Piece = Callable[[], Records]  # makes some proposals
_UNCLAIMED, _NONE = np.zeros(0, np.float32), np.zeros(0, HYPOTHESIS)


def by_merit(hypotheses: Records) -> Records:
    """Those that have any, the most first."""
    merits = hypotheses["merit"]
    return hypotheses.take((-merits).argsort(kind="stable")[: np.count_nonzero(merits)])


class Search:
    """The templates of an index, sought among the edges of one picture.

    Attributes
    ----------
    candidates : array of HYPOTHESIS
        All that was verified so far, believed or not.
    """

    def __init__(self, index: TemplateIndex, bounds: Bounds, pyramid: Pyramid) -> None:
        self.index, self.pyramid = index, pyramid
        self.tables, self._trials, _, self._polarities = index.bounded(bounds)
        self.freedom = Freedom(float(bounds.max_stretch), PROJECTIVE if bounds.perspective else AFFINE)
        self._levels = [row[:1] + row[4:6] for row in pyramid.levels.tolist()]  # step, first and last point
        self._claims = np.zeros(len(pyramid.edgels), np.float32)
        self._seen = np.zeros((3, 1024 << (len(pyramid.edgels) // 4096).bit_length()), np.int64)
        self._found: list[Records] = []
        self._has_claims = False
        self._best_score = self._least = 0.0

    @property
    def candidates(self) -> Records:
        return by_merit(join(self._found, HYPOTHESIS))

    @property
    def _finest(self) -> int:
        """The first level of the pyramid that was not left empty."""
        return int(np.argmax(self.pyramid.levels["width"] > 0))

    def for_all(self) -> Records:
        """Search the whole picture, and give the candidates."""
        for done, screened in enumerate(self._screened(limit.SCHEDULE)):
            progress.report(min(done / (len(limit.SCHEDULE) + 1) / len(self._levels), 1.0))
            for found in self._batches(screened):
                self._claim(found)
        return self.candidates

    def for_every(self, schedule: tuple[limit.Pass, ...]) -> Records:
        """Search the whole picture with no claims, so that the candidates hold every rival for each place."""
        self._found += [self._settled(self.tables, screened, self._seen) for screened in self._screened(schedule)]
        return self.candidates

    def outlines(self, hypotheses: Records) -> NDArray[np.float64]:
        """The lengths of some posed templates' outlines, in pixels."""
        return np.asarray(np.abs(hypotheses["turn"]) * self.tables.templates["outline"][hypotheses["template"]])

    def guesses(self) -> Records:
        """Every template laid on the best candidate, or else on all the edges, as well as may be."""
        places, found = self.pyramid.edgels["place"], self.candidates
        guesses = np.zeros(len(self.tables.templates) if len(places) else 0, HYPOTHESIS)
        if len(found):
            guesses[:] = found[0]
        elif len(places):
            guesses["centre"], guesses["polarity"] = places.mean(), 1
            guesses["level"] = self._finest
            guesses["turn"] = max(np.abs(places - places.mean()).max(), 2)
        guesses["template"] = np.arange(len(guesses))
        self.judge(guesses)["merit"] += 1e-9
        return guesses

    def for_one(self) -> Records:
        """Search until nothing that is left could be a better hit than the best so far, and give the candidates."""
        outline = max((last - first) * step for step, first, last in self._levels[:2]) * SPACING
        further = limit.FURTHER if len(self._claims) <= limit.FURTHER_POINTS else ()
        for row in (*limit.SCHEDULE, *further):
            if row.stages is limit.PATIENT:
                self._seen[0] = 0
            for screened in self._screened((row,)):
                for found in self._batches(screened):
                    if found["merit"][0] > self._least:
                        self._least, self._best_score = float(found["merit"][0]), found["score"][0]
                    if self._best_score >= limit.SURE and self._least > limit.NEARLY_ALL * outline:
                        return self.candidates
                if self._best_score >= limit.SURE and self._least > limit.MOST_OF * outline:
                    return self.candidates
            if (
                self._best_score >= limit.LIKELY
                and 2 * self._least > limit.MOST_OF * outline
                and row is not limit.SCHEDULE[0]
            ):
                break
        return self.candidates

    def settled(self, proposals: Records, stages: NDArray[np.float64], tables: Tables | None = None) -> Records:
        """Refine and judge some poses, whatever is claimed or was tried before."""
        tables, seen = self.tables if tables is None else tables, np.zeros((3, 256), np.int64)
        return self._settled(tables, screen(tables, self.pyramid, stages, 0.0, seen, proposals), seen)

    def _settled(self, tables: Tables, screened: Records, seen: NDArray[np.int64]) -> Records:
        if len(screened):
            screened = descend(tables, self.pyramid, self.freedom, 0.0, seen, _UNCLAIMED, screened)
        return by_merit(self.judge(screened, tables)) if len(screened) else screened

    def judge(self, hypotheses: Records, tables: Tables | None = None) -> Records:
        """Fill in the measures, scores and merits of some poses."""
        tables = self.tables if tables is None else tables
        share(
            lambda some: score(tables.templates, some, verify(tables, self.pyramid, some)),
            _pieces(hypotheses, limit.POSES_A_PIECE),
        )
        return hypotheses

    def _batches(self, screened: Records) -> Iterator[Records]:
        """Refine and judge poses, the most promising first, so that what is found spares the work on the rest."""
        waiting, count = by_merit(screened), limit.FIRST_BATCH
        while len(waiting) and waiting["merit"][0] > 0.8 * self._least:
            batch, waiting, count = waiting[:count], waiting[count:], count * limit.BATCH_GROWTH
            claims = self._claims if self._has_claims else _UNCLAIMED
            batch = descend(self.tables, self.pyramid, self.freedom, self._least, self._seen, claims, batch)
            if len(batch) and len(batch := by_merit(self.judge(batch))):
                self._found.append(batch)
                yield batch

    def _claim(self, found: Records) -> None:
        if len(sure := found.compress(found["score"] >= limit.SURE)):
            self._has_claims = True
            claim(self.tables, self.pyramid, sure, self._claims)

    def _screened(self, schedule: tuple[limit.Pass, ...]) -> Iterator[Records]:
        """The proposals of some passes that last through their stages, level by level from the coarsest."""
        for row in schedule:
            for level in reversed(range(len(self._levels))):
                if self._levels[level][2] - self._levels[level][1] > FEWEST_POINTS:
                    yield self._screen(self._from_fragments(level, row), row.stages)
            if row.swept:
                yield self._screen([self._in_place], limit.RIVAL_STAGES)
                for level in sorted(self._trials, reverse=True):
                    if level < len(self._levels) and self._levels[level][2] > self._levels[level][1]:
                        yield self._screen(self._from_anchors(level), limit.BRISK)

    def _screen(self, pieces: list[Piece], stages: NDArray[np.float64]) -> Records:
        def screened(piece: Piece) -> Records:
            proposals = piece()
            seen = self._seen if len(pieces) == 1 else np.zeros((2, 1 << len(proposals).bit_length()), np.int64)
            return (
                screen(self.tables, self.pyramid, stages, self._least, seen, proposals).copy()
                if len(proposals)
                else proposals
            )

        return join(share(screened, pieces), HYPOTHESIS)

    def _in_place(self) -> Records:
        """Templates where they were taught, if the picture has their size, as that of a fixed camera has."""
        far, templates = self.pyramid.far, self.tables.templates
        poses = self.index.in_place.get((int(far.imag) + 1, int(far.real) + 1), _NONE)
        poses = poses[
            np.where(poses["polarity"] > 0, *(templates[way][poses["template"]] for way in ("light", "dark")))
        ]
        poses["level"] = self._finest
        return np.asarray(poses)

    def _from_anchors(self, level: int) -> list[Piece]:
        rows, piece = self.pyramid.levels["height"][level] // BUCKET + 1, limit.ROWS_A_PIECE
        sweeps = partial(sweep, self.tables, self._trials[level], self.pyramid, level)
        return [partial(sweeps, row, row + piece, self._claims) for row in range(0, rows, piece)]

    def _from_fragments(self, level: int, row: limit.Pass) -> list[Piece]:
        step, first, last = self._levels[level]
        if row.linked:
            chains = Chains(*link_gaps(self.pyramid, level, self._claims))
        else:
            chains = Chains(*runs(self.pyramid.edgels[first:last], self._claims[first:last], FEWEST_POINTS))
        fragments = cut_fragments(chains, limit.SHORTEST * step, limit.LONGEST * step, row.stride, row.bent)
        smallest = limit.COARSE_RADIUS * step * (level > 0)
        largest = limit.PROPOSED_RADIUS * step if level + 1 < len(self._levels) else math.inf
        options = self._polarities, level, smallest, largest, row.neighbours + self.index.crowding, row.reach
        pieces = _pieces(fragments, limit.FRAGMENTS_A_PIECE)
        return [partial(look_up, self.index.tree, self.tables.templates, some, *options) for some in pieces]


def _pieces(records: Records, size: int) -> list[Records]:
    return [records[start : start + size] for start in range(0, len(records), size)]
