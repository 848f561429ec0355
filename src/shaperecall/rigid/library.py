"""All taught shapes, laid out for the kernels and indexed for proposing."""

import math
import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from shaperecall.rigid.blobs import Blob, Blobs, blob_of
from shaperecall.rigid.examples import Example
from shaperecall.rigid.fits import FIT, SHAPE, Records, joined
from shaperecall.rigid.fragments import FRAGMENT, RUNG, fragments
from shaperecall.rigid.refine import distinct
from shaperecall.rigid.shapes import POINT, Shape
from shaperecall.rigid.tree import planted, proposed

# A shape is too small to see below this radius, in pixels.
LEAST_RADIUS = 7.0
# The shortest taught fragment, in radii, and how many lengths are taught for each that a picture is cut into.
SHORTEST, LENGTHS = 0.45, 3
# Fragments straighter than this are never looked up, so they are not kept.
BENT = 0.1
# A mirror image must fit clearly better to win, so that a shape that is its own mirror image is not flagged as one.
MIRRORED = 0.93
# Shapes are related if long fragments of theirs are this alike; they are sought in this many rounds.
ALIKE, RELATIVES = 0.07, 4
UNCROWDED = 64  # shapes
# A shape of higher symmetry than this is tried against its relatives in one way only.
WAYS = 12


class Library:
    """The shapes of some examples, in an order that does not depend on the order of teaching."""

    def __init__(self, examples: Sequence[Example], mirror: bool) -> None:
        order = sorted(range(len(examples)), key=lambda n: (zlib.crc32(examples[n].ink.tobytes()), examples[n].label))
        self.examples, self.mirror = examples, mirror
        self._kin: dict[int, Records] = {}
        # A shape with its mirror image, and the poses at which they agree most; `hands` adds each when first needed.
        self.twins: dict[int, tuple[Library, Records]] = {}
        self.sources = [(n, mirrored) for mirrored in (False, True)[: 1 + mirror] for n in order]
        self.members = [examples[n].mirror_image if mirrored else examples[n].shape for n, mirrored in self.sources]
        # Among more shapes, a fragment has more look-alikes: one more is tried for each fourfold.
        self.crowding = int(math.log(max(len(self.members) / UNCROWDED, 1), 4))
        self.points = joined([shape.points for shape in self.members], POINT)
        self.fields = np.array([shape.field for shape in self.members])
        self.shapes = table = np.zeros(len(self.members), SHAPE)
        table["count"] = [len(shape.points) for shape in self.members]
        table["first"] = np.cumsum(table["count"]) - table["count"]
        table["perimeter"] = table["count"] * [shape.spacing for shape in self.members]
        table["radius"] = [shape.radius for shape in self.members]
        table["prior"] = [MIRRORED if mirrored else 1 for _, mirrored in self.sources]
        table["least"], table["most"], table["leeway"], table["period"] = LEAST_RADIUS, math.inf, math.pi, math.tau
        self.blobs = Blobs([_blob(shape) for shape in self.members])
        parts = [_fragments(shape) for shape in self.members]
        owners = np.repeat(np.arange(len(parts), dtype=np.int32), [len(part) for part in parts])
        self.tree = planted(joined(parts, FRAGMENT), owners)

    def limited(self, angle_range: tuple[float, float] | None, scale_range: tuple[float, float] | None) -> Records:
        """The table of shapes, with the ranges of poses to look in."""
        if angle_range is None and scale_range is None:
            return self.shapes
        table = self.shapes.copy()
        if scale_range is not None:
            table["least"] = np.maximum(table["radius"] * scale_range[0], LEAST_RADIUS)
            table["most"] = table["radius"] * scale_range[1]
        if angle_range is not None:
            first, last = np.radians(angle_range)
            sweep = last - first if last >= first else (last - first) % math.tau
            table["heading"], table["leeway"] = first + sweep / 2, sweep / 2
            symmetries = [self.examples[n].symmetry for n, _ in self.sources]
            table["period"] = [math.tau / symmetry if symmetry else 0 for symmetry in symmetries]
        return table

    def kin(self, shape: int) -> Records:
        """A shape's look-alikes, posed in its frame: itself at nearly symmetric turns, and others of its outline."""
        if shape not in self._kin:
            number, mirrored = self.sources[shape]
            turns = np.array(self.examples[number].turns.rivals, complex)
            own = np.zeros(len(turns), FIT)
            own["shape"], own["turn"] = shape, turns.conj() if mirrored else turns
            # A relative may lie on a symmetric shape in several ways, as a plate with a hole does on a plain one.
            ways = symmetry if 0 < (symmetry := self.examples[number].symmetry) <= WAYS else 1
            relatives = np.repeat(joined([own[:0], *self._relatives(shape)], FIT), ways)
            turns = np.resize(np.exp(1j * math.tau / ways * np.arange(ways)), len(relatives))
            relatives["centre"], relatives["turn"] = relatives["centre"] * turns, relatives["turn"] * turns
            self._kin[shape] = joined([own, relatives], FIT)
        return self._kin[shape]

    def _relatives(self, shape: int) -> Iterator[Records]:
        longest = fragments(next(self.members[shape].outlines()), 2.0, 4, BENT)[:4]
        others, found = self.shapes.copy(), np.array([shape])
        others["least"], others["most"] = 0.8, 1.25
        for _ in range(RELATIVES):
            others["most"][found] = 0
            fits = distinct(proposed(*self.tree, others, 2, ALIKE, longest), np.zeros(64, np.int64), 0.1)
            if not len(found := fits["shape"]):
                return
            yield fits


def _blob(shape: Shape) -> Blob:
    blob = blob_of(shape.ink)
    return Blob((blob.centre - shape.centre) / shape.radius, blob.radius / shape.radius, blob.spectrum)


def _fragments(shape: Shape) -> Records:
    rungs = [
        fragments(chains, SHORTEST * RUNG ** (min(view, 1) + phase / LENGTHS), 1, BENT)
        for view, chains in enumerate(shape.outlines())
        for phase in range(LENGTHS)
    ]
    return joined(rungs, FRAGMENT)
