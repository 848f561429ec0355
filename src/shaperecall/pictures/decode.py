"""Turn picture files into arrays with Pillow, as a viewer shows them."""

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from itertools import count, islice
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, ImageOps, TiffImagePlugin, UnidentifiedImageError

from shaperecall.errors import PictureError
from shaperecall.pictures.paged import PagedFile, check_pages, fork_safe_lock
from shaperecall.pictures.pixels import MAX_PIXELS, bands, check_size

# Only formats of plain pixels. Pillow hands some others, or what they wrap, to programs such as Ghostscript.
_FORMATS = (
    *("PNG", "JPEG", "TIFF", "BMP", "GIF", "PPM", "WEBP", "AVIF", "JPEG2000", "PSD"),
    *("DCX", "DDS", "FITS", "ICO", "PCX", "QOI", "SGI", "SUN", "XBM", "XPM", "TGA"),
)
_ONE_PAGE_FORMATS = {"MPO", "PSD"}  # their further frames are previews and layers
_ANIMATIONS = {"AVIF", "GIF", "PNG", "WEBP"}
_DEEP_MODES = {"I", "F", "I;16", "I;16L", "I;16B", "I;16N"}  # which Pillow's conversions clip at 255
_PREVIEW_OR_MASK = 0b101  # bits of a TIFF frame's NewSubfileType
_UNSIGNED, _SIGNED = 1, 2  # values of a TIFF frame's SampleFormat
_PLANES = 2  # the value of its PlanarConfiguration if each channel is stored apart
_DEEP_COLOUR = re.compile(r"(RGB[AX]?;16)([BLN])")  # Pillow's names for 16-bit colour, with the order of its bytes
_OTHER_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}

_UNREADABLE_TIFF = (
    "this TIFF is damaged, or its samples are of a kind that Pillow cannot read "
    "(such as many bands, float colour, or 10 to 14 bits); save it with 8 or 16 bits a sample"
)

# What a file that Pillow does not know may be, by a mark near its start.
_CAUSES = {
    (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"): _UNREADABLE_TIFF,
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF8"): "the file is truncated or damaged",
    (b"<svg",): "an SVG can be taught, but is not a picture of pixels; export it as PNG",
    (b"SECTION", b"AutoCAD Binary DXF"): "a DXF can be taught, but is not a picture of pixels; export it as PDF",
    (b"%!PS", b"\xc5\xd0\xd3\xc6"): "EPS is not a picture of pixels; export it as PDF or PNG",
    (b"ftyphei", b"ftypmif1"): "Pillow cannot read HEIC; export it as JPEG or PNG",
}

_FILTER_LOCK = fork_safe_lock()


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide Pillow's warnings on size and metadata. All threads share the filters, so others wait meanwhile."""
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


class RasterFile(PagedFile):
    """An open file of pixels. Its format is told from its content, not its name."""

    def __init__(self, file: BinaryIO) -> None:
        with _explained(), _quietly():
            try:
                self._image = Image.open(file, formats=_FORMATS)
            except UnidentifiedImageError:
                file.seek(0)
                raise PictureError(_cause(file.read(512))) from None
        self.sequential = self._image.format in _ANIMATIONS
        self._file = file
        self._frames: list[int] = []
        self._deep_frame: int | None = None  # the last one that had 16-bit colour

    def __len__(self) -> int:
        self._frames = self._frames or _page_frames(self._image)
        return len(self._frames)

    def close(self) -> None:
        self._image.close()

    def frame(self, n: int, dpi: float | None) -> None:
        return None

    def pixels(self, n: int, dpi: float | None) -> NDArray[Any]:
        # Pages are counted only as far as needed, so that damage further on does not spoil this one.
        frames = self._frames or _page_frames(self._image, max(n, 0) + 1)
        if not 0 <= n < len(frames):
            self.check_page(n)
        with _explained(), _quietly():
            self._image.seek(frames[n])
            if tiles := _low_byte_tiles(self._image):
                self._low_bytes.seek(frames[n])
                self._low_bytes.tile, self._deep_frame = tiles, frames[n]
        pixels = decoded(self._image)
        if frames[n] == self._deep_frame:
            pixels = np.left_shift(pixels, 8, dtype=np.uint16)
            pixels |= decoded(self._low_bytes)
        return pixels

    @cached_property
    def _low_bytes(self) -> ImageFile.ImageFile:
        return Image.open(self._file, formats=_FORMATS)


def _low_byte_tiles(image: ImageFile.ImageFile) -> list[Any]:
    """How to decode the low bytes of a frame of 16-bit colour that is not yet loaded. Any other has no such tiles.

    Pillow keeps only the high bytes, which hold next to nothing of a camera's 10 or 12 bits. Told that the bytes come
    in the other order, it keeps the low ones.
    """
    tiles = []
    for tile in image.tile:
        layout, *rest = tile.args if isinstance(tile.args, tuple) and tile.args else [tile.args]
        if deep := _DEEP_COLOUR.fullmatch(str(layout)):
            tiles.append(tile._replace(args=(deep[1] + _OTHER_ORDER[deep[2]], *rest)))
    return tiles


def _cause(start: bytes) -> str:
    if not start:
        return "the file is empty"
    known = (cause for marks, cause in _CAUSES.items() if any(mark in start for mark in marks))
    return next(known, "not a picture in a known format, such as PNG, JPEG, TIFF, BMP, GIF or WebP")


def _page_frames(image: Image.Image, wanted: int | None = None) -> list[int]:
    """The frames of an opened file that are pages, and not previews of one. The search may end at ``wanted`` pages."""
    if image.format in _ONE_PAGE_FORMATS:
        return [image.tell()]
    with _explained(), _quietly():
        if image.format != "TIFF":
            total = getattr(image, "n_frames", 1)
            check_pages(total)
            return list(range(total))
        # Pillow only warns of a directory that is cut short, and would then drop pages or decode rubbish.
        warnings.filterwarnings("error", "Corrupt EXIF|Truncated File Read", module=r"PIL\.")
        frames = list(islice(_tiff_pages(image), wanted))
        image.seek(0)  # or Pillow would take an unreadable last page as already set up
    if not frames:
        raise PictureError("only a thumbnail can be read from this file; if it is a camera's raw file, export a TIFF")
    return frames


def _tiff_pages(image: Image.Image) -> Iterator[int]:
    for frame in count():
        try:
            with suppress(SyntaxError):  # a page of an unreadable kind is still a page, and does not spoil the rest
                image.seek(frame)
        except EOFError:
            return
        check_pages(frame + 1)
        if not image.getexif().get(ExifTags.Base.NewSubfileType, 0) & _PREVIEW_OR_MASK:
            yield frame


def decoded(image: Image.Image) -> NDArray[Any]:
    """The upright pixels of the current frame: grey or RGB, with alpha last if it has any."""
    with _explained():
        check_size(image.height, image.width)
        if isinstance(image, TiffImagePlugin.TiffImageFile):
            return _tiff_pixels(image)
        image.load()
        return _copied(_upright(image))


def _upright(image: Image.Image) -> Image.Image:
    with _quietly():
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    if orientation == 1:
        return image
    # Pillow rewrites the metadata of what it turns, and fails on the odd tags of many cameras. So it gets none.
    bare = image.copy()
    bare.info = {key: value for key, value in image.info.items() if key == "transparency"}
    bare.getexif()[ExifTags.Base.Orientation] = orientation
    ImageOps.exif_transpose(bare, in_place=True)
    return bare


def _tiff_pixels(image: TiffImagePlugin.TiffImageFile) -> NDArray[Any]:
    """Pillow turns a TIFF upright by itself, but heeds neither the sign of all samples nor which end is white."""
    tags = image.tag_v2
    is_planar = tags.get(ExifTags.Base.PlanarConfiguration) == _PLANES and len(image.getbands()) > 1
    if is_planar and not image.use_load_libtiff and tags[ExifTags.Base.BitsPerSample][0] > 8:  # read as if of 8 bits
        raise PictureError("Pillow cannot read 16-bit colour that is stored plane by plane; save it interleaved")
    is_vast = image.width * image.height > (Image.MAX_IMAGE_PIXELS or MAX_PIXELS)  # then loading warns once more
    # Given a name, Pillow maps the file to memory, and mixes up the sides of a picture that is to be turned.
    name, image.filename = image.filename, ""
    try:
        with _quietly() if is_vast else nullcontext():
            image.load()
    finally:
        image.filename = name
    pixels = _copied(image)
    sign = tags.get(ExifTags.Base.SampleFormat, (_UNSIGNED,))[0]
    if (image.mode, sign) == ("I", _UNSIGNED):
        pixels = pixels.view(np.uint32)
    elif (image.mode, sign) == ("L", _SIGNED):
        pixels = pixels.view(np.int8)
    if image.mode in _DEEP_MODES and tags.get(ExifTags.Base.PhotometricInterpretation) == 0:
        np.subtract(pixels.max(), pixels, out=pixels)
    return pixels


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
