"""Scenes from shop floors, offices and screens that are known to defeat template matching."""

import cv2
import numpy as np
import pytest
from figures import (
    LEVER,
    block,
    box_about,
    canvas,
    convex,
    crisp,
    disc,
    drafted,
    filmed,
    lattice,
    lettering,
    mistakes,
    paint,
    portrait,
    ring,
    stroke,
    tray,
    turn,
)

import shaperecall as sr


@pytest.fixture(params=range(2))
def rng(request):
    return np.random.default_rng(request.param)


def cropped(picture, box, label, **settings):
    x0, y0, x1, y1 = box
    return sr.ShapeMemory(**settings).fit([picture[y0:y1, x0:x1]], [label])


def test_the_end_of_a_probe_that_reaches_into_the_picture(rng):
    probe = convex(-3j, 48 - 15j, 600 - 15j, 600 + 15j, 48 + 15j, 3j)
    memory = cropped(tray([probe.at(90 + 120j)], (240, 320), rng), box_about(130 + 120j, 131, 71), "probe")
    end, angle = 110 + 120j + complex(*rng.uniform(-20, 20, 2)), rng.uniform(-50, 50)
    picture = tray([probe.at(end, angle)], (240, 320), rng)
    assert mistakes(memory, picture, {"probe": [end + 40 * turn(angle)]}, within=2.5) == []


def test_a_target_of_dots_on_a_bench_of_middle_grey(rng):
    angle = rng.uniform(-15, 15)
    places = 200 + 160j + lattice(2, 3, 70, -70 - 35j) * turn(angle)
    picture = paint(canvas(320, 400, rng.uniform(80, 125)), [block(290, 220).at(200 + 160j, angle)], 230)
    marks = [block(250, 180).outline(12).at(200 + 160j, angle), *(disc(40).at(place) for place in places)]
    assert mistakes(drafted({"dot": disc(44)}), filmed(paint(picture, marks, 30), rng), {"dot": places}) == []


def test_a_symbol_with_more_strokes_inside_is_another_symbol(rng):
    hatch = block(44, 44).outline(1.6) | stroke(-22 + 22j, -22j, 22 + 22j, width=1.6)
    ladder = hatch | stroke(-22 - 11j, 22 - 11j, width=1.6) | stroke(-22, 22, width=1.6)
    ladder |= stroke(-22 + 11j, 22 + 11j, width=1.6)
    places = lattice(2, 4, 95, 50 + 50j, rng, 7)
    symbols = [(ladder if n % 2 else hatch).at(place, 90 * rng.integers(4)) for n, place in enumerate(places)]
    notes = [lettering(f"H{n}", 12).at(place + 34 + 36j) for n, place in enumerate(places)]
    picture = crisp(paint(canvas(210, 410), symbols + notes))
    assert mistakes(drafted({"hatch": hatch}), picture, {"hatch": places[::2]}) == []


def test_panels_that_take_two_tiles_of_a_grid(rng):
    tile, corner = int(rng.integers(28, 40)), complex(*rng.uniform(15, 25, 2))
    lines = [stroke(corner + tile * n, corner + tile * (n + 6j), width=1.4) for n in range(10)]
    lines += [stroke(corner + tile * 1j * n, corner + tile * (9 + 1j * n), width=1.4) for n in range(7)]
    places = corner + tile * np.array([2 + 1.5j, 7 + 2.5j, 4 + 4.5j])
    picture = paint(paint(canvas(290, 400), lines), [block(6, tile - 1.4).at(place) for place in places], 255)
    assert mistakes(drafted({"panel": block(2 * tile, tile).outline(1.4)}), crisp(picture), {"panel": places}) == []


def test_a_crop_from_the_very_corner_of_its_own_picture(rng):
    picture = tray([LEVER.at(55 + 26j + complex(*rng.uniform(0, 3, 2))), disc(50).at(190 + 120j)], (180, 250), rng)
    assert mistakes(cropped(picture, (0, 0, 121, 89), "lever"), picture, {"lever": [60 + 44j]}, within=0.5) == []


def polished(size, poses, rng):
    """Dark levers on a grey ground, each with highlights of its own."""
    picture = canvas(*size, 160)
    for place, angle in poses:
        spots = [rng.uniform(-30, 15) + 0j, -41 + 1j * rng.uniform(15, 38)]
        gleams = [disc(9).widened(rng.uniform(2, 3.5)).at(place + spot * turn(angle), -25) for spot in spots]
        metal = cv2.GaussianBlur(paint(canvas(*size, 50), gleams, 280), (0, 0), 2.2)
        picture += paint(canvas(*size, 0), [LEVER.at(place, angle)], 1) * (metal - picture)
    return filmed(picture, rng)


def test_shiny_parts_whose_highlights_move(rng):
    memory = sr.ShapeMemory().fit([polished((131, 141), [(70 + 65j, 0)], rng)], ["lever"])
    places = lattice(1, 3, 150, 85 + 90j, rng, 5)
    picture = polished((180, 470), [(place, rng.uniform(0, 360)) for place in places], rng)
    assert mistakes(memory, picture, {"lever": places}) == []


def test_a_dull_engraving_beside_bright_metal(rng):
    def relay(place, angle):
        picture = canvas(320, 320, 70)
        paint(picture, [block(8, 190).at(x).at(place, angle) for x in range(-90, 91, 20)], 240)
        paint(picture, [block(220, 120).at(place, angle)], 30)
        words = lettering("RZ-580", 36).at(-18j) | lettering("24V 6A", 26).at(22j)
        return filmed(paint(picture, [words.at(place, angle)], 78), rng)

    memory = cropped(relay(160 + 160j, 0), box_about(160 + 160j, 151, 91), "type")
    place = 160 + 160j + complex(*rng.uniform(-12, 12, 2))
    assert mistakes(memory, relay(place, rng.uniform(0, 360)), {"type": [place]}) == []


def test_parts_that_lie_half_in_shadow(rng):
    places = lattice(2, 2, 140, 85 + 85j, rng, 5)
    picture = paint(canvas(310, 310, 220), [LEVER.at(place, rng.uniform(0, 360)) for place in places], 75)
    shade = paint(canvas(310, 310, 1), [block(900, 500).at(250j).at(places[0], rng.uniform(-15, 15))], 0.45)
    picture = filmed(picture * cv2.GaussianBlur(shade, (0, 0), 6), rng)
    assert mistakes(drafted({"lever": LEVER}), picture, {"lever": places}) == []


def test_registration_marks_on_a_scan_that_was_fed_unevenly(rng):
    mark, places = ring(48, 39) | ring(28, 20) | disc(9), 45 + 45j + np.array([0, 230, 190j, 230 + 190j])
    ratio, angle = rng.uniform(1.04, 1.075), rng.uniform(-5, 5)
    picture = paint(canvas(280, 320, 230), [mark.widened(ratio).at(place, angle) for place in places], 35)
    cells = lattice(5, 5, 26, 108 + 88j)
    paint(picture, [block(13, 13).outline(1).at(cell, angle) for cell in cells], 110)
    paint(picture, [block(13, 13).at(cell, angle) for cell in rng.choice(cells, 4)], 50)
    assert mistakes(drafted({"mark": mark.at(scale=2.5)}), filmed(picture, rng), {"mark": places}) == []


def test_small_tick_boxes_between_the_rules_of_a_form(rng):
    empty = block(16, 16).outline(1.3)
    boxes = {"no": empty, "yes": empty | stroke(-6 - 6j, 6 + 6j, width=2) | stroke(-6 + 6j, 6 - 6j, width=2)}
    places = [complex(x + rng.uniform(-9, 9), 24.3 + 25 * row) for row in range(5) for x in (130, 260)]
    answers = rng.permutation(["no", "yes"] * 5)
    marks = [boxes[answer].at(place) for answer, place in zip(answers, places, strict=True)]
    marks += [lettering("Checked by", 14).at(55 + 1j * place.imag) for place in places[::2]]
    marks += [lettering("agreed", 14).at(place + 38) for place in places]
    marks += [block(340, 1.3).at(180 + 1j * (place.imag + 12.5)) for place in places[::2]]
    picture = filmed(paint(canvas(160, 360), marks), rng, blur=0.5)
    assert mistakes(drafted(boxes), picture, {label: np.array(places)[answers == label] for label in boxes}) == []


def test_a_solder_dome_with_a_dark_reflection(rng):
    tin, (dome, *others) = (200, 200, 205), rng.permutation(lattice(2, 3, 100, 60 + 60j, rng, 6))
    picture = paint(canvas(220, 320, (20, 60, 120)), [disc(72).at(dome)], (50, 50, 40))
    pads = [block(26, 38).at(place + side) for place in others[:2] for side in (-21, 21)]
    paint(picture, [disc(36).at(dome), *pads, *(ring(22, 11).at(place) for place in others[2:4])], tin)
    paint(picture, [lettering("C60", 32).at(others[4])], (245, 245, 245))
    paint(picture, [disc(15).widened(1.3).at(rng.uniform(2, 5)).at(dome, rng.uniform(0, 360))], (65, 65, 70))
    memory = sr.ShapeMemory(scale_range=(0.85, 1.15)).fit([crisp(portrait(disc(36), 255, 0))], ["dome"])
    assert mistakes(memory, filmed(picture, rng, blur=1), {"dome": [dome]}, within=1) == []


@pytest.mark.parametrize("zoom", [1, 1.25, 1.5])
def test_icons_of_a_light_theme_on_a_dark_toolbar(zoom):
    icons = {
        "clock": ring(25, 20) | stroke(-7j, 0, 5 + 3j, width=2.2),
        "flag": stroke(-9 - 12j, -9 + 12j, width=2.5) | convex(-9 - 12j, 12 - 5j, -9 + 2j),
        "lock": block(20, 13).at(6j) | (ring(15, 10).at(-5j) - block(9, 8).at(1j)),
    }
    places = dict(zip(icons, ([200 + 28j], [255 + 28j], [310 + 28j]), strict=True))
    picture = paint(canvas(170, 350, 248), [block(720, 56).at(27.5j)], 40)
    paint(picture, [lettering("Calendar", 20).at(60 + 28j)], 235)
    paint(picture, [icons[name].at(place, scale=zoom) for name, [place] in places.items()], 235)
    paint(picture, [lettering("Bring both sample boards to room 40 by noon", 14).at(170 + 1j * y) for y in (90, 125)])
    assert mistakes(drafted(icons), crisp(picture), places) == []


def test_room_tags_that_differ_in_one_digit(rng):
    places = lattice(3, 3, 110, 60 + 30j, rng, 6)
    places[0] = np.round(places[0])
    tags = [lettering(f"W-{'547'[n % 3]}", 19).at(place) for n, place in enumerate(places)]
    leaders = [block(26, 1).at(place + side) for place in places for side in (-37, 37)]
    picture = crisp(paint(canvas(290, 350), tags + leaders))
    assert mistakes(cropped(picture, box_about(places[0], 43, 25), "W-5"), picture, {"W-5": places[::3]}) == []
