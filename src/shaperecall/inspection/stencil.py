"""One frame in which parts at any pose can be laid over each other."""

import math
from contextlib import suppress

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.inspection.lighting import SAMPLES, robust_fit, smooth_terms, surface
from shaperecall.inspection.raster import (
    Floats,
    Levels,
    Mask,
    blurred,
    gradients,
    grown,
    inverse,
    jacobian,
    levels,
    mapped,
    shift,
    spots,
    warped,
)
from shaperecall.inspection.reference import Reference
from shaperecall.inspection.view import View

_JUDGED, _JUDGED_SHARE = 8, 0.03  # pixels, or a share of its length: how far about the part counts with it
_MARGIN = 16  # pixels more that the frame holds
_COARSE = 4.0  # pixels to a step of the reduced pictures in which parts are aligned
_SETTLED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-5)
_COARSE_STEPS = 40  # but a part's length is never cut into fewer steps than this


class Stencil:
    """The taught part with its length along x, at the taught resolution.

    Parameters
    ----------
    reference : Reference
    frame : (to_taught, shape), optional
        That of a stored stencil.

    Attributes
    ----------
    to_taught : ndarray of shape (3, 3)
        From this frame to the taught picture.
    golden : ndarray of shape (height, width, channels)
        The taught picture in this frame.
    judged : boolean array
        The part and the ground beside it.
    contrast : float
        The range of its tones.
    """

    def __init__(self, reference: Reference, frame: tuple[Floats, tuple[int, ...]] | None = None) -> None:
        self.reference = reference
        tones, self.contrast = reference.tones(np.atleast_3d(reference.picture).shape[2])
        self.to_taught, self.shape = frame or _frame(reference)
        self.golden = self._sampled(tones, self.to_taught)
        part = self._held(reference.region, self.to_taught)
        self.judged = grown(part, _reach(reference)) | reference.reaches_frame
        if reference.ignore is not None:
            self.judged &= ~grown(self._held(reference.ignore, self.to_taught), 1)
        self._near = grown(self.judged, _JUDGED)
        self._edges = _edge_strength(self.golden)
        self._coarse = float(np.clip(max(self.shape) / _COARSE_STEPS, 1, _COARSE))

    def aligned(self, view: View, homography: Floats, *, rigid: bool) -> Floats:
        """A map from the taught picture to a view, moved until the part as a whole lies best on the seen one.

        A match may have locked on to a detail that varies, such as a thread. Here the blurred strength of edges is
        aligned, which neither such details nor shadows move, by Evangelidis and Psarakis's enhanced correlation.
        """
        total, hull = self._correction(view, homography, rigid=rigid), self.reference.hull
        # Where the two agree, the match is the more precise.
        return homography if np.abs(mapped(total, hull) - hull).max() < self._coarse / 2 else homography @ total

    def refitted(self, view: View) -> Floats:
        """The affine map that fits a part as a whole, for when a detail may have misled the match about its size too.

        The match is only the start. It is rounded to whole pixels, so that its last digits, which change with what
        else is taught, seldom reach what is learned.
        """
        centre, reach = self.reference.centre, max(self.shape) / 2
        start = np.eye(3)
        start[:2, :2] = np.round(reach * jacobian(view.homography, centre)) / reach
        start = shift(*np.round(mapped(view.homography, centre))) @ start @ shift(*-centre)
        return start @ self._correction(view, start, rigid=False)

    def _correction(self, view: View, homography: Floats, *, rigid: bool) -> Floats:
        """The move of the taught picture, before a map, that lays its blurred edges best on the seen ones."""
        pictures = self._edges, _edge_strength(levels(self.laid(view, homography)))
        motion, total = cv2.MOTION_EUCLIDEAN if rigid else cv2.MOTION_AFFINE, np.eye(3)
        for step in (2 * self._coarse, self._coarse):
            down = shift(-0.5, -0.5) @ np.diag([1 / step, 1 / step, 1]) @ shift(0.5, 0.5)
            shape = tuple(math.ceil(side / step) for side in self.shape)
            golden, seen = (blurred(warped(edges, down, shape, repeat=True), 1.7) for edges in pictures)
            start = (down @ total @ inverse(down))[:2].astype(np.float32)
            with suppress(cv2.error):  # raised where nothing correlates; the part then fails at the pose that it has
                better = cv2.findTransformECC(golden, seen, start, motion, _SETTLED)[1]
                total = inverse(down) @ np.vstack([better, (0, 0, 1)]) @ down
        return self.to_taught @ total @ inverse(self.to_taught)

    def laid(self, view: View, homography: Floats) -> NDArray[np.uint8]:
        """A part in this frame and in the taught light. What cannot be seen of it is taken from the taught picture."""
        to_view = homography @ self.to_taught
        channels = self.golden.shape[2]
        picture = view.picture if view.picture.shape[2] == channels else view.picture.mean(2, keepdims=True)
        seen = np.broadcast_to(self._sampled(picture, to_view), self.golden.shape)
        known = self._held(view.visible & ~view.theirs, to_view)
        at = spots(known & self._near, SAMPLES // channels)
        if len(at[0]):
            # A gain that changes evenly across the frame, and one offset: colour casts stay to be seen.
            taught, found = (blurred(tones.copy(), self._coarse)[at] for tones in (self.golden, seen))
            slopes = np.repeat(smooth_terms(*at, self.shape)[:, :3], channels, axis=0)
            *gains, offset = robust_fit(np.column_stack([slopes * taught.reshape(-1, 1), slopes[:, 0]]), found.ravel())
            gain = surface(np.r_[gains, 0, 0, 0][:, None], self.shape)
            seen = (seen - np.float32(offset)) / np.copysign(np.maximum(np.abs(gain), 1e-3), np.float32(gains[0]))
        return stored(np.where(known[..., None], seen, self.golden))

    def _sampled(self, picture: Levels, homography: Floats) -> Levels:
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        sampled = cv2.warpPerspective(picture, homography, self.shape[::-1], None, flags, cv2.BORDER_REPLICATE)
        return np.atleast_3d(np.asarray(sampled, np.float32))

    def _held(self, mask: Mask, homography: Floats) -> Mask:
        return warped(mask.astype(np.float32), inverse(homography), self.shape) > 0.5


def _reach(reference: Reference) -> float:
    return max(_JUDGED, _JUDGED_SHARE * float(np.ptp(reference.hull @ reference.axes[0])))


def _frame(reference: Reference) -> tuple[Floats, tuple[int, ...]]:
    if reference.reaches_frame:
        return np.eye(3), reference.cover.shape
    turn = np.eye(3)
    turn[:2, :2] = reference.axes.T * (1, -1)
    hull, margin = mapped(inverse(turn), reference.hull), round(_reach(reference)) + _MARGIN
    width, height = np.ceil(np.ptp(hull, axis=0) + 2 * margin).astype(int).tolist()
    return turn @ shift(*np.floor(hull.min(0)) - margin), (height, width)


def _edge_strength(tones: Levels) -> Levels:
    return np.sqrt(np.hypot(*gradients(blurred(tones.mean(2), 1))))


def stored(tones: Levels) -> NDArray[np.uint8]:
    """Levels from 0 to 1, as bytes."""
    return np.asarray((tones * 255).round().clip(0, 255), np.uint8)
