"""Teach any of the estimators from labelled pictures, and say when another one would suit them better."""

from collections import defaultdict
from itertools import islice
from pkgutil import resolve_name
from typing import Any

from shaperecall.batch.job import measures_pose
from shaperecall.batch.labelled import Labelled
from shaperecall.errors import ShapeRecallError

METHODS = {
    "rigid": "rigid.memory:ShapeMemory",
    "elastic": "creep.elastic:ElasticMemory",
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


def teach(model: Any, pictures: Labelled, *, polarity: str = "auto") -> Any:
    """Teach a new model, or add to a taught one, and return it."""
    options: dict[str, Any] = {"polarity": polarity}
    if any(mask is not None for mask in pictures.ignore):
        if not measures_pose(model):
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
