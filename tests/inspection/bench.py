"""Parts with known sizes, drawn from signed distances and photographed."""

from functools import cache

import cv2
import numpy as np

import shaperecall as sr

GROUND, DARK = 215, 45


# A shape is a function from complex places to signed distances, which are negative inside.
def round_(radius, at=0):
    return lambda z: np.abs(z - at) - radius


def block(length, width, at=0):
    return lambda z: np.maximum(np.abs((z - at).real) - length / 2, np.abs((z - at).imag) - width / 2)


def minus(shape, *cuts):
    return lambda z: np.maximum.reduce([shape(z), *(-cut(z) for cut in cuts)])


def plus(*shapes):
    return lambda z: np.minimum.reduce([shape(z) for shape in shapes])


def scaled(shape, scale):
    return lambda z: shape(z / scale) * scale


def bracket(length=120, bore=9, pin=34 + 16j):
    return minus(block(length, 72), round_(bore, -32 - 12j), round_(5, pin), block(20, 12, 20 - 36j))


def local(size, at, angle):
    """The place of each pixel of a picture of (width, height) on a part that lies at a place and an angle."""
    y, x = np.mgrid[: size[1], : size[0]]
    return (x + 1j * y - at) * np.exp(1j * np.radians(angle))


def cover(shape, at=100 + 100j, angle=0, size=(200, 200)):
    return np.clip(0.5 - shape(local(size, at, angle)), 0, 1)


def exposed(tones, seed=0, blur=0.7, noise=2):
    tones = cv2.GaussianBlur(np.asarray(tones, float), (0, 0), blur)
    return (tones + np.random.default_rng(seed).normal(0, noise, tones.shape)).round().clip(0, 255).astype(np.uint8)


def photo(shape, angle=25, at=100.3 + 99.6j, size=(200, 200), seed=1, **camera):
    return exposed(GROUND - (GROUND - DARK) * cover(shape, at, angle, size), seed, **camera)


def tray(*placed, size=(400, 220), seed=2):
    """A picture of (shape, place, angle) triples."""
    return exposed(GROUND - (GROUND - DARK) * np.max([cover(*each, size) for each in placed], axis=0), seed)


def taught(shape=None, **settings):
    return sr.ShapeMemory(**settings).fit([photo(shape or bracket(), 0, 100 + 100j, seed=0)], ["bracket"])


shared = cache(taught)  # for tests that change nothing


def kinds(verdict):
    return sorted({reason.kind for reason in verdict.reasons})


def place(offset, angle=25, at=100.3 + 99.6j):
    """Where a point of a part lies in its `photo`."""
    z = at + offset * np.exp(-1j * np.radians(angle))
    return z.real, z.imag


def threaded(seed, flaw=None, size=(220, 220)):
    """A shiny, ribbed rod that has rolled, so that its ribs lie anywhere. A flaw is a (shape, tone) pair."""
    rng = np.random.default_rng(seed)
    z = local(size, complex(*(np.array(size) / 2 + rng.uniform(-4, 4, 2))), rng.uniform(0, 360))
    ribs = np.sin(2 * np.pi * ((z.real + 0.3 * z.imag) / 14 + rng.random())) * (z.real > 0)
    body = plus(lambda z: block(150, 30)(z) - 2.5 * ribs * (z.real < 68), block(22, 60, -64))
    tones = 80 + 40 * np.exp(-(((z.imag - rng.uniform(-4, 4)) / 7) ** 2)) + 25 * ribs
    picture = GROUND + (tones - GROUND) * np.clip(0.5 - body(z), 0, 1)
    if flaw:
        picture += (flaw[1] - picture) * np.clip(0.5 - flaw[0](z), 0, 1)
    return exposed(picture * rng.uniform(0.9, 1.1), seed)
