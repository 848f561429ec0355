"""Bring an array of any type and layout to one of the few forms that the rest of the package knows."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import kernel
from shaperecall.errors import PictureError

MAX_PIXELS = 175_000_000  # just under the size that Pillow refuses by itself
_BAND_PIXELS = 1 << 18  # worked on at a time, so that temporary copies stay in the cache
_BLOCK = 4096  # pixels that are compared without a branch
_SPECK_SHARE = 0.001  # dark pixels that are fewer than this, of all that are opaque, are no drawing


def check_size(height: int, width: int) -> None:
    """Refuse a picture with no pixels or too many."""
    if height * width == 0:
        raise PictureError(f"it has no pixels ({width} x {height})")
    if height * width > MAX_PIXELS:
        raise PictureError(f"{width} x {height} is past the limit of {MAX_PIXELS:,} pixels; crop or reduce it")


def bands(height: int, width: int) -> Iterator[slice]:
    """Runs of rows that together cover a picture."""
    rows = max(1, _BAND_PIXELS // width)
    return (slice(top, min(top + rows, height)) for top in range(0, height, rows))


def standard(array: NDArray[Any], *, may_be_mask: bool) -> NDArray[Any]:
    """A mask, or grey or RGB levels as uint8, uint16, or float32 from 0 to 1. A second pass changes nothing.

    Parameters
    ----------
    array : ndarray of shape (height, width) or (height, width, 1 to 4)
    may_be_mask : bool
        Whether one channel of only 0 and 1 is a mask, and not black and white.

    Returns
    -------
    ndarray
        C-contiguous, of shape (height, width) or (height, width, 3). It may be the input itself.
    """
    _check_layout(array)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim == 2:
        levels = _levels(array) if may_be_mask else _tones(array)
    else:
        levels = _tones(array)
        if levels.shape[2] != 3:
            levels = _tones(_flattened(levels))
        levels = np.require(levels, requirements=("C", "A", "W"))
        if levels.shape[2] == 1 or is_grey(levels.ravel()):
            levels = levels[..., 0]
    # One layout for all, as Numba compiles anew for each that it meets.
    return levels if levels.flags.carray else levels.copy()


def _check_layout(array: NDArray[Any]) -> None:
    if array.dtype.kind not in "buif":
        raise PictureError(f"expected booleans, integers or floats, but got an array of {array.dtype}")
    if array.ndim != 2 and not (array.ndim == 3 and 1 <= array.shape[2] <= 4):
        raise PictureError(
            f"expected one picture of shape (height, width) or (height, width, 1 to 4 channels), but got {array.shape}"
        )
    check_size(*array.shape[:2])


def _levels(array: NDArray[Any]) -> NDArray[Any]:
    """Whole numbers in the narrowest type that holds them; anything else as float32 from 0 to 1."""
    if array.dtype == bool:
        raw = array.view(np.uint8)
        return array if raw.max() <= 1 else raw != 0  # Pillow's true is 255
    if array.dtype == np.uint8 and array[len(array) // 2].max() > 1:  # the usual case, told from one row
        return array
    low, high = 0.0 if array.dtype.kind == "u" else float(array.min()), float(array.max())
    if not (math.isfinite(low) and math.isfinite(high)):
        raise PictureError("it holds NaN or infinity; replace those values, for example with numpy.nan_to_num")
    if low >= 0 and high <= 65535 and _is_whole(array):
        return array.astype(bool if high <= 1 else np.uint8 if high <= 255 else np.uint16, copy=False)
    if low >= 0 and high <= 1:
        floats = array.astype(np.float32, copy=False)
        return floats if floats is array else _levels(floats)
    return _levels(_stretched(array, float(array.min()), high))


def _is_whole(array: NDArray[Any]) -> bool:
    if array.dtype.kind != "f":
        return True
    return all(np.array_equal(array[rows], np.rint(array[rows])) for rows in bands(*array.shape[:2]))


def _stretched(array: NDArray[Any], low: float, high: float) -> NDArray[np.float32]:
    """Levels of no known range, from darkest at 0 to lightest at 1. Halves keep the span from overflowing."""
    span = high / 2 - low / 2 or 1.0
    stretched = np.empty(array.shape, np.float32)
    for rows in bands(*array.shape[:2]):
        stretched[rows] = (array[rows].astype(np.float64) / 2 - low / 2) / span
    return stretched


def _tones(array: NDArray[Any]) -> NDArray[Any]:
    """Levels that are never a mask: 0 and 1 alone are black and white."""
    levels = _levels(array)
    return levels * np.uint8(255) if levels.dtype == bool else levels


def _planes(array: NDArray[Any]) -> Iterator[tuple[slice, Sequence[NDArray[Any]]]]:
    """Each band's rows, and its channels one by one."""
    return ((rows, cv2.split(np.ascontiguousarray(array[rows]))) for rows in bands(*array.shape[:2]))


@kernel
def is_grey(colours: NDArray[Any]) -> bool:
    """Whether red, green and blue agree throughout a flat array of them."""
    for start in range(0, len(colours), 3 * _BLOCK):
        some, differs = colours[start : start + 3 * _BLOCK], False
        for n in range(len(some) // 3):
            differs |= (some[3 * n] != some[3 * n + 1]) | (some[3 * n] != some[3 * n + 2])
        if differs:
            return False
    return True


def _flattened(levels: NDArray[Any]) -> NDArray[Any]:
    """Lay a picture on white as a viewer does, or on black if it has nothing dark that white would show."""
    alpha = levels[..., -1]
    opaque = float(alpha.max())
    if alpha.min() == opaque:  # also if all is 0, as where the fourth channel is only padding
        return levels[..., :-1]
    white = np.iinfo(levels.dtype).max if levels.dtype.kind == "u" else 1
    on_white = _has_dark_ink(levels, white, opaque)
    flat = np.empty_like(levels[..., :-1], order="C")
    for rows, (*colours, cover) in _planes(levels):
        inks = [cv2.multiply(white - plane if on_white else plane, cover, scale=1 / opaque) for plane in colours]
        merged = cv2.merge(inks).reshape(flat[rows].shape)
        flat[rows] = white - merged if on_white else merged
    return flat


def _has_dark_ink(levels: NDArray[Any], white: int, opaque: float) -> bool:
    dark = seen = 0
    for _, (*colours, cover) in _planes(levels):
        visible = cover > np.array(opaque / 2).astype(cover.dtype)
        grey = sum(plane.astype(np.float32) for plane in colours) / len(colours)
        dark += int(np.count_nonzero(visible & (grey < white / 2)))
        seen += int(np.count_nonzero(visible))
    return dark > _SPECK_SHARE * seen
