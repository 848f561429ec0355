"""Accuracy on labelled pictures that the model was not taught."""

from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shaperecall.batch.columns import plain
from shaperecall.batch.labelled import Labelled, named
from shaperecall.batch.pools import cores
from shaperecall.errors import ShapeRecallError
from shaperecall.estimator import checked_labels
from shaperecall.memory import ShapeMemory
from shaperecall.pictures.read import Picture, name_of, picture_list, read
from shaperecall.pictures.tones import Polarity
from shaperecall.teaching import teach
from shaperecall.templates.cad import is_drawing

# Every fold needs every picture, and decoding is most of the work, so this much is kept decoded.
_DECODED_BYTES = 1 << 30


@dataclass(frozen=True)
class Case:
    """One tested picture.

    Attributes
    ----------
    name : str
    label
        The true label.
    answer
        The model's, or None for "not one of mine".
    score : float
        That of the answer.
    image : path, Pillow image or array
    note : str
        The reasons for the answer, where the model gives any.
    """

    name: str
    label: Any
    answer: Any
    score: float
    image: Picture = field(repr=False, compare=False)
    note: str = ""

    @property
    def right(self) -> bool:
        """Whether the answer is the true label."""
        return bool(self.answer == self.label)


@dataclass(frozen=True)
class Accuracy:
    """The outcome of a test.

    Attributes
    ----------
    method : str
        How it was done, in words.
    cases : list of Case
        One for each picture, in input order.
    """

    method: str
    cases: list[Case] = field(repr=False)

    @property
    def accuracy(self) -> float:
        """The share of the pictures named rightly."""
        return sum(case.right for case in self.cases) / len(self.cases)

    @property
    def per_label(self) -> dict[Any, tuple[int, int]]:
        """For each true label, how many of its pictures were named rightly, and of how many."""
        right = Counter(case.label for case in self.cases if case.right)
        return {label: (right[label], n) for label, n in sorted(Counter(case.label for case in self.cases).items())}

    @property
    def confusions(self) -> list[tuple[Any, Any, int]]:
        """(true label, answer, count) for each kind of mistake, the commonest first."""
        mistakes = Counter((case.label, case.answer) for case in self.cases if not case.right)
        return [(label, answer, count) for (label, answer), count in mistakes.most_common()]

    @property
    def worst(self) -> list[Case]:
        """All cases, worst first: the surest mistakes, down to the surest right answers."""
        return sorted(self.cases, key=lambda case: case.score if case.right else -1 - case.score)


def held_out(model: Any, images: Iterable[Picture], labels: Iterable[Any], *, polarity: Polarity = "auto") -> Accuracy:
    """Test a taught model of any kind on other pictures. The best label is judged, however low its score.

    Parameters
    ----------
    model : estimator
    images, labels
        As in ``fit``. A label that was never taught counts as wrong.
    polarity : {"auto", "dark", "light"}

    Returns
    -------
    Accuracy
    """
    model._check_fitted()
    listed = list(picture_list(images))
    truths = checked_labels(labels, len(listed), known=model.classes_).tolist()
    method = f"{len(listed):,} held-out pictures"
    if strangers := sorted(set(truths) - set(model.classes_.tolist())):
        if len(strangers) == len(set(truths)):
            raise ShapeRecallError(
                f"none of these labels was taught, such as {strangers[0]!r}; "
                "put the test pictures in one subfolder for each label"
            )
        method += f"; labels that were never taught count as wrong: {', '.join(map(str, strangers))}"
    answers = _likeliest(model, listed, polarity=polarity)
    return Accuracy(method, [_case(n, listed[n], truths[n], *answer) for n, answer in enumerate(answers)])


def cross_validate(
    estimator: Any,
    images: Iterable[Picture],
    labels: Iterable[Any],
    *,
    ignore: list[Any] | None = None,
    polarity: Polarity = "auto",
    folds: int = 5,
    seed: int = 0,
    jobs: int | None = None,
) -> Accuracy:
    """Test each picture once, on a copy of the estimator that was taught the other folds.

    Each fold has its share of every label. A label with one picture is always taught, and never tested.

    Parameters
    ----------
    estimator : estimator
        Only its settings are used.
    images, labels, ignore, polarity
        As in `ShapeMemory.fit`.
    folds : int
        Fewer are used if a label has fewer pictures.
    seed : int
        For the folds.
    jobs : int, optional
        How many folds run at once; by default one for each core.

    Returns
    -------
    Accuracy
    """
    from sklearn.base import clone
    from sklearn.model_selection import StratifiedKFold

    listed = list(picture_list(images))
    truths = checked_labels(labels, len(listed)).tolist()
    counts = Counter(truths)
    testable = np.flatnonzero([counts[label] > 1 for label in truths])
    if folds < 2 or len(testable) == 0:
        raise ShapeRecallError("cross-validation needs two folds or more, and a label with two pictures or more")
    folds = min(folds, *(count for count in counts.values() if count > 1))
    lesson = Labelled(_decoded(listed), truths, ignore or [])

    def test(fold: list[int]) -> dict[int, Case]:
        rest = np.setdiff1d(np.arange(len(listed)), fold)
        model = teach(clone(estimator), lesson.take(rest), polarity=polarity)
        answers = _likeliest(model, lesson.take(fold).images, polarity=polarity)
        return {n: _case(n, listed[n], truths[n], *answer) for n, answer in zip(fold, answers, strict=True)}

    splits = StratifiedKFold(folds, shuffle=True, random_state=seed).split(testable, [str(truths[n]) for n in testable])
    with ThreadPoolExecutor(jobs or cores()) as pool:
        tested = pool.map(test, [testable[fold].tolist() for _, fold in splits])
        cases = {index: case for fold in tested for index, case in fold.items()}
    method = f"{folds}-fold cross-validation on {len(cases):,} pictures"
    if lone := len(listed) - len(cases):
        method += f"; {lone} more, each the only one of its label, could not be tested"
    return Accuracy(method, [cases[index] for index in sorted(cases)])


def _likeliest(model: Any, images: list[Any], **query: Any) -> list[tuple[Any, float]]:
    """The best label for each picture, with its score or probability. None only where a `ShapeMemory` sees nothing."""
    if isinstance(model, ShapeMemory):
        best = (model.recognize(image, **query) or next(iter(model.rank(image, **query)), None) for image in images)
        return [(plain(match.label), float(match.score)) if match else (None, 0.0) for match in best]
    return [(plain(model.classes_[row.argmax()]), float(row.max())) for row in model.predict_proba(images, **query)]


def _decoded(images: list[Picture]) -> list[Picture]:
    kept, room = list(images), _DECODED_BYTES
    for index, image in enumerate(images):
        if room > 0 and not is_drawing(image):
            kept[index] = pixels = named(read(image, index), name_of(image, index))
            room -= pixels.nbytes
    return kept


def _case(index: int, image: Picture, label: Any, answer: Any, score: float) -> Case:
    return Case(name_of(image, index), label, answer, score, image)
