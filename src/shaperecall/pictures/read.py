"""Accept a picture in any form that a user has it: a path, a Pillow image or an array."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shaperecall.errors import PictureError
from shaperecall.pictures.decode import decoded, opened, page_frames
from shaperecall.pictures.pixels import standard

FilePath: TypeAlias = str | os.PathLike[str]
Picture: TypeAlias = FilePath | Image.Image | NDArray[Any]


def read(image: Picture, index: int | None = None) -> NDArray[Any]:
    """The pixels of one picture, as a viewer shows them.

    Parameters
    ----------
    image : path, Pillow image or array
        An array has the shape (height, width), or (height, width, channels) for grey and alpha, RGB or RGBA.
    index : int, optional
        The picture's place in a list, for error messages.

    Returns
    -------
    ndarray
        Boolean if the input is a mask: an array of one channel that holds only 0 and 1. Otherwise grey
        (height, width) or RGB (height, width, 3), as uint8, uint16, or float32 from 0 to 1. It is C-contiguous, and
        may be the input itself, so it must not be written to.

    Raises
    ------
    PictureError
        If it cannot be read, is past a limit or has several pages.
    """
    try:
        if isinstance(image, np.ndarray):
            return standard(np.asarray(image), may_be_mask=True)
        if isinstance(image, Image.Image):
            return standard(decoded(image), may_be_mask=False)
        if isinstance(image, str | os.PathLike):
            return standard(_only_page(Path(image)), may_be_mask=False)
        return standard(_as_array(image), may_be_mask=True)
    except (PictureError, MemoryError) as error:
        raise _named(error, name_of(image, index)) from error.__cause__


def _named(error: PictureError | MemoryError, name: str) -> PictureError:
    return PictureError(
        f"{name}: {'there is not enough memory to read it' if isinstance(error, MemoryError) else error}"
    )


def _only_page(path: Path) -> NDArray[Any]:
    with opened(path) as file:
        frames = page_frames(file)
        if len(frames) > 1:
            raise PictureError(f"expected one picture, but it has {len(frames)} pages; use shaperecall.pages(path)")
        return decoded(file, frames[0])


def _as_array(image: object) -> NDArray[Any]:
    problem = f"expected a path, a Pillow image or an array of numbers, but got {type(image).__name__}"
    try:
        array = np.asarray(image)
    except (TypeError, ValueError) as error:
        raise PictureError(problem) from error
    if array.dtype.kind not in "buif":
        raise PictureError(problem)
    return array


def name_of(image: object, index: int | None = None) -> str:
    """What to call a picture in a message: its file if it has one, or else its place in a list."""
    path = image if isinstance(image, str | os.PathLike) else getattr(image, "filename", None)
    if path:
        return os.fsdecode(path)
    return "the picture" if index is None else f"picture {index}"


@contextmanager
def _file(path: FilePath) -> Iterator[Image.Image]:
    if not isinstance(path, str | os.PathLike):
        raise PictureError(f"expected the path of a picture file, but got {type(path).__name__}")
    try:
        with opened(Path(path)) as file:
            yield file
    except (PictureError, MemoryError) as error:
        raise _named(error, name_of(path)) from error.__cause__


def pages(path: FilePath) -> Iterator[NDArray[Any]]:
    """Yield each page of a file, such as a multi-page TIFF, as an array that any call accepts.

    One page is held in memory at a time. An ordinary picture has one page.
    """
    with _file(path) as file:
        frames = page_frames(file)
        for n, frame in enumerate(frames):
            try:
                yield standard(decoded(file, frame), may_be_mask=False)
            except PictureError as error:
                raise _named(error, f"page {n + 1} of {len(frames)}") from error.__cause__


def page_count(path: FilePath) -> int:
    """How many pages a file has, without decoding them."""
    with _file(path) as file:
        return len(page_frames(file))


def read_page(path: FilePath, n: int) -> NDArray[Any]:
    """Page ``n`` of a file, counted from 0."""
    with _file(path) as file:
        frames = page_frames(file, wanted=n + 1 if n >= 0 else None)
        if not 0 <= n < len(frames):
            raise PictureError(f"expected a page from 0 to {len(frames) - 1}, but got {n}")
        pixels = decoded(file, frames[n])
        file.close()  # frees Pillow's copy before another is made
        return standard(pixels, may_be_mask=False)


def picture_list(images: Iterable[Picture]) -> Sequence[Picture]:
    """Check that ``fit`` or ``predict`` got a sequence of pictures, and not a single one. None is read yet."""
    if isinstance(images, str | os.PathLike | Image.Image):
        raise PictureError(f"{name_of(images)}: expected a list of pictures, but got one; write [picture]")
    if isinstance(images, Mapping | Set | bytes) or not np.iterable(images):
        raise PictureError(f"expected a list of pictures, but got {type(images).__name__}")
    if isinstance(images, np.ndarray) and images.dtype.kind in "buif":
        one_in_colour = images.ndim == 3 and images.shape[2] in (3, 4) and min(images.shape[:2]) > 8
        if images.ndim < 3 or one_in_colour:
            raise PictureError(
                f"expected a list of pictures, but got an array of shape {images.shape}; "
                "write [picture] for one picture, or reshape flat rows to (count, height, width)"
            )
        listed = cast(Sequence[Picture], images)
    else:
        listed = list(images)
    if len(listed) == 0:
        raise PictureError("expected at least one picture, but the list is empty")
    return listed
