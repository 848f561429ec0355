"""Gauging: a part's length, width, area and holes, from sub-pixel edges.

Each measure is taken twice, on the seen part and on the taught one drawn and blurred alike. Their difference is added
to the nominal value, so that what blur does to corners and small holes cancels.
"""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.inspection.comparison import Comparison
from shaperecall.inspection.outline import Outline
from shaperecall.inspection.raster import (
    Floats,
    Levels,
    Mask,
    blurred,
    components,
    disc,
    grown,
    inverse,
    jacobian,
    mapped,
    rim,
    touching,
)
from shaperecall.inspection.reference import Reference
from shaperecall.results import Dimensions, Hole

_CONTACT = 0.75  # pixels: outline this close to a side of the part's rectangle is what a caliper's jaw would touch
_FRINGE = 3.0  # pixels about an edge over which partial cover is summed
_SMALLEST_HOLE = 7  # pixels
_UPRIGHT = 1.03  # the taught picture's axes serve unless their rectangle is this much larger than the smallest


class Gauge:
    """Measures parts against one reference, in the taught picture's pixels."""

    def __init__(self, reference: Reference) -> None:
        self.axes = _axes(reference.hull)
        pad = math.ceil(_FRINGE) + 1
        cover = np.pad(reference.cover, pad)
        points = Outline(blurred(cover, 0.5) / np.float32(min(cover.max(), 1))).points
        points = points - pad if len(points) else reference.hull
        self._directions = np.vstack([self.axes, -self.axes])
        reach = points @ self._directions.T
        self._contacts = (reach >= reach.max(0) - _CONTACT).sum(0)
        self._sides = self._reach(points, 1.0)

        ground = np.asarray(cv2.connectedComponents((cover <= 0.5).view(np.uint8), connectivity=4)[1], np.int32)
        areas, centres = _moments(ground, 1 - cover, int(ground.max()))
        is_hole = areas >= _SMALLEST_HOLE
        is_hole[ground[0, 0] - 1] = False
        places = (centres - pad) @ self.axes.T
        order = [n for n in np.lexsort((places[:, 1], places[:, 0].round(0) // 2)) if is_hole[n]]
        self._holes = np.column_stack([areas, centres - pad])[order]
        numbers = np.zeros(len(areas) + 1, np.float32)
        numbers[np.array(order, int) + 1] = np.arange(1, len(order) + 1)
        self._numbers = numbers[ground][pad:-pad, pad:-pad]
        self._area = float(cover.sum(dtype=np.float64))

    def nominal(self, pixel_size: float = 1.0, unit: str = "px") -> Dimensions:
        """The taught part's dimensions, when a taught pixel is this many units."""
        return self._dimensions(self._sides, self._area, self._holes, pixel_size * np.eye(2), unit)

    def measure(self, comparison: Comparison, taught_scale: float) -> Dimensions:
        """A seen part's dimensions, with the nominal ones, in millimetres if the criteria have a pixel size."""
        view, homography = comparison.view, comparison.homography
        back, linear = inverse(homography), jacobian(homography, comparison.reference.centre)
        zoom = abs(float(np.linalg.det(linear)))
        expected, seen = comparison.covers()
        seen = np.where(comparison.valid & ~view.theirs, seen, expected)
        numbers = cv2.warpPerspective(self._numbers, homography, view.shape[::-1], flags=cv2.INTER_NEAREST)
        sides, area, holes = self._sides.copy(), self._area, self._holes.copy()
        for sign, cover in ((-1, expected), (1, seen)):
            # Pushing the tones out to 0 and 1 keeps slight errors in them out of the sums.
            cover = (0.5 + 1.2 * (cover - 0.5)).clip(0, 1)
            body = touching(components(cover > 0.5), comparison.whole)
            cover *= grown(body, _FRINGE)
            sides += sign * self._reach(mapped(back, Outline(cover).points), math.sqrt(zoom))
            area += sign * float(cover.sum(dtype=np.float64)) / zoom
            areas, centres = self._holes_in(cover, body, numbers.astype(np.intp))
            holes = holes + sign * np.column_stack([areas / zoom, mapped(back, centres)])
        holes[areas == 0] = self._holes[areas == 0] * (0, 1, 1)
        pixel_size = comparison.criteria.pixel_size
        size, unit = (1.0, "px") if pixel_size is None else (pixel_size, "mm")
        found = self._dimensions(sides, area, holes, size * linear, unit)
        return replace(found, nominal=self.nominal(size * taught_scale, unit))

    def _reach(self, points: Floats, scale: float) -> Floats:
        """How far an outline reaches each way: the median of as many of its furthest points as touch there."""
        if not len(points):
            return np.zeros(4)
        reach = -np.sort(-(self._directions @ points.T))
        return np.array(
            [np.median(row[: max(round(n * scale), 1)]) for row, n in zip(reach, self._contacts, strict=True)]
        )

    def _holes_in(self, cover: Levels, body: Mask, numbers: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """The area and centre of the gap in a body that best overlaps each numbered hole; no area if none does."""
        count = len(self._holes)
        gaps = np.asarray(cv2.connectedComponents((~body).view(np.uint8), connectivity=4)[1], np.int32)
        enclosed = np.where(touching(gaps, rim(gaps.shape)), 0, gaps)
        both = (numbers > 0) & (enclosed > 0)
        stride = int(gaps.max()) + 1
        pairs, overlaps = np.unique(numbers[both] * stride + enclosed[both], return_counts=True)
        chosen = np.zeros(count + 1, np.intp)
        holes, their_gaps = np.divmod(pairs[np.argsort(overlaps)], stride)
        chosen[holes] = their_gaps  # the largest overlap is written last
        areas, centres = _moments(gaps, 1 - cover, stride - 1)
        return np.r_[0, areas][chosen[1:]], np.vstack([(0, 0), centres])[chosen[1:]]

    def _dimensions(self, sides: Floats, area: float, holes: Floats, linear: Floats, unit: str) -> Dimensions:
        along, across = np.hypot(*(linear @ self.axes.T)).tolist()
        places = (holes[:, 1:] @ self.axes.T + sides[2:]) * (along, across)
        diameters = 2 * np.sqrt(holes[:, 0].clip(0) * along * across / math.pi)
        return Dimensions(
            float(sides[0] + sides[2]) * along,
            float(sides[1] + sides[3]) * across,
            area * along * across,
            tuple(Hole(*values) for values in np.column_stack([places, diameters]).tolist()),
            "mm" if unit == "mm" else "px",
        )


def _axes(hull: Floats) -> Floats:
    """Unit vectors along the part's length, rightwards or upwards, and along its width, a quarter turn to the left."""
    turn = math.radians(cv2.minAreaRect(hull.astype(np.float32))[2])
    tight = np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]])
    upright, turned = (np.ptp(hull @ axes.T, axis=0) + 1 for axes in (np.eye(2), tight))
    is_round = (
        upright.prod() <= _UPRIGHT * turned.prod() and cv2.contourArea(hull.astype(np.float32)) < 0.9 * turned.prod()
    )
    axes, extents = (np.eye(2), upright) if is_round else (tight, turned)
    axes = (
        axes[np.argsort(-np.abs(axes[:, 0]), kind="stable")]
        if extents.max() < _UPRIGHT * extents.min()
        else axes[np.argsort(-extents)]
    )
    x, y = axes[0] * (1 if axes[0, 0] > axes[0, 1] else -1)
    return np.array([[x, y], [y, -x]])


def _moments(pieces: NDArray[np.int32], weight: Levels, count: int) -> tuple[Floats, Floats]:
    """The summed weight and its centre for each numbered piece, with the fringe about it."""
    spread = np.asarray(cv2.dilate(pieces.astype(np.float32), disc(_FRINGE))).astype(np.intp)
    numbers = np.where(pieces > 0, pieces, spread).ravel()
    rows, columns = np.arange(pieces.shape[0])[:, None], np.arange(pieces.shape[1])
    areas, x, y = (np.bincount(numbers, (weight * by).ravel(), count + 1)[1:] for by in (1, columns, rows))
    return areas.astype(np.float64), np.column_stack([x, y]) / np.maximum(areas, 1e-9)[:, None]
