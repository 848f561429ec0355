"""The nearest taught shape by moments: Hu's through ``cv2.matchShapes``, and Zernike's through mahotas.

A score is minus the distance.
"""

import cv2
import numpy as np

from benchmarks.peers.templates import denoised, views

_DEGREE = 12
_ZERNIKE_SIDE = 48
_REACH = 1.8  # root mean square radii


class MatchShapes:
    def __init__(self, shapes: dict[str, np.ndarray], scales: tuple[float, float]) -> None:
        self.outlines = {label: _largest_outline(shape) for label, shape in shapes.items()}

    def recognize(self, mask: np.ndarray) -> tuple[float, str]:
        seen = _largest_outline(mask)
        return max((-cv2.matchShapes(seen, own, cv2.CONTOURS_MATCH_I1, 0), n) for n, own in self.outlines.items())


class Zernike:
    def __init__(self, shapes: dict[str, np.ndarray], scales: tuple[float, float]) -> None:
        from mahotas.features import zernike_moments

        self.moments = zernike_moments
        # One view of each size shows how thin strokes fare in the median filter.
        taught = list(views(shapes, 1, scales))
        self.labels = [view.label for view in taught]
        self.features = np.array([self._features(view.drawn(shapes) > 127) for view in taught])

    def recognize(self, mask: np.ndarray) -> tuple[float, str]:
        distances = np.abs(self.features - self._features(mask)).sum(axis=1)
        return -distances.min(), self.labels[distances.argmin()]

    def _features(self, mask: np.ndarray) -> np.ndarray:
        middle = (_ZERNIKE_SIDE - 1) / 2
        return self.moments(_normalised(mask, _ZERNIKE_SIDE, _REACH), middle, _DEGREE, cm=(middle, middle))


def _normalised(mask: np.ndarray, side: int, reach: float) -> np.ndarray:
    """A denoised picture from 0 to 1, about the centroid and out to ``reach`` root mean square radii."""
    picture = denoised(mask)
    moments = cv2.moments(picture)
    area = moments["m00"] or 1
    zoom = side / (reach * max(1, np.sqrt((moments["mu20"] + moments["mu02"]) / area)))
    shift = side - 0.5 - zoom * np.array([moments["m10"], moments["m01"]]) / area
    double = cv2.warpAffine(picture, np.column_stack([zoom * np.eye(2), shift]), (2 * side, 2 * side))
    return cv2.resize(double, (side, side), interpolation=cv2.INTER_AREA) / np.float32(255)


def _largest_outline(mask: np.ndarray) -> np.ndarray:
    outlines, _ = cv2.findContours(denoised(mask), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return max(outlines, key=cv2.contourArea, default=np.zeros((1, 1, 2), np.int32))
