"""Teach it a shape from one picture; it names, poses, finds and repairs that shape."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shaperecall.arcs.network import ArcNetwork
    from shaperecall.arcs.stages import ArcFeatures, PoseNormalizer
    from shaperecall.creep.elastic import ElasticMemory
    from shaperecall.creep.region import RegionCreep
    from shaperecall.errors import ModelError, NotFittedError, PictureError, ShapeRecallError
    from shaperecall.loading import load
    from shaperecall.pictures.read import pages
    from shaperecall.pose import Pose
    from shaperecall.results import Defect, Match, Repair
    from shaperecall.rigid.memory import ShapeMemory

__all__ = [
    "ArcFeatures",
    "ArcNetwork",
    "Defect",
    "ElasticMemory",
    "Match",
    "ModelError",
    "NotFittedError",
    "PictureError",
    "Pose",
    "PoseNormalizer",
    "RegionCreep",
    "Repair",
    "ShapeMemory",
    "ShapeRecallError",
    "load",
    "pages",
]

# Names are imported on first use, so that `shaperecall --help` does not wait for Numba.
_HOMES = {
    "ArcFeatures": "arcs.stages",
    "ArcNetwork": "arcs.network",
    "Defect": "results",
    "ElasticMemory": "creep.elastic",
    "Match": "results",
    "ModelError": "errors",
    "NotFittedError": "errors",
    "PictureError": "errors",
    "Pose": "pose",
    "PoseNormalizer": "arcs.stages",
    "RegionCreep": "creep.region",
    "Repair": "results",
    "ShapeMemory": "rigid.memory",
    "ShapeRecallError": "errors",
    "load": "loading",
    "pages": "pictures.read",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'shaperecall' has no attribute {name!r}")
    return getattr(import_module(f"shaperecall.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
