"""Seeded pictures to learn from: many shapes, sizes and kinds of damage, with strangers and busy ground among them."""

import string
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.cases import Shapes
from shaperecall import ShapeRecallError, samples, synthetic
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


def drawn(rng: Generator) -> Shapes:
    """The sample parts, their symbols, letters as more line symbols, parts made of blocks and discs, or plain outlines."""
    size = int(rng.choice([96, 160, 256]))
    family = rng.integers(5)
    if family < 2:
        return (samples.parts, samples.symbols)[family](size)
    if family == 2:
        stroke, letters = int(rng.integers(1, 5)), rng.choice(list(string.ascii_letters), (12, 2))
        return {f"{a}{b}": _written(a + b, stroke) for a, b in letters}
    if family == 3:
        return {f"blocks {n}": _blocks(rng) for n in range(12)}
    return {f"{corners} corners": _polygon(corners, rng) for corners in (3, 4, 5, 6, 8, 60)}


def lessons(shapes: Shapes, taught: list[str], rng: Generator) -> Iterator[Lesson]:
    radii = {label: _radius(shape) for label, shape in shapes.items()}
    for label in rng.choice(list(shapes), 6 * len(shapes)):
        yield _lone(str(label), shapes[label], radii[label], 0.5 if label in taught else 0.1, rng)
    for _ in range(2 + len(shapes) // 12):
        radius = rng.choice([18, 40, 40, 40, 80])
        scales = tuple(np.array([1, 2.2]) * radius / np.median(list(radii.values())))
        size = (12 * radius, 16 * radius)
        with suppress(ShapeRecallError):  # they did not fit
            if rng.random() < 0.7:
                cover, truths = synthetic.scene(shapes, size, count=12, scale_range=scales, visible=0.55, rng=rng)
            else:
                cover, truths = synthetic.sheet(shapes, size, count=6, scale_range=scales, rng=rng)
            cover = np.maximum(cover, _hatching(size, rng.uniform(0.4, 2) * radius, rng) * (rng.random() < 0.15))
            yield Lesson(_shown(cover, 0.03 * rng.random() * (rng.random() < 0.6), rng), truths, lone=False)
    for _ in range(2):
        yield Lesson(_shown(_busy(rng), 0.1 * rng.random() * (rng.random() < 0.3), rng), [], lone=False)


def _lone(label: str, shape: np.ndarray, own_radius: float, often: float, rng: Generator) -> Lesson:
    side = int(rng.choice([48, 80, 128, 256, 512], p=[0.07, 0.1, 0.7, 0.1, 0.03]))
    scales = (0.23 * side / own_radius, 0.46 * side / own_radius)
    pose = synthetic.random_pose(shape, (side, side), scale_range=scales, rng=rng)
    cover = synthetic.place(shape, pose, (side, side))
    if rng.random() < often:
        cover = np.maximum(cover, _blobs(cover.shape, side / 5, rng.uniform(1.6, 2.6), rng))
    for group, chance in ((LOST, often), (ADDED, often), (MARKED, often / 2), (NOISE, 0.55)):
        if rng.random() < chance:
            kind = "flipped" if group is NOISE and rng.random() < 0.6 else rng.choice(list(group))
            cover = synthetic.damage(cover, kind, group[kind] * rng.uniform(0.3, 1), rng=rng)
    return Lesson(_shown(cover, 0, rng), [Truth(label, pose, own_radius * pose.scale)], lone=rng.random() < 0.85)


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


def _written(text: str, stroke: int) -> np.ndarray:
    mask = cv2.putText(np.zeros((200, 260), np.uint8), text, (20, 130), cv2.FONT_HERSHEY_SIMPLEX, 3, 1, stroke)
    return mask > 0


def _blocks(rng: Generator) -> np.ndarray:
    """Bars and discs about one axis, as machined parts have. Half are lopsided."""
    mask, lopsided = np.zeros((161, 161), np.uint8), rng.random() < 0.5
    cv2.rectangle(mask, (80 - rng.integers(6, 20), 15), (80, 145), 1, -1)
    for _ in range(rng.integers(1, 4)):
        y, width, height = rng.integers(30, 130), rng.integers(20, 70), rng.integers(6, 30)
        if rng.random() < 0.7:
            cv2.rectangle(mask, (80 - width, y - height), (80 + lopsided * rng.integers(70), y + height), 1, -1)
        else:
            cv2.circle(mask, (80, y), height, 1, -1)
    return (mask if lopsided else mask | mask[:, ::-1]) > 0


def _polygon(corners: int, rng: Generator) -> np.ndarray:
    """Regular, solid or as a line."""
    points = 80 + 60 * np.column_stack([f(np.arange(corners) * 2 * np.pi / corners) for f in (np.cos, np.sin)])
    mask, outline = np.zeros((160, 160), np.uint8), [np.rint(16 * points).astype(np.int32)]
    return cv2.fillPoly(mask, outline, 1, shift=4) > 0 if rng.random() < 0.5 else (
        cv2.polylines(mask, outline, True, 1, int(rng.integers(2, 12)), shift=4) > 0
    )


def _radius(shape: np.ndarray) -> float:
    points = np.argwhere(shape if shape.dtype == bool else shape < 128)
    return float(np.linalg.norm(points - points.mean(axis=0), axis=1).max())
