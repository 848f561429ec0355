"""From any pixels to one tone per pixel: bright for ink, and evenly lit."""

from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.errors import ShapeRecallError
from shaperecall.pictures.lighting import SAMPLES, evened, light_slope, sampled, thumbnail

Polarity = Literal["auto", "dark", "light"]

# A border that varies by less than this share of the picture's contrast is plain, evenly lit ground.
PLAIN = 0.04
# The share of the border that the ground holds unless the picture is cropped tightly about its shape.
SURROUNDS = 0.8
# A band along the border that is thinner than this share of the picture's side may be the shape's own stroke.
FRAME = 0.06


def tones(pixels: NDArray[Any], polarity: Polarity = "auto") -> NDArray[np.uint8]:
    """The picture with its shapes bright on an evenly dark ground. Noise is kept, unclipped.

    Parameters
    ----------
    pixels : ndarray
        A picture as `read` gives it.
    polarity : {"auto", "dark", "light"}
        The tone of the shapes. With "auto", the ground is what surrounds them.

    Returns
    -------
    uint8 array of shape (height, width)
    """
    if polarity not in ("auto", "dark", "light"):
        raise ShapeRecallError(f"polarity must be 'auto', 'dark' or 'light', not {polarity!r}")
    if pixels.dtype == bool:
        return _bytes(cv2.convertScaleAbs(pixels.view(np.uint8), alpha=255), polarity == "dark")
    grey = greyscale(pixels)
    small = thumbnail(grey)
    (darkest, lightest), (low, high) = cv2.minMaxLoc(_border(small))[:2], cv2.minMaxLoc(small)[:2]
    # The thumbnail is made from a sample, which on a large sheet can miss all the ink. It then shows only ground.
    if max(grey.shape) > SAMPLES and high - low <= PLAIN * 255:
        return _bytes(grey, low + high > 255 if polarity == "auto" else polarity == "dark")
    plain = lightest - darkest <= PLAIN * (high - low)
    flat = small if plain else small - light_slope(small)
    dark = _ink_is_dark(flat, grey) if polarity == "auto" else polarity == "dark"
    return _bytes(grey, dark) if plain else evened(grey, small, flat, dark)


def _bytes(grey: Any, inverted: bool) -> NDArray[np.uint8]:
    return np.asarray(~grey if inverted else grey)


def greyscale(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """One channel, stretched to the range of a byte."""
    if pixels.ndim == 3:
        pixels = _strongest_channel(pixels)
    return np.asarray(cv2.normalize(pixels, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U))


def _strongest_channel(colour: NDArray[Any]) -> NDArray[Any]:
    """The mix of red, green and blue along which edges are strongest, so that red on green shows."""
    small = thumbnail(colour)
    steps = np.concatenate([np.diff(small, axis=axis).reshape(-1, 3) for axis in (0, 1)]).astype(float)
    mix = np.linalg.eigh(steps.T @ steps)[1][:, -1] if steps.any() else np.ones(3)
    mix *= np.copysign(1 / np.abs(mix).sum(), mix.sum())
    lift = -float(colour.max()) * mix[mix < 0].sum()  # keeps unsigned pixels from clipping at zero
    return np.asarray(cv2.transform(colour, np.append(mix, lift)[None]))


def _border(picture: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])


def _border_share(mask: NDArray[np.bool_]) -> float:
    return int(np.count_nonzero(_border(mask))) / (2 * sum(mask.shape))


def _ink_is_dark(flat: NDArray[np.float32], grey: NDArray[np.uint8]) -> bool:
    """The ground is what surrounds the shapes."""
    light = flat > sum(cv2.minMaxLoc(flat)[:2]) / 2
    light_border = _border_share(light)
    inset = int(FRAME * min(light.shape) + 1) * (min(light.shape) > 2)
    inside = _border_share(light[inset : len(light) - inset, inset : light.shape[1] - inset])
    if max(light_border, 1 - light_border) < SURROUNDS:
        return _cropped_ink_is_dark(grey)
    if abs(light_border - inside) > 0.5:
        return True  # a thin frame: a margin or a stroke? Ink is dark, as on paper
    return light_border > 0.5


def _cropped_ink_is_dark(grey: NDArray[np.uint8]) -> bool:
    """A tightly cropped shape is one piece that reaches all four sides. If both tones do, ink is the rarer one."""
    if _border_share(grey > 127) > 1 - PLAIN:  # a hair of paper is left
        return True
    light = sampled(grey) > 127

    def spans(tone: NDArray[np.bool_]) -> bool:
        boxes = cv2.connectedComponentsWithStats(tone.view(np.uint8))[2][1:, [cv2.CC_STAT_HEIGHT, cv2.CC_STAT_WIDTH]]
        return bool((boxes >= np.multiply(tone.shape, 1 - FRAME)).all(1).any())

    dark_spans, light_spans = spans(~light), spans(light)
    return dark_spans if dark_spans != light_spans else bool(light.mean() >= 0.5)
