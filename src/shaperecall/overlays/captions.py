"""Words beside the marks of an overlay, placed where they hide no hit, no defect and no other words."""

from collections import Counter

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.overlays.canvas import Canvas, Colour, fitted, has_glyph, text_width, write
from shaperecall.overlays.colours import DEFECTS
from shaperecall.overlays.marks import Lines, Mark

_WHITE = (255, 255, 255)
_PLATE_SHADE = 0.6  # of a mark's colour, so that white text on it can be read
_LONGEST = 26  # line heights
_REACH = 3  # line heights between a caption and its mark, at most
_FREE, _BODY, _DETAIL = 0, 1, 2


def wordings(mark: Mark) -> list[list[str]]:
    """The lines of a mark's caption, and then shorter ones for where that finds no room."""
    name = ("near miss: " if mark.status == "near" else "") + mark.label
    counts = Counter(fault.kind for fault in mark.faults if fault.kind in DEFECTS)
    faults = [fault.text for fault in mark.faults if fault.kind not in DEFECTS]
    if counts:
        faults.append(", ".join(f"{counts[kind]} {kind}" for kind in DEFECTS if counts[kind]))
    if mark.match is None:
        return [[name, *faults]]
    pose, degrees = mark.match.pose, "°" if has_glyph("°") else " deg"
    name += f" {mark.match.score:.2f}"
    turn = f"{round(pose.angle) % 360}{degrees} x{pose.scale:.2f}" + (" mirrored" if pose.mirrored else "")
    return [[name, turn, *faults], [name, *faults]]


class Captions:
    """The room that is left on a canvas, and the call that writes in it. ``height`` is a line's, in pixels."""

    def __init__(self, canvas: Canvas, height: int) -> None:
        self._canvas, self._height = canvas, height
        self._taken = np.zeros(canvas.shape[:2], np.uint8)

    def spare(self, outlines: list[Lines], boxes: list[NDArray[np.int_]]) -> None:
        """Keep captions off these shapes, and off these boxes of (x0, y0, x1, y1)."""
        shapes = [[np.rint(line).astype(np.int32) for line in lines] for lines in outlines if lines]
        for lines in shapes:
            cv2.fillConvexPoly(self._taken, cv2.convexHull(np.concatenate(lines)), (_BODY,))
        for lines in shapes:
            cv2.polylines(self._taken, lines, False, (_DETAIL,), 3 + self._height // 5)
        for x0, y0, x1, y1 in boxes:
            cv2.rectangle(self._taken, (x0, y0), (x1, y1), (_DETAIL,), cv2.FILLED)

    def add(self, choices: list[list[str]], box: NDArray[np.int_], colour: Colour, *, needed: bool) -> None:
        """Write the first wording that has room near a box, or nothing.

        One that is ``needed`` may lie on a blank stretch of a shape, for a part may fill the whole picture.
        """
        height, margin = self._height, self._height // 4
        longest = min(self._canvas.shape[1], _LONGEST * height) - 2 * margin
        for most in (_FREE, _BODY) if needed else (_FREE,):
            for choice in choices:
                lines = [fitted(line, height, longest) for line in choice]
                size = max(text_width(line, height) for line in lines) + 2 * margin, height * len(lines)
                if spot := self._room(box, size, most):
                    self._write(lines, spot, size, box, colour)
                    return

    def _room(self, box: NDArray[np.int_], size: tuple[int, int], most: int) -> tuple[int, int] | None:
        """The top left corner of the free place that is nearest to the middle of the box's top or bottom."""
        (wide, high), reach = size, _REACH * self._height
        left, top = np.maximum(box[:2] - size - reach, 0).tolist()
        right, bottom = np.maximum(box[2:] + size + reach, 0).tolist()
        window = self._taken[top:bottom, left:right] > most
        if window.shape[0] < high or window.shape[1] < wide:
            return None
        sums = cv2.integral(window.view(np.uint8))
        hidden = sums[high:, wide:] - sums[:-high, wide:] - sums[high:, :-wide] + sums[:-high, :-wide]
        step = max(1, self._height // 4)
        y, x = step * np.array(np.nonzero(hidden[::step, ::step] == 0)) + [[top], [left]]
        if x.size == 0:
            return None
        off = np.minimum(abs(y + high - box[1]), abs(y - box[3]) + step)
        best = np.hypot(x - (box[0] + box[2] - wide) / 2, 2 * off).argmin()
        return int(x[best]), int(y[best])

    def _write(
        self, lines: list[str], spot: tuple[int, int], size: tuple[int, int], box: NDArray[np.int_], colour: Colour
    ) -> None:
        (x, y), (wide, high) = spot, size
        end = np.clip((x + wide // 2, y + high // 2), box[:2], box[2:])
        start = np.clip(end, spot, (x + wide, y + high))
        if abs(end - start).max() > self._height // 2:
            cv2.line(self._canvas, start.tolist(), end.tolist(), colour, 1, cv2.LINE_AA)
        self._taken[max(y - 1, 0) : y + high + 1, max(x - 1, 0) : x + wide + 1] = _DETAIL
        self._canvas[y : y + high, x : x + wide] = np.multiply(colour, _PLATE_SHADE)
        for row, line in enumerate(lines):
            write(self._canvas, line, x + self._height // 4, y + row * self._height, self._height, _WHITE)
