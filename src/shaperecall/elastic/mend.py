"""Mend a picture from the areas of examples that resemble it, and say what changed."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from shaperecall.arcs.thumbnails import Ink, Matrix, enlargement, shrunk
from shaperecall.elastic.canvas import warped
from shaperecall.threads import serial_blas

_MARGIN = 1 / 6  # of the shape's length, on each side: room for what is missing
_LONGEST = 40  # side at which areas are blended
_AREA = 5  # pixels along its side
_SHIFT = 2  # pixels by which an area may move
_LEAST_NOISE = 0.01  # keeps the odds finite for a picture that was taught
_NEGLIGIBLE = -30  # log-odds; smaller numbers add nothing, and are slow to multiply
_DOUBT = 0.45  # the weight of a large picture's own pixels: below a half, so that sure examples overrule them


@serial_blas()
def mend(seen: Ink, clean: Ink, to_picture: Matrix, examples: Sequence[tuple[Ink, Matrix]]) -> Ink:
    """The shape as the examples' areas would draw it.

    Areas are blended at about the canvas's resolution, as in non-local means; along the edges, which that blurs, a
    larger picture keeps its own detail.

    Parameters
    ----------
    seen, clean : uint8 arrays
        The picture's ink, from 0 to 255, and the same without specks.
    to_picture : array of shape (3, 3)
        The map from its canvas to its pixels.
    examples : sequence of pairs
        The ink of each example, and the map from that same canvas to its pixels.

    Returns
    -------
    uint8 array of the picture's shape
    """
    left, top, width, height = cv2.boundingRect(clean)
    margin = math.ceil(_MARGIN * max(width, height))
    window = np.s_[max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin]
    small = shrunk(seen[window], _LONGEST)
    to_window = enlargement(small, window[1].start, window[0].start, *seen[window].shape[::-1])
    to_canvas = np.linalg.inv(to_picture) @ to_window @ [[1, 0, -_SHIFT], [0, 1, -_SHIFT], [0, 0, 1]]
    framed = (small.shape[0] + 2 * _SHIFT, small.shape[1] + 2 * _SHIFT)
    drawn = np.array([_stretched(warped(ink, to_example @ to_canvas, framed)) for ink, to_example in examples])
    blend = _blend(_stretched(small), drawn)
    if _levels(shrunk(clean[window], _LONGEST))[1] < 128:
        blend = np.minimum(blend, 0.5)  # lines too thin to show at this size can be kept or removed, but not drawn
    enlarged = cv2.resize(np.rint(255 * blend).astype(np.uint8), clean[window].shape[::-1])
    doubt = _DOUBT * (1 - len(small) / len(enlarged))
    whole = np.zeros_like(clean)
    whole[window] = cv2.addWeighted(enlarged, 1 - doubt, clean[window], doubt, 0)
    return whole


def _stretched(small: Ink) -> NDArray[np.float32]:
    """From 0 on the ground to 1 on the ink. Averaging leaves noisy ground, noisy ink and thin lines all grey."""
    ground, ink = _levels(small)
    return np.clip((small - np.float32(ground)) / max(ink - ground, 1), 0, 1)


def _levels(small: Ink) -> list[float]:
    """The usual value on the ground, and on the ink."""
    cut = cv2.threshold(small, 0, 1, cv2.THRESH_OTSU)[0]
    return [float(np.median(side)) if side.size else 0.0 for side in (small[small <= cut], small[small > cut])]


def _blend(seen: NDArray[np.float32], examples: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each pixel's chance of ink. Every area over it votes for its counterparts by how likely they make it.

    The examples are larger than the picture by the distance that an area may shift, on every side.
    """
    shifted = sliding_window_view(examples, seen.shape, axis=(1, 2)).reshape(-1, *seen.shape)
    misfit = _area_sums((shifted - seen) ** 2)
    least = misfit.min(axis=0)
    noise = min(max(float(least.mean()) / _AREA**2, _LEAST_NOISE), 0.5)
    votes = np.exp(np.maximum(math.log((1 - noise) / noise) * (least - misfit), _NEGLIGIBLE))
    votes = _area_sums(votes / votes.sum(axis=0))
    return np.asarray((votes * shifted).sum(axis=0) / votes.sum(axis=0))


def _area_sums(pictures: NDArray[np.float32]) -> NDArray[np.float32]:
    """For each pixel of each picture, the sum over the area about it."""
    reach = _AREA // 2
    down, across = (np.tri(n, n, reach, np.float32) - np.tri(n, n, -reach - 1, np.float32) for n in pictures.shape[1:])
    return np.asarray(down @ (pictures.reshape(-1, len(across)) @ across).reshape(pictures.shape))
