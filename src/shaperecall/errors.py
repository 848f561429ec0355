"""The errors that the package raises on bad input."""


class ShapeRecallError(ValueError):
    """Bad input or settings. The message names the cause, and the file if there is one."""


class PictureError(ShapeRecallError):
    """A picture cannot be read, or holds nothing that can be taught."""


class ModelError(ShapeRecallError):
    """A model file cannot be read or written."""


class NotFittedError(ShapeRecallError, AttributeError):
    """The estimator has not been taught anything yet."""
