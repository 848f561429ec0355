"""Lay captioned pictures out in a grid."""

import math
from collections.abc import Iterable

import numpy as np
from PIL import Image

from shaperecall.errors import ShapeRecallError
from shaperecall.overlays.canvas import canvas_of, fitted, resized, text_width, write
from shaperecall.pictures.read import Picture

CELL = 160  # pixels

_GAP = 8
_LINE_HEIGHT = 18
_PAPER = 255
_TEXT = (32, 32, 32)


def sheet(
    cells: Iterable[tuple[Picture, object]], *, columns: int | None = None, cell: int | tuple[int, int] = CELL
) -> Image.Image:
    """One picture of many, row by row, each with its caption beneath.

    Parameters
    ----------
    cells : iterable of (picture, caption)
        A caption may have several lines.
    columns : int, optional
        By default the sheet is a little wider than high.
    cell : int or (height, width)
        Each picture is enlarged or reduced to fit a cell of this size, in pixels.

    Returns
    -------
    PIL.Image.Image
    """
    height, width = (cell, cell) if isinstance(cell, int) else cell
    tiles, captions = [], []
    for picture, caption in cells:
        whole = canvas_of(picture)
        tiles.append(resized(whole, min(height / whole.shape[0], width / whole.shape[1])))
        captions.append([fitted(line, _LINE_HEIGHT, width) for line in str(caption).splitlines()])
    if not tiles or (columns is not None and columns < 1):
        raise ShapeRecallError("a sheet needs at least one picture and one column")
    columns = min(len(tiles), columns or math.ceil(math.sqrt(1.5 * len(tiles))))
    step_x, step_y = width + _GAP, height + _LINE_HEIGHT * max(map(len, captions)) + _GAP
    page = np.full((_GAP + step_y * math.ceil(len(tiles) / columns), _GAP + step_x * columns, 3), _PAPER, np.uint8)
    for index, (tile, lines) in enumerate(zip(tiles, captions, strict=True)):
        left, top = _GAP + step_x * (index % columns), _GAP + step_y * (index // columns)
        x, y = left + (width - tile.shape[1]) // 2, top + (height - tile.shape[0]) // 2
        page[y : y + tile.shape[0], x : x + tile.shape[1]] = tile
        for row, line in enumerate(lines):
            x = left + (width - text_width(line, _LINE_HEIGHT)) // 2
            write(page, line, x, top + height + row * _LINE_HEIGHT, _LINE_HEIGHT, _TEXT)
    return Image.fromarray(page)
