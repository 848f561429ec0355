"""A copy of a PDF with an annotation for each hit, which other viewers show, list and edit."""

import io
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pypdf import PdfWriter
from pypdf.errors import DependencyError, PyPdfError
from pypdf.generic import (
    ArrayObject,
    DecodedStreamObject,
    DictionaryObject,
    FloatObject,
    NameObject,
    NumberObject,
    PdfObject,
    TextStringObject,
)

from shaperecall.errors import PictureError
from shaperecall.overlays.canvas import Colour
from shaperecall.overlays.colours import DEFECTS, FAULT, OUTLINE, label_colours
from shaperecall.overlays.marks import corners
from shaperecall.pictures.read import FilePath, open_pages
from shaperecall.text import printable

_AUTHOR = "shaperecall"
# A comment in the last trailer. A viewer that saves edits writes another trailer, so edited copies lose it.
_SEAL = b"%marked up by shaperecall\n"
_SEALED = re.compile(re.escape(_SEAL) + rb"startxref\s+\d+\s+%%EOF\s*\Z")
_TAIL_BYTES = 128
_PRINTED = 4  # the annotation flag (ISO 32000-1, 12.5.3)
_BORDER = 1.25  # points
_DASHES = [3, 2]  # points


def marked_up(
    source: FilePath, sheets: Mapping[int, tuple[float | None, Iterable[Mapping[str, Any]]]], memory: Any
) -> bytes:
    """The bytes of a PDF with a rectangle annotation around each hit, in its label's colour.

    The label is the annotation's subject, by which viewers group and count. A near miss is dashed and has a subject
    of its own; a failed part is red, and each defect has a rectangle too. Annotations from an earlier run on these
    pages give way, and all others stay.

    Parameters
    ----------
    source : path
        The PDF, which is only read.
    sheets : dict
        For each page, counted from 1, the dpi at which it was searched and its batch rows.
    memory : ShapeMemory
        For the labels' colours.

    Returns
    -------
    bytes

    Raises
    ------
    PictureError
        If the PDF is too damaged to add to, or is encrypted.
    """
    colours, copy = label_colours(memory), io.BytesIO()
    with open_pages(source) as file:
        frames = {page: file.frame(page - 1, dpi=dpi) for page, (dpi, _) in sheets.items()}
    try:
        writer = PdfWriter(clone_from=Path(source))
        for number, (_, rows) in sheets.items():
            page, frame = writer.pages[number - 1], frames[number]
            assert frame is not None
            # A list of its own, for pages may share one.
            others = (note for note in page.annotations or () if not _is_ours(note.get_object()))
            page[NameObject("/Annots")] = ArrayObject(others)
            for box, subject, text, colour, dashed in (mark for row in rows for mark in _marks(row, colours)):
                points = frame.to_page(corners(box))
                rect = np.concatenate([points.min(axis=0) - _BORDER, points.max(axis=0) + _BORDER]).tolist()
                writer.add_annotation(page, _square(writer, rect, subject, text, colour, dashed))
        writer.write(copy)
    except (PyPdfError, DependencyError, LookupError) as error:
        raise PictureError(f"{os.fspath(source)}: cannot be marked up: {error}") from error
    body, word, tail = copy.getvalue().rpartition(b"startxref")
    return body + _SEAL + word + tail


def is_marked_up(path: FilePath) -> bool:
    """Whether a file is what `marked_up` gave, with no edits saved in it since."""
    with Path(path).open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        return bool(_SEALED.search(file.read()))


def _is_ours(annotation: object) -> bool:
    return isinstance(annotation, DictionaryObject) and str(annotation.get("/NM")).startswith(f"{_AUTHOR}-")


def _marks(row: Mapping[str, Any], colours: dict[Any, Colour]) -> Iterator[tuple[Any, str, str, Colour, bool]]:
    """The box, subject, text and colour of each annotation for a row, and whether it is dashed."""
    if row.get("x0") is None:
        return
    near, failed = row["status"] == "near", row["status"] == "fail"
    subject = str(row.get("label", "fault")) + (" (near miss)" if near else "")
    score = None if row.get("score") is None else f"score {row['score']:.2f}"
    decided = row.get("decided") and f"{row['decided']} by hand"
    text = "; ".join(filter(None, [subject, score, decided, row.get("note")]))
    colour = FAULT if failed else colours.get(row["label"], OUTLINE)
    yield [row[name] for name in ("x0", "y0", "x1", "y1")], subject, text, colour, near
    for defect in row.get("defects") or ():
        if defect.get("box"):
            kind = defect["kind"]
            yield defect["box"], f"defect: {kind}", f"{kind} {defect['area']:.0f} px of {subject}", DEFECTS[kind], False


def _square(
    writer: PdfWriter, rect: list[float], subject: str, text: str, colour: Colour, dashed: bool
) -> DictionaryObject:
    """A square annotation (ISO 32000-1, 12.5.6.8) with its appearance, without which some viewers draw nothing."""
    shares = [round(value / 255, 3) for value in colour]
    width, height = rect[2] - rect[0], rect[3] - rect[1]
    appearance = DecodedStreamObject()
    appearance.update(_pdf({"/Type": NameObject("/XObject"), "/Subtype": NameObject("/Form")}))
    appearance.update(_pdf({"/BBox": [0, 0, width, height], "/Resources": {}}))
    pen = "{} {} {} RG {} w {} 0 d".format(*shares, _BORDER, str(_DASHES if dashed else []).replace(",", ""))
    appearance.set_data(f"{pen} {_BORDER / 2} {_BORDER / 2} {width - _BORDER:.3f} {height - _BORDER:.3f} re S".encode())
    style = {"/S": NameObject("/D"), "/D": _DASHES} if dashed else {"/S": NameObject("/S")}
    entries = {
        "/Type": NameObject("/Annot"),
        "/Subtype": NameObject("/Square"),
        "/Rect": rect,
        "/C": shares,
        "/BS": {"/W": _BORDER, **style},
        "/F": _PRINTED,
        "/T": _AUTHOR,
        "/NM": f"{_AUTHOR}-{uuid.uuid4()}",
        "/Subj": subject,
        "/Contents": text,
        "/AP": {"/N": writer._add_object(appearance)},
    }
    return DictionaryObject(_pdf(entries))


def _pdf(value: Any) -> Any:
    """Plain data as pypdf's objects."""
    match value:
        case PdfObject():
            return value
        case dict():
            return DictionaryObject({NameObject(key): _pdf(item) for key, item in value.items()})
        case list():
            return ArrayObject(map(_pdf, value))
        case str():
            return TextStringObject(printable(value))
        case int():
            return NumberObject(value)
    return FloatObject(value)
