"""A sheet's pixels, cut into the tiles of an image pyramid for the viewer."""

import io
import math
import threading
from collections import OrderedDict
from contextlib import closing

import cv2
import numpy as np
from PIL import Image

from shaperecall.batch.pages import PageReader
from shaperecall.overlays.canvas import eight_bit, resized
from shaperecall.workbench.sheets import Sheet

TILE = 512  # pixels a side
_KEPT_BYTES = 600 << 20  # of the sheets last seen: two of 100 megapixels in colour


class Pyramid:
    """A sheet as it was read, and halved again and again until it fits a tile."""

    def __init__(self, sheet: Sheet, dpi: float | None) -> None:
        with closing(PageReader()) as reader:
            self.pixels, self.frame = sheet.read(dpi, reader)
        self.dpi = self.frame.dpi if self.frame else None
        self.levels = [eight_bit(self.pixels)]
        while max((last := self.levels[-1]).shape[:2]) > TILE:
            even = cv2.copyMakeBorder(last, 0, last.shape[0] % 2, 0, last.shape[1] % 2, cv2.BORDER_REPLICATE)
            self.levels.append(resized(np.asarray(even, np.uint8), 0.5))

    def tile(self, level: int, column: int, row: int) -> bytes | None:
        """A tile as PNG, or None outside the pyramid. Level 0 is at full resolution."""
        pixels = self.levels[level] if level < len(self.levels) else None
        if pixels is None or row >= math.ceil(pixels.shape[0] / TILE) or column >= math.ceil(pixels.shape[1] / TILE):
            return None
        file = io.BytesIO()
        tile = pixels[row * TILE : (row + 1) * TILE, column * TILE : (column + 1) * TILE]
        picture = Image.fromarray(tile)
        if picture.size != (TILE, TILE):  # what lies past the sheet's edge is clear
            picture = picture.convert("RGBA").crop((0, 0, TILE, TILE))
        picture.save(file, "png", compress_level=0)  # over loopback, packing costs more than it saves
        return file.getvalue()


class Pyramids:
    """Those of the sheets last looked at."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[str, float | None], Pyramid] = OrderedDict()
        self._lock = threading.Lock()  # the requests for a sheet's tiles come all at once

    def of(self, sheet: Sheet, dpi: float | None) -> Pyramid:
        """The pyramid of a sheet, at a model's dpi or else its own."""
        with self._lock:
            pyramid = self._kept.pop((sheet.id, dpi), None) or self.held(sheet, dpi) or Pyramid(sheet, dpi)
            self._kept[sheet.id, dpi] = pyramid
            while len(self._kept) > 1 and sum(kept.pixels.nbytes for kept in self._kept.values()) > _KEPT_BYTES:
                self._kept.popitem(last=False)
            return pyramid

    def held(self, sheet: Sheet, dpi: float | None) -> Pyramid | None:
        """The same, only if it is at hand. The first symbol taught makes a sheet's own dpi the model's."""
        own = self._kept.get((sheet.id, None))
        if own and (own.dpi is None or (dpi and math.isclose(own.dpi, dpi, rel_tol=1e-6))):
            return own
        return self._kept.get((sheet.id, dpi))
