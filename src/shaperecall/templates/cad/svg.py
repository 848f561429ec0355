"""Read the shapes of an SVG file with svgelements. Text, pictures and links to other files are left out."""

import io
import math
import re
from collections.abc import Collection, Iterator
from itertools import compress
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import svgelements

from shaperecall.errors import PictureError
from shaperecall.templates.cad.figures import (
    Figure,
    Path,
    bounds,
    check_expansion,
    check_layers,
    collected,
    is_annotation,
)

_SHAPES = {"circle", "ellipse", "line", "path", "polygon", "polyline", "rect", "use"}
_CONTAINERS = {"a", "defs", "g", "style", "svg", "switch", "symbol"}
_LINKS = ("href", "{http://www.w3.org/1999/xlink}href")
_LABEL = "{http://www.inkscape.org/namespaces/inkscape}label"
_LENGTH = re.compile(r"\s*([\d.eE+-]+)\s*(mm|cm|in|pt|pc)\s*")
_MM = {"mm": 1.0, "cm": 10.0, "in": 25.4, "pt": 25.4 / 72, "pc": 25.4 / 6, "px": 25.4 / 96}
_TOUCHING = 0.01  # of the page's size: lines this near to each other may be pieces of one outline
_CURVE_PIECES = 90  # for a Bézier curve or a quarter turn: a chord then lies within 0.004% of the radius


def read_svg(data: bytes, layers: Collection[str] | None) -> tuple[list[Figure], float | None]:
    """The figures in a file, in its user units, and the millimetres in one of those if its size is a real length."""
    try:
        root = ElementTree.fromstring(data)  # which opens no external entity, and limits the growth of others
        if _tag(root) != "svg":
            raise PictureError("this is XML, but not an SVG")
        by_id = {element.get("id"): element for element in root.iter()}
        check_expansion(root, lambda element: [(each, 1) for each in (*element, *_linked(element, by_id))])
        _check_plain(root)
        if layers is not None:
            check_layers(layers, {_layer(group) for group in root.iter() if _tag(group) == "g"} - {""})
        _prune(root, None if layers is None else {name.casefold() for name in layers})
        mm_per_unit = _to_user_units(root)
        parsed = svgelements.SVG.parse(io.BytesIO(ElementTree.tostring(root)), reify=False, on_error="raise")
        figures = collected(_figures(parsed))
        return _on_page(figures, parsed.width, parsed.height) if "viewBox" in root.attrib else figures, mm_per_unit
    except (PictureError, MemoryError):
        raise
    except Exception as error:  # of almost any kind, on a damaged file
        raise PictureError(
            f"this is not an SVG file, or it is damaged ({str(error) or 'a shape is malformed'})"
        ) from error


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _layer(element: Element) -> str:
    return element.get(_LABEL, element.get("id", "")) if _tag(element) == "g" else ""


def _linked(element: Element, by_id: dict[str | None, Element]) -> list[Element]:
    targets = {element.get(name, "")[1:] for name in _LINKS} if _tag(element) == "use" else ()
    return [by_id[target] for target in targets if target in by_id]


def _check_plain(root: Element) -> None:
    """Refuse what would change the shape, and svgelements does not apply. A rectangular clip is the page's own."""
    for element in root.iter():
        if _tag(element) == "mask" or (_tag(element) == "clipPath" and not all(map(_is_box, element))):
            raise PictureError("it uses a mask or a clipping path; turn those into plain paths, or export it as PNG")
        if _tag(element) == "symbol" and "viewBox" in element.attrib:
            raise PictureError("it uses a symbol with a viewBox; turn that into plain paths, or export it as PNG")


def _is_box(element: Element) -> bool:
    commands = re.findall(r"[a-df-z]", element.get("d", "").lower())
    return _tag(element) == "rect" or (_tag(element) == "path" and set(commands) <= set("mlhvz") and len(commands) < 8)


def _prune(parent: Element, chosen: set[str] | None, *, within: bool = False) -> None:
    """Keep only shapes and what holds them; with chosen layers, only the shapes ``within`` one."""
    for element in list(parent):
        tag, layer = _tag(element), _layer(element).casefold()
        if tag in _CONTAINERS and (chosen is not None or not is_annotation(layer)):
            _prune(element, chosen, within=within or tag in ("defs", "symbol") or layer in (chosen or ()))
        elif tag not in _SHAPES or not (chosen is None or within):
            parent.remove(element)
        if tag == "symbol":  # which svgelements would draw where it is defined
            inner = Element("g", element.attrib)
            inner.extend(element)
            element.clear()
            element.tag = "defs"
            element.append(inner)


def _to_user_units(root: Element) -> float | None:
    """Make the file's pixels its user units, and return the millimetres in one."""
    matches = (_LENGTH.fullmatch(root.get(side, "")) for side in ("width", "height"))
    real = [float(match[1]) * _MM[match[2]] if match else None for match in matches]
    if "viewBox" not in root.attrib:
        return _MM["px"] if any(real) else None
    width, height = re.split(r"[\s,]+", root.attrib["viewBox"].strip())[2:]
    root.attrib.update(width=width, height=height)
    scales = [mm / float(side) for mm, side in zip(real, (width, height), strict=True) if mm and mm > 0]
    if scales and root.get("preserveAspectRatio") == "none" and not math.isclose(scales[0], scales[-1], rel_tol=1e-4):
        raise PictureError("its width and height stretch it unevenly; give them the proportions of its viewBox")
    return min(scales, default=None)


def _figures(parsed: Any) -> Iterator[Figure]:
    for shape in parsed.elements():
        if not isinstance(shape, svgelements.Shape):
            continue
        style, matrix = shape.values, shape.transform
        if style.get("visibility") in ("hidden", "collapse") or re.fullmatch(r"0\.?0*", style.get("opacity", "1")):
            continue
        dashed = re.search("[1-9]", style.get("stroke-dasharray", ""))
        stroke = None if dashed else _darkness(shape.stroke)
        fill = None if isinstance(shape, svgelements.SimpleLine) else _darkness(shape.fill)
        if stroke is not None or fill is not None:
            across, down, origin = complex(matrix.a, matrix.b), complex(matrix.c, matrix.d), complex(matrix.e, matrix.f)
            paths = [path.real * across + path.imag * down + origin for path in _paths(shape)]
            yield Figure(paths, stroke, fill, shape.implicit_stroke_width or 0.0, style.get("fill-rule") == "evenodd")


def _on_page(figures: list[Figure], width: float, height: float) -> list[Figure]:
    """Without scraps that lie beside the page, which no viewer shows. A shape that runs off the page stays whole."""
    boxes = np.array([bounds(figure.paths) for figure in figures], complex).view(float).reshape(-1, 4)
    lows, highs = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    slack, kept = _TOUCHING * max(width, height), np.zeros(len(figures), bool)
    low, high = np.zeros(2), np.array([width, height])
    while (new := ((lows <= high + slack) & (highs >= low - slack)).all(1) & ~kept).any():
        kept |= new
        low, high = np.minimum(low, lows[new].min(0)), np.maximum(high, highs[new].max(0))
    return list(compress(figures, kept)) or figures


def _darkness(colour: Any) -> float | None:
    if colour is None or colour.value is None or colour.alpha == 0:
        return None
    return float(1 - (colour.red + colour.green + colour.blue) / (3 * 255))


def _paths(shape: Any) -> list[Path]:
    paths: list[list[complex]] = []
    for segment in shape.segments(transformed=False):
        if isinstance(segment, svgelements.Move):
            paths.append([])
        elif not isinstance(segment, svgelements.Linear):
            quarters = abs(segment.sweep) / (math.pi / 2) if isinstance(segment, svgelements.Arc) else 1
            steps = np.linspace(0, 1, math.ceil(_CURVE_PIECES * quarters) + 2)[1:-1]
            paths[-1] += (np.reshape(segment.npoint(steps), (-1, 2)) @ [1, 1j]).tolist()
        paths[-1].append(complex(segment.end.x, segment.end.y))
    return [np.array(path) for path in paths]
