"""What the peers share. It needs only NumPy and OpenCV, so that it also runs in linemod's environment."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

_SCALE_STEP = 1.12
_APART = 30  # pixels between two hits: about half a shape's radius


class Hit(NamedTuple):
    score: float
    label: str
    x: float
    y: float


class View(NamedTuple):
    """A shape at one angle and size."""

    label: str
    angle: float
    scale: float

    def drawn(self, shapes: dict[str, np.ndarray]) -> np.ndarray:
        """In a picture of the shape's own size, about its middle."""
        shape = shapes[self.label]
        matrix = cv2.getRotationMatrix2D(((len(shape) - 1) / 2,) * 2, self.angle, self.scale)
        return cv2.warpAffine(shape * np.uint8(255), matrix, shape.shape)


def views(labels: Iterable[str], angles: int, scales: tuple[float, float]) -> Iterator[View]:
    """Every label at evenly spaced angles and sizes."""
    low, high = scales
    steps = max(1, math.ceil(math.log(high / low, _SCALE_STEP)))
    for label in labels:
        for step in range(steps):
            scale = low * (high / low) ** ((step + 0.5) / steps)
            yield from (View(label, 360 * n / angles, scale) for n in range(angles))


def denoised(mask: np.ndarray) -> np.ndarray:
    """A median filter as wide as the noise needs, judged by how many pixels the narrowest one changes."""
    picture = mask * np.uint8(255)
    light = cv2.medianBlur(picture, 3)
    return cv2.medianBlur(light, 5) if np.mean(light != picture) > 0.05 else light


def separate(hits: Iterable[Hit]) -> list[Hit]:
    """The best hit at each place, best first."""
    kept: list[Hit] = []
    for hit in sorted(hits, reverse=True):
        if all(math.hypot(hit.x - other.x, hit.y - other.y) > _APART for other in kept):
            kept.append(hit)
    return kept
