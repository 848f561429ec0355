"""Coverage, the share of each pixel that is ink; and what all the makers of pictures need of it."""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from shaperecall.errors import PictureError, ShapeRecallError
from shaperecall.pictures.pixels import check_size

Cover: TypeAlias = NDArray[np.floating[Any]]
Seed: TypeAlias = int | Generator | None


def blank(size: tuple[int, int]) -> Cover:
    """Bare ground of this height and width."""
    if np.shape(size) != (2,) or min(size) < 1:
        raise ShapeRecallError(f"expected a size of (height, width) in pixels, but got {size}")
    check_size(*size)
    return np.zeros(size, np.float32)


def as_cover(cover: NDArray[Any]) -> Cover:
    """A copy of a user's mask or coverage, as float32."""
    array = np.array(cover, np.float32, order="C")
    if array.ndim != 2 or array.size == 0 or not 0 <= array.min() <= array.max() <= 1:
        raise PictureError("expected a mask, or coverage from 0 to 1 of shape (height, width), such as `place` returns")
    return array


def rim(body: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The pixels of a mask that lie next to its ground, or to the picture's border."""
    inner = cv2.erode(body.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)), borderValue=(0,))
    return np.asarray(body & (inner == 0), np.bool_)


def smooth_noise(shape: tuple[int, ...], grain: float, rng: Generator) -> Cover:
    """A field of about unit variance that changes over ``grain`` pixels."""
    coarse = rng.standard_normal([2 + int(side / max(grain, 1)) for side in shape], np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)
