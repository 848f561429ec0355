"""A picture's edges at every level of a pyramid, with grids that give the nearest one in a single look-up."""

import math
import mmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.edges.detect import EDGEL, Record, Records, detect
from shaperecall.edges.gradients import NOISE_GAIN, brightness, halve
from shaperecall.edges.noise import Cleaned
from shaperecall.geometry.plane import cross, dot

# An edge is this many deviations of the noise strong all along, twice that somewhere, and at least this many greys.
SIGNIFICANT, FAINTEST = 2.3, 3.5
# What is left of white noise from one level to the next.
NOISE_LEFT = 0.45
# The coarsest level is at least this many pixels long.
COARSEST = 24
# In a level's pixels: the mean spacing of edge points, the side of a grid cell, and the side of a bucket.
SPACING, CELL, BUCKET = 1.12, 2, 16
# A cell knows of edges this many cells away.
REACH = 3
# A point goes into the slots within 65 degrees of its normal, whose cosine this is.
FACING = 0.42
# A bucket is like paper if this share of it is within an eighth of its range of either end.
PAPER = 0.35
# A cell holds a point's number in its low bits and its nearness in the high ones, so that the larger value wins.
NUMBER_BITS = 28
NEARER = 1 << NUMBER_BITS  # by half a pixel
# A grid of this many cells, as for 50 million pixels, takes memory only where it has edges.
VAST = 1 << 24

LEVEL = np.dtype(
    [
        ("step", np.float64),  # the picture's pixels to one of the level's
        ("faintest", np.float64),  # the strength that a chain needs; infinite if edges were not sought
        *(
            (name, np.int64)
            for name in ("width", "height", "first", "last", "first_tone", "first_cell", "columns", "first_bucket")
        ),
    ]
)


class Pyramid(NamedTuple):
    """All levels end to end, finest first. Places are in the picture's pixels.

    A cell has four slots, for edges that face right, left, down and up. The points in bucket n are
    ``members[buckets[n]:buckets[n + 1]]``. Only what lies between the corners ``near`` and ``far`` is in sight.
    """

    levels: Records
    edgels: Records
    tones: NDArray[np.uint8]
    cells: NDArray[np.uint32]
    buckets: NDArray[np.int32]
    members: NDArray[np.int32]
    near: complex
    far: complex
    blur: float
    jitter: float
    two_tone: bool


def join(parts: list[Records], dtype: np.dtype[np.void]) -> Records:
    """Arrays of records end to end, without NumPy's slow check of their fields."""
    if len(parts) == 1:
        return parts[0]
    return np.concatenate([np.empty(0, np.uint8), *(part.view(np.uint8) for part in parts)]).view(dtype)


def build_pyramid(
    picture: Cleaned, corner: complex = 0j, *, finest: int = 0, levels: int = 32, indexed: int = 32
) -> Pyramid:
    """Detect the edges of at most so many levels, and index the first few. Sight begins at ``corner``.

    The levels below the ``finest`` have tones, but no edges.
    """
    planes, noise, step, facts = picture.planes, picture.noise * NOISE_GAIN, 1.0, picture[2:]
    del picture  # a large one is freed with its first level, if the caller keeps none
    far = complex(planes.shape[2] - 1, planes.shape[1] - 1)
    rows: list[tuple[float, ...]] = []
    parts, first, chain, pixels, cells, buckets = [], 0, 0, 0, 0, 0
    tones = np.empty(planes[0].size * 4 // 3 + 2 * sum(planes.shape) + 32, np.uint8)
    while True:
        height, width = planes.shape[1:]
        is_last = max(width, height) < 2 * COARSEST or min(width, height) < 8 or len(rows) + 1 >= levels
        has_edges = is_last or len(rows) >= finest
        low = max(SIGNIFICANT * noise, FAINTEST) if has_edges else math.inf
        edgels = detect(planes, low, 2 * low, step, chain) if has_edges else np.zeros(0, EDGEL)
        brightness(planes, tones[pixels:])
        columns = width // CELL + 1 + REACH  # the grid has a rim, so that no point reaches beyond it
        grid = cells + REACH * columns, columns
        rows.append((step, 2 * low, width, height, first, first + len(edgels), pixels, *grid, buckets))
        parts.append(edgels)
        first, pixels = first + len(edgels), pixels + width * height
        chain = edgels[-1].item()[-1] + 1 if len(edgels) else chain
        if has_edges and len(rows) <= indexed:
            cells += columns * (height // CELL + 1 + 2 * REACH)
            buckets += (width // BUCKET + 1) * (height // BUCKET + 1)
        if is_last:
            break
        planes, noise, step = halve(planes), noise * NOISE_LEFT, 2 * step
    tables = _empty_grid(cells), np.zeros(buckets + 2, np.int32), np.empty(first, np.int32)
    pyramid = Pyramid(np.array(rows, LEVEL), join(parts, EDGEL), tones, *tables, corner, far, *facts)
    del parts
    _index(pyramid, min(indexed, len(rows)))
    return pyramid


def _empty_grid(cells: int) -> NDArray[np.uint32]:
    """Cells with no edges. NumPy would give a vast grid huge pages, so that one edge took megabytes of it."""
    if cells < VAST:
        return np.zeros((cells, 4), np.uint32)
    return np.frombuffer(mmap.mmap(-1, 16 * cells, access=mmap.ACCESS_COPY), np.uint32).reshape(cells, 4)


def tones_of(pyramid: Pyramid, index: int) -> NDArray[np.uint8]:
    """The brightness of one level, as a picture."""
    width, height, first = pyramid.levels[["width", "height", "first_tone"]][index].item()
    return pyramid.tones[first : first + width * height].reshape(height, width)


@inlined
def bucket_of(level: Record, place: complex) -> int:
    """The bucket that holds a place within the picture."""
    scale = 1 / (BUCKET * level.step)
    return int(level.first_bucket + int(place.imag * scale) * (level.width // BUCKET + 1) + int(place.real * scale))


@inlined
def _spread(slots: NDArray[np.uint32], slot: int, stride: int, within: float, facing: float, n: int) -> None:
    """Offer point n to a slot of its cell, of which it lies this far ``within``, and to those in its row or column."""
    for k in range(-REACH, REACH + 1):
        side = min(max(k, -1), 1)  # the farther cells differ from the first on their side by whole steps
        nearness = int(14.9 + facing - 4 * abs(side + 0.5 - within)) - 4 * abs(k - side)
        at = np.uint64(slot + k * stride)
        slots[at] = max(slots[at], np.uint32(nearness << NUMBER_BITS | n))


@kernel
def _index(pyramid: Pyramid, levels: int) -> None:
    edgels, slots, buckets = pyramid.edgels, pyramid.cells.reshape(-1), pyramid.buckets
    for level in pyramid.levels[:levels]:
        scale = 1 / (CELL * level.step)
        for n in range(level.first, level.last):
            place, normal = edgels[n].place, edgels[n].normal
            buckets[np.uint64(bucket_of(level, place) + 2)] += 1
            x, y = place.real * scale, place.imag * scale
            first = 4 * (level.first_cell + int(y) * level.columns + int(x))
            if abs(normal.real) > FACING:
                _spread(slots, first + (normal.real < 0), 4, x - int(x), abs(normal.real), n)
            if abs(normal.imag) > FACING:
                _spread(slots, first + 2 + (normal.imag < 0), 4 * level.columns, y - int(y), abs(normal.imag), n)
    for bucket in range(2, len(buckets)):
        buckets[bucket] += buckets[bucket - 1]
    for level in pyramid.levels[:levels]:
        for n in range(level.first, level.last):
            bucket = bucket_of(level, edgels[n].place) + 1
            pyramid.members[buckets[bucket]] = n
            buckets[bucket] += 1


@inlined
def in_sight(pyramid: Pyramid, level: Record, place: complex) -> bool:
    """Whether an edge here could be detected, which it cannot on the picture's very border."""
    margin, near, far = 0.75 * level.step, pyramid.near, pyramid.far
    return bool(
        (near.real + margin < place.real < far.real - margin) & (near.imag + margin < place.imag < far.imag - margin)
    )


@inlined
def beyond_border(pyramid: Pyramid, place: complex) -> float:
    """How far a place lies outside the picture; negative within it."""
    near, far = pyramid.near - place, place - pyramid.far
    return max(near.real, near.imag, far.real, far.imag)


@inlined
def cell_at(level: Record, place: complex, normal: complex) -> tuple[int, int]:
    """The cell of a place `in_sight`, and its slot for edges that face this way. The opposite slot differs in bit 0."""
    scale = 1 / (CELL * level.step)
    cell = level.first_cell + int(place.imag * scale) * level.columns + int(place.real * scale)
    upright = abs(normal.real) > abs(normal.imag)
    return cell, int(normal.real < 0 if upright else normal.imag < 0) + 2 * (not upright)


@inlined
def slide(edgels: Records, level: Record, entry: int, place: complex) -> int:
    """A cell's point is only near a place; this is the one of its chain that is abreast. An empty entry gives any."""
    n = np.int64(entry) & (NEARER - 1)
    gap = place - edgels[np.uint64(n)].place
    along = cross(edgels[np.uint64(n)].normal, gap) * (1 / (SPACING * level.step))
    slid = min(max(n + int(along + 64.5) - 64, level.first), max(level.last - 1, 0))
    rest = place - edgels[np.uint64(slid)].place
    return int(n + (slid - n) * (dot(rest, rest) < dot(gap, gap)))


@inlined
def nearest(pyramid: Pyramid, level: Record, place: complex, normal: complex) -> int:
    """The number of an edge point near a place `in_sight` that faces about this way, or -1."""
    cell, slot = cell_at(level, place, normal)
    entry = pyramid.cells[np.uint64(cell), np.uint64(slot)]
    return slide(pyramid.edgels, level, entry, place) if entry else -1


@inlined
def separation(edgel: Record, place: complex, normal: complex) -> tuple[float, float]:
    """How far an edge point lies beyond the tangent at a place, and the cosine between their normals.

    Measuring along the mean of the two normals cancels the error that curvature would add.
    """
    return 0.5 * dot(edgel.place - place, edgel.normal + normal), dot(edgel.normal, normal)


@inlined
def abreast(
    pyramid: Pyramid, level: Record, place: complex, normal: complex, reach: float, least_cosine: float
) -> tuple[int, float]:
    """The edge point that lies abreast of a place, within reach and facing its way, and how far beyond it; or -1."""
    n = nearest(pyramid, level, place, normal)
    if n >= 0:
        edgel = pyramid.edgels[np.uint64(n)]
        distance, cosine = separation(edgel, place, normal)
        aside = abs(cross(normal, edgel.place - place))
        if (cosine > least_cosine) & (abs(distance) < reach) & (aside < 1.5 * level.step + 0.6 * abs(distance)):
            return n, distance
    return -1, math.inf


@inlined
def tone_at(pyramid: Pyramid, level: Record, place: complex) -> float:
    """The brightness at a place, bilinear. Beyond the picture, its border goes on."""
    x = min(max(place.real / level.step, 0.0), level.width - 1.001)
    y = min(max(place.imag / level.step, 0.0), level.height - 1.001)
    at, across, down, tones = level.first_tone + int(y) * level.width + int(x), x - int(x), y - int(y), pyramid.tones
    upper = tones[np.uint64(at)] * (1 - across) + tones[np.uint64(at + 1)] * across
    lower = tones[np.uint64(at + level.width)] * (1 - across) + tones[np.uint64(at + level.width + 1)] * across
    return float(upper + down * (lower - upper))


@inlined
def is_paper(pyramid: Pyramid, level: Record, place: complex) -> bool:
    """Whether much of a place's bucket has one of its two extreme tones. In a texture, few pixels have."""
    if pyramid.two_tone or min(level.width, level.height) < BUCKET:
        return True
    left = min(int(place.real / (BUCKET * level.step)) * BUCKET, level.width - BUCKET)
    top = min(int(place.imag / (BUCKET * level.step)) * BUCKET, level.height - BUCKET)
    tones, first, dark, light = pyramid.tones, level.first_tone + top * level.width + left, np.uint8(255), np.uint8(0)
    for y in range(0, BUCKET, 2):
        for x in range(BUCKET):
            tone = tones[np.uint64(first + y * level.width) + np.uint64(x)]
            dark, light = min(dark, tone), max(light, tone)
    margin, darks, lights = (light - dark) // 8, np.uint8(0), np.uint8(0)
    for y in range(0, BUCKET, 2):
        for x in range(BUCKET):
            tone = tones[np.uint64(first + y * level.width) + np.uint64(x)]
            darks = np.uint8(darks + (tone <= np.uint8(dark + margin)))
            lights = np.uint8(lights + (tone >= np.uint8(light - margin)))
    return bool(max(darks, lights) > PAPER * BUCKET * BUCKET / 2)


@inlined
def buckets_about(level: Record, centre: complex, radius: float) -> tuple[int, int, int, int]:
    """The buckets that a disc meets: the first of the top row and of the row past them, a row's stride, and a count."""
    scale, columns, rows = 1 / (BUCKET * level.step), level.width // BUCKET + 1, level.height // BUCKET + 1
    left = min(max(int((centre.real - radius) * scale), 0), columns - 1)
    right = min(max(int((centre.real + radius) * scale), 0), columns - 1)
    top = min(max(int((centre.imag - radius) * scale), 0), rows - 1)
    bottom = min(max(int((centre.imag + radius) * scale), 0), rows - 1)
    first = level.first_bucket + left
    return first + top * columns, first + (bottom + 1) * columns, columns, right - left + 1


@inlined
def density(pyramid: Pyramid, level: Record, centre: complex, radius: float) -> float:
    """Edge points to a pixel of the level, about a disc."""
    start, stop, stride, count = buckets_about(level, centre, radius)
    total = 0
    for bucket in range(start, stop, stride):
        total += pyramid.buckets[bucket + count] - pyramid.buckets[bucket]
    return total / ((stop - start) // stride * count * BUCKET * BUCKET)
