"""Refine proposals coarse to fine, and drop each as soon as its support falls short."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall.compiled import bare, inlined, kernel
from shaperecall.edges.detect import Record, Records
from shaperecall.edges.pyramid import Pyramid, density
from shaperecall.geometry.plane import length
from shaperecall.lanes import WIDTH, lane, prefetch, record_at, spaced
from shaperecall.matching import thresholds as limit
from shaperecall.matching.hypotheses import HYPOTHESIS, Tables, allowed, is_new, level_for, posed, stretch_of
from shaperecall.matching.steps import Workspace, correspond, quick_step, step, workspace
from shaperecall.templates.points import PROBES


class Freedom(NamedTuple):
    """How far a copy may be from rigid: its greatest stretch, and the unknowns of the widest model."""

    stretch: float
    unknowns: int


@inlined
def chance_rate(pyramid: Pyramid, hypothesis: Record) -> float:
    """How many edges a probe meets by chance around a pose, for each of the picture's pixels of reach."""
    level = pyramid.levels[hypothesis.level]
    edges = density(pyramid, level, hypothesis.centre, length(hypothesis.turn))
    return float((limit.CHANCE_RATE if pyramid.two_tone else limit.CHANCE_RATE_EITHER_WAY) * edges / level.step)


@inlined
def _needed(share: float, template: Record, radius: float, chances: float, least: float) -> float:
    """The support that a pose needs: this share of what chance leaves, and more if that makes a short length.

    ``least`` is the length, in pixels, of a match that is to be beaten.
    """
    outline = template.outline * radius
    if not template.exact:
        share *= limit.PATCH_SUPPORT if template.patch else limit.PART_SUPPORT
        return float(1 - (1 - max(share, least / outline)) / (1 + chances / 2))
    as_taught = abs(radius - template.radius) < limit.TAUGHT_SCALE_MARGIN * template.radius
    by_length = min(
        limit.LEAST_LENGTH * (1 + limit.LENGTH_PER_CHANCE * chances) / outline,
        limit.SHORT_SUPPORT if as_taught else limit.RESCALED_SUPPORT,
    )
    share = max(share, by_length) * (limit.SYMBOL_SUPPORT if template.boxed else 1.0)
    return float(1 - (1 - max(share, least / outline)) / (1 + limit.CHANCE_MARGIN * chances))


@inlined
def _is_solid(template: Record) -> bool:
    """Whether a template is a silhouette whose edges lie where they were taught. Symbols may be drawn with any pen."""
    return bool(template.exact and not template.boxed and template.thin < limit.STROKE_SHARE)


@inlined
def _few_turns(template: Record) -> int:
    """A low symmetry that divides the template's. A round shape that fails at one angle then gets other chances."""
    return 4 if template.symmetry % 4 == 0 else 2 - int(template.symmetry) % 2


@inlined
def _screen(
    tables: Tables,
    pyramid: Pyramid,
    stages: NDArray[np.float64],
    least: float,
    bin_size: float,
    seen: NDArray[np.int64],
    hypothesis: Record,
    room: Workspace,
) -> bool:
    template, pixel = tables.templates[hypothesis.template], pyramid.levels[hypothesis.level].step
    radius = length(hypothesis.turn)
    if least > template.outline * radius:
        return False
    probes, rate = tables.planar[level_for(template, radius, pixel)], chance_rate(pyramid, hypothesis)
    partial_prior = limit.PARTIAL_OFFSET_PRIOR * _is_solid(template)
    for stage in range(len(stages)):
        count, share, prior, needed = stages[stage, 0], stages[stage, 1], stages[stage, 2], stages[stage, 3]
        reach = max(share * radius, (1 + 12 * share) * pixel + 2 * pyramid.jitter)  # some pixels, however small it is
        needed = _needed(needed, template, radius, rate * min(reach, 4 * pixel), least)
        needed *= 1.0 if stage else limit.PROPOSAL_SUPPORT
        quick_step(hypothesis, probes, int(count), pyramid, reach, prior, partial_prior, needed, room)
        if hypothesis.support < needed or (stage == 0 and not is_new(hypothesis, 1, bin_size, seen[0])):
            return False
    hypothesis.merit = hypothesis.support * template.outline * length(hypothesis.turn)
    return allowed(template, hypothesis.turn, 0.08) and is_new(hypothesis, _few_turns(template), bin_size / 2, seen[1])


@inlined
def _fetch_probes(tables: Tables, pyramid: Pyramid, proposal: Record) -> None:
    """Ask ahead for a proposal's first probes, as those of many templates do not fit in the processor's cache."""
    own = level_for(tables.templates[proposal.template], length(proposal.turn), pyramid.levels[proposal.level].step)
    for row in tables.planar[own]:
        prefetch(row, 0)
        prefetch(row, WIDTH - 1)


@kernel
def screen(
    tables: Tables,
    pyramid: Pyramid,
    stages: NDArray[np.float64],
    least: float,
    bin_size: float,
    seen: NDArray[np.int64],
    proposals: Records,
) -> Records:
    """The proposals that last through some stages of rigid steps and were not seen before, at their better poses.

    Poses that are closer than ``bin_size`` radii are one. Their merit is the length that supports them.
    """
    kept, total, room = np.zeros(16, HYPOTHESIS), 0, workspace(pyramid, 0)
    for n in range(len(proposals) if len(pyramid.edgels) else 0):
        proposal = proposals[n]
        _fetch_probes(tables, pyramid, proposals[min(n + 2, len(proposals) - 1)])
        if total == len(kept):
            more = np.zeros(4 * total, HYPOTHESIS)
            more[:total] = kept
            kept = more
        pose = kept[total]
        pose.centre, pose.turn, pose.offset = proposal.centre, proposal.turn, 0.0
        pose.template, pose.level, pose.polarity = proposal.template, proposal.level, proposal.polarity
        total += _screen(tables, pyramid, stages, least, bin_size, seen, pose, room)
    return kept[:total]


@inlined
def can_descend(hypothesis: Record, template: Record, pyramid: Pyramid, largest: float) -> bool:
    """Whether the next finer level holds detail that was taught, above its noise, at no more than this radius."""
    finer, radius = pyramid.levels[max(hypothesis.level - 1, 0)], length(hypothesis.turn)
    useful = radius <= min(largest, limit.MOST_ZOOM * template.radius) * finer.step
    return bool(hypothesis.level > 0 and useful and hypothesis.strength > limit.NOISE_MARGIN * finer.faintest)


@inlined
def settle(
    tables: Tables,
    pyramid: Pyramid,
    freedom: Freedom,
    hypothesis: Record,
    own: int,
    reach: float,
    needed: float,
    room: Workspace,
) -> None:
    """One step on all the probes of a template's level, with as many unknowns as the pose has."""
    if hypothesis.shear == 0:
        partial_prior = limit.PARTIAL_OFFSET_PRIOR * _is_solid(tables.templates[hypothesis.template])
        quick_step(
            hypothesis, tables.planar[own], PROBES, pyramid, reach, limit.OFFSET_PRIOR, partial_prior, needed, room
        )
    else:
        step(hypothesis, tables.probes[own], pyramid, reach, freedom.unknowns, limit.OFFSET_PRIOR, needed, room)


@inlined
def _converge(
    tables: Tables, pyramid: Pyramid, freedom: Freedom, hypothesis: Record, own: int, reach: float, room: Workspace
) -> None:
    """Take steps until a pose stands still. Its support does not fall."""
    support, pixel = hypothesis.support, pyramid.levels[hypothesis.level].step
    for _ in range(limit.MOST_STEPS // 2):
        centre, turn = hypothesis.centre, hypothesis.turn
        settle(tables, pyramid, freedom, hypothesis, own, reach, 0.0, room)
        if 0 < length(hypothesis.shear) < limit.TOLERANCE * pixel:  # it moves no edge out of its place
            hypothesis.shear = 0
        elif length(hypothesis.centre - centre) + length(hypothesis.turn - turn) < limit.SUBPIXEL * pixel:
            break
    hypothesis.support = max(hypothesis.support, support)
    if tables.templates[hypothesis.template].symmetry == 0 and hypothesis.shear == 0:
        hypothesis.turn = length(hypothesis.turn)  # so that a disc's score does not depend on a chance angle


@inlined
def _seems_stretched(support: float, wide_support: float, needed: float, radius: float, is_first: bool) -> bool:
    """Whether many edges are near the outline but not on it. On a large shape, they may lie beyond a long reach."""
    is_near = wide_support > max(limit.FAIR_SUPPORT, needed + 0.1, support + 0.06)
    is_large = is_first and radius > limit.RIVAL_RADIUS / 2
    return is_near or (is_large and limit.FAIR_SUPPORT + 0.1 < wide_support < limit.GOOD_SUPPORT)


@inlined
def _stretch(
    work: Records,
    probes: Records,
    pyramid: Pyramid,
    freedom: Freedom,
    reach: float,
    wide_support: float,
    out: Records,
    room: Workspace,
) -> None:
    """Stretch a copy of a pose, and store it if it gains clearly. ``wide_support`` is the support at a long reach."""
    work[1] = work[0]
    trial, wanted = work[1], work[0].support + limit.STRETCH_GAIN * (1 - work[0].support) + 0.02
    for widen, support in ((3.0, wide_support), (2.5, wide_support + 0.05), (1.7, wanted - 0.03), (1.0, wanted)):
        step(trial, probes, pyramid, widen * reach, freedom.unknowns, limit.OFFSET_PRIOR, support, room)
        if trial.support < support:
            return
    if stretch_of(trial) < freedom.stretch + 3 * limit.STRETCH_MARGIN:
        out[0] = trial


@inlined
def _back_a_level(work: Records, template: Record, coarser: float, seen: NDArray[np.int64]) -> bool:
    """Go back a level, if a textured pose fitted well there: a smooth picture has no finer edges to match."""
    work[0] = work[2]
    return bool(
        not template.exact
        and coarser > limit.FAIR_SUPPORT
        and is_new(work[0], template.symmetry, limit.POSE_BIN / 4, seen[2])
    )


@inlined
def _is_beaten(
    hypothesis: Record,
    template: Record,
    probes: Records,
    pyramid: Pyramid,
    reach: float,
    explained: NDArray[np.float32],
) -> bool:
    """Whether a pose would be suppressed by the hits that have more merit than its support gives it."""
    level, radius = pyramid.levels[hypothesis.level], length(hypothesis.turn)
    probe = record_at(probes, spaced(0, 1, WIDTH)[0])
    place, normal = posed(hypothesis, probe, 1 / radius)
    matched = correspond(pyramid, level, hypothesis, probe, place, normal, reach)[0]
    merit, taken, found = template.outline * radius * hypothesis.support, 0, 0
    for j in range(WIDTH):
        n = lane(matched, j)
        taken, found = taken + (n >= 0 and explained[n] > merit), found + (n >= 0)
    return taken > 1.5 * limit.MOST_SHARED * found


@bare
def _descend(
    tables: Tables,
    pyramid: Pyramid,
    freedom: Freedom,
    least: float,
    seen: NDArray[np.int64],
    work: Records,
    stretched: Records,
    room: Workspace,
) -> bool:
    """Follow the first of some hypotheses; the next two are room for trials. A stretched rival of it may be stored."""
    hypothesis = work[0]
    template, tries, coarser = tables.templates[hypothesis.template], 2, 0.0
    largest = limit.JUDGED_RADIUS_TEXTURED if template.patch else limit.JUDGED_RADIUS_PART
    largest = limit.FINEST_RADIUS if template.exact else largest
    while True:
        pixel, radius = pyramid.levels[hypothesis.level].step, length(hypothesis.turn)
        own = level_for(template, radius, pixel)
        reach = limit.REACH * pixel + 2 * pyramid.jitter + limit.TOLERANCE_SHARE * radius
        needed = _needed(limit.LEAST_SUPPORT, template, radius, chance_rate(pyramid, hypothesis) * reach, 0.8 * least)
        settle(tables, pyramid, freedom, hypothesis, own, 1.7 * reach, needed, room)
        wide_support = hypothesis.support
        if wide_support < needed:
            return _back_a_level(work, template, coarser, seen)
        settle(tables, pyramid, freedom, hypothesis, own, reach, 0.8 * needed, room)
        may_stretch = freedom.stretch and tries and hypothesis.shear == 0 and stretched[0].support == 0
        if may_stretch and _seems_stretched(hypothesis.support, wide_support, needed, radius / pixel, tries == 2):
            tries -= 1
            _stretch(work, tables.probes[own], pyramid, freedom, reach, wide_support, stretched, room)
        if hypothesis.support < needed:
            return _back_a_level(work, template, coarser, seen)
        if not can_descend(hypothesis, template, pyramid, largest):
            break
        work[2] = hypothesis
        hypothesis.level, coarser = hypothesis.level - 1, hypothesis.support
        if not is_new(hypothesis, _few_turns(template), limit.POSE_BIN / 2, seen[1]):
            return False
    _converge(
        tables, pyramid, freedom, hypothesis, own, reach * (limit.FINAL_REACH if _is_solid(template) else 1.0), room
    )
    is_kept = stretch_of(hypothesis) < freedom.stretch + limit.STRETCH_MARGIN and hypothesis.support >= needed
    return is_kept and is_new(hypothesis, template.symmetry, limit.POSE_BIN / 4, seen[2])


@kernel
def descend(
    tables: Tables,
    pyramid: Pyramid,
    freedom: Freedom,
    least: float,
    seen: NDArray[np.int64],
    explained: NDArray[np.float32],
    screened: Records,
) -> Records:
    """Follow poses down the pyramid to the level at which they are judged; stretched too, where that helps clearly.

    ``explained`` has the merit of the hit that explains each edge point, or is empty.
    """
    kept, total = np.empty(2 * len(screened) + 2, screened.dtype), 0
    stretched, room = np.empty(1, screened.dtype), workspace(pyramid, PROBES)
    for index in range(len(screened)):
        hypothesis, stretched[0].support = screened[index], 0.0
        template, pixel = tables.templates[hypothesis.template], pyramid.levels[hypothesis.level].step
        probes = tables.probes[level_for(template, length(hypothesis.turn), pixel)]
        if len(explained) and _is_beaten(hypothesis, template, probes, pyramid, limit.REACH * pixel, explained):
            continue
        kept[total] = hypothesis
        total += _descend(tables, pyramid, freedom, least, seen, kept[total:], stretched, room)
        if stretched[0].support:
            kept[total] = stretched[0]
            total += _descend(tables, pyramid, freedom, least, seen, kept[total:], stretched, room)
    return kept[:total]
