"""What all estimators share: scikit-learn's protocol, labels, and saving.

Importing scikit-learn takes over a second, so the protocol is followed here without inheriting from it.
"""

import inspect
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Set
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shaperecall import errors, store
from shaperecall.errors import ModelError, ShapeRecallError

_CLASSES = "classes_"  # the array that holds the labels in a model file
_LABEL_KINDS = {"U": "text", "b": "booleans", "i": "integers", "u": "integers", "f": "floats"}


class Estimator:
    """An object whose constructor only stores its keyword arguments, under their own names."""

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: parameter.default for name, parameter in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings by name.

        Parameters
        ----------
        deep : bool
            Ignored, as no estimator here holds another as a setting.

        Returns
        -------
        dict
        """
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        """Change settings.

        Parameters
        ----------
        **params
            New values for arguments of the constructor.

        Returns
        -------
        self
        """
        known = self._defaults()
        if unknown := sorted(params.keys() - known.keys()):
            raise ShapeRecallError(f"{type(self).__name__} has no setting {unknown[0]!r}; it has {', '.join(known)}")
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = self._defaults()
        changed = (
            f"{name}={value!r}" for name, value in self.get_params().items() if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return any(name.endswith("_") for name in vars(self))

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise errors.NotFittedError(f"this {type(self).__name__} has not been taught anything; call fit first")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            input_tags=InputTags(two_d_array=False, three_d_array=True),
        )


class Transformer(Estimator):
    """An estimator that is a step of a pipeline."""

    def set_output(self, *, transform: Literal["default", "pandas", "polars"] | None = None) -> Self:
        """Choose what holds a table of features. Pictures are no table, and stay in an array.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional
            An array, or a data frame of that library. None changes nothing.

        Returns
        -------
        self
        """
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}  # the attribute that scikit-learn's clone copies
        return self

    def _as_output(self, table: NDArray[Any], columns: Iterable[str]) -> Any:
        """A table in the container that `set_output` chose."""
        if (container := getattr(self, "_sklearn_output_config", None)) is None:
            return table
        from sklearn.preprocessing import FunctionTransformer

        naming = FunctionTransformer(feature_names_out=lambda *_: list(columns))
        return naming.set_output(**container).fit_transform(table)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        return tags


class Classifier(Estimator, ABC):
    """An estimator that names pictures, and can be saved.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels taught so far, sorted.
    """

    classes_: NDArray[Any]

    @abstractmethod
    def predict(self, images: Any) -> NDArray[Any]:
        """The likeliest taught label for each picture."""

    @abstractmethod
    def _state(self) -> dict[str, NDArray[Any]]:
        """What was learned, as arrays of numbers that refer to labels by their place in ``classes_``."""

    @abstractmethod
    def _restore(self, stored: store.Stored) -> None:
        """Check and take back what `_state` gave. The settings and ``classes_`` are already in place."""

    def score(self, images: Any, labels: Iterable[Any], sample_weight: ArrayLike | None = None) -> float:
        """The share of the pictures that ``predict`` names rightly.

        Parameters
        ----------
        images : sequence of pictures
        labels : sequence
            The true label of each.
        sample_weight : array of shape (n_pictures,), optional
            How much each counts.

        Returns
        -------
        float
            From 0 to 1.
        """
        predicted = self.predict(images)
        right = predicted == checked_labels(labels, len(predicted), known=self.classes_)
        return float(np.average(right, weights=None if sample_weight is None else np.asarray(sample_weight)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `shaperecall.load` opens. If that fails, an older file stays whole.

        Parameters
        ----------
        path : path
            The file. By custom its name ends in ``.shapes``.

        Raises
        ------
        ModelError
            If it cannot be written.
        """
        self._check_fitted()
        arrays = {**self._state(), _CLASSES: checked_labels(self.classes_, len(self.classes_))}
        store.write(path, type(self).__name__, self.get_params(), arrays)

    @classmethod
    def _from_stored(cls, stored: store.Stored) -> Self:
        stored.require(_CLASSES in stored.arrays, "it has no labels")
        classes = stored.arrays[_CLASSES]
        stored.require(classes.size and np.array_equal(classes, np.unique(classes)), "labels are not sorted and unique")
        try:
            model = cls().set_params(**stored.settings)
            model.classes_ = checked_labels(classes, len(classes))
            model._restore(stored)
        except ModelError:
            raise
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise ModelError(f"{stored.path}: not a valid model ({error})") from error
        return model

    def __sklearn_is_fitted__(self) -> bool:
        return len(getattr(self, "classes_", ())) > 0

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier"
        tags.classifier_tags = ClassifierTags()
        tags.target_tags.required = True
        return tags


def decision_values(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each label's scores in the form that scikit-learn expects of ``decision_function``.

    Parameters
    ----------
    scores : ndarray of shape (n_pictures, n_classes)

    Returns
    -------
    ndarray
        The scores, or for two labels the second's less the first's, of shape (n_pictures,).
    """
    return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores


def checked_labels(labels: Iterable[Any], count: int, *, known: NDArray[Any] | None = None) -> NDArray[Any]:
    """One label for each of ``count`` pictures, as a new array of text, integers, floats or booleans.

    All must be of one kind, and of the kind of the ``known`` ones, as NumPy would quietly turn 1 into "1".

    Parameters
    ----------
    labels : iterable
    count : int
    known : ndarray, optional
        The labels taught so far.

    Returns
    -------
    ndarray of shape (count,)
    """
    if isinstance(labels, str | bytes | Mapping | Set) or not np.iterable(labels):
        raise ShapeRecallError(f"expected a list with one label for each picture, but got {type(labels).__name__}")
    array = (
        labels.copy() if isinstance(labels, np.ndarray) and labels.dtype.kind in _LABEL_KINDS else _typed(list(labels))
    )
    if array.shape != (count,):
        got = len(array) if array.ndim == 1 else f"an array of shape {array.shape}"
        raise ShapeRecallError(f"expected one label for each of the {count} pictures, but got {got}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ShapeRecallError(f"label {np.argmin(np.isfinite(array))} is NaN or infinite; every picture needs a label")
    if known is not None and len(known) and _kind(array[0]) != _kind(known[0]):
        raise ShapeRecallError(f"the labels taught so far are {_kind(known[0])}, but these are {_kind(array[0])}")
    return array


def _kind(label: object) -> str | None:
    if isinstance(label, np.generic):
        return _LABEL_KINDS.get(label.dtype.kind)
    kinds = {str: "text", bool: "booleans", int: "integers", float: "floats"}
    return next((name for kind, name in kinds.items() if isinstance(label, kind)), None)


def _typed(labels: list[Any]) -> NDArray[Any]:
    for index, label in enumerate(labels):
        if _kind(label) is None or label != label:
            raise ShapeRecallError(f"label {index} is {label!r}; expected text, an integer, a float or a boolean")
        if _kind(label) != _kind(labels[0]):
            raise ShapeRecallError(f"labels must be of one kind, but label 0 is {labels[0]!r} and {index} is {label!r}")
    array = np.array(labels)
    for index, (label, kept) in enumerate(zip(labels, array.tolist(), strict=True)):
        if array.dtype == object or kept != label or _kind(kept) != _kind(label):
            odd = max(labels, key=abs) if array.dtype == object else labels[index]
            raise ShapeRecallError(f"the label {odd!r} cannot be kept exactly in an array; use plain text instead")
    return array
