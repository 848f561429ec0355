"""How a `ShapeMemory` bears damage, and which of its shapes are too alike, from the taught pictures alone."""

import copy
import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, ClassVar, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from shaperecall import synthetic
from shaperecall.batch.columns import plain
from shaperecall.batch.pools import cores
from shaperecall.errors import ShapeRecallError
from shaperecall.evaluate.accuracy import Case
from shaperecall.geometry.angles import sweep_of
from shaperecall.geometry.pose import Pose
from shaperecall.memory import ShapeMemory
from shaperecall.templates.example import Example

Confusion: TypeAlias = tuple[Any, Any, int, int]

# Each test's kind of `synthetic.damage`. A level is the share of the pixels flipped, or of the shape's area.
KINDS = {"noise": "flipped", "cut": "cut", "clutter": "clutter"}
LEVELS = (0.0, 0.1, 0.2, 0.3, 0.4)

_RADII = 30, 150  # in pixels; shapes are tried at their taught size, brought within these
_SIZE_PLAY = 0.8, 1.1
_ROOM = 1.3  # the picture's side, over the shape's diameter
_MARGIN = 4  # pixels of ground about a taught picture, which may be cropped tightly
_FAILURES_KEPT = 200


@dataclass(frozen=True)
class Tally:
    """The outcomes of some tests.

    Attributes
    ----------
    right, wrong, refused : int
        How many pictures got the right label, a wrong one, and "not one of mine".
    """

    right: int
    wrong: int
    refused: int

    @classmethod
    def of(cls, cases: list[Case]) -> "Tally":
        """Count the outcomes.

        Parameters
        ----------
        cases : list of Case

        Returns
        -------
        Tally
        """
        right, refused = sum(case.right for case in cases), sum(case.answer is None for case in cases)
        return cls(right, len(cases) - right - refused, refused)

    @property
    def share(self) -> float:
        """The share that was right."""
        return self.right / (self.right + self.wrong + self.refused)


@dataclass(frozen=True)
class Robustness:
    """The outcome of `stress`.

    Attributes
    ----------
    curves : dict
        ``curves[kind][level]`` is a `Tally`, for the kinds "noise", "cut" and "clutter".
    per_label : dict
        A `Tally` for each label, over all kinds and levels.
    alike : list of (label, other, score)
        Pairs where a clean ``label`` would also be accepted as ``other``, the most alike first.
    failures : list of Case
        Up to 200 pictures that were not named rightly, the least damaged first.
    confusions : list of (label, taken for, pictures, of)
        Each wrong name that was given, how often, and of how many pictures of the label; the commonest first.
    clean_confusions : list
        The same for the undamaged pictures alone.
    """

    curves: dict[str, dict[float, Tally]]
    per_label: dict[Any, Tally]
    alike: list[tuple[Any, Any, float]]
    failures: list[Case] = field(repr=False)
    confusions: list[Confusion] = field(default_factory=list)
    clean_confusions: list[Confusion] = field(default_factory=list)

    caveat: ClassVar[str] = (
        "These figures rest on synthetic damage to the taught pictures alone. They do not show that real parts will be "
        "found, or real defects caught: for that, evaluate on real pictures."
    )

    @property
    def failure_count(self) -> int:
        """How many pictures were not named rightly, kept in ``failures`` or not."""
        return sum(tally.wrong + tally.refused for tally in self.per_label.values())


def stress(memory: Any, *, trials: int = 50, seed: int = 0, jobs: int | None = None) -> Robustness:
    """Recognise the taught shapes in random poses that the memory allows, under growing damage.

    No real picture takes part, so this shows which shapes are weak or alike, and not how real parts will fare.

    Parameters
    ----------
    memory : ShapeMemory
    trials : int
        Pictures for each kind and level of damage, or one for each taught picture if that is more.
    seed : int
        For the poses and the damage.
    jobs : int, optional
        Threads; by default one for each core.

    Returns
    -------
    Robustness
    """
    if not isinstance(memory, ShapeMemory):
        raise ShapeRecallError(
            f"only a ShapeMemory (the rigid method) can be tested without pictures; a {type(memory).__name__} "
            "needs a labelled folder with several pictures of each label"
        )
    memory._check_fitted()
    memory = copy.copy(memory).set_params(calibration=None)  # these pictures come from no camera
    count = max(trials, len(memory.examples_))
    plan = list(product(LEVELS, KINDS, range(count)))

    def picture(number: int) -> NDArray[Any]:
        level, kind, trial = plan[number]
        rng = np.random.default_rng([seed, list(KINDS).index(kind), trial])  # the same poses at every level
        return _damaged(memory, memory.examples_[trial % len(memory.examples_)], KINDS[kind], level, rng)

    def tried(number: int) -> Case:
        level, kind, trial = plan[number]
        label = plain(memory.examples_[trial % len(memory.examples_)].label)
        match = memory.recognize(picture(number))
        answer, score = (None, 0.0) if match is None else (plain(match.label), float(match.score))
        return Case(f"{label} with {level:.0%} {kind}, trial {trial + 1}", label, answer, score, "")

    with ThreadPoolExecutor(jobs or cores()) as pool:
        cases = list(pool.map(tried, range(len(plan))))
    curves: dict[str, dict[float, Tally]] = {kind: {} for kind in KINDS}
    for start in range(0, len(plan), count):
        level, kind, _ = plan[start]
        curves[kind][level] = Tally.of(cases[start : start + count])
    by_label: dict[Any, list[Case]] = {}
    for case in cases:
        by_label.setdefault(case.label, []).append(case)
    failed = [number for number, case in enumerate(cases) if not case.right][:_FAILURES_KEPT]
    return Robustness(
        curves,
        {label: Tally.of(own) for label, own in by_label.items()},
        _alike(memory),
        [replace(cases[number], image=picture(number)) for number in failed],  # drawn again, rather than all kept
        _confusions(cases),
        _confusions([case for case, (level, _, _) in zip(cases, plan, strict=True) if level == 0]),
    )


def _confusions(cases: list[Case]) -> list[Confusion]:
    pictures = Counter(case.label for case in cases)
    swaps = Counter((case.label, case.answer) for case in cases if not case.right and case.answer is not None)
    return [(label, answer, count, pictures[label]) for (label, answer), count in swaps.most_common()]


def _damaged(memory: ShapeMemory, example: Example, kind: str, level: float, rng: np.random.Generator) -> NDArray[Any]:
    usual = float(np.clip(example.radius, *_RADII) / example.radius)
    low, high = np.clip(usual * np.array(_SIZE_PLAY), *(memory.scale_range or (0, math.inf)))
    size = (math.ceil(2 * _ROOM * example.radius * high),) * 2
    shape = np.pad(example.ink, _MARGIN)
    pose = synthetic.random_pose(shape, size, scale_range=(low, high), mirror=memory.mirror, polarity="light", rng=rng)
    if memory.angle_range is not None:
        pose = replace(pose, angle=memory.angle_range[0] + rng.random() * sweep_of(memory.angle_range))
    whole = synthetic.place(shape, pose, size, polarity="light")
    cover = synthetic.damage(whole, kind, level, rng=rng)
    if example.kind == "silhouette":
        return np.rint(255 - 255 * cover).astype(np.uint8)
    return _in_own_tones(example, pose, np.minimum(whole, cover), np.maximum(cover - whole, 0))


def _in_own_tones(example: Example, pose: Pose, kept: NDArray[Any], added: NDArray[Any]) -> NDArray[np.uint8]:
    """What is kept of a photograph on its own ground, with what is added in the tone least like that ground."""
    picture = np.pad(np.atleast_3d(example.picture), [(_MARGIN,) * 2, (_MARGIN,) * 2, (0, 0)], "edge")
    tones = np.atleast_3d(example.picture).reshape(example.ink.size, -1).astype(float)
    ground = np.median(tones[example.ink.ravel() == example.ink.min()], axis=0)
    stray = tones[np.abs(tones - ground).sum(axis=1).argmax()]
    posed = np.atleast_3d(cv2.warpAffine(picture, pose.matrix, kept.shape[::-1], borderMode=cv2.BORDER_REPLICATE))
    mixed = ground + kept[..., None] * (posed - ground) + added[..., None] * (stray - ground)
    return np.asarray(np.rint(mixed).astype(np.uint8).squeeze())


def _alike(memory: ShapeMemory) -> list[tuple[Any, Any, float]]:
    scores: dict[tuple[Any, Any], float] = {}
    for example in memory.examples_:
        for match in memory.rank(example.picture):
            if match.label != example.label and match.score >= memory.min_score:
                pair = plain(example.label), plain(match.label)
                scores[pair] = max(scores.get(pair, 0.0), float(match.score))
    return sorted(((*pair, score) for pair, score in scores.items()), key=lambda alike: -alike[2])
