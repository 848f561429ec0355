"""Find defects in real pictures: ShapeMemory, and the usual pixel comparisons."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import public_data
from benchmarks.tally import Tally
from benchmarks.timing import Figures, timed, written
from shaperecall import ShapeMemory

Spots = list[tuple[float, float]]

_OPENINGS = range(2, 8)  # pixels
_JOINED = 11  # pixels: nearer differences are one defect
_BLURS, _FLOORS = (1, 2, 4), (2, 5, 10)  # pixels, and grey levels


def figures(data: Path | None) -> Figures:
    if data is None:
        raise FileNotFoundError("name the public data with --data")
    yield from _boards(list(public_data.deep_pcb(data)))
    yield from _screws(*public_data.screws(data))


def _boards(boards: list[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> Figures:
    """Each board has a golden picture of its own, so the time includes teaching."""

    def judged(tool: Callable[[np.ndarray, np.ndarray], Spots]) -> tuple[Tally, float]:
        answers, seconds = timed(lambda: [tool(golden, board) for golden, board, _ in boards])
        return Tally.total(map(_tally, answers, (boxes for _, _, boxes in boards))), seconds / len(boards)

    peer = max((judged(partial(_xor, opening=side)) for side in _OPENINGS), key=lambda result: result[0].f1)
    for name, (counted, seconds) in {"ShapeMemory": judged(_defects), "XOR and an opening": peer}.items():
        yield f"{len(boards)} circuit boards: {name}", f"{counted}; {written(seconds)} each"


def _defects(golden: np.ndarray, board: np.ndarray) -> Spots:
    parts = ShapeMemory().fit([golden], ["board"]).inspect(board)
    return [(defect.x, defect.y) for part in parts for defect in part.defects]


def _xor(golden: np.ndarray, board: np.ndarray, opening: int) -> Spots:
    """The set's pairs are aligned already."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (opening, opening))
    differs = cv2.morphologyEx(((golden > 127) ^ (board > 127)).view(np.uint8), cv2.MORPH_OPEN, disc)
    return cv2.connectedComponentsWithStats(cv2.dilate(differs, np.ones((_JOINED, _JOINED))))[3][1:].tolist()


def _tally(spots: Spots, boxes: np.ndarray) -> Tally:
    """A defect is found if a spot lies in its box, and a spot that lies in no box is false."""
    places = np.reshape(spots, (-1, 1, 2))
    inside = ((boxes[:, :2] <= places) & (places <= boxes[:, 2:])).all(axis=2)
    return Tally(int(inside.any(axis=0).sum()), int((~inside.any(axis=0)).sum()), int((~inside.any(axis=1)).sum()))


def _screws(taught: list[np.ndarray], good: list[np.ndarray], bad: list[np.ndarray]) -> Figures:
    memory, teaching = timed(lambda: ShapeMemory().fit(taught[:1], ["screw"]).learn_variation(taught[1:]))
    verdicts, seconds = timed(lambda: [memory.verdict(picture, expect=1) for picture in good + bad])
    is_bad = np.arange(len(verdicts)) >= len(good)
    failed = np.array([not verdict.passed for verdict in verdicts])
    deviations = [max((part.deviation for part in verdict.parts), default=1e9) for verdict in verdicts]
    times = f"{written(seconds / len(verdicts))} each, taught in {written(teaching)}"
    yield "screws: ShapeMemory", f"{_sorted_out(failed, deviations, is_bad)}; {times}"

    known, asked = ([_aligned(memory, picture) for picture in pictures] for pictures in (taught, good + bad))
    tried = (_z_scores(known, asked, blur, floor) for blur in _BLURS for floor in _FLOORS)
    scores = max(tried, key=partial(roc_auc_score, is_bad))
    threshold = min(scores, key=lambda each: np.sum((scores >= each) != is_bad))
    yield "screws: each pixel's mean and deviation", _sorted_out(scores >= threshold, scores, is_bad)


def _sorted_out(failed: np.ndarray, scores: np.ndarray | list[float], is_bad: np.ndarray) -> str:
    escapes = f"{np.sum(is_bad & ~failed)} of {is_bad.sum()} bad passed"
    rejects = f"{np.sum(~is_bad & failed)} of {np.sum(~is_bad)} good failed"
    return f"{escapes}, {rejects}; AUROC {roc_auc_score(is_bad, scores):.1%}"


def _aligned(memory: ShapeMemory, picture: np.ndarray) -> np.ndarray:
    """A picture in the taught frame. The peer cannot find a part, so it is given ShapeMemory's pose."""
    matrix, flags = memory.rank(picture)[0].pose.matrix, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture.astype(np.float32), matrix, picture.shape, None, flags, cv2.BORDER_REPLICATE)


def _z_scores(known: list[np.ndarray], asked: list[np.ndarray], blur: float, floor: float) -> np.ndarray:
    """How far each picture's worst place lies from the good parts' mean, in their standard deviations."""
    mean, spread = np.mean(known, axis=0), np.std(known, axis=0) + floor
    return np.array([cv2.GaussianBlur(np.abs(picture - mean) / spread, (0, 0), blur).max() for picture in asked])
