"""From what is passed to ``fit`` (pictures, pages, drawings, boxes and masks) to examples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaperecall.errors import PictureError
from shaperecall.geometry.calibration import Calibration
from shaperecall.geometry.regions import (
    Region,
    Window,
    are_numbers,
    for_each,
    if_warping,
    rectified_outline,
    window_about,
    window_of,
)
from shaperecall.pictures.read import name_of, read, read_with_pixel_size
from shaperecall.pictures.tones import Polarity
from shaperecall.settings import check, check_choice
from shaperecall.templates.cad import drawn, is_drawing
from shaperecall.templates.example import Example, example_from

Pixels = NDArray[Any]


def examples_from(
    pictures: Sequence[Any],
    labels: Sequence[Any],
    *,
    boxes: Sequence[Region] | None = None,
    polarity: Polarity = "auto",
    ignore: Sequence[Any] | None = None,
    pixel_size: float | Sequence[float | None] | None = None,
    dpi: float | None = None,
    calibration: Calibration | None = None,
) -> list[Example]:
    """One example for each picture. The parameters are those of `ShapeMemory.fit`.

    With a calibration, a drawing is drawn at its true size, and a picture whose pixels have no known size is taken to
    be the camera's and is rectified.
    """
    check_choice("polarity", polarity, ("auto", "dark", "light"))
    sizes = [pixel_size] * len(pictures) if isinstance(pixel_size, float | int) else pixel_size
    options = {"boxes": boxes, "ignore": ignore, "pixel_size": sizes}
    given = (for_each(name, values, len(pictures)) for name, values in options.items())
    examples, warp = [], if_warping(calibration)
    for n, (picture, label, region, masked, size) in enumerate(zip(pictures, labels, *given, strict=True)):
        check("pixel_size", size, size is None or (are_numbers([size], 1) and size > 0), "millimetres above 0")
        if is_drawing(picture):
            whole, own = drawn(picture, None if calibration is None else calibration.pixel_size)
        elif n == 0 or picture is not pictures[n - 1]:  # many boxes may lie on one sheet
            whole, own = read_with_pixel_size(picture, n, dpi=dpi)
        try:
            pixels, size, tone = whole, size or own, "dark" if is_drawing(picture) else polarity
            box = None if region is None else window_of(region, pixels.shape, "box")
            mask = None if masked is None else read(masked)
            if warp is not None and size is None:
                (pixels, box, mask), size = _rectified(warp, pixels, box, mask), warp.pixel_size
            examples.append(example_from(label, pixels, box=box, polarity=tone, ignore=mask, pixel_size=size))
        except PictureError as error:
            raise PictureError(f"{name_of(picture, n)}: {error}") from None
    return examples


def _rectified(
    calibration: Calibration, pixels: Pixels, box: Window | None, mask: Pixels | None
) -> tuple[Pixels, Window | None, Pixels | None]:
    plane = calibration.rectify(pixels)
    if box is not None:
        x0, y0, x1, y1 = box
        if mask is not None and mask.shape[:2] == (y1 - y0, x1 - x0):
            mask = np.pad(np.atleast_3d(mask), ((y0, len(pixels) - y1), (x0, pixels.shape[1] - x1), (0, 0)))
        box = window_about(rectified_outline(box, calibration), plane.shape)
    return plane, box, None if mask is None else calibration.rectify(mask)
