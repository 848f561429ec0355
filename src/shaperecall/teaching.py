"""Teach any of the estimators from labelled pictures, and say when another one would suit them better."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pkgutil import resolve_name
from typing import Any, Literal

from shaperecall.atomic import locked
from shaperecall.batch.labelled import Labelled
from shaperecall.batch.outputs import claim
from shaperecall.errors import ShapeRecallError
from shaperecall.loading import load
from shaperecall.memory import ShapeMemory
from shaperecall.pictures.read import FilePath

METHODS = {
    "rigid": "memory:ShapeMemory",
    "elastic": "elastic.memory:ElasticMemory",
    "arcs": "arcs.network:ArcNetwork",
    "creep": "creep.region:RegionCreep",
}

# A small sample tells shapes that repeat from shapes that vary.
_LABELS_SAMPLED, _MEMBERS_SAMPLED = 12, 4


def estimator(method: str = "rigid", **settings: Any) -> Any:
    """A new estimator for a key of `METHODS`."""
    if method not in METHODS:
        raise ShapeRecallError(f"expected a method from {', '.join(METHODS)}, but got {method!r}")
    return resolve_name(f"shaperecall.{METHODS[method]}")().set_params(**settings)


def load_as(path: FilePath, method: str | None = None) -> Any:
    """Open a model, and refuse it if it is not of this method.

    Parameters
    ----------
    path : path
    method : str, optional
        A key of `METHODS`. By default any will do.

    Returns
    -------
    estimator
    """
    model = load(path)
    if method is not None and type(estimator(method)) is not type(model):
        raise ShapeRecallError(f"{path}: it holds a {type(model).__name__}, which is not the {method} method")
    return model


@contextmanager
def editing(
    path: FilePath, *, method: str | None = None, existing: Literal["add", "replace", "refuse"] = "add"
) -> Iterator[Any]:
    """Open or start a model file, and save the model when the block ends without an error.

    The file is locked meanwhile, so programs that change one model at once take turns, and lose nothing.

    Parameters
    ----------
    path : path
    method : str, optional
        A key of `METHODS`. By default that of the file, or "rigid" for a new one.
    existing : {"add", "replace", "refuse"}
        What to do if the model exists. Any other kind of file is always refused.

    Yields
    ------
    estimator
    """
    path = claim(path, "model")
    with locked(path):
        if existing == "replace" or not path.exists() or path.stat().st_size == 0:
            model = estimator(method or "rigid")
        elif existing == "add":
            model = load_as(path, method)
        else:
            raise ShapeRecallError(f"{path}: this model exists; give --add to add to it, or --replace to start again")
        yield model
        model.save(path)


def teach(model: Any, pictures: Labelled, *, polarity: str = "auto") -> Any:
    """Teach a new model, or add to a taught one, and return it."""
    options: dict[str, Any] = {"polarity": polarity}
    if any(mask is not None for mask in pictures.ignore):
        if not isinstance(model, ShapeMemory):
            raise ShapeRecallError(f"{type(model).__name__} takes no don't-care masks; only a ShapeMemory does")
        options["ignore"] = pictures.ignore
    return (model.partial_fit if hasattr(model, "classes_") else model.fit)(pictures.images, pictures.labels, **options)


def members_differ(pictures: Labelled, *, polarity: str = "auto") -> bool:
    """Whether most pictures are not recognised from another picture of their label.

    Then the shapes vary, as handwriting does, and `ElasticMemory` suits them better than `ShapeMemory`.
    """
    members = defaultdict(list)
    for index, label in enumerate(pictures.labels):
        members[label].append(index)
    groups = list(islice((group for group in members.values() if len(group) > 1), _LABELS_SAMPLED))
    if not groups:
        return False
    memory = teach(estimator(mirror=True), pictures.take(group[0] for group in groups), polarity=polarity)
    others = pictures.take(index for group in groups for index in group[1 : 1 + _MEMBERS_SAMPLED])
    matches = (memory.recognize(image, polarity=polarity) for image in others.images)
    right = sum(match is not None and match.label == label for match, label in zip(matches, others.labels, strict=True))
    return 2 * right < len(others.labels)
