"""The figures of ElasticMemory, beside its peers: ``python -m benchmarks.varying --data FOLDER``."""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.distance import cdist
from skimage.feature import hog
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from benchmarks import public_data
from benchmarks.papers import ten_fold
from benchmarks.timing import Figures, timed, written
from shaperecall import ElasticMemory

_DRAWS = 10
_ASKED = 100  # members, and strangers, in each draw of a test of refusal


def figures(data: Path | None) -> Figures:
    """Each figure's name and value. All need the public data."""
    if data is None:
        return
    yield from _sonar(*public_data.sonar(data))
    yield from _omniglot(list(public_data.omniglot(data)))
    silhouettes, any_way = public_data.mpeg7(data), ElasticMemory(rotation=True, mirror=True)
    yield from _refusal("Sonar", ElasticMemory(), *public_data.sonar(data))
    yield from _refusal("MNIST", ElasticMemory(), *public_data.mnist(data, "t10k"))
    yield from _refusal("MPEG-7", any_way, *silhouettes)
    yield "MPEG-7 at any angle, mirrored or not, 10-fold", ten_fold(any_way, *silhouettes)
    yield from _handwriting(data)
    yield from _mnist(*public_data.mnist(data, "train"), *public_data.mnist(data, "t10k"))


def _draws(labels: np.ndarray, each: int, share: float = 1) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The places of this many examples each of a share of the labels, and of all other pictures, shuffled."""
    rng, classes = np.random.default_rng(0), np.unique(labels)
    for _ in range(_DRAWS):
        known = rng.permutation(classes)[: int(share * len(classes))]
        taught = np.concatenate([rng.choice(np.flatnonzero(labels == label), each, replace=False) for label in known])
        yield taught, rng.permutation(np.setdiff1d(np.arange(len(labels)), taught))


def _sonar(images: list[np.ndarray], labels: np.ndarray) -> Figures:
    squares = np.array([cv2.resize(image, (64, 64), interpolation=cv2.INTER_AREA) for image in images], float)
    # The peers' smoothing and cells are the best of several, on these same pictures.
    smooth = np.array([cv2.GaussianBlur(square, (0, 0), 2) for square in squares])
    histograms = np.array([hog(square, pixels_per_cell=(16, 16), cells_per_block=(2, 2)) for square in smooth])
    for each in (1, 3, 10):
        for name, model, inputs in (
            ("ElasticMemory", ElasticMemory(), np.array(images, object)),
            ("HOG and an SVM", SVC(C=10), histograms),
            ("nearest by correlation", KNeighborsClassifier(1, metric="correlation"), smooth.reshape(-1, 64**2)),
        ):
            scores = [model.fit(inputs[a], labels[a]).score(inputs[b], labels[b]) for a, b in _draws(labels, each)]
            yield f"Sonar, {each} a label: {name}", f"{np.mean(scores):.1%}"


def _omniglot(runs: list[tuple[list[np.ndarray], list[np.ndarray]]]) -> Figures:
    def hausdorff(first: np.ndarray, second: np.ndarray) -> float:
        distances = cdist(*(points - points.mean(axis=0) for points in map(np.argwhere, (first, second))))
        return max(distances.min(axis=0).mean(), distances.min(axis=1).mean())

    labels = np.arange(20)
    scores = [ElasticMemory().fit(taught, labels).score(asked, labels) for taught, asked in runs]
    yield "Omniglot, 1 a label: ElasticMemory", f"{np.mean(scores):.2%}"
    answers = [[np.argmin([hausdorff(one, each) for each in taught]) for one in asked] for taught, asked in runs]
    yield "Omniglot, 1 a label: modified Hausdorff distance", f"{np.mean(answers == labels):.2%}"


def _refusal(title: str, memory: ElasticMemory, images: list[np.ndarray] | np.ndarray, labels: np.ndarray) -> Figures:
    """Half of the labels are taught, and the pictures of the others are strangers."""
    for each in (1, 10):
        results = []
        for taught, rest in _draws(labels, each, share=0.5):
            memory.fit([images[n] for n in taught], labels[taught])
            own = np.isin(labels[rest], memory.classes_)
            asked = np.concatenate([rest[own][:_ASKED], rest[~own][:_ASKED]])
            stranger, threshold = ~np.isin(labels[asked], memory.classes_), memory.threshold_
            answers = [memory.set_params(max_distance=100).recognize(images[n]) for n in asked]
            memory.set_params(max_distance=None)
            distances = np.array([answer.distance for answer in answers])
            right, refused = [answer.label for answer in answers] == labels[asked], distances > threshold
            shares = (right & ~refused)[~stranger].mean(), refused[~stranger].mean(), refused[stranger].mean()
            results.append([*shares, roc_auc_score(stranger, distances)])
        form = "members {:.0%} named rightly and {:.0%} refused; strangers {:.0%} refused; AUROC {:.2f}"
        yield f"{title}, half of the labels taught, {each} a label", form.format(*np.mean(results, axis=0))


def _handwriting(data: Path) -> Figures:
    images, labels = public_data.semeion(data)
    yield "Semeion, 10-fold", ten_fold(ElasticMemory(), images, labels)
    held = np.arange(len(images)) % 5 == 0
    memory = ElasticMemory().fit(images[~held], labels[~held])
    noisy = images[held] ^ (np.random.default_rng(0).random(images[held].shape) < 0.1)
    wrong = np.mean([memory.repair(image).image for image in noisy] != images[held])
    yield "Semeion, wrong pixels left of 10% in unseen pictures", f"{wrong:.1%}"
    yield "Chars74K at 32 x 32, 10-fold", ten_fold(ElasticMemory(), *public_data.chars74k(data))
    yield "Chars74K files, 10-fold", ten_fold(ElasticMemory(), *public_data.chars74k_files(data))


def _mnist(train: np.ndarray, taught: np.ndarray, test: np.ndarray, asked: np.ndarray) -> Figures:
    def turned(digit: np.ndarray) -> np.ndarray:
        return cv2.warpAffine(digit, cv2.getRotationMatrix2D((13.5, 13.5), 360 * rng.random(), 1), digit.shape)

    rng, count = np.random.default_rng(0), 12_000
    for title, memory, known, unseen in (
        ("MNIST", ElasticMemory(), train, test),
        ("MNIST at any angle", ElasticMemory(rotation=True), [*map(turned, train[:count])], [*map(turned, test)]),
    ):
        _, teaching = timed(partial(memory.fit, known, taught[: len(known)]))
        answers, asking = timed(partial(memory.predict, unseen))
        swapped = np.mean((answers != asked) & np.isin(answers, (6, 9)) & np.isin(asked, (6, 9)))
        times = f"taught in {written(teaching)}, {written(asking / len(asked))} a digit"
        yield f"{title}, {len(known):,} taught", f"{np.mean(answers == asked):.2%}; 6 for 9 {swapped:.2%}; {times}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder as benchmarks/public_data.py describes")
    for figure, value in figures(parser.parse_args().data):
        print(f"{figure}: {value}", flush=True)
