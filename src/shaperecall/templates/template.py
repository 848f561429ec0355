"""A taught shape as oriented edge points, in its own frame: the origin at 0, and the farthest edge at 1."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import inlined, kernel
from shaperecall.edges.chains import Chains, runs
from shaperecall.edges.detect import Records
from shaperecall.edges.noise import Cleaned, clean, planes_of
from shaperecall.edges.pyramid import Pyramid, build_pyramid, tone_at, tones_of
from shaperecall.errors import PictureError
from shaperecall.geometry.plane import cross, dot, length, scaled, unit
from shaperecall.templates.figure import SQUARE, Figure, Mask
from shaperecall.templates.symmetry import symmetry_of
from shaperecall.templates.tiles import SIDE, Texture, cut_tiles

# A shape must be this many pixels long to be taught, and has levels down to this radius in their own pixels.
SMALLEST, COARSEST = 10, 5.0
# Each level has this many probes: points that are spread over the outline and over all directions.
PROBES = 64
# An edge of a photograph is left out if it is weaker than this share of the strong ones.
WEAK = 0.2
# Ink that is nowhere deeper than about this share of the radius, and two pixels, is strokes.
STROKE = 0.08
# The most that leads, and the edges within a part, may weigh beside the rest.
LEADS, INNER = 0.15, 0.5
# The map of depths inside the ink has this side, and reaches this many radii. It counts this many steps to a radius.
FIELD_SIDE, FIELD_REACH, FIELD_STEPS = 64, 1.1, 200
# Its value outside the convex hull and under the don't-care mask.
NO_SAY = -128
# Tones are kept at this many places, as they look when the radius is this many pixels.
SAMPLES, SAMPLED_RADIUS = 256, 18.0
# A part is told from its ground as well, so its tones reach this many radii beyond its hull.
GROUND = 0.15

POINT = np.dtype(
    [
        ("place", np.complex64),
        ("normal", np.complex64),  # out of the ink; in a photograph, towards the darker side
        ("span", np.float32),  # the length of outline that it stands for
        ("weight", np.float32),  # up to 1
        ("strength", np.float32),
        ("bend", np.float32),  # the curvature, unsigned
        ("thickness", np.float32),  # of the ink behind the point; 0 if it is not on the outline
        ("gap", np.float32),  # the ground in front of it
    ]
)
SAMPLE = np.dtype([("place", np.complex64), ("depth", np.float32), ("tone", np.float32)])
_BIT_REVERSED = np.array([int(f"{n:06b}"[::-1], 2) for n in range(PROBES)])


class Template:
    """The edges of one figure, at smoothnesses that are half an octave apart.

    Attributes
    ----------
    origin, radius
        The frame, in the picture's pixels.
    levels, probes : list of arrays of POINT
        Finest first. The probes are in an order of which every start is well spread.
    tiles : list of arrays of TILE
        The surface at each level. A silhouette has none.
    textures : list of Texture
        The same levels as pictures.
    chains : list of Chains
        The edges of every other level.
    hull : complex array
    width : float
        The least width of the hull.
    field : int8 array
        Depth inside the ink, negative outside it.
    samples : array of SAMPLE
    thin : float
        1 if it is all strokes, and 0 if it has a solid body.
    symmetry : int
    """

    def __init__(self, picture: NDArray[np.uint8], figure: Figure, ignore: Mask | None) -> None:
        x, y, width, height = cv2.boundingRect(figure.ink)
        if max(width, height) < SMALLEST:
            raise PictureError(f"its shape is {width} x {height} pixels; teach one at least {SMALLEST} long")
        self.exact = figure.kind == "silhouette"
        margin = 6 + max(width, height) // 10  # room for the coarser levels to spread into
        window = (x - margin, y - margin, x + width + margin, y + height + margin)
        leads = np.zeros(figure.ink.shape, np.uint8) if figure.leads is None else figure.leads.view(np.uint8)
        ink, zones = _ink_and_zones(figure.ink, leads, ignore, window, figure.kind)
        moments = cv2.moments(figure.ink if figure.leads is None or not self.exact else figure.ink * (1 - leads))
        self.origin = complex(moments["m10"], moments["m01"]) / max(moments["m00"], 1e-9)
        self.centre = centre = self.origin - complex(*window[:2])
        self.source = source = ink if self.exact else _window(picture, window)
        if figure.kind == "part":
            self.source = source = _without_shadow(source, ink)
        pyramids = self._pyramids(source, 0.0 if self.exact else clean(picture).noise, max(width, height))
        finest = pyramids[0].edgels[: pyramids[0].levels[0]["last"]]
        dropped = _dropped(finest, zones, self.exact)
        own = finest["place"][~dropped]
        if len(own) < SMALLEST:
            raise PictureError("it has no edges that stand out from its noise, and no shape to teach")
        body = own[_zones_at(zones, own) != _LEAD]
        self.hull = _hull(body if len(body) > 2 else own) - np.complex64(centre)
        if figure.kind == "patch":
            self.hull = np.array([0, 1, 1, 0]) * (width - 1) + np.array([0, 0, 1j, 1j]) * (height - 1) - self.origin
        self.radius = max(float(np.abs(self.hull).max()), float(np.abs(own - centre).max()))
        self.hull = (self.hull / self.radius).astype(np.complex64)
        self.width = float(min(cv2.minAreaRect(self.hull.view(np.float32).reshape(-1, 2))[1]))
        solid = (ink > 127).view(np.uint8)
        depth = cv2.distanceTransform(solid, cv2.DIST_L2, 3) - cv2.distanceTransform(1 - solid, cv2.DIST_L2, 3)
        surface = solid * (zones == _OWN)
        self._describe(pyramids, depth, zones, surface, centre, figure.kind == "part")
        self.field = self._field(depth, zones, centre)
        level = min(max(round(math.log2(self.radius / SAMPLED_RADIUS)), 0), len(pyramids[0].levels) - 1)
        self.samples = _samples(pyramids[0], level, self.field, centre, self.radius, GROUND * (figure.kind == "part"))
        points = self.levels[0]
        self.outline = float(points["weight"] @ points["span"])
        self.thin = float(np.clip(1.5 - (float(depth.max()) - 2) / (STROKE * self.radius), 0, 1)) * self.exact
        is_masked = ignore is not None and ignore.any()  # where it lies matters
        self.symmetry = 1 if is_masked else symmetry_of(pyramids[0], points, self.probes[0], centre, self.radius)

    @staticmethod
    def _pyramids(source: NDArray[np.uint8], noise: float, side: int) -> tuple[Pyramid, Pyramid]:
        smaller = cv2.resize(source, None, fx=math.sqrt(0.5), fy=math.sqrt(0.5), interpolation=cv2.INTER_AREA)
        count = max(1, 1 + int(math.log2(0.7 * side / COARSEST)))
        return (
            build_pyramid(Cleaned(planes_of(source), noise), levels=count, indexed=1),
            build_pyramid(Cleaned(planes_of(np.asarray(smaller, np.uint8)), 0.7 * noise), levels=count, indexed=0),
        )

    def _describe(
        self,
        pyramids: tuple[Pyramid, Pyramid],
        depth: NDArray[np.float32],
        zones: NDArray[np.uint8],
        surface: NDArray[np.uint8],
        centre: complex,
        is_part: bool,
    ) -> None:
        self.levels: list[Records] = []
        self.probes: list[Records] = []
        self.tiles: list[Records] = []
        self.textures: list[Texture] = []
        self.chains: list[Chains] = []
        tables = [pyramid.levels[["step", "first", "last"]].tolist() for pyramid in pyramids]
        for n in range(2 * len(tables[0])):
            if n // 2 >= len(tables[n % 2]):
                break
            (step, first, last), zoom = tables[n % 2][n // 2], math.sqrt(2) ** (n % 2)
            edgels, shift = pyramids[n % 2].edgels[first:last].copy(), (zoom - 1) * (0.5 + 0.5j)
            edgels["place"] = edgels["place"] * zoom + shift
            dropped = _dropped(edgels, zones, self.exact)
            if n and (self.radius / (step * zoom) < COARSEST or len(dropped) - np.count_nonzero(dropped) < 8):
                break
            points = _described(edgels, dropped, depth, zones, centre, self.radius, step * zoom, self.exact, is_part)
            self.levels.append(points)
            self.probes.append(_probes(points, _BIT_REVERSED))
            if not self.exact:
                seen = pyramids[n % 2].edgels["place"][first:last] / np.float32(step)
                frame = (shift - centre) / self.radius, step * zoom / self.radius
                self._add_surface(Texture(tones_of(pyramids[n % 2], n // 2), seen, *frame), surface, is_part)
            if n % 2 == 0:
                places, ends = runs(edgels, dropped.astype(np.float32), 4)
                self.chains.append(Chains((places - np.complex64(centre)) / np.float32(self.radius), ends))

    def _add_surface(self, level: Texture, surface: NDArray[np.uint8], is_part: bool) -> None:
        """Keep what lies on the surface of one level. A part's tiles also span its outline."""
        own = (cv2.resize(255 * surface, level.tones.shape[::-1], interpolation=cv2.INTER_AREA) == 255).view(np.uint8)
        rimmed = np.asarray(cv2.dilate(own, SQUARE, iterations=SIDE // 2 * is_part)) > 0
        self.tiles.append(cut_tiles(level.tones, rimmed, level.corner, level.pitch))
        inner = np.asarray(cv2.erode(own, SQUARE, iterations=SIDE // 2), np.uint8)
        self.textures.append(level._replace(places=level.places[_zones_at(inner, level.places) > 0]))

    def _field(self, depth: NDArray[np.float32], zones: NDArray[np.uint8], centre: complex) -> NDArray[np.int8]:
        footprint = np.zeros((FIELD_SIDE, FIELD_SIDE), np.uint8)
        corners = (self.hull.view(np.float32).reshape(-1, 2) / FIELD_REACH + 1) * (FIELD_SIDE - 1) / 2
        cv2.fillConvexPoly(footprint, corners.round().astype(np.int32), (1,))
        return _field(footprint, depth, zones, centre, self.radius)


# What the place of an edge means: it counts; it is on a lead; it is beyond a cut border; it is not cared about.
_OWN, _LEAD, _BEYOND, _IGNORED = range(4)


def _window(
    picture: NDArray[np.uint8], box: tuple[int, int, int, int], border: int = cv2.BORDER_REPLICATE
) -> NDArray[np.uint8]:
    """A box of a picture, which may reach beyond it."""
    x0, y0, x1, y1 = box
    pads = max(-y0, 0), max(y1 - picture.shape[0], 0), max(-x0, 0), max(x1 - picture.shape[1], 0)
    return np.asarray(cv2.copyMakeBorder(picture[max(y0, 0) : y1, max(x0, 0) : x1], *pads, border))


def _ink_and_zones(
    ink: NDArray[np.uint8], leads: NDArray[np.uint8], ignore: Mask | None, window: tuple[int, int, int, int], kind: str
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The ink in a window, carried on where it runs out of the picture, and the zone of each pixel."""
    padded = _window(ink, window, cv2.BORDER_CONSTANT)
    zones = np.zeros(padded.shape, np.uint8)
    if leads.any():
        near = _window(np.asarray(cv2.dilate(leads, SQUARE)), window)
        inner = np.zeros_like(ink)
        inner[1:-1, 1:-1] = 1
        beyond = near & (1 - _window(inner, window, cv2.BORDER_CONSTANT))
        padded = np.where(beyond, _window(ink, window), padded)
        zones = np.maximum(_LEAD * _window(np.asarray(cv2.dilate(leads * inner, SQUARE)), window), _BEYOND * beyond)
    if kind == "part":
        zones[cv2.dilate(padded, SQUARE, iterations=_rim(padded)) == 0] = _BEYOND
    if ignore is not None:
        zones[_window(ignore.view(np.uint8), window) > 0] = _IGNORED
    return padded, zones


def _rim(region: NDArray[np.uint8]) -> int:
    """How many pixels outside a part's region its edges may lie."""
    return int(2 + max(region.shape) // 80)


def _without_shadow(picture: NDArray[np.uint8], region: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A part on an even ground. Its shadow will not turn with it, and at a coarse level would pass for its outline."""
    near = np.asarray(cv2.dilate(region, SQUARE, iterations=_rim(region) + 2)) > 0
    if near.all():
        return picture
    ground = np.full_like(picture, np.median(picture[~near], axis=0))
    share = cv2.blur(near.astype(np.float32), (3, 3))
    return np.asarray(cv2.blendLinear(picture, ground, share, 1 - share), np.uint8)


def _zones_at(zones: NDArray[np.uint8], places: NDArray[np.complex64]) -> NDArray[np.uint8]:
    return np.asarray(zones[np.rint(places.imag).astype(int), np.rint(places.real).astype(int)])


def _hull(places: NDArray[np.complex64]) -> NDArray[np.complex64]:
    return np.asarray(cv2.convexHull(places.view(np.float32).reshape(-1, 2))).view(np.complex64).ravel()


@inlined
def _at(image: NDArray[np.generic], place: complex) -> float:
    row = min(max(int(place.imag + 0.5), 0), image.shape[0] - 1)
    column = min(max(int(place.real + 0.5), 0), image.shape[1] - 1)
    return float(image[np.uint64(row), np.uint64(column)])


@kernel
def _dropped(edgels: Records, zones: NDArray[np.uint8], exact: bool) -> Mask:
    """Which edge points are not the shape's own, or are too weak beside its others to be relied on."""
    dropped, counts = np.empty(len(edgels), np.bool_), np.zeros(400, np.int64)
    for n in range(len(edgels)):
        dropped[n] = _at(zones, edgels[n].place) >= _BEYOND
        counts[min(int(edgels[n].strength), 399)] += not dropped[n]
    strong = np.searchsorted(np.cumsum(counts), 0.9 * counts.sum())
    for n in range(len(edgels)):
        dropped[n] |= edgels[n].strength < WEAK * strong * (0.5 if exact else 1.0)
    return dropped


@kernel
def _described(
    edgels: Records,
    dropped: Mask,
    depth: NDArray[np.float32],
    zones: NDArray[np.uint8],
    centre: complex,
    radius: float,
    step: float,
    exact: bool,
    is_part: bool,
) -> Records:
    """Each edge point that is kept, with what the search needs to know of it."""
    points, lesser = np.empty(len(edgels), POINT), np.empty(len(edgels), np.bool_)
    count, first, last, arm = 0, 0, -1, max(2, int(0.05 * radius / step))
    totals, power = np.zeros(2), 1e-9
    for n in range(len(edgels)):
        if n > last:
            first = last = n
            while last + 1 < len(edgels) and edgels[last + 1].chain == edgels[n].chain:
                last += 1
        closed, here = edgels[first].place == edgels[last].place, edgels[n]
        if dropped[n] or (closed and n == last):
            continue
        size = last - first
        back = first + (n - first - arm) % size if closed else max(n - arm, first)
        on = first + (n - first + arm) % size if closed else min(n + arm, last)
        before = edgels[last - 1 if closed and n == first else max(n - 1, first)]
        after, point = edgels[min(n + 1, last)], points[count]
        point.place, point.strength = scaled(here.place - centre, 1 / radius), here.strength
        point.normal = unit(before.normal + here.normal + here.normal + after.normal)
        point.span = (length(after.place - here.place) + length(here.place - before.place)) / (2 * radius)
        a, b = edgels[back].normal, edgels[on].normal
        point.bend = abs(math.atan2(cross(a, b), dot(a, b))) * radius / (2.2 * arm * step)
        thickness = gap = 1.0
        if exact:
            while thickness < radius / 4 and _at(depth, here.place - scaled(point.normal, thickness)) > 0:
                thickness += max(0.5, _at(depth, here.place - scaled(point.normal, thickness)) - 1)
            while gap < radius / 4 and _at(depth, here.place + scaled(point.normal, gap)) < 0:
                gap += max(0.5, -_at(depth, here.place + scaled(point.normal, gap)) - 1)
        else:
            thickness = gap = radius / 4 * (is_part and _at(depth, here.place) < 2.5 + step + 0.02 * radius)
        point.thickness, point.gap = thickness / radius, gap / radius
        lesser[count] = _at(zones, here.place) == _LEAD if exact else is_part and thickness == 0
        totals[int(lesser[count])] += 1
        power += here.strength**2
        count += 1
    typical = math.sqrt(power / max(count, 1))
    share = min(1.0, (LEADS if exact else INNER) * totals[0] / max(totals[1], 1.0)) if totals[0] else 1.0
    for n in range(count):
        boldness = (
            min(1.0, points[n].strength / (0.6 * typical))
            if exact
            else min(1.0, math.sqrt(points[n].strength / typical))
        )
        points[n].weight = boldness * (share if lesser[n] else 1.0)
    return points[:count]


@kernel
def _probes(points: Records, order: NDArray[np.int64]) -> Records:
    """Points at even steps of importance. Rare directions are favoured, such as the ends of a bar, which pin it."""
    directions, importance = np.full(12, 1e-6), np.empty(len(points))
    bins = np.empty(len(points), np.int64)
    for n in range(len(points)):
        bins[n] = int(math.atan2(points[n].normal.imag, points[n].normal.real) * 12 / math.pi + 24.5) % 12
        for turn in (-1, 0, 1):
            directions[(bins[n] + turn) % 12] += points[n].weight * points[n].span
    total = 0.0
    for n in range(len(points)):
        total += points[n].weight * points[n].span / math.sqrt(directions[bins[n]])
        importance[n] = total
    probes = np.empty(len(order), POINT)
    for k in range(len(order)):
        probes[k] = points[min(np.searchsorted(importance, total * (order[k] + 0.5) / len(order)), len(points) - 1)]
        probes[k].weight = 1.0
    return probes


@kernel
def _field(
    footprint: NDArray[np.uint8], depth: NDArray[np.float32], zones: NDArray[np.uint8], centre: complex, radius: float
) -> NDArray[np.int8]:
    field, pitch = np.empty(footprint.shape, np.int8), 2 * FIELD_REACH * radius / (FIELD_SIDE - 1)
    for row in range(FIELD_SIDE):
        for column in range(FIELD_SIDE):
            place = centre + complex(column * pitch - FIELD_REACH * radius, row * pitch - FIELD_REACH * radius)
            steps = min(max(_at(depth, place) * FIELD_STEPS / radius, -127), 127)
            zone = max(
                _at(zones, place - pitch),
                _at(zones, place + pitch),
                _at(zones, place - 1j * pitch),
                _at(zones, place + 1j * pitch),
            )
            field[row, column] = steps if footprint[row, column] and zone < _BEYOND else NO_SAY
    return field


@inlined
def depth_at(field: NDArray[np.int8], place: complex) -> int:
    """The value of a template's field at a place in its frame."""
    scale = (FIELD_SIDE - 1) / (2 * FIELD_REACH)
    row, column = place.imag * scale + FIELD_SIDE / 2, place.real * scale + FIELD_SIDE / 2
    return int(field[int(row), int(column)]) if 0 <= row < FIELD_SIDE and 0 <= column < FIELD_SIDE else NO_SAY


@kernel
def _samples(
    pyramid: Pyramid, index: int, field: NDArray[np.int8], centre: complex, radius: float, margin: float
) -> Records:
    """Tones at places that are evenly spread over the hull and a margin, by the R2 low-discrepancy sequence."""
    samples, count = np.zeros(SAMPLES, SAMPLE), 0
    for n in range(64 * SAMPLES):
        place = complex(2 * (n * 0.7548776662 % 1) - 1, 2 * (n * 0.5698402910 % 1) - 1)
        place, has_say = scaled(place, 1 + margin), False
        for way in (0j, 1 + 0j, 1j, -1 + 0j, -1j):
            has_say |= depth_at(field, place + scaled(way, margin)) != NO_SAY
        if has_say:
            sample = samples[count]
            sample.place, sample.depth = place, depth_at(field, place) / FIELD_STEPS
            sample.tone = tone_at(pyramid, pyramid.levels[index], centre + scaled(place, radius))
            count += 1
            if count == SAMPLES:
                break
    return samples
