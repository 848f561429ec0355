"""Tell the figure of a taught picture from its ground, and say what kind of thing it is."""

import math
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.edges.noise import as_bytes, clean
from shaperecall.edges.pyramid import build_pyramid
from shaperecall.errors import PictureError
from shaperecall.pictures.filters import blurred
from shaperecall.pictures.foreground import ink as cover_of
from shaperecall.pictures.ground import without_shadow
from shaperecall.pictures.raster import SQUARE, border_of, levels
from shaperecall.pictures.tones import Polarity, tones

Kind = Literal["silhouette", "part", "patch"]
Mask = NDArray[np.bool_]

# A piece of ink this small beside the whole shape's length is dust; twice this if it also lies outside the shape.
DUST = 0.03
# In a silhouette, less than this share of the notable edges lies off the outline, and the tones on either side vary
# by less than this share of the contrast. An edge is notable if it has this share of the strength of the strongest.
OFF_OUTLINE, FLAT, NOTABLE = 0.08, 0.055, 0.15
# A ground is plain if this share of the border is within this share of the contrast of one smooth tone.
SURROUNDS, PLAIN = 0.8, 0.17
# Noise alone leaves detail of 0.36 times its deviation between two smoothings; a picture needs this much.
NOISY = 0.6
# A shape that comes this near to every side, as a share of the picture, was cropped tightly and not cut.
TIGHT = 0.06
# A part's largest piece has this share of its area, or else the picture shows several things.
MAIN = 0.45
# Grey levels: paper and back lights are brighter than this.
DIM = 176


class Figure(NamedTuple):
    """What a picture shows; see `Example` for the fields."""

    kind: Kind
    ink: NDArray[np.uint8]
    tone: int
    leads: Mask | None = None
    hidden: Mask | None = None


def figure_of(pixels: NDArray[Any], polarity: Polarity) -> Figure:
    """A silhouette if the picture has two tones; else a part if it lies whole on a plain ground; else a patch."""
    if pixels.min() == pixels.max():
        raise PictureError("it is one tone all over, with no shape to teach")
    cleaned, is_mask = clean(pixels), pixels.dtype == bool
    if cleaned.jitter:
        pixels = cleaned.planes[0]
        polarity = "light" if is_mask and polarity == "auto" else polarity
    cover = cover_of(pixels, polarity)
    picture = as_bytes(pixels)
    if cleaned.two_tone or (
        not _is_dim_lattice(picture, cover) and is_silhouette(picture, tones(pixels, polarity), cover)
    ):
        return _silhouette(pixels, cover, is_mask, polarity)
    detail = np.subtract(*(blurred(picture.astype(np.float32), each) for each in (1.5, 3.0)))[6:-6, 6:-6]
    if detail.size and np.quantile(np.abs(detail), 0.995) < NOISY * cleaned.noise:
        raise PictureError("it has no edges that stand out from its noise, and no shape to teach")
    region = _region_on_plain_ground(picture, cleaned.noise)
    if region is None or _is_scenery(region):
        return Figure("patch", np.full(cover.shape, 255, np.uint8), 1, border_of(cover.shape))
    return Figure("part", 255 * region, 1, border_of(cover.shape))


def _silhouette(pixels: NDArray[Any], cover: NDArray[np.uint8], is_mask: bool, polarity: Polarity) -> Figure:
    tone, border = 0 if is_mask else tone_of(as_bytes(pixels), cover), border_of(cover.shape)
    if tone > 0 and polarity == "auto" and np.mean(cover[border] > 127) > 0.5:  # paper about a shape in a corner
        cover, tone = cover_of(pixels, "dark"), -1
    is_cut = _is_cut(cover)
    return Figure("silhouette", denoise(cover, dusts=not is_cut), tone, border if is_cut else None)


def tone_of(picture: NDArray[np.uint8], ink: NDArray[np.uint8]) -> int:
    """1 if the ink is lighter than the ground, and -1 if it is darker."""
    inked = (ink > 127).view(np.uint8)
    lighter = np.subtract(cv2.mean(picture, inked), cv2.mean(picture, 1 - inked))
    return 1 if lighter @ (1, 6, 1, 0) > 0 else -1


def is_silhouette(picture: NDArray[np.uint8], tone: NDArray[Any], cover: NDArray[np.uint8]) -> bool:
    """Whether ``cover`` has all of a picture's edges, with an even ``tone`` on either side of them."""
    inked, solid = (cover > 64).view(np.uint8), (cover > 127).view(np.uint8)
    ground = cv2.dilate(inked, SQUARE, iterations=2) == 0
    inside = cv2.erode(solid, SQUARE, iterations=2) > 0
    edgels = build_pyramid(clean(picture), levels=1, indexed=0).edgels
    if not len(edgels) or not solid.any() or ground.mean() + inside.mean() < 0.1 or not ground.any():
        return False
    smooth = blurred(tone.astype(np.float32), 1.0)
    contrast = float(np.quantile(tone[solid > 0], 0.75) - np.median(smooth[ground]))
    clear = (cv2.erode(side.view(np.uint8), SQUARE) > 0 for side in (ground, inside))  # of a soft edge too
    if any(side.any() and smooth[side].std() > FLAT * contrast for side in clear):
        return False
    places = edgels["place"][edgels["strength"] > NOTABLE * np.quantile(edgels["strength"], 0.95)]
    off = (ground | inside)[np.rint(places.imag).astype(int), np.rint(places.real).astype(int)]
    return bool(off.mean() < OFF_OUTLINE)


def denoise(cover: NDArray[np.uint8], *, dusts: bool) -> NDArray[np.uint8]:
    """The ink, without dust if it ``dusts``. Away from its edge, whatever is not plain ink or ground is noise."""
    kept = (cover > 80).view(np.uint8)
    kept = without_dust(kept) if dusts else kept
    solid = cv2.erode(kept & (cover > 127), SQUARE, iterations=2)
    return np.asarray(cv2.max(255 * solid, cover * cv2.dilate(kept, SQUARE, iterations=2)))


def without_dust(pieces: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A mask without the small pieces that lie apart from the large ones."""
    if len(cv2.findContours(pieces, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]) <= 1:
        return pieces
    _, numbers, boxes, centres = cv2.connectedComponentsWithStats(pieces)
    lengths = boxes[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(1)
    lengths[0] = 0  # the ground
    large = lengths > 4 * DUST * lengths.max()
    hull = cv2.convexHull(cv2.findNonZero(large.view(np.uint8)[numbers]))
    across = max(cv2.boundingRect(hull)[2:])
    for n in np.flatnonzero(~large & (lengths > 0)):
        large[n] = -cv2.pointPolygonTest(hull, centres[n].tolist(), True) < 2 * DUST * across
    return np.asarray(large.view(np.uint8)[numbers])


def _is_cut(cover: NDArray[np.uint8]) -> bool:
    """Whether the ink runs on beyond the border. One piece that reaches all four sides was just cropped tightly."""
    inked = (cover > 127).view(np.uint8)
    if not (inked[0].any() or inked[-1].any() or inked[:, 0].any() or inked[:, -1].any()):
        return False
    sizes = cv2.connectedComponentsWithStats(inked)[2][1:, [cv2.CC_STAT_HEIGHT, cv2.CC_STAT_WIDTH]]
    reaches = (sizes >= np.multiply(cover.shape, 1 - TIGHT)).all(1).any()
    return bool(not reaches and without_dust(inked)[border_of(cover.shape)].any())


def _is_dim_lattice(picture: NDArray[np.uint8], cover: NDArray[np.uint8]) -> bool:
    """Whether thin things, such as twigs, run out of a dim picture. Blur merges their edges, but keeps their tones."""
    inked = (cover > 127).view(np.uint8)
    return bool(picture.max() < DIM and 4 * cv2.erode(inked, SQUARE).sum() < inked.sum() and _is_cut(cover))


def _is_scenery(region: NDArray[np.uint8]) -> bool:
    """Whether a region has no main piece, or that is cut by the border and does not merely graze it."""
    _, numbers, boxes, _ = cv2.connectedComponentsWithStats(region)
    largest = 1 + boxes[1:, cv2.CC_STAT_AREA].argmax()
    if boxes[largest, cv2.CC_STAT_AREA] < MAIN * np.count_nonzero(region):
        return True
    piece, length = numbers == largest, boxes[largest, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max()
    return bool(piece[border_of(piece.shape)].sum() > DUST * length) and _is_cut(255 * piece.view(np.uint8))


def _region_on_plain_ground(picture: NDArray[np.uint8], noise: float) -> NDArray[np.uint8] | None:
    """Where the picture differs from a plane of colour through its border, if most of the border lies on one.

    Soft shadows are left out.
    """
    smooth = np.atleast_3d(blurred(picture.astype(np.float32), 1.0))
    rows, columns = np.nonzero(border_of(smooth.shape))
    terms, colours = np.column_stack([np.ones(len(rows)), rows, columns]), smooth[rows, columns]
    misfit = np.abs(colours - np.median(colours, axis=0)).max(1)
    for _ in range(2):
        typical = misfit <= np.quantile(misfit, SURROUNDS)
        plane = np.linalg.lstsq(terms[typical], colours[typical])[0].astype(np.float32)
        misfit = np.abs(colours - terms @ plane).max(1)
    y, x = np.ogrid[: len(smooth), : smooth.shape[1]]
    apart = np.abs(smooth - plane[0] - y[..., None] * plane[1] - x[..., None] * plane[2]).max(2)
    contrast = float(np.quantile(apart, 0.995))
    if np.quantile(misfit, SURROUNDS) > PLAIN * contrast:
        return None
    region = _closed(apart > max(1.8 * PLAIN * contrast, 2 * noise))
    if not region.any() or region[rows, columns].mean() >= 1 - SURROUNDS:
        return None
    return _closed(without_shadow(levels(picture), region.view(bool)) > 0.5)


def _closed(region: Mask) -> NDArray[np.uint8]:
    """A region without dust, and without the narrow gaps where a part passes through the ground's tone."""
    side = 2 * math.ceil(0.01 * max(region.shape)) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    return without_dust(np.asarray(cv2.morphologyEx(region.view(np.uint8), cv2.MORPH_CLOSE, disc)))
