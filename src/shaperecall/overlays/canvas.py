"""A picture to draw on, and text on it."""

from functools import cache
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.pictures.pixels import bands
from shaperecall.pictures.read import Picture, read

Canvas: TypeAlias = NDArray[np.uint8]
Colour: TypeAlias = tuple[int, int, int]

_SHIFT = 4  # OpenCV takes points with this many binary places
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FONT_HEIGHT = 34  # of a line of text, in pixels, at a font scale of 1
_BASELINE = 0.76  # of the way down a line


def eight_bit(image: Picture) -> NDArray[np.uint8]:
    """A picture in 8-bit grey or RGB, maybe itself. Masks are white on black, and deep pictures reach white."""
    pixels = read(image)
    if pixels.dtype != np.uint8:
        gain = np.float32(255 / max(float(pixels.max()), 1e-30))
        deep, pixels = pixels, np.empty(pixels.shape, np.uint8)
        for rows in bands(*deep.shape[:2]):
            pixels[rows] = np.rint(deep[rows] * gain)
    return pixels


def canvas_of(image: Picture) -> Canvas:
    """A new RGB copy of a picture, as `eight_bit` shows it."""
    pixels = eight_bit(image)
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels.copy(), np.uint8)


def resized(canvas: Canvas, factor: float) -> Canvas:
    """Reduced by averaging, or enlarged so that each pixel stays a visible square."""
    if factor == 1:
        return canvas
    size = [max(1, round(side * factor)) for side in canvas.shape[1::-1]]
    how = cv2.INTER_AREA if factor < 1 else cv2.INTER_NEAREST_EXACT
    return np.asarray(cv2.resize(canvas, size, interpolation=how), np.uint8)


def stroke(canvas: Canvas, lines: list[NDArray[np.float64]], colour: Colour, thickness: int) -> None:
    """Draw open polylines of (x, y), smoothly and to a fraction of a pixel."""
    points = [np.rint(line * 2**_SHIFT).astype(np.int32) for line in lines]
    cv2.polylines(canvas, points, False, colour, thickness, cv2.LINE_AA, _SHIFT)


@cache
def has_glyph(character: str) -> bool:
    """Whether OpenCV's font can draw a character. For any other it draws question marks, up to one a byte."""
    if character.isascii() or not character.isprintable():
        return character.isprintable()

    def drawn(text: str) -> bytes:
        return cv2.putText(np.zeros((40, 100), np.uint8), text, (4, 30), _FONT, 1, (255,)).tobytes()

    return drawn(character) not in (drawn("?"), drawn("?" * len(character.encode())))


def text_width(text: str, height: int) -> int:
    """In pixels, for text from `fitted` on a line of this height."""
    return int(cv2.getTextSize(text, _FONT, height / _FONT_HEIGHT, _weight(height))[0][0])


def fitted(text: str, height: int, width: int) -> str:
    """Text that fits a width. Characters that the font lacks are spelled out, so that labels stay distinct."""
    text = "".join(c if has_glyph(c) else c.encode("unicode_escape").decode() for c in text)
    shown, keep = text, len(text)
    while keep and (needed := text_width(shown, height)) > width:
        keep = max(0, min(keep - 1, keep * width // needed))
        # Names often differ only at their end, so the middle goes.
        shown = text[: (keep + 1) // 2] + ".." + text[len(text) - keep // 2 :] if keep else ""
    return shown


def write(canvas: Canvas, text: str, x: int, y: int, height: int, colour: Colour) -> None:
    """Draw text from `fitted` on a line whose top left corner is at (x, y)."""
    start = (x, y + round(_BASELINE * height))
    cv2.putText(canvas, text, start, _FONT, height / _FONT_HEIGHT, colour, _weight(height), cv2.LINE_AA)


def _weight(height: int) -> int:
    return max(1, height // 20)
