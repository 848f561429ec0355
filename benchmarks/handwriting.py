"""Held-out digits: ElasticMemory, and an SVM and k-NN whose settings are searched on the training set."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from benchmarks import public_data
from benchmarks.timing import Figures, seconds, timed, written
from shaperecall import ElasticMemory

_SEARCHED = 900  # training digits on which settings are chosen
_MNIST_TAUGHT, _MNIST_ASKED = 10_000, 2_000
_PEERS = {
    "RBF SVM": (SVC(), {"C": [1, 10]}),
    "k-NN": (KNeighborsClassifier(weights="distance"), {"n_neighbors": [1, 3, 5]}),
}


def figures(data: Path | None) -> Figures:
    if data is None:
        digits = load_digits()
        yield from _compared("scikit-learn's 8 x 8 digits", *_halves(digits.images / 16, digits.target))
        return
    yield from _compared("Semeion", *_halves(*public_data.semeion(data)))
    (train, taught), (test, asked) = (public_data.mnist(data, part) for part in ("train", "t10k"))
    first, last = slice(_MNIST_TAUGHT), slice(_MNIST_ASKED)
    yield from _compared("MNIST", train[first], test[last], taught[first], asked[last])


def _halves(images: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    return train_test_split(images, labels, test_size=0.5, stratify=labels, random_state=0)


def _compared(title: str, train: np.ndarray, test: np.ndarray, taught: np.ndarray, asked: np.ndarray) -> Figures:
    title = f"{title}, {len(train):,} taught and {len(test):,} asked"
    ElasticMemory().fit(train[:50], taught[:50]).predict(test[:5])  # loads the kernels
    contestants = {"ElasticMemory": (ElasticMemory(), train, test)}
    rows, asked_rows = _deskewed(train), _deskewed(test)
    for name, (model, grid) in _PEERS.items():
        best = GridSearchCV(model, grid, cv=3).fit(rows[:_SEARCHED], taught[:_SEARCHED]).best_estimator_
        contestants[name] = (clone(best), rows, asked_rows)
    for name, (model, known, unseen) in contestants.items():
        _, teaching = timed(partial(model.fit, known, taught))
        score, batch = timed(partial(model.score, unseen, asked))
        alone = seconds(partial(model.predict, unseen[:1]))
        times = f"{written(batch / len(asked))} each in a batch, {written(alone)} alone, taught in {written(teaching)}"
        yield f"{title}: {name}", f"{score:.1%}; {times}"


def _deskewed(digits: np.ndarray) -> np.ndarray:
    """Rows of pixels, stood upright and lightly blurred, as is usual for these peers. This is not timed."""
    rows = []
    for digit in digits.astype(np.float32):
        moments = cv2.moments(digit)
        slant = moments["mu11"] / moments["mu02"]
        shear = np.array([[1, -slant, slant * moments["m01"] / moments["m00"]], [0, 1, 0]])
        rows.append(cv2.GaussianBlur(cv2.warpAffine(digit, shear, digit.shape), (0, 0), len(digit) / 28).ravel())
    return np.array(rows)
