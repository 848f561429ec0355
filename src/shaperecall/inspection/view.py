"""The window of a picture in which one part is compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaperecall.geometry.homography import mapped, shift, warped
from shaperecall.inspection.reference import Reference
from shaperecall.pictures.raster import Floats, Levels, Mask, grown, levels

# The window reaches this share of the part's size beyond it, and up to its whole size within the taught frame.
_SURROUNDINGS = 0.15
_MARGIN = 8  # pixels more
_NEIGHBOUR_REACH = 3.0  # pixels about a neighbour's ink that are still its own


@dataclass(frozen=True, eq=False)
class Placed:
    """A reference at a pose: ``homography`` maps the taught picture to the inspected one."""

    reference: Reference
    homography: Floats
    edge_offset: float = 0.0

    @property
    def extent(self) -> tuple[Floats, Floats]:
        """The corners of the window in which the part is compared."""
        low, high = self.bounds
        size, frame = (high - low).max(), mapped(self.homography, self.reference.corners)
        near = _SURROUNDINGS * size + _MARGIN
        far = np.inf if self.reference.reaches_frame else max(size, near)
        return np.clip(frame.min(0), low - far, low - near), np.clip(frame.max(0), high + near, high + far)

    @cached_property
    def bounds(self) -> Floats:
        """The corners (x0, y0) and (x1, y1) of the box around the part, as rows."""
        hull = mapped(self.homography, self.reference.hull)
        return np.array([hull.min(0), hull.max(0)])


class View:
    """The pixels about a placed part, and which of them say nothing about it.

    Parameters
    ----------
    pixels : ndarray
        The whole picture.
    placed : Placed
        The part.
    neighbours : sequence of Placed
        Other parts, whose material is no flaw of this one.
    visible : boolean array or None
        Which of the picture's pixels the camera really saw; all if None.

    Attributes
    ----------
    x, y : int
        Where the window starts in the picture.
    picture : ndarray of shape (height, width, channels)
        Its levels, from 0 to 1.
    homography : ndarray of shape (3, 3)
        From the taught picture to the window.
    others, theirs : boolean arrays
        The neighbours' ink, and the same with the reach of their edges.
    """

    def __init__(
        self, pixels: NDArray[Any], placed: Placed, neighbours: Sequence[Placed] = (), visible: Mask | None = None
    ) -> None:
        self.reference, self.size = placed.reference, (pixels.shape[0], pixels.shape[1])
        low, high = placed.extent
        start = np.clip(np.floor(low), 0, np.array(self.size[::-1]) - 1).astype(int)
        end = np.clip(np.ceil(high) + 1, start + 1, self.size[::-1]).astype(int)
        self.x, self.y = int(start[0]), int(start[1])
        self.slices = np.s_[start[1] : end[1], start[0] : end[0]]
        self.picture = levels(pixels[self.slices])
        self.shape = self.picture.shape[:2]
        self.visible = np.ones(self.shape, bool) if visible is None else visible[self.slices]
        self.homography = shift(-self.x, -self.y) @ placed.homography
        self.others, self.theirs = np.zeros(self.shape, bool), np.zeros(self.shape, bool)
        for other in neighbours:
            ink = self.drawn(other.reference.cover, shift(-self.x, -self.y) @ other.homography)
            self.others |= ink > 0.5
            self.theirs |= grown(ink > 0.2, _NEIGHBOUR_REACH + max(other.edge_offset, 0))

    def drawn(self, taught: Levels, homography: Floats, *, repeat: bool = False) -> Levels:
        """A taught picture or mask in the window."""
        return warped(taught, homography, self.shape, repeat=repeat)

    def frame(self, homography: Floats) -> Mask:
        """The pixels that lie within the taught picture's frame."""
        return self.drawn(np.ones(self.reference.cover.shape, np.float32), homography) > 0.9

    def trusted(self, homography: Floats) -> Mask:
        """The pixels that were seen, and that teaching has not put out of account."""
        untrusted = self.reference.untrusted
        return self.visible if untrusted is None else self.visible & (self.drawn(untrusted, homography) == 0)
