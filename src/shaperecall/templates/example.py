"""One taught picture: what a model keeps of it, and what is derived from that."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from shaperecall.edges.noise import as_bytes
from shaperecall.errors import PictureError
from shaperecall.pictures.tones import Polarity
from shaperecall.templates.boxes import Box, figure_in_box
from shaperecall.templates.figure import Figure, Kind, Mask, figure_of
from shaperecall.templates.template import Template


@dataclass(frozen=True, eq=False)
class Example:
    """One taught picture, or box of a picture. Its pixels are the frame of ``pose.matrix``.

    Attributes
    ----------
    label
        What it was taught as; None for an exclusion.
    picture : uint8 array
        The pixels, grey or RGB. A mask is kept dark on white.
    ink : uint8 array
        How much of each pixel the shape covers, from 0 to 255.
    kind : {"silhouette", "part", "patch"}
        A silhouette has two tones, so its ink says all. A part is a shaded or textured thing on a plain ground, and its
        ink is its region. A patch is a piece of a photograph, and its ink is the whole frame.
    tone : int
        -1 if a silhouette was darker than its ground, 1 if lighter, and 0 for a mask.
    leads : boolean array or None
        Where ink runs out of the frame. There is no edge there, and a wire that leads to a symbol counts for little.
    ignore : boolean array or None
        The pixels that count neither for nor against a match.
    boxed : bool
        Whether it was taught by a box on a larger picture.
    pixel_size : float or None
        Millimetres to a pixel, where that is known.
    """

    label: Any
    picture: NDArray[np.uint8] = field(repr=False)
    ink: NDArray[np.uint8] = field(repr=False)
    kind: Kind = "silhouette"
    tone: int = 0
    leads: Mask | None = field(default=None, repr=False)
    ignore: Mask | None = field(default=None, repr=False)
    boxed: bool = False
    pixel_size: float | None = None

    @cached_property
    def template(self) -> Template:
        """The picture, prepared for the search."""
        return Template(self.picture, Figure(self.kind, self.ink, self.tone, self.leads), self.ignore)

    @cached_property
    def mirror_image(self) -> Template:
        """The same, flipped left to right."""
        return self.mirrored().template

    def mirrored(self) -> Self:
        """The example, flipped left to right."""
        picture, ink = self.picture[:, ::-1].copy(), self.ink[:, ::-1].copy()
        leads, ignore = (None if mask is None else mask[:, ::-1].copy() for mask in (self.leads, self.ignore))
        return replace(self, picture=picture, ink=ink, leads=leads, ignore=ignore)

    @property
    def origin(self) -> tuple[float, float]:
        """The centroid of the ink, in pixels."""
        return self.template.origin.real, self.template.origin.imag

    @property
    def radius(self) -> float:
        """How far the shape reaches from its centroid, in pixels."""
        return self.template.radius

    @property
    def symmetry(self) -> int:
        """The shape looks the same in this many turns; 0 for a disc."""
        return self.template.symmetry

    @property
    def edges(self) -> list[NDArray[np.float64]]:
        """The edges that were learned, as polylines of shape (n, 2), in pixels."""
        points, ends = self.template.chains[0]
        places = points.astype(complex) * self.radius + self.template.origin
        return np.split(np.column_stack([places.real, places.imag]), ends[1:-1])


def example_from(
    label: Any,
    pixels: NDArray[Any],
    *,
    box: Box | None = None,
    polarity: Polarity = "auto",
    ignore: NDArray[Any] | None = None,
    pixel_size: float | None = None,
) -> Example:
    """Teach a picture or a box of it. An exclusion, whose label is None, keeps all that its box holds.

    Raises
    ------
    PictureError
        If it has no usable edges, or the mask fits neither the picture nor the box.
    """
    window = np.s_[:, :] if box is None else np.s_[box[1] : box[3], box[0] : box[2]]
    cropped = pixels[window]
    mask = None if ignore is None else np.atleast_3d(ignore).max(2) > ignore.max() / 2
    if mask is not None and mask.shape == pixels.shape[:2]:
        mask = mask[window].copy()
    if mask is not None and mask.shape != cropped.shape[:2]:
        raise PictureError(f"the don't-care mask has the shape {mask.shape}, but the picture has {cropped.shape[:2]}")
    figure = figure_of(pixels, polarity) if box is None else figure_in_box(pixels, box, polarity, whole=label is None)
    if figure.hidden is not None:
        mask = figure.hidden if mask is None else mask | figure.hidden
    picture = as_bytes(cropped.copy())
    if pixels.dtype == bool and polarity != "dark":
        picture = 255 - picture
    example = Example(
        label, picture, figure.ink, figure.kind, figure.tone, figure.leads, mask, box is not None, pixel_size
    )
    return prepare(example)


def prepare(example: Example) -> Example:
    """Build the template now, so that a picture without one is refused while its name is at hand."""
    example.template  # noqa: B018
    return example
