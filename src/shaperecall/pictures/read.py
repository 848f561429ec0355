"""Accept a picture in any form that a user has it: a path, a Pillow image or an array."""

import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shaperecall.errors import PictureError
from shaperecall.pictures.decode import RasterFile, decoded
from shaperecall.pictures.frame import PageFrame
from shaperecall.pictures.paged import PagedFile
from shaperecall.pictures.pixels import standard
from shaperecall.pictures.resolution import check_dpi

FilePath: TypeAlias = str | os.PathLike[str]
Picture: TypeAlias = FilePath | Image.Image | NDArray[Any]

# Viewers allow a kilobyte of text before a PDF's mark. A picture that only mentions one has zero bytes before it.
_PDF_START = re.compile(rb"[^\0]*%PDF-")
_START_BYTES = 1024


def read(image: Picture, index: int | None = None, *, dpi: float | None = None) -> NDArray[Any]:
    """The pixels of one picture, as a viewer shows them.

    Parameters
    ----------
    image : path, Pillow image or array
        An array has the shape (height, width), or (height, width, channels) for grey and alpha, RGB or RGBA.
    index : int, optional
        The picture's place in a list, for error messages.
    dpi : float, optional
        The resolution for a PDF, in pixels an inch; see `pages`. Other pictures keep their own pixels.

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
    return read_with_pixel_size(image, index, dpi=dpi)[0]


def read_with_pixel_size(
    image: Picture, index: int | None = None, *, dpi: float | None = None
) -> tuple[NDArray[Any], float | None]:
    """As `read`, and with the size of a pixel on paper.

    Parameters
    ----------
    image, index, dpi
        As for `read`.

    Returns
    -------
    pixels : ndarray
    pixel_size : float or None
        Millimetres a pixel, for a PDF.
    """
    with _naming(name_of(image, index)):
        check_dpi(dpi)
        if isinstance(image, Image.Image):
            return standard(decoded(image), may_be_mask=False), None
        if not isinstance(image, str | os.PathLike):
            return standard(_as_array(image), may_be_mask=True), None
        with _opened(image) as file:
            if len(file) > 1:
                raise PictureError(f"expected one picture, but it has {len(file)} pages; use shaperecall.pages(path)")
            pixels, frame = file.pixels(0, dpi), file.frame(0, dpi)
        return standard(pixels, may_be_mask=False), frame.pixel_size if frame else None


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except PictureError as error:
        raise PictureError(f"{name}: {error}") from error.__cause__
    except MemoryError:
        raise PictureError(f"{name}: there is not enough memory to read it") from None


def _as_array(image: object) -> NDArray[Any]:
    problem = f"expected a path, a Pillow image or an array of numbers, but got {type(image).__name__}"
    try:
        array = np.asarray(image)
    except (TypeError, ValueError) as error:
        raise PictureError(problem) from error
    if array.dtype.kind not in "buif" and not isinstance(image, np.ndarray):
        raise PictureError(problem)
    return array


def name_of(image: object, index: int | None = None) -> str:
    """What to call a picture in a message: its file if it has one, or else its place in a list."""
    path = image if isinstance(image, str | os.PathLike) else getattr(image, "filename", None)
    if path:
        return os.fsdecode(path)
    return "the picture" if index is None else f"picture {index}"


def open_file(path: FilePath, kind: str = "picture") -> BinaryIO:
    """Open a plain file for reading. A pipe, on which a read could wait for ever, is refused like a folder."""
    if not isinstance(path, str | os.PathLike):
        raise PictureError(f"expected the path of a {kind} file, but got {type(path).__name__}")
    try:
        mode = Path(path).stat().st_mode
        if stat.S_ISREG(mode):
            return Path(path).open("rb")
    except (OSError, ValueError) as error:
        raise PictureError(getattr(error, "strerror", None) or str(error)) from error
    raise PictureError(f"expected a {kind} file, but this is a {'folder' if stat.S_ISDIR(mode) else 'device or pipe'}")


@contextmanager
def _opened(path: FilePath) -> Iterator[PagedFile]:
    with open_file(path) as file:
        if is_pdf(path):
            from shaperecall.pictures.pdf import PdfFile  # slow to import

            paged: PagedFile = PdfFile(file)
        else:
            paged = RasterFile(file)
        with closing(paged):
            yield paged


def is_pdf(path: object) -> bool:
    """Whether this is the path of a PDF, by the file's content. What cannot be opened is none."""
    try:
        with open_file(cast(FilePath, path)) as file:
            return bool(_PDF_START.match(file.read(_START_BYTES)))
    except (PictureError, OSError):
        return False


class Pages:
    """The pages of a file that `open_pages` opened, counted from 0. ``len`` gives their number.

    One thread may use it at a time.

    Attributes
    ----------
    sequential : bool
        Whether each page is decoded from those before it, as in a GIF. Such pages are quick to read only in order.
    """

    def __init__(self, file: PagedFile, name: str) -> None:
        self._file, self._name = file, name
        self.sequential = file.sequential

    def __len__(self) -> int:
        with _naming(self._name):
            return len(self._file)

    def read(self, n: int, dpi: float | None = None) -> NDArray[Any]:
        """The pixels of a page.

        Parameters
        ----------
        n : int
            The page, counted from 0.
        dpi : float, optional
            The resolution for a PDF, in pixels an inch; see `pages`.

        Returns
        -------
        ndarray
            As `read` gives it.
        """
        with _naming(self._name):
            check_dpi(dpi)
            return standard(self._file.pixels(n, dpi), may_be_mask=False)

    def frame(self, n: int, dpi: float | None = None) -> PageFrame | None:
        """Where a page's pixels lie in a PDF's own units. Nothing is rendered.

        Parameters
        ----------
        n : int
            The page, counted from 0.
        dpi : float, optional
            The resolution for a PDF, in pixels an inch; see `pages`.

        Returns
        -------
        PageFrame or None
            None unless the file is a PDF.
        """
        with _naming(self._name):
            check_dpi(dpi)
            return self._file.frame(n, dpi)


@contextmanager
def open_pages(path: FilePath) -> Iterator[Pages]:
    """Keep a file open, to read several of its pages.

    Parameters
    ----------
    path : path
        A picture file or a PDF.

    Yields
    ------
    Pages
    """
    with ExitStack() as stack:
        with _naming(name_of(path)):
            file = stack.enter_context(_opened(path))
        yield Pages(file, name_of(path))


def pages(path: FilePath, *, dpi: float | None = None) -> Iterator[NDArray[Any]]:
    """Yield each page of a PDF, a multi-page TIFF or any other picture file. One is held in memory at a time.

    Parameters
    ----------
    path : path
        The file. An ordinary picture has one page.
    dpi : float, optional
        The resolution for a PDF, in pixels an inch. By default it is 300, or less for a large sheet or a coarser
        scan. ``ShapeMemory.dpi_`` is the one that suits the symbols taught from a PDF.

    Yields
    ------
    ndarray
        Grey (height, width) or RGB (height, width, 3), as a viewer shows the page, but without a PDF's annotations.

    Raises
    ------
    PictureError
        If the file or a page is damaged, protected by a password, or past a limit.

    Examples
    --------
    >>> from PIL import Image
    >>> Image.new("L", (200, 100), "white").save("scan.pdf", resolution=100)
    >>> [page.shape for page in pages("scan.pdf", dpi=300)]
    [(300, 600)]
    """
    with _naming(name_of(path)), _opened(path) as file:
        check_dpi(dpi)
        for n in range(len(file)):
            with _naming(f"page {n + 1} of {len(file)}"):
                yield standard(file.pixels(n, dpi), may_be_mask=False)


def page_count(path: FilePath) -> int:
    """How many pages a file has, without decoding them.

    Parameters
    ----------
    path : path
        A picture file or a PDF.

    Returns
    -------
    int
    """
    with open_pages(path) as file:
        return len(file)


def page_frame(path: FilePath, n: int = 0, *, dpi: float | None = None) -> PageFrame | None:
    """Where a page's pixels lie in a PDF's own units. Nothing is rendered.

    Parameters
    ----------
    path : path
    n : int
        The page, counted from 0.
    dpi : float, optional
        The resolution for a PDF, in pixels an inch; see `pages`.

    Returns
    -------
    PageFrame or None
        None unless the file is a PDF.
    """
    with open_pages(path) as file:
        return file.frame(n, dpi)


def read_page(path: FilePath, n: int, *, dpi: float | None = None) -> NDArray[Any]:
    """The pixels of one page of a file. For many pages, `pages` and `open_pages` are quicker.

    Parameters
    ----------
    path : path
    n : int
        The page, counted from 0.
    dpi : float, optional
        The resolution for a PDF, in pixels an inch; see `pages`.

    Returns
    -------
    ndarray
        As `read` gives it.
    """
    with _naming(name_of(path)):
        check_dpi(dpi)
        with _opened(path) as file:
            pixels = file.pixels(n, dpi)
        return standard(pixels, may_be_mask=False)  # the decoder's copy is freed before another is made


def picture_list(images: Iterable[Picture]) -> Sequence[Picture]:
    """Check that ``fit`` or ``predict`` got a sequence of pictures, and not a single one. None is read yet.

    Parameters
    ----------
    images : iterable of pictures

    Returns
    -------
    sequence
        The same pictures, at least one.
    """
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
