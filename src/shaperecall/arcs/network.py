"""The two-stage network of Ravichandran and Yegnanarayana: normalise, sum over arcs, classify."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaperecall import store
from shaperecall.arcs.learner import Learner, inks
from shaperecall.arcs.stages import ArcFeatures, FrameKind, PoseNormalizer
from shaperecall.arcs.thumbnails import Ink
from shaperecall.errors import ShapeRecallError
from shaperecall.pictures.read import Picture
from shaperecall.pictures.tones import Polarity
from shaperecall.pictures.validity import BLOCK, validity
from shaperecall.settings import check_count
from shaperecall.threads import serial_blas

_SAMPLES = 6000  # about how many views the perceptron is trained on, so that time grows slowly with the examples
_MOST_VIEWS = 96  # of one example
_UPDATES = 2000  # of the weights, about
_BATCH = 128  # views to an update


class ArcNetwork(Learner):
    """`PoseNormalizer`, `ArcFeatures` and a perceptron with one hidden layer, trained on clean pictures only.

    Parameters
    ----------
    frame : "sturdy" or "moments"
        As in `PoseNormalizer`. The perceptron also sees each picture in the frames that noise might give it, so no
        one axis is trusted.
    rings, arcs, equal_area
        As in `ArcFeatures`.
    hidden : int
        Sigmoid units in the hidden layer.
    random_state : int or None
        Seeds the first weights and the order of training.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    examples_ : list of uint8 arrays
        The ink of each taught picture, from 0 to 255, cropped and at most 96 pixels long.
    labels_ : ndarray of shape (n_examples,)
    normalizer_ : PoseNormalizer
    features_ : ArcFeatures
    weights_ : two arrays, of shapes (rings * arcs + 1, hidden) and (hidden + 1, n_classes)
        The last row of each holds the biases.

    Examples
    --------
    >>> from shaperecall import samples
    >>> parts = samples.parts()
    >>> network = ArcNetwork(hidden=16).fit([parts["key"], parts["gear"]], ["key", "gear"])
    >>> network.predict([parts["key"][::-2, ::-2]]).tolist()
    ['key']
    """

    normalizer_: PoseNormalizer
    features_: ArcFeatures
    weights_: list[NDArray[np.float32]]

    def __init__(
        self,
        *,
        frame: FrameKind = "sturdy",
        rings: int = 15,
        arcs: int = 8,
        equal_area: bool = False,
        hidden: int = 128,
        random_state: int | None = 0,
    ) -> None:
        self.frame = frame
        self.rings = rings
        self.arcs = arcs
        self.equal_area = equal_area
        self.hidden = hidden
        self.random_state = random_state

    def _stages(self) -> tuple[PoseNormalizer, ArcFeatures]:
        features = ArcFeatures(rings=self.rings, arcs=self.arcs, equal_area=self.equal_area)
        return PoseNormalizer(frame=self.frame).fit_inks([]), features.fit()

    def _check_settings(self) -> None:
        self._stages()
        check_count("hidden", self.hidden, 1, 4096)
        check_count("random_state", 0 if self.random_state is None else self.random_state, 0, 2**32 - 1)

    def _learn(self, examples: list[Ink], labels: NDArray[Any], adding: bool) -> None:
        order = sorted(range(len(examples)), key=lambda n: (labels[n], examples[n].shape, examples[n].tobytes()))
        framed = [np.pad(examples[n], BLOCK**2) for n in order]  # gives back the ground that validity looks at
        normalizer, features = self._stages()
        normalizer.fit_inks(framed)
        views = min(_SAMPLES // len(examples) + 1, _MOST_VIEWS)
        weights = (validity(each) if self.frame == "moments" else each * np.float32(1 / 255) for each in framed)
        table = np.array([features.transform(normalizer.normalised(each, views)) for each in weights])
        targets = np.unique(labels[order], return_inverse=True)[1].repeat(table.shape[1])
        self.weights_ = _train(_inputs(table.reshape(len(targets), -1)), targets, self.hidden, self.random_state)
        self.normalizer_, self.features_ = normalizer, features

    def _chances(self, images: Iterable[Picture], polarity: Polarity) -> Iterator[NDArray[np.float64]]:
        first, second = self.weights_
        for seen in inks(images, polarity):
            picture = self.normalizer_.normalised(self.normalizer_.weights(seen))
            (inputs,) = _inputs(self.features_.transform(picture)).astype(float)
            hidden = (1 + np.tanh((inputs @ first[:-1] + first[-1]) / 2)) / 2  # the sigmoid
            outputs = hidden @ second[:-1] + second[-1]
            odds = np.exp(outputs - outputs.max())
            yield odds / odds.sum()

    def _state(self) -> dict[str, NDArray[Any]]:
        state = super()._state()
        trained = {**self.normalizer_.get_params(), **self.features_.get_params(), "hidden": len(self.weights_[1]) - 1}
        if changed := [name for name, value in trained.items() if getattr(self, name) != value]:
            raise ShapeRecallError(f"{changed[0]} was changed after training; fit again before saving")
        first, second = self.weights_
        return {**state, "reach": np.array([self.normalizer_.reach_]), "first": first, "second": second}

    def _restore(self, stored: store.Stored) -> None:
        super()._restore(stored)
        self.normalizer_, self.features_ = self._stages()
        self.normalizer_.reach_ = float(stored.array("reach", np.float64, (1,))[0])
        stored.require(0 < self.normalizer_.reach_ < 1000, "its scale is impossible")
        self.weights_ = [
            stored.array("first", np.float32, (self.rings * self.arcs + 1, self.hidden)),
            stored.array("second", np.float32, (self.hidden + 1, len(self.classes_))),
        ]


def _inputs(features: NDArray[np.float32]) -> NDArray[np.float32]:
    """Roots, so that the small inner arcs count too, scaled so that the thickness of the ink does not."""
    return np.asarray(np.sqrt(features / (features.mean(axis=1, keepdims=True) + np.float32(1e-9))) - 1)


@serial_blas()
def _train(
    inputs: NDArray[np.float32], targets: NDArray[np.intp], hidden: int, seed: int | None
) -> list[NDArray[np.float32]]:
    """The weights of both layers after backpropagation."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    batch = min(_BATCH, len(inputs))
    epochs = min(_UPDATES * batch // len(inputs) + 10, 200)
    perceptron = MLPClassifier(
        (hidden,), "logistic", batch_size=batch, learning_rate_init=0.01, max_iter=epochs, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        # scikit-learn turns Ctrl-C into a warning, and would hand back a half-trained network.
        warnings.filterwarnings("error", "Training interrupted")
        try:
            perceptron.fit(inputs, targets)
        except UserWarning as warning:
            raise (warning.__context__ or warning) from None
    first, second = (
        np.vstack(layer, dtype=np.float32) for layer in zip(perceptron.coefs_, perceptron.intercepts_, strict=True)
    )
    # For two classes scikit-learn keeps one output, the log-odds of the second; the paper has a node for each.
    if targets.max() == 1:
        second = np.hstack([np.zeros_like(second), second])
    return [first, second]
