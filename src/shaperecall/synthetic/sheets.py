"""Drawings of symbols and wires."""

import math
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from numpy.random import default_rng

from shaperecall.errors import ShapeRecallError
from shaperecall.pictures.read import Picture
from shaperecall.synthetic.coverage import Cover, Seed, blank
from shaperecall.synthetic.placing import Truth, deal, random_scale


def sheet(
    symbols: Mapping[Any, Picture],
    size: tuple[int, int] = (1200, 1600),
    *,
    count: int = 24,
    scale_range: tuple[float, float] = (0.6, 1.0),
    rng: Seed = None,
) -> tuple[Cover, list[Truth]]:
    """A drawing: rows of symbols at any angle, joined by wires and crossed by others; and where each symbol lies.

    Parameters
    ----------
    symbols : mapping from label to picture
    size : (height, width)
        Of the picture, in pixels.
    count : int
        How many symbols, with each as often as any other. It is an error if they do not fit.
    scale_range : (float, float)
        Their sizes, relative to their pictures.
    rng : int or Generator, optional
        A seed, or the generator to draw from.

    Returns
    -------
    cover : float32 array of shape (height, width)
        From 0 for ground to 1 for ink.
    truths : list of Truth
    """
    rng = default_rng(rng)
    cover, dealt = blank(size), deal(symbols, count, rng)
    columns = max(1, round(math.sqrt(count * size[1] / size[0])))
    cell = np.array([size[1] / columns, size[0] / max(1, math.ceil(count / columns))])
    wires = np.zeros(size, np.uint8)
    thickness = max(1, round(2 * scale_range[0]))
    truths: list[Truth] = []
    loose_end = np.zeros(2)
    for index, (label, stencil) in enumerate(dealt):
        scale = random_scale(scale_range, rng)
        play = cell / 2 - stencil.radius * scale - 2
        if play.min() < 0:
            raise ShapeRecallError(f"{count} symbols do not fit on the sheet; ask for fewer or smaller ones")
        row, column = divmod(index, columns)
        x, y = cell * (column + 0.5, row + 0.5) + rng.uniform(-play, play)
        pose = stencil.pose(x, y, scale, False, rng)
        window, drawn = stencil.drawn(pose, size)
        cover[window] = drawn
        truths.append(Truth(label, pose, stencil.radius * scale))

        # A wire leaves each symbol's rightmost point for the next one's leftmost, bending between their cells.
        points = np.argwhere((drawn >= drawn.max() / 2).T) + np.array([window[1].start, window[0].start])
        bend = cell[0] * column
        start = loose_end if column else (0, points[0, 1])
        paths = [[start, (bend, start[1]), (bend, points[0, 1]), points[0]]]
        loose_end = points[-1]
        if index % 3 == 0:
            across = x + rng.uniform(-0.5, 0.5) * stencil.radius * scale
            paths.append([(across, cell[1] * row), (across, cell[1] * (row + 1))])
        cv2.polylines(wires, [np.array(path).astype(np.int32) for path in paths], False, (1,), thickness)
    return np.maximum(cover, wires, out=cover), truths
