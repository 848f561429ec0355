"""A PDF's pages come as a viewer shows them, with their places in the page's own units."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from pypdf import PdfWriter, annotations
from pypdf.generic import ArrayObject, DecodedStreamObject, FloatObject, NameObject, RectangleObject

from shaperecall import PictureError, pages, samples
from shaperecall.pictures.read import is_pdf, page_count, page_frame, read, read_page, read_with_pixel_size
from shaperecall.pictures.resolution import taught_dpi

pytestmark = pytest.mark.filterwarnings("error")

SQUARE = b"1 0 0 rg 45 25 10 10 re f"  # red, about (50, 30)


def sheets(count=1, size=(144, 72)):
    writer = PdfWriter()
    for n in range(count):
        content = DecodedStreamObject()
        content.set_data(b"1 0 0 1 %d 0 cm " % (10 * n) + SQUARE)
        writer.add_blank_page(*size).replace_contents(content)
    return writer


def written(writer, tmp_path):
    writer.write(tmp_path / "plan.pdf")
    return tmp_path / "plan.pdf"


def centre(pixels):
    ink = 255.0 - pixels[..., 1]
    return (np.indices(ink.shape)[::-1] * ink).sum(axis=(1, 2)) / ink.sum()


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
@pytest.mark.parametrize("crop", [None, (20, 10, 120, 60), (-50, -50, 100, 60)])
def test_pixels_map_to_the_page_through_a_turn_and_a_crop(tmp_path, turn, crop):
    writer = sheets()
    writer.pages[0].rotate(turn)
    if crop:
        writer.pages[0].cropbox = RectangleObject(crop)
    path = written(writer, tmp_path)
    pixels, frame = read(path, dpi=200), page_frame(path, dpi=200)
    assert pixels.shape == (*frame.size[::-1], 3)
    assert (frame.size[0] > frame.size[1]) == (turn % 180 == 0)
    np.testing.assert_allclose(frame.to_page(centre(pixels)), (50, 30), atol=0.3)
    x, y = frame.to_pixels((50, 30)).round().astype(int)
    assert pixels[y, x].tolist() == [255, 0, 0]


def test_every_page_is_read_on_any_thread(tmp_path):
    path = written(sheets(3), tmp_path)
    assert (page_count(path), is_pdf(path), is_pdf(tmp_path), is_pdf(None)) == (3, True, False, False)
    in_turn = list(pages(path, dpi=72))
    assert [centre(page)[0] for page in in_turn] == [49.5, 59.5, 69.5]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(lambda n: read_page(path, n % 3, dpi=72), range(24))), in_turn * 8)
    with pytest.raises(PictureError, match=r"3 pages.*shaperecall\.pages"):
        read(path)
    with pytest.raises(PictureError, match="page from 0 to 2"):
        read_page(path, 3)


def test_annotations_are_not_drawn(tmp_path):
    writer = sheets()
    clean = read(written(writer, tmp_path))
    writer.add_annotation(0, annotations.Rectangle(rect=(80, 10, 120, 50), interior_color="000000"))
    np.testing.assert_array_equal(read(written(writer, tmp_path)), clean)


@pytest.mark.parametrize("dpi", [72, 96, 150, 299.5])
def test_a_scan_gives_its_own_pixels(tmp_path, dpi):
    scan = samples.parts(101)["key"][7:] > 127
    Image.fromarray(scan).save(tmp_path / "scan", "PDF", resolution=dpi)
    pixels, pixel_size = read_with_pixel_size(tmp_path / "scan")
    np.testing.assert_array_equal(pixels, 255 * scan)
    assert pixel_size == pytest.approx(25.4 / dpi, rel=1e-4)


@pytest.mark.parametrize(
    ("inches", "dpi"), [((8.5, 11), 300), ((24, 18), 300), ((42, 30), 200), ((46.8, 33.1), 200), ((200, 200), 40)]
)
def test_the_default_resolution_suits_the_sheet(tmp_path, inches, dpi):
    frame = page_frame(written(sheets(size=np.multiply(inches, 72)), tmp_path))
    assert (frame.dpi, frame.size) == (dpi, tuple(round(side * dpi) for side in inches))


def test_a_page_may_have_a_unit_of_its_own(tmp_path):
    writer = sheets()
    writer.pages[0][NameObject("/UserUnit")] = FloatObject(2)
    path = written(writer, tmp_path)
    pixels = read(path, dpi=72)
    assert pixels.shape[:2] == (144, 288)
    np.testing.assert_allclose(page_frame(path, dpi=72).to_page(centre(pixels)), (50, 30))


def test_the_first_symbol_taught_from_paper_sets_the_resolution():
    assert taught_dpi([None, 5.0, 25.4 / 150, 25.4 / 300]) == 150
    assert taught_dpi([None]) is None


def test_a_password_is_named_and_an_owners_is_not_needed(tmp_path):
    for password in ("", "secret"):
        writer = sheets()
        writer.encrypt(password, "owner", algorithm="RC4-128")
        written(writer, tmp_path).rename(tmp_path / f"{password}.pdf")
    assert read(tmp_path / ".pdf").shape == (300, 600, 3)
    with pytest.raises(PictureError, match=r"secret\.pdf: .*password"):
        read(tmp_path / "secret.pdf")


def test_a_damaged_file_is_refused(tmp_path):
    path = written(sheets(), tmp_path)
    whole = path.read_bytes()
    for content in [*(whole[:length] for length in range(8, len(whole) - 2, 41)), b"%PDF-1.7\nnotes\n%%EOF"]:
        path.write_bytes(content)
        with pytest.raises(PictureError, match=r"plan\.pdf: .*truncated or damaged"):
            read(path)


def test_a_page_past_the_limit_or_without_area_is_refused_and_spoils_no_other(tmp_path):
    writer = sheets(2)
    writer.pages[1][NameObject("/CropBox")] = ArrayObject(map(FloatObject, (500, 500, 600, 600)))
    writer.add_blank_page(72 * 42, 72 * 30)
    path = written(writer, tmp_path)
    with pytest.raises(PictureError, match="no area"):
        read_page(path, 1)
    with pytest.raises(PictureError, match=r"42 x 30 inches at 400 dpi is past the limit.*at most 369"):
        read_page(path, 2, dpi=400)
    assert read_page(path, 0, dpi=400).shape == (400, 800, 3)


@pytest.mark.parametrize("dpi", [0, -1, np.nan, np.inf, "300", True])
def test_a_bad_resolution(tmp_path, dpi):
    with pytest.raises(PictureError, match="dpi must be a positive number"):
        next(pages(written(sheets(), tmp_path), dpi=dpi))
