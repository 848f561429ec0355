"""Choose the test that the pictures at hand allow."""

from typing import Any

from shaperecall.batch.labelled import Labelled
from shaperecall.evaluate.accuracy import Accuracy, cross_validate, held_out
from shaperecall.evaluate.robustness import Robustness, stress
from shaperecall.pictures.tones import Polarity
from shaperecall.teaching import teach


def assess(
    model: Any,
    lesson: Labelled | None = None,
    test: Labelled | None = None,
    *,
    polarity: Polarity = "auto",
    folds: int = 5,
    seed: int = 0,
    jobs: int | None = None,
) -> Accuracy | Robustness:
    """`held_out` if there is a test; else `cross_validate` with two pictures a label or more; else `stress`.

    Parameters
    ----------
    model : estimator
    lesson : Labelled, optional
        What the model has still to be taught.
    test : Labelled, optional
        Pictures to test it on.
    polarity, folds, seed, jobs
        As in those three.

    Returns
    -------
    Accuracy or Robustness
    """
    if lesson is not None:
        if test is None and len(lesson.labels) >= 2 * len(set(lesson.labels)):
            options: dict[str, Any] = {"ignore": lesson.ignore, "polarity": polarity, "folds": folds, "seed": seed}
            return cross_validate(model, lesson.images, lesson.labels, jobs=jobs, **options)
        teach(model, lesson, polarity=polarity)
    if test is None:
        return stress(model, seed=seed, jobs=jobs)
    return held_out(model, test.images, test.labels, polarity=polarity)
