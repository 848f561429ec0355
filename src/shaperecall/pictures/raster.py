"""Small operations on pictures and masks that teaching and inspection share."""

import math
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Levels = NDArray[np.float32]
Floats = NDArray[np.float64]

MAD_TO_SIGMA = 1.4826
SQUARE = np.ones((3, 3), np.uint8)  # a pixel and its eight neighbours


def levels(pixels: NDArray[Any]) -> Levels:
    """A picture as floats from 0 to 1, of shape (height, width, channels)."""
    full = np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else 1
    return np.asarray(np.divide(np.atleast_3d(pixels), full, dtype=np.float32))


def mixed(picture: Levels, weights: NDArray[np.floating]) -> Levels:
    """The weighted sum of a picture's channels. NumPy takes twenty times as long along so short an axis."""
    return np.asarray(cv2.transform(picture, weights[None]), np.float32).reshape(picture.shape[:2])


def grey_of(picture: Levels) -> Levels:
    """The mean of a picture's channels."""
    channels = picture.shape[2]
    return picture[..., 0] if channels == 1 else mixed(picture, np.full(channels, 1 / channels))


def blurred(picture: Levels, sigma: float) -> Levels:
    """A picture under a Gaussian blur of this deviation in pixels, which may be 0."""
    if sigma <= 0:
        return picture
    smooth = cv2.GaussianBlur(picture, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)
    return np.asarray(smooth, np.float32).reshape(picture.shape)


def gradients(picture: Levels) -> tuple[Levels, Levels]:
    """The central differences of a grey picture along x and y."""
    dx, dy = (
        np.asarray(cv2.Sobel(picture, -1, *order, ksize=1, scale=0.5, borderType=cv2.BORDER_REPLICATE), np.float32)
        for order in ((1, 0), (0, 1))
    )
    return dx, dy


def disc(radius: float) -> NDArray[np.uint8]:
    """The structuring element of all pixels within a radius."""
    steps = np.arange(-math.floor(radius), math.floor(radius) + 1)
    return (np.hypot(steps[:, None], steps) <= radius).view(np.uint8)


def distance_from(mask: Mask) -> Levels:
    """How far each pixel lies from a mask."""
    return np.asarray(cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE), np.float32)


def grown(mask: Mask, radius: float) -> Mask:
    """All that lies within a radius of a mask."""
    if radius > 12:  # a dilation takes time with the square of its radius
        return distance_from(mask) <= radius
    return np.asarray(cv2.dilate(mask.view(np.uint8), disc(radius))).view(bool)


def shrunk(mask: Mask, radius: float) -> Mask:
    """All of a mask that lies further than a radius from what it leaves out."""
    return ~grown(~mask, radius)


def shrunk_square(mask: Mask, side: int) -> Mask:
    """The middles of the squares that lie wholly on a mask."""
    square = np.ones((side, side), np.uint8)
    return np.asarray(cv2.erode(mask.view(np.uint8), square, borderValue=(0,))).view(bool)


def envelope(picture: Levels, radius: float) -> tuple[Levels, Levels]:
    """The lowest and the highest level within a radius of each pixel."""
    low, high = (
        np.asarray(extreme(picture, disc(radius)), np.float32).reshape(picture.shape)
        for extreme in (cv2.erode, cv2.dilate)
    )
    return low, high


def components(mask: Mask) -> NDArray[np.int32]:
    """The number of each pixel's connected piece, from 1; 0 off the mask."""
    return np.asarray(cv2.connectedComponents(mask.view(np.uint8))[1], np.int32)


def clusters(mask: Mask, gap: float) -> Iterator[tuple[int, int, Mask]]:
    """The pieces of a mask, joined where their reaches of a gap meet. Each comes after its window's left and top."""
    count, numbers, boxes, _ = cv2.connectedComponentsWithStats(grown(mask, gap).view(np.uint8))
    for number in range(1, count):
        x, y, width, height, _ = boxes[number].tolist()
        window = np.s_[y : y + height, x : x + width]
        yield x, y, (numbers[window] == number) & mask[window]


def box_of(mask: Mask, left: int, top: int) -> tuple[float, float, float, float]:
    """The box about the pixels of a mask whose window starts here."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return left + x - 0.5, top + y - 0.5, left + x + width - 0.5, top + y + height - 0.5


def touching(pieces: NDArray[np.int32], seeds: Mask) -> Mask:
    """Those of the numbered pieces that hold a seed."""
    held = np.zeros(pieces.max() + 1, bool)
    held[pieces[seeds]] = True
    held[0] = False
    return held.take(pieces)


def filled(mask: Mask) -> Mask:
    """A mask with its holes filled."""
    solid = np.zeros(mask.shape, np.uint8)
    outer = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(solid, outer, -1, (1,), cv2.FILLED)
    return solid.view(bool)


def border_of(shape: tuple[int, ...]) -> Mask:
    """The outermost pixels of a picture."""
    mask = np.ones(shape[:2], bool)
    mask[1:-1, 1:-1] = False
    return mask


def spots(mask: Mask, most: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows and columns of a mask's pixels, thinned evenly to at most this many."""
    places = np.flatnonzero(mask)
    if len(places) > most:
        places = places[np.linspace(0, len(places) - 1, most).astype(np.intp)]
    rows, columns = np.divmod(places, mask.shape[1])
    return rows, columns


def spread(values: NDArray[Any]) -> float:
    """The standard deviation about the median, unmoved by outliers; 0 for no values."""
    return MAD_TO_SIGMA * float(np.median(np.abs(values - np.median(values)))) if values.size else 0.0
