"""Pictures with labels, from folders as people keep them."""

import logging
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shaperecall.batch.answers import Page
from shaperecall.batch.files import Sources, is_litter, picture_files, source_list, why_no_file
from shaperecall.errors import PictureError
from shaperecall.pictures.read import FilePath, Picture, page_count, read, read_page

log = logging.getLogger(__name__)

Box: TypeAlias = tuple[int, int, int, int]
_MASK = ".ignore"  # gear.ignore.png is the don't-care mask of gear.png


@dataclass(frozen=True)
class Labelled:
    """Pictures to teach or to test on.

    Attributes
    ----------
    images : list
        Paths, so that a large folder is not held in memory; crops and pages are arrays.
    labels : list
    ignore : list
        Each picture's don't-care mask, or None.
    """

    images: list[Picture] = field(default_factory=list)
    labels: list[Any] = field(default_factory=list)
    ignore: list[NDArray[np.bool_] | None] = field(default_factory=list)

    def take(self, indices: Iterable[int]) -> "Labelled":
        """The pictures at these places."""
        kept = list(indices)
        return Labelled([self.images[n] for n in kept], [self.labels[n] for n in kept], [self.ignore[n] for n in kept])


def labelled(
    sources: Sources, *, label: str | None = None, crop: Box | None = None, ignore: FilePath | None = None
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
    crop : (x0, y0, x1, y1), optional
        Take only this part of each picture, x1 and y1 excluded.
    ignore : path, optional
        One don't-care mask for all of them, of the size of the picture or of the crop.

    Raises
    ------
    PictureError
        If anything that could be a picture cannot be opened, or there is no picture.
    """
    found, homes = Labelled(), set()
    for source in source_list(sources):
        for path, subfolder in _files(source):
            own_label = subfolder or path.stem
            if label is None and subfolder is None:
                homes.add(path.parent)
            mask = _mask(ignore or _mask_beside(path), crop)
            for image in _pictures(path, crop):
                found.images.append(image)
                found.labels.append(unicodedata.normalize("NFC", own_label if label is None else label))
                found.ignore.append(mask)
    if not found.images:
        raise PictureError("expected at least one picture that is not a don't-care mask, but got none")
    if len(homes) > 1:
        log.warning("labels were taken from the files' names; to label by folder, name the one folder above them")
    return found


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


def _pictures(path: Path, crop: Box | None) -> Iterator[Picture]:
    count = page_count(path)
    if crop is None and count == 1:
        yield path
        return
    for page in range(count):
        name = Page(str(path), page + 1, count).name
        yield named(_cropped(read_page(path, page), crop, name), name)


def _cropped(pixels: NDArray[Any], crop: Box | None, name: str) -> NDArray[Any]:
    if crop is None:
        return pixels
    (x0, y0, x1, y1), (height, width) = crop, pixels.shape[:2]
    if not (0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height):
        raise PictureError(f"{name}: expected a crop x0 y0 x1 y1 inside its {width} x {height} pixels, but got {crop}")
    return pixels[y0:y1, x0:x1].copy()


def _mask_beside(path: Path) -> Path | None:
    mask = path.with_name(f"{path.stem}{_MASK}.png")
    return mask if mask.exists() else None


def _mask(path: FilePath | None, crop: Box | None) -> NDArray[np.bool_] | None:
    if path is None:
        return None
    pixels = read(path)
    if crop is not None and pixels.shape[:2] != (crop[3] - crop[1], crop[2] - crop[0]):
        pixels = _cropped(pixels, crop, str(path))
    grey = pixels.max(axis=2) if pixels.ndim == 3 else pixels
    return np.asarray(grey > grey.max() / 2)
