"""Generated pictures with known answers. Each course teaches some shapes, and then shows them among strangers."""

import string
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from shaperecall import Pose, ShapeRecallError, synthetic
from shaperecall.synthetic import Truth
from training import shapes
from training.shapes import Canvas


class Course(NamedTuple):
    """The taught pictures by label, and pictures with their truths. A truth whose label is not taught is a stranger."""

    taught: dict[int, NDArray[Any]]
    lessons: list[tuple[NDArray[Any], list[Truth]]]


def _shrunk(solid: Canvas, side: int) -> Canvas:
    return cv2.resize(solid, (side, side), interpolation=cv2.INTER_AREA)


def _library(rng: Generator, count: int) -> tuple[dict[int, NDArray[Any]], dict[int, Canvas]]:
    """Taught solids, as masks or photographs, and what is shown: those, as many strangers, and some look-alikes."""
    solids = [_shrunk(shapes.solid(rng), rng.integers(120, 200)) for _ in range(count + count // 4)]
    masks = rng.random() < 0.6
    shown = {n: 255 * (solid > 127).view(np.uint8) if masks else solid for n, solid in enumerate(solids)}
    taught = {
        n: shown[n] > 127 if masks else synthetic.photograph(shown[n] / 255, shading=0, rng=rng) for n in range(count)
    }
    for n in range(count // 6):
        shown[len(shown)] = shapes.bent(solids[n], rng.uniform(0.05, 0.1), rng)
    return taught, {n: np.pad(each, 2) for n, each in shown.items()}


def _damaged(cover: NDArray[np.float32], rng: Generator) -> NDArray[np.float32]:
    steps = [
        [("cut", 0.42)],
        [("cut", 0.3)],
        [("cut", 0.25), ("clutter", 0.3)],
        [("cut", 0.25), ("clutter", 0.3), ("flipped", 0.12)],
        [("clutter", 0.45)],
        [("scratches", 0.35)],
        [("bites", 0.25)],
        [("flipped", 0.27)],
        [("sparse", 0.6), ("flipped", 0.03)],
        [(rng.choice(["scan_lines", "ragged", "swollen", "thinned", "blotches", "speckle"]), 0.18)],
        [],
    ]
    for kind, most in steps[rng.integers(len(steps))]:
        cover = synthetic.damage(cover, kind, most * rng.uniform(0.5, 1), rng=rng)
    return cover


def singles(rng: Generator) -> Course:
    """One damaged shape a picture. Strangers are mostly whole."""
    taught, shown = _library(rng, 36)
    lessons = []
    for n, label in enumerate([*shown, *shown, *range(36, len(shown))] * 2):
        side, shape = rng.choice([96, 128, 128, 128, 220]), shown[label]
        filling = side / len(shape)
        if n % 5 == 0:  # a real part is not quite its drawing
            shape = shapes.bent(shape, rng.uniform(0, 0.009), rng)
        pose = synthetic.random_pose(
            shape, (side, side), scale_range=(0.55 * filling, 1.05 * filling), polarity="light", rng=rng
        )
        cover = synthetic.place(shape, pose, (side, side), polarity="light")
        as_mask = rng.random() < 0.8
        cover = (cover > 0.5).astype(np.float32) if as_mask else cover
        if label in taught or rng.random() < 0.15:
            cover = _damaged(cover, rng) if n % 5 else cover
        elif rng.random() < 0.4:
            cover = synthetic.damage(cover, "flipped", rng.uniform(0.02, 0.2), rng=rng)
        lessons.append(
            (
                cover > 0.5 if as_mask else synthetic.photograph(cover, blur=rng.uniform(0.3, 1.3), rng=rng),
                [Truth(label, pose, 0)],
            )
        )
    lessons += [(rng.random((128, 128)) < share, []) for share in rng.uniform(0.02, 0.5, 10)]
    return Course(taught, lessons)


def trays(rng: Generator) -> Course:
    """Shapes that overlap and cross the border."""
    taught, shown = _library(rng, 24)
    lessons = []
    for n in range(10):
        with suppress(ShapeRecallError):  # too crowded
            cover, truths = synthetic.scene(shown, (400, 500), count=9, scale_range=(0.45, 1.2), visible=0.58, rng=rng)
            speckled = (cover > 0.5) ^ (rng.random(cover.shape) < 0.02)
            lessons.append((speckled if n % 2 else synthetic.photograph(cover, rng=rng), truths))
    return Course(taught, lessons)


def clutter(rng: Generator) -> Course:
    """Coloured parts on a busy ground, under uneven light and glare."""
    taught, shown = _library(rng, 24)
    lessons = []
    for _ in range(6):
        looks = {"busy": rng.choice([0.3, 1, 1, 1]), "glare": rng.choice([0, 0, 0.8]), "noise": rng.uniform(1, 5)}
        with suppress(ShapeRecallError):
            lessons.append(
                synthetic.colour_scene(shown, (360, 440), count=6, scale_range=(0.45, 1.3), rng=rng, **looks)
            )
    return Course(taught, lessons)


def packed(rng: Generator) -> Course:
    """Small, plain parts that touch, or have a reflection in them, among lettering."""
    side = rng.choice([20, 28, 40, 56, 90])
    solids = [_shrunk(shapes.solid(rng, plain=True), side) for _ in range(4)]
    taught = {n: synthetic.photograph(np.pad(solids[n], 8) / 255, shading=0, rng=rng) for n in range(3)}
    lessons = []
    for label, solid in enumerate(solids):
        cover, truths = np.zeros((260, 260), np.float32), []
        width, height = np.add(cv2.boundingRect((solid > 127).view(np.uint8))[2:], rng.choice([0, 0, 3, 5, 12]))
        is_round, scale = cv2.countNonZero(solid) < 0.85 * width * height, rng.choice([1, rng.uniform(0.8, 1.3)])
        for column, row in np.ndindex(min(4, int(200 / width / scale)), min(3, int(150 / height / scale))):
            pose = Pose(scale * width * (column + 0.8) + rng.uniform(0, 0.4), scale * height * (row + 0.8), 0, scale)
            part = synthetic.place(np.pad(solid, 2), pose, cover.shape, polarity="light")
            if rng.random() < 0.2:
                at = np.int32(np.add((pose.x, pose.y), rng.normal(0, side / 20, 2))).tolist()
                cv2.ellipse(
                    part,
                    at,
                    np.int32(rng.uniform(0.08, 0.25, 2) * min(width, height) * scale).tolist(),
                    30,
                    0,
                    360,
                    (0,),
                    -1,
                )
            cover = np.maximum(cover, part)
            truths.append(Truth(label, pose, 0 if is_round or width > cv2.boundingRect(solid)[2] else -1))
        cover[200:] = np.maximum(cover[200:], _prose((60, 260), 8, rng) / 255)
        lessons.append((synthetic.photograph(cover, blur=0.7, noise=2, rng=rng), truths))
    return Course(taught, lessons)


def _paste(sheet: Canvas, piece: Canvas, x: int, y: int) -> None:
    window = sheet[max(y, 0) : max(y + len(piece), 0), max(x, 0) : max(x + piece.shape[1], 0)]
    np.maximum(window, piece[max(-y, 0) :, max(-x, 0) :][: len(window), : window.shape[1]], out=window)


def _word(rng: Generator, length: int) -> str:
    return "".join(rng.choice(list(string.ascii_letters + string.ascii_uppercase + 3 * string.digits + "-/.+"), length))


def _prose(size: tuple[int, int], words: int, rng: Generator) -> Canvas:
    sheet = np.zeros(size, np.uint8)
    for _ in range(words):
        word = shapes.lettered(_word(rng, rng.integers(3, 9)), rng.choice([10, 14, 20, 26, 34]))
        _paste(sheet, np.rot90(word, int(rng.random() < 0.2)), rng.integers(-20, size[1]), rng.integers(-10, size[0]))
    return sheet


def _look_alike(strokes: list[shapes.Curve], rng: Generator) -> list[shapes.Curve] | None:
    """A symbol with a good part of its strokes added, dropped or changed; None if too little came of it."""
    dropped = [rng.integers(len(strokes))] if rng.random() < 0.5 else []
    added = [shapes.stroke(rng) for _ in range(rng.integers(not dropped, 4))]
    kept = [each for n, each in enumerate(strokes) if n not in dropped]
    before, after = (shapes.stroked(each, 30, 2) > 100 for each in (strokes, kept + added))
    near = [cv2.dilate(each.view(np.uint8), np.ones((5, 5))) > 0 for each in (before, after)]
    return (
        kept + added
        if after.any() and 0.7 * (after & ~near[0]).sum() + (before & ~near[1]).sum() > 0.17 * before.sum()
        else None
    )


def drawings(rng: Generator) -> Course:
    """Line symbols and tags on wires, among text, rules and hatching, with look-alikes of each."""
    radius, width = rng.choice([9, 11, 14, 18, 24, 32, 50]), rng.choice([1, 1.3, 1.6, 2, 2.6])
    width, enlarged = width * max(1, radius / 30), rng.choice([1, 1, 1, 2.5])
    symbols: dict[int, Any] = {n: shapes.symbol(rng) for n in range(5)} | {5: _word(rng, rng.integers(2, 5)).upper()}
    height = min(max(radius, 15), 26)
    taught = {
        n: 255 - shapes.stroked(symbols[n], radius * enlarged, width * enlarged ** rng.uniform(0.3, 1))
        for n in range(5)
    }
    taught[5] = 255 - shapes.lettered(symbols[5], height)
    symbols |= {6 + n: other for n in range(5) if (other := _look_alike(symbols[n], rng))}
    symbols[11] = symbols[5][:-1] + rng.choice([each for each in "1234579AEHKTX" if each != symbols[5][-1]])
    pitch, lessons = int(3.2 * max(radius, height) + 14), []
    for _ in range(3):
        sheet, truths = np.zeros((3 * pitch + 90, 4 * pitch), np.uint8), []
        lines, thickness = (
            np.zeros((2 * len(sheet), 2 * sheet.shape[1]), np.uint8),
            max(round(2 * width * rng.uniform(0.6, 1.1)) - 1, 2),
        )
        for (row, column), label in zip(np.ndindex(3, 4), rng.permutation(list(symbols)), strict=False):
            angle, shift = rng.choice([0, 90, 180, 270, rng.uniform(0, 360)]), complex(*rng.random(2))
            if isinstance(symbols[label], str):
                angle, piece = 0, shapes.lettered(symbols[label], height, shift)
            else:
                piece = shapes.stroked(
                    symbols[label], radius, width * rng.uniform(0.8, 1.25), np.exp(-1j * np.radians(angle)), shift
                )
            if rng.random() < 0.3:  # a scan is bent a little
                piece = shapes.bent(piece, rng.uniform(0.1, 0.6) / (len(piece) / 2), rng)
            moments, x, y = (
                cv2.moments(piece),
                column * pitch + (pitch - piece.shape[1]) // 2,
                row * pitch + (pitch - len(piece)) // 2,
            )
            centre = complex(x + moments["m10"] / moments["m00"], y + moments["m01"] / moments["m00"])
            truths.append(Truth(label, Pose(centre.real, centre.imag, angle, 1 if label == 5 else 1 / enlarged), 0))
            inked = np.argwhere(piece > 100) @ (1j, 1) + complex(x, y)
            for way in rng.choice([1, -1, 1j, -1j], rng.choice([0, 1, 2, 2]), replace=False):  # wires that end on it
                start = inked[np.argmax(((inked - centre) / way).real - 3 * np.abs(((inked - centre) / way).imag))]
                cv2.polylines(
                    lines,
                    [shapes.fixed(2 * np.array([start, start + way * pitch * 0.45]))],
                    False,
                    (255,),
                    thickness,
                    shift=4,
                )
            if label < 6 and rng.random() < 0.4 and label != 5:  # a wall along it, a wire across it, or a staff
                way, count = rng.choice([1, 1j, np.exp(1j * rng.uniform(0, 3))]), rng.choice([1, 1, 1, 3])
                for n in range(count):
                    at = centre + 1j * way * (
                        radius * rng.uniform(-0.9, 0.9) if count == 1 else (n - 0.8) * max(0.7 * radius, 12)
                    )
                    cv2.polylines(
                        lines,
                        [shapes.fixed(2 * (at + way * pitch * np.array([-0.62, 0.62])))],
                        False,
                        (255,),
                        thickness,
                        shift=4,
                    )
            if label < 6 and radius > 20 and rng.random() < 0.15:
                cv2.circle(
                    piece,
                    np.int32(rng.choice(np.argwhere(piece > 100))[::-1]).tolist(),
                    int(radius * rng.uniform(0.15, 0.4)),
                    (0,),
                    -1,
                )
            _paste(sheet, piece, x, y)
            if rng.random() < 0.5:
                word = shapes.lettered(_word(rng, 4), rng.choice([10, 14]))
                _paste(
                    sheet,
                    word,
                    int(centre.real) - 20,
                    int(inked.imag.max()) - rng.integers(0, 9 if radius > 13 and label != 5 else 3),
                )
        ruled = int(rng.uniform(0.7, 1.8) * radius + 3)
        lines[-180 :: 2 * ruled, : 3 * pitch] = lines[-180:, : 3 * pitch : 2 * ruled] = 255
        lines[-179 :: 2 * ruled, : 3 * pitch] = lines[-180:, 1 : 3 * pitch : 2 * ruled] = 255
        sheet[-80:, 3 * pitch // 2 :] = _prose(sheet[-80:, 3 * pitch // 2 :].shape, pitch // 6, rng)
        sheet = np.maximum(sheet, cv2.resize(lines, sheet.shape[::-1], interpolation=cv2.INTER_AREA))
        lessons.append(
            (
                255 - sheet if rng.random() < 0.7 else synthetic.photograph(sheet / 255, blur=0.5, noise=2, rng=rng),
                truths,
            )
        )
    return Course(taught, lessons)


# How many courses of each kind make one round.
CURRICULUM = ((singles, 2), (trays, 2), (clutter, 2), (packed, 10), (drawings, 16))


def courses(seed: int) -> Iterator[tuple[str, Course]]:
    """One round, and the name of each course's kind."""
    for number, (kind, count) in enumerate(CURRICULUM):
        for n in range(count):
            yield kind.__name__, kind(np.random.default_rng([seed, number, n]))
