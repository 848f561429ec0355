"""Turn picture files into arrays with Pillow, as a viewer shows them."""

import os
import stat
import threading
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from shaperecall.errors import PictureError
from shaperecall.pictures.pixels import MAX_PIXELS, bands, check_size

MAX_PAGES = 1000

_ONE_PAGE_FORMATS = {"MPO", "PSD"}  # their further frames are previews and layers
_VECTOR_FORMATS = {"EPS", "WMF"}  # Pillow would hand these to another program
_DEEP_MODES = {"I", "F", "I;16", "I;16L", "I;16B", "I;16N"}  # which Pillow's conversions clip at 255
_PREVIEW_OR_MASK = 0b101  # bits of a TIFF frame's NewSubfileType

_UNREADABLE_TIFF = (
    "this TIFF is damaged, or its samples are of a kind that Pillow cannot read "
    "(such as many bands, float colour, or 10 to 14 bits); save it with 8 or 16 bits a sample"
)

# What a file that Pillow does not know may be, by a mark near its start.
_CAUSES = {
    (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"): _UNREADABLE_TIFF,
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF8"): "the file is truncated or damaged",
    (b"%PDF",): "a PDF is not a picture of pixels; export its pages as PNG or TIFF",
    (b"<svg",): "an SVG is not a picture of pixels; export it as PNG",
    (b"ftyphei", b"ftypmif1"): "Pillow cannot read HEIC; export it as JPEG or PNG",
}

# EXIF orientation: whether to swap the axes, and then the step along y and along x.
_ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}

_FILTER_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):  # or a child could inherit the lock from a thread that it does not have
    os.register_at_fork(
        before=_FILTER_LOCK.acquire, after_in_parent=_FILTER_LOCK.release, after_in_child=_FILTER_LOCK.release
    )


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide Pillow's warnings on size and metadata. All threads share the filters, so only headers are read in here."""
    with _FILTER_LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")
        yield


@contextmanager
def _explained() -> Iterator[None]:
    """Pillow's decoders raise almost any kind of exception on a damaged file."""
    try:
        yield
    except (PictureError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        limit = min(MAX_PIXELS, 2 * int(Image.MAX_IMAGE_PIXELS or MAX_PIXELS))
        raise PictureError(f"it is past the limit of {limit:,} pixels; crop or reduce it") from error
    except Exception as error:
        if str(error) == "unknown pixel mode":
            raise PictureError(_UNREADABLE_TIFF) from error
        cause = getattr(error, "strerror", None) or f"the file is truncated or damaged ({error})"
        raise PictureError(cause) from error


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """A picture file with its header read. Its format is told from its content, not its name."""
    with _explained():
        if not stat.S_ISREG(path.stat().st_mode):
            raise PictureError(
                "expected a picture file, but this is a " + ("folder" if path.is_dir() else "device or pipe")
            )
        file = path.open("rb")
    with file:
        with _explained(), _quietly():
            try:
                image = Image.open(file)
            except UnidentifiedImageError:
                file.seek(0)
                raise PictureError(_cause(file.read(512))) from None
        with closing(image):
            if image.format in _VECTOR_FORMATS:
                raise PictureError(f"{image.format} is not a picture of pixels; export it as PNG")
            yield image


def _cause(start: bytes) -> str:
    if not start:
        return "the file is empty"
    known = (cause for marks, cause in _CAUSES.items() if any(mark in start for mark in marks))
    return next(known, "not a picture in a known format, such as PNG, JPEG, TIFF, BMP, GIF or WebP")


def page_frames(image: Image.Image, wanted: int | None = None) -> list[int]:
    """The frames of an opened file that are pages, and not previews of one. The search may end at ``wanted`` pages."""
    if image.format in _ONE_PAGE_FORMATS:
        return [image.tell()]
    with _explained(), _quietly():
        if image.format != "TIFF":
            total = getattr(image, "n_frames", 1)
            _check_pages(total)
            return list(range(total))
        # Pillow only warns of a directory that is cut short, and would then drop pages or decode rubbish.
        warnings.filterwarnings("error", "Corrupt EXIF|Truncated File Read", module=r"PIL\.")
        frames = list(islice(_tiff_pages(image), wanted))
        image.seek(0)  # or Pillow would take an unreadable last page as already set up
        return frames or [0]


def _tiff_pages(image: Image.Image) -> Iterator[int]:
    for frame in count():
        try:
            with suppress(SyntaxError):  # a page of an unreadable kind is still a page, and does not spoil the rest
                image.seek(frame)
        except EOFError:
            return
        _check_pages(frame + 1)
        if not image.getexif().get(ExifTags.Base.NewSubfileType, 0) & _PREVIEW_OR_MASK:
            yield frame


def _check_pages(total: int) -> None:
    if total > MAX_PAGES:
        raise PictureError(f"it is past the limit of {MAX_PAGES:,} pages; split the file")


def decoded(image: Image.Image, frame: int | None = None) -> NDArray[Any]:
    """The upright pixels of one frame, by default the current one: grey or RGB, with alpha last if it has any."""
    with _explained():
        with _quietly():
            if frame is not None:
                image.seek(frame)
            check_size(image.height, image.width)
            if image.format == "TIFF" and isinstance(image, ImageFile.ImageFile):
                image.load_prepare()  # where a TIFF warns of its size once more
        image.load()
        pixels = _copied(image)
        with _quietly():
            tags = image.getexif()
            swap, step_y, step_x = _ORIENTATIONS.get(tags.get(ExifTags.Base.Orientation, 1), (False, 1, 1))
            zero_is_white = image.format == "TIFF" and tags.get(ExifTags.Base.PhotometricInterpretation) == 0
    if zero_is_white and image.mode in _DEEP_MODES:  # Pillow inverts only those of up to 8 bits
        np.subtract(pixels.max(), pixels, out=pixels)
    return (pixels.swapaxes(0, 1) if swap else pixels)[::step_y, ::step_x]


def _copied(image: Image.Image) -> NDArray[Any]:
    """Band by band, as converting a whole picture would hold three more copies of it."""
    pixels = None
    for rows in bands(image.height, image.width):
        band = _converted(image.crop((0, rows.start, image.width, rows.stop)))
        if pixels is None:
            pixels = np.empty((image.height, *band.shape[1:]), band.dtype.newbyteorder("="))
        pixels[rows] = band
    assert pixels is not None
    return pixels


def _converted(image: Image.Image) -> NDArray[Any]:
    if image.mode in _DEEP_MODES:
        levels = np.asarray(image)
        clear = image.info.get("transparency")
        return levels if clear is None else np.dstack([levels, levels != clear])
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if image.has_transparency_data:
        mode += "A"
    return np.asarray(image if image.mode == mode else image.convert(mode))
