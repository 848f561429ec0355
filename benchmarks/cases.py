"""Shapes, and seeded pictures of them whose answers are known. Every tool is given the same masks."""

from pathlib import Path

import cv2
import numpy as np

from benchmarks import public_data
from shaperecall import Pose, ShapeMemory, samples, synthetic

Shapes = dict[str, np.ndarray]
Single = tuple[np.ndarray, str, str]
Tray = tuple[np.ndarray, list[synthetic.Truth]]

SIDE, RADIUS = 128, 58
SCALES = (0.65, 1.0)
DAMAGE = {
    "clean": {},
    "25% flipped": {"flipped": 0.25},
    "25% cut": {"cut": 0.25},
    "40% cut": {"cut": 0.4},
    "clutter": {"clutter": 0.3},
    "scratches": {"scratches": 0.2},
    "mixed": {"cut": 0.2, "clutter": 0.2, "flipped": 0.1},
}


def taught(shapes: Shapes) -> ShapeMemory:
    """With default settings."""
    return ShapeMemory().fit(list(shapes.values()), list(shapes))


def load_kernels() -> None:
    """Compile or load the kernels, so that no figure counts that. The memories used here are thrown away."""
    parts = samples.parts()
    scene, _ = synthetic.colour_scene(parts, rng=0)
    memory = taught(parts | {"patch": scene[100:200, 100:200]})
    for picture in (scene, scene[..., 0], synthetic.photograph(synthetic.scene(parts, rng=0)[0]), parts["key"] < 128):
        memory.inspect(picture)
        memory.rank(picture)


def library(data: Path | None) -> tuple[str, Shapes]:
    """A name, and the sample parts or the first shape of each MPEG-7 class."""
    if data is None:
        return "12 sample parts", {label: centred(part < 128) for label, part in samples.parts(256).items()}
    masks, labels = public_data.mpeg7(data)
    firsts = zip(*np.unique(labels, return_index=True), strict=True)
    return "70 MPEG-7 shapes", {str(label): centred(masks[n]) for label, n in firsts}


def centred(mask: np.ndarray) -> np.ndarray:
    """All shapes get one radius about their centroid, so that one range of scales suits them all."""
    pose = Pose((SIDE - 1) / 2, (SIDE - 1) / 2, scale=RADIUS / radius_of(mask))
    return synthetic.place(mask, pose, (SIDE, SIDE)) > 0.5


def radius_of(mask: np.ndarray) -> float:
    """How far a shape reaches from its centroid."""
    points = np.argwhere(mask)
    return float(np.linalg.norm(points - points.mean(axis=0), axis=1).max())


def damaged(shape: np.ndarray, kind: str, rng: np.random.Generator) -> np.ndarray:
    """A shape at a random angle, size and place, with one of the kinds of `DAMAGE`."""
    pose = synthetic.random_pose(shape, (SIDE, SIDE), scale_range=SCALES, rng=rng)
    cover = synthetic.place(shape, pose, (SIDE, SIDE))
    for step, strength in DAMAGE[kind].items():
        cover = synthetic.damage(cover, step, strength, rng=rng)
    return cover > 0.5


def singles(shapes: Shapes, each: int, seed: int) -> list[Single]:
    """Picture, label and damage, ``each`` times for every kind."""
    rng = np.random.default_rng(seed)
    labels = {kind: rng.permutation(np.resize(list(shapes), each)).tolist() for kind in DAMAGE}
    cases = ((labels[kind][n], kind) for n in range(each) for kind in DAMAGE)
    return [(damaged(shapes[label], kind, rng), label, kind) for label, kind in cases]


def trays(shapes: Shapes, count: int, scales: tuple[float, float], seed: int) -> list[Tray]:
    """Scenes of 640 x 480 in which twelve parts touch and overlap, with 2% of the pixels flipped."""
    rng = np.random.default_rng(seed)
    scenes = (synthetic.scene(shapes, count=12, scale_range=scales, rng=rng) for _ in range(count))
    return [(synthetic.damage(cover, "flipped", 0.02, rng=rng) > 0.5, truths) for cover, truths in scenes]


def polygons(count: int) -> Shapes:
    """Random star-shaped polygons, for libraries larger than the samples."""
    rng, shapes = np.random.default_rng(0), {}
    for n in range(count):
        corners = RADIUS * rng.uniform(0.3, 1, 12) * np.exp(2j * np.pi * (np.arange(12) + rng.random(12)) / 12)
        points = np.column_stack([corners.real, corners.imag]) + SIDE / 2
        shapes[f"polygon {n}"] = cv2.fillPoly(np.zeros((SIDE, SIDE), np.uint8), [points.astype(np.int32)], 1) > 0
    return shapes
