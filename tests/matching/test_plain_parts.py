"""Plain parts under a good camera: look-alikes, small and close-packed ones, gears, pins and sieves."""

import numpy as np
import pytest
from drawing import PARTS, cover, labels, taught
from figures import (
    LEVER,
    Figure,
    block,
    canvas,
    cog,
    crisp,
    disc,
    drafted,
    filmed,
    lattice,
    mistakes,
    paint,
    portrait,
    regular,
    ring,
    shown,
    snapshot,
    stroke,
    tray,
    union,
)

from shaperecall import synthetic


def flange(holes, length=140):
    places = [-48 - 22j, 48 + 22j, 12 - 20j][:holes]
    bores = [disc(diameter).at(place) for diameter, place in zip((16, 16, 8), places, strict=False)]
    return block(length, 84) - union(bores) if holes else block(length, 84)


def rivet(shank):
    return (block(12, 36) | block(shank, 18).at(6 + shank / 2)).at(-shank / 2)


LOOK_ALIKES = {
    "holes": {holes: flange(holes) for holes in range(4)},
    "shanks": {shank: rivet(shank) for shank in (56, 68, 82, 98)},
    "bores": {bore: ring(90, bore) for bore in (34, 38, 44, 56, 76)},
    "sizes": {outer: ring(outer, 0.52 * outer + extra) for outer, extra in ((60, 0.6), (78, 0), (102, 0.3))},
    "keyways": {
        "blank": disc(92),
        "nicked": disc(92) - block(14, 9).at(44),
        "bush": ring(92, 44),
        "hub": ring(92, 44) - block(12, 8).at(23),
    },
}


@pytest.mark.parametrize("family", LOOK_ALIKES)
def test_look_alikes_get_their_own_names(family):
    rng, memory = np.random.default_rng(0), shown(LOOK_ALIKES[family])
    for label, figure in [*LOOK_ALIKES[family].items()] * 2:
        picture = snapshot(figure, rng)
        assert labels(memory.find(picture)) == [label]
        assert memory.recognize(picture).label == label


def test_an_accent_tells_two_letters_apart():
    letter = stroke(11 - 20j, -11 - 20j, -11 + 20j, 11 + 20j, width=5) | stroke(-11, 8, width=5)
    letters = {"E": letter, "È": letter | stroke(-4 - 33j, 2 - 28j, width=4)}
    memory, places = drafted(letters), lattice(2, 4, 100, 60 + 60j, 0, 5)
    truths = {"E": places[::2], "È": places[1::2]}
    copies = [letters[label].at(place, 40 * n) for label in letters for n, place in enumerate(truths[label])]
    assert mistakes(memory, crisp(paint(canvas(220, 420), copies)), truths) == []
    assert [memory.recognize(crisp(portrait(figure))).label for figure in letters.values()] == list(letters)


def test_a_cross_is_refused_as_a_tee():
    tee, cross = (block(120, 24) | block(24, 120 - cut).at(0.5j * cut) for cut in (48, 0))
    memory, rng = shown({"tee": tee}), np.random.default_rng(0)
    assert memory.recognize(snapshot(tee, rng)).label == "tee"
    for scale in (0.7, 1):
        picture = snapshot(cross.at(scale=scale), rng)
        assert memory.recognize(picture) is None
        assert memory.find(picture) == []


SIMPLE = {"disc": disc, "ring": lambda size: ring(size, 0.55 * size), "square": lambda size: block(size, size)}


@pytest.mark.parametrize(("name", "gap"), [("disc", 0), ("disc", 3), ("ring", 0), ("ring", 5), ("square", 3)])
def test_close_packed_parts_are_counted(name, gap):
    part, places = SIMPLE[name](36), lattice(5, 6, 36 + gap, 40.3 + 38.6j)
    picture = tray([part.at(place) for place in places], (240, 290))
    assert mistakes(shown({name: part}), picture, {name: places}) == []


def test_discs_that_touch_six_others_are_counted():
    places = [40 + 36j + 32 * (column + row % 2 / 2 + 0.8661j * row) for row in range(5) for column in range(6)]
    picture = tray([disc(32).at(place) for place in places], (190, 260))
    assert mistakes(shown({"ball": disc(32)}), picture, {"ball": places}) == []


@pytest.mark.parametrize("size", [14, 19, 26])
@pytest.mark.parametrize("name", SIMPLE)
def test_small_parts_are_counted(name, size):
    part, places = SIMPLE[name](size), lattice(3, 4, 60, 40 + 40j, size, 8)
    picture = tray([part.at(place, 17 * n) for n, place in enumerate(places)], (200, 260))
    assert mistakes(shown({name: part}), picture, {name: places}) == []


@pytest.mark.parametrize(
    ("ground", "colours"),
    [(235, [10, 175, 150]), (120, [15, 245]), ((230, 230, 225), [(200, 40, 40), (235, 225, 60), (20, 20, 30)])],
    ids=["black and grey", "dark and light", "colours"],
)
def test_parts_of_several_tones_are_counted_together(ground, colours):
    picture, places = canvas(300, 440, ground), lattice(2, 3, 140, 80 + 80j)
    for n, place in enumerate(places):
        paint(picture, [LEVER.at(place, 67 * n)], colours[n % len(colours)])
    assert mistakes(shown({"lever": LEVER}), filmed(picture), {"lever": places}) == []


@pytest.mark.parametrize(
    ("figure", "symmetry"),
    [
        *((cog(teeth, 170, 6) - disc(30), teeth) for teeth in (17, 18, 36, 53)),
        (cog(96, 440, 10), 96),
        *((regular(sides, 100), sides) for sides in (3, 5, 12)),
        (block(90, 84), 2),
        (ring(80, 30), 0),
        (disc(80) - disc(30).at(6), 1),
        (cog(18, 170, 8) - disc(30) - block(12, 10).at(17), 1),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_symmetry_is_counted(figure, symmetry):
    assert shown({"it": figure}).recognize(snapshot(figure, np.random.default_rng(0))).symmetry == symmetry


@pytest.mark.parametrize(("figure", "symmetry"), [(ring(110, 50), 0), (regular(6, 120) - disc(50), 6)], ids=["0", "6"])
def test_a_real_part_s_small_flaws_leave_its_symmetry(figure, symmetry):
    def worn(z):  # a little out of true, and with a nick in the bore
        return np.maximum(figure.distance(z) + 0.3 * np.sin(5 * np.angle(z) + 1), 1.5 - np.abs(z - 25j))

    assert shown({"it": Figure(worn, figure.hull)}).examples_[0].symmetry == symmetry


@pytest.mark.parametrize(("length", "width"), [(180, 4), (330, 10), (480, 26)])
def test_a_long_pin_has_its_true_size(length, width):
    memory, rng = shown({"pin": block(length, width)}), np.random.default_rng(length)
    for _ in range(2):
        [match] = memory.find(snapshot(block(length, width), rng))
        assert match.pose.scale == pytest.approx(1, abs=0.003)


def test_a_sieve_is_found_once():
    def holes(z):
        return np.abs(z - 18 * (np.rint(z.real / 18).clip(-10, 10) + 1j * np.rint(z.imag / 18).clip(-10, 10))) - 4.5

    sieve = block(400, 400) - Figure(holes, np.zeros(1))
    picture = tray([sieve.at(280 + 275j, 24)], (560, 560))
    assert mistakes(shown({"sieve": sieve}), picture, {"sieve": [280 + 275j]}) == []


def test_a_plate_that_was_cut_too_long_or_short_is_found():
    memory, rng = shown({"flange": flange(3)}), np.random.default_rng(0)
    lengths = range(129, 152, 2)
    assert [length for length in lengths if len(memory.find(snapshot(flange(3, length), rng))) != 1] == []


def test_a_long_pin_does_not_slide_along_itself():
    pin, rng = block(400, 12), np.random.default_rng(0)
    scales = [shown({"pin": pin}).recognize(snapshot(pin, rng)).pose.scale for _ in range(40)]
    assert scales == pytest.approx([1] * len(scales), abs=0.003)


def test_a_piece_of_a_broken_line_is_not_a_small_pin():
    memory, line = (
        shown({"pin": block(160, 12)}),
        block(50, 3.5).at(-87) | block(70, 3.5).at(-24) | block(150, 3.5).at(89),
    )
    assert memory.find(snapshot(line, np.random.default_rng(0))) == []


def test_the_knob_of_a_handle_is_not_a_small_disc():
    memory, handle = shown({"disc": disc(150)}), disc(40).at(-50) | block(120, 20).at(10)
    assert memory.recognize(snapshot(handle, np.random.default_rng(0))) is None


HOLED = {
    "plate": block(190, 130) - disc(40).at(-30),
    "key": (block(92, 92).at(-50) | block(140, 24).at(40)) - disc(40).at(-50),
}


@pytest.mark.parametrize("other", HOLED)
def test_a_hole_in_another_part_is_no_washer_or_nut(other):
    memory, rng = shown({"washer": ring(110, 70), "nut": regular(6, 120) - disc(56)}), np.random.default_rng(0)
    assert [labels(memory.find(snapshot(HOLED[other], rng))) for _ in range(3)] == [[], [], []]


@pytest.mark.parametrize("other", ["link", "bracket"])
def test_a_round_end_with_a_hole_is_no_nut(other):
    memory, rng = taught({"nut": PARTS["nut"]}), np.random.default_rng(0)
    for _ in range(30):
        part = cover(PARTS[other], angle=rng.uniform(0, 360), scale=rng.uniform(0.7, 1.4))
        assert memory.find(synthetic.photograph(part, rng=rng)) == []


def test_a_washer_is_found_with_a_third_of_it_under_a_plate():
    memory, picture = (
        shown({"washer": ring(110, 70)}),
        tray([ring(110, 70).at(90 + 90j), block(120, 150).at(175 + 90j)], (180, 250)),
    )
    assert mistakes(memory, picture, {"washer": [90 + 90j]}) == []


@pytest.mark.parametrize("angle", range(10, 360, 47))
def test_one_small_hole_gives_a_disc_its_angle(angle):
    plate = disc(160) - disc(5).at(50)
    [match] = shown({"plate": plate}).find(tray([plate.at(100.3 + 99.6j, angle)], (200, 200)))
    assert abs((match.pose.angle - angle + 180) % 360 - 180) < 1


def test_a_full_tray_of_squares_is_not_one_large_square():
    places = lattice(12, 12, 27, 30 + 30j)
    picture = tray([block(25, 25).at(place) for place in places], (360, 360))
    assert mistakes(shown({"square": block(25, 25)}), picture, {"square": places}) == []
