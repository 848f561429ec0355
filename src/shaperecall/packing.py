"""Keep pictures of different sizes, and their labels, in the few arrays of a model file."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from shaperecall.store import Stored


def pack(pictures: Sequence[NDArray[Any]]) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """All the pixels end to end, and the shape of each picture. All have one type and one number of dimensions."""
    return np.concatenate([each.ravel() for each in pictures]), np.array([each.shape for each in pictures], np.int64)


def unpack(
    stored: Stored, pixels: str, shapes: str, *, dtype: DTypeLike = np.uint8, dimensions: int = 2, longest: int
) -> list[NDArray[Any]]:
    """The pictures that `pack` put into the two arrays of these names. No side may be over ``longest`` pixels."""
    sides = stored.array(shapes, np.int64, (None, dimensions))
    stored.require(sides.size and sides.min() >= 1 and sides.max() <= longest, "a picture has an impossible size")
    sizes = [math.prod(shape) for shape in sides.tolist()]
    pieces = np.split(stored.array(pixels, dtype, (sum(sizes),)), np.cumsum(sizes)[:-1])
    return [piece.reshape(shape) for piece, shape in zip(pieces, sides.tolist(), strict=True)]


def unpack_labels(stored: Stored, classes: NDArray[Any], count: int) -> NDArray[Any]:
    """The labels of ``count`` pictures, from their places in ``classes``, which the array "labels" holds."""
    places = stored.array("labels", np.int64, (count,))
    stored.require(np.array_equal(np.unique(places), range(len(classes))), "its labels and pictures disagree")
    return np.asarray(classes[places])
