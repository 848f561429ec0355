"""DXF and SVG drawings become pictures of the right shape and size, or an error that names the cause."""

import math

import cv2
import ezdxf
import numpy as np
import pytest

from shaperecall import PictureError, ShapeRecallError, read_drawing
from shaperecall.templates.cad import drawn, is_drawing
from shaperecall.templates.cad.raster import area, winding

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

# A plate of 60 x 30 mm with a half-round right end, and a hole of 8 mm near its top left corner.
AREA = 45 * 30 + math.pi * 15**2 / 2 - math.pi * 4**2
OUTLINE = 'd="M0 0H45A15 15 0 0 1 45 30H0Z"'
HOLE = '<circle cx="10" cy="8" r="4"/>'
LINES = 'fill="none" stroke="black" stroke-width="0.2"'


def plate(space, unit=1.0, **attributes):
    corners = [(0, 0, 0), (45 / unit, 0, 1), (45 / unit, 30 / unit, 0), (0, 30 / unit, 0)]
    space.add_lwpolyline(corners, "xyb", close=True, dxfattribs=attributes)
    space.add_circle((10 / unit, 22 / unit), 4 / unit, dxfattribs=attributes)


def loose_plate(space, gap=0.0):
    for ends in [((45, 30), (0, 30)), ((45, 0), (gap, 0)), ((0, 0), (0, 30)), ((0, 30), (0, 0))]:  # one is twice there
        space.add_line(*ends)
    space.add_arc((45, 15), 15, -90, 90)
    for start in (0, 180):
        space.add_arc((10, 22), 4, start, start + 180)


@pytest.fixture
def dxf(tmp_path):
    def write(draw, units=4, **options):
        document = ezdxf.new(setup=["linetypes"], units=units)
        draw(document.modelspace())
        document.saveas(tmp_path / "part.DXF", **options)
        return tmp_path / "part.DXF"

    return write


@pytest.fixture
def svg(tmp_path):
    def write(body, size='width="10cm" height="50mm" viewBox="-5 -5 100 50"'):
        (tmp_path / "part.svg").write_text(f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{body}</svg>')
        return tmp_path / "part.svg"

    return write


def assert_is_the_plate(source):
    for wanted in (0.17, None):
        picture, pixel_size = drawn(source, wanted)
        cover = 1 - picture / 255
        assert pixel_size == pytest.approx(wanted or 60 / 400, rel=1e-3)
        assert cover.sum() * pixel_size**2 == pytest.approx(AREA, rel=2e-4)
        top, left = np.argwhere(cover).min(axis=0)
        assert cover[:, left + round(30 / pixel_size)].sum() * pixel_size == pytest.approx(30, abs=0.002)
        assert cover[top + round(8 / pixel_size), left + round(10 / pixel_size)] == 0


def ink_share(source):
    return (drawn(source)[0] < 128).mean()


def test_cover_is_exact():
    rng = np.random.default_rng(0)
    star = 6 + 5j + rng.uniform(1, 4.9, 9) * np.exp(2j * np.pi * np.arange(9) / 9)
    cover = winding([star], (10, 12))
    y, x = (np.mgrid[:400, :480] + 0.5) / 40
    angles = np.angle((np.roll(star, -1) - (x + 1j * y)[..., None]) / (star - (x + 1j * y)[..., None]))
    sampled = (angles.sum(axis=2) / (2 * np.pi)).reshape(10, 40, 12, 40).mean(axis=(1, 3))
    np.testing.assert_allclose(cover, sampled, atol=0.01)
    assert cover.sum() == pytest.approx(area(star))


def annotated(space):
    plate(space)
    space.doc.layers.add("old").off()
    space.doc.layers.add("axes", linetype="CENTER")
    space.add_linear_dim((0, -10), (0, 0), (60, 0)).render()
    space.add_text("PLATE").set_placement((20, 10))
    space.add_hatch().paths.add_polyline_path([(0, 0), (9, 0), (9, 9)])
    space.add_line((3, 22), (17, 22))  # a centre line that nothing marks as one
    for attributes in ({"layer": "old"}, {"layer": "axes"}, {"layer": "Centre lines"}, {"linetype": "DASHED"}):
        space.add_circle((30, 15), 5, dxfattribs=attributes)
    space.doc.blocks.new("pin").add_circle((0, 0), 2)
    space.add_blockref("pin", (45, 15), dxfattribs={"layer": "old"})


def nested(space):
    plate(space.doc.blocks.new("plate", base_point=(5, 5)), unit=2)
    space.doc.blocks.new("turned").add_blockref("plate", (7, 1), dxfattribs={"rotation": 90, "xscale": -1})
    space.add_blockref("turned", (5e6, 4e6), dxfattribs={"rotation": 90, "xscale": 2, "yscale": -2}).rotate_z(np.pi)


@pytest.mark.parametrize("draw", [plate, loose_plate, lambda space: loose_plate(space, 0.02), annotated, nested])
def test_a_dxf_gives_its_part(dxf, draw):
    assert_is_the_plate(dxf(draw))


def test_a_binary_dxf_and_one_with_padded_lines(dxf):
    assert_is_the_plate(dxf(plate, fmt="bin"))
    path = dxf(plate)
    path.write_bytes(b"  \r".join(path.read_bytes().splitlines()))
    assert_is_the_plate(path)


def test_a_large_circle_is_round(dxf):
    picture, _ = drawn(dxf(lambda space: space.add_circle((0, 0), 100)), 0.25)
    assert 2 * math.sqrt((1 - picture / 255).sum() / math.pi) * 0.25 == pytest.approx(200, abs=0.01)


@pytest.mark.parametrize(
    "body",
    [
        f"<g {LINES}><path {OUTLINE}/>{HOLE}</g>",
        f'<rect x="-5" y="-5" width="100%" height="100%" fill="#fff"/>'
        f'<path {OUTLINE} fill="#aaa"/><g fill="white">{HOLE}</g>',
        '<path fill-rule="evenodd" d="M0 0H45A15 15 0 0 1 45 30H0ZM6 8a4 4 0 0 1 8 0a4 4 0 0 1-8 0z"/>',
        f"<style>.a{{fill:#fff;stroke:#000}}</style>"
        f'<g class="a" transform="translate(9 2)"><path {OUTLINE}/>{HOLE}</g>',
        f'<path {OUTLINE} fill="silver"/><g {LINES}>{HOLE}</g>',
        f'<symbol id="s"><circle r="2"/></symbol><g {LINES}><path {OUTLINE}/>'
        '<use href="#s" transform="translate(10 8) scale(2)"/></g>',
        f'<g {LINES}><path {OUTLINE}/>{HOLE}<circle r="9" stroke-dasharray="2 1"/><circle r="9" visibility="hidden"/>'
        '<g style="display:none"><circle r="9"/></g><g id="dimensions"><circle r="9"/></g></g><text>60</text>'
        '<marker><circle r="99"/></marker>',
    ],
    ids=["outlines", "painted", "even-odd", "styled", "mixed", "used", "annotated"],
)
def test_an_svg_gives_its_part(svg, body):
    assert_is_the_plate(svg(body))


def test_units_are_read_and_can_be_given(dxf, svg):
    assert_is_the_plate(dxf(lambda space: plate(space, 25.4), units=1))
    with pytest.raises(PictureError, match=r"60,000 mm long.*units"):
        drawn(dxf(plate, units=6), 0.17)
    assert_is_the_plate(read_drawing(dxf(plate, units=6), units="mm"))
    for path in (dxf(plate, units=0), svg(f"<g {LINES}><path {OUTLINE}/>{HOLE}</g>", 'width="90" viewBox="0 0 9 9"')):
        assert drawn(path)[1] is None
        with pytest.raises(PictureError, match="units are unknown"):
            drawn(path, 0.17)
        assert_is_the_plate(read_drawing(path, units="mm"))
    with pytest.raises(ShapeRecallError, match="units must be one of"):
        read_drawing(path, units="cubit")


def test_layers_can_be_chosen(dxf, svg):
    framed = dxf(lambda space: (plate(space, layer="Cut"), space.add_circle((0, 0), 99)))
    for path in (framed, svg(f'<g {LINES}><circle r="99"/><g id="Cut"><path {OUTLINE}/>{HOLE}</g></g>')):
        assert_is_the_plate(read_drawing(path, layers=["cut"]))
        with pytest.raises(PictureError, match=r"no layer 'cat'; it has .*Cut"):
            read_drawing(path, layers="cat")


@pytest.mark.parametrize(
    "body",
    [
        '<path d="M0 20H40M8 26H32M16 32H24M20 0V20"/>',
        '<path d="M0 0h10l3 -6l6 12l6 -12l6 12l3 -6h10"/>',
        '<path d="M0 0h10M40 0h10"/><rect x="10" y="-6" width="30" height="12"/>',
        '<circle r="20"/><path d="M-14.14 -14.14L14.14 14.14M-14.14 14.14L14.14 -14.14"/>',
        '<path d="M0 0L40 20V0L0 20Z"/>',
        '<circle r="20"/><circle cx="25" r="20"/>',
        '<circle r="20" stroke-width="3"/>',
    ],
    ids=["ground", "zigzag", "resistor", "lamp", "valve", "transformer", "bold ring"],
)
def test_a_line_symbol_stays_lines(svg, body):
    path = svg(f"<g {LINES}>{body}</g>")
    picture = drawn(path)[0]
    np.testing.assert_array_equal(picture, drawn(read_drawing(path, kind="symbol"))[0])
    assert 2 < cv2.distanceTransform((picture < 128).view(np.uint8), cv2.DIST_L2, 5).max() < 20


def test_a_painted_mark_in_an_outline_makes_a_symbol(svg):
    assert ink_share(svg(f'<circle r="20" {LINES}/><path d="M-8 -10L12 0L-8 10z"/>')) < 0.2


def test_the_kind_can_be_given(dxf):
    path = dxf(plate)
    assert ink_share(read_drawing(path, kind="symbol")) < ink_share(path) / 3
    assert (is_drawing(path), is_drawing(read_drawing(path)), is_drawing("a.png"), is_drawing(None)) == (1, 1, 0, 0)


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda space: loose_plate(space, 2), r"an outline is open near \([02], 0\)"),
        (lambda space: space.add_lwpolyline([(0, 0), (80, 0), (80, 50), (0, 50)]), "an outline is open"),
        (lambda space: (plate(space), space.add_arc((30, 15), 4, 0, 340)), "an outline is open"),
        (lambda space: None, "the drawing is empty"),
        (lambda space: space.add_text("notes"), "the drawing is empty"),
        (lambda space: space.add_line((0, 0), (np.inf, 0)), "finite"),
    ],
)
@pytest.mark.parametrize("pixel_size", [None, 0.2])
def test_a_bad_drawing_names_the_cause(dxf, draw, cause, pixel_size):
    with pytest.raises(PictureError, match=rf"part\.DXF: .*{cause}"):
        drawn(dxf(draw), pixel_size)


def test_a_part_to_be_measured_must_be_sound(svg):
    for body, cause in [
        (f'<path d="M0 0H60V29M60 30H0V1"/>{HOLE}', "open"),
        (f'<path {OUTLINE}/><circle cx="20" cy="1" r="6"/>', "outlines cross"),
        ('<path d="M0 0H60M0 0V30H60V0M0 0L30 9L60 0"/>', "outlines cross"),
        (f'<path {OUTLINE}/><path d="M6 8a4 4 0 0 1 8 0M6 9a4 4 0 0 0 8 0"/>', "open"),
    ]:
        with pytest.raises(PictureError, match=cause):
            drawn(svg(f"<g {LINES}>{body}</g>"), 0.2)


def test_a_damaged_file_is_refused(dxf, svg):
    for path in (dxf(plate), svg(f"<path {OUTLINE}/>")):
        whole = path.read_bytes()
        for content, cause in ((whole[:-30], "truncated|damaged"), (b"", "is empty"), (b"x\nEOF", "damaged")):
            path.write_bytes(content)
            with pytest.raises(PictureError, match=cause):
                read_drawing(path)
    with pytest.raises(PictureError, match="mask"):
        read_drawing(svg(f'<mask id="m">{HOLE}</mask><path {OUTLINE} mask="url(#m)"/>'))


def test_no_other_file_is_read(svg, tmp_path):
    other = tmp_path / "other.svg"
    other.write_text('<svg xmlns="http://www.w3.org/2000/svg"><circle id="c" r="9"/></svg>')
    path = svg(f'<image href="{other}" width="9" height="9"/><use href="{other}#c"/>')
    with pytest.raises(PictureError, match="empty"):
        read_drawing(path)
    path.write_text(f'<!DOCTYPE svg [<!ENTITY e SYSTEM "{other.as_uri()}">]><svg>&e;</svg>')
    with pytest.raises(PictureError, match="entity"):
        read_drawing(path)


@pytest.mark.parametrize(("levels", "copies", "cause"), [(12, 10, "50,000 entities"), (70, 1, "64 levels")])
def test_nesting_and_repeats_have_limits(dxf, svg, levels, copies, cause):
    def draw(space):
        plate(space.doc.blocks.new("b0"))
        for level in range(levels):
            block = space.doc.blocks.new(f"b{level + 1}")
            for _ in range(copies):
                block.add_blockref(f"b{level}", (0, 0))
        space.add_blockref(f"b{levels}", (0, 0))

    groups = "".join(f'<g id="b{n + 1}">' + copies * f'<use href="#b{n}"/>' + "</g>" for n in range(levels))
    for path in (dxf(draw), svg(f'<path id="b0" {OUTLINE}/>{groups}')):
        with pytest.raises(PictureError, match=cause):
            read_drawing(path)


def test_a_block_in_itself_and_a_vast_grid_are_refused(dxf, svg):
    def looped(space):
        space.doc.blocks.new("a").add_blockref("a", (1, 1))
        space.add_blockref("a", (0, 0))

    def grid(space):
        plate(space.doc.blocks.new("a"))
        space.add_blockref("a", (0, 0)).grid((9999, 9999), (70, 70))

    for draw, cause in ((looped, "hold themselves"), (grid, "entities")):
        with pytest.raises(PictureError, match=cause):
            read_drawing(dxf(draw))
    with pytest.raises(PictureError, match="hold themselves"):
        read_drawing(svg('<g id="a"><use href="#a"/></g>'))


def test_scraps_beside_the_page_are_left_out_and_a_part_that_runs_off_it_is_whole(svg):
    scrap = '<rect x="130" y="-40" width="30" height="20"/>'
    assert_is_the_plate(svg(f"<g {LINES}><path {OUTLINE}/>{HOLE}{scrap}</g>"))
    pieces = "".join(f'<path d="M{d}"/>' for d in ("0 0H45", "45 0A15 15 0 0 1 45 30", "45 30H0", "0 30V0"))
    for corner in ("-2 -2", "500 500"):
        assert_is_the_plate(svg(f"<g {LINES}>{pieces}{HOLE}</g>", f'width="4mm" height="4mm" viewBox="{corner} 4 4"'))
