"""All taught templates, laid out for the kernels and indexed for proposing."""

import math
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.edges.chains import Chains, respace
from shaperecall.edges.detect import Records
from shaperecall.edges.pyramid import join
from shaperecall.geometry.angles import sweep_of
from shaperecall.matching import thresholds as limit
from shaperecall.matching.anchors import LARGEST, LARGEST_DISC, TRIAL, Patterns, lay_out
from shaperecall.matching.descriptors import describe
from shaperecall.matching.fragments import FEWEST_POINTS, FRAGMENT, POINTS, RUNG, cut_fragments
from shaperecall.matching.hypotheses import HYPOTHESIS, TEMPLATE, Tables
from shaperecall.matching.tree import Tree, build_tree
from shaperecall.templates.example import Example
from shaperecall.templates.field import SAMPLE
from shaperecall.templates.points import POINT
from shaperecall.templates.template import Template
from shaperecall.templates.tiles import TILE

# So many lengths of fragment are taught for each that a picture is cut into. Straighter ones are never looked up.
PHASES, BENT = 3, 0.1
# Levels are half an octave apart, so each is described at two sizes.
ZOOMS = 2**-0.125, 2**0.125
# A mirror image must fit clearly better to win, so that a shape that is its own mirror image is not flagged as one.
MIRRORED = 0.97
# One more match is tried for each fragment unless a lone silhouette is sought, and for each fourfold of so many.
UNCROWDED = 64


class Bounds(NamedTuple):
    """What a search may find; see `ShapeMemory` for the fields."""

    angle_range: tuple[float, float] | None = None
    scale_range: tuple[float, float] | None = None
    max_stretch: float = 0.0
    perspective: bool = False
    polarity: str = "auto"


class Plan(NamedTuple):
    """The tables within some bounds, the trials to sweep by level and by whether only on paper, the finest level
    needed, and the polarities.
    """

    tables: Tables
    trials: dict[tuple[int, bool], tuple[Records, Patterns]]
    finest: int
    polarities: NDArray[np.int64]


def _row(example: Example, mirrored: bool, member: Template) -> tuple[Any, ...]:
    """A `TEMPLATE` with no bounds on its poses, as if it were the first."""
    least = limit.LEAST_RADIUS if member.exact else max(limit.LEAST_RADIUS_TEXTURED, limit.LEAST_SCALE * member.radius)
    least = min(least, limit.LEAST_OWN_SCALE * member.radius)
    fields = {
        **{name: getattr(member, name) for name in ("radius", "symmetry", "exact", "thin", "outline", "width")},
        "first": 0,
        "levels": len(member.levels),
        "least": least,
        "smallest": least,
        "most": math.inf,
        "heading": 0.0,
        "leeway": math.pi,
        "light": True,
        "dark": member.exact,
        "cut": example.leads is not None and not example.boxed,
        "boxed": example.boxed,
        "tone": example.tone if member.exact else 0,
        "patch": example.kind == "patch",
        "prior": MIRRORED if mirrored else 1.0,
    }
    return tuple(fields[name] for name in TEMPLATE.names or ())


def tables_of(sources: Sequence[tuple[Example, bool]]) -> Tables:
    """Lay out some examples, each mirrored or not, with no bounds on their poses."""
    members = [example.mirror_image if mirrored else example.template for example, mirrored in sources]
    templates = np.array([_row(*source, member) for source, member in zip(sources, members, strict=True)], TEMPLATE)
    templates["first"] = templates["levels"].cumsum() - templates["levels"]
    levels = [level for member in members for level in member.levels]
    tiles = [level for member in members for level in member.tiles or [np.zeros(0, TILE)] * len(member.levels)]
    probes = join([probes for member in members for probes in member.probes], POINT).reshape(len(levels), -1)
    places, normals, widths = probes["place"], probes["normal"], np.minimum(probes["thickness"], probes["gap"])
    return Tables(
        templates,
        np.cumsum([0, *map(len, levels)]),
        join(levels, POINT),
        probes,
        np.stack([places.real, places.imag, normals.real, normals.imag, widths], axis=1),
        np.array([member.field for member in members]),
        join([member.samples for member in members], SAMPLE).reshape(len(members), -1),
        np.cumsum([0, *map(len, tiles)]),
        join(tiles, TILE),
    )


class TemplateIndex:
    """The templates of some examples, in an order that does not depend on the order of teaching.

    Attributes
    ----------
    numbers : list of int
        For each of ``examples``, the taught one that it is, or that it was ``derived`` from.
    sources : list of (int, bool)
        For each template, the number of its example and whether it is mirrored.
    """

    def __init__(self, examples: Sequence[Example], mirror: bool, derived: Mapping[int, Example] | None = None) -> None:
        self.numbers = [*range(len(examples)), *(derived or {})]
        examples = [*examples, *(derived or {}).values()]
        order = sorted(
            range(len(examples)), key=lambda n: (zlib.crc32(examples[n].picture.tobytes()), repr(examples[n].label))
        )
        self.examples, self.mirror = examples, mirror
        self.sources = [(n, mirrored) for mirrored in (False, True)[: 1 + mirror] for n in order]
        self.members = [examples[n].mirror_image if mirrored else examples[n].template for n, mirrored in self.sources]
        self.tables = tables_of([(examples[n], mirrored) for n, mirrored in self.sources])
        self.all_exact = all(member.exact for member in self.members)
        self.may_smooth = self.all_exact and not any(example.boxed for example in examples)
        is_lone = len(self.members) == 1 and self.all_exact
        self.crowding = (not is_lone) + int(math.log(max(len(self.members) / UNCROWDED, 1), 4))
        self.tree = _tree_of([_fragments(member) for member in self.members], True)
        self.textures = None if self.all_exact else _tree_of([_descriptors(member) for member in self.members], False)
        self.in_place: dict[tuple[int, ...], Records] = {}  # by the size of their pictures, the templates as taught
        for size in {example.ink.shape for example in examples}:
            numbers = [n for n, number in enumerate(order) if examples[number].ink.shape == size]
            poses = self.in_place[size] = np.zeros(len(numbers), HYPOTHESIS)
            poses["template"], poses["polarity"] = numbers, [examples[order[n]].tone or 1 for n in numbers]
            poses["centre"], poses["turn"] = np.transpose(
                [(self.members[n].origin, self.members[n].radius) for n in numbers]
            )
        self.confusables: dict[int, Records] = {}
        self.twins: dict[int, tuple[Tables, Records]] = {}
        self._bounded: dict[Bounds, Plan] = {}

    def bounded(self, bounds: Bounds) -> Plan:
        """What a search within some bounds has to do."""
        if (known := self._bounded.get(bounds)) is None:
            tables = self.tables._replace(templates=_within(self.tables.templates, bounds))
            known = self._bounded[bounds] = Plan(
                tables, self._trials(tables.templates, bounds), *_needs(tables.templates)
            )
        return known

    def _trials(self, templates: Records, bounds: Bounds) -> dict[tuple[int, bool], tuple[Records, Patterns]]:
        trials: dict[tuple[int, bool], list[tuple[int, float, int, int, bool]]] = {}
        for number, (member, row) in enumerate(zip(self.members, templates, strict=True)):
            example = self.examples[self.sources[number][0]]
            on_paper = member.exact and member.radius > limit.SWEPT_RADIUS and not example.boxed
            if on_paper:
                if member.thin < limit.STROKE_SHARE:
                    continue
                low, high = np.divide(limit.SWEPT_STROKE_RADII, member.radius)
            elif bounds.scale_range and bounds.scale_range[1] / bounds.scale_range[0] <= 4:
                low, high = bounds.scale_range
            else:
                low, high = limit.SWEPT_SCALES_BOXED if example.boxed and member.exact else limit.SWEPT_SCALES
            steps = np.arange(round(math.log(low, limit.SCALE_STEP)), round(math.log(high, limit.SCALE_STEP)) + 1)
            polarities = [sign for sign, wanted in ((1, row["light"]), (-1, row["dark"])) if wanted]
            if (example.boxed or member.radius > limit.SWEPT_RADIUS) and example.tone in polarities:
                polarities = [example.tone]
            for radius in member.radius * limit.SCALE_STEP**steps:
                if row["least"] / limit.SCALE_STEP <= radius <= row["most"] * limit.SCALE_STEP:
                    anchors = (limit.ANCHORS if member.exact else limit.ANCHORS_TEXTURED) if member.symmetry else 3
                    slack = (
                        not member.exact
                        or not member.symmetry
                        or member.radius > limit.SWEPT_RADIUS
                        or example.ignore is not None
                    )
                    rows = [(number, radius, sign, anchor, slack) for sign in polarities for anchor in range(anchors)]
                    radii = (LARGEST,) if member.symmetry else (LARGEST, LARGEST_DISC)
                    for level in {max(math.ceil(math.log2(radius / largest)), 0) for largest in radii}:
                        trials.setdefault((level, on_paper), []).extend(rows)
        tables = {key: np.array(rows, TRIAL) for key, rows in trials.items()}
        return {key: (table, lay_out(self.tables, table, 2.0 ** key[0])) for key, table in tables.items()}


def _needs(templates: Records) -> tuple[int, NDArray[np.int64]]:
    """Large patches need not have a picture's finest edges, and only dark silhouettes need its chains backwards."""
    radius = np.maximum(templates["smallest"], templates["least"] * (1 - limit.RANGE_MARGIN)).min()
    finest = max(int(math.log2(radius / limit.COARSE_RADIUS)), 0) if templates["patch"].all() else 0
    return finest, np.array([1, -1] if templates["dark"].any() else [1])


def _within(templates: Records, bounds: Bounds) -> Records:
    table = templates.copy()
    if bounds.scale_range is not None:
        table["smallest"] = np.minimum(
            table["smallest"], np.maximum(table["radius"] * bounds.scale_range[0], limit.LEAST_RADIUS)
        )
        table["least"] = np.maximum(
            table["radius"] * bounds.scale_range[0], np.minimum(table["least"], limit.LEAST_RADIUS)
        )
        table["most"] = table["radius"] * bounds.scale_range[1]
    if bounds.angle_range is not None:
        first, sweep = np.radians([bounds.angle_range[0], sweep_of(bounds.angle_range)])
        table["heading"], table["leeway"] = first + sweep / 2, sweep / 2
    table["light"] &= ~table["exact"] | (bounds.polarity != "dark")
    table["dark"] &= bounds.polarity != "light"
    return table


def _tree_of(parts: list[Records], is_scaled: bool) -> Tree:
    owners = np.repeat(np.arange(len(parts), dtype=np.int32), [len(part) for part in parts])
    return build_tree(join(parts, FRAGMENT), owners, is_scaled)


def _descriptors(template: Template) -> Records:
    parts = []
    for tones, places, corner, pitch in template.textures:
        if limit.DESCRIPTOR_RADII[0] / 1.2 < 1 / pitch < limit.DESCRIPTOR_RADII[1] * 1.2:
            for zoom in ZOOMS:
                parts.append(found := describe(tones, places, zoom))
                found["place"], found["axis"] = corner + pitch * found["place"], pitch * found["axis"]
    return join(parts, FRAGMENT)


def _fragments(template: Template) -> Records:
    rungs = []
    for level, chains in enumerate(template.chains):
        pixel = 2**level / template.radius
        if pixel * limit.PROPOSED_RADIUS * 1.5 > 1 or level + 1 == len(template.chains):
            shortest = max(0.75 * limit.SHORTEST_FRAGMENT * pixel, 0.35)
            for length in shortest * RUNG ** (np.arange(PHASES) / PHASES):
                even = Chains(*respace(*chains, length / POINTS / RUNG, 0.25, FEWEST_POINTS))
                rungs.append(cut_fragments(even, length, 1, BENT))
    return join(rungs, FRAGMENT)
