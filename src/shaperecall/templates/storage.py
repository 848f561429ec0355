"""Examples as the arrays of a model file, and back. docs/model-format.md lists the arrays."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from shaperecall.packing import pack, unpack, unpack_labels
from shaperecall.store import Stored
from shaperecall.templates.example import Example, prepare
from shaperecall.templates.figure import Kind, Mask

_KINDS: tuple[Kind, ...] = get_args(Kind)
_LONGEST = (1 << 24) - 1


def pack_examples(
    examples: Sequence[Example], exclusions: Sequence[Example], classes: NDArray[Any]
) -> dict[str, NDArray[Any]]:
    """The arrays that keep some examples and, after them, the exclusions."""
    every = [*examples, *exclusions]
    ink, sizes = pack([each.ink for each in every])
    pixels, shapes = pack([np.atleast_3d(each.picture) for each in every])
    arrays = {
        "labels": np.searchsorted(classes, [each.label for each in examples]).astype(np.int64),
        "sizes": sizes,
        "ink": ink,
        "picture_shapes": shapes,
        "pictures": pixels,
        "kinds": np.array([_KINDS.index(each.kind) for each in every], np.int8),
        "tones": np.array([each.tone for each in every], np.int8),
        "boxed": np.array([each.boxed for each in every]),
        "pixel_sizes": np.array([each.pixel_size or 0.0 for each in every]),
    }
    for flags, name in (("masked", "ignore"), ("cut", "leads")):
        masks = [getattr(each, name) for each in every]
        arrays[flags] = np.array([mask is not None for mask in masks])
        arrays[name] = np.concatenate([*(mask.ravel() for mask in masks if mask is not None), np.zeros(0, bool)])
    return arrays


def unpack_examples(stored: Stored, classes: NDArray[Any]) -> tuple[list[Example], list[Example]]:
    """The examples and the exclusions of a model file of any format, checked."""
    inks = unpack(stored, "ink", "sizes", longest=_LONGEST)
    count = len(inks) if stored.format == 1 else len(stored.array("labels", np.int64, (None,)))
    stored.require(count <= len(inks), "its labels and pictures disagree")
    labels = unpack_labels(stored, classes, count).tolist() + [None] * (len(inks) - count)
    ignores = _masks(stored, "masked", "ignore", inks)
    if stored.format == 1:  # it kept only whole silhouettes
        every = [
            Example(label, 255 - ink, ink, ignore=mask) for label, ink, mask in zip(labels, inks, ignores, strict=True)
        ]
        return [prepare(each) for each in every], []
    pictures = unpack(stored, "pictures", "picture_shapes", dimensions=3, longest=_LONGEST)
    fits = (picture.shape in ((*ink.shape, 1), (*ink.shape, 3)) for picture, ink in zip(pictures, inks, strict=True))
    stored.require(all(fits), "a picture and its ink differ in size")
    kinds, tones = (stored.array(name, np.int8, (len(inks),)).tolist() for name in ("kinds", "tones"))
    sizes = stored.array("pixel_sizes", np.float64, (len(inks),)).tolist()
    stored.require(
        set(kinds) <= {0, 1, 2} and set(tones) <= {-1, 0, 1} and min(sizes) >= 0, "a picture is of no known kind"
    )
    fields = (
        labels,
        [picture if picture.shape[2] == 3 else picture[..., 0] for picture in pictures],
        inks,
        [_KINDS[kind] for kind in kinds],
        tones,
        _masks(stored, "cut", "leads", inks),
        ignores,
        stored.array("boxed", bool, (len(inks),)).tolist(),
        [size or None for size in sizes],
    )
    every = [prepare(Example(*row)) for row in zip(*fields, strict=True)]
    return every[:count], every[count:]


def _masks(stored: Stored, flags: str, name: str, inks: list[NDArray[np.uint8]]) -> list[Mask | None]:
    areas = np.array([ink.size for ink in inks]) * stored.array(flags, bool, (len(inks),))
    masks = np.split(stored.array(name, bool, (int(areas.sum()),)), np.cumsum(areas)[:-1])
    return [mask.reshape(ink.shape) if mask.size else None for mask, ink in zip(masks, inks, strict=True)]
