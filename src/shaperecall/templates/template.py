"""A taught shape as oriented edge points, in its own frame: the origin at 0, and the farthest edge at 1."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.edges.chains import Chains, runs
from shaperecall.edges.detect import Records
from shaperecall.edges.noise import Cleaned, clean, planes_of
from shaperecall.edges.pyramid import Pyramid, build_pyramid, tones_of
from shaperecall.errors import PictureError
from shaperecall.templates.field import SAMPLED_RADIUS, field_of, sample_tones
from shaperecall.templates.figure import Figure, Mask
from shaperecall.templates.points import describe_points, dropped_of, probes_of
from shaperecall.templates.symmetry import symmetry_of
from shaperecall.templates.tiles import Texture, surface_of
from shaperecall.templates.zones import LEAD, OWN, cut_out, ink_and_zones, values_at, without_shadow

# A shape must be this many pixels long to be taught, and has levels down to this radius in their own pixels.
SMALLEST, COARSEST = 10, 5.0
# Ink that is nowhere deeper than about this share of the radius, and two pixels, is strokes.
STROKE = 0.08
# A part is told from its ground as well, so its tones reach this many radii beyond its hull.
GROUND = 0.15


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
        ink, zones = ink_and_zones(figure.ink, leads, ignore, window, figure.kind)
        moments = cv2.moments(figure.ink if figure.leads is None or not self.exact else figure.ink * (1 - leads))
        self.origin = complex(moments["m10"], moments["m01"]) / max(moments["m00"], 1e-9)
        self.centre = centre = self.origin - complex(*window[:2])
        self.source = source = ink if self.exact else cut_out(picture, window)
        if figure.kind == "part":
            self.source = source = without_shadow(source, ink)
        pyramids = self._pyramids(source, 0.0 if self.exact else clean(picture).noise, max(width, height))
        finest = pyramids[0].edgels[: pyramids[0].levels[0]["last"]]
        dropped = dropped_of(finest, zones, self.exact)
        own = finest["place"][~dropped]
        if len(own) < SMALLEST:
            raise PictureError("it has no edges that stand out from its noise, and no shape to teach")
        body = own[values_at(zones, own) != LEAD]
        self.hull = _hull(body if len(body) > 2 else own) - np.complex64(centre)
        if figure.kind == "patch":
            self.hull = np.array([0, 1, 1, 0]) * (width - 1) + np.array([0, 0, 1j, 1j]) * (height - 1) - self.origin
        self.radius = max(float(np.abs(self.hull).max()), float(np.abs(own - centre).max()))
        self.hull = (self.hull / self.radius).astype(np.complex64)
        self.width = float(min(cv2.minAreaRect(self.hull.view(np.float32).reshape(-1, 2))[1]))
        solid = (ink > 127).view(np.uint8)
        depth = cv2.distanceTransform(solid, cv2.DIST_L2, 3) - cv2.distanceTransform(1 - solid, cv2.DIST_L2, 3)
        surface = solid * (zones == OWN)
        self._describe(pyramids, depth, zones, surface, centre, figure.kind == "part")
        self.field = field_of(self.hull, depth, zones, centre, self.radius)
        level = min(max(round(math.log2(self.radius / SAMPLED_RADIUS)), 0), len(pyramids[0].levels) - 1)
        self.samples = sample_tones(
            pyramids[0], level, self.field, centre, self.radius, GROUND * (figure.kind == "part")
        )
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
            dropped = dropped_of(edgels, zones, self.exact)
            if n and (self.radius / (step * zoom) < COARSEST or len(dropped) - np.count_nonzero(dropped) < 8):
                break
            points = describe_points(
                edgels, dropped, depth, zones, centre, self.radius, step * zoom, self.exact, is_part
            )
            self.levels.append(points)
            self.probes.append(probes_of(points))
            if not self.exact:
                seen = pyramids[n % 2].edgels["place"][first:last] / np.float32(step)
                frame = (shift - centre) / self.radius, step * zoom / self.radius
                tiles, texture = surface_of(Texture(tones_of(pyramids[n % 2], n // 2), seen, *frame), surface, is_part)
                self.tiles.append(tiles)
                self.textures.append(texture)
            if n % 2 == 0:
                places, ends = runs(edgels, dropped.astype(np.float32), 4)
                self.chains.append(Chains((places - np.complex64(centre)) / np.float32(self.radius), ends))


def _hull(places: NDArray[np.complex64]) -> NDArray[np.complex64]:
    return np.asarray(cv2.convexHull(places.view(np.float32).reshape(-1, 2))).view(np.complex64).ravel()
