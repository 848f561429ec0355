"""The calls of `ShapeMemory` that inspect parts, and that learn from good ones."""

import warnings
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from shaperecall.errors import PictureError, ShapeRecallError
from shaperecall.geometry.regions import Region, Window, for_each, if_warping, window_of
from shaperecall.inspection.scene import Scene
from shaperecall.inspection.specification import Specification
from shaperecall.inspection.variation import GoodPart, Variation, learn
from shaperecall.matching.query import Query
from shaperecall.pictures.read import Picture, name_of, picture_list, read
from shaperecall.pictures.tones import Polarity
from shaperecall.results import Match, Repair, Verdict
from shaperecall.settings import check_count
from shaperecall.threads import serial_blas

_UNUSABLE = 0.1  # of the good pictures: so many may show no usable part, and be left out
_SPECK_SIZE, _SPECK_SCORE = 0.25, 0.9


class InspectingMemory(Specification):
    """The half of `ShapeMemory` that judges what the other half finds. Its settings are described there."""

    dpi_: float | None = None

    def verdict(
        self, image: Picture, *, polarity: Polarity = "auto", region: Region = None, expect: int | None = None
    ) -> Verdict:
        """Pass or fail a picture from a fixed camera.

        It fails for a defect, a wrong size, a part not wholly seen, a dimension past its limit, an object on plain
        ground that no taught part explains, or a wrong number of parts.

        Parameters
        ----------
        image : picture
        polarity, region
            See the class's notes. A part that is found in the region is inspected whole.
        expect : int, optional
            How many parts there must be. By default, one or more.

        Returns
        -------
        Verdict
        """
        if expect is not None:
            check_count("expect", expect, 0, 1_000_000)
        scene = self._scene(image, region)
        return self._inspector.verdict(scene, self._parts_in(scene, polarity), self._criteria(), expect)

    def inspect(self, image: Picture, *, polarity: Polarity = "auto", region: Region = None) -> list[Repair]:
        """Every taught part in a picture, with its defects, dimensions and reasons to fail.

        This says nothing of missing parts and foreign objects; `verdict` does.

        Parameters
        ----------
        image, polarity, region
            As for `verdict`.

        Returns
        -------
        list of Repair
            With those of a wrong size.
        """
        scene = self._scene(image, region)
        return self._inspector.parts(scene, self._parts_in(scene, polarity), self._criteria())

    def repair(self, image: Picture, match: Match | None = None, *, polarity: Polarity = "auto") -> Repair | None:
        """Give one shape back whole, with its defects.

        Only the match's surroundings count, and a neighbour that is itself a hit is no defect.

        Parameters
        ----------
        image : picture
        match : Match, optional
            One that this memory gave for the picture. By default, that of `recognize`.
        polarity
            See the class's notes.

        Returns
        -------
        Repair or None
            None if no match is given, and none is recognised.
        """
        scene = self._scene(image, None)
        if match is None:
            match = self._query(scene, polarity).best()
            if match is None or not match.accepted:
                return None
        elif not isinstance(match, Match) or [e.label for e in self.examples_[match.example :][:1]] != [match.label]:
            raise ShapeRecallError("expected a Match that this memory gave since it was last changed")
        else:
            match = scene.as_found(match)
        return self._inspector.repair(
            scene, match, self._criteria(), lambda window: self._query(scene, polarity, window).found()
        )

    def learn_variation(
        self, images: Iterable[Picture], *, label: Any = None, boxes: Sequence[Region] | None = None
    ) -> Self:
        """Learn from good parts what may vary, and where. They are added to those that were learned before.

        From then on, anything on such a part that is unlike all the good ones is a defect. A part that is unlike the
        rest is named in a warning and in ``variations_[n].outliers``, and is not used.

        Parameters
        ----------
        images : list of pictures
            From the camera that inspects. Each shows one or more good parts, at any pose.
        label : optional
            Learn only from parts with this label.
        boxes : list of (x0, y0, x1, y1) or None, optional
            For each picture, learn only from the parts whose centres are in this box.

        Returns
        -------
        self

        Raises
        ------
        PictureError
            If a picture cannot be read, or over a tenth of them show no part whole and at about the taught size.
            Nothing is then learned from any. Fewer such pictures are named in a warning, and left out.
        """
        self._check_fitted() if label is None else self._check_known(label, "learn the variation of")
        pictures, new, unusable = picture_list(images), defaultdict(list), []
        for n, box in enumerate(for_each("boxes", boxes, len(pictures))):
            name = name_of(pictures[n], n)
            try:
                shown = self._shown(read(pictures[n], n, dpi=self.dpi_), PurePath(name).name, label, box)
            except PictureError as error:
                raise PictureError(f"{name}: {str(error).removeprefix(f'{name}: ')}") from None
            goods = [(example, good) for example, good in shown if isinstance(good, GoodPart)]
            if not goods:
                wanted = "taught part" if label is None else repr(label)
                unusable.append(
                    f"{name}: "
                    + (f"its part cannot be a good one ({shown[0][1]})" if shown else f"no {wanted} was found")
                )
            if len(unusable) > _UNUSABLE * len(pictures):
                raise PictureError("; ".join(unusable))
            for example, good in goods:
                new[example].append(good)
        if unusable:
            warnings.warn(f"not used: {'; '.join(unusable)}", stacklevel=2)
        learned = {example: self._learned(example, goods) for example, goods in new.items()}
        self.variations_ = self.variations_ | learned
        return self

    @abstractmethod
    def _query(
        self, scene: Scene, polarity: Polarity, window: Window | None = None, *, any_size: bool = False
    ) -> Query:
        """The search of a scene, or of another window of its rectified picture."""

    def _scene(self, image: Picture, region: Region) -> Scene:
        self._check_fitted()
        self._check_settings()
        if if_warping(self.calibration):
            for example in self.examples_:
                if example.pixel_size is None:
                    raise ShapeRecallError(
                        f"{example.label!r} was taught before the calibration was set, from a picture that was not "
                        "rectified; teach it again"
                    )
        pixels = read(image, dpi=self.dpi_)
        return Scene(pixels, window_of(region, pixels.shape), self.calibration)

    def _parts_in(self, scene: Scene, polarity: Polarity) -> list[Match]:
        """The hits; or with none, a near miss that is like its good parts, which say more than one picture can."""
        if (hits := self._hits(scene, polarity)) or not self.variations_:
            return hits
        varied = [match for match in self._near_miss(scene, polarity) if match.example in self.variations_]
        return varied if all(part.passed for part in self._inspector.parts(scene, varied, self._criteria())) else []

    def _near_miss(self, scene: Scene, polarity: Polarity) -> list[Match]:
        """The best near miss, if it is of a photograph: a good copy of one may look quite unlike it."""
        best = scene.in_region(self._query(scene, polarity).found(near_misses=True))[:1]
        return self._at_best_turns(scene, [each for each in best if self.examples_[each.example].kind != "silhouette"])

    def _hits(self, scene: Scene, polarity: Polarity) -> list[Match]:
        """The hits, and then those of a size outside the range, which are to fail by name and not to vanish."""
        hits = self._query(scene, polarity).found()
        if self.scale_range is not None:
            others = self._query(scene, polarity, any_size=True).found()
            hits += [other for other in others if not any(_coincide(other, hit) for hit in hits)]
        return self._at_best_turns(scene, [hit for hit in scene.in_region(hits) if not self._is_speck(hit)])

    def _at_best_turns(self, scene: Scene, matches: list[Match]) -> list[Match]:
        criteria = self._criteria()
        return [self._inspector.at_best_turn(scene, match, criteria) for match in matches]

    def _is_speck(self, hit: Match) -> bool:
        """Whether a hit is so small and so rough that it is not the part. If it is anything, it is foreign."""
        least = self._inspector.reference(hit.example).scale_in(self._pixel_size) * (self.scale_range or (1, 1))[0]
        return hit.pose.scale < _SPECK_SIZE * least and hit.score < _SPECK_SCORE

    @serial_blas()
    def _shown(self, pixels: NDArray[Any], name: str, label: Any, box: Region) -> list[tuple[int, GoodPart | str]]:
        """The example of each chosen part in a picture, with it as a good part or with why it cannot be one."""
        scene = self._scene(pixels, None)
        window, found = window_of(box, scene.size, "box"), self._hits(scene, "auto") or self._near_miss(scene, "auto")
        chosen = [match for match in found if label in (None, match.label) and scene.has_centre(match, window)]
        goods = self._inspector.good_parts(scene, chosen, found, self._criteria(), name)
        return [(match.example, good) for match, good in zip(chosen, goods, strict=True)]

    def _learned(self, example: int, goods: list[GoodPart]) -> Variation:
        old = self.variations_.get(example)
        stencil = old.stencil if old else self._inspector.stencil(example)
        variation = learn(stencil, [*(old.goods if old else ()), *goods])
        if unlike := sorted(set(variation.outliers) - set(old.outliers if old else ())):
            label = self.examples_[example].label
            warnings.warn(
                f"unlike the other good pictures of {label!r}, and not used: {', '.join(unlike)}", stacklevel=4
            )
        return variation


def _coincide(first: Match, second: Match) -> bool:
    """Whether two matches share over half of the larger one's box."""
    boxes = np.array([first.box, second.box])
    shared = (boxes[:, 2:].min(0) - boxes[:, :2].max(0)).clip(0).prod()
    return bool(2 * shared > (boxes[:, 2:] - boxes[:, :2]).prod(1).max())
