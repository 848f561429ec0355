"""The estimators by the names of their methods, new or from a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import shaperecall
from shaperecall.atomic import locked
from shaperecall.batch.outputs import claim
from shaperecall.batch.question import Question
from shaperecall.errors import ModelError, ShapeRecallError
from shaperecall.loading import load
from shaperecall.memory import ShapeMemory
from shaperecall.pictures.read import FilePath

METHODS = {"rigid": "ShapeMemory", "elastic": "ElasticMemory", "arcs": "ArcNetwork", "creep": "RegionCreep"}


def estimator(method: str = "rigid", **settings: Any) -> Any:
    """A new estimator.

    Parameters
    ----------
    method : {"rigid", "elastic", "arcs", "creep"}
        For a `ShapeMemory`, `ElasticMemory`, `ArcNetwork` or `RegionCreep`.
    **settings
        Its parameters.

    Returns
    -------
    estimator
    """
    if method not in METHODS:
        raise ShapeRecallError(f"expected a method from {', '.join(METHODS)}, but got {method!r}")
    return getattr(shaperecall, METHODS[method])().set_params(**settings)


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
    path: FilePath, *, method: str | None = None, existing: Literal["add", "require", "replace", "refuse"] = "add"
) -> Iterator[Any]:
    """Open or start a model file, and save the model when the block ends without an error.

    The file is locked meanwhile, so programs that change one model at once take turns, and lose nothing.

    Parameters
    ----------
    path : path
    method : str, optional
        A key of `METHODS`. By default that of the file, or "rigid" for a new one.
    existing : {"add", "require", "replace", "refuse"}
        What to do if the model exists; "require" adds to it, and starts no new one. Any other file is always refused.

    Yields
    ------
    estimator
    """
    if existing == "require" and not Path(path).is_file():
        raise ModelError(f"{path}: there is no such model; `learn` makes one")
    path = claim(path, "model")
    with locked(path):
        if existing == "replace" or not path.exists() or path.stat().st_size == 0:
            model = estimator(method or "rigid")
        elif existing != "refuse":
            model = load_as(path, method)
        else:
            raise ShapeRecallError(f"{path}: this model exists; give --add to add to it, or --replace to start again")
        yield model
        Question("recognize", model).warm_up()  # a model that could not answer must not replace one that can
        model.save(path)


def dpi_of(model: Any) -> float | None:
    """The resolution at which a model was taught from a PDF. Further lessons and searches use the same.

    Parameters
    ----------
    model : estimator

    Returns
    -------
    float or None
        Pixels an inch; None if no PDF taught it.
    """
    return model.dpi_ if isinstance(model, ShapeMemory) and model.__sklearn_is_fitted__() else None
