"""Gauging: a part's length, width, area and holes, from sub-pixel edges.

Each measure is taken twice, on the seen part and on the taught one drawn and blurred alike. Their difference is added
to the nominal value, so that what blur does to corners and small holes cancels.
"""

import math
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.geometry.homography import inverse, jacobian, mapped
from shaperecall.inspection.comparison import Comparison
from shaperecall.inspection.layout import Layout
from shaperecall.inspection.outline import Outline
from shaperecall.inspection.reference import Reference
from shaperecall.pictures.raster import Floats, Levels, Mask, border_of, components, disc, grown, spots, touching
from shaperecall.results import Dimensions, Hole, Point

_CONTACT = 0.75  # pixels: outline this close to a side of the part's rectangle is what a caliper's jaw would touch
_FRINGE = 3.0  # pixels about an edge over which partial cover is summed
_SMALLEST_HOLE = 7  # pixels
_LARGEST_GLINT = 0.003  # of a shaded part's area: a smaller hole is taken for a highlight
_IN_LINE = 2.0  # pixels: holes this close along the length are numbered as one column


class Gauge:
    """Measures parts against one reference, in the taught picture's pixels.

    Parameters
    ----------
    reference : Reference
    first : Gauge, optional
        That of the label's first picture. With as many holes, this one takes its axes and its numbers for them.
    """

    def __init__(self, reference: Reference, first: "Gauge | None" = None) -> None:
        self._taught_scale, self._area = reference.scale_in, float(reference.cover.sum(dtype=np.float64))
        gaps = _enclosed(reference.region)
        areas, centres = _moments(gaps, reference.cover, reference.region)
        smallest = max(_SMALLEST_HOLE, _LARGEST_GLINT * self._area * (reference.kind == "part"))
        holes = np.flatnonzero(areas >= smallest)
        self.axes, holes = reference.axes, holes[_reading_order(centres[holes] @ reference.axes.T)]
        self._layout: Layout = Layout.of(reference, centres[holes], areas[holes])
        if first is not None and 0 < len(holes) == len(first._layout.holes):
            self.axes, order = self._layout.like(first._layout)
            holes = holes[order]

        self._directions = np.vstack([self.axes, -self.axes])
        reach = reference.outline @ self._directions.T
        self._contacts = (reach >= reach.max(0) - _CONTACT).sum(0)
        self._sides = self._reach(reference.outline, 1.0)
        self._holes = np.column_stack([areas, centres])[holes]
        numbers = np.zeros(len(areas), np.float32)
        numbers[holes] = np.arange(1, len(holes) + 1)
        self._numbers = numbers[gaps]

    def nominal(self, pixel_size: float | None) -> Dimensions:
        """The taught part's dimensions, in the unit of a camera whose pixels have this size in millimetres, or none."""
        return self._dimensions(
            self._sides, self._area, self._holes, self._taught_scale(pixel_size) * np.eye(2), pixel_size
        )

    def place(self, point: Point, pixel_size: float | None) -> Floats:
        """Where in the taught picture a point lies that is given as holes are."""
        return np.asarray(
            (np.array(point) / (self._taught_scale(pixel_size) * (pixel_size or 1)) - self._sides[2:]) @ self.axes
        )

    def measure(self, comparison: Comparison) -> Dimensions:
        """A seen part's dimensions, with the nominal ones, in millimetres if the criteria have a pixel size."""
        view, homography = comparison.view, comparison.homography
        back, linear = inverse(homography), jacobian(homography, comparison.reference.centre)
        zoom = abs(float(np.linalg.det(linear)))
        expected, seen = comparison.covers()
        seen = np.where(comparison.valid & ~view.theirs, seen, expected)
        numbers: Any = cv2.warpPerspective(self._numbers, homography, view.shape[::-1], flags=cv2.INTER_NEAREST)
        sides, area, holes = self._sides.copy(), self._area, self._holes.copy()
        for sign, cover in ((-1, expected), (1, seen)):
            # Pushing the tones out to 0 and 1 keeps slight errors in them out of the sums.
            cover = (0.5 + 1.2 * (cover - 0.5)).clip(0, 1)
            body = touching(components(cover > 0.5), comparison.whole)
            cover *= grown(body, _FRINGE)
            sides += sign * self._reach(mapped(back, Outline(cover).points), math.sqrt(zoom))
            area += sign * float(cover.sum(dtype=np.float64)) / zoom
            areas, centres = self._holes_in(cover, body, numbers)
            holes = holes + sign * np.column_stack([areas / zoom, mapped(back, centres)])
        holes[areas == 0] = self._holes[areas == 0] * (0, 1, 1)
        pixel_size = comparison.criteria.pixel_size
        return replace(self._dimensions(sides, area, holes, linear, pixel_size), nominal=self.nominal(pixel_size))

    def _reach(self, points: Floats, scale: float) -> Floats:
        """How far an outline reaches each way: where most of what touches a jaw lies, so that a burr does not count."""
        sides = np.zeros(4)
        for n, reach in enumerate(self._directions @ points.T if len(points) else ()):
            furthest = np.sort(reach)[-max(round(self._contacts[n] * scale), 1) :]
            sides[n] = np.median(reach[np.abs(reach - furthest[len(furthest) // 2]) < _CONTACT / 2])
        return sides

    def _holes_in(self, cover: Levels, body: Mask, numbers: Levels) -> tuple[Floats, Floats]:
        """The area and centre of the gap in a body that best overlaps each numbered hole; no area if none does."""
        chosen = np.zeros(len(self._holes) + 1, np.intp)
        if not len(self._holes):
            return np.zeros(0), np.zeros((0, 2))
        gaps = _enclosed(body)
        both, stride = (numbers > 0) & (gaps > 0), int(gaps.max()) + 1
        pairs, overlaps = np.unique(numbers[both].astype(np.intp) * stride + gaps[both], return_counts=True)
        holes, their_gaps = np.divmod(pairs[np.argsort(overlaps)], stride)
        chosen[holes] = their_gaps  # the largest overlap is written last
        areas, centres = _moments(gaps, cover, body)
        return areas[chosen[1:]], centres[chosen[1:]]

    def _dimensions(
        self, sides: Floats, area: float, holes: Floats, linear: Floats, pixel_size: float | None
    ) -> Dimensions:
        along, across = ((pixel_size or 1) * np.hypot(*(linear @ self.axes.T))).tolist()
        places = (holes[:, 1:] @ self.axes.T + sides[2:]) * (along, across)
        diameters = 2 * np.sqrt(holes[:, 0].clip(0) * along * across / math.pi)
        return Dimensions(
            float(sides[0] + sides[2]) * along,
            float(sides[1] + sides[3]) * across,
            area * along * across,
            tuple(Hole(*values) for values in np.column_stack([places, diameters]).tolist()),
            "px" if pixel_size is None else "mm",
        )


def _reading_order(places: Floats) -> NDArray[np.intp]:
    """The order of places by columns along the length, and up each column."""
    by_length = np.argsort(places[:, 0])
    columns = np.cumsum(np.diff(places[by_length, 0], prepend=-np.inf) > _IN_LINE)
    return by_length[np.lexsort((places[by_length, 1], columns))]


def _enclosed(body: Mask) -> NDArray[np.int32]:
    """The number of the hole that each pixel lies in; 0 on the body and outside it."""
    gaps = np.asarray(cv2.connectedComponents((~body).view(np.uint8), connectivity=4)[1], np.int32)
    return np.where(touching(gaps, border_of(gaps.shape)), 0, gaps)


def _moments(holes: NDArray[np.int32], cover: Levels, body: Mask) -> tuple[Floats, Floats]:
    """The area and centre of each numbered hole, with its fringe on the body. Number 0 has no area."""
    numbers = np.where(body, cv2.dilate(holes.astype(np.float32), disc(_FRINGE)), holes)
    rows, columns = spots(numbers > 0, numbers.size)
    bare, owners = 1 - cover[rows, columns], numbers[rows, columns].astype(np.intp)
    areas, x, y = (np.bincount(owners, bare * by, int(holes.max()) + 1) for by in (1, columns, rows))
    return areas.astype(np.float64), np.column_stack([x, y]) / np.maximum(areas, 1e-9)[:, None]
