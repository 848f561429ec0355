"""A taught picture, reduced to the ink that a person would call the shape."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.errors import PictureError
from shaperecall.pictures.foreground import CUT, SHARPEST, Foreground, ink
from shaperecall.pictures.tones import Polarity, tones
from shaperecall.rigid.shapes import Shape
from shaperecall.rigid.symmetry import Turns, turns_of
from shaperecall.store import Stored

# A piece of ink this small beside the whole shape's length is dust; twice this if it also lies outside the shape.
DUST = 0.03
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Example:
    """One taught picture.

    Attributes
    ----------
    label
        What it was taught as.
    ink : uint8 array
        How much of each pixel the shape covers, from 0 to 255.
    ignore : boolean array or None
        The pixels that count neither for nor against a match.
    """

    label: Any
    ink: NDArray[np.uint8] = field(repr=False)
    ignore: NDArray[np.bool_] | None = field(default=None, repr=False)

    @cached_property
    def shape(self) -> Shape:
        """The picture, prepared for the search."""
        return Shape(self.ink, self.ignore)

    @cached_property
    def mirror_image(self) -> Shape:
        """The same, flipped left to right."""
        return Shape(self.ink[:, ::-1], None if self.ignore is None else self.ignore[:, ::-1])

    @cached_property
    def turns(self) -> Turns:
        """The turns that bring the shape onto itself."""
        return turns_of(self.shape)

    @property
    def origin(self) -> tuple[float, float]:
        """The shape's centroid."""
        return self.shape.origin.real, self.shape.origin.imag

    @property
    def radius(self) -> float:
        """How far the shape reaches from its centroid, in pixels."""
        return self.shape.radius

    @property
    def symmetry(self) -> int:
        """The shape looks the same in this many turns; 0 for a disc."""
        return self.turns.symmetry


def example_from(label: Any, pixels: NDArray[Any], polarity: Polarity, mask: NDArray[Any] | None) -> Example:
    """Teach a picture, without its noise and dust."""
    ignore = None if mask is None else np.atleast_3d(mask).max(2) > mask.max() / 2
    if ignore is not None and ignore.shape != pixels.shape[:2]:
        raise PictureError(f"the don't-care mask has the shape {ignore.shape}, but the picture has {pixels.shape[:2]}")
    foreground = Foreground(tones(pixels, polarity))
    smooth = foreground.sharp.image[1:-1, 1:-1]
    if pixels.min() == pixels.max() or not (smooth > CUT).any():
        raise PictureError("it is one tone all over, with no shape to teach")
    if not foreground.sharp.is_clear():
        raise PictureError("no shape stands out from its noise")
    cover = smooth if foreground.blur > SHARPEST else ink(pixels, polarity)
    pieces = (smooth > CUT).view(np.uint8)
    kept = _without_dust(pieces)
    # Away from the edge, whatever is not plain ink or ground is noise.
    reach = math.ceil(2 * foreground.blur)
    solid = cv2.erode(kept & (cover > CUT), _NEIGHBOURS, iterations=reach, borderValue=(0,))
    cover = np.where(solid, 255, cover * cv2.dilate(kept, _NEIGHBOURS, iterations=reach)).astype(np.uint8)
    return _checked(Example(label, cover, ignore))


def _without_dust(pieces: NDArray[np.uint8]) -> NDArray[np.uint8]:
    if len(cv2.findContours(pieces, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]) == 1:
        return pieces
    _, numbers, boxes, centres = cv2.connectedComponentsWithStats(pieces)
    lengths = boxes[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(1)
    lengths[0] = 0  # the ground
    large = lengths > 4 * DUST * lengths.max()
    hull = cv2.convexHull(cv2.findNonZero(large.view(np.uint8)[numbers]))
    across = max(cv2.boundingRect(hull)[2:])
    for n in np.flatnonzero(~large & (lengths > 0)):
        apart = -cv2.pointPolygonTest(hull, centres[n].tolist(), True)
        large[n] = apart < 2 * DUST * across
    return np.asarray(large.view(np.uint8)[numbers])


def packed(examples: list[Example], classes: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """The arrays that a model file keeps: each picture's label and size, and all pixels end to end."""
    masks = [example.ignore.ravel() for example in examples if example.ignore is not None]
    return {
        "labels": np.searchsorted(classes, [example.label for example in examples]).astype(np.int64),
        "sizes": np.array([example.ink.shape for example in examples], np.int64),
        "ink": np.concatenate([example.ink.ravel() for example in examples]),
        "masked": np.array([example.ignore is not None for example in examples]),
        "ignore": np.concatenate([*masks, np.zeros(0, bool)]),
    }


def unpacked(stored: Stored, classes: NDArray[Any]) -> list[Example]:
    """The examples that were `packed`, checked."""
    labels = stored.array("labels", np.int64, (None,))
    stored.require(np.array_equal(np.unique(labels), np.arange(len(classes))), "pictures and labels do not pair up")
    sizes = stored.array("sizes", np.int64, (len(labels), 2))
    stored.require((sizes > 0).all() and (sizes < 1 << 24).all(), "a picture has an impossible size")
    areas, masked = sizes.prod(1), stored.array("masked", bool, (len(labels),))
    inks = np.split(stored.array("ink", np.uint8, (sum(areas.tolist()),)), np.cumsum(areas)[:-1])
    masks = np.split(stored.array("ignore", bool, (int(areas @ masked),)), np.cumsum(areas * masked)[:-1])
    return [
        _checked(Example(label, ink.reshape(size), mask.reshape(size) if mask.size else None))
        for label, size, ink, mask in zip(classes[labels].tolist(), sizes, inks, masks, strict=True)
    ]


def _checked(example: Example) -> Example:
    """Prepare the shape now, so that a picture without one is refused while its name is at hand."""
    example.shape  # noqa: B018
    return example
