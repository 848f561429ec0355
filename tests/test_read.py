"""Files and arrays, as people really have them, give the clean picture or an error that names the cause."""

import struct
import subprocess
import sys
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import EpsImagePlugin, ExifTags, GifImagePlugin, Image, ImageOps

from shaperecall import PictureError, samples
from shaperecall.pictures import paged, pixels
from shaperecall.pictures.read import name_of, open_pages, page_count, pages, picture_list, read, read_page

pytestmark = pytest.mark.filterwarnings("error")

PARTS = samples.parts(48)
GREY = PARTS["key"][4:44].copy()  # not square, and with no symmetry
MASK = GREY < 128
CRISP = np.where(MASK, 0, 255).astype(np.uint8)
BLACK, WHITE = np.zeros_like(GREY), np.full_like(GREY, 255)
COLOUR = np.dstack([GREY, 255 - GREY, WHITE])


@pytest.fixture(autouse=True)
def several_bands(monkeypatch):
    monkeypatch.setattr(pixels, "_BAND_PIXELS", 700)


def saved(path, image, **options):
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(path, **options)
    return path


def saved_pages(path, arrays, **options):
    first, *rest = (Image.fromarray(array) for array in arrays)
    return saved(path, first, save_all=True, append_images=rest, **options)


def shuffled_palette(grey):
    order = np.random.default_rng(0).permutation(256).astype(np.uint8)
    image = Image.fromarray(np.argsort(order).astype(np.uint8)[grey])
    image.putpalette(np.repeat(order, 3).tobytes())
    return image


def tiff(path, frames):
    """An uncompressed TIFF from (grey array, tags that differ) pairs, for tags that Pillow does not write."""
    data = b"II*\0" + struct.pack("<I", 8)
    for n, (array, changes) in enumerate(frames, 1):
        tags = {254: 0, 256: array.shape[1], 257: len(array), 258: 8 * array.itemsize, 262: 1, 279: array.nbytes}
        start = len(data) + 6 + 12 * (len(tags | changes) + 1)
        entries = sorted((tags | changes | {273: start}).items())
        data += struct.pack("<H", len(entries)) + b"".join(struct.pack("<HHII", k, 4, 1, v) for k, v in entries)
        data += struct.pack("<I", 0 if n == len(frames) else start + array.nbytes) + array.tobytes()
    path.write_bytes(data)
    return path


def png_header(path, width, height):
    """A PNG that declares a size and then ends."""

    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b""))
    return path


@pytest.mark.parametrize(
    ("name", "image", "options", "expected"),
    [
        *((f"grey.{suffix}", GREY, {}, GREY) for suffix in ("png", "bmp", "gif", "tif", "pgm", "tga")),
        ("lossless.webp", GREY, {"lossless": True}, GREY),
        ("Pièce [1] é.PNG", GREY, {}, GREY),
        ("really_a_png.jpg", GREY, {"format": "PNG"}, GREY),
        ("no_suffix", GREY, {"format": "TIFF"}, GREY),
        ("colour.png", COLOUR, {}, COLOUR),
        ("grey_as_colour.png", np.dstack([GREY] * 3), {}, GREY),
        ("palette.png", shuffled_palette(GREY), {}, GREY),
        ("one_bit.png", ~MASK, {}, CRISP),
        ("fax.tif", ~MASK, {"compression": "group4"}, CRISP),
        ("zeros_and_ones.png", (~MASK).astype(np.uint8), {}, CRISP),
        ("sixteen_bits.png", GREY * np.uint16(257), {}, GREY * np.uint16(257)),
        ("twelve_bits.tif", GREY * np.uint16(16), {}, GREY * np.uint16(16)),
        ("big_endian.tif", (GREY * np.uint16(16)).astype(">u2"), {}, GREY * np.uint16(16)),
        ("float.tif", GREY / np.float32(255), {}, GREY / np.float32(255)),
        ("cmyk.tif", Image.fromarray(COLOUR).convert("CMYK"), {}, COLOUR),
        ("black_on_clear.png", np.dstack([BLACK] * 3 + [255 - GREY]), {}, GREY),
        ("white_on_clear.png", np.dstack([WHITE] * 3 + [255 - GREY]), {}, 255 - GREY),
        ("grey_and_alpha.png", np.dstack([BLACK, 255 - GREY]), {}, GREY),
        ("opaque.png", np.dstack([COLOUR, WHITE]), {}, COLOUR),
        ("clear_index.gif", shuffled_palette(CRISP // 255).convert("L"), {"transparency": 1}, CRISP),
        ("clear_level.png", np.where(MASK, 0, 300).astype(np.uint16), {"transparency": 300}, CRISP * np.uint16(257)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_gives_the_clean_picture(tmp_path, name, image, options, expected):
    path = saved(tmp_path / name, image, **options)
    with Image.open(path) as opened:
        ways = [read(path), read(str(path)), read(opened), read_page(path, 0), *pages(path), read(read(path))]
    for got in ways:
        np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize(("name", "mode"), [("a.jpg", "L"), ("a.jpg", "RGB"), ("a.jpg", "CMYK"), ("a.tif", "LAB")])
def test_a_lossy_file_is_close_to_the_clean_picture(tmp_path, name, mode):
    got = read(saved(tmp_path / name, Image.fromarray(GREY).convert("RGB").convert(mode)))
    assert np.abs(np.atleast_3d(got).mean(axis=2) - GREY).mean() < 3


@pytest.mark.parametrize("bits", [10, 16])
@pytest.mark.parametrize(
    ("name", "options"), [("a.png", []), ("lzw.tif", []), ("plain.tif", [cv2.IMWRITE_TIFF_COMPRESSION, 1])]
)
def test_sixteen_bit_colour_keeps_all_its_bits(tmp_path, name, options, bits):
    colour = np.random.default_rng(0).integers(0, 2**bits, COLOUR.shape, np.uint16)
    cv2.imwrite(str(tmp_path / name), colour[..., ::-1], options)
    np.testing.assert_array_equal(read(tmp_path / name), colour, strict=True)


def test_pages_of_sixteen_bit_colour_among_others_in_any_order(tmp_path):
    expected = [COLOUR * np.uint16(4), COLOUR, COLOUR[::-1] * np.uint16(16)]
    cv2.imwritemulti(str(tmp_path / "a.tif"), [page[..., ::-1] for page in expected])
    with open_pages(tmp_path / "a.tif") as file:
        for n in (0, 0, 1, 2, 1, 0, 2):
            np.testing.assert_array_equal(file.read(n), expected[n], strict=True)


def test_sixteen_bit_colour_in_planes_is_refused_and_not_misread(tmp_path):
    planes = np.tile(GREY * np.uint16(257), (3, 1))
    with pytest.raises(PictureError, match="plane by plane"):
        read(tiff(tmp_path / "a.tif", [(planes, {257: len(GREY), 262: 2, 277: 3, 284: 2})]))


def test_a_sixteen_bit_tiff_whose_zero_is_white(tmp_path):
    got = read(tiff(tmp_path / "a.tif", [((255 - GREY) * np.uint16(257), {262: 0})]))
    np.testing.assert_array_equal(got, GREY * np.uint16(257))


@pytest.mark.parametrize(
    ("array", "tags"),
    [(GREY * np.uint32(0x01010101), {}), ((GREY - np.int16(128)).astype(np.int8), {339: 2})],
    ids=["uint32", "int8"],
)
def test_the_samples_of_a_tiff_keep_their_sign(tmp_path, array, tags):
    np.testing.assert_allclose(255 * read(tiff(tmp_path / "a.tif", [(array, tags)])), GREY, atol=0.01)


def test_a_drawing_on_paper_with_clear_margins_lies_on_white():
    paper = np.pad(np.dstack([GREY, WHITE]), ((9, 9), (9, 9), (0, 0)))
    np.testing.assert_array_equal(read(paper), np.pad(GREY, 9, constant_values=255))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(9))
def test_exif_orientation_is_applied_once(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    path = saved(tmp_path / f"a.{suffix}", GREY, exif=exif, lossless=True)
    with path.open("rb") as file:
        expected = np.asarray(ImageOps.exif_transpose(Image.open(file)).convert("L"))
    assert expected.shape == (GREY.shape if orientation < 5 else GREY.T.shape)
    with Image.open(path) as image:
        for got in (read(path), read(image), read(image)):
            np.testing.assert_array_equal(got, expected)
        assert image.filename == str(path)


def test_damaged_exif_does_not_spoil_a_photograph(tmp_path):
    path = saved(tmp_path / "a.jpg", GREY, exif=b"Exif\0\0II*\0\x08\0\0\0\x09\0\x12")
    assert read(path).shape == GREY.shape


@pytest.mark.parametrize("name", ["a.tif", "a.gif", "a.png"])
def test_several_pages_are_refused_but_can_be_read_in_turn(tmp_path, name):
    arrays = [PARTS["key"], PARTS["gear"], PARTS["hook"]]
    path = saved_pages(tmp_path / name, arrays)
    with pytest.raises(PictureError, match=rf"{name}: .*3 pages.*shaperecall\.pages"):
        read(path)
    assert page_count(path) == 3
    np.testing.assert_array_equal(list(pages(path)), arrays)
    np.testing.assert_array_equal(read_page(path, 2), arrays[2])
    for n in (-1, 3):
        with pytest.raises(PictureError, match="page from 0 to 2"):
            read_page(path, n)


def test_pages_may_differ_in_size_and_kind(tmp_path):
    rest = [Image.fromarray(array) for array in (COLOUR, ~MASK.T, GREY * np.uint16(9))]
    path = saved(tmp_path / "a.tif", shuffled_palette(GREY), save_all=True, append_images=rest)
    for got, expected in zip(pages(path), [GREY, COLOUR, CRISP.T, GREY * np.uint16(9)], strict=True):
        np.testing.assert_array_equal(got, expected, strict=True)


def test_previews_are_not_pages(tmp_path):
    phone = saved_pages(tmp_path / "a.jpg", [GREY, GREY[::4, ::4]], format="MPO")
    scan = tiff(tmp_path / "a.tif", [(GREY[::4, ::4], {254: 1}), (GREY, {})])
    for path in (phone, scan):
        assert page_count(path) == 1
        assert read(path).shape == GREY.shape


def test_a_file_with_only_a_thumbnail_is_refused(tmp_path):
    with pytest.raises(PictureError, match=r"raw\.tif: only a thumbnail"):
        read(tiff(tmp_path / "raw.tif", [(GREY, {254: 1})]))


def test_the_frames_of_an_open_animation_are_decoded_once(tmp_path, monkeypatch):
    arrays = [np.roll(GREY, n, axis=1) for n in range(20)]
    path, loads, load_end = saved_pages(tmp_path / "a.gif", arrays), [], GifImagePlugin.GifImageFile.load_end
    monkeypatch.setattr(GifImagePlugin.GifImageFile, "load_end", lambda image: loads.append(load_end(image)))
    with open_pages(path) as file:
        assert (file.sequential, file.frame(0)) == (True, None)
        np.testing.assert_array_equal([file.read(n) for n in range(20)], arrays)
    assert len(loads) == 20


def test_postscript_in_a_wrapper_starts_no_program(tmp_path, monkeypatch):
    def field(record, tag, body):
        return bytes([0x1C, record, tag]) + struct.pack(">H", len(body)) + body

    script = b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n%%EndComments\n"
    fields = [(3, 60, b"\1\0"), (3, 20, b"\0\x09"), (3, 30, b"\0\x09"), (3, 120, b"\5"), (8, 10, script)]
    (tmp_path / "a.png").write_bytes(b"".join(field(*each) for each in fields))
    started = []
    monkeypatch.setattr(EpsImagePlugin, "Ghostscript", lambda *args: started.append(args))
    with pytest.raises(PictureError, match="not a picture"):
        read(tmp_path / "a.png")
    assert not started


def test_an_unreadable_page_does_not_spoil_the_others(tmp_path):
    path = tiff(tmp_path / "a.tif", [(GREY, {}), (GREY, {258: 10}), (CRISP, {}), (GREY, {258: 10})])
    assert page_count(path) == 4
    np.testing.assert_array_equal(read_page(path, 2), CRISP)
    with pytest.raises(PictureError, match=r"page 2 of 4: .*10 to 14 bits"):
        list(pages(path))
    with pytest.raises(PictureError, match="10 to 14 bits"):
        read_page(path, 3)


@pytest.mark.parametrize(
    ("name", "count", "options"),
    [("a.png", 1, {}), ("a.jpg", 1, {}), ("a.bmp", 1, {}), ("a.tif", 3, {}), ("a.tif", 3, {"compression": "tiff_lzw"})],
)
def test_a_truncated_file_is_never_read_differently(tmp_path, name, count, options):
    path = tmp_path / name
    saved_pages(path, [GREY[::4, ::4]] * count, **options) if count > 1 else saved(path, GREY[::4, ::4])
    whole, expected = path.read_bytes(), list(pages(path))
    refused = 0
    for length in range(0, len(whole), 7):
        path.write_bytes(whole[:length])
        try:
            np.testing.assert_array_equal(list(pages(path)), expected, strict=True)
        except PictureError:
            refused += 1
    assert refused > len(whole) / 10


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"some notes", "not a picture"),
        (b"%PDF-1.7\n", "PDF is truncated"),
        (b"<?xml version='1.0'?><svg/>", "SVG.*export"),
        (b"\0\0\0\x18ftypheic\0\0\0\0", "HEIC.*export"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n%%EndComments\n", "EPS.*export"),
        (b"\x89PNG\r\n\x1a\n\0\0", "truncated or damaged"),
    ],
)
def test_a_file_that_is_no_picture_names_the_cause(tmp_path, content, cause):
    (tmp_path / "part.png").write_bytes(content)
    with pytest.raises(PictureError, match=rf"part\.png: .*{cause}"):
        read(tmp_path / "part.png")


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(PictureError, match=r"gone\.png: No such file"):
        read(tmp_path / "gone.png")
    with pytest.raises(PictureError, match="folder"):
        page_count(tmp_path)


@pytest.mark.parametrize("side", [13_300, 60_000])  # below and above the size that Pillow refuses
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    for image in (png_header(tmp_path / "a.png", side, side), np.broadcast_to(np.float64(1), (side, side))):
        with pytest.raises(PictureError, match="limit of 175,000,000 pixels"):
            read(image)


def test_too_many_pages_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(paged, "MAX_PAGES", 2)
    for name in ("a.tif", "a.gif"):
        with pytest.raises(PictureError, match="limit of 2 pages"):
            page_count(saved_pages(tmp_path / name, list(PARTS.values())[:3]))


def test_large_pictures_draw_no_warning_and_leave_no_setting_changed(tmp_path, monkeypatch):
    paths = [saved(tmp_path / name, GREY) for name in ("a.png", "a.tif", "a.gif")]
    paths.append(saved(tmp_path / "b.tif", GREY, compression="tiff_lzw"))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", GREY.size - 1)
    filters = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(got, GREY) for got in pool.map(read, paths * 20))
    assert (filters, GREY.size - 1) == (warnings.filters, Image.MAX_IMAGE_PIXELS)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_decoding_takes_few_bytes_a_pixel(tmp_path):
    path = saved(tmp_path / "a.tif", Image.new("1", (5000, 4000), 1), compression="group4")
    program = """if True:
        import re, sys
        from shaperecall.pictures.read import read
        peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        before = peak()
        size = read(sys.argv[1]).size
        print((peak() - before) * 1024 / size)
    """
    assert float(subprocess.check_output([sys.executable, "-c", program, path])) < 2.6


@pytest.mark.parametrize("dtype", ["u1", "u2", ">u2", "u4", "u8", "i2", "i4", "i8", "f2", "f4", ">f4", "f8"])
def test_any_type_of_number(dtype):
    np.testing.assert_array_equal(read(GREY.astype(dtype)), GREY, strict=True)
    np.testing.assert_array_equal(read(MASK.astype(dtype)), MASK, strict=True)


@pytest.mark.parametrize(
    "array",
    [GREY / 255, GREY - 100.5, GREY * 1e305, GREY + np.int64(2**40), (GREY - np.int16(128)).astype(np.int8)],
)
def test_any_range_of_numbers(array):
    got = read(array)
    assert (got.dtype, got.min(), got.max()) == (np.float32, 0, 1)
    np.testing.assert_allclose(got * 255, GREY, atol=0.01)


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (np.asfortranarray(GREY), GREY),
        (np.asfortranarray(COLOUR), COLOUR),
        (GREY[::-1, ::2], GREY[::-1, ::2]),
        (np.frombuffer(GREY.tobytes(), np.uint8).reshape(GREY.shape), GREY),
        (GREY[..., None], GREY),
        (MASK[..., None], MASK),
        (GREY.tolist(), GREY),
        (np.asarray(Image.fromarray(MASK)), MASK),
        (np.dstack([~MASK] * 3).astype(float), CRISP),
        (np.dstack([COLOUR, BLACK]), COLOUR),
        (np.dstack([BLACK] * 3 + [MASK]).astype(float), CRISP),
        (np.dstack([BLACK] * 3 + [1 - GREY / 256]), (GREY / 256).astype(np.float32)),
        (np.full((1, 1), 7), np.full((1, 1), 7, np.uint8)),
        (np.array([[[0, 0, 0, 255], [0, 0, 0, 0]]]), np.array([[0, 255]], np.uint8)),
        (np.array([[[0, 255]], [[0, 0]], [[0, 0]], [[0, 255]]]), np.array([[0], [255], [255], [0]], np.uint8)),
    ],
)
def test_any_layout(array, expected):
    before = np.array(array)
    got = read(array)
    np.testing.assert_array_equal(got.view(np.uint8), expected.copy().view(np.uint8), strict=True)
    assert got.dtype == expected.dtype
    assert got.flags.carray
    np.testing.assert_array_equal(array, before)


def test_a_clean_array_is_not_copied():
    for array in (GREY, MASK, COLOUR, GREY / np.float32(255)):
        assert read(array) is array


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.where(MASK, np.nan, 1), "NaN"),
        (np.where(MASK, -np.inf, 1), "infinity"),
        (np.zeros((0, 5)), "no pixels"),
        (Image.new("L", (0, 0)), "no pixels"),
        (np.zeros(9), r"\(9,\)"),
        (np.zeros((3, 9, 9)), r"\(3, 9, 9\)"),
        (np.zeros((9, 9), complex), "complex"),
        (None, "NoneType"),
        (b"\x89PNG", "bytes"),
        ([[1, 2], [3]], "list"),
    ],
)
def test_a_bad_array_names_the_cause(image, cause):
    with pytest.raises(PictureError, match=f"picture 3: .*{cause}"):
        read(image, 3)


def test_names(tmp_path):
    path = saved(tmp_path / "a.png", GREY)
    with Image.open(path) as image:
        assert name_of(image, 1) == name_of(path, 1) == str(path)
    assert (name_of(GREY), name_of(GREY, 0)) == ("the picture", "picture 0")


def test_any_sequence_of_pictures():
    for images in ([GREY, "a.png"], (GREY, MASK.T), np.stack([GREY] * 2), iter([GREY] * 2), np.array(["a", "b"])):
        assert len(picture_list(images)) == 2


@pytest.mark.parametrize("images", ["a.png", Image.new("L", (9, 9)), GREY, COLOUR, {"key": GREY}, None, []])
def test_what_is_no_sequence_of_pictures(images):
    with pytest.raises(PictureError, match=r"expected (a list|at least one)"):
        picture_list(images)
