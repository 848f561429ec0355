"""Which hole is which, in two pictures of one part that lie different ways."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from shaperecall.inspection.reference import Reference
from shaperecall.pictures.raster import Floats

# In sizes of the part: by this much, axes must fit better to be taken if they are mirrored, or are not the outline's.
_MIRRORED, _ASKEW = 0.01, 0.03


class Layout(NamedTuple):
    """A part about its centroid, in units of the square root of its area.

    Attributes
    ----------
    axes : ndarray of shape (2, 2)
        Unit vectors along its length and width, as rows.
    hull : ndarray of shape (n, 2)
    holes : ndarray of shape (n, 3)
        The x, y and size of each.
    """

    axes: Floats
    hull: Floats
    holes: Floats

    @classmethod
    def of(cls, reference: Reference, centres: Floats, areas: Floats) -> Self:
        """That of a taught part whose holes have these centres and areas, in pixels."""
        cover = reference.cover.astype(np.float64)
        size = math.sqrt(cover.sum())
        centroid = np.array([sums @ np.arange(len(sums)) for sums in (cover.sum(0), cover.sum(1))]) / size**2
        holes = np.column_stack([centres - centroid, np.sqrt(areas)])
        return cls(reference.axes, (reference.hull - centroid) / size, holes / size)

    def like(self, other: Self) -> tuple[Floats, NDArray[np.intp]]:
        """The axes along which this part looks most as the other does along its own, and its holes in that's order."""
        from scipy.optimize import linear_sum_assignment  # slow to import, and not needed to find shapes

        wanted, sides = other._holes_along(other.axes), other._sides_along(other.axes)
        outermost = complex(*wanted[np.hypot(*wanted[:, :2].T).argmax(), :2])
        fits = []
        for hand, handicap in ((1, 0.0), (-1, _MIRRORED)):
            own = self.axes * [[1], [hand]]
            # A round part has no axes but those that its holes give it.
            by_holes = np.angle(outermost) - np.angle(self._holes_along(own)[:, :2] @ [1, 1j])
            for n, angle in enumerate([*np.arange(4) * math.pi / 2, *by_holes]):
                axes = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]) @ own
                apart = np.linalg.norm(wanted[:, None] - self._holes_along(axes), axis=2)
                rows, order = linear_sum_assignment(apart)
                misfit = apart[rows, order].mean() + np.abs(self._sides_along(axes) - sides).mean()
                fits.append((misfit + handicap + _ASKEW * (n >= 4), axes, order))
        return min(fits, key=lambda fit: fit[0])[1:]

    def _holes_along(self, axes: Floats) -> Floats:
        return np.column_stack([self.holes[:, :2] @ axes.T, self.holes[:, 2]])

    def _sides_along(self, axes: Floats) -> Floats:
        return np.asarray((self.hull @ np.vstack([axes, -axes]).T).max(0))
