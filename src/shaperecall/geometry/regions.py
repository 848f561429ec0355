"""Regions and boxes of a picture: as users give them, and as they lie in the rectified picture."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaperecall.errors import PictureError, ShapeRecallError
from shaperecall.geometry.calibration import Calibration

Region = Sequence[float] | None
Window = tuple[int, int, int, int]

_ALONG_A_SIDE = np.linspace(0, 1, 9)[:, None]  # a lens bends a box's sides, so its corners alone would not bound it


def for_each(name: str, values: Sequence[Any] | None, count: int) -> Sequence[Any]:
    """An option that has a value or None for each of some pictures."""
    if values is None:
        return [None] * count
    if not isinstance(values, Sequence | np.ndarray) or len(values) != count:
        raise ShapeRecallError(f"{name} must be a list with a value or None for each of the {count} pictures")
    return values


def are_numbers(values: Any, count: int) -> bool:
    """Whether this is a list of so many finite numbers."""
    is_list = isinstance(values, Sequence | np.ndarray) and len(values) == count
    return is_list and all(isinstance(value, float | int | Real) and math.isfinite(value) for value in values)


def window_of(region: Region, size: tuple[int, ...], name: str = "region") -> Window:
    """A region or box in whole pixels, within a picture of this height and width. None is all of it."""
    if region is None:
        return 0, 0, size[1], size[0]
    if not are_numbers(region, 4):
        raise ShapeRecallError(f"{name} must be four numbers, (x0, y0, x1, y1), not {region!r}")
    x0, y0 = max(math.floor(region[0]), 0), max(math.floor(region[1]), 0)
    x1, y1 = min(math.ceil(region[2]), size[1]), min(math.ceil(region[3]), size[0])
    if x0 >= x1 or y0 >= y1:
        raise PictureError(f"the {name} {tuple(region)} holds none of a picture of {size[1]} x {size[0]} pixels")
    return x0, y0, x1, y1


def sides_of(box: Sequence[float]) -> NDArray[np.float64]:
    """Points along the four sides of a box, in order."""
    x0, y0, x1, y1 = box
    corners = np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], np.float64)
    return np.asarray(corners[:, None] + _ALONG_A_SIDE * (np.roll(corners, -1, 0) - corners)[:, None]).reshape(-1, 2)


def bounds_of(points: NDArray[np.float64]) -> tuple[float, float, float, float]:
    """The smallest upright box (x0, y0, x1, y1) that holds some points."""
    (x0, y0), (x1, y1) = points.min(0).tolist(), points.max(0).tolist()
    return x0, y0, x1, y1


def window_about(points: NDArray[np.float64], size: tuple[int, ...]) -> Window:
    """The whole pixels about some points, within a picture of this height and width."""
    x0, y0 = np.clip(np.floor(points.min(0)), 0, (size[1] - 1, size[0] - 1)).astype(int).tolist()
    x1, y1 = np.clip(np.ceil(points.max(0)) + 1, (x0 + 1, y0 + 1), (size[1], size[0])).astype(int).tolist()
    return x0, y0, x1, y1


def rectified_outline(window: Window, calibration: Calibration | None) -> NDArray[np.float64]:
    """Where the outermost pixels of a window lie in the rectified picture."""
    x0, y0, x1, y1 = window
    points = sides_of((x0, y0, x1 - 1, y1 - 1))
    return points if calibration is None else calibration.to_rectified(points)


def if_warping(calibration: Calibration | None) -> Calibration | None:
    """A calibration if it changes pictures; None if it only gives their scale."""
    only_scales = calibration is None or (
        calibration.size is None and calibration.homography[0] == calibration.homography[4]
    )
    return None if only_scales else calibration
