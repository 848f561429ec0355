"""Read the lines of a DXF file's model space, as seen from above, with ezdxf. No other file is opened."""

import io
import logging
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from ezdxf import path as ezpath
from ezdxf import recover, units
from ezdxf.document import Drawing as Document
from ezdxf.lldxf.tagger import binary_tags_loader
from numpy.typing import NDArray

from shaperecall.errors import PictureError
from shaperecall.templates.cad.figures import Figure, check_expansion, check_layers, collected, is_annotation

_LINES = {"ARC", "CIRCLE", "ELLIPSE", "LINE", "LWPOLYLINE", "POLYLINE", "SPLINE"}
_FILLS = {"HATCH", "SOLID", "TRACE"}
_SAG = 2e-5  # how far a chord may lie from its curve, as a share of the entity's size
_ARC_PIECES = 8  # cubic curves in an arc; with 4, a circle is 0.03% too large in places

logging.getLogger("ezdxf").addHandler(logging.NullHandler())  # or it prints each flaw that it mends


def read_dxf(data: bytes, layers: Collection[str] | None) -> tuple[list[Figure], float | None]:
    """The figures in a file, and the millimetres in its unit if it names one."""
    if b"EOF" not in data.rstrip(b"\0\x1a \t\r\n")[-8:]:  # ezdxf would take what is there, and miss holes
        raise PictureError("this is not a DXF file, or it is truncated; a DWG must be saved as DXF")
    try:
        if data.startswith(b"AutoCAD Binary DXF"):
            document = Document.load(binary_tags_loader(data))
        else:
            document = recover.read(io.BytesIO(b"\n".join(line.rstrip() for line in data.splitlines())))[0]
        reader = _Reader(document, layers)
        check_expansion(document.modelspace().block_record, reader.children)
        with np.errstate(all="ignore"):
            figures = collected(reader.figures(document.modelspace(), np.eye(4), "0", "Continuous"))
        metres = units.METER_FACTOR[document.units] if 0 < document.units < len(units.METER_FACTOR) else None
    except (PictureError, MemoryError):
        raise
    except Exception as error:  # of almost any kind, on a damaged file
        raise PictureError(f"this DXF is damaged ({error})") from error
    return figures, 1000 / metres if metres else None


class _Reader:
    def __init__(self, document: Any, layers: Collection[str] | None) -> None:
        self._document = document
        self._chosen = None if layers is None else {name.casefold() for name in layers}
        self._hidden = {each.dxf.name.casefold() for each in document.layers if each.is_off() or each.is_frozen()}
        self._linetypes = {each.dxf.name.casefold(): each.dxf.linetype for each in document.layers}
        self._unbroken = {each.dxf.name.casefold() for each in document.linetypes if not each.simplified_line_pattern()}
        self._flattened: dict[Any, list[NDArray[np.float64]]] = {}
        if layers is not None:
            check_layers(layers, {entity.dxf.get("layer", "0") for block in document.blocks for entity in block})

    def children(self, node: Any) -> list[tuple[Any, int]]:
        if node.dxftype() == "BLOCK_RECORD":
            return [(entity, 1) for entity in node.entity_space]
        block = node.block() if node.dxftype() == "INSERT" else None
        return (
            [] if block is None else [(block.block_record, max(node.dxf.row_count, 1) * max(node.dxf.column_count, 1))]
        )

    def figures(self, block: Any, matrix: NDArray[Any], outer_layer: str, outer_linetype: str) -> Iterator[Figure]:
        """What a block shows. Its entities on layer 0 take the layer of the reference to it."""
        for entity in block:
            kind = entity.dxftype()
            if kind not in {"INSERT", *_LINES, *_FILLS} or entity.dxf.invisible:
                continue
            layer = outer_layer if entity.dxf.layer == "0" else entity.dxf.layer.casefold()
            inherited = {"bylayer": self._linetypes.get(layer, "Continuous"), "byblock": outer_linetype}
            linetype = inherited.get(entity.dxf.linetype.casefold(), entity.dxf.linetype).casefold()
            if kind == "INSERT":
                if entity.block() is not None and (self._chosen is not None or self._shows(layer)):
                    for copy in entity.multi_insert() if entity.mcount > 1 else [entity]:
                        placed = np.reshape(list(copy.matrix44()), (4, 4)) @ matrix
                        yield from self.figures(entity.block(), placed, layer, linetype)
            elif self._shows(layer) and linetype in self._unbroken:
                paths = [(points @ matrix[:3] + matrix[3])[:, :2] @ [1, -1j] for points in self._points(entity)]
                yield Figure(paths) if kind in _LINES else Figure(paths, stroke=None, fill=1.0)

    def _shows(self, layer: str) -> bool:
        if self._chosen is not None:
            return layer in self._chosen
        return layer not in self._hidden and not is_annotation(layer)

    def _points(self, entity: Any) -> list[NDArray[np.float64]]:
        if entity not in self._flattened:
            self._flattened[entity] = [_flattened(path) for path in _paths(entity) if len(path)]
        return self._flattened[entity]


def _paths(entity: Any) -> list[ezpath.Path]:
    if entity.dxftype() == "HATCH":
        return list(ezpath.from_hatch(entity)) if entity.dxf.solid_fill else []
    if entity.dxftype() == "POLYLINE" and (entity.is_polygon_mesh or entity.is_poly_face_mesh):
        return []
    return [ezpath.make_path(entity, segments=_ARC_PIECES)]


def _flattened(path: ezpath.Path) -> NDArray[np.float64]:
    size = np.ptp([point.xyz for point in path.control_vertices()], axis=0).max()
    points = path.flattening(_SAG * size, segments=2) if 0 < size < np.inf else path.control_vertices()
    return np.array([point.xyz for point in points])
