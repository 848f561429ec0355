"""Many parts in one picture: on a tray, or in colour on a busy ground."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.random import default_rng
from numpy.typing import NDArray

from shaperecall.errors import ShapeRecallError
from shaperecall.geometry.pose import Pose
from shaperecall.pictures.raster import SQUARE
from shaperecall.pictures.read import Picture
from shaperecall.synthetic.camera import expose
from shaperecall.synthetic.coverage import Cover, Seed, blank, rim
from shaperecall.synthetic.placing import Slices, Stencil, Truth, deal, random_scale
from shaperecall.synthetic.scenery import busy_ground, paint

_TRIES = 100  # to find room for one more part


def scene(
    shapes: Mapping[Any, Picture],
    size: tuple[int, int] = (480, 640),
    *,
    count: int = 10,
    scale_range: tuple[float, float] = (0.6, 1.1),
    visible: float = 0.7,
    mirror: bool = False,
    rng: Seed = None,
) -> tuple[Cover, list[Truth]]:
    """Parts tipped onto a tray, where they touch, overlap and cross the border; and where each one lies.

    Parameters
    ----------
    shapes : mapping from label to picture
    size : (height, width)
        Of the picture, in pixels.
    count : int
        How many parts, with each shape as often as any other. It is an error if they do not fit.
    scale_range : (float, float)
        Their sizes, relative to their pictures.
    visible : float
        The share of its outline that each part keeps in view. 1 keeps them whole and apart.
    mirror : bool
        Whether half of them are mirrored.
    rng : int or Generator, optional
        A seed, or the generator to draw from.

    Returns
    -------
    cover : float32 array of shape (height, width)
        From 0 for ground to 1 for ink.
    truths : list of Truth
    """
    rng = default_rng(rng)
    cover = blank(size)
    owners = np.full(size, -1, np.int32)  # whose outline is in view at each pixel
    spare = np.zeros(count)  # how many more pixels of its outline each part may lose
    truths: list[Truth] = []
    for index, (label, stencil) in enumerate(deal(shapes, count, rng)):
        for _ in range(_TRIES):
            scale = random_scale(scale_range, rng)
            pose = stencil.pose(rng.uniform(0, size[1] - 1), rng.uniform(0, size[0] - 1), scale, mirror, rng)
            window, drawn, outline, length = _outlined(stencil, pose, size)
            covered = cv2.dilate((drawn > 0).view(np.uint8), SQUARE) > 0
            lost = np.bincount(owners[window][covered] + 1, minlength=count + 1)[1:]
            outline &= cover[window] == 0
            if outline.sum() >= visible * length and (lost <= spare).all():
                break
        else:
            raise ShapeRecallError(f"only {index} of {count} shapes fit; ask for fewer, smaller or less visible ones")
        spare -= lost
        spare[index] = outline.sum() - visible * length
        owners[window][covered] = -1
        owners[window][outline] = index
        cover[window] = np.maximum(cover[window], drawn)
        truths.append(Truth(label, pose, stencil.radius * scale))
    return cover, truths


def colour_scene(
    shapes: Mapping[Any, Picture],
    size: tuple[int, int] = (480, 640),
    *,
    count: int = 6,
    scale_range: tuple[float, float] = (0.6, 1.1),
    busy: float = 1.0,
    glare: float = 0.6,
    noise: float = 3.0,
    rng: Seed = None,
) -> tuple[NDArray[np.uint8], list[Truth]]:
    """A colour photograph of light and dark parts that lie apart on a busy ground, with shading, a shadow and glare.

    Parameters
    ----------
    shapes : mapping from label to picture
    size : (height, width)
        In pixels.
    count : int
        How many parts. It is an error if they do not fit.
    scale_range : (float, float)
        Their sizes, relative to their pictures.
    busy, glare : float
        From 0 to 1: the contrast of the ground's pattern, and the brightness of the highlights on the parts.
    noise : float
        Of the sensor: a standard deviation in grey levels.
    rng : int or Generator, optional
        A seed, or the generator to draw from.

    Returns
    -------
    picture : uint8 array of shape (height, width, 3)
    truths : list of Truth
    """
    rng = default_rng(rng)
    _, truths = scene(shapes, size, count=count, scale_range=scale_range, visible=1, rng=rng)
    picture = busy_ground(size, busy, rng)
    for truth in truths:
        window, cover = Stencil(shapes[truth.label]).drawn(truth.pose, size)
        paint(picture[window], cover, glare, rng)
    return expose(picture, noise, rng), truths


def _outlined(stencil: Stencil, pose: Pose, size: tuple[int, int]) -> tuple[Slices, Cover, NDArray[np.bool_], int]:
    """A shape's window, with the coverage and outline in it; and the length of its outline, beyond the border too."""
    margin = math.ceil(stencil.radius * pose.scale) + 2
    moved = replace(pose, x=pose.x + margin, y=pose.y + margin)
    padded, drawn = stencil.drawn(moved, (size[0] + 2 * margin, size[1] + 2 * margin))
    outline = rim(drawn >= drawn.max() / 2)
    top, left = (span.start - margin for span in padded)
    inside = (slice(max(0, -top), size[0] - top), slice(max(0, -left), size[1] - left))
    window = (slice(max(0, top), top + len(drawn)), slice(max(0, left), left + drawn.shape[1]))
    return window, drawn[inside], outline[inside], int(outline.sum())
