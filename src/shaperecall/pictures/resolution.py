"""Choose the resolution at which a PDF page is turned into pixels.

The user's choice comes first, then that of the symbols taught from a PDF, and then the sheet's own default.
"""

import math
from collections.abc import Iterable
from numbers import Real

from shaperecall.errors import PictureError

MM_PER_INCH = 25.4

# At 300 dpi the smallest marks in print, of about 1 mm, span a dozen pixels. Larger sheets have larger symbols.
_USUAL_DPI = (300.0, 200.0, 150.0, 100.0)
_SHEET_PIXELS = 64_000_000  # a little over A0 at 200 dpi
# Pixels outside this range are of a camera or a CAD model, and say nothing of a symbol's size on paper.
_PAPER_DPI = (72, 2400)


def sheet_dpi(width: float, height: float, scan_dpi: float | None = None) -> float:
    """The default resolution for a page.

    Parameters
    ----------
    width, height : float
        The page's size, in inches.
    scan_dpi : float, optional
        The resolution of the scan that the page holds, if it holds one. Finer pixels would show no more.

    Returns
    -------
    float
        Dots per inch: 300, or the first of 200, 150, 100 and less that gives at most 64 million pixels.
    """
    finest = math.sqrt(_SHEET_PIXELS / (width * height))
    return min(next((dpi for dpi in _USUAL_DPI if dpi <= finest), finest), scan_dpi or math.inf)


def taught_dpi(pixel_sizes: Iterable[float | None]) -> float | None:
    """The resolution at which a page shows symbols at the size in pixels that they were taught at.

    Parameters
    ----------
    pixel_sizes : iterable of float or None
        Millimetres a pixel of each taught picture, in the order of teaching, and None where that is unknown.

    Returns
    -------
    float or None
        Dots per inch of the first that was on paper, so that later teaching does not move the pixels of a page.
    """
    resolutions = (round(MM_PER_INCH / size, 6) for size in pixel_sizes if size)
    return next((dpi for dpi in resolutions if _PAPER_DPI[0] <= dpi <= _PAPER_DPI[1]), None)


def check_dpi(dpi: object) -> None:
    """Refuse anything but None or a positive number."""
    if dpi is not None and (isinstance(dpi, bool) or not isinstance(dpi, Real) or not 0 < float(dpi) < math.inf):
        raise PictureError(f"dpi must be a positive number, such as 300, but is {dpi!r}")
