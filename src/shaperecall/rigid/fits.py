"""The records that the stages of the search hand on."""

import numpy as np
from numpy.typing import NDArray

# One taught shape, or its mirror image, as the kernels see it. Lengths are in its radii.
SHAPE = np.dtype(
    [
        ("first", np.int64),  # of its points, among those of all shapes
        ("count", np.int64),
        ("perimeter", np.float64),
        ("stroke", np.float64),  # the width of its thinner parts and gaps
        ("radius", np.float64),  # in taught pixels
        ("least", np.float64),  # the range of radii to look for, in pixels
        ("most", np.float64),
        ("heading", np.float64),  # the middle of the range of angles to look for, and how far it reaches; radians
        ("leeway", np.float64),
        ("period", np.float64),  # the turn after which it repeats
    ],
    align=True,
)

# A shape at a pose: its point p lies at centre + turn * p, moved along its normal by the offset.
FIT = np.dtype(
    [
        ("shape", np.int64),
        ("centre", np.complex128),
        ("turn", np.complex128),
        ("offset", np.float64),
        ("promise", np.float64),
        ("tolerance", np.float64),
        ("coverage", np.float64),
        ("clutter", np.float64),
        ("error", np.float64),
        ("seen", np.float64),  # the length of matched outline, in pixels
        ("evidence", np.float64),
        ("score", np.float64),
        ("f", np.float64, 16),
    ],
    align=True,
)


def joined(parts: list[NDArray[np.void]], dtype: np.dtype[np.void]) -> NDArray[np.void]:
    """Records end to end. Joining their bytes is many times faster than NumPy's field by field copy."""
    return np.concatenate([part.view(np.uint8) for part in parts] or [np.empty(0, np.uint8)]).view(dtype)
