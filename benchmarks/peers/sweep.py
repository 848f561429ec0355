"""``cv2.matchTemplate`` at every angle and size."""

import cv2
import numpy as np

from benchmarks.peers.templates import Hit, denoised, separate, views

_ANGLES = 36
_SHRINK = 4  # full size takes over ten times as long
_MARGIN = 2  # shrunken pixels of ground about each template
_LEAST_SCORE = 0.6


class Sweep:
    def __init__(self, shapes: dict[str, np.ndarray], scales: tuple[float, float]) -> None:
        self.templates = []
        for view in views(shapes, _ANGLES, scales):
            small = np.pad(_shrunk(view.drawn(shapes)), _MARGIN)
            x, y, width, height = cv2.boundingRect(cv2.dilate(small, None, iterations=_MARGIN))
            middle = (len(small) - 1) / 2 - np.array([x, y])
            self.templates.append((view.label, small[y : y + height, x : x + width].copy(), middle))

    def recognize(self, mask: np.ndarray) -> str:
        picture = np.pad(_shrunk(denoised(mask)), _MARGIN)
        return max((_scores(picture, template).max(), label) for label, template, _ in self.templates)[1]

    def find(self, mask: np.ndarray) -> list[Hit]:
        border = 4 * _MARGIN  # shapes may cross the picture's edge
        picture, hits = np.pad(_shrunk(denoised(mask)), border), []
        for label, template, middle in self.templates:
            _, score, _, corner = cv2.minMaxLoc(_scores(picture, template))
            if score >= _LEAST_SCORE:
                hits.append(Hit(score, label, *((middle + corner - border + 0.5) * _SHRINK - 0.5)))
        return separate(hits)


def _shrunk(picture: np.ndarray) -> np.ndarray:
    return cv2.resize(picture, None, fx=1 / _SHRINK, fy=1 / _SHRINK, interpolation=cv2.INTER_AREA)


def _scores(picture: np.ndarray, template: np.ndarray) -> np.ndarray:
    return cv2.matchTemplate(picture, template, cv2.TM_CCOEFF_NORMED)
