"""The demo: teach the sample parts from one picture each, damage them, and recognise, repair and find them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shaperecall import samples, synthetic
from shaperecall.memory import ShapeMemory
from shaperecall.report.overlay import overlay
from shaperecall.report.sheet import sheet
from shaperecall.report.summaries import Summary, Table
from shaperecall.results import Match, Repair

# What befalls each part: in words, and as steps of `synthetic.damage`. The first four are drawn.
_FATES = {
    "gear": ("a third cut off", [("cut", 0.33)]),
    "key": ("20% of pixels flipped", [("flipped", 0.2)]),
    "wrench": ("under clutter", [("clutter", 0.5)]),
    "fan": ("scratched", [("scratches", 0.25)]),
    "wingnut": ("half its pixels lost", [("sparse", 0.5)]),
    "bracket": ("bitten and speckled", [("bites", 0.2), ("speckle", 0.2)]),
    "bolt": ("ragged", [("ragged", 0.15)]),
    "clip": ("a fifth cut off", [("cut", 0.2)]),
    "hook": ("lost scan lines", [("scan_lines", 0.25)]),
    "link": ("blotched", [("blotches", 0.1)]),
    "nut": ("cut and noisy", [("cut", 0.2), ("flipped", 0.1)]),
    "washer": ("bitten", [("bites", 0.2)]),
}
_DRAWN = 4
_SIDE = 176
_SCALES = 0.85, 1.0
_SCENE, _SCENE_SCALES = (400, 544), (0.6, 0.85)  # two scenes are as wide as six parts


@dataclass(frozen=True)
class Trial:
    """One damaged part, and what became of it."""

    label: str
    damage: str
    picture: NDArray[np.uint8]
    repair: Repair | None


@dataclass(frozen=True)
class Scene:
    """A picture of many parts, where they truly lie, and what was found."""

    where: str
    picture: NDArray[np.uint8]
    truths: list[synthetic.Truth]
    hits: list[Match]

    def __str__(self) -> str:
        found = sum(any(_is(hit, truth) for hit in self.hits) for truth in self.truths)
        return f"found {found} of {len(self.truths)} {self.where}, with {len(self.hits) - found} false hits"


@dataclass(frozen=True)
class Demonstration:
    """What `run` did and saw."""

    memory: ShapeMemory
    trials: list[Trial]
    scenes: list[Scene]

    def summary(self) -> Summary:
        """What was recognised and found, against the known answers."""
        rows = [[trial.label, trial.damage, *_said(trial.repair)] for trial in self.trials]
        right = sum(trial.repair is not None and trial.repair.label == trial.label for trial in self.trials)
        return Summary(
            f"Taught {len(self.trials)} parts from one picture each. Recognised {right} of {len(self.trials)} through "
            f"damage; {'; '.join(map(str, self.scenes))}.",
            [Table("Damaged parts", ["part", "damage", "recognised as", "score", "angle", "scale"], rows)],
        )

    def picture(self) -> Image.Image:
        """The scenes with their hits, and beneath them damaged, recognised and repaired parts side by side."""
        cells = [cell for trial in self.trials[:_DRAWN] for cell in self._cells(trial)]
        parts = sheet(cells, columns=6, cell=_SIDE)
        drawn = [(overlay(scene.picture, scene.hits, self.memory), str(scene)) for scene in self.scenes]
        return Image.fromarray(np.vstack([np.asarray(sheet(drawn, columns=2, cell=_SCENE)), np.asarray(parts)]))

    def _cells(self, trial: Trial) -> list[tuple[Image.Image | NDArray[np.uint8], str]]:
        seen = overlay(trial.picture, trial.repair and trial.repair.match, self.memory, captions=False)
        whole = np.zeros(trial.picture.shape, bool) if trial.repair is None else trial.repair.image
        label = _said(trial.repair)[0]
        return [(trial.picture, trial.damage), (seen, f"recognised: {label}"), (_evenly_lit(whole), "repaired")]


def run(*, seed: int = 0) -> Demonstration:
    """Teach, damage, recognise, repair and find.

    Parameters
    ----------
    seed : int
        The same seed gives the same pictures.

    Returns
    -------
    Demonstration
    """
    parts, rng = samples.parts(), np.random.default_rng(seed)
    memory = ShapeMemory().fit(list(parts.values()), list(parts))
    trials = []
    for label, (words, steps) in _FATES.items():
        pose = synthetic.random_pose(parts[label], (_SIDE, _SIDE), scale_range=_SCALES, rng=rng)
        cover = synthetic.place(parts[label], pose, (_SIDE, _SIDE))
        for kind, strength in steps:
            cover = synthetic.damage(cover, kind, strength, rng=rng)
        picture = _evenly_lit(cover)
        trials.append(Trial(label, words, picture, memory.repair(picture)))
    cover, on_tray = synthetic.scene(parts, _SCENE, count=12, scale_range=_SCENE_SCALES, visible=0.8, rng=rng)
    tray = synthetic.photograph(cover, rng=rng)
    colours, in_colour = synthetic.colour_scene(parts, _SCENE, count=8, scale_range=_SCENE_SCALES, rng=rng)
    scenes = [
        Scene("in a colour scene", colours, in_colour, memory.find(colours)),
        Scene("on a tray", tray, on_tray, memory.find(tray)),
    ]
    return Demonstration(memory, trials, scenes)


def _evenly_lit(cover: NDArray[np.bool_] | NDArray[np.float32]) -> NDArray[np.uint8]:
    return synthetic.photograph(cover, blur=0.5, noise=0, shading=0)


def _said(repair: Repair | None) -> list[str]:
    if repair is None or repair.match is None:
        return ["none", "", "", ""]
    pose = repair.match.pose
    return [repair.label, f"{repair.match.score:.2f}", f"{pose.angle:.1f}", f"{pose.scale:.2f}"]


def _is(hit: Match, truth: synthetic.Truth) -> bool:
    apart = math.hypot(hit.pose.x - truth.pose.x, hit.pose.y - truth.pose.y)
    return bool(hit.label == truth.label and apart < truth.radius / 10)
