"""Try a memory on what it has just been taught, before anyone relies on it."""

import copy
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import cv2
import numpy as np

from shaperecall.batch.labelled import Box, Labelled
from shaperecall.errors import PictureError
from shaperecall.memory import ShapeMemory
from shaperecall.pictures.read import Picture, name_of
from shaperecall.pictures.tones import Polarity
from shaperecall.results import Match
from shaperecall.templates.example import Example

# A small sample tells shapes that repeat from shapes that vary.
_LABELS_SAMPLED, _MEMBERS_SAMPLED = 12, 4


@dataclass(frozen=True)
class Learned:
    """What a `ShapeMemory` made of one taught picture.

    Attributes
    ----------
    source : str
        The picture's name.
    example : Example
        What is kept of it, with its ``label``, ``kind``, ``edges`` and ``symmetry``.
    size : (width, height)
        Of the learned edges, in pixels. Much more than the symbol's own means that its neighbours were learned too.
    copies : int or None
        For a box, how many of this label are found on its sheet, itself included.
    twins : tuple
        The labels that this one cannot be told from: a clean picture of one gets the other's name.
    """

    source: str
    example: Example
    size: tuple[float, float]
    copies: int | None
    twins: tuple[Any, ...]


def check(memory: ShapeMemory, pictures: Labelled) -> list[Learned]:
    """Say what was learned from the pictures that were taught last, and refuse any that is not found again.

    Parameters
    ----------
    memory : ShapeMemory
    pictures : Labelled
        Those just given to `teach`. Each sheet with a box on it is searched once.

    Returns
    -------
    list of Learned
        One for each picture.

    Raises
    ------
    PictureError
        If a picture or box is not found where it was taught. The memory should then not be saved.
    """
    examples = memory.examples_[len(memory.examples_) - len(pictures.images) :]
    plain = _unbounded(memory, calibration=None)
    sheets = [image for image, box in zip(pictures.images, pictures.boxes, strict=True) if box is not None]
    hits = hits_on_sheets(memory, sheets)
    learned = []
    for n, (image, box, example) in enumerate(zip(pictures.images, pictures.boxes, examples, strict=True)):
        name = name_of(image, n)
        if box is None:
            found, copies = plain.recognize(example.picture) is not None, None
        else:
            found = _any_in(hits[id(image)], box) or _any_in(_unbounded(memory).find(image), box)
            copies = sum(hit.label == example.label for hit in hits[id(image)])
        if not found:
            raise PictureError(
                f"{name}: what was learned as {example.label} is not found again where it was taught; "
                "take a box close around one clear copy, from a picture with more pixels if it is small"
            )
        width, height = np.ptp(np.concatenate(example.edges), axis=0).tolist()
        learned.append(Learned(name, example, (width, height), copies, _twins(plain, example)))
    return learned


def members_differ(pictures: Labelled, *, polarity: Polarity = "auto") -> bool:
    """Whether most pictures are not recognised from another picture of their label.

    Then the shapes vary, as handwriting does, and `ElasticMemory` suits them better than `ShapeMemory`.

    Parameters
    ----------
    pictures : Labelled
        A few of a few labels are tried.
    polarity : {"auto", "dark", "light"}

    Returns
    -------
    bool
    """
    members = defaultdict(list)
    for index, label in enumerate(pictures.labels):
        members[label].append(index)
    groups = list(islice((group for group in members.values() if len(group) > 1), _LABELS_SAMPLED))
    if not groups:
        return False
    first = pictures.take(group[0] for group in groups)
    memory = ShapeMemory(mirror=True)
    memory.fit(first.images, first.labels, boxes=first.boxes, ignore=first.ignore, polarity=polarity)
    others = pictures.take(index for group in groups for index in group[1 : 1 + _MEMBERS_SAMPLED]).cropped()
    matches = (memory.recognize(image, polarity=polarity) for image in others.images)
    right = sum(match is not None and match.label == label for match, label in zip(matches, others.labels, strict=True))
    return 2 * right < len(others.labels)


def finds_itself(memory: ShapeMemory, example: Example) -> bool:
    """Whether a taught picture gets its own label."""
    return bool(_name(_unbounded(memory, calibration=None), example.picture) == example.label)


def hits_on_sheets(memory: ShapeMemory, sheets: Iterable[Picture]) -> dict[int, list[Match]]:
    """The hits on each sheet, under its ``id``. A sheet that comes several times is searched once."""
    return {key: memory.find(sheet) for key, sheet in {id(sheet): sheet for sheet in sheets}.items()}


def _unbounded(memory: ShapeMemory, **settings: Any) -> ShapeMemory:
    """The same memory without its ranges, which need not hold the taught angle and size."""
    return copy.copy(memory).set_params(angle_range=None, scale_range=None, **settings)


def _any_in(hits: list[Match], box: Box) -> bool:
    return any(box[0] <= hit.pose.x < box[2] and box[1] <= hit.pose.y < box[3] for hit in hits)


def _name(memory: ShapeMemory, picture: Picture) -> Any:
    match = memory.recognize(picture)
    return None if match is None else match.label


def _twins(memory: ShapeMemory, example: Example) -> tuple[Any, ...]:
    """Tried both ways, as one of two equals always wins. A move of half a pixel takes away the home advantage."""
    twins = []
    for rival in memory.rank(example.picture):
        if rival.label != example.label and rival.score >= memory.min_score:
            pair = example, memory.examples_[rival.example]
            if any(_name(memory, _nudged(one)) == other.label for one, other in (pair, pair[::-1])):
                twins.append(rival.label)
    return tuple(twins)


def _nudged(example: Example) -> Picture:
    return cv2.blur(example.picture, (2, 2), borderType=cv2.BORDER_REPLICATE)
