"""Find a piece of a real photograph again: ShapeMemory, SIFT with RANSAC, and ``cv2.matchTemplate``.

The photographs come with scikit-image and scikit-learn, whose manuals credit each one. The stereo pair and its true
disparities are from the Middlebury 2014 set (Scharstein and others).
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from skimage import data
from sklearn.datasets import load_sample_images

from benchmarks.peers.patches import Correlation, Found, Sift, grey, square
from benchmarks.tally import Mark, best_tally, median_error, tally
from benchmarks.timing import Figures, timed, written
from shaperecall import ShapeMemory

_NAMES = ("astronaut", "camera", "chelsea", "coffee", "coins", "gravel", "immunohistochemistry", "rocket")
_PIECES = 30  # for each view
_SIDE, _SIZE = 112, (640, 480)
_SCALES = (0.7, 1.4)
_DETAIL = 12  # grey levels: a user would not teach a piece that varies less, such as sky
_RIGHT = 3  # pixels
_CORNERS = (_SIDE - 1) * np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)


class Case(NamedTuple):
    """``truth`` maps the piece into ``picture``. It is None if the piece is not there."""

    piece: np.ndarray
    picture: np.ndarray
    truth: np.ndarray | None
    scale: float = 1.0


class Ours:
    """It is not told the size. Unlike the peers it gives every hit that it accepts, the best first."""

    def __init__(self, piece: np.ndarray, scale: float, perspective: bool) -> None:
        self.memory = ShapeMemory(perspective=perspective).fit([piece], ["piece"])

    def find(self, picture: np.ndarray) -> Found:
        return [(match.score, match.pose.homography) for match in self.memory.find(picture)]


def figures() -> Figures:
    photographs = [getattr(data, name)() for name in _NAMES] + load_sample_images().images
    photographs = [np.dstack([each] * 3) if each.ndim == 2 else each for each in photographs]
    views = {
        "whole": list(_warped(photographs, 10)),
        "30% hidden": list(_warped(photographs, 11, hidden=0.3)),
        "tilted 30 degrees": list(_warped(photographs, 12, tilt=30)),
        "from a second camera": list(_stereo()),
    }
    absent = list(_warped(photographs, 13, absent=True))
    for name, tool in {"ShapeMemory": Ours, "SIFT and RANSAC": Sift, "matchTemplate": Correlation}.items():
        strays, _, _ = _run(tool, absent, "absent")
        for view, cases in views.items():
            marks, further, seconds = _run(tool, cases, view)
            counted = (tally if tool is Ours else best_tally)(marks + strays, len(cases))
            more = f"; further hits in {further} pictures" * (tool is Ours)
            yield f"{view}: {name}", f"{counted}; {median_error(marks):.2f} px off; {written(seconds)}{more}"
        if tool is Ours:
            yield f"absent: {name}", f"a hit in {len(strays)} of {len(absent)} pictures, counted as false above"


def _run(tool: type, cases: list[Case], view: str) -> tuple[list[Mark], int, float]:
    """The marks of the best hits, how many pictures had others too, and the mean time of a piece's first search."""
    marks, further, times = [], 0, []
    # The second camera sees the piece's depths shifted unequally, so only its middle has a known place.
    points = _CORNERS.mean(axis=0, keepdims=True) if "camera" in view else _CORNERS
    for case in cases:
        found, seconds = timed(partial(tool(case.piece, case.scale, "tilted" in view).find, case.picture))
        marks += [Mark(score, _error(matrix, case.truth, points)) for score, matrix in found[:1]]
        further += len(found) > 1
        times.append(seconds)
    return marks, further, float(np.mean(times))


def _error(matrix: np.ndarray, truth: np.ndarray | None, points: np.ndarray) -> float:
    if truth is None:
        return math.inf
    seen, true = (cv2.perspectiveTransform(points[None], each)[0] for each in (matrix, truth))
    error = float(np.linalg.norm(seen - true, axis=1).mean())
    return error if error <= _RIGHT else math.inf


def _piece(photograph: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A random piece with some detail, and its top left corner."""
    while True:
        y, x = rng.integers(0, np.subtract(photograph.shape[:2], _SIDE))
        piece = photograph[y : y + _SIDE, x : x + _SIDE]
        if grey(piece).std() > _DETAIL:
            return piece, np.array([x, y])


def _shift(step: np.ndarray) -> np.ndarray:
    return square(np.column_stack([np.eye(2), step]))


def _warped(
    photographs: list[np.ndarray], seed: int, *, hidden: float = 0, tilt: float = 0, absent: bool = False
) -> Iterator[Case]:
    """Each piece's photograph, or another if it is ``absent``, laid on a third, with new exposure and noise."""
    rng = np.random.default_rng(seed)
    for n in range(_PIECES):
        own, other = photographs[n % len(photographs)], photographs[(n + 1) % len(photographs)]
        piece, corner = _piece(own, rng)
        shown, corner = (other.copy(), _piece(other, rng)[1]) if absent else (own.copy(), corner)
        (x, y), depth = corner, round(hidden * _SIDE)
        shown[y : y + _SIDE, x : x + depth] = _piece(other, rng)[0][:, :depth]
        scale, lean = math.exp(rng.uniform(*np.log(_SCALES))), math.radians(tilt)
        before, after = (square(cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), s)) for s in (1, scale))
        slant = np.array([(math.cos(lean), 0, 0), (0, 1, 0), (math.sin(lean) / _SIZE[0], 0, 1)])
        place = rng.uniform(_SIDE, np.subtract(_SIZE, _SIDE))
        truth = _shift(place) @ after @ slant @ before @ _shift(-_CORNERS.mean(axis=0))
        ground = cv2.resize(photographs[(n + 2) % len(photographs)], _SIZE)
        picture = cv2.warpPerspective(
            shown, truth @ _shift(-corner), _SIZE, ground, cv2.INTER_CUBIC, cv2.BORDER_TRANSPARENT
        )
        exposed = 255 * (picture / 255) ** rng.uniform(0.8, 1.25) * rng.uniform(0.7, 1)
        exposed += rng.normal(0, 3, picture.shape)
        yield Case(piece, np.clip(exposed, 0, 255).astype(np.uint8), None if absent else truth, scale)


def _stereo() -> Iterator[Case]:
    """Pieces of the left picture that are nearly flat, in the right picture as it is."""
    (left, right, disparity), rng, count = data.stereo_motorcycle(), np.random.default_rng(14), 0
    y, x = np.indices((_SIDE, _SIDE))
    while count < _PIECES:
        piece, corner = _piece(left, rng)
        shifts = disparity[y + corner[1], x + corner[0]]
        low, middle, high = np.percentile(shifts[np.isfinite(shifts)], [15, 50, 85])
        if high - low < 2 * _RIGHT and corner[0] > high:
            count += 1
            yield Case(piece, right, _shift(corner - (middle, 0)))
