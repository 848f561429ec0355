"""What the estimators answer."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from shaperecall.pose import Pose


@dataclass(frozen=True)
class Match:
    """One taught shape, seen in a picture.

    Attributes
    ----------
    label
        The label as it was taught.
    example : int
        Which taught picture matched: an index into ``ShapeMemory.examples_``.
    score : float
        From 0 to 1, and comparable between shapes.
    pose : Pose
        Where the shape lies.
    box : (x0, y0, x1, y1)
        Around the whole posed shape, hidden parts too.
    coverage : float
        The share of the shape's outline that was seen.
    clutter : float
        Unexplained outline on the shape, as a share of the shape's own outline.
    fit_error : float
        Root mean square distance between the seen outline and the posed one, in pixels.
    edge_offset : float
        How far every edge lies outside (+) or inside (-) the taught one, in pixels.
    symmetry : int
        The shape looks the same in this many turns; 0 for a disc.
    """

    label: Any
    example: int
    score: float
    pose: Pose
    box: tuple[float, float, float, float]
    coverage: float
    clutter: float
    fit_error: float
    edge_offset: float
    symmetry: int


@dataclass(frozen=True)
class Defect:
    """A region that differs from the taught shape by more than the edge tolerance; its centre and area in pixels."""

    kind: Literal["missing", "extra"]
    x: float
    y: float
    area: float


@dataclass(frozen=True, eq=False)
class Patch:
    """A repair's masks in a window whose top left corner is at (x, y), in a picture of ``size`` (height, width)."""

    size: tuple[int, int]
    x: int
    y: int
    whole: NDArray[np.bool_]
    missing: NDArray[np.bool_]
    extra: NDArray[np.bool_]

    def pasted(self, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """One of the masks, in the frame of the whole picture."""
        full = np.zeros(self.size, bool)
        full[self.y : self.y + mask.shape[0], self.x : self.x + mask.shape[1]] = mask
        return full


@dataclass(frozen=True)
class Repair:
    """A shape given back whole, with what was missing or extra.

    Attributes
    ----------
    label
        The label as it was taught.
    match : Match or None
        None from the estimators that measure no pose.
    defects : tuple of Defect
        Largest first; empty for a good part.
    patch : Patch
        The masks in a window about the shape, which is all that a large picture needs to keep.
    """

    label: Any
    match: Match | None
    defects: tuple[Defect, ...]
    patch: Patch = field(repr=False, compare=False)

    @cached_property
    def image(self) -> NDArray[np.bool_]:
        """The whole shape, in the input's frame."""
        return self.patch.pasted(self.patch.whole)

    @cached_property
    def missing(self) -> NDArray[np.bool_]:
        """Where the shape should be and is not."""
        return self.patch.pasted(self.patch.missing)

    @cached_property
    def extra(self) -> NDArray[np.bool_]:
        """Where there is material that the shape does not have."""
        return self.patch.pasted(self.patch.extra)
