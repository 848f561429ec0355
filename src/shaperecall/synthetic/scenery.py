"""Busy grounds and painted parts, for colour photographs. Pictures are float32 RGB."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from shaperecall.synthetic.coverage import Cover, rim, smooth_noise

Colours = NDArray[np.float32]

# A part differs from the ground by this many grey levels along this share of its outline, if a colour can be found.
_CONTRAST, _CLEAR, _TRIES = 30, 0.8, 30


def _colour(rng: Generator) -> Colours:
    return np.clip(rng.uniform(10, 245) + rng.normal(0, 22, 3), 0, 255).astype(np.float32)


def busy_ground(size: tuple[int, int], contrast: float, rng: Generator) -> Colours:
    """Overlapping leaves and rods of all sizes, with patches of texture.

    This is the dead leaves model of natural pictures: A. B. Lee, D. Mumford and J. Huang, IJCV 41(1), 2001.
    """
    base, turns = _colour(rng), np.linspace(0, 2 * np.pi, 48, endpoint=False)
    leaves, orders = np.full((*size, 3), base, np.uint8), np.arange(2, 8)[:, None]
    for radius in np.sort(4 / rng.uniform(0.02, 1, size[0] * size[1] // 1200))[::-1]:
        waves = rng.normal(0, 0.5, orders.shape) / orders * np.cos(orders * turns + rng.uniform(0, 7, orders.shape))
        leaf = np.exp(waves.sum(0)) * (np.cos(turns) / (flat := rng.uniform(0.3, 1)) + 1j * flat * np.sin(turns))
        leaf = leaf[:: rng.choice([1, 1, 7])] * radius * np.exp(2j * np.pi * rng.random())
        corners = np.column_stack([leaf.real, leaf.imag]) + rng.uniform(0, size[::-1])
        colour = base + rng.uniform(0.2, 1) * (_colour(rng) - base)
        cv2.fillPoly(leaves, [np.rint(16 * corners).astype(np.int32)], colour.tolist(), cv2.LINE_AA, 4)
    texture = sum(
        smooth_noise(size, grain, rng) * np.clip(smooth_noise(size, 120, rng), 0, 1) for grain in (2.5, 5, 12, 30)
    )
    return np.asarray(base + contrast * (leaves - base + 20 * np.atleast_3d(texture)), np.float32)


def paint(ground: Colours, cover: Cover, glare: float, rng: Generator) -> None:
    """Lay a part of one colour, with two highlights, on a ground of its size."""
    behind = ground[rim(cover > 0.5)]
    colour = _colour(rng)
    for _ in range(_TRIES):
        if np.mean(np.abs(behind - colour).mean(1) > _CONTRAST) >= _CLEAR:
            break
        colour = _colour(rng)
    shine = np.zeros(cover.shape, np.float32)
    for y, x in rng.choice(np.argwhere(cover >= cover.max() / 2), 2).tolist():
        cv2.ellipse(shine, (x, y), (1 + len(cover) // 9, 1 + len(cover) // 25), 30, 0, 360, (glare,), -1)
    shine = np.asarray(cv2.GaussianBlur(shine, (0, 0), 2), np.float32)
    ground += cover[..., None] * (colour + shine[..., None] * (255 - colour) - ground)
