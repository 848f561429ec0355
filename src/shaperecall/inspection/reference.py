"""A taught picture, prepared once for comparing parts with it."""

from functools import cached_property

import cv2
import numpy as np

from shaperecall.inspection.axes import axes_of
from shaperecall.inspection.lighting import LEAST_BLUR, cover_of, needed_blur, tone_range
from shaperecall.inspection.outline import Outline
from shaperecall.pictures.ground import NO_CONTRAST, SAMPLES, without_shadow
from shaperecall.pictures.raster import Floats, Levels, Mask, blurred, border_of, grown, levels, shrunk, spots
from shaperecall.templates.example import Example

# The least difference that is a flaw, as a share of the part's contrast with its ground.
FAINTEST = 0.25
ROUGHEST = 0.5  # and the most that a texture can raise that to, or a wholly wrong surface would excuse itself
_EDGE_WIDTH = 3.0  # pixels either side of an outline whose tones belong to the edge


class Reference:
    """The golden picture of one taught part.

    Parameters
    ----------
    example : Example

    Attributes
    ----------
    cover : ndarray of shape (height, width)
        The part's region, from 0 to 1.
    corners : ndarray of shape (4, 2)
        Those of the taught frame.
    hull, counted_hull : ndarray of shape (n, 2)
        The convex hull of the part, and that of what the don't-care mask leaves of it.
    centre : ndarray of shape (2,)
        The middle of the smallest rectangle around it.
    """

    def __init__(self, example: Example) -> None:
        picture, ink, kind = example.picture, example.ink, example.kind
        self.picture, self.ignore, self.kind, self.pixel_size = picture, example.ignore, kind, example.pixel_size
        self._is_mask = example.tone == 0
        self.cover: Levels = levels(ink)[..., 0]
        self.region: Mask = ink > ink.max() // 2
        if kind == "part":  # its ink is a mask, and gauging needs the share of each pixel
            self.cover = without_shadow(levels(picture), self.region)
            self.region = self.cover > 0.5
        elif kind == "silhouette" and self.reaches_frame and not example.boxed:  # on a board, no island is dust
            islands = self._seen_cover().clip(0, 1)
            if needed_blur(islands[..., None], self._plain(), FAINTEST) == LEAST_BLUR:
                self.cover = np.where(np.abs(islands - self.cover) > 0.5, islands, self.cover)
                self.region = self.cover > 0.5
        height, width = ink.shape
        self.corners: Floats = np.array([[0, 0], [width, 0], [width, height], [0, height]]) - 0.5
        self.hull = _hull(self.region)
        counted = self.region if self.ignore is None else self.region & ~self.ignore
        self.counted_hull = _hull(counted) if counted.any() else self.hull
        self.centre: Floats = np.array(cv2.minAreaRect(self.hull.astype(np.float32))[0])

    def scale_in(self, pixel_size: float | None) -> float:
        """The scale at which the part has the taught size: 1, unless the two pictures' pixels are known to differ."""
        return self.pixel_size / pixel_size if self.pixel_size and pixel_size else 1.0

    @cached_property
    def outline(self) -> Floats:
        """Sub-pixel points on the part's outline, of shape (n, 2)."""
        cover = blurred(np.pad(self.cover, 3), 0.7)
        return Outline(cover / cover.max()).points - 3

    @cached_property
    def axes(self) -> Floats:
        """Unit vectors along the part's length and width, as rows."""
        return axes_of(self.outline)

    @cached_property
    def is_drawing(self) -> bool:
        """Whether the picture is a mask or a drawing, and shows nothing of how a part looks to a camera."""
        tones = levels(self.picture).mean(2)
        return self._is_mask or bool(min(np.abs(tones - self.cover).max(), np.abs(1 - tones - self.cover).max()) < 0.01)

    @cached_property
    def reaches_frame(self) -> bool:
        """Whether the part touches the border of its picture, and so may run on beyond it."""
        return bool((self.region & border_of(self.region.shape)).any())

    @cached_property
    def untrusted(self) -> Levels | None:
        """1 where nothing counts: the user's mask, and the dust that teaching left out of the part."""
        doubted = np.zeros(self.region.shape, bool) if self.ignore is None else self.ignore.copy()
        if self._is_mask:
            doubted |= self._dust(1 - levels(self.picture).mean(2), np.ones_like(doubted))
        elif self.kind == "silhouette":  # at its edges, a photograph's tones may be read in more than one way
            doubted |= self._dust(self._seen_cover(), np.logical_or(*self._plain()))
        return doubted.astype(np.float32) if doubted.any() else None

    def _dust(self, cover: Levels, within: Mask) -> Mask:
        blur = needed_blur(cover[..., None], self._plain(), FAINTEST)
        return grown((np.abs(blurred(cover - self.cover, blur)) > 0.8 * FAINTEST) & within, 2) & within

    def _plain(self) -> tuple[Mask, Mask]:
        """A silhouette's ground and its inside, away from its edges."""
        return shrunk(self.cover < 0.1, _EDGE_WIDTH), shrunk(self.cover > 0.9, _EDGE_WIDTH)

    def _seen_cover(self) -> Levels:
        """The cover that a silhouette's picture shows, dust and all."""
        ground, inside = self._plain()
        cover, contrast = cover_of(levels(self.picture), inside if inside.any() else self.region, ground, ground)
        return cover if contrast else self.cover

    def tones(self, channels: int) -> tuple[Levels, float]:
        """The picture with this many channels, and the range of its tones."""
        picture = levels(self.picture)
        if picture.shape[2] != channels:
            picture = picture.mean(2, keepdims=True)
        return picture, max(tone_range(picture[spots(grown(self.region, 3 * _EDGE_WIDTH), 10 * SAMPLES)]), NO_CONTRAST)


def _hull(region: Mask) -> Floats:
    contours = cv2.findContours(region.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return np.asarray(cv2.convexHull(np.concatenate(contours)), np.float64).reshape(-1, 2)
