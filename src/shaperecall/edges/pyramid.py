"""A picture's edges at every level of a pyramid, with grids that give the nearest one in a single look-up."""

import math
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.edges.detect import EDGEL, Record, Records, arrange, trace
from shaperecall.edges.gradients import NOISE_GAIN, brightness, halve
from shaperecall.edges.grid import MOST_ENTRIES, Grid, entry_at, fill_grid, number_of, words_for
from shaperecall.edges.noise import Cleaned
from shaperecall.geometry.plane import cross, dot
from shaperecall.lanes import Lanes, record_at, take, where
from shaperecall.threads import share

# An edge is this many deviations of the noise strong all along, twice that somewhere, and at least this many greys.
SIGNIFICANT, FAINTEST = 2.3, 3.5
# What is left of white noise from one level to the next.
NOISE_LEFT = 0.45
# The coarsest level is at least this many pixels long.
COARSEST = 24
# In a level's pixels: the mean spacing of edge points, and the side of a bucket.
SPACING, BUCKET = 1.12, 16
# A bucket is like paper if this share of it is within an eighth of its range of either end.
PAPER = 0.35
# From so many pixels in all, a picture's finest level and its other levels are work for a thread each.
LARGE = 1 << 23

LEVEL = np.dtype(
    [
        ("step", np.float64),  # the picture's pixels to one of the level's
        ("faintest", np.float64),  # the strength that a chain needs; infinite if edges were not sought
        *((name, np.int64) for name in ("width", "height", "first", "last")),  # its edge points are first to last
        *((name, np.int64) for name in ("first_tone", "first_bucket", "row_words", "column_words", "last_word")),
    ]
)
_NOTHING = np.zeros((1, 1, 1), np.uint8)


class Pyramid(NamedTuple):
    """All levels end to end, finest first. Places are in the picture's pixels.

    The points in bucket n are ``members[buckets[n]:buckets[n + 1]]``. Only what lies between the corners ``near`` and
    ``far`` is in sight.
    """

    levels: Records
    edgels: Records
    tones: NDArray[np.uint8]
    grid: Grid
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
    planes, noise, facts = picture.planes, picture.noise * NOISE_GAIN, picture[2:]
    table, pixels, buckets, words = _lay_out(*planes.shape[1:], finest, levels, indexed)
    count, far = len(table), complex(planes.shape[2] - 1, planes.shape[1] - 1)
    finest, starts, tones = min(finest, count - 1), table["first_tone"].tolist(), np.empty(pixels, np.uint8)
    lows = [max(SIGNIFICANT * noise * NOISE_LEFT**n, FAINTEST) if n >= finest else math.inf for n in range(count)]
    split = finest + 1
    spans = [range(split), range(split, count)] if pixels > LARGE << 2 * finest and split < count else [range(count)]

    def traced(span: range) -> list[tuple[Records, NDArray[np.int32]]]:
        found, reduced = [], planes
        for n in range(span.stop):
            reduced = halve(reduced) if n else reduced
            if n in span:
                brightness(reduced, tones[starts[n] :])
                found.append(trace(reduced if n >= finest else _NOTHING, lows[n], 2 * lows[n]))
        return found

    chains = [level for found in share(traced, spans) for level in found]
    planes = _NOTHING
    del picture  # a large one is freed here, if the caller keeps none
    table, ends = table.copy(), [0, *accumulate(len(order) for _, order in chains)]
    table["faintest"], table["first"], table["last"] = [2 * low for low in lows], ends[:-1], ends[1:]
    grid = Grid(np.zeros((words, 2), np.int32), np.empty(1 + MOST_ENTRIES * ends[-1], np.int32))
    edgels = np.empty(ends[-1], EDGEL) if ends[-1] else np.zeros(1, EDGEL)[:0]
    grid.numbers[0] = 0  # a look-up that finds nothing reads point 0 in vain
    tables = grid, np.zeros(buckets, np.int32), np.empty(ends[-1], np.int32)
    pyramid = Pyramid(table, edgels, tones, *tables, corner, far, *facts)

    def store(span: range) -> None:
        for n in span:
            arrange(*chains[n], 2.0**n, ends[n], pyramid.edgels)
        _index(pyramid, max(span.start, finest), min(span.stop, indexed))

    share(store, spans)
    return pyramid


@lru_cache(maxsize=256)
def _lay_out(height: int, width: int, finest: int, levels: int, indexed: int) -> tuple[Records, int, int, int]:
    """The levels of a picture of some size, but for their edges; and how many tones, buckets and words they need."""
    rows: list[tuple[float, ...]] = []
    pixels = buckets = words = 0
    while True:
        is_last = max(width, height) < 2 * COARSEST or min(width, height) < 8 or len(rows) + 1 >= levels
        is_indexed = (is_last or len(rows) >= finest) and len(rows) < indexed
        in_rows, in_columns = words_for(width, height) if is_indexed else (0, 0)
        grid = words, words + in_rows, words + in_rows + in_columns
        rows.append((2.0 ** len(rows), 0.0, width, height, 0, 0, pixels, buckets, *grid))
        pixels, words = pixels + width * height, grid[-1]
        buckets += ((width // BUCKET + 1) * (height // BUCKET + 1) + 2) * is_indexed
        if is_last:
            return np.array(rows, LEVEL), pixels, buckets, words
        width, height = (width + 1) // 2, (height + 1) // 2


def tones_of(pyramid: Pyramid, index: int) -> NDArray[np.uint8]:
    """The brightness of one level, as a picture."""
    width, height, first = pyramid.levels[["width", "height", "first_tone"]][index].item()
    return pyramid.tones[first : first + width * height].reshape(height, width)


@inlined
def bucket_of(level: Record, place: complex) -> int:
    """The bucket that holds a place within the picture."""
    scale = 1 / (BUCKET * level.step)
    return int(level.first_bucket + int(place.imag * scale) * (level.width // BUCKET + 1) + int(place.real * scale))


@kernel
def _index(pyramid: Pyramid, first: int, last: int) -> None:
    """Fill the grids and buckets of some levels."""
    edgels, buckets = pyramid.edgels, pyramid.buckets
    for level in pyramid.levels[first:last]:
        fill_grid(pyramid.grid, level, edgels)
        for n in range(level.first, level.last):
            buckets[np.uint64(bucket_of(level, edgels[np.uint64(n)].place) + 2)] += 1
        own = buckets[level.first_bucket :][: (level.width // BUCKET + 1) * (level.height // BUCKET + 1) + 2]
        own[0] = own[1] = level.first
        for bucket in range(2, len(own)):
            own[bucket] += own[bucket - 1]
        for n in range(level.first, level.last):
            end = np.uint64(bucket_of(level, edgels[np.uint64(n)].place) + 1)
            pyramid.members[np.uint64(buckets[end])] = n
            buckets[end] += 1


@inlined
def in_sight(pyramid: Pyramid, level: Record, place: Lanes) -> Lanes:
    """Whether an edge here could be detected, which it cannot on the picture's very border."""
    margin, near, far, x, y = 0.75 * level.step, pyramid.near, pyramid.far, place.real, place.imag
    return (x > near.real + margin) & (x < far.real - margin) & (y > near.imag + margin) & (y < far.imag - margin)


@inlined
def beyond_border(pyramid: Pyramid, place: Lanes) -> Lanes:
    """How far a place lies outside the picture; negative within it."""
    near, far = pyramid.near - place, place - pyramid.far
    across, down = max(near.real, far.real), max(near.imag, far.imag)
    return max(across, down)


@inlined
def slide(edgels: Records, level: Record, n: Lanes, place: Lanes) -> Lanes:
    """The grid's point is only near a place; this is the one of its chain that is abreast."""
    edgel = record_at(edgels, n)
    gap = place - edgel.place
    along = cross(edgel.normal, gap) * (1 / (SPACING * level.step))
    slid = min(max(n + int(along + 64.5) - 64, level.first), max(level.last - 1, 0))
    rest = place - record_at(edgels, slid).place
    return where(dot(rest, rest) < dot(gap, gap), slid, n)


@inlined
def nearest(pyramid: Pyramid, level: Record, place: complex, normal: complex) -> int:
    """The number of an edge point near a place `in_sight` that faces about this way, or -1."""
    entry = entry_at(pyramid.grid, level, place.real, place.imag, normal.real, normal.imag)[0]
    return slide(pyramid.edgels, level, number_of(pyramid.grid, entry), place) if entry else -1


@inlined
def separation(edgel: Record, place: Lanes, normal: Lanes) -> tuple[Lanes, Lanes]:
    """How far an edge point lies beyond the tangent at a place, and the cosine between their normals.

    Measuring along the mean of the two normals cancels the error that curvature would add.
    """
    return 0.5 * dot(edgel.place - place, edgel.normal + normal), dot(edgel.normal, normal)


@inlined
def abreast(
    pyramid: Pyramid, level: Record, place: Lanes, normal: Lanes, reach: float, least_cosine: float
) -> tuple[Lanes, Lanes]:
    """The edge point that lies abreast of a place, within reach and facing its way, and how far beyond it; or -1."""
    is_seen = in_sight(pyramid, level, place)
    place = where(is_seen, place, 0j)
    entry = entry_at(pyramid.grid, level, place.real, place.imag, normal.real, normal.imag)[0]
    n = slide(pyramid.edgels, level, number_of(pyramid.grid, entry), place)
    edgel = record_at(pyramid.edgels, n)
    distance, cosine = separation(edgel, place, normal)
    is_beside = abs(cross(normal, edgel.place - place)) < 1.5 * level.step + 0.6 * abs(distance)
    is_found = is_seen & (entry > 0) & (cosine > least_cosine) & (abs(distance) < reach) & is_beside
    return where(is_found, n, -1), where(is_found, distance, math.inf)


@inlined
def tone_at(pyramid: Pyramid, level: Record, place: Lanes) -> Lanes:
    """The brightness at a place, bilinear. Beyond the picture, its border goes on."""
    x = min(max(place.real * (1 / level.step), 0.0), level.width - 1)
    y = min(max(place.imag * (1 / level.step), 0.0), level.height - 1)
    column, row = min(int(x), level.width - 2), min(int(y), level.height - 2)
    at, across = level.first_tone + row * level.width + column, x - column
    (a, b), (c, d) = take(pyramid.tones, at, 2), take(pyramid.tones, at + level.width, 2)
    upper, lower = a * (1 - across) + b * across, c * (1 - across) + d * across
    return upper + (y - row) * (lower - upper)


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
