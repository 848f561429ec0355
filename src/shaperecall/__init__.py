"""Teach it a shape from one picture; it names, poses, finds and repairs that shape."""

import lazy_loader

# The public names are listed in __init__.pyi, and imported on first use, so that `shaperecall --help` is quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
