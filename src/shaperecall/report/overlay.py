"""Draw matches and repairs over the picture that they came from."""

from shaperecall.overlays.drawing import overlay

__all__ = ["overlay"]
