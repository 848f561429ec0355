"""Render the pages of a PDF with PDFium, which is built here without scripts and opens no other file or address."""

import logging
import math
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from typing import Any, BinaryIO

import numpy as np
import pypdf
import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c
from numpy.typing import NDArray

from shaperecall.errors import PictureError
from shaperecall.pictures.frame import PageFrame
from shaperecall.pictures.paged import PagedFile, check_pages, fork_safe_lock
from shaperecall.pictures.pixels import MAX_PIXELS
from shaperecall.pictures.resolution import sheet_dpi

_POINTS_PER_INCH = 72
_TAIL_BYTES = 4096  # a whole PDF has its end mark among its last bytes
_KEPT_BYTES = 1 << 20  # a document keeps the data of every page that was loaded; past about this, it is opened anew
_SLACK = 0.05  # of a pixel: sizes round up, but not for an error in the last digit of a page's size
_INSET = 0.005  # of a pixel: PDFium stretches a scan over every pixel that it touches, if only by a rounding error
_SCAN_SHARE = 0.5  # of a page that its pictures cover, if it is a scan
_DAMAGED = "this PDF is truncated or damaged"
_CAUSES = {
    pdfium_c.FPDF_ERR_PASSWORD: "this PDF is protected by a password; save a copy without one",
    pdfium_c.FPDF_ERR_SECURITY: "this PDF is protected in a way that only its maker's viewer opens; print it to PDF",
}

_PDFIUM = fork_safe_lock()  # no two calls may overlap, even on different documents
logging.getLogger("pypdf").addHandler(logging.NullHandler())  # or it prints each flaw that it works around


class PdfFile(PagedFile):
    """An open PDF. Its pages are drawn as a viewer shows them, turned and cropped, but without annotations."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._frames: dict[tuple[int, float | None], PageFrame] = {}  # loading a page again would parse it again
        self._bytes, self._loaded = os.fstat(file.fileno()).st_size, 0
        file.seek(max(0, self._bytes - _TAIL_BYTES))
        if b"%%EOF" not in file.read():  # PDFium would draw what is missing as blank paper
            raise PictureError(_DAMAGED)
        with _calling_pdfium():
            self._document = pdfium.PdfDocument(file)
            self._count = len(self._document)

    def __len__(self) -> int:
        check_pages(self._count)
        return self._count

    def close(self) -> None:
        with _PDFIUM:
            self._document.close()

    def frame(self, n: int, dpi: float | None) -> PageFrame:
        if (n, dpi) not in self._frames:
            with self._page(n) as page:
                self._frames[n, dpi] = _frame(page, self._user_unit(n), dpi)
        return self._frames[n, dpi]

    def pixels(self, n: int, dpi: float | None) -> NDArray[Any]:
        with self._page(n) as page:
            frame = self._frames[n, dpi] = _frame(page, self._user_unit(n), dpi)
            return _render(page, *frame.size)

    @contextmanager
    def _page(self, n: int) -> Iterator[Any]:
        self.check_page(n)
        with _calling_pdfium():
            with closing(self._document[n]) as page:
                yield page
            self._loaded += 1
            if self._bytes * self._loaded / self._count > _KEPT_BYTES:
                self._document.close()
                self._document, self._loaded = pdfium.PdfDocument(self._file), 0

    def _user_unit(self, n: int) -> float:
        """The page's unit in points. Sheets over 200 inches need a larger one, and PDFium does not tell it."""
        return self._user_units[n] if n < len(self._user_units) and self._user_units[n] > 0 else 1.0

    @cached_property
    def _user_units(self) -> list[float]:
        try:
            return [float(page.user_unit) for page in pypdf.PdfReader(self._file).pages]
        except Exception:  # pypdf opens fewer files than PDFium does, and fails in many ways
            return []


@contextmanager
def _calling_pdfium() -> Iterator[None]:
    try:
        with _PDFIUM:
            yield
    except pdfium.PdfiumError as error:
        raise PictureError(_CAUSES.get(error.err_code, _DAMAGED)) from error


def _render(page: Any, width: int, height: int) -> NDArray[np.uint8]:
    pixels = np.full((height, width, 3), 255, np.uint8)
    across, down = (width - 2 * _INSET) / page.get_width(), (height - 2 * _INSET) / page.get_height()
    bitmap = pdfium_c.FPDFBitmap_CreateEx(width, height, pdfium_c.FPDFBitmap_BGR, pixels.ctypes.data, 3 * width)
    pdfium_c.FPDF_RenderPageBitmapWithMatrix(
        bitmap,
        page,
        pdfium_c.FS_MATRIX(across, 0, 0, down, _INSET, _INSET),
        pdfium_c.FS_RECTF(0, 0, width, height),
        pdfium_c.FPDF_REVERSE_BYTE_ORDER | pdfium_c.FPDF_RENDER_LIMITEDIMAGECACHE,
    )
    pdfium_c.FPDFBitmap_Destroy(bitmap)
    return pixels


def _frame(page: Any, unit: float, dpi: float | None) -> PageFrame:
    inch = _POINTS_PER_INCH / unit
    across, down = (side / inch for side in page.get_size())
    if not across * down > 0:
        raise PictureError("the page has no area; its crop box lies outside it")
    if dpi is None:
        dpi = sheet_dpi(across, down, _scan_density(page) * inch)
    width, height = (max(1, math.ceil(min(side * dpi, MAX_PIXELS + 1) - _SLACK)) for side in (across, down))
    if width * height > MAX_PIXELS:
        raise PictureError(
            f"a page of {across:.0f} x {down:.0f} inches at {dpi:g} dpi is past the limit of {MAX_PIXELS:,} pixels; "
            f"give a dpi of at most {0.99 * math.sqrt(MAX_PIXELS / (across * down)):.0f}"
        )
    # The corners of the cropped page, clockwise from the one that a viewer shows at the top left.
    left, bottom, right, top = page.get_bbox()
    corners = np.roll([(left, top), (right, top), (right, bottom), (left, bottom)], page.get_rotation() // 90, axis=0)
    step_x, step_y = (corners[1] - corners[0]) / width, (corners[3] - corners[0]) / height
    return PageFrame(float(dpi), (width, height), np.c_[step_x, step_y, corners[0] + (step_x + step_y) / 2])


def _scan_density(page: Any) -> float:
    """Pixels a unit of the scan that fills a page, or 0 if the page has drawn lines or is mostly not a picture."""
    covered = density = 0.0
    for item in page.get_objects(filter=(pdfium_c.FPDF_PAGEOBJ_PATH, pdfium_c.FPDF_PAGEOBJ_IMAGE)):
        if item.type == pdfium_c.FPDF_PAGEOBJ_PATH:
            return 0.0
        matrix, form = item.get_matrix(), item.container
        while form is not None:
            matrix, form = matrix.multiply(form.get_matrix()), form.container
        sides = math.hypot(matrix.a, matrix.b), math.hypot(matrix.c, matrix.d)
        if min(sides) > 0:  # a scan may come in strips, or in layers of which the finest holds the lines
            covered += math.prod(sides)
            density = max(density, *(count / side for count, side in zip(item.get_px_size(), sides, strict=True)))
    return density if covered > _SCAN_SHARE * math.prod(page.get_size()) else 0.0
