"""One picture, asked about: which readings of it are searched, and the answers in the user's terms."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaperecall.pictures.foreground import Foreground, View
from shaperecall.pictures.tones import Polarity, readings
from shaperecall.pose import Pose
from shaperecall.results import Match, Repair
from shaperecall.rigid.fits import Records
from shaperecall.rigid.hands import against_twin
from shaperecall.rigid.library import Library
from shaperecall.rigid.repair import Box, Comparison
from shaperecall.rigid.search import Search
from shaperecall.rigid.second_looks import finer, plainer


class Query:
    """The search of a picture, or of a region of it, that comes closest to a hit."""

    def __init__(
        self,
        library: Library,
        shapes: Records,
        pixels: NDArray[Any],
        polarity: Polarity,
        region: Box,
        min_score: float,
        *,
        one: bool,
    ) -> None:
        self.library, self.size, self.corner, self.min_score = library, pixels.shape[:2], region[:2], min_score
        best = -1.0
        for search in _searches(library, shapes, pixels, polarity, region, one):
            score = max(search.fits["score"][: 1 if one else None].tolist(), default=0)
            if score > best:
                self.search, best = search, score
            if best >= min_score:
                break

    def best(self) -> Match | None:
        """The match with the most evidence, believed or not."""
        fits = self.search.fits
        return self._finished(fits[:1]) if len(fits) else None

    def ranked(self) -> list[Match]:
        """The best match of each label. A rival scores no more than its share of the winner's evidence allows."""
        fits, winner = self.search.best_of_each(), self.best()
        best = {winner.label: winner} if winner else {}
        for n in range(len(fits)):
            match = self.match_of(fits[n : n + 1])
            share = min(max(float(fits["evidence"][n] / max(fits["evidence"][0], 1)), 0), 0.99)
            best.setdefault(match.label, replace(match, score=min(match.score, share * winner.score if winner else 0)))
        return sorted(best.values(), key=lambda match: -match.score)

    def found(self) -> list[Match]:
        """Every hit, the highest score first."""
        hits = self.search.hits(self.min_score)
        matches = [self._finished(hits[n : n + 1]) for n in range(len(hits))]
        return sorted((m for m in matches if m.score >= self.min_score), key=lambda match: -match.score)

    def repairs(self, matches: list[Match], tolerance: float | None) -> list[Repair]:
        """Each match beside the picture. The others' ink is not held against it."""
        boxes, repairs = np.array([match.box for match in matches]), []
        for n, match in enumerate(matches):
            comparison = Comparison(self.library.examples, match, self.search.foreground, self.corner, self.size)
            window = np.array(comparison.window)
            near = np.flatnonzero((boxes[:, :2] < window[2:]).all(1) & (boxes[:, 2:] > window[:2]).all(1))
            repairs.append(comparison.repair(tolerance, [matches[other] for other in near if other != n]))
        return repairs

    def _finished(self, fit: Records) -> Match:
        fit = self.search.polished(fit)
        match, score = self.match_of(fit), against_twin(self.search, fit)
        return match if score == match.score else replace(match, score=score)

    def match_of(self, fits: Records) -> Match:
        """One fit in the user's terms."""
        fit = dict(zip(fits.dtype.names or (), fits.item(), strict=True))
        number, mirrored = self.library.sources[fit["shape"]]
        example, shape = self.library.examples[number], self.library.members[fit["shape"]]
        centre, turn = fit["centre"] + complex(*self.corner), fit["turn"]
        hull = turn * shape.hull
        xs, ys = hull.real.tolist(), hull.imag.tolist()
        angle = _angle(turn, example.symmetry)
        pose = Pose(centre.real, centre.imag, angle, abs(turn) / shape.radius, mirrored, example.origin)
        box = pose.x + min(xs), pose.y + min(ys), pose.x + max(xs), pose.y + max(ys)
        measures = fit["coverage"], fit["clutter"], fit["error"], fit["offset"]
        return Match(example.label, number, fit["score"], pose, box, *measures, example.symmetry)


def _angle(turn: complex, symmetry: int) -> float:
    """Degrees modulo the symmetry. A hair below a full period is 0, so that an upright shape always reads as that."""
    if not symmetry:
        return 0.0
    angle = -math.degrees(cmath.phase(turn)) % (360 / symmetry)
    return angle if angle < 360 / symmetry - 0.01 else 0.0


def _searches(
    library: Library, shapes: Records, pixels: NDArray[Any], polarity: Polarity, region: Box, one: bool
) -> Iterator[Search]:
    """Each reading of the picture: in its sharpest clear view or a finer one, then in a plainer one if it has one."""
    x0, y0, x1, y1 = region
    for tone in readings(pixels, polarity):
        foreground = Foreground(np.ascontiguousarray(tone[y0:y1, x0:x1]))
        del tone
        clearest = next(filter(View.is_clear, foreground.views()), foreground.sharp)
        search = Search(library, shapes, foreground, clearest, one=one)
        if not (one and search.explained) and (view := finer(search)) is not None:
            search = max(search, Search(library, shapes, foreground, view, one=one), key=lambda each: each.explained)
        yield search
        if (view := plainer(search)) is not None:
            yield Search(library, shapes, foreground, view, one=one)
