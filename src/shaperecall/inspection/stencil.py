"""One frame in which parts at any pose can be laid over each other."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.geometry.homography import inverse, mapped, scaling, shift, warped
from shaperecall.inspection.alignment import refine
from shaperecall.inspection.areas import at_cells
from shaperecall.inspection.axes import axes_of
from shaperecall.inspection.lighting import robust_fit
from shaperecall.inspection.reference import Reference
from shaperecall.inspection.view import View
from shaperecall.pictures.ground import SAMPLES, shaded_cover
from shaperecall.pictures.raster import (
    Floats,
    Levels,
    Mask,
    blurred,
    components,
    envelope,
    gradients,
    grey_of,
    grown,
    levels,
    spots,
    touching,
)

_JUDGED, _JUDGED_SHARE = 8, 0.03  # pixels, or a share of its length: how far about the part counts with it
_COMMON = 0.1  # of the good parts: what more of them cover is a piece of the part, and not dust
_GLARE = 0.3  # of the range of tones: the most that stray light may add to all of them, or take away
_LENGTH = 512  # pixels: a longer part is aligned, and its areas are compared, at about this length
_MARGIN = 16  # pixels more that the frame holds
_COARSE = 4.0  # pixels to a step of the reduced pictures in which parts are aligned
_CLEAR = 0.03  # contrasts a pixel: an edge this steep counts for half, unless most of the picture is as rough
_EDGE_WIDTH = 3.0  # pixels each way: a thread's ridges then merge into its body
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
    pitch : int
        Pixels to one of a `reduced` picture. A part varies by a share of its size, however fine the camera.
    """

    def __init__(self, reference: Reference, frame: tuple[Floats, tuple[int, ...]] | None = None) -> None:
        self.reference = reference
        tones, self.contrast = reference.tones(np.atleast_3d(reference.picture).shape[2])
        self.to_taught, self.shape = frame or _frame(reference)
        self.pitch = 1 if reference.reaches_frame else max(round(max(self.shape) / _LENGTH), 1)
        self.golden = self._sampled(tones, self.to_taught)
        self._part = self._held(reference.region, self.to_taught)
        self.judged = self._judged(self._part)
        self._near = grown(self.judged, _JUDGED)
        self._clear = max(_CLEAR * self.contrast, 2 * float(np.median(_slopes(self.reduced(self.golden)))))
        self._edges = self._edginess(self.golden)
        self._coarse = float(np.clip(max(self.shape) / _COARSE_STEPS, 1, _COARSE * self.pitch))
        self._soft = blurred(grey_of(self.golden), self._coarse)

    def aligned(self, view: View, homography: Floats) -> Floats:
        """A map from the taught picture to a view, moved and scaled until the whole part lies best on the seen one.

        A match may have locked on to a detail that varies, such as a thread. Here the blurred strength of edges is
        aligned, which neither such details nor shadows move.
        """
        edges, total = self._edginess(levels(self.laid(view, homography))), np.eye(3)
        for step in (2 * self._coarse, self._coarse):
            down, up = scaling(1 / step), scaling(self.pitch)
            shape = tuple(math.ceil(side / step) for side in self.shape)
            golden, seen = (
                blurred(warped(picture, move @ up, shape, repeat=True), 1.4)
                for picture, move in ((self._edges, down), (edges, down @ inverse(total)))
            )
            if (better := refine(golden, seen, np.ones(shape, bool), may_stretch=False)) is not None:
                total = total @ inverse(down) @ better @ down
        total, hull = self.to_taught @ total @ inverse(self.to_taught), self.reference.hull
        # Where the two agree, the match is the more precise.
        return homography if np.abs(mapped(total, hull) - hull).max() < self._coarse / 2 else homography @ total

    def laid(self, view: View, homography: Floats) -> NDArray[np.uint8]:
        """A part in this frame and in the taught light. What cannot be seen of it is taken from the taught picture."""
        to_view = homography @ self.to_taught
        channels = self.golden.shape[2]
        picture = view.picture if view.picture.shape[2] == channels else grey_of(view.picture)[..., None]
        seen = np.broadcast_to(self._sampled(picture, to_view), self.golden.shape)
        known = self._held(view.visible & ~view.theirs, to_view)
        at = spots(known & self._near, SAMPLES)
        if len(at[0]):
            seen = self._relit(seen, at)
        return stored(np.where(known[..., None], seen, self.golden))

    def reduced(self, picture: Levels) -> Levels:
        """A picture in this frame, with a pixel for each square of `pitch`."""
        small = cv2.resize(picture, None, fx=1 / self.pitch, fy=1 / self.pitch, interpolation=cv2.INTER_AREA)
        return np.asarray(small, np.float32).reshape(*small.shape[:2], *picture.shape[2:])

    def cells(self, mask: Mask) -> Mask:
        """A mask in this frame, at the cells of a `reduced` picture's areas."""
        return at_cells(self.reduced(mask.astype(np.float32))) > 0.5

    def judged_among(self, parts: NDArray[np.uint8]) -> Mask:
        """`judged`, and all that some good parts add to it: a side that was in the dark, or an outline that varies."""
        if self.reference.kind != "part":
            return self.judged
        common = sum(map(self._covered, parts), np.zeros(self.shape, int)) > max(_COMMON * len(parts), 1)
        return self._judged(touching(components(common | self._part), self._part))

    def _covered(self, part: NDArray[np.uint8]) -> Mask:
        return shaded_cover(blurred(levels(part), 0.5), self._part, ~self.judged) > 0.5

    def _judged(self, part: Mask) -> Mask:
        reference = self.reference
        judged = grown(part, _reach(reference)) | reference.reaches_frame
        return judged if reference.ignore is None else judged & ~grown(self._held(reference.ignore, self.to_taught), 1)

    def _relit(self, seen: Levels, at: tuple[NDArray[np.intp], ...]) -> Levels:
        """Tones in the taught light, by one gain and one offset, so that a wrong colour stays wrong.

        A slope in the light would be fitted to the shadow, which does not turn with the part. The offset is bounded, or
        a grey part would pass for a black one; but a drawing, or the other polarity, says nothing of either tone.
        """
        taught, found = self._soft[at], blurred(grey_of(seen), self._coarse)[at]
        gain, offset = robust_fit(np.column_stack([taught, np.ones(len(taught))]), found).tolist()
        most = _GLARE * gain * float(np.ptp(taught))
        if 0 < most < abs(offset) and not self.reference.is_drawing:
            offset = math.copysign(most, offset)
            gain = float(robust_fit(taught[:, None], found - np.float32(offset))[0])
        return (seen - np.float32(offset)) / np.float32(math.copysign(max(abs(gain), 1e-3), gain))

    def _edginess(self, tones: Levels) -> Levels:
        """Near 1 on and beside every clear edge, however the light falls on it; near 0 on shadows and grain."""
        squares = _slopes(self.reduced(tones)) ** 2
        return envelope(squares / (squares + np.float32(self._clear**2)), _EDGE_WIDTH)[1]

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
    turn[:2, :2] = axes_of(reference.outline, is_upright=reference.kind != "part").T * (1, -1)
    hull, margin = mapped(inverse(turn), reference.hull), round(_reach(reference)) + _MARGIN
    width, height = np.ceil(np.ptp(hull, axis=0) + 2 * margin).astype(int).tolist()
    return turn @ shift(*np.floor(hull.min(0)) - margin), (height, width)


def _slopes(tones: Levels) -> Levels:
    return np.asarray(cv2.magnitude(*gradients(blurred(grey_of(tones), 1))), np.float32)


def stored(tones: Levels) -> NDArray[np.uint8]:
    """Levels from 0 to 1, as bytes."""
    return np.asarray((tones * 255).round().clip(0, 255), np.uint8)
