"""Open a model file as the estimator that wrote it."""

import os
from importlib import import_module
from typing import Any

from shaperecall import store
from shaperecall.errors import ModelError

# Only these can be named by a file, and only the one that is named is imported.
_HOMES = {
    "ArcNetwork": "arcs.network",
    "ElasticMemory": "creep.elastic",
    "RegionCreep": "creep.region",
    "ShapeMemory": "rigid.memory",
}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file that ``save`` wrote. Nothing in the file is run.

    Returns
    -------
    ShapeMemory, ElasticMemory, ArcNetwork or RegionCreep
        With the settings, labels and answers that it had when saved.

    Raises
    ------
    ModelError
        If the file is missing, truncated, altered, too large or from a newer release.
    """
    stored = store.read(path)
    if stored.estimator not in _HOMES:
        raise ModelError(
            f"{stored.path}: it holds a {stored.estimator!r}, and this release knows {', '.join(_HOMES)}; "
            "upgrade shaperecall"
        )
    estimator = getattr(import_module(f"shaperecall.{_HOMES[stored.estimator]}"), stored.estimator)
    return estimator._from_stored(stored)
