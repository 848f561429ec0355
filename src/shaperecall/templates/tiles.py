"""The surface of a part or patch, as small tiles of tone that are compared regardless of their gain and bias."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.edges.detect import Records
from shaperecall.pictures.raster import SQUARE
from shaperecall.templates.zones import values_at

# A tile has this many pixels of its level to a side, and a level has at most so many tiles.
SIDE, MOST_TILES = 6, 256
# Pixels: a copy is seen through a lens and is interpolated, so the taught tones are smoothed by this much.
SMOOTH = 0.7
# Grey levels: a tile whose tones deviate by less is blank.
BLANK = 1.5

TILE = np.dtype(
    [
        ("place", np.complex64),
        ("normal", np.complex64),  # the direction in which it changes most; the other is 1j times this
        ("pitch", np.float32),  # a pixel of its level, in radii
        ("ambiguity", np.float32),  # its greatest correlation with the tones two pixels away
        ("steepness", np.float32, 2),  # the sum of its squared slopes in either direction
        ("tones", np.float32, SIDE * SIDE),  # of mean 0 and norm 1
        ("slopes", np.float32, (2, SIDE * SIDE)),  # in either direction, less what a gain or bias would explain
    ]
)
_RIM = 2
_SHIFTS = ((2, 0), (2, 1), (2, 2), (1, 2), (0, 2), (-1, 2), (-2, 2), (-2, 1))


class Texture(NamedTuple):
    """One level's tones, the edge points well within them in its pixels, and its first pixel and pitch in radii."""

    tones: NDArray[np.uint8]
    places: NDArray[np.complex64]
    corner: complex
    pitch: float


def _centred(windows: NDArray[np.float32], right: int = 0, down: int = 0) -> NDArray[np.float32]:
    """The tiles within some windows, shifted, as rows of mean 0."""
    rows = windows[:, _RIM + down :, _RIM + right :][:, :SIDE, :SIDE].reshape(len(windows), SIDE * SIDE)
    return np.asarray(rows - rows.mean(1, keepdims=True))


def _norms(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6)


def surface_of(level: Texture, surface: NDArray[np.uint8], is_part: bool) -> tuple[Records, Texture]:
    """A level's tiles on a mask, and the level with only its points there. A part's tiles span its outline."""
    own = (cv2.resize(255 * surface, level.tones.shape[::-1], interpolation=cv2.INTER_AREA) == 255).view(np.uint8)
    rimmed = np.asarray(cv2.dilate(own, SQUARE, iterations=SIDE // 2 * is_part)) > 0
    inner = np.asarray(cv2.erode(own, SQUARE, iterations=SIDE // 2), np.uint8)
    tiles = cut_tiles(level.tones, rimmed, level.corner, level.pitch)
    return tiles, level._replace(places=level.places[values_at(inner, level.places) > 0])


def cut_tiles(tones: NDArray[np.uint8], own: NDArray[np.bool_], corner: complex, pitch: float) -> Records:
    """Tiles that lie wholly where a level's tones are the template's ``own``, in an order whose starts are spread.

    The level's first pixel lies at ``corner`` in the template's frame, and its pixels are ``pitch`` apart.
    """
    smooth = np.pad(cv2.GaussianBlur(tones.astype(np.float32), (0, 0), SMOOTH), _RIM, "edge")
    left, top, width, height = cv2.boundingRect(own.view(np.uint8))
    ys, xs = np.mgrid[top + height % SIDE // 2 : top + height : SIDE, left + width % SIDE // 2 : left + width : SIDE]
    fits = (ys + SIDE <= top + height) & (xs + SIDE <= left + width)
    if not fits.any():
        return np.zeros(0, TILE)
    ys, xs = ys[fits], xs[fits]
    windows = np.lib.stride_tricks.sliding_window_view(smooth, (SIDE + 2 * _RIM,) * 2)
    is_own = np.lib.stride_tricks.sliding_window_view(own, (SIDE, SIDE))[ys, xs].all((1, 2))
    contrasts = windows[ys, xs, _RIM:-_RIM, _RIM:-_RIM].std((1, 2))
    usable = np.flatnonzero(is_own & (contrasts > BLANK))
    # Bold tiles are drawn sooner, as noise moves them less (Efraimidis and Spirakis's weighted sampling).
    drawn = usable[np.argsort(np.random.default_rng(0).exponential(size=len(usable)) / contrasts[usable])[:MOST_TILES]]
    tiles = _described(windows[ys[drawn], xs[drawn]])
    tiles["place"], tiles["pitch"] = corner + pitch * (xs[drawn] + 1j * ys[drawn] + (SIDE - 1) * (0.5 + 0.5j)), pitch
    return tiles


def _described(windows: NDArray[np.float32]) -> Records:
    tiles, centred = np.zeros(len(windows), TILE), _centred(windows)
    tiles["tones"] = tones = centred / _norms(centred)
    neighbours = [_centred(windows, way * right, way * down) for right, down in _SHIFTS for way in (-1, 1)]
    tiles["ambiguity"] = np.max([(tones * each / _norms(each)).sum(1) for each in neighbours], axis=0)
    slopes = (_centred(windows, 1) - _centred(windows, -1)) + 1j * (_centred(windows, 0, 1) - _centred(windows, 0, -1))
    slopes = (slopes - tones * (slopes * tones).sum(1, keepdims=True)) / (2 * _norms(centred))
    tiles["normal"] = np.exp(0.5j * np.angle((slopes**2).sum(1)))
    slopes *= tiles["normal"].conj()[:, None]
    tiles["slopes"] = np.stack([slopes.real, slopes.imag], axis=1)
    tiles["steepness"] = (tiles["slopes"] ** 2).sum(2) + 1e-4
    return tiles
