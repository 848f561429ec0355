"""The records that the stages of the search hand on."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined
from shaperecall.pictures.outlines import length

Records = NDArray[Any]
Record = Any  # kernels read a record's fields as attributes, which no NumPy type describes

# One taught shape, or its mirror image, as the kernels see it.
SHAPE = np.dtype(
    [
        ("first", np.int64),  # of its points, among those of all shapes
        ("count", np.int64),
        ("perimeter", np.float64),  # in radii
        ("radius", np.float64),  # in taught pixels
        ("prior", np.float64),  # scales its evidence
        ("least", np.float64),  # the range of radii to look for, in pixels
        ("most", np.float64),
        ("heading", np.float64),  # the middle of the range of angles to look for, and how far it reaches; radians
        ("leeway", np.float64),
        ("period", np.float64),  # the turn after which it repeats
    ]
)

# A shape at a pose: its point p lies at centre + turn * p, moved along its normal by the offset. Lengths are in pixels.
FIT = np.dtype(
    [
        ("shape", np.int64),
        ("centre", np.complex128),
        ("turn", np.complex128),
        ("offset", np.float64),
        ("promise", np.float64),  # each stage's own guess at how good it is
        ("tolerance", np.float64),
        ("coverage", np.float64),
        ("clutter", np.float64),
        ("error", np.float64),
        ("seen", np.float64),  # the length of matched outline
        ("evidence", np.float64),
        ("score", np.float64),
    ]
)


def joined(parts: list[Records], dtype: np.dtype[np.void]) -> Records:
    """Records end to end. Joining their bytes is many times faster than NumPy's field by field copy."""
    if len(parts) == 1:
        return parts[0]
    return np.frombuffer(bytearray().join([part.view(np.uint8).data for part in parts]), dtype)


def carried(poses: Records, fit: Records) -> Records:
    """Poses in a shape's frame, carried to where one fit puts that shape."""
    moved, centre, turn = poses.view(np.uint8).copy().view(FIT), fit["centre"][0], fit["turn"][0]
    moved["centre"], moved["turn"] = centre + turn * poses["centre"], turn * poses["turn"]
    moved["offset"] = fit["offset"][0]
    return moved


@inlined
def spread_point(points: Records, shape: Record, k: int, count: int) -> Record:
    """The k-th of ``count`` points spread evenly along a shape's outline."""
    return points[np.uint64(shape.first + int((k + 0.5) * (shape.count / count)))]


@inlined
def allowed(shape: Record, turn: complex, slack: float) -> bool:
    """Whether a pose lies within the ranges to look in, widened by ``slack`` radians and that share of the size."""
    if not shape.least * (1 - slack) <= length(turn) <= shape.most * (1 + slack):
        return False
    if 2 * shape.leeway >= shape.period:
        return True
    off = (-math.atan2(turn.imag, turn.real) - shape.heading) % shape.period
    return bool(min(off, shape.period - off) <= shape.leeway + slack)
