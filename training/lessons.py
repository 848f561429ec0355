"""Seeded pictures to learn from: many shapes, sizes and kinds of damage, with strangers and busy ground among them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.cases import Shapes
from shaperecall import ShapeRecallError, synthetic
from shaperecall.synthetic import Truth

# The most of each kind of damage. A picture gets up to one of each group.
LOST = {"cut": 0.4, "bites": 0.25}
ADDED = {"clutter": 0.45}
MARKED = {"scratches": 0.3, "scan_lines": 0.25, "blotches": 0.15, "swollen": 0.2, "thinned": 0.15, "ragged": 0.15}
NOISE = {"flipped": 0.2, "speckle": 0.3, "sparse": 0.5}


class Lesson(NamedTuple):
    """A picture and every shape in it, taught or not. A ``lone`` one is for `recognize`, and the rest for `find`."""

    picture: np.ndarray
    truths: list[Truth]
    lone: bool


def lessons(shapes: Shapes, taught: list[str], rng: Generator) -> Iterator[Lesson]:
    radii = {label: _radius(shape) for label, shape in shapes.items()}
    for label in rng.choice(list(shapes), 6 * len(shapes)):
        yield _lone(str(label), shapes[label], radii[label], 0.5 if label in taught else 0.1, rng)
    for _ in range(8):
        with suppress(ShapeRecallError):  # they did not fit
            yield _crowd(shapes, float(np.median(list(radii.values()))), rng)
    for _ in range(2):
        yield Lesson(_shown(_busy(rng), 0.1 * rng.random() * (rng.random() < 0.3), rng), [], lone=False)


def _lone(label: str, shape: np.ndarray, own_radius: float, often: float, rng: Generator) -> Lesson:
    side = int(rng.choice([48, 80, 128, 256, 512], p=[0.07, 0.1, 0.7, 0.1, 0.03]))
    scales = (0.23 * side / own_radius, 0.46 * side / own_radius)
    pose = synthetic.random_pose(shape, (side, side), scale_range=scales, rng=rng)
    if rng.random() < often / 6:  # across the border
        pose = replace(pose, x=rng.uniform(0.1, 0.8) * own_radius * pose.scale)
    cover = synthetic.place(shape, pose, (side, side))
    if rng.random() < often:
        cover = np.maximum(cover, _blobs(cover.shape, side / 5, rng.uniform(1.6, 2.6), rng))
    for group, chance in ((LOST, often), (ADDED, often), (MARKED, often / 2), (NOISE, 0.55)):
        if rng.random() < chance:
            kind = "flipped" if group is NOISE and rng.random() < 0.6 else rng.choice(list(group))
            cover = synthetic.damage(cover, kind, group[kind] * rng.uniform(0.3, 1), rng=rng)
    return Lesson(_shown(cover, 0, rng), [Truth(label, pose, own_radius * pose.scale)], lone=rng.random() < 0.85)


def _crowd(shapes: Shapes, own_radius: float, rng: Generator) -> Lesson:
    """A tray or a wired sheet, now and then with walls, hatching, or strokes of another width than was taught."""
    radius = int(rng.choice([14, 25, 40, 40, 40, 70, 70, 110]))
    size, scales = (11 * radius, 15 * radius), (radius / own_radius, 2.2 * radius / own_radius)
    if rng.random() < 0.5:
        cover, truths = synthetic.scene(shapes, size, count=12, scale_range=scales, visible=0.55, rng=rng)
    else:
        cover, truths = synthetic.sheet(shapes, size, count=6, scale_range=scales, rng=rng)
        for truth in truths:
            symbol = synthetic.place(shapes[truth.label], truth.pose, size)
            corners = cv2.boxPoints(cv2.minAreaRect(cv2.findNonZero((symbol > symbol.max() / 2).view(np.uint8))))
            for side in rng.permutation(4)[: rng.integers(4)]:
                _add_wall(cover, np.roll(corners, side, axis=0), radius, rng)
    if rng.random() < 0.4:
        cover = synthetic.damage(cover, rng.choice(["swollen", "thinned"]), rng.uniform(0, 0.25), rng=rng)
    if rng.random() < 0.1:
        cover = np.maximum(cover, _hatching(size, rng.uniform(0.4, 2) * radius, rng))
    return Lesson(_shown(cover, 0.03 * rng.random() * (rng.random() < 0.5), rng), truths, lone=False)


def _add_wall(cover: np.ndarray, corners: np.ndarray, radius: int, rng: Generator) -> None:
    """A thick bar that abuts the first side of a symbol's box, and runs on past it."""
    first, second, third, _ = corners
    along, out = (side / (np.linalg.norm(side) + 1e-6) * radius for side in (second - first, second - third))
    ends = np.array([first - along * rng.exponential(0.5), second + along * rng.exponential(0.5)])
    cv2.fillConvexPoly(
        cover, np.rint([*ends - out * 0.02, *ends[::-1] + out * rng.uniform(0.1, 0.5)]).astype(np.int32), 1
    )


def _shown(cover: np.ndarray, flipped: float, rng: Generator) -> np.ndarray:
    """As a mask, or else as a photograph."""
    if rng.random() < 0.7:
        return synthetic.damage(cover, "flipped", flipped, rng=rng) > 0.5
    return synthetic.photograph(cover, blur=rng.uniform(0.3, 1.3), noise=rng.uniform(0, 8), rng=rng)


def _busy(rng: Generator) -> np.ndarray:
    """Ground with no shape in it: blotches, hatching, a grid or a chequerboard."""
    size, grain = (int(rng.choice([64, 128, 320])),) * 2, rng.uniform(4, 24)
    rows, columns = np.indices(size) // int(grain)
    grounds = (
        _blobs(size, grain, rng.random(), rng),
        _hatching(size, grain, rng),
        np.maximum(_hatching(size, grain, rng), _hatching(size, 1.5 * grain, rng)),
        (rows + columns) % 2,
    )
    return grounds[rng.integers(len(grounds))].astype(np.float32)


def _blobs(size: tuple[int, int], grain: float, deviations: float, rng: Generator) -> np.ndarray:
    field = cv2.GaussianBlur(rng.standard_normal(size, np.float32), (0, 0), grain / 3)
    return field > deviations * field.std()


def _hatching(size: tuple[int, int], gap: float, rng: Generator) -> np.ndarray:
    (rows, columns), angle = np.indices(size), rng.uniform(0, np.pi)
    from_line = np.abs((columns * np.cos(angle) + rows * np.sin(angle)) % gap - gap / 2)
    return np.clip(rng.uniform(1, 1.6) - from_line, 0, 1).astype(np.float32)


def _radius(shape: np.ndarray) -> float:
    points = np.argwhere(shape if shape.dtype == bool else shape < 128)
    return float(np.linalg.norm(points - points.mean(axis=0), axis=1).max())
