"""Load public data sets from a folder that you fill. None is part of this project, and most state no licence.

==============================  ======================================================================================
``semeion/semeion.data``        Semeion Handwritten Digit: Semeion Research Center of Sciences of Communication and
                                Tactile Srl
``mnist/*-ubyte.gz``            MNIST's four IDX files: LeCun, Cortes and Burges
``chars74k/DIGIT/*.png``        The hand-drawn digits of Chars74K: de Campos, Babu and Varma
``mpeg7/CLASS-NUMBER.gif``      MPEG-7 CE-Shape-1 Part B: Latecki, Lakämper and Eckhardt
``sonar/CLASS/*.png``           Crops of ten objects in a water tank, 60 of each, from the Marine Debris forward-looking
                                sonar data sets: Valdenegro-Toro. On GitHub as
                                DeepanChakravarthiPadmanabhan/marine-debris-fls-datasets
``omniglot.zip``                Omniglot's 20 one-shot runs, as ``run01/`` to ``run20/``: Lake, Salakhutdinov and
                                Tenenbaum. On GitHub as brendenlake/omniglot
==============================  ======================================================================================

Each loader returns pictures and their labels.
"""

import gzip
import zipfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image


def semeion(data: Path) -> tuple[np.ndarray, np.ndarray]:
    """1,593 binary digits of 16 x 16."""
    pixels, one_hot = np.hsplit(np.loadtxt(data / "semeion" / "semeion.data"), [16 * 16])
    return pixels.reshape(-1, 16, 16).astype(bool), one_hot.argmax(axis=1)


def mnist(data: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    """Grey digits of 28 x 28: 60,000 in the part "train", and 10,000 in "t10k"."""
    return _idx(data / "mnist" / f"{part}-images-idx3-ubyte.gz"), _idx(data / "mnist" / f"{part}-labels-idx1-ubyte.gz")


def chars74k_files(data: Path) -> tuple[list[Path], np.ndarray]:
    """The 1200 x 900 files of the digits 1 to 9, which are the ones that Greer used."""
    paths = _files(data / "chars74k", "[1-9]/*.png")
    return paths, np.array([path.parent.name for path in paths])


def chars74k(data: Path) -> tuple[np.ndarray, np.ndarray]:
    """The same digits as binary pictures of 32 x 32."""
    paths, labels = chars74k_files(data)
    return np.array([fitted(~_light(path), 32) for path in paths]), labels


def mpeg7(data: Path) -> tuple[list[np.ndarray], np.ndarray]:
    """70 classes of 20 silhouettes, as masks of their own sizes, by class and then number."""
    named = sorted((*_class_and_number(path), path) for path in _files(data / "mpeg7", "*.gif"))
    # One file of the set is dark on light.
    masks = [_light(path) ^ ((name, number) == ("rat", 9)) for name, number, path in named]
    return masks, np.array([name for name, _, _ in named])


def sonar(data: Path) -> tuple[list[np.ndarray], np.ndarray]:
    """Grey crops of their own sizes."""
    paths = _files(data / "sonar", "*/*.png")
    return [np.asarray(Image.open(path)) for path in paths], np.array([path.parent.name for path in paths])


def omniglot(data: Path) -> Iterator[tuple[list[np.ndarray], list[np.ndarray]]]:
    """For each run, masks of 20 characters, and of the same ones in the same order by another hand."""
    with zipfile.ZipFile(data / "omniglot.zip") as runs:
        for run in range(1, 21):
            names = runs.read(f"run{run:02}/class_labels.txt").decode().split()
            masks = [np.asarray(Image.open(runs.open(name)).convert("L")) < 128 for name in names]
            yield masks[1::2], masks[::2]


def fitted(mask: np.ndarray, side: int) -> np.ndarray:
    """A shape scaled to just fit a square, in its middle."""
    shape = mask[np.ix_(*(np.arange(at.min(), at.max() + 1) for at in np.nonzero(mask)))]
    spare = max(shape.shape) - np.array(shape.shape)
    square = np.pad(shape, np.column_stack([spare // 2, spare - spare // 2]))
    return cv2.resize(square.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA) >= 0.5


def _files(folder: Path, pattern: str) -> list[Path]:
    if not (paths := sorted(folder.glob(pattern))):
        raise FileNotFoundError(f"no files like {folder / pattern}")
    return paths


def _class_and_number(path: Path) -> tuple[str, int]:
    name, _, number = path.stem.rpartition("-")
    return name.lower(), int(number)


def _light(path: Path) -> np.ndarray:
    with Image.open(path) as picture:
        return np.asarray(picture.convert("L")) > 127


def _idx(path: Path) -> np.ndarray:
    """An IDX file of bytes: its fourth byte counts the dimensions, whose lengths follow."""
    with gzip.open(path) as file:
        shape = np.frombuffer(file.read(4 * file.read(4)[3]), ">u4")
        return np.frombuffer(file.read(), np.uint8).reshape(shape)
