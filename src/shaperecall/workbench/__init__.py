"""A local page on which to teach with the mouse, review what is found, inspect and export."""

from shaperecall.workbench.server import running, serve

__all__ = ["running", "serve"]
