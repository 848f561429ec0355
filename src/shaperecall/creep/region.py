"""Greer's auto-associative classifier, from "Image Recognition using Region Creep" (2022)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaperecall import store
from shaperecall.arcs.learner import Learner
from shaperecall.arcs.thumbnails import Ink
from shaperecall.creep.areas import ROUNDING, Areas
from shaperecall.creep.changes import repair_of
from shaperecall.creep.rules import Rule, Rules
from shaperecall.errors import PictureError, ShapeRecallError
from shaperecall.pictures.foreground import ink
from shaperecall.pictures.read import Picture, name_of, picture_list, read
from shaperecall.pictures.tones import Polarity
from shaperecall.results import Repair
from shaperecall.settings import check_choice, check_count, check_number

LONGEST = 256  # side of a picture; memory grows with its pixels times the examples


@dataclass(frozen=True, eq=False)
class Iteration:
    """One pass of recall.

    Attributes
    ----------
    image : bool array
        The reconstruction, which the next pass starts from.
    creep : float array of the same shape
        How many regions' direct matches have ink at each pixel.
    fired : tuple of Rule
    scores : dict
        For each label, how many regions hold the reconstruction's very area under it.
    """

    image: NDArray[np.bool_]
    creep: NDArray[np.float64]
    fired: tuple[Rule, ...]
    scores: dict[Any, int]


class _Memory(NamedTuple):
    settings: tuple[object, ...]
    areas: Areas
    rules: Rules


class RegionCreep(Learner):
    """Stores each small area of each binary picture in its place, and recalls whole pictures from them.

    All pictures have one size, at most 256 pixels a side, and nothing is moved, turned or scaled.

    Parameters
    ----------
    area : int
        The side of an area, from 1 to 8 pixels.
    hop : int
        The distance between neighbouring regions.
    match_threshold : float
        The share of its pixels in which a stored area must agree with the picture to be considered.
    creep : bool
        Whether a region heeds what its neighbours selected.
    creep_threshold : float
        The share of the neighbours' ink that a stored area must cover to be considered.
    rules : bool
        Whether global rules are applied.
    corners : int
        The paper's X: the most pixels in a rule's present or absent set.
    iterations : int
        The most passes of reconstruction. With 0, the categories of the picture as it is are summed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    examples_ : list of uint8 arrays
        Each taught picture, as 0 and 255.
    labels_ : ndarray of shape (n_examples,)

    Examples
    --------
    >>> bar = np.zeros((8, 8), bool)
    >>> bar[3:5] = True
    >>> memory = RegionCreep().fit([bar, bar.T], ["-", "|"])
    >>> repair = memory.repair(bar & (np.arange(8) != 4))
    >>> repair.label, bool((repair.image == bar).all())
    ('-', True)
    """

    _longest = LONGEST
    _memory: _Memory | None = None

    def __init__(
        self,
        *,
        area: int = 3,
        hop: int = 1,
        match_threshold: float = 0.5,
        creep: bool = True,
        creep_threshold: float = 0.5,
        rules: bool = True,
        corners: int = 16,
        iterations: int = 3,
    ) -> None:
        self.area = area
        self.hop = hop
        self.match_threshold = match_threshold
        self.creep = creep
        self.creep_threshold = creep_threshold
        self.rules = rules
        self.corners = corners
        self.iterations = iterations

    def recall(self, image: Picture, *, polarity: Polarity = "auto") -> list[Iteration]:
        """Each pass of reconstruction, until one changes nothing or ``iterations`` are used up.

        Parameters
        ----------
        image : path, Pillow image or array
            Of the size of the taught ones.
        polarity : {"auto", "dark", "light"}
            The tone of the ink.

        Returns
        -------
        list of Iteration
        """
        memory, seen = self._one(image, polarity)
        return [
            Iteration(
                picture,
                creep,
                fired,
                dict(zip(self.classes_.tolist(), self._sums(memory, picture).tolist(), strict=True)),
            )
            for picture, creep, fired in self._passes(memory, seen)
        ]

    def repair(self, image: Picture, *, polarity: Polarity = "auto") -> Repair:
        """The last reconstruction of the picture, and its label.

        Parameters
        ----------
        image : path, Pillow image or array
            Of the size of the taught ones.
        polarity : {"auto", "dark", "light"}
            The tone of the ink.

        Returns
        -------
        Repair
            Every region that changed is a defect, with its centre and area in pixels.
        """
        memory, seen = self._one(image, polarity)
        whole = self._whole(memory, seen)
        return repair_of(self.classes_[self._sums(memory, whole).argmax()].item(), seen, whole)

    def areas_at(self, x: int, y: int) -> list[tuple[NDArray[np.bool_], set[Any]]]:
        """The areas that are stored for one region.

        Parameters
        ----------
        x, y : int
            The region's top left pixel: multiples of ``hop``.

        Returns
        -------
        list of pairs
            A boolean array of shape (area, area), and the set of labels that it was seen under.
        """
        self._check_ready()
        areas, width = self._built().areas, self.examples_[0].shape[1]
        regions = np.flatnonzero((areas.pixels[:, 0] % width == x) & (areas.pixels[:, 0] // width == y))
        if not len(regions):
            raise ShapeRecallError(f"no region starts at ({x}, {y}); they start every {self.hop} pixels from (0, 0)")
        return [
            (bits.reshape(self.area, self.area), set(self.classes_[categories].tolist()))
            for bits, categories in areas.of_region(regions[0])
        ]

    def global_rules(self) -> list[Rule]:
        """The rules that the taught pictures give.

        Returns
        -------
        list of Rule
            Each once.
        """
        self._check_ready()
        return list(dict.fromkeys(self._built().rules.listed))

    def _check_settings(self) -> None:
        check_count("area", self.area, 1, 8)
        check_count("hop", self.hop, 1, LONGEST)
        check_count("corners", self.corners, 1, LONGEST)
        check_count("iterations", self.iterations, 0, 100)
        check_number("match_threshold", self.match_threshold, 0, 1)
        check_number("creep_threshold", self.creep_threshold, 0, 1)
        check_choice("creep", self.creep)
        check_choice("rules", self.rules)

    def _check_area(self, shape: tuple[int, ...]) -> None:
        if self.area > min(shape):
            raise ShapeRecallError(
                f"an area of {self.area} does not fit in pictures of {_size(shape)}; make it smaller"
            )

    def _examples(self, pictures: Sequence[Picture], polarity: Polarity, adding: bool) -> Iterator[Ink]:
        shape = self.examples_[0].shape if adding else read(pictures[0], 0).shape[:2]
        return (_mask(image, index, polarity, shape) * np.uint8(255) for index, image in enumerate(pictures))

    def _learn(self, examples: list[Ink], labels: NDArray[Any], adding: bool) -> None:
        self._check_area(examples[0].shape)
        self._memory = None

    def _built(self) -> _Memory:
        """The areas and rules. They wait for a query, so that teaching in small pieces stays cheap."""
        memory, settings = self._memory, (self.area, self.hop, self.corners)
        if memory is None or memory.settings != settings:
            self._check_area(self.examples_[0].shape)
            pictures = np.array(self.examples_) > 127
            areas = Areas.of(pictures, self.classes_.searchsorted(self.labels_), self.area, self.hop)
            self._memory = memory = _Memory(settings, areas, Rules(pictures, self.area, self.corners))
        return memory

    def _one(self, image: Picture, polarity: Polarity) -> tuple[_Memory, NDArray[np.bool_]]:
        self._check_ready()
        return self._built(), _mask(image, None, polarity, self.examples_[0].shape)

    def _passes(
        self, memory: _Memory, picture: NDArray[np.bool_]
    ) -> Iterator[tuple[NDArray[np.bool_], NDArray[np.float64], tuple[Rule, ...]]]:
        areas = memory.areas
        for _ in range(self.iterations):
            chosen = direct = areas.selected(picture, self.match_threshold)
            if self.creep:
                creep = areas.creep(direct, picture.size)
                chosen = areas.selected(picture, self.match_threshold, creep, self.creep_threshold)
            inked, voted = (votes.reshape(picture.shape) for votes in areas.overlaid(chosen, picture.size))
            rebuilt = np.where(voted > 0, 2 * inked > voted - ROUNDING, picture)
            rebuilt, fired = memory.rules.applied(rebuilt) if self.rules else (rebuilt, ())
            yield rebuilt, areas.overlaid(direct, picture.size)[0].reshape(picture.shape), fired
            if np.array_equal(rebuilt, picture):
                return
            picture = rebuilt

    def _whole(self, memory: _Memory, seen: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return [seen, *(picture for picture, _, _ in self._passes(memory, seen))][-1]

    def _sums(self, memory: _Memory, picture: NDArray[np.bool_]) -> NDArray[np.int64]:
        return memory.areas.category_sums(picture, len(self.classes_))

    def _chances(self, images: Iterable[Picture], polarity: Polarity) -> Iterator[NDArray[np.float64]]:
        memory = self._built()
        for index, image in enumerate(picture_list(images)):
            seen = _mask(image, index, polarity, self.examples_[0].shape)
            sums = self._sums(memory, self._whole(memory, seen)) + ROUNDING
            yield sums / sums.sum()

    def _restore(self, stored: store.Stored) -> None:
        super()._restore(stored)
        stored.require(len({example.shape for example in self.examples_}) == 1, "its examples differ in size")
        self._check_area(self.examples_[0].shape)


def _mask(image: Picture, index: int | None, polarity: Polarity, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    pixels = read(image, index)
    if pixels.shape[:2] != shape or max(shape) > LONGEST:
        expected = f"at most {LONGEST} pixels a side" if max(shape) > LONGEST else f"{_size(shape)}, as the first was"
        raise PictureError(
            f"{name_of(image, index)}: RegionCreep expects pictures of {expected}, but this is {_size(pixels.shape)}; "
            "resize them, or use ElasticMemory, which takes any size"
        )
    return ink(pixels, polarity) > 127


def _size(shape: tuple[int, ...]) -> str:
    return f"{shape[1]} x {shape[0]} pixels"
