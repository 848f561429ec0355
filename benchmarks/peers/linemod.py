"""``cv2.linemod`` with a check of the pixels, served by another Python that has OpenCV's contrib wheel."""

import pickle
import subprocess
import sys
import time
import weakref
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.peers.templates import Hit, denoised, separate, views

_ANGLES = 72
_SPREADS = [4, 8]  # pixels, at each level of the pyramid
_BORDER = 32  # linemod sees nothing near the picture's edge
_THRESHOLDS = (90, 80, 70, 55)  # of similarity; a high one is quick, so it is tried first
_SCENE_THRESHOLD = 80
_CELL = 8  # one candidate of each label is checked in a square of this side
_CHECKED = 40  # candidates for each shape expected


class Linemod:
    """Passes calls to a `Detector` in the other Python. Its clock is that process's CPU time."""

    def __init__(self, shapes: dict[str, np.ndarray], scales: tuple[float, float], python: Path | None) -> None:
        if python is None:
            raise ModuleNotFoundError("name its Python with --linemod")
        command, root = [python.absolute(), "-m", "benchmarks.peers.linemod"], Path(__file__).parents[2]
        self.process = subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        weakref.finalize(self, self.process.communicate)
        self._call("teach", shapes, scales)

    def recognize(self, mask: np.ndarray) -> tuple[float, str | None]:
        return self._call("recognize", mask)

    def find(self, mask: np.ndarray) -> list[Hit]:
        return self._call("find", mask)

    def clock(self) -> float:
        return self._call("clock")

    def _call(self, *request: object) -> Any:
        _send(request, self.process.stdin)
        return pickle.load(self.process.stdout)


class Detector:
    clock = staticmethod(time.process_time)

    def teach(self, shapes: dict[str, np.ndarray], scales: tuple[float, float]) -> None:
        self.shapes, self.taught = shapes, []
        self.detector = cv2.linemod.Detector([cv2.linemod.ColorGradient.create(10, 63, 55)], _SPREADS)
        for view in views(shapes, _ANGLES, scales):
            drawn = view.drawn(shapes)
            x, y, width, height = cv2.boundingRect(cv2.dilate(drawn, None, iterations=4))
            crop = _colour(drawn[y : y + height, x : x + width])
            number, box = self.detector.addTemplate([crop], "shapes", np.empty((0, 0), np.uint8))
            if number >= 0:
                self.taught.append((view, x + box[0], y + box[1]))

    def recognize(self, mask: np.ndarray) -> tuple[float, str | None]:
        for threshold in _THRESHOLDS:
            if hits := self._hits(mask, threshold, _CHECKED):
                return max(hits)[:2]
        return 0.0, None

    def find(self, mask: np.ndarray) -> list[Hit]:
        return separate(self._hits(mask, _SCENE_THRESHOLD, 12 * _CHECKED))

    def _hits(self, mask: np.ndarray, threshold: float, most: int) -> list[Hit]:
        picture = np.pad(denoised(mask), _BORDER)
        candidates = {}
        for match in self.detector.match([_colour(picture)], threshold)[0]:
            view, left, top = self.taught[match.template_id]
            x, y = match.x - left, match.y - top
            candidates.setdefault((view.label, x // _CELL, y // _CELL), (match.similarity, view, x, y))
            if len(candidates) == most:
                break
        hits = []
        for similarity, view, x, y in candidates.values():
            drawn = view.drawn(self.shapes)
            middle = (len(drawn) - 1) / 2
            seen = cv2.getRectSubPix(picture, drawn.shape, (x + middle, y + middle))
            score = similarity * _agreement(drawn, seen)
            hits.append(Hit(score, view.label, x + middle - _BORDER, y + middle - _BORDER))
        return hits


def _agreement(drawn: np.ndarray, seen: np.ndarray) -> float:
    """Intersection over union near the template, without which small shapes match parts of large ones."""
    near = cv2.dilate(drawn, None, iterations=8)
    return cv2.sumElems(cv2.min(drawn, seen))[0] / cv2.sumElems(cv2.min(near, cv2.max(drawn, seen)))[0]


def _colour(picture: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)


def _send(message: object, pipe: Any) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


if __name__ == "__main__":
    cv2.setNumThreads(1)
    detector = Detector()
    while sys.stdin.buffer.peek(1):
        method, *arguments = pickle.load(sys.stdin.buffer)
        _send(getattr(detector, method)(*arguments), sys.stdout.buffer)
