"""Inspection of found parts, and the one place where a picture passes or fails."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from shaperecall.geometry.homography import shift
from shaperecall.geometry.regions import Window, window_about
from shaperecall.inspection import reasons
from shaperecall.inspection.comparison import Comparison
from shaperecall.inspection.criteria import Criteria
from shaperecall.inspection.defects import defects_of
from shaperecall.inspection.dimensions import Gauge
from shaperecall.inspection.foreign import foreign_objects
from shaperecall.inspection.reference import Reference
from shaperecall.inspection.scene import Scene
from shaperecall.inspection.shading import ShadingComparison
from shaperecall.inspection.silhouettes import SilhouetteComparison
from shaperecall.inspection.stencil import Stencil
from shaperecall.inspection.turns import Turns
from shaperecall.inspection.variation import Departure, GoodPart
from shaperecall.inspection.varied import Alignment, VariationComparison
from shaperecall.inspection.view import Placed, View
from shaperecall.pictures.raster import Mask, grown
from shaperecall.results import Match, Point, Reason, Repair, Verdict
from shaperecall.templates.example import Example
from shaperecall.threads import serial_blas

_GOOD_SIZE = 0.25  # a part whose length is further off than this share cannot be a good one
_GOOD_OVERHANG = 0.15  # nor a piece of something larger, if more than this share of its length is out of view
_BESIDE = 6  # pixels of ground about a part that show what the ground is
_SAME_INK = 0.7  # two hits that share this much of their ink are one part


class Inspector:
    """Inspects matches of some taught examples. Keep one while they stay the same: it prepares each once.

    Matches come with their poses in a scene's rectified picture, and results go back in the camera's pixels.

    Parameters
    ----------
    examples : sequence of Example
        What ``Match.example`` counts in.
    """

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = examples
        self._references: dict[int, Reference] = {}
        self._gauges: dict[int, Gauge] = {}
        self._stencils: dict[int, Stencil] = {}
        self._turns: dict[int, Turns] = {}

    def reference(self, example: int) -> Reference:
        """The golden picture of an example."""
        if example not in self._references:
            self._references[example] = Reference(self.examples[example])
        return self._references[example]

    def gauge(self, example: int) -> Gauge:
        """The gauge of an example, which numbers its holes as the first picture of its label does."""
        if example not in self._gauges:
            first = [each.label for each in self.examples].index(self.examples[example].label)
            self._gauges[example] = Gauge(self.reference(example), self.gauge(first) if first < example else None)
        return self._gauges[example]

    def stencil(self, example: int) -> Stencil:
        """The stencil of an example."""
        if example not in self._stencils:
            self._stencils[example] = Stencil(self.reference(example))
        return self._stencils[example]

    @serial_blas()
    def at_best_turn(self, scene: Scene, match: Match, criteria: Criteria) -> Match:
        """A match; or if its shape is nearly symmetric, that turn of it which fits the part best."""
        if match.example not in self._turns:
            self._turns[match.example] = Turns(self.reference(match.example), match.pose.origin)
        return self._turns[match.example].best(scene.pixels, match, criteria)

    def verdict(self, scene: Scene, matches: Sequence[Match], criteria: Criteria, expect: int | None) -> Verdict:
        """Pass or fail for a picture, given all that was found in it."""
        parts, contrasts, open_ground = [], [], scene.searched
        for match, view in zip(matches, self._views(scene, matches, matches), strict=True):
            part, comparison, explained = self._inspect(scene, match, view, criteria)
            parts.append(part)
            open_ground[view.slices] &= ~explained
            contrasts.append(0.0 if comparison.runs_on else comparison.contrast)
        wrong = reasons.count_reasons(len(parts), expect, scene)
        # Where a part runs on beyond its frame, what lies around it is not ground.
        if all(contrasts) and not criteria.allow_foreign:
            wrong += self._foreign(scene, matches, open_ground, min(contrasts, default=None), criteria)
        return Verdict(tuple(parts), tuple(wrong))

    def parts(self, scene: Scene, matches: Sequence[Match], criteria: Criteria) -> list[Repair]:
        """Each part of a picture, with no look at the ground between them."""
        views = self._views(scene, matches, matches)
        return [self._inspect(scene, match, view, criteria)[0] for match, view in zip(matches, views, strict=True)]

    def repair(
        self, scene: Scene, match: Match, criteria: Criteria, find: Callable[[Window], Sequence[Match]]
    ) -> Repair:
        """One part, whole and with its defects.

        ``find`` gives the hits in a window. It is asked only if there is extra material, which may be a neighbour's.
        """
        match = self.at_best_turn(scene, match, criteria)
        placed = self._placed(match)
        repair, comparison, _ = self._inspect(scene, match, View(scene.pixels, placed, (), scene.visible), criteria)
        if not any(defect.kind == "extra" for defect in repair.defects):
            return repair
        reach = 2 * np.ptp(placed.bounds, axis=0).max() + 8
        hits = find(window_about(placed.bounds + np.array([[-reach], [reach]]), scene.pixels.shape))
        others = [other for other in map(self._placed, hits) if not _is_same(comparison, other)]
        if not others:
            return repair
        return self._inspect(scene, match, View(scene.pixels, placed, others, scene.visible), criteria)[0]

    def good_parts(
        self, scene: Scene, chosen: Sequence[Match], matches: Sequence[Match], criteria: Criteria, name: str
    ) -> Iterator[GoodPart | str]:
        """Each of the chosen matches as a good part; or, if it cannot be one, why not."""
        for match, view in zip(chosen, self._views(scene, chosen, matches), strict=True):
            stencil = self.stencil(match.example)
            laid = Alignment(view, criteria, stencil, Departure(np.inf, _GOOD_OVERHANG * max(stencil.shape)))
            if laid.departure.size > _GOOD_SIZE * laid.length:
                yield f"{laid.scale / laid.taught_scale:.0%} of the taught size"
            else:
                yield next(reasons.unseen(laid), None) or GoodPart(name, laid.part, laid.departure)

    def reported(self, scene: Scene, match: Match, grips: Mapping[int, Point]) -> Match:
        """A match in the camera's pixels, with its millimetres and its grip."""
        if scene.calibration is None and match.example not in grips:
            return match
        return scene.match(match, self.reference(match.example).hull, grips.get(match.example))

    def _placed(self, match: Match) -> Placed:
        return Placed(self.reference(match.example), match.pose.homography, match.edge_offset)

    def _views(self, scene: Scene, chosen: Sequence[Match], matches: Sequence[Match]) -> Iterator[View]:
        """A view of each chosen match, among the others."""
        placed = [self._placed(match) for match in matches]
        bounds = np.array([part.bounds for part in placed]).reshape(-1, 2, 2)
        for match in chosen:
            part = self._placed(match)
            low, high = part.extent
            near = np.flatnonzero(((bounds[:, 0] < high + 8) & (bounds[:, 1] > low - 8)).all(1)).tolist()
            yield View(scene.pixels, part, [placed[n] for n in near if matches[n] is not match], scene.visible)

    @serial_blas()
    def _inspect(self, scene: Scene, match: Match, view: View, criteria: Criteria) -> tuple[Repair, Comparison, Mask]:
        """A part, its comparison, and the pixels of the view that it accounts for."""
        is_silhouette, variation = view.reference.kind == "silhouette", criteria.variations.get(match.example)
        gauged: Comparison
        comparison: SilhouetteComparison | ShadingComparison | VariationComparison
        if variation is None:
            gauged = comparison = (SilhouetteComparison if is_silhouette else ShadingComparison)(view, criteria)
        else:
            comparison = VariationComparison(view, criteria, variation)
            gauged = SilhouetteComparison(view, criteria) if is_silhouette else comparison
        defects, patch = defects_of(comparison, comparison.differences())
        part = Repair(
            match.label,
            self.reported(scene, match, criteria.grips),
            tuple(map(scene.defect, defects)),
            scene.patch(patch),
            deviation=0.0 if patch.heat is None else float(patch.heat.max()),
            dimensions=None if gauged.runs_on else self.gauge(match.example).measure(gauged),
        )
        explained = grown(comparison.accounted() | patch.extra, comparison.tolerance + 3)
        explained |= ~view.trusted(comparison.homography)
        return replace(part, reasons=tuple(reasons.part_reasons(part, comparison))), comparison, explained

    @serial_blas()
    def _foreign(
        self, scene: Scene, matches: Sequence[Match], open_ground: Mask, contrast: float | None, criteria: Criteria
    ) -> list[Reason]:
        x0, y0, x1, y1 = scene.window
        window, beside = np.s_[y0:y1, x0:x1], grown(scene.searched & ~open_ground, _BESIDE)
        taught = (self.reference(example) for example in {match.example for match in matches})
        fixtures = [
            (each.picture[window], each.region[window]) for each in taught if each.picture.shape == scene.pixels.shape
        ]
        things = foreign_objects(
            scene.pixels[window],
            open_ground[window],
            (beside & open_ground)[window],
            contrast,
            criteria.min_defect_area,
            fixtures,
        )
        return [reasons.foreign_reason((x0 + a, y0 + b, x0 + c, y0 + d), area, scene) for (a, b, c, d), area in things]


def _is_same(comparison: Comparison, other: Placed) -> bool:
    """Whether another hit lies on the same ink: this part again, under this name or another."""
    view = comparison.view
    theirs = view.drawn(other.reference.cover, shift(-view.x, -view.y) @ other.homography) > 0.25
    return bool((grown(comparison.whole, 2) & theirs).sum() > _SAME_INK * max(comparison.whole.sum(), theirs.sum()))
