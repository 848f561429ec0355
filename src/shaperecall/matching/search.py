"""The one loop behind every query: propose, refine, verify, compare rivals, suppress."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from shaperecall import progress
from shaperecall.edges.detect import Records
from shaperecall.edges.pyramid import SPACING, Pyramid, join
from shaperecall.matching import thresholds as limit
from shaperecall.matching.features import MEASURES
from shaperecall.matching.hypotheses import HYPOTHESIS, Tables, proposals_of
from shaperecall.matching.index import Bounds, TemplateIndex
from shaperecall.matching.proposers import Piece, Proposers
from shaperecall.matching.refine import Freedom, descend, screen
from shaperecall.matching.schedule import (
    BATCH_GROWTH,
    FIRST_BATCH,
    FOR_ONE,
    FURTHER,
    FURTHER_POINTS,
    SCHEDULE,
    Pass,
    Schedule,
)
from shaperecall.matching.score import network
from shaperecall.matching.steps import AFFINE, PROJECTIVE
from shaperecall.matching.suppression import suppress
from shaperecall.matching.surface import align
from shaperecall.matching.verify import verify
from shaperecall.threads import POSES_A_PIECE, pieces_of, share

_TILE = 128  # pixels
_NONE_EXPLAINED, _NONE = np.zeros(0, np.float32), np.zeros(0, HYPOTHESIS)


def by_merit(hypotheses: Records) -> Records:
    """Those that have any, the most first."""
    merits = hypotheses["merit"]
    if len(merits) < 2:
        return hypotheses if len(merits) and merits[0] else _NONE
    return hypotheses.take((-merits).argsort(kind="stable")[: np.count_nonzero(merits)])


class Search:
    """The templates of an index, sought among the edges of one picture.

    Attributes
    ----------
    levels : list of (float, int, int)
        Each level's step, its first edge point and the one past its last.
    """

    def __init__(self, index: TemplateIndex, bounds: Bounds, pyramid: Pyramid) -> None:
        plan = index.bounded(bounds)
        self.index, self.pyramid, self.tables = index, pyramid, plan.tables
        self.freedom = Freedom(float(bounds.max_stretch), PROJECTIVE if bounds.perspective else AFFINE)
        self._explained = np.zeros(len(pyramid.edgels), np.float32)
        self._proposers = Proposers(index, plan, pyramid, self._explained)
        self.levels = self._proposers.levels
        self._seen = np.zeros((3, 1024 << (len(pyramid.edgels) // 4096).bit_length()), np.int64)
        self._found: list[Records] = []
        self._has_hits = False
        self._best_score = self._least = 0.0

    @property
    def candidates(self) -> Records:
        """All that was verified so far, believed or not, with the most merit first."""
        if len(self._found) != 1:
            self._found = [by_merit(join(self._found, HYPOTHESIS))]
        return self._found[0]

    def for_all(self) -> Records:
        """Search the whole picture, and give the candidates."""
        self._suppress(self._by_texture())
        for done, screened in enumerate(self._screened(SCHEDULE)):
            progress.report(min(done / len(SCHEDULE) / len(self.pyramid.levels), 1.0))
            for found in self._batches(screened):
                self._suppress(found)
        return self.candidates

    def for_every(self, schedule: Schedule) -> Records:
        """Search the whole picture with no suppression, so that the candidates hold every rival for each place."""
        self._found += [
            self._followed(self.tables, 0.0, self._seen, _NONE_EXPLAINED, screened)
            for screened in self._screened(schedule)
        ]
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
            guesses["level"] = self._proposers.finest
            guesses["turn"] = max(np.abs(places - places.mean()).max(), 2)
        guesses["template"] = np.arange(len(guesses))
        self.judge(guesses)["merit"] += 1e-9
        return guesses

    def for_one(self, patiently: bool = True) -> Records:
        """Search until nothing that is left could be a better hit than the best so far, and give the candidates."""
        outline = max((last - first) * step for step, first, last in self.levels[:2]) * SPACING
        further = FURTHER if patiently and len(self._explained) <= FURTHER_POINTS else ()
        self._by_texture()
        for row, score, part in (*FOR_ONE, *further):
            if isinstance(row, Pass) and row.afresh:
                self._seen[0] = 0
            for screened in self._screened((row,)):
                for found in self._batches(screened):
                    if found["merit"][0] > self._least:
                        self._least, self._best_score = float(found["merit"][0]), float(found["safe_score"][0])
                    if self._best_score >= limit.SURE_SCORE and self._least > limit.DECISIVE_SHARE * outline:
                        return self.candidates
                if self._best_score >= limit.SURE_SCORE and self._least > limit.DOMINANT_SHARE * outline:
                    return self.candidates
            if self._least > part * outline and self.candidates["score"][0] >= score:
                break
        return self.candidates

    def settled(self, proposals: Records, stages: NDArray[np.float64], tables: Tables | None = None) -> Records:
        """Refine and judge some poses, whatever is explained or was tried before."""
        tables, seen = self.tables if tables is None else tables, np.zeros((3, 256), np.int64)
        screened = screen(tables, self.pyramid, stages, 0.0, limit.RIVAL_POSE_BIN, seen, proposals_of(proposals))
        return self._followed(tables, 0.0, seen, _NONE_EXPLAINED, screened)

    def _followed(
        self, tables: Tables, least: float, seen: NDArray[np.int64], explained: NDArray[np.float32], poses: Records
    ) -> Records:
        """Screened poses, refined and judged."""
        if len(poses):
            poses = descend(tables, self.pyramid, self.freedom, least, seen, explained, poses)
        return by_merit(self.judge(poses, tables, least)) if len(poses) else poses

    def judge(self, hypotheses: Records, tables: Tables | None = None, least: float = 0.0) -> Records:
        """Fill in the measures, scores and merits of some poses; only roughly, if they cannot come near a merit."""
        tables = self.tables if tables is None else tables
        verify(tables, self.pyramid, network(), hypotheses, False, limit.CONTENDING_MERIT * least)
        if not self.index.all_exact:
            is_due = (hypotheses["score"] > limit.ALIGNED_SCORE) & (hypotheses["surprise"] <= limit.SAME_SURFACE_ODDS)
            is_due &= ~tables.templates["exact"][hypotheses["template"]]
            hypotheses[is_due] = self._toned(tables, hypotheses[is_due])
        return hypotheses

    def _toned(self, tables: Tables, hypotheses: Records) -> Records:
        """Textured poses, judged by their tiles as well: where those lead, or where the edges did if that is better."""
        align(tables, self.pyramid, self.freedom, aligned := hypotheses.copy())
        hypotheses["fidelity"] = aligned["fidelity"]
        for each in (aligned, hypotheses):
            verify(tables, self.pyramid, network(), each, False, 0.0)
        is_better = (aligned["surprise"] > limit.SAME_SURFACE_ODDS) | (aligned["merit"] > hypotheses["merit"])
        return np.where(is_better, aligned, hypotheses)

    def measures(self, hypotheses: Records, tables: Tables | None = None) -> Records:
        """All the features of some poses, by name. Their measures, scores and merits are filled in too."""
        table = verify(self.tables if tables is None else tables, self.pyramid, network(), hypotheses, True, 0.0)
        return table.view(MEASURES)[:, 0]

    def _batches(self, screened: Records) -> Iterator[Records]:
        """Refine and judge poses, the most promising first, so that what is found spares the work on the rest."""
        waiting, count = by_merit(screened), FIRST_BATCH
        while len(waiting) and waiting["merit"][0] > 0.8 * self._least:
            batch, waiting, count = waiting[:count], waiting[count:], count * BATCH_GROWTH
            explained = self._explained if self._has_hits else _NONE_EXPLAINED
            if len(batch) > POSES_A_PIECE:
                # Neighbours go into one piece, where they share the processor's cache and repeats are noticed.
                tiles = (batch["centre"] / _TILE).view(np.float64).astype(int)
                pieces = pieces_of(batch.take(np.lexsort((tiles[::2], tiles[1::2]))), POSES_A_PIECE)
                batch = by_merit(join(share(partial(self._followed_apart, explained), pieces), HYPOTHESIS))
            else:
                batch = self._followed(self.tables, self._least, self._seen, explained, batch)
            if len(batch):
                self._found.append(batch)
                yield batch

    def _followed_apart(self, explained: NDArray[np.float32], screened: Records) -> Records:
        """One piece of a batch. It keeps its own record of poses, so that the order of the pieces has no say."""
        return self._followed(
            self.tables, self._least, np.zeros((3, 16 * POSES_A_PIECE), np.int64), explained, screened
        )

    def _by_texture(self) -> Records:
        """Find the very things that were taught by their tones alone."""
        if self.index.textures is None:
            return _NONE
        align(self.tables, self.pyramid, self.freedom, voted := self._proposers.voted(self.index.textures))
        self._found.append(by_merit(self.judge(voted[voted["surprise"] > limit.SAME_SURFACE_ODDS])))
        return self._found[-1]

    def _suppress(self, found: Records) -> None:
        if not len(found):
            return
        templates = self.tables.templates  # a part's rivals are not known beforehand, so it must let them be found
        is_final = (templates["exact"] | templates["patch"])[found["template"]]
        if len(sure := found.compress(is_final & (found["safe_score"] >= limit.SURE_SCORE))):
            self._has_hits = True
            suppress(self.tables, self.pyramid, sure, self._explained, True)

    def _screened(self, schedule: Schedule) -> Iterator[Records]:
        """The proposals of some passes that last through their stages, level by level from the coarsest."""
        for row in schedule:
            for pieces, stages in self._proposers.of(row):
                seen = self._seen if len(pieces) == 1 else None
                yield join(share(partial(self._screen, stages, seen), pieces), HYPOTHESIS)

    def _screen(self, stages: NDArray[np.float64], seen: NDArray[np.int64] | None, piece: Piece) -> Records:
        if not len(proposals := piece()):
            return _NONE
        seen = np.zeros((2, 1 << len(proposals).bit_length()), np.int64) if seen is None else seen
        return screen(self.tables, self.pyramid, stages, self._least, limit.POSE_BIN, seen, proposals)
