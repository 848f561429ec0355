"""Where the pixels of a rendered PDF page lie on that page."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shaperecall.pictures.resolution import MM_PER_INCH


@dataclass(frozen=True, eq=False)
class PageFrame:
    """The pixels of a PDF page at one resolution, and their places in the page's own units.

    Those units are PDF user space, in which annotations are placed: points of 1/72 inch unless the page sets another
    unit, with y upwards, before the page is turned or cropped.

    Attributes
    ----------
    dpi : float
        Pixels an inch.
    size : tuple of int
        The (width, height) in pixels of the page as a viewer shows it.
    matrix : ndarray of shape (2, 3)
        The affine map from pixels, whose centres are whole numbers, to the page's units.
    """

    dpi: float
    size: tuple[int, int]
    matrix: NDArray[np.float64]

    @property
    def pixel_size(self) -> float:
        """Millimetres of paper a pixel."""
        return MM_PER_INCH / self.dpi

    def to_page(self, points: ArrayLike) -> NDArray[np.float64]:
        """Map pixels to the page's units.

        Parameters
        ----------
        points : array of shape (..., 2)
            Places (x, y) in pixels.

        Returns
        -------
        ndarray of the same shape
        """
        return np.asarray(np.asarray(points, float) @ self.matrix[:, :2].T + self.matrix[:, 2])

    def to_pixels(self, points: ArrayLike) -> NDArray[np.float64]:
        """Map the page's units to pixels: the inverse of `to_page`.

        Parameters
        ----------
        points : array of shape (..., 2)
            Places (x, y) in the page's units.

        Returns
        -------
        ndarray of the same shape
        """
        return np.asarray((np.asarray(points, float) - self.matrix[:, 2]) @ np.linalg.inv(self.matrix[:, :2]).T)
