"""What a camera adds to a picture: uneven light, blur and noise."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator, default_rng
from numpy.typing import NDArray

from shaperecall.pictures.pixels import bands
from shaperecall.synthetic.coverage import Seed, as_cover

_INK_LEVEL, _GROUND_LEVEL = 40, 215  # leave room for noise on both sides


def photograph(
    cover: NDArray[Any], *, blur: float = 0.8, noise: float = 3.0, shading: float = 0.25, rng: Seed = None
) -> NDArray[np.uint8]:
    """A mask or coverage as a camera sees it: dark on light. Take it from 255 for light on dark.

    Parameters
    ----------
    cover : array of shape (height, width)
        A mask, or coverage from 0 to 1. It is not changed.
    blur : float
        Of the lens: a standard deviation in pixels.
    noise : float
        Of the sensor: a standard deviation in grey levels.
    shading : float
        The share of the light that is lost from one corner of the picture to the opposite one.
    rng : int or Generator, optional
        A seed, or the generator to draw from.

    Returns
    -------
    uint8 array of shape (height, width)
    """
    sharp, rng = as_cover(cover), default_rng(rng)
    blurred = cv2.GaussianBlur(sharp, (0, 0), blur) if blur > 0 else sharp
    steep = rng.random()
    fall_y, fall_x = (
        np.linspace(0, shading * share, side, dtype=np.float32)[:: rng.choice([-1, 1])]
        for side, share in zip(sharp.shape, (steep, 1 - steep), strict=True)
    )
    grey = np.empty(sharp.shape, np.uint8)
    for rows in bands(*sharp.shape):
        lit = (_GROUND_LEVEL - (_GROUND_LEVEL - _INK_LEVEL) * blurred[rows]) * (1 - fall_y[rows, None] - fall_x)
        grey[rows] = np.rint(np.clip(lit + noise * rng.standard_normal(lit.shape, np.float32), 0, 255))
    return grey


def expose(picture: NDArray[np.float32], noise: float, rng: Generator) -> NDArray[np.uint8]:
    """Colours as a camera sees them: under sloping light with a soft shadow, through a lens, with sensor noise."""
    y, x = np.ogrid[: len(picture), : picture.shape[1]]
    way, (row, column) = rng.uniform(0, 2 * np.pi), rng.uniform(0, picture.shape[:2])
    beyond = (x - column) * np.cos(way) + (y - row) * np.sin(way)
    light = (0.85 + 0.15 * np.tanh(beyond / 10)) * (1 - 0.2 * x / picture.shape[1])
    lit = cv2.GaussianBlur((picture * light[..., None]).astype(np.float32), (0, 0), rng.uniform(0.5, 1.1))
    return np.asarray(np.rint(np.clip(lit + noise * rng.standard_normal(lit.shape, np.float32), 0, 255)), np.uint8)
