"""A taught shape in its own frame: centroid at 0, farthest point at a distance of 1."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.errors import PictureError
from shaperecall.pictures.filters import interpolated
from shaperecall.pictures.foreground import CUT, Foreground, View, inked
from shaperecall.pictures.outlines import Chains, Points, length, respaced, trace
from shaperecall.rigid.fits import Record, Records

# A shape must be this many pixels long to be taught.
SMALLEST = 12
# Outline points lie a pixel apart, but there are at most this many to a radius.
POINTS_A_RADIUS = 200
# The side of the map of distances from the outline, and how many radii it reaches from the centroid.
FIELD_SIDE, FIELD_REACH = 96, 1.1
# The map counts this many steps to a radius, and has this value where the shape has no say.
FIELD_STEPS, NO_SAY = 200, -128
_ALONG = np.linspace(-FIELD_REACH, FIELD_REACH, FIELD_SIDE, dtype=np.float32)
_FIELD = _ALONG + 1j * _ALONG[:, None]

POINT = np.dtype(
    [
        ("place", np.complex64),
        ("normal", np.complex64),  # outward
        ("bend", np.float32),  # curvature, positive where convex
        ("thickness", np.float32),  # of the ink behind the point
        ("gap", np.float32),  # the ground in front of it
    ],
    align=True,
)


class Shape:
    """The outline points of one picture of ink, and a map of distances from them.

    Attributes
    ----------
    origin, radius
        The frame, in the picture's pixels.
    points : array of POINT
        Evenly spaced along every outline that is cared about.
    field : int8 array
        Depth inside the ink, negative outside it.
    """

    def __init__(self, ink: NDArray[np.uint8], ignore: NDArray[np.bool_] | None) -> None:
        x, y, width, height = cv2.boundingRect(np.ascontiguousarray(ink))
        if max(width, height) < SMALLEST:
            raise PictureError(f"its shape is {width} x {height} pixels; teach one at least {SMALLEST} long")
        margin = 4 + max(width, height) // 8  # room for the smoother views to spread into
        self.corner = complex(x - margin, y - margin)
        self.ink = np.zeros((height + 2 * margin, width + 2 * margin), np.uint8)
        self.ink[margin:-margin, margin:-margin] = ink[y : y + height, x : x + width]
        self.ignore = None if ignore is None else np.pad(ignore, margin)[y:, x:][: len(self.ink), : self.ink.shape[1]]
        moments = cv2.moments(self.ink)
        self.centre = complex(moments["m10"], moments["m01"]) / moments["m00"]
        self.origin = self.corner + self.centre
        view = Foreground(self.ink, noiseless=True).sharp
        outlines = trace(view, shortest=6)
        if not len(outlines.points):
            raise PictureError("it has only specks, and no shape to teach")
        self.radius = float(np.abs(outlines.points - self.centre).max())
        spacing = max(1.0, self.radius / POINTS_A_RADIUS)
        self.spacing = spacing / self.radius
        even = respaced(*respaced(*outlines, spacing, 0.0, 4), spacing, 0.1, 4)
        points = _described(*even, view.image, self.centre, self.radius)
        self.points = points[self.cares(points["place"])]
        if len(self.points) < SMALLEST:
            raise PictureError("too little of its outline is left to teach")
        self.hull = cv2.convexHull(points["place"].copy().view(np.float32).reshape(-1, 2)).view(np.complex64).ravel()
        self.field = self._field(view)

    def cares(self, places: Points) -> NDArray[np.bool_]:
        """Which of these places lie outside the don't-care mask."""
        if self.ignore is None:
            return np.ones(places.shape, bool)
        pixels = places * self.radius + self.centre
        rows, columns = (
            np.rint(along).astype(int).clip(0, side - 1)
            for along, side in zip((pixels.imag, pixels.real), self.ignore.shape, strict=True)
        )
        return np.asarray(~self.ignore[rows, columns])

    def outlines(self) -> Iterator[Chains]:
        """The outline as taught, and as it looks from afar whenever thin parts or gaps have melted away."""
        last = math.inf
        for view in Foreground(self.ink, noiseless=True).views(smallest=12):
            chains = trace(view, shortest=8)
            total = len(respaced(*chains, self.radius / 16, 0.25, 4)[0])
            if total < 0.88 * last and self.radius / view.step > 6:
                last = total
                yield Chains(((chains.points - self.centre) / self.radius).astype(np.complex64), chains.ends)

    def _field(self, view: View) -> NDArray[np.int8]:
        solid = (view.image > CUT).view(np.uint8)
        inside, outside = (np.asarray(cv2.distanceTransform(side, cv2.DIST_L2, 3)) for side in (solid, 1 - solid))
        depth = interpolated(inside - outside, _FIELD * self.radius + (self.centre + 1 + 1j))
        field = (depth * (FIELD_STEPS / self.radius)).clip(-127, 127).astype(np.int8)
        footprint = np.zeros(field.shape, np.uint8)
        corners = (self.hull.view(np.float32).reshape(-1, 2) / FIELD_REACH + 1) * (FIELD_SIDE - 1) / 2
        cv2.fillConvexPoly(footprint, corners.round().astype(np.int32), (1,))
        field[(footprint == 0) | ~self.cares(_FIELD)] = NO_SAY
        return field


@inlined
def boldness(point: Record, radius: float, blur: float) -> float:
    """How surely an outline point shows at this size: a part or gap that is thinner than the blur may melt away."""
    return float(min(1.0, max(0.2, min(point.thickness, point.gap) * radius / (2.5 * blur) - 0.3)))


@kernel
def _described(
    points: Points, ends: NDArray[np.int64], image: NDArray[np.uint8], centre: complex, radius: float
) -> Records:
    """Each point of some closed, evenly spaced outlines, with what the search needs to know of it."""
    described = np.empty(len(points) - len(ends) + 1, POINT)
    for chain in range(len(ends) - 1):
        first, count = ends[chain], ends[chain + 1] - 1 - ends[chain]
        spacing = length(points[first + 1] - points[first]) + 1e-6
        arm = max(1, min(int(max(2.0, 0.05 * radius) / spacing + 0.5), count // 4))
        for n in range(count):
            here = points[first + n]
            tangent = 0j
            for k in range(1, min(arm, 2) + 1):
                tangent += points[first + (n + k) % count] - points[first + (n - k) % count]
            normal = -1j * tangent * (1 / (length(tangent) + 1e-9))
            turn = (points[first + (n + arm) % count] - here) * (here - points[first + (n - arm) % count]).conjugate()
            thickness = gap = 1.0
            while thickness < radius / 4 and inked(image, here - thickness * normal):
                thickness += 0.5 + thickness / 8
            while gap < radius / 4 and not inked(image, here + gap * normal):
                gap += 0.5 + gap / 8
            point = described[first + n - chain]
            point.place, point.normal = (here - centre) * (1 / radius), normal
            point.bend = math.atan2(turn.imag, turn.real) / (arm * spacing) * radius
            point.thickness, point.gap = thickness / radius, gap / radius
    return described
