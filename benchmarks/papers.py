"""The figures of the two papers: ``python -m benchmarks.papers [--data FOLDER] [--draw FILE.png]``."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from sklearn.model_selection import StratifiedKFold, cross_val_score

from benchmarks import public_data
from shaperecall import samples, synthetic
from shaperecall.arcs.network import ArcNetwork
from shaperecall.arcs.stages import PoseNormalizer
from shaperecall.creep.region import RegionCreep

Figures = Iterator[tuple[str, str]]

CREEP_PARTS = {
    "category sums alone": {"iterations": 0},
    "direct matches": {"creep": False, "rules": False},
    "with creep": {"rules": False},
    "with rules": {"creep": False},
    "with both": {},
}


def figures(data: Path | None) -> Figures:
    """Each figure's name and value; without a folder of public data, only those on the project's own samples."""
    network, noisy, labels = two_objects()
    yield "ArcNetwork, the paper's experiment", f"{np.sum(network.predict(noisy) == labels)} of {len(labels)}"
    yield from _frames("12 sample parts", {name: part < 128 for name, part in samples.parts(128).items()})
    yield from _letters()
    if data is not None:
        silhouettes, names = public_data.mpeg7(data)
        firsts = zip(*np.unique(names, return_index=True), strict=True)
        yield from _frames("70 MPEG-7 shapes", {name: public_data.fitted(silhouettes[n], 128) for name, n in firsts})
        yield from _creep("Semeion", *public_data.semeion(data), area=3)
        yield from _creep("Chars74K", *public_data.chars74k(data), area=5)


def two_objects() -> tuple[ArcNetwork, list[np.ndarray], list[str]]:
    """The first paper's network, taught six clean poses of two objects; and those poses with noise."""
    parts, rng = samples.parts(), np.random.default_rng(0)
    labels = ["key"] * 6 + ["bolt"] * 6
    clean = [_posed(parts[label], 64, rng) for label in labels]
    return ArcNetwork(frame="moments").fit(clean, labels), [_flipped(mask, 0.05, rng) for mask in clean], labels


def draw(path: Path) -> None:
    """For each object: a row of its noisy pictures, the same in the paper's frame, and in the sturdy frame."""
    network, noisy, _ = two_objects()
    stages = np.stack([noisy, network.normalizer_.transform(noisy), PoseNormalizer().fit_transform(noisy)])
    rows = stages.reshape(3, 2, 6, 64, 64).swapaxes(0, 1).reshape(6, 6, 64, 64)
    cells = np.pad(255 - 255 * rows.clip(0, 1), ((0, 0), (0, 0), (1, 1), (1, 1)), constant_values=170)
    picture = np.vstack([np.hstack(row) for row in cells]).astype(np.uint8)
    path.write_bytes(cv2.imencode(".png", picture, [cv2.IMWRITE_PNG_COMPRESSION, 9])[1].tobytes())


def _posed(shape: np.ndarray, side: int, rng: np.random.Generator) -> np.ndarray:
    return synthetic.place(shape, synthetic.random_pose(shape, (side, side), rng=rng), (side, side)) > 0.5


def _flipped(mask: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    return mask ^ (rng.random(mask.shape) < share)


def ten_fold(model: object, images: object, labels: np.ndarray) -> str:
    """Accuracy in stratified cross-validation."""
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    return f"{cross_val_score(model, images, labels, cv=folds, error_score='raise').mean():.1%}"


def _frames(name: str, shapes: dict[str, np.ndarray]) -> Figures:
    rng, labels = np.random.default_rng(0), list(shapes) * 10
    poses = [_posed(shapes[label], 128, rng) for label in labels]
    for frame in ("moments", "sturdy"):
        network = ArcNetwork(frame=frame).fit(list(shapes.values()), list(shapes))
        scores = [network.score([_flipped(mask, share, rng) for mask in poses], labels) for share in (0, 0.1, 0.25)]
        yield f"ArcNetwork, {name}, {frame} frame, 0, 10 and 25% flipped", ", ".join(f"{each:.1%}" for each in scores)


def _letters() -> Figures:
    def drawn(rows: list[str]) -> np.ndarray:
        return np.array([[mark == "#" for mark in row] for row in rows])

    bar, stem, sides = ["########"] * 2, ["...##..."] * 2, ["##....##"] * 2
    memory = RegionCreep().fit(
        [drawn(bar + 2 * stem + bar), drawn(bar + 2 * sides + bar), drawn(bar + 3 * stem)], list("IOT")
    )
    for place, row in {"7-7": "#####.#.", "7-8": "#####..#"}.items():
        passes = memory.recall(drawn(["########", "#.######", "...##...", "...#....", *stem, row, "####..#."]))
        yield f"RegionCreep, damaged I with a pixel at {place}", f"{passes[-1].scores} after {len(passes)} iterations"


def _creep(name: str, images: np.ndarray, labels: np.ndarray, area: int) -> Figures:
    start = time.process_time()
    memory = RegionCreep(area=area).fit(images, labels)
    score = memory.score(images, labels)
    yield f"RegionCreep, {name}, training set", f"{score:.1%} in {time.process_time() - start:.1f} s"
    noisy = _flipped(images[::3], 0.05, np.random.default_rng(0))
    for part, settings in CREEP_PARTS.items():
        memory = RegionCreep(area=area, **settings).fit(images, labels)
        wrong = np.mean([memory.repair(image).image for image in noisy] != images[::3])
        yield f"RegionCreep, {name}, {part}, 10-fold", ten_fold(memory, images, labels)
        yield f"RegionCreep, {name}, {part}, wrong pixels left of 5% in taught pictures", f"{wrong:.1%}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder laid out as benchmarks/public_data.py describes")
    parser.add_argument("--draw", type=Path, help="write the picture of poses before and after normalising")
    options = parser.parse_args()
    if options.draw:
        draw(options.draw)
    for figure, value in figures(options.data):
        print(f"{figure}: {value}", flush=True)
