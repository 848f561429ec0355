"""The frame that shows a camera's working plane from straight above, in square pixels and without distortion."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.errors import ShapeRecallError
from shaperecall.geometry.homography import inverse, mapped
from shaperecall.geometry.lens import Lens, border_points
from shaperecall.pictures.raster import Floats, Mask

MOST_GROWTH = 8  # rectified pixels for each of the camera's; a view that needs more is too oblique to measure in
LONGEST_SIDE = 32_766  # that OpenCV can warp


class Camera(NamedTuple):
    """The fields of a `Calibration` that fix its rectified frame."""

    homography: tuple[float, ...]
    lens: Lens | None
    size: tuple[int, int] | None

    def to_mm(self, points: Floats) -> Floats:
        """Points of shape (..., 2) in the camera's pixels, as millimetres on the plane."""
        return mapped(np.reshape(self.homography, (3, 3)), self.lens.undistort(points) if self.lens else points)

    def to_pixels(self, points: Floats) -> Floats:
        """The inverse of `to_mm`."""
        places = mapped(inverse(np.reshape(self.homography, (3, 3))), points)
        return self.lens.distort(places) if self.lens else places


class Frame(NamedTuple):
    """Millimetres a rectified pixel; the 3 x 3 map to them; and the (width, height), or (0, 0) for any."""

    pixel_size: float
    to_mm: Floats
    size: tuple[int, int]


@lru_cache(maxsize=16)
def frame_of(camera: Camera) -> Frame:
    """The frame that holds all that a camera sees, as finely as it sees the centre, and the same way up."""
    if camera.size is None:
        pixel_size = min(camera.homography[0], camera.homography[4])
        return Frame(pixel_size, np.diag([pixel_size, pixel_size, 1]), (0, 0))
    with np.errstate(all="ignore"):
        centre, steps = np.subtract(camera.size, 1) / 2, np.eye(2) / 2
        jacobian = (camera.to_mm(centre + steps) - camera.to_mm(centre - steps)).T
        left, scales, right = np.linalg.svd(jacobian)
        similarity = scales.min() * left @ right  # the turn of the polar decomposition keeps the camera's way up
        border = camera.to_mm(border_points(camera.size)) @ np.linalg.inv(similarity).T
    sides = np.ceil(np.ptp(border, axis=0)) + 1
    if not (sides.prod() <= MOST_GROWTH * math.prod(camera.size) and sides.max() <= LONGEST_SIDE):
        raise ShapeRecallError(
            "the camera sees the working plane too obliquely to measure on it; the first board must lie on that plane"
        )
    to_mm = np.vstack([np.c_[similarity, similarity @ border.min(axis=0)], [0, 0, 1]])
    return Frame(float(scales.min()), to_mm, (int(sides[0]), int(sides[1])))


@lru_cache(maxsize=2)  # nine bytes a pixel
def lookup(camera: Camera) -> tuple[NDArray[Any], NDArray[Any], Mask]:
    """The camera's x and y for each rectified pixel, and whether that is within its picture."""
    (homography, lens, size), frame = camera, frame_of(camera)
    assert lens is not None
    assert size is not None
    from_mm = inverse(frame.to_mm)
    from_rays = from_mm @ np.reshape(homography, (3, 3)) @ lens.matrix
    x, y = cv2.initUndistortRectifyMap(lens.matrix, lens.coefficients, from_rays, np.eye(3), frame.size, cv2.CV_32FC1)
    within = (x > -0.5) & (x < size[0] - 0.5) & (y > -0.5) & (y < size[1] - 0.5)
    # Far outside the view, the polynomial of the distortion can turn back and show the picture a second time.
    near_view = np.zeros(x.shape, np.uint8)
    outline = mapped(from_mm, camera.to_mm(border_points(size))).round().astype(np.int32)
    cv2.polylines(cv2.fillPoly(near_view, [outline], 1), [outline], True, 1, thickness=9)
    ghost = within & (near_view == 0)
    x[ghost] = y[ghost] = -1
    seen = within & ~ghost
    seen.flags.writeable = False
    return x, y, seen
