"""Generated pictures with known answers. Each course teaches some shapes, and then shows them among strangers."""

import string
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from shaperecall import Pose, ShapeRecallError, synthetic
from shaperecall.synthetic import Truth
from shaperecall.synthetic.camera import expose
from shaperecall.synthetic.scenery import busy_ground
from training import shapes
from training.shapes import Canvas, Family


class Course(NamedTuple):
    """The taught pictures by label, and pictures with their truths. A truth whose label is not taught is a stranger."""

    taught: dict[int, NDArray[Any]]
    lessons: list[tuple[NDArray[Any], list[Truth]]]
    boxes: Mapping[int, tuple[int, int, int, int]] = MappingProxyType({})


def _shrunk(solid: Canvas, side: int) -> Canvas:
    return cv2.resize(solid, (side, side), interpolation=cv2.INTER_AREA)


def _doubled(solid: Canvas, rng: Generator) -> Canvas:
    """A shape with its own mirror image, or itself turned, as a cross is to a tee and a bone to a hammer."""
    wide = np.pad(solid, len(solid) // 4)
    for _ in range(8):
        other = np.roll(wide[:: rng.choice([1, -1]), ::-1], rng.integers(-len(solid) // 4, len(solid) // 4), axis=1)
        if 1.25 < np.count_nonzero(wide | other) / np.count_nonzero(wide) < 1.9:
            return np.maximum(wide, other)
    return shapes.bent(solid, 0.1, rng)


def _library(
    rng: Generator, count: int, strangers: int = 6, families: tuple[Family, ...] = shapes.ANY
) -> tuple[dict[int, NDArray[Any]], dict[int, Canvas]]:
    """Taught solids, as masks or photographs, and what is shown: those, some strangers, and some look-alikes."""
    solids = [_shrunk(shapes.solid(rng, families), rng.integers(120, 200)) for _ in range(count + strangers)]
    if strangers >= 6:
        solids[count // 3], solids[-1] = (_shrunk(each, 180) for each in shapes.eyed(rng))
    masks = rng.random() < 0.6
    shown = {n: 255 * (solid > 127).view(np.uint8) if masks else solid for n, solid in enumerate(solids)}
    taught = {
        n: shown[n] > 127 if masks else synthetic.photograph(shown[n] / 255, shading=0, rng=rng) for n in range(count)
    }
    for n in range(count // 6):
        shown[len(shown)] = shapes.bent(solids[n], rng.uniform(0.05, 0.1), rng)
        shown[len(shown)] = _doubled(solids[count - 1 - n], rng)
        shown[len(shown)] = shapes.limbed(solids[count // 2 + n], rng)
    return taught, {n: np.pad(each, 2) for n, each in shown.items()}


def _slashed(cover: NDArray[np.float32], rng: Generator) -> NDArray[np.float32]:
    """With broad lines of either tone right across the shape."""
    inked, cover = np.argwhere(cover >= cover.max() / 2) @ (1j, 1), cover.copy()
    for _ in range(rng.integers(3, 9)):
        line = rng.choice(inked) + len(cover) * np.exp(1j * rng.uniform(0, np.pi)) * np.array([-1, 1])
        cv2.polylines(cover, [shapes.fixed(line)], False, (int(rng.integers(2)),), int(rng.integers(1, 4)), shift=4)
    return cover


def _damaged(cover: NDArray[np.float32], rng: Generator) -> NDArray[np.float32]:
    steps = [
        [("cut", 0.45)],
        [("cut", 0.3)],
        [("cut", 0.25), ("clutter", 0.3)],
        [("cut", 0.28), ("clutter", 0.3), ("flipped", 0.13)],
        [("cut", 0.22), ("clutter", 0.2), ("flipped", 0.15)],
        [("clutter", 0.45)],
        [("scratches", 0.4)],
        [("bites", 0.25)],
        [("flipped", 0.28)],
        [("sparse", 0.65), ("flipped", 0.03)],
        [(rng.choice(["scan_lines", "ragged", "swollen", "thinned", "blotches", "speckle"]), 0.18)],
    ]
    if rng.random() < 0.16:
        return _slashed(cover, rng)
    for kind, most in steps[rng.integers(len(steps))]:
        cover = synthetic.damage(cover, kind, most * rng.uniform(0.6, 1), rng=rng)
    return cover


def singles(rng: Generator) -> Course:
    """One damaged shape a picture. Strangers are mostly whole."""
    taught, shown = _library(rng, 36, 36)
    lessons = []
    for n, label in enumerate([*shown, *taught, *shown]):
        side, shape = rng.choice([96, 128, 128, 128, 220]), shown[label]
        filling = side / len(shape)
        if n % 5 == 0:  # a real part is not quite its drawing
            shape = shapes.bent(shape, rng.uniform(0, 0.006), rng)
        elif n % 12 == 1 and label in taught:
            shape = shapes.recut(shape, rng.uniform(-0.09, 0.09))
        pose = synthetic.random_pose(
            shape, (side, side), scale_range=(0.55 * filling, 1.05 * filling), polarity="light", rng=rng
        )
        pose = replace(pose, stretch=rng.uniform(0, 0.12) * (n % 15 == 0), stretch_axis=rng.uniform(0, 180))
        cover = synthetic.place(shape, pose, (side, side), polarity="light")
        as_mask = rng.random() < 0.8
        cover = (cover > 0.5).astype(np.float32) if as_mask else cover
        if label in taught or rng.random() < 0.15:
            cover = _damaged(cover, rng) if n % 5 and n % 12 != 1 else cover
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


def likenesses(rng: Generator) -> Course:
    """Simple shapes, among things that are roughly the same but are patterned, as coins, stones and boxes are."""
    taught, shown = _library(rng, 10, 2, shapes.SIMPLE)
    alike = {-1 - n: shapes.bent(shown[n], rng.uniform(0.012, 0.05), rng) for n in taught}
    size, lessons = (300, 400), []
    for n in range(8):
        is_true = n % 2 == 0
        with suppress(ShapeRecallError):
            cover, truths = synthetic.scene(
                shown if is_true else alike, size, count=6, scale_range=(0.35, 1.0), visible=1, rng=rng
            )
            ground = busy_ground(size, rng.choice([0.1, 0.3, 1]), rng)
            pattern = busy_ground(size, rng.choice([0, 0, 0, 0.5]) if is_true else rng.uniform(0.3, 1), rng)
            pattern += np.sign(127 - ground.mean()) * rng.uniform(60, 120) + ground.mean() - pattern.mean()
            picture = expose(ground + cover[..., None] * (pattern - ground), 2, rng)
            lessons.append((picture if is_true else cv2.resize(picture, None, fx=rng.uniform(1, 1.15), fy=1), truths))
    return Course(taught, lessons)


def packed(rng: Generator) -> Course:
    """Small, plain parts that touch, or have a reflection in them, among lettering."""
    side = rng.choice([20, 28, 40, 56, 90])
    solids = [_shrunk(shapes.solid(rng, shapes.PLAIN), side) for _ in range(4)]
    taught = {n: synthetic.photograph(np.pad(solids[n], 8) / 255, shading=0, rng=rng) for n in range(3)}
    lessons = []
    for label, solid in enumerate(solids):
        cover, truths = np.zeros((260, 260), np.float32), []
        width, height = np.add(cv2.boundingRect((solid > 127).view(np.uint8))[2:], rng.choice([0, 0, 3, 5, 12]))
        if cv2.countNonZero(solid) > 0.85 * width * height:  # blocks that touch have no edges
            width, height = width + 3, height + 3
        scale = rng.choice([1, rng.uniform(0.8, 1.3)])
        nested = rng.random() < 0.5 and cv2.countNonZero(solid) < 0.8 * width * height  # as balls lie
        for column, row in np.ndindex(min(6, int(220 / width / scale)), min(6, int(150 / height / scale))):
            x, y = column + 0.8 + nested * (row % 2) / 2, (row * 0.866 if nested and width == height else row) + 0.8
            pose = Pose(scale * width * x + rng.uniform(0, 0.4), scale * height * y, 0, scale)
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
            truths.append(Truth(label, pose, 0))
        cover[200:] = np.maximum(cover[200:], prose((60, 260), 8, rng) / 255)
        lessons.append((synthetic.photograph(cover, blur=0.7, noise=2, rng=rng), truths))
    return Course(taught, lessons)


def paste(sheet: Canvas, piece: Canvas, x: int, y: int) -> None:
    """Add a piece's ink to a sheet, with its first pixel at (x, y)."""
    window = sheet[max(y, 0) : max(y + len(piece), 0), max(x, 0) : max(x + piece.shape[1], 0)]
    np.maximum(window, piece[max(-y, 0) :, max(-x, 0) :][: len(window), : window.shape[1]], out=window)


def word(rng: Generator, length: int) -> str:
    """Random letters and digits."""
    return "".join(rng.choice(list(string.ascii_letters + string.ascii_uppercase + 3 * string.digits + "-/.+"), length))


def prose(size: tuple[int, int], words: int, rng: Generator) -> Canvas:
    """Words of many sizes, strewn about."""
    sheet = np.zeros(size, np.uint8)
    for _ in range(words):
        piece = shapes.lettered(word(rng, rng.integers(3, 9)), rng.choice([10, 14, 20, 26, 34]))
        paste(sheet, np.rot90(piece, int(rng.random() < 0.2)), rng.integers(-20, size[1]), rng.integers(-10, size[0]))
    return sheet
