"""Take the specks off a picture of one shape, so that they do not pull its frame."""

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import kernel
from shaperecall.pictures.foreground import Foreground
from shaperecall.pictures.raster import SQUARE
from shaperecall.pictures.validity import validity

_FAINT = 64  # ink up to a quarter is the rim of a stroke, or noise on the ground
_LEAST_PIECE = 0.02  # of the validity of the largest piece; the dot of an i has more
_PINHOLES = 2  # lone pixels that a clean drawing may have, where a small loop all but closes
_TINY = 40  # in a picture of no more pixels a side, strokes are as fine as noise, and bear only the least smoothing
_LEAST_BLUR, _CONTRAST = 0.7, 3.0


def despeckle(ink: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The ink smoothed as much as its noise needs, without the pieces that have next to no validity.

    Parameters
    ----------
    ink : uint8 array of shape (height, width)
        From 0 on the ground to 255 on the shape.

    Returns
    -------
    uint8 array of the same shape
    """
    mask = _inked(ink)
    if _lone_pixels(mask) > _PINHOLES:
        ink = _smoothed(ink)
        mask = _inked(ink)
    count, pieces = cv2.connectedComponents(mask)
    if count > 2:
        inked = mask > 0
        worth = np.bincount(pieces[inked], validity(ink)[inked])
        mask = (worth >= _LEAST_PIECE * worth.max()).view(np.uint8)[pieces]
    return np.asarray(ink * cv2.dilate(mask, SQUARE), np.uint8)


def _inked(ink: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return (ink > _FAINT).view(np.uint8)


def _smoothed(ink: NDArray[np.uint8]) -> NDArray[np.uint8]:
    if max(ink.shape) > _TINY:
        return Foreground(ink).cover()
    soft = cv2.GaussianBlur(ink, (0, 0), _LEAST_BLUR, borderType=cv2.BORDER_REPLICATE)
    return np.asarray(cv2.addWeighted(soft, _CONTRAST, soft, 0, 127.5 * (1 - _CONTRAST)))


@kernel
def _lone_pixels(mask: NDArray[np.uint8]) -> int:
    """How many pixels differ from all eight of their neighbours, as those of noise do."""
    lone = 0
    for y in range(mask.shape[0] - 2):
        for x in range(mask.shape[1] - 2):
            unlike = 0
            for dy in range(3):
                for dx in range(3):
                    unlike += mask[y + dy, x + dx] != mask[y + 1, x + 1]
            lone += unlike == 8
    return lone
