"""Write results to files without ever replacing a file that shaperecall did not write."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeAlias

from PIL import Image, PngImagePlugin

from shaperecall.atomic import replacing
from shaperecall.errors import ShapeRecallError

Kind: TypeAlias = Literal["picture", "report", "results", "counts", "spread", "model", "calibration"]

# What each kind of output holds near its start.
_MARKS = {
    "picture": rb"tEXtSoftware\0shaperecall",
    "report": rb'<meta name="generator" content="shaperecall">',
    "results": rb"\A((\xef\xbb\xbf)?file,page,status,|status +label +score "
    rb'|(\[\s*)?\{"file": .*, "page": \d+, "status": )',
    "counts": rb"\A(\xef\xbb\xbf)?file,page,total,",
    "spread": rb"\A(\xef\xbb\xbf)?label,dimension,unit,",
    "calibration": rb'\A\{\s*"shaperecall calibration"',
    "model": rb"\Ashaperecall model ",
}
_HEAD_BYTES = 8192
_STEM_LETTERS = 50  # of up to four bytes each, in a file name of at most 255
_OUTPUT_NAME = re.compile(r".*\.(recognize|repair|find|inspect)-[0-9a-f]{12}\.(png|pdf)", re.DOTALL)


def make_folder(folder: Path) -> None:
    """Make a folder for outputs, if it is not there."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ShapeRecallError(f"{folder}: cannot be made a folder: {error.strerror}") from error


def claim(path: str | os.PathLike[str], kind: Kind) -> Path:
    """Make the folder for an output, and refuse if the name is taken by anything but an earlier one of this kind."""
    path = Path(path)
    make_folder(path.parent)
    with writing(path):
        if not path.exists() or is_kind(path, kind) or (path.is_file() and path.stat().st_size == 0):
            return path
    raise ShapeRecallError(f"{path}: exists, and is no shaperecall {kind} file; choose another name, or remove it")


def is_kind(path: Path, kind: Kind) -> bool:
    """Whether this is a file of that kind which shaperecall wrote."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.search(_MARKS[kind], file.read(_HEAD_BYTES)))


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the file and the cause, if writing to it fails."""
    try:
        yield
    except OSError as error:
        raise ShapeRecallError(f"{path}: cannot be written: {error.strerror or error}") from error


def save_picture(picture: Image.Image, path: str | os.PathLike[str]) -> None:
    """Write a PNG."""
    if Path(path).suffix.lower() != ".png":
        raise ShapeRecallError(f"{os.fspath(path)}: pictures are written as PNG, so the name must end in .png")
    mark = PngImagePlugin.PngInfo()
    mark.add_text("Software", "shaperecall")
    with replacing(claim(path, "picture"), "wb") as file:
        picture.save(file, "PNG", pnginfo=mark, compress_level=1)


def output_name(file: Path, page: int | None, task: str, suffix: str = ".png") -> str:
    """A name for one picture's output, which no other picture gets in this run or in any other."""
    place = hashlib.sha256(os.fsencode(file.resolve())).hexdigest()[:12]
    return f"{file.stem[:_STEM_LETTERS]}{'' if page is None else f'.page{page:04}'}.{task}-{place}{suffix}"


def is_output(file: Path, folder: Path | None) -> bool:
    """Whether a batch that writes to this folder might write this file."""
    if folder is None:
        return False
    target = Path(os.path.realpath(file)) if os.path.islink(file) else file  # noqa: PTH114 (never raises)
    return bool(_OUTPUT_NAME.fullmatch(target.name)) and target.parent.resolve() == folder.resolve()
