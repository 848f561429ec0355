"""Reduce a picture to what is kept of it: its ink where that is all there is to see, and else its grey tones.

Either is a small uint8 picture, and all later steps treat the two alike. Ink lies inside a rim of 0, and tones run
from 1 to 255, so an example's first pixel says which it is.
"""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.arcs.thumbnails import THUMBNAIL, Ink, shrunk, thumbnail
from shaperecall.elastic.canvas import SIDE, edge_strength, noise_gain
from shaperecall.pictures.foreground import Foreground, ink
from shaperecall.pictures.raster import SQUARE
from shaperecall.pictures.specks import despeckle
from shaperecall.pictures.tones import Polarity, greyscale, tones

RIM = 2  # pixels of ground about ink, which its outermost edges need
_ROUNDING = 0.05  # of the ink: tones that differ from it by no more than this are the same picture
_MOST_LOST = 0.01  # of a picture's edges, if its ink is to stand for it; a thin mark on a coin has more
_BLURRED = 0.3  # of an edge of the ink: how much blur and clipping may change it
_FAINT = 0.15  # of the strongest edge: weaker ones belong to the ground
_CLEARANCE = 6  # deviations of the noise: edges that are no stronger belong to the ground too
_MARGIN = 0.1  # of the thing's length, kept on each side of it


def is_ink(example: Ink) -> bool:
    """Whether an example is ink, and not tones."""
    return not example[0, 0]


def rimmed(small: Ink) -> Ink:
    """A thumbnail of ink as an example."""
    return np.asarray(cv2.copyMakeBorder(small, RIM, RIM, RIM, RIM, cv2.BORDER_CONSTANT))


def as_ink(pixels: NDArray[Any], polarity: Polarity = "auto") -> Ink:
    """The example that a picture gives when it is cut to ink, whatever that loses."""
    return rimmed(thumbnail(despeckle(ink(pixels, polarity))))


def example_of(pixels: NDArray[Any], polarity: Polarity, *, as_seen: bool = False) -> Ink:
    """The example that a picture gives.

    Parameters
    ----------
    pixels : array
        As `read` gives it.
    polarity : "auto", "dark" or "light"
        The tone of the ink, if there is ink.
    as_seen : bool
        Whether dark ink stays dark, so that it can be compared with tones. Otherwise ink is always bright.
    """
    if pixels.dtype == bool:
        return as_ink(pixels, polarity)
    seen, clean = greyscale(pixels), despeckle(ink(pixels, polarity))
    if not _is_two_toned(seen, clean):
        window = _window(seen)
        if _lost(tones(pixels, polarity)[window], clean[window]) > _MOST_LOST:
            return np.asarray(cv2.normalize(_levelled(seen[window]), np.empty(0), 1, 255, cv2.NORM_MINMAX, cv2.CV_8U))
    example = rimmed(thumbnail(clean))
    return ~example if as_seen and cv2.mean(seen, clean)[0] < cv2.mean(seen)[0] else example


def _is_two_toned(seen: Ink, clean: Ink) -> bool:
    """Whether the picture has only two tones, however speckled, or is its own ink already."""
    differences = (cv2.norm(way, clean, cv2.NORM_L1) for way in (seen, ~seen))
    return min(differences) <= _ROUNDING * cv2.sumElems(clean)[0] or not ((seen > 0) & (seen < 255)).any()


def _lost(toned: Ink, clean: Ink) -> float:
    """The share of a picture's edges, at the canvas's size, that its ink lacks and noise does not explain."""
    small, cover = (cv2.resize(each, (SIDE, SIDE), None, 0, 0, cv2.INTER_AREA).astype(float) for each in (toned, clean))
    cover -= cover.mean()
    rest = small - cover * np.vdot(small, cover) / max(np.vdot(cover, cover), 1)
    edges, inked, left = (np.hypot(*np.gradient(each)) for each in (small, small - rest, rest))
    noise = Foreground(toned).noise * min(SIDE / math.sqrt(toned.size), 1)
    allowed = 2 * noise + _BLURRED * cv2.dilate(inked, SQUARE)  # slopes of noise are seldom steeper
    return float(np.maximum(left - allowed, 0).sum() / max(edges.sum(), 1))


def _levelled(picture: Ink) -> NDArray[np.float32]:
    """A small copy without the slope of the light: the median slope, as most of a picture is no edge."""
    small = shrunk(picture, THUMBNAIL).astype(np.float32)
    smooth = cv2.blur(small, (5, 5))
    for axis, places in enumerate(np.ogrid[: len(small), : small.shape[1]]):
        if small.shape[axis] > 1:
            small -= np.median(np.diff(smooth, axis=axis)) * places
    return small


def _window(seen: Ink) -> tuple[slice, slice]:
    """The part of the picture that holds its strong edges: all of it, unless a thing lies on plain ground."""
    top, left, (bottom, right), noise = 0, 0, seen.shape, Foreground(seen).noise
    while True:
        part = seen[top:bottom, left:right]
        strength = edge_strength(_levelled(part))
        floor = max(_FAINT * strength.max(), _CLEARANCE * noise * noise_gain(strength.size, part.size))
        x, y, width, height = cv2.boundingRect((strength >= min(floor, strength.max() / 2)).view(np.uint8))
        margin, (down, across) = _MARGIN * max(width, height), np.divide(part.shape, strength.shape)
        top, bottom = _span(top, bottom, (y - margin) * down, (y + height + margin) * down)
        left, right = _span(left, right, (x - margin) * across, (x + width + margin) * across)
        # The smoothing shrinks with the window, so a thing that filled little of it is worth another look.
        if 2 * (bottom - top) * (right - left) > part.size:
            return np.s_[top:bottom, left:right]


def _span(start: int, stop: int, low: float, high: float) -> tuple[int, int]:
    """The whole pixels from ``start + low`` to ``start + high``, within start and stop."""
    return start + max(int(low), 0), min(start + math.ceil(high), stop)
