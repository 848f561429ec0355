"""Decide between a hit and its look-alikes, which may differ from it in a hundredth of their outline.

Rivals are not left to the proposers. Each template's confusable ones are found once, by searching its own picture,
and are then laid on every hit of it.
"""

import math

import numpy as np
from numpy.typing import NDArray

from shaperecall.edges.detect import Records
from shaperecall.edges.noise import Cleaned, planes_of
from shaperecall.edges.pyramid import build_pyramid, join
from shaperecall.matching import thresholds as limit
from shaperecall.matching.hypotheses import HYPOTHESIS, Tables
from shaperecall.matching.index import Bounds, TemplateIndex
from shaperecall.matching.schedule import RIVAL_STAGES, RIVALRY
from shaperecall.matching.search import Search, by_merit
from shaperecall.templates.template import Template


def _turned(poses: Records, count: int) -> Records:
    """Poses in a template's frame, each at this many even turns about its origin."""
    turned = np.repeat(poses, count)
    turns = np.resize(np.exp(1j * math.tau / count * np.arange(count)), len(turned))
    turned["centre"], turned["turn"] = turned["centre"] * turns, turned["turn"] * turns
    return turned


def _level_for(search: Search, radius: float) -> int:
    return min(max(math.ceil(math.log2(radius / limit.RIVAL_RADIUS)), 0), len(search.pyramid.levels) - 1)


def _distinct(poses: Records, orders: list[int]) -> Records:
    """The first of each set of poses that differ only by a symmetry of these orders, or hardly at all."""
    radii, turns = np.abs(poses["turn"]), np.exp(1j * np.angle(poses["turn"]) * orders) / np.maximum(orders, 1)
    keys = np.column_stack([poses["template"], np.abs(poses["centre"]), radii, turns.real, turns.imag])
    kept: list[int] = []
    left = np.arange(len(poses))
    while len(left) and len(kept) <= limit.MOST_RIVALS:
        kept.append(left[0])
        left = left[np.abs(keys[left] - keys[left[0]]).sum(1) > limit.POSE_BIN / 2]
    return poses[kept]


def _nearly_matched(search: Search, tables: Tables, hypotheses: Records) -> NDArray[np.float64]:
    """The share of each one's outline that is matched, or is missed by only a pixel or two."""
    drift = search.measures(hypotheses.copy(), tables)["near_missed"]
    return np.asarray(hypotheses["coverage"] + drift)


def _alike(index: TemplateIndex, template: Template, itself: Records) -> Records:
    """The poses, in a template's frame, at which an index's templates come close to explaining its picture.

    Their support is the share of their own outline that is matched, or nearly; their coverage is the template's.
    """
    pyramid = build_pyramid(Cleaned(planes_of(template.source), two_tone=template.exact))
    search = Search(index, Bounds(max_stretch=limit.RIVAL_STRETCH, polarity="light"), pyramid)
    own = _turned(itself, limit.RIVAL_TURNS if template.symmetry else 1)
    own["centre"], own["turn"], own["level"] = (
        template.centre,
        own["turn"] * template.radius,
        _level_for(search, template.radius),
    )
    found = by_merit(join([search.for_every(RIVALRY), search.settled(own, RIVAL_STAGES)], HYPOTHESIS))
    matched = found["coverage"] * search.outlines(found) / (template.outline * template.radius)
    passes = (found["score"] >= limit.RIVAL_SCORE) & (not template.exact)
    is_alike = (np.minimum(found["coverage"], matched) > limit.RIVAL_COVERAGE) | passes
    found = found[is_alike]
    found["support"] = _nearly_matched(search, search.tables, found)
    found["coverage"] = matched[is_alike] if template.exact else 1.0
    found["centre"] = (found["centre"] - template.centre) / template.radius
    found["turn"], found["shear"], found["tilt"], found["offset"] = found["turn"] / template.radius, 0, 0, 0
    found = join([itself, found], HYPOTHESIS)
    orders = [math.lcm(template.symmetry, index.members[other].symmetry) for other in found["template"]]
    return _turned(
        _distinct(found, orders)[len(itself) :], min(template.symmetry or limit.RIVAL_TURNS, limit.RIVAL_TURNS)
    )


def confusables(index: TemplateIndex, number: int) -> Records:
    """A template's look-alikes, posed in its frame: others of much the same outline, and itself at near symmetries."""
    if number not in index.confusables:
        itself = np.zeros(1, HYPOTHESIS)
        itself["template"], itself["turn"], itself["polarity"] = number, 1, 1
        index.confusables[number] = _alike(index, index.members[number], itself)
    return index.confusables[number]


def mirror_twin(index: TemplateIndex, number: int) -> tuple[Tables, Records]:
    """The tables of a template's mirror image, and its poses in the template's frame where it nearly fits."""
    if number not in index.twins:
        example = index.examples[index.sources[number][0]]
        twin = TemplateIndex([example.mirrored()], mirror=False)
        poses = _alike(twin, example.template, np.zeros(0, HYPOTHESIS))
        is_achiral = len(poses) and poses["support"].max() > limit.ACHIRAL_COVERAGE
        index.twins[number] = twin.tables, poses[:0] if is_achiral else poses
    return index.twins[number]


def _laid(poses: Records, hit: Records, search: Search, tables: Tables) -> Records:
    """Poses in the frame of a hit's template, laid on the hit."""
    centre, turn, shear, _, _, _, level, polarity, *_ = hit.item()
    laid = poses.copy()
    laid["centre"] = centre + turn * poses["centre"] + shear * poses["centre"].conj()
    laid["turn"], laid["level"] = turn * poses["turn"], max(level, _level_for(search, abs(turn)))
    laid["polarity"] = np.where(tables.templates["exact"][poses["template"]], polarity, 1)
    return laid


def rivals_of(search: Search, hit: Records) -> Records:
    """The look-alikes of one hit or none, laid on it, refined and judged."""
    if not len(hit):
        return hit
    poses = confusables(search.index, int(hit["template"][0]))
    poses = poses.compress(poses["coverage"] > hit["coverage"][0] - limit.RIVAL_MARGIN)
    return search.settled(_laid(poses, hit, search, search.tables), RIVAL_STAGES) if len(poses) else poses


def decide(search: Search, hit: Records) -> Records:
    """A hit, or the look-alike that explains its place better."""
    tried = set()
    while (number := int(hit["template"][0])) not in tried:
        tried.add(number)
        rivals = rivals_of(search, hit)
        if len(rivals):  # a pin that has slid along itself may score as well, but matches less
            rivals = rivals.compress((rivals["template"] != number) | (rivals["coverage"] >= hit["coverage"][0]))
        hit = rivals[:1] if len(rivals) and rivals["merit"][0] > hit["merit"][0] else hit
    template = search.tables.templates[number]
    return (
        hit
        if template["exact"] or template["patch"] or hit["fidelity"][0] > limit.SAME_FIDELITY
        else _by_size(search, hit)
    )


def _by_size(search: Search, hit: Records) -> Records:
    """Of the parts that pass at a hit's place, as two sizes of bolt do, the one that was taught at about its size.

    Their other differences are those of the light in which they were taught.
    """
    found = search.candidates
    apart = np.abs(found["centre"] - hit["centre"]) + np.abs(np.abs(found["turn"]) - np.abs(hit["turn"]))
    found = found[(apart < limit.SAME_PLACE * np.abs(hit["turn"])) & (found["score"] >= limit.RIVAL_SCORE)]
    every = join([hit, found], HYPOTHESIS)
    every = every[np.sort(np.unique(every["template"], return_index=True)[1])]  # the best of each
    rescaled = np.log(np.abs(every["turn"]) / search.tables.templates["radius"][every["template"]])
    best = every[(every["merit"] / (1 + (rescaled / limit.SIZE_SPREAD) ** 2)).argmax() :][:1]
    best["score"], best["merit"] = hit["score"], hit["merit"]
    return best


def is_other_handed(search: Search, hit: Records) -> bool:
    """Whether a hit's mirror image, which is not wanted, explains its place clearly better."""
    index, number = search.index, int(hit["template"][0])
    if index.mirror or not index.members[number].exact:
        return False
    lacking, outline = 1 - float(hit["coverage"][0]), search.outlines(hit)[0]
    least_gain = max(limit.MIRROR_GAIN / outline, limit.MIRROR_GAIN_SHARE)
    if lacking < least_gain:
        return False
    tables, poses = mirror_twin(index, number)
    if not len(poses) or not len(twins := search.settled(_laid(poses, hit, search, tables), RIVAL_STAGES, tables)):
        return False
    lacking, twin_lacks = (
        1 - _nearly_matched(search, search.tables, hit)[0],
        1 - _nearly_matched(search, tables, twins[:1])[0],
    )
    return bool(lacking - twin_lacks > least_gain and twins["merit"][0] > hit["merit"][0])
