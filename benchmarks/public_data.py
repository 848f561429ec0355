"""Load public data sets from a folder that you fill. None is part of this project, and most state no licence.

==============================  ======================================================================================
``drawings/finishes.pdf``       The sample floor finish plan, by the US Department of Veterans Affairs, of
                                Kentucky-ai/opentakeoff on GitHub. Its own text says where its tags are.
``drawings/music.png``          The sample page of DeepScores (Tuggener and others) in yvan674/obb_anns on GitHub
``drawings/piping.jpg``         A generated piping diagram from mgupta70/PID_Symbol_Detection on GitHub
``drawings/NAME.csv``           For each of those two, the set's own boxes of the symbols to count, as rows of
                                ``label,x0,y0,x1,y1`` in pixels
``sesyd/*.tiff``, ``*.xml``     SESYD's generated floor plans and their ground truth, with its 16 symbols in
                                ``symbols/``: Delalandre, Valveny, Pridmore and Karatzas. On GitHub in
                                raphaelroshan/CS3244-Floorplan-Builder
``deeppcb/ID_temp.*``           DeepPCB's golden pictures, with the boards as ``ID_test.*`` and the set's own boxes as
                                ``ID.txt``: Tang and others. On GitHub as tangsanli5201/DeepPCB
``screws/SET/*``                MVTec AD's screws: 50 good ones in ``teach``, 50 others in ``good``, and the first six
                                of each kind of defect in ``bad``: Bergmann, Fauser, Sattlegger and Steger. On GitHub
                                in TonneauBenjamin/mvtec-screw-classification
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
"""

import csv
import gzip
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pypdfium2
from PIL import Image

import shaperecall

Symbols = list[tuple[str, tuple[float, ...]]]  # each has a label and a box in pixels

_TAG = re.compile(r"\b(?:CG|[A-Z]+-\d)\b")
_TAGS = 6  # so many of the commonest are counted
_DPI, _POINTS = 200, 72
_SCREW = (512, 512)  # half the set's own size


def finish_plan(data: Path) -> tuple[np.ndarray, Symbols]:
    """The plan's first page, and its commonest tags, such as CG, P-1 and CPT-1."""
    [path] = _files(data / "drawings", "finishes.pdf")
    page = pypdfium2.PdfDocument(path)[0]
    text, tags = page.get_textpage(), []
    for found in _TAG.finditer(text.get_text_range()):
        letters = np.array([text.get_charbox(n) for n in range(*found.span())])
        (left, bottom), (right, top) = letters[:, :2].min(axis=0), letters[:, 2:].max(axis=0)
        box = np.array([left, page.get_height() - top, right, page.get_height() - bottom]) * _DPI / _POINTS
        tags.append((found[0], tuple(box)))
    common = dict(Counter(label for label, _ in tags).most_common(_TAGS))
    return next(shaperecall.pages(path, dpi=_DPI)), [tag for tag in tags if tag[0] in common]


def drawing(data: Path, name: str) -> tuple[np.ndarray, Symbols]:
    """A sheet, and the symbols on it."""
    [path] = _files(data / "drawings", f"{name}.[pj][np]g")
    rows = csv.reader(path.with_suffix(".csv").read_text().splitlines())
    return next(shaperecall.pages(path)), [(label, tuple(map(float, box))) for label, *box in rows]


def sesyd(data: Path) -> tuple[list[Path], Iterator[tuple[np.ndarray, Symbols]]]:
    """The files of the symbols, and each plan with the symbols on it."""

    def plan(path: Path) -> tuple[np.ndarray, Symbols]:
        symbols = [each.attrib for each in ElementTree.parse(path.with_suffix(".xml")).iter("gom.std.OSymbol")]
        return _grey(path), [(s["label"], tuple(float(s[side]) for side in ("x0", "y0", "x1", "y1"))) for s in symbols]

    return _files(data / "sesyd" / "symbols", "*.tiff"), map(plan, _files(data / "sesyd", "*.tiff"))


def deep_pcb(data: Path) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each golden picture, its board, and the boxes (x0, y0, x1, y1) of that board's defects."""
    for path in _files(data / "deeppcb", "*.txt"):
        golden, board = (_grey(_files(path.parent, f"{path.stem}_{kind}.*")[0]) for kind in ("temp", "test"))
        yield golden, board, np.loadtxt(path, ndmin=2)[:, :4]


def screws(data: Path) -> list[list[np.ndarray]]:
    """The good screws to teach, other good ones, and bad ones."""
    sets = (_files(data / "screws" / name, "*") for name in ("teach", "good", "bad"))
    return [[cv2.resize(_grey(path), _SCREW, interpolation=cv2.INTER_AREA) for path in paths] for paths in sets]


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


def _grey(path: Path) -> np.ndarray:
    with Image.open(path) as picture:
        return np.asarray(picture.convert("L"))


def _light(path: Path) -> np.ndarray:
    return _grey(path) > 127


def _idx(path: Path) -> np.ndarray:
    """An IDX file of bytes: its fourth byte counts the dimensions, whose lengths follow."""
    with gzip.open(path) as file:
        shape = np.frombuffer(file.read(4 * file.read(4)[3]), ">u4")
        return np.frombuffer(file.read(), np.uint8).reshape(shape)
