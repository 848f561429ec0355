"""Propose poses from the arc features of all the ink in a view, which survive broken and ragged outlines."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.arcs.features import arc_features
from shaperecall.arcs.frame import frame_of
from shaperecall.rigid.fits import FIT, Records

RINGS, ARCS, HARMONICS = 8, 32, 10
ANGLES = 64
_WAVES = np.exp(-2j * np.pi * np.outer(np.arange(ARCS), np.arange(HARMONICS)) / ARCS).astype(np.complex64)
_TURNS = np.exp(2j * np.pi * np.outer(np.arange(HARMONICS), np.arange(ANGLES)) / ANGLES).astype(np.complex64)
_EVEN = (1 / np.sqrt(np.arange(RINGS) + 0.5)[:, None] * np.r_[0.5**0.5, np.ones(HARMONICS - 1)]).astype(np.float32)


class Blob(NamedTuple):
    """Some ink's centroid and RMS radius, and the Fourier terms of each ring of arcs about them."""

    centre: complex
    radius: float
    spectrum: NDArray[np.complex64]


def blob_of(ink: NDArray[Any]) -> Blob:
    frame = frame_of(ink)._replace(angle=0.0)
    spectrum = arc_features(ink, frame, rings=RINGS, arcs=ARCS) @ _WAVES * _EVEN
    return Blob(complex(frame.x, frame.y), frame.radius, spectrum / (np.linalg.norm(spectrum) + 1e-9))


class Blobs:
    """The blobs of all taught shapes, each in its shape's frame."""

    def __init__(self, blobs: list[Blob]) -> None:
        self.centres = np.array([blob.centre for blob in blobs])
        self.radii = np.array([blob.radius for blob in blobs])
        self.spectra = np.array([blob.spectrum for blob in blobs]).conj()
        self.powers = np.abs(self.spectra).reshape(len(blobs), -1)

    def proposed(self, blob: Blob, most: int) -> Records:
        """The ``most`` likest shapes and angles."""
        near = np.argsort(-(self.powers @ np.abs(blob.spectrum).ravel()))[: 4 * most]
        likeness = self._likeness(blob, near)
        around = np.concatenate([likeness[:, -1:], likeness, likeness[:, :1]], axis=1)
        peaks = np.flatnonzero((likeness >= around[:, :-2]) & (likeness >= around[:, 2:]))
        rows, angles = np.divmod(peaks[np.argsort(-likeness.ravel()[peaks])[:most]], ANGLES)
        return self._fits(blob, near[rows], angles)

    def each(self, blob: Blob) -> Records:
        """Every shape, at its likest angle."""
        shapes = np.arange(len(self.radii))
        return self._fits(blob, shapes, self._likeness(blob, shapes).argmax(1))

    def _likeness(self, blob: Blob, shapes: NDArray[np.intp]) -> NDArray[np.float32]:
        """For each shape and angle. A turn is a circular shift of the arcs, so one correlation tries them all."""
        return np.asarray(((self.spectra[shapes] * blob.spectrum).sum(1) @ _TURNS).real)

    def _fits(self, blob: Blob, shapes: NDArray[np.intp], angles: NDArray[np.intp]) -> Records:
        fits = np.zeros(len(shapes), FIT)
        fits["shape"] = shapes
        fits["turn"] = turns = blob.radius / self.radii[shapes] * _TURNS[1, angles].conj()
        fits["centre"] = blob.centre - turns * self.centres[shapes]
        return fits
