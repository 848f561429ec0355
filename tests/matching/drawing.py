"""Pictures and memories that the tests of ShapeMemory share."""

from functools import cache

import cv2
import numpy as np

import shaperecall as sr
from shaperecall import samples, synthetic

PARTS, SYMBOLS = samples.parts(), samples.symbols()


def taught(pictures, **settings):
    return sr.ShapeMemory(**settings).fit(list(pictures.values()), list(pictures))


@cache
def parts_memory():
    return taught(PARTS)


@cache
def symbols_memory():
    return taught(SYMBOLS)


def paper(side=160):
    return np.full((side, side), 255, np.uint8)


def cover(picture, x=150.0, y=140.0, angle=33.0, scale=1.0, size=(280, 300), mirrored=False):
    return synthetic.place(picture, sr.Pose(x, y, angle, scale, mirrored), size)


def printed(coverage):
    return (255 - 255 * coverage).round().astype(np.uint8)


def posed(picture, *args, **options):
    return printed(cover(picture, *args, **options))


def labels(matches):
    return sorted(match.label for match in matches)


def turn_between(a, b, period=360):
    return abs((a - b + period / 2) % period - period / 2)


_TRIANGLE = [np.array([[80, 45], [115, 110], [45, 110]])]
PLAIN = {
    "disc": cv2.circle(paper(), (80, 80), 60, 0, -1, cv2.LINE_AA),
    "ring": cv2.circle(paper(), (80, 80), 48, 0, 24, cv2.LINE_AA),
    "square": cv2.rectangle(paper(), (30, 30), (130, 130), 0, -1),
    "plate": cv2.rectangle(paper(), (10, 40), (150, 120), 0, -1),
    "plate with hole": cv2.circle(cv2.rectangle(paper(), (10, 40), (150, 120), 0, -1), (50, 80), 7, 255, -1),
    "bar": cv2.rectangle(paper(), (5, 75), (155, 85), 0, -1),
    "triangle": cv2.polylines(paper(), _TRIANGLE, True, 0, 3),
    "boxed triangle": cv2.rectangle(cv2.polylines(paper(), _TRIANGLE, True, 0, 3), (20, 20), (140, 140), 0, 3),
}
