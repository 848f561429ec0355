"""Lessons on drawings: symbols and tags on wires, among text, rules and hatching, with look-alikes of each."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from shaperecall import Pose, synthetic
from shaperecall.synthetic import Truth
from training import shapes
from training.lessons import Course, paste, prose, word
from training.shapes import Canvas, Curve

# Of each course's glyphs, so many are taught. Each has a look-alike, which is not.
TAUGHT = 8


class Glyph(NamedTuple):
    """Some strokes, of which the first few are filled in; or else some text."""

    strokes: list[Curve]
    filled: int = 0
    text: str = ""

    def drawn(self, radius: float, width: float, angle: float = 0, shift: complex = 0, stretch: float = 1) -> Canvas:
        """Light on dark."""
        if self.text:
            return shapes.lettered(self.text, min(max(radius, 15), 28), shift)
        strokes = [each.real * stretch**0.5 + 1j * each.imag / stretch**0.5 for each in self.strokes]
        return shapes.stroked(strokes, radius, width, np.exp(-1j * np.radians(angle)), shift, self.filled)


def _glyphs(rng: Generator) -> list[Glyph]:
    oval = shapes.circle(1).real + 1j * rng.uniform(0.55, 0.8) * shapes.circle(1).imag
    solid = Glyph([oval], 1) if rng.random() < 0.5 else Glyph(shapes.symbol(rng)[:2], 1)
    tags = [Glyph([], text=word(rng, rng.integers(2, 5)).upper()) for _ in range(3)]
    box = Glyph([shapes.rectangle(1.8, rng.choice([0.6, 0.9, 0.9]))])
    return [box, solid, *tags, *(Glyph(shapes.symbol(rng), int(rng.random() < 0.15)) for _ in range(TAUGHT - 5))]


def _look_alike(glyph: Glyph, rng: Generator) -> Glyph | None:
    """A glyph with a letter changed, its fill changed, or a good part of its strokes added, dropped or changed."""
    if glyph.text:
        at = rng.integers(len(glyph.text))
        return glyph._replace(
            text=glyph.text[:at]
            + rng.choice([c for c in "1234579AEHKTX" if c != glyph.text[at]])
            + glyph.text[at + 1 :]
        )
    if glyph.filled:
        return glyph._replace(filled=0)
    if glyph.strokes[0][0] == glyph.strokes[0][-1] and rng.random() < 0.3:
        return glyph._replace(filled=1)
    dropped = [rng.integers(len(glyph.strokes))] if rng.random() < 0.6 else []
    added = [shapes.stroke(rng) for _ in range(rng.integers(not dropped, 3))]
    other = Glyph([each for n, each in enumerate(glyph.strokes) if n not in dropped] + added)
    before, after = (each.drawn(30, 2) > 100 for each in (glyph, other))
    near = [cv2.dilate(each.view(np.uint8), np.ones((5, 5))) > 0 for each in (before, after)]
    change = 0.45 * (after & ~near[0]).sum() + (before & ~near[1]).sum()
    return other if after.any() and change > 0.12 * before.sum() else None


class _Sheet:
    """Ink, and lines that are drawn twice as large so that they are smooth."""

    def __init__(self, height: int, width: int, pen: float) -> None:
        self.ink, self.lines = np.zeros((height, width), np.uint8), np.zeros((2 * height, 2 * width), np.uint8)
        self.pen = max(round(2 * pen) - 1, 2)

    def line(self, start: complex, end: complex) -> None:
        cv2.polylines(self.lines, [shapes.fixed(2 * np.array([start, end]))], False, (255,), self.pen, shift=4)

    def put(self, piece: Canvas, middle: complex) -> Curve:
        """Gives the inked pixels."""
        x, y = round(middle.real) - piece.shape[1] // 2, round(middle.imag) - len(piece) // 2
        paste(self.ink, piece, x, y)
        return np.argwhere(piece > 0.4 * piece.max()) @ (1j, 1) + complex(x, y)

    def wire(self, inked: Curve, reach: float, gap: float, rng: Generator) -> None:
        """Up to two wires that end on a symbol."""
        for way in rng.choice([1, -1, 1j, -1j], rng.choice([0, 1, 2, 2]), replace=False):
            along = (inked - inked.mean()) / way
            start = (
                inked[np.argmax(along.real - 3 * np.abs(along.imag))]
                if not gap
                else inked.mean() + way * (along.real.max() + gap)
            )
            self.line(start, start + way * reach)

    def cross(self, inked: Curve, reach: float, rng: Generator) -> None:
        """A wire across a symbol, a wall along it, or a staff that it sits in."""
        way = rng.choice([1, 1, 1j, np.exp(1j * rng.uniform(0, 3))])
        across = ((inked - inked.mean()) / way).imag
        low, high = across.min(), across.max()
        for offset in (
            [rng.uniform(low, high)],
            [rng.uniform(low, high)],
            [high],
            [low, high],
            np.arange(low, high + 1, max(14, high / 1.5)),
        )[rng.integers(5)]:
            self.line(*(inked.mean() + way * (1j * offset + reach * np.array([-1, 1]))))

    def wall(self, inked: Curve, depth: float, rng: Generator) -> None:
        """Solid walls against one or both ends of a symbol."""
        top, bottom = int(inked.imag.min() - depth), int(inked.imag.max() + depth)
        for left in (inked.real.min() + 2 - 2 * depth, inked.real.max() - 1)[rng.integers(2) :]:
            self.ink[max(top, 0) : bottom, max(int(left), 0) : int(left + 2 * depth)] = 255

    def route(self, corner: complex, reach: float, rng: Generator) -> None:
        """Wires that turn and cross at right angles, to the right of a corner and below it."""
        far = complex(*self.ink.shape[::-1]) - corner
        for _ in range(3):
            start = complex(*rng.uniform(0, (far.real, far.imag)))
            end = start + complex(*rng.uniform(-reach, reach, 2))
            end = complex(max(end.real, 0), max(end.imag, 0))
            for each in (start, end):
                self.line(corner + each, corner + complex(start.real, end.imag))

    def grid(self, top: float, right: float, cell: complex) -> None:
        """Ruled cells, from a height down to near the foot of the sheet."""
        columns, rows = np.arange(8, right, cell.real), np.arange(top, len(self.ink) - 6, cell.imag)
        for x in columns:
            self.line(complex(x, rows[0]), complex(x, rows[-1]))
        for y in rows:
            self.line(complex(columns[0], y), complex(columns[-1], y))

    def done(self) -> Canvas:
        return 255 - np.maximum(self.ink, cv2.resize(self.lines, self.ink.shape[::-1], interpolation=cv2.INTER_AREA))


def drawings(rng: Generator) -> Course:
    """Glyphs that are taught from a legend of any size, or by rough boxes on a drawing."""
    radius, width = rng.choice([8, 10, 12, 15, 18, 24, 32, 50]), rng.choice([1, 1.3, 1.6, 2, 2.6])
    width, boxed, glyphs = (
        min(width * max(1, radius / 30), radius / 6),
        rng.random() < 0.5,
        dict(enumerate(_glyphs(rng))),
    )
    enlarged = 1 if boxed else rng.choice([1, 2.5, 4, 6 if radius < 20 else 0.4])
    pitch, taught, boxes = int(3.2 * max(radius, 20) + 14), {}, {}
    for label, glyph in glyphs.items():
        piece = (
            glyph.drawn(radius, width)
            if glyph.text
            else glyph.drawn(radius * enlarged, width * enlarged ** rng.uniform(0.5, 1))
        )
        legend = _Sheet(2 * len(piece) + 30, 2 * piece.shape[1] + 30, width)
        inked = legend.put(piece, complex(*legend.ink.shape[::-1]) / 2)
        if boxed:
            legend.wire(inked, pitch, 4 * bool(glyph.text), rng)
            corners = inked.real.min(), inked.imag.min(), inked.real.max() + 1, inked.imag.max() + 1
            boxes[label] = tuple((corners + rng.integers(1, 5, 4) * (-1, -1, 1, 1)).astype(int).tolist())
        taught[label] = legend.done()
    glyphs |= {TAUGHT + n: other for n in range(TAUGHT) if (other := _look_alike(glyphs[n], rng))}
    loose, lessons = rng.random() < 0.3, []  # drawn anew each time, or scanned
    for _ in range(2):
        sheet, truths = _Sheet(4 * pitch + 40 + 3 * radius, 4 * pitch, width * rng.uniform(0.6, 1.1)), []
        for (row, column), label in zip(np.ndindex(4, 4), rng.permutation(list(glyphs)), strict=False):
            glyph, varies = glyphs[label], loose and not glyphs[label].text
            angle = 0 if glyph.text else rng.choice([0, 90, 180, 270, rng.uniform(0, 360)])
            scale, stretch, pen = np.exp(rng.uniform(-1, 1, 3) * ((0.15, 0.3, 0.6) if varies else (0, 0, 0.15)))
            piece = glyph.drawn(radius * scale, width * pen, angle, complex(*rng.random(2)), stretch)
            piece = shapes.bent(piece, rng.uniform(0.2, 0.9) / (max(piece.shape) / 2), rng) if varies else piece
            if label < TAUGHT and radius > 30 and not glyph.text and rng.random() < 0.15:
                cv2.circle(
                    piece,
                    rng.choice(np.argwhere(piece > 100))[::-1].tolist(),
                    int(radius * rng.uniform(0.1, 0.35)),
                    (0,),
                    -1,
                )
            inked = sheet.put(piece, complex(column + 0.5, row + 0.5) * pitch)
            truths.append(
                Truth(
                    label, Pose(inked.mean().real, inked.mean().imag, angle, 1 if glyph.text else scale / enlarged), 0
                )
            )
            sheet.wire(inked, 0.45 * pitch, 4 * bool(glyph.text), rng)
            if label < TAUGHT and rng.random() < (0.15 if glyph.text or not label else 0.75 if glyph.filled else 0.45):
                sheet.cross(inked, 0.62 * pitch, rng)
            if label < TAUGHT and not glyph.text and angle % 90 == 0 and rng.random() < 0.2:
                sheet.wall(inked, 0.2 * radius + 3, rng)
            if rng.random() < 0.5:
                sheet.put(
                    shapes.lettered(word(rng, 4), rng.choice([10, 14])),
                    inked.mean().real + 1j * (inked.imag.max() + rng.integers(7 if glyph.text else 3, 13)),
                )
        box = radius * complex(np.ptp(glyphs[0].strokes[0].real), np.ptp(glyphs[0].strokes[0].imag))
        sheet.grid(4 * pitch + 4, 2.4 * pitch, complex(box.real / 2, box.imag))
        panel = complex(8 + box.real / 2 * rng.integers(2, 4), 4 * pitch + 4 + 1.5 * box.imag)  # it takes two cells
        middle, half = np.rint([2 * panel.imag, 2 * panel.real]).astype(int), int(box.imag) - sheet.pen // 2 - 1
        sheet.lines[middle[0] - half : middle[0] + half + 1, middle[1] - sheet.pen : middle[1] + sheet.pen + 1] = 0
        truths.append(Truth(0, Pose(panel.real - 0.25, panel.imag - 0.25, 0, 1 / enlarged), 0))
        sheet.ink[4 * pitch :, int(2.4 * pitch) + 8 :] = prose(
            sheet.ink[4 * pitch :, int(2.4 * pitch) + 8 :].shape, pitch // 8, rng
        )
        sheet.route(complex(2.4 * pitch + 8, 4 * pitch), 0.6 * pitch, rng)
        picture = sheet.done()
        lessons.append(
            (
                picture if rng.random() < 0.7 else synthetic.photograph(1 - picture / 255, blur=0.5, noise=2, rng=rng),
                truths,
            )
        )
    return Course(taught, lessons, boxes)
