"""The window about a taught figure, and which of its pixels are the figure's own."""

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined
from shaperecall.pictures.raster import SQUARE

# What the place of an edge means: it counts; it is on a lead; it is beyond a cut border; it is not cared about.
OWN, LEAD, BEYOND, IGNORED = range(4)


def cut_out(
    picture: NDArray[np.uint8], box: tuple[int, int, int, int], border: int = cv2.BORDER_REPLICATE
) -> NDArray[np.uint8]:
    """A box of a picture, which may reach beyond it."""
    x0, y0, x1, y1 = box
    pads = max(-y0, 0), max(y1 - picture.shape[0], 0), max(-x0, 0), max(x1 - picture.shape[1], 0)
    return np.asarray(cv2.copyMakeBorder(picture[max(y0, 0) : y1, max(x0, 0) : x1], *pads, border))


def ink_and_zones(
    ink: NDArray[np.uint8],
    leads: NDArray[np.uint8],
    ignore: NDArray[np.bool_] | None,
    window: tuple[int, int, int, int],
    kind: str,
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The ink in a window, carried on where it runs out of the picture, and the zone of each pixel."""
    padded = cut_out(ink, window, cv2.BORDER_CONSTANT)
    zones = np.zeros(padded.shape, np.uint8)
    if leads.any():
        near = cut_out(np.asarray(cv2.dilate(leads, SQUARE)), window)
        inner = np.zeros_like(ink)
        inner[1:-1, 1:-1] = 1
        beyond = near & (1 - cut_out(inner, window, cv2.BORDER_CONSTANT))
        padded = np.where(beyond, cut_out(ink, window), padded)
        zones = np.maximum(LEAD * cut_out(np.asarray(cv2.dilate(leads * inner, SQUARE)), window), BEYOND * beyond)
    if kind == "part":
        zones[cv2.dilate(padded, SQUARE, iterations=_rim(padded)) == 0] = BEYOND
    if ignore is not None:
        zones[cut_out(ignore.view(np.uint8), window) > 0] = IGNORED
    return padded, zones


def _rim(region: NDArray[np.uint8]) -> int:
    """How many pixels outside a part's region its edges may lie."""
    return int(2 + max(region.shape) // 80)


def without_shadow(picture: NDArray[np.uint8], region: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A part on an even ground. Its shadow will not turn with it, and at a coarse level would pass for its outline."""
    near = np.asarray(cv2.dilate(region, SQUARE, iterations=_rim(region) + 2)) > 0
    if near.all():
        return picture
    ground = np.full_like(picture, np.median(picture[~near], axis=0))
    share = cv2.blur(near.astype(np.float32), (3, 3))
    return np.asarray(cv2.blendLinear(picture, ground, share, 1 - share), np.uint8)


def values_at(image: NDArray[np.uint8], places: NDArray[np.complex64]) -> NDArray[np.uint8]:
    """The pixels that are nearest to some places within an image."""
    return np.asarray(image[np.rint(places.imag).astype(int), np.rint(places.real).astype(int)])


@inlined
def value_at(image: NDArray[np.generic], place: complex) -> float:
    """The pixel that is nearest to a place."""
    row = min(max(int(place.imag + 0.5), 0), image.shape[0] - 1)
    column = min(max(int(place.real + 0.5), 0), image.shape[1] - 1)
    return float(image[np.uint64(row), np.uint64(column)])
