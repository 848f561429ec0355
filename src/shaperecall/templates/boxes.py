"""The symbol in a rough box on a drawing, without the wires, walls and text that run out of the box."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.edges.noise import as_bytes
from shaperecall.errors import PictureError
from shaperecall.pictures.raster import SQUARE, border_of, components, touching
from shaperecall.pictures.tones import Polarity
from shaperecall.templates.figure import Figure, Mask, figure_of, tone_of

Box = tuple[int, int, int, int]

# The surroundings reach this share of the box's length beyond it, and at least this many pixels.
MARGIN, LEAST_MARGIN = 0.5, 12
# On a drawing, this share of the surroundings is paper, within this share of the contrast.
PAPER, PAPER_TONE = 0.45, 0.06
# Beside its ink, a drawing has less than this share of other tones.
SHADED = 0.04
# A pixel with this much cover is inked.
INKED = 90
# The middle of a box begins at this share of its deepest ink's distance from the rim.
MIDDLE = 0.6
# A line runs out of the box if it goes on straight for this share of the margin. This many directions are tried.
RUNS_ON, DIRECTIONS = 0.7, 720


def figure_in_box(pixels: NDArray[Any], box: Box, polarity: Polarity, *, whole: bool = False) -> Figure:
    """What a box shows, in the light of what lies around it. With ``whole``, none of its ink is left out."""
    x0, y0, x1, y1 = box
    margin = max(LEAST_MARGIN, math.ceil(MARGIN * max(x1 - x0, y1 - y0)))
    left, top = max(x0 - margin, 0), max(y0 - margin, 0)
    context = as_bytes(np.ascontiguousarray(pixels[top : y1 + margin, left : x1 + margin]))
    inner = np.s_[y0 - top : y1 - top, x0 - left : x1 - left]
    cover = _cover(context, inner, "light" if pixels.dtype == bool and polarity == "auto" else polarity)
    if cover is None:
        return figure_of(np.ascontiguousarray(pixels[y0:y1, x0:x1]), polarity)
    inside = np.zeros(cover.shape, bool)
    inside[inner] = True
    stubs = hidden = np.zeros(cover.shape, bool)
    if not whole:
        crossing, entering = _lines(cover, inside, RUNS_ON * margin)
        stubs, removed = _joined(_free_stretches(cover, entering), ~inside), _free_stretches(cover, crossing)
        uncrossed = np.where(removed, np.uint8(0), cover)
        cover = _without_neighbours(uncrossed, inside, stubs)
        if not (cover[inner] > INKED).any():  # every stroke runs on into a neighbour, as stacked capacitors' do
            cover, stubs = uncrossed, np.zeros_like(stubs)
        hidden = _grown(_grown(crossing) | removed) & _grown(cover > INKED)  # where a line hid the symbol's own edge
    ink = np.ascontiguousarray(cover[inner])
    if not (ink > INKED).any():
        raise PictureError("the box holds nothing but lines that run through it; draw it about one symbol")
    runs_out = _grown(_joined((cover > INKED) & ~inside, _beyond(inside)))[inner] & border_of(ink.shape)
    leads = runs_out | (stubs[inner] & (ink > 0))
    tone = 0 if pixels.dtype == bool else tone_of(np.ascontiguousarray(context[inner]), ink)
    return Figure(
        "silhouette", ink, tone, leads if leads.any() else None, hidden[inner].copy() if hidden.any() else None
    )


def _cover(context: NDArray[np.uint8], inner: tuple[slice, slice], polarity: Polarity) -> NDArray[np.uint8] | None:
    """How far each pixel is from the paper's colour, if the surroundings have paper and the box has flat ink."""
    colours = np.atleast_3d(context).astype(np.float32)
    outside = np.ones(context.shape[:2], bool)
    outside[inner] = False
    around = colours[outside if outside.any() else border_of(outside.shape)]
    paper = np.quantile(around, {"auto": 0.5, "dark": 0.75, "light": 0.25}[polarity], axis=0)
    apart = np.abs(colours - paper).max(2)
    peak = float(apart[inner].max())
    if peak == 0:
        raise PictureError("the box is blank, with no shape to teach")
    contrast = float(np.quantile(apart[inner][apart[inner] > peak / 2], 0.6))
    if np.mean(np.abs(around - paper).max(1) < 2 * PAPER_TONE * contrast) < PAPER:
        return None
    cover = np.clip((apart / contrast - PAPER_TONE) / (1 - 2 * PAPER_TONE), 0, 1)
    shaded = cv2.erode(((cover > 0.1) & (cover < 0.75)).view(np.uint8), SQUARE)[inner]
    return None if shaded.sum() > SHADED * (cover[inner] > 0.1).sum() else np.rint(255 * cover).astype(np.uint8)


def _lines(cover: NDArray[np.uint8], inside: Mask, far: float) -> tuple[Mask, Mask]:
    """The straight lines that cross the whole box, and those that enter it and lead to the symbol."""
    inked = np.pad(cover > INKED, 1)
    faintly = np.pad(cover > INKED / 4, 1)  # a slanted hairline is shared between pixels
    rim = _grown(inside) & ~inside & (cover > INKED)
    turns = np.exp(2j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)

    def along(mask: NDArray[Any], places: NDArray[np.complex128]) -> NDArray[Any]:
        rows, columns = np.rint(places.imag).astype(int) + 1, np.rint(places.real).astype(int) + 1
        return np.asarray(mask[rows.clip(0, len(mask) - 1), columns.clip(0, mask.shape[1] - 1)])

    within, tones = np.pad(inside, 1), np.pad(cover, 1)
    thick = cv2.dilate(cv2.erode(inked.view(np.uint8), SQUARE, iterations=max(3, round(far / 4))), SQUARE, iterations=4)
    crossing, stubs = np.zeros(cover.shape, np.uint8), np.zeros(cover.shape, np.uint8)
    steps = np.arange(max(cover.shape) * 3 // 2)
    for y, x in np.argwhere(rim & (thick[1:-1, 1:-1] == 0)):
        rays = complex(x, y) + np.outer(turns, steps[: math.ceil(far)])
        outward = along(faintly, rays).all(1) & ~along(within, rays).any(1) & along(within, x + 1j * y - 3 * turns)
        if not outward.any():
            continue
        back = complex(x, y) - np.outer(turns[outward], steps)
        reaches = np.argmin(along(faintly, back), axis=1)
        way = int(np.argmax(reaches + along(tones, rays[outward]).sum(1) / 255))
        path = back[way, : reaches[way]]
        entered = np.flatnonzero(along(within, path))
        crosses = len(entered) > 0 and len(path) - entered[-1] > far / 2
        ends = [(round(end.real), round(end.imag)) for end in (rays[outward][way, -1], path[-1])]
        cv2.line(crossing if crosses else stubs, ends[0], ends[1], (1,))
    return crossing.view(bool), (stubs > crossing)


def _grown(mask: Mask) -> Mask:
    return np.asarray(cv2.dilate(mask.view(np.uint8), SQUARE) > 0)


def _beyond(inside: Mask) -> Mask:
    """Well outside the box. Ink that ends sooner is the symbol's own, and the box was a little tight."""
    return ~_grown(_grown(inside))


def _joined(mask: Mask, seeds: Mask) -> Mask:
    """The pieces of a mask that touch some seeds."""
    return touching(components(mask), seeds)


def _free_stretches(cover: NDArray[np.uint8], lines: Mask) -> Mask:
    """Some lines with their soft edges, but for where other ink lies against them."""
    band = cv2.dilate(lines.view(np.uint8), SQUARE)
    width = 2 * float(cv2.distanceTransform(band, cv2.DIST_L2, 3).max())
    others = ((cover > INKED) & (band == 0)).view(np.uint8)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * math.ceil(width) + 1,) * 2)
    kept = np.maximum(cv2.morphologyEx(others, cv2.MORPH_CLOSE, disc), cv2.dilate(others, SQUARE))
    return np.asarray((band > 0) & (kept == 0))


def _reconstructed(cover: NDArray[np.uint8], seeds: Mask) -> NDArray[np.uint8]:
    """For each pixel, the faintest cover on its best path from a seed: reconstruction by dilation, in steps of 32."""
    reached = np.zeros_like(cover)
    for tone in range(31, 255, 32):
        reached[_joined(cover > tone, seeds)] = tone
    return reached


def _without_neighbours(cover: NDArray[np.uint8], inside: Mask, stubs: Mask) -> NDArray[np.uint8]:
    """Leave out ink that is more firmly joined to the outside of the box than to its middle, as clipped text is."""
    own = np.where(stubs, np.uint8(0), cover)
    depth = np.asarray(cv2.distanceTransform(np.pad(inside, 1).view(np.uint8), cv2.DIST_C, 3))[1:-1, 1:-1]
    inked = own > INKED
    # In a long box, text at one end is as deep as the symbol is from the sides, so depth counts as a share of each.
    down, across = (
        np.minimum(lines.cumsum(), lines[::-1].cumsum()[::-1]) / lines.sum() for lines in (inside.max(1), inside.max(0))
    )
    central = np.minimum.outer(down, across)
    to_middle = _reconstructed(own, inked & (central >= MIDDLE * central[inked].max(initial=0)) & inside)
    foreign = _reconstructed(own, _beyond(inside)) > to_middle
    kept = inked & ~foreign
    kept = _joined(kept, depth > 2) if (depth[kept] > 2).any() else kept  # not the crumbs along the rim
    wanted = _joined(_grown(kept) | stubs, kept)
    return np.where(wanted & ~(foreign & ~_grown(kept)) & ~(foreign & inked), cover, np.uint8(0))
