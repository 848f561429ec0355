"""Draw one shape at a pose, given or random."""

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
from shaperecall.pictures.foreground import ink
from shaperecall.pictures.read import Picture, name_of, read
from shaperecall.pictures.tones import Polarity
from shaperecall.synthetic.coverage import Cover, Seed, blank

Slices: TypeAlias = tuple[slice, slice]

_SAMPLES = 4  # along each side of a pixel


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
    cover = blank(size)
    window, drawn = Stencil(shape, polarity).drawn(pose, size)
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
    stencil, rng = Stencil(shape, polarity), default_rng(rng)
    filling = min(size) / (2 * stencil.radius)
    scale = random_scale(scale_range or (0.55 * filling, 0.9 * filling), rng)
    y, x = ((side - 1) / 2 + rng.uniform(-1, 1) * max(0, (side - 3) / 2 - scale * stencil.radius) for side in size)
    return stencil.pose(x, y, scale, mirror, rng)


class Stencil:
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
        """At this place and size, at a random angle, and mirrored half of the time if that is allowed."""
        return Pose(float(x), float(y), rng.uniform(0, 360), scale, mirror and rng.random() < 0.5, self.origin)

    def drawn(self, pose: Pose, size: tuple[int, int]) -> tuple[Slices, Cover]:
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


def random_scale(scale_range: tuple[float, float], rng: Generator) -> float:
    """A size in a range, with every octave as likely as any other."""
    low, high = scale_range
    if not 0 < low <= high < math.inf:
        raise ShapeRecallError(f"expected a scale_range (low, high) with 0 < low <= high, but got {scale_range}")
    return float(low * (high / low) ** rng.random())


def deal(shapes: Mapping[Any, Picture], count: int, rng: Generator) -> list[tuple[Any, Stencil]]:
    """Shapes in random order, each as often as any other."""
    if not shapes:
        raise ShapeRecallError("expected at least one shape, by its label, but got none")
    stencils = [(label, Stencil(shape)) for label, shape in shapes.items()]
    order = rng.permutation(len(stencils))
    return [stencils[order[n % len(order)]] for n in rng.permutation(count)]
