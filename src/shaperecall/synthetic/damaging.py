"""Kinds of damage. Each takes coverage from 0 to 1, a strength and a random generator, and returns new coverage."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator, default_rng
from numpy.typing import NDArray

from shaperecall.errors import ShapeRecallError
from shaperecall.synthetic.coverage import Cover, Seed, as_cover, rim, smooth_noise

_MOST_SCRATCHES = 20
_MOST_BLOBS = 200  # ends the search for a share of the area that blobs cannot reach


def damage(cover: NDArray[Any], kind: str, strength: float, *, rng: Seed = None) -> Cover:
    """Damage a mask or coverage. Call it again on the result to mix kinds.

    Parameters
    ----------
    cover : array of shape (height, width)
        A mask, or coverage from 0 to 1. It is not changed.
    kind : str
        A key of `DAMAGE`: flipped, speckle, blotches, scan_lines, sparse, cut, bites, clutter, scratches, swollen,
        thinned or ragged.
    strength : float
        From 0 to 1: mostly the share of the pixels, or of the shape's area, that changes. 0.1 is mild, 0.4 severe.
    rng : int or Generator, optional
        A seed, or the generator to draw from.

    Returns
    -------
    cover : float32 array of shape (height, width)
        From 0 for ground to 1 for ink.
    """
    if kind not in DAMAGE:
        raise ShapeRecallError(f"expected one of the kinds of damage {', '.join(DAMAGE)}, but got {kind!r}")
    if not 0 <= strength <= 1:
        raise ShapeRecallError(f"expected a strength from 0 to 1, but got {strength}")
    whole = as_cover(cover)
    if strength == 0:
        return whole
    return np.clip(DAMAGE[kind](whole, strength, default_rng(rng)), 0, 1).astype(np.float32, copy=False)


def _flipped(cover: Cover, strength: float, rng: Generator) -> Cover:
    """That share of all pixels is inverted; at 0.5 nothing is left."""
    return np.where(rng.random(cover.shape, np.float32) < strength, 1 - cover, cover)


def _speckle(cover: Cover, strength: float, rng: Generator) -> Cover:
    """Grey noise, whose standard deviation is twice that share of the contrast."""
    return cover + 2 * strength * rng.standard_normal(cover.shape, np.float32)


def _blotches(cover: Cover, strength: float, rng: Generator) -> Cover:
    """That share of the picture lies under small patches, half of them ink and half ground."""
    field = smooth_noise(cover.shape, _radius(cover) / 12, rng)
    low, high = np.quantile(field, [strength / 2, 1 - strength / 2])
    return np.where(field < low, 0, np.where(field > high, 1, cover))


def _scan_lines(cover: Cover, strength: float, rng: Generator) -> Cover:
    """That share of the rows is lost."""
    return cover * (rng.permutation(len(cover)) >= strength * len(cover))[:, None]


def _sparse(cover: Cover, strength: float, rng: Generator) -> Cover:
    """That share of the ink's pixels is lost."""
    return cover * (rng.random(cover.shape, np.float32) >= strength)


def _cut(cover: Cover, strength: float, rng: Generator) -> Cover:
    """That share of the shape is cut off along a straight line."""
    direction = rng.uniform(0, 2 * np.pi)
    y, x = np.ogrid[: cover.shape[0], : cover.shape[1]]
    depth = x * float(np.cos(direction)) + y * float(np.sin(direction))
    edge = float(np.quantile(depth[_body(cover)], 1 - strength))
    return cover * np.clip(edge - depth + 0.5, 0, 1).astype(np.float32)


def _bites(cover: Cover, strength: float, rng: Generator) -> Cover:
    """About that share of the shape is bitten out of its edge."""
    return np.minimum(cover, 1 - _blobs(cover, cover, strength, rng))


def _clutter(cover: Cover, strength: float, rng: Generator) -> Cover:
    """Blobs touch the shape, and add about that share to its area."""
    return np.maximum(cover, _blobs(cover, 1 - cover, strength, rng))


def _scratches(cover: Cover, strength: float, rng: Generator) -> Cover:
    """Lines cross the shape, in turn ink and ground: one for each 0.05."""
    scratched, radius = np.rint(cover * 255).astype(np.uint8), _radius(cover)
    body = np.argwhere(_body(cover))[:, ::-1]
    for n in range(int(np.ceil(strength * _MOST_SCRATCHES))):
        direction = rng.uniform(0, np.pi)
        reach = 3 * radius * np.array([np.cos(direction), np.sin(direction)])
        ends = np.rint(rng.choice(body) + np.outer([-1, 1], reach)).astype(np.int32)
        cv2.polylines(scratched, [ends], False, (255 * (1 - n % 2),), max(1, round(radius / 25)), cv2.LINE_AA)
    return scratched / np.float32(255)


def _swollen(cover: Cover, strength: float, rng: Generator) -> Cover:
    """Every edge moves outwards, so far that the area grows by about that share."""
    return _edges_moved(cover, strength)


def _thinned(cover: Cover, strength: float, rng: Generator) -> Cover:
    """Every edge moves inwards, so far that the area shrinks by about that share."""
    return _edges_moved(cover, -strength)


def _ragged(cover: Cover, strength: float, rng: Generator) -> Cover:
    """Edges wander in and out, typically as far as they move when swollen."""
    return _edges_moved(cover, strength * np.clip(smooth_noise(cover.shape, _radius(cover) / 12, rng), -2, 2))


DAMAGE: dict[str, Callable[[Cover, float, Generator], Cover]] = {
    "flipped": _flipped,
    "speckle": _speckle,
    "blotches": _blotches,
    "scan_lines": _scan_lines,
    "sparse": _sparse,
    "cut": _cut,
    "bites": _bites,
    "clutter": _clutter,
    "scratches": _scratches,
    "swollen": _swollen,
    "thinned": _thinned,
    "ragged": _ragged,
}


def _body(cover: Cover) -> NDArray[np.bool_]:
    """Never empty, however faint the ink."""
    return cover >= float(cover.max()) / 2


def _radius(cover: Cover) -> float:
    """That of a disc whose ink is as widely spread."""
    return max(1.0, float(np.sqrt(2 * np.argwhere(_body(cover)).var(axis=0).sum())))


def _blobs(cover: Cover, counted: Cover, share: float, rng: Generator) -> Cover:
    """Ellipses on the shape's edge, until they hide as much of ``counted`` as that share of the shape."""
    edge, area = np.argwhere(rim(_body(cover)))[:, ::-1], float(cover.sum())
    size = max(1.0, np.sqrt(share * area / 2 / np.pi))  # half of each counts, so about four of them do it
    blobs = np.zeros(cover.shape, np.uint8)
    for _ in range(_MOST_BLOBS):
        stretch = rng.uniform(1, 1.5)
        outline = (rng.choice(edge).tolist(), (2 * size * stretch, 2 * size / stretch), rng.uniform(0, 180))
        cv2.ellipse(blobs, outline, (255,), cv2.FILLED, cv2.LINE_AA)
        if np.vdot(blobs, counted) >= 0.9 * 255 * share * area:  # a little early, as the last one overshoots
            break
    return blobs / np.float32(255)


def _edges_moved(cover: Cover, share: float | Cover) -> Cover:
    """Move the edges outwards by a share of area / perimeter, which is half the width of a stroke."""
    body = _body(cover)
    inside, outside = (
        cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) for mask in (body, ~body)
    )
    depth = np.where(body, inside - 1, 1 - outside) + cover - 0.5
    perimeter = np.hypot(*np.gradient(np.pad(cover, 1))).sum()
    return np.asarray(np.clip(depth + share * cover.sum() / max(perimeter, 1) + 0.5, 0, 1), np.float32)
