"""What a report shows of one picture: a reduced view, and a full-resolution crop of each hit and fault."""

import base64
import io
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shaperecall.overlays.canvas import Canvas, eight_bit, resized
from shaperecall.overlays.marks import Result, fault_of, marks_of
from shaperecall.overlays.vectors import Window, data_url, fault_vector, vector
from shaperecall.pictures.read import Picture
from shaperecall.results import Reason

Preview: TypeAlias = dict[str, Any]

_SIDE = 1400  # pixels: about a screen
_THUMBNAIL_SIDE = 128
_QUALITY, _CROP_QUALITY = 70, 85


def preview(
    image: Picture,
    results: Iterable[Result],
    memory: Any = None,
    *,
    reasons: Iterable[Reason] = (),
    nearest: Iterable[tuple[Picture, str]] = (),
) -> Preview:
    """A picture and its results as data that JSON can hold. Nothing is painted on the pictures in it.

    Parameters
    ----------
    image : path, Pillow image or array
    results : iterable of Match or Repair
    memory : ShapeMemory, optional
        The memory that gave them.
    reasons : iterable of Reason
        Faults that belong to no part.
    nearest : iterable of (picture, caption)
        The taught examples that explain an answer.

    Returns
    -------
    dict
        ``size`` is (width, height), and ``image`` the whole picture reduced to suit a screen. ``marks`` and ``faults``
        are as in `shaperecall.overlays.vectors`, each with a ``crop``. ``nearest`` has images and captions.
    """
    pixels = eight_bit(image)
    return close_ups(pixels, results, memory, reasons=reasons) | {
        "size": pixels.shape[1::-1],
        "image": _jpeg(_within(pixels, _SIDE), _QUALITY),
        "nearest": [{"image": _jpeg(eight_bit(picture), _CROP_QUALITY), "text": text} for picture, text in nearest],
    }


def close_ups(
    image: Picture, results: Iterable[Result], memory: Any = None, *, reasons: Iterable[Reason] = ()
) -> Preview:
    """The ``marks`` and ``faults`` of a `preview`, alone."""
    pixels = eight_bit(image)
    marks = [vector(mark, pixels.shape) for mark in marks_of(results, memory)]
    faults = [fault_vector(fault_of(reason), pixels.shape) for reason in reasons]
    for drawn in (*marks, *faults, *(fault for mark in marks for fault in mark["faults"])):
        if drawn.get("kind") != "count":  # whose place is the whole picture
            drawn["crop"] = crop(pixels, drawn["window"])
    return {"marks": marks, "faults": faults}


def crop(pixels: NDArray[np.uint8], window: Window) -> str:
    """The pixels in a window of (x0, y0, x1, y1), at full resolution, as an address that holds them."""
    x0, y0, x1, y1 = window
    return _jpeg(pixels[y0:y1, x0:x1], _CROP_QUALITY)


def thumbnail(image: str) -> str:
    """A preview's image, reduced to a kilobyte or two."""
    with Image.open(io.BytesIO(base64.b64decode(image.partition(",")[2]))) as picture:
        picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
        return _jpeg(np.asarray(picture), _QUALITY)


def _within(pixels: Canvas, side: int) -> Canvas:
    return resized(pixels, min(1, side / max(pixels.shape[:2])))


def _jpeg(pixels: NDArray[np.uint8], quality: int) -> str:
    return data_url(pixels, "jpeg", quality=quality, optimize=True)
