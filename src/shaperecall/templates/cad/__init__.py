"""Turn a DXF or SVG drawing into a picture to teach."""

from shaperecall.templates.cad.drawing import UNITS, Drawing, drawn, is_drawing, read_drawing

__all__ = ["UNITS", "Drawing", "drawn", "is_drawing", "read_drawing"]
