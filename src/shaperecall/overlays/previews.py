"""Pictures small enough to put thousands of on one page."""

import base64
import io
from typing import Any

from PIL import Image

from shaperecall.overlays.drawing import Result, overlay
from shaperecall.pictures.read import Picture, read

_SIDES = 256, 1400  # in pixels: room for a caption, and about a screen
_THUMBNAIL_SIDE = 128
_QUALITY = 70


def preview(image: Picture, results: list[Result], memory: Any = None) -> str:
    """An overlay of a size that suits a screen, as a base64 JPEG."""
    pixels = read(image)
    side = max(pixels.shape[:2])
    return _encoded(overlay(pixels, results, memory, zoom=min(max(side, _SIDES[0]), _SIDES[1]) / side))


def thumbnail(preview: str) -> str:
    """A preview reduced to a kilobyte or two."""
    with Image.open(io.BytesIO(base64.b64decode(preview))) as picture:
        picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
        return _encoded(picture)


def _encoded(picture: Image.Image) -> str:
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG", quality=_QUALITY, optimize=True)
    return base64.b64encode(jpeg.getbuffer()).decode()
