"""What several boxes of one label share: a bubble without the number in it, or a symbol without the text across it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall.errors import PictureError
from shaperecall.matching import thresholds as limit
from shaperecall.matching.index import Bounds, TemplateIndex
from shaperecall.matching.query import Query
from shaperecall.pictures.raster import SQUARE
from shaperecall.templates.example import Example, prepare


def _widened(mask: NDArray[Any]) -> NDArray[np.bool_]:
    """By two pixels, which takes in a stroke's soft edges."""
    return np.asarray(cv2.dilate(mask, SQUARE, iterations=2) > 0)


def _shared(first: Example, second: Example) -> Example | None:
    """The first example, without regard for where the second differs; None unless that is a small but real part."""
    ink = np.pad(second.ink, 8)
    match = Query(
        TemplateIndex([first], mirror=False), Bounds(polarity="light"), ink, (0, 0, ink.shape[1], len(ink)), 0.0
    ).best()
    if match is None or match.coverage < limit.COMMON_OUTLINE or abs(match.pose.scale - 1) > limit.DIFFERENT_SIZE:
        return None
    theirs = cv2.warpAffine(
        ink, match.pose.matrix, first.ink.shape[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    near_own, near_theirs = (np.asarray(cv2.dilate(each, SQUARE)) > 64 for each in (first.ink, theirs))
    differs = ((first.ink > 127) & ~near_theirs | (theirs > 127) & ~near_own).view(np.uint8)
    if first.leads is not None:
        differs[first.leads] = 0
    if differs.sum() < limit.DIFFERENT_INK * (first.ink > 127).sum():
        return None
    # Two numbers have strokes in common by chance, so the pieces of ink that differ go whole, if they are not the body.
    count, pieces = cv2.connectedComponents((first.ink > 64).view(np.uint8))
    body = np.bincount(pieces.ravel(), minlength=count + 1)[1:].argmax() + 1
    touched = np.setdiff1d(pieces[_widened(differs)].astype(int), [0, body])
    changed, reach = np.isin(pieces, touched) | (differs > 0), 2 * round(first.radius / 4) + 1
    ignore = _widened(cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_CLOSE, np.ones((reach, reach), np.uint8)))
    try:
        common = prepare(replace(first, ignore=ignore if first.ignore is None else ignore | first.ignore))
    except PictureError:
        return None
    return common if common.template.outline > limit.COMMON_OUTLINE * first.template.outline else None


def consensus(examples: Sequence[Example]) -> dict[int, Example]:
    """For each boxed silhouette but the first of its label, by its number: what it shares with that first one."""
    firsts: dict[object, Example] = {}
    common = {}
    for number, example in enumerate(examples):
        if example.boxed and example.kind == "silhouette":
            first = firsts.setdefault(example.label, example)
            if first is not example and (shared := _shared(example, first)):
                common[number] = shared
    return common
