"""Inspection of found parts, and the one place where a picture passes or fails."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaperecall.inspection.comparison import Comparison
from shaperecall.inspection.criteria import Criteria
from shaperecall.inspection.defects import defects_of
from shaperecall.inspection.dimensions import Gauge
from shaperecall.inspection.foreign import foreign_objects
from shaperecall.inspection.raster import Mask, grown, shift
from shaperecall.inspection.reasons import count_reasons, foreign_reason, part_reasons
from shaperecall.inspection.reference import Reference
from shaperecall.inspection.shading import ShadingComparison
from shaperecall.inspection.silhouettes import SilhouetteComparison
from shaperecall.inspection.stencil import JUDGED, Stencil
from shaperecall.inspection.variation import Variation
from shaperecall.inspection.varied import Alignment, VariationComparison
from shaperecall.inspection.view import Placed, View
from shaperecall.results import Match, Repair, Verdict

Region = tuple[int, int, int, int]


class Inspector:
    """Inspects matches of some taught examples. Keep one while they stay the same: it prepares each once.

    Parameters
    ----------
    examples : sequence of Example
        What ``Match.example`` counts in.
    """

    def __init__(self, examples: Sequence[Any]) -> None:
        self.examples = examples
        self._references: dict[int, Reference] = {}
        self._gauges: dict[int, Gauge] = {}
        self._stencils: dict[int, Stencil] = {}
        self.variations: dict[int, Variation] = {}

    def repair(
        self, pixels: NDArray[Any], match: Match, criteria: Criteria, find: Callable[[Region], Sequence[Match]]
    ) -> Repair:
        """One part, whole and with its defects.

        ``find`` gives the hits in a region. It is asked only if there is extra material, which may be a neighbour's.
        """
        repair, comparison = self._inspect(pixels, match, criteria, (), None)
        if not any(defect.kind == "extra" for defect in repair.defects):
            return repair
        x0, y0, x1, y1 = match.box
        reach, (height, width) = 2 * max(x1 - x0, y1 - y0) + 8, pixels.shape[:2]
        region = (
            max(int(x0 - reach), 0),
            max(int(y0 - reach), 0),
            min(int(x1 + reach), width),
            min(int(y1 + reach), height),
        )
        others = [placed for hit in find(region) if not _is_same(comparison, placed := self._placed(hit, criteria))]
        return self._inspect(pixels, match, criteria, others, None)[0] if others else repair

    def verdict(
        self,
        pixels: NDArray[Any],
        matches: Sequence[Match],
        criteria: Criteria,
        region: Region | None = None,
        expect: int | None = None,
        visible: Mask | None = None,
    ) -> Verdict:
        """Pass or fail for a picture, given all that was found in a region of it."""
        x0, y0, x1, y1 = region or (0, 0, pixels.shape[1], pixels.shape[0])
        placed = [self._placed(match, criteria) for match in matches]
        bounds = np.array([part.bounds for part in placed]).reshape(-1, 2, 2)
        open_ground = np.ones(pixels.shape[:2], bool) if visible is None else visible.copy()
        parts, contrasts = [], []
        for n, match in enumerate(matches):
            reach = np.ptp(bounds[n], axis=0).max() + 16
            near = ((bounds[:, 0] < bounds[n, 1] + reach) & (bounds[:, 1] > bounds[n, 0] - reach)).all(1)
            neighbours = [placed[other] for other in np.flatnonzero(near) if other != n]
            part, comparison = self._inspect(pixels, match, criteria, neighbours, visible)
            parts.append(part)
            open_ground[comparison.view.slices] &= ~_explained(comparison, part)
            contrasts.append(0.0 if comparison.runs_on else comparison.contrast)
        reasons = count_reasons(len(parts), expect, (x0 - 0.5, y0 - 0.5, x1 - 0.5, y1 - 0.5))
        # Where a part runs on beyond its frame, what lies around it is not ground.
        if contrasts and all(contrasts) and not criteria.allow_foreign:
            window = np.s_[y0:y1, x0:x1]
            references = {part.reference for part in placed if part.reference.picture.shape == pixels.shape}
            fixtures = [(taught.picture[window], taught.region[window]) for taught in references]
            things = foreign_objects(
                pixels[window], open_ground[window], min(contrasts), criteria.min_defect_area, fixtures
            )
            reasons += [foreign_reason(box, area, (x0, y0)) for box, area in things]
        return Verdict(tuple(parts), tuple(reasons))

    def gauge(self, example: int) -> Gauge:
        """The gauge of an example."""
        if example not in self._gauges:
            self._gauges[example] = Gauge(self._reference(example))
        return self._gauges[example]

    def stencil(self, example: int) -> Stencil:
        """The stencil of an example."""
        if example not in self._stencils:
            self._stencils[example] = Stencil(self._reference(example))
        return self._stencils[example]

    def good_part(
        self, pixels: NDArray[Any], match: Match, others: Sequence[Match], criteria: Criteria, visible: Mask | None
    ) -> tuple[NDArray[np.uint8], float]:
        """A part in its example's stencil, and by how many taught pixels its size is off."""
        view = View(pixels, self._placed(match, criteria), [self._placed(other, criteria) for other in others], visible)
        scale = self.taught_scale(match.example, criteria)
        laid = Alignment(view, criteria, scale, self.stencil(match.example), np.inf)
        return laid.part, laid.misfit / scale

    def taught_scale(self, example: int, criteria: Criteria) -> float:
        """The scale at which a part has the taught size: 1, unless the two pictures' pixels are known to differ."""
        taught = self.examples[example].pixel_size
        return float(taught / criteria.pixel_size) if taught and criteria.pixel_size else 1.0

    def _reference(self, example: int) -> Reference:
        if example not in self._references:
            taught = self.examples[example]
            self._references[example] = Reference(taught.picture, taught.ink, taught.ignore, taught.kind)
        return self._references[example]

    def _placed(self, match: Match, criteria: Criteria) -> Placed:
        homography = np.vstack([match.pose.matrix, (0, 0, 1)])
        return Placed(self._reference(match.example), homography, match.edge_offset)

    def _inspect(
        self, pixels: NDArray[Any], match: Match, criteria: Criteria, neighbours: Sequence[Placed], visible: Mask | None
    ) -> tuple[Repair, Comparison]:
        view = View(pixels, self._placed(match, criteria), neighbours, visible)
        taught_scale = self.taught_scale(match.example, criteria)
        is_silhouette, variation = view.reference.kind == "silhouette", self.variations.get(match.example)
        gauged: Comparison
        comparison: SilhouetteComparison | ShadingComparison | VariationComparison
        if variation is None:
            gauged = comparison = (SilhouetteComparison if is_silhouette else ShadingComparison)(
                view, criteria, taught_scale
            )
        else:
            comparison = VariationComparison(view, criteria, taught_scale, variation)
            gauged = SilhouetteComparison(view, criteria, taught_scale) if is_silhouette else comparison
        defects, patch = defects_of(comparison, comparison.differences())
        assert patch.heat is not None
        dimensions = None if gauged.runs_on else self.gauge(match.example).measure(gauged, taught_scale)
        part = Repair(match.label, match, defects, patch, deviation=float(patch.heat.max()), dimensions=dimensions)
        return replace(part, reasons=tuple(part_reasons(part, comparison, taught_scale))), comparison


def _explained(comparison: Comparison, part: Repair) -> Mask:
    """The pixels of a view that the part, or one of its defects, accounts for."""
    reach = JUDGED if isinstance(comparison, VariationComparison) else 0
    own = grown(comparison.whole | part.patch.extra, comparison.tolerance + 3 + reach)
    return own | ~comparison.view.trusted(comparison.homography)


def _is_same(comparison: Comparison, other: Placed) -> bool:
    """Whether another hit lies on the same ink: this part again, under this name or another."""
    view = comparison.view
    theirs = view.drawn(other.reference.cover, shift(-view.x, -view.y) @ other.homography) > 0.25
    return bool((grown(comparison.whole, 2) & theirs).sum() > 0.7 * max(comparison.whole.sum(), theirs.sum()))
