"""A picture as it is searched, on the working plane, and the way from there back to the camera's pixels."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.geometry.calibration import Calibration
from shaperecall.geometry.homography import inverse, mapped, shift
from shaperecall.geometry.pose import Pose
from shaperecall.geometry.regions import Window, bounds_of, if_warping, rectified_outline, sides_of, window_about
from shaperecall.pictures.raster import Floats, Mask
from shaperecall.results import Box, Defect, Match, Patch, Point

_GRID = 8  # pixels between the points at which a mask's way back is worked out


class Scene:
    """One picture, rectified if there is a calibration.

    Parameters
    ----------
    pixels : ndarray
        As the camera gave them.
    region : (x0, y0, x1, y1)
        What is searched, in the camera's pixels.
    calibration : Calibration or None

    Attributes
    ----------
    pixels : ndarray
        The rectified picture.
    window : (x0, y0, x1, y1)
        The box about the region in it.
    visible : boolean array or None
        Which of its pixels the camera saw; None for all.
    """

    def __init__(self, pixels: NDArray[Any], region: Window, calibration: Calibration | None) -> None:
        self.size, self.region, self.calibration = (pixels.shape[0], pixels.shape[1]), region, calibration
        self.pixels, self.window, self.visible, self._warp = pixels, region, None, if_warping(calibration)
        if self._warp is not None:
            self.pixels, self.visible = self._warp.rectify(pixels), self._warp.seen()
            self.window = window_about(rectified_outline(region, self._warp), self.pixels.shape)

    @property
    def searched(self) -> Mask:
        """The pixels of the rectified picture that lie in the region."""
        mask = np.zeros(self.pixels.shape[:2], np.uint8)
        cv2.fillPoly(mask, [rectified_outline(self.region, self._warp).round().astype(np.int32)], (1,))
        return mask.view(bool) if self.visible is None else mask.view(bool) & self.visible

    def has_centre(self, match: Match, box: Window) -> bool:
        """Whether the centre of a match lies in a box of the camera's pixels."""
        x, y = self.to_camera(np.array([match.pose.x, match.pose.y])) + 0.5
        return bool(box[0] <= x <= box[2] and box[1] <= y <= box[3])

    def in_region(self, matches: list[Match]) -> list[Match]:
        """Those of the matches in the window that belong to the region, which rectifying has bent."""
        if self._warp is None or self.region == (0, 0, *self.size[::-1]):
            return matches
        return [match for match in matches if self.has_centre(match, self.region)]

    def to_camera(self, points: Floats) -> Floats:
        """Points of the rectified picture, in the camera's pixels."""
        return points if self._warp is None else self._warp.from_rectified(points)

    def box(self, box: Box) -> Box:
        """The box in the camera's pixels about one in the rectified picture."""
        return box if self._warp is None else bounds_of(self.to_camera(sides_of(box)))

    def area(self, pixels: float) -> str:
        """An area of the rectified picture, in words."""
        return f"{pixels:.0f} px" if self.calibration is None else f"{pixels * self.calibration.pixel_size**2:.3g} mm²"

    def match(self, match: Match, hull: Floats, grip: Point | None) -> Match:
        """A match in the user's terms, given the hull and the grip in its taught picture."""
        homography = match.pose.homography
        if grip is not None:
            match = replace(match, grip=_point(self.to_camera(mapped(homography, np.array(grip)))))
        if self.calibration is None:
            return match
        on_plane = Pose.from_homography(self._to_mm @ homography, match.pose.origin)
        grip_mm = None if grip is None else _point(mapped(on_plane.homography, np.array(grip)))
        match = replace(match, position_mm=(on_plane.x, on_plane.y), grip_mm=grip_mm, plane_pose=on_plane)
        if self._warp is None:
            return match
        # No homography holds a lens's distortion: this one is exact at the centroid, and fitted about it.
        origin = np.array(match.pose.origin)
        taught = np.vstack([origin, sides_of(bounds_of(hull))])
        seen = self.to_camera(mapped(homography, taught))
        fitted = np.asarray(cv2.findHomography(taught, seen)[0], np.float64)
        pose = Pose.from_homography(shift(*seen[0] - mapped(fitted, origin)) @ fitted, match.pose.origin)
        return replace(match, pose=pose, box=bounds_of(self.to_camera(mapped(homography, hull))))

    def as_found(self, match: Match) -> Match:
        """A match that `match` gave, with its pose in the rectified picture again."""
        if self.calibration is None or match.plane_pose is None:
            return match
        homography = inverse(self._to_mm) @ match.plane_pose.homography
        return replace(match, pose=Pose.from_homography(homography, match.pose.origin))

    def defect(self, defect: Defect) -> Defect:
        """A defect of the rectified picture, in the camera's pixels and in millimetres."""
        if self.calibration is None:
            return defect
        assert defect.box is not None
        place = np.array([defect.x, defect.y])
        centre, *steps = self.to_camera(place + np.array([[0, 0], [1, 0], [0, 1]]))
        return replace(
            defect,
            x=float(centre[0]),
            y=float(centre[1]),
            area=defect.area * abs(float(np.linalg.det(np.array(steps) - centre))),
            box=self.box(defect.box),
            position_mm=_point(mapped(self._to_mm, place)),
            area_mm2=defect.area * self.calibration.pixel_size**2,
        )

    def patch(self, patch: Patch) -> Patch:
        """The masks of a repair, in the camera's pixels."""
        if self._warp is None:
            return patch
        height, width = patch.whole.shape
        x0, y0, x1, y1 = window_about(
            self.to_camera(sides_of((patch.x, patch.y, patch.x + width, patch.y + height))), self.size
        )
        # Enlarging puts each point of the grid in the middle of its square, so the grid starts one square early.
        xs, ys = (np.arange(low - _GRID, high + _GRID, _GRID) + (_GRID - 1) / 2 for low, high in ((x0, x1), (y0, y1)))
        grid = self._warp.to_rectified(np.dstack(np.meshgrid(xs, ys))) - (patch.x, patch.y)
        lookup = cv2.resize(grid.astype(np.float32), None, fx=_GRID, fy=_GRID)[_GRID:, _GRID:][: y1 - y0, : x1 - x0]
        x, y = cv2.split(lookup)

        def back(layer: NDArray[Any] | None) -> Any:
            return (
                None
                if layer is None
                else cv2.remap(layer.astype(np.float32), x, y, cv2.INTER_NEAREST).astype(layer.dtype)
            )

        return Patch(
            self.size, x0, y0, *map(back, (patch.whole, patch.missing, patch.extra, patch.surface, patch.heat))
        )

    @property
    def _to_mm(self) -> Floats:
        assert self.calibration is not None
        return np.vstack([self.calibration.matrix, (0, 0, 1)])


def _point(point: Floats) -> Point:
    return float(point[0]), float(point[1])
