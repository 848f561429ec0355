"""What the readers of DXF and SVG files give, and the limits that they share."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from shaperecall.errors import PictureError

Path: TypeAlias = NDArray[np.complex128]  # a polyline of points x + iy, with y downwards
Node = TypeVar("Node", bound=Hashable)

MAX_BYTES = 20_000_000
MAX_ENTITIES = 50_000  # with every block and repeat written out
MAX_DEPTH = 64  # of blocks or groups within one another
MAX_POINTS = 5_000_000  # with curves cut into straight pieces

_ANNOTATION = re.compile(
    r"dim(ension)?s?|cent(er|re)(lines?|marks?)?|hidden(lines?)?|text|notes?|annotations?|construction|defpoints"
    r"|titleblock"
)


class Figure(NamedTuple):
    """Paths that are painted alike.

    Attributes
    ----------
    paths : list of ndarray
        In the file's units. A closed one ends where it starts.
    stroke, fill : float or None
        The darkness of its lines and of its inside, from 0 for white to 1 for black. None is not painted.
    width : float
        Of its lines, in the file's units; 0 for a hairline.
    even_odd : bool
        Whether overlaps are unfilled, and not only where paths run opposite ways.
    """

    paths: list[Path]
    stroke: float | None = 1.0
    fill: float | None = None
    width: float = 0.0
    even_odd: bool = True


def bounds(paths: Iterable[Path]) -> tuple[complex, complex]:
    """The least corner of the box about some paths, and its width + i height."""
    points = np.concatenate(list(paths))
    return complex(points.real.min(), points.imag.min()), complex(np.ptp(points.real), np.ptp(points.imag))


def extent(paths: Iterable[Path]) -> float:
    """The longer side of the box about some paths, or 0 if there are none."""
    listed = list(paths)
    sides = bounds(listed)[1] if listed else 0j
    return max(sides.real, sides.imag)


def length(path: Path) -> float:
    """The length along a path."""
    return float(np.abs(np.diff(path)).sum())


def is_annotation(layer: str) -> bool:
    """Whether a layer's name is a customary one for what describes a part, and is none of it."""
    return bool(_ANNOTATION.fullmatch(re.sub(r"[\W\d_]", "", layer.casefold())))


def check_layers(wanted: Collection[str], present: Collection[str]) -> None:
    """Refuse the name of a layer that the file does not have, whatever the case of its letters."""
    known = {name.casefold() for name in present}
    for name in wanted:
        if name.casefold() not in known:
            raise PictureError(f"it has no layer {name!r}; it has {', '.join(sorted(present)[:30]) or 'none'}")


def check_expansion(root: Node, children: Callable[[Node], Iterable[tuple[Node, int]]]) -> None:
    """Refuse a drawing that nests or repeats past the limits, without writing it out.

    ``children`` gives what a node holds or refers to, each with the number of its copies.
    """
    sizes: dict[Node, tuple[int, int]] = {}

    def size(node: Node, depth: int) -> tuple[int, int]:
        """How many entities a node stands for, and how deep they go."""
        if node not in sizes and depth <= MAX_DEPTH:
            below = [(copies, *size(child, depth + 1)) for child, copies in children(node)]
            sizes[node] = 1 + sum(n * count for n, count, _ in below), max((1 + deep for *_, deep in below), default=0)
        if node not in sizes or depth + sizes[node][1] > MAX_DEPTH:
            raise PictureError(f"its blocks or groups hold themselves, or nest past the limit of {MAX_DEPTH} levels")
        if sizes[node][0] > MAX_ENTITIES:
            raise PictureError(f"with its repeats it is past the limit of {MAX_ENTITIES:,} entities; export one part")
        return sizes[node]

    size(root, 0)


def collected(figures: Iterable[Figure]) -> list[Figure]:
    """The figures that have some length, refused as soon as they pass the limit on points."""
    kept, points = [], 0
    for figure in figures:
        points += sum(map(len, figure.paths))
        if points > MAX_POINTS:
            raise PictureError(f"its lines and curves are past the limit of {MAX_POINTS:,} points; export one part")
        if not all((np.abs(path) < np.finfo(np.float32).max).all() for path in figure.paths):
            raise PictureError("it holds a coordinate that is not a finite number")
        if paths := [path for path in figure.paths if length(path) > 0]:
            kept.append(figure._replace(paths=paths))
    return kept
