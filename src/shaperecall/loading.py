"""Open a model file as the estimator that wrote it."""

import os
from typing import Any

import shaperecall
from shaperecall import store
from shaperecall.errors import ModelError

# Only these can be named by a file, and only the one that is named is imported.
ESTIMATORS = ("ArcNetwork", "ElasticMemory", "RegionCreep", "ShapeMemory")


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file that ``save`` wrote. Nothing in the file is run.

    Parameters
    ----------
    path : path
        A model file of this release or an earlier one.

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
    if stored.estimator not in ESTIMATORS:
        raise ModelError(
            f"{stored.path}: it holds a {stored.estimator!r}, and this release knows {', '.join(ESTIMATORS)}; "
            "upgrade shaperecall"
        )
    return getattr(shaperecall, stored.estimator)._from_stored(stored)
