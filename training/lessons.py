"""Seeded pictures to learn from: many shapes, sizes and kinds of damage, with strangers and busy ground among them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.cases import Shapes, radius_of
from shaperecall import Pose, ShapeRecallError, synthetic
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
    radii = {label: radius_of(shape if shape.dtype == bool else shape < 128) for label, shape in shapes.items()}
    for label in rng.choice(list(shapes), 5 * len(shapes)):
        yield _lone(str(label), shapes[label], radii[label], 0.5 if label in taught else 0.1, rng)
    for label in 2 * taught:
        yield _lone(label, shapes[label], radii[label], 0, rng)
    for _ in range(6):
        yield _plan(shapes, radii, rng)
        with suppress(ShapeRecallError):  # they did not fit
            yield _crowd(shapes, float(np.median(list(radii.values()))), rng)
    for _ in range(4):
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
    """A tray or a wired sheet, now and then with hatching, or strokes of another width than was taught."""
    radius = int(rng.choice([14, 25, 40, 40, 40, 70, 70, 110]))
    size, scales = (11 * radius, 15 * radius), (radius / own_radius, 2.2 * radius / own_radius)
    if rng.random() < 0.65:
        cover, truths = synthetic.scene(shapes, size, count=12, scale_range=scales, visible=0.55, rng=rng)
    else:
        cover, truths = synthetic.sheet(shapes, size, count=6, scale_range=scales, rng=rng)
    if rng.random() < 0.4:
        cover = synthetic.damage(cover, rng.choice(["swollen", "thinned"]), rng.uniform(0, 0.25), rng=rng)
    if rng.random() < 0.1:
        cover = np.maximum(cover, _hatching(size, rng.uniform(0.4, 2) * radius, rng))
    return Lesson(_shown(cover, 0.03 * rng.random() * (rng.random() < 0.5), rng), truths, lone=False)


def _plan(shapes: Shapes, radii: dict[str, float], rng: Generator) -> Lesson:
    """A row of upright symbols, many of which abut each other, a pier or the wall above."""
    radius = int(rng.choice([30, 60, 100, 160, 220]))
    side, top, left = 2 * radius + 8, radius // 2, radius // 2
    cover, truths = np.zeros((side + 2 * top, 7 * side + 4 * radius), np.float32), []
    cover[int(top * rng.uniform(0.2, 0.9)) : top + 1] = rng.random() < 0.7
    strokes = rng.choice(["swollen", "thinned"]), rng.uniform(0, 0.45)
    for label in rng.choice(list(shapes), 7).tolist():
        scale = rng.uniform(0.6, 1) * radius / radii[label]
        pose = Pose(side / 2 + rng.random(), side / 2 + rng.random(), 90.0 * rng.integers(4), scale)
        symbol = synthetic.damage(synthetic.place(shapes[label], pose, (side, side)), *strokes, rng=rng)
        x, y, width, height = cv2.boundingRect((symbol > symbol.max() / 2).view(np.uint8))
        row = top + int(rng.choice([0, rng.integers(top)]))
        window = cover[row : row + height, left : left + width]
        np.maximum(window, symbol[y : y + height, x : x + width], out=window)
        truths.append(Truth(label, replace(pose, x=pose.x - x + left, y=pose.y - y + row), radii[label] * scale))
        gap = int(rng.choice([-1, rng.integers(radius // 3)]))
        if gap > 0 and rng.random() < 0.7:
            cover[row : row + height + top // 2, left + width - 1 : left + width + gap + 1] = 1
        left += width + gap
    return Lesson(_shown(cover, 0, rng), truths, lone=False)


def _shown(cover: np.ndarray, flipped: float, rng: Generator) -> np.ndarray:
    """As a mask, or else as a photograph."""
    if rng.random() < 0.7:
        return synthetic.damage(cover, "flipped", flipped, rng=rng) > 0.5
    return synthetic.photograph(cover, blur=rng.uniform(0.3, 1.3), noise=rng.uniform(0, 8), rng=rng)


def _busy(rng: Generator) -> np.ndarray:
    """Ground with no shape in it: blotches, hatching, ruled lines, rings or a chequerboard."""
    size, grain = (int(rng.choice([64, 128, 320, 500])),) * 2, rng.uniform(4, 24)
    rows, columns = np.indices(size) // int(grain)
    grounds = (
        _blobs(size, grain, rng.random(), rng),
        _hatching(size, grain, rng),
        np.maximum(_hatching(size, grain, rng), _hatching(size, 1.5 * grain, rng)),
        (rows + columns) % 2,
        (np.indices(size) % rng.integers(8, 40, (2, 1, 1)) < rng.integers(1, 4)).any(axis=0),
        np.hypot(*np.indices(size) - size[0] // 2) % grain < grain / 2,
    )
    return grounds[rng.integers(len(grounds))].astype(np.float32)


def _blobs(size: tuple[int, int], grain: float, deviations: float, rng: Generator) -> np.ndarray:
    field = cv2.GaussianBlur(rng.standard_normal(size, np.float32), (0, 0), grain / 3)
    return field > deviations * field.std()


def _hatching(size: tuple[int, int], gap: float, rng: Generator) -> np.ndarray:
    (rows, columns), angle = np.indices(size), rng.uniform(0, np.pi)
    from_line = np.abs((columns * np.cos(angle) + rows * np.sin(angle)) % gap - gap / 2)
    return np.clip(rng.uniform(1, 1.6) - from_line, 0, 1).astype(np.float32)
