"""Make posed, damaged and crowded pictures whose answers are known.

Shapes go in as any picture. What comes out is *coverage*: float32 from 0 (ground) to 1 (ink), which every estimator
reads as it is, and which `photograph` turns into a grey picture. `colour_scene` makes a colour photograph at once.

Examples
--------
>>> from shaperecall import samples, synthetic
>>> key = samples.parts()["key"]
>>> pose = synthetic.random_pose(key, (128, 128), rng=0)
>>> cover = synthetic.damage(synthetic.place(key, pose, (128, 128)), "cut", 0.25, rng=0)
>>> picture = synthetic.photograph(cover, rng=0)
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.random import Generator, default_rng
from numpy.typing import NDArray

from shaperecall.errors import PictureError, ShapeRecallError
from shaperecall.geometry.pose import Pose
from shaperecall.pictures.damage import DAMAGE, Cover, rim
from shaperecall.pictures.foreground import ink
from shaperecall.pictures.pixels import bands, check_size
from shaperecall.pictures.read import Picture, name_of, read
from shaperecall.pictures.scenery import busy_ground, expose, paint
from shaperecall.pictures.tones import Polarity

__all__ = ["DAMAGE", "Truth", "colour_scene", "damage", "photograph", "place", "random_pose", "scene", "sheet"]

Seed: TypeAlias = int | Generator | None
_Window: TypeAlias = tuple[slice, slice]

_SAMPLES = 4  # along each side of a pixel
_TRIES = 100  # to find room for one more part in a scene
_INK_LEVEL, _GROUND_LEVEL = 40, 215  # leave room for noise on both sides


@dataclass(frozen=True)
class Truth:
    """One shape that was put in a picture.

    Attributes
    ----------
    label
        Its key in the mapping of shapes.
    pose : Pose
        Where it lies.
    radius : float
        None of its ink is further than this many pixels from the pose's x and y.
    """

    label: Any
    pose: Pose
    radius: float


class _Stencil:
    """A shape's ink, measured once to be drawn many times."""

    def __init__(self, shape: Picture, polarity: Polarity = "auto") -> None:
        whole = ink(read(shape), polarity)
        y, x = np.nonzero(whole)
        if len(x) == 0:
            raise PictureError(f"{name_of(shape)}: it is blank, so there is no shape to place")
        self.origin = (float(np.average(x, weights=whole[y, x])), float(np.average(y, weights=whole[y, x])))
        self.radius = float(np.hypot(x - self.origin[0], y - self.origin[1]).max()) + 1
        self.ink = np.pad(whole[y.min() : y.max() + 1, x.min() : x.max() + 1], 1)
        self.corner = np.array([x.min() - 1, y.min() - 1])

    def pose(self, x: float, y: float, scale: float, mirror: bool, rng: Generator) -> Pose:
        return Pose(float(x), float(y), rng.uniform(0, 360), scale, mirror and rng.random() < 0.5, self.origin)

    def drawn(self, pose: Pose, size: tuple[int, int]) -> tuple[_Window, Cover]:
        """The posed shape's coverage in a window of the picture. Both grids are divided finely for the warp."""
        reach = self.radius * pose.scale * (1 + pose.stretch / 2) + 1
        left, top = max(0, math.floor(pose.x - reach)), max(0, math.floor(pose.y - reach))
        right, bottom = min(size[1], math.ceil(pose.x + reach) + 1), min(size[0], math.ceil(pose.y + reach) + 1)
        if right <= left or bottom <= top:
            return (slice(0), slice(0)), np.zeros((0, 0), np.float32)
        split = math.ceil(_SAMPLES * pose.scale)
        samples = math.ceil(split / pose.scale)
        matrix = replace(pose, origin=self.origin).matrix
        first = matrix @ (*(self.corner + 0.5 / split - 0.5), 1)  # where the first fine pixel of the ink goes
        fine_matrix = np.column_stack([matrix[:, :2] * samples / split, (first - (left, top) + 0.5) * samples - 0.5])
        width, height = right - left, bottom - top
        fine = cv2.warpAffine(self._divided(split, pose.scale), fine_matrix, (width * samples, height * samples))
        cover = cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA)
        return (slice(top, bottom), slice(left, right)), np.divide(cover, 255, dtype=np.float32)

    def _divided(self, split: int, scale: float) -> NDArray[Any]:
        """Pixels are squares of ink, unless they will be enlarged: then edges are kept smooth and sharp."""
        if scale <= 1:
            return cv2.resize(self.ink, None, fx=split, fy=split, interpolation=cv2.INTER_NEAREST_EXACT)
        smooth = cv2.resize(self.ink, None, fx=split, fy=split, interpolation=cv2.INTER_CUBIC)
        return cv2.addWeighted(smooth, scale, smooth, 0, 127.5 * (1 - scale))


def _blank(size: tuple[int, int]) -> Cover:
    if np.shape(size) != (2,) or min(size) < 1:
        raise ShapeRecallError(f"expected a size of (height, width) in pixels, but got {size}")
    check_size(*size)
    return np.zeros(size, np.float32)


def _scale(scale_range: tuple[float, float], rng: Generator) -> float:
    low, high = scale_range
    if not 0 < low <= high < math.inf:
        raise ShapeRecallError(f"expected a scale_range (low, high) with 0 < low <= high, but got {scale_range}")
    return float(low * (high / low) ** rng.random())


def place(shape: Picture, pose: Pose, size: tuple[int, int], *, polarity: Polarity = "auto") -> Cover:
    """Draw a shape at a pose, as the share of each pixel that it covers.

    Parameters
    ----------
    shape : picture
    pose : Pose
        The shape's centroid goes to its x and y. Its ``origin`` and ``tilt`` are not used.
    size : (height, width)
        Of the picture, in pixels.
    polarity : {"auto", "dark", "light"}
        The tone of the shape in its own picture.

    Returns
    -------
    cover : float32 array of shape (height, width)
        From 0 for ground to 1 for ink.
    """
    if not (np.isfinite([pose.x, pose.y, pose.angle, pose.scale]).all() and pose.scale > 0):
        raise ShapeRecallError(f"expected a finite pose with a scale above 0, but got {pose}")
    cover = _blank(size)
    window, drawn = _Stencil(shape, polarity).drawn(pose, size)
    cover[window] = drawn
    return cover


def random_pose(
    shape: Picture,
    size: tuple[int, int],
    *,
    scale_range: tuple[float, float] | None = None,
    mirror: bool = False,
    polarity: Polarity = "auto",
    rng: Seed = None,
) -> Pose:
    """A pose at any angle that keeps the shape inside the picture, if it fits.

    Parameters
    ----------
    shape : picture
    size : (height, width)
        Of the picture, in pixels.
    scale_range : (float, float), optional
        Its size, relative to its own picture. By default it spans 55% to 90% of the shorter side.
    mirror : bool
        Whether half of the poses are mirrored.
    polarity : {"auto", "dark", "light"}
        The tone of the shape in its own picture.
    rng : int or Generator, optional
        A seed, or the generator to draw from.

    Returns
    -------
    Pose
    """
    stencil, rng = _Stencil(shape, polarity), default_rng(rng)
    filling = min(size) / (2 * stencil.radius)
    scale = _scale(scale_range or (0.55 * filling, 0.9 * filling), rng)
    y, x = ((side - 1) / 2 + rng.uniform(-1, 1) * max(0, (side - 3) / 2 - scale * stencil.radius) for side in size)
    return stencil.pose(x, y, scale, mirror, rng)


def _as_cover(cover: NDArray[Any]) -> Cover:
    array = np.array(cover, np.float32, order="C")
    if array.ndim != 2 or array.size == 0 or not 0 <= array.min() <= array.max() <= 1:
        raise PictureError("expected a mask, or coverage from 0 to 1 of shape (height, width), such as `place` returns")
    return array


def damage(cover: NDArray[Any], kind: str, strength: float, *, rng: Seed = None) -> Cover:
    """Damage a mask or coverage. Call it again on the result to mix kinds.

    Parameters
    ----------
    cover : array of shape (height, width)
        A mask, or coverage from 0 to 1. It is not changed.
    kind : str
        A key of `DAMAGE`: flipped, speckle, blotches, scan_lines, sparse, cut, bites, clutter, scratches, swollen,
        thinned or ragged.
    strength : float
        From 0 to 1: mostly the share of the pixels, or of the shape's area, that changes. 0.1 is mild, 0.4 severe.
    rng : int or Generator, optional
        A seed, or the generator to draw from.

    Returns
    -------
    cover : float32 array of shape (height, width)
        From 0 for ground to 1 for ink.
    """
    if kind not in DAMAGE:
        raise ShapeRecallError(f"expected one of the kinds of damage {', '.join(DAMAGE)}, but got {kind!r}")
    if not 0 <= strength <= 1:
        raise ShapeRecallError(f"expected a strength from 0 to 1, but got {strength}")
    whole = _as_cover(cover)
    if strength == 0:
        return whole
    return np.clip(DAMAGE[kind](whole, strength, default_rng(rng)), 0, 1).astype(np.float32, copy=False)


def photograph(
    cover: NDArray[Any], *, blur: float = 0.8, noise: float = 3.0, shading: float = 0.25, rng: Seed = None
) -> NDArray[np.uint8]:
    """A mask or coverage as a camera sees it: dark on light. Take it from 255 for light on dark.

    Parameters
    ----------
    cover : array of shape (height, width)
        A mask, or coverage from 0 to 1. It is not changed.
    blur : float
        Of the lens: a standard deviation in pixels.
    noise : float
        Of the sensor: a standard deviation in grey levels.
    shading : float
        The share of the light that is lost from one corner of the picture to the opposite one.
    rng : int or Generator, optional
        A seed, or the generator to draw from.

    Returns
    -------
    uint8 array of shape (height, width)
    """
    sharp, rng = _as_cover(cover), default_rng(rng)
    blurred = cv2.GaussianBlur(sharp, (0, 0), blur) if blur > 0 else sharp
    steep = rng.random()
    fall_y, fall_x = (
        np.linspace(0, shading * share, side, dtype=np.float32)[:: rng.choice([-1, 1])]
        for side, share in zip(sharp.shape, (steep, 1 - steep), strict=True)
    )
    grey = np.empty(sharp.shape, np.uint8)
    for rows in bands(*sharp.shape):
        lit = (_GROUND_LEVEL - (_GROUND_LEVEL - _INK_LEVEL) * blurred[rows]) * (1 - fall_y[rows, None] - fall_x)
        grey[rows] = np.rint(np.clip(lit + noise * rng.standard_normal(lit.shape, np.float32), 0, 255))
    return grey


def _dealt(shapes: Mapping[Any, Picture], count: int, rng: Generator) -> list[tuple[Any, _Stencil]]:
    """Shapes in random order, each as often as any other."""
    if not shapes:
        raise ShapeRecallError("expected at least one shape, by its label, but got none")
    stencils = [(label, _Stencil(shape)) for label, shape in shapes.items()]
    order = rng.permutation(len(stencils))
    return [stencils[order[n % len(order)]] for n in rng.permutation(count)]


def scene(
    shapes: Mapping[Any, Picture],
    size: tuple[int, int] = (480, 640),
    *,
    count: int = 10,
    scale_range: tuple[float, float] = (0.6, 1.1),
    visible: float = 0.7,
    mirror: bool = False,
    rng: Seed = None,
) -> tuple[Cover, list[Truth]]:
    """Parts tipped onto a tray, where they touch, overlap and cross the border; and where each one lies.

    Parameters
    ----------
    shapes : mapping from label to picture
    size : (height, width)
        Of the picture, in pixels.
    count : int
        How many parts, with each shape as often as any other. It is an error if they do not fit.
    scale_range : (float, float)
        Their sizes, relative to their pictures.
    visible : float
        The share of its outline that each part keeps in view. 1 keeps them whole and apart.
    mirror : bool
        Whether half of them are mirrored.
    rng : int or Generator, optional
        A seed, or the generator to draw from.

    Returns
    -------
    cover : float32 array of shape (height, width)
        From 0 for ground to 1 for ink.
    truths : list of Truth
    """
    rng = default_rng(rng)
    cover = _blank(size)
    owners = np.full(size, -1, np.int32)  # whose outline is in view at each pixel
    spare = np.zeros(count)  # how many more pixels of its outline each part may lose
    truths: list[Truth] = []
    for index, (label, stencil) in enumerate(_dealt(shapes, count, rng)):
        for _ in range(_TRIES):
            scale = _scale(scale_range, rng)
            pose = stencil.pose(rng.uniform(0, size[1] - 1), rng.uniform(0, size[0] - 1), scale, mirror, rng)
            window, drawn, outline, length = _outlined(stencil, pose, size)
            covered = cv2.dilate((drawn > 0).view(np.uint8), np.ones((3, 3))) > 0
            lost = np.bincount(owners[window][covered] + 1, minlength=count + 1)[1:]
            outline &= cover[window] == 0
            if outline.sum() >= visible * length and (lost <= spare).all():
                break
        else:
            raise ShapeRecallError(f"only {index} of {count} shapes fit; ask for fewer, smaller or less visible ones")
        spare -= lost
        spare[index] = outline.sum() - visible * length
        owners[window][covered] = -1
        owners[window][outline] = index
        cover[window] = np.maximum(cover[window], drawn)
        truths.append(Truth(label, pose, stencil.radius * scale))
    return cover, truths


def colour_scene(
    shapes: Mapping[Any, Picture],
    size: tuple[int, int] = (480, 640),
    *,
    count: int = 6,
    scale_range: tuple[float, float] = (0.6, 1.1),
    busy: float = 1.0,
    glare: float = 0.6,
    noise: float = 3.0,
    rng: Seed = None,
) -> tuple[NDArray[np.uint8], list[Truth]]:
    """A colour photograph of light and dark parts that lie apart on a busy ground, with shading, a shadow and glare.

    Parameters
    ----------
    shapes : mapping from label to picture
    size : (height, width)
        In pixels.
    count : int
        How many parts. It is an error if they do not fit.
    scale_range : (float, float)
        Their sizes, relative to their pictures.
    busy, glare : float
        From 0 to 1: the contrast of the ground's pattern, and the brightness of the highlights on the parts.
    noise : float
        Of the sensor: a standard deviation in grey levels.
    rng : int or Generator, optional
        A seed, or the generator to draw from.

    Returns
    -------
    picture : uint8 array of shape (height, width, 3)
    truths : list of Truth
    """
    rng = default_rng(rng)
    _, truths = scene(shapes, size, count=count, scale_range=scale_range, visible=1, rng=rng)
    picture = busy_ground(size, busy, rng)
    for truth in truths:
        window, cover = _Stencil(shapes[truth.label]).drawn(truth.pose, size)
        paint(picture[window], cover, glare, rng)
    return expose(picture, noise, rng), truths


def _outlined(stencil: _Stencil, pose: Pose, size: tuple[int, int]) -> tuple[_Window, Cover, NDArray[np.bool_], int]:
    """A shape's window, with the coverage and outline in it; and the length of its outline, beyond the border too."""
    margin = math.ceil(stencil.radius * pose.scale) + 2
    moved = replace(pose, x=pose.x + margin, y=pose.y + margin)
    padded, drawn = stencil.drawn(moved, (size[0] + 2 * margin, size[1] + 2 * margin))
    outline = rim(drawn >= drawn.max() / 2)
    top, left = (span.start - margin for span in padded)
    inside = (slice(max(0, -top), size[0] - top), slice(max(0, -left), size[1] - left))
    window = (slice(max(0, top), top + len(drawn)), slice(max(0, left), left + drawn.shape[1]))
    return window, drawn[inside], outline[inside], int(outline.sum())


def sheet(
    symbols: Mapping[Any, Picture],
    size: tuple[int, int] = (1200, 1600),
    *,
    count: int = 24,
    scale_range: tuple[float, float] = (0.6, 1.0),
    rng: Seed = None,
) -> tuple[Cover, list[Truth]]:
    """A drawing: rows of symbols at any angle, joined by wires and crossed by others; and where each symbol lies.

    Parameters
    ----------
    symbols : mapping from label to picture
    size : (height, width)
        Of the picture, in pixels.
    count : int
        How many symbols, with each as often as any other. It is an error if they do not fit.
    scale_range : (float, float)
        Their sizes, relative to their pictures.
    rng : int or Generator, optional
        A seed, or the generator to draw from.

    Returns
    -------
    cover : float32 array of shape (height, width)
        From 0 for ground to 1 for ink.
    truths : list of Truth
    """
    rng = default_rng(rng)
    cover, dealt = _blank(size), _dealt(symbols, count, rng)
    columns = max(1, round(math.sqrt(count * size[1] / size[0])))
    cell = np.array([size[1] / columns, size[0] / max(1, math.ceil(count / columns))])
    wires = np.zeros(size, np.uint8)
    thickness = max(1, round(2 * scale_range[0]))
    truths: list[Truth] = []
    loose_end = np.zeros(2)
    for index, (label, stencil) in enumerate(dealt):
        scale = _scale(scale_range, rng)
        play = cell / 2 - stencil.radius * scale - 2
        if play.min() < 0:
            raise ShapeRecallError(f"{count} symbols do not fit on the sheet; ask for fewer or smaller ones")
        row, column = divmod(index, columns)
        x, y = cell * (column + 0.5, row + 0.5) + rng.uniform(-play, play)
        pose = stencil.pose(x, y, scale, False, rng)
        window, drawn = stencil.drawn(pose, size)
        cover[window] = drawn
        truths.append(Truth(label, pose, stencil.radius * scale))

        # A wire leaves each symbol's rightmost point for the next one's leftmost, bending between their cells.
        points = np.argwhere((drawn >= drawn.max() / 2).T) + np.array([window[1].start, window[0].start])
        bend = cell[0] * column
        start = loose_end if column else (0, points[0, 1])
        paths = [[start, (bend, start[1]), (bend, points[0, 1]), points[0]]]
        loose_end = points[-1]
        if index % 3 == 0:
            across = x + rng.uniform(-0.5, 0.5) * stencil.radius * scale
            paths.append([(across, cell[1] * row), (across, cell[1] * (row + 1))])
        cv2.polylines(wires, [np.array(path).astype(np.int32) for path in paths], False, (1,), thickness)
    return np.maximum(cover, wires, out=cover), truths
