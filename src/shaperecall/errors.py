"""The errors that the package raises on bad input."""

from typing import TYPE_CHECKING


class ShapeRecallError(ValueError):
    """Bad input or settings. The message names the cause, and the file if there is one."""


class PictureError(ShapeRecallError):
    """A picture cannot be read, or holds nothing that can be taught."""


class ModelError(ShapeRecallError):
    """A model file cannot be read or written."""


if TYPE_CHECKING:

    class NotFittedError(ShapeRecallError, AttributeError): ...

else:

    def __getattr__(name: str) -> type[ShapeRecallError]:
        """Define `NotFittedError` on first use, as importing its base from scikit-learn takes a second."""
        if name != "NotFittedError":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from sklearn import exceptions

        class NotFittedError(ShapeRecallError, exceptions.NotFittedError):
            """The estimator has not been taught anything yet."""

            __qualname__ = name

        return globals().setdefault(name, NotFittedError)
