"""What lies within a template's hull: the depth of its ink, and a sample of its tones."""

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.edges.detect import Records
from shaperecall.edges.pyramid import Pyramid, tone_at
from shaperecall.geometry.plane import Points, scaled
from shaperecall.templates.zones import BEYOND, value_at

# The map of depths inside the ink has this side, and reaches this many radii. It counts this many steps to a radius.
FIELD_SIDE, FIELD_REACH, FIELD_STEPS = 64, 1.1, 200
# Its value outside the convex hull and under the don't-care mask.
NO_SAY = -128
# Tones are kept at this many places, as they look when the radius is this many pixels.
SAMPLES, SAMPLED_RADIUS = 256, 18.0

SAMPLE = np.dtype([("place", np.complex64), ("depth", np.float32), ("tone", np.float32)])


def field_of(
    hull: Points, depth: NDArray[np.float32], zones: NDArray[np.uint8], centre: complex, radius: float
) -> NDArray[np.int8]:
    """A map of ``depth`` in a template's frame. The ``centre`` and ``radius`` of that are in the pixels of the maps."""
    footprint = np.zeros((FIELD_SIDE, FIELD_SIDE), np.uint8)
    corners = (hull.view(np.float32).reshape(-1, 2) / FIELD_REACH + 1) * (FIELD_SIDE - 1) / 2
    cv2.fillConvexPoly(footprint, corners.round().astype(np.int32), (1,))
    return _field(footprint, depth, zones, centre, radius)


@kernel
def _field(
    footprint: NDArray[np.uint8], depth: NDArray[np.float32], zones: NDArray[np.uint8], centre: complex, radius: float
) -> NDArray[np.int8]:
    field, pitch = np.empty(footprint.shape, np.int8), 2 * FIELD_REACH * radius / (FIELD_SIDE - 1)
    for row in range(FIELD_SIDE):
        for column in range(FIELD_SIDE):
            place = centre + complex(column * pitch - FIELD_REACH * radius, row * pitch - FIELD_REACH * radius)
            steps = min(max(value_at(depth, place) * FIELD_STEPS / radius, -127), 127)
            zone = max(
                value_at(zones, place - pitch),
                value_at(zones, place + pitch),
                value_at(zones, place - 1j * pitch),
                value_at(zones, place + 1j * pitch),
            )
            field[row, column] = steps if footprint[row, column] and zone < BEYOND else NO_SAY
    return field


@inlined
def depth_at(field: NDArray[np.int8], place: complex) -> int:
    """The value of a template's field at a place in its frame."""
    scale = (FIELD_SIDE - 1) / (2 * FIELD_REACH)
    row, column = place.imag * scale + FIELD_SIDE / 2, place.real * scale + FIELD_SIDE / 2
    return int(field[int(row), int(column)]) if 0 <= row < FIELD_SIDE and 0 <= column < FIELD_SIDE else NO_SAY


@kernel
def sample_tones(
    pyramid: Pyramid, index: int, field: NDArray[np.int8], centre: complex, radius: float, margin: float
) -> Records:
    """Tones at places that are evenly spread over the hull and a margin, by the R2 low-discrepancy sequence."""
    samples, count = np.zeros(SAMPLES, SAMPLE), 0
    for n in range(64 * SAMPLES):
        place = complex(2 * (n * 0.7548776662 % 1) - 1, 2 * (n * 0.5698402910 % 1) - 1)
        place, has_say = scaled(place, 1 + margin), False
        for way in (0j, 1 + 0j, 1j, -1 + 0j, -1j):
            has_say |= depth_at(field, place + scaled(way, margin)) != NO_SAY
        if has_say:
            sample = samples[count]
            sample.place, sample.depth = place, depth_at(field, place) / FIELD_STEPS
            sample.tone = tone_at(pyramid, pyramid.levels[index], centre + scaled(place, radius))
            count += 1
            if count == SAMPLES:
                break
    return samples
