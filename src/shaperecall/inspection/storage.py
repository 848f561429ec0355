"""Good parts, limits and grips, as the arrays of a model file."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaperecall.inspection.areas import CELL
from shaperecall.inspection.inspector import Inspector
from shaperecall.inspection.limits import Limits
from shaperecall.inspection.reference import Reference
from shaperecall.inspection.stencil import Stencil
from shaperecall.inspection.variation import MOST_PARTS, MOST_PLAY, Departure, GoodPart, Variation, learn
from shaperecall.results import Point
from shaperecall.store import Stored

_OPEN = np.finfo(np.float64).max  # stands for infinity, which a model file does not hold


def pack(
    variations: Mapping[int, Variation], limits: Mapping[Any, Limits], grips: Mapping[int, Point], classes: NDArray[Any]
) -> dict[str, NDArray[Any]]:
    """The arrays to store; none for what a model does not have."""
    arrays: dict[str, NDArray[Any]] = {}
    if variations:
        arrays["varied"] = np.array(sorted(variations), np.int64)
    for example, variation in variations.items():
        fields = {
            "frame": variation.stencil.to_taught,
            "names": np.array(variation.names, str),
            "parts": variation.parts,
            "size_errors": variation.departures[:, 0],
            "overhangs": variation.departures[:, 1],
            "kept": variation.kept,
            "judged": variation.judged,
            "area_allowance": variation.area_allowance,
            "tone_factor": np.array([variation.tone_factor]),
            "play": np.array([variation.play], np.int64),
        }
        arrays |= {f"good{example}_{name}": array for name, array in fields.items()}
    if rows := [(label, each.unit, *bound) for label, each in limits.items() for bound in each.bounds.items()]:
        labels, units, names, bounds = zip(*rows, strict=True)
        arrays["limit_labels"] = np.array(np.searchsorted(classes, labels), np.int64)
        arrays |= {"limit_names": np.array([names, units]).T, "limit_bounds": np.clip(bounds, -_OPEN, _OPEN)}
    if grips:
        arrays |= {"gripped": np.array(list(grips), np.int64), "grips": np.array(list(grips.values()), np.float64)}
    return arrays


def unpack_variations(stored: Stored, inspector: Inspector) -> dict[int, Variation]:
    """The variations that were packed, checked."""
    examples = _places(stored, "varied", len(inspector.examples))
    return {example: _variation(stored, f"good{example}_", inspector.reference(example)) for example in examples}


def _variation(stored: Stored, prefix: str, reference: Reference) -> Variation:
    parts = stored.array(prefix + "parts", np.uint8, (None, None, None, np.atleast_3d(reference.picture).shape[2]))
    count, height, width, _ = parts.shape
    stored.require(0 < count <= MOST_PARTS and min(height, width) >= CELL, "its good parts have an impossible size")
    frame = stored.array(prefix + "frame", np.float64, (3, 3))
    stored.require(np.isclose(abs(np.linalg.det(frame)), 1), "its good parts have an impossible frame")
    stencil, names = Stencil(reference, (frame, (height, width))), _text(stored, prefix + "names", (count,))
    sizes = stored.array(prefix + "size_errors", np.float64, (count,))
    if prefix + "judged" not in stored.arrays:  # its limits are for areas of 20 pixels, and have to be set anew
        return learn(stencil, list(map(GoodPart, names, parts, (Departure(size, 0) for size in sizes.tolist()))))
    departures = np.column_stack([sizes, stored.array(prefix + "overhangs", np.float64, (count,))])
    kept, judged = stored.array(prefix + "kept", bool, (count,)), stored.array(prefix + "judged", bool, (height, width))
    allowance = stored.array(prefix + "area_allowance", np.float32, stencil.cells(judged).shape)
    factor = float(stored.array(prefix + "tone_factor", np.float64, (1,))[0])
    play = int(stored.array(prefix + "play", np.int64, (1,))[0])
    stored.require(
        allowance.min() > 0 and factor >= 1 and judged.any() and 0 <= play <= MOST_PLAY, "what may vary is impossible"
    )
    return Variation(stencil, tuple(names), parts, departures, kept, judged, allowance, factor, play)


def unpack_limits(stored: Stored, classes: NDArray[Any]) -> dict[Any, Limits]:
    """The limits that were packed, checked."""
    labels = classes[_places(stored, "limit_labels", len(classes))].tolist()
    if not labels:
        return {}
    bounds = stored.array("limit_bounds", np.float64, (len(labels), 2))
    bounds = np.where(np.abs(bounds) == _OPEN, np.copysign(np.inf, bounds), bounds).tolist()
    limits: dict[Any, Limits] = {}
    for label, (name, unit), (least, most) in zip(
        labels, _text(stored, "limit_names", (len(labels), 2)), bounds, strict=True
    ):
        limits[label] = Limits(unit, {**(limits[label].bounds if label in limits else {}), name: (least, most)})
    return limits


def unpack_grips(stored: Stored, count: int) -> dict[int, Point]:
    """The grips that were packed for this many examples, checked."""
    examples = _places(stored, "gripped", count)
    points = stored.array("grips", np.float64, (len(examples), 2)).tolist() if examples else []
    return {example: (x, y) for example, (x, y) in zip(examples, points, strict=True)}


def _places(stored: Stored, name: str, count: int) -> list[int]:
    """The places in a list of this length that an array holds, if the file has it."""
    places: list[int] = stored.array(name, np.int64, (None,)).tolist() if name in stored.arrays else []
    stored.require(all(0 <= place < count for place in places), f"{name!r} refers to something that it does not hold")
    return places


def _text(stored: Stored, name: str, shape: tuple[int, ...]) -> Any:
    array = stored.arrays.get(name, np.zeros(0))
    stored.require(array.dtype.kind == "U" and array.shape == shape, f"{name!r} should be text of shape {shape}")
    return array.tolist()
