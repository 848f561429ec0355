"""Pictures with labels, from folders as people keep them."""

import logging
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shaperecall.batch.answers import Page
from shaperecall.batch.files import Sources, is_litter, picture_files, source_list, why_no_file
from shaperecall.batch.pages import PageNumbers, PageRange, Unit, pixels_in
from shaperecall.errors import PictureError
from shaperecall.pictures.frame import PageFrame
from shaperecall.pictures.read import FilePath, Picture, is_pdf, name_of, open_pages, read
from shaperecall.templates.cad import is_drawing, read_drawing

log = logging.getLogger(__name__)

Box: TypeAlias = tuple[int, int, int, int]
_MASK = ".ignore"  # gear.ignore.png is the don't-care mask of gear.png


@dataclass(frozen=True)
class Labelled:
    """Pictures to teach or to test on. The lists run in parallel, and the last three may be left out.

    Attributes
    ----------
    images : list
        Paths, so that a large folder is not held in memory; crops and pages are arrays.
    labels : list
    ignore : list
        Each picture's don't-care mask, or None.
    boxes : list
        The box (x0, y0, x1, y1) to teach in each, in pixels, or None for all of it.
    pixel_sizes : list
        Millimetres a pixel for a PDF's page, or None.
    """

    images: list[Any] = field(default_factory=list)
    labels: list[Any] = field(default_factory=list)
    ignore: list[NDArray[np.bool_] | None] = field(default_factory=list)
    boxes: list[Box | None] = field(default_factory=list)
    pixel_sizes: list[float | None] = field(default_factory=list)

    def __post_init__(self) -> None:
        for name in ("ignore", "boxes", "pixel_sizes"):
            object.__setattr__(self, name, list(getattr(self, name)) or [None] * len(self.images))

    def take(self, indices: Iterable[int]) -> "Labelled":
        """Some of the pictures.

        Parameters
        ----------
        indices : iterable of int

        Returns
        -------
        Labelled
        """
        kept = list(indices)
        return Labelled(*([column[n] for n in kept] for column in vars(self).values()))

    def cropped(self) -> "Labelled":
        """The same, with each picture and mask cut down to its box.

        Returns
        -------
        Labelled
        """
        images, masks = list(self.images), list(self.ignore)
        for n, box in enumerate(self.boxes):
            if box is not None:
                pixels, window, mask = read(images[n]), np.s_[box[1] : box[3], box[0] : box[2]], masks[n]
                images[n] = named(pixels[window].copy(), name_of(images[n], n))
                masks[n] = mask[window] if mask is not None and mask.shape == pixels.shape[:2] else mask
        return Labelled(images, self.labels, masks, [], self.pixel_sizes)


def labelled(
    sources: Sources,
    *,
    label: str | None = None,
    box: Sequence[float] | None = None,
    crop: Sequence[float] | None = None,
    unit: Unit = "px",
    ignore: FilePath | None = None,
    pages: PageNumbers = None,
    dpi: float | None = None,
    cad: Mapping[str, Any] | None = None,
) -> Labelled:
    """Collect pictures and their labels.

    In a folder, each subfolder is a label with its pictures inside. Any other picture is labelled with its own name,
    less the extension. ``NAME.ignore.png`` beside a picture is its don't-care mask, white where anything may be.

    Parameters
    ----------
    sources : path, or iterable of paths
        Files, folders and glob patterns. Every page of a file is a picture.
    label : str, optional
        One label for all of them.
    box : (x0, y0, x1, y1), optional
        The place to teach in each picture, from its top left, x1 and y1 excluded. The picture stays whole, as what
        lies around the box shows which ink belongs to the shape.
    crop : (x0, y0, x1, y1), optional
        The same, but the pictures are cut down to it.
    unit : {"px", "pt", "mm", "in"}
        Of the box. All but pixels are for a PDF, on its page as a viewer shows it.
    ignore : path, optional
        One don't-care mask for all of them, of the size of the picture or of the box.
    pages, dpi
        As in `run`. A box on a PDF of several pages needs ``pages``.
    cad : dict, optional
        For DXF and SVG files, the ``units``, ``layers`` and ``kind`` of `shaperecall.read_drawing`.

    Returns
    -------
    Labelled

    Raises
    ------
    PictureError
        If anything that could be a picture cannot be opened, a page or the box is outside it, or there is no picture.
    """
    if box is not None and crop is not None:
        raise PictureError("give a box or a crop, not both")
    place = _Place(crop if box is None else box, unit, pages, dpi)
    found: list[tuple[Any, ...]] = []
    homes = set()
    for source in source_list(sources):
        for path, subfolder in _files(source):
            name = unicodedata.normalize("NFC", (subfolder or path.stem) if label is None else label)
            if label is None and subfolder is None:
                homes.add(path.parent)
            mask = _mask(ignore or _mask_beside(path))
            if is_drawing(path) and place.box is None:
                found.append((read_drawing(path, **(cad or {})), name, mask, None, None))
            else:
                found += [(image, name, mask, *where) for image, *where in place.pictures(path)]
    if not found:
        raise PictureError("expected at least one picture that is not a don't-care mask, but got none")
    if len(homes) > 1:
        log.warning("labels were taken from the files' names; to label by folder, name the one folder above them")
    whole = Labelled(*map(list, zip(*found, strict=True)))
    return whole if crop is None else whole.cropped()


def _files(source: Path) -> Iterator[tuple[Path, str | None]]:
    """Each picture that is no mask, with the subfolder of the source that it is in."""
    paths, subfolders = list(picture_files(source)), set()
    masks = set(map(_mask_beside, paths))
    for path in paths:
        if cause := why_no_file(path):
            raise PictureError(cause)
        if path.stem.lower().endswith(_MASK):
            if path not in masks and path != source:
                raise PictureError(f"{path}: a don't-care mask must be named NAME{_MASK}.png, beside a picture NAME")
        elif source.is_dir() and path.parent != source:
            subfolders.add(label := path.relative_to(source).parts[0])
            yield path, label
        else:
            yield path, None
    for folder in sorted(source.iterdir()) if source.is_dir() else ():
        if folder.is_dir() and not (folder.name in subfolders or folder.name.startswith(".") or is_litter(folder)):
            log.warning("%s: no pictures in this folder, so there is no such label", folder)


class _Named(np.ndarray[Any, Any]):
    filename: str | None = None


def named(pixels: NDArray[Any], name: str) -> NDArray[Any]:
    """The same pixels, which error messages will call by this name."""
    view = pixels.view(_Named)
    view.filename = name
    return view


@dataclass(frozen=True)
class _Place:
    """Which pages of each file, and which box on them, as the user gave them."""

    box: Sequence[float] | None
    unit: Unit
    pages: PageNumbers
    dpi: float | None

    def pictures(self, path: Path) -> Iterator[tuple[Picture, Box | None, float | None]]:
        """Each picture, with its box in pixels and its pixel size."""
        wanted, pdf = PageRange.of(self.pages), is_pdf(path)
        with open_pages(path) as file:
            count = len(file)
            if lacking := wanted.lacking(count):
                raise PictureError(f"{path}: {lacking}")
            if pdf and count > 1 and self.box is not None and self.pages is None:
                raise PictureError(f"{path}: it has {count} pages; say with --pages which one the box is on")
            if count == 1 and self.box is None and not pdf:
                yield path, None, None
                return
            for page in wanted.within(count):
                name, frame = Page(str(path), page, count).name, file.frame(page - 1, self.dpi)
                pixels, pixel_size = file.read(page - 1, self.dpi), frame.pixel_size if frame else None
                yield named(pixels, name), self._in_pixels(pixels.shape, frame, name), pixel_size

    def _in_pixels(self, shape: tuple[int, ...], frame: PageFrame | None, name: str) -> Box | None:
        if self.box is None:
            return None
        step = pixels_in(self.unit, frame)
        (x0, y0, x1, y1), (height, width) = np.rint(np.multiply(self.box, step)), shape[:2]
        if not (0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height):
            size = f"{width / step:.6g} x {height / step:.6g} {self.unit}"
            got = " ".join(f"{side:g}" for side in self.box)
            raise PictureError(f"{name}: expected a box x0 y0 x1 y1 inside its {size}, but got {got}")
        return int(x0), int(y0), int(x1), int(y1)


def _mask_beside(path: Path) -> Path | None:
    mask = path.with_name(f"{path.stem}{_MASK}.png")
    return mask if mask.exists() else None


def _mask(path: FilePath | None) -> NDArray[np.bool_] | None:
    if path is None:
        return None
    pixels = read(path)
    grey = pixels.max(axis=2) if pixels.ndim == 3 else pixels
    return np.asarray(grey > grey.max() / 2)
