"""From a camera's pixels to millimetres on the plane where the parts lie."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from shaperecall.atomic import replacing
from shaperecall.errors import PictureError, ShapeRecallError
from shaperecall.geometry.chessboard import fit_camera
from shaperecall.geometry.homography import inverse, mapped
from shaperecall.geometry.lens import Lens
from shaperecall.geometry.rectification import LONGEST_SIDE, MOST_GROWTH, Camera, frame_of, lookup
from shaperecall.pictures.pixels import check_size
from shaperecall.pictures.read import Picture, open_file

_FILE_MARK, _FILE_FORMAT = "shaperecall calibration", 1
_FILE_BYTES = 1 << 16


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
        if max(sides) > MOST_GROWTH * min(sides):
            raise ShapeRecallError(f"a pixel may be {MOST_GROWTH} times as long as wide, but is {mm_per_pixel!r}")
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
        return frame_of(self._camera).pixel_size

    @property
    def error_px(self) -> float | None:
        """`error` in pixels."""
        return None if self.error is None else self.error / self.pixel_size

    @property
    def matrix(self) -> NDArray[np.float64]:
        """The 2 x 3 similarity from rectified pixels to millimetres."""
        return frame_of(self._camera).to_mm[:2].copy()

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
        return self._camera.to_mm(_checked(points))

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
        return self._camera.to_pixels(_checked(points))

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
        return mapped(inverse(frame_of(self._camera).to_mm), self.to_mm(points))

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
        return self.to_pixels(mapped(frame_of(self._camera).to_mm, _checked(points)))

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
            return cv2.remap(levels, *lookup(self._camera)[:2], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        size = round((width - 1) * across) + 1, round((height - 1) * down) + 1
        check_size(*size[::-1])
        return cv2.warpAffine(levels, np.eye(2, 3) * [[across], [down]], size, borderMode=cv2.BORDER_REPLICATE)

    def seen(self) -> NDArray[np.bool_] | None:
        """Which pixels of the rectified picture the camera sees.

        Returns
        -------
        boolean array or None
            Read-only. None if it sees all.
        """
        return None if self.size is None else lookup(self._camera)[2]

    def to_dict(self) -> dict[str, Any]:
        """The attributes, for `from_dict`.

        Returns
        -------
        dict
            Plain values that JSON can hold.
        """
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
            if not all(type(side) is int and 1 < side <= LONGEST_SIDE for side in size):
                raise ValueError("its size is impossible")
            check_size(height, width)
            calibration = cls(tuple(map(float, homography)), Lens(*map(float, lens)), (width, height), error)
            frame_of(calibration._camera)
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
    def _camera(self) -> Camera:
        return Camera(self.homography, self.lens, self.size)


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
