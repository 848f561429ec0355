"""The first stage of the two-stage network, as scikit-learn transformers."""

from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shaperecall.arcs.axes import Centres, centres_of, reach_by_bearing
from shaperecall.arcs.features import CIRCLE, REACH, arc_features
from shaperecall.arcs.frame import Frame, frame_of, sampled
from shaperecall.arcs.learner import inks
from shaperecall.arcs.thumbnails import Ink
from shaperecall.errors import PictureError
from shaperecall.estimator import Transformer
from shaperecall.pictures.read import Picture, picture_list
from shaperecall.pictures.specks import despeckle
from shaperecall.pictures.tones import Polarity
from shaperecall.pictures.validity import validity
from shaperecall.settings import check_choice, check_count

SIDE = 64
_APART = 0.05  # of the RMS radius; centres of moments that are any closer give no axis and no scale
_SLIP = 0.04  # of the RMS radius: about how far noise moves a centre or changes that radius
_RIVAL = 0.8  # a bearing whose moment is this share of the greatest may come first in another picture

FrameKind = Literal["sturdy", "moments"]

_STEPS = np.linspace(-1, 1, SIDE)
_GRID = (_STEPS + 1j * _STEPS[:, None]).astype(np.complex64)


class PoseNormalizer(Transformer):
    """Move, turn and scale the shape in each picture into a circle of radius 30, in a picture of 64 x 64.

    Parameters
    ----------
    frame : "sturdy" or "moments"
        "moments" is the paper's frame: pixels are weighted by validity, and the two centres of moments give the axis
        and the scale. "sturdy" takes specks away, scales by the RMS radius, and turns the direction of the greatest
        moment to the right; it also serves symmetric shapes.

    Attributes
    ----------
    reach_ : float
        For the paper's frame: the radius of the circle, in distances between the two centres of moments.
    """

    reach_: float

    def __init__(self, *, frame: FrameKind = "sturdy") -> None:
        self.frame = frame

    def fit(self, images: Iterable[Picture], labels: object = None, *, polarity: Polarity = "auto") -> Self:
        """Find the one constant that brings these shapes into the circle.

        Parameters
        ----------
        images : sequence of pictures
            Each a path, a Pillow image or an array, with one shape in it.
        labels
            Ignored.
        polarity : {"auto", "dark", "light"}
            The tone of the ink.

        Returns
        -------
        self
        """
        return self.fit_inks(inks(images, polarity))

    def fit_inks(self, examples: Iterable[Ink]) -> Self:
        """As `fit`, for pictures that are already ink.

        Parameters
        ----------
        examples : iterable of uint8 arrays
            From 0 on the ground to 255 on the shape.

        Returns
        -------
        self
        """
        self._check_settings()
        weights = (validity(example) for example in examples if self.frame == "moments")
        lengths = ((frame_of(each).radius, centres_of(each).frame.radius) for each in weights)
        self.reach_ = REACH * max((radius / d for radius, d in lengths if d > _APART * radius), default=1.0)
        return self

    def transform(self, images: Iterable[Picture], *, polarity: Polarity = "auto") -> NDArray[np.float32]:
        """Normalise each picture.

        Parameters
        ----------
        images : sequence of pictures
            Each a path, a Pillow image or an array, with one shape in it.
        polarity : {"auto", "dark", "light"}
            The tone of the ink.

        Returns
        -------
        float32 array of shape (n_pictures, 64, 64)
            From 0 on the ground to 1 on the shape.
        """
        normalised = [self.normalised(self.weights(seen))[0] for seen in inks(images, polarity)]
        return np.array(normalised, np.float32).reshape(-1, SIDE, SIDE)

    def fit_transform(
        self, images: Iterable[Picture], labels: object = None, *, polarity: Polarity = "auto"
    ) -> NDArray[np.float32]:
        """`fit`, then `transform`.

        Parameters
        ----------
        images : sequence of pictures
            Each a path, a Pillow image or an array, with one shape in it.
        labels
            Ignored.
        polarity : {"auto", "dark", "light"}
            The tone of the ink.

        Returns
        -------
        float32 array of shape (n_pictures, 64, 64)
        """
        pictures = picture_list(images)
        return self.fit(pictures, polarity=polarity).transform(pictures, polarity=polarity)

    def centres(self, image: Picture, *, polarity: Polarity = "auto") -> Centres:
        """The centre of gravity and both centres of moments of one picture.

        Parameters
        ----------
        image : path, Pillow image or array
        polarity : {"auto", "dark", "light"}
            The tone of the ink.

        Returns
        -------
        Centres
            Each as x + iy, in pixels.
        """
        return centres_of(self.weights(next(inks([image], polarity))))

    def normalised(self, weights: NDArray[np.float32], views: int = 1) -> list[NDArray[np.float32]]:
        """Weighted pixels as seen from their own frame, and then from others that noise might have given them.

        Parameters
        ----------
        weights : float32 array
            As `weights` gives them.
        views : int
            How many frames.

        Returns
        -------
        list of float32 arrays of shape (64, 64)
        """
        self._check_fitted()
        circles = _moment_circles(weights, self.reach_) if self.frame == "moments" else _sturdy_circles(weights)
        squares = (each._replace(radius=each.radius * (SIDE - 1) / 2 / CIRCLE) for each in islice(circles, views))
        return [sampled(weights, square, _GRID, 2 / SIDE) for square in squares]

    def weights(self, seen: Ink) -> NDArray[np.float32]:
        """How much each pixel of ink counts.

        Parameters
        ----------
        seen : uint8 array
            From 0 on the ground to 255 on the shape.

        Returns
        -------
        float32 array of the same shape
            From 0 to 1.
        """
        self._check_settings()
        return validity(seen) if self.frame == "moments" else np.divide(despeckle(seen), 255, dtype=np.float32)

    def _check_settings(self) -> None:
        check_choice("frame", self.frame, ("sturdy", "moments"))


class ArcFeatures(Transformer):
    """Describe each normalised picture by how much of it lies on each arc of each ring.

    Parameters
    ----------
    rings, arcs : int
        How many rings fill the circle, and how many arcs make a ring.
    equal_area : bool
        Whether the rings have equal areas, as the paper suggests, instead of equal widths.
    """

    def __init__(self, *, rings: int = 15, arcs: int = 8, equal_area: bool = False) -> None:
        self.rings = rings
        self.arcs = arcs
        self.equal_area = equal_area

    def fit(self, images: object = None, labels: object = None) -> Self:
        """Check the settings; there is nothing to learn.

        Parameters
        ----------
        images, labels
            Ignored.

        Returns
        -------
        self
        """
        check_count("rings", self.rings, 1, SIDE)
        check_count("arcs", self.arcs, 1, 360)
        check_choice("equal_area", self.equal_area)
        return self

    def transform(self, images: ArrayLike) -> Any:
        """How much of each picture lies on each arc, ring after ring from the centre.

        Parameters
        ----------
        images : array of shape (n_pictures, 64, 64)
            As `PoseNormalizer` gives them.

        Returns
        -------
        float32 array of shape (n_pictures, rings * arcs)
            Areas, in normalised pixels; a data frame if `set_output` asks for one.
        """
        self.fit()
        pictures = _normalised_pictures(images)
        # The axis runs through the middle of the first arc. On its border, a square would fill all eight alike.
        circle = Frame((SIDE - 1) / 2, (SIDE - 1) / 2, CIRCLE, -180 / self.arcs)
        sums = [arc_features(picture, circle, reach=1, **self.get_params()) for picture in pictures]
        table = np.array(sums, np.float32).reshape(-1, self.rings * self.arcs)
        return self._as_output(table, self.get_feature_names_out())

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """The name of each column that `transform` gives.

        Parameters
        ----------
        input_features
            Ignored.

        Returns
        -------
        ndarray of shape (rings * arcs,)
            From "ring0_arc0" on.
        """
        return np.array([f"ring{ring}_arc{arc}" for ring in range(self.rings) for arc in range(self.arcs)], object)

    def fit_transform(self, images: ArrayLike, labels: object = None) -> Any:
        """The same as `transform`.

        Parameters
        ----------
        images : array of shape (n_pictures, 64, 64)
            As `PoseNormalizer` gives them.
        labels
            Ignored.

        Returns
        -------
        float32 array of shape (n_pictures, rings * arcs)
            Areas, in normalised pixels; a data frame if `set_output` asks for one.
        """
        return self.transform(images)

    def __sklearn_is_fitted__(self) -> bool:
        return True


def _sturdy_circles(weights: NDArray[np.float32]) -> Iterator[Frame]:
    """The frame whose unit is the circle's radius; then others a little off, along each axis that nearly won."""
    x, y, radius, _ = plain = frame_of(weights)
    bearings, moments = reach_by_bearing(weights, plain)
    yield Frame(x, y, REACH * radius, float(bearings[moments.argmax()]))
    contenders, rng = bearings[moments >= _RIVAL * moments.max()], np.random.default_rng(0)
    while True:
        dx, dy, longer = rng.normal(0, _SLIP * radius, 3).tolist()
        yield Frame(x + dx, y + dy, REACH * (radius + longer), float(rng.choice(contenders)))


def _moment_circles(weights: NDArray[np.float32], reach: float) -> Iterator[Frame]:
    """The paper's frame, scaled so that its unit is the circle's radius; then the same with P a little off."""
    plain, exact, rng = frame_of(weights), centres_of(weights), np.random.default_rng(0)
    papers = exact.frame
    for end in cycle((0, 180)):  # the principal axis has two
        if papers.radius > _APART * plain.radius:
            yield papers._replace(radius=reach * papers.radius)
        else:
            yield plain._replace(radius=REACH * plain.radius, angle=plain.angle + end)
        papers = exact._replace(first=exact.first + complex(*rng.normal(0, _SLIP * plain.radius, 2))).frame


def _normalised_pictures(images: ArrayLike) -> NDArray[np.float32]:
    expected = f"expected finite pictures of shape (n, {SIDE}, {SIDE}), as PoseNormalizer gives"
    try:
        pictures = np.asarray(images, np.float32)
    except (TypeError, ValueError) as error:
        raise PictureError(f"{expected}, but got something else ({error})") from error
    if pictures.shape[1:] != (SIDE, SIDE) or not np.isfinite(pictures).all():
        raise PictureError(f"{expected}, but got shape {pictures.shape}")
    return pictures
