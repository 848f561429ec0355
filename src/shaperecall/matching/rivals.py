"""Decide between a hit and its look-alikes, which may differ from it in a hundredth of their outline.

Rivals are not left to the proposers. Each template's confusable ones are found once, by searching its own picture,
and are then laid on every hit of it.
"""

import math

import numpy as np

from shaperecall.edges.detect import Records
from shaperecall.edges.noise import Cleaned, planes_of
from shaperecall.edges.pyramid import build_pyramid, join
from shaperecall.matching import thresholds as limit
from shaperecall.matching.hypotheses import HYPOTHESIS, Tables
from shaperecall.matching.index import Bounds, TemplateIndex
from shaperecall.matching.search import Search, by_merit
from shaperecall.templates.template import Template

# A confusable template matches this share of its outline on the other's picture, and has this share of its merit.
ALIKE, COMPARABLE = 0.6, 0.45
# At most this many are kept. A disc's are tried in this many turns, and a template's own in this many.
MOST, DISC_TURNS, OWN_TURNS = 40, 48, 120
# A template is its own mirror image if they have this share of their outline in common.
ACHIRAL = 0.97
_STAGES = np.array([(24, 0.06, 3, 0.55), (48, 0.03, 0.2, 0.5)])
_TOLERANT = Bounds(max_stretch=0.12, polarity="light")


def _own_search(index: TemplateIndex, template: Template) -> Search:
    return Search(index, _TOLERANT, build_pyramid(Cleaned(planes_of(template.source), two_tone=template.exact)))


def _relative(found: Records, template: Template) -> Records:
    """Poses on a template's own picture, in its frame."""
    found = found.copy()
    found["centre"] = (found["centre"] - template.centre) / template.radius
    found["turn"], found["shear"], found["tilt"], found["offset"] = found["turn"] / template.radius, 0, 0, 0
    return found


def _turned(poses: Records, count: int) -> Records:
    """Poses in a template's frame, each at this many even turns about its origin."""
    turned = np.repeat(poses, count)
    turns = np.resize(np.exp(1j * math.tau / count * np.arange(count)), len(turned))
    turned["centre"], turned["turn"] = turned["centre"] * turns, turned["turn"] * turns
    return turned


def _alike(search: Search, template: Template, number: int, own: Records | None = None) -> Records:
    """The distinct poses at which an index's templates come close to explaining a template's picture."""
    found = search.for_every(limit.RIVALRY)
    if own is not None:
        own = _turned(own, OWN_TURNS)
        own["centre"], own["turn"] = template.centre, own["turn"] * template.radius
        own["level"] = min(max(round(math.log2(template.radius / 30)), 0), len(search.pyramid.levels) - 1)
        found = by_merit(join([found, search.settled(own, _STAGES)], HYPOTHESIS))
    whole = template.levels[0]
    outline = float(whole["weight"] @ whole["span"]) * template.radius
    found = _relative(
        found[
            (found["coverage"] > ALIKE)
            & (
                found["coverage"] * search.outlines(found)
                > COMPARABLE * outline / 2 ** (found["level"] * (not template.exact))
            )
        ],
        template,
    )
    kept: list[int] = []
    for n, (centre, turn, other) in enumerate(found[["centre", "turn", "template"]].tolist()):
        order = math.lcm(template.symmetry, search.index.members[other].symmetry)
        same = lambda c, t: (
            abs(abs(c) - abs(centre))
            + abs(abs(t) - abs(turn))
            + abs((t / turn / abs(t / turn)) ** order - 1) / max(order, 1)
            < 0.05
        )
        is_itself = other == number and same(0, 1)
        if not is_itself and not any(
            found["template"][k] == other and same(found["centre"][k], found["turn"][k]) for k in kept
        ):
            kept.append(n)
        if len(kept) == MOST:
            break
    return _turned(found[kept], min(template.symmetry or DISC_TURNS, OWN_TURNS))


def confusables(index: TemplateIndex, number: int) -> Records:
    """A template's look-alikes, posed in its frame: others of much the same outline, and itself at near symmetries."""
    if number not in index.confusables:
        template, own = index.members[number], np.zeros(1, HYPOTHESIS)
        own["template"], own["turn"], own["polarity"] = number, 1, 1
        index.confusables[number] = _alike(
            _own_search(index, template), template, number, own if template.symmetry else None
        )
    return index.confusables[number]


def mirror_twin(index: TemplateIndex, number: int) -> tuple[Tables, Records]:
    """The tables of a template's mirror image, and its poses in the template's frame where it nearly fits."""
    if number not in index.twins:
        example = index.examples[index.sources[number][0]]
        twin = TemplateIndex([example.mirrored()], mirror=False)
        poses = _alike(_own_search(twin, example.template), example.template, -1)
        is_achiral = len(poses) and poses["coverage"].max() > ACHIRAL
        index.twins[number] = twin.tables, poses[:0] if is_achiral else poses
    return index.twins[number]


def _carried(poses: Records, hit: Records, search: Search, tables: Tables) -> Records:
    """Poses in the frame of a hit's template, laid on the hit and judged there."""
    centre, turn, shear, _, _, _, level, polarity, *_ = hit.item()
    carried = poses.copy()
    carried["centre"] = centre + turn * poses["centre"] + shear * poses["centre"].conj()
    carried["turn"] = turn * poses["turn"]
    carried["level"] = min(
        max(level, math.ceil(math.log2(abs(turn) / limit.PROPOSED_RADIUS))), len(search.pyramid.levels) - 1
    )
    carried["polarity"] = np.where(tables.templates["exact"][poses["template"]], polarity, 1)
    return search.settled(carried, _STAGES, tables)


def decide(search: Search, hit: Records) -> Records:
    """A hit, or the look-alike that explains its place better. Its score is cut if its mirror image does."""
    index, tried = search.index, set()
    while (number := int(hit["template"][0])) not in tried:
        tried.add(number)
        if len(poses := confusables(index, number)):
            rivals = _carried(poses, hit, search, search.tables)
            hit = rivals[:1] if len(rivals) and rivals["merit"][0] > hit["merit"][0] else hit
    return hit


def handedness(search: Search, hit: Records) -> float:
    """1, or less than a half if the hit's mirror image explains its place clearly better."""
    index = search.index
    if index.mirror or not index.members[hit["template"][0]].exact:
        return 1.0
    tables, poses = mirror_twin(index, int(hit["template"][0]))
    if not len(poses) or not len(twins := _carried(poses, hit, search, tables)):
        return 1.0
    return (
        0.45 if twins["merit"][0] * 0.95 > hit["merit"][0] and twins["coverage"][0] > hit["coverage"][0] + 0.02 else 1.0
    )
