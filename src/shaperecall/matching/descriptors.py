"""The tones about a pixel, described so that angle, gain and bias drop out.

They are projected on circular harmonics. The first, a smooth gradient, gives a direction, and the others, turned back
by it, a code like a fragment's. So textures whose edges are too short for fragments can be looked up as well.

References
----------
L. Sorgi, N. Cimminiello and A. Neri, "Keypoints selection in the Gauss Laguerre transformed domain", BMVC, 2006.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import kernel
from shaperecall.edges.detect import Records
from shaperecall.matching.fragments import CODE_STEPS, FRAGMENT

# Pixels: how far a window reaches from its middle, and the deviation of its Gaussian envelope.
HALF, SPREAD = 7, 2.2
_SIDE = 2 * HALF + 1
# The harmonics, as the power of the radius and the turns of phase. Those without turns are real, and come last.
_POWERS, _TURNS = np.array([(1, 1), (3, 1), (2, 2), (3, 3), (4, 2), (2, 0), (4, 0)]).T
# Tones with less than this share of their energy beyond a straight edge's would fit anywhere.
PLAIN = 0.08
_STEP = 2 * np.flatnonzero(_TURNS % 2)  # the real parts of the odd harmonics, which are all that such an edge has


@cache
def _basis(zoom: float) -> NDArray[np.float32]:
    """Orthonormal harmonics that are blind to a constant: a row for the real and the imaginary part of each."""
    offsets = np.arange(-HALF, HALF + 1) / (SPREAD * zoom)
    z = (offsets + 1j * offsets[:, None]).reshape(-1, 1)
    envelope = np.exp(-(np.abs(z) ** 2) / 2)
    harmonics = envelope * np.abs(z) ** _POWERS * np.exp(1j * _TURNS * np.angle(z))
    harmonics -= envelope * harmonics.sum(0) / envelope.sum()
    basis, upper = np.linalg.qr(harmonics)
    return np.ascontiguousarray(basis * np.sign(upper.diagonal()), np.complex64).view(np.float32).T.copy()


@kernel
def _project(
    tones: NDArray[np.uint8], xs: NDArray[np.int64], ys: NDArray[np.int64], basis: NDArray[np.float32]
) -> NDArray[np.float32]:
    """The product with each row of a basis, of each window whose first pixel is given."""
    terms, window = np.empty((len(xs), len(basis)), np.float32), np.empty(_SIDE * _SIDE, np.float32)
    for n in range(len(xs)):
        for y in range(_SIDE):
            row = tones[ys[n] + y, xs[n] :]
            for x in range(_SIDE):
                window[y * _SIDE + x] = row[x]
        for term in range(len(basis)):
            total = np.float32(0)
            for k in range(_SIDE * _SIDE):
                total += window[k] * basis[term, k]
            terms[n, term] = total
    return terms


def describe(tones: NDArray[np.uint8], places: NDArray[np.complex64], zoom: float = 1.0) -> Records:
    """Fragments for the pixels at some places, but for those that are plain or near the border. Units are pixels.

    ``zoom`` widens the envelope, and lengthens the axis to match.
    """
    xs, ys = (np.rint(along).astype(int) - HALF for along in (places.real, places.imag))
    inside = (xs >= 0) & (ys >= 0) & (xs < tones.shape[1] - 2 * HALF) & (ys < tones.shape[0] - 2 * HALF)
    if not inside.any():
        return np.zeros(0, FRAGMENT)
    xs, ys = xs[inside], ys[inside]
    terms = _project(tones, xs, ys, _basis(zoom)).view(np.complex64)
    direction = terms[:, 0] / (np.abs(terms[:, 0]) + 1e-6)
    back = direction.conj()
    terms *= np.cumprod([np.ones_like(back), back, back, back], axis=0)[_TURNS].T
    parts = terms.view(np.float32)
    parts /= np.sqrt(np.einsum("ij,ij->i", parts, parts))[:, None] + 1e-6
    fragments = np.empty(len(xs), FRAGMENT)
    fragments["code"] = np.rint(CODE_STEPS * parts[:, [2, 3, 4, 5, 6, 7, 8, 9, 10, 12]])
    fragments["place"], fragments["axis"] = xs + HALF + 1j * (ys + HALF), zoom * direction
    return fragments.compress((parts[:, _STEP] ** 2).sum(1) < 1 - PLAIN)
