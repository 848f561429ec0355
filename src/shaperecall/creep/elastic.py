"""Where `ElasticMemory` used to be."""

from shaperecall.elastic.memory import ElasticMemory

__all__ = ["ElasticMemory"]
