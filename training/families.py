"""Libraries of drawn shapes, in which many share parts, as the shapes of one user do."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.cases import Shapes
from shaperecall import samples


def drawn(rng: Generator) -> Shapes:
    """The sample parts or symbols, or a dozen or so of one family."""
    families = (samples.parts, samples.symbols, _letters, _blocks, _boxes, _boxes, _polygon)
    family = families[rng.integers(len(families))]
    if family in (samples.parts, samples.symbols):
        return family(int(rng.choice([96, 160, 256])))
    if family is _polygon:
        return {str(corners): _polygon(corners, rng) for corners in (3, 4, 5, 6, 8, 60)}
    return {str(n): family(rng) > 0 for n in range(12)}


def _letters(rng: Generator) -> np.ndarray:
    text, stroke = "".join(rng.choice(list(string.ascii_letters), 2)), int(rng.integers(1, 5))
    return cv2.putText(np.zeros((200, 260), np.uint8), text, (20, 130), cv2.FONT_HERSHEY_SIMPLEX, 3, 1, stroke)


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
    return mask if lopsided else mask | mask[:, ::-1]


def _boxes(rng: Generator) -> np.ndarray:
    """A box with a few lines in it, as on a floor plan or a wiring diagram."""
    size, stroke = np.array([360, int(360 * rng.uniform(0.4, 1) ** 2)]), int(rng.integers(3, 9))
    mask = cv2.rectangle(np.zeros((400, 400), np.uint8), (20, 20), size + 20, 1, stroke)
    for _ in range(rng.integers(1, 4)):
        corners = 20 + np.sort(rng.choice([0, 0, 1, 1, *rng.uniform(0.1, 0.9, 4)], (2, 2)), axis=0) * size
        rng.choice([cv2.rectangle, cv2.rectangle, cv2.line])(mask, *corners.astype(int), 1, stroke)
    x = rng.integers(50, 350)
    return cv2.line(mask, (x, 20), (x, 20 + size[1]), 1, stroke)


def _polygon(corners: int, rng: Generator) -> np.ndarray:
    """Regular, solid or as a line."""
    points = 80 + 60 * np.column_stack([f(np.arange(corners) * 2 * np.pi / corners) for f in (np.cos, np.sin)])
    mask, outline = np.zeros((160, 160), np.uint8), [np.rint(16 * points).astype(np.int32)]
    if rng.random() < 0.5:
        return cv2.fillPoly(mask, outline, 1, shift=4) > 0
    return cv2.polylines(mask, outline, True, 1, int(rng.integers(2, 12)), shift=4) > 0
