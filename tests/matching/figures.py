"""Figures with exact edges at any pose, each a signed distance from its outline; and a way to mark answers.

Places are x + iy in pixels, with y down. Angles are degrees, counter-clockwise on screen.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, reduce
from itertools import pairwise
from operator import or_

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

import shaperecall as sr

_CORNERS = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])


def turn(angle):
    return np.exp(-1j * np.radians(angle))


@dataclass(frozen=True)
class Figure:
    distance: Callable  # of some places from the outline: below zero inside
    hull: np.ndarray  # the figure lies among these places

    def __or__(self, other):
        return Figure(lambda z: np.minimum(self.distance(z), other.distance(z)), np.append(self.hull, other.hull))

    def __sub__(self, other):
        return Figure(lambda z: np.maximum(self.distance(z), -other.distance(z)), self.hull)

    def at(self, place=0, angle=0, scale=1):
        factor = complex(scale * turn(angle))
        return Figure(lambda z: scale * self.distance((z - complex(place)) / factor), self.hull * factor + place)

    def widened(self, ratio):
        hull = ratio * self.hull.real + 1j * self.hull.imag
        return Figure(lambda z: self.distance(z.real / ratio + 1j * z.imag), hull)

    def outline(self, width):
        return Figure(lambda z: np.abs(self.distance(z)) - width / 2, (self.hull[:, None] + width * _CORNERS).ravel())


def union(figures):
    return reduce(or_, figures)


def disc(diameter):
    return Figure(lambda z: np.abs(z) - diameter / 2, _CORNERS * diameter / 2)


def ring(outer, inner):
    return disc(outer) - disc(inner)


def block(width, height):
    hull = _CORNERS.real * width / 2 + 1j * _CORNERS.imag * height / 2
    return Figure(lambda z: np.maximum(np.abs(z.real) - width / 2, np.abs(z.imag) - height / 2), hull)


def convex(*corners):
    """A convex polygon, whose corners run clockwise on screen."""
    sides = [(complex(a), complex(abs(b - a) / (b - a))) for a, b in pairwise([*corners, corners[0]])]
    return Figure(lambda z: reduce(np.maximum, (-((z - a) * back).imag for a, back in sides)), np.array(corners))


def regular(sides, diameter):
    return convex(*(diameter / 2 * turn(-360 * np.arange(sides) / sides)))


def stroke(*points, width):
    def segment(a, b):
        hull = np.append(a + width * _CORNERS, b + width * _CORNERS)
        return Figure(lambda z: np.abs(z - a - ((z - a) / (b - a)).real.clip(0, 1) * (b - a)) - width / 2, hull)

    return union(segment(complex(a), complex(b)) for a, b in pairwise(points))


def cog(teeth, diameter, depth):
    def distance(z):
        tooth = np.clip(2 * np.cos(teeth * np.angle(z)), -1, 1)
        flank = np.where(np.abs(tooth) < 1, 2 * depth * teeth / diameter, 0)
        return (np.abs(z) - diameter / 2 + depth * (1 - tooth) / 2) / np.hypot(1, flank)

    return Figure(distance, _CORNERS * diameter / 2)


@cache
def lettering(text, height):
    """Text of this font size, about its middle."""
    fine, font = 5, ImageFont.load_default(5 * height)
    width = round(font.getlength(text)) + 2 * fine * 4
    page = Image.new("L", (width, fine * (height + 8)))
    ImageDraw.Draw(page).text((page.width / 2, page.height / 2), text, 255, font, "mm", stroke_width=1)
    inked = (np.array(page) > 127).view(np.uint8)
    field = (cv2.distanceTransform(1 - inked, cv2.DIST_L2, 3) - cv2.distanceTransform(inked, cv2.DIST_L2, 3)) / fine

    def distance(z):
        x, y = np.float32(fine * z.real + page.width / 2), np.float32(fine * z.imag + page.height / 2)
        return cv2.remap(field, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    return Figure(distance, block(page.width / fine, page.height / fine).hull)


def canvas(height, width, tone=255):
    return np.full((height, width, *np.shape(tone)), tone, np.float32)


def paint(picture, figures, tone=0):
    """Lay some figures on a canvas, in a tone or a colour."""
    for figure in figures:
        rows, columns = (
            slice(*np.clip([int(along.min()) - 2, int(along.max()) + 4], 0, side))
            for along, side in zip((figure.hull.imag, figure.hull.real), picture.shape, strict=False)
        )
        y, x = np.ogrid[rows, columns]
        if x.size and y.size:
            cover = np.clip(0.5 - figure.distance(np.complex64(x + 1j * y)), 0, 1)
            window = picture[rows, columns]
            window += (cover if picture.ndim == 2 else cover[..., None]) * (np.float32(tone) - window)
    return picture


def crisp(picture):
    return np.rint(picture.clip(0, 255)).astype(np.uint8)


def filmed(picture, rng=0, blur=0.75, noise=2.5):
    grain = np.random.default_rng(rng).standard_normal(picture.shape, np.float32)
    return crisp(cv2.GaussianBlur(np.float32(picture), (0, 0), blur) + noise * grain)


def tray(figures, size, rng=0):
    """Dark parts on a light ground, through a camera."""
    return filmed(paint(canvas(*size, 210), figures, 45), rng)


def portrait(figure, ink=0, ground=255, margin=10):
    """A figure alone on a canvas, with its origin at the very middle."""
    right, down = (int(np.abs(along).max()) + margin for along in (figure.hull.real, figure.hull.imag))
    return paint(canvas(2 * down + 1, 2 * right + 1, ground), [figure.at(complex(right, down))], ink)


def snapshot(figure, rng):
    """A part alone at any angle, through a camera."""
    return filmed(portrait(figure.at(complex(*rng.random(2)), rng.uniform(0, 360)), 45, 210, 20), rng)


def shown(figures, **settings):
    """A memory of some labelled parts, each taught upright through a camera."""
    pictures = [filmed(portrait(figure, 45, 210, 16), n + 100) for n, figure in enumerate(figures.values())]
    return sr.ShapeMemory(**settings).fit(pictures, list(figures))


def drafted(figures, **settings):
    """A memory of some labelled figures, each taught black on white."""
    return sr.ShapeMemory(**settings).fit([crisp(portrait(figure)) for figure in figures.values()], list(figures))


def lattice(rows, columns, pitch, first, rng=None, play=0):
    """Places in rows, each up to ``play`` pixels out of line."""
    y, x = np.divmod(np.arange(rows * columns), columns)
    shifts = np.random.default_rng(rng).uniform(-play, play, (len(x), 2)) @ [1, 1j]
    return first + pitch * (x + 1j * y) + shifts


def box_about(place, width, height):
    x, y = round(place.real - (width - 1) / 2), round(place.imag - (height - 1) / 2)
    return x, y, x + width, y + height


def middle(memory, match):
    """Where the middle of the taught picture lies."""
    height, width = memory.examples_[match.example].ink.shape
    x, y, w = match.pose.homography @ ((width - 1) / 2, (height - 1) / 2, 1)
    return complex(x, y) / w


def mistakes(memory, picture, truths, within=1.5, **options):
    """How the hits differ from the truths, which give each label the places of its taught picture's middle."""
    hits, missed = [(match, middle(memory, match)) for match in memory.find(picture, **options)], []
    for label, places in truths.items():
        for place in places:
            same = [n for n, (match, seen) in enumerate(hits) if match.label == label and abs(seen - place) <= within]
            if same:
                del hits[same[0]]
            else:
                missed.append(f"missed {label} at {place:.0f}")
    return missed + [
        f"false {m.label} at {seen:.1f}, score {m.score:.2f}, scale {m.pose.scale:.2f}" for m, seen in hits
    ]


# A lever with no symmetry, 110 pixels long.
LEVER = (block(110, 26) | block(28, 64).at(-41 + 19j) | disc(40).at(35 - 6j)) - disc(14).at(37 - 6j)
