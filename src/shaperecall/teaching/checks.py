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
from shaperecall.templates.cad import is_drawing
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
        Those just given to `teach`. Each sheet with a box on it is searched once, and so is each taught picture.

    Returns
    -------
    list of Learned
        One for each picture.

    Raises
    ------
    PictureError
        If a picture or box is not found where it was taught. The memory should then not be saved.
    """
    examples, names = memory.examples_[-len(pictures.images) :], _names(memory)
    twins = defaultdict(set)
    for example, name in names.items():
        if name not in (None, example.label):
            twins[example.label].add(name)
            twins[name].add(example.label)
    sheets = [image for image, box in zip(pictures.images, pictures.boxes, strict=True) if box is not None]
    hits = hits_on_sheets(memory, sheets)
    learned = []
    for n, (image, box, example) in enumerate(zip(pictures.images, pictures.boxes, examples, strict=True)):
        source = name_of(image, n)
        if box is None:
            found, copies = names[example] is not None or finds_itself(memory, example), None
        else:
            there = _labels_in(hits[id(image)], box) or _labels_in(_unbounded(memory).find(image), box)
            twins[example.label] |= set() if example.label in there else there
            found = bool(there)
            copies = sum(hit.label == example.label for hit in hits[id(image)])
        if not found:
            raise PictureError(
                f"{source}: what was learned as {example.label} is not found again where it was taught; "
                "take a box close around one clear copy, from a picture with more pixels if it is small"
            )
        width, height = np.ptp(np.concatenate(example.edges), axis=0).tolist()
        learned.append(Learned(source, example, (width, height), copies, tuple(sorted(twins[example.label]))))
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
        if not is_drawing(pictures.images[index]):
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


def _labels_in(hits: list[Match], box: Box) -> set[Any]:
    return {hit.label for hit in hits if box[0] <= hit.pose.x < box[2] and box[1] <= hit.pose.y < box[3]}


def _name(memory: ShapeMemory, picture: Picture) -> Any:
    match = memory.recognize(picture)
    return None if match is None else match.label


def _names(memory: ShapeMemory) -> dict[Example, Any]:
    """The name that each taught picture gets. Earlier ones are tried too, as a new twin may take their copies.

    A move of half a pixel keeps a picture from winning only because its pixels are the taught ones.
    """
    memory = copy.copy(memory).set_params(calibration=None)
    return {
        example: _name(memory, cv2.blur(example.picture, (2, 2), borderType=cv2.BORDER_REPLICATE))
        for example in memory.examples_
    }
