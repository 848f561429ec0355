"""A template at a pose, and the tables from which kernels read the templates."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined
from shaperecall.edges.detect import Record, Records
from shaperecall.geometry.plane import dot, heading, length, octaves, scaled
from shaperecall.lanes import Lanes
from shaperecall.matching.thresholds import RANGE_MARGIN

# A template's point z lies at centre + (turn z + shear conj(z)) / (1 + tilt . z), and then ``offset`` further out.
HYPOTHESIS = np.dtype(
    [
        *((name, np.complex128) for name in ("centre", "turn", "shear", "tilt")),
        ("offset", np.float64),
        ("template", np.int64),
        ("level", np.int64),  # of the picture's pyramid
        ("polarity", np.int64),  # -1 if the template's light side is dark in the picture
        *((name, np.float64) for name in ("support", "strength", "merit", "score", "coverage", "clutter", "error")),
        ("agreement", np.float64),  # the share of a textured template's tiles that correlate with the picture
        ("fidelity", np.float64),  # how nearly they all correlate perfectly, from 0 to 1
        ("surprise", np.float64),  # how much better they do than their own neighbours would, as log odds
        # The score, but 0 if it may well be a template that is not among its rivals: it is much stretched, or is a
        # shank that is not all there.
        ("safe_score", np.float64),
    ]
)

# A rigid pose, not yet tried. The picture's ``anchor`` proposed it, by a code this ``distance`` from a taught one.
PROPOSAL = np.dtype(
    [
        *((name, np.complex64) for name in ("centre", "turn", "anchor")),
        ("distance", np.float32),
        *((name, np.int32) for name in ("template", "level", "polarity")),
    ]
)

TEMPLATE = np.dtype(
    [
        ("first", np.int64),  # its finest level
        ("levels", np.int64),
        ("radius", np.float64),  # as taught, in pixels
        ("least", np.float64),  # the range of radii to look for
        ("most", np.float64),
        ("heading", np.float64),  # the middle of the range of angles, and half its width, in radians
        ("leeway", np.float64),
        ("symmetry", np.int64),
        ("exact", np.bool_),  # a silhouette, whose copies have just its edges
        ("light", np.bool_),  # the polarities to look for
        ("dark", np.bool_),
        ("cut", np.bool_),  # a piece of something larger
        ("boxed", np.bool_),
        ("tone", np.int8),  # the polarity that was taught, or 0
        ("thin", np.float32),
        ("outline", np.float64),  # its length, in radii
        ("width", np.float64),  # the least width of its hull, in radii
        ("smallest", np.float64),  # the least radius that can be told, whatever the range
        ("patch", np.bool_),  # it has no outline, and its tones say most about its pose
        ("prior", np.float64),
    ]
)


class Tables(NamedTuple):
    """Some templates, end to end. Level n of all their levels has ``points[ends[n]:ends[n + 1]]`` and ``probes[n]``."""

    templates: Records
    ends: NDArray[np.int64]
    points: Records
    probes: Records
    planar: NDArray[np.float32]  # the probes' x, y, normal and width, row by row
    fields: NDArray[np.int8]
    samples: Records
    tile_ends: NDArray[np.int64]
    tiles: Records


def proposals_of(poses: Records) -> Records:
    """The rigid parts of some hypotheses."""
    proposals = np.zeros(len(poses), PROPOSAL)
    for name in ("centre", "turn", "template", "level", "polarity"):
        proposals[name] = poses[name]
    return proposals


@inlined
def level_for(template: Record, radius: float, step: float) -> int:
    """The template's level that is as smooth as a picture's level of this step, where it has this radius."""
    half_octaves = int(2 * octaves(step * template.radius / radius) + 64.5) - 64
    return int(template.first + min(max(half_octaves, 0), template.levels - 1))


@inlined
def placed(hypothesis: Record, z: Lanes) -> Lanes:
    """Where a place of the template lies in the picture."""
    arm = hypothesis.turn * z + hypothesis.shear * z.conjugate()
    return hypothesis.centre + (scaled(arm, 1 / (1 + dot(hypothesis.tilt, z))) if hypothesis.tilt else arm)


@inlined
def posed(hypothesis: Record, point: Record, inverse_radius: float) -> tuple[Lanes, Lanes]:
    """The place and the outward normal of a template's point in the picture."""
    normal = scaled(hypothesis.turn * point.normal - hypothesis.shear * point.normal.conjugate(), inverse_radius)
    normal = scaled(normal, 1.5 - 0.5 * dot(normal, normal))  # a Newton step to unit length
    return placed(hypothesis, point.place) + scaled(normal, hypothesis.offset), normal


@inlined
def unplaced(hypothesis: Record, place: complex) -> complex:
    """The inverse of `placed`."""
    turn, shear, arm = hypothesis.turn, hypothesis.shear, place - hypothesis.centre
    z = scaled(turn.conjugate() * arm - shear * arm.conjugate(), 1 / (dot(turn, turn) - dot(shear, shear)))
    return scaled(z, 1 / (1 - dot(hypothesis.tilt, z)))


@inlined
def stretch_of(hypothesis: Record) -> float:
    """How much longer the template is made one way than the other."""
    return 2 * length(hypothesis.shear) / max(length(hypothesis.turn) - length(hypothesis.shear), 1e-9)


@inlined
def allowed(template: Record, turn: complex, slack: float) -> bool:
    """Whether a size and angle are near enough to the template's ranges, give or take this share or radians."""
    radius = length(turn)
    if (
        not max(template.least * (1 - slack - RANGE_MARGIN), template.smallest * (1 - slack))
        <= radius
        <= template.most * (1 + slack + RANGE_MARGIN)
    ):
        return False
    if template.leeway >= math.pi or template.symmetry == 0:
        return True
    period = math.tau / template.symmetry
    off = (-math.atan2(turn.imag, turn.real) - template.heading + period / 2) % period - period / 2
    return bool(abs(off) <= template.leeway + slack + RANGE_MARGIN)


@inlined
def is_new(hypothesis: Record, symmetry: int, bin_size: float, seen: NDArray[np.int64]) -> bool:
    """Whether a pose, rounded to ``bin_size`` radii and modulo a symmetry, is not yet in a hash table; it then is."""
    radius = length(hypothesis.turn)
    size, cell = math.floor(octaves(radius) * math.log(2) / bin_size), bin_size * (1 << int(octaves(radius + 1) + 0.5))
    turns = heading(hypothesis.turn) * symmetry
    angle = (turns - int(turns)) * math.tau / max(symmetry, 1)
    key = (
        (hypothesis.template * 64 + hypothesis.level) * 6 + 3 * (hypothesis.shear != 0) + hypothesis.polarity
    ) * 1_000_003 + size
    for part in (hypothesis.centre.real / cell, hypothesis.centre.imag / cell, angle / bin_size):
        key = key * 1_000_003 + math.floor(part + 0.5)
    slot = (key * 0x2545F4914F6CDD1D >> 32) & (len(seen) - 1)
    was, seen[slot] = seen[slot], key
    return bool(was != key)
