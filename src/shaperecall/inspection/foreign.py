"""Objects on plain ground that no taught part explains."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaperecall.inspection.lighting import DEVIATIONS, needed_blur, worst_noise
from shaperecall.inspection.reference import FAINTEST
from shaperecall.pictures.ground import SAMPLES, ground_field, magnitude, shadowed_ground
from shaperecall.pictures.raster import (
    MAD_TO_SIGMA,
    Mask,
    blurred,
    box_of,
    clusters,
    components,
    envelope,
    grown,
    levels,
    shrunk,
    spots,
    touching,
)
from shaperecall.results import Box

_PLAIN = 0.6  # the share of the ground beside the parts that must be of one tone for it to count as plain
_SHARP = 0.4  # an object's edge makes this share of its contrast within a few pixels; a shadow's does not
_LEAST_RANGE = 0.2  # of all levels: an empty tray has nothing but noise to span
_SMALLEST = 25  # pixels: anything less is dust
_GAP = 3.0  # pixels: pieces whose reaches come this close to meeting are one object


def foreign_objects(
    pixels: NDArray[Any],
    open_ground: Mask,
    beside: Mask,
    contrast: float | None,
    min_area: float,
    fixtures: Iterable[tuple[NDArray[Any], Mask]] = (),
) -> list[tuple[Box, float]]:
    """The box and area of each thing that stands out from the ground, largest first; none if that is not plain.

    Parameters
    ----------
    pixels : ndarray
        The picture.
    open_ground : boolean array
        The pixels that no part explains.
    beside : boolean array
        Those of them that lie next to a part. They say what the ground is, however much of it is covered elsewhere.
    contrast : float or None
        That of the parts with their ground, in levels from 0 to 1. With no parts, the picture's range of tones serves.
    min_area : float
        Smaller things are let be.
    fixtures : iterable of (picture, mask)
        Taught pictures from the same camera, each with a mask of its own part. What they show too belongs there.
    """
    if not open_ground.any():
        return []
    picture, beside = levels(pixels), beside if beside.any() else open_ground
    contrast = contrast or max(float(np.linalg.norm(picture.max(0).max(0) - picture.min(0).min(0))), _LEAST_RANGE)
    least = FAINTEST * contrast
    picture = blurred(picture, needed_blur(picture, (open_ground,), least))
    tone = np.median(picture[spots(beside, SAMPLES)], axis=0)
    apart = magnitude(picture - ground_field(picture, open_ground, tone, 2 * contrast))
    grain = (DEVIATIONS + 1) * MAD_TO_SIGMA * float(np.median(apart[spots(beside, SAMPLES)]))
    stands_out = (apart > max(least, worst_noise(apart, open_ground), min(grain, 0.75 * contrast))) & open_ground
    if not stands_out.any() or stands_out[beside].mean() > 1 - _PLAIN:
        return []
    low, high = envelope(apart, 3)
    shadow = stands_out & shadowed_ground(apart / contrast, (high - low) / contrast, open_ground)
    sharp = (high - low > np.maximum(_SHARP * high, least)) & shrunk(open_ground, 3)
    # On a shadow, the faintest speck would stand out from bare ground with all its fringe.
    stands_out &= ~shadow & ((apart - low > least) | ~grown(shadow, 4))
    stands_out = touching(components(stands_out), sharp & stands_out)
    for taught, part in fixtures:
        before = levels(taught)
        if before.shape == picture.shape:
            low, high = envelope(blurred(before, 0.5), 2)
            stands_out &= (magnitude(np.maximum(low - picture, picture - high).clip(0)) > least) | grown(part, 2)
    found = [(box_of(thing, x, y), float(thing.sum())) for x, y, thing in clusters(stands_out, _GAP)]
    return sorted((thing for thing in found if thing[1] >= max(min_area, _SMALLEST)), key=lambda thing: -thing[1])
