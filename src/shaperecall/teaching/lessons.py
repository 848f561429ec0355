"""Give a model its lessons: shapes to learn, and false hits to turn down."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from shaperecall.batch.labelled import Box, Labelled
from shaperecall.batch.notes import box_around
from shaperecall.errors import PictureError, ShapeRecallError
from shaperecall.memory import ShapeMemory
from shaperecall.pictures.read import Picture, name_of, read
from shaperecall.pictures.tones import Polarity
from shaperecall.results import Match
from shaperecall.teaching.checks import finds_itself, hits_on_sheets

_PERFECT = 0.99  # a score that only resampling keeps from 1


def teach(model: Any, pictures: Labelled, *, polarity: Polarity = "auto") -> Any:
    """Teach a new model, or add to a taught one.

    Parameters
    ----------
    model : estimator
    pictures : Labelled
        Only a `ShapeMemory` takes don't-care masks, and looks around a box. Other estimators get what is in the box.
    polarity : {"auto", "dark", "light"}

    Returns
    -------
    estimator
        The same model.
    """
    fit = model.partial_fit if model.__sklearn_is_fitted__() else model.fit
    if isinstance(model, ShapeMemory):
        details = {"boxes": pictures.boxes, "ignore": pictures.ignore, "pixel_size": pictures.pixel_sizes}
        return fit(pictures.images, pictures.labels, polarity=polarity, **details)
    if any(mask is not None for mask in pictures.ignore):
        raise ShapeRecallError(f"{type(model).__name__} takes no don't-care masks; only a ShapeMemory does")
    return fit(pictures.cropped().images, pictures.labels, polarity=polarity)


def exclude(memory: ShapeMemory, pictures: Labelled) -> dict[Any, tuple[int, int]]:
    """Teach false hits as "none of mine", and see what that changes on their sheets.

    Parameters
    ----------
    memory : ShapeMemory
    pictures : Labelled
        The false hits, usually as boxes on sheets, such as their own ``Match.box``. Their labels are not used.

    Returns
    -------
    dict
        For each label, how many hits those sheets had before, and have now.

    Raises
    ------
    PictureError
        If a false hit cannot be told from a taught shape, so that it stays or the shape goes.
        The memory should then not be saved.
    """
    sound = [example for example in memory.examples_ if finds_itself(memory, example)]
    before = hits_on_sheets(memory, pictures.images)
    places = list(zip(pictures.images, pictures.boxes, strict=True))
    # A copy ties with the taught shape, so a search for either proves nothing: chance picks the winner.
    copies = [
        [hit.label for hit in _at(box, before[id(image)]) if _is_copy(memory, image, hit)] for image, box in places
    ]
    memory.exclude(pictures.images, boxes=[box and _widened(box, before[id(image)], image) for image, box in places])
    after = hits_on_sheets(memory, pictures.images)
    lost = [example.label for example in sound if not finds_itself(memory, example)]
    for n, (image, box) in enumerate(places):
        kept = [hit.label for hit in _at(box, after[id(image)])]
        if alike := copies[n] or kept or lost:
            raise PictureError(
                f"{name_of(image, n)}: that cannot be told from the taught {alike[0]}, so it is not excluded"
            )
    old, new = (Counter(hit.label for hits in sheets.values() for hit in hits) for sheets in (before, after))
    return {label: (old[label], new[label]) for label in memory.classes_.tolist()}


def _at(box: Box | None, hits: list[Match]) -> list[Match]:
    """The hits at a box, or all of them for a whole picture."""
    return [hit for hit in hits if box is None or _same_place(hit.box, box)]


def _is_copy(memory: ShapeMemory, sheet: Picture, hit: Match) -> bool:
    """Whether a hit has all of the taught shape, and nothing more."""
    repair = memory.repair(sheet, hit) if hit.score >= _PERFECT else None
    return repair is not None and not repair.defects


def _widened(box: Box, hits: list[Match], sheet: Picture) -> Box:
    """A box copied from the results has no ground about the hit, so that is added."""
    around = [box, *(box_around(hit, read(sheet).shape) for hit in _at(box, hits))]
    x0s, y0s, x1s, y1s = zip(*around, strict=True)
    return min(x0s), min(y0s), max(x1s), max(y1s)


def _same_place(one: Sequence[float], other: Sequence[float]) -> bool:
    """Whether each box holds the other's centre."""
    offset = np.abs(np.add(one[:2], one[2:]) - np.add(other[:2], other[2:]))
    return bool((offset < np.minimum(np.subtract(one[2:], one[:2]), np.subtract(other[2:], other[:2]))).all())
