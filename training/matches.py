"""Search the lessons, and say of each candidate whether it is right."""

import math
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from shaperecall import PictureError
from shaperecall.edges.noise import clean
from shaperecall.edges.pyramid import build_pyramid
from shaperecall.matching import thresholds as limit
from shaperecall.matching.features import FEATURES, MEASURES
from shaperecall.matching.index import Bounds, TemplateIndex
from shaperecall.matching.schedule import SCHEDULE
from shaperecall.matching.search import Search
from shaperecall.matching.suppression import suppress as suppress_hits
from shaperecall.templates.example import example_from
from training.lessons import Course

# Wrong candidates that are kept at each place: those of the most merit.
LAYERS = 3


def labelled(course: Course) -> NDArray[np.float64]:
    """A row of features for each candidate, and then 1 if it is right. No score has a say in which these are."""
    examples = []
    for label, picture in course.taught.items():
        with suppress(PictureError):  # too small
            examples.append(example_from(label, picture, box=course.boxes.get(label)))
    index, rows = TemplateIndex([each for each in examples if each.kind == "silhouette"], mirror=False), []
    members = [index.examples[number] for number, _ in index.sources]
    for picture, truths in course.lessons:
        pyramid = build_pyramid(clean(picture))
        search = Search(index, Bounds(max_stretch=0.35, polarity="light" if picture.dtype == bool else "auto"), pyramid)
        found = search.for_every(SCHEDULE)
        table = search.measures(found).view(np.float32).reshape(len(found), len(FEATURES))
        found["merit"] /= limit.MERIT_FLOOR + found["score"]
        order = np.lexsort((found["centre"].real, -found["merit"]))
        found, table = found[order], table[order]
        right, unsure = np.zeros(len(found), bool), np.zeros(len(found), bool)
        labels, symmetries, radii = (
            np.array([getattr(each, name) for each in members])[found["template"]]
            for name in ("label", "symmetry", "radius")
        )
        for truth in truths:
            radius = radii * truth.pose.scale
            apart = np.abs(found["centre"] - complex(truth.pose.x, truth.pose.y)) + np.abs(
                np.abs(found["turn"]) - radius
            )
            turned = np.abs(
                np.angle(np.exp(1j * symmetries * (np.angle(found["turn"]) + math.radians(truth.pose.angle))))
            ) / np.maximum(symmetries, 1)
            exact = np.flatnonzero((labels == truth.label) & (apart + turned * radius < 1.5 + 0.09 * radius))
            right[exact[:1]] = True
            unsure |= (labels == truth.label) & (apart < 0.25 * radius)
        # What is in fact a whole copy is no wrong answer, even if it was drawn as something else.
        is_shown, measures = unsure.copy(), table.view(MEASURES)[:, 0]
        is_whole = (
            measures["unmatched"] + measures["truncated"] - measures["occluded"] * (measures["occluded"] < 0.15) < 0.07
        )
        unsure |= (
            is_whole
            & (measures["added_edges"] + measures["crossings"] + measures["inner_edges"] / 3 < 0.06)
            & (measures["error"] < 0.35)
            & (measures["size"] > 14)
            & (measures["stretch"] < 0.1)
        )
        unsure &= is_shown | (measures["overrun"] * measures["mirror_symmetry"] < 0.1)
        rows.append(np.column_stack([table[right], np.ones(right.sum())]))
        for _ in range(LAYERS):
            wrong = np.flatnonzero(~right & ~unsure)
            explained = np.zeros(len(pyramid.edgels), np.float32)
            suppress_hits(search.tables, pyramid, found[right], explained, True)
            wrong = wrong[suppress_hits(search.tables, pyramid, found[wrong], explained, True)]
            rows.append(np.column_stack([table[wrong], np.zeros(len(wrong))]))
            unsure[wrong] = True
    return np.vstack(rows)
