"""The one loop behind every query: propose, refine, verify, compare rivals, suppress."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from shaperecall import progress
from shaperecall.edges.chains import Chains, link_gaps, runs
from shaperecall.edges.detect import Records
from shaperecall.edges.pyramid import SPACING, Pyramid, join
from shaperecall.matching import thresholds as limit
from shaperecall.matching.anchors import sweep
from shaperecall.matching.fragments import cut_fragments
from shaperecall.matching.hypotheses import HYPOTHESIS, Tables
from shaperecall.matching.index import Bounds, TemplateIndex
from shaperecall.matching.refine import Freedom, descend, screen
from shaperecall.matching.score import score
from shaperecall.matching.steps import AFFINE, PROJECTIVE
from shaperecall.matching.suppression import claim
from shaperecall.matching.tree import look_up
from shaperecall.matching.verify import verify

Proposals = Iterator[tuple[Records, NDArray[np.float64]]]
_UNCLAIMED = np.zeros(0, np.float32)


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
        self._best = self._best_score = self._least = 0.0

    @property
    def candidates(self) -> Records:
        return by_merit(join(self._found, HYPOTHESIS))

    def for_all(self) -> Records:
        """Search the whole picture, and give the candidates."""
        for done, (proposals, stages) in enumerate(self._proposals(limit.SCHEDULE)):
            progress.report(done / (len(limit.SCHEDULE) + 1) / len(self._levels))
            for found in self._batches(proposals, stages):
                self._claim(found)
        return self.candidates

    def for_every(self, schedule: tuple[limit.Pass, ...]) -> Records:
        """Search the whole picture with no claims, so that the candidates hold every rival for each place."""
        for proposals, stages in self._proposals(schedule):
            self._found.append(self.settled(proposals, stages, seen=self._seen))
        return self.candidates

    def outlines(self, hypotheses: Records) -> NDArray[np.float64]:
        """The lengths of some posed templates' outlines, in pixels."""
        return np.abs(hypotheses["turn"]) * self.tables.templates["outline"][hypotheses["template"]]

    def guesses(self) -> Records:
        """Every template laid on the best candidate, or else on all the edges, as well as may be."""
        places, found = self.pyramid.edgels["place"], self.candidates
        guesses = np.zeros(len(self.tables.templates) if len(places) else 0, HYPOTHESIS)
        if len(found):
            guesses[:] = found[0]
        elif len(places):
            guesses["centre"], guesses["polarity"] = places.mean(), 1
            guesses["level"] = np.argmax(self.pyramid.levels["width"] > 0)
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
            for proposals, stages in self._proposals((row,)):
                for found in self._batches(proposals, stages):
                    if found["merit"][0] > self._least:
                        self._least, self._best_score = float(found["merit"][0]), found["score"][0]
                    if self._best_score >= limit.SURE and self._least > limit.NEARLY_ALL * outline:
                        return self.candidates
                if self._best_score >= limit.SURE and self._least > limit.MOST_OF * outline:
                    return self.candidates
            if self._best_score >= limit.LIKELY and row is not limit.SCHEDULE[0]:
                break
        return self.candidates

    def settled(
        self, proposals: Records, stages: NDArray[np.float64], tables: Tables | None = None, seen: NDArray[np.int64] | None = None
    ) -> Records:
        """Refine and judge some poses, whatever is claimed."""
        tables, seen = self.tables if tables is None else tables, np.zeros((3, 256), np.int64) if seen is None else seen
        survivors = screen(tables, self.pyramid, stages, 0.0, seen, proposals)
        if len(survivors):
            survivors = descend(tables, self.pyramid, self.freedom, 0.0, seen, _UNCLAIMED, survivors)
        return by_merit(self.judge(survivors, tables)) if len(survivors) else survivors

    def judge(self, hypotheses: Records, tables: Tables | None = None) -> Records:
        """Fill in the measures, scores and merits of some poses."""
        tables = self.tables if tables is None else tables
        score(tables.templates, hypotheses, verify(tables, self.pyramid, hypotheses))
        return hypotheses

    def _batches(self, proposals: Records, stages: NDArray[np.float64]) -> Iterator[Records]:
        """Refine and judge proposals, the most promising first, so that what is found spares the work on the rest."""
        waiting, count = by_merit(screen(self.tables, self.pyramid, stages, self._least, self._seen, proposals)), limit.FIRST_BATCH
        while len(waiting) and waiting["merit"][0] > 0.8 * self._least:
            batch, waiting, count = waiting[:count], waiting[count:], count * limit.BATCH_GROWTH
            claims = self._claims if self._best else _UNCLAIMED
            batch = descend(self.tables, self.pyramid, self.freedom, self._least, self._seen, claims, batch)
            if len(batch) and len(batch := by_merit(self.judge(batch))):
                self._found.append(batch)
                yield batch

    def _claim(self, found: Records) -> None:
        if len(sure := found.compress(found["score"] >= limit.SURE)):
            self._best = max(self._best, sure["merit"][0])
            claim(self.tables, self.pyramid, sure, self._claims)

    def _proposals(self, schedule: tuple[limit.Pass, ...]) -> Proposals:
        for row in schedule:
            for level in reversed(range(len(self._levels))):
                if self._levels[level][2] - self._levels[level][1] > 12 and len(proposals := self._from_fragments(level, row)):
                    yield proposals, row.stages
            if row is limit.SCHEDULE[0] or row is limit.RIVALRY[0]:
                yield from self._in_place()
                for level, trials in sorted(self._trials.items(), reverse=True):
                    if level < len(self._levels):
                        yield sweep(self.tables, trials, self.pyramid, level, self._claims), limit.BRISK

    def _in_place(self) -> Proposals:
        """Templates where they were taught, if the picture has their size: a fixed camera, or the taught picture itself."""
        far = self.pyramid.far
        if (poses := self.index.in_place.get((int(far.imag) + 1, int(far.real) + 1))) is not None:
            poses = poses[np.where(poses["polarity"] > 0, *(self.tables.templates[way][poses["template"]] for way in ("light", "dark")))]
            poses["level"] = np.argmax(self.pyramid.levels["width"] > 0)
            yield poses, limit.RIVAL_STAGES

    def _from_fragments(self, level: int, row: limit.Pass) -> Records:
        step, first, last = self._levels[level]
        if row.linked:
            chains = Chains(*link_gaps(self.pyramid, level, self._claims))
        else:
            chains = Chains(*runs(self.pyramid.edgels[first:last], self._claims[first:last], 12))
        fragments = cut_fragments(chains, limit.SHORTEST * step, limit.LONGEST * step, row.stride, row.bent)
        largest = limit.PROPOSED_RADIUS * step * (1 if level + 1 < len(self._levels) else 100)
        neighbours = row.neighbours + self.index.crowding
        return look_up(
            self.index.tree,
            self.tables.templates,
            fragments,
            self._polarities,
            level,
            limit.COARSE_RADIUS * step * (level > 0),
            largest,
            neighbours,
            row.reach,
        )
