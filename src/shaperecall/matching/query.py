"""One picture, asked about, and the answers in the user's terms."""

import cmath
import math
from copy import copy
from dataclasses import replace
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from shaperecall.edges.detect import Records
from shaperecall.edges.noise import clean, smoothed
from shaperecall.edges.pyramid import build_pyramid, join
from shaperecall.geometry.pose import Pose
from shaperecall.matching import thresholds as limit
from shaperecall.matching.hypotheses import HYPOTHESIS
from shaperecall.matching.index import Bounds, TemplateIndex
from shaperecall.matching.polish import polish
from shaperecall.matching.rivals import decide, is_other_handed, rivals_of
from shaperecall.matching.search import Search, by_merit
from shaperecall.matching.suppression import suppress
from shaperecall.matching.surface import polish_tones
from shaperecall.results import Match
from shaperecall.templates.boxes import Box
from shaperecall.threads import HITS_A_PIECE, pieces_of, share

# A region is widened to multiples of this many pixels, so that its pyramid is a piece of the whole picture's.
ALIGNED = 32
# A picture of more bytes than this is not searched again smoothed.
SMOOTHED = 1 << 22
# Pixels: a pose that is out of its range by less than this at its rim is on the bound, as far as can be measured.
ON_BOUND = 0.25
# Pixels: a shape that is this little short of upright at its rim reads as 0, and not as nearly a full turn.
UPRIGHT = 0.02


def _apart(matches: list[Match], others: list[Match]) -> list[Match]:
    """The matches whose middle lies in no other's box, and whose box holds no other's middle."""

    def holds(outer: Match, inner: Match) -> bool:
        return outer.box[0] <= inner.pose.x <= outer.box[2] and outer.box[1] <= inner.pose.y <= outer.box[3]

    return [match for match in matches if not any(holds(match, other) or holds(other, match) for other in others)]


class Query:
    """The search of a picture, or of a region of it."""

    def __init__(
        self, index: TemplateIndex, bounds: Bounds, pixels: NDArray[Any], region: Box, min_score: float
    ) -> None:
        x0, y0, x1, y1 = region
        left, top = x0 - x0 % ALIGNED, y0 - y0 % ALIGNED
        if pixels.dtype == bool and bounds.polarity == "auto":
            bounds = bounds._replace(polarity="light")
        self.index, self.corner, self.min_score = index, complex(left, top), min_score
        self._pixels, self._sight, self._bounds = pixels[top:y1, left:x1], complex(x0 - left, y0 - top), bounds
        self.search = Search(
            index, bounds, build_pyramid(clean(self._pixels), self._sight, finest=index.bounded(bounds).finest)
        )

    def best(self) -> Match | None:
        """The match with the most merit, accepted or not."""
        found = self.search.for_one()
        match = self._best(found)
        if (match and match.score >= limit.CONVINCING_SCORE) or not (again := self._smoothed(found)):
            return match
        second = again._best(again.search.for_one(patiently=False))
        if not (second and second.accepted and second.score >= limit.CONVINCING_SCORE):
            return match
        self.search = again.search
        return second

    def found(self, near_misses: bool = False) -> list[Match]:
        """Every hit, the highest score first; then, if they are wanted, the near misses."""
        matches = self._found(found := self.search.for_all(), near_misses)
        if again := self._smoothed(found):
            first = [match for match in matches if match.score >= limit.CONVINCING_SCORE]
            second = [
                match for match in again._found(again.search.for_all(), False) if match.score >= limit.CONVINCING_SCORE
            ]
            second = _apart(second, first)
            matches = second + _apart(matches, second)
        return sorted(matches, key=lambda match: (not match.accepted, -match.score))

    def _smoothed(self, found: Records) -> Self | None:
        """This query on the picture smoothed, if it has speckle, scan lines or ragged edges that are still there.

        Smoothing makes many things alike, so only convincing hits count there. It would melt a drawing's symbols.
        """
        search = self.search
        if search.pyramid.blur or not self.index.may_smooth or self._pixels.size > SMOOTHED:
            return None
        # A sensor's noise has chains too, but few of their points are as strong as a chain must be somewhere.
        strengths, faintest = search.pyramid.edgels["strength"], search.pyramid.levels["faintest"][0]
        finest, *coarser = [np.count_nonzero(strengths[first:last] > faintest) for _, first, last in search.levels[:2]]
        if finest <= limit.ROUGH_POINTS * min(coarser, default=finest):
            doubtful = found[:3].compress(found["score"][:3] < limit.CONVINCING_SCORE)
            if not len(doubtful) or search.measures(doubtful)["breaks"].max() <= limit.ROUGH_BREAKS:
                return None
        if len((picture := clean(self._pixels)).planes) > 1:
            return None
        again = copy(self)
        again.search = Search(self.index, self._bounds, build_pyramid(smoothed(picture, limit.SMOOTHING), self._sight))
        return again

    def ranked(self) -> list[Match]:
        """The best match of each label. A rival scores no more than its share of the winner's merit allows."""
        winner = self.best()
        found = self.search.candidates
        found = by_merit(join([found, rivals_of(self.search, found[:1]), self.search.guesses()], HYPOTHESIS))
        found = found[np.sort(np.unique(found["template"], return_index=True)[1])]
        best = {winner.label: winner} if winner else {}
        for hypothesis in found:
            match, part = self._match(hypothesis), min(hypothesis["merit"] / found["merit"][0], 0.99)
            capped = min(match.score, float(part) * winner.score if winner else 0.0)
            best.setdefault(match.label, replace(match, score=capped, accepted=False))
        return sorted((match for match in best.values() if match.label is not None), key=lambda match: -match.score)

    def _found(self, found: Records, near_misses: bool) -> list[Match]:
        least = self.min_score
        # A look-alike of a hit that comes close may yet pass.
        hits = self._unshared(found, least, 0.6 * least)
        decided = join([decide(self.search, hit) for hit in hits[:, None]], HYPOTHESIS)
        if (decided["merit"] != hits["merit"]).any() or (decided["template"] != hits["template"]).any():
            hits = self._unshared(by_merit(decided), least, 0)
        if near_misses:
            hits = self._unshared(join([hits, found], HYPOTHESIS), math.inf, limit.NEAR_MISS_SHARE * least)
        else:
            hits = hits[hits["score"] >= least]
        matches = chain.from_iterable(share(self._finished, pieces_of(hits, HITS_A_PIECE)))
        return [match for match in matches if match and (match.accepted or near_misses)]

    def _unshared(self, found: Records, first: float, then: float) -> Records:
        """The poses that have edges of their own. Those with the ``first`` score choose before those with the other."""
        scores = found["score"]
        found = join([found[(scores >= first) & (scores > 0)], found[(scores < first) & (scores > then)]], HYPOTHESIS)
        if len(found) < 2:
            return found
        explained = np.zeros(len(self.search.pyramid.edgels), np.float32)
        return found[suppress(self.search.tables, self.search.pyramid, found, explained, False)]

    def _best(self, found: Records) -> Match | None:
        match = self._finished(decide(self.search, found[:1]))[0] if len(found) else None
        if match is None and len(found):  # it was excluded or out of range; something elsewhere may not be
            return next(
                (each for each in self._finished(self._unshared(found, self.min_score, self.min_score)[1:]) if each),
                None,
            )
        return match

    def _finished(self, hits: Records) -> list[Match | None]:
        """Exact poses in the user's terms; None for an exclusion, and for a pose that is out of bounds."""
        search = self.search
        matches: list[Match | None] = []
        exact = self._polished(hits)
        for n, hit in enumerate(exact):
            if self.index.examples[self.index.sources[hit["template"]][0]].label is None or not self._bound(hit):
                matches.append(None)
                continue
            if hit["score"] >= self.min_score and is_other_handed(search, hits[n : n + 1]):
                hit["score"] *= limit.MIRRORED_FACTOR
            matches.append(self._match(hit))
        return matches

    def _polished(self, hits: Records) -> Records:
        """Exact poses: from its tones for a patch that they agree with, and else from the edges."""
        search = self.search
        tables, pyramid, freedom = search.tables, search.pyramid, search.freedom
        if self.index.all_exact:
            return polish(tables, pyramid, freedom, hits)
        templates, hits = tables.templates[hits["template"]], hits.copy()
        by_tones = templates["patch"] & (hits["fidelity"] > limit.LEAST_FIDELITY)
        hits[~by_tones], toned = polish(tables, pyramid, freedom, hits[~by_tones]), hits[by_tones]
        polish_tones(tables, pyramid, freedom, toned)
        hits[by_tones] = toned
        search.measures(textured := hits[~templates["exact"]])
        hits["clutter"][~templates["exact"]] = textured["clutter"]
        return hits

    def _bound(self, hit: Any) -> bool:
        """Turn a hit to the one of its symmetric angles that is reported, and say whether it is within the ranges."""
        _, _, _, least, most, heading, leeway, symmetry, *_ = self.search.tables.templates[hit["template"]].item()
        radius, angle = abs(hit["turn"]), -cmath.phase(hit["turn"])
        slack, period = ON_BOUND / radius, math.tau / (symmetry or 1)
        wanted = max((angle + UPRIGHT / radius) % period - UPRIGHT / radius, 0.0) if symmetry else 0.0
        if leeway < math.pi and abs(math.remainder(wanted - heading, math.tau)) > leeway:
            off = math.remainder(wanted - heading, period) if symmetry else 0.0
            if abs(off) > leeway + slack:
                return False
            wanted = heading + min(max(off, -leeway), leeway)
        if not least - ON_BOUND <= radius <= most + ON_BOUND:
            return False
        change = cmath.exp(1j * (angle - wanted))
        hit["turn"] *= change * min(max(radius, least), most) / radius
        hit["shear"], hit["tilt"] = hit["shear"] / change, hit["tilt"] / change
        return True

    def _match(self, hypothesis: Any) -> Match:
        centre, turn, shear, tilt, offset, template, _, _, _, _, _, believed, coverage, clutter, error, *_ = (
            hypothesis.item()
        )
        (number, mirrored), member = self.index.sources[template], self.index.members[template]
        example, centre, lean = self.index.examples[number], centre + self.corner, tilt / member.radius
        tilted = (-lean.real if mirrored else lean.real, lean.imag)
        pose = Pose.from_complex(centre, turn / member.radius, shear / member.radius, mirrored, example.origin, tilted)
        hull = member.hull * turn
        if shear or tilt:
            hull = (hull + shear * member.hull.conj()) / (1 + (member.hull * tilt.conjugate()).real)
        xs, ys = hull.real.tolist(), hull.imag.tolist()
        box = pose.x + min(xs), pose.y + min(ys), pose.x + max(xs), pose.y + max(ys)
        measures = coverage, clutter, error, offset
        return Match(
            example.label,
            self.index.numbers[number],
            believed,
            pose,
            box,
            *measures,
            example.symmetry,
            believed >= self.min_score,
        )
