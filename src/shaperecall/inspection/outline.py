"""The sub-pixel outline of a shape, and distances from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from shaperecall.pictures.raster import Floats, Levels, gradients

_RUN = 12  # neighbouring points over which roughness is measured
_RUNS = 200


@dataclass(frozen=True)
class Wander:
    """How one outline strays from another, in pixels.

    Attributes
    ----------
    swelling : float
        How far it lies outside (+) or inside (-), typically.
    reach : float
        How far from that nine tenths of it stay.
    roughness : float
        How far three quarters of it stay from its own mean over a few pixels.
    """

    swelling: float = 0.0
    reach: float = 0.0
    roughness: float = 0.0


class Outline:
    """Where a shape's cover crosses one half, between each pair of neighbouring pixels.

    Parameters
    ----------
    cover : ndarray of shape (height, width)
        1 on the shape and 0 on the ground.

    Attributes
    ----------
    points : ndarray of shape (n, 2)
        x and y, at most a pixel apart along the outline.
    normals : ndarray of shape (n, 2)
        Unit vectors that point out of the shape.
    slopes : ndarray of shape (n,)
        How fast the cover falls there, for each pixel.
    """

    def __init__(self, cover: Levels) -> None:
        inside, (dx, dy) = cover > 0.5, gradients(cover)
        points, rises = [], []
        for right, down in ((1, 0), (0, 1)):
            crossed = inside[down:, right:] != inside[: len(inside) - down, : inside.shape[1] - right]
            y, x = np.divmod(np.flatnonzero(crossed), max(crossed.shape[1], 1))
            here, there = (y, x), (y + down, x + right)
            share = (0.5 - cover[here]) / (cover[there] - cover[here])
            points.append(np.column_stack([x + share * right, y + share * down]))
            rises.append(np.column_stack([d[here] + share * (d[there] - d[here]) for d in (dx, dy)]))
        self.points: Floats = np.concatenate(points)
        rise = np.concatenate(rises).astype(np.float64)
        self.slopes: Floats = np.hypot(*rise.T)
        self.normals: Floats = -rise / np.maximum(self.slopes, 1e-9)[:, None]

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree  # slow to import, and not needed to find shapes

        return KDTree(self.points, balanced_tree=False)

    def distances(self, points: Floats, limit: float) -> Floats:
        """How far points lie from the outline, in pixels, up to a limit."""
        if not len(self):
            return np.full(len(points), limit)
        apart, nearest = self._tree.query(points, distance_upper_bound=limit)
        nearest = np.minimum(nearest, len(self) - 1)
        across = np.einsum("ij,ij->i", points - self.points[nearest], self.normals[nearest])
        # Each point stands for a stretch of outline a pixel long.
        along = np.maximum(np.sqrt(np.maximum(apart**2 - across**2, 0)) - 0.5, 0)
        return np.asarray(np.minimum(np.hypot(across, along), limit))

    def wander(self, other: "Outline", limit: float) -> Wander:
        """How another outline strays from this one, wherever it runs alongside within a limit in pixels."""
        if len(self) < _RUN or not len(other):
            return Wander()
        apart, nearest = other._tree.query(self.points, distance_upper_bound=limit)
        nearest = np.minimum(nearest, len(other) - 1)
        alongside = np.isfinite(apart) & (np.einsum("ij,ij->i", self.normals, other.normals[nearest]) > 0.5)
        if not alongside.any():
            return Wander()
        offsets = np.einsum("ij,ij->i", other.points[nearest] - self.points, self.normals)
        swelling = float(np.median(offsets[alongside]))
        runs = self._tree.query(self.points[alongside][:: alongside.sum() // _RUNS + 1], _RUN)[1]
        runs = runs[alongside[runs].all(1)]
        jogs = np.abs(offsets[runs[:, 0]] - offsets[runs].mean(1))  # a steady drift along the run cancels
        roughness = float(np.quantile(jogs, 0.75)) if len(runs) else 0.0
        return Wander(swelling, float(np.quantile(np.abs(offsets[alongside] - swelling), 0.9)), roughness)
