"""What the papers' classifiers share: they keep their examples, and derive the rest from those."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from shaperecall import store
from shaperecall.arcs.thumbnails import THUMBNAIL, Ink, thumbnail
from shaperecall.errors import PictureError
from shaperecall.estimator import Classifier, checked_labels
from shaperecall.packing import pack, unpack, unpack_labels
from shaperecall.pictures.foreground import ink
from shaperecall.pictures.read import Picture, name_of, picture_list, read
from shaperecall.pictures.specks import despeckle
from shaperecall.pictures.tones import Polarity


def inks(images: Iterable[Picture], polarity: Polarity) -> Iterator[Ink]:
    """The ink of each picture, read one at a time."""
    return (ink(read(image, index), polarity) for index, image in enumerate(picture_list(images)))


def blank_error(image: Picture, index: int) -> PictureError:
    """The refusal of a picture that has nothing to learn."""
    return PictureError(f"{name_of(image, index)}: it is blank or solid all over, so there is no shape to learn")


class Learner(Classifier):
    """A classifier that keeps each taught picture in ``examples_``, and its label in ``labels_``."""

    examples_: list[Ink]
    labels_: NDArray[Any]
    _longest = THUMBNAIL  # side of an example

    def fit(self, images: Iterable[Picture], labels: Iterable[Any], *, polarity: Polarity = "auto") -> Self:
        """Learn these pictures, and forget any others.

        Parameters
        ----------
        images : sequence of pictures
            Each a path, a Pillow image or an array, with one shape in it.
        labels : sequence
            One for each picture: text, integers, floats or booleans, all of one kind.
        polarity : {"auto", "dark", "light"}
            The tone of the ink.

        Returns
        -------
        self
        """
        return self._taught(images, labels, polarity, adding=False)

    def partial_fit(
        self, images: Iterable[Picture], labels: Iterable[Any], classes: object = None, *, polarity: Polarity = "auto"
    ) -> Self:
        """Learn these pictures too. If one is refused, the model stays as it was.

        Parameters
        ----------
        images : sequence of pictures
            Each a path, a Pillow image or an array, with one shape in it.
        labels : sequence
            One for each picture: text, integers, floats or booleans, all of one kind.
        classes
            Ignored, as new labels may come at any time.
        polarity : {"auto", "dark", "light"}
            The tone of the ink.

        Returns
        -------
        self
        """
        return self._taught(images, labels, polarity, adding=self.__sklearn_is_fitted__())

    def predict(self, images: Iterable[Picture], *, polarity: Polarity = "auto") -> NDArray[Any]:
        """The likeliest taught label for each picture.

        Parameters
        ----------
        images : sequence of pictures
            Each a path, a Pillow image or an array, with one shape in it.
        polarity : {"auto", "dark", "light"}
            The tone of the ink.

        Returns
        -------
        ndarray of shape (n_pictures,)
            Always one of ``classes_``.
        """
        self._check_ready()
        return self.classes_[[chances.argmax() for chances in self._chances(images, polarity)]]

    def predict_proba(self, images: Iterable[Picture], *, polarity: Polarity = "auto") -> NDArray[np.float64]:
        """The chance of each of ``classes_`` for each picture, given that it shows one of them.

        Parameters
        ----------
        images : sequence of pictures
            Each a path, a Pillow image or an array, with one shape in it.
        polarity : {"auto", "dark", "light"}
            The tone of the ink.

        Returns
        -------
        ndarray of shape (n_pictures, n_classes)
            Each row sums to 1.
        """
        self._check_ready()
        return np.array(list(self._chances(images, polarity))).reshape(-1, len(self.classes_))

    @abstractmethod
    def _check_settings(self) -> None: ...

    @abstractmethod
    def _learn(self, examples: list[Ink], labels: NDArray[Any], adding: bool) -> None:
        """Derive what is needed from all the examples, old and new. If this raises, the model is as it was."""

    @abstractmethod
    def _chances(self, images: Iterable[Picture], polarity: Polarity) -> Iterator[NDArray[np.float64]]: ...

    def _check_ready(self) -> None:
        self._check_fitted()
        self._check_settings()

    def _examples(self, pictures: Sequence[Picture], polarity: Polarity, adding: bool) -> Iterator[Ink]:
        """What is kept of each taught picture."""
        for index, seen in enumerate(inks(pictures, polarity)):
            clean = despeckle(seen)
            if clean.min() == clean.max():
                raise blank_error(pictures[index], index)
            yield thumbnail(clean)

    def _taught(self, images: Iterable[Picture], labels: Iterable[Any], polarity: Polarity, adding: bool) -> Self:
        self._check_settings()
        pictures = picture_list(images)
        if len(pictures) == 0:
            raise PictureError("expected at least one picture to learn, but got none")
        named = checked_labels(labels, len(pictures), known=self.classes_ if adding else None)
        classes, examples = np.unique(named), list(self._examples(pictures, polarity, adding))
        if adding:
            classes = np.union1d(self.classes_, classes)
            examples, named = self.examples_ + examples, np.concatenate([self.labels_, named])
        self._learn(examples, named, adding)
        self.examples_, self.labels_, self.classes_ = examples, named, classes
        return self

    def _state(self) -> dict[str, NDArray[Any]]:
        self._check_settings()
        pixels, shapes = pack(self.examples_)
        return {"ink": pixels, "shapes": shapes, "labels": self.classes_.searchsorted(self.labels_).astype(np.int64)}

    def _restore(self, stored: store.Stored) -> None:
        self._check_settings()
        self.examples_ = unpack(stored, "ink", "shapes", longest=self._longest)
        self.labels_ = unpack_labels(stored, self.classes_, len(self.examples_))
