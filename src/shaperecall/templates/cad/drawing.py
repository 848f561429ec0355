"""A drawing from a CAD file, and its picture."""

import math
import os
import pathlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeGuard

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.errors import PictureError, ShapeRecallError
from shaperecall.pictures.read import FilePath, open_file
from shaperecall.templates.cad.figures import MAX_BYTES, Figure, Path, bounds, extent, length
from shaperecall.templates.cad.outlines import Outlines
from shaperecall.templates.cad.raster import winding

Kind = Literal["auto", "part", "symbol"]

UNITS = {"um": 0.001, "mm": 1.0, "cm": 10.0, "m": 1000.0, "mil": 0.0254, "in": 25.4, "ft": 304.8}  # in millimetres

_SIDE, _MARGIN = 400, 16  # pixels: the length of a drawing that has no true size, and the paper about any
_SIDES = (8, 8000)  # the least and the most pixels along a drawing at its true size
_MOST_INK = 10_000_000  # pixels of line
_PAPER = 0.05  # paint no darker than this is white
# Shares of the drawing's size.
_BOLD_LINE = 0.03  # a line this wide is ink, and does not just mark an outline
_BOLD_AREA = (0.2, 0.95)  # so is a painted area that is larger than an arrowhead and smaller than the whole
_HAIRLINE = 0.02  # the width at which lines that have none are drawn, like those of a symbol in print
_SHIFT = 4  # bits of a pixel in OpenCV's coordinates


@dataclass(frozen=True, eq=False)
class Drawing:
    """The geometry of a DXF or SVG file, which `ShapeMemory.fit` takes as a picture. `read_drawing` makes one.

    Attributes
    ----------
    filename : str
    mm_per_unit : float or None
        The length of the drawing's unit, if it is known.
    kind : {"auto", "part", "symbol"}
        How it is to be drawn.
    figures : list
        Its lines and filled areas.
    """

    filename: str
    mm_per_unit: float | None
    kind: Kind
    figures: list[Figure] = field(repr=False)


def is_drawing(image: object) -> TypeGuard[Drawing | FilePath]:
    """Whether this is a `Drawing`, or a path that ends in .dxf or .svg."""
    return isinstance(image, Drawing) or (isinstance(image, str | os.PathLike) and _suffix(image) in (".dxf", ".svg"))


def read_drawing(
    path: FilePath, *, units: str | None = None, layers: Collection[str] | None = None, kind: Kind = "auto"
) -> Drawing:
    """Read a DXF or SVG file to teach from, where its path alone would not say enough.

    Dimensions, text, dashed lines and hidden layers are left out. No other file or address is read.

    Parameters
    ----------
    path : path
        A file whose name ends in .dxf or .svg.
    units : {"um", "mm", "cm", "m", "mil", "in", "ft"}, optional
        The unit of its coordinates, in place of what the file says.
    layers : collection of str, optional
        The layers of a DXF, or groups of an SVG, that hold the shape. By default these are all that are shown, but
        for those with a name such as "Dimensions" or "Centre lines".
    kind : {"auto", "part", "symbol"}
        Whether closed outlines are filled, as a part and its holes, or the lines are themselves the shape. With
        "auto" it is a part if there is a calibration, or if it has only outlines.

    Returns
    -------
    Drawing

    Raises
    ------
    PictureError
        If the file is damaged, empty or past a limit.

    Examples
    --------
    >>> import pathlib
    >>> _ = pathlib.Path("washer.svg").write_text('<svg><circle r="6"/><circle r="3" fill="white"/></svg>')
    >>> read_drawing("washer.svg", units="mm")
    Drawing(filename='washer.svg', mm_per_unit=1.0, kind='auto')
    """
    if units is not None and units not in UNITS:
        raise ShapeRecallError(f"units must be one of {', '.join(UNITS)}, but is {units!r}")
    if kind not in ("auto", "part", "symbol"):
        raise ShapeRecallError(f"kind must be 'auto', 'part' or 'symbol', but is {kind!r}")
    if not (isinstance(path, str | os.PathLike) and is_drawing(path)):
        raise PictureError(f"expected the path of a .dxf or .svg file, but got {path!r}")
    try:
        with open_file(path, "DXF or SVG") as file:
            data = file.read(MAX_BYTES + 1)
        if not 0 < len(data) <= MAX_BYTES:
            raise PictureError(f"it is past the limit of {MAX_BYTES:,} bytes" if data else "the file is empty")
        if _suffix(path) == ".dxf":  # the readers are slow to import
            from shaperecall.templates.cad.dxf import read_dxf as reader
        else:
            from shaperecall.templates.cad.svg import read_svg as reader
        figures, mm_per_unit = reader(data, [layers] if isinstance(layers, str) else layers)
        if not figures:
            raise PictureError(
                "the drawing is empty but for text, dimensions, pictures, dashed lines and hidden layers; "
                "if one of its layers holds the shape, name it"
            )
    except PictureError as error:
        raise PictureError(f"{os.fspath(path)}: {error}") from error.__cause__
    return Drawing(os.fspath(path), UNITS[units] if units else mm_per_unit, kind, _on_white(figures))


def drawn(source: Drawing | FilePath, pixel_size: float | None = None) -> tuple[NDArray[np.uint8], float | None]:
    """The picture of a drawing: dark on white, with a margin. A part's pixels have the exact share that it covers.

    Parameters
    ----------
    source : Drawing or path
    pixel_size : float, optional
        Millimetres a pixel, to draw it at its true size. By default it is 400 pixels long.

    Returns
    -------
    picture : uint8 array of shape (height, width)
    pixel_size : float or None
        Millimetres a pixel, unless the drawing's units are unknown.

    Raises
    ------
    PictureError
        If a part's outline is open or crosses another, or its true size is unknown or absurd.
    """
    drawing = source if isinstance(source, Drawing) else read_drawing(source)
    try:
        figures = _to_paint(drawing, "part" if pixel_size and drawing.kind == "auto" else drawing.kind)
        size = extent(_paths(figures))
        zoom = _true_zoom(drawing, size, pixel_size) if pixel_size else _SIDE / size
        return _painted(figures, zoom), pixel_size or (drawing.mm_per_unit and drawing.mm_per_unit / zoom)
    except PictureError as error:
        raise PictureError(f"{drawing.filename}: {error}") from None


def _suffix(path: FilePath) -> str:
    return pathlib.PurePath(path).suffix.lower()


def _paths(figures: Sequence[Figure]) -> list[Path]:
    return [path for figure in figures for path in figure.paths]


def _is_ink(paint: float | None) -> bool:
    return paint is not None and paint > _PAPER


def _is_bold(figure: Figure, size: float) -> bool:
    if _is_ink(figure.stroke):
        return figure.width > _BOLD_LINE * size
    return _is_ink(figure.fill) and _BOLD_AREA[0] < extent(figure.paths) / size < _BOLD_AREA[1]


def _on_white(figures: list[Figure]) -> list[Figure]:
    """Without a white background, which covers nothing. A drawing that is all white is meant for a dark one."""
    for n, figure in enumerate(figures):
        if _is_ink(figure.stroke) or _is_ink(figure.fill):
            return figures[n:]
    return [
        each._replace(stroke=None if each.stroke is None else 1.0, fill=None if each.fill is None else 1.0)
        for each in figures
    ]


def _to_paint(drawing: Drawing, kind: Kind) -> list[Figure]:
    """The figures of a symbol as they are, or those that fill a part and clear its holes."""
    figures, size = drawing.figures, extent(_paths(drawing.figures))
    lines = [figure for figure in figures if _is_ink(figure.stroke)]
    areas = [figure for figure in figures if figure.fill is not None and not _is_ink(figure.stroke)]
    if kind == "symbol" or (kind == "auto" and lines and any(_is_bold(figure, size) for figure in figures)):
        return figures
    if not lines:
        return [each._replace(stroke=None, fill=float(_is_ink(each.fill))) for each in areas]
    paths = _paths(lines)
    if extent(_paths(areas)) > (1 + _BOLD_LINE) * extent(paths):  # the part is painted, and its holes are drawn
        paths += [np.append(path, path[0]) for path in _paths(areas)]
    outlines = Outlines(paths)
    if kind == "auto" and not outlines.look_like_a_part():
        return figures
    up = -1 if _suffix(drawing.filename) == ".dxf" else 1
    for place, problem in ((outlines.crossing(), "outlines cross"), (outlines.gap(), "an outline is open")):
        if place is not None:
            raise PictureError(
                f"{problem} near ({place.real:.5g}, {up * place.imag + 0:.5g}); mend it, choose the layers that hold "
                "the part, or read it as a symbol of lines"
            )
    return [Figure(outlines.loops, stroke=None, fill=1.0, even_odd=False)]


def _true_zoom(drawing: Drawing, size: float, pixel_size: float) -> float:
    """Pixels a unit."""
    if drawing.mm_per_unit is None:
        raise PictureError(f"its units are unknown, and so its true size; give them as one of {', '.join(UNITS)}")
    zoom = drawing.mm_per_unit / pixel_size
    if not _SIDES[0] <= size * zoom <= _SIDES[1]:
        raise PictureError(
            f"it is {size * drawing.mm_per_unit:,.6g} mm long, which is {size * zoom:,.0f} pixels, outside the limits "
            f"of {_SIDES[0]} to {_SIDES[1]:,}; if the file's units are wrong, give the right ones"
        )
    return zoom


def _painted(figures: list[Figure], zoom: float) -> NDArray[np.uint8]:
    paths = _paths(figures)
    (corner, sides), size, ink = bounds(paths), zoom * extent(paths), zoom * sum(map(length, paths))
    if ink > _MOST_INK:
        raise PictureError(f"its lines are past the limit of {_MOST_INK:,} pixels in length; export one part")
    hairline = min(_HAIRLINE * size, size**2 / ink / 4)  # finer where lines are so dense that they would run together
    widths = [0 if each.stroke is None else min(max(zoom * each.width, hairline), size) for each in figures]
    margin = _MARGIN + math.ceil(max(widths) / 2)
    shape = math.ceil(zoom * sides.imag) + 2 * margin, math.ceil(zoom * sides.real) + 2 * margin
    cover = np.zeros(shape, np.uint8)
    for figure, width in zip(figures, widths, strict=True):
        placed = [(path - corner) * zoom + margin * (1 + 1j) for path in figure.paths]
        if figure.fill is not None:
            _fill(cover, placed, figure.fill, figure.even_odd)
        if figure.stroke is not None:
            points = [np.round((np.c_[path.real, path.imag] - 0.5) * 2**_SHIFT).astype(np.int32) for path in placed]
            thickness = max(1, round(width - 1))  # smoothing adds a pixel
            cv2.polylines(cover, points, False, 255 * figure.stroke, thickness, cv2.LINE_AA, _SHIFT)
    if not cover.any():
        raise PictureError("the drawing is empty: its shapes cover nothing")
    return np.asarray(255 - cv2.convertScaleAbs(cover, alpha=255 / int(cover.max())), np.uint8)


def _fill(cover: NDArray[np.uint8], polygons: list[Path], darkness: float, even_odd: bool) -> None:
    corner, sides = bounds(polygons)
    left, top = int(corner.real), int(corner.imag)
    window = cover[top : top + int(sides.imag) + 2, left : left + int(sides.real) + 2]
    share = winding([polygon - complex(left, top) for polygon in polygons], (len(window), window.shape[1]))
    share = np.abs((share + 1) % 2 - 1) if even_odd else np.minimum(np.abs(share, out=share), 1, out=share)
    share *= np.float32(255 * darkness) - window
    share += window
    window[:] = share.round(out=share)
