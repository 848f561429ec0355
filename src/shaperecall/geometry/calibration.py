"""From a camera's pixels to millimetres on the plane where the parts lie."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from shaperecall.atomic import replacing
from shaperecall.errors import PictureError, ShapeRecallError
from shaperecall.geometry.chessboard import fit_camera
from shaperecall.geometry.lens import Lens, border_points, project
from shaperecall.pictures.pixels import check_size
from shaperecall.pictures.read import Picture, open_file

_FILE_MARK, _FILE_FORMAT = "shaperecall calibration", 1
_FILE_BYTES = 1 << 16
_MOST_GROWTH = 8  # rectified pixels for each of the camera's; a view that needs more is too oblique to measure in
_LONGEST_SIDE = 32_766  # that OpenCV can warp


@dataclass(frozen=True)
class Calibration:
    """How a fixed camera sees the working plane. Make one with `from_scale` or `from_chessboard`.

    It relates three frames: the camera's pixels; millimetres on the plane; and the pixels of the *rectified* picture,
    which shows the plane from straight above, without distortion, the same way up as the camera does.

    Attributes
    ----------
    homography : tuple of 9 floats
        Row by row, the map from undistorted pixels to millimetres.
    lens : Lens or None
        The focal lengths, principal point and distortion.
    size : tuple of int or None
        The (width, height) of the camera's pictures. With None, any size is taken.
    error : float or None
        The root mean square distance between the boards' corners as seen and as fitted, in millimetres.

    Examples
    --------
    >>> calibration = Calibration.from_scale((0.1, 0.2))
    >>> calibration.to_mm((30, 30)).tolist()
    [3.0, 6.0]
    """

    homography: tuple[float, ...]
    lens: Lens | None = None
    size: tuple[int, int] | None = None
    error: float | None = None

    @classmethod
    def from_scale(cls, mm_per_pixel: float | tuple[float, float]) -> Self:
        """For a camera or scanner that looks straight at the plane, without distortion.

        Parameters
        ----------
        mm_per_pixel : float or (float, float)
            The size of a pixel on the plane, or its (width, height) if it is oblong.

        Returns
        -------
        Calibration
            Millimetres count from the centre of the top left pixel, to the right and down.
        """
        sides = np.asarray(mm_per_pixel if np.iterable(mm_per_pixel) else [mm_per_pixel] * 2, object)
        if sides.shape != (2,) or not all(_is_number(side) and side > 0 for side in sides):
            raise ShapeRecallError(
                f"mm_per_pixel must be a positive number, or two for oblong pixels, but is {mm_per_pixel!r}"
            )
        if max(sides) > _MOST_GROWTH * min(sides):
            raise ShapeRecallError(f"a pixel may be {_MOST_GROWTH} times as long as wide, but is {mm_per_pixel!r}")
        return cls(tuple(np.diag([*sides, 1]).astype(float).ravel().tolist()))

    @classmethod
    def from_chessboard(
        cls, pictures: Iterable[Picture], corners: tuple[int, int] = (9, 6), square: float = 12
    ) -> Self:
        """Measure the lens's distortion and the tilt of the plane from pictures of a chessboard.

        Parameters
        ----------
        pictures : sequence of pictures
            At least three, and better ten. In the first, the board lies on the working plane, at the height of the
            edges to be measured. In the others it leans different ways, and reaches the corners of the picture.
        corners : tuple of int
            How many inner corners, where four squares meet, the board has across and down.
        square : float
            The side of a square, in millimetres.

        Returns
        -------
        Calibration
            Millimetres count from the first board's top left inner corner, along its rows and columns: x is the one
            that runs more nearly to the right in the picture, and y runs down.

        Raises
        ------
        ShapeRecallError
            If the boards are too few or too similar, or one is not seen, not flat, or of another camera.

        References
        ----------
        Z. Zhang, "A flexible new technique for camera calibration", IEEE TPAMI 22(11), 2000.
        """
        fit = fit_camera(pictures, corners, square)
        calibration = cls(tuple(fit.homography.ravel().tolist()), fit.lens, fit.size)
        return replace(calibration, error=fit.error * calibration.pixel_size)

    @property
    def pixel_size(self) -> float:
        """Millimetres a rectified pixel: the finest that the camera sees at the centre of its picture."""
        return _plane(self).pixel_size

    @property
    def error_px(self) -> float | None:
        """`error` in pixels."""
        return None if self.error is None else self.error / self.pixel_size

    @property
    def matrix(self) -> NDArray[np.float64]:
        """The 2 x 3 similarity from rectified pixels to millimetres."""
        return _plane(self).to_mm[:2].copy()

    def to_mm(self, points: ArrayLike) -> NDArray[np.float64]:
        """Places on the working plane.

        Parameters
        ----------
        points : array of shape (..., 2)
            Places (x, y) in the camera's pixels.

        Returns
        -------
        ndarray of the same shape
            In millimetres.
        """
        places = _checked(points)
        return project(self._homography, self.lens.undistort(places) if self.lens else places)

    def to_pixels(self, points: ArrayLike) -> NDArray[np.float64]:
        """The inverse of `to_mm`.

        Parameters
        ----------
        points : array of shape (..., 2)
            Places (x, y) on the working plane, in millimetres.

        Returns
        -------
        ndarray of the same shape
            In the camera's pixels.
        """
        places = project(np.linalg.inv(self._homography), _checked(points))
        return self.lens.distort(places) if self.lens else places

    def to_rectified(self, points: ArrayLike) -> NDArray[np.float64]:
        """Places in the rectified picture.

        Parameters
        ----------
        points : array of shape (..., 2)
            Places (x, y) in the camera's pixels.

        Returns
        -------
        ndarray of the same shape
            In its pixels.
        """
        return project(np.linalg.inv(_plane(self).to_mm), self.to_mm(points))

    def from_rectified(self, points: ArrayLike) -> NDArray[np.float64]:
        """The inverse of `to_rectified`.

        Parameters
        ----------
        points : array of shape (..., 2)
            Places (x, y) in the pixels of the rectified picture.

        Returns
        -------
        ndarray of the same shape
            In the camera's pixels.
        """
        return self.to_pixels(project(_plane(self).to_mm, _checked(points)))

    def rectify(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """The working plane from straight above, in square pixels of `pixel_size`.

        Parameters
        ----------
        pixels : ndarray of shape (height, width) or (height, width, 3)
            A picture from the calibrated camera.

        Returns
        -------
        ndarray
            The input itself if it needs no change. Otherwise of the same type, but that a mask becomes 0 and 255.
            Where the camera saw nothing, the edge of its picture is carried on; see `seen`.

        Raises
        ------
        PictureError
            If the picture is of another size than the calibration's.
        """
        height, width = pixels.shape[:2]
        if self.size is not None and self.size != (width, height):
            raise PictureError(
                f"the picture is {width} x {height} pixels, but the calibration is for {self.size[0]} x "
                f"{self.size[1]}; use whole pictures from that camera, or calibrate again"
            )
        across, down = self.homography[0] / self.pixel_size, self.homography[4] / self.pixel_size
        if self.size is None and across == down:
            return pixels
        levels = pixels * np.uint8(255) if pixels.dtype == bool else pixels
        # Linear interpolation, unlike cubic, leaves an edge just where it was.
        if self.size is not None:
            return cv2.remap(levels, *_lookup(self)[:2], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        size = round((width - 1) * across) + 1, round((height - 1) * down) + 1
        check_size(*size[::-1])
        return cv2.warpAffine(levels, np.eye(2, 3) * [[across], [down]], size, borderMode=cv2.BORDER_REPLICATE)

    def seen(self) -> NDArray[np.bool_] | None:
        """Which pixels of the rectified picture the camera sees, as a read-only mask, or None if it sees all."""
        return None if self.size is None else _lookup(self)[2]

    def to_dict(self) -> dict[str, Any]:
        """The attributes, as plain values that JSON can hold."""
        return asdict(self)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Check and take back what `to_dict` gave.

        Parameters
        ----------
        values : mapping

        Returns
        -------
        Calibration
        """
        try:
            homography, lens, size, error = (values[name] for name in ("homography", "lens", "size", "error"))
            if not all(map(_is_number, [*homography, *(lens or ()), 0 if error is None else error])):
                raise ValueError("it holds something other than finite numbers")
            if lens is None:
                return cls.from_scale((homography[0], homography[4]))
            width, height = size
            if not all(type(side) is int and 1 < side <= _LONGEST_SIDE for side in size):
                raise ValueError("its size is impossible")
            check_size(height, width)
            calibration = cls(tuple(map(float, homography)), Lens(*map(float, lens)), (width, height), error)
            _plane(calibration)
        except (LookupError, OverflowError, TypeError, ValueError) as problem:
            raise ShapeRecallError(f"not a valid calibration ({problem})") from problem
        return calibration

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the calibration to a JSON file of its own, which `load` opens.

        Parameters
        ----------
        path : path
            If writing fails, an older file stays whole.
        """
        with replacing(path, "w", encoding="utf-8") as file:
            file.write(json.dumps({_FILE_MARK: _FILE_FORMAT, **self.to_dict()}) + "\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a file that `save` wrote.

        Parameters
        ----------
        path : path

        Returns
        -------
        Calibration

        Raises
        ------
        ShapeRecallError
            If the file is missing or not valid.
        """
        try:
            with open_file(path, "calibration") as file:
                values = _parsed(file.read(_FILE_BYTES))
            if not isinstance(values, dict) or _FILE_MARK not in values:
                raise ValueError("not a shaperecall calibration, or not a whole one")
            if values[_FILE_MARK] != _FILE_FORMAT:
                raise ValueError("it is from a newer release; upgrade shaperecall")
            return cls.from_dict(values)
        except (OSError, ValueError) as problem:
            raise ShapeRecallError(f"{os.fspath(path)}: {problem}") from problem

    @property
    def _homography(self) -> NDArray[np.float64]:
        return np.reshape(self.homography, (3, 3))


def _parsed(text: bytes) -> object:
    try:
        return json.loads(text)
    except (RecursionError, ValueError):
        return None


def _is_number(value: object) -> bool:
    return (
        isinstance(value, int | float | np.integer | np.floating)
        and not isinstance(value, bool)
        and math.isfinite(value)
    )


def _checked(points: ArrayLike) -> NDArray[np.float64]:
    places = np.asarray(points, float)
    if places.shape[-1:] != (2,):
        raise ShapeRecallError(f"expected points (x, y) in an array of shape (..., 2), but got {places.shape}")
    return places


class _Plane(NamedTuple):
    """The frame of the rectified picture."""

    pixel_size: float
    to_mm: NDArray[np.float64]  # 3 x 3
    size: tuple[int, int]  # (0, 0) if it follows the picture's


@lru_cache(maxsize=16)
def _plane(calibration: Calibration) -> _Plane:
    if calibration.size is None:
        pixel_size = min(calibration.homography[0], calibration.homography[4])
        return _Plane(pixel_size, np.diag([pixel_size, pixel_size, 1]), (0, 0))
    with np.errstate(all="ignore"):
        centre, steps = np.subtract(calibration.size, 1) / 2, np.eye(2) / 2
        jacobian = (calibration.to_mm(centre + steps) - calibration.to_mm(centre - steps)).T
        left, scales, right = np.linalg.svd(jacobian)
        similarity = scales.min() * left @ right  # the turn of the polar decomposition keeps the camera's way up
        border = calibration.to_mm(border_points(calibration.size)) @ np.linalg.inv(similarity).T
    sides = np.ceil(np.ptp(border, axis=0)) + 1
    if not (sides.prod() <= _MOST_GROWTH * math.prod(calibration.size) and sides.max() <= _LONGEST_SIDE):
        raise ShapeRecallError(
            "the camera sees the working plane too obliquely to measure on it; the first board must lie on that plane"
        )
    to_mm = np.vstack([np.c_[similarity, similarity @ border.min(axis=0)], [0, 0, 1]])
    return _Plane(float(scales.min()), to_mm, (int(sides[0]), int(sides[1])))


@lru_cache(maxsize=2)  # nine bytes a pixel
def _lookup(calibration: Calibration) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.bool_]]:
    """The camera's x and y for each rectified pixel, and whether that is within its picture."""
    lens, size, plane = calibration.lens, calibration.size, _plane(calibration)
    assert lens is not None
    assert size is not None
    from_rays = np.linalg.inv(plane.to_mm) @ calibration._homography @ lens.matrix
    x, y = cv2.initUndistortRectifyMap(lens.matrix, lens.coefficients, from_rays, np.eye(3), plane.size, cv2.CV_32FC1)
    within = (x > -0.5) & (x < size[0] - 0.5) & (y > -0.5) & (y < size[1] - 0.5)
    # Far outside the view, the polynomial of the distortion can turn back and show the picture a second time.
    near_view = np.zeros(x.shape, np.uint8)
    outline = calibration.to_rectified(border_points(size)).round().astype(np.int32)
    cv2.polylines(cv2.fillPoly(near_view, [outline], 1), [outline], True, 1, thickness=9)
    ghost = within & (near_view == 0)
    x[ghost] = y[ghost] = -1
    seen = within & ~ghost
    seen.flags.writeable = False
    return x, y, seen
